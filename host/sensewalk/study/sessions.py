"""A study's sessions, as the session sheet assigns, splits, trims and excludes them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from pathlib import Path

from sensewalk.errors import InputError, StudyError
from sensewalk.formats.assemble import stretched, trimmed
from sensewalk.formats.positions import read_position
from sensewalk.formats.quantities import LABELS as PER_SAMPLE_LABELS
from sensewalk.recording import EVENT, Mark, Recording
from sensewalk.study.folder import Study
from sensewalk.study.merging.damage import findings
from sensewalk.study.merging.tracking import take_note, take_note_if_free
from sensewalk.study.privacy import mask_recording
from sensewalk.study.raw import Summary, read_raw, summaries
from sensewalk.study.sheets.labels import is_repeat, label_kind, label_marks
from sensewalk.study.sheets.sheet import LABELS, PARTICIPANTS, SESSIONS, Row, raw_id_of, statement
from sensewalk.study.sheets.typed_times import Cell
from sensewalk.study.stored import import_record
from sensewalk.support.cache import digest
from sensewalk.support.files import StrPath
from sensewalk.support.progress import log
from sensewalk.support.results import Records

DRIFT = "clock_drift_ppm"  # a column of the session sheet, once it is needed

_MOST_DRIFT_PPM = 50_000
_YES, _NO = ("yes", "y", "true", "x", "1", "exclude", "excluded"), ("", "no", "n", "false", "0")
_FAR_OUTSIDE_S = 1800
_OF_THE_DEVICE = ("position",)  # kinds of marks that hold from one walker to the next
_OTHER_NAMES = {"start_s": "start", "end_s": "end", "excluded": "exclude", "clock_offset": "clock_offset_s"}


@dataclass(frozen=True)
class Session:
    """One person's stretch of one recording."""

    id: str  # `raw_id`, with -part1, -part2 ... where the sheet has several rows for it
    raw_id: str
    path: Path
    raw: Summary = field(repr=False)
    participant: str | None
    start: datetime | None  # UTC, after the trim and the clock offset
    from_s: float  # the stretch, in the raw recording's seconds
    to_s: float
    clock_offset_s: float = 0.0  # added to the device's clock
    excluded: bool = False
    reason: str = ""
    details: dict[str, str] = field(default_factory=dict)  # the sheet's other columns, such as condition
    handover_s: float = 0.0  # when the device came from another walker, in the raw recording's seconds
    others: tuple[str, ...] = ()  # the recording's other walkers, in lower case
    position: str | None = None  # where the device was worn: from the sheet, or else from the recording
    clock_drift_ppm: float = 0.0  # microseconds added to each second of the recording

    @property
    def pace(self) -> float:
        """The true seconds in one second of the raw recording."""
        return 1 + self.clock_drift_ppm / 1e6

    @property
    def duration_s(self) -> float:
        return (self.to_s - self.from_s) * self.pace

    @property
    def label_context(self) -> tuple[str, str | None, datetime | None, float]:
        """Labels count from the raw recording's start, so that a later trim does not move them."""
        began = self.start and self.start - timedelta(seconds=self.from_s * self.pace)
        return self.raw_id, self.participant, began, self.raw.duration_s

    @property
    def fingerprint(self) -> str:
        """Changes whenever the session's signals or times would: a key for what is cached in `derived/`."""
        times = [self.from_s, self.to_s, str(self.start), self.handover_s, self.clock_drift_ppm]
        return digest([self.raw.fingerprint, *times])


def list_sessions(study: StrPath = ".", *, excluded: bool = False, quiet: bool = False) -> Records[Session]:
    """List a study's sessions in the order of their times.

    Parameters
    ----------
    study : path or Study
        The study's folder. The default is the current one.
    excluded : bool
        Include those that `sessions.csv` excludes.
    quiet : bool
        Do not log what is wrong with the study.

    Returns
    -------
    list of Session
        Each has an `id`, a `participant`, a `start` and a `duration_s`. `to_frame()` gives a table.

    Examples
    --------
    >>> len(sw.list_sessions("river"))
    4
    """
    study = _opened(study)
    sessions, problems = survey(study)
    for problem in () if quiet else problems:
        log.warning("%s", problem)
    markers = study.markers()
    people = {marker["participant"].casefold() for marker in markers}
    gone = {name for marker in markers for name in marker["sessions"]}
    kept = {(s.raw_id.rpartition("-kept-")[0], s.participant) for s in sessions}

    def waits_to_be_kept(session: Session) -> bool:
        """Another walker's stretch of a withdrawn recording, if a killed command has not set it apart yet."""
        return bool(people.intersection(session.others)) and (session.raw_id, session.participant) not in kept

    return Records(
        session
        for session in sessions
        if (excluded or not session.excluded)
        and (session.raw_id not in gone or (session.participant and waits_to_be_kept(session)))
        and (session.participant or "").casefold() not in people
    )


def _opened(study: StrPath) -> Study:
    return study if isinstance(study, Study) else Study(study)


def named_session(study: Study, name: str, *, excluded: bool = True) -> Session:
    """The session that a user names, in any letter case."""
    for session in list_sessions(study, excluded=True, quiet=True):
        if session.id.lower() == name.lower():
            if session.excluded and not excluded:
                raise InputError(f"{session.id} is excluded in sessions.csv, so it stays out of all results.")
            return session
    raise InputError(f"This study has no session {name}. `sensewalk status` lists them.")


def read_session(study: StrPath, session: Session | str, *, mask: bool = True) -> Recording:
    """Read one session of a study, with the session sheet and the labels applied.

    Parameters
    ----------
    study : path or Study
        The study's folder.
    session : Session or str
        One of those that `list_sessions` gives, or its ID.
    mask : bool
        Make places in privacy zones missing.

    Returns
    -------
    Recording
        Its time counts from the session's start.

    Examples
    --------
    >>> study = sw.Study("river")
    >>> recordings = [sw.read_session(study, session) for session in sw.list_sessions(study)]
    """
    study = _opened(study)
    session = named_session(study, session) if isinstance(session, str) else session
    recording = as_session(study, session, read_raw(study, session.path))
    return mask_recording(recording, study) if mask else recording


def as_session(study: Study, session: Session, whole: Recording) -> Recording:
    """The session's stretch of a raw recording, with its labels. Nothing is masked."""
    labels = _label_marks(study, LABELS.numbered(study), session)
    # A table states its labels for each sample. Any other mark was made of the walker of that time.
    lasting = _OF_THE_DEVICE if session.raw.kind != "imported" else PER_SAMPLE_LABELS
    own = [
        mark if mark.kind == EVENT else replace(mark, kind=label_kind(mark.kind))
        for mark in whole.marks
        if not (session.handover_s and mark.time_s < session.handover_s) or mark.kind in lasting
    ]
    labels = [mark for mark in labels if not is_repeat(mark, own)]
    whole.marks = sorted(dict.fromkeys(own + labels), key=lambda mark: mark.time_s)
    recording = stretched(trimmed(whole, session.from_s, session.to_s), session.pace)
    recording = replace(recording, source=session.id, start=session.start, participant=session.participant)
    recording.provenance = recording.provenance | {"position": session.position}
    return recording


def readings_keys(study: Study, sessions: Iterable[Session]) -> dict[str, str]:
    """For each session, a key that changes whenever `read_session` would give other signals or labels."""
    labels, zones = LABELS.numbered(study), [zone.model_dump() for zone in study.settings.privacy_zones]
    measures, keys = study.settings.model_dump(include={"measures"}), {}
    for session in sessions:
        marks = [vars(mark) for mark in _label_marks(study, labels, session)]
        inputs = [session.fingerprint, session.position, marks, zones, study.settings.secret, measures]
        keys[session.id] = digest(inputs)
    return keys


def _label_marks(study: Study, rows: dict[int, Row], session: Session) -> list[Mark]:
    """A row that names both a shared recording and one of its walkers is that walker's alone."""
    if session.others:
        rows = {
            at: row for at, row in rows.items() if row.get("participant", "").casefold() not in session.others
        }
    return label_marks(study, rows, *session.label_context, session.pace)


def survey(study: Study) -> tuple[list[Session], list[str]]:
    """Every session, even one whose withdrawal is under way, and what is wrong with the study."""
    take_note_if_free(study)
    raws, unreadable = summaries(study)
    paths = study.raw_sessions()
    copies = {path.name.lower().removesuffix(".swl") for path in study.raw_copies()}
    held = {name.lower() for name in paths} | copies
    problems = [f"Session {name} is left out. {why}" for name, why in unreadable.items()]
    rows: dict[str, dict[int, Row]] = defaultdict(dict)
    for number, row in SESSIONS.numbered(study).items():
        name = raw_id_of(row)
        rows[name][number] = {_OTHER_NAMES.get(column, column): text for column, text in row.items()}
        if name not in held and not study.is_withdrawn(name):
            problems.append(f"{SESSIONS.file_name}, row {number}: this study has no session {name}.")
        try:
            read_position(row.get("position"))
        except InputError as error:
            problems.append(f"{SESSIONS.file_name}, row {number}: {error} Until then it is detected.")

    sessions = []
    for name, raw in raws.items():
        origin = import_record(paths[name]).get("kept_from")
        if origin in paths and not study.is_withdrawn(origin):
            continue  # a withdrawal is under way, and the session from which this is kept still counts
        # The blank row that lists a session gives way to any that says something.
        stated = {number: row for number, row in rows[name.lower()].items() if statement(row)} or {0: {}}
        parts = [_session(study, name, paths[name], raw, number, row) for number, row in stated.items()]
        walkers = {part.participant.casefold() for part in parts if part.participant}
        for number, part in enumerate(parts, 1):
            own_id = f"{name}-part{number}" if len(parts) > 1 else name
            others = tuple(sorted(walkers - {(part.participant or "").casefold()}))
            sessions.append(replace(part, id=own_id, handover_s=_handover_s(part, parts), others=others))
    sessions.sort(key=lambda s: (s.start is None, s.start.timestamp() if s.start else 0, s.id))
    listed = [row["participant"] for row in PARTICIPANTS.rows(study)]
    spelling = _spellings([*listed, *(session.participant or "" for session in sessions)])
    return [
        replace(s, participant=s.participant and spelling[s.participant.casefold()]) for s in sessions
    ], problems + findings(study)


def _handover_s(part: Session, parts: list[Session]) -> float:
    """Halfway from the end of the walker before, if there is one; where they overlap, this part's start."""
    who = (part.participant or "").casefold()
    ends_s = [p.to_s for p in parts if p.from_s < part.from_s and (p.participant or "").casefold() != who]
    return (min(max(ends_s), part.from_s) + part.from_s) / 2 if ends_s else 0.0


def _spellings(participants: Iterable[str]) -> dict[str, str]:
    """p01 and P01 are one person, spelt as first seen."""
    return {participant.casefold(): participant for participant in reversed(list(participants))}


def _session(study: Study, name: str, path: Path, raw: Summary, number: int, row: Row) -> Session:
    cells = {column: Cell(str(SESSIONS.path(study)), number, column, text) for column, text in row.items()}
    zone = study.settings.time_zone
    offset_s = cells["clock_offset_s"].number() if "clock_offset_s" in cells else 0.0
    began = cells["began"].moment(zone) if "began" in cells else raw.start_utc
    if offset_s and (not began or abs(offset_s) > 4e9):
        raise cells["clock_offset_s"].error("cannot be applied. Give the true start in `began` instead.")
    began = began and began + timedelta(seconds=offset_s)
    drift_ppm = cells[DRIFT].number() if DRIFT in cells else 0.0
    if abs(drift_ppm) > _MOST_DRIFT_PPM:
        raise cells[DRIFT].error("is more than any clock drifts. Give parts per million, such as 40.")
    pace = 1 + drift_ppm / 1e6

    exclude = row.get("exclude", "").casefold().removesuffix(".0")
    if exclude not in _YES + _NO:
        raise cells["exclude"].error("is neither yes nor no. Put the reason in the column `reason`.")
    from_s = cells["start"].seconds_into(began, raw.duration_s, zone, pace) if "start" in cells else 0.0
    to_s = cells["end"].seconds_into(began, raw.duration_s, zone, pace) if "end" in cells else raw.duration_s
    for column, outside_s in (("start", -from_s), ("end", to_s - raw.duration_s)):
        if outside_s > _FAR_OUTSIDE_S and not cells[column].is_offset:
            side = "before" if column == "start" else "after"
            raise cells[column].error(
                f"is {outside_s / 3600:.1f} hours {side} the recording, as a clock time in {zone}. "
                "Write minutes and seconds as seconds, or empty the cell."
            )
    if ("start" in cells or "end" in cells) and max(from_s, 0) >= min(to_s, raw.duration_s):
        raise StudyError(
            f"{SESSIONS.path(study)}, row {number}: start and end ({from_s:.0f} s and {to_s:.0f} s) leave "
            f"nothing of {name}, which lasts {raw.duration_s:.0f} s. Give seconds into the recording, or "
            f"clock times in {zone}."
        )
    from_s, to_s = max(from_s, 0.0), min(to_s, raw.duration_s)
    return Session(
        id=name,
        raw_id=name,
        path=path,
        raw=raw,
        participant=row.get("participant") or raw.participant or None,
        start=began and began + timedelta(seconds=from_s * pace),
        from_s=from_s,
        to_s=to_s,
        clock_offset_s=offset_s,
        excluded=exclude in _YES,
        reason=row.get("reason", ""),
        # The position stays among them as it was typed, which may say more, such as the side of the body.
        details={
            name: text
            for name, text in row.items()
            if name == "position" or name not in (*SESSIONS.columns, DRIFT)
        },
        position=_position(row, raw),
        clock_drift_ppm=drift_ppm,
    )


def _position(row: Row, raw: Summary) -> str | None:
    try:
        return read_position(row["position"]) if "position" in row else raw.position
    except InputError:  # `survey` tells of it
        return None


def list_in_sheet(study: Study) -> None:
    """Give each raw session a row to edit, if it has none. Call it with the study locked."""
    take_note(study)
    rows, raws = SESSIONS.rows(study), summaries(study)[0]
    listed = set(map(raw_id_of, rows))
    rows += [{"session": name} for name in raws if name.lower() not in listed]
    for row in rows[len(SESSIONS.contents(study).saved) :]:
        if row["session"] in raws:
            row["about"] = about(study, raws[row["session"]])
    SESSIONS.write(study, rows)


def about(study: Study, raw: Summary) -> str:
    began = study.local_time(raw.start_utc) if raw.start_utc else "start unknown"
    recorded_as = f", recorded as {raw.participant}" if raw.participant else ""
    worn = f", position {raw.position}" if raw.position else ""
    return f"{raw.device or raw.source}, {began}, {raw.duration_s / 60:.0f} min{recorded_as}{worn}"
