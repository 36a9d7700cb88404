"""Lets a command take a device from a console that is only watching it, or wait for one that works on it.

A port, or a device's radio, serves one program at a time. A console holds the lock `watched` while it is
connected, and lets go as soon as it sees the lock `wanted`. During a check or a sync it holds `worked`.
The locks end with their processes.
"""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import filelock
import platformdirs

from sensewalk.support.cache import digest
from sensewalk.support.progress import log

_LONGEST_WAIT_S = 30  # a console may be in the middle of connecting over BLE
_POLL_S = 0.05


def runtime_folder(name: str) -> Path:
    """For what this user's running commands tell each other."""
    return Path(os.environ.get("SENSEWALK_CACHE") or platformdirs.user_cache_path("sensewalk")) / name


@contextmanager
def claimed(address: str) -> Iterator[None]:
    """Wait until no console watches this address, and keep consoles away while the block runs."""
    deadline = time.monotonic() + _LONGEST_WAIT_S
    with ExitStack() as held:
        with suppress(OSError):  # with no folder for the locks there is no console either
            is_mine = False
            while True:
                is_mine = is_mine or held.enter_context(_if_free(address, "wanted", wait_s=_POLL_S))
                if not _is_held(address, "watched") or time.monotonic() > deadline:
                    break
                time.sleep(_POLL_S)
        yield


def is_wanted(address: str) -> bool:
    return _is_held(address, "wanted")


@contextmanager
def turn_to_watch(address: str) -> Iterator[bool]:
    """Whether the address may be opened. If so, close it and leave the block once it `is_wanted`."""
    with _if_free(address, "watched") as is_mine:
        yield is_mine and not is_wanted(address)


@contextmanager
def working_on(address: str) -> Iterator[None]:
    """Make commands wait while the block runs. `address` is a port, or a device's name."""
    with _if_free(address, "worked", wait_s=1):  # a command that looks at the lock holds it for a moment
        yield


def wait_for_console(address: str) -> None:
    """Until no console is `working_on` this address."""
    with suppress(OSError):  # with no folder for the locks there is no console either
        if _is_held(address, "worked"):
            log.info("Waiting for the console to finish with %s.", address)
            while _is_held(address, "worked"):
                time.sleep(_POLL_S)


def _is_held(address: str, purpose: str) -> bool:
    with _if_free(address, purpose) as is_free:
        return not is_free


@contextmanager
def _if_free(address: str, purpose: str, wait_s: float = 0) -> Iterator[bool]:
    lock = filelock.FileLock(runtime_folder("turns") / f"{digest(address)}.{purpose}", thread_local=False)
    with suppress(filelock.Timeout):
        lock.acquire(timeout=wait_s, poll_interval=0.01)
    try:
        yield lock.is_locked
    finally:
        lock.release()
