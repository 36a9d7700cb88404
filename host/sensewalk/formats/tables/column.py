"""One column's cells as text or as numbers, however people have typed them."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike, NDArray

from sensewalk.errors import InputError
from sensewalk.formats.tables.layout import COMMA_THOUSANDS

_LARGEST = 1e38  # of 32-bit floats
_MISSING = re.compile(r"-*|\*+|na|#?n/a|nan|null|none")  # meters write -- or *** for no reading
_POINT_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(\.\d{3})+")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?")
# The system's allocator hands memory back between batches; Arrow's own holds on to it.
MEMORY_POOL = pa.system_memory_pool()


@dataclass(frozen=True)
class Column:
    """Some cells of one column. Text that cannot be what is asked for is an error naming its row."""

    label: str
    name: str
    rows: NDArray[np.int64]  # as a spreadsheet numbers them
    cells: Any  # an Arrow array, null where empty
    decimal_comma: bool

    @classmethod
    def of_text(cls, label: str, name: str, rows: ArrayLike, texts: Iterable[str | None]) -> Self:
        """From cells that are in memory already. None and NaN are empty."""
        cells = pa.array(texts, pa.string(), from_pandas=True)
        return cls(label, name, np.asarray(rows), cells, decimal_comma=False)

    @property
    def is_text(self) -> bool:
        return bool(self.cells.type in (pa.string(), pa.large_string()))

    def error(self, at: int, problem: str) -> InputError:
        cell = str(self.cells[at] if self.cells[at].is_valid else "").strip()[:40]
        return InputError(f"{self.label}, row {self.rows[at]}, column {self.name}: {cell!r} {problem}")

    def text(self) -> Any:
        trimmed = pc.utf8_trim(self.cells.cast(pa.string()), " \t\r\n\xa0\0")
        if not pc.all(pc.string_is_ascii(trimmed), min_count=0).as_py():
            composed = [cell and unicodedata.normalize("NFC", cell) for cell in trimmed.to_pylist()]
            trimmed = pa.array(composed, pa.string())
        return pc.if_else(pc.equal(trimmed, ""), None, trimmed)

    def numbers(self) -> NDArray[np.float64]:
        values = self._plain_numbers()
        if values is None:
            cells = self.text().to_pylist()
            values = np.array([self._typed_number(at, cell or "") for at, cell in enumerate(cells)], float)
        if (absurd := np.abs(values) > _LARGEST).any():
            raise self.error(int(absurd.argmax()), "is not a number. Correct the cell or empty it.")
        return values

    def _plain_numbers(self) -> NDArray[np.float64] | None:
        cells = self.cells
        if cells.type == pa.float64():
            return np.asarray(cells.to_numpy(zero_copy_only=False))
        if self.decimal_comma and self.is_text:
            if pc.any(pc.match_substring(cells, ".")).as_py():
                return None
            cells = pc.replace_substring(cells, ",", ".")
        if self.is_text and len(cells) and (first := cells[0].as_py()) and first != first.strip():
            cells = pc.ascii_trim_whitespace(cells)
        try:
            floats = pc.cast(cells, pa.float64(), safe=False, memory_pool=MEMORY_POOL)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            return None
        return np.asarray(floats.to_numpy(zero_copy_only=False))

    def _typed_number(self, at: int, cell: str) -> float:
        text = unicodedata.normalize("NFKC", cell).lower().replace("−", "-")
        if _MISSING.fullmatch(text):
            return np.nan
        text = re.sub(r"(?<=\d)[ '’](?=\d{3}(?!\d))", "", text)
        whole, _, fraction = text.rpartition("," if text.rfind(",") > text.rfind(".") else ".")
        if "," in text and "." in text:
            if COMMA_THOUSANDS.fullmatch(whole) or _POINT_THOUSANDS.fullmatch(whole):
                text = re.sub("[.,]", "", whole) + "." + fraction
        elif (_POINT_THOUSANDS if self.decimal_comma else COMMA_THOUSANDS).fullmatch(text):
            raise self.error(
                at, "could hold a decimal mark or a thousands mark. Save the table without thousands marks."
            )
        text = text.replace(",", ".")
        if not _NUMBER.fullmatch(text):
            raise self.error(at, "is not a number. Correct the cell or empty it.")
        return float(text)
