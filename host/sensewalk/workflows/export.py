"""Giving a study's data back, as files that other programs read."""

import re
import tempfile
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Literal

import pandas as pd

from sensewalk.errors import InputError, StudyError
from sensewalk.formats.output import write_table
from sensewalk.formats.routes.tracks import Track, write_geojson, write_gpx
from sensewalk.recording import Recording
from sensewalk.signals.activity import summary
from sensewalk.study.export.bids import write_bids
from sensewalk.study.export.edf import has_signals, write_edf
from sensewalk.study.export.rare_places import FEWEST_WALKERS, RarePlaces, hide_rare_places
from sensewalk.study.export.self_reports import shared_self_reports
from sensewalk.study.export.sharing import Sharing
from sensewalk.study.export.signals import check_lengths, shared_recording
from sensewalk.study.export.tables import StreamPart, Tables, participant_table, session_table, write_part
from sensewalk.study.export.windows import NOT_INDEPENDENT, exported_windows, with_codes
from sensewalk.study.export.zone_check import check_zones
from sensewalk.study.folder import Study
from sensewalk.study.fusion.activity_tables import ActivityTables
from sensewalk.study.fusion.self_report_table import SelfReportTable
from sensewalk.study.results import DICTIONARY, announce_use, discard, unlisted_export
from sensewalk.study.sessions import Session, list_sessions, named_session
from sensewalk.study.sheets.sheet import SELF_REPORTS
from sensewalk.study.withdrawal.guard import guard_withdrawals
from sensewalk.support.files import StrPath, replacing, write_text
from sensewalk.support.outputs import MANIFEST, check_outputs, renewing
from sensewalk.support.parallel import parallel_map
from sensewalk.support.progress import log
from sensewalk.support.results import Result

BEFORE_MODELLING = f"{NOT_INDEPENDENT} `sensewalk supplement` writes a tested recipe for Python and R."

_ON_RARE_PLACES = f"The positions that fewer than {FEWEST_WALKERS} people passed are left out."
_TABLES, _STANDARDS = ("csv", "parquet"), ("bids", "edf")
_TRACK_WRITERS = {".geojson": write_geojson, ".gpx": write_gpx}
_OF_ACTIVITY = summary.COLUMNS | {
    "session": ("", "The walk, as it is named in the windows"),
    "stretch": ("", "The stretch, as it is named in the windows"),
    "start_s": ("s", "The stretch's start, from that session's start"),
    "end_s": ("s", "The stretch's end, from that session's start"),
}
_FILE_ENDING = re.compile(r"\.(?!v\d+$)(7z|[a-z][a-z0-9]*)", re.IGNORECASE)  # not share.v2 or 2024.05


@dataclass(frozen=True)
class Exported(Result):
    files: list[Path]
    participants: int
    sessions: int
    anonymous: bool
    notes: list[str] = field(default_factory=list)  #: what to know before analysing the files


def export(
    output: StrPath | None = None,
    study: StrPath = ".",
    *,
    table_format: Literal["csv", "parquet", "bids", "edf"] = "csv",
    anonymous: bool = False,
    session: str | None = None,
) -> Exported:
    """Write the study as tables, as a BIDS dataset or as EDF+ files, for other people and programs.

    Excluded sessions and privacy zones are left out.

    Parameters
    ----------
    output : path, optional
        A folder for everything, a .geojson or .gpx file for the routes alone, or an .edf file for one
        session. The default is in the study's `exports/`.
    study : path or Study
        The study's folder. The default is the current one.
    table_format : {"csv", "parquet", "bids", "edf"}
        What the folder holds: tables, a BIDS dataset, or an EDF+ file for each session.
    anonymous : bool
        Replace IDs by codes and leave out dates. Of what staff typed, keep only what `shareable_columns`
        names. In a study with a map, also hide the places that fewer than five people walked.
    session : str, optional
        Export only this session. This is for EDF+, BIDS and routes.

    Returns
    -------
    Exported
        The `files` that were written, and how many `participants` and `sessions` they cover.

    Examples
    --------
    >>> sw.export("share", "river", anonymous=True).participants
    2
    """
    opened = Study(study)
    if table_format not in (*_TABLES, *_STANDARDS):
        raise InputError(f"Cannot export as {table_format!r}. Choose csv, parquet, bids or edf.")
    target = Path(output) if output else opened.folder / "exports" / _default_name(table_format, anonymous)
    ending = target.suffix.lower()
    write_tracks = _TRACK_WRITERS.get(ending)
    kind = "routes" if write_tracks else "edf" if ending == ".edf" else table_format
    if table_format in _STANDARDS and kind != table_format:
        raise InputError(f"{target} cannot hold an export as {table_format}. Name a folder.")
    if session and kind in _TABLES:
        raise InputError(
            "The tables cover the whole study. For one session, name an .edf file as the output."
        )
    check_outputs([], target)
    if not write_tracks and ending != ".edf":
        _check_folder_name(target)
    sharing = Sharing(opened, anonymous)
    with guard_withdrawals(opened, target):
        sessions = _sessions(opened, sharing, kind, session)
        if ending == ".edf" and len(sessions) > 1:
            raise InputError(
                f"An EDF+ file holds one session, and this study has {len(sessions)}. Choose one with "
                '`session=`, or name a folder and give `table_format="edf"` to get a file for each.'
            )
        # A zone is judged by all routes, since one session may not come near it.
        check_zones(opened, list_sessions(opened, quiet=True))
        people = [each.participant for each in sessions]
        # Someone may have answered without being recorded.
        involved = people + [row["participant"] for row in SELF_REPORTS.rows(opened) if kind in _TABLES]
        announce_use(opened, target, involved)
        rare = hide_rare_places(opened, sharing) if anonymous and opened.map_path else None
        files = [target]
        if write_tracks:
            routes = parallel_map(partial(_route, sharing), sessions, "Reading routes")
            write_tracks([track for tracks in routes for track in tracks], target)
        elif ending == ".edf":
            with replacing(target) as scratch:
                _write_edf(opened, sharing, (sessions[0], scratch))
        else:
            files = _export_folder(opened, sessions, sharing, rare, target, kind, is_whole=not session)
        opened.record_use(target, involved)
    notes = [BEFORE_MODELLING] * (kind in _TABLES) + [_ON_RARE_PLACES] * bool(rare)
    return Exported(files, len(set(people) - {None}), len(sessions), anonymous, notes)


def _default_name(table_format: str, anonymous: bool) -> str:
    if table_format in _TABLES:
        return "anonymous" if anonymous else "full"
    return f"{table_format}-anonymous" if anonymous else table_format


def _check_folder_name(target: Path) -> None:
    if target.is_file() or (_FILE_ENDING.fullmatch(target.suffix) and not target.is_dir()):
        raise InputError(
            f"An export is a folder of tables, but {target} looks like a file. Name a folder, and choose the "
            "format with `table_format=`. If its name has a dot, create it first. For the routes alone, "
            "name a .geojson or .gpx file, and for one session an .edf file. For one table of windows, run "
            "`sw.fuse(output=FILE)`."
        )


def _sessions(study: Study, sharing: Sharing, kind: str, named: str | None) -> list[Session]:
    if not (sessions := [named_session(study, named, excluded=False)] if named else list_sessions(study)):
        raise StudyError(f"{study.folder} has no sessions to export. Run `sensewalk sync` or `import` first.")
    if kind == "routes" and not (sessions := [each for each in sessions if "location" in each.raw.streams]):
        subject = f"{named} has no" if named else "No session has a"
        raise StudyError(f"{subject} location, so there is no route to write.")
    if kind == "edf" and not (sessions := list(filter(has_signals, sessions))):
        raise StudyError("There is only a route to export, which EDF+ does not hold. Name a .gpx file.")
    if kind in _STANDARDS:
        check_lengths(sessions)
    # In time order, codes would give away who came first.
    return sorted(
        sessions,
        key=lambda s: (
            sharing.participant(s.participant) or "",
            sharing.session(s.id) if sharing.anonymous else "",
        ),
    )


def _export_folder(
    study: Study,
    sessions: list[Session],
    sharing: Sharing,
    rare: RarePlaces | None,
    folder: Path,
    kind: str,
    *,
    is_whole: bool,
) -> list[Path]:
    """Returns what lies directly in the folder, which for BIDS includes each subject's folder."""
    with renewing(folder, named_by_user=True) as scratch:
        if kind in _TABLES:
            _write_all(study, sessions, sharing, rare, scratch, f".{kind}")
        else:
            met = (write_bids if kind == "bids" else _write_edfs)(study, sharing, sessions, scratch)
            if is_whole:  # a shareable name may belong to another session
                sharing.check_names(met)
        files = [folder / path.name for path in sorted(scratch.iterdir())]
        discard(unlisted_export(folder))  # or an anonymous export would lie among dated files
    if sharing.anonymous:
        warn_of_other_files(folder, files)
    return files


def warn_of_other_files(folder: Path, files: list[Path]) -> None:
    """After an anonymous export, whose folder may well be passed on whole."""
    if others := sorted(
        path.name for path in folder.iterdir() if path not in files and path.name != MANIFEST
    ):
        log.warning("%s also holds %s, which this export did not make anonymous.", folder, ", ".join(others))


def _write_edfs(study: Study, sharing: Sharing, sessions: list[Session], folder: Path) -> set[str]:
    tasks = [(session, folder / f"{sharing.session(session.id)}.edf") for session in sessions]
    return set[str]().union(*parallel_map(partial(_write_edf, study, sharing), tasks, "Exporting"))


def _write_edf(study: Study, sharing: Sharing, task: tuple[Session, Path]) -> set[str]:
    session, path = task
    recording, names = shared_recording(sharing, session)
    write_edf(study, sharing, session, recording, path)
    return names


def _write_all(
    study: Study,
    sessions: list[Session],
    sharing: Sharing,
    rare: RarePlaces | None,
    folder: Path,
    suffix: str,
) -> None:
    tables = Tables(folder, suffix)
    tables.add_table("sessions", session_table(sessions, sharing))
    tables.add_table("participants", participant_table(study, sessions, sharing))
    activity, reports = ActivityTables(), SelfReportTable(study)
    windows, meanings = exported_windows(study, sharing, activity.add, reports)
    tables.add_table("windows", rare.hidden_in(windows, study.measures) if rare else windows, meanings)
    answers, meanings = shared_self_reports(study, sharing, reports.table())
    if len(answers):
        tables.add_table("self_reports", rare.hidden_in_reports(answers) if rare else answers, meanings)
    for name, table in (
        ("activity_by_walk", activity.by_walk()),
        ("activity_by_stretch", activity.by_stretch()),
    ):
        tables.add_table(name, with_codes(table, sharing), _OF_ACTIVITY)
    with tempfile.TemporaryDirectory(dir=folder) as parts:
        work = partial(_share, sharing, Path(parts), ".csv" if suffix == ".csv" else ".arrow")
        shares = list(parallel_map(work, sessions, "Exporting"))
        tables.add_streams(part for share in shares for part in share.streams)
    sharing.check_names(name for share in shares for name in share.names)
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
    write_text(folder / "README.txt", f"{DICTIONARY} explains every column.\n\n{BEFORE_MODELLING}\n")
    write_table(pd.DataFrame(tables.dictionary), folder / DICTIONARY)


@dataclass(frozen=True)
class _Share:
    """What one session gives to an export."""

    streams: list[StreamPart]
    marks: list[tuple[object, ...]]
    tracks: list[Track]
    names: set[str]  # of its streams and kinds of mark, shared or not


def _share(sharing: Sharing, folder: Path, suffix: str, session: Session) -> _Share:
    recording, names = shared_recording(sharing, session)
    streams = [
        write_part(session, stream, sharing, folder / f"{session.id}.{number}{suffix}")
        for number, stream in enumerate(recording.streams.values())
    ]
    ids = sharing.participant(session.participant), sharing.session(session.id)
    marks: list[tuple[object, ...]] = [
        (*ids, round(mark.time_s, 6), mark.kind, mark.text) for mark in recording.marks
    ]
    return _Share(streams, marks, _tracks(session, recording, sharing), names)


def _route(sharing: Sharing, session: Session) -> list[Track]:
    return _tracks(session, sharing.recording(session), sharing)


def _tracks(session: Session, recording: Recording, sharing: Sharing) -> list[Track]:
    if "location" not in recording.streams:
        return []
    start = None if sharing.anonymous else session.start
    who = sharing.participant(session.participant)
    return [Track(sharing.session(session.id), who, start, recording.streams["location"])]
