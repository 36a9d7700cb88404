"""`sensewalk fuse`: a study's walks as one table of windows."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from sensewalk.formats.output import check_tables, write_table
from sensewalk.measures import Measures
from sensewalk.study.export.zone_check import check_zones
from sensewalk.study.folder import Study
from sensewalk.study.fusion import Timeline, cut_windows, load_timelines
from sensewalk.study.fusion.activity_tables import ActivityTables
from sensewalk.study.fusion.walks import device_of
from sensewalk.study.sessions import survey
from sensewalk.study.withdrawal.guard import guard_withdrawals
from sensewalk.support.files import StrPath
from sensewalk.support.progress import log
from sensewalk.support.results import Records, Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class FusedWalk:
    participant: str | None
    session: str  # the walk's name in the windows
    devices: dict[str, str]  # by session, for each that is part of the walk
    start: datetime | None
    duration_s: float
    clock_uncertainty_s: float
    is_clock_measured: bool
    checkpoints: int


@dataclass(frozen=True)
class Fused(Result):
    windows: pd.DataFrame
    walks: Records[FusedWalk]
    environment: list[str]  #: the columns that describe the place
    excluded: dict[str, int]  #: windows by reason, whether they were kept or not
    warnings: list[str]
    output: Path | None
    activity_by_walk: pd.DataFrame
    activity_by_stretch: pd.DataFrame
    _measures: Measures = field(repr=False)

    def plot(self) -> "Figure":
        """Draw each walk's skin conductance responses, heart rate and surroundings over time."""
        from sensewalk.report.plots import time_panels

        names = [
            "scr_count",
            "heart_rate_bpm",
            *self.windows[self.environment].select_dtypes("number").columns[:4],
        ]
        titles = {name: self._measures[name].label for name in names}
        walks = self.windows["participant"].fillna("no ID") + ": " + self.windows["session"]
        return time_panels(self.windows.assign(session=walks), "start_s", titles, by="session")


def fuse(
    study: StrPath = ".",
    *,
    output: StrPath | None = None,
    by_walk: StrPath | None = None,
    by_stretch: StrPath | None = None,
    window_s: float = 5.0,
    lag_s: float = 0.0,
    keep_excluded: bool = False,
    as_published: bool = False,
    smoothing: bool = True,
) -> Fused:
    """Put each walk's recordings on one clock, cut them into windows, and join all the walks in one table.

    Parameters
    ----------
    study : path or Study
        The study's folder. The default is the current one.
    output : path, optional
        A .csv or .parquet file to write the table to.
    by_walk, by_stretch : path, optional
        Files for the tables of steps, ENMO, minutes by intensity and bouts.
    window_s : float
        The length of a window in seconds.
    lag_s : float
        Take the body's response this many seconds later than the surroundings.
    keep_excluded : bool
        Also keep survey stops and the time before and after the walk.
    as_published : bool
        Find skin conductance responses as Ojha et al. (2019) did, which also counts noise.
    smoothing : bool
        With `as_published`, use the paper's wavelet smoothing.

    Returns
    -------
    Fused
        `windows` is the table, and `environment` names its columns that describe the place. `plot()` draws
        the walks.

    Examples
    --------
    >>> windows = sw.fuse("river", window_s=10).windows
    >>> windows.groupby("participant")["sound_level_db"].median().round().tolist()
    [61.0, 61.0]
    """
    check_tables([study], output, by_walk, by_stretch)
    opened = Study(study)
    walks: Records[FusedWalk] = Records()
    environment: dict[str, None] = {}
    warnings: list[str] = []
    activity = ActivityTables(keep_excluded=keep_excluded)

    def timelines() -> Iterator[Timeline]:
        for each in load_timelines(opened, as_published=as_published, smoothing=smoothing, warnings=warnings):
            walks.append(_described(each))
            environment.update(dict.fromkeys(each.environment))
            activity.add(each)
            yield each

    tally: Counter[str] = Counter()
    with guard_withdrawals(opened, output, by_walk, by_stretch):
        if output is not None and opened.settings.privacy_zones:
            check_zones(opened, survey(opened)[0])
        windows = cut_windows(
            timelines(), window_s=window_s, lag_s=lag_s, keep_excluded=keep_excluded, tally=tally
        )
        for warning in warnings:
            log.warning("%s", warning)
        totals = activity.by_walk(), activity.by_stretch()
        for table, path in zip((windows, *totals), (output, by_walk, by_stretch), strict=True):
            if path is not None:
                opened.record_use(path, [walk.participant for walk in walks])
                write_table(table, path)
    excluded = dict(tally.most_common())
    written = Path(output) if output else None
    return Fused(windows, walks, list(environment), excluded, warnings, written, *totals, opened.measures)


def _described(timeline: Timeline) -> FusedWalk:
    walk = timeline.walk
    return FusedWalk(
        participant=walk.participant,
        session=walk.id,
        devices={session.id: device_of(session) for session in walk.sessions},
        start=walk.leading[0].start,
        duration_s=walk.span_s[1] - walk.span_s[0],
        clock_uncertainty_s=timeline.clock_uncertainty_s,
        is_clock_measured=timeline.is_clock_measured,
        checkpoints=len(timeline.visits),
    )
