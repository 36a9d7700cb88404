"""Within-person effects on the outcome, with intervals that allow for people, places and time.

The windows of one walker are not independent, and neither are those of one place. So the slope is found
without each walker in turn, which gives the cluster-robust CR3 variance. The same is done for places, and
the less certain answer stands.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from sensewalk.analyses.urban.adjustment import Adjustment, residuals
from sensewalk.analyses.urban.design import Design, codes_of
from sensewalk.analyses.urban.route import Codes
from sensewalk.recording import Floats

ALPHA = 0.025  # for all effects, and again for all hot spots: 5 % for the report
ROUTE_ALPHA = 0.001  # by walker alone, any small error that all share would pass a lower bar
MISFIT = 0.3  # of the link through effort: a feature may follow effort more truly than the table's signs do
CONFIDENCE = 0.95
LEAST_SHARE_LEFT = 0.1  # of a feature's variance, after time or after effort: a variance inflation of 10
LIKE_TIME, LIKE_EFFORT = "cannot be told from time", "cannot be told from effort"
CONSTANT, TOO_FEW = "does not vary within walks", "too few values"
BLOCK_S = 120  # a lone walker's time is cut into blocks, which stand in for people
BLOCK_RATINGS = 4  # and their ratings into blocks of this many, since one rating resembles the next
FEWEST_PLACES = 8
_FEWEST_WINDOWS = 10


class Estimate(NamedTuple):
    effect: float = np.nan
    low: float = np.nan
    high: float = np.nan
    p: float = np.nan
    p_this_route: float = np.nan  # by walker alone: would other people on these very streets agree?


def feature_effects(design: Design, outcome: Floats, features: pd.DataFrame) -> pd.DataFrame:
    """Each feature on its own: the change in the outcome for one standard deviation within a walk.

    A feature with no effect says why in `untested`.
    """
    values = features.to_numpy(float)
    known = np.isfinite(values) & np.isfinite(outcome)[:, None]
    pattern = codes_of(np.array([column.tobytes() for column in known.T], object))
    rows, untested = {}, [TOO_FEW] * values.shape[1]
    for each in np.unique(pattern):  # features that are missing together are adjusted together
        columns = np.flatnonzero(pattern == each)
        used = known[:, columns[0]]
        if used.sum() < _FEWEST_WINDOWS:
            continue
        part = design.take(used)
        scaled, spreads = _per_spread(values[used][:, columns], part.walk)
        model = Adjustment(part, outcome[used])
        less_time, adjusted = model.for_time.residuals(scaled), model.for_all.residuals(scaled)
        for at, column in enumerate(columns):
            reason = obstacle(scaled[:, at], less_time[:, at], adjusted[:, at])
            by_effort = float(scaled[:, at] @ model.by_effort)
            estimate = Estimate() if reason else _slope(part, adjusted[:, at], model.adjusted, by_effort)
            rows[column] = (spreads[at], *estimate, used.sum(), part.walkers)
            untested[column] = reason or (TOO_FEW if np.isnan(estimate.p) else "")
    names = ["per", *Estimate._fields, "windows", "walkers"]
    table = pd.DataFrame(list(rows.values()), list(rows), names, float).reindex(range(values.shape[1]))
    table.insert(0, "term", features.columns)
    return table.assign(untested=untested)


def obstacle(feature: Floats, less_time: Floats, less_effort_too: Floats) -> str:
    """What little is left of such a feature is mostly the model's error, and its slope means nothing."""
    whole, after_time, after_both = (np.mean(each**2) for each in (feature, less_time, less_effort_too))
    if not whole:
        return CONSTANT
    if after_time < LEAST_SHARE_LEFT * whole:
        return LIKE_TIME
    return LIKE_EFFORT if after_both < LEAST_SHARE_LEFT * after_time else ""


def joint_effects(design: Design, outcome: Floats, features: pd.DataFrame) -> pd.DataFrame:
    """Each feature with the others held fixed, on the windows that have them all; per unit of the feature."""
    used = np.isfinite(outcome) & features.notna().all(axis=1).to_numpy()
    table = pd.DataFrame(np.nan, range(features.shape[1]), Estimate._fields)
    if used.sum() >= _FEWEST_WINDOWS * features.shape[1] > 0:
        part = design.take(used)
        scaled, spreads = _per_spread(features.to_numpy(float)[used], part.walk)
        model = Adjustment(part, outcome[used])
        adjusted = np.column_stack([model.adjusted, model.for_all.residuals(scaled)])
        for column, spread in enumerate(spreads):
            others = np.delete(adjusted, [0, column + 1], axis=1)
            own_outcome, own_feature = residuals(adjusted[:, [0, column + 1]], others).T
            estimate = _slope(part, own_feature, own_outcome, float(scaled[:, column] @ model.by_effort))
            unit = spread or np.nan
            table.loc[column] = np.divide(estimate, [unit, unit, unit, 1, 1])
    return table


def factor_effects(design: Design, outcome: Floats, factors: pd.DataFrame) -> pd.DataFrame:
    """Each level of each factor against its first: within people where the design allows, else between."""
    rows = []
    for name, levels in factors.items():
        reference, *others = sorted(levels[np.isfinite(outcome)].dropna().unique(), key=str) or [None]
        for level in others:
            used = levels.isin([reference, level]).to_numpy() & np.isfinite(outcome)
            part, treated = design.take(used), (levels[used] == level).to_numpy(float)
            crossed = pd.Series(treated).groupby(part.walker).nunique() > 1
            within = crossed.sum() >= min(2, part.walkers)
            estimate, reason = (
                _within(part, treated, outcome[used])
                if within
                else (_between(part, treated, outcome[used]), "")
            )
            term = f"{name}: {level} against {reference}, {'within' if within else 'between'} people"
            walkers = crossed.sum() if within else part.walkers
            rows.append(
                (term, *estimate, used.sum(), walkers, reason or TOO_FEW * bool(np.isnan(estimate.p)))
            )
    return pd.DataFrame(rows, columns=["term", *Estimate._fields, "windows", "walkers", "untested"])


def corrected(effects: pd.DataFrame) -> pd.DataFrame:
    """With the correction for the number of tests, and whether each effect is `clear`.

    Terms with the same text in `group`, if there is that column, count as one test.
    """
    named = effects.get("group", pd.Series("", effects.index)).to_numpy(object)
    groups = np.where(named == "", -1 - np.arange(len(named)), codes_of(named))
    p_holm, on_route = (_holm(effects[name].to_numpy(float), groups) for name in ("p", "p_this_route"))
    clear = p_holm < ALPHA
    return effects.assign(p_holm=p_holm, clear=clear, clear_on_this_route=clear | (on_route < ROUTE_ALPHA))


def _holm(p: Floats, groups: Codes) -> Floats:
    """Holm's method across groups, and Hochberg's within each, where terms that agree cost little.

    A group hands on its share of the error rate only once all of its terms are significant.
    """
    tests = pd.DataFrame({"p": p, "group": groups}).dropna().sort_values("p", ascending=False)
    within = tests["p"] * (tests.groupby("group").cumcount() + 1)
    tests = tests.assign(p=within.groupby(tests["group"]).cummin()).sort_values("p")
    groups_left = (~tests["group"].duplicated(keep="last"))[::-1].cumsum()
    adjusted = (tests["p"] * groups_left).reindex(tests.index).cummax().clip(upper=1)
    return np.asarray(adjusted.reindex(range(len(p))), float)


def _per_spread(values: Floats, walk: Codes) -> tuple[Floats, Floats]:
    """The columns less their walk's mean and in units of their deviation from it, and those units."""
    centred = _centred(values, walk)
    spreads = centred.std(axis=0)
    spreads[spreads <= 1e-9 * np.abs(values).max(axis=0)] = 0  # constant but for rounding
    return centred / np.where(spreads > 0, spreads, np.inf), spreads


def _centred(values: Floats, groups: Codes) -> Floats:
    return np.asarray(values - pd.DataFrame(values).groupby(groups).transform("mean").to_numpy())


def _within(design: Design, treated: Floats, outcome: Floats) -> tuple[Estimate, str]:
    model = Adjustment(design, outcome)
    centred = _centred(np.column_stack([treated, outcome]), design.walker)
    less_time = residuals(centred[:, 0], _centred(model.time_terms, design.walker))
    own_treated, own_outcome = residuals(centred, _centred(model.shared_terms, design.walker)).T
    if reason := obstacle(centred[:, 0], less_time, own_treated):
        return Estimate(), reason
    return _slope(design, own_treated, own_outcome, (less_time - own_treated) @ outcome), ""


def _between(design: Design, treated: Floats, outcome: Floats) -> Estimate:
    """Welch's test on each walker's mean, less what time and effort do within walkers."""
    terms = Adjustment(design, outcome).shared_terms
    within = _centred(terms, design.walker)
    between = terms - within - terms.mean(axis=0)
    # The penalty keeps a slope that was seen over a narrow range from being carried to a wide one.
    gram = within.T @ within + 0.1 * between.T @ between + 1e-6 * len(terms) * np.eye(terms.shape[1])
    slopes = np.linalg.solve(gram, within.T @ outcome)
    rows = pd.DataFrame({"treated": treated, "explained": terms @ slopes, "level": outcome - terms @ slopes})
    means = rows.groupby(design.walker).mean()
    one, other = means[means["treated"] == 1], means[means["treated"] == 0]
    if min(len(one), len(other)) < 2:
        return Estimate()
    difference = one.mean() - other.mean()
    test = stats.ttest_ind(one["level"], other["level"], equal_var=False)
    error = float(np.hypot(one["level"].sem(), other["level"].sem()))
    # One way round a route may be uphill.
    return _estimate(difference["level"], error, test.df, MISFIT * abs(difference["explained"]))


def _slope(design: Design, feature: Floats, outcome: Floats, by_effort: float) -> Estimate:
    """Both are adjusted already, and the feature was of a size near 1 before that.

    `by_effort` is the part of their product that the adjustment for effort took away.
    """
    if np.mean(feature**2) < 1e-10 or np.mean(outcome**2) < 1e-20:
        return Estimate()
    if design.walkers > 1:
        groupings = [design.walker]
    elif design.elapsed_s is not None:
        groupings = [codes_of(design.walk + 1j * (design.elapsed_s // BLOCK_S))]
        if design.rated:
            groupings.insert(0, np.arange(len(feature)) // BLOCK_RATINGS)
    else:
        return Estimate(float(feature @ outcome / (feature @ feature)))
    if design.place is not None and len(np.unique(design.place)) >= FEWEST_PLACES:
        groupings.append(design.place)
    allowance = MISFIT * abs(by_effort) / float(feature @ feature)
    effect, low, high, p, _ = np.transpose([pooled(feature, outcome, each, allowance) for each in groupings])
    return Estimate(effect[0], low.min(), high.max(), p.max(), p[0])


def pooled(feature: Floats, outcome: Floats, groups: Codes, allowance: float) -> Estimate:
    """The slope through the origin, with its jackknife interval from leaving out each group in turn."""
    weights, products = np.bincount(groups, feature**2), np.bincount(groups, feature * outcome)
    informative = weights > 1e-9 * weights.sum()
    weights, products = weights[informative], products[informative]
    effect = products.sum() / weights.sum()
    if len(weights) < 2:
        return Estimate(effect)
    without_each = (products.sum() - products) / (weights.sum() - weights)
    error = float(np.linalg.norm(without_each - effect))
    # Where a few groups hold most of the variation, there are in effect fewer of them.
    freedom = max(weights.sum() ** 2 / np.sum(weights**2) - 1, 1)
    return _estimate(effect, error, freedom, allowance)


def _estimate(effect: float, error: float, freedom: float, allowance: float) -> Estimate:
    """The test is of an effect no larger than the allowance."""
    margin = stats.t.ppf((1 + CONFIDENCE) / 2, freedom) * error + allowance
    p = 2 * stats.t.sf(max(abs(effect) - allowance, 0) / max(error, 1e-300), freedom)
    return Estimate(effect, effect - margin, effect + margin, p, p)
