"""Beats from the intervals that a chest strap or a wristband has timed itself."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.ndimage import median_filter

from sensewalk.errors import InputError
from sensewalk.recording import Floats, Stream
from sensewalk.signals.pulse.beats import MAX_JUMP, in_streaks

_POSSIBLE_S = (0.25, 2.0)
_NEIGHBOURS = 11
# How far an interval may lie from its neighbours' median follows the wearer's own variability, over as many
# beats and by the same factor as in Lipponen and Tarvainen (2019).
_SPREAD_BEATS = 91
_SPREADS = 5.2
_WIDEST_JUMP = 0.35
_SMALLEST_ECTOPIC = 0.08  # of the usual interval
_MISSED_BEATS = 1.7  # of the interval over _SPREAD_BEATS: the strap finds only every other beat for a while
_MIN_GAP_S = 0.15
_CLOCK_ERROR = 0.003  # allowed between the strap's clock and that of the stamps
_FIRST_DELAY_S = 10


def beats_of_intervals(intervals: Stream, source: str) -> pd.DataFrame:
    """`time_s`, and `interval_ms` since the beat before, which is NaN around an ectopic or a missed beat."""
    known = np.isfinite(intervals.values) & (intervals.values > 0)
    stamp_s, interval_s = intervals.time_s[known], intervals.values[known].astype(float)
    if len(interval_s) < 2:
        raise InputError(f"{source} has almost no beat intervals, so there is no heart rate.")
    _check_listed_once(stamp_s, interval_s, source)
    # A phone stamps an interval when it arrives. Lateness that is never made up means that beats were lost.
    elapsed_s = interval_s.cumsum()
    lost_s = np.minimum.accumulate((stamp_s - elapsed_s)[::-1])[::-1]
    opens = np.diff(lost_s, prepend=-np.inf) > _MIN_GAP_S
    firsts = np.flatnonzero(opens)
    end_s = elapsed_s + lost_s

    # Each run gets the beat that begins it, with nothing known of the interval before.
    beat_s = np.insert(end_s, firsts, (end_s - interval_s)[firsts])
    clean_s = _without_ectopic(np.insert(interval_s, firsts, np.nan), np.ones(len(beat_s), bool))
    return pd.DataFrame({"time_s": beat_s, "interval_ms": 1000 * clean_s})


def _check_listed_once(stamp_s: Floats, interval_s: Floats, source: str) -> None:
    """Repeated or skipped intervals would pass for neighbours, and a surplus would shift every beat."""
    steps_s = np.diff(stamp_s)
    step_s = float(np.median(steps_s))
    is_on_grid = len(steps_s) >= _SPREAD_BEATS and np.mean(np.abs(steps_s - step_s) < 0.02 * step_s) > 0.99
    if is_on_grid and abs(interval_s.mean() - step_s) > 0.02 * step_s:
        raise InputError(
            f"{source} has a beat interval every {step_s:.3g} s, and not one for each beat, so it cannot "
            "show the variability. Export the list of all intervals."
        )
    if interval_s[1:].sum() > (1 + _CLOCK_ERROR) * np.ptp(stamp_s) + _FIRST_DELAY_S:
        raise InputError(
            f"The beat intervals in {source} add up to {interval_s.sum():.0f} s, but its times span "
            f"{np.ptp(stamp_s):.0f} s. Check that every interval is listed once, and check the unit: "
            "Bluetooth straps count in 1/1024 s."
        )


def normal_intervals(beat_s: Floats, normal_shape: NDArray[np.bool_]) -> Floats:
    """Each beat's interval in seconds, or NaN around a beat that is early, missed or of an odd shape."""
    return _without_ectopic(np.diff(beat_s, prepend=np.nan), normal_shape)


def _without_ectopic(interval_s: Floats, normal_shape: NDArray[np.bool_]) -> Floats:
    usual_s = _running_median(interval_s, _NEIGHBOURS)
    deviation = interval_s / usual_s - 1
    allowed = (_SPREADS * _running_median(np.abs(deviation), _SPREAD_BEATS)).clip(MAX_JUMP, _WIDEST_JUMP)
    is_early = (deviation < -allowed) | _is_short_then_long(interval_s, usual_s)
    normal = normal_shape & ~is_early  # an early beat spoils the pause after it too
    longest_s = np.minimum(_POSSIBLE_S[1], _MISSED_BEATS * _running_median(interval_s, _SPREAD_BEATS))
    possible = (usual_s >= _POSSIBLE_S[0]) & (usual_s <= longest_s)
    good = normal & np.roll(normal, 1) & possible & (deviation <= allowed)
    return np.where(in_streaks(good), interval_s, np.nan)


def _is_short_then_long(interval_s: Floats, usual_s: Floats) -> NDArray[np.bool_]:
    """A walker's heart is so steady that a beat only a tenth early would multiply the RMSSD."""
    change_s = np.diff(interval_s, prepend=np.nan)
    sudden_s = np.maximum(
        _SPREADS * _running_median(np.abs(change_s), _SPREAD_BEATS), _SMALLEST_ECTOPIC * usual_s
    )
    fall_s, rise_s = -change_s, np.roll(change_s, -1)
    return np.asarray((fall_s + rise_s > 2 * sudden_s) & (np.minimum(fall_s, rise_s) > sudden_s / 2))


def _running_median(values: Floats, count: int) -> Floats:
    """Of the values that are known, and NaN at the others."""
    known, medians = np.isfinite(values), np.full(len(values), np.nan)
    if known.any():
        medians[known] = median_filter(values[known], min(count, known.sum()), mode="mirror")
    return medians
