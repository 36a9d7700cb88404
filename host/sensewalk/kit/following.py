"""Lets a caller follow the work on a device, as the terminal does with its progress rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Protocol

from sensewalk.support.progress import Update, progress_row


class Follower(Protocol):
    def progressed(self, done: float, total: float | None) -> None: ...

    def sensed(self, update: Any) -> None:
        """Given each of `watch`'s updates."""


follower: ContextVar[Follower | None] = ContextVar("follower", default=None)


@contextmanager
def followed_row(description: str) -> Iterator[Update]:
    """A `progress_row`, unless there is a follower to take its place."""
    if present := follower.get():
        yield present.progressed
    else:
        with progress_row(description) as update:
            yield update
