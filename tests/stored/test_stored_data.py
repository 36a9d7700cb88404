"""What users stored must open, whole, in every later version. Never remake or edit these folders.

`version-1` was made by sensewalk 0.1.0, with simulated devices and synthetic signals.
"""

import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest

from sensewalk.analyses.places.ratings import ratings_path, read_ratings
from sensewalk.formats.session_log import read_device_windows
from sensewalk.study.folder import Study
from sensewalk.study.sessions import list_sessions, read_session
from sensewalk.workflows.classify import classify
from sensewalk_edge.runtime.onnx_model import OnnxModel

WORN = "raw/anna-d98ef311.swl"


@pytest.fixture
def study(tmp_path):
    return Study(shutil.copytree(Path(__file__).parent / "version-1", tmp_path / "study"))


def test_the_study_opens_with_its_sheet_and_every_sample(study):
    imported, worn, carried = (read_session(study, session) for session in list_sessions(study))
    assert (imported.participant, len(imported.streams["eda"])) == ("P02", 120)
    assert abs(worn.start - datetime(2027, 1, 2, 13, 5, 24, 543_000, UTC)).total_seconds() < 0.02
    counts = {name: len(stream) for name, stream in worn.streams.items()}
    assert counts == {"acceleration": 1522, "ppg": 760, "eda": 120, "skin_temperature": 120}
    assert worn.streams["eda"].values.mean() == pytest.approx(4.128075)
    assert [mark.text for mark in worn.marks] == [mark.text for mark in carried.marks] == ["settling", "bell"]
    assert carried.streams["sound_level"].values.shape == (10, 12) and len(carried.streams) == 8
    assert read_ratings(ratings_path(study.folder, "P01"))["rating"].tolist() == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(("name", "label", "count"), [("motion", "activity", 14), ("arousal", "state", 6)])
def test_a_stored_model_still_gives_the_labels_that_the_device_logged(study, name, label, count):
    logged = read_device_windows(study.folder / WORN)[name]
    assert len(logged) == count and OnnxModel(study.models / f"{name}.onnx").passes_self_test()
    assert (
        classify([study.folder / WORN], study.models / f"{name}.onnx")[label].tolist()
        == logged[label].tolist()
    )


def test_a_study_from_a_newer_version_is_refused(study, cli):
    settings = study.folder / "study.toml"
    settings.write_text(settings.read_text().replace("format_version = 1", "format_version = 99"))
    assert "newer sensewalk" in cli("status", "--study", study.folder).err
