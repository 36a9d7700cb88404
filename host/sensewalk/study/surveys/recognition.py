"""Tells a table of self-reports from a recording, a label sheet and a participant list."""

import re
from collections.abc import Collection
from itertools import islice

import numpy as np
import pandas as pd

from sensewalk.errors import InputError
from sensewalk.formats.mapping import Context
from sensewalk.formats.quantities import QUANTITIES, roles_of
from sensewalk.formats.signal_tables.headings import complete_mapping
from sensewalk.formats.source import File
from sensewalk.formats.tables.cells import Cells
from sensewalk.formats.tables.column import Column
from sensewalk.formats.tables.table import joined
from sensewalk.measures.circumplex import ATTRIBUTES
from sensewalk.study.sheets.headings import CHECKPOINT_HEADINGS, LABEL_HEADINGS, START_HEADINGS
from sensewalk.study.surveys.layouts import PARTICIPANT, TIME, TOOL_HEADINGS, matching, take, tool_of
from sensewalk.study.surveys.positions import OF_A_FIX, coordinate_pairs
from sensewalk.study.surveys.survey_table import ANSWER, QUESTION, SPANS

_USUAL_QUESTIONS = (
    *ATTRIBUTES,
    *("valence", "arousal", "dominance", "stress", "mood", "affect", "happy", "happiness", "anxiety"),
    *("comfort", "safe", "safety", "annoyance", "thermal_sensation", "thermal_comfort"),
)
_SCALE_POINT = r"([-+−]?(\d|10)([.,]0+)?|(?i:na|n/a))?"
_DAY = r"\d{1,4}[-./]\d\d?[-./]\d{1,4}|4\d{4}[.,]\d+"  # a date alone, or a spreadsheet's count of days
_SHORTEST_INTERVAL_S = 20  # nobody answers the same questions more often, and most loggers are faster
_FEWEST_TICKS = 10


def open_survey(
    file: File, context: Context, declared: Collection[str], *, is_assigned: bool
) -> Cells | None:
    """The table, if it holds self-reports. Only its first rows are read.

    `declared` are the questions that the study knows. A table that `is_assigned` need not name anyone.
    """
    mapped = [name for mapping in context.mappings for name in mapping.columns.values()]
    try:
        cells = Cells(file, [*PARTICIPANT, *TIME, *TOOL_HEADINGS, *mapped])
        is_survey = tool_of(cells.keys) or _holds_answers(cells, file, context, declared, is_assigned)
    except InputError:
        return None  # the reader of recordings will say what is wrong with it
    return cells if is_survey else None


def _holds_answers(
    cells: Cells, file: File, context: Context, declared: Collection[str], is_assigned: bool
) -> bool:
    given = context.mapping(cells.keys)
    roles = {
        cells.find(given.columns[role]): role for role in ("participant", "time") if role in given.columns
    }
    keys = [roles.get(at, key) for at, key in enumerate(cells.keys)]
    held = set(keys)
    if given.measures or not held & {*TIME, "date"} or not (is_assigned or held.intersection(PARTICIPANT)):
        return False
    if held.intersection(CHECKPOINT_HEADINGS) or (
        held.intersection(START_HEADINGS) and held.intersection(LABEL_HEADINGS)
    ):
        return False
    mapping = complete_mapping(cells, file.name, given, context.declared)
    signals = [
        cells.place(mapping.columns[role])
        for name in QUANTITIES
        for role in roles_of(name)
        if role in mapping.columns and name != "location"
    ]
    signals = [at for at in signals if not re.fullmatch(OF_A_FIX, keys[at])]
    first_row = [*cells.layout.first_row, *[""] * len(keys)]
    if mapping.measures or not all(re.fullmatch(_SCALE_POINT, first_row[at]) for at in signals):
        return False
    # A last line with no line end comes as a batch of its own.
    if not (batches := list(islice(cells.batches(range(len(keys))), 2))):
        return False
    batch = joined(batches)
    # A question may be called "light" or "wind", but it is answered on a scale.
    if not all(matching(batch[at], _SCALE_POINT).all() for at in signals):
        return False

    columns = {key: column for key, column in zip(keys, batch, strict=True) if len(column.text().drop_null())}
    people, time = take(columns, *PARTICIPANT), take(columns, "time", *TIME, "date")
    position = [key for pair in coordinate_pairs(keys) for key in pair]
    others = {
        key: column
        for key, column in columns.items()
        if key not in (*position, "date") and not re.fullmatch(OF_A_FIX, key)
    }
    if not time or not others:
        return False
    is_long = bool(held.intersection(QUESTION) and held.intersection(ANSWER))
    if not held.isdisjoint(declared) or (is_long and any(key.startswith("question") for key in held)):
        return True
    who = people.text().to_pylist() if people else [""] * len(time.rows)
    if not matching(time, r".*\d:\d\d.*|\d{10}(\d{3})?([.,]\d+)?").any():
        # These are taken for self-reports only so that the message says what their times lack.
        is_repeated = people and len(set(who)) < len(who) and not signals
        return bool(is_repeated and held.intersection(_USUAL_QUESTIONS) and matching(time, _DAY).any())
    series = pd.DataFrame({"who": who, "time_s": _rough_seconds(time)}).dropna(subset="time_s").fillna("")
    if is_long:
        series["question"] = pd.Series(
            next(columns[key] for key in QUESTION if key in columns).text().to_pylist()
        )
    intervals_s = (
        series.groupby([name for name in series if name != "time_s"])["time_s"].diff().abs().dropna()
    )
    if intervals_s.median() < _SHORTEST_INTERVAL_S:
        return False
    if not held.isdisjoint([*_USUAL_QUESTIONS, *SPANS]):
        return True
    if signals and len(signals) == len(others):
        return False
    if not people and len(intervals_s) >= _FEWEST_TICKS and intervals_s.nunique() == 1:
        return False  # only a logger is so punctual
    if people and not position:
        return is_long or bool(series["who"].duplicated().any())  # or else it lists the participants
    return any(matching(column, _SCALE_POINT).all() for column in others.values())


def _rough_seconds(time: Column) -> pd.Series:
    """Good enough for intervals, and without the questions that a date's spelling can raise."""
    cells = pd.Series(time.text().to_pylist()[:2000], dtype="str")
    clock = cells.str.extract(r"(\d{1,2}):(\d\d)(?::(\d\d))?").astype(float)
    unix = pd.to_numeric(cells.str.extract(r"^(\d{10})")[0])
    day = pd.factorize(cells.str.replace(r"\d{1,2}:\d\d.*", "", regex=True))[0]
    seconds = 86_400 * day + 3600 * clock[0] + 60 * clock[1] + clock[2].fillna(0)
    return pd.Series(np.where(unix.notna(), unix, seconds)).reindex(range(len(time.rows)))
