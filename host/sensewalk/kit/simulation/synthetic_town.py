"""An invented town with one route through it, as an OpenStreetMap file. For examples only."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np
from numpy.typing import ArrayLike

from sensewalk.recording import Floats

# The town is laid out on a grid of blocks, counted east and north, and the grid is then bent a little.
_BLOCKS = (9, 8)
_BLOCK_M = (78, 66)
_PARK_BLOCKS = {(2, 4), (2, 5), (3, 4), (3, 5)}
_MAIN_ROAD_ROW = 3
_PARK_PATH = ((2, 4), (3, 5), (4, 6))
_ROUTE = ((2, 2), (2, 3), *_PARK_PATH, (6, 6), (6, 5), (7, 5), (7, 4), (6, 4), (6, 2), (4, 2))
_POND = (2.2, 5.0, 2.7, 5.75)  # west, south, east and north, in the park
_STREETS = ("South", "Mill", "Baker", "", "Park", "School", "Orchard", "Chapel", "North")  # from the south
_LANES = ("Ash", "Birch", "Cedar", "Elm", "Fir", "Hazel", "Lime", "Maple", "Oak", "Willow")  # from the west
_CHECKPOINTS = {"Park gate": (4, 6), "School": (7, 5), "Corner shop": (6, 2)}
_GENERATOR = "sensewalk (a synthetic town)"
_SETBACK = 0.11  # from the middle of a street to the buildings, in blocks
_DEPTH = 0.22  # of a building, in blocks
_ORIGIN_DEG = (3.0, 56.0)  # in the North Sea, so that nobody takes the town for a real one
_METRES_PER_DEG = (62_393, 111_342)

_Way = tuple[ArrayLike, dict[str, str]]  # corners on the grid, and tags


def _metres(on_grid: ArrayLike) -> Floats:
    east, north = (np.asarray(on_grid, float) * _BLOCK_M).T
    bent = [east + 0.12 * north + 14 * np.sin(north / 130), north - 0.1 * east + 18 * np.sin(east / 170)]
    return np.column_stack(bent)


def degrees(xy_m: Floats) -> Floats:
    """Longitude and latitude of positions in the town."""
    return np.asarray(xy_m / _METRES_PER_DEG + _ORIGIN_DEG)


def route_m() -> Floats:
    """The corners of the route, with one at each junction."""
    corners = [np.array(_ROUTE[:1], float)]
    for start, end in itertools.pairwise(np.array(_ROUTE)):
        corners.append(np.linspace(start, end, np.abs(end - start).max() + 1)[1:])
    return _metres(np.concatenate(corners))


def crossing_m() -> Floats:
    """Where the route crosses the main road for the second time."""
    return np.asarray(_metres([(6, _MAIN_ROAD_ROW)])[0])


def checkpoints_m() -> dict[str, Floats]:
    """Named places on the route, in its order."""
    return dict(zip(_CHECKPOINTS, _metres(list(_CHECKPOINTS.values())), strict=True))


def is_synthetic_town(path: Path) -> bool:
    with path.open("rb") as file:
        return _GENERATOR.encode() in file.read(200)


def town_osm() -> bytes:
    """Streets, buildings and a park with a pond."""
    root = Element("osm", version="0.6", generator=_GENERATOR)
    ways, nodes = [*_streets(), *_park(), *_buildings()], dict[tuple[str, str], str]()
    for number, (corners, tags) in enumerate(ways, 1):
        way = SubElement(root, "way", id=str(number))
        for lon, lat in degrees(_metres(corners)):
            SubElement(way, "nd", ref=nodes.setdefault((f"{lon:.7f}", f"{lat:.7f}"), str(len(nodes) + 1)))
        way.extend([Element("tag", k=key, v=value) for key, value in tags.items()])
    root[:0] = [Element("node", id=number, lon=lon, lat=lat) for (lon, lat), number in nodes.items()]
    indent(root)
    return bytes(tostring(root, "utf-8", xml_declaration=True))


def _streets() -> Iterator[_Way]:
    columns, rows = _BLOCKS
    for x, y in itertools.product(range(columns + 1), range(rows + 1)):
        if x < columns and not {(x, y - 1), (x, y)} <= _PARK_BLOCKS:
            main = {"highway": "primary", "maxspeed": "50", "name": "Main Road"}
            minor = {"highway": "residential", "name": f"{_STREETS[y]} Street"}
            yield [(x, y), (x + 1, y)], main if y == _MAIN_ROAD_ROW else minor
        if y < rows and not {(x - 1, y), (x, y)} <= _PARK_BLOCKS:
            yield [(x, y), (x, y + 1)], {"highway": "residential", "name": f"{_LANES[x]} Lane"}


def _park() -> Iterator[_Way]:
    (west, south), (east, north) = min(_PARK_BLOCKS), np.add(max(_PARK_BLOCKS), 1)
    outline = _box(west + _SETBACK, south + _SETBACK, east - _SETBACK, north - _SETBACK)
    yield outline, {"leisure": "park", "name": "Town Park"}
    yield _box(*_POND), {"natural": "water"}
    yield _PARK_PATH, {"highway": "footway"}


def _buildings() -> Iterator[_Way]:
    """Each block is a ring of houses around a courtyard, with a few gaps."""
    random = np.random.default_rng(0)
    for x, y in sorted(set(itertools.product(*map(range, _BLOCKS))) - _PARK_BLOCKS):
        near, far = _SETBACK, 1 - _SETBACK
        across, up = (
            (near, near + depth, middle, far - depth, far)
            for depth, middle in zip(
                _DEPTH * random.uniform(0.8, 1.2, 2), random.uniform(0.45, 0.55, 2), strict=True
            )
        )
        for column, row in itertools.product(range(4), repeat=2):
            if {column, row} & {0, 3} and random.random() > 0.12:
                outline = _box(x + across[column], y + up[row], x + across[column + 1], y + up[row + 1])
                yield outline, {"building": "yes", "building:levels": str(random.integers(2, 7))}


def _box(west: float, south: float, east: float, north: float) -> list[tuple[float, float]]:
    return [(west, south), (east, south), (east, north), (west, north), (west, south)]
