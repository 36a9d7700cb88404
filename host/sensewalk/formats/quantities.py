"""What a table's columns can hold: each quantity's units, and the headings by which it is known."""

import math
import re
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from sensewalk.formats.tables.layout import column_key
from sensewalk.measures import MEASURES
from sensewalk.measures.table import RAW, RAW_RESISTANCE

# Recorders and meters spell units out. Both sides are keys.
_UNIT_SPELLINGS = {
    "volts?": "v",
    "m(illi)?volts?": "mv",
    "(u|micro)volts?": "uv",
    "(u|micro)(siemens?|mhos?)": "us",
    "kilo?ohms?": "kohm",
    "(deg(rees?)?|grad|o)?c(el[cs]ius)?": "c",
    "(deg(rees?)?|o)?f(ahrenheit)?": "f",
    "(beats|b)(per)?min(ute)?": "bpm",
    "m(illi)?sec(ond)?s?": "ms",
    "sec(ond)?s?": "s",
    "percent|(pct)?rh": "pct",
    "met(er|re)s?": "m",
    "met(er|re)s?(per)?s(ec(ond)?)?": "ms",
    "msec2": "ms2",
    "degsec": "degs",
    "kph|kmhr": "kmh",
}


@lru_cache(maxsize=1024)
def unit_key(unit: str) -> str:
    """One spelling for each unit: 'm/s²', 'm/s^2' and 'M/(SEC^2)' all give 'ms2'."""
    key = column_key(unit.replace("%", "pct")).replace("_", "")
    return next((new for old, new in _UNIT_SPELLINGS.items() if re.fullmatch(old, key)), key)


@dataclass(frozen=True)
class Quantity:
    unit: str
    factors: dict[str, float]  # to `unit`, from each unit that a file may use
    headings: tuple[str, ...]  # patterns for a column's key, less its unit; best first; {} is the channel
    assumed: str = ""  # the unit where a file states none
    roles: dict[str, str] = field(default_factory=dict)  # of a quantity with several channels, to their names
    usual: tuple[float, float] = (-math.inf, math.inf)  # the median of any real recording lies within these

    @cached_property
    def _factors_by_key(self) -> dict[str, float]:
        return {unit_key(name): factor for name, factor in self.factors.items()}

    def factor(self, unit: str) -> float | None:
        return self._factors_by_key.get(unit_key(unit))

    @cached_property
    def units(self) -> list[str]:
        """One spelling of each unit that has a scale."""
        by_meaning: dict[object, str] = {}
        for name, factor in self.factors.items():
            if (key := unit_key(name)) not in UNSCALED:
                by_meaning.setdefault((factor, ZERO_POINTS.get(key), key in RESISTANCES), name)
        return list(by_meaning.values())

    def converted(self, values: Any, unit: str) -> Any:
        """From `unit` to the usual one. An array is overwritten."""
        key = unit_key(unit)
        if key in ZERO_POINTS:
            values -= ZERO_POINTS[key]
        if (factor := self.factor(unit) or 1) != 1:
            values *= factor
        return 1 / np.where(values > 0, values, np.nan) if key in RESISTANCES else values

    def as_written(self, value: float, unit: str) -> float:
        """Undoes `converted`."""
        key = unit_key(unit)
        return (1 / value if key in RESISTANCES else value) / (self.factor(unit) or 1) + ZERO_POINTS.get(
            key, 0
        )


_WIDE_BRACKETS = str.maketrans("\uff08\uff09", "()")  # as East Asian keyboards type them
ZERO_POINTS = {"f": 32.0, "k": 273.15}  # subtracted before the factor
RESISTANCES = ("kohm", "kohms", "ohm", "ohms", "rawresistance")  # as megaohms, their inverse is µS
UNSCALED = ("raw", "rawresistance")

# Axes with no more of a name than this are told apart by their unit, or by the file's name.
BARE_AXIS = "(attr_)?{}(_axis)?"

TIME = Quantity(
    "s",
    {
        "s": 1,
        "ms": 1e-3,
        "us": 1e-6,
        "ns": 1e-9,
        "min": 60,
        "days": 86_400,
    },
    (
        "time(?=_s$)",
        "epoch?(?=_)|unix(_?time(stamp)?)?|timestamp_unix|.*_timestamp(sync)?_unix_cal",
        "time",
        "(attr_|date_?|local_?)?time(_?stamp)?(_utc)?|.*_timestamp(sync)?_(formattedunix_)?cal",
        "(seconds_)?elapsed(_time)?",
        "t|epoch",
        "date",
    ),
)

QUANTITIES = {
    name: Quantity(measure.unit, files.units, files.headings, files.assumed_unit, files.roles, files.usual)
    for name, measure in MEASURES.streams.items()
    if (files := measure.in_files)
}
LABELS = ("activity", "position", "phase", "label")  # each holds until it changes
CONSTANT_ROLES = ("participant", "recording", "sensor")  # a recording has one of each
TEXT_ROLES = ("date", "event", "device", *CONSTANT_ROLES, *LABELS)

_CHANNEL_HEADINGS = {"lon": "lon|long|lng|longitude", "lat": "lat|latitude"}


def roles_of(name: str) -> list[str]:
    """What a mapping calls the columns of a quantity."""
    return list(QUANTITIES[name].roles or [name]) if name in QUANTITIES else [name]


ROLES = ("time", *(role for name in QUANTITIES for role in roles_of(name)), *TEXT_ROLES)


def units_option(name: str, units: list[str]) -> str:
    """For a message: the option that gives the first of `units`, and then the others."""
    return f"`units={ {name: units[0]} }`" + (f" (or {', '.join(units[1:])})" if units[1:] else "")


def unit_option(name: str, level: float) -> str:
    """The option of `sensewalk map` with the units in which a median reading could be real; or else ""."""
    quantity = QUANTITIES[name]
    low, high = (0.005, 100) if name == "eda" else quantity.usual
    units = [unit for unit in quantity.units if low <= quantity.converted(level, unit) <= high]
    if name != "eda":
        return units_option(name, units) if units else ""
    if not units or (level > 60 and level == round(level)):  # as a converter's counts are
        return units_option(name, [RAW, RAW_RESISTANCE, *(unit for unit in units if unit != "uS")])
    if len(units) > 1 and units[0] != "uS":  # to name one would steer people to a wrong result
        return f"`units={{'eda': UNIT}}` (one of {', '.join([*units, RAW])})"
    return units_option(name, [*units, RAW])


def title_and_unit(heading: str) -> tuple[str, str]:
    """'Pollen (grains/m3)' gives 'Pollen' and 'grains/m3'."""
    found = re.fullmatch(r"([^(\[]+)[(\[]([^()\[\]]+)[)\]]\s*", heading.translate(_WIDE_BRACKETS))
    return (found[1].strip(), found[2].strip()) if found else (heading.strip(), "")


def unit_in_heading(key: str, quantity: Quantity) -> str:
    """The unit with which a column's key ends, as in 'x_m_s_2'; or else ""."""
    words = key.split("_")
    endings = ("".join(words[at:]) for at in range(1, len(words)))
    return next((ending for ending in endings if quantity.factor(ending)), "")


def for_channel(pattern: str, channel: str) -> str:
    """A pattern for headings, with the names of one channel in place of its {}."""
    return pattern.replace("{}", f"(?:{_CHANNEL_HEADINGS.get(channel, channel)})")


def heading_matches(key: str, pattern: str, channel: str, quantity: Quantity) -> bool:
    """Whether a column's key is the pattern, alone or followed by one of the quantity's units."""
    pattern = for_channel(pattern, channel)
    found = re.fullmatch(f"(?:{pattern})(?:_(?P<unit>.+?))??", key)
    return bool(found and (not found["unit"] or quantity.factor(found["unit"])))
