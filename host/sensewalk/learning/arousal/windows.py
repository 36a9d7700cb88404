"""The features that a wearable would compute from a recording, and their labels."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from sensewalk.learning.arousal.epochs import Epochs, epochs_of
from sensewalk.recording import Recording
from sensewalk.signals.eda.trace import check_unit
from sensewalk.signals.pulse.sources import MIN_RATE_HZ, has_slow_pulse_wave
from sensewalk.support.progress import log
from sensewalk_edge.core.physio.epochs import EPOCH_MS
from sensewalk_edge.core.physio.skin_kernels import LOOSE
from sensewalk_edge.core.physio.wearer import Wearer

Interval = tuple[float, float, str]  # start_s, end_s, label

CALM = "calm"
WINDOW_S = EPOCH_MS / 1000
LOWEST_COUNTING_HZ = 3.0  # the kernels measure noise near 1 Hz, where slower sampling leaves none
# In the order of the wearable's list, which only ever grows.
FEATURE_NAMES = [
    "eda_level_in_range",
    "eda_rise_vs_baseline",
    "eda_rise_per_level",
    "heart_rate_vs_baseline",
    "heart_rate_over_baseline",
    "heart_rate_above_low",
    "skin_temperature_over_baseline",
    "eda_level_climb",
]
_FLAGS = ["usable", "settling", "pedalling"]


def screened(windows: pd.DataFrame, recording: Recording) -> pd.DataFrame:
    """A device's windows for a recording, less what only its own sensor could vouch for."""
    eda = recording.stream("eda")
    check_unit(eda, recording.source)
    if has_slow_pulse_wave(recording):
        log.warning("%s has a pulse wave at under %d Hz, which is not used.", recording.source, MIN_RATE_HZ)
    if eda.rate_hz >= LOWEST_COUNTING_HZ:
        return windows
    log.warning(
        "%s has skin conductance at %.2g Hz, where the wearable takes noise for responses, so scr_count is "
        "left empty. `sensewalk eda` counts them.",
        recording.source,
        eda.rate_hz,
    )
    return windows.assign(scr_count=np.nan)


def window_features(epochs: Epochs) -> pd.DataFrame:
    """Compute the features of each epoch, as a wearable does.

    Parameters
    ----------
    epochs
        Those of a whole recording.

    Returns
    -------
    pandas.DataFrame
        A row for each 5 s, with `start_s`, `end_s`, `usable`, `settling`, `pedalling` and `FEATURE_NAMES`.

    Examples
    --------
    >>> features = window_features(epochs_of(sw.read_recording("wrist.csv")))  # doctest: +SKIP
    """
    wearer, rows = Wearer(), []
    for sums in epochs.sums.tolist():
        wearer.update(sums)
        flags = [wearer.quality < LOOSE, wearer.settling, wearer.effort.is_pedalling]
        rows.append(flags + wearer.features.tolist())
    table = pd.DataFrame(rows, columns=[*_FLAGS, *FEATURE_NAMES]).astype(dict.fromkeys(_FLAGS, bool))
    return epochs.times.join(table)


def labels_of(windows: pd.DataFrame, intervals: Iterable[Interval]) -> pd.Series:
    """The label of the interval that each window lies within, or else ""."""
    labels = pd.Series("", windows.index)
    for start_s, end_s, label in intervals:
        labels[(windows["start_s"] >= start_s) & (windows["end_s"] <= end_s)] = label
    return labels


def labelled_windows(recording: Recording, intervals: Iterable[Interval], participant: str) -> pd.DataFrame:
    """The windows that lie within an interval, with `participant` and `label`, usable or not.

    The whole recording is run, since the unlabelled parts feed the wearer's baseline too.
    """
    windows = window_features(epochs_of(recording))
    windows = windows.assign(participant=participant, label=labels_of(windows, intervals))
    return windows[windows["label"] != ""]
