"""The one reader of tables that people save or type."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sensewalk.errors import InputError
from sensewalk.formats.source import TableLike, name_of, single_file
from sensewalk.formats.tables.cells import Cells
from sensewalk.formats.tables.column import Column
from sensewalk.formats.tables.layout import column_key
from sensewalk.support.progress import log

_ALWAYS_TEXT = ("participant", "file", "session")
_TOTAL = re.compile(r"(grand )?(totals?|sum|mean|average):?|```", re.IGNORECASE)
_GUARDED_FORMULA = r"^'([=+\-@])"  # as `write_table` leaves it


def read_table(
    source: TableLike,
    required: Sequence[str] = (),
    *,
    numbers: Sequence[str] = (),
    text: Sequence[str] = (),
    optional: Sequence[str] = (),
    filled: Sequence[str] = (),
    all_text: bool = False,
    allow_empty: bool = False,
) -> pd.DataFrame:
    """Read CSV, TSV (either may be gzipped), a workbook, Parquet or a DataFrame. The index is the row number.

    A column named in any argument is found whatever its case and punctuation, and takes that spelling;
    other columns keep the file's. `required` columns must exist, and `filled` ones have no empty cell.
    `numbers` are floats and `text` is text, where they exist. Any other column is numeric if all of it
    is, except for `participant`, `file`, `session` and IDs such as 007. An empty cell is NaN.
    """
    named = [*_ALWAYS_TEXT, *required, *numbers, *text, *optional, *filled]
    path, cells = name_of(source), Cells(single_file(source), named)
    spelling = {at: name for name in named if (at := cells.find(name)) is not None}
    absent = [name for name in dict.fromkeys([*required, *filled]) if cells.find(name) is None]
    if absent:
        raise InputError(
            f"{path} has no column called {' or '.join(absent)}; it has {cells.listing()}. "
            "Add or rename the column."
        )
    columns = whole_columns(cells)
    for note in cells.notes:
        log.warning("%s", note)
    if not len(columns[0].rows) and not allow_empty:
        raise InputError(f"{path} has a header but no rows. Fill it in, or export it again.")

    number_keys, filled_keys = _keys(numbers), _keys(filled)
    text_keys = _keys([*text, *_ALWAYS_TEXT]) - number_keys
    table: dict[str, Any] = {}
    for at, (key, column) in enumerate(zip(cells.keys, columns, strict=True)):
        if not cells.layout.names[at] and column.cells.null_count == len(column.cells):
            continue
        name = spelling.get(at, column.name)
        if name in table:
            name = f"{name}_{at + 1}"
        if key in number_keys:
            table[name] = column.numbers()
        else:
            table[name] = _as_text(column) if all_text or key in text_keys else _as_found(column)
        if key in filled_keys and (empty := np.asarray(pd.isna(table[name]))).any():
            raise InputError(f"{path}, row {column.rows[empty.argmax()]}: {name} is empty. Fill it in.")
    return pd.DataFrame(table, index=pd.Index(columns[0].rows, name="row"))


def one_spelling(column: pd.Series) -> pd.Series:
    """As text, where 'p01 ' and 'P01' both take whichever spelling came first."""
    text = column.astype("str").str.strip()
    return text.groupby(text.str.casefold(), dropna=False).transform("first")


def _keys(names: Iterable[str]) -> set[str]:
    return {column_key(name) for name in names}


def joined(batches: list[list[Column]]) -> list[Column]:
    """Batches of rows as one."""
    rows = np.concatenate([batch[0].rows for batch in batches])
    return [
        replace(parts[0], rows=rows, cells=pa.concat_arrays([part.cells for part in parts]))
        for parts in zip(*batches, strict=True)
    ]


def whole_columns(cells: Cells) -> list[Column]:
    """Every column from top to bottom, less empty rows and a row of totals."""
    batches = list(cells.batches(range(len(cells.names))))
    if not batches:
        return [Column.of_text(cells.label, name, np.arange(0), []) for name in cells.names]
    columns = [replace(each, cells=each.text()) if each.is_text else each for each in joined(batches)]
    rows = columns[0].rows
    keep = np.any([column.cells.is_valid().to_numpy(zero_copy_only=False) for column in columns], axis=0)
    if keep.sum() > 2:
        last = int(np.flatnonzero(keep)[-1])
        words = [str(column.cells[last]) for column in columns if column.cells[last].is_valid]
        if _TOTAL.fullmatch(words[0]) and not any(word[0].isalpha() for word in words[1:]):
            cells.notes.append(f"{cells.label}, row {rows[last]} is not data and was left out.")
            keep[last] = False
    return [replace(column, rows=rows[keep], cells=column.cells.filter(keep)) for column in columns]


def _as_text(column: Column) -> Any:
    return pd.array(pc.replace_substring_regex(column.text(), _GUARDED_FORMULA, r"\1"), dtype="str")


def _as_found(column: Column) -> Any:
    if not column.is_text:
        return column.cells.to_pandas().array
    if pc.any(pc.match_substring_regex(column.cells, r"^(0\d+|\d{16,})$")).as_py():
        return _as_text(column)
    try:
        values = column.numbers()
    except InputError:
        return _as_text(column)
    whole = pc.all(pc.match_substring_regex(column.cells, r"^-?\d+$"), skip_nulls=False).as_py()
    return values.astype(np.int64) if whole else values
