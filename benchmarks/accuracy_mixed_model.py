"""How often the mixed-model recipes, and a plain mixed model, find an effect in synthetic studies.

    python benchmarks/accuracy_mixed_model.py [STUDIES] [FIRST_SEED]

Each study has its own form of body, route and size, and the six kinds of outcome take turns. One feature is
tested in each, and the five that are not like time take turns too. R's recipe runs if Rscript is on PATH.
"""

import io
import shutil
import subprocess
import sys
import tempfile
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from statsmodels.formula.api import mixedlm

from sensewalk.analyses.urban.for_paper.estimates import Analysis, segment_estimates
from sensewalk.analyses.urban.for_paper.model_table import model_table
from sensewalk.analyses.urban.for_paper.recipes import mixed_model
from sensewalk.analyses.urban.windows import understand

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.walk_studies import OUTCOMES, Form, walk_study

FEATURES = ["area_m2", "sound_level_db", "illuminance_lx", "dust_ugm3", "humidity_pct"]
# What is planted, and the share of the studies that are run for it.
CASES = {
    "nothing": ({}, 1),
    "a hot spot that no feature explains": ({"hot_spot": 2}, 1),
    "an effect of 0.2 SD": ({"effect": 0.2, "walkers": 20}, 0.25),
}


def plain_p(analysis, feature):
    """A random intercept for each walker, on the windows."""
    windows = analysis.windows
    rows = windows.table.assign(value=windows.features[feature]).dropna(subset=["outcome", "value"])
    with warnings.catch_warnings(action="ignore"):
        return mixedlm("outcome ~ value", rows, groups="participant").fit(method="powell").pvalues["value"]


def intervals_off_zero(table, analysis):
    """For squares of 40 m, which stand in for segments: whether each interval leaves out zero."""
    squares = (table["x"] // 40 * 1000 + table["y"] // 40).rename("segment_id")
    seconds = table[["participant"]].join(squares).reset_index(names="window")
    segments = segment_estimates(seconds, analysis.by_window()).dropna()
    return list((segments["excess_low"] > 0) | (segments["excess_high"] < 0))


def in_r(tables):
    if not shutil.which("Rscript"):
        return pd.Series()
    with tempfile.TemporaryDirectory() as folder:
        pd.concat(tables).to_csv(Path(folder) / "model_table.csv", index=False)
        script = Path(mixed_model.__file__).with_suffix(".R")
        done = subprocess.run(["Rscript", script], cwd=folder, capture_output=True, text=True, check=True)
    return pd.read_csv(io.StringIO(done.stdout))["p"]


def measure(planted, seeds):
    tables, plain, off_zero = [], [], []
    for seed in seeds:
        kind = list(OUTCOMES)[seed % len(OUTCOMES)]
        feature = "sound_level_db" if "effect" in planted else FEATURES[seed % len(FEATURES)]
        table = walk_study(kind, Form.drawn(seed, **planted), seed)[0]
        analysis = Analysis.of(understand(table, replace(OUTCOMES[kind], features=[feature])))
        rows = model_table(analysis.windows, analysis.seen)[0]
        if len(rows):
            tables.append(rows.assign(feature=f"study {seed}"))
            if not planted:
                plain.append(plain_p(analysis, feature))
        if not planted:
            off_zero += intervals_off_zero(table, analysis)
    p = {"Python": [mixed_model.fit(rows)["p"] for rows in tables], "R": in_r(tables), "plain": plain}
    found = {f"{name}, p < .05": np.less(each, 0.05) for name, each in p.items()}
    found |= {"plain, p < .001": np.less(plain, 0.001), "segments' intervals without 0": off_zero}
    return "; ".join(
        f"{name}: {np.mean(each):.1%} of {len(each)}" for name, each in found.items() if len(each)
    )


if __name__ == "__main__":
    count, first = [*map(int, sys.argv[1:]), *(180, 2000)[len(sys.argv) - 1 :]]
    for case, (planted, share) in CASES.items():
        print(f"With {case}. {measure(planted, range(first, first + round(count * share)))}", flush=True)
