"""Remembers who walks with which device, so that a restarted console can mark for one out of reach."""

from contextlib import suppress
from typing import Any

from sensewalk.study.folder import Study
from sensewalk.study.stored import read_if_whole, write_record


def remember_walk(study: Study, device: str, session: dict[str, Any] | None) -> None:
    path = study.console_notes / f"{device}.walk"
    with suppress(OSError):  # the recording does not depend on it
        if session and not study.has_withdrawn(session["participant"]):
            write_record(path, {"name": session["name"], "participant": session["participant"]})
        else:
            path.unlink(missing_ok=True)


def remembered_walk(study: Study, device: str) -> dict[str, Any] | None:
    """As a device's status gives its session, though with no phase or time."""
    walk = read_if_whole(study.console_notes / f"{device}.walk")
    return walk and walk | {"phase": None, "elapsed_ms": None}
