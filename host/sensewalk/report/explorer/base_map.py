"""The study's map in square tiles, so that a page loads only those around its walk."""

import itertools
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from sensewalk.geo.city_map import CityMap, read_map
from sensewalk.geo.layers import Geometries, indexed_parts, parts_of
from sensewalk.geo.themes import Theme
from sensewalk.kit.simulation.synthetic_town import is_synthetic_town
from sensewalk.recording import Floats
from sensewalk.report.explorer.files import data_script
from sensewalk.report.explorer.samples import places
from sensewalk.support.cache import Cached, digest
from sensewalk.support.extras import needs_extra

with needs_extra("geo"):
    import shapely

_TILE_M = 1000
_MARGIN_M = 500
_READ_M = 2000  # from the routes
_BESIDE_M = 150  # a route's places are rounded by as much
_MOST_TILES = 30  # a walk that spans more gets only those along its route
_SIMPLIFIED_M = 0.3
_NAME_EVERY_M = 40  # the page chooses among these places, to suit its scale

Tile = tuple[int, int]


class BaseMap:
    """Writes each tile when the first walk asks for it."""

    def __init__(self, path: Path, near: Floats) -> None:
        self.city: CityMap = read_map(path, near=near, reach_m=_READ_M, needs_buildings=False)
        self.credit = _credit(path)
        self._buildings_m = shapely.get_coordinates(shapely.point_on_surface(self.city.buildings))
        saved = path.stat()
        self._inputs = [str(path.resolve()), saved.st_size, saved.st_mtime_ns, digest(near.tolist())]
        self._named = [
            (each.tags["name"], shapely.point_on_surface(each.geometry))
            for each in self.city.features
            if each.theme in (Theme.GREEN, Theme.WATER) and each.tags.get("name")
        ]
        self._written: set[str] = set()

    def scripts_around(self, lon_lat: Floats, folder: Path, derived: Path) -> list[str]:
        """The names of the tiles' files, or none if the map is of another place.

        They are kept in `derived`, the walk's own folder, so that they go if the walker withdraws.
        """
        xy_m = self.city.frame.to_metres(*lon_lat.T)
        xy_m = xy_m[shapely.dwithin(self.city.extent, shapely.points(xy_m), _BESIDE_M)]
        if not len(xy_m):
            return []
        reached = xy_m[:, None] + _MARGIN_M * np.array([(-1, -1), (-1, 1), (1, -1), (1, 1)])
        tiles = np.unique(np.floor(reached.reshape(-1, 2) / _TILE_M).astype(int), axis=0).tolist()
        columns, rows = (range(min(each), max(each) + 1) for each in zip(*tiles, strict=True))
        if len(columns) * len(rows) <= _MOST_TILES:
            tiles = list(itertools.product(columns, rows))
        names = {f"map_{column}_{row}.js": (column, row) for column, row in tiles}
        for name in names.keys() - self._written:
            cached = Cached((derived / name).with_suffix(".json"), self._inputs)
            tile = cached.get(partial(self._tile, names[name]))
            (folder / name).write_text(data_script(name, tile), "ascii")
            self._written.add(name)
        return list(names)

    def _tile(self, tile: Tile) -> dict[str, Any]:
        low_m = np.multiply(tile, float(_TILE_M))
        drawn, box = self.city.base_map(low_m, low_m + _TILE_M), shapely.box(*low_m, *(low_m + _TILE_M))
        ways = drawn.streets["geometry"].to_numpy()
        is_road = drawn.streets["is_road"].to_numpy(bool)
        is_own = (np.floor(self._buildings_m / _TILE_M) == tile).all(axis=1)
        layers = {
            # The page fills a layer as one shape, in which overlaps would leave holes.
            "green": shapely.get_rings(parts_of(shapely.union_all(drawn.green), 2)),
            "water": shapely.get_rings(parts_of(shapely.union_all(drawn.water), 2)),
            "buildings": shapely.get_rings(self.city.buildings[is_own]),
            "coast": drawn.coast,
            "paths": ways[~is_road],
            "roads": ways[is_road],
        }
        origin = self.city.frame.to_degrees(low_m[None])[0]
        xy_m, angles, texts = _street_names(ways, drawn.streets["name"].to_numpy(object))
        areas = [(text, point) for text, point in self._named if box.intersects(point)]
        xy_m = np.vstack([shapely.get_coordinates([point for _, point in areas]), xy_m])
        return {
            "layers": {name: self._placed(_joined(lines), origin) for name, lines in layers.items()},
            "names": self._placed(xy_m, origin)
            | {"text": [*(text for text, _ in areas), *texts], "angle": [0] * len(areas) + angles},
        }

    def _placed(self, xy_m: Floats, origin: Floats) -> dict[str, Any]:
        lon_lat, known = np.full(xy_m.shape, np.nan), np.isfinite(xy_m[:, 0])
        if known.any():
            lon_lat[known] = self.city.frame.to_degrees(xy_m[known])
        return places(lon_lat, origin)


def _credit(path: Path) -> str:
    if is_synthetic_town(path):
        return "A synthetic town"
    if {".osm", ".pbf"}.isdisjoint(suffix.lower() for suffix in path.suffixes):  # it may be made from one
        return f"{path.name}; any OSM data © OpenStreetMap contributors"
    return "© OpenStreetMap contributors"


def _joined(lines: Geometries) -> Floats:
    """All their corners, with a missing one after each line."""
    xy_m, line = shapely.get_coordinates(shapely.simplify(lines, _SIMPLIFIED_M), return_index=True)
    return np.asarray(np.insert(xy_m, np.flatnonzero(np.diff(line, append=-1)) + 1, np.nan, axis=0))


def _street_names(ways: Geometries, names: Geometries) -> tuple[Floats, list[float], list[str]]:
    """Places along the named streets, the longest first, with the angle at which a name reads there."""
    texts, street = np.unique(names[names != ""].astype(str), return_inverse=True)
    order = np.argsort(street)
    streets = shapely.multilinestrings(ways[names != ""][order], indices=street[order]) if len(texts) else []
    lines, street = indexed_parts(shapely.line_merge(streets), 1)
    lengths_m = shapely.length(lines)
    spots = [
        (line, along_m)
        for line in np.argsort(-lengths_m)
        # From the middle outwards, since the page takes the first that fits.
        for along_m in sorted(
            np.arange(_NAME_EVERY_M / 2, lengths_m[line], _NAME_EVERY_M),
            key=lambda m: abs(2 * m - lengths_m[line]),
        )
    ]
    line, along_m = np.array([each for each, _ in spots], int), np.array([each for _, each in spots])
    behind, ahead = (
        shapely.get_coordinates(shapely.line_interpolate_point(lines[line], along_m + step_m))
        for step_m in (-_NAME_EVERY_M / 4, _NAME_EVERY_M / 4)
    )
    east_m, north_m = (ahead - behind).T
    upright = (np.arctan2(north_m, east_m) + np.pi / 2) % np.pi - np.pi / 2
    return (behind + ahead) / 2, upright.round(2).tolist(), texts[street[line]].tolist()
