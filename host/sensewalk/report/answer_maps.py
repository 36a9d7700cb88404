"""Self-reports on a map, with a panel for each question."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from sensewalk.geo.places import local_metres
from sensewalk.measures.circumplex import TITLES
from sensewalk.report.figures import styled_figure
from sensewalk.report.page import Page
from sensewalk.report.route_map import draw_base_map
from sensewalk.study.privacy import distances_m
from sensewalk.support.words import counted

if TYPE_CHECKING:
    from sensewalk.geo.city_map import CityMap

_MOST_PANELS = 12
_MOST_NAMES = 12  # of places: more would hide the answers
_TOWN_M = 25_000
_NAME_STYLE: dict[str, Any] = {
    "textcoords": "offset points",
    "weight": "bold",
    "bbox": {"facecolor": "white", "edgecolor": "none", "pad": 1},  # over any street's name
    "zorder": 10,
}


def answer_maps(
    reports: pd.DataFrame, questions: Sequence[str], city: "CityMap | None" = None
) -> tuple[Figure, str] | None:
    """The figure and its caption. `reports` has `lon`, `lat` and the questions, whose answers are numbers."""
    placed = reports.dropna(subset=["lon", "lat"])
    shown = [name for name in questions if placed[name].notna().any()][-_MOST_PANELS:]
    if not shown:
        return None
    # One report from another town would shrink all the others to a point.
    lon, lat = placed[["lon", "lat"]].round(1).value_counts().index[0]
    near = placed[distances_m(lon, lat, placed["lon"], placed["lat"]) <= _TOWN_M]
    xy_m = (city.frame.to_metres if city else local_metres)(near["lon"], near["lat"])
    across = min(len(shown), 2 if len(shown) in (2, 4) else 3)
    rows, width_in = -(-len(shown) // across), 7 if across == 1 else 9.5
    with styled_figure(rows * (0.68 * width_in / across + 0.3), width_in) as figure:
        panels = figure.subplots(rows, across, squeeze=False).ravel()
        for unused in panels[len(shown) :]:
            unused.set_visible(False)
        for axes, name in zip(panels, shown, strict=False):
            draw_base_map(axes, xy_m, city, names=across == 1)
            points = axes.scatter(
                *xy_m.T, 24, np.asarray(near[name], float), edgecolors="white", linewidths=0.3
            )
            points.set_rasterized(len(near) > 300)
            figure.colorbar(points, ax=axes, shrink=0.7)
            axes.set_title(TITLES.get(name, name.replace("_", " "))[:40])
        if "place" in near and near["place"].nunique() <= _MOST_NAMES:
            for place, middle_m in pd.DataFrame(xy_m, near.index).groupby(near["place"]).median().iterrows():
                panels[0].annotate(str(place)[:24], tuple(middle_m), (6, 8), **_NAME_STYLE)
    caption = "Each answer, at the place where it was given."
    if absent := len(reports) - len(near):
        caption += (
            f" Not shown: {counted(absent, 'report')} with no position, in a privacy zone or in another town."
        )
    return figure, caption


def add_answer_maps(
    page: Page, heading: str, reports: pd.DataFrame, questions: Sequence[str], city: "CityMap | None" = None
) -> None:
    if drawn := answer_maps(reports, questions, city):
        page.section(heading)
        page.figure(*drawn, name="map")
