"""A recording as the arousal pipeline sees it: sums over each 5 s, with the motion model beside it."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sensewalk.formats.positions import stated_position
from sensewalk.learning.models import ModelRef, device_blob
from sensewalk.recording import Recording
from sensewalk.signals.as_device import PipelineMaker, run_pipeline
from sensewalk.signals.pulse.sources import PULSE_WAVE, has_slow_pulse_wave
from sensewalk_edge.core.inference.pipeline import Pipeline
from sensewalk_edge.core.physio.epochs import EPOCH_MS, SUM_WORDS, EpochPipeline
from sensewalk_edge.core.pipelines import load_pipeline
from sensewalk_edge.core.viper import ptr32

if TYPE_CHECKING:
    from sensewalk_edge.core.inference.pipeline import WindowSink


class Epochs(NamedTuple):
    """The costly part of the pipeline's work, from which features can be computed many times."""

    times: pd.DataFrame  # `start_s` and `end_s`, on the recording's clock
    sums: NDArray[np.int64]  # a row for each, as `sensewalk_edge.core.physio.epochs` lays it out


class _SumsPipeline(EpochPipeline):
    def __init__(self, kept: list[Any], on_window: "WindowSink") -> None:
        super().__init__()
        self._kept, self._on_window = kept, on_window
        self.columns = []

    def take_epoch(self, epoch: int, sums: ptr32) -> None:
        self._kept.append(sums.copy())
        self._on_window(epoch * EPOCH_MS, (epoch + 1) * EPOCH_MS, sums[:0])


def epochs_of(recording: Recording) -> Epochs:
    """Sum a recording over each 5 s of unbroken skin conductance, with the shipped motion model beside it.

    Parameters
    ----------
    recording
        A recording with skin conductance.

    Returns
    -------
    Epochs

    Examples
    --------
    >>> epochs = epochs_of(sw.read_recording("wrist.csv"))  # doctest: +SKIP
    """
    kept: list[Any] = []
    times = run_beside_motion(recording, partial(_SumsPipeline, kept))
    return Epochs(times, np.array(kept, np.int64).reshape(-1, SUM_WORDS))


def run_beside_motion(
    recording: Recording, make_pipeline: PipelineMaker, motion: ModelRef = "motion"
) -> pd.DataFrame:
    """Run a pipeline as a device would that also holds a motion model.

    Parameters
    ----------
    recording
        A recording with the pipeline's first stream. The motion model is told its position, if it has one.
        A pulse wave that is too slow to show beats is left out.
    make_pipeline
        A function from a window sink to the pipeline.
    motion
        The motion model's name or path.

    Returns
    -------
    pandas.DataFrame
        The windows that the pipeline would log.

    Examples
    --------
    >>> run_beside_motion(recording, partial(load_pipeline, device_blob("arousal")))  # doctest: +SKIP
    """

    def make_motion(on_window: "WindowSink") -> Pipeline:
        pipeline = load_pipeline(device_blob(motion), on_window)
        if (position := stated_position(recording)) and hasattr(pipeline, "give_position"):
            pipeline.give_position(position)
        return pipeline

    if has_slow_pulse_wave(recording):
        streams = {name: stream for name, stream in recording.streams.items() if name != PULSE_WAVE}
        recording = replace(recording, streams=streams)
    return run_pipeline(recording, make_pipeline, make_motion)
