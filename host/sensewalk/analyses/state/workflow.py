"""`analyze state`: can a person's state be classified from their physiology?"""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from sensewalk.analyses.state.dataset import Dataset
from sensewalk.analyses.state.grid import Grid
from sensewalk.analyses.state.labels import LabelKind
from sensewalk.analyses.state.sequences import Sequences, read_sequences
from sensewalk.analyses.state.study import PERMUTATIONS, StateStudy, study_state
from sensewalk.analyses.state.validation import forget_selections
from sensewalk.errors import InputError
from sensewalk.formats.output import check_model_path, check_page_path, check_tables, write_table
from sensewalk.formats.source import TableLike, name_of
from sensewalk.learning.own_estimator import estimator_name, own_estimator
from sensewalk.study.folder import Study
from sensewalk.study.withdrawal.guard import guard_withdrawals
from sensewalk.support.arguments import OneOrMore, is_path, several
from sensewalk.support.files import StrPath
from sensewalk.support.outputs import check_outputs
from sensewalk.support.progress import log
from sensewalk.support.results import Result
from sensewalk.support.study_data import is_study

if TYPE_CHECKING:
    from matplotlib.figure import Figure
from dataclasses import replace
from typing import Any

import pandas as pd


@dataclass(frozen=True)
class StateSummary:
    model_used: str  # fixed before any score was seen. The figures up to `best` are of this model
    accuracy_unseen: float
    accuracy_interval: tuple[float, float]
    balanced_accuracy_unseen: float
    accuracy_majority: float
    p_value: float | None
    accuracy_shuffled_labels: float | None
    best: dict[str, str]  # the table's highest cell: classifier, selection, scaling
    accuracy_best_cell: float  # the paper's protocol; optimistic, because it is chosen on the test folds
    table: dict[str, dict[str, float]]  # by classifier, then selection
    accuracy_by_participant: dict[str, float]
    importances: dict[str, float]  # mean |SHAP|, largest first
    adaptation: pd.DataFrame
    sequences: int
    participants: int
    classes: list[str]
    problems: list[str]
    heart_sources: dict[str, int]  # by stream, how many sequences took the features of the pulse from it
    uneven_losses: list[str]  # signals whose absence tells the class
    report: Path | None
    model: Path | None


@dataclass(frozen=True)
class StateResult(Result):
    summary: StateSummary
    study: StateStudy
    sequences: Sequences

    def plot(self) -> "Figure":
        """Draw the accuracy on each person, whom the model had not seen, beside the majority baseline."""
        from sensewalk.analyses.state.report.figures import people_figure

        return people_figure(self.study.by_person(), self.study)

    def _shown(self) -> dict[str, Any]:
        names = (
            "model_used",
            "accuracy_unseen",
            "accuracy_interval",
            "accuracy_majority",
            "p_value",
            "problems",
        )
        shown = {f"summary.{name}": getattr(self.summary, name) for name in names}
        table = self.study.table() if self.study.has_table else None
        return shown | {"study.table()": table, "study.by_person()": self.study.by_person()}


def analyze_state(
    source: TableLike,
    output: StrPath | None = None,
    *,
    labels: LabelKind = "auto",
    marks: str | None = None,
    as_published: bool = False,
    classifiers: OneOrMore[str] = (),
    selections: OneOrMore[str] = (),
    scalings: OneOrMore[str] = (),
    permutations: int = PERMUTATIONS,
    features_output: StrPath | None = None,
    export: StrPath | None = None,
    adapt_to: str | None = None,
    estimator: Any = None,
) -> StateResult:
    """Test whether a person's state can be told from their physiology, on people whom the model has not seen.

    Parameters
    ----------
    source : path, Study or DataFrame
        A study with marks, or a sheet with the columns `participant`, `file`, `start_s`, `end_s` and `label`.
        The label "baseline" marks a baseline. In a DataFrame, `file` may hold paths, recordings or
        DataFrames.
    output : path, optional
        The HTML file to write. For a study, the default is in `reports/`.
    labels : {"auto", "ratings", "categories"}
        Ratings are split into high and low for each person. With "auto", numbers are ratings.
    marks : str, optional
        For a study, the kind of marks that are the labels, such as "activity", or a question of its
        self-reports.
    as_published : bool
        Add the paper's table of classifiers, which takes minutes.
    classifiers : str or list of str
        Add the table for these alone, such as "SVC" or "LDA". One classifier with one selection takes the
        default model's place.
    selections : str or list of str
        Add it for these selections of features, such as "all", "SFS" or "PPG+EDA".
    scalings : str or list of str
        Add it for these of "min-max", "z-score" and "none".
    permutations : int
        How many times the labels are shuffled for the p-value.
    features_output : path, optional
        A .csv or .parquet file for the features.
    export : path, optional
        An .onnx file for the model, which `estimate_state` runs.
    adapt_to : str, optional
        The participant to whom the exported model is adapted.
    estimator : scikit-learn classifier, optional
        Use this in place of the default model, on all the paper's features as z-scores. It needs
        `predict_proba`.

    Returns
    -------
    StateResult
        The `summary` has `accuracy_unseen` and its baselines. `study.table()` and `study.by_person()` give
        tables, and `plot()` draws each person's accuracy.

    Examples
    --------
    >>> result = sw.analyze_state("sheet.csv", permutations=0, export="state.onnx")
    >>> result.summary.participants
    3
    """
    named = several(classifiers), several(selections), several(scalings)
    grid = Grid.of(*named) if as_published or any(named) else Grid()
    if estimator is not None:
        if grid != Grid():
            raise InputError(
                "An estimator of your own is scored alone. Ask for the paper's table separately."
            )
        estimator = own_estimator(estimator)
        grid = Grid((estimator_name(estimator),))
    if adapt_to is not None and not export:
        raise InputError("Adapting changes only the exported model. Name its file with `export=`.")
    name = Path(name_of(source)).name
    if is_path(source) and Path(source).is_dir():
        opened = Study(source)
        name, output = opened.settings.name, output or opened.reports / "state.html"
    check_page_path(output)
    check_model_path(export)
    check_tables([source], features_output)

    outputs = output, features_output, export
    with guard_withdrawals(study_around(source), *outputs):
        sequences = read_sequences(source, labels, marks)
        check_outputs(sequences.files, *outputs)
        data = replace(sequences.dataset(), estimator=estimator)
        person = None if adapt_to is None else _person(data, adapt_to)
        record_uses(source, outputs, data.participants)
        if features_output:
            write_table(sequences.table.astype({"file": str}), features_output)
        study = _resumed_study(data, grid, permutations, output)
        if output:
            from sensewalk.analyses.state.report.page import state_page

            state_page(study, sequences, name).write(output, with_files=True)
        if export:
            _export(export, sequences, study, person)
    return StateResult(_summary(study, sequences, output, export), study, sequences)


def study_around(source: TableLike) -> Study | None:
    """The study that the source is or lies in. A DataFrame counts as lying in the current folder."""
    place = Path(source if is_path(source) else ".").resolve()
    return next((Study(folder) for folder in (place, *place.parents) if is_study(folder)), None)


def record_uses(source: TableLike, outputs: Iterable[StrPath | None], participants: Iterable[str]) -> None:
    """If the source is a study or lies in one, let `withdraw` know whose data these files hold."""
    if study := study_around(source):
        for path in filter(None, outputs):
            study.record_use(path, list(participants))


def _resumed_study(data: Dataset, grid: Grid, permutations: int, output: StrPath | None) -> StateStudy:
    folder = Path(f"{output}.unfinished") if output else None
    if folder and folder.is_dir():
        log.info("Resuming from %s.", folder)
    study = study_state(data, grid, permutations=permutations, folder=folder)
    if folder:
        forget_selections(folder)
    return study


def _person(data: Dataset, participant: str) -> int:
    keys = [name.casefold() for name in data.participants]
    if participant.casefold() not in keys:
        raise InputError(
            f"No usable sequence belongs to '{participant}'. The participants are: "
            f"{', '.join(data.participants)}."
        )
    person = keys.index(participant.casefold())
    if np.ptp(data.labels[data.people == person]) == 0:
        raise InputError(
            f"The usable sequences of {participant} all have one label, and adapting would pull the model "
            "towards it. Add a sequence with another label."
        )
    return person


def _export(path: StrPath, sequences: Sequences, study: StateStudy, person: int | None) -> None:
    from sensewalk.analyses.state.export import export_state_model

    scores = {"accuracy_unseen": study.accuracy_unseen, "accuracy_majority": study.accuracy_majority}
    training = {"scores": scores, "adapted": person is not None}
    export_state_model(path, sequences, study.data, study.model, adapt_to=person, training=training)


def _summary(
    study: StateStudy, sequences: Sequences, output: StrPath | None, export: StrPath | None
) -> StateSummary:
    test = study.permutations
    return StateSummary(
        model_used=str(study.model),
        accuracy_unseen=study.accuracy_unseen,
        accuracy_interval=study.accuracy_interval,
        balanced_accuracy_unseen=float(study.recalls.mean()),
        accuracy_majority=study.accuracy_majority,
        p_value=test.p_value if test else None,
        accuracy_shuffled_labels=float(np.mean(test.shuffled)) if test else None,
        best=study.best._asdict(),
        accuracy_best_cell=study.accuracy_of(study.best),
        table=study.table().to_dict("index"),
        accuracy_by_participant=study.by_person()["accuracy"].to_dict(),
        importances=study.importances.mean(axis=1).to_dict(),
        adaptation=study.adaptation_summary(),
        sequences=len(study.data.labels),
        participants=len(study.data.participants),
        classes=list(study.data.classes),
        problems=sequences.problems,
        heart_sources=sequences.heart_sources(),
        uneven_losses=sequences.uneven_losses(),
        report=Path(output) if output else None,
        model=Path(export) if export else None,
    )
