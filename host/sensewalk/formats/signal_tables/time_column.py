"""A table's time column: seconds on a counter, Unix time in any unit, or dates and clock times."""

from dataclasses import replace
from datetime import datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sensewalk.errors import InputError
from sensewalk.formats.mapping import Context, Mapping
from sensewalk.formats.quantities import TIME, unit_key, units_option
from sensewalk.formats.tables.column import Column
from sensewalk.formats.tables.layout import column_key
from sensewalk.formats.tables.times import DAY_S, Seconds, across_midnight, clock_times, local_to_unix, utc

_UNIX_YEARS_S = (6.3e8, 4.2e9)  # 1990 to 2103; no counter of seconds gets this far
_SPREADSHEET_1970 = 25_569  # in days

POLAR_CLOCK = "sensor_timestamp_ns"
POLAR_EPOCH_S = 946_684_800  # its sensors count from the year 2000, in the local time to which they were set


def is_clock_text(column: Column) -> bool | None:
    """Whether a column holds dates or clock times rather than numbers; None while it is empty."""
    if not column.is_text:
        return bool(pa.types.is_temporal(column.cells.type))
    first = replace(column, cells=column.cells[:100]).text().drop_null()
    return bool(pc.match_substring_regex(first, r"\d:\d|\d[-/]\w+[-/]\d")[0].as_py()) if len(first) else None


def with_dates(times: Column, dates: Column) -> Column:
    """A column of clock times, with the date from another column before each."""
    day = pc.replace_substring_regex(dates.text(), r"[ T]00:00:00(\.0+)?$", "").fill_null("")
    # A receiver writes a day and month of zero until its first fix.
    day = pc.replace_substring_regex(day, r"^(0+[-/.]0+[-/.]\d+|\d+[-/.]0+[-/.]0+)$", "")
    has_date = pc.match_substring_regex(times.text(), r"\d[ T]+\d+:")
    both = pc.binary_join_element_wise(day, times.text(), " ")
    return replace(times, cells=pc.if_else(has_date, times.text(), both))


def local_start(clock_s: float, mapping: Mapping, context: Context, notes: list[str]) -> datetime | None:
    """The moment at which a local clock showed `clock_s`; None, with a note, if its zone is not known."""
    shown = f"{utc(clock_s):%F %T}"
    if not (zone := context.zone(mapping)):
        notes.append(
            f"{context.path} was recorded at {shown} but does not state the time zone. "
            + context.remedy("`time_zone=ZONE`")
        )
        return None

    def error(_at: int, problem: str) -> InputError:
        return InputError(f"{context.path} was recorded at {shown}, which {problem}")

    return utc(local_to_unix(np.array([clock_s]), zone, mapping.repeated_hour, error, context.remedy)[0])


class TimeColumn:
    """Takes the column a batch at a time, then works out what its readings mean."""

    def __init__(self, label: str, name: str, mapping: Mapping, context: Context) -> None:
        self.notes: list[str] = []
        self._label, self._name, self._mapping, self._context = label, name, mapping, context
        self._is_clock: bool | None = None
        self._zoned = False
        self._dated: list[NDArray[np.bool_]] = []

    def parse(self, column: Column, dates: Column | None) -> Seconds:
        if self._is_clock is None:
            self._is_clock = is_clock_text(column)
        if not self._is_clock:
            return column.numbers()
        column = with_dates(column, dates) if dates else column
        times = clock_times(column, self._mapping.dates, self._context.remedy)
        given = ~np.isnan(times.seconds)
        if times.zoned[given].any():
            self._zoned = True
            if (unzoned := given & ~times.zoned).any():
                raise column.error(int(unzoned.argmax()), "has no offset from UTC, unlike others. Add it.")
        self._dated.append(times.dated[given])
        return times.seconds

    def resolve(self, readings: Seconds, rows: NDArray[np.int32]) -> tuple[Seconds, datetime | None]:
        """Seconds, and the moment from which they count if that is known. `readings` is overwritten."""
        if self._is_clock:
            dated = np.concatenate(self._dated)
            readings = across_midnight(readings, dated)
            return self._from_clock(readings, rows) if dated.any() else (readings - readings[0], None)
        first = float(readings[0])
        if column_key(self._name) == POLAR_CLOCK and first > 5e17:  # any less, and it counts from a start
            clock_s = first / 1e9 + POLAR_EPOCH_S + self._context.clock_behind.total_seconds()
            return (readings - first) / 1e9, local_start(clock_s, self._mapping, self._context, self.notes)
        unit = self._mapping.units.get("time") or self._evident_unit(readings)
        factor = TIME.factor(unit) or 1.0
        if unit_key(unit) == "days" and first > _SPREADSHEET_1970:
            return self._from_clock(np.round((readings - _SPREADSHEET_1970) * DAY_S, 4), rows)
        is_unix = _UNIX_YEARS_S[0] < first * factor < _UNIX_YEARS_S[1]
        if is_unix:
            readings -= first  # before scaling, which would lose digits
        if factor != 1:
            readings /= round(1 / factor) if factor < 1 else 1 / factor
        return readings, utc(first * factor) if is_unix else None

    def _evident_unit(self, readings: Seconds) -> str:
        for unit in ("s", "ms", "us", "ns"):
            if _UNIX_YEARS_S[0] < readings[0] * TIME.factors[unit] < _UNIX_YEARS_S[1]:
                return unit
        # Steps this small would be thousands of samples a second in any finer unit.
        step = abs(readings[-1] - readings[0]) / max(1, len(readings) - 1)
        if 4e-4 < step < 0.4 or len(readings) < 2:
            return "s"
        # The likeliest unit comes first. A wave is sampled many times a second, and the rest more seldom.
        is_wave = bool({"acc_x", "linear_x", "gyro_x", "ppg", "ecg", "eda"} & set(self._mapping.columns))
        longest_s = 1.5 if is_wave else 90
        units = sorted(["s", "ms", "us", "ns"], key=lambda unit: step * TIME.factors[unit] > longest_s)
        units = ["days", "min", *units] if step <= 4e-4 else [*units, "min", "days"]
        raise InputError(
            f"{self._label} does not say what unit its column {self._name} is in. In {units[0]}, its rows "
            f"would be {step * TIME.factors[units[0]]:.3g} s apart. "
            + self._context.remedy(units_option("time", units))
        )

    def _from_clock(self, clock_s: Seconds, rows: NDArray[np.int32]) -> tuple[Seconds, datetime | None]:
        zone = "UTC" if self._zoned else self._context.zone(self._mapping)
        if not zone:
            self.notes.append(
                f"{self._label} gives clock times with no time zone, so its start is unknown. "
                + self._context.remedy("`time_zone=ZONE`")
            )
        elif zone != "UTC":

            def error(at: int, problem: str) -> InputError:
                return InputError(f"{self._label}, row {rows[at]}: {utc(clock_s[at]):%F %T} {problem}")

            repeated_hour, remedy = self._mapping.repeated_hour, self._context.remedy
            clock_s = local_to_unix(clock_s, zone, repeated_hour, error, remedy, in_order=True)
        return np.round(clock_s - clock_s[0], 6), utc(clock_s[0]) if zone else None
