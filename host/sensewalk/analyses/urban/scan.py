"""A scan statistic for many stretches at once, with its null distribution from shifting walks in time."""

import numpy as np
from scipy import fft, sparse

from sensewalk.analyses.urban.adjustment import Adjustment
from sensewalk.analyses.urban.design import Design
from sensewalk.analyses.urban.route import discs
from sensewalk.recording import Floats

MISFIT = 0.6  # of the root mean square score that effort alone gives the stretches
CHANCE_FIT = 0.4  # in standard deviations of a score: the effort terms can fit this much to noise alone
SURROUNDINGS_S = 40  # the standard deviation of the Gaussian kernel that averages the time around a window
SURROUNDINGS_SHARE = 0.6  # of that average is subtracted


class Scan:
    """Tests the weighted sums of an adjusted outcome. `weights` has a row for each stretch.

    Each walker gives a stretch one score: the outcome on it, less a share of the outcome just before and
    after, which takes out most of that walker's slow drift. The statistic is the sum of the scores over its
    standard deviation. That comes from the whole of each walk, and so is precise. Half the variance of the
    walkers' scores on this very stretch takes its place where that is larger. This guards against one
    walker's spike, and against places where the outcome is merely more variable, as while people settle.

    A permutation shifts each walk's adjusted outcome round in time, which keeps its autocorrelation and
    breaks its tie to places. The largest statistic of each permutation corrects for all the stretches.
    A stretch's handicap is subtracted from its statistic, in the permutations too.
    """

    def __init__(
        self, adjustment: Adjustment, weights: sparse.csr_array, handicaps: Floats, permutations: int
    ) -> None:
        walker = adjustment.design.walker
        self._by_walker = sparse.csr_array((np.ones(len(walker)), (np.arange(len(walker)), walker)))
        self._walkers = np.count_nonzero((weights @ self._by_walker).toarray(), axis=1)
        self._weights = weights - SURROUNDINGS_SHARE * weights @ _surroundings(adjustment.design)
        sums, squares = self._shifted(adjustment, permutations)
        # A stretch that the model explains whole has only rounding errors left.
        self._usual_variance = squares.mean(axis=0) + 1e-12 * np.mean(adjustment.adjusted**2)
        self._handicaps = handicaps
        by_chance = sums / np.sqrt(self._variance(sums, squares)) - handicaps
        self._largest_by_chance = np.sort(by_chance.max(axis=1))

    def statistics(self, adjustment: Adjustment) -> Floats:
        """How clearly each stretch is high, or if negative low. It must first exceed the misfit of effort."""
        scores = (self._weights.multiply(adjustment.adjusted) @ self._by_walker).toarray()
        total = self._weights.maximum(0).sum(axis=1)
        by_effort = total**2 * np.mean((self._weights @ adjustment.by_effort / total) ** 2)
        sums = scores.sum(axis=1)
        variance = self._variance(sums, (scores**2).sum(axis=1))
        misfit = MISFIT * np.sqrt(np.maximum(by_effort - CHANCE_FIT**2 * variance, 0))
        beyond = (np.abs(sums) - misfit) / np.sqrt(variance) - self._handicaps
        return np.asarray(np.sign(sums) * np.maximum(beyond, 0))

    def p_values(self, statistics: Floats) -> Floats:
        as_large = len(self._largest_by_chance) - np.searchsorted(self._largest_by_chance, statistics)
        return np.asarray((1 + as_large) / (1 + len(self._largest_by_chance)))

    def _variance(self, sums: Floats, squares: Floats) -> Floats:
        between_walkers = (squares - sums**2 / self._walkers) * self._walkers / (self._walkers - 1)
        return np.asarray(np.maximum(between_walkers / 2, self._usual_variance))

    def _shifted(self, adjustment: Adjustment, permutations: int) -> tuple[Floats, Floats]:
        """(permutations, stretches) sums of the walkers' scores, and of their squares.

        The weights are adjusted like the outcome, so that a shifted walk loses to the model what a real one
        does.
        """
        model, walker = adjustment.for_all, adjustment.design.walker
        on_shared, by_row = (self._weights @ model.shared_basis).T, self._weights.T.tocsr()
        walks_of: dict[int, list[tuple[slice, Floats]]] = {}
        for rows, own_basis in zip(model.walks, model.own_bases, strict=True):
            walks_of.setdefault(walker[rows.start], []).append((rows, own_basis))

        random = np.random.default_rng(0)
        sums, squares = np.zeros((2, permutations, self._weights.shape[0]), np.float32)
        for walks in walks_of.values():
            scores = np.zeros_like(sums)
            for rows, own_basis in walks:
                own, series = by_row[rows].toarray(), adjustment.adjusted[rows].astype(np.float32)
                contrast = own - own_basis @ (own_basis.T @ own) - model.shared_basis[rows] @ on_shared
                spectra = fft.rfft(contrast.astype(np.float32), axis=0).conj() * fft.rfft(series)[:, None]
                scores += fft.irfft(spectra, len(series), axis=0)[
                    random.integers(len(series), size=permutations)
                ]
            sums += scores
            squares += scores**2
        return sums, squares


def _surroundings(design: Design) -> sparse.csr_array:
    """A (rows, rows) matrix that gives each row the smoothed outcome of its walk."""
    assert design.elapsed_s is not None
    reach_s = 3 * SURROUNDINGS_S
    time_s = design.elapsed_s + design.walk * (np.ptp(design.elapsed_s) + 2 * reach_s)  # the walks end to end
    near = discs(np.column_stack([time_s, np.zeros_like(time_s)]), np.arange(len(time_s)), reach_s).tocoo()
    near.data = np.exp(-0.5 * ((time_s[near.row] - time_s[near.col]) / SURROUNDINGS_S) ** 2)
    near.data /= near.sum(axis=1)[near.row]
    return near.tocsr()
