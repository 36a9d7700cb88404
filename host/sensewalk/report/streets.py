"""What lies under a map's data: parks, water, buildings, streets and their names. Needs the geo extra."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from sensewalk.geo.city_map import CityMap
from sensewalk.recording import Floats
from sensewalk.report.figures import FAINT, GREY, PARK, WATER
from sensewalk.support.extras import needs_extra

with needs_extra("geo"):
    import shapely

_CREDIT = "OSM data © OpenStreetMap contributors"
_WIDEST_WITH_PATHS_M = 3000
_FEWEST_NAMES, _MOST_NAMES, _MOST_TRIED = 2, 12, 60
_LONGEST_NAME = 26
_LETTER = 0.019  # of the map's width, on a phone, where names are most crowded


def draw_city(axes: Axes, city: CityMap, low_m: Floats, high_m: Floats, named_near_m: Floats | None) -> None:
    """Streets are named if there are points `named_near_m`, and those nearest to the points come first."""
    base, width_m = city.base_map(low_m, high_m), float(high_m[0] - low_m[0])
    for polygons, colour in ((base.green, PARK), (base.water, WATER)):
        rings = shapely.get_rings(shapely.orient_polygons(polygons))
        _add(axes, [shapely.get_coordinates(ring) for ring in rings], facecolor=colour, linewidth=0)
    _add(axes, city.outlines(low_m, high_m), facecolor=FAINT, linewidth=0)
    lines, is_road = base.streets["geometry"].to_numpy(), base.streets["is_road"].to_numpy(bool)
    paths = lines[~is_road] if width_m <= _WIDEST_WITH_PATHS_M else []
    for drawn, colour, width_pt in ((base.coast, WATER, 3), (paths, GREY, 0.3), (lines[is_road], GREY, 1.1)):
        corners = [shapely.get_coordinates(line) for line in drawn]
        _add(axes, corners, fill=False, edgecolor=colour, linewidth=width_pt)
    if named_near_m is not None:
        _name_streets(axes, base.streets, named_near_m, shapely.box(*low_m, *high_m), width_m)
    paper = {"facecolor": "white", "edgecolor": "none", "alpha": 0.8, "pad": 1.5}
    axes.annotate(
        _CREDIT,
        (1, 0),
        (-3, 3),
        "axes fraction",
        "offset points",
        ha="right",
        va="bottom",
        bbox=paper,
    )


def _add(axes: Axes, lines: list[Floats], **style: Any) -> None:
    """As one path, which is quicker to draw and smaller to save than one for each."""
    if lines:
        path = Path.make_compound_path(*map(Path, lines))
        axes.add_artist(PathPatch(path, zorder=0, in_layout=False, **style))


class _Label(NamedTuple):
    middle_m: Floats  # on the street
    beside: Floats  # the direction in which the name is set off from it
    degrees: float
    room: Any  # the polygon that it covers


def _name_streets(axes: Axes, streets: pd.DataFrame, near_m: Floats, frame: Any, width_m: float) -> None:
    named = streets[(streets["name"] != "") & ~shapely.is_closed(streets["geometry"].to_numpy())]
    lines, known = named["geometry"].to_numpy(), near_m[np.isfinite(near_m).all(axis=1)]
    points = shapely.multipoints(known[:: len(known) // 300 + 1])
    is_near = shapely.dwithin(lines, points, 0.03 * width_m)
    weights = pd.Series(shapely.length(lines) * (1 + 5 * is_near), named.index)
    (west, south, east, _), count = frame.bounds, 0
    scale_bar = shapely.box(west, south, west + 0.2 * width_m, south + 0.12 * width_m)
    free = frame - scale_bar - shapely.box(west, south, east, south + 0.06 * width_m)  # and the credit
    for name in weights.groupby(named["name"]).sum().nlargest(_MOST_TRIED).index:
        whole = shapely.line_merge(shapely.multilinestrings(lines[named["name"] == name]))
        line, text = max(shapely.get_parts(whole), key=shapely.length), name[:_LONGEST_NAME]
        if line.length < 0.1 * width_m:  # such a scrap may lie across its street
            continue
        fitting = [each for each in _labels(line, len(text), _LETTER * width_m) if free.contains(each.room)]
        clear = [each for each in fitting if not each.room.intersects(points)]
        # Where the data cover the whole map, a few names under them are better than none.
        if label := next(iter(clear or fitting * (count < _FEWEST_NAMES)), None):
            free, count = free - label.room, count + 1
            place: dict[str, Any] = {"ha": "center", "va": "center", "in_layout": False, "zorder": 1.5}
            xy, offset_pt = tuple(label.middle_m), tuple(11 * label.beside)
            axes.annotate(text, xy, offset_pt, textcoords="offset points", rotation=label.degrees, **place)
        if count == _MOST_NAMES:
            return


def _labels(line: Any, letters: int, letter_m: float) -> Iterator[_Label]:
    """Places for a name on either side of a street, from its middle outwards."""
    for share in (0.5, 0.3, 0.7, 0.15, 0.85):
        shares = [share - 0.15, share, share + 0.15]
        before, middle, after = shapely.get_coordinates(line.interpolate(shares, normalized=True))
        angle = (np.arctan2(*(after - before)[::-1]) + np.pi / 2) % np.pi - np.pi / 2  # never upside down
        along, above = np.array([np.cos(angle), np.sin(angle)]), np.array([-np.sin(angle), np.cos(angle)])
        for beside in (above, -above):
            ends = middle + 2 * letter_m * beside + np.outer([-0.5, 0.5], letters * letter_m * along)
            room = shapely.buffer(shapely.linestrings(ends), 1.3 * letter_m, quad_segs=1)
            yield _Label(middle, beside, np.degrees(angle), room)
