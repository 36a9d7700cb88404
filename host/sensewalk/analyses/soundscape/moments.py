"""Means, spreads and correlations of any number of frames, in one pass and fixed memory."""

import numpy as np

from sensewalk_edge.runtime.sound.scales import Array


class Moments:
    """Each pair of indicators is correlated over the frames that have both."""

    def __init__(self, indicators: int) -> None:
        self.frames = 0
        # A first value of each, subtracted to keep the sums precise.
        self._origin = np.full(indicators, np.nan)
        # Row i, column j: over the frames that have j, the count, sum and sum of squares of i.
        self._counts, self._sums, self._squares, self._products = np.zeros((4, indicators, indicators))
        self._step_squares, self._steps = np.zeros((2, indicators))

    def add(self, values: Array, follows: Array) -> None:
        """Take (frames, indicators), and for each frame after the first whether it follows the one before."""
        if not len(values):
            return
        self.frames += len(values)
        present = ~np.isnan(values)
        first_present = values[present.argmax(axis=0), np.arange(values.shape[1])]
        self._origin = np.where(np.isnan(self._origin), first_present, self._origin)
        values = np.where(present, values - self._origin, 0)
        self._products += values.T @ values

        # Most frames are whole, so it is cheaper to count every frame and take back those that lack j.
        squares = values * values
        holed = ~present.all(axis=1)
        lacking = (~present[holed]).astype(float)
        for total, each in ((self._counts, present), (self._sums, values), (self._squares, squares)):
            total += each.sum(axis=0)[:, None] - each[holed].T @ lacking

        stepped = present[1:] & present[:-1] & follows[:, None]
        steps = np.diff(values, axis=0) * stepped
        self._step_squares += np.einsum("fi,fi->i", steps, steps)
        self._steps += stepped.sum(axis=0)

    @property
    def counts(self) -> Array:
        return np.diag(self._counts)

    @property
    def means(self) -> Array:
        return np.asarray(self._origin + np.diag(self._sums) / np.maximum(self.counts, 1))

    @property
    def spreads(self) -> Array:
        return np.asarray(np.sqrt(np.diag(self._centred_squares()) / np.maximum(self.counts, 1)))

    def correlations(self, kept: Array) -> Array:
        covariances = self._products - self._sums * self._sums.T / np.maximum(self._counts, 1)
        squares = self._centred_squares()
        known = (self._counts > 2) & (squares * squares.T > 0)
        pairwise = np.divide(covariances, np.sqrt(squares * squares.T), np.zeros_like(squares), where=known)
        # Correlations over different frames can contradict each other, which shows as negative eigenvalues.
        values, vectors = np.linalg.eigh(np.clip(pairwise[np.ix_(kept, kept)], -1, 1))
        consistent = (vectors * np.maximum(values, 0)) @ vectors.T
        return np.asarray(consistent / np.sqrt(np.outer(np.diag(consistent), np.diag(consistent))))

    def independent_frames(self, kept: Array) -> int:
        """How many independent frames would give correlations as uncertain as these (Bartlett, 1935).

        Each indicator is taken as first-order autoregressive, which errs towards too many.
        """
        mean_step_squares = (self._step_squares / np.maximum(self._steps, 1))[kept]
        persistence = np.clip(1 - mean_step_squares / (2 * self.spreads[kept] ** 2), 0, 0.99)
        joint = np.outer(persistence, persistence)[np.triu_indices(len(persistence), 1)]
        return max(round(self.frames / float(np.mean((1 + joint) / (1 - joint)))), 3)

    def _centred_squares(self) -> Array:
        return np.asarray(np.maximum(self._squares - self._sums**2 / np.maximum(self._counts, 1), 0))
