"""Responses around events and differences between stretches, on synthetic studies."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import sensewalk as sw
from sensewalk.analyses.urban.events.onsets import find_onsets
from sensewalk.analyses.urban.simulation import Plan, claims
from sensewalk.errors import InputError
from support.reports import check_shape, opening
from support.walk_studies import PLANTED_STRETCH, Form, event_claims, walk_study

PLANTED = Form(12, steepest=0, has_events=True, response=2, on_stretch=3)  # 6 and 9 bpm


@pytest.fixture(scope="module")
def table():
    return walk_study("heart rate", PLANTED, seed=0)[0]


@pytest.fixture(scope="module")
def result(table, tmp_path_factory):
    return sw.analyze_events(table, tmp_path_factory.mktemp("events") / "events.html")


@pytest.mark.parametrize(
    "studies", [pytest.param(4, id="few"), pytest.param(80, id="many", marks=pytest.mark.slow)]
)
@pytest.mark.parametrize("kind", ["responses", "heart rate"])
def test_at_most_5_percent_of_null_studies_claim_anything(kind, studies):
    seeds = range(500, 500 + studies)
    claimed = sum(event_claims(kind, Form.drawn(seed), seed)["anything"] for seed in seeds)
    assert claimed <= stats.binom.ppf(0.9, studies, 0.05)


def test_those_studies_do_fool_an_analysis_that_is_blind_to_effort(monkeypatch):
    monkeypatch.setattr("sensewalk.analyses.urban.design.effort_of", lambda *_: None)
    assert event_claims("heart rate", Form(), seed=0)["anything"]


def test_a_planted_response_is_found_at_its_size_and_no_other(result):
    [found] = result.responses[result.responses["clear"]].to_dict("records")
    assert (found["event"], found["unit"]) == ("a mark", "bpm")
    assert found["low"] < 6 < found["high"] and found["effect"] == pytest.approx(6, abs=1.5)
    curve = result.curves.query("event == 'a mark' and curve == 'difference'").set_index("time_s")["mean"]
    assert curve[[2.5, 7.5, 12.5]].min() > 3 > curve.drop([2.5, 7.5, 12.5]).abs().max()
    own = result.by_walker.query("event == 'a mark'")
    assert own["participant"].is_unique and own["difference"].mean() == pytest.approx(found["effect"])


def test_a_planted_stretch_is_found_and_its_neighbours_are_not_called_calm(result):
    [found] = result.comparisons[result.comparisons["clear"]].to_dict("records")
    assert found["term"].startswith(f"stretch: {PLANTED_STRETCH} ") and found["low"] < 9 < found["high"]
    assert any(
        term.startswith("condition: quiet against busy, within") for term in result.comparisons["term"]
    )


def test_the_page_leads_with_the_answer(result):
    check_shape(result.report)
    assert opening(result.report)[0].startswith("After a mark, heart rate changes by +")
    assert len(result.plot().axes) == result.curves["event"].nunique()


def test_the_order_of_rows_and_names_change_nothing(table, result, tmp_path):
    other = table.assign(participant=table["participant"].str[::-1]).sample(frac=1, random_state=0)
    again = sw.analyze_events(other, tmp_path / "events.html", events="Mark")
    assert again.responses["effect"].item() == pytest.approx(result.responses["effect"].iloc[0])


def test_a_rule_that_never_holds_is_not_blamed_on_the_number_of_walkers(table, tmp_path):
    result = sw.analyze_events(table[:300], tmp_path / "events.html", events="way_kind=stairs")
    assert result.conclusions[0] == "Not tested, as it never begins during a walk: way_kind=stairs."


def test_the_methods_name_only_the_comparisons_that_were_made(table, tmp_path):
    result = sw.analyze_events(
        table[:300].drop(columns=["condition", "direction"], errors="ignore"), tmp_path / "events.html"
    )
    page = result.report.read_text()
    assert "Each stretch was compared" in page and "Conditions were compared" not in page


def test_too_few_walkers_are_not_tested(tmp_path):
    few = walk_study("heart rate", replace(PLANTED, walkers=3), seed=0)[0].drop(columns="condition")
    found = sw.analyze_events(few, tmp_path / "events.html", events="mark")
    assert found.responses["p"].isna().all() and found.comparisons["p"].isna().all()
    assert "fewer than 5 walkers" in found.conclusions[0]


def onsets_of(wanted, **columns):
    source = pd.DataFrame(columns)
    timeline = pd.DataFrame({"walk": np.arange(len(source)) // 8})
    found = find_onsets(source, timeline, 5, wanted)
    return {title: np.flatnonzero(begins).tolist() for title, begins in found.items()}


@pytest.mark.parametrize(
    ("rule", "values", "expected"),
    [
        ("x>1,5", [0, 2, 2, 1, 3, np.nan, 3, 0, 2], [1, 4]),  # not after a gap, nor as a walk begins
        ("X < 1", [2, 0, 0, 2, 0], [1, 4]),
        ("x >= 2", [0, 2, 1, 3], [1, 3]),
        ("x<=1", [2, 1, 2, 0], [1, 3]),
        ("x=1", [False, True, False, True], [1, 3]),
        ("x=yes", ["FALSE", "TRUE"], [1]),
        ("x == 'steps'", ["road", "steps"], [1]),
        ("x=Steps", ["road", "steps", "STEPS ", "road", "steps"], [1, 4]),
        ("x", ["", "yes", "no", "Yes", "0", "1"], [1, 3, 5]),
    ],
)
def test_an_event_begins_when_its_rule_becomes_true(rule, values, expected):
    assert onsets_of([rule], x=values) == {rule: expected}


def test_a_jump_in_sound_is_10_db_above_the_last_half_minute():
    assert onsets_of([], sound_level_db=[60] * 6 + [69, 71]) == {"a jump in sound": [7]}


def test_crossings_are_found_whether_the_map_draws_ways_or_points():
    nearby = [0, 1, 1, 0]
    as_ways = onsets_of([], way_kind=["sidewalk", "sidewalk", "crossing", ""], crossings_nearby=nearby)
    as_points = onsets_of([], way_kind=["residential"] * 4, crossings_nearby=nearby)
    assert (as_ways, as_points) == ({"crossing a road": [2]}, {"reaching a crossing": [1]})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"events": "wind>3"}, "wind"),
        ({"events": "area_m2>much"}, "not a number"),
        ({"events": "way_kind>3"}, "holds text"),
        ({"outcomes": "pulse_rate"}, "pulse_rate"),
        ({"response_s": 0}, "from 1 to"),
    ],
)
def test_a_question_that_cannot_be_asked_is_refused(table, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        sw.analyze_events(table, tmp_path / "events.html", **options)
    assert not list(tmp_path.iterdir())


def test_the_planner_finds_large_responses_and_stretches_only_where_it_planted_them():
    planted = claims(Plan(route_m=800, response_points=30, stretch_points=40), seed=0)
    assert planted["planted_response"] and planted["planted_stretch"]
    assert not any(claims(Plan(10, route_m=800), seed=0).values())
