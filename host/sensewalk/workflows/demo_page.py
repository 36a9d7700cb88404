"""The page in which `demo` ends."""

import math
from dataclasses import replace
from pathlib import Path

import pandas as pd

from sensewalk.formats.read import read_recording
from sensewalk.kit.transfer import SyncedSession
from sensewalk.learning.synthetic_motion import ACTIVITIES, POSITIONS
from sensewalk.measures import MEASURES
from sensewalk.recording import Recording
from sensewalk.report.page import Page
from sensewalk.report.route_map import route_figure
from sensewalk.report.session_figure import session_figure
from sensewalk.study.folder import Study
from sensewalk.study.quality import qualities
from sensewalk.study.sessions import named_session
from sensewalk.study.sheets.labels import held_spans
from sensewalk.workflows.fuse import fuse
from sensewalk.workflows.report import report_sessions

LATE_S = 0.25  # a log's times count from its first stored sample, which may come this late

_SCORED = {"activity": ACTIVITIES, "position": POSITIONS}  # the labels that the demo's models can give


def write_demo_page(
    study: Study,
    walk: Recording,
    synced: list[SyncedSession],
    windows: dict[str, pd.DataFrame],
    paragraphs: list[str],
) -> Path:
    """`walk` was replayed. The wearable's session is the first of `synced`, and logged the `windows`."""
    worn, *carried = synced
    page = Page("sensewalk demo", "Flashed, classified on the device, and synced over a serial port.")
    for sentence in _scores(windows["motion"], walk):
        page.callout(sentence)
    for text in paragraphs:
        page.paragraph(text)
    explorer = report_sessions(study.folder).path.relative_to(study.folder)
    page.links({"Open the walk explorer": explorer.as_posix()})
    page.section("The wearable")
    stored = replace(read_recording(worn.path, quiet=True), marks=walk.marks)
    [quality] = qualities(study, [named_session(study, worn.path.stem)]).values()
    page.figure(
        session_figure(stored, windows, quality),
        "The stored signals, and the labels that the device gave as it recorded."
        + " A pale band is the true label." * any(mark.kind in _SCORED for mark in walk.marks),
    )
    for session in carried:
        _add_route(page, study, session)
    return page.write(study.folder / "report.html")


def _scores(logged: pd.DataFrame, walk: Recording) -> list[str]:
    """How often the device gave the true label, in the windows that lie within one. Unknown is wrong."""
    sentences = []
    for kind, labels in _SCORED.items():
        true = pd.Series(None, logged.index, object)
        for start_s, end_s, label in held_spans((m for m in walk.marks if m.kind == kind), math.inf):
            true[(logged["start_s"] >= start_s - LATE_S) & (logged["end_s"] <= end_s + LATE_S)] = label
        if count := true.isin(labels).sum():
            right, others = (logged[kind] == true)[true.isin(labels)].sum(), true.count() - count
            sentences.append(
                f"On this walk the device gave the true {kind} in {right:,} of the {count:,} windows "
                f"that have one ({right / count:.0%})."
                + f" Another {others:,} have a label that the model cannot give."
                * bool(others)
            )
    return sentences


def _add_route(page: Page, study: Study, carried: SyncedSession) -> None:
    fused = fuse(study.folder, keep_excluded=True).windows
    fused = fused[fused["participant"] == carried.participant]
    page.section("The route")
    figure = route_figure(fused["lon"], fused["lat"], fused["sound_level_db"], label="Sound level (dB)")
    page.figure(figure, "The backpack's places and sound levels, in 5 s windows on the wearable's timeline.")
    means = fused.groupby("activity", as_index=False)[["speed_ms", "dust_ugm3", "illuminance_lx"]].mean()
    means = means.rename(columns=lambda name: MEASURES[name].label)
    page.table(means, "The backpack's measurements, for each activity that the wearable detected.")
