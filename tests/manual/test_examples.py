"""Runs every page's examples, in their order."""

import contextlib
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import huggingface_hub.constants
import platformdirs
import pytest

from support.desks import DESKS, Desk
from support.manual import ROOT, examples

RUNS_UNTIL_KILLED = ("sensewalk simulate", "sensewalk places rate", "sensewalk serve")


PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if any(examples(page))]
PAGES.remove(ROOT / "docs/python.md")  # test_python_study.py runs it, and checks its results


def words_of(line):
    """As a shell would pass them."""
    for word in shlex.split(line, comments=True)[1:]:
        yield from (sorted(Path().glob(word)) if "*" in word else None) or [os.path.expanduser(word)]  # noqa: PTH111


def start_and_kill(line):
    command = [sys.executable, "-m", "sensewalk", *words_of(line)]
    environment = {**os.environ, "BROWSER": "true", "PYTHONUNBUFFERED": "1"}
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=environment
    ) as process:
        is_up = any(re.search("runs in|http://127.0.0.1", said) for said in process.stdout)
        process.terminate()
    assert is_up, line


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, cli, data, micropython, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(platformdirs.user_cache_path()))
    monkeypatch.setenv("HF_HOME", huggingface_hub.constants.HF_HOME)
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "desk").mkdir()
    monkeypatch.chdir(tmp_path / "desk")
    with contextlib.ExitStack() as running:
        desk = Desk(data, running)
        DESKS.get(page.name, lambda _: None)(desk)
        for example in examples(page):
            for start in [start for start in desk.before if example.startswith(start)]:
                desk.before.pop(start)()
            for placeholder, meant in desk.spellings.items():
                example = example.replace(placeholder, meant)
            if "\n" in example:
                exec(example, desk.names)
            elif example.startswith("cd "):
                os.chdir(*words_of(example))
            elif example.startswith(RUNS_UNTIL_KILLED):
                start_and_kill(example)
            else:
                outcome = cli(*words_of(example))
                assert outcome.code == 0, f"{example}\n{outcome.out}{outcome.err}"
        desk.check()
