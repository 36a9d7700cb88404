"""A study's self-reports as one table, each with its walk and its position."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from sensewalk.formats.tables.layout import column_key
from sensewalk.study.folder import Study
from sensewalk.study.fusion.timeline import Timeline, load_timelines
from sensewalk.study.self_reports import read_self_reports
from sensewalk.study.sessions import list_sessions

# The columns that stand before the answers, with their units and meanings.
ABOUT = {
    "participant": ("", "Who answered"),
    "session": ("", "The walk, as it is named in the windows; empty if the report falls in none"),
    "time_s": ("s", "When the report was made, from that session's start"),
    "time_utc": ("UTC", "When the report was made"),
    "lon": ("°", "Longitude, WGS 84; empty with no fix or in a privacy zone"),
    "lat": ("°", "Latitude, WGS 84; empty with no fix or in a privacy zone"),
    "located_by": ("", "'report' if the report gave its own position, or 'track' if the walk did"),
    "place": ("", "The name of the place, if the report gave one"),
}


class SelfReportTable:
    """Give it each timeline in turn, and then ask for the table."""

    def __init__(self, study: Study) -> None:
        self.reports = read_self_reports(study)
        self._has_zones = bool(study.settings.privacy_zones)
        self._on_walks: list[pd.DataFrame] = []
        self._maybe_in_zone: list[int] = []

    @classmethod
    def of(cls, study: Study) -> "SelfReportTable":
        made = cls(study)
        if len(made.reports) and list_sessions(study, quiet=True):
            for timeline in load_timelines(study, warnings=[]):
                made.add(timeline)
        return made

    def add(self, timeline: Timeline) -> None:
        if not timeline.self_reports:
            return
        about = timeline.self_reports.about
        second = about["time_s"].to_numpy().astype(int).clip(0, len(timeline) - 1)
        on_walk = {
            "session": timeline.walk.id,
            "time_s": (about["unix_s"] - timeline.walk.span_s[0]).round(3),
        }
        position = {name: timeline.seconds[name][second] for name in ("lon", "lat")}
        # A track has no position in a zone, nor where it lost its fix, as it does inside a home.
        has_track = any("location" in session.raw.streams for session in timeline.walk.sessions)
        if self._has_zones and has_track:
            self._maybe_in_zone += list(about.index[about["lon"].isna() & np.isnan(position["lon"])])
        self._on_walks.append(pd.DataFrame(on_walk | position))

    def table(self) -> pd.DataFrame:
        """The columns of `ABOUT`, and then one for each question."""
        about = self.reports.about
        on_walks = pd.concat(self._on_walks or [pd.DataFrame()]).reindex(about.index, columns=list(ABOUT))
        from_track = about["lon"].isna() & ~about["is_hidden"].astype(bool) & on_walks["lon"].notna()
        located_by = np.select([about["lon"].notna(), from_track], ["report", "track"], "")
        columns = {
            "participant": about["participant"],
            "session": on_walks["session"].astype("str"),
            "time_s": on_walks["time_s"],
            "time_utc": pd.to_datetime(about["unix_s"], unit="s", utc=True),
            **{name: about[name].mask(from_track, on_walks[name]) for name in ("lon", "lat")},
            "located_by": pd.Series(located_by, dtype="str").replace("", np.nan),
            "place": about["place"].mask(about.index.isin(self._maybe_in_zone)),
        }
        answers = self.reports.answers.rename(columns=lambda name: f"{name}_noted" if name in ABOUT else name)
        return pd.concat([pd.DataFrame(columns), answers], axis=1)


def placed_by_reports(timeline: Timeline, question: str | None, window_s: float) -> Timeline:
    """For a map of the answers to `question`: a walk with no track takes its positions from the reports."""
    reports = timeline.self_reports
    if not reports or column_key(question or "") not in reports.answers:
        return timeline
    if np.isfinite(timeline.seconds["lon"]).any():
        return timeline
    lon_lat = np.full((2, len(timeline)), np.nan)
    for time_s, *place in reports.about[["time_s", "lon", "lat"]].dropna().to_numpy():
        last = min(int(time_s), len(timeline) - 1)
        lon_lat[:, max(last - math.ceil(2 * window_s), 0) : last + 1] = np.reshape(place, (2, 1))
    return replace(timeline, seconds=timeline.seconds | {"lon": lon_lat[0], "lat": lon_lat[1]})
