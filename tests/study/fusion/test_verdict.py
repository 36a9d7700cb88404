"""`status`, `fuse` and the explorer give one verdict on each signal."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from sensewalk.errors import InputError, StudyError
from sensewalk.study.fusion import prepare
from sensewalk.workflows.eda import eda
from sensewalk.workflows.fuse import fuse
from sensewalk.workflows.import_files import import_files
from sensewalk.workflows.report import report_sessions
from sensewalk.workflows.status import status
from sensewalk.workflows.withdraw import withdraw
from support.explorer import words_of, words_of_walks
from support.tables import NOON, saved
from support.walks import EAST, add, backpack_table, wearable_table

STRAIGHT = ((EAST, 400),)
COLUMNS = {"eda": "scr_count", "humidity": "humidity_pct", "dust": "dust_ugm3", "location": "lon"}


def test_status_and_the_page_say_what_fuse_uses(study, cli):
    table = backpack_table(legs=STRAIGHT, humidity_pct=50)
    table.loc[[*range(100, 160), *range(300, 304)], ["lon", "lat"]] = np.nan
    band = wearable_table(seconds=400)
    add(study, table)
    add(study, band.assign(eda_us=band["eda_us"].mask(band.index >= 1200, 0.01)))
    add(study, band.assign(eda_us=np.where(band.index % 200 < 150, 2.5, 0)), "P2")

    rows = status(study).sessions
    shares = {name: share for row in rows[:2] for name, share in row.quality.items() if name in COLUMNS}
    assert shares == pytest.approx({"eda": 0.75, "humidity": 0, "dust": 1, "location": 0.85}, abs=0.015)
    windows = fuse(study, keep_excluded=True).windows.set_index("participant")
    used = {name: windows.loc["P1", column].notna().mean() for name, column in COLUMNS.items()}
    assert used == pytest.approx(shares, abs=0.015)
    assert rows[2].signal == "eda 0% (step like)" and not windows.loc["P2", "scr_count"].count()
    assert "humidity 0% (frozen)" in cli("status", "--study", study.folder).out

    reported = report_sessions(study)
    assert "No usable skin conductance in 1 of 2 walks: P2." in words_of(reported.path)
    assert "Location is usable for 85% of the time: no GPS fix (60 s)." in words_of(reported.path)
    assert "Gaps 2 No GPS fix 64 s" in words_of_walks(reported)


def test_a_privacy_zone_is_no_fault_of_the_receiver(study):
    add(study, backpack_table(legs=STRAIGHT))
    with (study.folder / "study.toml").open("a") as settings:
        settings.write("[[privacy_zones]]\nlat = 47.4\nlon = 8.5\nradius_m = 100\n")
    assert status(study.folder).sessions[0].signal == "good"


def test_a_frozen_accelerometer_and_a_dead_pulse_sensor_give_nothing(study):
    time_s = NOON + np.arange(50 * 40) / 50
    add(study, pd.DataFrame({"time_s": time_s, "acc_x": 0.3, "acc_y": 9.7, "acc_z": 0.8, "ppg": 512.5}))
    assert status(study).sessions[0].quality == {"acceleration": 0, "ppg": 0}
    windows = fuse(study).windows
    assert set(windows["activity"]) == {"unknown"} and set(windows["acceleration_reason"]) == {"frozen"}
    assert windows["heart_rate_bpm"].isna().all()


def test_conductance_that_cannot_be_analysed_is_not_called_good(study):
    add(study, wearable_table(seconds=600)[::20])
    [row] = status(study).sessions
    assert row.signal == "eda 0% (not analysed)" and "too few to show responses" in row.notes[0]


def test_uncalibrated_conductance_reaches_the_windows_in_its_own_unit(study, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    band = wearable_table([52, 152], seconds=200)
    add(study, band)
    counts = saved(band.assign(GSR=(200 * band["eda_us"]).round()).drop(columns="eda_us"), tmp_path / "a.csv")
    cli("map", counts, "--unit", "eda=raw")
    import_files([counts], study.folder, participant="P2")
    assert [row.signal for row in status(study).sessions] == ["good", "good"]
    windows = fuse(study).windows.set_index("participant")
    raw = windows.loc["P2"]
    assert raw.loc[raw["scr_amplitude_sum_raw"] > 20, "start_s"].tolist() == [50, 150]
    assert set(raw["arousal_label"]) == {"N", "A"}
    assert raw["tonic_raw"].mean() == pytest.approx(200 * windows.loc["P1", "tonic_us"].mean(), rel=0.01)
    assert raw.filter(regex="_us$").isna().all(axis=None) and windows.loc["P1", "tonic_raw"].isna().all()
    assert "uncalibrated" in cli("eda", counts, "--figure", tmp_path / "a.png").out


def test_status_of_an_unchanged_study_loads_no_signal_code(study):
    for seed in (0, 1):  # two routes, which their fixes show to be one
        add(study, backpack_table(seed, legs=STRAIGHT))
    add(study, wearable_table())
    status(study)
    code = "import sys, sensewalk; sensewalk.status(sys.argv[1]); sys.exit('scipy.signal' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code, study.folder], check=False).returncode == 0


@pytest.mark.parametrize("command", [fuse, report_sessions, status])
def test_nothing_of_someone_who_withdraws_meanwhile_is_written(study, tmp_path, monkeypatch, command):
    gone = add(study, wearable_table(seconds=60), "P4")
    analysed = prepare.analyse_eda

    def withdrawing(*arguments, **options):
        withdraw("P4", study.folder, confirmed=True)
        return analysed(*arguments, **options)

    monkeypatch.setattr(prepare, "analyse_eda", withdrawing)
    output = {fuse: {"output": tmp_path / "w.csv"}, report_sessions: {"output": tmp_path / "w.html"}}
    with pytest.raises(StudyError, match="P4 withdrew while this ran"):
        command(study.folder, **output.get(command, {}))
    assert not (study.derived / gone).exists() and not list(tmp_path.glob("w.*"))


def test_no_result_replaces_a_sheet_or_an_input(study, tmp_path):
    add(study, wearable_table(seconds=60))
    sheet = (study.folder / "sessions.csv").read_bytes()
    source = saved(wearable_table(seconds=60), tmp_path / "band.csv")
    for attempt in (
        lambda: fuse(study, output=study.folder / "sessions.csv"),
        lambda: report_sessions(study, output=study.raw / "sessions.html"),
        lambda: eda(source, windows=source),
        lambda: eda(source, output=tmp_path / "first.csv", figure=study.raw / "eda.png"),
    ):
        with pytest.raises(InputError):
            attempt()
    assert (study.folder / "sessions.csv").read_bytes() == sheet and not (tmp_path / "first.csv").exists()


def test_the_zurich_walks_without_conductance_are_named(study, data):
    import_files([data / f"physio/esum/walks_1hz/data_all_{n}.csv.gz" for n in (5, 34)], study.folder)
    five, other = status(study).sessions
    assert five.quality["eda"] == five.quality["air_temperature"] == five.quality["illuminance"] == 0
    assert other.quality["eda"] > 0.95 and "illuminance 86% (frozen)" in other.signal


def test_counts_headed_microsiemens_are_analysed_once_the_advice_is_followed(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    band = wearable_table([52], seconds=100)
    counts = saved(band.assign(eda_us=(15 * band["eda_us"]).round()), tmp_path / "a.csv")
    assert "sensewalk map FILE --unit eda=raw" in cli("eda", counts).err
    cli("map", counts, "--unit", "eda=raw")
    assert eda(counts).responses["amplitude_raw"].tolist() == pytest.approx([4.7], rel=0.3)
