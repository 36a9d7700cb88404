"""The body's measures against the walker's baseline, and the column of marks."""

import numpy as np
import pytest

from sensewalk.analyses.urban.columns import may_be_feature
from sensewalk.workflows.fuse import fuse
from support.tables import NOON
from support.walks import EAST, add, add_log, backpack_table


def add_skin(study, marks):
    """The skin is at 30 °C for two minutes before the route begins, and then at 32 °C."""
    skin_c = np.where(np.arange(420) < 120, 30, 32) + np.random.default_rng(0).normal(0, 0.01, 420)
    streams = {("skin_temperature", "°C", ("",)): skin_c[:, None]}
    add_log(study, "band", "wearable", streams, start_s=NOON - 120, marks=marks)
    add(study, backpack_table(legs=((EAST, 300),)))


@pytest.mark.parametrize("kind", ["phase", "condition"])
def test_a_marked_baseline_counts_even_before_the_route_begins(study, kind):
    add_skin(study, [(10, kind, "baseline"), (110, kind, "walk")])
    windows = fuse(study).windows
    assert set(windows["baseline_from"]) == {"marked baseline"}
    assert windows["skin_temperature_c_vs_baseline"].to_numpy() == pytest.approx(2, abs=0.03)
    assert "sound_level_db_vs_baseline" not in windows


@pytest.mark.parametrize("marks", [[], [(10, "phase", "baseline"), (20, "phase", "walk")]])
def test_with_no_baseline_or_a_very_short_one_the_walk_stands_in_and_says_so(study, marks):
    add_skin(study, marks)
    windows = fuse(study).windows
    assert set(windows["baseline_from"]) == {"whole walk"}
    assert windows["skin_temperature_c_vs_baseline"].to_numpy() == pytest.approx(0, abs=0.03)


@pytest.mark.parametrize(
    "column", ["event_mark", "baseline_from", "heart_rate_bpm_vs_baseline", "cortisol_vs_baseline"]
)
def test_these_columns_are_never_features_even_in_a_ready_table(column):
    assert not may_be_feature(column)


def test_a_mark_is_in_its_own_window_however_brief(study):
    add_skin(study, [(120 + 103, "event", "a siren")])
    marked = fuse(study).windows.query("event_mark == 'a siren'")
    assert len(marked) == 1 and marked["start_s"].item() <= 103 < marked["end_s"].item()
