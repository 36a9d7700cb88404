"""`analyze soundscape`: the dimensions that underlie the indicators of a corpus, or of a study's walks."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

import pandas as pd
from matplotlib.figure import Figure

from sensewalk.analyses.soundscape import fitting
from sensewalk.analyses.soundscape.corpus import Choice, gather, is_audio, named_inputs
from sensewalk.analyses.soundscape.differences import Differences, differences
from sensewalk.analyses.soundscape.model import Method, SoundscapeModel
from sensewalk.analyses.soundscape.names import factor_labels, factor_names
from sensewalk.analyses.soundscape.report.figures import scores_figure
from sensewalk.analyses.soundscape.report.page import soundscape_page
from sensewalk.analyses.soundscape.settings import Settings, mismatches
from sensewalk.analyses.soundscape.walks import study_walks, walks_corpus, write_scores
from sensewalk.errors import InputError
from sensewalk.formats.output import check_page_path, check_table_path, write_table
from sensewalk.formats.source import AudioLike
from sensewalk.signals.sound import SoundOptions
from sensewalk.study.folder import Study
from sensewalk.study.withdrawal.guard import guard_withdrawals
from sensewalk.support.arguments import OneOrMore, several
from sensewalk.support.files import StrPath
from sensewalk.support.outputs import check_outputs, files_folder
from sensewalk.support.parallel import scratch_folder
from sensewalk.support.progress import log
from sensewalk.support.results import Result
from sensewalk_edge.runtime.sound.stage import Field, Layout

_OPTIONS_UNUSED = (
    "`pascal_per_unit=`, `field=`, `layout=` and `sofa=` act on audio, and none was named, "
    "so they were not used."
)


@dataclass(frozen=True)
class FactorSummary:
    name: str  # its column of the scores
    title: str  # what its leading indicators measure, such as "Mid-frequency loudness"
    category: str  # the paper's: quality, loudness, spaciousness or time. Empty for the user's own columns
    explained_variance: float  # its share of all the indicators' variance, where the model was fitted
    leading_indicators: dict[str, float]  # with their loadings
    relative_loadings: dict[str, float]  # of the same indicators
    between_recordings: dict[str, Any] | None  # its row of `Differences.overall`


@dataclass(frozen=True)
class PairsSummary:
    """What the tests of pairs of recordings can show, on blocks and adjusted for their number."""

    count: int
    cannot_reach_significance: int
    smallest_p_blocks: float  # that the best-placed pair could have


@dataclass(frozen=True)
class SoundscapeSummary:
    recordings: int
    frames: int
    indicators: int
    explained_variance: float
    factor_counts: dict[str, int] | None  # by each criterion; None when a saved model is applied
    factors: list[FactorSummary]
    pairs: PairsSummary | None
    settings: Settings
    caveats: list[str]
    report: Path | None
    model: Path | None  # where it was saved


@dataclass(frozen=True)
class SoundscapeResult(Result):
    summary: SoundscapeSummary
    model: SoundscapeModel
    scores: pd.DataFrame
    differences: Differences | None

    def plot(self) -> Figure:
        """Draw each recording's scores on the leading factors. They are numbered in the order of `scores`."""
        return scores_figure(self.scores.dropna(), factor_labels(self.model))

    def _shown(self) -> dict[str, Any]:
        summary = {
            f"summary.{name}": getattr(self.summary, name) for name in ("explained_variance", "caveats")
        }
        overall = self.differences and self.differences.overall
        return summary | {
            "model.loadings": self.model.loadings,
            "differences.overall": overall,
            "scores": self.scores,
        }


def analyze_soundscape(
    inputs: "OneOrMore[AudioLike | pd.DataFrame] | Mapping[str, AudioLike | pd.DataFrame]" = (),
    output: StrPath | None = None,
    *,
    study: StrPath = ".",
    model: StrPath | None = None,
    save_model: StrPath | None = None,
    scores_output: StrPath | None = None,
    indicators: OneOrMore[str] = "*",
    loudness_range: bool = False,
    method: Method = "fa",
    varimax: bool = True,
    factors: int | None = None,
    as_published: bool = False,
    block_s: float = 5.0,
    pascal_per_unit: float | None = None,
    field: Field = "free",
    layout: Layout | None = None,
    sofa: StrPath | None = None,
) -> SoundscapeResult:
    """Find the acoustic dimensions of a set of recordings, and how the recordings differ in them.

    Parameters
    ----------
    inputs : path, DataFrame, (array, rate), or a list or dict of them
        Audio, folders, or tables of frames from `sound_frames`. A dict names them. The default is what the
        backpack logged in `study`, and then the scores join its fused windows.
    output : path, optional
        The HTML file to write. For a study, the default is in `reports/`.
    study : path or Study
        The study's folder. The default is the current one.
    model : path, optional
        Apply this saved model instead of fitting one.
    save_model : path, optional
        A .json file for the fitted model.
    scores_output : path, optional
        A .csv or .parquet file for each frame's scores.
    indicators : str or list of str
        Names of indicators, or patterns such as "lz_*".
    loudness_range : bool
        Include the cumulative loudness range among the indicators.
    method : {"fa", "pca"}
        Factor analysis or principal components.
    varimax : bool
        Rotate the factors.
    factors : int, optional
        How many factors to keep. By default, parallel analysis decides.
    as_published : bool
        Score as the paper does, by indicators times loadings.
    block_s : float
        The length of the blocks on which differences between recordings are tested.
    pascal_per_unit : float, optional
        The calibration: the pressure in pascals of a sample of 1.0. Without it, levels compare only between
        recordings made at the same gain.
    field : {"free", "diffuse", "eardrum"}
        The sound field, which the loudness models need.
    layout : {"mono", "binaural", "ambix", "fuma", "surround"}, optional
        What the channels are. Ambisonics needs it, unless the file's name says it.
    sofa : path, optional
        A head, in the SOFA format, to render Ambisonics through. The default is a sphere.

    Returns
    -------
    SoundscapeResult
        The `summary`, the `model` with its `loadings`, each frame's `scores` and the `differences`. `plot()`
        draws the scores.

    Examples
    --------
    >>> sw.analyze_soundscape("street.wav", indicators="lz_*", factors=2).model.loadings.shape
    (11, 2)
    """
    paths, indicators = several(inputs), several(indicators)
    shapes_fit = (tuple(indicators), loudness_range, method, varimax, factors) != (
        ("*",),
        False,
        "fa",
        True,
        None,
    )
    _check(method, block_s, conflict=bool(model) and shapes_fit)
    options = SoundOptions(pascal_per_unit, field, layout, sofa)
    folder = None if paths else Study(study)
    if folder:
        output = output or folder.reports / "soundscape.html"
        save_model = save_model or (None if model else folder.models / "soundscape-walks.json")
    files = named_inputs(inputs if isinstance(inputs, Mapping | tuple) else paths)
    _check_outputs([*paths, *files.values(), model, sofa], output, scores_output, save_model)
    saved = SoundscapeModel.load(model) if model else None
    choice = Choice(saved.names, exact=True) if saved else Choice(indicators, loudness_range=loudness_range)

    with guard_withdrawals(folder, output, save_model, scores_output):
        walks = study_walks(folder) if folder else []
        measured = options if any(map(is_audio, files.values())) else None
        with scratch_folder() as scratch:
            corpus = gather(files, options, choice, Path(scratch)) if paths else walks_corpus(walks, choice)
            fit = (
                None
                if saved
                else fitting.fit(corpus, measured, method=method, varimax=varimax, count=factors)
            )
            used = fit.model if fit else saved
            assert used
            scores = fitting.score(corpus, used, as_published=as_published)
        if scores.dropna().empty:
            raise InputError(
                "The recordings have no frame that is not silent or empty, so there is nothing to score."
            )
        settings = Settings.of(used, model, corpus, measured, as_published=as_published, block_s=block_s)
        compared = differences(scores, block_s)
        caveats = corpus.caveats + (fit.caveats if fit else mismatches(used, corpus, settings))
        if options != SoundOptions() and not measured:
            caveats.append(_OPTIONS_UNUSED)
        page = soundscape_page(used, fit, scores, compared, caveats, settings) if output else None
        summary = SoundscapeSummary(
            recordings=scores["recording"].nunique(),
            frames=len(scores),
            indicators=len(used.indicators),
            explained_variance=float(used.explained_variance.sum()),
            factor_counts=fit.counts if fit else None,
            factors=_factor_summaries(used, compared),
            pairs=_pairs_summary(compared),
            settings=settings,
            caveats=caveats + (compared.caveats if compared else []),
            report=Path(output) if output else None,
            model=Path(save_model) if save_model else None,
        )
        for caveat in summary.caveats:
            log.warning("%s", caveat)

        if folder:
            for result in filter(None, (output, save_model, scores_output)):
                folder.record_use(result, [walk.session.participant for walk in walks])
            write_scores(folder, walks, scores)
        if save_model:
            used.save(save_model)
        if scores_output:
            write_table(scores.assign(**settings.as_columns()), scores_output)
        if page and output:
            page.write(output, with_files=True)
    return SoundscapeResult(summary, used, scores, compared)


def _check(method: str, block_s: float, *, conflict: bool) -> None:
    if method not in get_args(Method):
        raise InputError(f"The method must be fa or pca, not {method!r}.")
    if not 0.1 <= block_s <= 86_400:
        raise InputError(f"`block_s=` is {block_s:g}, but a block lasts from 0.1 s to a day.")
    if conflict:
        raise InputError(
            "A saved model fixes its indicators, method and factors. Drop those options, or `model=`."
        )


def _check_outputs(
    inputs: list[StrPath | None], page: StrPath | None, scores: StrPath | None, model: StrPath | None
) -> None:
    check_page_path(page)
    if scores:
        check_table_path(scores)
    if model and Path(model).suffix.lower() != ".json":
        raise InputError(f"A soundscape model is a JSON file. End the name {model} with .json.")
    check_outputs(inputs, page, files_folder(Path(page)) if page else None, scores, model)


def _pairs_summary(compared: Differences | None) -> PairsSummary | None:
    if not compared or compared.pairs.empty:
        return None
    pairs = compared.first_factors_pairs
    return PairsSummary(len(pairs), compared.pairs_out_of_reach, float(pairs["smallest_p_blocks"].min()))


def _factor_summaries(model: SoundscapeModel, compared: Differences | None) -> list[FactorSummary]:
    tests: dict[Any, Any] = compared.overall.set_index("factor").to_dict("index") if compared else {}
    summaries = []
    for name, words in factor_names(model).items():
        leading = model.leading_indicators(name)
        relative = model.relative_loadings[name][leading.index]
        share = float(model.explained_variance[name])
        loadings = leading.round(3).to_dict(), relative.round(3).to_dict()
        summaries.append(FactorSummary(name, *words, share, *loadings, tests.get(name)))
    return summaries
