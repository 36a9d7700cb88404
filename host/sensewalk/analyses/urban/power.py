"""`sensewalk power`: how many walkers a study needs."""

from functools import partial

import pandas as pd

from sensewalk.analyses.urban.simulation import Plan, claims
from sensewalk.errors import InputError
from sensewalk.support.arguments import OneOrMore, several
from sensewalk.support.parallel import parallel_map


def power(
    walkers: OneOrMore[int] = (10, 20, 40),
    *,
    effect_points: float = 4,
    hot_spot_points: float = 20,
    hot_spot_m: float = 60,
    response_points: float = 0,
    events: float = 6,
    stretch_points: float = 0,
    route_m: float = 1300,
    both_ways: bool = False,
    aroused_share: float = 0.5,
    studies: int = 200,
) -> pd.DataFrame:
    """Simulate how often `analyze_arousal` and `analyze_events` would find effects of given sizes.

    Parameters
    ----------
    walkers : int or list of int
        The numbers of walkers with usable signals to try.
    effect_points : float
        Percentage points of aroused windows, for one standard deviation of a feature.
    hot_spot_points : float
        Percentage points of further arousal at a hot spot.
    hot_spot_m : float
        The hot spot's length in metres.
    response_points : float
        Percentage points of further arousal for 15 s after each event.
    events : float
        The mean number of events in a walk.
    stretch_points : float
        Percentage points of further arousal on one of ten equal stretches.
    route_m : float
        The route's length in metres.
    both_ways : bool
        Half of the walkers go the other way.
    aroused_share : float
        The share of all windows that are aroused, from 0 to 1.
    studies : int
        How many studies to simulate for each number of walkers.

    Returns
    -------
    DataFrame
        A row for each number of walkers. `planted_effect`, `planted_hot_spot`, `planted_response` and
        `planted_stretch` are the power. `any_effect` and the like count every claim of their kind, so with
        all sizes at 0 they are the rates of false claims.

    Examples
    --------
    >>> sw.power(8, route_m=300, studies=2)["walkers"].tolist()
    [8]
    """
    walkers = several(walkers)
    most_points = round(99 - 100 * aroused_share)
    limits = [
        *(("The number of walkers", count, 2, 500) for count in walkers),
        ("The effect", effect_points, -25, 25),
        ("The aroused share", aroused_share, 0.01, 0.9),
        ("The hot spot", hot_spot_points, 0, most_points),
        ("The response", response_points, 0, most_points),
        ("The stretch's difference", stretch_points, 0, most_points),
        ("The number of events", events, 1, 100),
        ("The route's length", route_m, 300, 20_000),
        ("The hot spot's length", hot_spot_m, 10, 300),
        ("The number of studies", studies, 1, 10_000),
    ]
    for name, value, least, most in limits:
        if not least <= value <= most:
            raise InputError(f"{name} must be from {least} to {most}.")
    rows = []
    for count in walkers:
        plan = Plan(
            count,
            route_m,
            both_ways,
            aroused_share,
            effect_points,
            hot_spot_points,
            hot_spot_m=hot_spot_m,
            events=events,
            response_points=response_points,
            stretch_points=stretch_points,
        )
        simulate = partial(claims, plan)
        results = parallel_map(simulate, range(studies), f"Simulating studies of {count} walkers")
        rows.append({"walkers": count, **pd.DataFrame(results).mean()})
    return pd.DataFrame(rows)
