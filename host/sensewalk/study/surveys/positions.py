"""A report's position, however its table writes it.

Privacy zones hide only `lon` and `lat`, so no other coordinate may stay behind as an answer.
"""

import re
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from sensewalk.formats.tables.column import Column
from sensewalk.geo.places import without_lost_fixes

OF_A_FIX = (  # what a receiver gives beside the position
    r"((gps|location|horizontal|vertical)_?)?"
    r"(accuracy|precision|altitude|elevation|ele|speed|bearing|course|heading|[hvp]dop|sat(ellite)?s)(_.*)?"
)
_COORDINATE = re.compile(
    r"(?P<before>.*_|location|gps|geo)?(?:(?P<lat>lat|latitude)|lon|lng|long|longitude)(?P<after>_.*)?"
)
# ODK's geopoint, and what map apps copy: the latitude comes first. A trace goes on after its first point.
_POINT = r"^[(\[]?(?P<lat>-?\d{1,2}\.\d+)[,; ]+(?P<lon>-?\d{1,3}\.\d+)[-\dE.,; ]*[)\]]?$"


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
        parts = pc.extract_regex(column.text(), _POINT)
        if parts.null_count < len(parts):
            cells = (pc.struct_field(parts, name) for name in ("lon", "lat"))
            points.append([replace(columns[key], cells=each, decimal_comma=False) for each in cells])
            del columns[key]
    if not (filled := [point for point in points if len(point[0].text().drop_null())]):
        return {}, []

    lon, lat = without_lost_fixes(*(column.numbers() for column in filled[0]))
    for column, degrees, limit in zip(filled[0], (lon, lat), (180, 90), strict=True):
        if (wrong := np.abs(degrees) > limit).any():
            raise column.error(int(wrong.argmax()), "is not on the globe. Give it in decimal degrees.")
    known = np.isfinite(lon + lat)
    texts = {
        name: [f"{value:.6f}" if is_known else None for value, is_known in zip(degrees, known, strict=True)]
        for name, degrees in (("lon", lon), ("lat", lat))
    }
    return texts, list(dict.fromkeys(column.name for point in filled[1:] for column in point))


def holds_point(column: Column) -> bool:
    return bool(pc.any(pc.match_substring_regex(column.text(), _POINT)).as_py())
