"""Heart rate and its variability. Each second takes them from the best source that has a rate then."""

from functools import partial

import numpy as np
import pandas as pd

from sensewalk.recording import Recording
from sensewalk.signals.pulse.sources import PULSE_WAVE, heart_sources
from sensewalk.study.fusion.computed import SessionSignals
from sensewalk.study.fusion.seconds import NOT_ANALYSED, NOT_RECORDED, Seconds, texts

_RATE, _REASON, _SOURCE = "heart_rate_bpm", "heart_rate_bpm_reason", "heart_source"
_COLUMNS = (_RATE, "rmssd_ms", _SOURCE)
# A strap's columns are also kept under this prefix, until the walk's devices have been laid over each other.
_OF_STRAP = "strap_"
STRAP_RATE = _OF_STRAP + _RATE


def from_session(signals: SessionSignals) -> Seconds:
    """The columns of one session, whose device may also have logged a heart rate of its own."""
    sources, heart = heart_sources(signals.recording), {}
    if _RATE in signals.seconds and PULSE_WAVE not in sources:
        heart = {name: signals.seconds[name] for name in (_RATE, _REASON) if name in signals.seconds}
        heart[_SOURCE] = _where_rated(heart, "heart_rate")
    strap: Seconds = {}
    for source in reversed(sources):
        if not (found := signals.per_second(partial(_analysed, source))):
            signals.reasons[source] = texts(signals.count, NOT_ANALYSED)
            continue
        reasons = signals.reasons[source] = found[_REASON]
        reasons[np.isnan(found[_RATE]) & (reasons == "")] = NOT_RECORDED
        found[_SOURCE] = _where_rated(found, source)
        heart = _preferring(found, heart)
        if source == PULSE_WAVE:
            signals.reasons.pop("heart_rate", None)  # this takes the place of the device's own rate
        else:
            strap = _preferring(found, strap)
    return heart | {_OF_STRAP + name: strap[name] for name in _COLUMNS if strap}


def from_walk(seconds: Seconds) -> Seconds:
    """A strap goes before the wrist, even where it is a second device or ran for less of the walk."""
    if STRAP_RATE not in seconds:
        return {}
    strap = {name: seconds.pop(_OF_STRAP + name) for name in _COLUMNS}
    strap[_REASON] = texts(len(strap[_RATE]))
    return _preferring(strap, {name: seconds[name] for name in strap if name in seconds})


def _where_rated(heart: Seconds, source: str) -> np.ndarray:
    return np.where(np.isfinite(heart[_RATE]), source, "").astype(object)


def _preferring(better: Seconds, other: Seconds) -> Seconds:
    if not other:
        return better
    is_rated = np.isfinite(better[_RATE])
    return {name: np.where(is_rated, values, other.get(name, values)) for name, values in better.items()}


def _analysed(source: str, recording: Recording) -> pd.DataFrame:
    from sensewalk.signals.pulse.analysis import analyse_source

    windows = analyse_source(recording, source).windows
    reasons = np.where(windows[_RATE].isna(), windows["reason"], "")
    return windows[["start_s", "end_s", _RATE, "rmssd_ms"]].assign(**{_REASON: reasons})
