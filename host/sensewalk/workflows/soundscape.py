"""`analyze soundscape`: the dimensions that underlie the indicators of a corpus, or of a study's walks."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

import pandas as pd

from sensewalk.analyses.soundscape import fitting
from sensewalk.analyses.soundscape.corpus import Choice, gather
from sensewalk.analyses.soundscape.differences import Differences, differences
from sensewalk.analyses.soundscape.model import Method, SoundscapeModel
from sensewalk.analyses.soundscape.walks import study_walks, walks_corpus, write_scores
from sensewalk.errors import InputError
from sensewalk.formats.output import check_page_path, check_table_path, write_table
from sensewalk.report.soundscape import soundscape_page
from sensewalk.signals.sound import SoundOptions
from sensewalk.study.folder import Study
from sensewalk.support.arguments import OneOrMore, several
from sensewalk.support.files import StrPath
from sensewalk.support.parallel import scratch_folder
from sensewalk.support.progress import log
from sensewalk_edge.runtime.sound.stage import Field, Layout


@dataclass(frozen=True)
class FactorSummary:
    name: str
    explained_variance: float  # its share of all the indicators' variance, where the model was fitted
    leading_indicators: dict[str, float]  # with their loadings
    between_recordings: dict[str, Any] | None  # epsilon_squared, h_blocks, p_blocks, h_frames, p_frames


@dataclass(frozen=True)
class SoundscapeSummary:
    recordings: int
    frames: int
    indicators: int
    explained_variance: float
    factor_counts: dict[str, int] | None  # by each criterion; None when a saved model is applied
    factors: list[FactorSummary]
    caveats: list[str]
    report: Path | None
    model: Path | None  # where it was saved


@dataclass(frozen=True)
class SoundscapeResult:
    summary: SoundscapeSummary
    model: SoundscapeModel
    scores: pd.DataFrame
    differences: Differences | None


def analyze_soundscape(
    inputs: OneOrMore[StrPath] = (),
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
    """Fit dimensions to `inputs` (audio, folders, tables of frames), or apply a saved `model` to them.

    Without inputs, the corpus is what the backpack logged in `study`, and the scores join its fused windows.
    """
    paths, indicators = several(inputs), several(indicators)
    shapes_fit = (tuple(indicators), loudness_range, method, varimax, factors) != (
        ("*",),
        False,
        "fa",
        True,
        None,
    )
    _check(output, scores_output, method, block_s, conflict=bool(model) and shapes_fit)
    saved = SoundscapeModel.load(model) if model else None
    choice = Choice(saved.names, exact=True) if saved else Choice(indicators, loudness_range=loudness_range)
    folder = None if paths else Study(study)
    walks = study_walks(folder) if folder else []

    with scratch_folder() as scratch:
        options = SoundOptions(pascal_per_unit, field, layout, sofa)
        corpus = gather(paths, options, choice, Path(scratch)) if paths else walks_corpus(walks, choice)
        fit = None if saved else fitting.fit(corpus, method=method, varimax=varimax, count=factors)
        used = fit.model if fit else saved
        assert used
        scores = fitting.score(corpus, used, as_published=as_published)
    if scores.dropna().empty:
        raise InputError(
            "The recordings have no frame that is not silent or empty, so there is nothing to score."
        )
    caveats = corpus.caveats + (fit.caveats if fit else [])
    if {used.calibrated, corpus.calibrated} == {True, False}:
        caveats.append(
            "Only one of the model's corpus and these recordings is calibrated, so scores are shifted."
        )
    for caveat in caveats:
        log.warning("%s", caveat)
    compared = differences(scores, block_s)

    if folder:
        write_scores(folder, walks, scores)
        output = output or folder.reports / "soundscape.html"
        save_model = save_model or (folder.models / "soundscape-walks.json" if fit else None)
    if save_model:
        used.save(save_model)
    if scores_output:
        write_table(scores, scores_output)
    if output:
        soundscape_page(used, fit, scores, compared, caveats).write(output, with_files=True)
        _write_tables(Path(output), used, compared)
    if folder:
        for written in filter(None, (output, save_model, scores_output)):
            folder.record_use(written, [walk.session.participant for walk in walks])
    summary = SoundscapeSummary(
        recordings=scores["recording"].nunique(),
        frames=len(scores),
        indicators=len(used.indicators),
        explained_variance=float(used.explained_variance.sum()),
        factor_counts=fit.counts if fit else None,
        factors=_factor_summaries(used, compared),
        caveats=caveats,
        report=Path(output) if output else None,
        model=Path(save_model) if save_model else None,
    )
    return SoundscapeResult(summary, used, scores, compared)


def _check(
    output: StrPath | None, scores: StrPath | None, method: str, block_s: float, *, conflict: bool
) -> None:
    check_page_path(output)
    if scores:
        check_table_path(scores)
    if method not in get_args(Method):
        raise InputError(f"The method must be fa or pca, not {method!r}.")
    if not 0.1 <= block_s <= 86_400:
        raise InputError(f"--block-s is {block_s:g}, but a block lasts from 0.1 s to a day.")
    if conflict:
        raise InputError(
            "A saved model fixes its indicators, method and factors. Drop those options, or --model."
        )


def _write_tables(report: Path, model: SoundscapeModel, compared: Differences | None) -> None:
    """Beside the report's figures, the tables that are too long for the page."""
    folder = report.with_name(f"{report.stem}_files")
    write_table(model.loadings.rename_axis("indicator").reset_index(), folder / "loadings.csv")
    if compared and not compared.pairs.empty:
        write_table(compared.pairs, folder / "pairs.csv")


def _factor_summaries(model: SoundscapeModel, compared: Differences | None) -> list[FactorSummary]:
    tests: dict[Any, Any] = compared.overall.set_index("factor").to_dict("index") if compared else {}
    return [
        FactorSummary(name, float(share), model.leading_indicators(name).round(3).to_dict(), tests.get(name))
        for name, share in zip(model.loadings.columns, model.explained_variance, strict=True)
    ]
