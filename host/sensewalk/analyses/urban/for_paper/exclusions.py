"""Who and what was left out, and why."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from sensewalk.analyses.urban.for_paper.walks import Walks
from sensewalk.analyses.urban.windows import DEFAULT_WINDOW_S, LABEL, OUTCOME, WHOLE_WINDOW, Windows
from sensewalk.study.export.sharing import Sharing
from sensewalk.study.folder import Study
from sensewalk.study.fusion.seconds import NO_FIX
from sensewalk.study.fusion.walks import MAX_SESSION_DAYS, is_too_long
from sensewalk.study.raw import summaries
from sensewalk.study.sessions import Session, list_sessions
from sensewalk.study.sheets.sheet import PARTICIPANTS

COLUMNS = {
    "what": ("", "A participant, a session, windows, windows without one measure, a feature, or segments"),
    "participant": ("", "Whose it is; empty where the row is of everyone, or of people who withdrew"),
    "session": ("", "The session, where a whole one was left out"),
    "reason": ("", "Why it was left out"),
    "count": ("count", "How many participants, sessions, windows or segments"),
    "duration_min": ("min", "The time that they cover"),
}


class Exclusion(NamedTuple):
    what: str
    reason: str
    participant: str | None = None
    session: str | None = None
    number: int = 1
    duration_min: float = np.nan


def exclusion_table(rows: list[Exclusion]) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=Exclusion._fields).rename(columns={"number": "count"})
    return table[list(COLUMNS)].astype({"duration_min": float}).round(2)


def of_people_and_sessions(study: Study, sharing: Sharing, walks: Walks) -> list[Exclusion]:
    """Those that are in no walk. People who withdrew are only counted."""
    sessions, used = list_sessions(study, excluded=True, quiet=True), {each.id for each in walks.sessions}
    people = {name.casefold(): name for name in people_of(study)}
    recorded = {(session.participant or "").casefold() for session in sessions}
    walked = {(session.participant or "").casefold() for session in walks.sessions}
    rows = [
        Exclusion(
            "participant",
            "all sessions were left out" if key in recorded else "no recording",
            sharing.participant(name),
        )
        for key, name in people.items()
        if key not in walked
    ]
    rows += [
        Exclusion(
            "session",
            _why_unused(session, sharing),
            sharing.participant(session.participant),
            sharing.session(session.id),
            duration_min=session.duration_s / 60,
        )
        for session in sessions
        if session.id not in used
    ]
    rows += [Exclusion("session", "unreadable", None, sharing.session(name)) for name in summaries(study)[1]]
    # In time order, codes would give away who came first.
    rows.sort(key=lambda row: (row.what, row.participant or "", row.session or ""))
    withdrawn = len(study.markers())
    return [Exclusion("participant", "withdrew", number=withdrawn)] * bool(withdrawn) + rows


def people_of(study: Study) -> list[str]:
    """Everyone whom the sheets name, and who has not withdrawn."""
    named = [row["participant"] for row in PARTICIPANTS.rows(study)]
    named += [session.participant or "" for session in list_sessions(study, excluded=True, quiet=True)]
    return [name for name in dict.fromkeys(named) if name and not study.has_withdrawn(name)]


def _why_unused(session: Session, sharing: Sharing) -> str:
    if session.excluded:
        return "excluded by the team" + (
            f": {session.reason}" if session.reason and not sharing.anonymous else ""
        )
    if is_too_long(session):
        return f"longer than {MAX_SESSION_DAYS} days"
    return "its walk has recordings that may be of two people"


def of_windows(study: Study, walks: Walks, analysed: Windows | None) -> Iterator[Exclusion]:
    """By participant, the windows that are left out or lack the outcome or a position. Then the features."""
    windows = walks.windows
    reasons = windows["excluded"].mask(windows["participant"].isna(), "no participant")
    yield from _counted(windows[["participant"]].assign(what="windows", reason=reasons)[reasons != ""])
    if analysed is None:
        return
    for who, reason in analysed.lost_walkers.items():
        yield Exclusion("participant", f"no usable outcome ({reason})", who)
    omissions = analysed.omissions[analysed.omissions["what"] != WHOLE_WINDOW]
    omissions = omissions.replace({"what": {LABEL: OUTCOME, "place": "position"}})
    if study.settings.privacy_zones:  # the windows do not tell the two apart, lest they show where a zone is
        omissions["reason"] = omissions["reason"].astype(str).replace(NO_FIX, f"{NO_FIX}, or a privacy zone")
    is_personal = omissions["what"].isin([OUTCOME, "position"])
    omissions = omissions.assign(what="windows without " + omissions["what"].astype(str))
    yield from _counted(omissions[is_personal])
    yield from _counted(omissions[~is_personal].assign(participant=None))


def _counted(windows: pd.DataFrame) -> Iterator[Exclusion]:
    counts = windows.groupby(["what", "participant", "reason"], dropna=False).size().reset_index(name="count")
    for what, who, reason, count in counts.to_numpy(object):
        duration_min = count * DEFAULT_WINDOW_S / 60
        yield Exclusion(what, reason, who if pd.notna(who) else None, None, count, duration_min)
