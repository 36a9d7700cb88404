"""A quick measure of a session's signals, for `status`."""

from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import numpy as np

from sensewalk.recording import UNITS, Stream
from sensewalk.study.folder import Study
from sensewalk.study.sessions import Session, read_session
from sensewalk.study.stored import read_cached, write_cached
from sensewalk.support.parallel import parallel_map

_STEP_S = 10
_CONTACT_US = 0.05  # dry electrodes read below this
_NEVER_STILL = ("acceleration", "eda", "ppg")  # a live one of these always has some noise


@dataclass(frozen=True)
class Quality:
    live: dict[str, float]  # for each main stream, the share of the session in which it gave a signal
    notes: list[str]  # what the reader found missing


def qualities(study: Study, sessions: list[Session]) -> dict[str, Quality]:
    """By session. Only those that have changed are read."""
    kept = {s.id: read_cached(_cache_path(study, s), s.fingerprint) for s in sessions}
    stale = [session for session in sessions if not kept[session.id]]
    made = parallel_map(partial(_measured, study), stale, "Checking signals", prefer="by_pace")
    found = {name: Quality(**record) for name, record in kept.items() if record}
    return found | {session.id: each for session, each in zip(stale, made, strict=True)}


def _cache_path(study: Study, session: Session) -> Path:
    return study.derived / session.id / "quality.json"


def _measured(study: Study, session: Session) -> Quality:
    recording = read_session(study, session, mask=False)
    live = {
        name: _live_share(s, session.duration_s) for name, s in recording.streams.items() if name in UNITS
    }
    notes = [note.replace(str(session.path / "files") + "/", "") for note in recording.notes]
    made = Quality(live, notes)
    write_cached(_cache_path(study, session), session.fingerprint, asdict(made))
    return made


def _live_share(stream: Stream, duration_s: float) -> float:
    values = stream.values.reshape(len(stream), -1)
    step_s = max(_STEP_S, 5 / stream.rate_hz) if stream.rate_hz > 0 else _STEP_S
    step_count = max(1, round(duration_s / step_s))
    steps = np.minimum(stream.time_s // step_s, step_count - 1)
    firsts = np.flatnonzero(np.diff(steps, prepend=-1))
    shares = np.add.reduceat(~np.isnan(values[:, 0]), firsts, dtype=int) / np.diff(firsts, append=len(steps))
    if stream.name in _NEVER_STILL:
        highest = np.fmax.reduceat(values, firsts)
        shares *= (highest > np.fmin.reduceat(values, firsts)).any(axis=1)
        if stream.name == "eda":
            shares *= highest[:, 0] >= _CONTACT_US
    return round(float(shares.sum()) / step_count, 3)
