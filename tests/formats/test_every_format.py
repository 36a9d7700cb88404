"""Each maker's format, on files that are made here."""

import re
import shutil
from contextlib import suppress

import numpy as np
import pytest

from sensewalk.errors import InputError
from sensewalk.formats.read import read_recording
from support import makers, recorders
from support.makers import START_S, G, times
from support.tables import remarks, typed

UP = [0, 0, G]
WRIST = {"acceleration": UP, "eda": 2, "skin_temperature": 33, "ppg": 0}
BEATS = {"heart_rate": 75, "beat_interval": 0.8}
WATCH = {"location": [8.5, 47.4], "altitude": 400, "heart_rate": 75, "cadence": 110}
PLACE = {"sound_level": 60, "dust": 20, "air_temperature": 18, "humidity": 45, "illuminance": 900}

# The maker, the file's name, each stream's mean, the first stream's rate, the events, and what is not read.
FORMATS = {
    "Empatica E4": (makers.e4, "S2", WRIST | BEATS, 32, [12.5], "the file info.txt"),
    "EmbracePlus": (
        makers.embraceplus,
        "day",
        WRIST | {"wrist_light": 300, "beat_interval": 0.8},
        64,
        [5, 45],
        "the sensor magnetometer",
    ),
    "EmotiBit card": (
        makers.emotibit_card,
        "a.csv",
        {"acceleration": UP, "eda": 2, "ppg": 9000},
        25,
        [],
        "the tag MX",
    ),
    "EmotiBit parsed": (
        makers.emotibit_parsed,
        "a",
        {"acceleration": UP, "eda": 2, "ppg": 9000},
        25,
        [],
        "the file walk_MX.csv",
    ),
    "Shimmer": (
        makers.shimmer,
        "a.csv",
        {"acceleration": UP, "eda": 2, "ppg": 2000} | BEATS,
        32,
        [12.5],
        "the column S_92E8_GSR_Range_CAL",
    ),
    "Shimmer 3R": (
        lambda path: makers.shimmer(path, "LSM6DSV_ACC"),
        "a.csv",
        {"acceleration": UP, "eda": 2, "ppg": 2000} | BEATS,
        32,
        [12.5],
        "the column S_92E8_GSR_Range_CAL",
    ),
    "Shimmer capture": (makers.shimmer_capture, "a.dat", {"eda": 2}, 51.2, [], "Left_GSR_UNCAL"),
    "MetaWear": (makers.metawear, "a", {"acceleration": UP, "angular_velocity": [0, 0, 1.571]}, 25, [], ""),
    "Affectiva Q": (
        makers.affectiva,
        "a.csv",
        {"acceleration": UP, "eda": 2, "skin_temperature": 33},
        8,
        [],
        "the column battery",
    ),
    "Ledalab": (makers.ledalab, "a.mat", {"eda": 2}, 16, [12.5], "the variable analysis"),
    "Zurich walk": (
        makers.zurich,
        "data_all_5.csv",
        {"eda": 2, "heart_rate": 75, "skin_temperature": 33, "bvp_1hz": 0.5, "location": [7.4386, 46.9511]}
        | PLACE,
        1,
        [],
        "the columns 11, 14",
    ),
    "GPX": (
        makers.gpx,
        "a.gpx",
        {"location": [8.5, 47.4], "altitude": 400, "heart_rate": 75, "cadence": 110},
        1,
        [12.5],
        "",
    ),
    "NMEA": (makers.nmea, "a.log", {"location": [-2.24, 10.5], "speed": 1.029, "course": 90}, 1, [], "GSV"),
    "Polar": (
        makers.polar,
        "a",
        {"acceleration": UP, "magnetic_field": [0, 0, 50], "ppg": 0} | BEATS,
        50,
        [12.5],
        "the column ambient",
    ),
    "OpenSignals": (makers.opensignals, "a.txt", {"eda": 300, "ecg": 512}, 100, [], "I1, I2, O1, O2"),
    "FIT": (recorders.fit, "a.fit", WATCH | BEATS | {"device_temperature": 21}, 1, [12], "channel distance"),
    "TCX": (recorders.tcx, "a.tcx", WATCH, 1, [0], "the channel DistanceMeters"),
    "EDF": (recorders.edf, "a.edf", {"acceleration": UP, "eda": 2, "ppg": 0}, 32, [12.5], "EEG Fpz-Cz"),
    "BDF": (recorders.edf, "a.bdf", {"acceleration": UP, "eda": 2, "ppg": 0}, 32, [12.5], "EEG Fpz-Cz"),
    "XDF": (recorders.xdf, "a.xdf", {"acceleration": UP, "eda": 2}, 32, [12.5], "the channel Band Battery"),
    "Biopac": (recorders.biopac, "a.acq", {"eda": 2, "ppg": 0}, 50, [12.5], "the channel RSP100C"),
}
UNDATED = ("Shimmer capture", "Ledalab", "Biopac")


def means(recording):
    return {
        name: np.nanmean(s.values.astype(float), axis=0).tolist() for name, s in recording.streams.items()
    }


def near(expected):
    return {name: pytest.approx(mean, abs=0.03 if name == "ppg" else 1e-3) for name, mean in expected.items()}


@pytest.mark.parametrize("name", FORMATS)
def test_a_format_gives_its_values_and_names_the_rest(tmp_path, name):
    make, file, expected, rate_hz, events_s, unread = FORMATS[name]
    recording = read_recording(make(tmp_path / file), time_zone="UTC")
    assert name.startswith(recording.provenance["format"])
    assert means(recording) == near(expected)
    assert next(iter(recording.streams.values())).rate_hz == pytest.approx(rate_hz, rel=1e-3)
    assert recording.duration_s == pytest.approx(60, abs=1)
    if name not in UNDATED:
        assert recording.start.timestamp() == pytest.approx(START_S, abs=0.05)
    assert [mark.time_s for mark in recording.marks if mark.kind == "event"] == pytest.approx(
        events_s, abs=1e-4
    )
    assert len(remarks(recording)) == (name == "Biopac")  # that it has no date
    assert unread in " ".join(recording.notes) and bool(unread) == bool(recording.notes)


@pytest.mark.parametrize("name", FORMATS)
def test_import_names_what_inspect_names(tmp_path, cli, name):
    make, file, *_, unread = FORMATS[name]
    (tmp_path / "in").mkdir()
    path = make(tmp_path / "in" / file)
    if path.is_dir():
        typed(path / "diary.docx", "words")
        path = makers.zipped(path)
    cli("init", tmp_path / "s", "--time-zone", "UTC")
    for outcome in (cli("inspect", path), cli("import", path, "--study", tmp_path / "s")):
        assert outcome.code == 0 and unread in outcome.out + outcome.err
        assert path.suffix != ".zip" or "diary.docx" in outcome.out + outcome.err


@pytest.mark.parametrize("name", FORMATS)
def test_a_file_that_is_cut_anywhere_gives_a_recording_or_a_message(tmp_path, name):
    make, file, *_ = FORMATS[name]
    path, random = make(tmp_path / file), np.random.default_rng(0)
    for part in sorted(path.iterdir()) if path.is_dir() else [path]:
        whole = part.read_bytes()
        for length in [0, *random.integers(1, 400, 4)]:
            part.write_bytes(whole[:length])
            with suppress(InputError):
                assert all((np.diff(s.time_s) > 0).all() for s in read_recording(part).streams.values())


def test_an_e4_archive_with_dates_keeps_its_beats(tmp_path):
    recording = read_recording(makers.e4(tmp_path, start="2024-05-01 10:00:00"))
    assert recording.start.timestamp() == START_S and means(recording) == near(WRIST | BEATS)


def test_a_cut_off_zip_gives_the_files_before_the_cut(tmp_path):
    content = makers.zipped(makers.e4(tmp_path / "a")).read_bytes()
    (tmp_path / "cut.zip").write_bytes(content[: content.index(b"HR.csv") - 30])
    recording = read_recording(tmp_path / "cut.zip")
    assert list(recording.streams) == ["acceleration", "eda", "ppg"] and "TEMP.csv" in recording.notes[0]


def test_embraceplus_chunks_keep_their_gap_and_count_once(tmp_path):
    folder = makers.embraceplus(tmp_path / "a")
    shutil.copy(first := min(folder.iterdir()), first.with_stem(f"{first.stem} (1)"))
    recording = read_recording(folder)
    assert (recording.participant, len(recording.streams["eda"])) == ("01", 160)
    assert [(gap.start_s, gap.end_s) for gap in recording.gaps if gap.stream == "eda"] == [(19.75, 40)]


@pytest.mark.parametrize("clamp_us", [1000, 10_000])
def test_an_emotibit_at_its_limit_is_called_saturated(tmp_path, clamp_us):
    recording = read_recording(makers.emotibit_card(tmp_path / "a.csv", clamp_us), time_zone="UTC")
    assert recording.streams["eda"].unit == "µS" and "saturated in 100 %" in remarks(recording)[0]


def test_embraceplus_tables_of_minutes(tmp_path):
    rows = makers.lines(1000 * (START_S + 60 * np.arange(5)), "x", 1.2, "")
    path = typed(
        tmp_path / "a.csv", f"timestamp_unix,timestamp_iso,eda_scl_usiemens,missing_value_reason\n{rows}"
    )
    assert means(read_recording(path)) == near({"eda": 1.2})


def test_a_wearers_per_minute_tables_are_one_recording_of_the_time_that_it_was_worn(tmp_path):
    recording = read_recording(recorders.minute_tables(recorders.minute_tables(tmp_path), day=1))
    rates = {"heart_rate": 75, "device_rmssd": 40, "breathing_rate": 15, "cadence": 110}
    assert means(recording) == near({"eda": 2, "skin_temperature": 33} | rates)
    assert (recording.participant, recording.start.timestamp()) == ("P1", START_S)
    assert {(gap.start_s, gap.end_s) for gap in recording.gaps} == {(29 * 60, 86_400)}
    assert len(recording.notes) == 1 and "activity_class" in recording.notes[0]


def test_per_minute_tables_add_only_what_the_raw_signals_lack(tmp_path):
    recording = read_recording(recorders.minute_tables(makers.embraceplus(tmp_path / "a"), wearer="01"))
    assert recording.streams["eda"].rate_hz == 4 and means(recording)["breathing_rate"] == 15


def test_a_per_minute_table_may_have_been_converted_to_seconds(tmp_path):
    path = next(recorders.minute_tables(tmp_path).glob("*_eda.csv"))
    recording = read_recording(typed(path, re.sub(r"(?m)^(\d{10})000", r"\1", path.read_text())))
    assert (recording.start.timestamp(), recording.duration_s) == (START_S, 29 * 60)


def test_a_per_minute_table_whose_times_were_rounded_is_refused(tmp_path):
    path = next(recorders.minute_tables(tmp_path).glob("*_eda.csv"))
    typed(path, re.sub(r"(?m)^\d{13}", lambda stamp: f"{int(stamp[0]):.5E}", path.read_text()))
    with pytest.raises(InputError, match="rounded"):
        read_recording(path)


@pytest.mark.parametrize(("converted", "eda_us"), [(0, 300 / 2**12 * 3 / 0.12), (1, 3)])
def test_a_biosignalsplux_gives_conductance_in_microsiemens(tmp_path, converted, eda_us):
    path = makers.opensignals(tmp_path / "a.txt")
    facts = f'"device": "biosignalsplux", "resolution": [16, 12], "convertedValues": {converted}, "sensor"'
    typed(path, path.read_text().replace('"sensor"', facts).replace("\t300", "\t3" if converted else "\t300"))
    eda = read_recording(path).streams["eda"]
    assert (eda.unit, eda.values[0]) == ("µS", pytest.approx(eda_us))


@pytest.mark.parametrize("sensor_start_s", [START_S - 946_684_800, 599_616_023])  # set, and as it starts up
def test_a_polar_is_dated_by_its_phone_in_the_local_zone(tmp_path, sensor_start_s):
    recording = read_recording(makers.polar(tmp_path, sensor_start_s), time_zone="Europe/Zurich")
    assert recording.start.timestamp() == pytest.approx(START_S - 7200, abs=1e-3)
    assert recording.streams["ppg"].time_s[0] == pytest.approx(0, abs=1e-3)


def test_a_polars_clock_counts_from_2000_in_any_table(tmp_path, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = makers.lines((START_S - 946_684_800) * 10**9 + np.arange(200) * 20_000_000, 700)
    typed(tmp_path / "a.csv", f"sensor timestamp [ns],green\n{rows}")
    cli("map", "a.csv", "--column=time=sensor timestamp [ns]", "--column=ppg=green", "--time-zone=UTC")
    assert read_recording("a.csv").start.timestamp() == START_S


@pytest.mark.parametrize("column", ["A2", "column_6"])
def test_an_opensignals_channel_can_be_given_a_role(tmp_path, cli, monkeypatch, column):
    monkeypatch.chdir(tmp_path)
    makers.opensignals(tmp_path / "a.txt", ("RAW", "RAW"))
    assert "it has nSeq, I1, I2, O1, O2, A2, A3." in cli("inspect", "a.txt").err
    assert cli("map", "a.txt", "--column", f"ppg={column}").code == 0
    assert means(read_recording("a.txt")) == near({"ppg": 512})


@pytest.mark.parametrize("heading", ["# My logger\n# rate: 55 Hz, gain: 2\n", "# logged in the park\n"])
def test_comments_above_bare_numbers_are_no_header(tmp_path, cli, monkeypatch, heading):
    monkeypatch.chdir(tmp_path)
    typed(tmp_path / "a.txt", heading + "703\n706\n" * 275)
    assert cli("map", "a.txt", "--rate-hz=55", "--column=ppg=column_1").code == 0
    assert len(read_recording("a.txt").streams["ppg"]) == 550


@pytest.mark.parametrize(
    "place", ["1030.0000,N,-0214.4000,W", "1030.0000,N,-214.4000,E", "1030.0,N,00214.4,"]
)
def test_a_signed_or_sideless_sentence_does_not_spoil_a_fix(tmp_path, place):
    recording = read_recording(makers.nmea(tmp_path / "a.nmea", f"GNGLL,{place},{{}},A,A"))
    assert means(recording)["location"] == pytest.approx([-2.24, 10.5])


def test_signed_places_alone_keep_their_side(tmp_path):
    recording = read_recording(makers.nmea(tmp_path / "a.nmea", fix="-3351.0000,S,-7036.0000,W"))
    assert means(recording)["location"] == pytest.approx([-70.6, -33.85])


@pytest.mark.parametrize("extension", ["<g:hr>75</g:hr>", "<heartrate>75</heartrate>"])
def test_other_apps_heart_rate_in_gpx(tmp_path, extension):
    assert means(read_recording(makers.gpx(tmp_path / "a.gpx", extension)))["heart_rate"] == 75


def xyz(scale, prefix=""):
    return {f"{prefix}{axis}": scale * value for axis, value in zip("ZYX", (1, 0.1, 0), strict=True)}


def worn(gravity, linear):
    return xyz(linear / 10, "acceleration") | xyz(gravity * 0.9, "gravity")


IOS_PAIR = {"Accelerometer": xyz(-G / 10), "Gravity": xyz(-G * 0.9)}


@pytest.mark.parametrize(
    ("platform", "standardised", "files"),
    [
        ("android", False, {"TotalAcceleration": xyz(G), "Accelerometer": xyz(1)}),
        ("ios", False, IOS_PAIR),
        ("ios", True, {"Accelerometer": xyz(G / 10), "Gravity": xyz(G * 0.9)}),
        (None, False, IOS_PAIR | {"AccelerometerUncalibrated": xyz(-1)}),
        ("ios", False, {"AccelerometerUncalibrated": xyz(-1)}),
        (None, False, {"AccelerometerUncalibrated": xyz(-1)}),
        (None, False, {"AccelerometerUncalibrated": xyz(G)}),
        (None, False, {"P3 uncalibrated": xyz(-1)}),
        (None, False, {"WristMotion": worn(-1, -1)}),
        (None, False, {"P3 watch": worn(-1, -1)}),
        ("ios", True, {"WristMotion": worn(-1, -1)}),  # before version 1.63, a watch ignored the setting
        ("ios", True, {"WristMotion": worn(G, G)}),
        (None, False, {"WatchAccelerometer": xyz(-0.1), "WatchGravity": xyz(-0.9)}),
        ("ios", False, {"Headphone": worn(-G, -1)}),
    ],
)
def test_sensor_logger_gives_one_acceleration_however_it_was_set(tmp_path, platform, standardised, files):
    recording = read_recording(makers.sensor_logger(tmp_path, platform, standardised, **files))
    assert means(recording) == near({"acceleration": [0, G / 10, G]})


def test_sensor_logger_asks_for_its_signs_unless_a_study_has_it_already(tmp_path):
    folder = makers.sensor_logger(tmp_path, **IOS_PAIR)
    with pytest.raises(InputError, match="axes='ios'"):
        read_recording(folder)
    assert "axes='ios'" in read_recording(folder, kept=True).notes[0]


def test_a_watchs_file_that_lacks_an_axis_is_refused(tmp_path):
    columns = {name: value for name, value in worn(-1, -1).items() if name != "accelerationZ"}
    with pytest.raises(InputError, match="lacks the columns"):
        read_recording(makers.sensor_logger(tmp_path, WristMotion=columns))


def test_a_watch_beside_a_phone_is_named_and_not_mixed_in(tmp_path):
    files = {"TotalAcceleration": xyz(G), "WristMotion": worn(1, 1), "Microphone": {"dBFS": -40}}
    recording = read_recording(makers.sensor_logger(tmp_path, **files))
    assert means(recording) == near({"acceleration": [0, G / 10, G]})
    assert "Microphone.csv" in recording.notes[0] and "WristMotion.csv" in recording.notes[1]


@pytest.mark.parametrize("pressure", [96.5, 965])
def test_a_watchs_other_sensors_are_read_where_the_phone_has_none(tmp_path, pressure):
    fix = {"longitude": 8.5, "latitude": 47.4, "course": 90}
    files = {"WatchLocation": fix, "WatchBarometer": {"pressure": pressure}, "WatchGyroscope": xyz(1)}
    found = means(read_recording(makers.sensor_logger(tmp_path, **files)))
    assert found == near(
        {"location": [8.5, 47.4], "course": 90, "air_pressure": 965, "angular_velocity": [0, 0.1, 1]}
    )


def test_a_phyphox_experiment_of_ones_own_is_one_recording_with_its_pause(tmp_path):
    motion = {"time": times(25, 20), "Acceleration x": 0, "Acceleration y": 0, "Acceleration z": G}
    route = {"t": times(1, 20), "Latitude": 47.4, "Longitude": 8.5}
    recording = read_recording(makers.phyphox(tmp_path, [(0, 0), (10, 300)], Motion=motion, GPS=route))
    assert recording.start.timestamp() == START_S
    assert means(recording) == near({"acceleration": UP, "location": [8.5, 47.4]})
    gaps = {gap.stream: (round(gap.start_s), gap.end_s, gap.reason) for gap in recording.gaps}
    assert len(recording.gaps) == 2 and gaps["acceleration"] == (10, 300, "the experiment was paused")


@pytest.mark.parametrize("bias_ms2", [0.1, 0.8, 2.5])
def test_phyphox_without_gravity_under_another_name(tmp_path, bias_ms2):
    walk = {"Time (s)": times(25, 20), "X (m/s^2)": 0, "Y (m/s^2)": bias_ms2, "Z (m/s^2)": 0}
    folder = makers.phyphox(tmp_path, walk=walk)
    for recording in map(read_recording, (folder, folder / "walk.csv")):
        assert means(recording) == near({"linear_acceleration": [0, bias_ms2, 0]})
        assert "without gravity" in remarks(recording)[0]


@pytest.mark.parametrize(
    "stamps_s",
    [
        [0, 1, 2, 3, 4, 0, 1, 2],
        [900, 1, 2, 3, 4, 5, 6, 7],
        [0, 1, 2, 900, 4, 5, 6, 7],
        [0, 1, 2, 3, 4, 0, 6, 7],
    ],
)
def test_a_phyphox_sensors_clock_that_jumps_back_runs_on(tmp_path, stamps_s):
    light = {"Time (s)": stamps_s, "Illuminance (lx)": np.arange(100, 108)}
    recording = read_recording(makers.phyphox(tmp_path, Light=light))
    stream = recording.streams["illuminance"]
    assert (stream.time_s.tolist(), stream.values.tolist()) == (list(range(8)), list(range(100, 108)))
    assert "time goes back" in remarks(recording)[0]


@pytest.mark.parametrize("suffix", [".cwa", ".gt3x", ".bin"])
def test_a_format_that_is_not_read_says_so(tmp_path, suffix):
    with pytest.raises(InputError, match="not supported"):
        read_recording(typed(tmp_path / f"a{suffix}", "MD\0\0"))
