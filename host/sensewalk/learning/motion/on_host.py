"""Position and activity as the host gives them: a device's labels, corrected by what a device cannot know."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sensewalk.formats.positions import NOT_WORN, stated_position
from sensewalk.formats.tables.window_table import UNKNOWN
from sensewalk.geo.places import local_metres
from sensewalk.learning.models import device_blob
from sensewalk.learning.motion.hindsight import HindsightPipeline, HostPipeline
from sensewalk.learning.motion.placements import POSTURES
from sensewalk.recording import Recording
from sensewalk.signals.activity.acceleration import spread_by_second
from sensewalk.signals.activity.idle import idle_seconds
from sensewalk.signals.activity.riding import RIDING, riding_seconds
from sensewalk.signals.activity.signs_of_life import is_on_a_body
from sensewalk.signals.as_device import resampled_runs, run_pipeline
from sensewalk.signals.flags import runs
from sensewalk_edge.core.inference.model import Model
from sensewalk_edge.core.inference.pipeline import Pipeline
from sensewalk_edge.core.pipelines import pipeline_for, read_manifest
from sensewalk_edge.core.recording.streams import ACCELERATION

if TYPE_CHECKING:
    from sensewalk_edge.core.inference.pipeline import WindowSink


def device_labels(
    recording: Recording, blob: bytes, *, hindsight: bool = False, is_worn: bool = False
) -> pd.DataFrame:
    """Run a motion model as a device would that was told the recording's position.

    Parameters
    ----------
    recording
        A recording with acceleration. Its position is that of `stated_position`, if it has one.
    blob
        The model, compiled for a device.
    hindsight
        Let later signal inform earlier labels, which no device can do.
    is_worn
        Give a posture where a device would say `not_worn`.

    Returns
    -------
    pandas.DataFrame
        A row for each window.

    Examples
    --------
    >>> windows = device_labels(sw.read_recording("wrist.csv"), device_blob("motion"))  # doctest: +SKIP
    """
    position = stated_position(recording)

    def make_pipeline(on_window: "WindowSink") -> Pipeline:
        if hindsight:
            counts = [run.counts for run in resampled_runs(recording.stream("acceleration"), ACCELERATION)]
            pipeline = HindsightPipeline(blob, counts, on_window, position)
            pipeline.is_worn = is_worn
            return pipeline
        return _live_pipeline(Model(blob), on_window, position, is_worn)

    return run_pipeline(recording, make_pipeline)


def _live_pipeline(model: Model, on_window: "WindowSink", position: str | None, is_worn: bool) -> Pipeline:
    if model.pipeline != "motion.gait":
        return pipeline_for(model, on_window)
    pipeline = HostPipeline(model, on_window)
    pipeline.is_worn = is_worn
    if position:
        pipeline.give_position(position)
    return pipeline


def host_labels(recording: Recording, blob: bytes, *, hindsight: bool = False) -> pd.DataFrame:
    """Run a motion model, and correct its labels for idle time and for rides.

    Parameters
    ----------
    recording
        A recording with acceleration. Rides are found if it has a location too.
    blob
        The model, compiled for a device.
    hindsight
        Let later signal inform earlier labels.

    Returns
    -------
    pandas.DataFrame
        A row for each window, with `detected_position` beside `position`.

    Examples
    --------
    >>> windows = host_labels(sw.read_recording("wrist.csv"), device_blob("motion"))  # doctest: +SKIP
    """
    windows = device_labels(recording, blob, hindsight=hindsight)
    windows = corrected_by_recording(windows, recording, blob, hindsight=hindsight)
    return corrected_by_track(windows, recording)


def corrected_by_recording(
    windows: pd.DataFrame, recording: Recording, blob: bytes | None = None, *, hindsight: bool = False
) -> pd.DataFrame:
    """Put the given position into a model's windows, and settle when the device was not worn.

    Idle time loses its labels. A rest that the model took for idle time gets them, if it shows signs of life.

    Parameters
    ----------
    windows
        What a motion model of any recipe gave or logged.
    recording
        The recording that they are of. It may lack the acceleration.
    blob, hindsight
        As they were given to `device_labels`. Leave them out for windows that a device logged.

    Returns
    -------
    pandas.DataFrame
        The corrected windows, with `detected_position`.

    Examples
    --------
    >>> windows = corrected_by_recording(logged["motion"], recording)  # doctest: +SKIP
    """
    if windows.empty:
        return windows
    is_idle = (windows["position"] == NOT_WORN).to_numpy()
    if "acceleration" in recording.streams:
        taken_for_idle, is_idle = is_idle, _idle_windows(windows, recording)
        if (is_rest := taken_for_idle & ~is_idle).any():
            if blob is None and logged_with_shipped_model(recording):
                blob = device_blob("motion")
            worn = device_labels(recording, blob, hindsight=hindsight, is_worn=True) if blob else windows[:0]
            windows = _with_labels_of(worn, windows, is_rest)
    detected = windows.get("detected_position", windows["position"]).fillna(windows["position"])
    windows = windows.assign(detected_position=detected)
    if "steps" in windows:  # the paper's recipe, which counts none, judges the position at rest too
        windows = _placed_by_gait(windows, hindsight)
    windows = windows.assign(position=stated_position(recording) or windows["detected_position"])
    labels = {"position": NOT_WORN, "detected_position": NOT_WORN, "position_confidence": np.nan}
    return _without_steps(windows, is_idle, labels | {"activity": UNKNOWN})


def logged_with_shipped_model(recording: Recording) -> bool:
    """Whether a device recorded this while it ran the motion model that the host has too."""
    logged_id = recording.provenance.get("models", {}).get("motion")
    return bool(logged_id == read_manifest(device_blob("motion"))["model_id"])


def _placed_by_gait(windows: pd.DataFrame, hindsight: bool) -> pd.DataFrame:
    """A device takes any regular fidget for walking, and guesses a position from it. Keep only the gaits'."""
    moves = ~windows["activity"].isin([*POSTURES, UNKNOWN]).to_numpy()
    latest = pd.Series(np.arange(len(windows))).where(moves).ffill()
    if hindsight:
        latest = latest.bfill()
    latest = latest.where(windows["detected_position"].to_numpy() != UNKNOWN)
    held = windows.filter(["detected_position", "position_confidence"]).reset_index(drop=True).reindex(latest)
    return windows.assign(**held.fillna({"detected_position": UNKNOWN}).set_axis(windows.index))


def _idle_windows(windows: pd.DataFrame, recording: Recording) -> NDArray[np.bool_]:
    not_worn = _by_second(windows, "position") == NOT_WORN
    idle = idle_seconds(not_worn, *spread_by_second(recording.stream("acceleration"), len(not_worn)))
    for start_s, stop_s in zip(*runs(idle), strict=True):
        idle[start_s:stop_s] = not is_on_a_body(recording, start_s, stop_s)
    return np.asarray(idle[_middle_seconds(windows)])


def _with_labels_of(worn: pd.DataFrame, windows: pd.DataFrame, rows: NDArray[np.bool_]) -> pd.DataFrame:
    """Those rows take the labels of the nearest window of `worn`, or without one the position from before."""
    if len(worn):
        nearest = pd.Index(worn["start_s"]).get_indexer(pd.Index(windows["start_s"]), method="nearest")
        labels = worn.filter(regex="position|activity").iloc[nearest].set_axis(windows.index)
    else:
        labels = windows.filter(like="position").mask(windows["position"] == NOT_WORN, axis=0).ffill()
        labels = labels.fillna({"position": UNKNOWN, "detected_position": UNKNOWN})
    return windows.assign(
        **{name: windows[name].mask(rows, labels[name]) for name in labels if name in windows}
    )


def corrected_by_track(windows: pd.DataFrame, recording: Recording) -> pd.DataFrame:
    """Set the activity to `riding`, with no steps, where the recording's track shows a ride."""
    if windows.empty or not (track := recording.streams.get("location")):
        return windows
    riding = riding_seconds(
        track.time_s, local_metres(*track.values[:, :2].T), _by_second(windows, "activity")
    )
    is_ridden = riding[_middle_seconds(windows)] & (windows["position"] != NOT_WORN).to_numpy()
    return _without_steps(windows, is_ridden, {"activity": RIDING})


def _without_steps(windows: pd.DataFrame, rows: NDArray[np.bool_], labels: Mapping[str, Any]) -> pd.DataFrame:
    values = {"activity_confidence": np.nan, "steps": 0, "cadence_spm": 0, **labels}
    return windows.assign(
        **{name: windows[name].mask(rows, values[name]) for name in values if name in windows}
    )


def _middle_seconds(windows: pd.DataFrame) -> NDArray[np.intp]:
    return np.asarray((windows["start_s"] + windows["end_s"]).clip(0) / 2, np.intp)


def _by_second(windows: pd.DataFrame, column: str) -> NDArray[np.object_]:
    """The label of the window that holds each second's middle, or ""."""
    at_s = np.arange(math.ceil(windows["end_s"].max())) + 0.5
    row = np.searchsorted(windows["start_s"], at_s, side="right") - 1
    is_covered = (row >= 0) & (at_s < windows["end_s"].to_numpy()[row])
    return np.where(is_covered, windows[column].to_numpy(object)[row], "")
