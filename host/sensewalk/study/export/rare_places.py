"""Hides the places that few people walked. A street that one person took alone may lead to their home."""

from collections import defaultdict

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.spatial import KDTree

from sensewalk.geo.places import local_metres
from sensewalk.measures import Measures
from sensewalk.study.export.sharing import Sharing
from sensewalk.study.folder import Study
from sensewalk.study.fusion import Timeline, load_timelines
from sensewalk.study.fusion.timeline import SURVEY_STOP

FEWEST_WALKERS = 5
NEAR_M = 25

_POSITION = ["lon", "lat"]


def route_by_second(timeline: Timeline) -> pd.DataFrame:
    """`lon` and `lat`, matched where they can be, with `is_matched`, `segment_id` and `is_on_the_way`."""
    seconds = timeline.seconds
    matched = [seconds.get(name, np.full(len(timeline), np.nan)) for name in ("matched_lon", "matched_lat")]
    is_matched = np.isfinite(matched[0] + seconds["lon"])
    lon, lat = np.where(is_matched, matched, [seconds["lon"], seconds["lat"]])
    columns = {
        "lon": lon,
        "lat": lat,
        "is_matched": is_matched,
        "segment_id": pd.Series(np.where(is_matched, seconds.get("segment_id", ""), ""), dtype="str"),
        "is_on_the_way": np.isin(seconds["excluded"], ["", SURVEY_STOP]),
    }
    return pd.DataFrame(columns).replace({"segment_id": {"": np.nan}})


class RarePlaces:
    """`walked` has the `participant`, `lon`, `lat` and `segment_id` of each second of all walks."""

    def __init__(self, walked: pd.DataFrame) -> None:
        self._walked = walked[["participant", *_POSITION]]
        self._walkers = walked.groupby("segment_id")["participant"].nunique()

    def hold(self, table: pd.DataFrame) -> NDArray[np.bool_]:
        """Which rows lie on a segment, or at a position, that has too few walkers."""
        segment = table.get("segment_id", pd.Series(np.nan, table.index))
        on_rare_segment = segment.notna() & ~(segment.map(self._walkers) >= FEWEST_WALKERS)
        return np.asarray(on_rare_segment | _is_lonely(table, self._walked))

    def hidden_in(self, table: pd.DataFrame, measures: Measures) -> pd.DataFrame:
        """Windows or seconds, as if privacy zones covered these places."""
        # A heading and a speed would lead on from the last place that is shown.
        telling = [*_POSITION, "heading_deg", "segment_id"]
        telling += [str(name) for name in table if measures[str(name)].reveals_position]
        telling += [str(name) for name in table if measures[str(name)].goes_with in telling]
        table = table.copy()
        table.loc[self.hold(table), table.columns.intersection(telling)] = np.nan
        return table

    def hidden_in_reports(self, reports: pd.DataFrame) -> pd.DataFrame:
        """Others who made a report at a place count as its walkers."""
        reports = reports.copy()
        if len(reports):
            telling = reports.columns.intersection([*_POSITION, "located_by", "place"]).tolist()
            visited = pd.concat([self._walked, reports[self._walked.columns]])
            reports.loc[_is_lonely(reports, visited), telling] = np.nan
        return reports


def hide_rare_places(study: Study, sharing: Sharing) -> RarePlaces:
    """Find them, and tell `sharing` in which seconds a session's recording may show its position."""
    walks = []
    for timeline in load_timelines(study, warnings=[]):
        route = route_by_second(timeline).assign(participant=sharing.participant(timeline.walk.participant))
        walks.append((timeline.walk, timeline.first_second, route))
    nobody = pd.DataFrame(columns=["participant", *_POSITION, "segment_id", "is_on_the_way"])
    seconds = pd.concat([route for _, _, route in walks] or [nobody], ignore_index=True)
    rare = RarePlaces(seconds[seconds["is_on_the_way"].astype(bool)])
    is_shown = seconds["lon"].notna().to_numpy() & ~rare.hold(seconds)
    shown, first_row = defaultdict(list), 0
    for walk, first_second, route in walks:
        for session in walk.sessions:
            shown[session.id].append(first_second + np.flatnonzero(is_shown[first_row:][: len(route)]))
        first_row += len(route)
    sharing.shown_seconds = {name: np.concatenate(parts) for name, parts in shown.items()}
    return rare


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
