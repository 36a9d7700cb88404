"""All that one recording's ECG, beat intervals or pulse wave tell about the heart."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from sensewalk.errors import InputError
from sensewalk.formats.levels import usual_rate_hz
from sensewalk.recording import Floats, Recording, Stream
from sensewalk.signals.pulse.beats import doubled, find_beats
from sensewalk.signals.pulse.ecg import beats_of_ecg
from sensewalk.signals.pulse.intervals import beats_of_intervals
from sensewalk.signals.pulse.rate import GAP, WINDOW_S, track_rate, window_starts
from sensewalk.signals.pulse.sources import ECG, INTERVALS, MIN_RATE_HZ, PULSE_WAVE, SOURCES, heart_sources
from sensewalk.signals.pulse.variability import MIN_COVERAGE, coverage, rolling_rmssd_ms, span_sums

MIN_BEAT_TIMING_HZ = 20
MIN_ECG_HZ = 100
MAX_DAYS = 31
FEW_BEATS = "too few clean beats"
# A pulse wave is analysed in pieces, which bounds the memory. Both are whole numbers of steps.
PIECE_S, OVERLAP_S = 2 * 3600, 300
PULSE_STREAMS = (PULSE_WAVE, "acceleration", "skin_temperature")  # all that it is analysed with
_VARIABILITY_SPAN_S = 60
_COUNTED_COVERAGE = 0.99  # with this much, the beats give a window's rate more exactly than its spectrum
_ENOUGH_SHARE = 0.5  # of a recording: a better source that gives a rate for less may have come loose


@dataclass(frozen=True)
class Pulse:
    # start_s, end_s, heart_rate_bpm, quality, beat_coverage, rmssd_ms, reason, and any skin_temperature_c
    windows: pd.DataFrame
    # time_s, interval_ms (NaN unless this beat and the one before are clean)
    beats: pd.DataFrame
    span_s: tuple[float, float]  # from the signal's start to its end
    source: str  # the stream's name


def analyse_heart(recording: Recording) -> Pulse:
    """From the best source that gives a rate for half of the recording, or else the one that gives most."""
    sources = heart_sources(recording)
    if not sources:
        raise InputError(
            f"{recording.source} has no ECG (ecg), beat intervals (beat_interval) or pulse wave (ppg); "
            f"it holds {', '.join(recording.streams) or 'no signal'}."
        )
    windows = len(window_starts(min(MAX_DAYS * 86_400, max(recording.stream(s).time_s[-1] for s in sources))))
    tried, refusals = [], []
    for source in sources:
        try:
            tried.append(pulse := analyse_source(recording, source))
        except InputError as error:
            refusals.append(error)
            continue
        if pulse.windows["heart_rate_bpm"].count() >= _ENOUGH_SHARE * windows:
            return pulse
    if not tried:
        raise refusals[0]
    return max(tried, key=lambda pulse: pulse.windows["heart_rate_bpm"].count())


def analyse_source(recording: Recording, source: str) -> Pulse:
    """Heart rate in 8 s windows every 2 s, and beats, from the stream of that name."""
    return {ECG: _analyse_ecg, INTERVALS: _analyse_intervals, PULSE_WAVE: analyse_pulse}[source](recording)


def analyse_pulse(recording: Recording, *, causal: bool = False) -> Pulse:
    """The same from the pulse wave. With `causal`, the rates are the wearable's."""
    ppg = _usable_wave(recording, PULSE_WAVE, MIN_RATE_HZ)
    return analyse_pulse_pieces(_pieces(recording, float(ppg.time_s[-1])), causal=causal)


def _pieces(recording: Recording, last_s: float) -> Iterator[Recording]:
    for start_s in range(0, int(last_s) + 1, PIECE_S):
        span_s = start_s - OVERLAP_S, start_s + PIECE_S + OVERLAP_S
        yield replace(recording, streams={name: s.between(*span_s) for name, s in recording.streams.items()})


def analyse_pulse_pieces(pieces: Iterable[Recording], *, causal: bool = False) -> Pulse:
    """As `analyse_pulse`, for a recording that comes in pieces of PIECE_S, with OVERLAP_S on either side."""
    rates, beats, edges_s, name = [], [], [], ""
    for number, piece in enumerate(pieces):
        name, ppg = piece.source, piece.streams.get(PULSE_WAVE)
        if ppg and ppg.duration_s > 0:
            _check_days(ppg.time_s[-1], name)
            own_rates, own_beats = _pulse_of_piece(piece, max(0, number * PIECE_S - OVERLAP_S), causal)
            own_rates = _with_temperature(own_rates, piece)
            rates.append(own_rates[own_rates["start_s"] // PIECE_S == number])
            beats.append(own_beats[own_beats["time_s"] // PIECE_S == number])
            edges_s += ppg.time_s[[0, -1]].tolist()
    if not sum(map(len, rates)):
        raise InputError(f"{name} has too little pulse wave; a heart rate needs {WINDOW_S:g} s.")
    windows = pd.concat(rates, ignore_index=True)
    start_s = window_starts(windows["end_s"].iloc[-1])
    if len(start_s) > len(windows):  # a gap of hours leaves a piece empty
        windows = windows.set_index("start_s").reindex(start_s).reset_index().assign(end_s=start_s + WINDOW_S)
        windows = windows.fillna({"reason": GAP, "quality": 0})
    return _with_variability(
        windows, pd.concat(beats, ignore_index=True), (edges_s[0], edges_s[-1]), PULSE_WAVE
    )


def _pulse_of_piece(piece: Recording, origin_s: int, causal: bool) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The windows and the beats. The work is done on a clock that starts at `origin_s`."""
    ppg, acceleration = _from_origin(piece.streams[PULSE_WAVE], origin_s), None
    if (axes := piece.streams.get("acceleration")) and axes.rate_hz >= MIN_RATE_HZ:  # or it holds no gait
        acceleration = _from_origin(axes, origin_s)
    windows = track_rate(ppg, acceleration, causal=causal)
    beats = find_beats(ppg, acceleration, windows)
    if (twice := doubled(beats, windows)).any():
        halved = windows.assign(heart_rate_bpm=windows["heart_rate_bpm"] / np.where(twice, 2, 1))
        beats = find_beats(ppg, acceleration, halved)
        windows = windows if causal else halved
    if ppg.rate_hz < MIN_BEAT_TIMING_HZ * 0.98:
        beats["interval_ms"] = np.nan
    if not causal:
        counted = _counted_bpm(beats, windows["start_s"].to_numpy(), _COUNTED_COVERAGE)
        tracked = windows["heart_rate_bpm"]
        windows = windows.assign(heart_rate_bpm=tracked.mask(tracked.notna() & np.isfinite(counted), counted))
    if origin_s:
        windows[["start_s", "end_s"]] += origin_s
        beats["time_s"] += origin_s
    return windows, beats


def _from_origin(stream: Stream, origin_s: int) -> Stream:
    return replace(stream, time_s=stream.time_s - origin_s) if origin_s else stream


def _analyse_ecg(recording: Recording) -> Pulse:
    ecg = _usable_wave(recording, ECG, MIN_ECG_HZ)
    first_s, last_s = ecg.time_s[[0, -1]].tolist()
    start_s = window_starts(last_s + 1.01 / usual_rate_hz(ecg))
    has_samples = np.searchsorted(ecg.time_s, start_s) < np.searchsorted(ecg.time_s, start_s + WINDOW_S)
    beats = beats_of_ecg(ecg)
    windows = _counted_windows(beats, start_s, np.where(has_samples, FEW_BEATS, GAP))
    return _with_variability(_with_temperature(windows, recording), beats, (first_s, last_s), ECG)


def _analyse_intervals(recording: Recording) -> Pulse:
    beats = beats_of_intervals(recording.stream(INTERVALS), recording.source)
    first_s, last_s = beats["time_s"].iloc[[0, -1]]
    if last_s < WINDOW_S:
        raise InputError(
            f"{recording.source} has {last_s:.1f} s of beat intervals; a heart rate needs {WINDOW_S:g} s."
        )
    _check_days(last_s, recording.source)
    windows = _counted_windows(beats, window_starts(last_s), np.array(FEW_BEATS))
    return _with_variability(_with_temperature(windows, recording), beats, (first_s, last_s), INTERVALS)


def _counted_windows(beats: pd.DataFrame, start_s: Floats, why_not: np.ndarray) -> pd.DataFrame:
    """With no spectrum, these windows have no quality."""
    spans = {"start_s": start_s, "end_s": start_s + WINDOW_S}
    rate_bpm = _counted_bpm(beats, start_s, MIN_COVERAGE)
    reason = pd.array(np.where(np.isfinite(rate_bpm), "", why_not), dtype="str")
    return pd.DataFrame({**spans, "heart_rate_bpm": rate_bpm, "quality": np.nan, "reason": reason})


def _counted_bpm(beats: pd.DataFrame, start_s: Floats, least_coverage: float) -> Floats:
    """Each window's rate from its clean intervals; NaN where they cover too little of it."""
    (beat_s, interval_ms), end_s = beats.to_numpy(float).T, start_s + WINDOW_S
    count, total_ms = span_sums(beat_s - interval_ms / 2000, interval_ms, start_s, end_s)
    enough = coverage(beats, start_s, end_s) >= least_coverage
    return np.where(enough, 60_000 * count / total_ms.clip(1), np.nan)


def _with_temperature(windows: pd.DataFrame, recording: Recording) -> pd.DataFrame:
    if not (thermometer := recording.streams.get("skin_temperature")):
        return windows
    spans_s = windows["start_s"].to_numpy(), windows["end_s"].to_numpy()
    count, total_c = span_sums(thermometer.time_s, thermometer.values, *spans_s)
    return windows.assign(skin_temperature_c=(total_c / np.where(count, count, np.nan)).round(2))


def _with_variability(
    windows: pd.DataFrame, beats: pd.DataFrame, span_s: tuple[float, float], source: str
) -> Pulse:
    start_s, end_s = windows["start_s"].to_numpy(), windows["end_s"].to_numpy()
    rate_bpm = windows["heart_rate_bpm"].to_numpy()
    reach_s = (_VARIABILITY_SPAN_S - WINDOW_S) / 2
    around_s = (start_s - reach_s).clip(span_s[0]), (end_s + reach_s).clip(None, span_s[1])
    with np.errstate(invalid="ignore", divide="ignore"):  # windows before the stream begins
        rmssd_ms = np.where(np.isfinite(rate_bpm), rolling_rmssd_ms(beats, *around_s), np.nan)
    columns = {
        "start_s": start_s,
        "end_s": end_s,
        "heart_rate_bpm": rate_bpm.round(2),
        "quality": windows["quality"].to_numpy().round(2),
        "beat_coverage": coverage(beats, start_s, end_s).round(2),
        "rmssd_ms": rmssd_ms.round(1),
    }
    others = {name: windows[name].array for name in ("reason", "skin_temperature_c") if name in windows}
    return Pulse(pd.DataFrame({**columns, **others}), beats, span_s, source)


def _usable_wave(recording: Recording, name: str, least_hz: float) -> Stream:
    wave, title = recording.stream(name), SOURCES[name]
    rate_hz = wave.samples(slice(5000)).rate_hz
    if len(wave) < 2 or wave.duration_s + 1.01 / rate_hz < WINDOW_S:
        raise InputError(
            f"{recording.source} has {wave.duration_s:.1f} s of {title}; a heart rate needs {WINDOW_S:g} s."
        )
    if not rate_hz >= least_hz * 0.98:
        raise InputError(
            f"The {title} in {recording.source} is sampled at {rate_hz:.3g} Hz, too slowly to show "
            f"beats. It needs {least_hz} Hz or more; check that its times are in seconds."
        )
    _check_days(wave.time_s[-1], recording.source)
    return wave


def _check_days(last_s: float, source: str) -> None:
    if last_s > MAX_DAYS * 86_400:
        raise InputError(f"{source} spans over {MAX_DAYS} days. Check its times, or split it.")
