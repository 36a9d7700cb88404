"""Places along the walks. Only distances are used, so the map's origin and its north play no part."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial import KDTree

from sensewalk.recording import Floats

Codes = NDArray[np.intp]

STREET_WIDTH_M = 25  # walkers this close to each other are in one street, on either side of it
_STEPS_IN_A_STRETCH = 8  # the next stretch lies about an eighth of a length further on
_NODE_SPACING_M = 7.5  # but no nearer than this
_BLUR_M = 10  # a window this near to a stretch's end may be on either side, given its length and GPS error
_LONGEST_STEP_M = 100  # between two windows of a walk; after a longer gap, the way taken is not known


@dataclass(frozen=True)
class Stretches:
    """Parts of the walked network. Each array has a row for each stretch."""

    centre: Codes  # the number of the spot in its middle
    length_m: Floats
    spots: sparse.csr_array  # True for each spot on it
    windows: sparse.csr_array  # 1 for each window on it, falling to 0 across its ends


def spaced_points(xy_m: Floats, walk: Codes, spacing_m: float) -> Codes:
    """The rows that lie over `spacing_m` from every earlier one of them, in the order of the walks' codes."""
    placed = np.flatnonzero(np.isfinite(xy_m).all(axis=1))
    placed = placed[np.argsort(walk[placed], kind="stable")]
    tree, free, chosen = KDTree(xy_m[placed]), np.ones(len(placed), bool), []
    for at in range(len(placed)):
        if free[at]:
            chosen.append(at)
            free[tree.query_ball_point(tree.data[at], _beyond_rounding(spacing_m))] = False
    return placed[chosen]


def places_of(xy_m: Floats, walk: Codes, spacing_m: float) -> Codes:
    """For each row, the nearest of some points `spacing_m` apart. The rows with no position share a code."""
    centres, placed = spaced_points(xy_m, walk, spacing_m), np.isfinite(xy_m).all(axis=1)
    places = np.full(len(xy_m), len(centres))
    if len(centres):
        places[placed] = _nearest(xy_m[centres], xy_m[placed])
    return places


def discs(xy_m: Floats, centres: Codes, radius_m: float) -> sparse.csr_array:
    """A (centres, rows) matrix with 1 where the row lies within the radius."""
    placed = np.flatnonzero(np.isfinite(xy_m).all(axis=1))
    pairs = KDTree(xy_m[centres]).sparse_distance_matrix(
        KDTree(xy_m[placed]), _beyond_rounding(radius_m), output_type="ndarray"
    )
    return sparse.csr_array(
        (np.ones(len(pairs)), (pairs["i"], placed[pairs["j"]])), (len(centres), len(xy_m))
    )


def stretches_along(xy_m: Floats, walk: Codes, spots: Codes, lengths_m: Sequence[float]) -> Stretches:
    """Overlapping stretches of each length. `spots` are rows that lie all along the route.

    A stretch reaches half its length along the ways that people walked, and branches where they do. So it
    does not take in a street behind the block, however near.
    """
    placed = np.flatnonzero(np.isfinite(xy_m).all(axis=1))
    nodes = spaced_points(xy_m, walk, _NODE_SPACING_M)
    nearest = np.zeros(len(xy_m), np.intp)
    nearest[placed] = _nearest(xy_m[nodes], xy_m[placed])
    network = _walked_network(xy_m[nodes], nearest[placed], walk[placed])
    middles, lengths, windows = [], [], []
    for length_m in lengths_m:
        centres = spaced_points(xy_m[nodes], np.zeros_like(nodes), length_m / _STEPS_IN_A_STRETCH)
        for some in np.array_split(centres, len(centres) // 500 + 1):  # to bound the table of distances
            # The straight distance sets a stretch's ends, as it is finer than the network's nodes.
            reach_m = _beyond_rounding(length_m / 2 + _BLUR_M + 2 * _NODE_SPACING_M)
            is_reached = np.isfinite(sparse.csgraph.dijkstra(network, False, some, limit=reach_m))
            near = discs(xy_m, nodes[some], length_m / 2 + _BLUR_M).tocoo()
            within_m = length_m / 2 - np.linalg.norm(xy_m[near.col] - xy_m[nodes[some]][near.row], axis=1)
            share = np.round(0.5 + within_m / 2 / _BLUR_M, 6).clip(0, 1)  # rounding errors must not add a row
            near.data = is_reached[near.row, nearest[near.col]] * share
            near.eliminate_zeros()
            windows.append(near)
        middles += list(_nearest(xy_m[spots], xy_m[nodes[centres]]))
        lengths += [length_m] * len(centres)
    on_stretch = sparse.vstack(windows, format="csr")
    has_spot = on_stretch[:, spots] >= 0.5
    return Stretches(np.array(middles, np.intp), np.array(lengths, float), has_spot, on_stretch)


def _walked_network(nodes_m: Floats, passed: Codes, walk: Codes) -> sparse.csr_array:
    """The distances between nodes that are in one street, or that someone walked between."""
    steps = np.column_stack([passed[:-1], passed[1:]])[walk[:-1] == walk[1:]]
    across = KDTree(nodes_m).query_pairs(_beyond_rounding(STREET_WIDTH_M), output_type="ndarray")
    one, other = np.unique(np.vstack([steps, across]), axis=0).T
    lengths_m = np.linalg.norm(nodes_m[one] - nodes_m[other], axis=1)
    kept = (lengths_m > 0) & (lengths_m <= _beyond_rounding(_LONGEST_STEP_M))
    return sparse.csr_array((lengths_m[kept], (one[kept], other[kept])), (len(nodes_m),) * 2)


def _nearest(centres_m: Floats, xy_m: Floats) -> Codes:
    distances_m, nearest = KDTree(centres_m).query(xy_m, k=2)
    midway = distances_m[:, 1] - distances_m[:, 0] < 1e-6  # rounding must not decide
    return np.asarray(np.where(midway, nearest.min(axis=1), nearest[:, 0]), np.intp)


def _beyond_rounding(distance_m: float) -> float:
    """Points in whole metres lie exactly on a circle, and would be in or out by the last bit."""
    return distance_m + 0.0137
