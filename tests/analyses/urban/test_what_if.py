"""The model of place: fitted to walks along a street with parks, saved, and applied to other maps."""

import json
import re
import shutil
from dataclasses import replace

import numpy as np
import pyogrio
import pytest
from shapely import LineString, box

import sensewalk as sw
from sensewalk.analyses.urban.what_if.fitting import fit_model
from sensewalk.analyses.urban.windows import understand
from sensewalk.errors import InputError, StudyError
from sensewalk.geo.frame import LocalFrame
from sensewalk.study.folder import Study
from support.city_studies import GREEN_BPM, TOWN, write_town
from support.maps import FRAME, write_osm
from support.walk_studies import OUTCOMES, Form, walk_study

HEART = "heart_rate_bpm"
NEW_PARK = (box(-60, 340, 260, 460), {"leisure": "park"})  # around all of Grey Road


@pytest.fixture(scope="module")
def study(town, tmp_path_factory):
    return Study(shutil.copytree(town.folder, tmp_path_factory.mktemp("what-if") / "study"))


@pytest.fixture(scope="module")
def fitted(study):
    return sw.what_if(study, study.folder / "reports/streets.csv", outcome=HEART)


def by_name(result):
    return result.streets.set_index("street_name")


def test_the_planted_effect_is_recovered_and_the_model_names_nobody(study, fitted):
    [green] = fitted.effects.itertuples()
    assert green.feature == "green_nearby" and green.low < GREEN_BPM < green.high < 0.8 * GREEN_BPM
    assert fitted.unseen_walkers["groups"] == 6 and fitted.unseen_streets["low"] > 0
    assert fitted.model == study.models / "what-if-heart_rate_bpm.json"
    assert "P0" not in fitted.model.read_text()
    # The usual place of these walks is 47 % green.
    assert by_name(fitted).loc["Grey Road", "difference"] == pytest.approx(-0.47 * GREEN_BPM, abs=0.3)


def test_a_plan_changes_its_own_street_alone(study, fitted, cli, tmp_path):
    plan = {"type": "Feature", "properties": {"kind": "park"}}
    ring = FRAME.to_degrees(np.array(NEW_PARK[0].exterior.coords)).tolist()
    (tmp_path / "plan.geojson").write_text(
        json.dumps(plan | {"geometry": {"type": "Polygon", "coordinates": [ring]}})
    )
    options = ["--map", study.map_path, "--add", tmp_path / "plan.geojson", "-o", tmp_path / "streets.gpkg"]
    said = cli("what-if", fitted.model, *options).out
    assert float(re.search(r"- Grey Road: up to (-[\d.]+)", said)[1]) == pytest.approx(GREEN_BPM, abs=0.5)
    assert "adds: open area (1), green (1)." in said
    facts, table = pyogrio.read_arrow(tmp_path / "streets.gpkg")
    streets = table.to_pandas().set_index("street_name")[["low", "difference", "high"]]
    assert facts["crs"] == "EPSG:4326"
    assert streets.loc["Grey Road", "low"] < GREEN_BPM < streets.loc["Grey Road", "high"] < 0
    assert (streets.drop("Grey Road") == 0).all(axis=None)


def test_a_changed_map_may_have_other_ways_and_another_extent(study, fitted, tmp_path):
    path = (LineString([(0, 380), (200, 380)]), {"highway": "footway", "name": "New Path"})
    changed = write_osm(tmp_path / "after.osm", path, *TOWN[:-1], NEW_PARK, extent_m=3000)
    result = sw.what_if(fitted.model, map_path=study.map_path, changed=changed)
    differences = by_name(result)["difference"]
    assert differences[["Grey Road", "West Street"]].tolist() == pytest.approx([GREEN_BPM, 0], abs=0.4)
    assert differences["New Path"] < -7 and differences["East Street"] > 1  # which lost a park
    assert result.plot().axes[0].collections
    same = sw.what_if(fitted.model, map_path=study.map_path, changed=write_town(tmp_path / "same.osm"))
    assert "alters none" in same.conclusions[-2]


def test_another_town_and_one_whose_map_is_silent(fitted, tmp_path):
    elsewhere, road = LocalFrame(24.9, 60.2), TOWN[4]
    green = sw.what_if(fitted.model, map_path=write_osm(tmp_path / "a.osm", road, NEW_PARK, frame=elsewhere))
    assert green.streets["difference"].tolist() == pytest.approx([0.53 * GREEN_BPM], abs=0.3)
    with pytest.raises(InputError, match="needs green_nearby"):
        sw.what_if(fitted.model, map_path=write_osm(tmp_path / "b.osm", road, frame=elsewhere))


def test_a_street_beyond_the_studys_range_is_marked(study, fitted, tmp_path):
    content = json.loads(fitted.model.read_text())
    content["features"][0]["least"] = 0.2
    (tmp_path / "model.json").write_text(json.dumps(content))
    beyond = by_name(sw.what_if(tmp_path / "model.json", map_path=study.map_path))["beyond_study"]
    assert beyond[["Grey Road", "East Street"]].tolist() == ["green_nearby", ""]


def test_an_outcome_that_places_do_not_explain_gets_no_model_and_no_streets(study, cli, tmp_path):
    options = [
        "--outcome",
        "skin_temperature_c",
        "--save",
        tmp_path / "model.json",
        "-o",
        tmp_path / "streets.csv",
    ]
    outcome = cli("what-if", study.folder, *options)
    assert outcome.code == 1 and "does not beat" in outcome.out and "No model was saved" in outcome.err
    assert not list(tmp_path.iterdir())


def test_one_odd_place_convinces_unseen_walkers_but_not_unseen_streets():
    table, hot_xy_m = walk_study("heart rate", Form(hot_spot=5, steepest=0, both_ways=True), 0)
    is_there = np.linalg.norm(table[["x", "y"]] - hot_xy_m, axis=1) < 30
    table["green_nearby"] = table["area_m2"] + 3 * is_there
    windows = understand(table, replace(OUTCOMES["heart rate"], features=["green_nearby"]))
    model = fit_model(windows, ["green_nearby"])[0]
    assert model.unseen_walkers.low > 0 and not model.beats_baselines


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda model: "\x80not JSON", "not a model of place"),
        (lambda model: "[" * 100_000, "not a model of place"),
        (lambda model: json.dumps(model | {"format_version": 2}), "newer version"),
        (lambda model: json.dumps(model | {"features": model["features"] * 2}), "damaged"),
        (lambda model: json.dumps(model | {"by_street": {"covariance": [[]], "freedom": [3]}}), "damaged"),
        (
            lambda model: json.dumps(model | {"by_street": {"covariance": [[np.nan]], "freedom": [3]}}),
            "damaged",
        ),
    ],
)
def test_a_bad_model_file_is_refused_plainly(study, fitted, tmp_path, edit, message):
    (tmp_path / "model.json").write_text(edit(json.loads(fitted.model.read_text())))
    with pytest.raises(InputError, match=message):
        sw.what_if(tmp_path / "model.json", map_path=study.map_path)


def test_mistakes_are_named_before_any_work(study, fitted, tmp_path):
    for source, options, message in [
        (study, {"features": "sound_level_db"}, "A map does not give sound_level_db"),
        (study, {"output": "streets.shp"}, "file type is unknown"),
        (study, {"add": "nowhere.geojson"}, "no map at"),
        (study, {"output": fitted.model, "save": fitted.model}, "file type is unknown"),
        (fitted.model, {}, "holds no map"),
        (fitted.model, {"outcome": HEART}, "needs a study"),
    ]:
        with pytest.raises(InputError, match=message):
            sw.what_if(source, **options)
    with pytest.raises(StudyError, match="has no map"):
        sw.what_if(sw.init(tmp_path / "bare"))


def test_a_withdrawal_deletes_the_model_and_its_streets(study, fitted, tmp_path):
    copy = Study(shutil.copytree(study.folder, tmp_path / "study"))
    deleted = sw.withdraw("P3", copy, confirmed=True).files
    assert {"models/what-if-heart_rate_bpm.json", "reports/streets.csv"} <= set(deleted)
