import errno

import pandas as pd
import pytest

import sensewalk as sw
from sensewalk.support import files
from support.studies import new_study
from support.walks import EAST, add, backpack_table


@pytest.fixture
def study(tmp_path, monkeypatch):
    """Permissions would not bind root, so the disk refuses the scratch file that each write begins with."""
    study, scratch_path = new_study(tmp_path / "study"), files.scratch_path
    add(study, backpack_table(legs=((EAST, 60),)))

    def refusing(target):
        if target.is_relative_to(study.folder):
            raise OSError(errno.EROFS, "Read-only file system")
        return scratch_path(target)

    monkeypatch.setattr(files, "scratch_path", refusing)
    return study


def test_results_can_be_saved_outside_a_read_only_study(study, tmp_path, caplog):
    fused = sw.fuse(study, output=tmp_path / "windows.csv")
    exported = sw.export(tmp_path / "shared", study)
    assert len(pd.read_csv(tmp_path / "windows.csv")) == len(fused.windows) == 12
    assert exported.files and all(path.exists() for path in exported.files)
    warned = [text for text in caplog.messages if "read-only" in text]
    assert len(warned) == 2 and "windows.csv" in warned[0] and "shared" in warned[1]


def test_a_result_inside_a_read_only_study_is_refused_with_the_remedy(study):
    with pytest.raises(sw.StudyError, match=r"read-only\. Name a place outside it"):
        sw.export(study=study)
