"""Other versions and settings of the makers' programs, and meters' tables. All of the files are synthetic."""

import json
from datetime import UTC, datetime, timedelta

import edfio
import numpy as np
import pytest

import sensewalk as sw
from sensewalk.errors import InputError
from support.tables import remarks, typed

START = datetime(2024, 5, 4, 11, 10, tzinfo=UTC)
CLOCK = datetime(2024, 5, 4, 13, 10)  # in Zurich at that moment


def read(path, header, rows, **mapping):
    typed(path, "\n".join([header, *rows]) + "\n")
    mappings = [sw.Mapping(path.name, **mapping)]
    return sw.read_recording(path, time_zone="Europe/Zurich", mappings=mappings, quiet=True)


def levels(recording):
    return {name: round(float(np.nanmedian(each.values)), 2) for name, each in recording.streams.items()}


@pytest.mark.parametrize(
    ("heading", "form", "ahead_h"),
    [
        ("FORMATTED DATE_TIME", "%Y-%m-%d %I:%M:%S %p", 2),
        ("Time (UTC)", "%F %T", 0),
        ("Time (UTC+2)", "%F %T", 2),
        ('"Date Time, GMT-05:30"', "%F %T", -5.5),
        ("Time(DD/MM/YYYY H:mm:ss)", "%d/%m/%Y %T", 2),
        ("Time (MM/dd/yyyy)", "%m/%d/%Y %T", 2),
        ("outcome_time", "%F %T", 2),
        ("Timestamp", "%Y/%m/%d %I:%M:%S %p GMT-4", -4),
    ],
)
def test_a_heading_may_give_the_zone_and_the_order_of_dates(tmp_path, heading, form, ahead_h):
    rows = [f"{START + timedelta(hours=ahead_h, seconds=2 * at):{form}},450" for at in range(9)]
    assert read(tmp_path / "meter.csv", f"{heading},CO2 (ppm)", rows).start == START


@pytest.mark.parametrize(
    "header",
    [
        "Time,Temp,Rel. Hum.,Wind Speed\nyyyy-MM-dd hh:mm:ss,Celsius,%,m/s",
        "Time,Temperature (Deg C),Humidity (%RH),Wind Speed (meters/second)",
        'Time,"Temp, °C (LGR S/N: 1, SEN S/N: 1)",Ch: 2 - RH (%),Wind (m/sec)',
    ],
)
def test_meters_spell_units_and_missing_readings_in_their_own_ways(tmp_path, header):
    rows = [f"{CLOCK + timedelta(seconds=at)},27.5,44,{['--', '***', 1.5][min(at, 2)]}" for at in range(9)]
    found = levels(read(tmp_path / "meter.csv", header, rows))
    assert found == {"air_temperature": 27.5, "humidity": 44, "wind_speed": 1.5}


@pytest.mark.parametrize(
    ("header", "row", "mapping"),
    [
        ("RR", "800", {}),
        ("ibi", "0.8", {}),
        ("800", "800", {"columns": {"beat_interval": "column_1"}}),
        ("duration,offline", "800,false", {"columns": {"beat_interval": "duration"}}),
    ],
)
def test_beat_intervals_show_their_own_unit(tmp_path, header, row, mapping):
    beats = read(tmp_path / "strap.csv", header, [row] * 30, **mapping).stream("beat_interval")
    assert np.allclose(beats.values, 0.8) and np.allclose(np.diff(beats.time_s), 0.8)


def test_a_breathing_rate_or_a_bare_column_is_not_taken_for_beats(tmp_path):
    assert list(read(tmp_path / "a.csv", "time_s,hr,rr", [f"{at},70,16" for at in range(30)]).streams) == [
        "heart_rate"
    ]
    with pytest.raises(InputError, match=r"one column with no heading.*beat_interval"):
        read(tmp_path / "b.txt", "800", ["800"] * 30)


def test_polars_beats_that_arrive_together_are_placed_before_that_time(tmp_path):
    header = "Phone Data RX timestamp;PP-interval [ms];error estimate [ms];blocker;contact;contact;hr [bpm]"
    arrivals = [CLOCK + timedelta(seconds=5 * (at // 4)) for at in range(40)]
    rows = [f"{each:%FT%T}.000;1250;10;0;1;1;48" for each in arrivals]
    recording = read(tmp_path / "Polar_Sense_1_PPI.txt", header, rows)
    assert recording.start == START - timedelta(seconds=3.75)
    assert np.allclose(np.diff(recording.stream("beat_interval").time_s), 1.25)


def test_shimmer_capture_is_spaced_by_the_sensor_and_dated_by_the_computer(tmp_path):
    signals = {"Timestamp": "mSecs", "System Timestamp": "mSecs", "GSR Conductance": "uSiemens"}
    signals |= {"ECG LL-RA": "mVolts*"} | {f"Gyroscope {axis}": "deg/sec*" for axis in "XYZ"}
    signals |= {f"Low Noise Accelerometer {axis}": "m/(sec^2)" for axis in "XYZ"}
    header = "\n".join(map("\t".join, (["Shimmer"] * 10, signals, ["CAL"] * 10, signals.values())))
    first_ms = round(START.timestamp() * 1000)
    rows = [f"{7000 + 20 * n}\t{first_ms + n // 5 * 100}\t4\t1\t9\t9\t9\t5.7\t5.7\t5.7" for n in range(200)]
    recording = read(tmp_path / "capture.csv", header, rows)
    assert levels(recording) == {"acceleration": 5.7, "angular_velocity": 0.16, "eda": 4, "ecg": 1}
    assert recording.start == START and np.allclose(np.diff(recording.stream("eda").time_s), 0.02)


def opensignals(path, rows, **device):
    facts = {"date": "2024-5-4", "time": "13:10:0", "sampling rate": 100, "sensor": ["EDA"], "label": ["A1"]}
    header = f"# OpenSignals Text File Format\n# {json.dumps({'00:07': facts | device})}\n# EndOfHeader"
    return read(path / "a.txt", header, rows)


@pytest.mark.parametrize(
    ("device", "unit"),
    [
        ({}, "a.u."),
        ({"column": ["nSeq", "DI", "A1"], "convertedValues": 1}, "µS"),
        ({"column": ["nSeq", "DI", "A1"], "sensor": ["RAW"], "label": ["EDA"]}, "a.u."),
    ],
)
def test_the_headers_of_opensignals(tmp_path, device, unit):
    recording = opensignals(tmp_path, [f"{at % 16}\t0\t12\t" for at in range(300)], **device)
    assert (recording.start, levels(recording), recording.stream("eda").unit) == (START, {"eda": 12}, unit)
    assert not remarks(recording)


@pytest.mark.parametrize("period", [16, 128, 1 << 16])
def test_samples_that_opensignals_lost_do_not_shift_the_rest(tmp_path, period):
    kept = [*range(125), *range(135, 300)]
    recording = opensignals(tmp_path, [f"{at % period}\t0\t12\t" for at in kept])
    assert np.allclose(recording.stream("eda").time_s, np.array(kept) / 100)
    assert "10 samples did not reach" in remarks(recording)[0]


def test_a_channels_label_may_have_a_number_or_the_sensors_place(tmp_path):
    given = [("EDA tonic", "uS", 9), ("EDA left palm", "uS", 4), ("SaO2 finger", "%", 97)]
    given += [("Temp skin", "degC", 32), ("19:heart_rate", "bpm", 70)]
    signals = [
        edfio.EdfSignal(np.full(40, level, float), 4, label=label, physical_dimension=unit)
        for label, unit, level in given
    ]
    edfio.Edf(signals).write(tmp_path / "a.edf")
    found = levels(sw.read_recording(tmp_path / "a.edf", quiet=True))
    assert found == {"eda": 4, "spo2": 97, "skin_temperature": 32, "heart_rate": 70}
