"""The outcome around each event, against matched moments of the same walk."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

from sensewalk.analyses.urban.adjustment import Adjustment
from sensewalk.analyses.urban.effects import CONFIDENCE, FEWEST_PLACES, Estimate, pooled
from sensewalk.analyses.urban.hot_spots import FEWEST_WALKERS
from sensewalk.analyses.urban.route import Codes
from sensewalk.recording import Floats

MATCHES = 8  # moments for each event
MATCH_SPACING_S = 15  # neighbouring windows are nearly the same moment
TIME_SCALE_S = 600  # in matching, this far into the walk counts as much as a standard deviation of effort
MISFIT = 0.5  # of the change that effort explains around the events, which stops at crossings make sharp
PLACE_MISFIT = 0.2  # of what effort explains on the whole route, if all the events are at one place


@dataclass(frozen=True)
class Spans:
    """In seconds from an event. The response is the mean up to `response_s` less the mean before."""

    before_s: float = 20
    response_s: float = 15
    after_s: float = 60


@dataclass(frozen=True)
class Response:
    estimate: Estimate
    events: int  # that had enough signal, and moments to match
    by_walker: pd.DataFrame  # by the walker's code: events, response, matched, difference
    curves: pd.DataFrame  # time_s, curve (event, matched or difference), mean, low, high, walkers


class Epochs:
    """The change in one adjusted outcome around every window, from its mean just before."""

    def __init__(self, adjustment: Adjustment, window_s: float, spans: Spans) -> None:
        self._adjustment, self._spans = adjustment, spans
        self._design = design = adjustment.design
        assert design.elapsed_s is not None
        self._time_s = design.elapsed_s
        before, during, after = (max(round(s / window_s), 1) for s in vars(spans).values())
        lags = np.arange(-before, max(after, during))
        self.lags_s, self._is_before, self._is_during = (
            (lags + 0.5) * window_s,
            lags < 0,
            (lags >= 0) & (lags < during),
        )
        # Each window's neighbours in time, or -1.
        self._rows = np.empty((len(design.walk), len(lags)), np.intp)
        for rows in design.walks:
            time_s = self._time_s[rows]
            wanted_s = time_s[:, None] + lags * window_s
            at = np.searchsorted(time_s, wanted_s - window_s / 2).clip(max=len(time_s) - 1)
            self._rows[rows] = np.where(np.abs(time_s[at] - wanted_s) <= window_s / 2, rows.start + at, -1)
        has_row = self._rows >= 0
        self._is_usable = np.all(
            [has_row[:, part].mean(axis=1) >= 0.5 for part in (self._is_before, self._is_during)], axis=0
        )
        self._is_spaced = np.arange(len(design.walk)) % max(round(MATCH_SPACING_S / window_s), 1) == 0

    def response_to(self, onsets: pd.DataFrame, is_onset: NDArray[np.bool_]) -> Response | None:
        """`onsets` has the `walk` code and `elapsed_s` of all events. `is_onset` marks those with a row."""
        events, matches = self._matched(onsets, is_onset)
        if not len(events):
            return None
        adjusted, walker = self._adjustment.adjusted, self._design.walker[events]
        at_events = self._changes(adjusted, events)
        at_matches = np.array([_mean(self._changes(adjusted, rows), axis=0) for rows in matches])
        curves = {"event": at_events, "matched": at_matches, "difference": at_events - at_matches}
        response, matched = (_mean(curves[name][:, self._is_during], axis=1) for name in ("event", "matched"))
        each = pd.DataFrame({"response": response, "matched": matched, "difference": response - matched})
        by_walker = each.groupby(walker).mean()
        by_walker.insert(0, "events", each.groupby(walker).size())
        summaries = [
            _by_person(values, walker).assign(curve=name, time_s=self.lags_s)
            for name, values in curves.items()
        ]
        return Response(self._test(events, response - matched), len(events), by_walker, pd.concat(summaries))

    def _changes(self, values: Floats, events: Codes) -> Floats:
        around = self._around(values, events)
        return np.asarray(around - _mean(around[:, self._is_before], axis=1)[:, None])

    def _around(self, values: Floats, events: Codes) -> Floats:
        return np.append(values, np.nan)[self._rows[events]]

    def _matched(self, onsets: pd.DataFrame, is_onset: NDArray[np.bool_]) -> tuple[Codes, list[Codes]]:
        """The usable events, and for each the free moments that are most like it in effort and time."""
        events, matches, spans = [], [], self._spans
        for rows in self._design.walks:
            onsets_s = np.sort(onsets["elapsed_s"][onsets["walk"] == self._design.walk[rows.start]])
            own, time_s = np.arange(rows.start, rows.stop), self._time_s[rows]

            def count(from_s: float, to_s: float, at_s: Floats = time_s, among_s: Floats = onsets_s) -> Codes:
                return np.searchsorted(among_s, at_s + to_s) - np.searchsorted(among_s, at_s + from_s)

            # An event that closely follows another has no calm time before it.
            found = own[is_onset[rows] & self._is_usable[rows] & (count(-spans.before_s, 0) == 0)]
            is_free = count(-spans.before_s - spans.response_s, spans.response_s) == 0
            free = own[is_free & self._is_usable[rows] & self._is_spaced[: len(own)]]
            if len(found) and len(free):
                unlike = np.linalg.norm(self._traits(found)[:, None] - self._traits(free), axis=2)
                events += list(found)
                matches += list(
                    free[np.argsort(unlike.astype(np.float32), axis=1, kind="stable")[:, :MATCHES]]
                )
        return np.array(events, np.intp), matches

    def _traits(self, rows: Codes) -> Floats:
        effort = self._design.effort
        signs: list[Floats] = list(effort.signs[effort.first].T) if effort else []
        traits = [
            _mean(self._around(sign, rows)[:, part], axis=1) / np.sqrt(len(signs))
            for sign in signs
            for part in (self._is_before, self._is_during)
        ]
        return np.column_stack([self._time_s[rows] / TIME_SCALE_S, *traits])

    def _test(self, events: Codes, differences: Floats) -> Estimate:
        """Each walker counts once. Events at one place are alike too, so the wider test stands."""
        design, by_effort = self._design, self._adjustment.by_effort
        walker = design.walker[events]
        weights = 1 / np.bincount(walker)[walker]
        if len(np.unique(walker)) < FEWEST_WALKERS or not np.abs(differences).max() > 1e-12:
            return Estimate(float(np.average(differences, weights=weights)))
        groupings, places = [walker], 1.0
        if design.place is not None:
            shares = np.bincount(design.place[events], weights) / weights.sum()
            places = 1 / np.sum(shares**2)
            if places >= FEWEST_PLACES:
                groupings.append(design.place[events])
        with_events = np.average(
            _mean(self._changes(by_effort, events)[:, self._is_during], axis=1), weights=weights
        )
        allowance = MISFIT * abs(with_events) + PLACE_MISFIT * np.sqrt(np.mean(by_effort**2) / places)
        tests = [
            pooled(np.sqrt(weights), np.sqrt(weights) * differences, each, allowance) for each in groupings
        ]
        return max(tests, key=lambda test: test.high - test.low)


def _mean(values: Floats, axis: int) -> Floats:
    """Of the known values, and missing where there are none."""
    counts = np.isfinite(values).sum(axis=axis)
    return np.asarray(np.nansum(values, axis=axis) / np.where(counts > 0, counts, np.nan))


def _by_person(values: Floats, walker: Codes) -> pd.DataFrame:
    """For each column, the mean of the walkers' means and its interval."""
    means = pd.DataFrame(values).groupby(walker).mean()
    mean, walkers = means.mean(), means.count()
    margin = stats.t.ppf((1 + CONFIDENCE) / 2, walkers - 1) * means.sem()
    return pd.DataFrame({"mean": mean, "low": mean - margin, "high": mean + margin, "walkers": walkers})
