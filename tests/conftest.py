import json
import os
import shutil
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from sensewalk.cli.main import main
from sensewalk.kit.simulation.micropython import find_micropython

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _private_user_folders(tmp_path_factory):
    """Keep the tests' keys and simulated devices apart from the user's own."""
    os.environ["SENSEWALK_KEYS"] = str(tmp_path_factory.mktemp("keys"))
    os.environ["SENSEWALK_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["SENSEWALK_SIMULATORS"] = str(tmp_path_factory.mktemp("simulators"))


@pytest.fixture(scope="session", autouse=True)
def _no_workers():
    """Tests already share the cores, and a worker would not see their patches. Tasks are still pickled."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("sensewalk.support.workers.start_workers", lambda count: [])
        yield


@pytest.fixture(scope="session")
def data():
    """The folder of real recordings."""
    if "SENSEWALK_DATA" not in os.environ:
        pytest.skip("SENSEWALK_DATA does not name a folder of real recordings")
    return Path(os.environ["SENSEWALK_DATA"]).resolve()


@pytest.fixture(scope="session")
def micropython():
    return find_micropython() or pytest.skip("no MicroPython can be had here")


@pytest.fixture(scope="session")
def chromium():
    return shutil.which("chromium") or pytest.skip(
        "Chromium is not on PATH, so pages are not tried in a browser"
    )


@pytest.fixture
def svg_only(monkeypatch):
    """For tests that write a report, but look neither at it in a browser nor at its PDF and PNG files."""
    from support.reports import as_svg_only

    monkeypatch.setattr("sensewalk.report.page.rendered", as_svg_only)


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    """Run a command in this process. An unexpected exception fails the test."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return Outcome(stopped.value.code or 0, *capsys.readouterr())

    return run


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """Where everything is meant to be present, a skipped test is a failure."""
    report = yield
    if report.skipped and os.environ.get("SENSEWALK_NO_SKIPS"):
        report.outcome = "failed"
    return report


def pytest_terminal_summary(terminalreporter):
    """Say what was skipped and why, with a line for each cause."""
    skipped = terminalreporter.stats.get("skipped", [])
    causes = Counter((report.longrepr[2].removeprefix("Skipped: "), report.fspath) for report in skipped)
    for cause in sorted({cause for cause, _ in causes}):
        files = {file: count for (each, file), count in sorted(causes.items()) if each == cause}
        terminalreporter.write_line(f"Skipped {sum(files.values())}: {cause}.", yellow=True)
        terminalreporter.write_line("    " + ", ".join(file.removeprefix("tests/") for file in files))
