"""One session on a page: its signals, with what the device made of them."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sensewalk.formats.window_table import UNKNOWN
from sensewalk.recording import EVENT, Recording
from sensewalk.report.page import Page
from sensewalk.report.route_map import route_figure
from sensewalk.report.session_figure import LANE_KINDS, session_figure, stream_title
from sensewalk.study.fusion.seconds import bridge_limit_s, interpolated
from sensewalk.support.words import counted

if TYPE_CHECKING:
    from sensewalk.geo.city_map import CityMap

_LABEL_KINDS = ("position", "activity")
_MOST_ROWS = 50
_MOST_UNFOLDED_ROWS = 8
_MOST_FIXES = 10_000


def add_session(
    page: Page,
    recording: Recording,
    windows: dict[str, pd.DataFrame],
    *,
    city: "CityMap | None" = None,
    with_route: bool = True,
) -> None:
    """`windows` holds what each of the device's models logged, by the model's name."""
    motion = windows.get("motion", pd.DataFrame())
    key_figures = {"Duration": _duration(recording.duration_s)}
    for kind in _LABEL_KINDS:
        if kind in motion and len(known := motion[kind][motion[kind] != UNKNOWN]):
            key_figures[f"Main {kind}"] = known.mode()[0]
    if "steps" in motion:
        key_figures["Steps"] = f"{motion['steps'].sum():,.0f}"
    key_figures["Gaps"] = str(_interruptions(recording))
    page.key_figures(key_figures)
    if set(recording.streams) != {"location"}:
        page.figure(session_figure(recording, windows), _caption(recording, windows))
    if with_route:
        _add_route(page, recording, city)
    if recording.notes:
        page.bullets(recording.notes)
    if "activity" in motion and len(motion):
        shares = motion["activity"].value_counts(normalize=True)
        table = pd.DataFrame(
            {"activity": shares.index, "share of windows": [f"{share:.0%}" for share in shares]}
        )
        page.table(table, f"From {len(motion):,} windows.")
    marks = [mark for mark in recording.marks if mark.kind not in LANE_KINDS]
    _add_rows(
        page, [{"time_s": mark.time_s, "kind": mark.kind, "mark": mark.text} for mark in marks], "marks"
    )
    _add_rows(page, [vars(gap) for gap in recording.gaps], "gaps, across which no window was made")
    page.paragraph(_provenance(recording.provenance))
    _add_sensors(page, recording.provenance.get("sensors", {}))


def _add_route(page: Page, recording: Recording, city: "CityMap | None") -> None:
    if not (location := recording.streams.get("location")):
        return
    every = slice(None, None, 1 + len(location) // _MOST_FIXES)
    time_s, (lon, lat) = location.time_s[every], location.values[every, :2].T
    if not np.isfinite(lon).any():
        page.paragraph("There is no route to draw: the receiver had no fix outside the privacy zones.")
    elif sound := recording.streams.get("sound_level"):
        level_db = sound.values.reshape(len(sound), -1)[:, 0]
        level_db = interpolated(time_s, sound.time_s, level_db, bridge_limit_s(sound.time_s))
        figure = route_figure(lon, lat, level_db, label="Sound level (dB)", city=city)
        page.figure(figure, "The route, coloured by sound level. North is up.")
    else:
        page.figure(route_figure(lon, lat, city=city), "The route. North is up.")


def _add_rows(page: Page, rows: list[dict[str, Any]], what: str) -> None:
    if rows:
        shown = f"The first {_MOST_ROWS} of {len(rows):,}" if len(rows) > _MOST_ROWS else "The"
        folded = f"{len(rows):,} {what.partition(',')[0]}" if len(rows) > _MOST_UNFOLDED_ROWS else ""
        page.table(pd.DataFrame(rows[:_MOST_ROWS]), f"{shown} {what}.", folded=folded)


def _interruptions(recording: Recording) -> int:
    """Gaps that overlap count once: a power cut leaves one in every stream."""
    count, until_s = 0, -np.inf
    for gap in sorted(recording.gaps, key=lambda gap: gap.start_s):
        count += bool(gap.start_s > until_s)
        until_s = max(until_s, gap.end_s)
    return count


def _duration(seconds: float) -> str:
    return f"{seconds / 60:.1f} min" if seconds >= 120 else f"{seconds:.0f} s"


def _caption(recording: Recording, windows: dict[str, pd.DataFrame]) -> str:
    caption = "The stored signals" + (
        ", and the labels that the device gave as it recorded." if windows else "."
    )
    if any(mark.kind in _LABEL_KINDS for mark in recording.marks):
        caption += " A pale band is the true label."
    if any(mark.kind == EVENT for mark in recording.marks):
        caption += " Orange lines are events."
    return caption + (" Grey columns are gaps." if recording.gaps else "")


def _provenance(provenance: dict[str, Any]) -> str:
    if "device" not in provenance or "board" not in provenance:
        return f"Read as {provenance.get('format', 'a table')}."
    board = f"{'a simulated ' if provenance.get('simulated') else 'a '}{provenance['board']}"
    sentences = [f"Recorded by {provenance['device']}, {board}."]
    if models := provenance.get("models"):
        sentences.append(
            "Models: " + ", ".join(f"{name} {model_id}" for name, model_id in models.items()) + "."
        )
    if uncertainty_s := provenance.get("clock_uncertainty_s"):
        sentences.append(f"Times are within {uncertainty_s:.3f} s of the clock that they were tied to.")
    return " ".join(sentences)


def _add_sensors(page: Page, sensors: dict[str, dict[str, Any]]) -> None:
    rows = [
        (stream_title(name), f"{sensor['delivered_rate_hz']:.1f}", sensor["errors"], sensor["bridged"])
        for name, sensor in sensors.items()
        if sensor["samples"]
    ]
    if rows:
        table = pd.DataFrame(rows, columns=["sensor", "delivered (Hz)", "errors", "short holes bridged"])
        page.table(table, folded=f"The sensors: {counted(table['errors'].sum(), 'error')}")
