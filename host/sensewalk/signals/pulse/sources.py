"""The signals from which heart beats can be timed, and the order in which they are preferred."""

from sensewalk.recording import Recording

ECG, INTERVALS, PULSE_WAVE = "ecg", "beat_interval", "ppg"
SOURCES = {ECG: "ECG", INTERVALS: "beat intervals", PULSE_WAVE: "pulse wave"}  # best first, with their titles
MIN_RATE_HZ = 10  # of a pulse wave
STRAP = "strap"  # a key of `provenance`: the other sessions from which the ECG or the intervals came

# These devices find their intervals in their own pulse wave, and only while the wearer is still.
_OPTICAL_FORMATS = ("Empatica E4", "EmbracePlus", "EmotiBit", "Polar", "Shimmer")


def heart_sources(recording: Recording) -> list[str]:
    """The names of a recording's streams from which heart beats can be timed, the best first."""
    held = [name for name in SOURCES if name in recording.streams]
    is_optical = recording.provenance.get("format") in _OPTICAL_FORMATS and STRAP not in recording.provenance
    return [name for name in held if not (name == INTERVALS and is_optical and PULSE_WAVE in held)]


def has_slow_pulse_wave(recording: Recording) -> bool:
    """Whether it has a pulse wave with too few samples to show beats, from which any rate would be false."""
    wave = recording.streams.get(PULSE_WAVE)
    return wave is not None and not wave.samples(slice(5000)).rate_hz >= 0.98 * MIN_RATE_HZ
