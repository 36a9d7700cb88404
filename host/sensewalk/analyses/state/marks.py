"""A study's marks as the rows of a sheet, with the session in place of the file."""

from collections import Counter
from dataclasses import replace
from functools import partial

import pandas as pd

from sensewalk.analyses.state.labels import BASELINE
from sensewalk.errors import InputError
from sensewalk.formats.assemble import label_text
from sensewalk.formats.tables.interval_sheet import COLUMNS, IntervalSheet
from sensewalk.formats.tables.layout import column_key
from sensewalk.recording import EVENT, Mark
from sensewalk.signals.state_features import SHORTEST_S, STREAMS
from sensewalk.study.folder import Study
from sensewalk.study.fusion.self_reports import LATE_S, described_spans
from sensewalk.study.fusion.walks import begin_s
from sensewalk.study.self_reports import read_self_reports
from sensewalk.study.sessions import Session, read_session
from sensewalk.study.sheets.labels import held_spans
from sensewalk.support.parallel import parallel_map

PHYSIOLOGY = frozenset(STREAMS) - {"acceleration"}

_USUAL_KINDS = ("state", "label", "arousal")
_DEVICE_PHASES = {"settling", BASELINE, "walk"}  # every session has these, so they are nobody's labels
_BUTTON = "button"
_MOMENT_S = 60.0  # of signal before an answer that describes a moment


def marked_sheet(study: Study, sessions: list[Session], kind: str | None) -> IntervalSheet:
    """Of the marks of one `kind` or, with none, of the usual kind that each session has."""
    worn = [session for session in sessions if not PHYSIOLOGY.isdisjoint(session.raw.streams)]
    problems = [
        f"{s.id} is left out: sessions.csv gives it no participant." for s in worn if not s.participant
    ]
    worn = [session for session in worn if session.participant]
    if not worn:
        raise InputError(
            "No session of the study has a participant and a pulse wave, skin conductance or "
            "temperature. See `sensewalk status`."
        )
    found = list(parallel_map(partial(_marks, study), worn, "Reading the marks"))
    if kind and not any(mark.kind == kind.strip().lower() for marks in found for mark in marks):
        found = [
            marks + more for marks, more in zip(found, _answers_as_marks(study, worn, kind), strict=True)
        ]
    shared = _shared_events(worn, found)

    rows = []
    for session, marks in zip(worn, found, strict=True):
        own_kind = kind.strip().lower() if kind else _usual_kind(marks)
        labels = [m for m in marks if m.kind == own_kind and (m.kind != EVENT or m.text in shared)]
        problems += [
            f"{session.id}, '{mark.text}' at {mark.time_s:.0f} s: nobody else has it, so it is ignored."
            for mark in marks
            if own_kind == mark.kind == EVENT and mark.text not in (*shared, _BUTTON)
        ]
        spans = held_spans(labels, session.duration_s)
        spans = [span for span in spans if (own_kind, span[2]) != ("phase", "settling")]
        if not spans:
            problems.append(
                f"{session.id} of {session.participant} is left out: it has no {kind or 'state'} marks."
            )
            continue
        if all(label != BASELINE for _, _, label in spans):
            spans = _other_baselines(marks, spans[0][0]) + spans
        rows += [(session.participant, session.id, *span) for span in spans]
    if not rows:
        raise InputError(_nothing_marked(kind, found))
    table = pd.DataFrame(rows, columns=list(COLUMNS))
    if conditions := {s.id: s.details["condition"] for s in worn if "condition" in s.details}:
        table["condition"] = table["file"].map(conditions)
    return IntervalSheet(table, problems, people=frozenset(str(session.participant) for session in worn))


def _marks(study: Study, session: Session) -> list[Mark]:
    marks = read_session(study, session).marks
    return [Mark(mark.time_s, label_text(mark.text.strip()), mark.kind) for mark in marks]


def _answers_as_marks(study: Study, sessions: list[Session], kind: str) -> list[list[Mark]]:
    """For each session, the answers to the question `kind`. Each holds for the span that it describes."""
    reports, question, kind = read_self_reports(study), column_key(kind), kind.strip().lower()
    found: list[list[Mark]] = [[] for _ in sessions]
    if question not in reports.answers:
        return found
    reports = replace(reports, spans_s=reports.spans_s.replace(0, _MOMENT_S))
    people = reports.about["participant"].str.casefold()
    for session, marks in zip(sessions, found, strict=True):
        time_s = reports.about["unix_s"] - begin_s(session)
        is_own = (people == (session.participant or "").casefold()) & time_s.between(
            0, session.duration_s + LATE_S
        )
        own = reports.take(people.index[is_own])
        for at, from_s, to_s in described_spans(own, question, time_s[is_own].to_numpy()):
            answer = own.answers[question].iloc[at]
            if from_s < session.duration_s:
                marks.append(Mark(max(from_s, 0), answer if isinstance(answer, str) else f"{answer:g}", kind))
                marks.append(Mark(min(to_s, session.duration_s), "", kind))
    return found


def _usual_kind(marks: list[Mark]) -> str | None:
    for kind in _USUAL_KINDS:
        if any(mark.kind == kind for mark in marks):
            return kind
    if any(mark.kind == "phase" and mark.text not in _DEVICE_PHASES for mark in marks):
        return "phase"
    # `mark baseline` makes an event, and shows that the team named its stages that way.
    return EVENT if any((mark.kind, mark.text) == (EVENT, BASELINE) for mark in marks) else None


def _shared_events(sessions: list[Session], found: list[list[Mark]]) -> set[str]:
    """Those that may be stages of the protocol. What befell one person, such as a siren, is not."""
    met = {
        (mark.text, session.participant)
        for session, marks in zip(sessions, found, strict=True)
        for mark in marks
        if mark.kind == EVENT and mark.text != _BUTTON
    }
    return {"", BASELINE, *(text for text, people in Counter(text for text, _ in met).items() if people > 1)}


def _other_baselines(marks: list[Mark], until_s: float) -> list[tuple[float, float, str]]:
    """Of another kind, such as the device's own phase, as far as they lie before the first label."""
    early = [mark for mark in marks if mark.kind != EVENT and mark.time_s < until_s]
    return [
        (start_s, end_s, label)
        for kind in sorted({mark.kind for mark in early})
        for start_s, end_s, label in held_spans((mark for mark in early if mark.kind == kind), until_s)
        if label == BASELINE and end_s - start_s >= SHORTEST_S
    ]


def _nothing_marked(kind: str | None, found: list[list[Mark]]) -> str:
    kinds = ", ".join(sorted({mark.kind for marks in found for mark in marks}))
    others = f" Or name another kind with `marks=`; it has: {kinds}." if kinds else ""
    return (
        f"No session of the study is marked with any {kind or 'state'}. Use "
        f"`sw.mark(text='stress', kind='state')` while it records, or import a label sheet.{others}"
    )
