"""`sensewalk analyze arousal`: where and why people were aroused."""

from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from sensewalk.analyses.urban import columns
from sensewalk.analyses.urban.derived_features import DerivedFeatures
from sensewalk.analyses.urban.findings import Findings, analyse
from sensewalk.analyses.urban.hot_spots import group_hot_spots
from sensewalk.analyses.urban.report import answer_figures, wording
from sensewalk.analyses.urban.report.page import MODEL_FILE, arousal_page
from sensewalk.analyses.urban.rewindowing import TableRewindower
from sensewalk.analyses.urban.windows import DEFAULT_WINDOW_S, Question, understand
from sensewalk.errors import InputError
from sensewalk.formats.output import check_page_path
from sensewalk.formats.source import TableLike, name_of
from sensewalk.formats.tables.layout import column_key
from sensewalk.formats.tables.table import read_table
from sensewalk.learning.own_estimator import own_estimator
from sensewalk.study.folder import Study
from sensewalk.study.withdrawal.guard import guard_withdrawals
from sensewalk.support.arguments import OneOrMore, several
from sensewalk.support.files import StrPath
from sensewalk.support.outputs import check_outputs, files_folder
from sensewalk.support.progress import progress_row
from sensewalk.support.results import Result

_NUMBER = r"-?(0|[1-9]\d*)([.,]\d+)*"  # not 007, which is a name
_USUAL_LABELS = ("arousal_label", "label")


@dataclass(frozen=True)
class ArousalResult(Result):
    """Accuracies are of REP-Tree or the given estimator, from 0 to 1, and NaN where there is none."""

    report: Path
    files: Path  #: the folder of figures and tables
    conclusions: list[str]
    walkers: int
    windows: int
    features: list[str]
    _findings: Findings = field(repr=False)
    accuracy_unseen: float = np.nan
    accuracy_majority: float = np.nan
    accuracy_id_only: float = np.nan
    accuracy_time_only: float = np.nan
    accuracy_shuffled: float = np.nan
    beats_baselines: bool = False
    other_accuracies: dict[str, float] = field(default_factory=dict)
    effects: pd.DataFrame = field(default_factory=pd.DataFrame)
    hot_spots: pd.DataFrame = field(default_factory=pd.DataFrame)
    model: Path | None = None
    streets: Path | None = None
    left_out: list[str] = field(default_factory=list)
    lost_walkers: dict[str, str] = field(default_factory=dict)  #: those with no usable window, and why

    def plot(self) -> Figure:
        """Draw the map of hot spots; without positions, the effects; without those, each walker's outcome."""
        found, outcome = self._findings, wording.Outcome.of(self._findings.windows)
        if found.spots is not None:
            return answer_figures.spot_map(
                found.spots, found.windows, found.surroundings.city if found.surroundings else None
            )
        if found.effects is not None:
            return answer_figures.effect_intervals(found.effects, outcome, found.windows.measures)
        return answer_figures.people_and_time(found.windows)


def analyze_arousal(
    source: StrPath | pd.DataFrame,
    output: StrPath | None = None,
    *,
    label: str | None = None,
    outcome: str | None = None,
    features: OneOrMore[str] = (),
    factors: OneOrMore[str] = (),
    map_path: StrPath | pd.DataFrame | None = None,
    layer: str | None = None,
    crs: str | None = None,
    angle_deg: float = 180,
    range_m: float = 100,
    window_s: float | None = None,
    lag_s: float = 0,
    as_published: bool = False,
    changes: bool = False,
    quick: bool = False,
    estimator: Any = None,
) -> ArousalResult:
    """Find where and why people were aroused, and write a report with its figures and tables.

    Parameters
    ----------
    source : path, Study or DataFrame
        A study, or a table of windows with `participant`, a label or an outcome, and features.
    output : path, optional
        The HTML file to write. The default is `arousal.html`, in a study's `reports/` or else here.
    label : str, optional
        The column of classes.
    outcome : str, optional
        A column of numbers to explain, such as "heart_rate_bpm" or a rating.
    features : str or list of str
        The columns that may explain it. The default is all that describe the place.
    factors : str or list of str
        Columns of categories, such as a condition.
    map_path : path or GeoDataFrame, optional
        A map of buildings, from which the field of view is added. The default is the study's.
    layer : str, optional
        The map's layer of buildings, if it has several.
    crs : str, optional
        The coordinate system of the columns `x` and `y`, such as "EPSG:2056".
    angle_deg : float
        The width of the field of view, in degrees.
    range_m : float
        How far a person sees, in metres.
    window_s : float, optional
        The length of a window. For a study, the default is 5 s.
    lag_s : float
        Take the body's response this many seconds later than the surroundings.
    as_published : bool
        Find skin conductance responses as Ojha et al. (2019) did, which also counts noise.
    changes : bool
        Also use the change in each feature since the window before, and the size of that change.
    quick : bool
        Leave out the window lengths, FURIA, feature elimination and the self-organising map.
    estimator : scikit-learn classifier, optional
        Score this in place of REP-Tree. It needs `predict_proba`, and a copy is fitted in each fold. The
        other analyses and the saved model do not change.

    Returns
    -------
    ArousalResult
        The `conclusions`, the tables `effects` and `hot_spots`, and `accuracy_unseen` beside its baselines.
        `plot()` draws the map.

    Examples
    --------
    >>> from sklearn.ensemble import RandomForestClassifier
    >>> windows = pd.read_csv("windows.csv")
    >>> result = sw.analyze_arousal(windows, label="label", quick=True, estimator=RandomForestClassifier(10))
    >>> result.walkers
    6
    """
    check_page_path(output)
    estimator = None if estimator is None else own_estimator(estimator)
    features, factors = several(features), several(factors)
    if window_s is not None and not 1 <= window_s <= 60:
        raise InputError("The window must be 1 to 60 s long.")
    study = None if isinstance(source, pd.DataFrame) or not Path(source).is_dir() else Study(source)
    if study and map_path is None:
        map_path = study.map_path
    file_name = f"arousal-{column_key(outcome)}.html" if outcome else "arousal.html"
    report = Path(output or (study.reports / file_name if study else file_name))
    check_outputs([source, map_path], report, files_folder(report))
    has_map = map_path is not None
    views = [name for name in columns.VIEW if name in features or not features] if has_map else []
    question = Question(label, outcome, features or None, factors, supplied=views)
    add_view = DerivedFeatures(map_path, layer, crs, angle_deg, range_m, views, changes)
    on_map = f" Buildings came from {Path(name_of(map_path)).name}." if map_path is not None else ""

    if study:
        from sensewalk.analyses.urban.study_windows import StudyWindows

        with guard_withdrawals(study, report):
            length_s = window_s or DEFAULT_WINDOW_S
            cuts = StudyWindows(
                study, question, add_view, window_s=length_s, lag_s=lag_s, as_published=as_published
            )
            findings = analyse(cuts.windows, cuts, add_view.surroundings, quick=quick, estimator=estimator)
            result = _publish(findings, report, study.settings.name, cuts.method + on_map)
            for path in filter(None, (result.report, result.files, result.model)):
                study.record_use(path, cuts.windows.participants)
        return result

    if lag_s or as_published:
        raise InputError(
            "`lag_s=` and `as_published=True` need a study, because a table's windows cannot be made again."
        )
    name = "a table" if isinstance(source, pd.DataFrame) else Path(source).name
    table = _read(source, question)
    if not label and not outcome:
        label = next((each for each in _USUAL_LABELS if each in table), None)
    windows = add_view(understand(table, replace(question, label=label), window_s))
    provenance = f"The windows were read from {name}" + (f", labelled by {label}." if label else ".")
    findings = analyse(
        windows, TableRewindower(windows), add_view.surroundings, quick=quick, estimator=estimator
    )
    return _publish(findings, report, name, provenance + on_map)


def _read(path: TableLike, question: Question) -> pd.DataFrame:
    numbers = [name for name in question.features or () if name not in question.supplied]
    numbers += [question.outcome] if question.outcome else []
    read = partial(read_table, path, ["participant"], optional=[question.label or "label", *_USUAL_LABELS])
    table = read(numbers=numbers)
    # One stray word makes a column text. Asking for numbers names its row, so no feature is lost unseen.
    candidates = table.select_dtypes("str").drop(
        columns=["participant", question.label, *question.factors], errors="ignore"
    )
    spoilt = [
        name
        for name, cells in candidates.items()
        if columns.may_be_feature(name) and cells.dropna().str.fullmatch(_NUMBER).mean() > 0.8
    ]
    return read(numbers=[*numbers, *spoilt]) if spoilt and question.features is None else table


def _publish(findings: Findings, report: Path, name: str, provenance: str) -> ArousalResult:
    files = files_folder(report)
    with progress_row("Drawing the report"):
        page = arousal_page(findings, name, provenance)
    page.write(report, with_files=True)
    return _result(findings, report, files)


def _result(findings: Findings, report: Path, files: Path) -> ArousalResult:
    usable = findings.windows.usable
    others: dict[str, float] = {}
    if three := findings.three_class_tree:
        others |= {"three_classes_unseen": three.unseen.accuracy, "three_classes_shuffled": three.shuffled}
    if findings.rules:
        others |= {"furia_unseen": findings.rules.unseen, "furia_shuffled": findings.rules.shuffled}
    result = ArousalResult(
        report,
        files,
        wording.conclusions(findings),
        usable["participant"].nunique(),
        len(usable),
        list(findings.windows.features),
        findings,
        other_accuracies=others,
        effects=pd.DataFrame() if findings.effects is None else findings.effects,
        hot_spots=pd.DataFrame() if findings.spots is None else group_hot_spots(findings.spots),
        model=files / MODEL_FILE if findings.backpack and findings.backpack.tree else None,
        streets=None if findings.streets is None else files / "streets.csv",
        left_out=[*findings.left_out, *findings.windows.notes],
        lost_walkers=findings.windows.lost_walkers,
    )
    if (tree := findings.tree) is None:
        return result
    return replace(
        result,
        accuracy_unseen=tree.unseen.accuracy,
        accuracy_majority=tree.unseen.majority,
        accuracy_id_only=tree.identity,
        accuracy_time_only=tree.unseen.time_only,
        accuracy_shuffled=tree.shuffled,
        beats_baselines=tree.unseen.beats_baselines,
    )
