"""One pass over a study's walks, which gathers all that the paper's files are made from."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from sensewalk.analyses.urban.windows import DEFAULT_WINDOW_S
from sensewalk.errors import StudyError
from sensewalk.study.export.self_reports import shared_self_reports
from sensewalk.study.export.sharing import Sharing
from sensewalk.study.export.tables import Meanings
from sensewalk.study.export.windows import exported_windows, with_codes
from sensewalk.study.folder import Study
from sensewalk.study.fusion import Timeline, route
from sensewalk.study.fusion.self_report_table import SelfReportTable
from sensewalk.study.fusion.timeline import SURVEY_STOP
from sensewalk.study.sessions import Session


@dataclass(frozen=True)
class Walks:
    """Participants and sessions are named as the export names them, except in `sessions`.

    `seconds` has a row for each second from a walk's first step to its last: `participant`, `session`,
    `window` (its row in `windows`), `lon` and `lat` (matched where they can be), `is_matched`, `segment_id`
    and `moving_speed_ms`.
    """

    windows: pd.DataFrame
    window_meanings: Meanings
    seconds: pd.DataFrame
    self_reports: pd.DataFrame
    report_meanings: Meanings
    environment: list[str]
    sessions: list[Session]  # those that are part of a walk

    def has(self, column: str) -> bool:
        """Whether any window has a value for it."""
        return column in self.windows and bool(self.windows[column].notna().any())


def gather(study: Study, sharing: Sharing) -> Walks:
    of_walks, environment, sessions, names = [], dict[str, None](), dict[str, Session](), set[str]()

    def add(timeline: Timeline) -> None:
        of_walks.append(_on_the_way(timeline))
        environment.update(dict.fromkeys(timeline.environment))
        sessions.update({session.id: session for session in timeline.walk.sessions})
        names.update(timeline.typed.values(), *(session.raw.streams for session in timeline.walk.sessions))

    reports = SelfReportTable(study)
    windows, meanings = exported_windows(study, sharing, add, reports)
    if windows.empty:
        raise StudyError(f"No walk in {study.folder} has a window. `sensewalk status` says why.")
    sharing.check_names(names)
    numbered = windows[["session", "elapsed_s"]].astype({"elapsed_s": float}).reset_index(names="window")
    seconds = pd.concat((with_codes(each, sharing) for each in of_walks), ignore_index=True)
    seconds = seconds.merge(numbered, on=["session", "elapsed_s"]).sort_values("window", kind="stable")
    return Walks(
        windows,
        meanings,
        seconds.drop(columns="elapsed_s").reset_index(drop=True),
        *shared_self_reports(study, sharing, reports.table()),
        [name for name in environment if name in windows],
        list(sessions.values()),
    )


def _on_the_way(timeline: Timeline) -> pd.DataFrame:
    seconds, count = timeline.seconds, len(timeline)
    matched = [seconds.get(name, np.full(count, np.nan)) for name in ("matched_lon", "matched_lat")]
    is_matched = np.isfinite(matched[0] + seconds["lon"])
    lon, lat = np.where(is_matched, matched, [seconds["lon"], seconds["lat"]])
    # A receiver's sideways error lengthens a track, so the matched one gives the truer distance.
    speed_ms = route.movement(lon, lat, seconds["activity"])[0]
    columns = {
        "participant": pd.array([timeline.walk.participant] * count, "str"),
        "session": timeline.walk.id,
        "elapsed_s": (np.arange(count) - timeline.begins_s) // DEFAULT_WINDOW_S * DEFAULT_WINDOW_S,
        "lon": lon,
        "lat": lat,
        "is_matched": is_matched,
        "segment_id": pd.Series(np.where(is_matched, seconds.get("segment_id", ""), ""), dtype="str"),
        "moving_speed_ms": np.where(seconds["stopped"], np.nan, speed_ms),
    }
    table = pd.DataFrame(columns).replace({"segment_id": {"": np.nan}})
    return table[np.isin(seconds["excluded"], ["", SURVEY_STOP])]
