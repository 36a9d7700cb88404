"""Readers of other packages: a real distribution is built, installed and found through its entry points."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import sensewalk as sw
from sensewalk.formats.plugins import plugins
from support.manual import BLOCK, ROOT
from support.tables import motion_table, saved

FAULTY = """
from types import SimpleNamespace as Reader

abrupt = Reader(claims=lambda name, head: 1 / 0)
failing = Reader(claims=lambda name, head: name.endswith(".bad"), read=lambda name, content: {}["key"])


def table(name, content):
    import sensewalk as sw

    facts = {"start": "2024-06-09T12:00Z", "participant": "P9"}
    return sw.Recording.from_arrays({"eda": [2, 3]}, 4, **facts).to_frame()


framed = Reader(claims=lambda name, head: name.endswith(".frame"), read=table)
"""
MORE_READERS = 'absent = "no_such_module"\nabrupt = "acme_faults:abrupt"\nfailing = "acme_faults:failing"\n'
MORE_READERS += 'framed = "acme_faults:framed"\n'
BUILD = '[build-system]\nrequires = ["hatchling"]\nbuild-backend = "hatchling.build"\n'
BUILD += '[tool.hatch.build]\ninclude = ["*.py"]\n'


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The manual's example, three faulty readers and one that gives a DataFrame, in the same package."""
    project, site = tmp_path_factory.mktemp("project"), tmp_path_factory.mktemp("site")
    blocks = dict(BLOCK.findall((ROOT / "docs/own-reader.md").read_text("utf-8")))
    (project / "acme_reader.py").write_text(blocks["python"])
    (project / "acme_faults.py").write_text(FAULTY)
    (project / "pyproject.toml").write_text(BUILD + blocks["toml"] + MORE_READERS)
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel"], cwd=project, check=True)
    shutil.unpack_archive(next(project.glob("dist/*.whl")), site, "zip")
    return site


@pytest.fixture
def band(installed, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(installed)
    monkeypatch.chdir(tmp_path)
    plugins.cache_clear()
    Path("walk.acme").write_bytes(b"ACME" + (2500).to_bytes(2, "little") * 80)
    yield "walk.acme"
    plugins.cache_clear()


def test_a_plug_in_serves_every_command_and_broken_ones_are_named(band, cli):
    outcome = cli("inspect", band, "--json")
    (stream,) = outcome.json["streams"]
    assert (outcome.json["format"], stream["name"], stream["mean"]) == ("acme plug-in", "eda", 2.5)
    for name in ("absent", "abrupt"):
        assert outcome.err.count(f"The reader '{name}' of the package acme-reader is broken") == 1

    Path("walk.bad").write_text("?")
    study = sw.init("study")
    results = sw.import_files([band, "walk.bad", saved(motion_table(), Path("plain.csv"))], study)
    assert [each.outcome for each in results] == ["imported", "imported", "failed"]
    assert "'failing' of the package acme-reader could not read walk.bad: KeyError" in results[2].notes[0]
    assert {name for s in sw.list_sessions(study) for name in sw.read_session(study, s).streams} == {
        "eda",
        "acceleration",
    }


def test_what_a_plug_in_reads_is_checked(band):
    Path(band).write_bytes(b"ACME" + (2500).to_bytes(2, "little"))
    with pytest.raises(sw.InputError, match="too short"):
        sw.read_recording(band)


def test_a_plug_ins_frame_keeps_its_start_and_participant(band):
    Path("walk.frame").write_text("?")
    recording = sw.read_recording("walk.frame")
    assert (recording.start.isoformat(), recording.participant) == ("2024-06-09T12:00:00+00:00", "P9")
