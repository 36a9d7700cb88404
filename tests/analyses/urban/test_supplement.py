"""The files for a paper, from six synthetic walks along a street with parks."""

import io
import re
import runpy
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pyogrio
import pyproj
import pytest
import shapely

import sensewalk as sw
from sensewalk.analyses.urban.for_paper import workflow
from sensewalk.analyses.urban.for_paper.estimates import Analysis
from sensewalk.analyses.urban.windows import understand
from sensewalk.errors import InputError, StudyError
from sensewalk.study.folder import Study
from sensewalk.study.privacy import in_privacy_zone
from support import walks
from support.city_studies import GREEN_BPM, SPEED_MS, with_settings
from support.maps import FRAME
from support.studies import share, write_sheet
from support.tables import NOON, typed
from support.walk_studies import OUTCOMES, Form, walk_study

HEART = "heart_rate_bpm"
LAYERS = ["windows", "routes", "segments", "hot_spots", "hot_stretches", "self_reports"]


def layer(path, name=None):
    """As GDAL reads it, with the shapes in the town's metres."""
    facts, table = pyogrio.read_arrow(path, layer=name)
    assert pyproj.CRS(facts["crs"]).to_epsg() == 4326
    table = table.to_pandas()
    shapes = shapely.from_wkb(table.pop(facts["geometry_name"] or "wkb_geometry"))
    return table.assign(shape=shapely.transform(np.asarray(shapes), lambda xy: FRAME.to_metres(*xy.T)))


def everything_in(folder):
    return b"".join(path.read_bytes() for path in folder.iterdir())


@pytest.fixture(scope="module")
def study(town, tmp_path_factory):
    """P5's walk is typed about, P9 has no walk, a zone covers the west end, and P0 answered twice."""
    copy = Study(shutil.copytree(town.folder, tmp_path_factory.mktemp("paper") / "study"))
    spare = walks.add(copy, walks.backpack_table(), "P7")
    last = sw.list_sessions(copy)[-1].id
    write_sheet(
        copy, "session,participant,exclude,reason,fid", f"{spare},P7,yes,had a migraine,", f"{last},P5,,,Anna"
    )
    typed(copy.folder / "participants.csv", "participant,age\nP9,44\n")
    answers = pd.DataFrame({"participant": "P0", "time": [NOON + 400, NOON + 1050], "calm": [3, 5]})
    answers.to_csv(copy.folder.parent / "answers.csv", index=False)
    sw.import_files(copy.folder.parent / "answers.csv", copy)
    share(copy, "calm")
    lon, lat = FRAME.to_degrees(np.array([[20.0, 0]]))[0]
    return with_settings(copy, tables=f"[[privacy_zones]]\nlon = {lon}\nlat = {lat}\nradius_m = 40\n")


@pytest.fixture(scope="module")
def full(study):
    return sw.supplement(study, outcome=HEART)


@pytest.fixture(scope="module")
def anonymous(study):
    return sw.supplement(study, anonymous=True, outcome=HEART)


def test_gdal_finds_every_layer_in_its_place_and_geojson_holds_the_same(full):
    package = full.folder / "walks.gpkg"
    assert list(pyogrio.list_layers(package)[:, 0]) == list(full.layers) == LAYERS
    for name in LAYERS:
        one, other = layer(package, name), layer(full.folder / f"{name}.geojson")
        assert len(one) == len(other) == full.layers[name]
        assert (shapely.hausdorff_distance(one["shape"], other["shape"]) < 0.05).all()
    street = shapely.LineString([(0, 0), (1350, 0), (1350, 300)]).buffer(0.1)
    routes = layer(package, "routes")["shape"].to_numpy()
    assert (shapely.length(routes & street) > 0.9 * shapely.length(routes)).all()  # the fixes are 2 m off
    assert layer(package, "self_reports")["calm"].tolist() == [3, 5]
    assert shapely.get_x(layer(package, "self_reports")["shape"][0]) == pytest.approx(400 * SPEED_MS, abs=8)
    assert "Anna" in set(layer(package, "windows")["fid_noted"])


def test_segments_have_their_walkers_and_estimates(full):
    segments = layer(full.folder / "walks.gpkg", "segments").set_index("street_name")
    assert segments.loc["East Street", ["walkers", "walkers_measured", "length_m"]].tolist() == [6, 6, 450]
    assert segments.loc["East Street", "mean"] == pytest.approx(82.5 + 0.555 * GREEN_BPM, abs=0.3)
    assert segments.loc["East Street", "excess_low"] < segments.loc["East Street", "excess_high"]
    assert segments.loc["Lonely Lane", "walkers"] < 5 and np.isnan(segments.loc["Lonely Lane", "excess_low"])
    assert "Grey Road" not in segments.index


def test_the_hot_spots_are_the_grey_gaps_between_the_parks(full):
    spots = layer(full.folder / "walks.gpkg", "hot_spots")
    off_m = np.abs(shapely.get_x(spots["shape"].to_numpy())[:, None] - [50, 300, 560, 825, 1090, 1330])
    assert len(spots) and (off_m.min(axis=1) < 65).all() and (spots["walkers"] >= 5).all()
    lines = layer(full.folder / "walks.gpkg", "hot_stretches")
    assert lines["hot_spot"].tolist() == spots["hot_spot"].tolist()
    assert (shapely.distance(lines["shape"].to_numpy(), spots["shape"].to_numpy()) < 5).all()
    assert (shapely.length(lines["shape"].to_numpy()) > 0.8 * spots["length_m"]).all()
    assert shapely.length(lines["shape"].to_numpy()).sum() < 900  # of 1,350 m


def test_with_no_hot_spot_its_layers_are_empty(study, tmp_path):
    layers = sw.supplement(study, tmp_path / "out", outcome="skin_temperature_c").layers
    assert layers["hot_spots"] == layers["hot_stretches"] == 0


def test_no_shape_enters_a_privacy_zone(study, full, anonymous):
    for result in (full, anonymous):
        for name in result.layers:
            shapes = shapely.segmentize(layer(result.folder / "walks.gpkg", name)["shape"].to_numpy(), 1)
            assert not in_privacy_zone(*FRAME.to_degrees(shapely.get_coordinates(shapes)).T, study).any()
    west = layer(full.folder / "segments.geojson").set_index("street_name").loc["West Street"]
    assert 340 < west["length_m"] < 400


def test_the_totals_are_those_of_the_walks(full):
    people = full.by_participant.set_index("participant")
    assert people["speed_ms"].tolist() == pytest.approx([SPEED_MS] * 6, rel=0.02)
    assert people["laeq_db"].tolist() == pytest.approx([67.03] * 6, abs=0.2)  # half at 50 dB and half at 70
    assert people.loc["P0", "distance_m"] - people.loc["P2", "distance_m"] == pytest.approx(300, abs=15)
    assert people[["steps", "responses"]].isna().all(axis=None) and (people["eda_usable_share"] == 0).all()
    east = full.by_stretch.set_index("stretch").loc["East Street"]
    assert east[["walkers", "distance_m", "duration_min"]].tolist() == pytest.approx([6, 450, 5], rel=0.03)
    assert "\n'=Middle Street," in (full.folder / "by_stretch.csv").read_text()


def test_exclusions_say_who_and_why(full):
    rows = full.exclusions.set_index(["what", "participant"])["reason"].sort_index()
    assert rows["session", "P7"] == "excluded by the team: had a migraine"
    assert rows["participant", "P7"] == "all sessions were left out"
    assert rows["participant", "P9"] == "no recording"
    assert len(rows["windows without position"]) == 6
    assert set(rows["windows without position"]) == {"no fix, or a privacy zone"}


def test_the_dictionary_explains_every_column(full):
    dictionary = pd.read_csv(full.folder / "data_dictionary.csv")
    for path in full.folder.glob("*.csv"):
        if path.name != "data_dictionary.csv":
            assert (
                list(pd.read_csv(path, nrows=1)) == dictionary.query("file == @path.name")["column"].tolist()
            )
    assert not dictionary["description"].str.contains("own sheets").any()


def test_an_anonymous_supplement_has_no_ids_typed_text_or_lonely_places(study, full, anonymous):
    written = everything_in(anonymous.folder)
    private = [b"Lonely Lane", b"migraine", b"Anna", b"2024-03", b"town.osm", b'"P0"', b"\nP0,", b"4#0"]
    private.append(sw.list_sessions(study)[0].id.encode())
    assert [text for text in private if text not in everything_in(full.folder)] == []
    assert [text for text in private if text in written] == []
    for name in anonymous.layers:
        assert shapely.get_coordinates(layer(anonymous.folder / f"{name}.geojson")["shape"])[:, 1].max() < 30
    windows = pd.read_csv(anonymous.folder / "windows.csv")
    assert (
        windows.loc[windows["lon"].isna(), ["heading_deg", "speed_ms", "green_nearby"]].isna().all(axis=None)
    )
    assert pd.read_csv(anonymous.folder / "self_reports.csv")["lon"].notna().tolist() == [True, False]
    assert anonymous.exclusions.query("what == 'segments'")["count"].tolist() == [1]
    one, other = (
        layer(each.folder / "segments.geojson")["excess"][:3].tolist() for each in (full, anonymous)
    )
    assert one == pytest.approx(other)


def test_a_plain_anonymous_export_hides_the_same_places(study, anonymous, tmp_path):
    sw.export(tmp_path / "tables", study, anonymous=True)
    sw.export(tmp_path / "bids", study, anonymous=True, table_format="bids")
    sw.export(tmp_path / "routes.gpx", study, anonymous=True)
    for name in ("windows.csv", "self_reports.csv"):
        one, other = (pd.read_csv(each / name) for each in (tmp_path / "tables", anonymous.folder))
        pd.testing.assert_frame_equal(one, other)
    north_edge = FRAME.to_degrees(np.array([[1350.0, 30]]))[0, 1]
    fixes = pd.read_csv(tmp_path / "tables/location.csv")
    assert fixes["lat"].max() < north_edge and fixes["lat"].count() > 0.85 * len(fixes)
    in_gpx = np.array(re.findall(r'lat="([\d.]+)"', (tmp_path / "routes.gpx").read_text()), float)
    assert in_gpx.max() < north_edge and len(in_gpx) == fixes["lat"].count()
    in_bids = [
        pd.read_csv(path, sep="\t", header=None) for path in tmp_path.glob("bids/**/*location_motion.tsv")
    ]
    assert pd.concat(in_bids)[1].max() < north_edge


def test_an_anonymous_model_table_does_not_describe_the_hidden_places(full, anonymous):
    one, other = (
        pd.read_csv(each.folder / "model_table.csv").groupby("feature").size() for each in (full, anonymous)
    )
    assert other["green_nearby"] < one["green_nearby"] and other["sound_level_db"] == one["sound_level_db"]


def test_a_hot_spot_is_not_put_at_a_hidden_place():
    table, hot_xy_m = walk_study("heart rate", Form(hot_spot=5, both_ways=True), 0)
    is_hidden = np.linalg.norm(table[["x", "y"]] - hot_xy_m, axis=1) < 60
    table[["lon", "lat"]] = FRAME.to_degrees(table[["x", "y"]].to_numpy())
    table = table.drop(columns=["x", "y"])
    analysis = Analysis.of(understand(table, OUTCOMES["heart rate"]))
    off_m = [
        np.linalg.norm(
            FRAME.to_metres(*analysis.hot_spots(shown)[["lon", "lat"]][:1].to_numpy().T) - hot_xy_m
        )
        for shown in (table, table[~is_hidden])
    ]
    assert off_m[0] < 45 and 59 < off_m[1] < 70


def test_the_methods_tell_only_of_what_was_run(full):
    for said in ("6 walks by 6 participants", "hidden Markov", "town.osm", "OpenStreetMap", "privacy zones"):
        assert said in full.methods
    for unsaid in ("Benedek", "onductance", "ECG", "REP-Tree", "Steps", "isovists", "mixed model", "dust"):
        assert unsaid not in full.methods
    assert "each effect" not in full.methods and "subtracted from each stretch" in full.methods


@pytest.mark.slow
def test_a_study_with_checkpoints_skin_conductance_and_no_map(cli, tmp_path):
    study = sw.init(tmp_path / "study")
    walks.add(study, walks.wearable_table([90, 130, 250]))
    walks.add(study, walks.backpack_table())
    places = pd.DataFrame(
        dict(zip(("lon", "lat"), walks.degrees(np.array([168]), np.array([0])), strict=True))
    )
    places.assign(checkpoint="gate").to_csv(tmp_path / "checkpoints.csv", index=False)
    sw.import_files(tmp_path / "checkpoints.csv", study)
    result = cli("supplement", study.folder, "-o", tmp_path / "out", "--json").json
    [row] = result["by_participant"]
    assert (row["responses"], row["eda_usable_share"]) == (3, 1)
    assert row["distance_m"] == pytest.approx(1.4 * 320, rel=0.03)
    assert {row["stretch"]: row["responses"] for row in result["by_stretch"]} == {
        "start to gate": 2,
        "gate to end": 1,
    }
    assert "segments" not in result["layers"] and "no street segments" in result["notes"][-1]
    assert "Benedek M" in result["methods"] and "Markov" not in result["methods"]
    assert not (tmp_path / "out/mixed_model.py").exists()
    alone = sw.supplement(study, anonymous=True)
    assert alone.by_stretch.empty and not alone.layers and alone.by_participant["responses"].tolist() == [3]
    assert pd.read_csv(alone.folder / "windows.csv")[["lon", "checkpoint", "stretch"]].isna().all(axis=None)
    assert "Do not fit a plain" in cli("export", "--study", study.folder, "-o", tmp_path / "plain").out
    assert "Do not fit a plain" in (tmp_path / "plain/README.txt").read_text()


def test_a_file_is_not_taken_for_the_folder_and_a_private_outcome_is_refused(study, tmp_path):
    with pytest.raises(InputError, match="looks like a file"):
        sw.supplement(study, tmp_path / "walks.gpkg")
    with pytest.raises(InputError, match="shareable_columns"):
        sw.supplement(study, tmp_path / "out", anonymous=True, outcome="fid")
    assert not list(tmp_path.iterdir())


def test_a_withdrawal_deletes_the_supplement_even_one_that_is_being_made(study, full, tmp_path, monkeypatch):
    copy = Study(shutil.copytree(study.folder, tmp_path / "study"))
    sw.withdraw("P7", copy, confirmed=True)  # who is named only among the exclusions
    assert not (copy.folder / "exports/supplement").exists()

    def withdraw_meanwhile(*_):
        sw.withdraw("P1", copy, confirmed=True)
        return "methods"

    monkeypatch.setattr(workflow, "methods_text", withdraw_meanwhile)
    with pytest.raises(StudyError, match="P1 withdrew"):
        sw.supplement(copy, tmp_path / "out")
    assert not list(tmp_path.glob("out/*"))


def python_recipe(folder, monkeypatch, capsys):
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "argv", ["mixed_model.py"])
    capsys.readouterr()
    runpy.run_path("mixed_model.py", run_name="__main__")
    return pd.read_csv(io.StringIO(capsys.readouterr().out), index_col="feature")


def test_the_python_recipe_finds_green_and_not_sound(full, monkeypatch, capsys):
    effects = python_recipe(full.folder, monkeypatch, capsys)
    green = effects.loc["green_nearby"]
    assert green["effect"] / green["per"] == pytest.approx(GREEN_BPM, rel=0.08)
    assert green["p_holm"] < 0.001 and effects.loc["sound_level_db", "p_holm"] > 0.05


@pytest.mark.slow
def test_the_r_recipe_agrees_with_pythons(full, monkeypatch, capsys):
    if not shutil.which("Rscript"):
        pytest.skip("Rscript is not on PATH, so the recipe for R is not run")
    done = subprocess.run(
        ["Rscript", "mixed_model.R"], cwd=full.folder, capture_output=True, text=True, check=True
    )
    in_r = pd.read_csv(io.StringIO(done.stdout), index_col="feature")
    pd.testing.assert_frame_equal(in_r, python_recipe(full.folder, monkeypatch, capsys), rtol=0.02, atol=0.01)
