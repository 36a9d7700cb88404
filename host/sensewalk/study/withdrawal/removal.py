"""Removes participants who withdrew. The marker is written first, so an interrupted removal can resume."""

import json
import re
import shutil
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from sensewalk.errors import InputError
from sensewalk.formats import stored_recording
from sensewalk.formats.output import write_table
from sensewalk.study.folder import Study
from sensewalk.study.merging.drive_copies import sheet_copies
from sensewalk.study.privacy import code_of
from sensewalk.study.results import clear_derived, discard, own_results, unname_in_uses
from sensewalk.study.session_pages import pages_showing
from sensewalk.study.sessions import Session, read_session, survey
from sensewalk.study.sheets.respelling import look_alike
from sensewalk.study.sheets.sheet import PERSONAL_SHEETS, RATINGS, SESSIONS, raw_id_of
from sensewalk.study.stored import IMPORT_RECORD, import_record, read_if_whole, write_record
from sensewalk.study.withdrawal.claims import Claims, claims_of, is_listed
from sensewalk.study.withdrawal.contested import contested
from sensewalk.study.withdrawal.forgetting import forget_withdrawn
from sensewalk.study.withdrawal.leftovers import Leftovers, find_leftovers, names_of
from sensewalk.study.withdrawal.mentions import Person
from sensewalk.study.withdrawal.own_zones import retire_zones
from sensewalk.study.withdrawal.remarks import unname_in_records
from sensewalk.study.withdrawal.walk_photos import drop_withdrawn_photos, photos_of
from sensewalk.study.withdrawal_markers import gone_sessions, mark, raw_id_in, staying
from sensewalk.support.cache import digest
from sensewalk.support.files import PARTIAL, remove_leftovers

# Files that belong to one person, by their folder.
_PERSONAL = {
    "places/ratings": ("{}.csv", ".{}.lock"),
    "models": ("places-{}.onnx",),
    "reports": ("places-{}.html", "places-{}.geojson", "places-{}_files"),
}


@dataclass
class RemovalResult:
    sessions: list[str] = field(default_factory=list)  # raw sessions that went
    # Those that stay because another copy withdrew them, while the sheet here gives them to someone else.
    disputed: list[str] = field(default_factory=list)
    contested: dict[str, str] = field(default_factory=dict)  # by session that stays for now, the question
    deleted: list[str] = field(default_factory=list)  # other files and folders, from the study's
    zones: list[str] = field(default_factory=list)  # sentences, on what became of their privacy zones
    claims: Claims = field(default_factory=Claims)
    leftovers: Leftovers = field(default_factory=Leftovers)

    @property
    def left(self) -> list[str]:
        """Sentences on all that stays. What only may be theirs is told when something went, not for ever."""
        found = self.leftovers
        sentences = [*self.zones, *self.claims.unsettled.values(), *self.claims.notes, *found.left]
        sentences += [
            f"{name} was made from the data of someone who withdrew. Remake or recall it."
            for name in found.used_in
        ]
        if (self.sessions or self.deleted) and (unsure := found.maybe_used_in + found.not_searched):
            sentences.append(f"These may hold the data of someone who withdrew: {', '.join(unsure)}.")
        return sentences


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
    files = [
        path
        for folder, names in _PERSONAL.items()
        for path in sorted((study.folder / folder).glob("*"))
        if path.name.casefold() in [name.format(participant.casefold()) for name in names]
    ]
    downloads = [own_results(path) for path in files if path.is_dir()]
    return [*(path for path in files if not path.is_dir()), *chain.from_iterable(downloads)]


def people_of(study: Study, participants: Iterable[str], sessions: list[Session]) -> list[Person]:
    """What to look for, of each: the ID, and the names and files of the sessions that were or are theirs."""
    owned, held = owners(study, sessions), study.raw_sessions()
    known = known_people(study, sessions)
    markers = {marker["participant"].casefold(): marker for marker in study.markers()}
    people = []
    for participant in participants:
        who = participant.casefold()
        marker, in_doubt = markers.get(who, {}), contested(study, participant, owned, asked=False)
        own = [name for name in held if who in owned[name] and name not in in_doubt]
        names = [*own, *(name for name in marker.get("sessions", ()) if name not in held)]
        tokens = [code_of(study, "p", who), *(code_of(study, "s", name) for name in names)]
        tokens += [name for name in names if re.search("[0-9a-f]{8}", name)]  # a plain word would mislead
        digests = set(marker.get("digests", ())).union(*(_digests(import_record(held[name])) for name in own))
        # An ID that a spreadsheet may have made of theirs is not taken for another person's.
        others = {each for each in known - {who} if not look_alike(each, who) or is_listed(study, each, who)}
        people.append(Person(participant, others, tokens, digests))
    return people


def known_people(study: Study, sessions: list[Session]) -> set[str]:
    """In lower case."""
    listed = {row.get("participant", "") for sheet in PERSONAL_SHEETS for row in sheet.rows(study)}
    return {who.casefold() for who in listed}.union(*owners(study, sessions).values()) - {""}


def sweep(study: Study, only: str | None = None) -> RemovalResult:
    """As `purge`, and then search every file for what is left: of `only` one person, or of them all."""
    if not (asked := [only] if only else [marker["participant"] for marker in study.markers()]):
        return RemovalResult()
    swept, people = purge(study, only), people_of(study, asked, survey(study)[0])
    unname_in_records(study, people)
    found = swept.leftovers = find_leftovers(study, people)
    discard(found.own)
    found.left += [
        f"{name} could not be deleted. Close any program that has it open, and withdraw again."
        for name in names_of(study, filter(Path.exists, found.own))
    ]
    swept.deleted += names_of(study, [path for path in found.own if not path.exists()])
    unname_in_uses(study)
    return swept


def purge(study: Study, only: str | None = None) -> RemovalResult:
    """Remove all that the markers name. Call it with the study locked. `only` narrows the claims told."""
    if not (withdrawn := [marker["participant"] for marker in study.markers()]):
        return RemovalResult()
    swept, sessions = RemovalResult(), survey(study)[0]
    people, owned = people_of(study, withdrawn, sessions), owners(study, sessions)
    for person in people:  # first, while the records and the sessions still tell who had what
        claims = claims_of(study, person, sessions, owned)
        swept.contested |= (questions := contested(study, person.id, owned, asked=False))
        claims.unsettled |= questions
        mark(study, person.id, {"unsettled": list(claims.unsettled), "contested": list(questions)})
        if only is None or person.id.casefold() == only.casefold():
            swept.claims.unsettled |= claims.unsettled
            swept.claims.notes += claims.notes
    files = [path for who in withdrawn for path in personal_files(study, who)]
    swept.sessions, swept.disputed = _remove(study, sessions, set(swept.contested))
    swept.deleted = names_of(study, [path for path in files if not path.exists()])
    swept.zones = retire_zones(study, people, survey(study)[0])
    _remove_half_written(study)
    return swept


def _remove_half_written(study: Study) -> None:
    """A running command's stay: `guard_withdrawals` discards what it makes of them."""
    for top in (study.folder, study.raw, study.derived):  # the last two may be links
        for folder in {path.parent for path in top.rglob(f"{PARTIAL}*")}:
            remove_leftovers(folder)


def _remove(study: Study, sessions: list[Session], spared: set[str]) -> tuple[list[str], list[str]]:
    """Return the raw sessions that were deleted, and those that are in dispute."""
    people = {marker["participant"].casefold() for marker in study.markers()}
    removed, disputed = [], []
    sessions = [session for session in sessions if session.raw_id not in spared]
    for participant in people:  # first, while their sessions still tell when and where they walked
        mark(study, participant, {"digests": photos_of(study, participant, sessions)})
    drop_withdrawn_photos(study)
    owned, rows = owners(study, sessions), SESSIONS.rows(study)
    for name, path in study.raw_sessions().items():
        if name in spared:
            continue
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
        discard(pages_showing(study, name))
        with study.scratch() as scratch:
            path.rename(scratch / path.name)
        removed.append(name)
    _tidy(study, people, spared)
    clear_derived(study)
    forget_withdrawn(study, spared)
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
    """Delete all but what clearly belongs to another session. The rest may mix people, and can be remade."""
    others = set(study.raw_sessions()) - {removed}
    for path in study.derived.glob("*"):
        if not path.is_dir():
            path.unlink(missing_ok=True)
        elif raw_id_in(path.name) not in others:
            shutil.rmtree(path, ignore_errors=True)  # a running command may be writing there


def _tidy(study: Study, people: set[str], spared: set[str]) -> None:
    gone, stays = gone_sessions(study), staying(study)
    for sheet in PERSONAL_SHEETS:
        keeps = staying(study, spared) if sheet is SESSIONS else stays
        sheet.write(study, list(filter(keeps, sheet.rows(study))))
    for path, sheet in sheet_copies(study).items():
        # A cloud drive made these. Any other copy is its maker's, and the search names it.
        if "conflict" in path.name.casefold():
            with suppress(InputError, OSError):
                rows = list(sheet.read_file(path).values())
                if (kept := list(filter(stays, rows))) != rows:
                    columns = list(dict.fromkeys([*sheet.columns, *(name for row in kept for name in row)]))
                    write_table(pd.DataFrame(kept, columns=columns, dtype=object), path)
    for participant in people:
        discard(personal_files(study, participant))
        gone |= unfinished_downloads(study, participant)
    for piece in study.incoming.glob("[!.]*"):
        name = piece.name.partition(".")[0]
        if name in gone:
            if name not in study.raw_sessions():  # its windows were fetched first
                shutil.rmtree(study.derived / name, ignore_errors=True)
            piece.unlink()
    for path in study.console_notes.glob("[!.]*"):
        note = read_if_whole(path) or {}
        if note.get("session") in gone or (note.get("participant") or "").casefold() in people:
            path.unlink(missing_ok=True)
    with study.scratch():
        pass  # empties it of a session that a killed withdrawal had moved there
