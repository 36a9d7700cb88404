"""Finds the windows in which each kind of event begins."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from sensewalk.analyses.urban.lookup import NO, YES, find_column, named_column, text_of
from sensewalk.errors import InputError

MARK_COLUMN = "event_mark"
SOUND_JUMP_DB = 10  # about twice as loud
SOUND_BEFORE_S = 30
MOST_MARK_TEXTS = 5
_FEWEST_MARKS = 5  # with one text, for that text to be an event of its own

# The events that have names, and the column that each needs.
NAMED = {"mark": MARK_COLUMN, "crossing": "way_kind", "park": "in_green", "sound": "sound_level_db"}
_RULES = {"crossing": ("crossing a road", "way_kind=crossing"), "park": ("entering a park", "in_green>0.5")}
# Many maps draw a crossing only as a point on the road, with no way across it.
_CROSSING_AS_A_POINT = ("reaching a crossing", "crossings_nearby>0")
_COMPARISONS = {"=": np.equal, ">": np.greater, "<": np.less, ">=": np.greater_equal, "<=": np.less_equal}


def find_onsets(
    source: pd.DataFrame, timeline: pd.DataFrame, window_s: float, wanted: Sequence[str]
) -> dict[str, pd.Series]:
    """For each kind of event, by its title, whether it begins in each window.

    `timeline` has the rows of `source` in order of walk and time. With nothing `wanted`, the result has
    every named kind that occurs.
    """
    source, walk = source.loc[timeline.index], timeline["walk"]
    onsets: dict[str, pd.Series] = {}
    for name in wanted or [name for name, column in NAMED.items() if find_column(source, [column])]:
        key = name.casefold()
        if key in NAMED and not find_column(source, [NAMED[key]]):
            raise InputError(f"The event '{key}' needs a column {NAMED[key]}, which the windows do not have.")
        if key == "mark":
            onsets |= _marks(text_of(source, named_column(source, MARK_COLUMN)))
        elif key == "sound":
            level_db = _numbers(source, named_column(source, NAMED[key]))
            count = max(round(SOUND_BEFORE_S / window_s), 1)
            usual_db = level_db.groupby(walk).transform(lambda own: own.shift().rolling(count).median())  # noqa: B023
            is_loud = (level_db - usual_db >= SOUND_JUMP_DB).astype(float).where(usual_db.notna())
            onsets["a jump in sound"] = _begins(is_loud, walk)
        else:
            title, rule = _RULES.get(key, (name, name))
            if key == "crossing" and not _holds(source, rule).any() and "crossings_nearby" in source:
                title, rule = _CROSSING_AS_A_POINT
            onsets[title] = _begins(_holds(source, rule), walk)
    return {title: begins for title, begins in onsets.items() if wanted or begins.any()}


def _marks(texts: pd.Series) -> dict[str, pd.Series]:
    """All marks together, and those of each text that is frequent."""
    texts = texts.str.casefold().str.strip()
    counts = texts[texts != ""].value_counts().sort_index().sort_values(ascending=False, kind="stable")
    frequent = counts.index[counts >= _FEWEST_MARKS][:MOST_MARK_TEXTS] if len(counts) > 1 else []
    return {"a mark": texts != "", **{f"the mark '{text}'": texts == text for text in frequent}}


def _holds(source: pd.DataFrame, rule: str) -> pd.Series:
    """1 where COLUMN, COLUMN=VALUE, COLUMN>NUMBER or COLUMN<NUMBER holds, and missing where it is unknown."""
    parts = [rule] if rule in source else re.split(r"\s*([<>=]=|[=<>])\s*", rule.strip(), maxsplit=1)
    column, sign, value = (*parts, "", "")[:3]
    column, sign = named_column(source, column), sign.replace("==", "=")
    text = text_of(source, column).str.casefold().str.strip()
    if not sign:
        return ((text != "") & ~text.str.fullmatch(NO)).astype(float)
    if sign == "=" and not pd.api.types.is_any_real_numeric_dtype(source[column]):
        value = value.strip("'\"").casefold()
        spellings = next((each for each in (YES, NO) if re.fullmatch(each, value)), re.escape(value))
        is_yes_or_no = text.isin(["", "true", "false", "yes", "no"]).all()
        return (text.str.fullmatch(spellings) if is_yes_or_no else text == value).astype(float)
    try:
        limit = float(value.replace(",", "."))
    except ValueError:
        raise InputError(f"In the event '{rule}', {value!r} is not a number.") from None
    numbers = _numbers(source, column)
    holds = _COMPARISONS[sign](numbers, limit)
    return pd.Series(holds).astype(float).where(numbers.notna())


def _numbers(source: pd.DataFrame, column: str) -> pd.Series:
    if not pd.api.types.is_numeric_dtype(source[column]):
        raise InputError(f"{column} holds text, so it cannot be compared with a number.")
    return source[column].astype(float)


def _begins(holds: pd.Series, walk: pd.Series) -> pd.Series:
    return (holds == 1) & (holds.groupby(walk).shift() == 0)
