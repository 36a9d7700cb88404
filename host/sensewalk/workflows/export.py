"""Giving a study's data back, as files that other programs read."""

import tempfile
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from sensewalk.errors import InputError, StudyError
from sensewalk.formats.output import write_table
from sensewalk.formats.table import read_table
from sensewalk.formats.tracks import Track, write_geojson, write_gpx
from sensewalk.recording import EVENT, Recording
from sensewalk.study.export_tables import DICTIONARY, Naming, StreamPart, Tables, write_part
from sensewalk.study.export_windows import exported_windows
from sensewalk.study.folder import Study
from sensewalk.study.sessions import Session, list_sessions, read_session
from sensewalk.study.sheets import PARTICIPANTS
from sensewalk.support.files import StrPath
from sensewalk.support.parallel import parallel_map

_TRACK_WRITERS = {".geojson": write_geojson, ".gpx": write_gpx}


@dataclass(frozen=True)
class Exported:
    files: list[Path]
    participants: int
    sessions: int
    anonymous: bool


def export(
    output: StrPath | None = None,
    study: StrPath = ".",
    *,
    table_format: Literal["csv", "parquet"] = "csv",
    anonymous: bool = False,
) -> Exported:
    """Write everything to a folder, or only the routes to a .geojson or .gpx file.

    Excluded sessions and places in privacy zones are left out. `anonymous` recodes IDs, and drops dates,
    file and device names, remarks, and the sheets' columns that are not in `shareable_columns`.
    """
    opened = Study(study)
    target = Path(output) if output else opened.folder / "exports" / ("anonymous" if anonymous else "full")
    if table_format not in ("csv", "parquet"):
        raise InputError(f"Cannot write tables as {table_format!r}. Choose csv or parquet.")
    if target.suffix.lower() in (".csv", ".parquet", ".xlsx", ".json", ".zip") and not target.is_dir():
        raise InputError(
            f"An export is a folder of tables, so {target} cannot hold it. Name a folder, and choose the "
            "tables' kind with --format. For one table of windows, run `sensewalk fuse -o FILE`."
        )
    if target.resolve() == opened.folder.resolve() or target.resolve().is_relative_to(opened.raw.resolve()):
        raise InputError(f"{target} holds the study's own files. Export to another folder.")
    naming = Naming(opened, anonymous)
    # In time order, codes would give away who came first.
    sessions = sorted(
        list_sessions(opened),
        key=lambda s: (naming.participant(s.participant) or "", naming.session(s.id) if anonymous else ""),
    )
    if not sessions:
        raise StudyError(
            f"{opened.folder} has no sessions to export. Run `sensewalk sync` or `import` first."
        )

    if write_tracks := _TRACK_WRITERS.get(target.suffix.lower()):
        sessions = [session for session in sessions if "location" in session.raw.streams]
        if not sessions:
            raise StudyError(f"No session has a location, so there is no route to write to {target}.")
        opened.record_use(target, [session.participant for session in sessions])
        routes = parallel_map(partial(_route, opened, naming), sessions, "Reading routes", prefer="by_pace")
        write_tracks([track for tracks in routes for track in tracks], target)
        files = [target]
    else:
        opened.record_use(target, [session.participant for session in sessions])
        files = _export_folder(opened, sessions, naming, target, f".{table_format}")
    return Exported(files, len({s.participant for s in sessions} - {None}), len(sessions), anonymous)


def _export_folder(
    study: Study, sessions: list[Session], naming: Naming, folder: Path, suffix: str
) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".partial-") as scratch:
        _write_all(study, sessions, naming, Path(scratch), suffix)
        written = sorted(Path(scratch).iterdir(), key=lambda path: (path.name != DICTIONARY, path.name))
        # What an earlier export left must go, or an anonymous one would lie among dated files.
        earlier = (
            {DICTIONARY, *read_table(folder / DICTIONARY, ["file"])["file"]}
            if (folder / DICTIONARY).exists()
            else set()
        )
        if taken := [
            path.name for path in written if (folder / path.name).exists() and path.name not in earlier
        ]:
            raise InputError(f"{folder} has a {taken[0]} that no export wrote. Export to another folder.")
        for path in folder.iterdir():
            if path.name in earlier - {DICTIONARY}:
                path.unlink()
        return [path.replace(folder / path.name) for path in written]


def _write_all(study: Study, sessions: list[Session], naming: Naming, folder: Path, suffix: str) -> None:
    tables = Tables(folder, suffix)
    tables.add_table("sessions", _session_table(sessions, naming))
    tables.add_table("participants", _participant_table(study, sessions, naming))
    tables.add_table("windows", *exported_windows(study, sessions, naming))
    with tempfile.TemporaryDirectory(dir=folder) as parts:
        work = partial(_share, study, naming, Path(parts), ".csv" if suffix == ".csv" else ".arrow")
        shares = list(parallel_map(work, sessions, "Exporting", prefer="by_pace"))
        tables.add_streams(part for share in shares for part in share.streams)
    marks = [mark for share in shares for mark in share.marks]
    tables.add_table(
        "marks", pd.DataFrame(marks, columns=["participant", "session", "time_s", "kind", "text"])
    )
    tracks = [track for share in shares for track in share.tracks]
    for extension, write_tracks in _TRACK_WRITERS.items() if tracks else ():
        write_tracks(tracks, folder / f"tracks{extension}")
        tables.dictionary.append(
            {"file": f"tracks{extension}", "description": "Each session's route, in WGS 84"}
        )
    write_table(pd.DataFrame(tables.dictionary), folder / DICTIONARY)


@dataclass(frozen=True)
class _Share:
    """What one session gives to an export."""

    streams: list[StreamPart]
    marks: list[tuple[object, ...]]
    tracks: list[Track]


def _share(study: Study, naming: Naming, folder: Path, suffix: str, session: Session) -> _Share:
    recording = read_session(study, session)
    streams = [
        write_part(session, stream, naming, folder / f"{session.id}.{number}{suffix}")
        for number, stream in enumerate(recording.streams.values())
    ]
    ids = naming.participant(session.participant), naming.session(session.id)
    # An event's text is typed freely in the field, and may name someone.
    marks: list[tuple[object, ...]] = [
        (*ids, round(mark.time_s, 6), mark.kind, "" if naming.anonymous and mark.kind == EVENT else mark.text)
        for mark in recording.marks
    ]
    return _Share(streams, marks, _tracks(session, recording, naming))


def _route(study: Study, naming: Naming, session: Session) -> list[Track]:
    return _tracks(session, read_session(study, session), naming)


def _tracks(session: Session, recording: Recording, naming: Naming) -> list[Track]:
    if "location" not in recording.streams:
        return []
    start = None if naming.anonymous else session.start
    who = naming.participant(session.participant)
    return [Track(naming.session(session.id), who, start, recording.streams["location"])]


def _session_table(sessions: list[Session], naming: Naming) -> pd.DataFrame:
    firsts: dict[str | None, datetime] = {}
    for s in sessions:
        if s.start:
            firsts[s.participant] = min(s.start, firsts.get(s.participant, s.start))
    rows = []
    for s in sessions:
        first = firsts.get(s.participant)
        row: dict[str, Any] = {
            "participant": naming.participant(s.participant),
            "session": naming.session(s.id),
            "format": s.raw.format,
            "offset_s": (s.start - first).total_seconds() if s.start and first and s.participant else None,
            "duration_s": round(s.duration_s, 6),
        }
        if not naming.anonymous:
            row |= {"start_utc": s.start, "device": s.raw.device, "source": s.raw.source}
            row |= {"clock_offset_s": s.clock_offset_s, "reason": s.reason}
        rows.append(row | {name: text for name, text in naming.details(s.details).items() if name not in row})
    return pd.DataFrame(rows)


def _participant_table(study: Study, sessions: list[Session], naming: Naming) -> pd.DataFrame:
    listed = {row.pop("participant"): row for row in PARTICIPANTS.rows(study)}
    people = dict.fromkeys(session.participant for session in sessions if session.participant)
    rows = [{"participant": naming.participant(who), **naming.details(listed.get(who, {}))} for who in people]
    return pd.DataFrame(rows or {"participant": []}, dtype="str")
