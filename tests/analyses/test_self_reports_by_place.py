import numpy as np
import pandas as pd
import pytest

import sensewalk as sw
from sensewalk.analyses.self_reports.relation import predict_unseen
from sensewalk.formats.tables.times import utc
from sensewalk.measures.circumplex import ATTRIBUTES
from support.reports import check_shape, opening
from support.tables import NOON
from support.walks import add, backpack_table

NEUTRAL = dict.fromkeys(ATTRIBUTES, 3)


def test_sound_that_only_identifies_the_place_predicts_no_unseen_one():
    random = np.random.default_rng(0)
    place = np.repeat(np.arange(8), 20)
    indicators = pd.DataFrame(random.normal(size=(8, 20))[place] + random.normal(0, 0.1, (160, 20)))
    noise = random.normal(0, 0.1, 160)
    unrelated = pd.Series(random.normal(0, 0.3, 8)[place] + noise)
    scores = predict_unseen(unrelated, indicators, pd.Series(place), None).scores
    assert scores["r2_shuffled"] > 0.7 and scores["r2_low"] < 0

    scores = predict_unseen(0.3 * indicators[0] + noise, indicators[[0, 1]], pd.Series(place), None).scores
    assert scores["r2_low"] > 0.5


def test_a_tables_places_lie_on_the_circumplex(tmp_path):
    rows = [
        {
            "Site": "<b>park</b>",
            "LAeq": 50,
            "age": 30,
            **NEUTRAL,
            "pleasant": "Strongly agree",
            "annoying": 1,
        },
        {"Site": "road", "LAeq": 75, "age": 40, **NEUTRAL, "chaotic": 5, "calm": 1},
        {"Site": "Road", "LAeq": 76, "age": 50, **NEUTRAL, "chaotic": None},
    ]
    pd.DataFrame(rows).to_csv(path := tmp_path / "survey.csv", index=False)
    result = sw.analyze_self_reports(path, tmp_path / "page.html")
    places = result.places[["place", "reports", "iso_pleasantness", "iso_eventfulness"]].round(3)
    assert places.to_numpy().tolist() == [["<b>park</b>", 1, 0.414, 0], ["road", 2, -0.293, 0.293]]
    assert "was not scored" in result.conclusions[-1] and "<b>park" not in result.report.read_text()
    assert list(pd.read_csv(result.files / "reports.csv"))[-2:] == ["iso_eventfulness", "LAeq"]
    check_shape(result.report)
    answer, how_sure, left_out = opening(result.report)
    assert "highest at <b>park</b> (+0.41) and lowest at road (-0.29)" in answer
    assert "unknown at road, which one person rated" in how_sure and "without all eight" in left_out


@pytest.mark.slow
def test_a_studys_reports_get_the_sound_before_them_and_a_map(tmp_path):
    study, rows = sw.init(tmp_path / "study"), []
    level_db = np.repeat(np.linspace(50, 85, 8), 60)
    for number in range(4):
        noise_db = np.random.default_rng(number).normal(0, 0.1, 480)
        add(study, backpack_table(number, sound_level_db=level_db + noise_db), f"P{number}")
        for minute in range(7):
            answers = NEUTRAL | {"pleasant": 5 - minute // 2, "annoying": 1 + (minute + 1) // 2}
            rows.append({"participant": f"P{number}", "time": utc(NOON + 60 * minute + 50), **answers})
    sw.import_files(pd.DataFrame(rows), study)
    result = sw.analyze_self_reports(study)
    reports = pd.read_csv(result.files / "reports.csv")
    assert reports["sound_level_db"].tolist() == pytest.approx([*range(50, 85, 5)] * 4, abs=0.2)
    assert result.scores.loc[0, "r2_unseen"] > 0.5 and (result.files / "map.svg").exists()
    check_shape(result.report)
    assert "Each answer, at the place" in sw.report_sessions(study).path.read_text()
    assert result.report.name in str(sw.withdraw("P0", study))


@pytest.mark.slow
def test_the_soundscape_database_gives_its_known_correlation_with_loudness(data, tmp_path):
    result = sw.analyze_self_reports(data / "sound/isd/isd_v1_rated.csv.gz", tmp_path / "isd.html")
    correlations = result.correlations.set_index("indicator")["iso_pleasantness"]
    assert correlations["N_N5_Max"] == pytest.approx(-0.36, abs=0.005) and len(result.places) == 12
    assert not correlations.index.str.match("ss[is]|Record").any()  # other answers would give it away


@pytest.mark.slow
def test_any_question_gives_a_finding_and_a_map_with_streets_and_the_places_names(tmp_path):
    study = sw.example(tmp_path / "files", walkers=2, study=tmp_path / "town").study
    result = sw.analyze_self_reports(study)
    means = result.places.set_index("place")["pleasant"]
    assert f"'pleasant' is highest at {means.idxmax()} ({means.max():.2f})" in opening(result.report)[0]
    drawn = (result.files / "map.svg").read_text("utf-8")
    assert means.idxmax() in drawn and "Lime Lane" in drawn
