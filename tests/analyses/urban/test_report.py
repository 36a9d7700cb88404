"""`analyze arousal` on tables, all synthetic but the paper's own."""

import json
import re
import shutil
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import shapely

from sensewalk import example
from sensewalk.analyses.urban.findings import Findings
from sensewalk.analyses.urban.report.methods import methods
from sensewalk.analyses.urban.report.wording import on_hot_spots
from sensewalk.analyses.urban.simulation import Plan, simulate
from sensewalk.analyses.urban.transfer import Surroundings
from sensewalk.analyses.urban.windows import Question, understand
from sensewalk.analyses.urban.workflow import analyze_arousal
from sensewalk_edge.runtime.environment import EnvironmentPipeline
from sensewalk_edge.runtime.onnx_model import OnnxModel
from support.maps import city_of
from support.reports import check_in_browser, check_shape, opening
from support.studies import new_study

pytestmark = pytest.mark.usefixtures("svg_only")

MARKUP = "<b>P&1</b>"


def small_study(walkers=6):
    table = simulate(Plan(walkers, route_m=300), seed=0).table()
    return table[
        ["participant", "elapsed_s", "x", "y", "activity", "sound_level_db", "humidity_pct", "label"]
    ]


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    """A study in which loud windows are the aroused ones, for everyone."""
    table = small_study().replace({"P01": MARKUP})
    loudness = table["sound_level_db"] + np.random.default_rng(0).normal(0, 2, len(table))
    table = table.assign(scr_count=(loudness - 61).clip(0).round()).drop(columns="label")
    return analyze_arousal(table, tmp_path_factory.mktemp("arousal") / "report.html", label="scr_count")


def test_the_papers_table_is_mostly_recognition_of_the_walker(cli, data, tmp_path):
    table = data / "physio/esum/tables/paper_table_5s.csv.gz"
    found = cli(
        "analyze", "arousal", table, "--label", "eda_label", "-o", tmp_path / "r.html", "--quick", "--json"
    ).json
    assert found["accuracy_shuffled"] >= 0.82
    assert found["accuracy_id_only"] == pytest.approx(0.82, abs=0.005)
    assert found["accuracy_majority"] == pytest.approx(0.578, abs=0.001)
    assert found["accuracy_unseen"] < found["accuracy_majority"]
    assert (found["walkers"], found["windows"], found["model"]) == (20, 6032, None)
    assert "mostly from recognising the walker" in found["conclusions"][0]
    assert "Differences between people are removed" in (tmp_path / "r.html").read_text()  # it has no times


def test_a_real_effect_is_claimed_and_gives_the_backpack_a_model(result):
    assert result.beats_baselines
    assert result.effects.query("clear")["term"].tolist() == ["sound_level_db"]
    model = OnnxModel(result.model)
    assert model.info.feature_names == ["sound_level_db", "humidity_pct"]
    logged = []
    backpack = EnvironmentPipeline(model, lambda start_ms, end_ms, values: logged.append(values[0]))
    for second in range(14):
        backpack.take("humidity", 1000 * second, 45, 1)
        backpack.take("sound_level", 1000 * second, 75 if second < 5 else 50, 1)
    assert [backpack.columns[0]["labels"][code] for code in logged] == ["A", "N"]


def test_figures_and_tables_come_as_files(result):
    check_shape(result.report, "Ojha et al. (2019)")
    figures = [
        "effects",
        "effects_by_lag",
        "map",
        "roc_by_window_length",
        "rule_ranges",
        "feature_elimination",
    ]
    figures += ["self_organising_map", "self_organising_map_by_feature", "walk_P06", "walk_b_P_1_b"]
    for name in figures:
        assert ElementTree.parse(result.files / f"{name}.svg").getroot().tag.endswith("svg")
    assert pd.read_csv(result.files / "rep_tree_three_classes.csv")["class"].tolist() == ["HA", "LA", "N"] * 2
    assert pd.read_csv(result.files / "window_lengths.csv")["window_s"].unique().tolist() == [
        5,
        10,
        15,
        20,
        25,
    ]
    assert pd.read_csv(result.files / "lags.csv")["lag_s"].unique().tolist() == [0, 1, 2, 3, 4, 5]
    assert (
        pd.read_csv(result.files / "subsets.csv").query("size == 1")["features"].tolist()
        == ["sound level"] * 3
    )
    assert "sound level (dB) is at least" in (result.files / "rules.csv").read_text()


@pytest.mark.slow
def test_the_report_reads_in_a_browser(result, chromium):
    check_in_browser(chromium, result.report)


def test_the_page_leads_with_its_answer_needs_no_network_and_keeps_names_as_text(result):
    page = result.report.read_text()
    assert set(re.findall(r'(?:src|href)="(#|\w+:)', page)) == {"#", "data:"}
    assert "<b>" not in page
    assert "Walk &lt;b&gt;P&amp;1&lt;/b&gt;" in page
    answer, how_sure, left_out = opening(result.report)
    assert answer.endswith("Arousal rose with sound level.")
    assert "this design cannot separate" in how_sure
    assert "No walker was lost" in left_out
    assert re.search(r"Download<span> (\w+)", page)[1] == "map"
    assert "unseen walkers is no evidence of prediction" in page
    assert re.search(r"scipy \d", page)


def test_features_that_only_tell_the_time_earn_no_model_and_an_old_one_goes(result, tmp_path):
    table = small_study()[["participant", "elapsed_s"]]
    noise = np.random.default_rng(0).normal(size=(2, len(table)))
    table = table.assign(air_temperature_c=20 - table["elapsed_s"] / 60 + 0.1 * noise[0])
    table = table.assign(label=table["elapsed_s"] + 40 * noise[1] < 150)
    shutil.copytree(result.files, tmp_path / "r_files")
    (tmp_path / "r_files" / "streets.csv").write_text("mine")
    result = analyze_arousal(table, tmp_path / "r.html", quick=True)
    assert result.accuracy_unseen > result.accuracy_majority + 0.2
    assert "do not clearly beat the time" in result.conclusions[0]
    assert not {"place_arousal.onnx", "walk_b_P_1_b.svg"} & {path.name for path in result.files.iterdir()}
    assert (result.files / "streets.csv").read_text() == "mine"
    assert result.model is None


def test_one_walker_with_no_gps_gets_what_can_be_done(tmp_path):
    table = (
        small_study(1).drop(columns=["x", "y"]).assign(label=lambda own: own["sound_level_db"].rank() > 30)
    )
    result = analyze_arousal(table, tmp_path / "r.html", quick=True)
    assert np.isnan(result.accuracy_unseen)
    assert result.accuracy_shuffled > 0.8
    assert "nothing can be concluded about other people" in result.conclusions[0]
    for reason in ("only one walker", "no positions", "no map was given"):
        assert reason in " ".join(result.left_out)


def test_one_class_still_allows_another_outcome(tmp_path):
    table = small_study(2).assign(label="N", heart_rate_bpm=lambda own: 50 + own["sound_level_db"] / 2)
    assert "the same in every window" in " ".join(analyze_arousal(table, tmp_path / "r.html").left_out)
    result = analyze_arousal(table, tmp_path / "r.html", label="label", outcome="heart_rate_bpm")
    assert "every window has the class N" in result.left_out[0]
    assert result.effects.iloc[0]["effect"] == pytest.approx(result.effects.iloc[0]["per"] / 2)


def test_a_rating_is_analysed_once_for_each_stretch_with_the_condition_as_a_factor(tmp_path):
    table = simulate(Plan(6), seed=0).table()[["participant", "elapsed_s", "sound_level_db"]]
    table = table[table["elapsed_s"] < 960].assign(checkpoint=table["elapsed_s"] // 80)
    loudness = table.groupby(["participant", "checkpoint"])["sound_level_db"].transform("mean")
    music = table["checkpoint"] % 2
    table = table.assign(
        rating_1=((62 - loudness) / 3).round() + 4 * music, Condition=music.map({0: "A", 1: "B"})
    )
    sound, condition = analyze_arousal(table, tmp_path / "r.html", outcome="rating_1").effects.to_dict(
        "records"
    )
    assert sound["windows"] == condition["windows"] == 6 * 12
    assert sound["effect"] < 0
    assert condition["term"] == "Condition: B against A, within people"
    assert condition["low"] < 4 < condition["high"]
    assert condition["clear"]
    assert "averaged over each rated stretch" in (tmp_path / "r.html").read_text()


def test_a_hot_spot_that_is_high_only_against_the_trend_is_named():
    spots = pd.DataFrame({"x_m": [0, 500], "y_m": 0, "p": [0.001, 0.01], "mean_z": [0.5, -0.3]})
    windows = understand(small_study(1), Question("label"))
    findings = Findings(
        windows, None, "", spots=spots.assign(hot=True, excess=0.1, length_m=60, hot_spot=[1, 2])
    )
    assert "At hot spot 2 it is still below" in on_hot_spots(findings)


def test_the_map_has_the_routes_and_named_streets_with_their_credit(tmp_path):
    street = {"type": "LineString", "coordinates": [[8.54, 47.3702], [8.545, 47.3702]]}
    house = {
        "type": "Polygon",
        "coordinates": [[[8.54, 47.371], [8.541, 47.371], [8.541, 47.372], [8.54, 47.371]]],
    }
    features = [(street, {"highway": "residential", "name": "Mill <Lane>"}), (house, {"building": "yes"})]
    features = [{"type": "Feature", "geometry": shape, "properties": tags} for shape, tags in features]
    (tmp_path / "map.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    table = small_study(2).drop(columns=["x", "y"])
    table = table.assign(lon=8.54 + table["elapsed_s"] / 60_000, lat=47.37)
    result = analyze_arousal(
        table, tmp_path / "r.html", map_path=tmp_path / "map.geojson", features="sound_level_db", quick=True
    )
    texts = " ".join(ElementTree.parse(result.files / "map.svg").getroot().itertext())
    assert "Mill <Lane>" in texts and "© OpenStreetMap contributors" in texts
    routes = result.plot().axes[0].collections[0].get_segments()
    assert [len(route) for route in routes] == table.groupby("participant").size().tolist()


def test_the_methods_claim_no_isovists_where_none_were_measured():
    windows = understand(small_study(1).drop(columns=["x", "y"]), Question("label"))
    findings = Findings(windows, Surroundings(city_of(shapely.box(0, 0, 9, 9))), "")
    assert "isovists" not in methods(findings, "")


def test_a_stray_word_in_a_feature_is_an_error_not_a_lost_feature(cli, tmp_path):
    table = small_study(1).astype({"humidity_pct": object})
    table.loc[7, "humidity_pct"] = "about 40"
    table.to_csv(tmp_path / "windows.csv", index=False)
    outcome = cli("analyze", "arousal", tmp_path / "windows.csv", "-o", tmp_path / "r.html")
    assert outcome.code == 1
    assert "row 9, column humidity_pct" in outcome.err


def test_the_page_says_who_was_lost_and_what_was_not_tested_and_its_files_agree_with_it(tmp_path):
    table = small_study(7).replace({"P07": "16"})
    table = table.assign(altitude_m=10 + table["elapsed_s"] / 50, label_reason="no contact")
    table.loc[table["participant"].isin(["P02", "P03"]), "label"] = None
    result = analyze_arousal(table, tmp_path / "r.html", quick=True)
    page = result.report.read_text()
    assert result.lost_walkers == {"P02": "no contact", "P03": "no contact"}
    assert "2 of 7 walkers were lost" in opening(result.report)[2]
    assert "no contact (P02, P03)" in page
    assert "No effect is given for altitude" in page
    assert "cannot be told from time" in page
    assert "lengths were compared" not in page
    assert (result.files / "walk_16.svg").exists()
    sound, _, altitude = pd.read_csv(result.files / "effects.csv").to_dict("records")
    assert np.isnan(altitude["effect"])
    assert sound["effect_points"] == pytest.approx(100 * result.effects.iloc[0]["effect"])
    assert (sound["unit"], sound["per_unit"]) == ("share of windows", "dB")


def test_a_report_is_not_written_into_a_studys_recordings(cli, tmp_path):
    study = new_study(tmp_path / "study")
    small_study().to_csv(tmp_path / "windows.csv", index=False)
    outcome = cli("analyze", "arousal", tmp_path / "windows.csv", "-o", study.folder / "raw" / "r.html")
    assert outcome.code == 1
    assert not list(study.folder.rglob("r*.html"))


@pytest.mark.slow
def test_the_finding_names_the_street_of_a_hot_spot(tmp_path):
    study = example(tmp_path / "files", walkers=8, study=tmp_path / "town").study
    answer = opening(analyze_arousal(study, quick=True).report)[0]
    assert answer.startswith("Arousal was higher than expected at 1 place, on Lime Lane.")
