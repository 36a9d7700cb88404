"""`--scheduler`, on real `dask scheduler` and `dask worker` processes on loopback."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import pandas as pd
import pytest
import soundfile
from distributed import Client

from sensewalk.errors import InputError
from sensewalk.learning.synthetic_motion import synthetic_volunteers
from sensewalk.support.parallel import cluster, parallel_map
from sensewalk.workflows.train_motion import train_motion
from support.places import rated_photos, tiny_encoder
from support.sounds import RATE_HZ, modulated, noise
from support.state import write_cohort
from support.studies import contents
from support.walks import backpack_table


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    address, on_loopback = f"tcp://127.0.0.1:{port}", ["--host", "127.0.0.1", "--no-dashboard"]
    on_loopback += ["--dashboard-address", "127.0.0.1:0"]
    worker = ["worker", address, "--nthreads", "1", "--no-nanny"]
    with contextlib.ExitStack() as running:
        for arguments in (["scheduler", "--port", str(port)], worker, worker):
            command = [sys.executable, "-m", "dask", *arguments, *on_loopback]
            process = subprocess.Popen(
                command, cwd=tmp_path_factory.mktemp("dask"), stderr=subprocess.DEVNULL
            )
            running.enter_context(process)
            running.callback(process.kill)
        with Client(address, timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
        yield address


def write_inputs(folder):
    folder.mkdir()
    write_cohort(folder, people=3)
    for person in range(3):
        table = pd.read_csv(folder / f"p{person}.csv").assign(acc_x=0.1, acc_y=0.2, acc_z=9.8)
        table.assign(participant=f"P{person}").to_csv(folder / f"p{person}.csv", index=False)
    with zipfile.ZipFile(folder / "routes.zip", "w") as routes:
        for seed in range(2):
            routes.writestr(f"route{seed}.csv", backpack_table(seed).to_csv(index=False))


def test_every_loop_over_recordings_runs_on_the_cluster_with_the_same_results(
    scheduler, cli, tmp_path, monkeypatch
):
    write_inputs(tmp_path / "in")
    files = [f"../in/p{person}.csv" for person in range(3)]
    assert cli("init", tmp_path / "here").code == 0
    shutil.copytree(tmp_path / "here", tmp_path / "there")

    def run(study, *options):
        monkeypatch.chdir(tmp_path / study)
        said = [cli("import", *files[:2], "../in/routes.zip", *options)]
        shutil.rmtree("derived")
        for command in (
            ["status"],
            ["relabel"],
            ["export"],
            ["report"],
            ["classify", *files, "-o", "classified.csv"],
            ["train", "state", "../in/sheet.csv", "-o", "state.onnx"],
        ):
            said.append(cli(*command, "--json", *options))
        assert [outcome.code for outcome in said] == [0] * len(said), [outcome.err for outcome in said]
        return (
            [outcome.out for outcome in said],
            contents(Path("exports")),
            Path("classified.csv").read_text(),
            contents(Path("reports")),
        )

    expected = run("here")
    for module in ("formats.read", "study.importing"):
        monkeypatch.setattr(f"sensewalk.{module}.read_found", lambda *_: pytest.fail("It was read here."))
    assert run("there", "--scheduler", scheduler) == expected


@pytest.mark.slow
def test_images_are_embedded_and_audio_is_measured_on_the_cluster(scheduler, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rated_photos(tmp_path / "photos")
    tiny_encoder(tmp_path / "tiny.onnx")
    for seed in range(2):
        soundfile.write(f"{seed}.wav", modulated(noise(60, 3, seed=seed), 1 + seed), RATE_HZ)

    def run(name, *options):
        monkeypatch.setenv("SENSEWALK_CACHE", str(tmp_path / name))
        picked = cli("places", "pick", "photos", "--encoder=tiny.onnx", "--count=5", "--json", *options).json
        soundscape = ["analyze", "soundscape", "0.wav", "1.wav", "--indicators=*_db", "--factors=2"]
        return picked, cli(*soundscape, "--json", *options).json

    expected = run("here")
    for name in ("analyses.places.encoder.Encoder.embed", "signals.sound.Measurement.batches"):
        monkeypatch.setattr(f"sensewalk.{name}", lambda *_: pytest.fail("It was done here."))
    assert run("there", "--scheduler", scheduler) == expected


@pytest.mark.slow
def test_motion_folds_on_the_cluster_give_the_same_model_and_scores(scheduler, tmp_path):
    volunteers = synthetic_volunteers(3, ["thigh"])
    here = train_motion(volunteers, tmp_path / "model.onnx")
    with cluster(scheduler):
        assert train_motion(volunteers, tmp_path / "model.onnx") == here


def test_a_cluster_gives_the_same_windows_also_after_losing_a_worker(
    scheduler, cli, data, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    assert cli("init", "study").code == 0
    assert cli("import", *sorted(data.glob("physio/esum/walks_1hz/*"))[:4], "--study", "study").code == 0
    assert cli("fuse", "--study", "study", "-o", "here.parquet").code == 0

    def square_or_die(number):
        if number == 3 and not Path("died").exists():
            Path("died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        time.sleep(0.05)
        return number**2, os.getpid()

    def fused_on_the_cluster():
        shutil.rmtree("study/derived")
        assert cli("fuse", "--study", "study", "-o", "there.parquet", "--scheduler", scheduler).code == 0
        return pd.read_parquet("there.parquet")

    pd.testing.assert_frame_equal(fused_on_the_cluster(), pd.read_parquet("here.parquet"))
    with cluster(scheduler):
        squares, workers = zip(*parallel_map(square_or_die, range(12), "Squaring"), strict=True)
    assert squares == tuple(number**2 for number in range(12)) and (tmp_path / "died").exists()
    assert os.getpid() not in workers
    pd.testing.assert_frame_equal(fused_on_the_cluster(), pd.read_parquet("here.parquet"))


def test_a_task_that_a_worker_cannot_open_fails_at_once(scheduler):
    class Missing:
        def __reduce__(self):
            return open, ("no such file",)

    with cluster(scheduler), pytest.raises(FileNotFoundError):
        list(parallel_map(str, [Missing()], "Opening"))


def test_a_worker_with_other_code_is_refused(scheduler, monkeypatch):
    monkeypatch.setattr("sensewalk.support.parallel.code_digest", lambda: "older")
    with cluster(scheduler), pytest.raises(InputError, match="another version"):
        list(parallel_map(abs, [-1], "Trying"))


def test_a_scheduler_that_is_not_there_is_named(cli, monkeypatch):
    monkeypatch.setattr("sensewalk.support.parallel._CONNECT_TIMEOUT_S", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        outcome = cli("status", f"--scheduler=tcp://127.0.0.1:{closed.getsockname()[1]}")
    assert outcome.code == 1 and "No Dask scheduler answers" in outcome.err
