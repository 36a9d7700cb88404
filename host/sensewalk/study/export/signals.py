"""A session as the standard formats need it: only what may be shared, on even grids, with ASCII units."""

import math
import unicodedata
from dataclasses import dataclass, replace

import numpy as np

from sensewalk.errors import StudyError
from sensewalk.recording import EVENT, Floats, Recording, Stream
from sensewalk.study.export.sharing import Sharing
from sensewalk.study.fusion.walks import MAX_SESSION_DAYS, is_too_long
from sensewalk.study.sessions import Session

_LONGEST_STEP = 5  # sampling periods; a longer step is a gap, as `Stream.rate_hz` has it
_IN_ASCII = {"µ": "u", "°C": "degC", "°": "deg", "²": "^2", "³": "^3", "Ω": "Ohm"}


@dataclass(frozen=True)
class Event:
    onset_s: float
    duration_s: float  # 0 for a moment
    kind: str
    text: str


def shared_recording(sharing: Sharing, session: Session) -> tuple[Recording, set[str]]:
    """With private places masked. The names are of all its streams and kinds of mark, shared or not."""
    whole = sharing.recording(session)
    streams = {name: each for name, each in whole.streams.items() if sharing.allows_stream(each)}
    shared = Recording(sharing.session(session.id), streams, marks=sharing.marks(session, whole.marks))
    return shared, {*whole.streams, *(mark.kind for mark in whole.marks)}


def check_lengths(sessions: list[Session]) -> None:
    """One sample with a wrong date would make an even grid years long."""
    if session := next(filter(is_too_long, sessions), None):
        raise StudyError(
            f"{session.id} spans over {MAX_SESSION_DAYS} days, which is too long for this format. "
            "Trim it or split it in sessions.csv."
        )


def events(recording: Recording, end_s: float) -> list[Event]:
    """A label lasts until the next one of its kind."""
    found, next_s = [], dict[str, float]()
    for mark in reversed(recording.marks):
        until_s = mark.time_s if mark.kind == EVENT else next_s.get(mark.kind, max(end_s, mark.time_s))
        next_s[mark.kind] = mark.time_s
        if mark.text or mark.kind == EVENT:
            found.append(Event(mark.time_s, until_s - mark.time_s, mark.kind, one_line(mark.text)))
    return [replace(each, kind=one_line(each.kind)) for each in reversed(found)]


def nearest_samples(stream: Stream, grid_s: Floats) -> Floats:
    """A row for each time, with NaN in gaps.

    Nothing is interpolated, so every value was measured, and none reaches into a privacy zone.
    """
    time_s, period_s = stream.time_s, 1 / stream.rate_hz if math.isfinite(stream.rate_hz) else 1.0
    after = np.searchsorted(time_s, grid_s)
    before, after = (after - 1).clip(0), after.clip(max=len(time_s) - 1)
    nearest = np.where(grid_s - time_s[before] < time_s[after] - grid_s, before, after)
    is_bridged = (before < after) & (time_s[after] - time_s[before] <= _LONGEST_STEP * period_s)
    is_held = is_bridged | (np.abs(grid_s - time_s[nearest]) <= period_s / 2)
    rows: Floats = np.where(is_held[:, None], stream.values.reshape(len(stream), -1)[nearest], np.nan)
    return rows


def one_line(text: str) -> str:
    """Tabs, line ends and other control characters separate fields in these formats."""
    return "".join(letter if letter.isprintable() else " " for letter in text).strip()


def in_ascii(text: str) -> str:
    for sign, spelling in _IN_ASCII.items():
        text = text.replace(sign, spelling)
    return one_line(unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode())
