"""Takes tables of checkpoints' places, and of the ratings given there, into the study's own sheets."""

from collections.abc import Sequence

import numpy as np

from sensewalk.errors import InputError
from sensewalk.formats.cells import Cells
from sensewalk.formats.column import Column
from sensewalk.formats.source import File
from sensewalk.formats.table import whole_columns
from sensewalk.formats.zurich import swiss_to_wgs84
from sensewalk.geo.places import DEGREE_COLUMNS, GRID_COLUMNS, local_metres
from sensewalk.recording import Floats
from sensewalk.study.folder import Study
from sensewalk.study.fusion.checkpoints import checkpoint_name
from sensewalk.study.fusion.sheets import rating_column
from sensewalk.study.importing import Imported, Outcome
from sensewalk.study.raw import summaries
from sensewalk.study.sheets import CHECKPOINTS, RATINGS, Row

PARTICIPANT_HEADINGS = ("participant", "participant_id", "subject", "subject_id", "walker")

_CHECKPOINT = ("checkpoint", "cp", "check_point", "checkpoint_id", "checkpoint_no", "waypoint", "station")
_QUESTION, _ANSWER = ("question", "item", "scale"), ("rating", "answer", "value", "score", "response")
_PLACE = [name for pair in DEGREE_COLUMNS + GRID_COLUMNS for name in pair]
_NOT_QUESTIONS = ("time", "timestamp", "date", "time_s", "time_utc", "unnamed_0", *_PLACE)
_STRAY_M = 20_000  # a place this far from every other is mistyped


def open_checkpoint_table(file: File) -> Cells | None:
    """The table, if its headings are those of either kind."""
    cells = Cells(file, [*_CHECKPOINT, *PARTICIPANT_HEADINGS, *_PLACE])
    keys = set(cells.keys)
    is_one = keys.intersection(_CHECKPOINT) and keys.intersection([*PARTICIPANT_HEADINGS, *_PLACE])
    return cells if is_one and not {"start", "label"} <= keys else None


def add_checkpoint_table(study: Study, cells: Cells) -> Imported:
    """Call it with the study locked."""
    columns = dict(zip(cells.keys, whole_columns(cells), strict=True))
    if len(columns) < len(cells.keys):
        twice = next(key for key in cells.keys if cells.keys.count(key) > 1)
        raise InputError(f"{cells.label} has more than one column called {twice}. Rename one.")
    checkpoints = _take(columns, _CHECKPOINT)
    assert checkpoints
    if not len(checkpoints.rows):
        raise InputError(f"{cells.label} has a header but no rows. Fill it in.")
    if people := _take(columns, PARTICIPANT_HEADINGS):
        sheet, kind = RATINGS, "ratings"
        rows = _with_ratings(RATINGS.rows(study), _rating_rows(people, checkpoints, columns, cells.notes))
        rows = [row for row in rows if not study.has_withdrawn(row["participant"])]
    else:
        sheet, kind = CHECKPOINTS, "checkpoints"
        rows = _place_rows(study, checkpoints, columns, cells.notes)
    outcome: Outcome = "already there" if rows == sheet.rows(study) else "imported"
    sheet.write(study, rows)
    return Imported(cells.label, outcome, format=kind, notes=cells.notes)


def _take(columns: dict[str, Column], headings: Sequence[str]) -> Column | None:
    return next((columns.pop(name) for name in headings if name in columns), None)


def _filled(column: Column) -> list[str]:
    cells = column.text().to_pylist()
    if None in cells:
        raise column.error(cells.index(None), "is empty. Fill it in.")
    return list(cells)


def _rating_rows(
    people: Column, checkpoints: Column, columns: dict[str, Column], notes: list[str]
) -> list[Row]:
    """From a column for each question, or from a row for each with the columns `question` and `rating`."""
    rows = [
        {"participant": person, "checkpoint": checkpoint_name(name)}
        for person, name in zip(_filled(people), _filled(checkpoints), strict=True)
    ]
    for name in ("session", "describes"):
        if column := _take(columns, [name]):
            for row, text in zip(rows, column.text().to_pylist(), strict=True):
                row.update({name: text.lower()} if text else {})
    if columns.keys() & _QUESTION and (answers := _take(columns, _ANSWER)):
        questions = _take(columns, _QUESTION)
        assert questions
        asked = [(_filled(questions), answers)]
    else:
        asked = [
            ([key] * len(rows), column) for key, column in columns.items() if _is_question(key, column, notes)
        ]
    if not asked:
        raise InputError(f"{people.label} has no column of numbers. Give each rating as a number.")
    seen = set()
    for names, column in asked:
        for at, (row, name, value) in enumerate(
            zip(rows, map(rating_column, names), column.numbers(), strict=True)
        ):
            if np.isnan(value):
                continue
            if (answer := (_visit(row), name)) in seen:
                raise checkpoints.error(
                    at, f"is rated twice by {row['participant']}. If on two walks, add a column `session`."
                )
            seen.add(answer)
            row[name] = f"{value + 0:g}"
    return rows


def _is_question(key: str, column: Column, notes: list[str]) -> bool:
    """A column that is mostly numbers is one, and its other cells are then errors."""
    cells = [cell for cell in column.text().drop_null().to_pylist() if cell.lower() not in ("na", "n/a")]
    if key in _NOT_QUESTIONS or not cells:
        return False
    if 2 * sum(not cell[0].isalpha() for cell in cells) < len(cells):
        notes.append(f"{column.label}: {column.name} holds text, not ratings, and was left out.")
        return False
    return True


def _visit(row: Row) -> tuple[str, str, str]:
    checkpoint = checkpoint_name(row.get("checkpoint", ""))
    return row["participant"].casefold(), row.get("session", ""), checkpoint.casefold()


def _with_ratings(rows: list[Row], new: list[Row]) -> list[Row]:
    known = {_visit(row): row for row in rows}
    for row in new:
        known.setdefault(_visit(row), {}).update(row)
    return list(known.values())


def _place_rows(study: Study, checkpoints: Column, columns: dict[str, Column], notes: list[str]) -> list[Row]:
    lon, lat = _degrees(study, columns, checkpoints.label)
    xy_m = local_metres(lon, lat)
    usable = np.isfinite(lon + lat)
    if usable.sum() > 2:
        apart_m = np.linalg.norm(xy_m[:, None] - xy_m, axis=2)
        usable &= (apart_m <= _STRAY_M).sum(axis=1) > 1
    rows = []
    for at, name in enumerate(checkpoints.text().to_pylist()):
        where = f"{checkpoints.label}, row {checkpoints.rows[at]}"
        if not name:
            notes.append(f"{where} names no checkpoint, and was left out.")
        elif not usable[at]:
            notes.append(f"{where}: checkpoint {name} has no place near the others, and was left out.")
        else:
            rows.append(
                {"checkpoint": checkpoint_name(name), "lon": f"{lon[at]:.6f}", "lat": f"{lat[at]:.6f}"}
            )
    if not rows:
        raise InputError(f"{checkpoints.label} gives no checkpoint a usable place. Check its coordinates.")
    if all(row["checkpoint"].isdecimal() for row in rows) and len({row["checkpoint"] for row in rows}) == len(
        rows
    ):
        rows.sort(key=lambda row: int(row["checkpoint"]))  # the table may have been sorted by something else
    return rows


def _degrees(study: Study, columns: dict[str, Column], label: str) -> tuple[Floats, Floats]:
    pair = next((pair for pair in DEGREE_COLUMNS + GRID_COLUMNS if set(pair) <= set(columns)), None)
    if not pair:
        raise InputError(f"{label} has only half of each place. Give it the columns lon and lat.")
    x, y = columns[pair[0]].numbers(), columns[pair[1]].numbers()
    if pair in DEGREE_COLUMNS:
        on_globe = (np.abs(x) <= 180) & (np.abs(y) <= 90)
        return np.where(on_globe, x, np.nan), y
    if "crs" in columns and (stated := columns["crs"].text().drop_null().to_pylist()):
        from sensewalk.geo.frame import WGS84, transformer  # needs the geo extra

        lon, lat = transformer(stated[0], WGS84).transform(x, y)
    elif any(raw.format == "Zurich walk" for raw in summaries(study)[0].values()):
        lon, lat = swiss_to_wgs84(x, y).T  # the grid of the walks themselves
    else:
        raise InputError(
            f"{label} does not say which grid {pair[0]} and {pair[1]} are on. Add a column `crs` with a code "
            "such as EPSG:2056, or give lon and lat."
        )
    known = np.isfinite(lon + lat)
    return np.where(known, lon, np.nan), np.where(known, lat, np.nan)
