"""Routes and spots drawn over the study's map, with no map tiles and so no network."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from sensewalk.geo.places import local_metres
from sensewalk.recording import Floats
from sensewalk.report.figures import GREY, PALETTE, styled_figure

if TYPE_CHECKING:  # needs the geo extra, which a map without buildings does not
    from sensewalk.geo.city_map import CityMap

# A colour bar under a map leaves it the whole width of a phone.
BAR_BELOW: dict[str, Any] = {"location": "bottom", "shrink": 0.7, "aspect": 35, "pad": 0.02}

_MARGIN_M = 60
_MOST_STEP_M = 100  # a longer jump between fixes is a gap, not a stretch that was walked


def route_figure(
    lon: ArrayLike,
    lat: ArrayLike,
    values: ArrayLike | None = None,
    *,
    label: str = "",
    city: "CityMap | None" = None,
) -> Figure:
    """One walk, coloured by `values` if given. It needs at least one fix; NaN breaks the line."""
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
        axes.legend(loc="upper right")
    return figure


def walked_line(xy_m: Floats) -> Floats:
    """The fixes, with NaN at each jump, so that no line is drawn across it."""
    jumps = np.flatnonzero(np.linalg.norm(np.diff(xy_m, axis=0), axis=1) > _MOST_STEP_M)
    return np.insert(xy_m.astype(float), jumps + 1, np.nan, axis=0)


def draw_base_map(axes: Axes, xy_m: Floats, city: "CityMap | None" = None, *, names: bool = True) -> None:
    """Frame the points at true proportions, north up, over any `city` and its streets' `names`."""
    low, high = np.nanmin(xy_m, axis=0) - _MARGIN_M, np.nanmax(xy_m, axis=0) + _MARGIN_M
    half = np.maximum(high - low, (high - low)[::-1] * (1.25, 0.8)) / 2  # always 5 wide by 4 high
    low, high = (low + high) / 2 - half, (low + high) / 2 + half
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal", xticks=[], yticks=[])
    axes.spines[:].set(visible=True, color=GREY)
    if city is not None:
        from sensewalk.report.streets import draw_city

        draw_city(axes, city, low, high, xy_m if names else None)
    bar_m = float(np.diff(MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(0, 2 * half[0]))[0]) / 2
    left, bottom = low + (0.06, 0.16) * half
    axes.plot([left, left + bar_m], [bottom, bottom], color="black", linewidth=2, solid_capstyle="butt")
    axes.annotate(f"{bar_m:g} m", (left, bottom), (0, 4), textcoords="offset points")
