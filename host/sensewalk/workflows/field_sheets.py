"""The rows that a field day adds to the study's sheets. Each can also be typed there.

Calling one of these twice with the same arguments changes nothing more.
"""

from collections.abc import Mapping
from datetime import datetime, timedelta

from sensewalk.errors import InputError
from sensewalk.kit.marks import check_participant
from sensewalk.recording import EVENT
from sensewalk.study.folder import Study
from sensewalk.study.fusion.checkpoints import checkpoint_name
from sensewalk.study.fusion.sheets import rating_column
from sensewalk.study.sessions import list_in_sheet, list_sessions, named_session
from sensewalk.study.sheets.sheet import LABELS, RATINGS, SESSIONS, Row, raw_id_of, statement
from sensewalk.support.zones import zone_named

_LASTING = timedelta(days=1)  # a row with no end is an event, so a label gets one beyond any walk's


def note_mark(
    study: Study, session: str, participant: str | None, text: str, kind: str, at: datetime
) -> None:
    """Keep in labels.csv a mark that its device could not be given."""
    zone = zone_named(study.settings.time_zone)
    times = {"start": at} | ({} if kind == EVENT else {"end": at + _LASTING})
    row = {"session": session, "label": text.strip(), "kind": kind}
    row |= {name: time.astimezone(zone).isoformat(" ", "milliseconds") for name, time in times.items()}
    with study.locked():
        row = {"participant": _walker(study, session, participant)} | row
        row, rows = {name: cell for name, cell in row.items() if cell}, LABELS.rows(study)
        if row not in rows and not study.is_withdrawn(session, participant):
            LABELS.write(study, [*rows, row])


def _walker(study: Study, session: str, as_started: str | None) -> str:
    """A phone may send what it held back after the ID has been corrected. The corrected one counts."""
    if session in study.raw_sessions():
        for each in list_sessions(study, excluded=True, quiet=True):
            if each.id == session:
                return each.participant or ""
    return as_started or ""


def ratings_at(study: Study, sessions: list[str], checkpoint: str) -> Row | None:
    """The row of ratings.csv for this checkpoint, on the walk that these sessions record."""
    return next((row for row in RATINGS.rows(study) if _is_visit(row, sessions, checkpoint)), None)


def rate_checkpoint(
    study: Study, sessions: list[str], participant: str, checkpoint: str, answers: Mapping[str, int]
) -> None:
    """Write the answers to the study's questions into ratings.csv. They replace those given there before."""
    questions = {each.name: each for each in study.settings.field_day.questions}
    for name, answer in answers.items():
        if name not in questions or not questions[name].lowest <= answer <= questions[name].highest:
            raise InputError(f"study.toml has no question {name} with the answer {answer}.")
    cells = {rating_column(name): str(answer) for name, answer in answers.items()}
    with study.locked():
        if study.is_withdrawn(sessions[0], participant):
            return
        who, rows = check_participant(study, _walker(study, sessions[0], participant)), RATINGS.rows(study)
        if earlier := next((row for row in rows if _is_visit(row, sessions, checkpoint)), None):
            earlier.update(cells)
        elif cells:
            visit = {"participant": who, "session": sessions[0], "checkpoint": checkpoint_name(checkpoint)}
            rows.append(visit | cells)
        if cells:
            RATINGS.write(study, rows)


def _is_visit(row: Row, sessions: list[str], checkpoint: str) -> bool:
    names = {checkpoint_name(text).casefold() for text in (row.get("checkpoint", ""), checkpoint)}
    return row.get("session", "").lower() in sessions and len(names) == 1


def correct_participant(study: Study, sessions: list[str], participant: str, *, was: str | None) -> None:
    """Give synced sessions to someone else in sessions.csv, with the ratings and labels that name them."""
    with study.locked():
        who = check_participant(study, participant)
        found = [named_session(study, name) for name in sessions]
        for session in found:
            if session.id != session.raw_id:
                raise InputError(f"{session.raw_id} is split into parts. Correct it in {SESSIONS.file_name}.")
            if (session.participant or "").casefold() not in (who.casefold(), (was or "").casefold()):
                raise InputError(f"{session.id} has meanwhile been given to {session.participant}.")
        names = {session.raw_id.lower() for session in found}
        list_in_sheet(study)
        rows = SESSIONS.rows(study)
        for name in names:
            own = [row for row in rows if raw_id_of(row) == name]
            next(filter(statement, own), own[0])["participant"] = who
        SESSIONS.write(study, rows)
        for sheet in (RATINGS, LABELS):
            rows = sheet.rows(study)
            if theirs := [row for row in rows if row.get("session", "").lower() in names]:
                for row in theirs:
                    row["participant"] = who
                sheet.write(study, rows)
