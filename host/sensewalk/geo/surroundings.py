"""What a map says of the places along a walk: traffic, green, water, shops and sky. See docs/streets.md."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from sensewalk.geo.city_map import CityMap
from sensewalk.geo.layers import Geometries, are_inside, indexed_parts, parts_of
from sensewalk.geo.rays import DIRECTIONS, RAYS, Edges, cover_entered, skyline
from sensewalk.geo.themes import Theme
from sensewalk.geo.visibility import Indices, Points
from sensewalk.measures.table import UNKNOWN
from sensewalk.recording import Floats
from sensewalk.support.extras import needs_extra

with needs_extra("geo"):
    import shapely

AT_HAND_M, NEARBY_M, VIEW_M = 20.0, 50.0, 100.0
SILENCE_M = 500.0  # a map with nothing of a kind within this distance is taken not to record that kind

_EYE_HEIGHT_M = 1.6
_SHOP_DEPTH_M = 8  # a shop's point is mapped some way behind its front
_TREE_SPACING_M = 8  # in a row of trees
_LEAST_KNOWN_SKY = 0.8  # of the rays
_OFF_THE_LINE_M = 0.0013 + 0.0007j  # a lawn may share its edge with the path, and an eye must be on one side
_BATCH = 4096


class Surveyor:
    """Measures places on one map. Its indexes are built on first use, so keep it for all walks."""

    def __init__(self, city: CityMap) -> None:
        self._city = city
        self._extent = city.extent or city.coverage

    def measure(self, xy_m: Floats, bearing_deg: Floats) -> pd.DataFrame:
        """A row for each place. Numbers are NaN and text is "unknown" where the map does not say.

        The view is the half circle around the bearing. Nothing is in view from inside a building.
        """
        placed = np.flatnonzero(np.isfinite(xy_m).all(axis=1))
        batches = np.array_split(placed, len(placed) // _BATCH + 1)
        parts = [pd.DataFrame(self._measure(xy_m[rows], bearing_deg[rows]), rows) for rows in batches]
        return pd.concat(parts).reindex(range(len(xy_m))).fillna({"road_class": UNKNOWN})

    def _measure(self, xy_m: Floats, bearing_deg: Floats) -> dict[str, Any]:
        eyes, points = np.asarray(xy_m @ [1, 1j] + _OFF_THE_LINE_M, np.complex128), shapely.points(xy_m)
        xy_m = np.column_stack([eyes.real, eyes.imag])
        on_map = are_inside(shapely.STRtree([self._extent]), xy_m)
        edge_m = shapely.distance(shapely.boundary(self._extent), points) * on_map
        walls, rise_m = self._walls
        depth_m, slope = skyline(eyes, walls.near(eyes, VIEW_M), rise_m, VIEW_M)
        ahead = np.exp(1j * np.radians(90 - bearing_deg))
        # Each ray's share of the ground that is in view.
        weights = depth_m**2 * ((DIRECTIONS * ahead.conj()[:, None]).real >= 0)
        has_sky = ~are_inside(self._city.index, xy_m) & self._is_mapped("buildings", xy_m)
        has_sky &= edge_m >= np.minimum(depth_m.max(axis=1, initial=0), NEARBY_M)
        has_view, has_nearby = has_sky & np.isfinite(bearing_deg), edge_m >= NEARBY_M

        columns = self._nearest_road(xy_m, points, edge_m)
        has_crossings = (edge_m >= AT_HAND_M) & self._is_mapped("crossings", xy_m)
        for name, theme in (("crossings", Theme.CROSSING), ("signals", Theme.SIGNAL)):
            counts = self._points[theme].query_ball_point(xy_m, AT_HAND_M, return_length=True)
            is_known = has_crossings & self._is_mapped(name, xy_m)
            columns[f"{name}_nearby"] = np.where(is_known, counts, np.nan)

        has_cover = self._is_mapped("cover", xy_m)
        for name, (polygons, edges) in self._cover.items():
            seen, nearby = cover_entered(eyes, edges.near(eyes, VIEW_M), depth_m, NEARBY_M)
            # A ray that leaves the sea without having entered it began on a bridge or a pier.
            inside = are_inside(polygons, xy_m) | (nearby.min(axis=1, initial=0) < -1e-6)
            if name == "green":
                columns["in_green"] = np.where(has_cover & on_map, inside, np.nan)
            in_view = (seen * weights).sum(axis=1) / np.maximum(weights.sum(axis=1), 1e-300)
            for suffix, share, known in (
                ("nearby", nearby.mean(axis=1), has_nearby),
                ("in_view", in_view, has_view),
            ):
                columns[f"{name}_{suffix}"] = np.where(has_cover & known, (inside + share).clip(0, 1), np.nan)

        for name, theme, behind_m in (("trees", Theme.TREE, 0), ("shopfronts", Theme.SHOP, _SHOP_DEPTH_M)):
            is_known = self._is_mapped(name, xy_m)
            if theme == Theme.TREE:
                is_known &= ~are_inside(self._woods, xy_m)
            eye, offset_m = _around(eyes, self._points[theme])
            distance_m = np.abs(offset_m)
            ray = np.round(np.angle(offset_m) / (2 * np.pi) * RAYS).astype(int) % RAYS
            is_seen = (weights[eye, ray] > 0) & (distance_m <= depth_m[eye, ray] + behind_m)
            for suffix, counted, known in (
                ("nearby", distance_m <= NEARBY_M, has_nearby),
                ("in_view", is_seen, has_view),
            ):
                columns[f"{name}_{suffix}"] = np.where(
                    is_known & known, np.bincount(eye, counted, len(eyes)), np.nan
                )

        known_rays = np.isfinite(slope).sum(axis=1)
        open_sky = np.nansum(1 / (1 + slope**2), axis=1) / np.maximum(known_rays, 1)
        columns["sky_view"] = np.where(has_sky & (known_rays >= _LEAST_KNOWN_SKY * RAYS), open_sky, np.nan)
        return columns

    def _nearest_road(self, xy_m: Floats, points: Geometries, edge_m: Floats) -> dict[str, Any]:
        roads, vertices, road_of_vertex = self._roads
        vertex = vertices.query(xy_m, distance_upper_bound=SILENCE_M)[1]
        road = np.append(road_of_vertex, -1)[vertex]
        distance_m = shapely.distance(np.array([*roads["geometry"], None], object)[road], points)
        # Beyond the edge of the map there may be a nearer one.
        road[~(distance_m <= np.maximum(edge_m, AT_HAND_M))] = -1
        return {
            "road_class": np.append(roads["kind"].to_numpy(object), UNKNOWN)[road],
            "road_speed_limit_kmh": np.append(roads["speed_limit_kmh"], np.nan)[road],
            "road_distance_m": np.where(road >= 0, distance_m, np.nan),
        }

    def _is_mapped(self, kind: str, xy_m: Floats) -> np.ndarray:
        """Whether the map records such things around each place. It is judged once for every 100 m."""
        cells, cell = np.unique(np.round(xy_m @ [1, 1j], -2), return_inverse=True)
        x, y, reach_m = cells.real, cells.imag, SILENCE_M
        found = self._evidence[kind].query(shapely.box(x - reach_m, y - reach_m, x + reach_m, y + reach_m))[0]
        return np.asarray(np.bincount(found, minlength=len(cells))[cell] > 0)

    @cached_property
    def _evidence(self) -> dict[str, Any]:
        """A map that has parks but no lake is taken to mean that there is no lake, and so on."""
        themes = {
            "cover": (Theme.GREEN, Theme.WATER, Theme.COAST),
            "crossings": (Theme.CROSSING, Theme.SIGNAL),
            "signals": (Theme.SIGNAL,),
            "trees": (Theme.TREE,),
            "shopfronts": (Theme.SHOP,),
        }
        shapes = {kind: np.concatenate([self._city.shapes(each) for each in themes[kind]]) for kind in themes}
        return {kind: shapely.STRtree(each) for kind, each in shapes.items()} | {
            "buildings": self._city.index
        }

    @cached_property
    def _roads(self) -> tuple[pd.DataFrame, KDTree, Indices]:
        ways = self._city.ways
        roads = ways[ways["is_road"] & ~ways["is_covered"]]
        xy_m, road = shapely.get_coordinates(
            shapely.segmentize(roads["geometry"].to_numpy(), 2), return_index=True
        )
        return roads, KDTree(xy_m), road

    @cached_property
    def _walls(self) -> tuple[Edges, Floats]:
        city = self._city
        rings, building = shapely.get_rings(_clockwise(city.buildings), return_index=True)
        heights_m = np.full(len(city.buildings), np.nan) if city.heights_m is None else city.heights_m
        walls = Edges(rings)
        return walls, heights_m[building[walls.line]] - _EYE_HEIGHT_M

    @cached_property
    def _cover(self) -> dict[str, tuple[Any, Edges]]:
        city, cover = self._city, {}
        coast = parts_of(city.shapes(Theme.COAST), 1)
        for name, shapes, lines in (
            ("green", city.shapes(Theme.GREEN), coast[:0]),
            ("water", city.water, coast),
        ):
            polygons = parts_of(shapely.disjoint_subset_union_all(parts_of(shapes, 2)), 2)
            rings = shapely.get_rings(_clockwise(polygons))
            cover[name] = shapely.STRtree(polygons), Edges(np.concatenate([rings, lines]))
        return cover

    @cached_property
    def _woods(self) -> Any:
        return shapely.STRtree(self._city.shapes(Theme.WOOD))

    @cached_property
    def _points(self) -> dict[Theme, KDTree]:
        points = {}
        for theme in (Theme.TREE, Theme.SHOP, Theme.CROSSING, Theme.SIGNAL):
            shapes = self._city.shapes(theme)
            rows = shapely.segmentize(indexed_parts(shapes, 1)[0], _TREE_SPACING_M)
            every = np.concatenate([parts_of(shapes, 0), rows, shapely.centroid(parts_of(shapes, 2))])
            points[theme] = KDTree(shapely.get_coordinates(every))
        return points


def _clockwise(polygons: Geometries) -> Any:
    return shapely.orient_polygons(polygons, exterior_cw=True)


def _around(eyes: Points, things: KDTree) -> tuple[Indices, Points]:
    """For each viewpoint and each thing in its range: the viewpoint's index, and the vector to the thing."""
    viewpoints = KDTree(np.column_stack([eyes.real, eyes.imag]))
    pairs = viewpoints.sparse_distance_matrix(things, VIEW_M, output_type="ndarray")
    return pairs["i"], (things.data @ [1, 1j])[pairs["j"]] - eyes[pairs["i"]]
