"""The walk explorer: how long it takes to write, and to open in Chromium.

The study has copies of the Zurich walks, and one synthetic walk of two hours with a wristband and a backpack.
Its map is the centre of Zurich. `--walks 20` tries it small. The time of writing is compared with those of
0.1.0 and of the last commit that drew the sessions as pictures, if this checkout has them.
"""

import argparse
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import sync_playwright

from bench_fusion import study_of
from harness import Row, data_folder, print_table
from sensewalk.learning.synthetic_motion import synthetic_recording
from sensewalk.study.session_pages import page_of
from sensewalk.workflows.import_files import import_files
from sensewalk.workflows.init import init

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "tests"))
from support import walks  # noqa: E402
from support.tables import NOON  # noqa: E402

WALKS = 300
LONG_S = 7200
MOST_OPENING_S = 2
WITH_PICTURES = {"0.1.0": "5306ecb", "b992b0f": "b992b0f"}
MAP = "maps/zurich/centre_lv95.gpkg"


def long_walk(study, folder):
    """Acceleration and the pulse wave at 100 Hz, on a ring of 10 km. Returns the backpack's session."""
    random, turn = np.random.default_rng(0), np.linspace(0, 4 * np.pi, LONG_S)
    place = walks.backpack_table(legs=[(walks.STILL, LONG_S)])
    place = place.assign(lon=8.543 + 0.0105 * np.cos(turn), lat=47.374 + 0.007 * np.sin(turn))
    moving = synthetic_recording([("walking", 570), ("standing", 30)] * (LONG_S // 600), rate_hz=100)
    stream = moving.stream("acceleration")
    body = pd.DataFrame(stream.values.round(3), columns=["acc_x", "acc_y", "acc_z"])
    body["time_s"] = NOON + stream.time_s
    body["ppg"] = (500 * np.sin(9 * stream.time_s) + random.normal(0, 20, len(stream))).round()
    slow = walks.wearable_table(random.uniform(0, LONG_S, 400), seconds=LONG_S)
    slow["skin_temperature_c"] = (32 + np.sin(slow.index / 3000)).round(2)
    body = pd.merge_ordered(body.round({"time_s": 2}), slow, on="time_s")
    for name, table in (("place.parquet", place), ("body.parquet", body)):
        table.to_parquet(folder / name)
    import_files(folder / "body.parquet", study, participant="long")
    return import_files(folder / "place.parquet", study, participant="long")[0].session


def make_study(count, folder):
    zurich = init(folder / "zurich", time_zone="Europe/Zurich")
    import_files(sorted(data_folder().glob("physio/esum/walks_1hz/*"))[:count], zurich.folder)
    study = study_of(count - 1, list(zurich.raw_sessions().values()), folder / "study").folder
    shutil.copy(data_folder() / MAP, study)
    settings = study / "study.toml"  # 0.1.0 knows the map only as `buildings`
    settings.write_text(f'buildings = "{Path(MAP).name}"\n{settings.read_text()}')
    return study, long_walk(study, folder)


def writing_s(source, study):
    """Processor time on one core, of the code in `source`: with nothing cached, and then with all of it."""
    paths = os.pathsep.join([str(source / "host"), str(source / "edge"), os.environ.get("PYTHONPATH", "")])
    options = {"env": os.environ | {"PYTHONPATH": paths, "LOKY_MAX_CPU_COUNT": "1"}, "capture_output": True}

    def report_s(folder):
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        command = [sys.executable, "-c", "from sensewalk.cli.main import main; main()", "report"]
        if (done := subprocess.run(command, cwd=folder, text=True, **options)).returncode:
            raise SystemExit(f"The `report` of {source} failed:\n{done.stderr}")
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    # To compile the kernels first, one walk of each kind is enough.
    shutil.rmtree(warm := study.with_name("warm"), ignore_errors=True)
    shutil.copytree(study, warm, ignore=shutil.ignore_patterns("derived", "reports", "walk-[1-9]*"))
    report_s(warm)
    for name in ("derived", "reports"):
        shutil.rmtree(study / name, ignore_errors=True)
    return report_s(study), report_s(study)


def old_source(commit, folder):
    archive = subprocess.run(
        ["git", "archive", commit, "host", "edge", "models"], cwd=ROOT, capture_output=True
    )
    if archive.returncode:
        return None
    (folder / "old.tar").write_bytes(archive.stdout)
    shutil.unpack_archive(folder / "old.tar", folder / commit)
    return folder / commit


def writing_rows(study, count, folder):
    sources = {name: old_source(commit, folder) for name, commit in WITH_PICTURES.items()}
    before_s = {name: writing_s(source, study) for name, source in sources.items() if source}
    ours_s = writing_s(ROOT, study)  # last, since its pages are the ones to open
    for run, what in enumerate((f"`report` of {count} walks", f"`report` of {count} walks again")):
        ours = f"{ours_s[run]:.1f} s"
        if not before_s:
            yield Row(what, ours, "this checkout has no earlier code", "", "≥ 1×", met=False)
        for name, peer_s in before_s.items():
            ratio = peer_s[run] / ours_s[run]
            yield Row(what, ours, f"{name}: {peer_s[run]:.1f} s", f"{ratio:.1f}×", "≥ 1×", ratio >= 1)


def opening_s(browser, path, ready):
    """Until `ready` is there and a frame is drawn: the time on the clock, and the page's processor time."""
    with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
        page = context.new_page()
        tools = context.new_cdp_session(page)
        tools.send("Performance.enable", {"timeDomain": "threadTicks"})
        began_s = time.perf_counter()
        page.goto(path.as_uri())
        page.wait_for_selector(ready, timeout=120_000)
        page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
        waited_s = time.perf_counter() - began_s
        metrics = {each["name"]: each["value"] for each in tools.send("Performance.getMetrics")["metrics"]}
    return waited_s, metrics["TaskDuration"]


def opening_rows(study, count, long_session):
    pages = {
        f"Open the overview of {count} walks": ("sessions.html", "#walks tbody tr:last-child"),
        "Open a walk of two hours": (f"sessions_files/{page_of(long_session)}", "#explorer[aria-busy=false]"),
    }
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for what, (name, ready) in pages.items():
            waited_s, busy_s = np.median(
                [opening_s(browser, study / "reports" / name, ready) for _ in range(3)], 0
            )
            ours, share = f"{waited_s:.2f} s ({busy_s:.2f} s of the main thread)", waited_s / MOST_OPENING_S
            yield Row(what, ours, "", f"{share:.0%}", f"< {MOST_OPENING_S} s", share < 1)


def measure(count=WALKS):
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["SENSEWALK_KEYS"] = f"{scratch}/keys"
        study, long_session = make_study(count, Path(scratch))
        yield from writing_rows(study, count, Path(scratch))
        yield from opening_rows(study, count, long_session)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--walks", type=int, default=WALKS, help="the size of the study, at least 2")
    print_table(measure(parser.parse_args().walks))
