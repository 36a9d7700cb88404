"""Moments and the slow level of arousal in the fused windows."""

import numpy as np
import pandas as pd
import pytest

import sensewalk as sw
from sensewalk.learning.arousal import hindsight
from sensewalk.study.fusion import route
from support.studies import new_study
from support.tables import NOON, typed
from support.walks import EAST, STILL, add, backpack_table, degrees, wearable_table

LEGS = ((EAST, 480),)


@pytest.fixture
def study(tmp_path):
    return new_study(tmp_path / "study")


def windows_of(study, **options):
    return sw.fuse(study.folder, **options).windows.set_index("start_s")


def test_an_imported_wristband_gives_moments_and_the_level_on_the_walks_clock(study):
    add(study, backpack_table(legs=LEGS))
    worn = wearable_table([122, *range(360, 500, 6)], start_s=NOON - 20, seconds=500)
    worn.loc[worn["time_s"].between(NOON + 200, NOON + 220), "eda_us"] = 0
    add(study, worn)
    windows, lagged = windows_of(study), windows_of(study, lag_s=5)
    assert windows.loc[:335, "moment_count"].pipe(lambda counts: counts[counts > 0]).to_dict() == {100: 1}
    assert lagged.loc[95, "moment_count"] == 1
    assert windows.loc[[10, 210], "moment_count"].isna().all()
    level = windows["slow_arousal"]
    assert level.loc[420:].min() > level.loc[:190].max() and np.isnan(level[210])
    assert lagged.loc[400, "slow_arousal"] == pytest.approx(level[405])


def test_the_level_gets_the_slope_from_another_device_and_follows_its_clock(study, monkeypatch):
    slopes, slow_level = [], hindsight.slow_level
    monkeypatch.setattr(hindsight, "slow_level", lambda *given: slopes.append(given[1]) or slow_level(*given))
    add(study, wearable_table(start_s=NOON - 100, seconds=580))
    windows_of(study)
    climb_m = 0.1 * EAST[0] * (np.arange(480) - 200).clip(0, 150)
    pack = add(study, backpack_table(legs=LEGS, altitude_m=400 + climb_m))
    windows_of(study)
    windows_of(study, window_s=10)
    typed(study.folder / "sessions.csv", f"session,participant,clock_offset_s\n{pack},P1,-80\n")
    windows_of(study)
    alone, with_route, moved = slopes
    assert alone is None
    assert np.interp([50, 250, 375, 500], *with_route) == pytest.approx([0, 0, 0.1, 0], abs=0.01)
    assert np.interp([170, 295, 420], *moved) == pytest.approx([0, 0.1, 0], abs=0.01)


def test_the_level_takes_the_heart_rate_of_a_strap_that_is_a_second_device(study):
    add(study, backpack_table(legs=LEGS))
    add(study, wearable_table(start_s=NOON - 20, seconds=500))
    alone = windows_of(study)["slow_arousal"]
    interval_s = np.repeat([60 / 70, 60 / 100], [280, 290])  # faster from 300 s into the walk
    add(study, pd.DataFrame({"time_s": NOON + 60 + interval_s.cumsum(), "rr_ms": 1000 * interval_s}))
    added = windows_of(study)["slow_arousal"] - alone
    assert added.loc[200:260].abs().max() < 0.1 and added.loc[320:380].min() > 0.3


def test_an_altitude_that_drifts_in_a_stop_or_is_lost_is_no_slope():
    east_m = np.cumsum(np.repeat([EAST[0], STILL[0], EAST[0]], 100))
    altitude_m = 400 + 0.2 * (np.arange(300) - 110).clip(0, 80)
    altitude_m[240:260] = np.nan
    assert np.abs(route.slope(*degrees(east_m, 0 * east_m), altitude_m)).max() < 1e-6
    assert not route.slope(*np.full((3, 50), np.nan)).any()


def test_a_broken_lead_has_no_level(study):
    add(study, backpack_table(legs=LEGS))
    worn = wearable_table()
    add(study, worn.assign(eda_us=3.0 * (worn.index // 200 % 2)))
    assert windows_of(study).reindex(columns=["slow_arousal", "moment_count"]).isna().all(axis=None)


@pytest.mark.slow
def test_either_can_be_the_outcome_for_a_study_and_for_its_table(study, tmp_path):
    random = np.random.default_rng(0)
    for walker in range(10):
        start_s, wait_s = NOON + 3600 * walker, int(random.uniform(70, 200))
        add(study, backpack_table(walker, start_s, ((STILL, wait_s), (EAST, 480))), f"P{walker}")
        onsets_s = [wait_s + 252, random.uniform(80, 500)]
        add(study, wearable_table(onsets_s, start_s, wait_s + 480), f"P{walker}")
    sw.fuse(study.folder, output=tmp_path / "windows.csv", keep_excluded=True)
    for source in (study.folder, tmp_path / "windows.csv"):
        result = sw.analyze_arousal(source, tmp_path / "moments.html", outcome="moment_count")
        assert pd.DataFrame(result.hot_spots)["lon"].tolist() == pytest.approx([degrees(350, 0)[0]], abs=4e-4)
        mapped = pd.read_csv(result.files / "moments.csv")
        assert ((mapped["lon"] - degrees(350, 0)[0]).abs() < 1e-4).sum() >= 10
        spots = pd.read_csv(result.files / "hot_spots.csv")
        assert spots["excess_per_hour"].tolist() == pytest.approx(720 * spots["excess"])
    result = sw.analyze_arousal(tmp_path / "windows.csv", tmp_path / "level.html", outcome="slow_arousal")
    assert (
        result.walkers == 10 and "sound_level_db" in result.features and "moment_count" not in result.features
    )
