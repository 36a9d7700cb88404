"""The outcome along the route, and the spots where it is higher than time and activity explain."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from scipy import sparse
from scipy.spatial import KDTree

from sensewalk.analyses.arousal.design import Codes, Design, squares_of
from sensewalk.recording import Floats

RADIUS_M = 25
SPACING_M = 20
FEWEST_WALKERS = 5
PERMUTATIONS = 1999
ALPHA = 0.025  # one-sided, so the same bar as a two-sided 5 %


def find_spots(
    design: Design, outcome: Floats, *, permutations: int = PERMUTATIONS, seed: int = 0
) -> pd.DataFrame:
    """A row for each spot: a disc on the route. Every walker counts once in it, however long they stayed.

    `mean_z` is the outcome in each person's own standard deviations. `excess` is the adjusted outcome,
    in its own unit. `p` is corrected for all the spots, and is missing where there is no test: without
    times, or with too few walkers. `window` is the number of a window at the spot's centre.
    """
    known = np.isfinite(outcome)
    numbers, design, outcome = np.flatnonzero(known), design.take(known), outcome[known]
    assert design.xy_m is not None
    centres, members = _spots(design.xy_m)
    visits = list(_visits(members, design.walker))

    by_person = pd.Series(outcome).groupby(design.walker)
    spread = by_person.transform("std").to_numpy()
    z = (outcome - by_person.transform("mean").to_numpy()) / np.where(spread > 0, spread, np.inf)
    values = np.column_stack([np.ones(len(z)), outcome, z, design.adjusted(outcome)])
    totals = np.zeros((len(centres), values.shape[1]))
    for rows, spots, averaging in visits:
        totals[spots] += averaging @ values[rows]
    walkers = totals[:, 0].round().astype(int)
    mean, mean_z, excess = totals[:, 1:].T / walkers

    x_m, y_m = design.xy_m[centres].T
    columns = {"window": numbers[centres], "x_m": x_m, "y_m": y_m, "walkers": walkers}
    table = pd.DataFrame({**columns, "mean": mean, "mean_z": mean_z, "excess": excess, "p": np.nan})
    tested = walkers >= FEWEST_WALKERS
    if design.elapsed_s is None or not tested.any() or np.abs(values[:, 3]).max() < 1e-9:
        return table.assign(hot=False)

    # A strong hot spot bends the fitted trend, which raises false ones some way off. So each finding
    # in turn joins the adjustment, and the spots that remain must pass again.
    p, settled, found = np.zeros(len(centres)), ~tested, list[Floats]()
    while True:
        agreement = _agreement(
            visits, design.adjusted(outcome, *found), design.walk, len(centres), permutations, seed
        )
        again = np.mean(agreement[tested].max(axis=0) >= agreement[:, :1], axis=1)
        p = np.where(settled, p, np.maximum(p, again))
        hot = np.flatnonzero(~settled & (p <= ALPHA))
        if not len(hot):
            break
        groups = _overlapping(table.iloc[hot])
        strongest = hot[groups == groups[excess[hot].argmax()]]
        settled[strongest] = True
        if len(strongest) == len(hot):
            break
        found += [members[[spot]].toarray()[0] for spot in strongest]
    return table.assign(p=np.where(tested, p, np.nan), hot=tested & (p <= ALPHA))


def group_hot_spots(spots: pd.DataFrame) -> pd.DataFrame:
    """Overlapping hot discs are one finding: its strongest disc stands for it."""
    hot = spots[spots["hot"]].sort_values(["p", "excess"], ascending=[True, False])
    return hot.groupby(_overlapping(hot), sort=False).head(1)


def _overlapping(spots: pd.DataFrame) -> Codes:
    tree = KDTree(spots[["x_m", "y_m"]])
    overlaps = tree.sparse_distance_matrix(tree, 2 * RADIUS_M, output_type="coo_matrix")
    return np.asarray(sparse.csgraph.connected_components(overlaps)[1])


def _spots(xy_m: Floats) -> tuple[Codes, sparse.csr_array]:
    """The windows that serve as centres, and a (spots, windows) matrix of who lies in each disc."""
    placed = np.flatnonzero(np.isfinite(xy_m).all(axis=1))
    points, squares = xy_m[placed], squares_of(xy_m[placed], SPACING_M)
    sizes = np.bincount(squares)
    middles = np.column_stack([np.bincount(squares, axis) / sizes for axis in points.T])
    tree = KDTree(points)
    candidates = tree.query(middles[np.argsort(-sizes, kind="stable")])[1]
    # The busiest squares come first, and claim the fringe that GPS scatter adds beside the route.
    free = np.ones(len(candidates), bool)
    for at, near in enumerate(
        KDTree(points[candidates]).query_ball_point(points[candidates], 0.75 * SPACING_M)
    ):
        if free[at]:
            free[near], free[at] = False, True
    centres = np.sort(candidates[free])
    pairs = KDTree(points[centres]).sparse_distance_matrix(tree, RADIUS_M, output_type="ndarray")
    members = sparse.coo_array(
        (np.ones(len(pairs)), (pairs["i"], placed[pairs["j"]])), (len(centres), len(xy_m))
    )
    return placed[centres], members.tocsr()


def _visits(members: sparse.csr_array, walker: Codes) -> Iterator[tuple[Codes, Codes, sparse.csr_array]]:
    """For each walker: their windows, the spots they passed, and a matrix that averages within each."""
    by_window = members.tocsc()
    for rows in pd.Series(walker).groupby(walker).indices.values():
        own = by_window[:, rows].tocsr()
        counts = np.diff(own.indptr)
        spots = np.flatnonzero(counts)
        weights = np.repeat(1 / counts[spots], counts[spots]).astype(np.float32)
        starts = np.append(own.indptr[spots], own.nnz)
        yield rows, spots, sparse.csr_array((weights, own.indices, starts), (len(spots), len(rows)))


def _agreement(
    visits: list[tuple[Codes, Codes, sparse.csr_array]],
    adjusted: Floats,
    walk: Codes,
    spot_count: int,
    permutations: int,
    seed: int,
) -> Floats:
    """How well walkers agree that each spot is high: as walked in column 0, then for each permutation.

    A permutation rotates each walk's adjusted outcome in time, which keeps its autocorrelation and
    breaks its tie to places. The statistic rises with the t statistic across walkers, so it is not
    misled where the outcome is merely more variable, as it is while people settle.
    """
    random = np.random.default_rng(seed)
    sums = np.zeros((spot_count, permutations + 1), np.float32)
    squares = np.zeros_like(sums)
    for rows, spots, averaging in visits:
        rotations = []
        for series in np.split(adjusted[rows].astype(np.float32), np.flatnonzero(np.diff(walk[rows])) + 1):
            shifts = np.append(0, random.integers(len(series), size=permutations))
            rotations.append(sliding_window_view(np.tile(series, 2), len(series))[shifts])
        means = averaging @ np.hstack(rotations).T
        sums[spots] += means
        squares[spots] += means**2
    return np.asarray(sums / np.sqrt(np.maximum(squares, 1e-30)))
