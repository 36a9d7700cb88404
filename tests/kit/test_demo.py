import re

import pandas as pd
import pytest

from sensewalk.kit.simulation import ports as simulator_ports
from sensewalk.kit.simulation import simulator
from sensewalk.learning.synthetic_motion import synthetic_recording
from support.explorer import linked_from, words_of


def test_a_real_recording_goes_round_the_whole_loop(cli, data, tmp_path, micropython):
    walk = data / "motion/original/realworld/acc_climbingup_forearm.csv"
    result = cli("demo", tmp_path / "demo", "--replay", walk, "--json").json
    assert result["interpreter"] == "MicroPython"
    assert cli("classify", walk, "-o", tmp_path / "host.csv").code == 0
    logged = pd.read_csv(tmp_path / "demo/windows.csv")
    pd.testing.assert_frame_equal(logged, pd.read_csv(tmp_path / "host.csv").drop(columns="file"))
    assert logged[["position", "activity"]].mode().values.tolist() == [["forearm", "stairs_up"]]
    assert "data:image/svg+xml" in (tmp_path / "demo/report.html").read_text()


def test_with_no_recording_it_trains_on_synthetic_volunteers_and_says_so(cli, tmp_path, micropython):
    outcome = cli("demo", tmp_path, "--json")
    assert outcome.json["matches_host"] and "synthetic" in outcome.err
    page = words_of(tmp_path / "report.html")
    assert "All of this is synthetic" in page
    right, count = map(int, re.search(r"true activity in (\d+) of the (\d+) windows", page).groups())
    assert 0.8 * count < right <= count < outcome.json["window_count"]  # some lie across a change
    [explorer] = linked_from(tmp_path / "report.html")
    # A clock that is hurried cannot be tied to UTC twice, so its bound would be a crystal's tolerance alone.
    assert "Times are within" not in (walk := words_of(*linked_from(explorer))) and "a simulated" in walk
    assert {"walking", "running", "stairs_up"} <= set(pd.read_csv(tmp_path / "windows.csv")["activity"])


def test_with_no_micropython_and_no_pseudo_terminal_it_runs_under_cpython_and_says_so(
    cli, tmp_path, monkeypatch
):
    monkeypatch.setattr(simulator, "find_micropython", lambda: None)
    monkeypatch.setattr(simulator, "SerialPort", simulator_ports.SocketPort)
    stream = synthetic_recording([("walking", 40)], rate_hz=104).streams["acceleration"]
    table = pd.DataFrame(stream.values, columns=["acc_x", "acc_y", "acc_z"]).assign(time_s=stream.time_s)
    table["activity"] = ["walking" if time_s < 30 else "unlabelled" for time_s in stream.time_s]
    table.to_csv(tmp_path / "walk.csv", index=False)
    outcome = cli("demo", tmp_path / "demo", "--replay", tmp_path / "walk.csv", "--json")
    assert outcome.json["matches_host"] and "runs under CPython" in outcome.err
    page = words_of(tmp_path / "demo/report.html")
    assert "of the 14 windows that have one" in page and "a label that the model cannot give" in page


@pytest.mark.parametrize(
    ("rows", "cause"),
    [([], "no samples"), (["0,0,0,9.8", "0.02,0,0,9.8"], "too short"), (["0,a,b,c", "1,a,b,c"], "number")],
)
def test_a_bad_recording_leaves_nothing_behind(cli, tmp_path, rows, cause):
    (tmp_path / "walk.csv").write_text("\n".join(["time_s,acc_x,acc_y,acc_z", *rows]))
    outcome = cli("demo", tmp_path / "demo", "--replay", tmp_path / "walk.csv")
    assert outcome.code == 1 and re.search(cause, outcome.err)
    assert not (tmp_path / "demo").exists()


def test_it_keeps_out_of_a_real_study(cli, study):
    assert "is a real study" in cli("demo", study).err
