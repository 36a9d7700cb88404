"""Hides the places that few people walked. A street that one person took alone may lead to their home."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.spatial import KDTree

from sensewalk.analyses.urban.for_paper.walks import Walks
from sensewalk.analyses.urban.hot_spots import FEWEST_WALKERS
from sensewalk.geo.places import local_metres
from sensewalk.measures import Measures

NEAR_M = 25

_POSITION = ["lon", "lat"]


def without_rare_places(walks: Walks, measures: Measures) -> Walks:
    """The walks as if privacy zones covered each segment and each other place that has too few walkers."""
    windows, seconds, reports = walks.windows.copy(), walks.seconds.copy(), walks.self_reports.copy()
    walkers = seconds.groupby("segment_id")["participant"].nunique()
    for table in (seconds, windows):
        segment = table.get("segment_id", pd.Series(np.nan, table.index))
        on_rare_segment = segment.notna() & ~(segment.map(walkers) >= FEWEST_WALKERS)
        # A heading and a speed would lead on from the last place that is shown.
        telling = [*_POSITION, "heading_deg", "segment_id"]
        telling += [str(name) for name in table if measures[str(name)].reveals_position]
        telling += [str(name) for name in table if measures[str(name)].goes_with in telling]
        is_rare = on_rare_segment | _is_lonely(table, walks.seconds)
        table.loc[is_rare, table.columns.intersection(telling)] = np.nan
    for name in windows.columns.intersection(["checkpoint", "stretch"]):
        passed = windows.groupby(name)["participant"].transform("nunique")
        windows[name] = windows[name].mask(passed < FEWEST_WALKERS)
    if len(reports):
        telling = reports.columns.intersection([*_POSITION, "located_by", "place"]).tolist()
        visited = pd.concat([each[["participant", *_POSITION]] for each in (walks.seconds, reports)])
        reports.loc[_is_lonely(reports, visited), telling] = np.nan
    return replace(walks, windows=windows, seconds=seconds, self_reports=reports)


def _is_lonely(table: pd.DataFrame, visited: pd.DataFrame) -> NDArray[np.bool_]:
    """Which rows have a position that too few people came near."""
    placed, passed = table["lon"].notna().to_numpy(), visited.dropna(subset=["lon", "participant"])
    if not placed.any():
        return np.zeros(len(table), bool)
    xy_m = local_metres(*np.vstack([table.loc[placed, _POSITION], passed[_POSITION]]).astype(float).T)
    asked_m, passed_m = np.split(xy_m, [placed.sum()])
    walkers = np.zeros(len(asked_m), int)
    for rows in passed.groupby("participant").indices.values():
        few = np.flatnonzero(walkers < FEWEST_WALKERS)
        walkers[few] += np.isfinite(
            KDTree(passed_m[rows]).query(asked_m[few], distance_upper_bound=NEAR_M)[0]
        )
    is_lonely = np.zeros(len(table), bool)
    is_lonely[placed] = walkers < FEWEST_WALKERS
    return is_lonely
