"""Maps of one city's images."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import EllipseCollection, PolyCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from PIL import Image

from sensewalk.analyses.places.report.figures import thumbnails
from sensewalk.geo.places import local_metres
from sensewalk.recording import Floats
from sensewalk.report.figures import GREY, styled_figure
from sensewalk.report.route_map import BAR_BELOW, draw_base_map

if TYPE_CHECKING:  # needs the geo extra, which a map without buildings does not
    from sensewalk.geo.city_map import CityMap

DOTS = "A dot stands for the photos under it, and has the colour of their median one. "

_DOTS_ACROSS = 48
_IMAGERY_PX = 1000
_MOST_IMAGERY_TILES = 2500  # more would each be a few pixels wide


class _Layout:
    """Places in metres: in the frame of the study's map if that is of this city."""

    def __init__(self, places: pd.DataFrame, buildings: "CityMap | None") -> None:
        self.buildings = buildings if buildings and _has_buildings(places, buildings) else None
        self.is_tile = places["west"].notna().to_numpy()
        lon, lat = (
            places[names].to_numpy() for names in (["lon", "west", "east"], ["lat", "south", "north"])
        )
        to_metres = self.buildings.frame.to_metres if self.buildings else local_metres
        self.middles_m, lows, highs = to_metres(lon.ravel(), lat.ravel()).reshape(-1, 3, 2).transpose(1, 0, 2)
        self.boxes_m = np.hstack([lows, highs])[self.is_tile]

    def frame(self, figure: Figure) -> Axes:
        axes = figure.subplots()
        draw_base_map(axes, np.vstack([self.middles_m, self.boxes_m.reshape(-1, 2)]), self.buildings)
        return axes


def city_figure(places: pd.DataFrame, colours: Floats, buildings: "CityMap | None") -> Figure:
    """Tiles as squares and other places as dots. `places` is sorted by what the colours show."""
    layout = _Layout(places, buildings)
    with styled_figure(5.7, 7) as figure:
        _draw_places(layout.frame(figure), layout, colours)
    return figure


def preference_figure(
    places: pd.DataFrame,
    scale: Sequence[float],
    title: str,
    buildings: "CityMap | None" = None,
    numbered: "pd.Index[int] | None" = None,
) -> Figure:
    """The colours span `scale`, so that small differences look small."""
    layout, colours = _Layout(places, buildings), ScalarMappable(Normalize(scale[0], scale[1]), "viridis")
    with styled_figure(6.6, 7) as figure:
        axes = layout.frame(figure)
        _draw_places(axes, layout, colours.to_rgba(places["preference"].to_numpy()))
        if numbered is not None:
            _number(axes, layout.middles_m[places.index.get_indexer(numbered)])
        axes.set_title(title if len(title) <= 44 else f"{title[:24]}…{title[-19:]}")
        figure.colorbar(colours, ax=axes, label="Predicted rating", **BAR_BELOW)
    return figure


def imagery_figure(places: pd.DataFrame, tiles: pd.DataFrame) -> Figure | None:
    """The `tiles` among the places as they are, in the same frame as the map of the places."""
    if not 0 < len(tiles) <= _MOST_IMAGERY_TILES:
        return None
    layout = _Layout(places, None)
    with styled_figure(5.7, 7) as figure:
        axes = layout.frame(figure)
        (west, east), (south, north) = axes.get_xlim(), axes.get_ylim()
        px_per_m = _IMAGERY_PX / (east - west)
        canvas = Image.new("RGBA", (_IMAGERY_PX, round((north - south) * px_per_m)))
        boxes = np.round((layout.boxes_m - (west, north, west, north)) * px_per_m * (1, -1, 1, -1)).astype(
            int
        )
        widths = boxes[:, 2] - boxes[:, 0]
        side = int(np.clip(widths.max(), 1, 256))
        pictures = thumbnails(tiles, (side, side))
        for at in np.argsort(-widths):
            left, bottom, right, top = boxes[at].tolist()
            canvas.paste(pictures[at].resize((max(right - left, 1), max(bottom - top, 1))), (left, top))
        axes.imshow(canvas, extent=(west, east, south, north), zorder=0, interpolation="none")
    return figure


def _draw_places(axes: Axes, layout: _Layout, colours: Floats) -> None:
    boxes, is_tile = layout.boxes_m, layout.is_tile
    order = np.argsort(boxes[:, 0] - boxes[:, 2])  # small tiles on top
    corners = list(boxes[order][:, [[0, 1], [2, 1], [2, 3], [0, 3]]])
    squares = PolyCollection(corners, facecolors=colours[is_tile][order], antialiased=False, linewidths=0)
    squares.set_rasterized(len(corners) > 1000)
    axes.add_collection(squares, autolim=False)

    # One dot for each cell of a grid, so that none hides another.
    cell_m = np.ptp(axes.get_xlim()) / _DOTS_ACROSS
    cells = pd.DataFrame(np.round(layout.middles_m[~is_tile] / cell_m))
    if by_cell := cells.groupby([0, 1]).indices:
        medians = [rows[len(rows) // 2] for rows in by_cell.values()]
        place = {"offsets": cells.to_numpy()[medians] * cell_m, "offset_transform": axes.transData}
        dots = EllipseCollection(
            cell_m, cell_m, 0, units="xy", facecolors=colours[~is_tile][medians], **place
        )
        dots.set(edgecolor=GREY, linewidth=0.4)  # or the darkest would vanish on a dark page
        axes.add_collection(dots, autolim=False)


def _number(axes: Axes, xy_m: Floats) -> None:
    """In a row along the top, from west to east, since the places themselves may lie close together."""
    label = {"boxstyle": "circle,pad=0.2", "facecolor": "white", "linewidth": 0.6}
    line = {"arrowstyle": "-", "linewidth": 0.6, "shrinkA": 0, "shrinkB": 0}
    for slot, at in enumerate(np.argsort(xy_m[:, 0]), 1):
        spot = slot / (len(xy_m) + 1), 0.95
        style: dict[str, Any] = {"ha": "center", "va": "center", "bbox": label, "arrowprops": line}
        axes.annotate(str(at + 1), xy_m[at], spot, textcoords="axes fraction", **style)


def _has_buildings(places: pd.DataFrame, buildings: "CityMap") -> bool:
    """Whether the study's map is of this city."""
    xy_m = buildings.frame.to_metres(places["lon"], places["lat"])
    return bool(
        np.isfinite(xy_m).all() and buildings.outlines(xy_m.min(axis=0) - 100, xy_m.max(axis=0) + 100)
    )
