"""One walk's page: its text, and the plan by which its script draws the devices on one time axis."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from sensewalk.recording import Mark
from sensewalk.report.explorer.events import Event, walk_events
from sensewalk.report.explorer.files import SCRIPTS, page_text
from sensewalk.report.explorer.samples import Panel
from sensewalk.report.explorer.verdicts import WalkQuality, duration_text, reason_text, verdict_text
from sensewalk.study.folder import Study
from sensewalk.study.fusion.checkpoints import Visit
from sensewalk.study.fusion.sheets import Answers
from sensewalk.study.fusion.walks import Walk, begin_s, device_of, end_s
from sensewalk.study.quality import Quality
from sensewalk.study.session_pages import samples_of
from sensewalk.study.sessions import Session
from sensewalk.support.zones import zone_named

_OVERHANG_S = 1200  # a wearable's baseline is in the first view, but not the rest of its day


@dataclass(frozen=True)
class Shown:
    """A session, with what `session_facts` and `session_samples` say of it."""

    session: Session
    quality: Quality
    facts: dict[str, Any]


@dataclass(frozen=True)
class Surroundings:
    tiles: list[str]  # the scripts of the map
    credit: str  # or why there is no map under the route


def start_text(study: Study, walk: Walk) -> str:
    start = walk.leading[0].start
    return study.local_time(start).rpartition(":")[0] if start else "start unknown"


def events_of(
    walk: Walk, shown: list[Shown], answers: list[Answers], reports: list[dict[str, Any]]
) -> list[Event]:
    marks, passed = [], []
    for each in shown:
        offset_s = begin_s(each.session) - walk.span_s[0]
        marks += [Mark(time_s + offset_s, text, kind) for time_s, kind, text in each.facts["marks"]]
        passed.append([Visit(name, time_s + offset_s) for name, time_s in each.facts["passed"]])
    return walk_events(marks, max(passed, key=len), answers, reports)


def walk_page(
    study: Study,
    walk: Walk,
    quality: WalkQuality,
    shown: list[Shown],
    events: list[Event],
    surroundings: Surroundings,
    links: dict[str, str],
) -> str:
    first_s, last_s = walk.span_s
    clock, clock_note = _clock(study, walk)
    offsets_s = {each.session.id: begin_s(each.session) - first_s for each in shown}
    panels = [panel for each in shown for panel in _panels(each, offsets_s[each.session.id])]
    no_fix = [span for each in shown for span in _faults(each, "location", offsets_s[each.session.id])]
    times_s = [*offsets_s.values(), *(end_s(each) - first_s for each in walk.sessions)]
    times_s += [event.time_s for event in events]
    bounds_s = min(times_s), max(*times_s, min(times_s) + 1)
    plan = {
        "clock_ms": 1000 * clock.timestamp(),
        "bounds_s": bounds_s,
        "whole_s": [max(bounds_s[0], -_OVERHANG_S), min(bounds_s[1], last_s - first_s + _OVERHANG_S)],
        "sessions": [{"file": samples_of(name), "offset_s": at_s} for name, at_s in offsets_s.items()],
        "panels": panels,
        "events": [vars(event) for event in events],
        "no_fix": no_fix,
        "tiles": surroundings.tiles,
    }
    faults = [(*span, panel["title"]) for panel in panels for span in panel["faults"]]
    who = f"Walker {walk.participant}" if walk.participant else "No participant"
    return page_text(
        "walk.html",
        f"{who}, {start_text(study, walk)}",
        subtitle=f"{study.settings.name}. {duration_text(last_s - first_s)}. {clock_note}",
        links=links,
        quality=quality,
        plan=plan,
        events=events,
        faults=sorted(faults + [(*span, "Location") for span in no_fix]),
        sessions=[{"id": each.session.id, "device": device_of(each.session)} | each.facts for each in shown],
        has_track=any(each.facts["near"] for each in shown),
        has_receiver=any("location" in session.raw.streams for session in walk.sessions),
        credit=surroundings.credit,
        scripts=[*SCRIPTS, *map(samples_of, offsets_s), *surroundings.tiles],
        clock_text=lambda time_s: f"{clock + timedelta(seconds=time_s):%H:%M:%S}",
        duration_text=duration_text,
    )


def _clock(study: Study, walk: Walk) -> tuple[datetime, str]:
    """What a local clock read at the walk's start, as if it were UTC: the reader's own zone plays no part."""
    if not walk.leading[0].start:
        return datetime.fromtimestamp(0, UTC), "Times count from the start."
    zone = study.settings.time_zone
    local = datetime.fromtimestamp(walk.span_s[0], zone_named(zone))
    offset = f" (UTC{local:%z})" * (zone != "UTC")
    return local.replace(tzinfo=UTC), f"Times are in {zone}{offset}."


def _panels(shown: Shown, offset_s: float) -> list[Panel]:
    panels = []
    for number, panel in enumerate(shown.facts["panels"]):
        verdict = shown.quality.verdicts.get(panel.get("stream", ""))
        panels.append(
            panel
            | {
                "device": device_of(shown.session),
                "file": samples_of(shown.session.id),
                "number": number,
                "offset_s": offset_s,
                "faults": _faults(shown, panel.get("stream", ""), offset_s),
                "problem": verdict_text(verdict) if verdict and not verdict.is_good else "",
                "is_lost": bool(verdict and not verdict.usable_share),
            }
        )
    return panels


def _faults(shown: Shown, stream: str, offset_s: float) -> list[tuple[float, float, str]]:
    """Where the signal cannot be used. A gap that the recording explains replaces the verdict's bare one."""
    verdict = shown.quality.verdicts.get(stream)
    gaps = [(start_s, to_s, why) for name, start_s, to_s, why in shown.facts["gaps"] if name == stream]
    judged = [
        (start_s, to_s, why)
        for start_s, to_s, why in (verdict.unusable if verdict else [])
        if not any(gap[0] - 1 <= start_s and to_s <= gap[1] + 1 for gap in gaps)
    ]
    return sorted(
        (round(start_s + offset_s, 3), round(to_s + offset_s, 3), reason_text(why))
        for start_s, to_s, why in gaps + judged
    )
