"""Beats, and which of them can be trusted to time the heart."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.ndimage import median_filter, uniform_filter1d

from sensewalk.recording import Floats, Stream
from sensewalk.signals.even_runs import band_passed, even_runs
from sensewalk.signals.pulse.rate import WINDOW_S
from sensewalk.signals.pulse.sample_times import evenly_timed
from sensewalk.signals.pulse.variability import span_sums
from sensewalk_edge.core.jit import compiled

BAND_HZ = (0.7, 3.5)  # the time-perception paper's
_DETAIL_HZ = (0.7, 5.0)  # in which a peak is moved less by the humps and beats beside it
_TIP_REACH = 0.15  # in beats
_BLUNT_GAIN = 1.15  # in clean beats, for which the blunter turns are timed instead
_TOP_RATE_HZ = 128
_MAX_HOLE_S = 0.3
_MIN_RUN_S = 4.0
_SHAPE_POINTS = np.linspace(-0.5, 0.5, 12)  # in beats, around a peak
_NEIGHBOURS = 9
_MIN_CORRELATION = 0.9  # correlation of a beat with its neighbours' mean
_MAX_SIZE_RATIO = 2.0  # of a beat to its neighbours' median, either way
_MAX_DEVIATION = 0.3  # of an interval from the tracked rate
MAX_JUMP = 0.2  # of an interval from its neighbours' median
_MAX_MOTION_MS2 = 0.5  # standard deviation over 2 s; more shifts the peaks even where they look fine
_MIN_STREAK = 3  # noise makes a good-looking interval now and then, but seldom several in a row

_RHYTHM_BEATS = 24
_RHYTHM_REACH_S = 30
_LATEST_HUMP_S = 0.55
_MAX_STEADY_SHARE = 0.4  # of the intervals' standard deviation, which chance seldom gives
_MIN_LIMP_S = 0.015  # beats of two sizes, or coarse sampling, move peaks by less
_MAX_ZIGZAG = 0.1  # by which every other fast beat may be the higher


def find_beats(ppg: Stream, acceleration: Stream | None, rates: pd.DataFrame) -> pd.DataFrame:
    """`time_s`, and `interval_ms` since the beat before, which is NaN unless both are clean.

    `rates` is from `track_rate`. There are no beats where it has found no pulse.
    """
    found = rates[rates["heart_rate_bpm"].notna()]
    middle_s = ((found["start_s"] + found["end_s"]) / 2).to_numpy()
    period_s = 60 / found["heart_rate_bpm"].to_numpy()
    rate_hz, runs = even_runs(evenly_timed(ppg), _MAX_HOLE_S, _TOP_RATE_HZ)
    disturbed_s = _disturbed_times(ppg, acceleration)
    detail_hz = _DETAIL_HZ[0], min(_DETAIL_HZ[1], 0.4 * rate_hz)
    crests, troughs = [np.empty((0, 2))], [np.empty((0, 2))]
    pointedness = 0.0  # of the crests, less that of the troughs
    for start_s, values in runs:
        if len(values) < _MIN_RUN_S * rate_hz or found.empty:
            continue
        wave, detail = band_passed(values, rate_hz, [(BAND_HZ, 3), (detail_hz, 2)])
        expected_s = np.interp(start_s + np.arange(len(wave)) / rate_hz, middle_s, period_s)
        pointedness += _pointedness(detail, rate_hz)
        sides = [_peaks(sign * wave, sign * detail, expected_s * rate_hz) for sign in (1, -1)]
        # Fast beats that zigzag, at their crests or their troughs, may be a slower pulse and its second hump.
        turns = [np.rint(peaks).astype(int) for peaks, _ in sides]
        zigzag = np.sort(np.concatenate([at[_zigzagging(detail[at])] for at in turns]))
        zigzag_s = start_s + zigzag[expected_s[zigzag] < _LATEST_HUMP_S] / rate_hz
        for parts, (peaks, like_others) in zip((crests, troughs), sides, strict=True):
            beat_s = start_s + peaks / rate_hz
            tracked = _near(beat_s, middle_s, WINDOW_S / 2)
            doubtful = _near(beat_s, disturbed_s, _MAX_HOLE_S) | _near(beat_s, zigzag_s, _LATEST_HUMP_S)
            clean = like_others & tracked & ~doubtful
            interval_s = _clean_intervals(beat_s, clean, expected_s[peaks.astype(int)])
            parts.append(np.column_stack([beat_s, 1000 * interval_s])[tracked])
    # Sensors differ in which way up the wave is, and in which of its turns is the sharper.
    by_crest, by_trough = (
        pd.DataFrame(np.concatenate(parts), columns=["time_s", "interval_ms"]) for parts in (crests, troughs)
    )
    sharp, blunt = (by_crest, by_trough) if pointedness >= 0 else (by_trough, by_crest)
    return blunt if blunt["interval_ms"].count() > _BLUNT_GAIN * sharp["interval_ms"].count() else sharp


def doubled(beats: pd.DataFrame, rates: pd.DataFrame) -> NDArray[np.bool_]:
    """Whether, in each window, every other beat is only the second hump of the one before.

    A hump keeps its delay, so that every other interval is far steadier than the intervals as a whole.
    """
    if len(beats) <= _RHYTHM_BEATS:
        return np.zeros(len(rates), bool)
    time_s = beats["time_s"].to_numpy()
    interval_s = pd.Series(np.diff(time_s, prepend=np.nan))
    around = interval_s.rolling(_RHYTHM_BEATS, center=True)
    alternate_s = interval_s.groupby(interval_s.index % 2).rolling(_RHYTHM_BEATS // 2, center=True).std()
    steadier_s = alternate_s.droplevel(0).sort_index().rolling(2).min()
    limping = (steadier_s < _MAX_STEADY_SHARE * around.std()) & (around.std() > _MIN_LIMP_S)
    start_s, end_s, rate_bpm = rates[["start_s", "end_s", "heart_rate_bpm"]].to_numpy().T
    moving = rates["moving"].to_numpy(bool)  # a stride makes beats limp too
    still = ~_near(time_s, (start_s + end_s)[moving] / 2, WINDOW_S)
    judged = (limping & still).where(around.mean() < _LATEST_HUMP_S).to_numpy(float)
    count, limps = span_sums(time_s, judged, start_s - _RHYTHM_REACH_S, end_s + _RHYTHM_REACH_S)
    twice: NDArray[np.bool_] = (rate_bpm > 60 / _LATEST_HUMP_S) & (limps > count / 3) & ~moving
    return twice


def _pointedness(detail: Floats, rate_hz: float) -> float:
    """The 2 s pieces that reach further up than down, less the others. A burst has only its own votes."""
    size = round(2 * rate_hz)
    pieces = detail[: len(detail) // size * size].reshape(-1, size)
    return float(np.sign(pieces.max(axis=1) + pieces.min(axis=1)).sum())


@compiled
def _highest_in_reach(wave: Floats, period: Floats) -> NDArray[np.int64]:
    """The maxima with no higher one within 0.6 of a period, which drops the dicrotic wave."""
    maxima = np.flatnonzero((wave[1:-1] > wave[:-2]) & (wave[1:-1] >= wave[2:])) + 1
    kept = np.ones(len(maxima), np.bool_)
    for first in range(len(maxima)):
        second = first + 1
        while second < len(maxima) and maxima[second] - maxima[first] < 0.6 * period[maxima[first]]:
            kept[first if wave[maxima[second]] > wave[maxima[first]] else second] = False
            second += 1
    return maxima[kept]


@compiled
def _tips(detail: Floats, at: NDArray[np.int64], period: Floats) -> Floats:
    """The highest point near each peak, between samples."""
    tips = np.empty(len(at))
    for beat, peak in enumerate(at):
        width = int(_TIP_REACH * period[peak]) + 1
        first = max(peak - width, 1)
        tip = first + detail[first : min(peak + width + 1, len(detail) - 1)].argmax()
        tips[beat] = parabolic_peak(detail, tip)
    return tips


@compiled
def parabolic_peak(wave: Floats, at: np.intp) -> float:
    """The vertex of the parabola through a local maximum and its two neighbours, in samples."""
    rise, fall = max(wave[at] - wave[at - 1], 0.0), max(wave[at] - wave[at + 1], 0.0)
    return float(at + ((rise - fall) / (2 * (rise + fall)) if rise + fall else 0.0))


def _peaks(wave: Floats, detail: Floats, period: Floats) -> tuple[Floats, NDArray[np.bool_]]:
    """Each beat's place in samples, and whether it has the shape and size of its neighbours."""
    at = _highest_in_reach(wave, period)
    peaks = _tips(detail, at, period)
    shapes = np.interp(peaks[:, None] + period[at, None] * _SHAPE_POINTS, np.arange(len(wave)), wave)
    shapes -= shapes.mean(axis=1, keepdims=True)
    size = np.linalg.norm(shapes, axis=1)
    shapes /= size[:, None]
    usual = uniform_filter1d(shapes, _NEIGHBOURS, axis=0)
    correlation = (shapes * usual).sum(axis=1) / np.linalg.norm(usual, axis=1)
    ratio = size / median_filter(size, _NEIGHBOURS)
    inside = (peaks > period[at] / 2) & (peaks < len(wave) - period[at] / 2)
    return peaks, inside & (correlation >= _MIN_CORRELATION) & (
        np.maximum(ratio, 1 / ratio) <= _MAX_SIZE_RATIO
    )


def _zigzagging(heights: Floats) -> NDArray[np.bool_]:
    """Whether the peaks around each one are high and low by turns."""
    change = np.diff(heights, prepend=heights[:1]) * (-1) ** np.arange(len(heights))
    usual = uniform_filter1d(np.abs(heights), _RHYTHM_BEATS)
    zigzag: NDArray[np.bool_] = np.abs(uniform_filter1d(change, _RHYTHM_BEATS)) > _MAX_ZIGZAG * usual
    return zigzag


def _clean_intervals(beat_s: Floats, clean: NDArray[np.bool_], expected_s: Floats) -> Floats:
    """Each beat's interval, or NaN where it or a beat at either end of it cannot be trusted."""
    interval_s = np.diff(beat_s, prepend=-np.inf)
    good = clean & np.roll(clean, 1) & (np.abs(interval_s / expected_s - 1) <= _MAX_DEVIATION)
    usual_s = median_filter(np.where(good, interval_s, expected_s), 5)
    good &= np.abs(interval_s / usual_s - 1) <= MAX_JUMP
    return np.where(in_streaks(good), interval_s, np.nan)


def in_streaks(good: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The good intervals that are one of several in a row."""
    streak = np.cumsum(~good)
    kept: NDArray[np.bool_] = good & (np.bincount(streak, good)[streak] >= _MIN_STREAK)
    return kept


def _disturbed_times(ppg: Stream, acceleration: Stream | None) -> Floats:
    """Moments of motion, and the edges of holes that were bridged."""
    time_s = ppg.time_s[np.isfinite(ppg.values.reshape(len(ppg), -1)[:, 0])]
    holes = np.flatnonzero(np.diff(time_s) > max(2.5 / ppg.rate_hz, 0.05))
    moments = [time_s[holes], time_s[holes + 1]]
    if acceleration is not None and acceleration.rate_hz > 1:
        width = round(2 * acceleration.rate_hz)
        present = np.isfinite(acceleration.values.sum(axis=1))
        axes = acceleration.values[present].T.astype(float, order="C")
        axes = uniform_filter1d(axes, max(1, round(0.1 * acceleration.rate_hz)))  # the sensor's own noise
        means = uniform_filter1d(axes, width)
        variance = uniform_filter1d((axes**2).sum(axis=0), width) - (means**2).sum(axis=0)
        moments.append(acceleration.time_s[present][variance > _MAX_MOTION_MS2**2])
    return np.sort(np.concatenate(moments))


def _near(time_s: Floats, moments_s: Floats, reach_s: float) -> NDArray[np.bool_]:
    return np.searchsorted(moments_s, time_s - reach_s) < np.searchsorted(moments_s, time_s + reach_s)
