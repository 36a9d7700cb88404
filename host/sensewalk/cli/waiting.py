"""A row that moves on the terminal for as long as a command works, also between its own progress bars."""

import functools
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from sensewalk.support.progress import console, progress_row

_row = ExitStack()


def with_waiting(command: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(command)
    def run(**options: Any) -> Any:
        with _row:
            if console.is_terminal:
                _row.enter_context(progress_row("Working"))
            return command(**options)

    return run


def end_waiting() -> None:
    """Call this before printing or asking anything, or the row would draw over it."""
    _row.close()
