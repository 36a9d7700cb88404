"""What a self-report holds: its answers, and the time that they describe."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sensewalk.errors import InputError
from sensewalk.formats.tables.column import Column
from sensewalk.measures.circumplex import ATTRIBUTES, scale_point

_SEVERAL_CHOICES = r"\d+( \d+)+"
_LABELLED_POINT = re.compile(r"^([-+−]?\d+)(?:\s+[-–—=]\s+|\s*[=:(]\s*|\.\s+)[^\W\d].*", re.DOTALL)
_NO_ANSWER = ("-", "na", "n/a", "#n/a", "nan", "null")


def answers_in(question: str, column: Column) -> NDArray[Any]:
    """Floats, or else words with None for no answer. A stray word among numbers is an error."""
    cells = [None if (cell or "").lower() in _NO_ANSWER else cell for cell in column.text().to_pylist()]
    # A scale's choices are often written as "7 - Very good", or only its two ends are.
    points = [cell and _LABELLED_POINT.sub(r"\1", cell) for cell in cells]
    if all(re.fullmatch(r"[-+−]?\d+", point) for point in points if point):
        cells = points
    if question in ATTRIBUTES:
        cells = [cell and scale_point(cell) for cell in cells]
    given = [cell for cell in cells if cell]
    numbers = sum(bool(re.fullmatch(r"[-+−]?[\d.,]*\d([eE][-+]?\d+)?", cell)) for cell in given)
    if 2 * numbers <= len(given) or any(re.fullmatch(_SEVERAL_CHOICES, cell) for cell in given):
        return np.array(cells, object)
    try:
        return replace(column, cells=pa.array(cells, pa.string())).numbers()
    except InputError as error:
        raise InputError(f"{error} The question's other answers are numbers.") from error
