"""From labelled stretches to the features of each sequence, minus those of its baseline."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sensewalk.analyses.state.dataset import Dataset
from sensewalk.analyses.state.labels import BASELINE, LabelKind
from sensewalk.analyses.state.marks import PHYSIOLOGY
from sensewalk.analyses.state.stretches import Reader, read_stretches
from sensewalk.errors import InputError
from sensewalk.formats.source import TableLike
from sensewalk.formats.tables.interval_sheet import COLUMNS
from sensewalk.recording import Recording
from sensewalk.signals.pulse.sources import SOURCES
from sensewalk.signals.state_features import (
    FEATURES,
    SHORTEST_S,
    SIGNALS,
    SPECTRUM_S,
    Features,
    state_features,
)
from sensewalk.support.parallel import parallel_map
from sensewalk.support.progress import log
from sensewalk.support.words import counted

FEWEST_PEOPLE = 3  # one to test on, and two to train on
MOST_SEQUENCES = 5000
MOST_CLASSES = 10
_UNEVEN_LOSS = 0.25  # between two classes, in the share of sequences that lack a signal


@dataclass(frozen=True)
class Sequences:
    table: pd.DataFrame  # by row number: participant, file, start_s, end_s, label, ..., FEATURES with NaN
    baseline_s: float | None  # the median length of the baselines; None if the sheet has none
    are_ratings: bool
    problems: list[str]  # each names its row, or its session and mark
    files: tuple[object, ...] = ()  # all that were named, used or not
    lost_people: tuple[str, ...] = ()  # who were named, and have no usable sequence

    def ratings_by_condition(self) -> pd.DataFrame:
        """How each `condition` was rated. Empty unless the labels are ratings and there is such a column."""
        if not {"condition", "rating"} <= set(self.table):
            return pd.DataFrame()
        rated = self.table.assign(high=self.table["label"] == "high").groupby("condition", as_index=False)
        return rated.agg(
            sequences=("rating", "size"),
            mean_rating=("rating", "mean"),
            sd_rating=("rating", "std"),
            share_high=("high", "mean"),
        )

    def heart_sources(self) -> dict[str, int]:
        """How many sequences took the features of the pulse from each stream."""
        used = self.table["heart_source"].value_counts() if "heart_source" in self.table else {}
        return {source: int(used[source]) for source in SOURCES if source in used}

    def heart_source_lines(self) -> list[str]:
        """A sentence that says so, unless no sequence has those features."""
        parts = [
            f"the {SOURCES[name]} in {counted(count, 'sequence')}"
            for name, count in self.heart_sources().items()
        ]
        return [f"Heart rate and variability came from {', and from '.join(parts)}."] if parts else []

    def uneven_losses(self) -> list[str]:
        """A line for each signal that is missing far more often in one class, which leaks the label."""
        lines = []
        for signal, names in SIGNALS.items():
            lost = self.table[list(names)].isna().all(axis=1).groupby(self.table["label"]).mean()
            if lost.max() - lost.min() >= _UNEVEN_LOSS:
                lines.append(
                    f"The {signal} is missing in {lost.max():.0%} of the {lost.idxmax()} sequences and "
                    f"{lost.min():.0%} of the {lost.idxmin()} ones. The default model ignores that. The "
                    "paper's classifiers can learn from the missing values themselves, so their accuracy "
                    f"does not show that the {signal} differs."
                )
        return lines

    def dataset(self) -> Dataset:
        """Features that most sequences lack are left out."""
        values = self.table[list(FEATURES)]
        values = values.loc[:, (values.notna().mean() >= 0.5) & (values.nunique() > 1)]
        if values.columns.empty:
            raise InputError("No feature is available for half of the sequences. Check the sensors' contact.")
        labels, classes = pd.factorize(self.table["label"], sort=True)
        people, participants = pd.factorize(self.table["participant"])
        # A missing feature counts as unchanged from the baseline or, with none, as everyone's median.
        stand_ins = np.zeros(values.shape[1]) if self.baseline_s else values.median().to_numpy()
        names = tuple(values.columns), tuple(classes), tuple(participants)
        return Dataset(np.ascontiguousarray(values, float), labels, people, *names, stand_ins)


def read_sequences(source: TableLike, kind: LabelKind = "auto", marks: str | None = None) -> Sequences:
    """Rows that cannot be used are logged and left out, if enough remain."""
    stretches = read_stretches(source, kind, marks)
    sheet, labelled = stretches.sheet, stretches.labelled
    if len(sheet.intervals) > MOST_SEQUENCES:
        raise InputError(f"{stretches.name} has over {MOST_SEQUENCES} sequences. Use longer ones, or fewer.")
    remarks = defaultdict(list, {row: [text] for row, text in labelled.problems.items()})
    baselines = sheet.intervals[sheet.intervals["label"] == BASELINE]
    features = _measure(stretches.by_recording(pd.concat([baselines, labelled.sequences])), remarks)

    table = labelled.sequences.filter([*COLUMNS, "rating", "condition"]).join(features, how="inner")
    sound, values = baselines[baselines.index.isin(features.index)], features[list(FEATURES)]
    for row, sequence in table.iterrows() if len(baselines) else ():
        baseline = _baseline_row(sequence, sound)
        table.loc[row, list(FEATURES)] -= np.nan if baseline is None else values.loc[baseline]
        if table.loc[row, list(FEATURES)].isna().all():
            remarks[row].append(f"{sequence['participant']} has no usable baseline for it, so it is left out")
    table = table.dropna(subset=list(FEATURES), how="all")

    problems = stretches.problems({row: "; ".join(texts) for row, texts in remarks.items()})
    if baselines.empty:
        problems.append(f"Nothing in {stretches.name} is labelled {BASELINE}, so no baseline is subtracted.")
    for problem in problems:
        log.warning("%s", problem)
    _check_enough(table, stretches.name)
    baseline_s = None if baselines.empty else float((sound["end_s"] - sound["start_s"]).median())
    lost = tuple(sorted(sheet.people - set(table["participant"])))
    return Sequences(table, baseline_s, labelled.are_ratings, problems, tuple(stretches.readers), lost)


def _measure(files: list[tuple[Reader, pd.DataFrame]], remarks: dict[int, list[str]]) -> pd.DataFrame:
    """The features of each row that has any, and its `heart_source`."""
    measured = {}
    for values, found in parallel_map(_measure_file, files, "Measuring the sequences"):
        measured.update(values)
        for row, texts in found.items():
            remarks[row] += texts
    rows = {row: features.values for row, features in measured.items()}
    table = pd.DataFrame.from_dict(rows, orient="index", columns=list(FEATURES), dtype=float)
    return table.assign(heart_source=[features.heart_source for features in measured.values()])


def _measure_file(
    job: tuple[Reader, pd.DataFrame],
) -> tuple[dict[int, Features], dict[int, list[str]]]:
    """The features of one file's rows, and the remarks on them."""
    read, rows = job
    try:
        recording = _physiology(read())
    except (InputError, OSError) as error:
        return {}, {row: [str(error).rstrip(".")] for row in rows.index}
    measured, remarks = {}, {}
    for row, start_s, end_s, label in rows[["start_s", "end_s", "label"]].itertuples():
        length_s = min(end_s, recording.duration_s) - start_s
        remark = _remark_on_length(BASELINE if label == BASELINE else "sequence", length_s, end_s, recording)
        found = [remark] if remark else []
        if length_s >= SHORTEST_S:
            features = state_features(recording, start_s, end_s)
            found += features.faults.values()
            if np.isfinite(list(features.values.values())).any():
                measured[row] = features
            else:
                found.append("no signal is usable, so it is left out")
        if found:
            remarks[row] = found
    return measured, remarks


def _physiology(recording: Recording) -> Recording:
    if PHYSIOLOGY.isdisjoint(recording.streams):
        raise InputError(
            f"{recording.source} holds no ECG, beat intervals, pulse wave, skin conductance or temperature."
        )
    return recording


def _remark_on_length(what: str, length_s: float, end_s: float, recording: Recording) -> str:
    ending = f"the recording ends at {recording.duration_s:.0f} s"
    if length_s <= 0:
        return f"{ending}, before the {what} begins, so it is left out"
    if length_s < SHORTEST_S:
        return f"the {what} is too short ({length_s:.1f} s; it needs {SHORTEST_S:g} s), so it is left out"
    if end_s > recording.duration_s + 1:
        return f"{ending}, so only the first {length_s:.0f} s of the {what} count"
    if length_s < SPECTRUM_S:
        return (
            f"the {what} is too short for the sympathetic index ({length_s:.0f} s; it needs {SPECTRUM_S:g} s)"
        )
    return ""


def _baseline_row(sequence: pd.Series, baselines: pd.DataFrame) -> int | None:
    """The last baseline before the sequence in its file, else the first after, else one near in the sheet."""
    own = baselines[baselines["participant"] == sequence["participant"]]
    in_file_s = own.loc[own["file"] == sequence["file"], "start_s"]
    if len(earlier_s := in_file_s[in_file_s <= sequence["start_s"]]):
        return int(earlier_s.idxmax())
    if len(in_file_s):
        return int(in_file_s.idxmin())
    above = own.index[own.index < sequence.name]
    return int(above.max() if len(above) else own.index.min()) if len(own) else None


def _check_enough(table: pd.DataFrame, source: str) -> None:
    people, classes = table["participant"].nunique(), table["label"].nunique()
    if people < FEWEST_PEOPLE:
        raise InputError(
            f"{source} has usable sequences of {people} {'person' if people == 1 else 'people'}. Testing "
            f"on an unseen person needs at least {FEWEST_PEOPLE}."
        )
    if not 2 <= classes <= MOST_CLASSES:
        remedy = (
            f"A {BASELINE} is only subtracted, so label another stretch to compare with, such as 'calm'."
            if classes < 2
            else "Check the label column, or the marks."
        )
        raise InputError(
            f"The usable sequences of {source} must have 2 to {MOST_CLASSES} different labels, "
            f"and they have {classes}. {remedy}"
        )
