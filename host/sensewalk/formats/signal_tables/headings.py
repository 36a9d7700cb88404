"""Works out a table's mapping from its headings, as the apps write them and as people do."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from sensewalk.errors import InputError
from sensewalk.formats.mapping import Mapping
from sensewalk.formats.quantities import (
    BARE_AXIS,
    QUANTITIES,
    TEXT_ROLES,
    TIME,
    Quantity,
    heading_matches,
    roles_of,
    title_and_unit,
    unit_in_heading,
)
from sensewalk.formats.tables.cells import Cells
from sensewalk.formats.tables.layout import column_key
from sensewalk.measures import MEASURES, Kind, Measure

# What points out the header row under a title.
COMMON_HEADINGS = (
    "time_s",
    "time",
    "timestamp",
    "attr_time",
    "epoch_ms",
    "acc_x",
    "eda_us",
    "ppg",
    "ecg",
    "ecg_mv",
    "lat",
    "rr_ms",
)

# Apps that write bare x, y and z name the sensor in the file's name.
_SENSOR_IN_FILE_NAME = {
    "linear_acceleration": r"(?<![a-z])linear[ _-]?acc",
    "gravity": r"^gravity|metawear.*_gravity|(?<!with)[ _-]gravity\.",
    "angular_velocity": r"^gyro|(?<![a-z])gyroscope|^polar.*_gyro\.",
    "magnetic_field": r"^magnet|(?<![a-z])magnetometer|^polar.*_magn\.",
}

# What makers write round a signal's name, or in place of the usual one, as patterns for a column's key.
_MAKERS_SPELLINGS = {
    r"^ch_\d+_|_lgr_s_n_.*": "",  # a HOBO logger's channel and serial number
    "_gsr_conductance_cal$": "_gsr_skin_conductance_cal",  # Shimmer's
    r"_ecgtohr(_\w+)?_cal$": "_ppgtohr_cal",
    r"_ecg_ibi(_\w+)?_cal$": "_ppg_ibi_cal",
}
_DATE_AND_TIME = re.compile(r"\d+[-/.]\w+[-/.]\d+[ T,]+\d\d?:\d\d")

# Units that an app's documents give and its headings do not, by the key of a quantity's first column.
_IMPLIED_UNITS = {"gfx": "g", "wx": "rad/s", "bx": "uT", "attr_x": "m/s2"}


def table_format(keys: list[str]) -> str:
    known = {
        "RealWorld": "attr_x" in keys,
        "MetaWear": "elapsed_s" in keys and any(key.startswith("epoc") for key in keys),
        "Shimmer": any(key.endswith("_cal") and "timestamp" in key for key in keys),
        "Physics Toolbox": "time" in keys and any(re.match("gfx|wx$|at(_|$)", key) for key in keys),
        "Sensor Logger": keys[:2] == ["time", "seconds_elapsed"],
        "phyphox": keys[0] == "time_s" and any(re.search("x_(m_s_2|rad_s|ut)$", key) for key in keys),
    }
    return next((name for name, matches in known.items() if matches), "table")


def _written_unit(cells: Cells, at: int, quantity: Quantity) -> str:
    return unit_in_heading(_usual_key(cells.keys[at]), quantity) or cells.layout.units[at]


@lru_cache(maxsize=1024)
def _usual_key(key: str) -> str:
    for spelling, usual in _MAKERS_SPELLINGS.items():
        key = re.sub(spelling, usual, key)
    return key


def _dated_column(cells: Cells, free: list[int]) -> int | None:
    """The one column that is headed as a time and holds a date with one, as "FORMATTED DATE_TIME" does."""
    first_row = dict(enumerate(cells.layout.first_row))
    dated = [at for at in free if "time" in cells.keys[at] and _DATE_AND_TIME.match(first_row.get(at, ""))]
    is_of_people = any(re.match("participant|subject|walker", key) for key in cells.keys)
    return dated[0] if len(dated) == 1 and not is_of_people else None


def _unit_of_beats(cells: Cells, at: int) -> str:
    """Seconds and milliseconds cannot be confused, and a breathing rate, which is also RR, fits neither."""
    quantity = QUANTITIES["beat_interval"]
    try:
        values = next((column.numbers() for [column] in cells.batches([at])), np.empty(0))
    except InputError:
        return ""
    level, (low, high) = np.median(given) if len(given := values[values > 0]) else 0, quantity.usual
    return next((unit for unit in quantity.units if low <= quantity.converted(level, unit) <= high), "")


def _check_one_unit(cells: Cells, names: list[str], quantity: Quantity) -> None:
    factors = {quantity.factor(_written_unit(cells, cells.place(name), quantity)) for name in names}
    if len(factors - {None}) > 1:
        raise InputError(f"{cells.label} gives {', '.join(names)} in different units. Convert them to one.")


def complete_mapping(
    cells: Cells, file_name: str, given: Mapping, declared: Sequence[Measure] = ()
) -> Mapping:
    """`given`, with the columns and units that the headings make plain."""
    columns, units = dict(given.columns), dict(given.units)
    taken = set(map(cells.place, columns.values()))
    free = [at for at in range(len(cells.names)) if at not in taken]

    keys = list(map(_usual_key, cells.keys))

    def stated_unit(at: int, quantity: Quantity) -> str:
        unit = _written_unit(cells, at, quantity)
        if "°" in cells.names[at] and not unit and quantity.factor("deg"):
            return "deg"
        if not unit and quantity is QUANTITIES["beat_interval"]:
            return _unit_of_beats(cells, at)
        implied = _IMPLIED_UNITS.get(cells.keys[at], "")
        if len(quantity.roles) == 3 and table_format(cells.keys) == "Sensor Logger":
            implied = quantity.unit
        return unit or (implied if quantity.factor(implied) else quantity.assumed)

    def claim(name: str, quantity: Quantity, patterns: tuple[str, ...], *, needs_unit: bool) -> None:
        roles = quantity.roles or {name: ""}
        for pattern in patterns if not any(role in columns for role in roles) else ():
            found = {
                role: next((at for at in free if heading_matches(keys[at], pattern, c, quantity)), None)
                for role, c in roles.items()
            }
            places = [at for at in found.values() if at is not None]
            if len(places) < len(roles) and not (places and cells.keys[places[0]].startswith("acc_")):
                continue
            unit = stated_unit(places[0], quantity)
            if not quantity.factor(unit) and (needs_unit or (unit and pattern == BARE_AXIS)):
                continue
            for role, at in found.items():
                if at is not None and cells.find(cells.names[at]) == at:
                    columns[role] = cells.names[at]
                    free.remove(at)
            return

    if not given.rate_hz:
        claim("time", TIME, TIME.headings, needs_unit=False)
        if "time" not in columns and (dated := _dated_column(cells, free)) is not None:
            columns["time"] = cells.names[dated]
            free.remove(dated)
    named = next((s for s, pattern in _SENSOR_IN_FILE_NAME.items() if re.search(pattern, file_name)), None)
    toolbox = table_format(cells.keys) == "Physics Toolbox"
    for name, quantity in QUANTITIES.items():
        patterns = quantity.headings
        if name == "acceleration" and toolbox:
            patterns = ("gf{}",)  # Physics Toolbox's ax has no gravity in it
        elif name == "acceleration" and named in ("linear_acceleration", "gravity"):
            patterns = ("acc_{}", "gf{}")  # phyphox heads these sensors' columns Acceleration too
        elif name == named:
            patterns = (*patterns, "acceleration_{}")
        if name == named or (not named and name in ("acceleration", "angular_velocity", "magnetic_field")):
            patterns = (*patterns, BARE_AXIS)
        # A main signal with no unit is asked about; a lesser one is left out.
        claim(name, quantity, patterns, needs_unit=name not in ("acceleration", "eda", *units))
    # A bare "Temperature" is the air's in a weather meter's table. Beside the body's signals it may not be.
    held = [MEASURES.streams[name] for name in QUANTITIES if roles_of(name)[0] in columns]
    if all(m.kind != Kind.BODY for m in held) and any(m.group == "weather" for m in held):
        claim(
            "air_temperature", QUANTITIES["air_temperature"], ("temp(erature)?|t_?a(ir)?",), needs_unit=True
        )
    own = dict(given.measures)
    by_name = {
        key: at for at in free for key in (column_key(title_and_unit(cells.names[at])[0]), cells.keys[at])
    }
    for measure in declared:
        if measure.name in by_name and measure.name not in columns:
            columns[measure.name], own[measure.name] = cells.names[by_name[measure.name]], measure.kind.value
    for name in own:
        place = cells.place(columns[name])
        if written := title_and_unit(cells.names[place])[1] or cells.layout.units[place]:
            units[name] = units.get(name, written) if given.file else written
    for role in TEXT_ROLES:
        if role not in columns and (at := cells.find(role)) in free:
            columns[role] = cells.names[at]
    for at in free:
        if cells.keys[at].endswith("_event_marker_cal"):  # Shimmer's
            columns.setdefault("event", cells.names[at])

    for name, quantity in {"time": TIME, **QUANTITIES}.items():
        roles = list(quantity.roles or [name])
        if any(role in columns for role in roles):
            if absent := [role for role in roles if role not in columns]:
                raise InputError(
                    f"{cells.label} has no column for {' or '.join(absent)}, and {name} needs "
                    f"{', '.join(roles_of(name))}. Export it again with all of them."
                )
            at = cells.place(columns[roles[0]])
            if not given.file and quantity.factor(_written_unit(cells, at, quantity)):
                units.pop(name, None)  # that another file's heading lied is no reason to doubt this one's
            if name not in units:
                _check_one_unit(cells, [columns[role] for role in roles], quantity)
            unit = units.get(name) or stated_unit(at, quantity)
            if quantity.factor(unit):
                units[name] = unit
    return given.updated(Mapping(columns=columns, units=units, measures=own))
