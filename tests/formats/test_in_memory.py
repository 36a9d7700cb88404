"""DataFrames, arrays and recordings give what their files give."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
import shapely
import soundfile

import sensewalk as sw
from sensewalk.formats.quantities import QUANTITIES, roles_of
from sensewalk.formats.tables.table import read_table
from sensewalk.recording import Mark
from sensewalk.support.results import Result
from support import maps, sounds, walks
from support.tables import motion_table, saved

START = datetime(2024, 6, 9, 12, tzinfo=UTC)
AXES = ["acc_x", "acc_y", "acc_z"]


def assert_alike(one, other):
    assert (one.start, one.participant, one.marks) == (other.start, other.participant, other.marks)
    assert one.streams.keys() == other.streams.keys()
    for name, stream in one.streams.items():
        assert stream.unit == other.streams[name].unit
        np.testing.assert_allclose(stream.time_s, other.streams[name].time_s, atol=1e-6)
        np.testing.assert_allclose(stream.values, other.streams[name].values)


@pytest.mark.parametrize(
    "change",
    [
        lambda t: t,
        lambda t: t.rename(columns={"time_s": "Time (s)", "acc_x": " ACC X"}),
        lambda t: t.assign(**(t[AXES] / 9.80665)).rename(columns={axis: f"{axis}_g" for axis in AXES}),
        lambda t: t.assign(participant="007", activity=["walking"] * 200 + ["Running."] * 300),
        lambda t: t.assign(skin_temperature_c=np.where(t.index == 9, -999, 33.0)),
        lambda t: t.astype(str),
        lambda t: walks.backpack_table(),
    ],
)
def test_a_frame_gives_what_its_file_gives(tmp_path, change):
    table = change(motion_table())
    before = table.copy()
    assert_alike(sw.read_recording(table), sw.read_recording(saved(table, tmp_path / "a.csv")))
    pd.testing.assert_frame_equal(table, before)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (motion_table().drop(columns="time_s"), "no known time column"),
        (pd.concat([motion_table()] * 2), "time goes back"),
        (motion_table().assign(eda_us=2500.0), "from_frame.*'eda': 'raw'"),
        (motion_table().astype(object).replace({0.5: "x"}), "'x' is not a number"),
        (motion_table()[["time_s", "acc_x", "acc_x"]], "more than one column"),
        (motion_table()[:0], "no samples"),
        (pd.DataFrame(), "no columns"),
        (np.zeros(9), "ndarray"),
    ],
)
def test_a_bad_frame_is_refused_as_a_file_is(table, message):
    with pytest.raises(sw.InputError, match=message):
        sw.inspect(table)


def test_the_time_may_be_the_index():
    table = motion_table()
    elapsed = pd.to_timedelta(table.pop("time_s"), "s").to_numpy()
    dated = sw.Recording.from_frame(table.set_axis(pd.Timestamp(START) + pd.Index(elapsed)))
    local = table.set_axis(pd.Timestamp("2024-06-09 14:00") + pd.Index(elapsed))
    assert dated.start == START
    assert_alike(dated, sw.Recording.from_frame(local, time_zone="Europe/Zurich"))
    assert_alike(dated, sw.Recording.from_frame(table.set_axis(elapsed), start="2024-06-09T14:00+02:00"))
    with pytest.raises(sw.InputError, match="no time zone"):
        sw.Recording.from_frame(table, rate_hz=50, start="2024-06-09")


def skin(time_zone="Europe/Zurich"):
    times = pd.date_range("2024-06-09 14:00", periods=400, freq="250ms", tz=time_zone)
    return pd.Series(np.linspace(2, 3, 400), times, name="eda_us")


@pytest.mark.parametrize(
    "make",
    [
        lambda: sw.Recording.from_frame(skin()),
        lambda: sw.Recording.from_frame(skin(), rate_hz=4, start=START),
        lambda: sw.Recording.from_frame(skin(None), time_zone=ZoneInfo("Europe/Zurich")),
        lambda: sw.Recording.from_frame(
            pd.DataFrame(skin().to_numpy()),
            columns={"eda": 0},
            units={"eda": "uS"},
            rate_hz=4,
            start="2024-06-09 14:00",
            time_zone="Europe/Zurich",
        ),
        lambda: sw.Recording.from_arrays({"eda": skin()}, time_s=skin().index),
        lambda: sw.Recording.from_arrays({"eda": skin()}, time_s=skin(None).index, time_zone="Europe/Zurich"),
    ],
)
def test_the_ways_to_give_the_times_agree(make):
    assert_alike(make(), sw.Recording.from_arrays({"eda": skin().to_numpy()}, 4, start=START))


def test_a_rate_beside_an_index_of_times_closes_no_gap():
    recording = sw.Recording.from_frame(skin().drop(skin().index[100:200]), rate_hz=4, participant=7)
    assert (recording.duration_s, recording.start, recording.participant) == (99.75, START, "7")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rate_hz": 8}, "index gives 4 Hz"),
        ({"start": "2020-01-01T00:00Z"}, "index begins at 2024"),
        ({"start": "yesterday"}, "not a date"),
        ({"start": "2024-10-27 02:30", "time_zone": "Europe/Zurich"}, "not a date"),
    ],
)
def test_facts_that_contradict_the_index_are_refused(options, message):
    with pytest.raises(sw.InputError, match=message):
        sw.Recording.from_frame(skin(), **options)


def test_masked_samples_are_missing():
    masked = np.ma.masked_equal([2000, 2100, 9, 2200], 9)
    stream = sw.Recording.from_arrays({"eda": masked}, 4, units={"eda": "nS"}).stream("eda")
    np.testing.assert_allclose(stream.values[np.isfinite(stream.values)], [2, 2.1, 2.2])
    assert repr(stream).startswith("<Stream eda: ")


def test_a_measure_of_ones_own_goes_from_arrays_to_the_windows_and_their_figure(tmp_path):
    study = sw.init(tmp_path / "study")
    own = {"measures": {"pollen": "place"}, "units": {"pollen": "grains/m3"}}
    arrays = {"pollen": np.full(100, 12), "eda": np.linspace(2, 3, 400)}
    recording = sw.Recording.from_arrays(arrays, {"pollen": 1, "eda": 4}, start=START, **own)
    session = sw.import_files(recording, study, participant="P1")[0].session

    fused = sw.fuse(study)
    assert fused.environment == ["pollen"] and set(fused.windows["pollen"]) == {12}
    assert fused.plot().axes[-1].get_title("left") == "pollen (grains/m3)"
    assert sw.list_sessions(tmp_path / "study").to_frame()["id"].tolist() == [session]
    assert sw.read_session(tmp_path / "study", session).stream("pollen").unit == "grains/m3"


def test_a_notebook_shows_a_position_to_the_metre():
    @dataclass
    class Spot(Result):
        lat: float
        table: pd.DataFrame

    shown = Spot(47.376912, pd.DataFrame({"lon": [8.541694]}))._repr_html_()
    assert "47.376912" in shown and "8.541694" in shown


def test_streams_of_any_rates_come_back_from_their_frame():
    arrays = {"acceleration": motion_table()[AXES], "ppg": np.sin(np.arange(640) / 9), "eda": np.ones(40)}
    rates_hz = {"acceleration": 50, "ppg": 64, "eda": 4}
    recording = sw.Recording.from_arrays(arrays, rates_hz, start=START, participant="P1")
    recording.marks = [Mark(0.0, "walking", "activity"), Mark(2.0, "bus"), Mark(5.0, "", "activity")]
    frame = recording.to_frame()

    assert {name: len(stream) for name, stream in recording.streams.items()}["ppg"] == 640
    assert list(frame) == ["time_s", *AXES, "ppg", "eda_us", "activity", "event"]
    assert_alike(recording, sw.Recording.from_frame(frame))
    assert (sw.read_recording(frame[frame["time_s"] >= 3]).start - START).total_seconds() == 3


@pytest.mark.parametrize("name", [name for name in QUANTITIES if name != "gravity"])
def test_every_stream_has_headings_that_are_read_back(name):
    low, high = QUANTITIES[name].usual
    level = (low + high) / 2 if np.isfinite(low + high) else 10.0
    values = np.full((20, len(roles_of(name))), level / np.sqrt(len(roles_of(name))))
    recording = sw.Recording.from_arrays({name: values}, 1)
    assert_alike(recording, sw.Recording.from_frame(recording.to_frame()))


def test_arrays_keep_their_own_clocks_and_are_not_changed():
    resistance = np.full(40, 500.0)
    recording = sw.Recording.from_arrays(
        {"eda": resistance, "skin_temperature": [33, 33]},
        {"eda": 4},
        time_s={"skin_temperature": [2.5, 7]},
        units={"eda": "kohm"},
    )
    assert recording.stream("skin_temperature").time_s.tolist() == [2.5, 7]
    assert recording.stream("eda").values[0] == 2 and resistance[0] == 500


@pytest.mark.parametrize(
    ("arrays", "options", "message"),
    [
        ({"sweat": [1, 2]}, {"rate_hz": 4}, "no stream called 'sweat'"),
        ({"acceleration": np.ones((3, 50))}, {"rate_hz": 4}, r"shape is \(3, 50\)"),
        ({"eda": [1, 2]}, {}, "either a sampling rate"),
        ({"eda": [1, 2]}, {"time_s": [0]}, "either a sampling rate"),
        ({"eda": np.full(9, 2500.0)}, {"rate_hz": 4}, "another unit"),
        ({}, {"rate_hz": 4}, "no samples"),
        (np.ones(9), {"rate_hz": 4}, "under the name of its stream"),
        ({"eda": [1, 2]}, {"rate_hz": 4, "units": {"EDA": "S"}}, "'EDA' names none of the arrays"),
    ],
)
def test_bad_arrays_are_refused(arrays, options, message):
    with pytest.raises(sw.InputError, match=message):
        sw.Recording.from_arrays(arrays, **options)


def test_a_recording_that_was_changed_is_checked_again():
    recording = sw.read_recording(motion_table())
    stream = recording.stream("acceleration")
    assert_alike(sw.read_recording(recording), recording)
    for change, message in (
        ({"values": stream.values * 100}, "gravity"),
        ({"time_s": -stream.time_s}, "order"),
    ):
        with pytest.raises(sw.InputError, match=message):
            sw.inspect(replace(recording, streams={"acceleration": replace(stream, **change)}))


def test_a_sheet_in_memory_is_read_as_if_typed():
    table = read_table(pd.DataFrame({"Participant ": [1, 2], "x": [1, "2,5"]}), ["participant"])
    assert table.to_dict("list") == {"participant": ["1", "2"], "x": [1, 2.5]}


def test_data_in_memory_joins_a_study(tmp_path):
    study = sw.init(tmp_path / "study")
    recording = sw.Recording.from_frame(motion_table(), start=START, participant="P1")
    given = [recording, walks.backpack_table(), pd.DataFrame({"participant": ["P1"], "age": [30]})]

    assert sw.import_files(given, study).to_frame()["outcome"].tolist() == ["imported"] * 3
    assert sw.import_files(recording.to_frame(), study)[0].outcome == "already there"
    assert_alike(recording, sw.read_session(study, sw.list_sessions(study)[-1]))


def test_an_array_sounds_as_its_file_does(tmp_path):
    samples = (np.column_stack([sounds.tone(f, 80, 1, 44_100) for f in (500, 900)]) * 2**15).astype(np.int16)
    soundfile.write(tmp_path / "a.wav", samples, 44_100)
    expected = sw.sound_frames(tmp_path / "a.wav", "lz_db")
    for given in (samples, samples.T, samples / 2**15):
        pd.testing.assert_frame_equal(sw.sound_frames(given, "lz_db", rate_hz=44_100), expected)
    pd.testing.assert_frame_equal(sw.sound_frames(soundfile.read(tmp_path / "a.wav"), "lz_db"), expected)
    for given, rate_hz, message in (
        (samples, None, "needs its rate"),
        (samples, 100, "sampled at 100 Hz"),
        (samples.astype(np.int64), 44_100, "int64"),
        (tmp_path / "a.wav", 44_100, "has its own"),
    ):
        with pytest.raises(sw.InputError, match=message):
            sw.sound(given, rate_hz=rate_hz)


def test_a_map_and_points_in_memory(tmp_path):
    buildings = np.array([shapely.box(x, x, x + 20, x + 20) for x in (-200, 30, 200)])
    maps.write_geojson(tmp_path / "map.geojson", buildings)
    frame = pd.DataFrame({"geometry": shapely.transform(buildings, maps.FRAME.to_degrees)})
    points = pd.DataFrame({"Lon": [8.54], "Lat": ["47,37"], "bearing_deg": [45]}, ["gate"])

    views = sw.isovist(frame, points)
    assert (
        views.equals(sw.isovist(tmp_path / "map.geojson", points)) and views.loc["gate", "occlusivity_m"] > 0
    )
    with pytest.raises(sw.InputError, match="column called geometry"):
        sw.isovist(points, points)


def test_a_bare_array_is_refused_with_the_remedy():
    with pytest.raises(sw.InputError, match="from_arrays"):
        sw.eda(np.ones(400))
