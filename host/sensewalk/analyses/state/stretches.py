"""The labelled stretches to classify: a sheet's rows, or a study's marks."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from sensewalk.analyses.state.labels import LabelKind, Labelled, classes_of, read_classes
from sensewalk.analyses.state.marks import marked_sheet
from sensewalk.errors import InputError
from sensewalk.formats.assemble import shifted
from sensewalk.formats.read import read_recording
from sensewalk.formats.source import TableLike, name_of
from sensewalk.formats.tables.interval_sheet import IntervalSheet
from sensewalk.recording import Recording, Stream
from sensewalk.signals.pulse.sources import ECG, INTERVALS, PULSE_WAVE, STRAP
from sensewalk.study.folder import Study
from sensewalk.study.fusion.disputes import undisputed
from sensewalk.study.fusion.walks import begin_s, end_s
from sensewalk.study.sessions import Session, list_sessions, read_session
from sensewalk.support.arguments import is_path

Reader = Callable[[], Recording]


@dataclass(frozen=True)
class Stretches:
    name: str  # of the source, for messages
    sheet: IntervalSheet
    labelled: Labelled
    readers: dict[object, Reader]  # by `file`
    places: dict[int, str]  # by row, how a message names it

    def by_recording(self, rows: pd.DataFrame) -> list[tuple[Reader, pd.DataFrame]]:
        """Jobs for workers: one person's rows in one recording, and the call that reads it."""
        groups = rows.groupby(["file", "participant"], sort=False)
        return [(self.readers[file], own) for (file, _), own in groups]

    def problems(self, remarks: dict[int, str]) -> list[str]:
        return self.sheet.problems + [f"{self.places[row]}: {remarks[row]}." for row in sorted(remarks)]


def read_stretches(source: TableLike, labels: LabelKind, marks: str | None) -> Stretches:
    """`source` is a sheet or a study, and `marks` the kind of a study's marks to use."""
    if is_path(source) and Path(source).is_dir():
        return _of_study(Study(source), labels, marks)
    if marks:
        raise InputError("`marks=` needs a study: a sheet has its labels already.")
    sheet, labelled = read_classes(source, labels)
    return Stretches(
        name_of(source),
        sheet,
        labelled,
        {file: partial(read_recording, sheet.in_memory.get(file, file)) for file in sheet.intervals["file"]},
        {row: f"{name_of(source)}, row {row}" for row in sheet.intervals.index},
    )


def _of_study(study: Study, labels: LabelKind, marks: str | None) -> Stretches:
    sessions = undisputed(study, list_sessions(study))
    straps = {session.id: _straps_beside(session, sessions) for session in sessions}
    sheet = _without_lent_straps(marked_sheet(study, sessions, marks), straps)
    rows = sheet.intervals[["file", "start_s", "label"]].itertuples()
    return Stretches(
        study.settings.name,
        sheet,
        classes_of(sheet.intervals, labels),
        {session.id: partial(_read_with_straps, study, session, straps[session.id]) for session in sessions},
        {row: f"{session}, '{label}' at {start_s:.0f} s" for row, session, start_s, label in rows},
    )


def _is_strap(session: Session) -> bool:
    streams = session.raw.streams
    return ECG in streams or (INTERVALS in streams and PULSE_WAVE not in streams)


def _straps_beside(session: Session, sessions: list[Session]) -> list[Session]:
    """The chest straps that the session's participant wore at the same time, in the order of their starts."""
    if _is_strap(session) or not session.start or not session.participant:
        return []
    own = [other for other in sessions if other.participant == session.participant and other.start]
    beside = [other for other in own if begin_s(other) < end_s(session) and begin_s(session) < end_s(other)]
    return sorted(filter(_is_strap, beside), key=begin_s)


def _without_lent_straps(sheet: IntervalSheet, straps: dict[str, list[Session]]) -> IntervalSheet:
    """A strap that adds to a marked session gives no sequences of its own, or they would count twice."""
    marked = sheet.intervals["file"]
    lent = {strap.id for name in set(marked) for strap in straps[name] if "eda" not in strap.raw.streams}
    problems = [text for text in sheet.problems if not text.startswith(tuple(f"{name} of " for name in lent))]
    return replace(sheet, intervals=sheet.intervals[~marked.isin(lent)], problems=problems)


def _read_with_straps(study: Study, session: Session, straps: list[Session]) -> Recording:
    """The session, with the ECG and the beat intervals of the straps on its clock."""
    recording = read_session(study, session)
    lent: dict[str, Stream] = {}
    for strap in straps:
        for name, stream in shifted(
            read_session(study, strap), begin_s(strap) - begin_s(session)
        ).streams.items():
            if name in (ECG, INTERVALS) and (part := stream.between(0, recording.duration_s)):
                lent[name] = _continued(lent[name], part) if name in lent else part
    if not lent:
        return recording
    own = {name: stream for name, stream in recording.streams.items() if name != INTERVALS}
    provenance = recording.provenance | {STRAP: [strap.id for strap in straps]}
    return replace(recording, streams=own | lent, provenance=provenance)


def _continued(earlier: Stream, later: Stream) -> Stream:
    later = later.between(np.nextafter(earlier.time_s[-1], np.inf), np.inf)
    time_s, values = np.append(earlier.time_s, later.time_s), np.append(earlier.values, later.values)
    return replace(earlier, time_s=time_s, values=values)
