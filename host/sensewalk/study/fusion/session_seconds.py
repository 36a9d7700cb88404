"""One session's signals at 1 Hz, on whole seconds of UTC."""

import math
import os
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from sensewalk.formats.quantities import unit_key
from sensewalk.formats.tables.layout import column_key
from sensewalk.measures import MEASURES, Averaging, Kind, Measure, Measures
from sensewalk.measures.measure import DOUBTFUL, REASON
from sensewalk.measures.table import ARBITRARY
from sensewalk.recording import Recording, Stream
from sensewalk.signals.flags import runs
from sensewalk.study.folder import Study
from sensewalk.study.fusion import route
from sensewalk.study.fusion.cache import Stored
from sensewalk.study.fusion.computed import SessionSignals, computations
from sensewalk.study.fusion.faults import Texts, find_faults
from sensewalk.study.fusion.pieces import Facts, Piece
from sensewalk.study.fusion.seconds import (
    NO_FIX,
    NOT_ANALYSED,
    from_readings,
    from_windows,
    texts,
)
from sensewalk.study.fusion.walks import begin_s
from sensewalk.study.privacy import mask_recording
from sensewalk.study.session_windows import device_windows
from sensewalk.study.sessions import Session

# The host does better, from the raw signals.
_REDONE = (
    "scr_count",
    "heart_rate_bpm",
    "quality",
    "settling",
    "exertion",
    "effort_met",
    "moment_us",
    "moment_age_s",
)


def piece_seconds(study: Study, session: Session, piece: Piece) -> Stored:
    """Fixes in privacy zones are masked, but are no fault of the receiver's."""
    masked, fixes = mask_recording(piece.signals, study), piece.signals.streams.get("location")
    return recording_seconds(masked, device_windows(session), begin_s(session) % 1, fixes, study.measures)


def session_facts(session: Session, recording: Recording, made: Facts) -> Facts:
    """Those that `alignment.Source` describes, from those that `recording_seconds` has `made`."""
    first_second = math.floor(begin_s(session))
    shift_s = begin_s(session) - first_second
    facts = {
        "first_second": first_second,
        "marks": [(float(mark.time_s + shift_s), mark.kind, mark.text) for mark in recording.marks],
        "uncertainty_s": recording.provenance.get("clock_uncertainty_s"),
        "notes": _clock_notes(session, recording) + made["notes"],
        "reader_notes": [note.replace(f"{session.path / 'files'}{os.sep}", "") for note in recording.notes],
    }
    return made | facts


def recording_seconds(
    recording: Recording,
    logged: dict[str, pd.DataFrame],
    shift_s: float = 0,
    fixes: Stream | None = None,
    measures: Measures = MEASURES,
) -> Stored:
    """The recording begins `shift_s` into second 0. The fact `unusable` has each stream's lost stretches."""
    last_s = max(
        [recording.duration_s, *(table["end_s"].max() - 1 for table in logged.values() if len(table))]
    )
    count = math.floor(shift_s + last_s) + 1
    signals = SessionSignals(recording, logged, shift_s, count)
    seconds, reasons, environment = signals.seconds, signals.reasons, []

    faults = find_faults(recording, measures)
    for name, stream in recording.streams.items():
        if name.startswith(DOUBTFUL):  # the reader's notes say why
            reasons[name.removeprefix(DOUBTFUL)] = texts(count, NOT_ANALYSED)
            continue
        time_s = stream.time_s + shift_s
        for at, measure in _averaged_channels(stream, measures):
            values, found = (
                stream.values.reshape(len(stream), -1)[:, at],
                faults.get(name, texts(len(stream))),
            )
            seconds[measure.name], why = from_readings(measure, time_s, values, found, count)
            # A stream's channels fail together, so the one that speaks for the stream says why.
            if at == 0 and measures.streams.get(name, measure).averaging != Averaging.NONE:
                seconds[measure.name + REASON] = reasons[name] = why
            if measure.kind == Kind.PLACE:
                environment.append(measure.name)
    if location := recording.streams.get("location"):
        seconds |= route.places(location.time_s + shift_s, location.values[:, :2], count)
        received = fixes or location
        lon = route.places(received.time_s + shift_s, received.values[:, :2], count)["lon"]
        reasons["location"] = np.where(np.isnan(lon), NO_FIX, "").astype(object)

    for name, table in logged.items():
        if name != "motion":  # computed/motion.py corrects those
            seconds |= from_windows(_logged_columns(table), shift_s, count)
    for compute in computations("from_session"):
        seconds |= compute(signals)

    unusable = {name: _stretches(why, shift_s) for name, why in reasons.items()}
    facts = {"count": count, "environment": environment, "notes": signals.notes, "unusable": unusable}
    return Stored(seconds, facts | {"lost_fixes": _lost_fixes(fixes or location)})


def _lost_fixes(location: Stream | None) -> list[tuple[float, float]]:
    """From each report with no fix until the next with one, however brief, and bridged or not."""
    if not location:
        return []
    starts, stops = runs(np.isnan(location.values[:, 0]))
    return list(
        zip(location.time_s[starts].tolist(), location.time_s.take(stops, mode="clip").tolist(), strict=True)
    )


def _stretches(reasons: Texts, shift_s: float) -> list[tuple[float, float, str]]:
    """Each run of one reason, counted from the recording's start."""
    edges = [0, *(np.flatnonzero(reasons[1:] != reasons[:-1]) + 1).tolist(), len(reasons)]
    return [(at - shift_s, to - shift_s, reasons[at]) for at, to in pairwise(edges) if reasons[at]]


def _averaged_channels(stream: Stream, measures: Measures) -> Iterator[tuple[int, Measure]]:
    """A channel that nothing declares is named after its stream and unit, and is private."""
    whole = measures.streams.get(stream.name)
    for at, channel in enumerate((stream.channels or [""]) if len(stream) else []):
        measure = measures.of_channel(stream.name, channel) or (whole if at == 0 else None)
        if whole and (measure or whole).averaging == Averaging.NONE:
            continue
        if not (measure and whole and (whole.unit == stream.unit or stream.name not in MEASURES.streams)):
            unit = "" if stream.unit in (ARBITRARY, "count") else unit_key(stream.unit)
            name = column_key(f"{stream.name} {column_key(channel).removesuffix(f'_{unit}')} {unit}")
            measure = replace(measures[name], kind=whole.kind if whole else Kind.PLACE)
        yield at, measure


def _clock_notes(session: Session, recording: Recording) -> list[str]:
    return [
        f"{session.id} met no clock from {max(from_s - session.from_s, 0):.0f} s to "
        f"{min(to_s - session.from_s, session.duration_s):.0f} s, so that stretch may be misaligned by as "
        "long as the device was off."
        for from_s, to_s in recording.provenance.get("undated_spans_s", [])
        if session.raw.start and from_s < session.to_s and to_s > session.from_s
    ]


def _logged_columns(table: pd.DataFrame) -> pd.DataFrame:
    verdicts = table.drop(columns=["start_s", "end_s", *_REDONE], errors="ignore")
    return table[["start_s", "end_s"]].join(verdicts.add_prefix("device_"))
