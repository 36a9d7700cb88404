"""The outcome along the route, and the stretches where it is higher than time and effort explain."""

import numpy as np
import pandas as pd
from scipy import sparse

from sensewalk.analyses.urban.adjustment import Adjustment
from sensewalk.analyses.urban.effects import ALPHA
from sensewalk.analyses.urban.observations import Observations
from sensewalk.analyses.urban.route import Codes, Stretches, discs, spaced_points, stretches_along
from sensewalk.analyses.urban.scan import Scan
from sensewalk.recording import Floats

RADIUS_M = 25
SPACING_M = 15  # at least
LENGTHS_M = (30, 60, 120, 240)
# The shortest stretches are for sharp peaks, which stand far out. At the same bar as the others, their many
# chances would cost every test its power.
SHORTEST_HANDICAP = 0.7  # in standard deviations
FEWEST_WALKERS = 5
PERMUTATIONS = 1999


def find_spots(seen: Observations, *, permutations: int = PERMUTATIONS) -> pd.DataFrame:
    """A row for each spot: a disc on the route. Every walker counts once in it, however long they stayed.

    `window` is the number of a window at the spot's centre. `mean_z` is the outcome in each person's own
    standard deviations, and `excess` is the adjusted outcome in its own unit.

    The test is of stretches of several lengths around each spot. `p` is corrected for all of them, and is
    missing where there is no test: without times, or with too few walkers. The spots on a significant
    stretch are `hot`. Hot stretches that touch are one finding, and share a number in `hot_spot`. The spot
    in the middle of a hot stretch has its `length_m`, and the `walkers` and `excess` of the whole stretch.
    """
    design, outcome = seen.design, seen.outcome
    assert seen.window_xy_m is not None
    windows = np.flatnonzero(seen.of_window >= 0)
    rows, xy_m = seen.of_window[windows], seen.window_xy_m[windows]
    centres = spaced_points(xy_m, design.walk[rows], SPACING_M)
    in_row = sparse.csr_array((np.ones(len(rows)), (np.arange(len(rows)), rows)))
    weights, walkers = _walker_means(discs(xy_m, centres, RADIUS_M) @ in_row, design.walker)

    by_person = pd.Series(outcome).groupby(design.walker)
    spread = by_person.transform("std").to_numpy()
    z = (outcome - by_person.transform("mean").to_numpy()) / np.where(spread > 0, spread, np.inf)
    adjustment = Adjustment(design, outcome)
    mean, mean_z, excess = (weights @ values for values in (outcome, z, adjustment.adjusted))

    x_m, y_m = xy_m[centres].T
    columns = {"window": windows[centres], "x_m": x_m, "y_m": y_m, "walkers": walkers}
    spots = pd.DataFrame({**columns, "mean": mean, "mean_z": mean_z, "excess": excess})
    spots = spots.assign(length_m=np.nan, p=np.nan, hot=False)
    if design.elapsed_s is not None and len(centres) and np.abs(adjustment.adjusted).max() > 1e-9:
        stretches = stretches_along(xy_m, design.walk[rows], centres, LENGTHS_M)
        _test(spots, stretches, stretches.windows @ in_row, adjustment, permutations)
    return _numbered(spots)


def group_hot_spots(spots: pd.DataFrame) -> pd.DataFrame:
    """A row for each finding: the middle of its strongest stretch stands for it."""
    return _strongest_first(spots[spots["length_m"].notna()]).groupby("hot_spot", sort=False).head(1)


def _strongest_first(spots: pd.DataFrame) -> pd.DataFrame:
    return spots.iloc[np.lexsort((-spots["excess"].astype(np.float32), spots["p"], spots["length_m"].isna()))]


def _numbered(spots: pd.DataFrame) -> pd.DataFrame:
    hot = _strongest_first(spots[spots["hot"]])
    xy_m = hot[["x_m", "y_m"]].to_numpy()
    groups = sparse.csgraph.connected_components(discs(xy_m, np.arange(len(hot)), 2 * RADIUS_M))[1]
    return spots.assign(hot_spot=pd.Series(pd.factorize(groups)[0] + 1, hot.index, "Int64"))


def _walker_means(members: sparse.csr_array, walker: Codes) -> tuple[sparse.csr_array, Codes]:
    """(places, rows) weights that give the mean of the walkers' means, and the number of walkers."""
    pairs = members.tocoo()
    shares = pairs.data / _visit_sizes(pairs, walker)
    walkers = np.bincount(pairs.row, shares, members.shape[0]).round().astype(np.intp)
    return sparse.csr_array((shares / walkers[pairs.row], (pairs.row, pairs.col)), members.shape), walkers


def _visit_sizes(pairs: sparse.coo_array, walker: Codes) -> Floats:
    """For each pair of a place and a row, how many windows that row's walker has at that place."""
    visit = pd.factorize(pairs.row.astype(np.int64) * (walker.max() + 1) + walker[pairs.col])[0]
    return np.asarray(np.bincount(visit, pairs.data)[visit], float)


def _test(
    spots: pd.DataFrame,
    stretches: Stretches,
    members: sparse.csr_array,
    adjustment: Adjustment,
    permutations: int,
) -> None:
    """Fill in `p` and `hot`, and describe each hot stretch.

    A strong hot spot bends the fitted model, which raises false ones some way off, and so does a very calm
    stretch. So the strongest stretch of either kind joins the adjustment, and the others must pass again.
    """
    means, walkers = _walker_means(members, adjustment.design.walker)
    if not len(tested := np.flatnonzero(walkers >= FEWEST_WALKERS)):
        return
    excess, pairs = means @ adjustment.adjusted, members[tested].tocoo()
    # A longer visit says more, but not in proportion, since its windows are alike.
    pairs.data = pairs.data / _visit_sizes(pairs, adjustment.design.walker) ** 0.25
    handicaps = SHORTEST_HANDICAP * (stretches.length_m[tested] == min(LENGTHS_M))
    scan = Scan(adjustment, pairs.tocsr(), handicaps, permutations)
    centres = stretches.centre[tested]
    p, is_open, found = np.zeros(len(tested)), np.ones(len(tested), bool), list[Floats]()
    while is_open.any():
        high = scan.statistics(adjustment)
        low = -high
        p = np.where(is_open, np.maximum(p, scan.p_values(high)), p)
        high = np.where(is_open & (p <= ALPHA), high, -np.inf)
        if np.isinf(high.max()):
            break
        # In single precision, so that rounding does not choose between stretches with the same windows.
        strongest = np.float32(np.maximum(high, np.where(is_open, low, -np.inf))).argmax()
        stretch, on_it = tested[strongest], stretches.spots[[tested[strongest]]].indices
        if high[strongest] > low[strongest]:
            spots.loc[on_it, "hot"] = True
            spots.loc[on_it, "p"] = np.fmin(spots.loc[on_it, "p"], p[strongest])
            whole = stretches.length_m[stretch], walkers[stretch], excess[stretch]
            spots.loc[centres[strongest], ["length_m", "walkers", "excess"]] = whole
        else:
            p[np.isin(centres, on_it)] = 1
        is_open &= ~np.isin(centres, on_it)
        found.append(members[[stretch]].toarray()[0].clip(max=1))
        adjustment = Adjustment(adjustment.design, adjustment.outcome, *found)
    spots["p"] = spots["p"].fillna(pd.Series(p).groupby(centres).min())
