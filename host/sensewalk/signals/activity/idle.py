"""When a sensor lay idle. A device takes 40 s or more to be sure of it, and the host can look back."""

import numpy as np
from numpy.typing import NDArray

from sensewalk.recording import Floats
from sensewalk.signals.flags import runs

Flags = NDArray[np.bool_]

_SAMPLE_S = 30  # of an idle stretch, which shows what this sensor's noise is like
_MARGIN = 1.5
_ROUNDING_G = 0.001
_SETTLING_G = 0.005  # from one second to the next; a device that has been put down settles and cools
_QUIET_G = 0.004  # the noise of a good sensor. Breathing and fidgeting exceed it sooner or later
_SHORTEST_QUIET_S = 5
_LONGEST_QUIET_S = 210  # in a longer recording the model has had time for its own verdict
_FLAT = np.cos(np.radians(6))  # leaves room for a sensor's offsets and a phone's camera
_NOISE_G = 0.010  # that of a cheap sensor
_SHORTEST_END_S = 10


def idle_seconds(not_worn: Flags, mean_g: Floats, deviation_g: Floats) -> Flags:
    """Extend each stretch that a model found not worn back to the sensor's last movement.

    Parameters
    ----------
    not_worn
        The model's verdict on each second.
    mean_g, deviation_g
        Each second's mean on the three axes, and its largest standard deviation. They are NaN in gaps.

    Returns
    -------
    numpy.ndarray
        Whether each second is idle. All are if a short recording shows only noise from start to end. So
        are those in which a sensor lay on its face for 10 s or more at the start or the end.

    Examples
    --------
    >>> noise_g = np.array([0.2, 0.002, 0.002, 0.002])
    >>> idle_seconds(np.array([False, False, False, True]), np.zeros((4, 3)), noise_g).tolist()
    [False, True, True, True]
    """
    recorded = np.isfinite(deviation_g)
    seconds, change_g = np.flatnonzero(recorded), np.zeros(len(recorded))
    change_g[seconds[:-1]] = np.abs(np.diff(mean_g[seconds], axis=0)).max(axis=1)  # across gaps too
    is_quiet = not ((deviation_g > _QUIET_G) | (change_g > _SETTLING_G)).any()
    if is_quiet and _SHORTEST_QUIET_S <= recorded.sum() <= _LONGEST_QUIET_S:
        return recorded | not_worn
    idle, earliest = not_worn.copy(), 0
    for start, stop in zip(*runs(not_worn), strict=True):
        sample = slice(start, max(start + 1, min(stop - 1, start + _SAMPLE_S)))
        noise_g = _MARGIN * np.nan_to_num(deviation_g[sample]).max() + _ROUNDING_G
        before = slice(earliest, start)
        is_alike = (deviation_g[before] <= noise_g) & (change_g[before] <= max(noise_g, _SETTLING_G))
        idle[before] = np.logical_and.accumulate((is_alike | ~recorded[before])[::-1])[::-1] & is_alike
        earliest = stop
    for inwards in (seconds, seconds[::-1]):
        idle[inwards[: _flat_start_s(mean_g[inwards], deviation_g[inwards])]] = True
    return idle


def is_vertical(gravity: Floats) -> Flags:
    """Whether each of a sensor's axes is vertical, as one is when a device lies on a face or an edge."""
    return np.asarray(np.abs(gravity) > _FLAT * np.linalg.norm(gravity))


def _flat_start_s(mean_g: Floats, deviation_g: Floats) -> int:
    """For how long a sensor lies on its face from the first second on, and shows only an even noise."""
    if len(mean_g) < _SHORTEST_END_S:
        return 0
    resting_g, noise_g = np.median(mean_g[:_SHORTEST_END_S], axis=0), np.median(deviation_g[:_SHORTEST_END_S])
    if noise_g > _NOISE_G or not is_vertical(resting_g)[2]:  # x or y often is, on someone who stands
        return 0
    is_alike = deviation_g <= _MARGIN * noise_g + _ROUNDING_G
    is_alike &= np.abs(mean_g - resting_g).max(axis=1) <= noise_g + _ROUNDING_G
    length_s = int(np.logical_and.accumulate(is_alike).sum())
    return length_s if length_s >= _SHORTEST_END_S else 0
