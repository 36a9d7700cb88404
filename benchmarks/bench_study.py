"""Thirty one-hour walks, from the files to everything that a paper and a planner need, in wall time.

    python benchmarks/bench_study.py [FOLDER]

Run it on an idle computer. Given a folder, it leaves the files and the study there.

The walks are a synthetic tour of central Helsinki, with shared stops, a GPS error of 6 m, and a backpack's
sound and air. Each has a real Empatica E4 recording of someone else. Synthetic responses are added to it
where the street is grey, so that `what-if` has a model to apply.
"""

import itertools
import os
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from bench_waiting import budget, sensewalk_s, write_wristband
from harness import Row, data_folder, print_table
from sensewalk.geo.city_map import read_map
from sensewalk.geo.surroundings import Surveyor
from support import city_studies, walks

WALKS, TOUR_M, STOPS = 30, 4500, 9
MOST_S = 60
MAP = data_folder() / "maps/helsinki/Helsinki.osm.pbf"
COMMANDS = {
    "import": ["../inbox"],
    "supplement": [],
    "analyze events": [],
    "what-if": ["-o", "streets.gpkg"],
}


def write_walks(inbox):
    city = read_map(MAP)
    route, surveyor = city_studies.tour(city, 1, TOUR_M), Surveyor(city)
    stops_m = np.random.default_rng(0).choice(TOUR_M, STOPS, replace=False)
    wristbands = sorted((data_folder() / "physio/stress_predict").glob("*.zip"))
    for number, source in zip(range(WALKS), itertools.cycle(wristbands)):
        own, start_s = inbox / f"P{number:02}", walks.NOON + 86_400 * number
        true_m, fixes_m = city_studies.walked(route, number, stops_m)
        write_wristband(source, own / "wristband", start_s, len(true_m) / 3600)
        green = surveyor.measure(true_m[::10], np.zeros(len(true_m[::10])))["green_nearby"].fillna(0)
        add_responses(own / "wristband/EDA.csv", np.repeat(0.1 * (1 - 2 * green), 10)[: len(true_m)], number)
        backpack = walks.backpack_table(number, start_s, [(walks.STILL, len(true_m))])
        backpack[["lon", "lat"]] = city.frame.to_degrees(fixes_m).round(7)
        backpack.to_csv(own / "backpack.csv", index=False)


def add_responses(path, rate_hz, seed):
    """`rate_hz` has a value for each second, and the file has four."""
    values, since_s = pd.read_csv(path, header=None)[0], np.arange(120) / 4
    onsets = np.random.default_rng(seed).random(4 * len(rate_hz)) < np.repeat(rate_hz / 4, 4)
    responses_us = np.convolve(onsets, 0.3 * (np.exp(-since_s / 3) - np.exp(-since_s / 0.7)))
    values[2:] += responses_us[: len(values) - 2]
    values.to_csv(path, header=False, index=False, float_format="%.6f")


def children_cpu_s():
    times = psutil.Process().cpu_times()
    return times.children_user + times.children_system


def from_the_files(study):
    """Each command's wall time and processor time. It finds the study as the one before left it."""
    sensewalk_s(study.parent, "init", study, "--time-zone", "Europe/Helsinki")
    shutil.copy(MAP, study)
    (study / "study.toml").write_text(f'map = "{MAP.name}"\n{(study / "study.toml").read_text()}')
    for name, arguments in COMMANDS.items():
        began_s = children_cpu_s()
        yield name, sensewalk_s(study, *name.split(), *arguments), children_cpu_s() - began_s


def measure(folder):
    os.environ["SENSEWALK_KEYS"] = str(folder / "keys")
    write_walks(folder / "inbox")
    list(from_the_files(folder / "first"))  # which compiles the kernels, as happens once after installing
    times = list(from_the_files(folder / "study"))
    for name, wall_s, cpu_s in times:
        yield Row(
            f"`{name}`, {WALKS} walks of an hour", f"{wall_s:.1f} s", "", f"{cpu_s:.1f} s of CPU", "", True
        )
    yield budget(
        f"{WALKS} walks of an hour, from the files to all of these", sum(t[1] for t in times), MOST_S
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print_table(measure(Path(sys.argv[1] if sys.argv[1:] else scratch).resolve()))
