"""Synthetic walk studies in which the body follows effort, late and in its own way, and places do nothing.

They share no code with the analysis or with the planner's simulation. Each seed draws the form as well as
the noise: how effort works on the body, what the table tells of it, and which rows are missing.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import ndimage, signal, special

from sensewalk.analyses.urban.changes import with_changes
from sensewalk.analyses.urban.events.findings import find_responses
from sensewalk.analyses.urban.findings import claims_of
from sensewalk.analyses.urban.windows import Question, understand

WINDOW_S = 5
ROUTE_M = 1300
STRETCHES = 12
PLANTED_STRETCH = 5
OUTCOMES = {
    "responses": Question(label="label"),
    "heart rate": Question(outcome="heart_rate_bpm"),
    "conductance level": Question(outcome="tonic_us"),
    "ratings": Question(outcome="rating_1"),
    "moments": Question(outcome="moment_count"),
    "slow level": Question(outcome="slow_arousal"),
}
# What effort, settling, people's levels and noise add, and the noise's time constant in seconds.
_SIZES = {
    "responses": (0.8, 1.0, 1.0, 1.0, 15),
    "heart rate": (20, 6, 9, 3, 25),
    "conductance level": (0.8, 1.5, 1.5, 0.3, 150),
    "ratings": (1.0, 1.0, 0.7, 1.0, 120),
    "moments": (0.5, 0.5, 0.5, 0.6, 15),  # in the logarithm of their rate
    "slow level": (1.0, 1.0, 0.7, 1.0, 60),  # in its log odds
}
_CHOICES = {
    "walkers": (6, 8, 12, 20, 30, 40),
    "kinetics": (
        *("one constant", "slow recovery", "fast and slow", "delayed"),
        *("overshoot", "steady recovery", "very slow recovery"),
    ),
    "time_constant_s": (10, 20, 30, 60, 120, 180),
    "curve": ("linear", "convex", "saturating", "threshold", "root"),
    "known": ("activity", "speed", "both", "track"),
    "tells_slope": (False, False, True),
    "joined": (1, 1, 1, 2, 3),
    "altitude_error_m": (0, 0.3, 3),
    "steepest": (0, 0.05, 0.1),
    "stops": (1, 3, 6, 12),
    "stop_rows": ("kept", "excluded", "absent"),
    "both_ways": (False, False, True),
    "settling_s": (30, 120, 400),
    "noise": (0.5, 1, 1.5),
    "rating": ("the mean", "at the end"),
    "moments_per_hour": (3, 10, 30),
    "corrected": (0.5, 1, 1.5),
}
# Forms that played no part in choosing the analysis's model or its allowances. Keep it so.
_HELD_OUT = {
    "kinetics": ("slow rise", "tiring", "long memory"),
    "time_constant_s": (15, 45, 90),
    "curve": ("logistic", "square"),
    "stops": (2, 4, 8),
}


@dataclass(frozen=True)
class Form:
    walkers: int = 20
    kinetics: str = "slow recovery"
    time_constant_s: float = 30
    curve: str = "convex"
    known: str = "both"  # which of `activity` and a noisy `speed_ms` the table has, beside the track
    altitude_error_m: float = 0.3
    steepest: float = 0.05  # of the route's gradients
    stops: int = 3  # that nearly everyone makes
    stop_rows: str = "kept"
    both_ways: bool = False
    settling_s: float = 120
    noise: float = 1
    rating: str = "the mean"  # which state over a stretch its rating tells
    moments_per_hour: float = 20
    corrected: float = 1  # the share of the usual walker's response to effort that the slow level is rid of
    tells_slope: bool = False  # in place of altitude
    joined: int = 1  # windows in each row
    effect: float = 0  # of sound level, for each standard deviation; in deviations of the usual noise
    hot_spot: float = 0  # on 60 m of the route; likewise
    has_events: bool = False  # marks, crossings, a park, jumps in sound, stretches and a condition
    response: float = 0  # for 15 s after each mark; likewise
    on_stretch: float = 0  # on PLANTED_STRETCH; likewise

    @classmethod
    def drawn(cls, seed, *, held_out=False, **fixed):
        random = np.random.default_rng([seed, 1])
        choices = _CHOICES | _HELD_OUT if held_out else _CHOICES
        form = cls(**{name: each[random.integers(len(each))] for name, each in choices.items()})
        return replace(form, **fixed)


def claims(kind, form, seed, tracks=None, *, changes=False):
    """What the report would say of one study. Its planted hot spot, if any, is `hot_spot_found`."""
    table, hot_xy_m = walk_study(kind, form, seed, tracks)
    windows = understand(table, OUTCOMES[kind])
    effects, spots = claims_of(with_changes(windows) if changes else windows, permutations=399)
    hot = spots.loc[spots["hot"], ["x_m", "y_m"]].to_numpy()
    off_m = np.linalg.norm(hot - hot_xy_m, axis=1)
    effect = bool(effects["clear"].any() or effects["clear_on_this_route"].any())
    return {
        "effect": effect,
        "hot_spot": bool(len(hot)),
        "anything": effect or bool(len(hot)),
        "effect_found": bool(effects.set_index("term").loc["sound_level_db", "clear"]),
        "hot_spot_found": bool((off_m < 80).any()),
    }


def event_claims(kind, form, seed, tracks=None):
    """What the report on events would say of one study."""
    table, _ = walk_study(kind, replace(form, has_events=True), seed, tracks)
    if kind == "responses":
        table["scr_per_min"] = (table.pop("label") == "A") * 60 / WINDOW_S
    outcome = OUTCOMES[kind].outcome or "scr_per_min"
    found = find_responses(table, {outcome: understand(table, Question(outcome=outcome, features=()))})
    events, terms = (each[each["clear"]].iloc[:, 1].tolist() for each in (found.responses, found.comparisons))
    return {
        "events": events,
        "comparisons": terms,
        "anything": bool(events or terms),
        "response_found": "a mark" in events,
        "stretch_found": any(term.startswith(f"stretch: {PLANTED_STRETCH} ") for term in terms),
    }


def zurich_tracks(data):
    """The real walks' places each window, with their real stops, paces and GPS errors."""
    files = sorted((data / "physio/esum/walks_1hz").glob("*.csv.gz"))
    return [pd.read_csv(path, header=None, usecols=[11, 12]).to_numpy()[::WINDOW_S] for path in files]


def walk_study(kind, form, seed, tracks=None):
    """A table of windows, and the middle of the planted hot spot."""
    random = np.random.default_rng([seed, 2])
    origin = 0 if tracks is None else np.median(tracks[0], axis=0)
    terrain, *landscapes = (_field(random, size_m, origin) for size_m in (90, 15, 25, 40, 60, 100, 200))
    if tracks is None:
        route = _route(random)
        rise = np.abs(np.diff(terrain(route))).max()
        stops = [(random.uniform(50, ROUTE_M - 50), random.uniform(20, 90)) for _ in range(form.stops)]
        gradient = np.gradient(terrain(route)) * form.steepest / rise
        walks = [_walk(random, form, route, gradient, stops, number) for number in range(form.walkers)]
    else:
        rise = 2 / 90
        walks = [_real_walk(tracks[at]) for at in random.permutation(len(tracks))[: form.walkers]]
    passed = walks[0]["path"][walks[0]["speed"] > 0.5]
    hot_xy_m = passed[int(random.uniform(0.15, 0.85) * len(passed))]
    with_effort = random.normal(size=(2, len(landscapes))) * (random.random((2, len(landscapes))) < 0.4)
    tables = []
    for number, walk in enumerate(walks):
        path = walk["path"]
        walk["altitude"] = terrain(path) * form.steepest / rise
        walk["time_s"] = np.arange(len(path)) * float(WINDOW_S)
        effort = _effort(form, walk)
        features = _features(random, [each(path) for each in landscapes], walk, effort, with_effort)
        planted = form.effect * features["sound_level_db"] / features["sound_level_db"].std()
        planted += form.hot_spot * (np.linalg.norm(path - hot_xy_m, axis=1) < 30)
        if form.has_events:
            features |= _events(random, walk, features["sound_level_db"], landscapes[-1](path))
            is_mark = features["event_mark"] != ""
            planted += form.response * np.convolve(is_mark, np.ones(15 // WINDOW_S))[: len(path)]
            planted += form.on_stretch * (walk["stretch"] == PLANTED_STRETCH)
        outcome = _outcome(random, kind, form, walk, effort, planted)
        participant = np.full(len(path), f"P{number + 1:02d}")
        tables.append({"participant": participant, **_as_measured(random, form, walk), **features, **outcome})
    table = pd.DataFrame({name: np.concatenate([each[name] for each in tables]) for name in tables[0]})
    if form.joined > 1:
        whole = table.groupby(["participant", table["elapsed_s"] // (form.joined * WINDOW_S)], sort=False)
        means = table.filter(regex="_(m2|db|lx|ugm3|pct|c|bpm|us|ms|arousal)$").columns
        counts = whole[table.filter(["moment_count"]).columns].sum(skipna=False)
        table = whole.first().assign(**whole[means].mean(), **counts).droplevel(1).reset_index()
    return table[table["excluded"] == ""] if form.stop_rows == "absent" else table, hot_xy_m


def _field(random, size_m, origin):
    """A smooth function of place with a deviation of 1."""
    waves, phases = random.normal(0, 1 / size_m, (2, 24)), random.uniform(0, 2 * np.pi, 24)
    return lambda xy_m: (
        np.cos((xy_m - origin) @ waves + phases, dtype="f4").sum(axis=1, dtype=float) / 12**0.5
    )


def _route(random):
    """A place for each metre of some streets that meet at angles."""
    heading = np.repeat(np.cumsum(random.uniform(-1.3, 1.3, 10)), ROUTE_M // 10)
    return np.cumsum(np.column_stack([np.cos(heading), np.sin(heading)]), axis=0)


def _walk(random, form, route, gradient, stops, number):
    back = form.both_ways and number % 2
    metres = np.arange(ROUTE_M)[:: -1 if back else 1]
    pace = 1.3 * random.lognormal(0, 0.1) * np.exp(0.1 * _noise(random, ROUTE_M, 10))
    seconds = 1 / (pace * (1 - 2 * np.maximum(gradient[metres] * (-1 if back else 1), 0)))
    own = [(random.uniform(0, ROUTE_M - 9), random.uniform(10, 40)) for _ in range(random.poisson(1.5))]
    for at_m, length_s in stops + own:
        if random.random() < 0.9:
            seconds[metres == int(at_m + random.uniform(0, 8))] += length_s * random.lognormal(0, 0.3)
    passed_s = np.cumsum(seconds)
    walked_m = np.interp(np.arange(0, passed_s[-1], WINDOW_S), passed_s, np.arange(ROUTE_M))
    along_m = metres[walked_m[:-1].astype(int)]
    error_m = 4 * np.column_stack([_noise(random, len(along_m), random.choice([1, 30])) for _ in "xy"])
    path, speed = route[along_m], np.diff(walked_m) / WINDOW_S
    return {"path": path, "fixes": path + error_m, "speed": speed, "stretch": along_m * STRETCHES // ROUTE_M}


def _real_walk(track):
    path = ndimage.gaussian_filter1d(ndimage.median_filter(track, (5, 1), mode="nearest"), 0.7, axis=0)
    speed = np.minimum(np.linalg.norm(np.diff(path, axis=0), axis=1) / WINDOW_S, 2)
    speed[speed < 0.4] = 0
    stretch = (np.cumsum(speed) / speed.sum() * STRETCHES * 0.999).astype(int)
    return {"path": path[:-1], "fixes": track[:-1], "speed": speed, "stretch": stretch}


def _effort(form, walk):
    """About 1 for walking on the level."""
    climb_ms = np.clip(np.diff(walk["altitude"], append=walk["altitude"][-1]) / WINDOW_S, -0.2, 0.2)
    linear = walk["speed"] / 1.3 + 7 * np.maximum(climb_ms, 0.3 * climb_ms)
    linear = np.maximum(linear, 0)
    return {
        "linear": linear,
        "convex": linear**1.7,
        "saturating": 1.2 * np.tanh(1.2 * linear),
        "threshold": 0.5 * linear + 1.5 * np.maximum(linear - 0.9, 0),
        "root": np.sqrt(linear),
        "logistic": 1.6 / (1 + np.exp(3.5 - 4 * linear)),
        "square": 0.3 * linear + 0.6 * linear**2,
    }[form.curve]


def _followed(random, form, effort):
    """The body's answer to effort, with this person's own time constant."""
    own_s = form.time_constant_s * random.lognormal(0, 0.4)
    if form.kinetics == "slow recovery":
        return _lagged(effort, 0.6 * own_s, own_s * random.uniform(1.5, 3))
    if form.kinetics == "fast and slow":
        return 0.6 * _lagged(effort, own_s / 2, own_s / 2) + 0.5 * _lagged(effort, 5 * own_s, 5 * own_s)
    if form.kinetics == "very slow recovery":
        return _lagged(effort, own_s / 3, 3 * own_s)
    if form.kinetics == "slow rise":
        return _lagged(effort, 2 * own_s, own_s / 2)
    if form.kinetics == "tiring":  # the same work costs more as the walk goes on
        return _lagged(effort * np.linspace(0.7, 1.4, len(effort)), own_s, 1.5 * own_s)
    if form.kinetics == "long memory":
        kernel = (1 + np.arange(len(effort)) * WINDOW_S / own_s) ** -1.5
        return np.convolve(effort, kernel / kernel.sum())[: len(effort)]
    if form.kinetics == "overshoot":
        return 1.5 * _lagged(effort, own_s / 2, own_s) - 0.5 * _lagged(effort, 3 * own_s, 3 * own_s)
    if form.kinetics == "steady recovery":  # down a straight line
        fallen = np.arange(len(effort)) * WINDOW_S / (2 * own_s)
        return np.maximum.accumulate(_lagged(effort, own_s / 2, own_s / 2) + fallen) - fallen
    if form.kinetics == "delayed":
        effort = _lagged(np.append(0, effort[:-1]), 6, 6)
    return _lagged(effort, own_s, own_s)


def _lagged(values, rise_s, fall_s):
    rise, fall = 1 - np.exp(-WINDOW_S / rise_s), 1 - np.exp(-WINDOW_S / fall_s)
    level, levels = 0, []
    for value in values.tolist():
        level += (value - level) * (rise if value > level else fall)
        levels.append(level)
    return np.array(levels)


def _features(random, landscapes, walk, effort, with_effort):
    names = ["area_m2", "sound_level_db", "illuminance_lx", "dust_ugm3", "humidity_pct", "air_temperature_c"]
    features = {}
    for name, landscape, by_speed, by_effort in zip(names, landscapes, *with_effort, strict=True):
        features[name] = landscape + 0.6 * _noise(random, len(effort), 10) + random.normal()
        features[name] += by_speed * walk["speed"] + by_effort * effort
    features["air_temperature_c"] += 4 * random.lognormal(0, 0.4) * np.exp(-walk["time_s"] / 200)
    return features


def _events(random, walk, sound, greenness):
    """Events go with effort, as they do in a street: people cross after waiting, and mark as they stop."""
    count, change = len(sound), np.diff((walk["speed"] > 0.5) * 1, prepend=1)
    is_mark = random.random(count) < np.where(change < 0, 0.3, 0.01)
    is_loud = random.random(count) < np.where(walk["speed"] > 0.5, 0.01, 0.1)
    return {
        "event_mark": np.where(is_mark, "noticed", ""),
        "way_kind": np.where(np.convolve(change > 0, [1, 1])[:count] > 0, "crossing", "sidewalk"),
        "in_green": (greenness > 0.3) * 1.0,
        "sound_level_db": 60 + 3 * sound + 15 * is_loud,
        "stretch": walk["stretch"],
        "condition": np.where(walk["stretch"] // 3 % 2, "quiet", "busy"),
    }


def _outcome(random, kind, form, walk, effort, planted):
    by_effort, by_settling, by_person, by_chance, memory_s = _SIZES[kind]
    time_s = walk["time_s"]
    gains = random.lognormal(0, 0.35, 3)
    level = by_person * random.normal() + by_effort * gains[0] * _followed(random, form, effort)
    level += by_settling * gains[1] * np.exp(-time_s / (form.settling_s * random.lognormal(0, 0.3)))
    level += by_settling * random.normal(0.5, 0.4) * time_s / 1200  # warming up
    noise = 0.9 * _noise(random, len(level), memory_s) + 0.4 * _noise(random, len(level), 600)
    level += by_chance * (form.noise * gains[2] * noise + planted)
    if kind == "responses":
        return {"label": np.where(level > 1.5, "A", "N")}
    if kind == "moments":
        counts = random.poisson(form.moments_per_hour * WINDOW_S / 3600 * np.exp(level - 1))
        return {"moment_count": np.where(time_s < 60, np.nan, counts.clip(max=1))}
    if kind == "slow level":  # effort is taken out already, but too much or too little of it
        level -= by_effort * form.corrected * _lagged(effort, 40, 40)
        return {"slow_arousal": special.expit(ndimage.uniform_filter1d(level, 6) - 1.5)}
    if kind == "ratings":
        stretch = walk["stretch"]
        if form.rating == "at the end":
            felt = level[[np.flatnonzero(stretch == each).max(initial=0) for each in range(STRETCHES)]]
        else:
            felt = np.bincount(stretch, level, STRETCHES) / np.maximum(
                np.bincount(stretch, None, STRETCHES), 1
            )
        ratings = np.clip(np.round(2.5 + felt + random.normal(0, 0.5, STRETCHES)), 1, 7)
        return {"rating_1": ratings[stretch], "stretch": stretch}
    return {"heart_rate_bpm": 75 + level} if kind == "heart rate" else {"tonic_us": 5 * np.exp(level / 5)}


def _as_measured(random, form, walk):
    count, still = len(walk["speed"]), walk["speed"] < 0.5
    table = {"elapsed_s": walk["time_s"], "x": walk["fixes"][:, 0], "y": walk["fixes"][:, 1]}
    if form.known in ("activity", "both"):
        table["activity"] = np.where(still ^ (random.random(count) < 0.02), "standing", "walking")
    if form.known in ("speed", "both"):
        table["speed_ms"] = np.abs(walk["speed"] + 0.25 * _noise(random, count, 5))
    if form.steepest and form.tells_slope:
        climb_m = np.diff(walk["altitude"], append=walk["altitude"][-1])
        table["slope_pct"] = 100 * climb_m / np.maximum(walk["speed"] * WINDOW_S, 2) + random.normal(
            0, 1, count
        )
    elif form.steepest:
        error_m = form.altitude_error_m * (_noise(random, count, 40) + 3 * random.normal())
        table["altitude_m"] = 400 + walk["altitude"] + error_m
    lost = _noise(random, count, 20) > 1.6
    table["excluded"] = np.select([still & (form.stop_rows != "kept"), lost], ["survey stop", "loose"], "")
    return table


def _noise(random, count, memory_s):
    kept = np.exp(-WINDOW_S / memory_s)
    shocks = random.normal(size=count) * np.sqrt(1 - kept**2)
    return signal.lfilter([1], [1, -kept], shocks, zi=[kept * random.normal()])[0]
