"""Stretches and conditions, compared within people."""

import numpy as np
import pandas as pd

from sensewalk.analyses.urban.adjustment import Adjustment
from sensewalk.analyses.urban.effects import TOO_FEW, Estimate, obstacle, pooled
from sensewalk.analyses.urban.hot_spots import FEWEST_WALKERS

MISFIT = 0.2  # of what effort explains on a stretch, or over the whole route if that is more


def stretch_effects(adjustment: Adjustment, stretches: pd.Series) -> pd.DataFrame:
    """Each stretch against the rest of the same walks, in the order in which they were first reached.

    The claim is about this very stretch, so only the walkers are a sample. As for a hot spot, the
    difference must exceed a share of what effort explains.
    """
    design, rows = adjustment.design, []
    for name in pd.Series(design.elapsed_s).groupby(stretches.to_numpy()).median().sort_values().index:
        is_on = (stretches == name).to_numpy(float)
        walkers = len(np.unique(design.walker[is_on > 0]))
        centred = is_on - pd.Series(is_on).groupby(design.walk).transform("mean").to_numpy()
        left = adjustment.for_all.residuals(is_on)
        reason = obstacle(centred, adjustment.for_time.residuals(is_on), left)
        reason = reason or TOO_FEW * (walkers < FEWEST_WALKERS)
        power = max(np.average(adjustment.by_effort**2, weights=is_on), np.mean(adjustment.by_effort**2))
        # The less that the adjustment leaves of a stretch, the more its errors count.
        allowance = MISFIT * np.sqrt(power * (centred @ centred) / max(left @ left, 1e-12))
        estimate = Estimate() if reason else pooled(left, adjustment.adjusted, design.walker, allowance)
        rows.append(
            (f"stretch: {name} against the rest of the walk", *estimate, is_on.sum(), walkers, reason)
        )
    return pd.DataFrame(rows, columns=["term", *Estimate._fields, "windows", "walkers", "untested"])
