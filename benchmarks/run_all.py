"""Runs every benchmark, each in a process of its own, and prints the table of docs/benchmarks.md.

Name some scripts to run only those. One that fails gets a row that says so, and the others still run.
"""

import subprocess
import sys
import time
from pathlib import Path

from harness import Row, print_rows, print_table


def run(script):
    """Print the script's rows, and say whether it ended well."""
    began_s = time.monotonic()
    result = subprocess.run([sys.executable, script], stdout=subprocess.PIPE, text=True)
    for line in [line for line in result.stdout.splitlines() if line.startswith("|")][2:]:
        print(line, flush=True)
    if result.returncode:
        print_rows([Row(f"`{script.name}` failed", "", "", "", "", met=False)])
    print(f"{script.name} took {time.monotonic() - began_s:.0f} s.", file=sys.stderr)
    return not result.returncode


if __name__ == "__main__":
    print_table([])
    scripts = list(map(Path, sys.argv[1:])) or sorted(Path(__file__).parent.glob("bench_*.py"))
    failed = [script.name for script in scripts if not run(script)]
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
