"""`sensewalk activity`: steps, cadence, ENMO, MAD, minutes by intensity and bouts, for single recordings."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sensewalk.errors import InputError
from sensewalk.formats.output import check_tables, write_table
from sensewalk.formats.read import RecordingLike, read_recording
from sensewalk.formats.source import name_of
from sensewalk.measures import MEASURES
from sensewalk.signals.activity.intensity import EPOCH_S
from sensewalk.signals.activity.summary import summarise
from sensewalk.study.fusion import route
from sensewalk.study.fusion.activity_tables import activity_table
from sensewalk.study.fusion.computed import SessionSignals, motion
from sensewalk.study.fusion.windows import summarised
from sensewalk.support.arguments import OneOrMore, several
from sensewalk.support.files import StrPath
from sensewalk.support.parallel import parallel_map
from sensewalk.support.progress import log
from sensewalk.support.results import Result
from sensewalk.workflows.classify import position_facts

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_OF_EPOCHS = ("position", "activity", "steps", "cadence_spm", "enmo_mg", "mad_mg", "activity_intensity")


@dataclass(frozen=True)
class Activity(Result):
    """The physical activity in some recordings.

    Attributes
    ----------
    summary
        A row for each recording, with its steps, cadence, ENMO, MAD, minutes by intensity and bouts.
    epochs
        A row for every 5 s of each recording.
    warnings
        What is doubtful, such as a detected position that disagrees with the given one.

    Examples
    --------
    >>> len(sw.activity("wrist.csv").summary)
    1
    """

    summary: pd.DataFrame
    epochs: pd.DataFrame
    warnings: list[str]

    def plot(self) -> "Figure":
        """Draw each recording's ENMO and cadence over time."""
        from sensewalk.report.figures import styled_figure  # matplotlib is slow to import

        with styled_figure(4) as figure:
            above, below = figure.subplots(2, sharex=True)
            for axes, name in ((above, "enmo_mg"), (below, "cadence_spm")):
                for file, own in self.epochs.groupby("file", sort=False):
                    axes.plot(own["start_s"] / 60, own[name], drawstyle="steps-post", label=file)
                axes.set_ylabel(MEASURES[name].label)
            below.set_xlabel("time (min)")
            above.legend()
        return figure


def activity(
    files: OneOrMore[RecordingLike],
    *,
    position: str | None = None,
    output: StrPath | None = None,
    epochs: StrPath | None = None,
) -> Activity:
    """Measure the physical activity in some recordings, by the same rules as `fuse` uses for a study.

    Parameters
    ----------
    files
        One or more paths, Recordings or DataFrames with acceleration. Rides are found in those with a track.
    position
        Where the device was worn, such as "wrist" or "hip", which decides the cut points for intensity. The
        default is the position that the recording states, or else the detected one.
    output
        A CSV or Parquet file for the summary.
    epochs
        A CSV or Parquet file for the 5 s epochs.

    Returns
    -------
    Activity
        The summary and the epochs, as DataFrames.

    Examples
    --------
    >>> summary = sw.activity("wrist.csv", position="wrist").summary
    >>> summary["cut_points"][0].startswith("ENMO 44.8, 100.6 and 428.8 mg")
    True
    """
    files = several(files)
    check_tables(files, output, epochs)
    measure = partial(_measured, position_facts(position, "motion"))
    rows, tables, notes = zip(*parallel_map(measure, files, "Measuring activity"), strict=True)
    found = Activity(
        activity_table(rows, ["file"]),
        pd.concat(tables, ignore_index=True),
        [note for own in notes for note in own],
    )
    for warning in found.warnings:
        log.warning("%s", warning)
    for table, path in ((found.summary, output), (found.epochs, epochs)):
        if path is not None:
            write_table(table, path)
    return found


def _measured(
    facts: dict[str, str | None], file: RecordingLike
) -> tuple[dict[str, Any], pd.DataFrame, list[str]]:
    recording = read_recording(file)
    recording.stream("acceleration")  # says so if there is none
    count = math.floor(recording.duration_s) + 1
    signals = SessionSignals(replace(recording, provenance=recording.provenance | facts), {}, 0, count)
    seconds, notes = motion.from_session(signals), signals.notes
    if "activity" not in seconds:
        raise InputError(
            notes[0]
            if notes
            else f"{recording.source} is too short: it has no 4 s of acceleration without a gap."
        )
    if track := recording.streams.get("location"):
        places = route.places(track.time_s, track.values[:, :2], count)
        seconds["activity"] = motion.with_rides(seconds, places["lon"], places["lat"])
    seconds |= motion.from_walk(seconds)

    start_s = np.arange(0, count, EPOCH_S, dtype=float)
    edges_s = np.array([start_s, np.minimum(start_s + EPOCH_S, count)])
    columns = {"file": name_of(file), "start_s": edges_s[0], "end_s": edges_s[1]}
    for name in _OF_EPOCHS:
        columns |= summarised(MEASURES[name], seconds, edges_s)
    table = pd.DataFrame(columns).replace("", None).astype({"steps": "Int64"}).round(2)
    return {"file": name_of(file)} | summarise(seconds, np.full(count, True)), table, notes
