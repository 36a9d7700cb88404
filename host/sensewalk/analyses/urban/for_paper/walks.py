"""One pass over a study's walks, which gathers all that the paper's files are made from."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from sensewalk.analyses.urban.windows import DEFAULT_WINDOW_S
from sensewalk.errors import StudyError
from sensewalk.measures import Measures
from sensewalk.study.export.rare_places import FEWEST_WALKERS, RarePlaces, route_by_second
from sensewalk.study.export.self_reports import shared_self_reports
from sensewalk.study.export.sharing import Sharing
from sensewalk.study.export.tables import Meanings
from sensewalk.study.export.windows import exported_windows, with_codes
from sensewalk.study.folder import Study
from sensewalk.study.fusion import Timeline, route
from sensewalk.study.fusion.self_report_table import SelfReportTable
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


def without_rare_places(walks: Walks, measures: Measures) -> Walks:
    """The walks as if privacy zones covered each segment and each other place that has too few walkers."""
    rare = RarePlaces(walks.seconds)
    windows, seconds = (rare.hidden_in(table, measures) for table in (walks.windows, walks.seconds))
    for name in windows.columns.intersection(["checkpoint", "stretch"]):
        passed = windows.groupby(name)["participant"].transform("nunique")
        windows[name] = windows[name].mask(passed < FEWEST_WALKERS)
    return replace(
        walks, windows=windows, seconds=seconds, self_reports=rare.hidden_in_reports(walks.self_reports)
    )


def _on_the_way(timeline: Timeline) -> pd.DataFrame:
    seconds, count, table = timeline.seconds, len(timeline), route_by_second(timeline)
    # A receiver's sideways error lengthens a track, so the matched one gives the truer distance.
    speed_ms = route.movement(table["lon"].to_numpy(), table["lat"].to_numpy(), seconds["activity"])[0]
    table = table.assign(
        participant=pd.array([timeline.walk.participant] * count, "str"),
        session=timeline.walk.id,
        elapsed_s=(np.arange(count) - timeline.begins_s) // DEFAULT_WINDOW_S * DEFAULT_WINDOW_S,
        moving_speed_ms=np.where(seconds["stopped"], np.nan, speed_ms),
    )
    return table[table.pop("is_on_the_way")]
