"""What a table's columns can hold: each quantity's units, and the headings by which it is known."""

import math
import re
from dataclasses import dataclass, field

from sensewalk.formats.layout import column_key
from sensewalk.recording import UNITS
from sensewalk_edge.core.streams import STANDARD_GRAVITY_MS2


def unit_key(unit: str) -> str:
    """One spelling for each unit: 'm/s²', 'm/s^2' and 'M/(S^2)' all give 'ms2'."""
    return column_key(unit.replace("%", "pct")).replace("_", "")


@dataclass(frozen=True)
class Quantity:
    unit: str
    factors: dict[str, float]  # to `unit`, from each unit that a file may use
    headings: tuple[str, ...]  # patterns for a column's key, less its unit; best first; {} is the channel
    assumed: str = ""  # the unit where a file states none
    roles: dict[str, str] = field(default_factory=dict)  # of a quantity with several channels, to their names

    def factor(self, unit: str) -> float | None:
        return {unit_key(name): factor for name, factor in self.factors.items()}.get(unit_key(unit))


def _axes(prefix: str) -> dict[str, str]:
    return {f"{prefix}_{axis}": axis for axis in "xyz"}


_G = STANDARD_GRAVITY_MS2
_ACCELERATIONS = {"m/s2": 1, "g": _G, "mg": _G / 1000, "cm/s2": 0.01}
_TEMPERATURES = {"C": 1, "degC": 1, "degrees Celsius": 1, "F": 5 / 9, "degF": 5 / 9, "K": 1}
_DEGREES = {"deg": 1.0, "degrees": 1.0}
_RADIAN = math.pi / 180

ZERO_POINTS = {"f": 32.0, "degf": 32.0, "k": 273.15}  # subtracted before the factor
RESISTANCES = ("kohm", "kohms", "ohm", "ohms")  # their factor gives megaohms, whose inverse is µS
RAW = "raw"  # a converter's counts, which cannot be turned into a unit

# Axes with no more of a name than this are told apart by their unit, or by the file's name.
BARE_AXIS = "(attr_)?{}(_axis)?"

TIME = Quantity(
    "s",
    {"s": 1, "sec": 1, "seconds": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60, "days": 86_400},
    (
        "time(?=_s$)",
        "epoch?(?=_)|unix(_?time(stamp)?)?|.*_timestamp(sync)?_unix_cal",
        "time",
        "(attr_|date_?|local_?)?time(_?stamp)?(_utc)?|.*_timestamp(sync)?_(formattedunix_)?cal",
        "(seconds_)?elapsed(_time)?",
        "t|epoch",
        "date",
    ),
)

QUANTITIES = {
    "acceleration": Quantity(
        UNITS["acceleration"],
        _ACCELERATIONS,
        ("acc(el(eration|erometer)?)?_?{}", "gf{}", ".*_accel_wr_{}_cal", ".*_accel_ln_{}_cal", "a_?{}"),
        roles=_axes("acc"),
    ),
    "linear_acceleration": Quantity(
        "m/s²", _ACCELERATIONS, ("linear_?(acc(eleration)?)?_{}", "a{}"), "m/s2", _axes("linear")
    ),
    "gravity": Quantity("m/s²", _ACCELERATIONS, ("gravity_{}",), "m/s2", _axes("gravity")),
    "angular_velocity": Quantity(
        "rad/s",
        {"rad/s": 1, "deg/s": _RADIAN, "dps": _RADIAN},
        ("gyro(scope)?_?{}|w{}|.*_gyro_{}_cal",),
        roles=_axes("gyro"),
    ),
    "magnetic_field": Quantity(
        "µT", {"uT": 1, "T": 1e6}, ("mag(netic_field|netometer)?_{}|b{}",), roles=_axes("mag")
    ),
    "eda": Quantity(
        UNITS["eda"],
        {"uS": 1, "microsiemens": 1, "nS": 1e-3, "mS": 1e3, "S": 1e6, RAW: 1}
        | {"kohm": 1e-3, "kohms": 1e-3, "ohm": 1e-6, "ohms": 1e-6},
        ("eda|gsr|(skin_)?conductance|.*_gsr_skin_conductance_cal", ".*_gsr(_skin_resistance)?_cal"),
    ),
    "ppg": Quantity(UNITS["ppg"], {"a.u.": 1, "mV": 1, RAW: 1}, ("ppg|bvp|.*_ppg(_a\\d+)?_cal",), "a.u."),
    "skin_temperature": Quantity(
        UNITS["skin_temperature"], _TEMPERATURES, ("(.*_)?skin_temp(erature)?(_cal)?",), "C"
    ),
    "heart_rate": Quantity("bpm", {"bpm": 1}, ("heart_?rate|hr|.*_ppgtohr_cal",), "bpm"),
    "location": Quantity(UNITS["location"], _DEGREES, ("{}",), "deg", {"lon": "lon", "lat": "lat"}),
    "altitude": Quantity("m", {"m": 1, "ft": 0.3048}, ("altitude|height|elevation",)),
    "speed": Quantity("m/s", {"m/s": 1, "km/h": 1 / 3.6, "knots": 1852 / 3600}, ("speed|velocity",)),
    "course": Quantity("°", _DEGREES, ("course|bearing|direction",)),
    "sound_level": Quantity(UNITS["sound_level"], {"dB": 1, "dBA": 1}, ("sound(_pressure)?(_level)?",)),
    "dust": Quantity(UNITS["dust"], {"ug/m3": 1, "mg/m3": 1000}, ("dust",)),
    "air_temperature": Quantity(UNITS["air_temperature"], _TEMPERATURES, ("air_temp(erature)?",), "C"),
    "humidity": Quantity(UNITS["humidity"], {"%": 1}, ("(relative_)?humidity",), "%"),
    "illuminance": Quantity(UNITS["illuminance"], {"lx": 1, "lux": 1}, ("illuminance|light",)),
    "air_pressure": Quantity("hPa", {"hPa": 1, "mbar": 1, "kPa": 10, "Pa": 0.01}, ("(air_)?pressure|p",)),
}
LABELS = ("activity", "position", "phase", "label")  # each holds until it changes
CONSTANT_ROLES = ("participant", "recording", "sensor")  # a recording has one of each
TEXT_ROLES = ("date", "event", "device", *CONSTANT_ROLES, *LABELS)

_CHANNEL_HEADINGS = {"lon": "lon|long|lng|longitude", "lat": "lat|latitude"}


def roles_of(name: str) -> list[str]:
    """What a mapping calls the columns of a quantity."""
    return list(QUANTITIES[name].roles or [name])


ROLES = ("time", *(role for name in QUANTITIES for role in roles_of(name)), *TEXT_ROLES)


def unit_in_heading(key: str, quantity: Quantity) -> str:
    """The unit with which a column's key ends, as in 'x_m_s_2'; or else ""."""
    words = key.split("_")
    endings = ("".join(words[at:]) for at in range(1, len(words)))
    return next((ending for ending in endings if quantity.factor(ending)), "")


def heading_matches(key: str, pattern: str, channel: str, quantity: Quantity) -> bool:
    """Whether a column's key is the pattern, alone or followed by one of the quantity's units."""
    pattern = pattern.replace("{}", f"(?:{_CHANNEL_HEADINGS.get(channel, channel)})")
    found = re.fullmatch(f"(?:{pattern})(?:_(?P<unit>.+?))??", key)
    return bool(found and (not found["unit"] or quantity.factor(found["unit"])))
