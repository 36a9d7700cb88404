"""The base of what public functions return."""

import dataclasses
from collections.abc import Mapping
from html import escape
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    import pandas as pd

Item = TypeVar("Item")

_MOST_ROWS = 10


class Result:
    """A dataclass that a notebook shows as its values and the first rows of its tables.

    A result that holds measurements also defines `plot()`, which returns a matplotlib figure. What only
    `plot()` needs goes in a field whose name begins with an underscore, which is left out of JSON too.
    """

    def _shown(self) -> dict[str, Any]:
        """What a notebook shows, by the name of its attribute. The default is every field."""
        return _fields(self)

    def _repr_html_(self) -> str:
        hint = " <small>plot() draws it.</small>" if hasattr(self, "plot") else ""
        return f"<div><strong>{type(self).__name__}</strong>{hint}{_html(self._shown())}</div>"


class Records(list[Item]):
    """A list of dataclasses, which a notebook shows as a table."""

    def to_frame(self) -> "pd.DataFrame":
        """Give the list as a DataFrame, with a row for each item."""
        import pandas as pd

        return pd.DataFrame(map(_fields, self))

    def _repr_html_(self) -> str:
        return _html(self)


def _fields(value: Any) -> dict[str, Any]:
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value) if field.repr}


def _html(value: Any) -> str:
    import pandas as pd

    if isinstance(value, list | tuple) and value and all(map(dataclasses.is_dataclass, value)):
        value = Records(value).to_frame()
    if isinstance(value, pd.DataFrame | pd.Series):
        table = pd.DataFrame(value)
        is_cut = len(table) > _MOST_ROWS or table.shape[1] > 12
        limits = {"max_rows": _MOST_ROWS, "max_cols": 12, "show_dimensions": is_cut}
        has_names = not pd.api.types.is_integer_dtype(table.index)
        return str(table.to_html(index=has_names, border=0, **limits)) if len(table) else "no rows"
    if dataclasses.is_dataclass(value):
        value = value._shown() if isinstance(value, Result) else _fields(value)
    if isinstance(value, Mapping):
        cell = 'style="text-align: left; vertical-align: top"'
        rows = (
            f"<tr><th {cell}>{escape(str(name))}</th><td {cell}>{shown}</td></tr>"
            for name, item in value.items()
            if (shown := _html(item))
        )
        return f'<table style="margin-left: 0">{"".join(rows)}</table>' if value else ""
    if isinstance(value, list | tuple):
        more = [f"and {len(value) - _MOST_ROWS} more"] * (len(value) > _MOST_ROWS)
        items = [*map(_html, value[:_MOST_ROWS]), *more]
        return ("<br>" if any(len(item) > 30 for item in items) else ", ").join(items)
    if isinstance(value, float):
        return f"{value:.8g}" if abs(value) < 1e4 else f"{value:,.0f}"  # a longitude needs so many digits
    is_plain = pd.api.types.is_scalar(value) or isinstance(value, PurePath)
    return "" if value is None else escape(str(value) if is_plain else f"<{type(value).__name__}>")
