"""An export's tables, joined from a part for each session, and the dictionary of their columns."""

import shutil
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.feather
import pyarrow.parquet

from sensewalk.formats.output import formula_as_text, write_table
from sensewalk.formats.positions import POSITIONS
from sensewalk.formats.quantities import unit_key
from sensewalk.formats.tables.layout import column_key
from sensewalk.measures import MEASURES, Measures
from sensewalk.measures.measure import DOUBTFUL
from sensewalk.recording import Stream
from sensewalk.study.export.sharing import Sharing
from sensewalk.study.folder import Study
from sensewalk.study.sessions import DRIFT, Session
from sensewalk.study.sheets.sheet import PARTICIPANTS

Meanings = dict[str, tuple[str, str]]  # each column's unit and meaning

_COLUMNS = {
    "session": ("", "One person's stretch of one recording"),
    "time_s": ("s", "Time since the session's start"),
    "start_utc": ("UTC", "The session's start, after any clock offset and trim"),
    "offset_s": ("s", "The session's start, counted from that of the participant's first session"),
    "duration_s": ("s", "The session's length"),
    "format": ("", "The maker's format in which it was recorded"),
    "device": ("", "The device's name or serial number"),
    "position": ("", "Where the device was worn, if that was given or the format settles it"),
    "source": ("", "The file from which it came"),
    "clock_offset_s": ("s", "What the session sheet added to the device's clock"),
    "clock_drift_ppm": ("ppm", "The microseconds that the session sheet added to each of its seconds"),
    "reason": ("", "The session sheet's remark"),
    "kind": ("", "'event' for a moment; any other kind holds until the next mark of that kind"),
    "text": ("", "The mark's text; empty text ends a label"),
} | {
    name: (MEASURES[name].unit, MEASURES[name].description)
    for name in ("participant", "time_utc", "lon", "lat")
}


@dataclass(frozen=True)
class StreamPart:
    """One session's rows of a stream's table, waiting in a file."""

    path: Path
    stream: str
    schema: pa.Schema
    meanings: Meanings


def write_part(session: Session, stream: Stream, sharing: Sharing, path: Path) -> StreamPart:
    """As the table's text if `path` ends in .csv, since making that is most of an export's work."""
    ids = {"participant": sharing.participant(session.participant), "session": sharing.session(session.id)}
    is_csv = path.suffix == ".csv"
    columns = {
        name: pa.repeat(
            pa.scalar(formula_as_text(text) if text and is_csv else text, pa.string()), len(stream)
        )
        for name, text in ids.items()
    }
    columns["time_s"] = stream.time_s.round(6)
    if not sharing.anonymous:
        columns["time_utc"] = _utc_column(session, stream.time_s)
    meanings = stream_columns(stream, sharing.measures)
    for name, values in zip(meanings, stream.values.reshape(len(stream), -1).T, strict=True):
        columns[name] = pa.array(values, from_pandas=True)
    table = pa.table(columns)
    if is_csv:
        pyarrow.csv.write_csv(_with_utc_as_text(table), path)
    else:
        pyarrow.feather.write_feather(table, path)
    return StreamPart(path, stream.name, table.schema, meanings)


class Tables:
    """The tables of one export."""

    def __init__(self, folder: Path, suffix: str) -> None:
        self.dictionary: list[dict[str, str]] = []
        self._folder, self._suffix = folder, suffix

    def add_table(self, name: str, table: pd.DataFrame, meanings: Meanings | None = None) -> None:
        write_table(table, self._folder / f"{name}{self._suffix}")
        self.describe(f"{name}{self._suffix}", list(table.columns), meanings or {})

    def add_streams(self, parts: Iterable[StreamPart]) -> None:
        """Each part's file is used up."""
        alike = defaultdict(list)  # devices may give different channels under one name
        for part in parts:
            alike[part.stream, *part.meanings].append(part)
        counts = Counter[str]()
        for (stream, *_), own in alike.items():
            counts[stream] += 1
            file = f"{column_key(stream)}{f'_{counts[stream]}' if counts[stream] > 1 else ''}{self._suffix}"
            (_join_csv if self._suffix == ".csv" else _join_parquet)(own, self._folder / file)
            self.describe(file, own[0].schema.names, own[0].meanings)

    def describe(self, file: str, columns: list[str], meanings: Meanings) -> None:
        for column, usual in column_meanings(columns).items():
            unit, meaning = meanings.get(column, usual)
            self.dictionary.append({"file": file, "column": column, "unit": unit, "description": meaning})


def column_meanings(columns: Iterable[str]) -> Meanings:
    """The unit and meaning of each column of the tables of sessions, participants and marks."""
    return {name: _COLUMNS.get(name, ("", "A column of the study's own sheets")) for name in columns}


def _join_csv(parts: list[StreamPart], path: Path) -> None:
    with parts[0].path.rename(path).open("ab") as table:
        for part in parts[1:]:
            with part.path.open("rb") as rows:
                rows.readline()  # the heading
                shutil.copyfileobj(rows, table)
            part.path.unlink()


def _join_parquet(parts: list[StreamPart], path: Path) -> None:
    schema = pa.unify_schemas([part.schema for part in parts], promote_options="permissive")
    with pyarrow.parquet.ParquetWriter(path, schema) as writer:
        for part in parts:
            writer.write_table(pyarrow.feather.read_table(part.path).cast(schema))
            part.path.unlink()


def _with_utc_as_text(table: Any) -> Any:
    """Left to itself, Arrow looks UTC up in a database of time zones, which it may not find on Windows."""
    if (at := table.schema.get_field_index("time_utc")) < 0:
        return table
    clock = table[at].cast(pa.timestamp("us")).cast(pa.string())
    return table.set_column(at, "time_utc", pc.binary_join_element_wise(clock, "Z", ""))


def _utc_column(session: Session, time_s: Any) -> Any:
    if not session.start:
        return pa.nulls(len(time_s), pa.timestamp("us", "UTC"))
    micros = round(session.start.timestamp() * 1e6) + np.rint(np.asarray(time_s) * 1e6).astype(np.int64)
    return pa.array(micros, pa.timestamp("us", "UTC"))


def stream_columns(stream: Stream, measures: Measures) -> Meanings:
    """Each channel's column, with its unit and meaning."""
    unit = "" if stream.unit == "a.u." else "deg" if stream.unit == "°" else unit_key(stream.unit)
    measure = measures.streams.get(stream.name)
    meaning = (
        measure.description or measure.heading if measure else stream.name.replace("_", " ").capitalize()
    )
    if stream.name.startswith(DOUBTFUL):
        meaning += ", as read: it failed the check of unit or rate"
    if stream.name == "eda" and stream.unit != MEASURES.streams["eda"].unit:
        unit, meaning = "raw", f"{meaning}, uncalibrated"
    if measure and stream.name not in MEASURES.streams:
        return {measure.name: (measure.unit, meaning)}  # a study's own, which has one name everywhere
    columns = {}
    for channel in stream.channels or ("",):
        if stream.name == "location" and channel in ("lon", "lat"):
            columns[channel] = _COLUMNS[channel]
        else:
            name = "_".join(
                filter(None, (stream.name, channel, "" if channel.endswith(unit) and channel else unit))
            )
            columns[column_key(name)] = (stream.unit, f"{meaning}: {channel}" if channel else meaning)
    return columns


def session_table(sessions: list[Session], sharing: Sharing) -> pd.DataFrame:
    firsts: dict[str | None, datetime] = {}
    for s in sessions:
        if s.start:
            firsts[s.participant] = min(s.start, firsts.get(s.participant, s.start))
    rows = []
    for s in sessions:
        first = firsts.get(s.participant)
        row: dict[str, Any] = {
            "participant": sharing.participant(s.participant),
            "session": sharing.session(s.id),
            "format": s.raw.format,
            "offset_s": (s.start - first).total_seconds() if s.start and first and s.participant else None,
            "duration_s": round(s.duration_s, 6),
        }
        if not sharing.anonymous:
            row |= {"start_utc": s.start, "device": s.raw.device, "source": s.raw.source}
            row |= {"clock_offset_s": s.clock_offset_s, DRIFT: s.clock_drift_ppm, "reason": s.reason}
        row["position"] = s.position if s.position in POSITIONS or not sharing.anonymous else None
        details = sharing.details(s.details)
        rows.append(row | {f"{name}_noted" if name in row else name: text for name, text in details.items()})
    return pd.DataFrame(rows)


def participant_table(study: Study, sessions: list[Session], sharing: Sharing) -> pd.DataFrame:
    listed = {row.pop("participant").casefold(): row for row in map(dict, PARTICIPANTS.rows(study))}
    people = dict.fromkeys(session.participant for session in sessions if session.participant)
    rows = [
        {"participant": sharing.participant(who), **sharing.details(listed.get(who.casefold(), {}))}
        for who in people
    ]
    return pd.DataFrame(rows or {"participant": []}, dtype="str")
