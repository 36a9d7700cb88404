"""Activity, position and steps, as the device logged them or else from the acceleration; and intensity."""

from functools import cache, partial

import numpy as np
import pandas as pd

from sensewalk.formats.positions import NOT_WORN, position_dispute, stated_position
from sensewalk.geo.places import local_metres
from sensewalk.measures import MEASURES
from sensewalk.measures.table import UNKNOWN
from sensewalk.recording import Floats, Recording, Stream
from sensewalk.signals.activity.calibration import fit_calibration
from sensewalk.signals.activity.intensity import intensity_by_second
from sensewalk.signals.activity.riding import RIDDEN, RIDING, riding_seconds
from sensewalk.study.fusion.computed import SessionSignals
from sensewalk.study.fusion.faults import FROZEN, Texts, frozen_axes
from sensewalk.study.fusion.seconds import (
    GAP,
    NOT_ANALYSED,
    NOT_RECORDED,
    Seconds,
    bridge_limit_s,
    interpolated,
    is_text,
    texts,
)

_EDGE_S = 3


def from_session(signals: SessionSignals) -> Seconds:
    """One device's labels, steps, ENMO and MAD. What a model made of a frozen sensor becomes unknown."""
    acceleration = signals.recording.streams.get("acceleration")
    if not acceleration and "motion" not in signals.logged:
        return {}
    motion = signals.per_second(partial(_windows, signals))
    if "steps" in motion:  # whole steps in each second, so that any cut of the windows adds up
        so_far = np.floor(np.nancumsum(motion["steps"]) + 0.5)
        motion["steps"] = np.where(np.isnan(motion["steps"]), np.nan, np.diff(so_far, prepend=0))
    if not acceleration:
        return motion
    if "activity" not in motion:
        signals.reasons["acceleration"] = texts(signals.count, NOT_ANALYSED)
        return motion
    # A run's first and last seconds lie in no window, and are as idle as their neighbours.
    nearby = pd.Series(motion["position"]).replace("", None).ffill(limit=_EDGE_S).bfill(limit=_EDGE_S)
    motion["position"][(nearby == NOT_WORN).to_numpy()] = NOT_WORN
    motion |= _movement(acceleration, motion["position"] == NOT_WORN, signals.shift_s)
    reasons = signals.reasons["acceleration"] = _why_missing(
        motion["activity"], acceleration, signals.shift_s
    )
    for values in motion.values():
        values[reasons == FROZEN] = UNKNOWN if is_text(values) else np.nan
    return motion | {"acceleration_reason": reasons}


def with_rides(seconds: Seconds, lon: Floats, lat: Floats) -> Texts:
    """The activity of each second, which is `riding` where the track says so and the device is worn."""
    activity = seconds["activity"]
    riding = riding_seconds(np.arange(len(lon), dtype=float), local_metres(lon, lat), activity)
    return np.where(riding & (seconds["position"] != NOT_WORN), RIDING, activity)


def from_walk(seconds: Seconds) -> Seconds:
    """A ride has no steps, and no intensity: the cut points would grade the road's bumps."""
    is_ridden = np.isin(seconds["activity"], RIDDEN)
    columns: Seconds = {
        name: np.where(is_ridden, 0 * seconds[name], seconds[name])
        for name in ("steps", "cadence_spm")
        if name in seconds
    }
    if "enmo_mg" in seconds:
        # A position is detected only once the wearer has walked, and most likely held before that too.
        position = (
            pd.Series(seconds["position"]).replace(["", UNKNOWN], None).bfill().ffill().to_numpy(object)
        )
        # A model's "cycling" may be an exercise bicycle or a mistake, so only the track stops the grading.
        enmo_mg = np.where(seconds["activity"] == RIDING, np.nan, seconds["enmo_mg"])
        intensity = intensity_by_second(enmo_mg, position)
        columns |= {"activity_intensity": intensity, "graded_as": np.where(intensity != "", position, "")}
    return columns


@cache
def motion_blob() -> bytes:
    from sensewalk.learning.models import device_blob

    return device_blob("motion")


def _windows(signals: SessionSignals, recording: Recording) -> pd.DataFrame:
    # These load numba, which most imported walks have no need of.
    from sensewalk.learning.motion.on_host import corrected_by_recording, device_labels

    windows, blob = signals.logged.get("motion"), None
    if windows is None:
        windows = device_labels(recording, blob := motion_blob())
    elif _is_to_be_labelled_again(windows, recording):
        # With storage low, a device goes on logging windows after its last sample.
        later = windows[windows["end_s"] > recording.streams["acceleration"].time_s[-1]]
        windows = pd.concat([device_labels(recording, motion_blob()), later], ignore_index=True)
    windows = corrected_by_recording(windows, recording, blob)
    if dispute := position_dispute(windows):
        signals.notes.append(f"{recording.source}: {dispute}")
    if recording.provenance.get("kind") == "backpack" and not stated_position(recording):
        windows = windows.assign(position=windows["position"].where(windows["position"] == NOT_WORN, "bag"))
    if "steps" in windows:
        windows = windows.assign(steps=windows["steps"] / (windows["end_s"] - windows["start_s"]).round(1))
    return windows.filter(["start_s", "end_s", *(m.name for m in MEASURES if m.made_by == "motion")])


def _is_to_be_labelled_again(logged: pd.DataFrame, recording: Recording) -> bool:
    """Whether the device ran the shipped model, and was told another position than the one that now holds."""
    from sensewalk.learning.motion.on_host import logged_with_shipped_model

    if "acceleration" not in recording.streams or "detected_position" not in logged:
        return False
    worn = logged[logged["position"] != NOT_WORN]
    if (worn["position"] == (stated_position(recording) or worn["detected_position"])).all():
        return False
    return logged_with_shipped_model(recording)


def _movement(acceleration: Stream, not_worn: np.ndarray, shift_s: float) -> Seconds:
    from sensewalk.signals.activity.acceleration import enmo_and_mad, spread_by_second

    spread = spread_by_second(acceleration, len(not_worn), shift_s)
    calibration = fit_calibration(*spread)
    enmo_mg, mad_mg = enmo_and_mad(acceleration, spread, calibration, shift_s)
    return {
        "enmo_mg": np.where(not_worn, np.nan, enmo_mg),
        "mad_mg": np.where(not_worn, np.nan, mad_mg),
        "calibration_error_before_mg": np.full(len(not_worn), calibration.error_before_mg),
        "calibration_error_mg": np.full(len(not_worn), calibration.error_after_mg),
    }


def _why_missing(activity: Texts, acceleration: Stream, shift_s: float) -> Texts:
    time_s, second = acceleration.time_s + shift_s, np.arange(len(activity))
    frozen = np.where(np.isnan(acceleration.values).any(axis=1), np.nan, frozen_axes(acceleration))
    state = interpolated(second + 0.5, time_s, frozen, bridge_limit_s(time_s))
    # With storage low, a device goes on logging windows after its last sample.
    is_lost = np.isnan(state) & (activity == "")
    is_within = (time_s[0] < second) & (second + 1 < time_s[-1])
    return np.select([state > 0.5, is_lost & is_within, is_lost], [FROZEN, GAP, NOT_RECORDED], "").astype(
        object
    )
