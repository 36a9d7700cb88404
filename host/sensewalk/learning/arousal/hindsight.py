"""The slow level of arousal on the host, which has seen the whole session and may know the route's slope."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sensewalk.errors import InputError
from sensewalk.formats.tables.window_table import window_table
from sensewalk.learning.arousal.epochs import Epochs, epochs_of
from sensewalk.learning.arousal.windows import CALM, WINDOW_S
from sensewalk.learning.models import device_blob
from sensewalk.recording import Floats, Recording
from sensewalk.signals.pulse.sources import PULSE_WAVE, has_slow_pulse_wave, heart_sources
from sensewalk_edge.core.inference.model import Model
from sensewalk_edge.core.physio import skin_kernels
from sensewalk_edge.core.physio.arousal import AROUSED, HEAD, ArousalPipeline
from sensewalk_edge.core.physio.effort import WALK, Effort
from sensewalk_edge.core.physio.epochs import GAIT, GAIT_DELAY_EPOCHS, RATE, WALK_MOVEMENT
from sensewalk_edge.core.physio.wearer import Wearer
from sensewalk_edge.core.viper import ptr32

Slope = tuple[Floats, Floats]  # times in seconds, and the rise for each metre walked
Rates = tuple[Floats, Floats]  # times in seconds, and heart rates in bpm or NaN

COLUMNS = ["start_s", "end_s", "arousal", "state", "effort_met"]

# The energy that a metre of walking takes on a slope, in J/kg (Minetti et al., J Appl Physiol 93, 2002).
_WALKING_COST = np.polynomial.Polynomial([2.5, 19.6, 51.9, -76.8, -58.7, 280.5])
_STEEPEST = 0.45  # that they measured
_HELD_RATE_S = 10
_LOOK_AHEAD = "33s"
_THRESHOLD = 0.5  # a level above it is `aroused`


def slow_level(recording: Recording, slope: Slope | None = None, strap: Rates | None = None) -> pd.DataFrame:
    """Estimate the slow level of arousal in each 5 s of a recording, with the shipped model and hindsight.

    Parameters
    ----------
    recording
        Skin conductance, and whatever it has of acceleration, skin temperature and signals of the heart.
    slope
        Times on the recording's clock, and the route's rise for each metre at those times.
    strap
        Times on that clock, and the heart rates of a chest strap that has a recording of its own.

    Returns
    -------
    pandas.DataFrame
        `start_s`, `end_s`, `arousal` (0 to 1), `state` and `effort_met`. Where effort or settling electrodes
        may be the cause, `arousal` is at most 0.5. It has no rows if the recording has no skin conductance.

    Examples
    --------
    >>> level = slow_level(sw.read_recording("wrist.csv"))  # doctest: +SKIP
    """
    if "eda" not in recording.streams:
        return pd.DataFrame(columns=COLUMNS)
    windows = with_hindsight(recording, device_blob("arousal"), slope, strap)[COLUMNS]
    # The level is mapped without its state. Left as it is, it would mark every route's start and every stop.
    return windows.assign(
        arousal=windows["arousal"].where(
            windows["state"] == AROUSED, windows["arousal"].clip(upper=_THRESHOLD)
        )
    )


def with_hindsight(
    recording: Recording, blob: bytes, slope: Slope | None = None, strap: Rates | None = None
) -> pd.DataFrame:
    """Give the windows of an arousal model, improved by what a device cannot know.

    Parameters
    ----------
    recording
        A recording with skin conductance.
    blob
        The model, compiled for a device.
    slope, strap
        As for `slow_level`.

    Returns
    -------
    pandas.DataFrame
        The columns that a device logs.

    Examples
    --------
    >>> windows = with_hindsight(sw.read_recording("wrist.csv"), device_blob("mine.onnx"))  # doctest: +SKIP
    """
    epochs = epochs_of(recording)
    for rates in [*_better_rates(recording), *([strap] if strap else [])]:
        tenths = _rates_at(epochs.times["end_s"].to_numpy(), *rates)
        epochs.sums[:, RATE] = np.where(tenths > 0, tenths, epochs.sums[:, RATE])
    return level_of_epochs(epochs, blob, slope)


def _better_rates(recording: Recording) -> Iterator[Rates]:
    """The recording's heart rates that take the place of the pulse tracker's, the best last."""
    sources = heart_sources(recording)
    has_tracker = PULSE_WAVE in sources and not has_slow_pulse_wave(recording)
    if not has_tracker and (rate := recording.streams.get("heart_rate")):
        yield rate.time_s, rate.values
    for source in (name for name in reversed(sources) if name != PULSE_WAVE):
        from sensewalk.signals.pulse.analysis import analyse_source  # loads SciPy, which is slow

        with suppress(InputError):  # `heart` and `fuse` say why a strap gives no rate
            windows = analyse_source(recording, source).windows
            yield windows[["start_s", "end_s"]].mean(axis=1).to_numpy(), windows["heart_rate_bpm"].to_numpy()


def _rates_at(at_s: Floats, time_s: Floats, rates_bpm: Floats) -> Floats:
    """In tenths of a beat a minute, and 0 where there is no recent reading."""
    time_s, rates_bpm = time_s[np.isfinite(rates_bpm)], rates_bpm[np.isfinite(rates_bpm)]
    latest = np.searchsorted(time_s, at_s, side="right")
    is_recent = at_s - np.append(-np.inf, time_s)[latest] < _HELD_RATE_S
    return np.where(is_recent, np.rint(10 * np.append(0, rates_bpm)[latest]), 0).clip(0, 3000)


class _SlopeEffort(Effort):
    """The effort of the same gait on the route's slope. Without acceleration, it is taken for a walk."""

    def __init__(self, costs: Floats) -> None:
        super().__init__()
        self._costs = iter(costs.tolist())  # of each epoch, as a multiple of the cost on the flat
        self._on_flat = WALK

    def measure(self, sums: ptr32) -> int:
        if sums[skin_kernels.MOTION_SAMPLES]:
            self.now = self._on_flat  # which is what a gap holds
            self._on_flat = super().measure(sums)
        return round(self._on_flat * float(next(self._costs)))


def level_of_epochs(epochs: Epochs, blob: bytes, slope: Slope | None = None) -> pd.DataFrame:
    """Run a model twice over a recording's epochs, the second time knowing how the wearer responds to effort.

    Parameters
    ----------
    epochs
        Those of a whole recording.
    blob
        The model, compiled for a device.
    slope
        As for `slow_level`.

    Returns
    -------
    pandas.DataFrame
        The columns that a device logs.

    Examples
    --------
    >>> windows = level_of_epochs(epochs_of(recording), device_blob("arousal"))  # doctest: +SKIP
    """
    rows: list[list[int]] = []
    model = Model(blob)
    pipeline = ArousalPipeline(model, lambda _start, _end, row: rows.append([0, 0, *row.tolist()]))
    sums = _with_gait_on_time(epochs.sums)
    first, second = Wearer(model.features), pipeline.wearer
    if slope is not None:
        rises = np.interp(epochs.times.mean(axis=1), *slope).clip(-_STEEPEST, _STEEPEST)
        costs = _WALKING_COST(rises) / _WALKING_COST(0)
        first.effort, second.effort = _SlopeEffort(costs), _SlopeEffort(costs)
    for each in sums.tolist():
        first.update(each)
    for name in ("level", "rise", "rate", "temperature"):
        fitted, trend = getattr(first, name), getattr(second, name)
        trend.gain, trend.contrast = fitted.gain, fitted.contrast
    for start_s, each in zip(epochs.times["start_s"], sums, strict=True):
        pipeline.take_epoch(round(start_s / WINDOW_S), each)
    windows = window_table(rows, pipeline.columns).assign(**epochs.times)
    is_two_sided = model.heads[HEAD]["labels"] == [AROUSED, CALM]
    return _without_lag(windows) if is_two_sided and len(windows) else windows


def _without_lag(windows: pd.DataFrame) -> pd.DataFrame:
    """The features look back over about half a minute, so the mean over the next half minute is on time."""
    is_judged = windows["state"].isin([AROUSED, CALM]) & (windows["settling"] == 0)
    judged = windows[is_judged][::-1]
    by_time_left = judged["arousal"].set_axis(pd.to_timedelta(-judged["start_s"], "s"))
    level = by_time_left.rolling(_LOOK_AHEAD).mean().round(3).to_numpy()
    windows.loc[judged.index, "arousal"] = level
    windows.loc[judged.index, "state"] = np.where(level > _THRESHOLD, AROUSED, CALM)
    return windows


def _with_gait_on_time(sums: NDArray[np.int64]) -> NDArray[np.int64]:
    """A device has to wait for the motion model's labels."""
    moved = sums.copy()
    moved[:-GAIT_DELAY_EPOCHS, [GAIT, WALK_MOVEMENT]] = sums[GAIT_DELAY_EPOCHS:, [GAIT, WALK_MOVEMENT]]
    return moved
