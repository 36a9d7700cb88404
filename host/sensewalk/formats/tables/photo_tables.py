"""Tables about images: where each was taken, and how a person rated it."""

import unicodedata
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from sensewalk.errors import InputError
from sensewalk.formats.source import TableLike, name_of, single_file
from sensewalk.formats.tables.cells import TABLE_SUFFIXES, Cells
from sensewalk.formats.tables.column import Column
from sensewalk.formats.tables.table import read_table
from sensewalk.formats.tables.times import clock_times
from sensewalk.support.files import StrPath
from sensewalk.support.progress import log

_FILE = ("file", "filename", "file_name", "image", "photo", "path", "sourcefile", "uuid")
_LON = ("lon", "longitude", "lng", "long", "gpslongitude")
_LAT = ("lat", "latitude", "gpslatitude")
_TIME = ("time_utc", "datetime", "datetime_local", "timestamp", "taken", "time")


def find_position_tables(folder: Path) -> list[Path]:
    """The tables that lie directly in a folder and have columns for a file and its position."""

    def has_positions(path: Path) -> bool:
        try:
            keys = set(Cells(single_file(path), [*_FILE, *_LON, *_LAT]).keys)
        except InputError:
            return False
        return all(keys.intersection(names) for names in (_FILE, _LON, _LAT))

    tables = (path for path in folder.iterdir() if path.suffix.lower() in TABLE_SUFFIXES)
    return [path for path in sorted(tables) if not path.name.startswith(".") and has_positions(path)]


def read_positions(source: TableLike) -> pd.DataFrame:
    """`file, lon, lat, clock_s, clock_is_utc, city`, by row number. What a row leaves out is NaN."""
    path, table = name_of(source), read_table(source, numbers=[*_LON, *_LAT], text=[*_FILE, *_TIME, "city"])
    file, lon, lat, time = (
        next((n for n in names if n in table), "") for names in (_FILE, _LON, _LAT, _TIME)
    )
    if not (file and lon and lat):
        raise InputError(f"{path} needs the columns file, lon and lat; it has {', '.join(table.columns)}.")
    outside = (table[lon].abs() > 180) | (table[lat].abs() > 90)
    if outside.any():
        raise InputError(
            f"{path}, row {outside.idxmax()}: these are not coordinates in degrees. "
            "Use WGS 84, and check that lon and lat are not swapped."
        )
    has_fix = table[[lon, lat]].notna().all(axis=1) & (table[[lon, lat]] != 0).any(axis=1)
    positions = pd.DataFrame(
        {"file": table[file], "lon": table[lon].where(has_fix), "lat": table[lat].where(has_fix)}
    ).assign(clock_s=np.nan, clock_is_utc=False, city=table.get("city", np.nan))
    if time:
        column = Column.of_text(str(path), time, table.index, table[time].to_numpy(object))
        try:
            times = clock_times(column, None, lambda _: "Write dates as 2024-06-09.")
            positions["clock_s"] = np.where(times.dated, times.seconds, np.nan)
            positions["clock_is_utc"] = times.zoned
        except InputError as error:  # times matter only for joining walks, and EXIF may have them
            log.warning("%s The table's times are not used.", error)
    return positions[positions["file"].notna()]


def match_files(names: "pd.Series[str]", images: pd.DataFrame, table: StrPath = "") -> "pd.Series[int]":
    """For each of a table's file names, the place of its row in `images` (`file`, `path`), or -1.

    A name may leave out the extension or leading folders, or come from another computer: the image
    whose path shares the longest ending with it counts, in any letter case. A tie is an error.
    """
    files, paths = images["file"].tolist(), images["path"].tolist()
    by_file, by_name = defaultdict(list), defaultdict(list)
    parts = [_parts(path) for path in paths]
    for place, file in enumerate(files):
        by_file[file].append(place)
        for name in {parts[place][-1], parts[place][-1].rpartition(".")[0]}:
            by_name[name].append(place)

    def match(row: object, name: str) -> int:
        *folders, last = _parts(name) or [""]
        places = by_file.get(name.replace("\\", "/").removeprefix("./")) or by_name.get(last, [])
        for depth, folder in enumerate(reversed(folders), 2):
            if len(places) > 1:
                places = [place for place in places if parts[place][-depth:][0] == folder] or places
        if len(places) > 1:
            where = f"{table}, row {row}: " if table else ""
            raise InputError(
                f"{where}{name} could be {paths[places[0]]} or {paths[places[1]]}. "
                "Give the file with its folder and extension."
            )
        return places[0] if places else -1

    return pd.Series([match(row, name) for row, name in names.items()], names.index, int)


def _parts(name: str) -> tuple[str, ...]:
    plain = unicodedata.normalize("NFC", name).casefold().replace("\\", "/")
    return tuple(part for part in plain.split("/") if part not in ("", "."))
