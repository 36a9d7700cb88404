"""Synthetic studies with the Zurich walks' awkward properties, to check the tests and to plan a study.

A window is aroused when a hidden level passes zero. The level's constants reproduce the 20 walkers of
Ojha et al.'s table: aroused shares from a few to nearly all windows, and an autocorrelation within a
person of about 0.7 after 5 s, 0.25 after 30 s and 0.2 after a minute.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import ndimage, signal, stats

from sensewalk.analyses.urban.design import Design
from sensewalk.analyses.urban.events.findings import find_responses
from sensewalk.analyses.urban.events.onsets import MARK_COLUMN
from sensewalk.analyses.urban.events.responses import Spans
from sensewalk.analyses.urban.findings import claims_of
from sensewalk.analyses.urban.hot_spots import RADIUS_M
from sensewalk.analyses.urban.route import Codes
from sensewalk.analyses.urban.windows import Question, understand
from sensewalk.recording import Floats

WINDOW_S = 5
PLANTED_FEATURE = "sound_level_db"
STRETCHES = 10
PLANTED_STRETCH = 5

_BETWEEN_PEOPLE = 1.25  # in standard deviations within a person
_SLOW_SHARE = 0.58  # of the variance within a person
_SETTLING = 1.0  # how much higher everyone starts
_WALKING = 0.3  # how much higher than standing
_MEAN_EXCESS = 0.45  # what those two add on average
_STANDING_SHARE = 0.25
_SPEED_MS = 1.2
_GPS_ERROR_M = 4
_PERMUTATIONS = 399  # as valid as the report's 1,999, and slightly less powerful

# Mean; then standard deviations between walks, between places and between moments; then the excess at
# the start, as a sensor comes out of a warm room.
_FEATURES = {
    "sound_level_db": (62, 2, 4, 4, 0),
    "dust_ugm3": (50, 15, 2, 8, 0),
    "air_temperature_c": (15, 4, 0.3, 0.2, 5),
    "humidity_pct": (45, 10, 1, 1, -10),
    "illuminance_lx": (9000, 2000, 1200, 900, 0),
    "area_m2": (5000, 0, 1200, 400, 0),
    "perimeter_m": (450, 0, 90, 40, 0),
    "compactness": (0.3, 0, 0.06, 0.03, 0),
    "occlusivity_m": (240, 0, 50, 30, 0),
}


@dataclass(frozen=True)
class Plan:
    """A study to simulate. Planted sizes are in percentage points of aroused windows."""

    walkers: int = 20
    route_m: float = 1300
    both_ways: bool = False
    aroused_share: float = 0.5  # of all windows, roughly
    effect_points: float = 0  # for each standard deviation of sound level
    hot_spot_points: float = 0  # on `hot_spot_m` of the route
    settling_s: float = 240  # the time constant of the trend that all walkers share
    hot_spot_m: float = 60
    events: float = 6  # in a walk, on average
    response_points: float = 0  # for the usual span of a response after each event
    stretch_points: float = 0  # on one of STRETCHES equal parts of the route


@dataclass(frozen=True)
class SimulatedStudy:
    design: Design
    features: pd.DataFrame
    aroused: Floats
    hot_spot_xy_m: Floats
    is_event: NDArray[np.bool_]
    stretch: Codes

    def table(self) -> pd.DataFrame:
        """As `analyze arousal` reads it."""
        design = self.design
        assert design.xy_m is not None and design.activity is not None
        return self.features.assign(
            participant=[f"P{walker + 1:02d}" for walker in design.walker],
            elapsed_s=design.elapsed_s,
            x=design.xy_m[:, 0],
            y=design.xy_m[:, 1],
            activity=np.where(design.activity, "walking", "standing"),
            label=np.where(self.aroused, "A", "N"),
        )

    def table_with_events(self) -> pd.DataFrame:
        """As `analyze events` reads it."""
        marks = {MARK_COLUMN: np.where(self.is_event, "event", "")}
        return self.table().assign(**marks, stretch=self.stretch, aroused=self.aroused)


def simulate(plan: Plan, seed: int) -> SimulatedStudy:
    random = np.random.default_rng(seed)
    shape = plan.walkers, int(2 * plan.route_m / _SPEED_MS / WINDOW_S)
    walking = _noise(random, shape, 0.9) > stats.norm.ppf(_STANDING_SHARE)
    speeds_ms = _SPEED_MS * random.lognormal(0, 0.1, (plan.walkers, 1))
    walked_m = np.cumsum(walking * speeds_ms * WINDOW_S, axis=1)
    on_route = walked_m <= plan.route_m
    walker, step = np.nonzero(on_route)
    elapsed_s, along_m = step * float(WINDOW_S), walked_m[on_route]
    if plan.both_ways:
        along_m = np.where(walker % 2, plan.route_m - along_m, along_m)

    def settling(time_constant_s: float) -> Floats:
        return np.asarray(
            random.lognormal(0, 0.4, plan.walkers)[walker] * np.exp(-elapsed_s / time_constant_s)
        )

    features = {}
    for name, (mean, by_walk, by_place, by_moment, excess) in _FEATURES.items():
        landscape = ndimage.gaussian_filter1d(random.normal(size=int(plan.route_m) + 1), 20, mode="wrap")
        features[name] = (
            random.normal(mean, by_walk, plan.walkers)[walker]
            + by_place * landscape[along_m.astype(int)] / landscape.std()
            + by_moment * _noise(random, shape, 0.6)[on_route]
            + excess * settling(300)
        )

    within = np.sqrt(1 - _SLOW_SHARE) * _noise(random, shape, 0.55, 0.55)
    within += np.sqrt(_SLOW_SHARE) * _noise(random, shape, 0.994)
    spread, usual = np.hypot(1, _BETWEEN_PEOPLE), stats.norm.ppf(plan.aroused_share)
    level = (
        random.normal(spread * usual - _MEAN_EXCESS, _BETWEEN_PEOPLE, plan.walkers)[walker] + within[on_route]
    )
    level += _SETTLING * settling(plan.settling_s) + _WALKING * walking[on_route]
    sound = pd.Series(features[PLANTED_FEATURE])
    sound_z = stats.zscore(sound - sound.groupby(walker).transform("mean"))
    level += plan.effect_points / 100 * spread / stats.norm.pdf(usual) * np.asarray(sound_z)
    hot_m = random.uniform(0.1, 0.9) * plan.route_m
    xy_m = _on_loop(along_m, plan.route_m) + random.normal(0, _GPS_ERROR_M, (len(walker), 2))
    is_event = random.random(shape) < plan.events / on_route.sum(axis=1, keepdims=True)
    follows_event = signal.lfilter(np.ones(round(Spans.response_s / WINDOW_S)), [1], is_event) > 0
    stretch = 1 + (along_m / plan.route_m * STRETCHES).astype(np.intp).clip(max=STRETCHES - 1)
    for points, where in (
        (plan.hot_spot_points, np.abs(along_m - hot_m) < plan.hot_spot_m / 2),
        (plan.response_points, follows_event[on_route]),
        (plan.stretch_points, stretch == PLANTED_STRETCH),
    ):
        level += spread * (stats.norm.ppf(plan.aroused_share + points / 100) - usual) * where

    design = Design(walker, walker, elapsed_s, xy_m, walking[on_route].astype(np.intp))
    hot_xy_m = _on_loop(np.array([hot_m]), plan.route_m)[0]
    aroused = (level > 0).astype(float)
    return SimulatedStudy(design, pd.DataFrame(features), aroused, hot_xy_m, is_event[on_route], stretch)


def claims(plan: Plan, seed: int) -> dict[str, bool]:
    """What the tests of `analyze arousal` and `analyze events` say of one simulated study."""
    study = simulate(plan, seed)
    effects, spots = claims_of(understand(study.table(), Question("label")), _PERMUTATIONS)
    planted = effects[effects["term"] == PLANTED_FEATURE].iloc[0]
    off_m = np.linalg.norm(spots.loc[spots["hot"], ["x_m", "y_m"]].to_numpy() - study.hot_spot_xy_m, axis=1)
    return {
        "any_effect": bool(effects["clear"].any()),
        "any_hot_spot": bool(len(off_m)),
        "planted_effect": bool(planted["clear"] and planted["effect"] * plan.effect_points > 0),
        "planted_hot_spot": bool(plan.hot_spot_points and np.any(off_m <= plan.hot_spot_m / 2 + RADIUS_M)),
        **_event_claims(plan, study),
    }


def _event_claims(plan: Plan, study: SimulatedStudy) -> dict[str, bool]:
    table = study.table_with_events()
    found = find_responses(
        table, {"aroused": understand(table, Question(outcome="aroused", features=()))}, ["mark"]
    )
    responses = found.responses[found.responses["clear"]]
    stretches = found.comparisons[found.comparisons["clear"]]
    planted = stretches[stretches["term"].str.startswith(f"stretch: {PLANTED_STRETCH} ")]
    return {
        "any_response": bool(len(responses)),
        "any_stretch": bool(len(stretches)),
        "planted_response": bool((responses["effect"] * plan.response_points > 0).any()),
        "planted_stretch": bool((planted["effect"] * plan.stretch_points > 0).any()),
    }


def _noise(random: np.random.Generator, shape: tuple[int, int], *poles: float) -> Floats:
    """Rows of stationary autoregressive noise with unit variance."""
    run_up = int(3 / (1 - max(poles)))
    response = signal.lfilter([1], np.poly(poles), signal.unit_impulse(run_up))
    rows = signal.lfilter([1], np.poly(poles), random.normal(size=(shape[0], run_up + shape[1])))
    return np.asarray(rows[:, run_up:] / np.linalg.norm(response))


def _on_loop(along_m: Floats, route_m: float) -> Floats:
    """A route that runs nine tenths of the way round a circle."""
    radius_m = route_m / 0.9 / (2 * np.pi)
    return np.asarray(radius_m * np.column_stack([np.cos(along_m / radius_m), np.sin(along_m / radius_m)]))
