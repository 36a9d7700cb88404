"""What happened on a walk, and when: checkpoints, marks and self-reports."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from sensewalk.recording import EVENT, Mark, Recording
from sensewalk.report.session_figure import LANE_KINDS
from sensewalk.study.fusion import route
from sensewalk.study.fusion.checkpoints import Checkpoint, Visit, marked_visits, route_taken
from sensewalk.study.fusion.seconds import texts
from sensewalk.study.fusion.self_report_table import ABOUT
from sensewalk.study.fusion.sheets import Answers
from sensewalk.study.sheets.labels import RATING

VISIT, MARK, REPORT = "Checkpoint", "Mark", "Self-report"


@dataclass(frozen=True)
class Event:
    time_s: float  # from the walk's start
    kind: str
    text: str
    lon_lat: tuple[float, ...] | None = None  # None for where the track is at that time, and () for nowhere


def passed_checkpoints(recording: Recording, routes: dict[str, list[Checkpoint]]) -> list[tuple[str, float]]:
    """The name and time of each checkpoint on a session's track."""
    if not routes or not (location := recording.streams.get("location")):
        return []
    count = math.floor(recording.duration_s) + 1
    lon, lat = route.places(location.time_s, location.values[:, :2], count).values()
    stopped = route.movement(lon, lat, texts(count))[2]
    return [(visit.name, float(visit.time_s)) for visit in route_taken(routes, lon, lat, stopped)[1]]


def walk_events(
    marks: list[Mark], passed: list[Visit], answers: list[Answers], reports: list[dict[str, Any]]
) -> list[Event]:
    """In time order. As in `fuse`, checkpoints that were marked replace those that the track `passed`.

    `marks` are those of all the walk's devices, and `reports` its rows of the table of self-reports.
    """
    once = {(round(mark.time_s), mark.kind, mark.text): mark for mark in marks if mark.text}
    marks = sorted(once.values(), key=lambda mark: mark.time_s)
    visits = marked_visits(marks) or passed
    events = [Event(visit.time_s, VISIT, visit.name) for visit in visits]
    rated: dict[float, dict[str, Any]] = defaultdict(dict)
    for mark in marks:
        is_visit = any(own in visits for own in marked_visits([mark]))
        if mark.kind.startswith(RATING):
            rated[mark.time_s][mark.kind] = mark.text
        elif mark.kind not in LANE_KINDS and not is_visit:
            events.append(Event(mark.time_s, MARK, f"{mark.kind}: " * (mark.kind != EVENT) + mark.text))
    visited_s = {visit.name.casefold(): visit.time_s for visit in visits}
    for each in answers:
        if (time_s := visited_s.get(each.checkpoint.casefold())) is not None:
            rated[time_s] |= each.ratings
    events += [Event(time_s, REPORT, _answers_text(given)) for time_s, given in rated.items() if given]
    for report in reports:
        lon_lat = (report["lon"], report["lat"]) if pd.notna(report["lon"]) else ()
        events.append(Event(report["time_s"], REPORT, _answers_text(report), lon_lat))
    return sorted(events, key=lambda event: event.time_s)


def _answers_text(answers: Mapping[str, Any]) -> str:
    return ", ".join(
        f"{question.replace('_', ' ')}: {f'{round(answer, 2):g}' if isinstance(answer, float) else answer}"
        for question, answer in answers.items()
        if question not in ABOUT and pd.notna(answer)
    )
