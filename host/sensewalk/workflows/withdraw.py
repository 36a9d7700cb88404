"""Taking a participant out of a study."""

from dataclasses import dataclass, replace
from pathlib import Path

from sensewalk.errors import StudyError
from sensewalk.study.copies import known_copies
from sensewalk.study.folder import Study
from sensewalk.study.session_pages import pages_showing
from sensewalk.study.sessions import Session, survey
from sensewalk.study.sheets import CHECKPOINTS, OFFSETS, PERSONAL_SHEETS
from sensewalk.study.stored import records_in
from sensewalk.study.walk_photos import photos_of
from sensewalk.study.withdrawal import mark, owners, personal_files, purge, unfinished_downloads
from sensewalk.support.files import StrPath

_WALK_S = 300  # less than this is waiting, not another person's walk


@dataclass(frozen=True)
class Withdrawal:
    participant: str
    sessions: list[str]  # raw sessions, with all that was derived from them
    shared: list[str]  # those of them in which other people's stretches are kept
    unassigned_s: dict[str, float]  # by session, time that is nobody's in the sheet, and goes too
    files: list[str]  # other files of theirs alone, and those sessions' pages
    photos: int  # which leave the index of places
    used_in: list[str]  # models, reports and exports to remake or recall; they are not deleted
    maybe_used_in: list[str]  # those of whose making there is no record, or made before an ID was corrected
    other_copies: list[str]  # which must merge from this one
    done: bool = False


def withdraw(participant: str, study: StrPath = ".", *, confirmed: bool = False) -> Withdrawal:
    """Delete a participant's data for good, if `confirmed`; otherwise only say what would go."""
    opened = Study(study)
    with opened.locked():
        plan = _plan(opened, participant.strip())
        if confirmed:
            mark(opened, plan.participant)
            purge(opened)
    return replace(plan, done=confirmed)


def _plan(study: Study, participant: str) -> Withdrawal:
    who = participant.casefold()
    parts = survey(study)[0]
    owned = owners(study, parts)
    listed = {row.get("participant", "") for sheet in PERSONAL_SHEETS for row in sheet.rows(study)}
    known = {person.casefold() for person in listed}.union(*owned.values()) - {""}
    files = personal_files(study, participant)
    unfinished = sorted(unfinished_downloads(study, participant) - set(study.raw_sessions()))
    photos = photos_of(study, participant, parts)
    if who not in known and not (files or unfinished or photos) and not study.has_withdrawn(participant):
        raise StudyError(
            f"This study has no participant {participant}. See `sensewalk status`; if they have nothing in "
            "this copy yet, add them to participants.csv first."
        )
    sessions = [name for name, people in owned.items() if who in people]
    uses = {
        use["path"]: set(map(str.casefold, use["participants"])) for use in records_in(study.uses).values()
    }
    # A session may have been nobody's, or under a mistyped ID, when it was used.
    recorded_as = {(s.raw.participant or who).casefold() for s in parts if s.raw_id in sessions}
    accounted_for = (known - recorded_as) | {marker["participant"].casefold() for marker in study.markers()}
    doubtful = [path for path, people in uses.items() if who not in people and people - accounted_for]
    files += [page for name in sessions for page in pages_showing(study, name)]
    own_files = [path.relative_to(study.folder).as_posix() for path in files]
    made = [path.relative_to(study.folder).as_posix() for path in _results(study)]
    return Withdrawal(
        participant,
        sessions + unfinished,
        shared=[name for name in sessions if owned[name] - {who, ""}],
        unassigned_s={name: left_s for name in sessions if (left_s := _unassigned_s(name, parts)) > _WALK_S},
        files=own_files,
        photos=len(photos),
        used_in=sorted(path for path, people in uses.items() if who in people and path not in own_files),
        maybe_used_in=[path for path in made if path not in uses and path not in own_files] + doubtful,
        other_copies=[copy["place"] for copy in known_copies(study)],
    )


def _results(study: Study) -> list[Path]:
    """Models and reports, and whatever was saved beside the sheets."""
    sheets = [sheet.path(study) for sheet in (*PERSONAL_SHEETS, CHECKPOINTS, OFFSETS)]
    loose = [p for p in study.folder.glob("[!.]*") if p.is_file() and p.suffix != ".toml" and p not in sheets]
    return sorted([*study.models.glob("[!.]*"), *study.reports.glob("[!.]*"), *loose])


def _unassigned_s(name: str, sessions: list[Session]) -> float:
    parts = sorted((s for s in sessions if s.raw_id == name and s.participant), key=lambda s: s.from_s)
    unassigned_s = reached_s = 0.0
    for part in parts:
        unassigned_s += max(part.from_s - reached_s, 0)
        reached_s = max(reached_s, part.to_s)
    return unassigned_s + parts[0].raw.duration_s - reached_s if parts else 0.0
