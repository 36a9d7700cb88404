"""How long people wait for whole commands, in wall time. Run it on an idle computer with two cores or more.

Name some of `start`, `first_run`, `demo`, `memory` and `two_cores` to run only those. The walks are real
Empatica E4 recordings of about an hour, each with a synthetic backpack's route. The long recordings are one
real E4 recording, repeated.
"""

import compileall
import itertools
import os
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

import pandas as pd

import sensewalk
import sensewalk_edge
from harness import Row, data_folder, print_table, run_command

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support import walks

WRISTBAND = data_folder() / "physio/wesad/S4_E4_Data.zip"  # two hours
WALKS = 30
SENSEWALK = [sys.executable, "-c", "from sensewalk.cli.main import main; main()"]


def wall_s(command, folder, **environment):
    began_s = time.perf_counter()
    done = subprocess.run(command, cwd=folder, env=os.environ | environment, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{command} failed:\n{done.stderr}")
    return time.perf_counter() - began_s


def sensewalk_s(folder, *arguments, **environment):
    return wall_s([*SENSEWALK, *arguments], folder, **environment)


def budget(what, seconds, most_s):
    return Row(what, f"{seconds:.1f} s", "", f"{seconds / most_s:.0%}", f"≤ {most_s} s", seconds <= most_s)


def start(folder):
    for name in ("classify", "eda", "heart"):
        commands = [sys.executable, "-c", "import pandas"], [*SENSEWALK, name, WRISTBAND, "-o", "out.csv"]
        turns = [[wall_s(command, folder) for command in commands] for _ in range(5)]
        pandas_s, ours_s = map(min, zip(*turns, strict=True))
        ratio, peer = ours_s / pandas_s, f"`import pandas`: {pandas_s:.2f} s"
        yield Row(
            f"`{name}`, 2 h of a wristband", f"{ours_s:.2f} s", peer, f"{ratio:.1f}×", "≤ 3×", ratio <= 3
        )


def first_run(folder):
    empty = dict.fromkeys(("NUMBA_CACHE_DIR", "XDG_CACHE_HOME"), str(folder / "cache"))
    yield budget(
        "The first `classify` after installing", sensewalk_s(folder, "classify", WRISTBAND, **empty), 5
    )


def demo(folder):
    yield budget("`demo`, warm", min(sensewalk_s(folder, "demo", name) for name in ("first", "second")), 10)


def write_wristband(source, folder, start_s, hours=None):
    """An E4 export that starts at another time and, given `hours`, is repeated to that length."""
    folder.mkdir(parents=True)
    with zipfile.ZipFile(source) as archive:
        for name in ("ACC.csv", "BVP.csv", "EDA.csv", "TEMP.csv"):
            _, rate, *rows = archive.read(name).splitlines(keepends=True)
            count = round(hours * 3600 * float(rate.split(b",")[0])) if hours else len(rows)
            with (folder / name).open("wb") as file:
                file.write(b", ".join([b"%d.000000" % start_s] * (rate.count(b",") + 1)) + b"\n" + rate)
                file.writelines(itertools.islice(itertools.cycle(rows), count))


def memory(folder):
    peaks_mb = []
    for hours in (72, 144):
        study = folder / str(hours)
        write_wristband(WRISTBAND, folder / f"inbox{hours}", walks.NOON, hours)
        sensewalk_s(folder, "init", study, "--time-zone", "Europe/Zurich")
        sensewalk_s(study, "import", folder / f"inbox{hours}", "--participant", "P1")
        peaks_mb.append(run_command("fuse", folder=study).peak_mb)
    days_mb, longer_mb = peaks_mb
    what, growth = "Memory of `fuse`, {} h of a wristband".format, longer_mb / days_mb
    yield Row(what(72), f"{days_mb:.0f} MB", "", f"{days_mb / 600:.0%}", "≤ 600 MB", days_mb <= 600)
    yield Row(what(144), f"{longer_mb:.0f} MB", "", f"{growth:.2f}× that of 72 h", "≤ 1.2×", growth <= 1.2)


def write_walks(inbox):
    wristbands = sorted((data_folder() / "physio/stress_predict").glob("*.zip"))
    for number, source in zip(range(WALKS), itertools.cycle(wristbands)):
        own, start_s = inbox / f"P{number:02}", walks.NOON + 7200 * number
        write_wristband(source, own / "wristband", start_s)
        walks.backpack_table(number, start_s, walks.LEGS * 6).to_csv(own / "backpack.csv", index=False)


def name_participants(study):
    sessions = pd.read_csv(study / "sessions.csv", dtype=str).sort_values(
        "about", key=lambda about: about.str.split(", ").str[1]
    )
    sessions["participant"] = [f"P{number // 2:02}" for number in range(len(sessions))]
    sessions.to_csv(study / "sessions.csv", index=False)


def two_cores(folder):
    """Each command finds the study as the one before left it, as in a real study."""
    write_walks(folder / "inbox")
    commands = {"import": [folder / "inbox"], "fuse": [], "report": [], "analyze arousal": ["."]}
    times_s = {name: [] for name in commands}
    for cores in ("1", "2"):
        study = folder / cores
        sensewalk_s(folder, "init", study, "--time-zone", "Europe/Zurich")
        for name, arguments in commands.items():
            limits = dict.fromkeys(("LOKY_MAX_CPU_COUNT", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), cores)
            times_s[name].append(sensewalk_s(study, *name.split(), *arguments, **limits))
            if name == "import":
                name_participants(study)
    for name, (one_s, two_s) in times_s.items():
        ratio, what = one_s / two_s, f"`{name}`, {WALKS} walks on two cores"
        yield Row(what, f"{two_s:.1f} s", f"one core: {one_s:.1f} s", f"{ratio:.2f}×", "≥ 1.6×", ratio >= 1.6)


def measure(names=()):
    # As pip does. Where Python may not write bytecode, each command would compile its source, and pandas not.
    for package in (sensewalk, sensewalk_edge):
        compileall.compile_dir(package.__path__[0], quiet=1)
    # `demo` and `memory` come before `two_cores`, and leave its kernels compiled.
    for part in (start, first_run, demo, memory, two_cores):
        if not names or part.__name__ in names:
            with tempfile.TemporaryDirectory() as scratch:
                os.environ["SENSEWALK_KEYS"] = f"{scratch}/keys"
                yield from part(Path(scratch))


if __name__ == "__main__":
    print_table(measure(sys.argv[1:]))
