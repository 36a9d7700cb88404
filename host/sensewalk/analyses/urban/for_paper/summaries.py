"""What was walked and measured, by participant and by stretch."""

import numpy as np
import pandas as pd

from sensewalk.analyses.urban.for_paper.walks import Walks
from sensewalk.analyses.urban.windows import DEFAULT_WINDOW_S
from sensewalk.measures.averaging import group_means

COLUMNS = {
    "stretch": ("", "The stretch between two checkpoints; in a study with none, the street's name"),
    "walkers": ("count", "The people who walked it. The other columns are the means of their values"),
    "walks": ("count", "The number of walks"),
    "duration_min": ("min", "The time, less survey stops and the time before and after the walk"),
    "distance_m": (
        "m",
        "The distance along the route, matched to the map if there is one, where it is known",
    ),
    "speed_ms": ("m/s", "The mean speed while moving"),
    "steps": ("count", "Steps"),
    "laeq_db": ("dB", "The A-weighted equivalent sound level, LAeq"),
    "responses": ("count", "Skin conductance responses"),
    "responses_per_min": ("1/min", "Responses for each minute of usable skin conductance"),
    "moments": ("count", "Moments of arousal"),
    "heart_rate_bpm": ("bpm", "The mean heart rate"),
    "eda_usable_share": ("", "The share of the time with usable skin conductance, from 0 to 1"),
    "heart_usable_share": ("", "The share of the time with a heart rate"),
    "sound_usable_share": ("", "The share of the time with a sound level"),
    "position_usable_share": ("", "The share of the time with a position outside privacy zones"),
}

_COUNTS = {"steps": "steps", "responses": "scr_count", "moments": "moment_count"}
_MEANS = {"laeq_db": "sound_level_db", "heart_rate_bpm": "heart_rate_bpm"}
_SHARES = {"eda": "scr_count", "heart": "heart_rate_bpm", "sound": "sound_level_db", "position": "lon"}


def summaries(walks: Walks, shown: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The tables by name. The stretches are those of `shown`, the windows less any hidden places."""
    moving = walks.seconds.groupby("window")["moving_speed_ms"].agg(distance_m="sum", moving_s="count")
    measured = dict.fromkeys([*_COUNTS.values(), *_MEANS.values(), *_SHARES.values()])
    windows = walks.windows.reindex(columns=list(measured)).astype(float).join(moving)
    windows = windows.join(walks.windows[["participant", "session"]])
    windows = windows[(walks.windows["excluded"] == "") & windows["participant"].notna()]
    tables = {"by_participant": _totals(windows, ["participant"])}
    if column := next((name for name in ("stretch", "street_name") if walks.has(name)), None):
        windows = windows.assign(stretch=shown[column]).dropna(subset="stretch")
        visits = _totals(windows, ["participant", "stretch"])
        means = group_means(visits.drop(columns=["participant", "stretch", "walks"]), [visits["stretch"]])
        means.insert(0, "walkers", visits.groupby("stretch").size())
        in_order = means.reindex(pd.Index(windows["stretch"].unique(), name="stretch"))
        tables |= {"by_stretch": in_order.reset_index(), "by_participant_and_stretch": visits}
    return {name: table.round(3) for name, table in tables.items()}


def _totals(windows: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """What was not measured is empty, and never zero."""
    groups = windows.groupby(keys)
    window_min, known = DEFAULT_WINDOW_S / 60, groups.count()
    sums = groups[[*_COUNTS.values(), "distance_m", "moving_s"]].sum(min_count=1)
    means = group_means(windows[list(_MEANS.values())], [windows[key] for key in keys])
    columns = {
        "walks": groups["session"].nunique(),
        "duration_min": groups.size() * window_min,
        "distance_m": sums["distance_m"].where(known["lon"] > 0),
        "speed_ms": sums["distance_m"] / sums["moving_s"].replace(0, np.nan),
        "responses_per_min": sums["scr_count"] / (known["scr_count"] * window_min),
        **{name: sums[column].astype("Int64") for name, column in _COUNTS.items()},
        **{name: means[column] for name, column in _MEANS.items()},
        **{f"{name}_usable_share": known[column] / groups.size() for name, column in _SHARES.items()},
    }
    return pd.DataFrame(columns).filter(COLUMNS).reset_index()
