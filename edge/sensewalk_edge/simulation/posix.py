"""Lends Windows the two POSIX calls on which the devices' storage relies. CPython only."""

import os
import shutil


def lend_file_calls() -> None:
    vars(os)["rename"] = os.replace  # Windows will not rename onto a file
    vars(os).setdefault("statvfs", _statvfs)


def _statvfs(path: str) -> tuple[int, ...]:
    """Block sizes, then counts of all, free and available blocks."""
    usage = shutil.disk_usage(path)
    return 1, 1, usage.total, usage.free, usage.free
