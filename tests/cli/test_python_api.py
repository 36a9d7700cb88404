import subprocess
import sys

import pytest

import sensewalk as sw
from sensewalk.learning.synthetic_motion import synthetic_recording
from support import motion, walks


def test_a_name_loads_only_what_it_needs():
    program = "import sys, sensewalk as sw; sw.init, sw.sync, sw.Target; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert not {"pandas", "numba", "sklearn", "typer"} & set(loaded.stdout.split())


def test_a_wrong_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="fuze"):
        sw.fuze  # noqa: B018


def test_a_lone_name_or_path_is_not_taken_letter_by_letter(tmp_path):
    walk = tmp_path / "walk.csv"
    motion.plain_table(synthetic_recording([("walking", 20)])).to_csv(walk, index=False)
    study = sw.init(tmp_path / "study")

    assert sw.Target("Anna").names == ("anna",)
    assert sw.classify(str(walk)).equals(sw.classify([str(walk)]))
    (imported,) = sw.import_files(str(walk), study)
    assert [each.windows for each in sw.relabel(study, imported.session)] == [len(sw.classify(walk))]


def test_status_points_to_a_kit_under_two_ids(tmp_path):
    study = sw.init(tmp_path / "study")
    worn = walks.add(study, walks.wearable_table(), "P20")
    carried = walks.add(study, walks.backpack_table(), "P02")
    walks.add(study, walks.wearable_table([30], start_s=walks.NOON + 7200), "P03")
    walks.add(study, walks.backpack_table(1, start_s=walks.NOON + 14_400), "P04")

    (problem,) = sw.status(study).problems
    assert worn in problem and carried in problem and "mistyped" in problem
