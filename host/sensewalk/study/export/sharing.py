"""What an export may tell. An anonymous one holds what was measured, and what is named shareable."""

import difflib
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from sensewalk.errors import StudyError
from sensewalk.formats.tables.layout import column_key
from sensewalk.formats.tables.table import read_table
from sensewalk.measures import MEASURES, Measures
from sensewalk.measures.circumplex import EVENTFULNESS, PLEASANTNESS
from sensewalk.measures.measure import ANSWER_ID
from sensewalk.recording import EVENT, Mark, Recording, Stream
from sensewalk.study.folder import Study
from sensewalk.study.fusion import Timeline
from sensewalk.study.fusion.faults import Texts
from sensewalk.study.fusion.walks import begin_s
from sensewalk.study.privacy import code_of, without_fixes
from sensewalk.study.sessions import Session, read_session
from sensewalk.study.sheets.labels import CHECKPOINT, RATING, label_marks
from sensewalk.study.sheets.sheet import LABELS, PARTICIPANTS, RATINGS, SELF_REPORTS, SESSIONS

OTHER = "other"  # stands for a label that is not among its measure's categories

# `init` wrote the last two into every study of version 0.1.0, whether or not it used them.
_ALWAYS_KNOWN = (
    CHECKPOINT,
    EVENT,
    "route",
    "place",
    PLEASANTNESS,
    EVENTFULNESS,
    *(m.name for m in MEASURES if m.categories),
    "condition",
    "direction",
)


class Sharing:
    """For a full export, everything passes as it is."""

    def __init__(self, study: Study, anonymous: bool) -> None:
        self.anonymous = anonymous
        # Where rare places are hidden: for each session, the Unix seconds in which its position may go out.
        self.shown_seconds: dict[str, np.ndarray] | None = None
        self._study = study
        self._shareable = set(map(_key, study.settings.shareable_columns))

    @property
    def measures(self) -> Measures:
        return self._study.measures

    def allows(self, typed: str) -> bool:
        """Whether what was typed under this heading, kind or question may go out."""
        return not self.anonymous or _key(typed) in self._shareable

    def allows_question(self, question: str) -> bool:
        own = self._study.settings.measures.get(question)
        return self.allows(question) or bool(own and own.shareable)

    def participant(self, participant: str | None) -> str | None:
        return (
            code_of(self._study, "p", participant.casefold())
            if participant and self.anonymous
            else participant
        )

    def session(self, session: str) -> str:
        return code_of(self._study, "s", session) if self.anonymous else session

    def details(self, row: dict[str, str]) -> dict[str, str]:
        return {name: text for name, text in row.items() if self.allows(name)}

    def allows_stream(self, stream: Stream) -> bool:
        measures = self.measures
        whole = measures.streams.get(stream.name)
        axes = whole.in_files.roles.values() if whole and whole.in_files else ()
        rows = [whole if name in axes else measures.of_channel(stream.name, name) for name in stream.channels]
        return all(row and row.shareable for row in (whole, *rows)) or self.allows(stream.name)

    def recording(self, session: Session) -> Recording:
        """All its streams, less the positions in privacy zones and at any rare places."""
        whole = read_session(self._study, session)
        if self.shown_seconds is None or not (location := whole.streams.get("location")):
            return whole
        seconds = np.floor(begin_s(session) + location.time_s).astype(np.int64)
        return without_fixes(whole, ~np.isin(seconds, self.shown_seconds.get(session.id, [])), self._study)

    def marks(self, session: Session, marks: list[Mark]) -> list[Mark]:
        """An event that a device noted keeps its time, which nobody typed."""
        if not self.anonymous:
            return marks
        typed = label_marks(self._study, LABELS.numbered(self._study), *session.label_context)
        typed_texts = {mark.text for mark in typed if mark.kind == EVENT}
        return [
            mark if self.allows(mark.kind) else replace(mark, text="")
            for mark in marks
            if self.allows(mark.kind) or (mark.kind == EVENT and mark.text not in typed_texts)
        ]

    def allows_column(self, name: str, typed: dict[str, str]) -> bool:
        """Of the windows. `typed` is the timelines' account of the columns that people filled."""
        if name in typed and name.endswith(ANSWER_ID):
            return self.allows_question(typed[name])
        if name == "event_mark":
            return self.allows(EVENT)
        is_shareable = self.measures[name].shareable
        if name in typed and name not in ("checkpoint", "stretch"):
            return self.allows(typed[name]) or (is_shareable and name in self._study.settings.measures)
        return is_shareable or not self.anonymous

    def timeline(self, timeline: Timeline) -> Timeline:
        """Filtered before it is cut, since a window's `quality` names the columns that it lacks."""
        if not self.anonymous:
            return timeline

        def allowed(columns: dict[str, Any]) -> dict[str, Any]:
            return {name: each for name, each in columns.items() if self.allows_column(name, timeline.typed)}

        seconds = allowed(timeline.seconds)
        for name in [name for name in seconds if timeline.measures[name].categories]:
            # A mark, or a model of the user's own, may give any words.
            if not self.allows(name):
                labels = seconds.pop(f"{name}_measured", seconds[name])
                seconds[name] = np.where(
                    np.isin(labels, ["", *timeline.measures[name].categories]), labels, OTHER
                )
        if "stretch" in seconds:
            seconds["stretch"] = self._checkpoints(seconds["stretch"])
        visits = [
            replace(
                visit,
                name=self._checkpoint(visit.name),
                ratings_before=allowed(visit.ratings_before),
                ratings_after=allowed(visit.ratings_after),
            )
            for visit in timeline.visits
        ]
        if (reports := timeline.self_reports) is not None:
            shared = [name for name in reports.answers if self.allows_column(str(name), timeline.typed)]
            timeline = replace(timeline, self_reports=replace(reports, answers=reports.answers[shared]))
        return replace(timeline, seconds=seconds, visits=visits, covariates=allowed(timeline.covariates))

    def check_names(self, met: Iterable[str]) -> None:
        """Refuse a shareable name that names nothing. `met` are the recordings' streams and kinds of mark."""
        known = {_key(name) for name in (*met, *_ALWAYS_KNOWN, *_typed_in_sheets(self._study))}
        for name in self._study.settings.shareable_columns if self.anonymous else ():
            if _key(name) not in known:
                close = difflib.get_close_matches(_key(name), known, 1)
                raise StudyError(
                    f"In study.toml, shareable_columns names {name!r}, but this study has no added column, "
                    "question or kind of label with that name. "
                    f"{f'Did you mean {close[0]!r}?' if close else 'Remove it.'}"
                )

    def _checkpoint(self, name: str) -> str:
        return name if self.allows(CHECKPOINT) or not name else code_of(self._study, "c", name.casefold())

    def _checkpoints(self, names: Texts) -> Texts:
        distinct, at = np.unique(names, return_inverse=True)
        return np.array([self._checkpoint(name) for name in distinct], object)[at]


def _key(name: str) -> str:
    """A question is the same with and without the prefix that its column gets."""
    return (column_key(name) or name).removeprefix(f"{RATING}_")


def _typed_in_sheets(study: Study) -> list[str]:
    names = [row.get("kind", "label") for row in LABELS.rows(study)]
    for sheet in (SESSIONS, PARTICIPANTS, RATINGS, SELF_REPORTS):
        if (path := sheet.path(study)).exists() and path.stat().st_size:
            headings = read_table(path, all_text=True, allow_empty=True).columns  # of empty columns too
            names += [name for name in headings if _key(name) not in sheet.columns]
    return names
