"""`places join`."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from sensewalk.analyses.places.index import Index
from sensewalk.analyses.places.model import PreferenceModel, check_up_to_date, model_path
from sensewalk.analyses.places.walks import Track, land, owners
from sensewalk.analyses.places.workflows.study import public_images
from sensewalk.errors import InputError
from sensewalk.formats.output import check_tables, write_table
from sensewalk.study.folder import Study
from sensewalk.study.withdrawal.guard import guard_withdrawals
from sensewalk.study.withdrawal.walk_photos import unix_times
from sensewalk.support.files import StrPath
from sensewalk.support.progress import log
from sensewalk.support.results import Records, Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class JoinedWalk:
    session: str
    participant: str | None
    photos_by_time: int
    photos_by_position: int
    covered: float  # the share of its seconds that have a preference


@dataclass(frozen=True)
class Joined(Result):
    walks: Records[JoinedWalk]
    photos: pd.DataFrame  #: participant, session, time_s, file, preference, matched_by, distance_m

    def plot(self) -> "Figure":
        """Draw the predicted preference along each walk."""
        from sensewalk.report.plots import time_panels

        photos = self.photos.sort_values("time_s")
        return time_panels(photos, "time_s", {"preference": "Predicted rating"}, by="session")


def join(
    model: StrPath | None = None,
    *,
    study: StrPath = ".",
    clock_offset_s: float = 0.0,
    output: StrPath | None = None,
) -> Joined:
    """Put the indexed photos on the walks, and add `preference` to the fused windows.

    Parameters
    ----------
    model : path, optional
        One model for all the walks. By default, each walk takes its walker's own.
    study : path or Study
        The study's folder. The default is the current one.
    clock_offset_s : float
        Seconds to add to the cameras' clocks.
    output : path, optional
        A .csv or .parquet file to write the table to.

    Returns
    -------
    Joined
        The table of `photos`, and how much of each of the `walks` they cover. `plot()` draws the preference
        over time.

    Examples
    --------
    >>> len(sw.places.join("taste.onnx", study="river").walks)
    2
    """
    check_tables([model, Index(study).path], output)
    opened = Study(study)
    with guard_withdrawals(opened, output):
        return _join(opened, model, clock_offset_s, output)


def _join(study: Study, model: StrPath | None, clock_offset_s: float, output: StrPath | None) -> Joined:
    from sensewalk.study.fusion import load_timelines
    from sensewalk.study.fusion.walks import begin_s
    from sensewalk.study.session_windows import write_derived

    images = public_images(study).distinct()
    walks, tracks, first_seconds = [], [], []
    for timeline in load_timelines(study, warnings=[]):
        walks.append(timeline.walk)
        first_seconds.append(timeline.first_second)
        first_second = timeline.first_second if timeline.walk.leading[0].start else np.nan
        tracks.append(
            Track(
                timeline.walk.participant or "",
                first_second,
                timeline.seconds["lon"],
                timeline.seconds["lat"],
            )
        )
    table = images.table.assign(time_s=unix_times(images.table, study.settings.time_zone) + clock_offset_s)
    table["owner"] = owners(table, tracks)
    _warn_of_unowned(table, tracks)
    predicted = cache(lambda path: table.join(PreferenceModel(path).predict(images)))

    results, landed = [], []
    for walk, track, zero_s in zip(walks, tracks, first_seconds, strict=True):
        path = Path(model) if model else model_path(study, track.participant)
        if not model and not path.exists():
            log.warning("%s is left out: %s has no model.", walk.id, walk.participant or "its walker")
            continue
        check_up_to_date(path)
        photos, seconds = land(predicted(path), track)
        for session in walk.leading:
            start_s = seconds["second"] + (zero_s - begin_s(session))
            windows = seconds.drop(columns="second").assign(start_s=start_s, end_s=start_s + 1)
            write_derived(study, session, "places", windows)
        by_time = int((photos["matched_by"] == "time").sum())
        covered = len(seconds) / len(track.lon)
        results.append(JoinedWalk(walk.id, walk.participant, by_time, len(photos) - by_time, covered))
        time_s = photos.pop("second") + (zero_s - walk.span_s[0])
        where = pd.DataFrame({"participant": walk.participant, "session": walk.id, "time_s": time_s})
        landed.append(where.join(photos))
    if not results:
        raise InputError("No walker has a model. Run `sw.places.train(person=ID)`, or give a model for all.")
    photos = pd.concat(landed, ignore_index=True)
    if output:
        write_table(photos, output)
        study.record_use(output, photos["participant"])
    return Joined(Records(results), photos)


def _warn_of_unowned(images: pd.DataFrame, tracks: list[Track]) -> None:
    times_s = images["time_s"][images["lon"].isna() & (images["owner"] == "")].to_numpy()
    walking = sum(np.isfinite(track.second_of(times_s)) for track in tracks)
    if count := np.count_nonzero(np.asarray(walking) > 1):
        log.warning(
            "%d photos have no position and were taken while several people walked, so they are left out. "
            "Put each walker's photos in a folder named by their ID.",
            count,
        )
