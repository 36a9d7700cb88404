"""The times at which a sensor took its samples, where a file has the times at which they arrived."""

from dataclasses import replace

import numpy as np

from sensewalk.recording import Stream

_LOST_SAMPLE = 1.75  # a step of so many usual steps ends a run
_LONGEST_DELAY_S = 0.5  # times further than this from an even rate are not a radio's doing
_EVEN_S = 0.001  # so times in whole milliseconds are left as they are
_PROBES = 500


def evenly_timed(wave: Stream) -> Stream:
    """The wave with an even rate in each run of samples. A phone's delays would count as variability."""
    probed_s = wave.time_s[:: len(wave) // _PROBES + 1]
    if np.abs(probed_s - np.linspace(probed_s[0], probed_s[-1], len(probed_s))).max() <= _EVEN_S:
        return wave
    steps_s = np.diff(wave.time_s)
    opens = np.append(True, steps_s > _LOST_SAMPLE * np.median(steps_s))
    firsts, run = np.flatnonzero(opens), opens.cumsum() - 1
    counts = np.bincount(run)

    # A line through each run's times, by least squares.
    place = np.arange(len(wave)) - (firsts + (counts - 1) / 2)[run]
    middle_s = (np.bincount(run, wave.time_s) / counts)[run]
    step_s = np.bincount(run, place * (wave.time_s - middle_s)) / np.bincount(run, place**2).clip(0.5)
    even_s = middle_s + step_s[run] * place

    is_even = np.maximum.reduceat(np.abs(even_s - wave.time_s), firsts) < _LONGEST_DELAY_S
    even_s = np.where(is_even[run], even_s, wave.time_s)
    # The end of one run may now reach into the next.
    in_order = np.append(True, even_s[1:] > np.maximum.accumulate(even_s)[:-1])
    return replace(wave, time_s=even_s[in_order], values=wave.values[in_order], device_index=None)
