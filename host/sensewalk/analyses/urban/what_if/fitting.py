"""Fits the model of place and arousal, and scores it on walkers and on streets that it has not seen.

The model is linear, on what the adjustment for time and effort leaves of the outcome and the features. A fit
without each walker or street in turn gives both the score and the cluster jackknife (CR3) covariance.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from sensewalk.analyses.urban.adjustment import Adjustment, residuals
from sensewalk.analyses.urban.design import Design, codes_of
from sensewalk.analyses.urban.effects import MISFIT, feature_effects
from sensewalk.analyses.urban.observations import Observations, observations_of
from sensewalk.analyses.urban.report.wording import Outcome
from sensewalk.analyses.urban.route import Codes, places_of
from sensewalk.analyses.urban.what_if.model import Feature, PlaceModel, Score, Uncertainty
from sensewalk.analyses.urban.windows import Windows
from sensewalk.errors import StudyError
from sensewalk.learning.validation import FEWEST_PEOPLE_FOR_A_CLAIM, Gain
from sensewalk.recording import Floats

# One for each kind of thing that a plan may change. More would leave each slope too uncertain to use.
USUAL_FEATURES = (
    *("green_nearby", "trees_nearby", "water_nearby", "shopfronts_nearby", "road_distance_m", "area_m2"),
)
STREET_M = 100  # the route is cut into pieces about this far apart, and each is held out as a street
FEWEST_STREETS = 8

_LEAST_KNOWN = 0.8  # of the windows
_FEWEST_VARIED_STREETS = 3


def fit_model(windows: Windows, wanted: Sequence[str]) -> tuple[PlaceModel, dict[str, str]]:
    """The model, whether or not it beats the baseline, and why each unused feature was left out."""
    seen = observations_of(windows)
    if seen.design.xy_m is None:
        raise StudyError("A model of place needs routes, and no walk has one.")
    left_out = _unusable(seen, wanted)
    names = [name for name in wanted if name not in left_out]
    used = seen.features[names].notna().all(axis=1).to_numpy() & np.isfinite(seen.design.xy_m[:, 0])
    design = seen.design.take(used)
    walker, street = codes_of(design.walker), _streets(design)
    _check_size(design.walkers, len(np.unique(street)))

    values = seen.features.loc[used, names].to_numpy(float)
    spreads, adjustment = values.std(axis=0) + 1e-12, Adjustment(design, seen.outcome[used])
    scaled = (values - values.mean(axis=0)) / spreads
    adjusted = adjustment.for_all.residuals(scaled)
    is_varied = np.array(
        [_effective_groups(each, street) >= _FEWEST_VARIED_STREETS for each in adjusted.T], bool
    )
    left_out |= {
        name: "varies on too few streets" for name, varied in zip(names, is_varied, strict=True) if not varied
    }
    if not is_varied.any():
        reasons = "; ".join(f"{name}: {reason}" for name, reason in left_out.items())
        raise StudyError(
            f"No measure of the map can be used ({reasons}). The walks need more varied streets."
        )
    if np.mean(adjustment.adjusted**2) < 1e-20:
        raise StudyError("The outcome does not vary within walks, so no place can explain it.")

    outcome = Outcome.of(windows)
    names, values, spreads = np.array(names)[is_varied].tolist(), values[:, is_varied], spreads[is_varied]
    scaled, adjusted, target = (
        scaled[:, is_varied],
        adjusted[:, is_varied],
        outcome.scale * adjustment.adjusted,
    )
    slopes = _solved(adjusted.T @ adjusted, adjusted.T @ target)
    allowances = MISFIT * outcome.scale * _solved(adjusted.T @ adjusted, scaled.T @ adjustment.by_effort)
    (by_walker, unseen_walkers), (by_street, unseen_streets) = (
        _without_each(groups, adjusted, target, slopes, spreads) for groups in (walker, street)
    )
    features = [
        Feature(
            name=name, mean=each.mean(), least=each.min(), most=each.max(), slope=slope, allowance=allowance
        )
        for name, each, slope, allowance in zip(
            names, values.T, slopes / spreads, allowances / spreads, strict=True
        )
    ]
    model = PlaceModel(
        outcome=outcome.name,
        unit=outcome.unit,
        features=features,
        by_walker=by_walker,
        by_street=by_street,
        unseen_walkers=unseen_walkers,
        unseen_streets=unseen_streets,
    )
    return model, left_out


def _unusable(seen: Observations, wanted: Sequence[str]) -> dict[str, str]:
    assert seen.design.xy_m is not None
    known = seen.features.reindex(columns=wanted)[np.isfinite(seen.design.xy_m[:, 0])].notna().mean()
    reasons = {
        str(name): "constant, or often unknown on this map" for name in known.index[~(known >= _LEAST_KNOWN)]
    }
    if others := [name for name in wanted if name not in reasons]:
        effects = feature_effects(seen.design, seen.outcome, seen.features[others])
        reasons |= {name: why for name, why in zip(others, effects["untested"], strict=True) if why}
    return reasons


def _streets(design: Design) -> Codes:
    """A rating is of a whole stretch, which is then its street."""
    assert design.xy_m is not None
    return codes_of(design.place if design.rated else places_of(design.xy_m, design.walk, STREET_M))


def _check_size(walkers: int, streets: int) -> None:
    if walkers < FEWEST_PEOPLE_FOR_A_CLAIM or streets < FEWEST_STREETS:
        raise StudyError(
            f"To be tested, a model of place needs {FEWEST_PEOPLE_FOR_A_CLAIM} walkers and {FEWEST_STREETS} "
            f"streets of about {STREET_M} m with a usable outcome. This study has {walkers} and {streets}."
        )


def _effective_groups(feature: Floats, groups: Codes) -> float:
    """Where a few groups hold most of a feature's variation, there are in effect fewer of them."""
    weights = np.bincount(groups, feature**2)
    return float(weights.sum() ** 2 / (np.sum(weights**2) + 1e-300))


def _solved(gram: Floats, products: Floats) -> Floats:
    """Least squares, also where features repeat each other."""
    return np.asarray(np.linalg.pinv(gram, 1e-9, hermitian=True) @ products)


def _without_each(
    groups: Codes, features: Floats, outcome: Floats, slopes: Floats, spreads: Floats
) -> tuple[Uncertainty, Score]:
    gram, products = features.T @ features, features.T @ outcome
    refitted = np.array(
        [
            _solved(gram - features[rows].T @ features[rows], products - features[rows].T @ outcome[rows])
            for rows in pd.Series(groups).groupby(groups).indices.values()
        ]
    )
    shifts = (refitted - slopes) / spreads
    own_parts = (residuals(each, np.delete(features, at, axis=1)) for at, each in enumerate(features.T))
    freedom = [max(_effective_groups(each, groups) - 1, 1) for each in own_parts]

    # The baseline is the adjustment alone, which predicts 0 for what it leaves.
    errors = outcome - (features * refitted[groups]).sum(axis=1)
    gain = Gain.of(-(errors**2) / np.mean(outcome**2), -(outcome**2) / np.mean(outcome**2), groups)
    score = Score(groups=len(refitted), gain=gain.mean, low=gain.low, high=gain.high)
    return Uncertainty(covariance=(shifts.T @ shifts).tolist(), freedom=freedom), score
