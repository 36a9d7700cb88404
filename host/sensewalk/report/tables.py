"""A table as people read it: words for headings, and numbers that line up."""

import math
import re
from typing import Any

import numpy as np
import pandas as pd

_MISSING = "–"
_NUMBER = re.compile(r"[<+−-]? ?[\d,.]+(e-\d+)? ?%?|–")
_MOST_DECIMALS = 4
_LETTERS_ACROSS_PAPER = 105
_UNITS = {"s": "s", "m": "m", "percent": "%", "db": "dB"}  # by the last word of a column's name


def laid_out(table: pd.DataFrame) -> dict[str, Any]:
    """The `headings` and `rows` as text, whether each column `is_number`, and if it `is_wide` for paper."""
    columns = [_texts(column) for _, column in table.items()]
    headings = [_heading(str(name)) for name in table.columns]
    return {
        "headings": headings,
        "rows": [list(row) for row in zip(*columns, strict=True)],
        "is_number": [at > 0 and all(map(_NUMBER.fullmatch, texts)) for at, texts in enumerate(columns)],
        "is_wide": sum(map(_longest_word, headings, columns)) > _LETTERS_ACROSS_PAPER,
    }


def _longest_word(heading: str, texts: list[str]) -> int:
    """With one more for the space after it."""
    return 1 + max(map(len, " ".join([heading, *texts]).split()), default=0)


def _heading(name: str) -> str:
    stem, _, last = name.rpartition("_")
    return (f"{stem} ({_UNITS[last]})" if stem and last in _UNITS else name).replace("_", " ")


def _texts(column: pd.Series) -> list[str]:
    if pd.api.types.is_float_dtype(column):
        decimals = _decimals(column.dropna().to_numpy(float))
        texts = [_number(value, decimals) for value in column.fillna(0)]
    else:
        texts = [f"{value:,}" if isinstance(value, int | np.integer) else str(value) for value in column]
    return [_MISSING if absent else text for text, absent in zip(texts, column.isna(), strict=True)]


def _decimals(values: np.ndarray) -> int:
    """Three digits of a typical value, less any trailing zeros that all the values share."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    if not len(sizes):
        return 0
    most = int(np.clip(2 - math.floor(math.log10(np.median(sizes))), 0, _MOST_DECIMALS))
    return next(
        count for count in range(most + 1) if np.allclose(sizes.round(count), sizes.round(most), 0, 1e-9)
    )


def _number(value: float, decimals: int) -> str:
    """A value that would round to zero, such as a small p, keeps a digit."""
    text = f"{value:,.{decimals}f}" if round(value, decimals) or not value else f"{value:.1g}"
    return text.replace("-", "−", value < 0)
