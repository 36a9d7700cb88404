"""The mixed-model recipe on studies in which no feature does anything. The benchmark runs many more."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from statsmodels.formula.api import mixedlm

from sensewalk.analyses.urban.for_paper.model_table import model_table
from sensewalk.analyses.urban.for_paper.recipes import mixed_model
from sensewalk.analyses.urban.observations import observations_of
from sensewalk.analyses.urban.windows import understand
from support.walk_studies import OUTCOMES, Form, walk_study

FEATURE = "sound_level_db"


def test_one_odd_place_is_not_taken_for_an_effect():
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"participant": np.repeat(range(8), 12), "place": np.tile(range(12), 8)})
    is_odd = rows["place"] == 0
    rows["value"] = random.normal(0, 0.3, 12)[rows["place"]] + 3 * is_odd
    rows["outcome"] = random.normal(0, 0.3, len(rows)) + 3 * is_odd
    assert mixed_model.fit(rows.assign(feature=FEATURE, per=1, allowance=0))["p"] > 0.05


@pytest.mark.soak
def test_the_recipe_seldom_finds_what_a_plain_model_often_does():
    recipe_p, plain_p = [], []
    for seed in range(40):
        table = walk_study("heart rate", Form.drawn(seed), seed)[0]
        windows = understand(table, replace(OUTCOMES["heart rate"], features=[FEATURE]))
        if len(rows := model_table(windows, observations_of(windows))[0]):
            recipe_p.append(mixed_model.fit(rows)["p"])
        rows = windows.table.assign(value=windows.features[FEATURE]).dropna(subset=["outcome", "value"])
        with warnings.catch_warnings(action="ignore"):
            plain_p.append(mixedlm("outcome ~ value", rows, groups="participant").fit().pvalues["value"])
    assert len(recipe_p) > 30 and np.less(recipe_p, 0.05).sum() <= 4
    assert np.less(plain_p, 0.001).sum() >= 12
