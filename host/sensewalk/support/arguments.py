"""Arguments of the Python API."""

from collections.abc import Iterable
from typing import Any, TypeAlias, TypeVar

Item = TypeVar("Item")
OneOrMore: TypeAlias = Item | Iterable[Item]


def several(given: object) -> list[Any]:
    """A lone name or path as a list of one, where iterating over it would give its letters."""
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
