"""A report's position, however its table writes it.

Privacy zones hide only `lon` and `lat`, so no other coordinate may stay behind as an answer.
"""

import re
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from sensewalk.errors import InputError
from sensewalk.formats.tables.column import Column
from sensewalk.geo.places import without_lost_fixes
from sensewalk.support.words import some

OF_A_FIX = (  # what a receiver gives beside the position
    r"((gps|location|horizontal|vertical)_?)?"
    r"(accuracy|precision|altitude|elevation|ele|speed|bearing|course|heading|[hvp]dop|sat(ellite)?s)(_.*)?"
)
_COORDINATE = re.compile(
    r"(?P<before>.*_|location|gps|geo)?(?:(?P<lat>lat|latitude)|lon|lng|long|longitude)(?P<after>_.*)?"
)
# ODK's geopoint, and what map apps copy: the latitude comes first. A trace goes on after its first point.
_POINT = r"^[(\[]?(?P<lat>-?\d{1,2}\.\d+)[,; ]+(?P<lon>-?\d{1,3}\.\d+)[-\dE.,; ]*[)\]]?$"
# Well-known text, as a GIS exports it: the longitude comes first.
_WKT_POINT = r"(?i)^point ?z?m? ?\((?P<lon>-?\d{1,3}\.\d+) (?P<lat>-?\d{1,2}\.\d+)[-\dE. ]*\)$"
# Any other spelling: two numbers as exact as coordinates, as in JSON or a map's link, or degrees and minutes.
_WRITTEN_POSITION = r"""\d[.,]\d{4,}\D.{0,20}\d[.,]\d{4}|\d° ?\d[\d.,]*['\x{2032}]|(?i:point) ?\(-?\d"""
_LEAST_GRID_M = 10_000  # a national grid's coordinates are larger, and no scale's answers are


def coordinate_pairs(keys: list[str]) -> list[tuple[str, str]]:
    """The keys of each longitude and its latitude, such as `gps_lon` and `gps_lat`. Bare ones come first."""
    found: dict[tuple[str, str], dict[bool, str]] = {}
    for named in filter(None, map(_COORDINATE.fullmatch, keys)):
        around = named["before"] or "", named["after"] or ""
        found.setdefault(around, {}).setdefault(bool(named["lat"]), named.string)
    return [
        (found[each][False], found[each][True]) for each in sorted(found, key=any) if len(found[each]) == 2
    ]


def take_positions(columns: dict[str, Column]) -> tuple[dict[str, list[str | None]], list[str]]:
    """Take all coordinates out of `columns`. Return the first that were filled, and the others' names."""
    points = []
    for pair in coordinate_pairs(list(columns)):
        points.append([columns.pop(key) for key in pair])
        prefix = pair[0].rpartition("_")[0] + "_"
        for key in [key for key in columns if re.fullmatch(f"(?:{prefix})?(?:{OF_A_FIX})", key)]:
            del columns[key]
    for key, column in list(columns.items()):
        for spelling in (_POINT, _WKT_POINT):
            parts = pc.extract_regex(column.text(), spelling)
            if parts.null_count < len(parts):
                cells = (pc.struct_field(parts, name) for name in ("lon", "lat"))
                points.append([replace(column, cells=each, decimal_comma=False) for each in cells])
                columns.pop(key, None)
    on_grid = []
    if unit := _unit_of_x_and_y(columns):
        x_and_y = [columns.pop("x"), columns.pop("y")]
        if unit == "degrees":
            points.append(x_and_y)
        else:
            on_grid = [column.name for column in x_and_y]
    if not (filled := [point for point in points if len(point[0].text().drop_null())]):
        return {}, on_grid

    lon, lat = without_lost_fixes(*(column.numbers() for column in filled[0]))
    for column, degrees, limit in zip(filled[0], (lon, lat), (180, 90), strict=True):
        if (wrong := np.abs(degrees) > limit).any():
            raise column.error(int(wrong.argmax()), "is not on the globe. Give it in decimal degrees.")
    known = np.isfinite(lon + lat)
    texts = {
        name: [f"{value:.6f}" if is_known else None for value, is_known in zip(degrees, known, strict=True)]
        for name, degrees in (("lon", lon), ("lat", lat))
    }
    return texts, list(dict.fromkeys(column.name for point in filled[1:] for column in point)) + on_grid


def _unit_of_x_and_y(columns: dict[str, Column]) -> str | None:
    """A GIS calls its coordinates `x` and `y`, and so does an affect grid its answers, which jump about."""
    try:
        x_and_y = np.column_stack([columns[key].numbers() for key in "xy"])
    except (KeyError, InputError):
        return None
    x_and_y = x_and_y[np.abs(x_and_y).sum(axis=1) > 0]  # a missing position may be written as 0, 0
    if not len(x_and_y) or np.abs(x_and_y).max() <= 1:
        return None
    if np.abs(x_and_y).max() >= _LEAST_GRID_M:
        return "metres"
    is_exact = (x_and_y != x_and_y.round(3)).any()
    stays_near = len(x_and_y) == 1 or np.median(np.abs(np.diff(x_and_y, axis=0))) < 0.5
    return "degrees" if is_exact and stays_near else None


def holds_point(column: Column) -> bool:
    return bool(pc.any(pc.match_substring_regex(column.text(), _POINT)).as_py())


def without_written_positions(column: Column) -> tuple[Column, list[str]]:
    """The column without the cells that spell out a position, and their names for a note."""
    text = column.text()
    is_position = pc.fill_null(pc.match_substring_regex(text, _WRITTEN_POSITION), False)
    if not (rows := [str(row) for row in column.rows[is_position.to_numpy(zero_copy_only=False)]]):
        return column, []
    return replace(column, cells=pc.if_else(is_position, None, text)), [f"{column.name} in row {some(rows)}"]
