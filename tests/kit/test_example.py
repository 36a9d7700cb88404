"""The synthetic example files. tests/manual checks that the tutorial finds their hot spot."""

import numpy as np
import pandas as pd
import pytest

import sensewalk as sw
from sensewalk.geo.city_map import read_map
from sensewalk.kit.simulation.synthetic_walker import synthetic_self_reports
from sensewalk.study.folder import Study


def test_the_files_are_read_whole_and_belong_together(cli, tmp_path):
    written = cli("example", tmp_path / "files", "--walkers", 2, "--json").json
    city = read_map(written["map"])
    routes = []
    for folder in written["walkers"].values():
        wrist, track = sw.read_recording(f"{folder}/E4.zip"), sw.read_recording(f"{folder}/track.gpx")
        assert wrist.provenance["format"] == "Empatica E4" and not wrist.notes and not track.notes
        assert wrist.start == track.start and abs(wrist.duration_s - track.duration_s) < 2
        routes.append(city.frame.to_metres(*track.stream("location").values.T))
    assert np.linalg.norm(routes[0][0] - routes[1][-1]) < 20  # the second walks the other way
    assert len(city.buildings) > 50
    assert "synthetic" in (tmp_path / "files/README.txt").read_text()


def test_a_users_own_file_is_not_replaced(tmp_path):
    (tmp_path / "town.osm").write_text("mine")
    with pytest.raises(sw.InputError, match="not replaced"):
        sw.example(tmp_path, walkers=1)
    assert (tmp_path / "town.osm").read_text() == "mine"


@pytest.mark.parametrize("walkers", [0, 100])
def test_an_impossible_number_of_walkers_is_refused(cli, tmp_path, walkers):
    refusal = cli("example", tmp_path / "files", "--walkers", walkers)
    assert refusal.code == 1 and "--walkers" in refusal.err
    assert not (tmp_path / "files").exists()


def test_it_fills_a_study_of_its_own_once_and_keeps_out_of_a_real_one(cli, tmp_path, study):
    arguments = ["example", tmp_path / "town/files", "--walkers", "1", "--study"]
    assert cli(*arguments, tmp_path / "town").code == cli(*arguments, tmp_path / "town").code == 0
    town = Study(tmp_path / "town")
    assert len(town.raw_sessions()) == 2 and town.map_path.is_file()
    assert len(pd.read_csv(town.folder / "checkpoints.csv")) == 3
    assert len(pd.read_csv(town.folder / "self_reports.csv")) == len(synthetic_self_reports(0))
    assert "is a real study" in cli(*arguments, study).err
