"""The report's part on moments of arousal: where each one was."""

from typing import TYPE_CHECKING

import pandas as pd
from matplotlib.figure import Figure

from sensewalk.analyses.urban.findings import Findings
from sensewalk.analyses.urban.report.answer_figures import MAP_SIZE_IN, MOST_VECTOR_POINTS
from sensewalk.report.figures import GREY, PALETTE, styled_figure
from sensewalk.report.page import Page
from sensewalk.report.route_map import draw_base_map
from sensewalk.support.words import counted

if TYPE_CHECKING:
    from sensewalk.geo.city_map import CityMap

_PLACE = ["x_m", "y_m"]


def add_moments(page: Page, findings: Findings) -> None:
    """Map the moments, if they are the outcome, and save the table of the windows that hold one."""
    windows = findings.windows
    if not windows.counts_moments or "x_m" not in windows.table:
        return
    placed = windows.usable.dropna(subset=_PLACE)
    moments = placed[placed["outcome"] > 0]
    if moments.empty:
        return
    hours = len(placed) * windows.window_s / 3600
    page.section("Moments of arousal")
    page.figure(
        _moment_map(placed, moments, findings.surroundings.city if findings.surroundings else None),
        f"{counted(round(moments['outcome'].sum()), 'moment')} of "
        f"{counted(moments['participant'].nunique(), 'walker')} in {hours:.1f} usable hours. Each is drawn "
        "at the start of its window. Moments also gather where people stay longer, so only the test for "
        "hot spots shows whether a place has more of them than expected. A moment does not show what "
        "caused it.",
        name="moments",
    )
    columns = ["participant", "walk", "elapsed_s", *(["lon", "lat"] if "lon" in moments else _PLACE)]
    page.attach("moments", moments.filter(columns).assign(moment_count=moments["outcome"]))


def _moment_map(placed: pd.DataFrame, moments: pd.DataFrame, city: "CityMap | None") -> Figure:
    with styled_figure(*MAP_SIZE_IN) as figure:
        axes = figure.subplots()
        draw_base_map(axes, placed[_PLACE].to_numpy(), city)
        axes.scatter(
            placed["x_m"], placed["y_m"], 2, GREY, linewidths=0, rasterized=True, label="usable window"
        )
        axes.scatter(
            moments["x_m"],
            moments["y_m"],
            36,
            PALETTE[1],
            alpha=0.6,
            linewidths=0,
            rasterized=len(moments) > MOST_VECTOR_POINTS,
            label="moment",
        )
        figure.legend(loc="outside upper center", ncols=2)
    return figure
