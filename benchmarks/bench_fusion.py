"""A study of 30 walks and one of 300: copies of the Zurich walks, each under a participant of its own.

With --full, the memory of `analyze arousal` and `report` is measured too, which takes six minutes more.
"""

import os
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

import joblib

from harness import Row, cpu_seconds, data_folder, print_table, run_command
from sensewalk.study.sessions import list_sessions
from sensewalk.workflows.fuse import fuse
from sensewalk.workflows.import_files import import_files
from sensewalk.workflows.init import init

FEW, MANY = 30, 300


def study_of(count, originals, folder):
    study = init(folder, time_zone="Europe/Zurich")
    rows = ["session,participant"]
    for number in range(count):
        shutil.copytree(originals[number % len(originals)], study.raw / f"walk-{number}")
        rows.append(f"walk-{number},P{number}")
    (study.folder / "sessions.csv").write_text("\n".join(rows))
    list_sessions(study)  # as `import` would have
    return study


def time_rows(studies):
    for what, window_s in (("from the raw files", 5), ("again, with another window", 10)):
        few_s, many_s = (cpu_seconds(partial(fuse, each.folder, window_s=window_s), 1) for each in studies)
        ours, ratio = f"{many_s:.3g} s; {FEW} walks: {few_s:.3g} s", many_s / few_s
        yield Row(
            f"Fuse {MANY} walks {what}", ours, "", f"{ratio:.1f}× the time", "≤ 12× (linear)", ratio <= 12
        )


def memory_rows(studies, commands):
    for command in commands:
        few_mb, many_mb = (run_command(*command.split(), folder=each.folder).peak_mb for each in studies)
        ours, ratio = f"{many_mb:.0f} MB; {FEW} walks: {few_mb:.0f} MB", many_mb / few_mb
        yield Row(f"Memory of `{command}`, {MANY} walks", ours, "", f"{ratio:.1f}×", "≤ 2×", ratio <= 2)


def measure(full=False):
    # In this process, so that its processor time is all the work.
    with tempfile.TemporaryDirectory() as scratch, joblib.parallel_config(backend="sequential"):
        os.environ["SENSEWALK_KEYS"] = f"{scratch}/keys"
        zurich = init(Path(scratch) / "zurich", time_zone="Europe/Zurich")
        import_files([data_folder() / "physio/esum/walks_1hz"], zurich.folder)
        fuse(zurich.folder)  # loads the libraries
        originals = list(zurich.raw_sessions().values())
        studies = [study_of(count, originals, Path(scratch) / str(count)) for count in (FEW, MANY)]
        yield from time_rows(studies)
        yield from memory_rows(studies, ["status", "fuse", "export", *["analyze arousal .", "report"] * full])


if __name__ == "__main__":
    print_table(measure("--full" in sys.argv))
