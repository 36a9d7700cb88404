"""`labels.csv`: stretches of time that people name, such as a baseline or a task."""

from collections.abc import Iterable
from datetime import datetime

from sensewalk.formats.assemble import label_text
from sensewalk.formats.tables.layout import column_key
from sensewalk.recording import EVENT, Mark
from sensewalk.study.folder import Study
from sensewalk.study.sheets.sheet import LABELS, Row
from sensewalk.study.sheets.typed_times import Cell

CHECKPOINT, RATING = "checkpoint", "rating"  # a kind of mark, and how the kinds of ratings begin

_SAME_MARK_S = 1


def label_kind(typed: str) -> str:
    """'Rating: calm' and 'rating_calm' are one kind."""
    return column_key(typed) or typed


def label_name(typed: str) -> str:
    """'Baseline.' and 'baseline' are one label."""
    return label_text(" ".join(typed.split()))


def is_repeat(typed: Mark, recorded: Iterable[Mark]) -> bool:
    """A mark whose device did not confirm it is kept in the sheet, though the device may have it too."""
    return any(
        abs(mark.time_s - typed.time_s) < _SAME_MARK_S
        and (mark.kind, label_name(mark.text)) == (typed.kind, label_name(typed.text))
        for mark in recorded
    )


def held_spans(marks: Iterable[Mark], end_s: float) -> list[tuple[float, float, str]]:
    """The start, end and label for which each mark holds: until the next, and the last until `end_s`."""
    ordered = sorted(marks, key=lambda mark: mark.time_s)
    ends_s = [*(mark.time_s for mark in ordered[1:]), end_s]
    return [
        (mark.time_s, until_s, label_name(mark.text))
        for mark, until_s in zip(ordered, ends_s, strict=False)
        if mark.text and mark.time_s < until_s
    ]


def label_marks(
    study: Study,
    rows: dict[int, Row],
    session: str,
    participant: str | None,
    start: datetime | None,
    duration_s: float,
    pace: float = 1,
) -> list[Mark]:
    """The marks of the rows that name the session, or else its participant, or else nobody."""
    file, zone = str(LABELS.path(study)), study.settings.time_zone
    spans = []
    for number, row in rows.items():
        named, own = (row["session"], session) if "session" in row else (row.get("participant"), participant)
        if named and named.casefold() != (own or "").casefold():
            continue
        first = Cell(file, number, "start", row.get("start", ""))
        if first.is_offset and "session" not in row:
            raise first.error("counts seconds, so the row must name its session. Or give a clock time.")
        if not start and "session" not in row:
            continue  # a recording with no date cannot be matched to the clock
        from_s = first.seconds_into(start, duration_s, zone, pace)
        last = Cell(file, number, "end", row["end"]) if "end" in row else None
        to_s = last.seconds_into(start, duration_s, zone, pace) if last else None
        if from_s <= duration_s and (from_s >= 0 if to_s is None else to_s > 0):
            spans.append(
                (
                    max(from_s, 0.0),
                    to_s,
                    row["label"] if to_s is None else label_name(row["label"]),
                    label_kind(row.get("kind", "label")),
                )
            )

    marks = [Mark(from_s, text, EVENT if to_s is None else kind) for from_s, to_s, text, kind in spans]
    for _, to_s, _, kind in spans:
        if to_s is not None and to_s < duration_s:
            # A label that ends gives way to any that is still going on.
            going = [s for s in spans if s[3] == kind and s[1] is not None and s[0] <= to_s < s[1]]
            latest = max(going, key=lambda span: span[0], default=None)
            if not latest or latest[0] < to_s:
                marks.append(Mark(to_s, latest[2] if latest else "", kind))
    return marks
