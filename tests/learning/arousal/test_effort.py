"""Arousal is what exceeds effort, heat and settling. The wearers are synthetic."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sensewalk.learning.arousal.epochs import epochs_of
from sensewalk.learning.arousal.hindsight import slow_level
from sensewalk.learning.arousal.training import export_device_model
from sensewalk.learning.arousal.windows import labelled_windows
from sensewalk.learning.models import device_blob, read_model
from sensewalk.recording import Recording, Stream
from sensewalk.signals.as_device import run_pipeline
from sensewalk.workflows.classify import classify
from sensewalk_edge.core.errors import ModelError
from sensewalk_edge.core.inference.model import Model
from sensewalk_edge.core.physio import skin_kernels
from sensewalk_edge.core.physio.epochs import QUIETEST, RATE, SUM_WORDS, WALK_MOVEMENT
from sensewalk_edge.core.physio.wearer import Wearer
from sensewalk_edge.core.pipelines import load_pipeline, pipeline_for
from support.arousal import device_blocks, wearer
from support.ecg import ecg_wave
from support.pulse import recording_of
from support.skin import eda_recording

FIRST_RELEASE = Path(__file__).parents[2] / "stored/version-1/models/arousal.onnx"
WALKER = wearer(800, stress_s=(600, 800), walk_s=(100, 800))


def windows_of(recording, model="arousal", **options):
    return classify([recording], model, **options).set_index("start_s")


def shaken(recording, size_ms2, is_on=lambda time_s: 1):
    """With the small rhythmic movement of a hand on a handlebar."""
    still = recording.streams["acceleration"]
    shake = size_ms2 * np.sin(2 * np.pi * 2.4 * still.time_s) * is_on(still.time_s)
    moved = replace(still, values=still.values + shake[:, None])
    return replace(recording, streams=recording.streams | {"acceleration": moved})


@pytest.mark.parametrize("hindsight", [False, True])
def test_a_walker_can_be_aroused(hindsight):
    windows = windows_of(WALKER, hindsight=hindsight)
    assert set(windows.loc[: 560 if hindsight else 590, "state"]) == {"calm"}
    assert set(windows.loc[650:, "state"]) == {"aroused"}
    assert windows.loc[50, "effort_met"] == 1 and windows.loc[130:, "effort_met"].gt(2.5).all()


def test_the_signs_that_come_with_setting_off_are_not_arousal():
    windows = windows_of(wearer(700, stress_s=(400, 600), walk_s=(400, 600)))
    assert windows["state"].eq("aroused").sum() <= 3
    assert windows.loc[[300, 500], "exertion"].tolist() == [0, 1]


def test_pedalling_is_exertion_and_gestures_are_not():
    stressed = wearer(600, stress_s=(400, 600))
    riding = windows_of(shaken(stressed, 0.5, lambda time_s: time_s > 300)).loc[380:]
    assert set(riding["state"]) == {"exertion"}
    assert riding["arousal"].max() < 0.5 and riding["effort_met"].isna().all()
    speaking = windows_of(shaken(stressed, 3, lambda time_s: (time_s > 400) & (time_s % 5 < 3)))
    assert set(speaking.loc[450:, "state"]) == {"aroused"}


def test_the_recovery_from_a_ride_is_exertion_for_half_as_long_as_the_ride():
    rider = shaken(wearer(1200, stress_s=(700, 1200)), 0.5, lambda time_s: (time_s > 100) & (time_s < 700))
    states = windows_of(rider)["state"]
    assert set(states.loc[800:980]) == {"exertion"}
    assert "exertion" not in set(states.loc[1080:]) and "aroused" in set(states.loc[1080:])


@pytest.mark.parametrize("warming_c", [0, 2.5], ids=["settling", "heat"])
def test_a_smooth_climb_is_not_arousal(warming_c):
    time_s = np.arange(6000) / 4
    course = ((time_s - 400) / 1000).clip(0, 1) if warming_c else 1 - np.exp(-time_s / 400)
    eda_us = 2 + 2 * course + np.random.default_rng(0).normal(0, 0.003, len(time_s))
    recording = eda_recording(time_s, eda_us, skin_temperature=(time_s, 31 + warming_c * course))
    assert windows_of(recording)["state"].eq("aroused").mean() < 0.05


@pytest.mark.parametrize("bpm_per_met", [5, 14])
def test_the_hearts_gain_is_fitted_to_the_wearer(bpm_per_met):
    person, rate_bpm = Wearer(), 65
    sums = [0] * SUM_WORDS
    sums[skin_kernels.LEVEL], sums[skin_kernels.MOTION_SAMPLES] = 40_000, 250
    for epoch in range(480):
        is_walking = epoch // 60 % 2  # at 2.5 MET above rest
        sums[QUIETEST] = 95 * is_walking
        sums[skin_kernels.MOTION] = 250 * 105 * is_walking
        rate_bpm += (65 + 2.5 * bpm_per_met * is_walking - rate_bpm) / (30 if not is_walking else 6)
        sums[RATE] = round(10 * rate_bpm)
        person.update(sums)
    assert person.rate.gain / 160 == pytest.approx(bpm_per_met, abs=1)  # it starts at 9
    assert abs(person.rate.now - person.rate.baseline) < 2 * 10 * 256


def test_the_motion_models_activity_and_position_inform_the_effort():
    walk = wearer(60, walk_s=(0, 60))

    def effort_met(position, activity):
        rows = []
        pipeline = load_pipeline(device_blob("arousal"), lambda *window: rows.append(window[2].tolist()))
        columns = [{"name": "position", "labels": [position]}, {"name": "activity", "labels": [activity]}]
        follower = pipeline.follow([*columns, {"name": "cadence_spm", "divisor": 10}])
        follower(8000, 10_000, np.array([0, 0, 1100], np.uint16))
        for block in device_blocks(walk):
            pipeline.feed(*block)
        return rows[3][-1] / 100

    assert effort_met("forearm", "stairs_up") > effort_met("forearm", "walking") + 1.5
    assert effort_met("shin", "standing") < effort_met("forearm", "standing") - 1
    assert effort_met("collar", "dancing") == effort_met("forearm", "standing")  # a user's own labels


def test_classify_tells_the_motion_model_the_position():
    walk = wearer(60, walk_s=(0, 60))
    on_shin = epochs_of(replace(walk, provenance={"position": "shin"})).sums
    assert set(on_shin[4:, WALK_MOVEMENT]) == {210}


def test_a_device_without_a_motion_model_goes_by_movement_alone():
    windows = run_pipeline(WALKER, partial(load_pipeline, device_blob("arousal"))).set_index("start_s")
    assert windows.loc[[500, 700], "state"].tolist() == ["calm", "aroused"]


def test_a_hill_explains_what_would_be_arousal_on_the_flat():
    time_s = np.arange(800.0)
    flat, hill = (
        slow_level(WALKER, (time_s, rise * (time_s > 600))).set_index("start_s") for rise in (0, 0.12)
    )
    assert flat.loc[650:, "state"].eq("aroused").all() and not hill["state"].eq("aroused").any()
    assert hill.loc[700, "effort_met"] > flat.loc[700, "effort_met"] + 2


def test_hindsight_takes_a_heart_rate_where_there_is_no_pulse_wave():
    eda = wearer(500).streams["eda"]
    rate = Stream("heart_rate", "bpm", np.arange(500.0), np.where(np.arange(500) > 400, 100.0, 70.0))
    without, given = (
        slow_level(Recording("watch", streams))["arousal"].iloc[-1]
        for streams in ({"eda": eda}, {"eda": eda, "heart_rate": rate})
    )
    assert given > without + 0.3
    assert slow_level(Recording("watch", {"heart_rate": rate})).empty


@pytest.mark.parametrize("source", ["ecg", "beat_interval"])
def test_hindsight_prefers_a_strap_to_the_pulse_wave(source):
    wrist = wearer(400)
    beats_s = np.cumsum(np.repeat([60 / 70, 60 / 100], [350, 165]))
    time_s = np.arange(400 * 130) / 130
    signal = (time_s, ecg_wave(time_s, beats_s)) if source == "ecg" else (beats_s[1:], np.diff(beats_s))
    strapped = replace(wrist, streams=wrist.streams | recording_of(**{source: signal}).streams)
    alone, both = (windows_of(each, hindsight=True).loc[380] for each in (wrist, strapped))
    assert [alone["heart_rate_bpm"], both["heart_rate_bpm"]] == pytest.approx([70, 100], abs=2)
    assert both["arousal"] > alone["arousal"] + 0.3


def test_a_pulse_wave_too_slow_to_show_beats_gives_no_rate(caplog):
    wrist = wearer(120)
    each_second = wrist.streams["ppg"].samples(slice(None, None, 50))
    rate = Stream("heart_rate", "bpm", np.arange(120.0), np.full(120, 90.0))
    slow = replace(wrist, streams=wrist.streams | {"ppg": each_second, "heart_rate": rate})
    assert windows_of(slow)["heart_rate_bpm"].isna().all() and "under 10 Hz" in caplog.text
    assert set(windows_of(slow, hindsight=True)["heart_rate_bpm"]) == {90}


@pytest.mark.parametrize(
    ("spans_s", "state"),
    [({"stress_s": (60, 180)}, "settling"), ({"stress_s": (300, 400), "walk_s": (300, 400)}, "exertion")],
)
def test_the_slow_level_shows_no_arousal_that_the_state_denies(spans_s, state):
    recording = wearer(spans_s["stress_s"][1], **spans_s)
    logged, level = windows_of(recording, hindsight=True), slow_level(recording)
    assert logged.loc[logged["state"] == state, "arousal"].max() > 0.6
    assert level.loc[level["state"] == state, "arousal"].max() == 0.5


def test_a_model_takes_only_the_features_that_it_names(tmp_path):
    recording = wearer(400, (200, 400))
    windows = labelled_windows(recording, [(0, 200, "calm"), (220, 400, "aroused")], "p")
    export_device_model(
        tmp_path / "own.onnx", windows, features=["eda_level_in_range", "heart_rate_above_low"]
    )
    assert read_model(tmp_path / "own.onnx")[1].feature_names == [
        "eda_level_in_range",
        "heart_rate_above_low",
    ]
    assert windows_of(recording, tmp_path / "own.onnx").loc[[100, 350], "state"].tolist() == [
        "calm",
        "aroused",
    ]

    model = Model(device_blob(tmp_path / "own.onnx"))
    model.settings["features"] = [0, 99]
    with pytest.raises(ModelError, match="newer than this firmware"):
        pipeline_for(model, print)


def test_a_model_of_the_first_release_gives_what_that_release_gave():
    expected = pd.DataFrame(json.loads(Path(__file__).with_name("first_release.json").read_text()))
    recording = wearer(600, stress_s=(250, 500), walk_s=(350, 450))
    del recording.streams["ppg"]  # the pulse tracker is no part of a model, and has improved
    windows = classify([recording], FIRST_RELEASE)
    assert set(expected["state"]) == {"calm", "aroused", "exertion"}
    pd.testing.assert_frame_equal(windows[list(expected)], expected, check_dtype=False)
