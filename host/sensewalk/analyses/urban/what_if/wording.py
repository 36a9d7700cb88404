"""What a model and its streets show, in sentences."""

from collections import Counter

import pandas as pd

from sensewalk.analyses.urban.what_if.model import PlaceModel, Score
from sensewalk.geo.city_map import CityMap
from sensewalk.support.words import counted

_MOST_STREETS = 3


def on_model(model: PlaceModel, left_out: dict[str, str]) -> list[str]:
    lines = [
        f"The model explains {model.outcome} by {', '.join(model.names)}, and by nothing else on a map.",
        _on_score(model.unseen_walkers, "walkers"),
        _on_score(model.unseen_streets, "streets"),
    ]
    return lines + [f"{name} was left out: {reason}." for name, reason in left_out.items()]


def _on_score(score: Score, what: str) -> str:
    return (
        f"On {score.groups} unseen {what}, it {'beats' if score.low > 0 else 'does not beat'} time and "
        f"effort alone: its gain is {100 * score.gain:.2f} % of their squared error (95 % interval "
        f"{100 * score.low:.2f} to {100 * score.high:.2f})."
    )


def on_plan(plan: CityMap) -> str:
    """A park that has no `kind` is taken for a building, which its author must be able to see."""
    counts = Counter(str(each.theme) for each in plan.features) + Counter(building=len(plan.buildings))
    kinds = ", ".join(f"{kind} ({count:,})" for kind, count in counts.items())
    return f"Going by its attributes, the plan adds: {kinds or 'nothing'}."


def on_streets(model: PlaceModel, streets: pd.DataFrame, *, is_change: bool) -> list[str]:
    known = streets.dropna(subset="difference")
    lower, higher = known[known["high"] < 0], known[known["low"] > 0]
    against = "before the change" if is_change else "at the study's usual place"
    lines = [
        f"Of {counted(len(known), 'street segment')}, {model.outcome} is predicted to be clearly lower than "
        f"{against} on {len(lower):,}, and clearly higher on {len(higher):,}."
    ]
    clear = pd.concat([lower, higher]).sort_values("difference", key=abs, ascending=False)
    lines += [
        f"- {row['street_name']}: up to {row['difference']:+.3g} {model.unit} (95 % interval "
        f"{row['low']:+.3g} to {row['high']:+.3g})"
        for _, row in clear[clear["street_name"] != ""]
        .drop_duplicates("street_name")
        .head(_MOST_STREETS)
        .iterrows()
    ]
    if is_change and not known["difference"].any():
        lines.append("The change alters none of the model's features on these streets.")
    if beyond := (known["beyond_study"] != "").sum():
        lines.append(f"On {beyond:,}, a feature lies beyond the range that the study saw; see beyond_study.")
    if unknown := len(streets) - len(known):
        lines.append(f"For {counted(unknown, 'more segment')}, the map does not give every feature.")
    return [
        *lines,
        "These are predictions from associations. They do not show that a change would cause them.",
    ]
