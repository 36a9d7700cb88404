"""What the host adds to a device's labels: a given position, idle time and rides."""

import dataclasses

import numpy as np
import pandas as pd
import pytest
from scipy.signal import butter, lfilter
from scipy.spatial.transform import Rotation

from sensewalk.errors import InputError
from sensewalk.formats.assemble import stream_of
from sensewalk.formats.labelled import read_labelled
from sensewalk.formats.positions import read_position, stated_position
from sensewalk.formats.read import read_recording
from sensewalk.learning.motion.on_host import corrected_by_recording
from sensewalk.learning.synthetic_motion import synthetic_recording
from sensewalk.signals.activity.riding import riding_seconds
from sensewalk.workflows.activity import activity
from sensewalk.workflows.classify import classify
from support import makers
from support.motion import on_a_table, plain_table, recording_of, track_of, values_of


@pytest.mark.parametrize(
    ("typed", "position"),
    [
        *[(typed, "forearm") for typed in ("Wrist", " left WRIST ", "non-dominant wrist", "watch")],
        *[(typed, "thigh") for typed in ("pocket", "in the right pocket", "Thigh.")],
        *[("glasses", "head"), ("Upper arm", "upperarm"), ("upper_arm", "upperarm"), ("hip (L)", "waist")],
        *[("back pocket", "back_pocket"), ("N/A", None), ("unknown", None), ("-", None), (None, None)],
    ],
)
def test_a_position_is_read_as_people_type_it(typed, position):
    assert read_position(typed) == position


@pytest.mark.parametrize(
    ("typed", "said"), [("wirst", "Did you mean wrist"), ("arm", "Use"), ("left", "Use")]
)
def test_an_unclear_position_is_refused(typed, said):
    with pytest.raises(InputError, match=said):
        read_position(typed)


def test_a_given_position_holds_from_the_start_and_a_disagreement_is_told(cli, trained, tmp_path):
    table = plain_table(synthetic_recording([("sitting", 20), ("walking", 60)], person=9))
    table.to_csv(path := tmp_path / "pocket.csv", index=False)
    windows = classify(table, trained.path, position="Pocket")
    assert set(windows["position"]) == {"thigh"}
    assert windows["detected_position"].iloc[[0, -1]].tolist() == ["unknown", "thigh"]
    assert classify(table, trained.path)["position"].iloc[0] == "unknown"  # its true labels are not peeked at

    assert "given as" not in cli("classify", path, "--model", trained.path, "--position", "pocket").err
    wrong = cli("classify", path, "--model", trained.path, "--position", "wrist", "--json")
    assert "given as forearm, but is detected as thigh" in wrong.err
    assert list(wrong.json["position_disputes"]) == [str(path)]


@pytest.mark.parametrize("hindsight", [False, True])
def test_someone_who_only_sits_and_fidgets_gets_no_detected_position(data, caplog, hindsight):
    seated = read_recording(data / "physio/hongn_stress/s14.zip")
    assert (classify(seated, as_device=True)["detected_position"] == "waist").sum() > 100
    caplog.clear()
    windows = classify(seated, hindsight=hindsight)
    assert set(windows["detected_position"]) == {"unknown"} and windows["position_confidence"].isna().all()
    assert "given as" not in caplog.text


def test_an_empatica_is_on_a_wrist_unless_told_otherwise():
    worn = synthetic_recording([("sitting", 20)])
    empatica = dataclasses.replace(worn, provenance={"format": "Empatica E4"})
    for typed, position in ((None, "forearm"), ("ankle", "shin"), ("unknown", "unknown")):
        assert set(classify(empatica, position=typed)["position"]) == {position}


PHONE = {"X": 0, "Y": 0, "Z": 9.8}
WORN = {
    f"{part}{axis}": PHONE[axis] * (part == "gravity")
    for part in ("acceleration", "gravity")
    for axis in "XYZ"
}


@pytest.mark.parametrize(
    ("files", "position"),
    [
        ({"WristMotion": WORN}, "forearm"),
        ({"P3 watch": WORN}, "forearm"),
        ({"WatchTotalAcceleration": PHONE}, "forearm"),
        ({"Headphone": WORN}, "head"),
        ({"TotalAcceleration": PHONE}, None),
        ({"TotalAcceleration": PHONE, "WristMotion": WORN, "Headphone": WORN}, None),  # the phone's is read
    ],
)
def test_sensor_logger_settles_the_position_of_a_watch_and_of_headphones(tmp_path, files, position):
    assert stated_position(read_recording(makers.sensor_logger(tmp_path, "ios", True, **files))) == position


@pytest.mark.parametrize(("device", "position"), [("H10", "chest"), ("H9", "chest"), ("Sense", None)])
def test_a_polar_chest_strap_is_on_the_chest_and_an_armband_anywhere(tmp_path, device, position):
    for path in list(makers.polar(tmp_path).glob("Polar_*")):
        path.rename(path.with_name(path.name.replace("Sense", device)))
    assert stated_position(read_recording(tmp_path, time_zone="UTC")) == position


@pytest.mark.parametrize("gravity", [(0.1, -0.2, 9.8), (5, -6, 5.9)])
def test_an_idle_device_has_no_posture_from_when_it_was_put_down(gravity):
    walk = values_of(synthetic_recording([("walking", 30)]))
    recording = recording_of(np.concatenate([walk, on_a_table(660, 50, 0.03, gravity)]))
    windows = classify(recording, position="pocket")
    idle = windows.query("start_s > 31")
    assert set(idle["position"] + " " + idle["activity"]) == {"not_worn unknown"}
    assert set(windows.query("end_s < 29")["position"]) == {"thigh"}
    assert "not_worn" not in set(classify(recording, as_device=True).query("end_s < 55")["position"])


def test_real_idle_sensors_get_no_posture_and_their_seated_wearer_does(data):
    labels = {"not_worn": [], "sitting": []}
    for recording in read_labelled([data / "motion/classyglass/a13.parquet"]):
        marks = [mark for mark in recording.marks if mark.kind == "activity"]
        for mark, end_s in zip(marks, [m.time_s for m in marks[1:]] + [recording.duration_s], strict=True):
            if mark.text in labels and end_s - mark.time_s > 8:
                values = recording.stream("acceleration").between(mark.time_s, end_s).values[:1500]
                labels[mark.text] += classify(recording_of(values))["position"].tolist()
    assert set(labels["not_worn"]) == {"not_worn"}
    assert labels["sitting"] and "not_worn" not in labels["sitting"]


@pytest.mark.parametrize("noise_ms2", [0.02, 0.08])
def test_a_device_on_a_table_has_no_posture_before_it_is_put_on_or_after_it_is_taken_off(noise_ms2):
    walk = values_of(synthetic_recording([("walking", 30)]))
    table = on_a_table(20, 50, noise_ms2)  # too short for a device to be sure
    windows = classify(recording_of(np.concatenate([table, walk, table])))
    assert set(windows.query("end_s < 20 or start_s > 50")["position"]) == {"not_worn"}
    assert "not_worn" not in set(windows.query("20 < start_s < 48")["position"])


def test_idle_time_reaches_back_across_a_gap_in_which_the_device_did_not_move():
    walk = values_of(synthetic_recording([("walking", 30)]))
    frame = recording_of(np.concatenate([walk, on_a_table(90), walk])).to_frame()
    windows = classify(frame[~frame["time_s"].between(45, 55)])
    assert set(windows.query("32 < start_s < 116")["position"]) == {"not_worn"}


def resting_limb(seconds, gravity=(5, -6, 5.9)):
    """A quiet sensor's noise, and a heartbeat's recoil of under 4 mg."""
    time_s = np.arange(seconds * 50) / 50
    recoil = 0.04 * np.sin(2 * np.pi * 5 * time_s) * np.exp(-3 * (time_s % 0.9))
    return on_a_table(seconds, 50, 0.01, gravity) + np.outer(recoil, [0.6, 0.8, 0])


@pytest.mark.parametrize("hindsight", [False, True])
def test_a_real_leg_that_a_device_takes_for_idle_has_a_posture_on_the_host(data, hindsight):
    rest = read_recording(data / "motion/dsads/s05.parquet/a01/left_leg")
    assert (classify(rest, as_device=True)["position"] == "not_worn").mean() > 0.5
    assert set(classify(rest, hindsight=hindsight)["activity"]) <= {"sitting", "lying", "standing"}


def test_a_heartbeat_is_a_sign_of_life_and_neither_coloured_noise_nor_a_shaking_desk_is():
    assert "not_worn" not in set(classify(recording_of(resting_limb(60)))["position"])
    noise = on_a_table(60, 50, 0.02, (0, 0, 0)) * [1, 1, 1.5]
    filtered = lfilter(*butter(2, 8, fs=50), noise, axis=0)
    tones = [np.outer(np.sin(2 * np.pi * hz * np.arange(3000) / 50), [0, 0, 0.02]) for hz in (6, 10.2)]
    humming = [0.6 * noise + tone for tone in tones]
    turn = Rotation.random(rng=1).as_matrix()
    for idle in (
        *((values + np.array([0, 0, 9.8])) @ turn for values in (noise, filtered, *humming)),
        resting_limb(60, (0, 0, 9.8)),
    ):
        assert set(classify(recording_of(idle))["position"]) == {"not_worn"}


@pytest.mark.parametrize(
    ("eda_us", "position", "is_worn"), [(0.3, "wrist", True), (0.0, "wrist", False), (0.3, "pocket", False)]
)
def test_a_still_wristband_is_worn_while_its_electrodes_touch_skin(eda_us, position, is_worn):
    recording = recording_of(on_a_table(60))
    recording.streams["eda"] = stream_of("eda", np.arange(240) / 4, np.full(240, eda_us))
    windows = classify(recording, position=position)
    assert set(windows["position"]) == {"forearm" if is_worn else "not_worn"}
    assert activity(recording, position=position).summary["worn_min"].item() == is_worn


def test_a_rest_that_another_model_logged_as_idle_keeps_the_position_from_before():
    logged = pd.DataFrame({"start_s": np.arange(1, 58, 2.0), "position": "not_worn", "activity": "unknown"})
    logged.loc[:1, ["position", "activity"]] = "knee", "kneeling"
    windows = corrected_by_recording(
        logged.assign(end_s=logged["start_s"] + 2), recording_of(resting_limb(60))
    )
    assert set(windows["position"]) == {"knee"} and windows["activity"].equals(logged["activity"])


def test_a_ride_is_no_walking_and_adds_no_steps(trained):
    recording = synthetic_recording([("walking", 300)], person=9)
    on_foot = classify(recording, trained.path)
    recording.streams["location"] = track_of([(1.4, 60), (5, 70), (0, 40), (5, 70), (1.4, 60)], noise_m=3)
    windows = classify(recording, trained.path)
    ride, walked = windows.query("65 < start_s < 233"), windows.query("end_s < 55 or start_s > 245")
    assert set(ride["activity"]) == {"riding"} and ride[["steps", "cadence_spm"]].to_numpy().max() == 0
    pd.testing.assert_frame_equal(walked, on_foot.loc[walked.index])
    pd.testing.assert_frame_equal(classify(recording, trained.path, as_device=True), on_foot)


def ridden(legs, *, step_s=1, noise_m=4, jumps=(), hole=(0, 0), seed=0):
    """Each leg is a speed, a duration and what the accelerometer shows."""
    shown = np.repeat([leg[2] for leg in legs], [leg[1] for leg in legs]).astype(object)
    east_m = np.cumsum(np.repeat([float(leg[0]) for leg in legs], [leg[1] for leg in legs]))
    xy_m = np.outer(east_m, [1, 0]) + np.random.default_rng(seed).normal(0, noise_m, (len(east_m), 2))
    for first, last, by_m in jumps:
        xy_m[first:last, 0] += by_m
    xy_m[slice(*hole)] = np.nan
    return riding_seconds(np.arange(len(xy_m), dtype=float)[::step_s], xy_m[::step_s], shown)


@pytest.mark.parametrize("step_s", [1, 5, 15])
@pytest.mark.parametrize(
    ("leg", "faults"),
    [
        ((1.9, 900, "walking"), {"noise_m": 8}),
        ((1.4, 900, "walking"), {"jumps": [(100, 101, 2000), (300, 330, 150), (600, 900, 200)]}),
        ((1.4, 900, "walking"), {"hole": (200, 240), "jumps": [(240, 900, 150)]}),
        ((0, 900, "sitting"), {"jumps": [(100, 104, 300), (400, 900, 60)]}),
        ((5, 900, "running"), {}),
        ((4, 900, ""), {}),
    ],
)
def test_noise_jumps_holes_and_running_are_no_ride(leg, faults, step_s):
    assert not any(ridden([leg], step_s=step_s, seed=seed, **faults).any() for seed in range(3))


@pytest.mark.parametrize("step_s", [1, 5, 15])
@pytest.mark.parametrize(
    "leg", [(3.5, 400, "walking"), (9, 400, "running"), (12, 400, "sitting"), (12, 400, "")]
)
def test_a_ride_is_found_through_a_tunnel(leg, step_s):
    assert ridden([leg], step_s=step_s, hole=(150, 230))[5:380].all()


def test_a_walk_between_two_buses_is_kept():
    riding = ridden([(9, 100, "sitting"), (1.4, 80, "walking"), (9, 100, "standing")])
    assert riding[:95].all() and not riding[108:172].any() and riding[185:275].all()


def test_walking_in_an_underground_station_is_kept():
    legs = [(1.4, 120, "walking"), (12, 300, "sitting"), (1.4, 120, "walking")]
    assert np.flatnonzero(ridden(legs, hole=(60, 480)))[[0, -1]].tolist() == [120, 419]
