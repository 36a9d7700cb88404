"""Checks that a table's numbers can be one device's, in the unit that it states or implies."""

import numpy as np
from numpy.typing import NDArray

from sensewalk.errors import InputError
from sensewalk.formats.mapping import Context
from sensewalk.recording import Floats, Mark, Stream
from sensewalk_edge.core.streams import STANDARD_GRAVITY_MS2

# The median of any real recording lies within these; otherwise, the unit that would explain it.
_MEDIANS = {
    "eda": (1e-4, 150.0, "nS"),
    "skin_temperature": (-20.0, 60.0, "F"),
    "air_temperature": (-90.0, 60.0, "F"),
    "humidity": (0.0, 101.0, "%"),
}
_SLOWEST_HZ = {"acceleration": 0.9, "ppg": 0.9, "eda": 0.01}
_FASTEST_HZ = 2100
_SAMPLED_BLOCKS = 400
_SHORTEST_WEARING_S = 2  # nobody moves a device from place to place this quickly, again and again
_SAVE_APART = "Save each device's rows in a file of its own."


class UnitError(InputError):
    """Numbers cannot be in the unit that they were taken to be in."""


def steady_acceleration(stream: Stream) -> float:
    """The size of what is left after averaging over 2 s: gravity, if it is there. NaN for a dead sensor."""
    rate_hz = _rate_hz(stream)
    size = int(np.clip(2 * rate_hz, 1, len(stream))) if rate_hz > 0 else len(stream)
    starts = np.unique(np.linspace(0, len(stream) - size, _SAMPLED_BLOCKS).astype(int))
    sizes = np.linalg.norm(stream.values[starts[:, None] + np.arange(size)].mean(axis=1), axis=1)
    return _median_of_live(sizes)


def has_gravity(stream: Stream, label: str, context: Context) -> bool:
    """Whether acceleration, supposedly in m/s², includes gravity. Another unit is an error."""
    steady = steady_acceleration(stream)
    if np.isnan(steady) or 4 <= steady <= 25:
        return True
    if steady < 0.7:
        return False
    if 1.4 < steady < 60:  # a guess at the unit, once followed, would pass this check and be wrong
        raise UnitError(
            f"{label}: gravity comes out as {steady:.3g} m/s² instead of 9.8, which fits none of m/s², g "
            "and mg. Convert the acceleration to one of those, with gravity included."
        )
    likely = "g" if steady < 4 else "m/s2" if steady < 30 * STANDARD_GRAVITY_MS2 else "mg"
    raise UnitError(
        f"{label}: gravity comes out as {steady:.3g} m/s² instead of 9.8, so the acceleration is in "
        f"another unit, perhaps {likely}. {context.remedy(f'--unit acceleration={likely}')}"
    )


def check_size(stream: Stream, label: str, context: Context) -> None:
    if stream.name in _MEDIANS:
        low, high, likely = _MEDIANS[stream.name]
        median = _median_of_live(stream.values[:: len(stream) // 10_000 + 1])
        if median < low or median > high:
            likely = "S" if stream.name == "eda" and 0 < median < low else likely
            if likely == "nS":  # these overlap, so naming one would steer people to a wrong result
                remedy = context.remedy("--unit eda=UNIT")
                raise UnitError(
                    f"{label}: eda comes out as about {median:.3g} µS, which cannot be, so it is in another "
                    f"unit: nS, kohm, ohm or raw (a converter's counts). {remedy}"
                )
            raise UnitError(
                f"{label}: {stream.name} comes out as about {median:.3g} {stream.unit}, which cannot be, so "
                f"it is in another unit, perhaps {likely}. {context.remedy(f'--unit {stream.name}={likely}')}"
            )


def check_degrees(lon_lat: Floats, label: str) -> None:
    """Places off the globe count as lost fixes, unless there are no others."""
    sizes = np.abs(lon_lat[np.isfinite(lon_lat).all(axis=1) & lon_lat.any(axis=1)])
    if len(sizes) and (sizes > (180, 90)).any(axis=1).all() and np.ptp(sizes, axis=0).any():
        raise InputError(
            f"{label} has no place on the globe. Check that longitude and latitude are not swapped, "
            "and convert them to decimal degrees."
        )


def check_rate(stream: Stream, label: str, context: Context) -> None:
    rate_hz = _rate_hz(stream)
    if stream.name in _SLOWEST_HZ and (rate_hz < _SLOWEST_HZ[stream.name] or rate_hz > _FASTEST_HZ):
        likely = "ms" if rate_hz < 1 else "s"
        raise UnitError(
            f"{label}: {stream.name} comes out at {rate_hz:.3g} samples a second, so the time is in "
            f"another unit, perhaps {likely}. {context.remedy(f'--unit time={likely}')}"
        )


def check_one_device(changes: list[tuple[int, str]], rows: NDArray[np.int32], name: str, label: str) -> None:
    """A table may join devices that measure different things. `changes` has the row where each takes over."""
    turns = np.unique(np.searchsorted([row for row, _ in changes], rows, "right"))
    named = ["", *(device.casefold() for _, device in changes)]
    if len(devices := sorted({named[turn] for turn in turns} - {""})) > 1:
        raise InputError(
            f"{label} holds {name} of more than one device ({', '.join(devices[:3])}). {_SAVE_APART}"
        )


def check_one_position(marks: list[Mark], label: str) -> None:
    worn = [mark for mark in marks if mark.kind == "position" and mark.text]
    places = list(dict.fromkeys(mark.text for mark in worn))
    returns_again_and_again = len(places) > 1 and len(worn) > 3 * len(places)
    if returns_again_and_again and np.median(np.diff([mark.time_s for mark in worn])) < _SHORTEST_WEARING_S:
        raise InputError(
            f"{label} holds the rows of several devices in turn ({', '.join(places[:3])}). {_SAVE_APART}"
        )


def check_one_accelerometer(stream: Stream, label: str) -> None:
    """With no column to say so, two devices show as rows that resemble the next but one, and not the next."""
    values = stream.values[:1000]
    if len(values) > 20 and _rate_hz(stream) > 10:  # any slower, and steps can alternate like this
        next_ms2, next_but_one_ms2 = (
            _median_of_live(np.abs(values[lag:] - values[:-lag]).sum(axis=1)) for lag in (1, 2)
        )
        if next_ms2 > max(2, 3 * np.nan_to_num(next_but_one_ms2)):
            raise InputError(
                f"{label}: the acceleration jumps to and fro from row to row, so it seems to hold the rows "
                f"of two devices in turn. {_SAVE_APART}"
            )


def _rate_hz(stream: Stream) -> float:
    """Steps are taken ten at a time, as some loggers stamp their samples in bursts."""
    time_s = stream.time_s[:10_000]
    lag = min(10, len(time_s) - 1)
    return float(lag / np.median(time_s[lag:] - time_s[:-lag])) if lag > 0 else np.nan


def _median_of_live(values: Floats) -> float:
    live = values[np.isfinite(values) & (values != 0)]
    return float(np.median(live)) if len(live) else np.nan
