"""A session of days as overlapping pieces of hours, so that fusion holds one piece's signals at a time."""

import math
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from sensewalk.formats.assemble import shifted
from sensewalk.formats.pieces import stream_pieces
from sensewalk.measures import Measures
from sensewalk.recording import Recording
from sensewalk.signals.eda.quality import EPOCH_S, QUALITIES
from sensewalk.signals.flags import runs
from sensewalk.study.folder import Study
from sensewalk.study.fusion.cache import Stored
from sensewalk.study.fusion.seconds import GAP, Seconds, blank, is_text
from sensewalk.study.sessions import Session, as_session, read_session
from sensewalk.study.stored import import_record

LONGEST_WHOLE_S = 8 * 3600
# Whole minutes, so that the models' windows fall where they would in the whole.
PIECE_S = 2 * 3600
OVERLAP_S = 1200  # on each side, in which running baselines and the wearing position settle

Facts = dict[str, Any]


class Span(NamedTuple):
    """In seconds of the session: where a piece's signals start, and the stretch whose results count."""

    start_s: int
    from_s: int
    to_s: float


WHOLE = Span(0, 0, math.inf)


@dataclass(frozen=True)
class Piece:
    span: Span
    signals: Recording  # counted from the span's start, and not masked
    outline: Recording  # the whole session's marks, notes and provenance


def session_pieces(study: Study, session: Session) -> Iterator[Piece]:
    """One piece, unless the session is long. A device's log, which has its windows already, stays whole."""
    if session.duration_s <= LONGEST_WHOLE_S or not session.path.is_dir():
        whole = read_session(study, session, mask=False)
        yield Piece(WHOLE, whole, whole)
        return
    count = int(session.duration_s / PIECE_S) + 1
    path = session.path / import_record(session.path)["path"]
    is_as_recorded = not session.from_s and not session.clock_drift_ppm
    streamed = stream_pieces(path, PIECE_S, OVERLAP_S, "ppg", quiet=True) if is_as_recorded else None
    source = None if streamed else read_session(study, session, mask=False)
    for number in range(count):
        if streamed and (read := next(streamed, None)):
            source = as_session(study, session, replace(read, notes=session.raw.notes))
        assert source
        from_s = number * PIECE_S
        span = Span(max(0, from_s - OVERLAP_S), from_s, from_s + PIECE_S if number < count - 1 else math.inf)
        parts = (stream.between(span.start_s, span.to_s + OVERLAP_S) for stream in source.streams.values())
        signals = replace(source, streams={part.name: part for part in parts if len(part) > 1})
        yield Piece(span, shifted(signals, -span.start_s), replace(source, streams={}))


class JoinedColumns:
    """A session's seconds, filled in as the pieces come, so that no piece's columns need to be kept."""

    def __init__(self, count: int, measures: Measures) -> None:
        self.count, self._measures = count, measures
        self.columns: Seconds = {}

    def add(self, span: Span, columns: Seconds) -> None:
        if span == WHOLE:
            self.columns = columns
            return
        for name, values in columns.items():
            if name not in self.columns:
                empty = blank(self._measures[name], is_text(values))
                self.columns[name] = np.array([empty], values.dtype).repeat(self.count)
            own = values[span.from_s - span.start_s : int(min(span.to_s, self.count)) - span.start_s]
            if is_text(own):  # a string of its own for each second would take seven times the memory
                own = np.array([sys.intern(str(text)) for text in own], object)
            self.columns[name][span.from_s : span.from_s + len(own)] = own


def joined_facts(parts: list[tuple[Span, Facts]], count: int) -> Facts:
    """The facts that `recording_seconds` gives of each piece, as those of one."""
    if len(parts) == 1:
        return parts[0][1]
    facts: dict[str, Any] = {
        key: list(dict.fromkeys(each for _, part in parts for each in part[key]))
        for key in ("environment", "notes")
    }
    unusable: dict[str, list[Any]] = {name: [] for _, part in parts for name in part["unusable"]}
    lost_fixes: list[Any] = []
    for span, part in parts:
        _add_stretches(lost_fixes, part["lost_fixes"], span)
        for name, stretches in unusable.items():
            found = part["unusable"].get(name)
            after = (0 if found is None else part["count"], count - span.start_s, GAP)
            _add_stretches(stretches, [*(found or ()), after], span)
    return facts | {"count": count, "unusable": unusable, "lost_fixes": lost_fixes}


def _add_stretches(stretches: list[Any], found: list[Any], span: Span) -> None:
    """Each is its start, its end and perhaps a reason. One that goes on from the last piece is continued."""
    for start_s, end_s, *reason in found:
        start_s, end_s = max(start_s + span.start_s, span.from_s), min(end_s + span.start_s, span.to_s)
        if start_s < end_s:
            if stretches and list(stretches[-1][1:]) == [start_s, *reason]:
                start_s = stretches.pop()[0]
            stretches.append((start_s, end_s, *reason))


class JoinedEda:
    """A session's skin conductance, filled in as the pieces come, on the grid of the first that has any."""

    def __init__(self, duration_s: float) -> None:
        self._duration_s, self._end = duration_s, 0
        self._columns: Seconds = {}
        self._facts: Facts = {}
        self._notes: list[str] = []
        self._quality = np.full(int(duration_s / EPOCH_S) + 2, QUALITIES.index("missing"))

    def add(self, span: Span, part: Stored) -> None:
        self._notes += part.facts.get("notes", ())
        if span == WHOLE:
            self._columns, self._facts = part.columns, part.facts
        elif part.columns:
            self._add_samples(span, part)
            epochs = part.facts["epoch_quality"][int((span.from_s - span.start_s) / EPOCH_S) :]
            own = self._quality[int(span.from_s / EPOCH_S) :][: min(len(epochs), int(PIECE_S / EPOCH_S))]
            own[:] = epochs[: len(own)]
            onset_s = span.start_s + np.array(part.facts["responses"]["onset_s"])
            is_own = (span.from_s <= onset_s) & (onset_s < span.to_s)
            for name, found in part.facts["responses"].items():
                kept = np.array(found)[is_own]
                kept = kept + span.start_s if name in ("onset_s", "peak_s") else kept
                self._facts["responses"].setdefault(name, []).extend(kept.tolist())

    def _add_samples(self, span: Span, part: Stored) -> None:
        part_start_s, count = span.start_s + part.facts["start_s"], len(part.columns["missing"])
        if not self._columns:
            self._facts = part.facts | {"start_s": part_start_s, "responses": {}}
            room = round((self._duration_s + EPOCH_S - part_start_s) * part.facts["rate_hz"])
            self._columns = {n: np.full(room, True if n == "missing" else np.nan) for n in part.columns}
        start_s, rate_hz = self._facts["start_s"], self._facts["rate_hz"]
        self._end = round((part_start_s + count / part.facts["rate_hz"] - start_s) * rate_hz)
        rows = np.arange(max(0, round((part_start_s - start_s) * rate_hz)), self._end)
        time_s = start_s + rows / rate_hz
        own = np.rint((time_s - part_start_s) * part.facts["rate_hz"]).astype(int)
        held = (span.from_s <= time_s) & (time_s < span.to_s) & (own >= 0) & (own < count)
        for name, values in part.columns.items():
            self._columns[name][rows[held]] = values[own[held]]

    def stored(self) -> Stored:
        """A piece with no skin conductance counts as missing."""
        facts: Facts = self._facts | {"notes": list(dict.fromkeys(self._notes))}
        if not self._end:  # the session was whole, or has none
            return Stored(self._columns, facts)
        columns = {name: values[: self._end] for name, values in self._columns.items()}
        values_us = columns["values_us"]
        for start, stop in zip(*runs(np.isnan(values_us)), strict=True):  # a trace bridges its holes
            sides = [at for at in (start - 1, stop) if 0 <= at < self._end]
            values_us[start:stop] = np.interp(np.arange(start, stop), sides, values_us[sides])
        last_s = facts["start_s"] + (self._end - 1) / facts["rate_hz"]
        return Stored(columns, facts | {"epoch_quality": self._quality[: int(last_s / EPOCH_S) + 1].tolist()})
