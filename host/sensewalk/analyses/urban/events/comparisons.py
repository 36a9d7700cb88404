"""The stretches of a route, compared within people."""

from typing import Any

import numpy as np
import pandas as pd

from sensewalk.analyses.urban.adjustment import Adjustment
from sensewalk.analyses.urban.effects import ALPHA, TOO_FEW, Estimate, obstacle, pooled
from sensewalk.analyses.urban.hot_spots import FEWEST_WALKERS
from sensewalk.recording import Floats

MISFIT = 0.2  # of what effort explains on a stretch, or over the whole route if that is more
AGAINST_THE_REST = "against the rest"


def stretch_effects(adjustment: Adjustment, stretches: pd.Series) -> pd.DataFrame:
    """Each stretch against the rest of the same walks, in the order in which they were first reached.

    A stretch that stands out bends the fitted curve in time, and its neighbours then seem to differ the
    other way. So the clearest stretch joins the adjustment, and the others are estimated again.
    """
    design = adjustment.design
    names = pd.Series(design.elapsed_s).groupby(stretches.to_numpy()).median().sort_values().index
    is_on = {name: (stretches == name).to_numpy(float) for name in names}
    rows, standing_out = dict[str, dict[str, Any]](), list[str]()
    while others := [name for name in names if name not in standing_out]:
        rows |= {name: _against_the_rest(adjustment, is_on[name]) for name in others}
        clearest = min(others, key=lambda name: np.nan_to_num(rows[name]["p"], nan=1))
        if not rows[clearest]["p"] < ALPHA / len(others):
            break
        standing_out.append(clearest)
        adjustment = Adjustment(design, adjustment.outcome, *(is_on[name] for name in standing_out))
    return pd.DataFrame([{"term": f"stretch: {name} {AGAINST_THE_REST}", **rows[name]} for name in names])


def _against_the_rest(adjustment: Adjustment, is_on: Floats) -> dict[str, Any]:
    """The claim is about this very stretch, so only the walkers are a sample."""
    design = adjustment.design
    walkers = len(np.unique(design.walker[is_on > 0]))
    centred = is_on - pd.Series(is_on).groupby(design.walk).transform("mean").to_numpy()
    left = adjustment.for_all.residuals(is_on)
    reason = obstacle(centred, adjustment.for_time.residuals(is_on), left)
    reason = reason or TOO_FEW * (walkers < FEWEST_WALKERS)
    power = max(np.average(adjustment.by_effort**2, weights=is_on), np.mean(adjustment.by_effort**2))
    # The less that the adjustment leaves of a stretch, the more its errors count.
    allowance = MISFIT * np.sqrt(power * (centred @ centred) / max(left @ left, 1e-12))
    estimate = Estimate() if reason else pooled(left, adjustment.adjusted, design.walker, allowance)
    return estimate._asdict() | {"windows": int(is_on.sum()), "walkers": walkers, "untested": reason}
