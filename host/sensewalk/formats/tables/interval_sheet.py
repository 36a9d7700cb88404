"""A sheet of labelled stretches of recordings: `participant, file, start_s, end_s, label`."""

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from sensewalk.errors import InputError
from sensewalk.formats.assemble import label_text
from sensewalk.formats.source import TableLike, name_of, single_file
from sensewalk.formats.tables.cells import TABLE_SUFFIXES, Cells
from sensewalk.formats.tables.table import one_spelling, read_table
from sensewalk.recording import Recording
from sensewalk.support.arguments import is_path

COLUMNS = ("participant", "file", "start_s", "end_s", "label")


@dataclass(frozen=True)
class IntervalSheet:
    intervals: pd.DataFrame  # the sound rows, indexed by their row number in the file
    problems: list[str]  # a line for each row that was left out
    in_memory: dict[object, Any] = field(default_factory=dict)  # recordings, by their name in `file`
    people: frozenset[str] = frozenset()  # everyone who was named, with a sound row or not


def is_interval_sheet(path: TableLike) -> bool:
    """Whether a file is such a sheet, even a faulty one, rather than a recording."""
    if is_path(path) and Path(path).suffix.lower() not in (*TABLE_SUFFIXES, ".txt"):
        return False
    cells = Cells(single_file(path), COLUMNS)
    return any(cells.find(name) is not None for name in ("file", "start_s", "end_s"))


def read_interval_sheet(source: TableLike, *, may_overlap: Collection[str] = ()) -> IntervalSheet:
    """Labels come back in lower case and one spelling, and `file` as a path from the sheet's folder.

    Other columns are kept. Only rows with a label in `may_overlap` may share time with others.
    A sheet with no sound row is refused. In a DataFrame, `file` may hold recordings or DataFrames.
    """
    path, folder = name_of(source), Path(source).parent if is_path(source) else Path()
    source, in_memory = without_recordings(source)
    table = read_table(source, COLUMNS, numbers=("start_s", "end_s"), text=("label",))
    table["label"] = _labels(table["label"], may_overlap)
    # One person under two spellings would be trained on and tested on.
    table["participant"] = one_spelling(table["participant"])
    table["file"] = table["file"].map(
        lambda name: name if name in in_memory else _located(name, folder), na_action="ignore"
    )

    problems = {row: fault for row, cells in table.iterrows() if (fault := _fault(cells))}
    problems |= _contradictions(table[~table.index.isin(list(problems)) & ~table["label"].isin(may_overlap)])
    lines = [f"{path}, row {row}: {problems[row]}." for row in table.index if row in problems]
    if len(problems) == len(table):
        raise InputError(f"{lines[0]} No row of the sheet can be used.")
    people = frozenset(table["participant"].dropna())
    return IntervalSheet(table.drop(index=list(problems)), lines, in_memory, people)


def without_recordings(sheet: TableLike) -> tuple[TableLike, dict[object, Any]]:
    """The sheet with a name in place of each recording that it holds, and the recordings by those names."""
    if not isinstance(sheet, pd.DataFrame) or "file" not in sheet:
        return sheet, {}
    held = {id(cell): cell for cell in sheet["file"] if isinstance(cell, Recording | pd.DataFrame)}
    names = {key: f"{name_of(cell)} ({number})" for number, (key, cell) in enumerate(held.items(), 1)}
    named = sheet.assign(file=[names.get(id(cell), cell) for cell in sheet["file"]])
    return named, {names[key]: cell for key, cell in held.items()}


def _labels(typed: pd.Series, known: Collection[str]) -> pd.Series:
    """'Base line.' and 'baseline' are one label, which takes its `known` or else its shortest spelling."""
    labels = typed.map(label_text, na_action="ignore").astype("str")
    words = labels.str.replace(r"(?<=[^\W\d])[\s_.-]+(?=\w)", "", regex=True)
    shortest = labels.groupby(words).transform(lambda alike: min(alike, key=len))
    return shortest.astype("str").mask(words.isin(known), words)


def _located(name: str, folder: Path) -> Path:
    return (folder / Path(name.replace("\\", "/")).expanduser()).resolve()


def _fault(cells: pd.Series) -> str:
    if empty := [name for name in COLUMNS if pd.isna(cells[name])]:
        return f"{empty[0]} is empty"
    if not 0 <= cells["start_s"] < cells["end_s"]:
        return f"{cells['start_s']:g} to {cells['end_s']:g} s is not a stretch of a recording"
    if isinstance(cells["file"], Path) and not cells["file"].exists():
        return f"there is no file {cells['file']} (paths are relative to the sheet's folder)"
    return ""


def _contradictions(table: pd.DataFrame) -> dict[int, str]:
    """Rows that overlap an earlier stretch of the same file, which would be counted twice."""
    found = {}
    for _, rows in table.sort_values("start_s", kind="stable").groupby("file", sort=False):
        last_row, last_end_s = 0, 0.0
        for row, start_s, end_s in rows[["start_s", "end_s"]].itertuples():
            if start_s < last_end_s:
                found[row] = f"it overlaps row {last_row}"
            else:
                last_row, last_end_s = row, end_s
    return found
