"""Removes those who withdrew. The marker is written first, so that a killed removal can be finished."""

import json
import re
import shutil
from collections import defaultdict
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from sensewalk.formats import stored_recording
from sensewalk.study.folder import Study
from sensewalk.study.raw import IMPORT_RECORD, import_record
from sensewalk.study.session_pages import pages_showing
from sensewalk.study.sessions import Session, raw_id_of, read_session, survey
from sensewalk.study.sheets import PERSONAL_SHEETS, RATINGS, SESSIONS, Row
from sensewalk.study.stored import digest, read_record, write_record
from sensewalk.study.walk_photos import drop_withdrawn_photos, photos_of

# Files that belong to one person, by their folder and their name less its suffix.
_PERSONAL = (("places/ratings", "{}"), ("models", "places-{}"), ("reports", "places-{}"))


def mark(study: Study, participant: str, more: dict[str, Any] | None = None) -> None:
    """Write a participant's marker, or add `more` sessions to it, and digests of their files."""
    path = study.withdrawals / f"{digest(participant.casefold())}.json"
    more = more or {}
    old = read_record(path) if path.exists() else {}
    marker = {
        "participant": old.get("participant", participant),
        "date": old.get("date") or more.get("date") or datetime.now(UTC).date().isoformat(),
        **{key: sorted({*old.get(key, ()), *more.get(key, ())}) for key in ("sessions", "digests")},
    }
    if marker != old:
        write_record(path, marker)


def owners(study: Study, sessions: list[Session]) -> dict[str, set[str]]:
    """Everyone who has a part in each raw session, in lower case, even if it cannot be read.

    An import that is nobody's belongs to those whose recording it is a copy or a piece of.
    """
    people: dict[str, set[str]] = defaultdict(set)
    held = study.raw_sessions()
    for session in sessions:
        people[session.raw_id].add((session.participant or "").casefold())
    for row in SESSIONS.rows(study):
        if raw_id_of(row) in held and "participant" in row:
            people[raw_id_of(row)].add(row["participant"].casefold())
    records = {name: import_record(path) for name, path in held.items()}
    known = [(people[name] - {""}, _digests(record)) for name, record in records.items()]
    known += [({marker["participant"].casefold()}, set(marker["digests"])) for marker in study.markers()]
    for name, record in records.items():
        if record.get("contents") and people[name] <= {""}:
            for theirs, digests in known:
                if record["signals"] in digests or digests.issuperset(record["contents"]):
                    people[name] |= theirs
    return people


def _digests(record: dict[str, Any]) -> set[str]:
    return set(filter(None, [record.get("signals"), *record.get("contents", ())]))


def unfinished_downloads(study: Study, participant: str) -> set[str]:
    """The sessions in `.incoming/` whose first record names the participant."""
    named = f'"participant":{json.dumps(participant.casefold())}'.replace(" ", "").encode()
    sessions = set()
    for piece in study.incoming.glob("[!.]*"):
        with piece.open("rb") as file:
            if named in file.read(4096).lower().replace(b" ", b""):
                sessions.add(piece.name.partition(".")[0])
    return sessions


def personal_files(study: Study, participant: str) -> list[Path]:
    return [
        path
        for folder, stem in _PERSONAL
        for path in sorted((study.folder / folder).glob("*"))
        if path.stem.casefold() == stem.format(participant.casefold())
    ]


def purge(study: Study) -> tuple[list[str], list[str]]:
    """Remove all that the markers name. Call it with the study locked.

    Returns the raw sessions that went, and those that stay because another copy withdrew them while the
    sheet here gives them to someone else.
    """
    people = {marker["participant"].casefold() for marker in study.markers()}
    if not people:
        return [], []
    sessions, removed, disputed = survey(study)[0], [], []
    for participant in people:  # first, while their sessions still tell when and where they walked
        mark(study, participant, {"digests": photos_of(study, participant, sessions)})
    drop_withdrawn_photos(study)
    owned, rows = owners(study, sessions), SESSIONS.rows(study)
    for name, path in study.raw_sessions().items():
        leaving = owned[name] & people
        if leaving:
            for session in sessions:
                if (
                    session.raw_id == name
                    and session.participant
                    and not study.has_withdrawn(session.participant)
                ):
                    _keep(study, session)
        elif not study.is_withdrawn(name):
            continue
        elif any(raw_id_of(row) == name and "participant" in row for row in rows):
            disputed.append(name)
            continue
        digests = _digests(import_record(path))
        for participant in leaving:
            mark(study, participant, {"sessions": [name], "digests": digests})
        _clear_derived(study, name)
        for page in pages_showing(study, name):
            page.unlink()
        with study.scratch() as scratch:
            path.rename(scratch / path.name)
        removed.append(name)
    _tidy(study, people)
    return removed, disputed


def _keep(study: Study, session: Session) -> None:
    """Another person's stretch of a shared recording becomes a session of its own."""
    stretch = [session.from_s, session.to_s, (session.participant or "").casefold()]
    name = f"{session.raw_id}-kept-{digest(stretch)[:4]}"
    rows = SESSIONS.rows(study)
    if name not in map(raw_id_of, rows):
        row = {"session": name, "participant": session.participant or "", "reason": session.reason}
        row |= {"exclude": "yes" if session.excluded else "", "about": f"kept from {session.raw_id}"}
        SESSIONS.write(study, [*rows, {key: text for key, text in (row | session.details).items() if text}])
    ratings = RATINGS.rows(study)
    moved = [
        row | {"session": name}
        for row in ratings
        if row["participant"].casefold() == stretch[2]
        and row.get("session", "").lower() in (session.id, session.raw_id)
    ]
    RATINGS.write(study, ratings + [row for row in moved if row not in ratings])
    if not (study.raw / name).exists():
        recording = read_session(study, session, mask=False)
        facts = {
            key: recording.provenance.get(key) for key in ("format", "kind", "device", "clock_uncertainty_s")
        }
        provenance = {key: value for key, value in facts.items() if value is not None}
        with study.scratch() as scratch:
            (scratch / name / "files").mkdir(parents=True)
            stored_recording.write(
                replace(recording, provenance=provenance), scratch / name / "files/kept.swr"
            )
            record = {"source": "kept.swr", "path": "files/kept.swr", "contents": [], "signals": ""}
            write_record(scratch / name / IMPORT_RECORD, record | {"kept_from": session.raw_id})
            (scratch / name).rename(study.raw / name)


def _clear_derived(study: Study, removed: str) -> None:
    """All goes but what plainly belongs to another session: the rest may mix people, and can be remade."""
    others = set(study.raw_sessions()) - {removed}
    for path in study.derived.glob("*"):
        if not path.is_dir():
            path.unlink()
        elif path.name not in others and path.name.rpartition("-part")[0] not in others:
            shutil.rmtree(path)


def _tidy(study: Study, people: set[str]) -> None:
    gone = {name for marker in study.markers() for name in marker["sessions"]} - set(study.raw_sessions())

    def stays(row: Row) -> bool:
        of_gone = "session" in row and re.sub(r"-part\d+$", "", raw_id_of(row)) in gone
        return not of_gone and row.get("participant", "").casefold() not in people

    for sheet in PERSONAL_SHEETS:
        sheet.write(study, list(filter(stays, sheet.rows(study))))
    for participant in people:
        for path in personal_files(study, participant):
            path.unlink()
        gone |= unfinished_downloads(study, participant)
    for piece in study.incoming.glob("[!.]*"):
        name = piece.name.partition(".")[0]
        if name in gone:
            if name not in study.raw_sessions():  # its windows were fetched first
                shutil.rmtree(study.derived / name, ignore_errors=True)
            piece.unlink()
    with study.scratch():
        pass  # empties it of a session that a killed withdrawal had moved there
