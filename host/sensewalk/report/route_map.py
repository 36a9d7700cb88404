"""Routes and spots drawn over buildings, with no map tiles and so no network."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from sensewalk.geo.places import local_metres
from sensewalk.recording import Floats
from sensewalk.report.figures import FAINT, GREY, PALETTE, styled_figure

if TYPE_CHECKING:  # needs the geo extra, which a map without buildings does not
    from sensewalk.geo.city_map import CityMap

_MARGIN_M = 60
_LONGEST_NAME = 20
_MOST_STEP_M = 100  # a longer jump between fixes is a gap, not a stretch that was walked


def route_figure(
    lon: ArrayLike,
    lat: ArrayLike,
    values: ArrayLike | None = None,
    *,
    label: str = "",
    city: "CityMap | None" = None,
    names: dict[int, str] | None = None,
) -> Figure:
    """One walk, coloured by `values` if given. It needs at least one fix; NaN breaks the line.

    `names` are written beside the fixes of those numbers.
    """
    xy_m = city.frame.to_metres(lon, lat) if city else local_metres(lon, lat)
    steps = np.stack([xy_m[:-1], xy_m[1:]], axis=1)
    walked = np.linalg.norm(np.diff(xy_m, axis=0), axis=1) <= _MOST_STEP_M
    with styled_figure(4.6, 7) as figure:
        axes = figure.subplots()
        draw_base_map(axes, xy_m, city)
        line = LineCollection(list(steps[walked]), colors=PALETTE[0], linewidths=3, capstyle="round")
        if values is not None:
            line.set(color=None, array=np.asarray(values, float)[:-1][walked], cmap="viridis")
            line.set_cmap(line.get_cmap().with_extremes(bad=GREY))
            figure.colorbar(line, ax=axes, label=label, shrink=0.6)
        line.set_rasterized(len(steps) > 1000)
        axes.add_collection(line, autolim=False)
        known = xy_m[np.isfinite(xy_m).all(axis=1)]
        axes.plot(*known[0], "o", color="black", markerfacecolor="white", label="start")
        axes.plot(*known[-1], "s", color="black", markersize=4, label="end")
        for at, name in (names or {}).items():
            if np.isfinite(xy_m[at]).all():
                axes.plot(*xy_m[at], ".", color="black", markersize=4)
                axes.annotate(name[:_LONGEST_NAME], xy_m[at], (4, 4), textcoords="offset points")
        axes.legend(loc="upper right")
    return figure


def draw_base_map(axes: Axes, xy_m: Floats, city: "CityMap | None" = None) -> None:
    """Frame the points at true proportions, north up, with a scale bar and any buildings."""
    low, high = np.nanmin(xy_m, axis=0) - _MARGIN_M, np.nanmax(xy_m, axis=0) + _MARGIN_M
    half = np.maximum(high - low, (high - low)[::-1] * (1.25, 0.8)) / 2  # always 5 wide by 4 high
    low, high = (low + high) / 2 - half, (low + high) / 2 + half
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal", xticks=[], yticks=[])
    axes.spines[:].set(visible=True, color=GREY)
    if city is not None and (rings := city.outlines(low, high)):
        outlines = Path.make_compound_path(*(Path(ring, closed=True) for ring in rings))
        axes.add_artist(PathPatch(outlines, facecolor=FAINT, edgecolor=GREY, linewidth=0.3, zorder=0))
    bar_m = float(np.diff(MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(0, 2 * half[0]))[0]) / 2
    left, bottom = low + 0.06 * half
    axes.plot([left, left + bar_m], [bottom, bottom], color="black", linewidth=2, solid_capstyle="butt")
    axes.annotate(f"{bar_m:g} m", (left, bottom), (0, 4), textcoords="offset points")
