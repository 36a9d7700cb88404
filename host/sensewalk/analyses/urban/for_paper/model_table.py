"""The table for a mixed model: a row for each feature, walk and place, adjusted for time and effort.

A plain mixed model on the windows takes them as independent, and credits the surroundings with what settling
and effort do. Here those are taken out of the outcome and the feature alike, and neighbouring windows are
averaged. The recipes then let the slope vary by walker, and the level by place.
"""

import numpy as np
import pandas as pd

from sensewalk.analyses.urban.adjustment import Adjustment
from sensewalk.analyses.urban.design import codes_of
from sensewalk.analyses.urban.effects import BLOCK_S, MISFIT, feature_effects
from sensewalk.analyses.urban.observations import Observations
from sensewalk.analyses.urban.route import Codes
from sensewalk.analyses.urban.windows import Windows

FEWEST_GROUPS = 5  # of walkers, and of places: a variance cannot be estimated from fewer

COLUMNS = {
    "feature": ("", "The column of the windows that this row's `value` comes from"),
    "place": ("", "A number for each place along the routes; with no route, for each two minutes of a walk"),
    "outcome": ("", "The walk's mean outcome at the place, adjusted for time and effort"),
    "value": ("", "The feature's mean there, adjusted likewise, in units of `per`"),
    "per": ("", "The feature's standard deviation within a walk, in its own unit"),
    "allowance": ("", "How large a slope the errors of the adjustment for effort could make"),
}


def model_table(windows: Windows, seen: Observations) -> tuple[pd.DataFrame, dict[str, str]]:
    """The table, and for each feature that is not in it, the reason."""
    effects = feature_effects(seen.design, seen.outcome, seen.features).set_index("term")
    parts, left_out, adjustments = [], {}, dict[tuple[int, bytes], Adjustment]()
    for name in map(str, seen.features):
        if reason := str(effects.loc[name, "untested"]):
            left_out[name] = reason
            continue
        own = seen.by_feature.get(name, seen)
        known = own.features[name].notna().to_numpy()
        if (key := (id(own), known.tobytes())) not in adjustments:  # features are often missing together
            adjustments = {key: Adjustment(own.design.take(known), own.outcome[known])}
        rows = _rows(windows, own, name, adjustments[key])
        if rows[["participant", "place"]].nunique().min() < FEWEST_GROUPS:
            left_out[name] = f"known for fewer than {FEWEST_GROUPS} walkers or places"
        else:
            parts.append(rows)
    table = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()
    return table.reindex(columns=["participant", *COLUMNS]), left_out


def _rows(windows: Windows, seen: Observations, name: str, model: Adjustment) -> pd.DataFrame:
    known = seen.features[name].notna().to_numpy()
    design, values = model.design, seen.features[name].to_numpy(float)[known]
    centred = values - pd.Series(values).groupby(design.walk).transform("mean").to_numpy()
    scaled = centred / centred.std()
    adjusted = model.for_all.residuals(scaled)

    used = seen.of_window >= 0
    walker_of_row = windows.table["participant"][used].groupby(seen.of_window[used]).first().to_numpy()
    rows = pd.DataFrame(
        {
            "participant": walker_of_row[known],
            "walk": design.walk,
            "place": _places(seen)[known],
            "outcome": model.adjusted,
            "value": adjusted,
        }
    )
    means = rows.groupby(["participant", "walk", "place"], as_index=False).mean().drop(columns="walk")
    allowance = MISFIT * abs(scaled @ model.by_effort) / (adjusted @ adjusted)
    return means.assign(feature=name, per=centred.std(), allowance=allowance)


def _places(seen: Observations) -> Codes:
    """Where there is no position, the time into the walk stands for it."""
    design = seen.design
    assert design.elapsed_s is not None
    by_time = -1 - design.elapsed_s // BLOCK_S
    if design.place is None or design.xy_m is None:
        return codes_of(by_time) + 1
    return codes_of(np.where(design.rated | np.isfinite(design.xy_m[:, 0]), design.place, by_time)) + 1
