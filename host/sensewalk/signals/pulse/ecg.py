"""Beats from an electrocardiogram (ECG).

QRS complexes are found with the two moving averages of Elgendi, "Fast QRS detection with an optimized
knowledge-based method", PLoS ONE 8 (2013). Each is then compared with the wearer's usual complex.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.ndimage import median_filter, percentile_filter

from sensewalk.recording import Floats, Stream
from sensewalk.signals.pulse.beats import parabolic_peak
from sensewalk.signals.pulse.intervals import normal_intervals
from sensewalk.signals.pulse.sample_times import evenly_timed
from sensewalk_edge.core.jit import compiled

Places = NDArray[np.int64]
Flags = NDArray[np.bool_]

# At this rate, means of six and of five samples cancel mains hum of 50 and 60 Hz, overtones and all.
_RATE_HZ = 300
_PIECE_S = 300  # the usual complex is learnt anew for each piece, as posture changes it
_OVERLAP_S = 10
_MAX_HOLE_S = 0.025

# These count samples at _RATE_HZ.
_SLOW_WAVE = 21  # less its mean over so many, the ECG loses its baseline and most of its T waves
_QRS = 29  # Elgendi's 97 ms
_BEAT = 183  # and 611 ms
_LEVEL_STEP = 150
_SHAPE_REACH = 36
_TIP_REACH = 18
_REFRACTORY = 66

_OFFSET = 0.08  # Elgendi's: the share of the usual energy by which a complex must stand out
_LEVEL_STEPS = 21  # the usual energy is their median, so that one jolt hides no beats
_ALIASING_HZ = 160  # a slower sensor folds the hum to about 40 or 80 Hz
_EXAMPLES = 96
_ALIKE = 0.95  # correlation of two complexes of one kind
_MIN_CORRELATION = 0.85  # correlation of a normal complex with the usual one
_MIN_SIZE = 0.4  # of the complexes around it; less is a P or T wave
_MIN_CONTRAST = 4.0  # of the complexes' height to what lies between them; noise has about 2.5
_MIN_REGULAR_CONTRAST = 2.5  # where they are all alike: a fast heart's T waves fill the time between them
_ROOM_FOR_A_BEAT = 1.4  # in usual intervals


def beats_of_ecg(ecg: Stream) -> pd.DataFrame:
    """Find the beats in the first lead of an ECG.

    Parameters
    ----------
    ecg : Stream
        In any unit, and either way up.

    Returns
    -------
    DataFrame
        `time_s`, and `interval_ms` since the beat before, which is NaN unless both beats are normal.
    """
    pieces = [np.empty((0, 2))]
    for start_s in np.arange(ecg.time_s[0], ecg.time_s[-1], _PIECE_S):
        piece = ecg.between(start_s - _OVERLAP_S, start_s + _PIECE_S + _OVERLAP_S)
        if piece.duration_s > 1:
            beats = _beats(evenly_timed(piece))
            pieces.append(beats[(beats[:, 0] >= start_s) & (beats[:, 0] < start_s + _PIECE_S)])
    return pd.DataFrame(np.concatenate(pieces), columns=["time_s", "interval_ms"])


def _beats(ecg: Stream) -> Floats:
    lead = ecg.values.reshape(len(ecg), -1)[:, 0]
    even, holes = _on_grid(*(np.require(each, float, ["C", "W"]) for each in (ecg.time_s, lead)))
    if len(ecg) / ecg.duration_s < _ALIASING_HZ:
        even = _moving_mean(even, 7)
    wave = _qrs_band(even)
    energy = wave * wave
    over_beat = _moving_mean(energy, _BEAT)
    # The second term is above what the running sums leave behind where the signal is flat.
    offset = (
        _OFFSET * median_filter(over_beat[::_LEVEL_STEP], _LEVEL_STEPS, mode="mirror") + 1e-9 * energy.mean()
    )
    at = _complexes(energy, over_beat, offset)
    if len(at) < 3:
        return np.empty((0, 2))
    upright, usual = _usual_complex(wave, at)
    places, correlation, size, background = _compared(upright, at, usual)

    large = size >= _MIN_SIZE * percentile_filter(size, 70, 9, mode="mirror")
    kept = np.flatnonzero(large)[_best_in_reach(places[large], correlation[large])]
    places, correlation, size, background = places[kept], correlation[kept], size[kept], background[kept]
    contrast, usual_likeness = (
        median_filter(each, 9, mode="mirror") for each in (size / background, correlation)
    )
    stands_out = contrast >= np.where(usual_likeness >= _ALIKE, _MIN_REGULAR_CONTRAST, _MIN_CONTRAST)
    near_hole = np.searchsorted(holes, places - _QRS) < np.searchsorted(holes, places + _QRS)
    normal = (correlation >= _MIN_CORRELATION) & stands_out & ~near_hole
    if normal.sum() < 3:
        return np.empty((0, 2))
    is_beat = normal | (stands_out & _has_room(places, normal))
    beat_s = ecg.time_s[0] + places[is_beat] / _RATE_HZ
    return np.column_stack([beat_s, 1000 * normal_intervals(beat_s, normal[is_beat])])


def _has_room(places: Floats, normal: Flags) -> Flags:
    """Whether a beat is missing between the normal beats around each place. If not, an odd shape is noise."""
    intervals = np.diff(places[normal])
    roomy = intervals > _ROOM_FOR_A_BEAT * median_filter(intervals, 11, mode="mirror")
    has_room: Flags = np.pad(roomy, 1)[normal.cumsum()]
    return has_room


def _usual_complex(wave: Floats, at: Places) -> tuple[Floats, Floats]:
    """The wave, inverted if needed so that the most frequent complex points up, and that complex's mean."""
    at = at[:: len(at) // _EXAMPLES + 1]
    shapes = wave[at[:, None] + np.arange(-_SHAPE_REACH, _SHAPE_REACH + 1)]
    sizes = np.linalg.norm(shapes, axis=1)
    shapes /= sizes[:, None]
    alike = shapes @ shapes.T >= _ALIKE
    # T waves may be as many and as alike, but are smaller.
    usual = shapes[alike[(alike @ sizes.argsort().argsort()).argmax()]].mean(axis=0)
    sign = np.sign(usual[_SHAPE_REACH])
    return sign * wave, sign * usual / np.linalg.norm(usual)


@compiled
def _on_grid(time_s: Floats, values: Floats) -> tuple[Floats, Places]:
    """The signal's mean in each step of an even grid, and the steps that fall into a hole."""
    even = np.zeros(int((time_s[-1] - time_s[0]) * _RATE_HZ))
    in_hole = np.zeros(len(even), np.bool_)
    step, area, origin = 0, 0.0, np.nan  # counted from its first value, a flat signal stays exactly flat
    place = level = 0.0
    for at in range(len(values)):
        if not np.isfinite(values[at]):
            continue
        if np.isnan(origin):
            origin = values[at]
        next_place, next_level = (time_s[at] - time_s[0]) * _RATE_HZ, values[at] - origin
        is_hole = next_place - place > _MAX_HOLE_S * _RATE_HZ
        while step + 1 <= next_place and step < len(even):
            edge = level + (next_level - level) * (step + 1 - place) / (next_place - place)
            even[step], in_hole[step] = area + (level + edge) / 2 * (step + 1 - place), is_hole
            step += 1
            place, level, area = float(step), edge, 0.0
        area += (level + next_level) / 2 * (next_place - place)
        place, level = next_place, next_level
    even[step:], in_hole[step:] = level, True
    return even, np.flatnonzero(in_hole)


@compiled
def _moving_mean(values: Floats, width: int) -> Floats:
    """Centred, or half a sample late if `width` is even. The ends are held."""
    means, last, ahead = np.empty(len(values)), len(values) - 1, (width - 1) // 2
    total = 0.0
    for at in range(ahead - width, ahead):
        total += values[min(max(at, 0), last)]
    for at in range(len(values)):
        total += values[min(at + ahead, last)] - values[max(at + ahead - width, 0)]
        means[at] = total * (1 / width)
    return means


def _qrs_band(even: Floats) -> Floats:
    """About 8 to 20 Hz. Its half a sample of delay brings the grid's means back onto the grid."""
    smooth = _moving_mean(_moving_mean(even, 6), 5)
    return smooth - _moving_mean(smooth, _SLOW_WAVE)


@compiled
def _complexes(energy: Floats, over_beat: Floats, offset: Floats) -> Places:
    """The largest sample of each block in which the energy over a complex exceeds that over a beat."""
    over_complex = _moving_mean(energy, _QRS)
    margin = _SHAPE_REACH + _TIP_REACH + 1
    peaks, count, first = np.empty(len(energy) // (_QRS // 2), np.int64), 0, 0
    for at in range(len(energy)):
        if over_complex[at] <= over_beat[at] + offset[at // _LEVEL_STEP]:
            if at - first > _QRS // 2:
                peaks[count] = first + energy[first:at].argmax()
                count += margin <= peaks[count] < len(energy) - margin
            first = at + 1
    return peaks[:count]


@compiled
def _compared(wave: Floats, at: Places, usual: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Each complex's interpolated peak, its correlation with the template, its height, and the noise."""
    places, correlation = np.empty(len(at)), np.empty(len(at))
    size, background = np.empty(len(at)), np.empty(len(at))
    for beat, peak in enumerate(at):
        tip = peak - _TIP_REACH + wave[peak - _TIP_REACH : peak + _TIP_REACH + 1].argmax()
        places[beat] = parabolic_peak(wave, tip)
        product = energy = 0.0
        for offset in range(len(usual)):
            value = wave[tip - _SHAPE_REACH + offset]
            product += value * usual[offset]
            energy += value * value
        correlation[beat] = product / np.sqrt(energy) if energy else 0.0
        size[beat] = abs(wave[peak])
        around = 1e-6 * size[beat] ** 2
        for distance in range(_SHAPE_REACH, 2 * _SHAPE_REACH):
            around += wave[max(tip - distance, 0)] ** 2 + wave[min(tip + distance, len(wave) - 1)] ** 2
        background[beat] = np.sqrt(around / (2 * _SHAPE_REACH))
    return places, correlation, size, background


@compiled
def _best_in_reach(places: Floats, correlation: Floats) -> Flags:
    """Of two complexes that are closer than a heart can beat, the one of the more usual shape is kept."""
    kept = np.ones(len(places), np.bool_)
    last = 0
    for beat in range(1, len(places)):
        if places[beat] - places[last] < _REFRACTORY:
            kept[last if correlation[beat] > correlation[last] else beat] = False
        if kept[beat]:
            last = beat
    return kept
