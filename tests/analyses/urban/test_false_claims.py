"""What is claimed of synthetic studies, and what must not change a claim."""

import numpy as np
import pandas as pd
import pytest
import shapely
from scipy import stats

from sensewalk.analyses.urban.findings import claims_of
from sensewalk.analyses.urban.view import in_true_metres
from sensewalk.analyses.urban.windows import Question, understand
from sensewalk.analyses.urban.workflow import analyze_arousal
from sensewalk.geo.frame import WGS84, LocalFrame, transformer
from support.maps import city_of
from support.walk_studies import OUTCOMES, Form, claims, walk_study


@pytest.mark.parametrize(
    "studies", [pytest.param(10, id="few"), pytest.param(150, id="many", marks=pytest.mark.slow)]
)
@pytest.mark.parametrize("kind", OUTCOMES)
def test_at_most_5_percent_of_null_studies_claim_anything(kind, studies):
    claimed = sum(claims(kind, Form.drawn(seed), seed)["anything"] for seed in range(500, 500 + studies))
    assert claimed <= stats.binom.ppf(0.9, studies, 0.05)


def test_those_studies_do_fool_an_analysis_that_is_blind_to_effort(monkeypatch):
    monkeypatch.setattr("sensewalk.analyses.urban.design.effort_of", lambda *_: None)
    assert all(claims("heart rate", Form(), seed)["hot_spot"] for seed in range(3))


@pytest.mark.parametrize("stop_rows", ["kept", "excluded", "absent"])
def test_recovery_after_shared_stops_is_no_hot_spot_even_with_little_noise(stop_rows):
    form = Form(stop_rows=stop_rows, known="activity", steepest=0, stops=6, noise=0.3)
    assert not claims("heart rate", form, seed=0)["hot_spot"]


@pytest.mark.parametrize("kind", OUTCOMES)
def test_what_is_planted_is_found(kind):
    form = Form(steepest=0, effect=1 if kind in ("ratings", "moments") else 0.4, hot_spot=3)
    found = pd.DataFrame(claims(kind, form, seed) for seed in range(3)).sum()
    assert min(found["effect_found"], found["hot_spot_found"]) >= 2


def test_a_response_that_all_have_in_one_window_is_a_hot_spot():
    table, hot_xy_m = walk_study("responses", Form(10, steepest=0, stops=1), seed=0)
    off_m = (table[["x", "y"]] - hot_xy_m).pow(2).sum(axis=1)
    table["label"] = np.where(np.random.default_rng(0).random(len(table)) < 0.01, "A", "N")
    table.loc[off_m.groupby(table["participant"]).idxmin(), "label"] = "A"
    _, spots = claims_of(understand(table, OUTCOMES["responses"]), 399)
    [found] = spots.dropna(subset="length_m").to_dict("records")
    assert found["length_m"] == 30 and np.hypot(*([found["x_m"], found["y_m"]] - hot_xy_m)) < 20


def disguised(table, random):
    """The same study with another origin, north, order of rows and names."""
    turned = (table["x"] + 1j * table["y"]) * np.exp(2j * np.pi * random.random())
    east, north = random.uniform(-3e6, 3e6, 2)
    people = table["participant"].unique()
    names = dict(zip(people, random.permutation(len(people)).astype(str), strict=True))
    table = table.assign(x=np.real(turned) + east, y=np.imag(turned) + north)
    return table.assign(participant=table["participant"].map(names)).sample(frac=1, random_state=random)


@pytest.mark.parametrize("seed", range(4))
def test_no_verdict_depends_on_the_origin_the_order_of_rows_or_names(seed):
    kind = list(OUTCOMES)[seed]
    table, _ = walk_study(kind, Form.drawn(seed, walkers=10, effect=0.3, hot_spot=3), seed)
    if seed % 2:
        table[["x", "y"]] = table[["x", "y"]].round()  # many distances are then equal
    effects, spots = claims_of(understand(table, OUTCOMES[kind]), 399)
    other = claims_of(understand(disguised(table, np.random.default_rng(seed)), OUTCOMES[kind]), 399)
    pd.testing.assert_frame_equal(effects, other[0], rtol=1e-4)
    same = ["walkers", "excess", "p", "hot_spot"]
    pd.testing.assert_frame_equal(spots[same], other[1][same], rtol=1e-4)


def test_nor_do_a_map_or_names_change_the_report(tmp_path, monkeypatch):
    table, _ = walk_study("responses", Form(8, hot_spot=6, steepest=0), seed=1)
    city = city_of(shapely.box(-900, -900, -890, -890))
    lon, lat = city.frame.to_degrees(table[["x", "y"]].to_numpy() + 777).T
    table = table.drop(columns=["x", "y"]).assign(lon=lon, lat=lat)
    monkeypatch.setattr("sensewalk.geo.city_map.read_map", lambda *_, **__: city)
    options = {"features": ["sound_level_db"], "quick": True}
    plain = analyze_arousal(table, tmp_path / "a.html", **options)
    renamed = table.assign(participant=table["participant"].str[::-1].replace({"10P": "Z"}))[::-1]
    mapped = analyze_arousal(renamed, tmp_path / "b.html", map_path="town.gpkg", **options)
    same = ["lon", "lat", "p", "excess"]
    assert len(plain.hot_spots) == 1
    assert np.allclose(pd.DataFrame(plain.hot_spots)[same], pd.DataFrame(mapped.hot_spots)[same], rtol=1e-9)
    assert plain.effects["p"].iloc[0] == pytest.approx(mapped.effects["p"].iloc[0])
    assert plain.accuracy_unseen == mapped.accuracy_unseen


@pytest.mark.parametrize("crs", ["EPSG:2056", "EPSG:32632", "EPSG:3857"])
def test_nor_does_the_projection(crs):
    table, _ = walk_study("heart rate", Form(10, effect=0.5, hot_spot=4), seed=2)
    lon, lat = LocalFrame(8.52, 47.37).to_degrees(table[["x", "y"]].to_numpy()).T
    x, y = transformer(WGS84, crs).transform(lon, lat)
    question = OUTCOMES["heart rate"]
    effects, spots = claims_of(
        understand(table.drop(columns=["x", "y"]).assign(lon=lon, lat=lat), question), 399
    )
    other = claims_of(in_true_metres(understand(table.assign(x=x, y=y), question), crs), 399)
    pd.testing.assert_frame_equal(effects, other[0], rtol=1e-3)
    pd.testing.assert_frame_equal(spots[["p", "hot_spot"]], other[1][["p", "hot_spot"]])
    assert spots["hot"].any()


def test_a_feature_that_is_time_or_effort_under_another_name_gets_no_effect():
    table, _ = walk_study("heart rate", Form(8), seed=0)
    noise = np.random.default_rng(0).normal(size=len(table))
    table = table.assign(
        battery=100 - table["elapsed_s"] / 60 + 0.3 * noise, jolts=table["speed_ms"] + 0.02 * noise
    )
    question = Question(outcome="heart_rate_bpm", features=["battery", "jolts", "area_m2"])
    effects, _ = claims_of(understand(table, question), 39)
    assert effects["untested"].tolist() == ["cannot be told from time", "cannot be told from effort", ""]
    assert effects["effect"].isna().tolist() == [True, True, False]


@pytest.mark.parametrize("heading", ["Speed (km/h)", "Stopped", "walking", "Cadence"])
def test_effort_is_known_by_its_usual_names(heading):
    table, _ = walk_study("heart rate", Form(6, steepest=0), seed=0)
    moves = table["activity"] == "walking"
    told = {"Stopped": moves.map({True: "no", False: "Yes"}), "walking": moves}.get(heading, 5.0 * moves)
    table = table[["participant", "elapsed_s", "heart_rate_bpm", "area_m2"]].assign(**{heading: told})
    windows = understand(table, OUTCOMES["heart rate"])
    assert list(windows.features) == ["area_m2"]
    assert abs(np.corrcoef(windows.design.effort.signs[:, 0], moves)[0, 1]) > 0.99


def only_first_walker(table, column):
    return table.assign(**{column: table[column].where(table["participant"] == "P01")})


ODD_TABLES = {
    "a walk of one row": lambda table: table[(table["participant"] != "P02") | (table["elapsed_s"] == 50)],
    "one row each": lambda table: table.assign(participant=table.index.astype(str))[:60],
    "one walker": lambda table: table[table["participant"] == "P01"],
    "one walker has a track": lambda table: only_first_walker(table, "x"),
    "one walker has altitudes": lambda table: only_first_walker(table, "altitude_m"),
    "one walker has speeds": lambda table: only_first_walker(table, "speed_ms"),
    "no altitude where there is a fix": lambda table: table.assign(
        x=table["x"].where(table.index % 2 == 0), altitude_m=table["altitude_m"].where(table.index % 2 == 1)
    ),
    "nobody moves": lambda table: table.assign(x=5.0, y=5.0, speed_ms=0, activity="sitting", altitude_m=3),
    "no activity is known": lambda table: table.assign(activity="unknown"),
    "a stray fix": lambda table: table.assign(x=table["x"].mask(table.index == 99, 4e6)),
    "a week's pause": lambda table: table.assign(
        session=table["participant"], elapsed_s=table["elapsed_s"] + 6e5 * (table["elapsed_s"] > 500)
    ),
    "no times": lambda table: table.drop(columns="elapsed_s"),
}


@pytest.mark.parametrize("oddity", ODD_TABLES)
@pytest.mark.parametrize("kind", ["heart rate", "ratings"])
def test_odd_tables_give_a_number_or_a_reason_for_each_feature(kind, oddity):
    table, _ = walk_study(kind, Form(6), seed=0)
    effects, spots = claims_of(understand(ODD_TABLES[oddity](table), OUTCOMES[kind]), 39)
    assert (effects["p"].between(0, 1) == (effects["untested"] == "")).all()
    assert np.isfinite(spots["excess"]).all()
