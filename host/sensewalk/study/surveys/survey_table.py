"""A table of self-reports, long or wide, as one row for each report."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from sensewalk.errors import InputError
from sensewalk.formats.mapping import Context, Mapping
from sensewalk.formats.signal_tables.time_column import with_dates
from sensewalk.formats.tables.cells import Cells
from sensewalk.formats.tables.column import Column
from sensewalk.formats.tables.layout import column_key
from sensewalk.formats.tables.table import whole_columns
from sensewalk.formats.tables.times import clock_times, local_to_unix, utc
from sensewalk.recording import Floats
from sensewalk.study.surveys.answers import answers_in
from sensewalk.study.surveys.layouts import (
    PARTICIPANT,
    QUALTRICS,
    REDCAP,
    Columns,
    Form,
    forms_in,
    matching,
    take,
    tool_of,
)
from sensewalk.study.surveys.positions import holds_point, take_positions, without_written_positions
from sensewalk.support.spans import span_s
from sensewalk.support.words import some

Row = dict[str, str]  # with no entry for an empty cell
Question = tuple[str, Column, Sequence[int]]  # its key, its answers, and the place of each in the table

_ASKED, _GIVEN = ("question", "item", "variable", "scale", "field"), ("answer", "response", "rating", "value")
QUESTION = tuple(word + end for end in ("", "_name", "_label", "_text", "_code", "_id") for word in _ASKED)
ANSWER = (*(word + end for end in ("", "_value", "_code", "_text") for word in _GIVEN), "score")
PLACE = ("place", "place_name", "location", "location_id", "locationid", "site", "checkpoint")
SPANS = {"describes": "", "span": "", "span_s": " s", "span_min": " min"}
_ROLES = ("participant", "time", "date", "lon", "lat")
_TAKEN = ("session", "source", "about", "participant", "time", "describes", "lon", "lat", "place")
# An enrolment or consent form may be in the same export. Answers reach the windows and a full export.
_IDENTIFIES = re.compile(
    r"((first|last|full|given|family|sur|your|participant)_?)?name|(.*_)?(e_?mail|ip)(_?address)?"
    r"|(.*_)?((tele)?phone|mobile)_?(number|no)|(tele)?phone|((home|street)_)?address|dob|date_of_birth"
    r"|birth_?(date|day)|(.*_)?(signature|lat|latitude|lon|lng|longitude|easting|northing)"
)
_ONE_REPORT_S = 30  # in a long table, each answer may have a time of its own
_FIRST_UNIX_S = 1e9


def self_report_rows(cells: Cells, context: Context, participant: str | None) -> list[tuple[int, Row]]:
    """The reports, each after the number of their first row in the table.

    Each has `participant`, `time`, the answers and, where given, `describes`, `lon`, `lat` and `place`.
    """
    mapping, columns = context.mapping(cells.keys), whole_columns(cells)
    roles = {role: heading for role, heading in mapping.columns.items() if role in _ROLES}
    reports: dict[tuple[str, str], Row] = {}
    numbered = []
    for form in forms_in(cells, columns, roles) if len(columns[0].rows) else ():
        for at, row in _rows(cells, form, mapping, context, participant):
            held = reports.setdefault((row["participant"].casefold(), row["time"]), {})
            if clash := [
                name for name in row if name != "participant" and held.get(name, row[name]) != row[name]
            ]:
                raise form.time.error(
                    at,
                    f"is the time of two reports by {row['participant']}, which differ in {some(clash)}. "
                    "Delete one, or give the times with their seconds.",
                )
            if not held:
                numbered.append((int(form.time.rows[at]), held))
            held |= {name: text for name, text in row.items() if name not in held}
    if not reports:
        order = ", with each instrument's fields before its status" if tool_of(cells.keys) == REDCAP else ""
        raise InputError(f"{cells.label} holds no answers. Fill it in, or export it again{order}.")
    return numbered


def _rows(
    cells: Cells, form: Form, mapping: Mapping, context: Context, participant: str | None
) -> Iterator[tuple[int, Row]]:
    """The rows that hold an answer, each with its place in the columns."""
    columns, tool = dict(form.columns), tool_of(cells.keys)
    if not (people := take(columns, *PARTICIPANT)) and not participant:
        raise InputError(
            f"{cells.label} does not say whose answers it holds. If they are one person's, give "
            "`participant=`. " + context.remedy("`columns={'participant': NAME}`")
        )
    who = (
        [cell or participant for cell in people.text().to_pylist()]
        if people
        else [participant] * len(form.time.rows)
    )
    unix_s, times = _times(form, take(columns, "date"), mapping, context)
    is_long = bool(columns.keys() & QUESTION and columns.keys() & ANSWER)
    asked = {key: columns.pop(key) for key in (*QUESTION, *ANSWER) if is_long and key in columns}
    positions, other_positions = take_positions(columns)
    about = {"describes": _spans(columns), **positions}
    if place := take(columns, *PLACE):
        place, written = without_written_positions(place)
        other_positions += written
        about["place"] = place.text().to_pylist()
    if tool == QUALTRICS and cells.layout.separator != ";":
        columns = {key: _with_choices_apart(column) for key, column in columns.items()}
    questions = _long_questions(cells, asked | columns) if is_long else _wide_questions(columns)
    answers, private = _answers(questions, len(who))
    if private := other_positions + private:
        cause = "may identify a person or reveal a place"
        cells.notes.append(f"{cells.label}: left out, as it {cause}: {', '.join(private)}.")

    skipped = dict(form.skipped)
    if tool:  # a table that was typed can be corrected, and an export cannot
        answered = np.array([bool(each) for each in answers], bool)
        skipped["without a participant or a time"] = answered & (
            pd.isna(np.array(who, object)) | np.isnan(unix_s)
        )
    left_out = np.zeros(len(who), bool)
    for reason, flags in skipped.items():
        if numbers := [str(number) for number in form.time.rows[flags & ~left_out]]:
            cells.notes.append(f"{cells.label}: left out as {reason}: row {some(numbers)}.")
        left_out |= flags

    rows = {}
    for at in (int(at) for at in np.flatnonzero(~left_out) if answers[at]):
        if not (name := who[at]) or not (time := times[at]):
            raise (form.time if name or not people else people).error(at, "is empty. Fill it in.")
        stated = {key: text for key, texts in about.items() if texts and (text := texts[at])}
        rows[at] = {"participant": name, "time": time} | stated | answers[at]
    if is_long:
        _join_neighbours(rows, unix_s, answers)
    yield from rows.items()


def _times(
    form: Form, dates: Column | None, mapping: Mapping, context: Context
) -> tuple[Floats, list[str | None]]:
    """As Unix time, and as text. A time on the study's own clock stays so, and follows the study's zone."""
    column = form.time
    if all(re.fullmatch(r"\d+([.,]\d+)?", cell) for cell in column.text().drop_null().to_pylist()):
        unix_s = column.numbers()
        unix_s = np.floor(np.where(unix_s > 1000 * _FIRST_UNIX_S, unix_s / 1000, unix_s))
        if (wrong := (unix_s < _FIRST_UNIX_S) | (unix_s > 5 * _FIRST_UNIX_S)).any():
            raise column.error(
                int(wrong.argmax()),
                "is not a date and time. If it is a spreadsheet's count of days, format the column as one.",
            )
        return unix_s, [None if np.isnan(each) else str(utc(each)) for each in unix_s]
    column = with_dates(column, dates) if dates else column
    times = clock_times(column, mapping.dates, context.remedy)
    clock_s = np.floor(times.seconds)
    has_hour = np.array([":" in (cell or "") for cell in column.text().to_pylist()], bool)
    if (partial := ~np.isnan(clock_s) & ~(times.dated & has_hour)).any():
        raise column.error(int(partial.argmax()), "needs a date and a time. Write it as 2024-03-25 14:05:00.")
    stated_zone = form.time_zone or mapping.time_zone
    local_s = np.where(times.zoned, np.nan, clock_s)
    zone = stated_zone or context.time_zone or "UTC"
    converted_s = local_to_unix(local_s, zone, mapping.repeated_hour, column.error, context.remedy)
    unix_s = np.where(times.zoned, clock_s, converted_s)
    is_fixed = times.zoned | bool(stated_zone or mapping.repeated_hour)
    return unix_s, [
        None if np.isnan(at_s) else str(utc(at_s) if fixed else utc(shown_s).replace(tzinfo=None))
        for at_s, shown_s, fixed in zip(unix_s, clock_s, is_fixed, strict=True)
    ]


def _spans(columns: Columns) -> list[str | None]:
    if not (key := next((key for key in SPANS if key in columns), None)):
        return []
    column = columns.pop(key)
    spans = [cell and cell.lower() + SPANS[key] for cell in column.text().to_pylist()]
    for at, stated in enumerate(spans):
        try:
            span_s(stated or "0 s")
        except ValueError as error:
            raise column.error(at, f"is no span of time. {error}.") from error
    return spans


def _with_choices_apart(column: Column) -> Column:
    """Qualtrics writes the choices 1 and 3 as "1,3", which must not be read as a decimal number."""
    cells = column.text().to_pylist()
    apart = [cell.replace(",", " ") if re.fullmatch(r"\d+(,\d+)+", cell or "") else cell for cell in cells]
    return replace(column, cells=pa.array(apart, pa.string()), decimal_comma=False)


def _wide_questions(columns: Columns) -> Iterator[Question]:
    return ((key, column, range(len(column.rows))) for key, column in columns.items())


def _long_questions(cells: Cells, columns: Columns) -> Iterator[Question]:
    questions, given = take(columns, *QUESTION), take(columns, *ANSWER)
    assert questions and given
    keys = np.array([column_key(cell or "") for cell in questions.text().to_pylist()])
    if (unnamed := (keys == "") & pd.notna(given.text().to_pylist())).any():
        raise questions.error(int(unnamed.argmax()), "is empty. Fill it in.")
    if unread := [repr(column.name) for column in columns.values() if len(column.text().drop_null())]:
        cells.notes.append(f"{cells.label}: these columns were not read: {', '.join(unread)}.")
    for key in dict.fromkeys(keys.tolist()):
        own = np.flatnonzero(keys == key)
        yield key, replace(given, rows=given.rows[own], cells=given.cells.take(own)), own.tolist()


def _answers(questions: Iterator[Question], count: int) -> tuple[list[Row], list[str]]:
    """Each row's answers, and the questions that are too private to keep."""
    answers: list[Row] = [{} for _ in range(count)]
    private = []
    for key, column, places in questions:
        if (_IDENTIFIES.fullmatch(key) and not _is_scale(column)) or holds_point(column):
            private.append(key)
        else:
            kept, written = without_written_positions(column)
            private += written
            for at, text in _as_texts(key, kept):
                answers[places[at]][_question(key)] = text
    return answers, private


def _is_scale(column: Column) -> bool:
    """A question called "phone" may ask whether the walker was using one."""
    return bool(matching(column, r"(?i)\d{0,2}|yes|no").all())


def _as_texts(key: str, column: Column) -> Iterator[tuple[int, str]]:
    values = answers_in(key, column)
    for at in np.flatnonzero(pd.notna(values)).tolist():
        yield at, values[at] if values.dtype == object else f"{values[at] + 0:.12g}"


def _question(key: str) -> str:
    """A study's sheets give some headings a meaning of their own."""
    return f"{key}_noted" if key in _TAKEN else key


def _join_neighbours(rows: dict[int, Row], unix_s: Floats, answers: list[Row]) -> None:
    """Answers to different questions in quick succession are one report, at the time of the first."""
    first, last, asked = -1, -1, set[str]()
    for at in sorted(rows, key=lambda at: (rows[at]["participant"].casefold(), unix_s[at])):
        row = rows[at]
        if (
            first >= 0
            and row["participant"].casefold() == rows[first]["participant"].casefold()
            and row.get("describes") == rows[first].get("describes")
            and (
                unix_s[at] == unix_s[last]
                or (unix_s[at] - unix_s[last] <= _ONE_REPORT_S and asked.isdisjoint(answers[at]))
            )
        ):
            row |= {key: rows[first][key] for key in ("time", "lon", "lat") if key in rows[first]}
        else:
            first, asked = at, set()
        last = at
        asked.update(answers[at])
