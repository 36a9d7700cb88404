"""What the benchmarks share. Each `bench_*.py` has a `measure()` that yields rows, and runs alone too."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Row:
    what: str
    ours: str
    peer: str  # its name and figure, or "" for a plain budget
    result: str  # the ratio, or the share of the budget
    target: str
    met: bool


@dataclass
class Usage:
    cpu_s: float
    peak_mb: float
    then_s: float


# The child reads its own peak: what the kernel reports to a parent includes the parent's.
_MEASURED = r"""
import json, re, sys, time
import sensewalk as sw
from sensewalk.cli.main import main
setup, statement, *arguments = sys.argv[1:]
try:
    main(arguments)
except SystemExit as stop:
    if stop.code:
        raise
usage = [time.process_time(), int(re.search(r"VmHWM:\s*(\d+)", open("/proc/self/status").read())[1]) / 1000]
exec(setup)
began = time.process_time()
exec(statement)
print(json.dumps([*usage, time.process_time() - began]))
"""


def run_command(*arguments, folder=None, then=("", "")):
    """A command in a new process, on one core. `then` runs after it: some set-up, and a call to time."""
    command = [sys.executable, "-c", _MEASURED, *then, *map(str, arguments)]
    one_core = os.environ | {"LOKY_MAX_CPU_COUNT": "1"}
    done = subprocess.run(command, cwd=folder, env=one_core, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"sensewalk {arguments[0]} failed:\n{done.stderr}")
    return Usage(*json.loads(done.stdout.splitlines()[-1]))


def data_folder():
    if "SENSEWALK_DATA" not in os.environ:
        raise SystemExit("Set SENSEWALK_DATA to the folder of real recordings.")
    return Path(os.environ["SENSEWALK_DATA"])


def cpu_seconds(function, repeats=3):
    """The least processor time of some runs, summed over threads, which holds up on a busy machine."""
    runs = []
    for _ in range(repeats):
        began = time.process_time()
        function()
        runs.append(time.process_time() - began)
    return min(runs)


def speedup(what, ours_s, peer, peer_s, target):
    ratio = peer_s / ours_s
    return Row(
        what, f"{ours_s:.3g} s", f"{peer}: {peer_s:.3g} s", f"{ratio:.1f}×", f"≥ {target:g}×", ratio >= target
    )


def print_table(rows):
    print("| What | sensewalk | Peer | Result | Target | Met |\n|---|---|---|---|---|---|", flush=True)
    print_rows(rows)


def print_rows(rows):
    for row in rows:
        cells = (row.what, row.ours, row.peer, row.result, row.target, "yes" if row.met else "**no**")
        print("| " + " | ".join(cells) + " |", flush=True)
