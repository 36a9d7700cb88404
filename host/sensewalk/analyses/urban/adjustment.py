"""What time into the walk and effort explain of an outcome. The effects and the hot spots test the rest.

The body lags effort, and everyone stops and climbs at the same places, so whatever this model
misses is alike in all walkers and looks like an effect of place. The model is therefore flexible, and it is
not trusted fully: a claim must also exceed a share, its `MISFIT`, of what effort explains.
"""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import BSpline

from sensewalk.analyses.urban.design import Design
from sensewalk.analyses.urban.effort import Effort
from sensewalk.recording import Floats

SIGN_LAGS_S = (0, 15, 60)  # time constants, for each sign of effort
SHARED_LAGS_S = (5, 30, 120, 300)  # for their weighted sum
OWN_LAGS_S = (10, 30, 90)  # for that sum in each walk
RISES_AND_FALLS_S = ((10, 40), (30, 120))
RATING_LAG_S, SLOW_LAG_S = 30, 120
SHARED_KNOTS = 5
SETTLING_S = (15, 45)
FEWEST_ROWS_FOR_A_CURVE = 40  # a walk's dozen ratings can spare only a straight line


class Projection:
    """Least squares on terms that each walk has for itself and terms that all walks share."""

    def __init__(self, walks: list[slice], own: Floats, shared: Floats) -> None:
        self.walks = walks
        self.own_bases = [basis_of(own[rows]) for rows in walks]
        self.shared_basis = basis_of(self.without_own(shared))

    def without_own(self, values: Floats) -> Floats:
        left = np.empty(values.shape)
        for rows, basis in zip(self.walks, self.own_bases, strict=True):
            left[rows] = values[rows] - basis @ (basis.T @ values[rows])
        return left

    def residuals(self, values: Floats) -> Floats:
        left = self.without_own(values)
        return np.asarray(left - self.shared_basis @ (self.shared_basis.T @ left))


class Adjustment:
    """The model of one outcome, which has no missing value. `others` are further shared terms."""

    def __init__(self, design: Design, outcome: Floats, *others: Floats) -> None:
        self.design = design
        self._has_rows_for_curves = has_rows_for_curves(design)
        own, in_time = self._time_terms()
        self.time_terms = in_time
        self.for_time = Projection(design.walks, own, np.column_stack([in_time, *others]))
        of_effort = self._activity_terms()
        if effort := design.effort:
            own_effort, shared_effort = self._effort_terms(effort, outcome)
            own, of_effort = np.hstack([own, own_effort]), np.hstack([of_effort, shared_effort])
        self._effort_basis = basis_of(self.for_time.residuals(of_effort))
        self.shared_terms = np.column_stack([in_time, of_effort, *others])
        self.for_all = Projection(design.walks, own, self.shared_terms)
        self.outcome = outcome

    @cached_property
    def adjusted(self) -> Floats:
        """The outcome after removing time and effort."""
        return self.for_all.residuals(self.outcome)

    @cached_property
    def by_effort(self) -> Floats:
        """The part of the outcome that effort explains alike in all walks."""
        return np.asarray(self._effort_basis @ (self._effort_basis.T @ self.outcome))

    def _time_terms(self) -> tuple[Floats, Floats]:
        """The time terms of each walk and of all, in the square root of time, as settling slows down."""
        count, elapsed_s = len(self.design.walk), self.design.elapsed_s
        if elapsed_s is None or np.ptp(elapsed_s) == 0:
            return np.ones((count, 1)), np.empty((count, 0))
        elapsed_s = elapsed_s - elapsed_s.min()
        root = np.sqrt(elapsed_s / elapsed_s.max())
        if not self._has_rows_for_curves:
            return np.vander(root**2, 2), np.vander(root, 4)
        knots = np.unique(np.quantile(root, np.linspace(0, 1, SHARED_KNOTS)))
        spline = BSpline.design_matrix(root, np.pad(knots, 3, "edge"), 3).toarray()
        return np.vander(root, 3), np.hstack([spline, np.exp(-elapsed_s[:, None] / SETTLING_S)])

    def _activity_terms(self) -> Floats:
        activity = self.design.activity
        if activity is None or (self.design.rated and self.design.effort):
            return np.empty((len(self.design.walk), 0))
        return np.asarray(activity[:, None] == np.unique(activity), float)

    def _effort_terms(self, effort: Effort, outcome: Floats) -> tuple[Floats, Floats]:
        """The effort terms of each walk and of all walks.

        The body responds to total effort. So indicators are weighted as the outcome follows them, and
        only that sum gets the finer terms: each term that all share could also absorb a real hot spot.
        """
        lags_s = SIGN_LAGS_S if self._has_rows_for_curves else (RATING_LAG_S,)
        signs = np.hstack([effort.for_rows(effort.lagged(effort.signs, lag_s)) for lag_s in lags_s])
        left = self.for_time.residuals(signs)
        gram = left.T @ left + 1e-4 * len(left) * np.eye(left.shape[1])  # signs may repeat each other
        weights = np.linalg.solve(gram, left.T @ outcome).reshape(len(lags_s), -1).sum(axis=0)
        work = effort.signs @ weights[:, None]
        work /= work.std() or 1
        if not self._has_rows_for_curves:
            at_the_end = effort.lagged(work, RATING_LAG_S)[effort.last]
            slow = effort.for_rows(effort.lagged(work, SLOW_LAG_S))
            return signs[:, :0], np.hstack([signs, at_the_end, slow])

        own = np.hstack([effort.lagged(work, lag_s) for lag_s in OWN_LAGS_S])
        shared = [effort.lagged(work, lag_s) for lag_s in SHARED_LAGS_S]
        for rise_s, fall_s in RISES_AND_FALLS_S:  # what a rise adds, if it is quicker than recovery
            shared.append(effort.lagged(np.maximum(work - effort.lagged(work, rise_s), 0), fall_s))
        shared += [
            effort.lagged(own[:, :1] ** 2, 15),
            own[:, 1:2] ** 2,
        ]  # twice the work, not twice the answer
        return effort.for_rows(own), np.hstack([signs, effort.for_rows(np.hstack(shared))])


def has_rows_for_curves(design: Design) -> bool:
    return len(design.walk) >= FEWEST_ROWS_FOR_A_CURVE * len(design.walks)


def basis_of(terms: NDArray[Any]) -> Floats:
    """Orthonormal columns that span the terms, which are of a size near 1 and may repeat or be empty."""
    strengths, axes = np.linalg.eigh(terms.T @ terms)
    real = strengths > 1e-9 * max(len(terms), strengths.max(initial=0))
    return np.asarray(terms @ (axes[:, real] / np.sqrt(strengths[real])))


def residuals(values: Floats, terms: Floats) -> Floats:
    basis = basis_of(terms)
    return np.asarray(values - basis @ (basis.T @ values))
