"""The whole study of docs/python.md: three kits and two laptops, through the Python API."""

import shutil
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

import sensewalk as sw
from support import places
from support.desks import E4
from support.manual import ROOT, examples

WALKERS = ["P01", "P02", "P03"]


@pytest.mark.slow
def test_a_whole_study(data, micropython, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copyfile(data / E4, "S2_E4_Data.zip")
    places.rated_photos(Path("photos"), 12)
    names = {}
    try:
        for example in examples(ROOT / "docs/python.md"):
            exec(example, names)
    finally:
        if "running" in names:
            names["running"].close()
    left = SimpleNamespace(**names)

    assert [verdict.go for verdict in left.verdicts.values()] == [True] * 6
    assert left.status.participants == [*WALKERS, "P04"]
    assert len(left.status.sessions) == 7
    assert [row.session[:6] for row in left.status.sessions if "power cut" in str(row.notes)] == ["wrist2"]
    walked = left.windows[left.windows["participant"].isin(WALKERS)]
    for column in ("lon", "sound_level_db", "scr_count", "heart_rate_bpm", "soundscape_1"):
        assert set(walked.dropna(subset=column)["participant"]) == set(WALKERS), column
    assert left.arousal.conclusions
    assert (left.state.summary.participants, left.state.summary.sequences) == (3, 6)
    assert left.taste.path.is_file()
    assert len(list(Path("river/reports").glob("*.html"))) == 4
    shared = pd.read_csv("share/sessions.csv")["participant"]
    assert shared.nunique() == 4 and not shared.isin(WALKERS).any()
    new_id = left.trained.model_id
    assert [each.models["motion"] for each in left.flashed.results.values()] == [new_id] * 3
    assert sw.status(left.second).participants == ["P02", "P03", "P30"]  # merging only read it
