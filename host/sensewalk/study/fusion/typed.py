"""What people marked or typed, as columns of a walk's seconds."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensewalk.formats.tables.layout import column_key
from sensewalk.measures import Averaging, Kind, Measure
from sensewalk.recording import EVENT, Mark
from sensewalk.signals.flags import runs
from sensewalk.study.folder import Study
from sensewalk.study.fusion.alignment import Source, shared_seconds
from sensewalk.study.fusion.faults import Texts
from sensewalk.study.fusion.names import CORRECTED_BY_MARKS, MEASURED, OF_PARTICIPANT, Names
from sensewalk.study.fusion.seconds import Seconds, from_labels, texts
from sensewalk.study.fusion.walks import SECOND_DEVICE
from sensewalk.study.sheets.labels import CHECKPOINT, RATING

_NOT_COLUMNS = ("device", SECOND_DEVICE)  # of sessions.csv; they instruct fusion


def measure_of(study: Study, column: str) -> Measure:
    """The row for a column that people typed. It is not what a sensor's column of the same name would be."""
    if column in study.settings.measures:
        return replace(study.measures[column], averaging=Averaging.COMMONEST)
    if study.measures[column].kind == Kind.SELF_REPORT:
        kind, description = Kind.SELF_REPORT, "The rating of this stretch"
    else:
        kind, description = Kind.RECORD, "From the study's sheets or marks: what holds for most of the window"
    return Measure(column, column, "", kind, Averaging.COMMONEST, description=description)


def details_by_heading(sources: Sequence[Source], first_second: int, count: int) -> Seconds:
    """People's own columns of sessions.csv. Where two sessions differ, the longer one's text holds."""
    columns: Seconds = defaultdict(lambda: texts(count))
    spans = [(source, shared_seconds(source, first_second, count)[1]) for source in sources]
    for source, span in sorted(spans, key=lambda each: each[1].stop - each[1].start):
        for heading, text in source.session.details.items():
            if heading not in _NOT_COLUMNS:
                columns[heading][span] = text
    return dict(columns)


def labels_by_kind(marks: Iterable[Mark], count: int) -> Seconds:
    """From marks in time order, but for events, checkpoints and ratings."""
    return _held([m for m in marks if m.kind not in (EVENT, CHECKPOINT) and not is_rating(m)], count)


def event_marks(marks: Iterable[Mark], count: int) -> Seconds:
    """The text of each event, in its second. There is no column if nothing was marked."""
    column = texts(count)
    for mark in marks:
        if mark.kind == EVENT and 0 <= mark.time_s < count:
            column[int(mark.time_s)] = mark.text or EVENT
    return {"event_mark": column} if (column != "").any() else {}


def is_rating(mark: Mark) -> bool:
    return mark.kind.startswith(RATING)


def timed_ratings(sources: Sequence[Source], timed: set[str], first_second: int, count: int) -> Seconds:
    """The ratings of the kinds that are `timed`. None outlasts its end, or the session that holds it."""
    columns: Seconds = defaultdict(lambda: texts(count))
    for source in sources:
        own, span = shared_seconds(source, first_second, count)
        marks = [mark for mark in source.marks if column_key(mark.kind) in timed]
        for kind, labels in _held(marks, source.count).items():
            columns[kind][span] = _over(labels[own], columns[kind][span])
    return dict(columns)


def rated_stretches(ratings: Seconds, shift_s: float) -> Texts:
    """A name for each stretch in which the ratings stay the same, since it is one observation."""
    labels = np.array(list(ratings.values()))
    stretches = texts(labels.shape[1])
    changes = np.flatnonzero((labels[:, 1:] != labels[:, :-1]).any(axis=0)) + 1
    for first, last in zip(*runs((labels != "").any(axis=0)), strict=True):
        edges = [first, *changes[(first < changes) & (changes < last)], last]
        for start, stop in pairwise(edges):
            stretches[start:stop] = f"{max(start + shift_s, 0):.0f} s to {stop + shift_s:.0f} s"
    return stretches


def as_numbers(ratings: Texts) -> NDArray[Any]:
    """Ratings in words stay as they are."""
    given = set(ratings) - {""}
    if not all(re.fullmatch(r"[-+]?\d+([.,]\d+)?", text) for text in given):
        return ratings
    numbers = {text: float(text.replace(",", ".")) for text in given}
    return np.array([numbers.get(text, np.nan) for text in ratings])


def add_typed(seconds: Seconds, details: Seconds, labels: Seconds, names: Names) -> dict[str, str]:
    """Add the columns, and return the heading or kind of each. A label counts for more than a detail."""
    typed = {}
    for heading, values in details.items():
        seconds[names.of_heading(heading)] = values
        typed[names.of_heading(heading)] = heading
    for kind, values in labels.items():
        if kind not in CORRECTED_BY_MARKS:
            column = names.of_kind(kind)
            seconds[column] = _over(values, seconds[column]) if column in seconds else values
            typed[column] = kind
    return typed


def corrected(measured: Seconds, labels: Seconds) -> Seconds:
    """Activity and position as people marked them, which counts for more than a model's guess."""
    columns: Seconds = {}
    for kind in CORRECTED_BY_MARKS:
        columns[kind] = measured[kind]
        if kind in labels:
            columns |= {kind: _over(labels[kind], measured[kind]), kind + MEASURED: measured[kind]}
    return columns


def named_covariates(row: dict[str, Any], names: Names) -> tuple[dict[str, Any], dict[str, str]]:
    """A row of participants.csv by column, and each column's heading.

    Where a walk has its own value under the same heading, that holds; so the row's is also kept apart.
    """
    typed = {names.of_heading(heading): heading for heading in row}
    for column, heading in list(typed.items()):
        is_labelled = heading in names.kinds and names.of_kind(heading) == column
        if is_labelled or (heading in names.session_headings and heading not in _NOT_COLUMNS):
            typed[column + OF_PARTICIPANT] = heading
    return {column: row[heading] for column, heading in typed.items()}, typed


def _held(marks: Iterable[Mark], count: int) -> Seconds:
    by_kind = defaultdict(list)
    for mark in marks:
        by_kind[column_key(mark.kind)].append(mark)
    return {
        kind: from_labels([mark.time_s for mark in own], [mark.text for mark in own], count)
        for kind, own in by_kind.items()
    }


def _over(above: Texts, below: Texts) -> Texts:
    return np.where(above != "", above, below)
