"""Recordings to and from DataFrames and arrays. `Recording`'s methods document these functions."""

from collections.abc import Mapping as AnyMapping
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sensewalk.errors import InputError
from sensewalk.formats.assemble import combined
from sensewalk.formats.mapping import Context, Mapping
from sensewalk.formats.quantities import LABELS, QUANTITIES, roles_of
from sensewalk.formats.read import finished, read_frame, read_recording
from sensewalk.formats.tables.layout import column_key
from sensewalk.measures.table import ARBITRARY, RAW
from sensewalk.recording import EVENT, Recording, Stream
from sensewalk.support.progress import log

Facts = dict[str, Any]  # the start, participant and source

_RATE_TOLERANCE = 0.05


def from_frame(table: Any, facts: Facts, options: dict[str, Any]) -> Recording:
    frame, rate_hz = table if isinstance(table, pd.DataFrame) else pd.DataFrame(table), options["rate_hz"]
    has_times = frame.index.dtype.kind in "mM"  # they show the gaps, which a rate alone would close
    columns = {role: str(heading) for role, heading in (options["columns"] or {}).items()}
    mapping = _mapping(**options | {"columns": columns, "rate_hz": None if has_times else rate_hz})
    frame = _with_facts(frame, facts, mapping)
    recording = read_recording(frame, mappings=[mapping])
    found_hz = max(np.nan_to_num(stream.rate_hz) for stream in recording.streams.values())
    if has_times and rate_hz and abs(found_hz / rate_hz - 1) > _RATE_TOLERANCE:
        raise InputError(f"The index gives {found_hz:.4g} Hz. Leave out `rate_hz=`, or drop the index.")
    is_dated_twice = isinstance(frame.index, pd.DatetimeIndex) and frame.index.tz and facts["start"]
    if is_dated_twice and pd.Timestamp(frame.attrs["start"]) != frame.index.min():
        raise InputError(f"The index begins at {frame.index.min()}. Give no start, or drop the index.")
    return recording


def from_arrays(arrays: Any, time_s: Any, facts: Facts, options: dict[str, Any]) -> Recording:
    """Each array is read as a table of its own, and then they are checked together."""
    if not hasattr(arrays, "keys"):
        raise InputError('Give each array under the name of its stream, as in {"eda": samples}.')
    rate_hz, units, measures = options["rate_hz"], options["units"] or {}, options["measures"] or {}
    for by_name in (rate_hz, time_s, units, measures):
        if isinstance(by_name, AnyMapping) and (stray := [name for name in by_name if name not in arrays]):
            raise InputError(f"{stray[0]!r} names none of the arrays, which are {', '.join(arrays)}.")
    usual = {name: QUANTITIES[name].units[0] for name in arrays if name in QUANTITIES}
    own = {name: name for name in measures}
    whole = _mapping(columns=own, units=usual | units, measures=measures, time_zone=options["time_zone"])
    parts = []
    for name, values in arrays.items():
        if name not in QUANTITIES and name not in measures:
            raise InputError(
                f"There is no stream called {name!r}. Declare a measure of your own with "
                f"`measures={{{name!r}: 'place'}}` (or body), or choose from {', '.join(QUANTITIES)}."
            )
        rate, times = (each.get(name) if isinstance(each, AnyMapping) else each for each in (rate_hz, time_s))
        roles, shape = [name] if name in measures else roles_of(name), np.shape(values)
        if not shape or shape[1:] not in ([(), (1,)] if len(roles) == 1 else [(len(roles),)]):
            raise InputError(
                f"{name} needs a row of {', '.join(roles)} for each sample; its shape is {shape}."
            )
        if (rate is None) == (times is None) or (times is not None and len(times) != shape[0]):
            raise InputError(f"Give {name} either a sampling rate, or a time for each of its samples.")
        frame = pd.DataFrame(np.asanyarray(values), columns=roles)  # a masked value becomes missing
        frame = frame if times is None else frame.assign(time_s=np.asarray(times))
        mapping = replace(
            whole,
            file="arrays",
            columns={role: role for role in roles},
            units={name: whole.units[name]} if name in whole.units else {},
            measures={name: measures[name]} if name in measures else {},
            rate_hz=rate,
        )
        context = Context(Path("arrays"), [mapping], in_memory=True)
        parts.append(read_frame(_with_facts(frame, facts, mapping), context))
    recording = combined(facts["source"], parts)
    recording.participant = parts[0].participant if parts else None
    recording.provenance = {"format": "arrays", "mapping": whole.stated()}
    recording = finished(recording, Context(Path("arrays"), in_memory=True), is_lone_table=True)
    for note in recording.notes:
        log.warning("%s", note)
    return recording


def _mapping(time_zone: object, **options: Any) -> Mapping:
    stated = {name: value for name, value in options.items() if value is not None}
    return Mapping(time_zone=None if time_zone is None else str(time_zone), **stated)


def _with_facts(frame: pd.DataFrame, facts: Facts, mapping: Mapping) -> pd.DataFrame:
    frame, given = frame.copy(deep=False), {n: str(fact) for n, fact in facts.items() if fact is not None}
    if "start" in given:
        given["start"] = _in_utc(given["start"], mapping.time_zone)
    frame.attrs |= given
    return frame


def _in_utc(start: str, time_zone: str | None) -> str:
    try:
        moment = pd.Timestamp(datetime.fromisoformat(start))
        return str((moment if moment.tzinfo else moment.tz_localize(time_zone)).tz_convert(UTC).isoformat())
    except (ValueError, TypeError) as error:  # also a local time that the clocks skip or repeat
        raise InputError(
            f"The start, {start}, is not a date and time, or has no time zone. "
            "Write it as in 2024-06-09T14:00+02:00."
        ) from error


def to_frame(recording: Recording, names: list[str]) -> pd.DataFrame:
    tables = [_table(recording.stream(name)) for name in names or recording.streams]
    frame = pd.concat(tables, axis=1, sort=True).reset_index().drop(columns="repeat")
    for kind in (*LABELS, EVENT):
        marks = sorted((mark for mark in recording.marks if mark.kind == kind), key=lambda mark: mark.time_s)
        if marks:
            rows = np.minimum(frame["time_s"].searchsorted([mark.time_s for mark in marks]), len(frame) - 1)
            texts = pd.Series([mark.text for mark in marks], rows).groupby(level=0)
            frame[kind] = texts.agg("; ".join) if kind == EVENT else texts.last()
            frame[kind] = frame[kind] if kind == EVENT else frame[kind].ffill().replace("", np.nan)
    start: datetime | None = recording.start  # as text, since pandas saves `attrs` as JSON
    facts = {"source": recording.source, "start": start and start.isoformat()}
    frame.attrs = {
        name: fact for name, fact in (facts | {"participant": recording.participant}).items() if fact
    }
    return frame


def _table(stream: Stream) -> pd.DataFrame:
    """Under the headings by which the table reader knows the stream and its unit."""
    names = [f"{stream.name}_{channel}" for channel in stream.channels] or [stream.name]
    if stream.name in QUANTITIES:
        unit = RAW if stream.unit == ARBITRARY else QUANTITIES[stream.name].units[0].replace("%", "pct")
        is_bare = stream.name in ("acceleration", "ppg", "location")
        names = [role if is_bare else f"{role}_{column_key(unit)}" for role in roles_of(stream.name)]
    repeat = np.arange(len(stream)) - np.searchsorted(stream.time_s, stream.time_s)  # of one time
    index = pd.MultiIndex.from_arrays([stream.time_s, repeat], names=["time_s", "repeat"])
    return pd.DataFrame(stream.values, index, names)
