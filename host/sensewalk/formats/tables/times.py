"""Dates and clock times as people and programs write them."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sensewalk.errors import InputError
from sensewalk.formats.tables.column import Column
from sensewalk.support.zones import zone_named

DateOrder = Literal["day-first", "month-first"]
RepeatedHour = Literal["first", "second"]
Seconds = NDArray[np.float64]

DAY_S = 86_400
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MOMENT = (
    r"(?i)^(?P<date>.*?)[ T_,]*"
    r"(?:(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+)|:(?P<ms>\d+))?)?"
    r" ?(?P<half>[ap])?\.?(?:m\.?)? ?(?P<zone>Z|UTC|GMT)? ?(?P<offset>[-+]\d\d?:?(?:\d\d)?)?)?$"
)
_ZONE_IN_HEADING = re.compile(r"(?i)(?:(?<!o)UTC|GMT) ?([-+]\d\d?:?(?:\d\d)?)?")  # but not "outcome"
_ORDERS_IN_HEADING: dict[DateOrder, str] = {"day-first": r"dd\Wmm\Wyy", "month-first": r"mm\Wdd\Wyy"}


def utc(unix_s: float) -> datetime:
    return EPOCH + timedelta(seconds=float(unix_s))


@dataclass(frozen=True)
class ClockTimes:
    """Seconds since 1970 as the clock showed them, or since midnight where there is no date."""

    seconds: Seconds  # NaN where the cell is empty
    dated: NDArray[np.bool_]
    zoned: NDArray[np.bool_]  # the cell or the heading gave its offset, and `seconds` is UTC


def clock_times(column: Column, dates: DateOrder | None, remedy: Callable[[str], str]) -> ClockTimes:
    """Parse a whole column. `remedy` turns an option into the sentence that tells how to give it.

    The heading may give what the cells do not, as in "Time (UTC+2)" and "Time (DD/MM/YYYY hh:mm)".
    """
    stated = (order for order, form in _ORDERS_IN_HEADING.items() if re.search(form, column.name.lower()))
    times = _times_in_cells(column, dates or next(stated, None), remedy)
    if not (zone := _ZONE_IN_HEADING.search(column.name.replace("−", "-"))):
        return times
    seconds = np.where(times.zoned, times.seconds, times.seconds - _offset_s(zone[1] or ""))
    return replace(times, seconds=seconds, zoned=~np.isnan(seconds))


def _times_in_cells(column: Column, dates: DateOrder | None, remedy: Callable[[str], str]) -> ClockTimes:
    stamps = column.cells if pa.types.is_timestamp(column.cells.type) else None
    text: Any = column.text() if stamps is None else None
    for zone in (None, "UTC") if stamps is None else ():
        try:
            pc.cast(text[:1], pa.timestamp("ns", zone))  # fails sooner than the whole column would
            stamps = pc.cast(text, pa.timestamp("ns", zone))
            break
        except pa.ArrowInvalid:
            continue
    if stamps is None:
        return _spelled_times(column, text, dates, remedy)
    micros = stamps.cast(pa.timestamp("us", stamps.type.tz), safe=False).cast(pa.int64())
    everywhere = np.ones(len(stamps), bool)
    return ClockTimes(_floats(micros) / 1e6, everywhere, everywhere & bool(stamps.type.tz))


def _floats(array: Any) -> Seconds:
    return np.asarray(array.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))


def _spelled_times(
    column: Column, text: Any, dates: DateOrder | None, remedy: Callable[[str], str]
) -> ClockTimes:
    parts = pc.extract_regex(text.fill_null(""), _MOMENT)

    def number(name: str, prefix: str = "0") -> Seconds:
        return _floats(pc.binary_join_element_wise(prefix, parts.field(name), ""))

    def given(name: str) -> NDArray[np.bool_]:
        return np.asarray(pc.not_equal(parts.field(name), "").to_numpy(zero_copy_only=False))

    hour, minute, second = number("hour"), number("minute"), number("second")
    wrong = (hour > 24) | (minute > 59) | (second > 60) | ~_floats(parts.is_valid()).astype(bool)
    if wrong.any():
        raise column.error(int(wrong.argmax()), "is not a time. Write it as 14:05:00.")
    afternoon = _floats(pc.equal(pc.ascii_lower(parts.field("half")), "p"))
    hour = np.where(given("half"), hour % 12 + 12 * afternoon, hour)
    seconds = hour * 3600 + minute * 60 + second + number("fraction", "0.") + number("ms") / 1000

    # Dates and offsets repeat, so each distinct one is parsed once.
    days, offsets = parts.field("date").dictionary_encode(), parts.field("offset").dictionary_encode()
    day_at = days.indices.to_numpy()
    day_s = _days_s(days.dictionary.to_pylist(), dates, remedy, column, day_at)[day_at]
    seconds += day_s
    seconds -= np.array([_offset_s(o) for o in offsets.dictionary.to_pylist()])[offsets.indices.to_numpy()]
    seconds[~given("date") & ~given("hour")] = np.nan
    return ClockTimes(seconds, day_s != 0, given("zone") | given("offset"))


def _offset_s(offset: str) -> int:
    digits = offset[1:].replace(":", "")
    digits = digits.rjust(4, "0") if len(digits) > 2 else f"{digits:0>2}00"
    return (int(digits[:2]) * 3600 + int(digits[2:]) * 60) * (-1 if offset.startswith("-") else 1)


def _days_s(
    texts: list[str], dates: DateOrder | None, remedy: Callable[[str], str], column: Column, day_at: Any
) -> Seconds:
    """Each date's midnight. The order of day and month must be given, or be the only one that fits."""
    orders = [dates] if dates else ["day-first", "month-first"]
    readings = np.array([[_day_s(text, order == "day-first") for text in texts] for order in orders])
    fitting = readings[~np.isnan(readings).any(axis=1)]
    if not len(fitting):
        unread = np.isnan(readings[np.isnan(readings).sum(axis=1).argmin()])
        raise column.error(
            int(unread[day_at].argmax()), "is not a date or a time. Write it as 2024-03-25 14:05:00."
        )
    if (doubtful := fitting[0] != fitting[-1]).any():
        raise column.error(
            int(doubtful[day_at].argmax()),
            "could have the day or the month first. " + remedy("`dates='day-first'` (or month-first)"),
        )
    return np.asarray(fitting[0])


def _day_s(text: str, day_first: bool) -> float:
    if not text or re.fullmatch(r"0+\W0+\W\d+", text):  # a GPS logger's 0/0/2000, before its first fix
        return 0.0
    if ":" in text:
        return np.nan
    words = re.findall(r"\d+|[^\W\d]{3,}", text.lower())
    numbers = [word for word in words if word.isdecimal()]
    months = [_MONTHS.index(word[:3]) + 1 for word in words if word[:3] in _MONTHS]
    if len(numbers) == 2 and len(months) == 1:
        month = months[0]
        day, year = map(int, numbers[::-1] if len(numbers[0]) == 4 else numbers)
    elif len(numbers) != 3 or len(words) != 3:
        return np.nan
    elif len(numbers[0]) == 4:
        year, month, day = map(int, numbers)
    else:
        day, month, year = map(int, numbers)
        if not day_first and "." not in text:  # dates with points have the day first everywhere
            day, month = month, day
    is_short_year = year < 100 and all(len(number) < 4 for number in numbers)
    try:
        return datetime(year + 2000 * is_short_year, month, day, tzinfo=UTC).timestamp()
    except (ValueError, OverflowError):
        return np.nan


def local_to_unix(
    clock_s: Seconds,
    zone: str,
    repeated_hour: RepeatedHour | None,
    error: Callable[[int, str], InputError],
    remedy: Callable[[str], str],
    *,
    in_order: bool = False,
) -> Seconds:
    """Local clock readings as Unix time. Readings `in_order` show for themselves where clocks went back."""
    # Offsets change on whole quarter hours, so each quarter is looked up once.
    quarter_at, quarters = pd.factorize(np.nan_to_num(clock_s) // 900)
    place = zone_named(zone)
    clocks = [utc(quarter * 900).replace(tzinfo=place) for quarter in quarters]
    first_s, second_s = (
        np.array([(c.replace(fold=fold).utcoffset() or timedelta()).total_seconds() for c in clocks])[
            quarter_at
        ]
        for fold in (0, 1)
    )
    if (skipped := first_s < second_s).any():
        raise error(
            int(skipped.argmax()),
            f"does not exist in {zone}, as the clocks went forward. {remedy('`time_zone=ZONE`')}",
        )
    repeated = first_s > second_s
    second = np.full(len(clock_s), repeated_hour == "second")
    if repeated.any():
        went_back = np.cumsum(repeated & (np.diff(clock_s, prepend=clock_s[0]) < -60)) > 0
        if in_order and went_back.any():
            second = went_back
        elif in_order and not repeated[0] and repeated[-1] and not repeated_hour:
            second[:] = False  # it runs into the repeated hour
        elif in_order and repeated[0] and not repeated[-1] and not repeated_hour:
            second[:] = True  # it runs out of it
        elif not repeated_hour:
            raise error(
                int(repeated.argmax()),
                f"occurs twice in {zone}, as the clocks went back. "
                + remedy("`repeated_hour='first'` (or second)"),
            )
    return np.asarray(clock_s - np.where(second, second_s, first_s))


def across_midnight(clock_s: Seconds, dated: NDArray[np.bool_]) -> Seconds:
    """Put each reading that has no date on the day that keeps it nearest its neighbours."""
    if dated.all():
        return clock_s
    running_s = np.unwrap(clock_s % DAY_S, period=DAY_S)
    if not dated.any():
        return np.asarray(running_s)
    anchor = np.maximum.accumulate(np.where(dated, np.arange(len(dated)), dated.argmax()))
    return np.asarray(running_s + (clock_s - running_s)[anchor])
