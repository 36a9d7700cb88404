"""The one check of unit, range, rate and date, which every reader's streams pass."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

import numpy as np

from sensewalk.errors import InputError
from sensewalk.formats.assemble import stream_of
from sensewalk.formats.levels import is_pulse_wave, steady_acceleration, usual_level, usual_rate_hz
from sensewalk.formats.mapping import Context
from sensewalk.formats.quantities import QUANTITIES, TIME, unit_option, units_option
from sensewalk.measures import MEASURES
from sensewalk.measures.measure import DOUBTFUL
from sensewalk.measures.table import ARBITRARY
from sensewalk.recording import Recording, Stream
from sensewalk.support.words import counted

OWN_FORMAT = "sensewalk"

_RATES_HZ = {
    name: m.in_files.rates_hz for name, m in MEASURES.streams.items() if m.in_files and m.in_files.rates_hz
}
_USUAL_RATES_HZ = (0.9, 900)
_FASTEST_BEATS_HZ = 4
_GRAVITY_MS2 = (7, 17)  # a runner's wrist adds to it
_FIX_THEIR_UNITS = ("phyphox", "Sensor Logger")  # whatever the file has been renamed to
_OLDEST = datetime(2008, 1, 1, tzinfo=UTC)  # unset clocks, other epochs and GPS rollovers fall before it
_LONGEST_DAYS = 400


class UnitError(InputError):
    """Numbers cannot be in the unit that they were taken to be in."""


@dataclass(frozen=True)
class _Fault:
    cause: str
    remark: str = ""
    option: str = ""  # of `sensewalk map`, if one would settle it


def checked(recording: Recording, context: Context, *, is_lone_table: bool = False) -> Recording:
    """The recording with each stream put right, or else set aside as `doubtful_NAME` with a note.

    It is refused if that leaves nothing, or if it is a lone table that a mapping would mend. What a study
    already holds is never refused, and a sensewalk device's samples stay as the device saw them.
    """
    is_own = recording.provenance.get("format") == OWN_FORMAT
    streams, notes, refusals = {}, list(recording.notes), []
    for stream in filter(len, recording.streams.values()):
        stream = stream if is_own else _as_what_it_is(stream, recording, notes)
        if fault := _rate_fault(stream, recording) or _unit_fault(stream, recording, notes):
            remedy = context.remedy(fault.option) if fault.option else ""
            problem = f"{recording.source}: {fault.cause}. {f'{fault.remark} {remedy}'.strip()}"
            if is_own:
                notes.append(f"{recording.source}: {fault.cause}. Check the sensor.")
            elif is_lone_table and (remedy or stream.name in _RATES_HZ) and not context.is_kept:
                raise UnitError(problem)
            else:
                refusals.append(problem)
                notes += [
                    f"{recording.source}: {stream.name} failed a check, so it is not analysed.",
                    problem,
                ]
                stream = replace(stream, name=DOUBTFUL + stream.name, unit=ARBITRARY)
        elif not is_own:
            stream = _within_range(stream, recording.source, notes)
        streams[stream.name] = stream
    if refusals and len(refusals) == len(streams) and not context.is_kept:
        raise UnitError(refusals[0])
    return replace(recording, streams=streams, notes=notes + _date_notes(recording))


def _as_what_it_is(stream: Stream, recording: Recording, notes: list[str]) -> Stream:
    """Where the values show that a stream is something other than its name says."""
    source, has_mapping = recording.source, "mapping" in recording.provenance
    if stream.name == "heart_rate" and "ppg" not in recording.streams and is_pulse_wave(stream):
        notes.append(f"{source}: the heart rate rises and falls with each beat, so it is read as ppg.")
        return stream_of("ppg", stream.time_s, stream.values)
    if stream.name == "acceleration" and has_mapping and "linear_acceleration" not in recording.streams:
        steady = steady_acceleration(stream)
        is_in_ms2 = recording.provenance.get("format") in _FIX_THEIR_UNITS and not 0.9 < steady < 1.1
        if steady < (4 if is_in_ms2 else 0.7):
            return replace(stream, name="linear_acceleration")
    # A sensor that is railed or off the skin is still in its maker's unit; the verdict on quality tells.
    may_be_railed = has_mapping or recording.provenance.get("format") == "EmotiBit"
    if stream.name == "eda" and stream.unit != ARBITRARY and not may_be_railed:
        level = usual_level(stream)
        if level > QUANTITIES["eda"].usual[1]:
            notes.append(
                f"{source} has values near {level:.0f}, which are too large for its format's unit, µS. They "
                "are taken as uncalibrated conductance. If they are a resistance, convert them to µS."
            )
            return replace(stream, unit=ARBITRARY)
    return stream


def _rate_fault(stream: Stream, recording: Recording) -> _Fault | None:
    slowest_hz, fastest_hz = _RATES_HZ.get(stream.name, (0, np.inf))
    if stream.name not in _RATES_HZ or not (rate_hz := usual_rate_hz(stream)) > 0:
        return None
    if slowest_hz <= rate_hz <= fastest_hz:
        return None
    cause = f"{stream.name} has a sampling rate of {rate_hz:.3g} Hz"
    mapping = recording.provenance.get("mapping", {})
    if mapping.get("rate_hz"):
        return _Fault(cause, "That rate is not plausible.", "`rate_hz=HZ`")
    per_step = rate_hz * (TIME.factor(mapping.get("units", {}).get("time", "s")) or 1)
    units = [u for u in TIME.units if _USUAL_RATES_HZ[0] <= per_step / TIME.factors[u] < _USUAL_RATES_HZ[1]]
    if not units or not mapping or recording.start:  # times that give a date are in the right unit
        return _Fault(cause, "That rate cannot be analysed. Export it again with every sample.")
    remark = f"The time may be in {units[0]}, which gives {per_step / TIME.factors[units[0]]:.3g} Hz."
    return _Fault(cause, remark, units_option("time", units))


def _unit_fault(stream: Stream, recording: Recording, notes: list[str]) -> _Fault | None:
    quantity = QUANTITIES.get(stream.name)
    if not quantity or stream.unit == ARBITRARY or stream.name == "location":
        return None
    mapping = recording.provenance.get("mapping")
    if mapping is None and stream.name in ("eda", "heart_rate", "beat_interval"):
        return None  # in a maker's own file, these are what a sensor gives when it is off the skin
    is_gravity = stream.name in ("acceleration", "gravity")
    level = steady_acceleration(stream) if is_gravity else usual_level(stream)
    low, high = (4, 25) if is_gravity else quantity.usual
    if is_gravity and level < _GRAVITY_MS2[0] and (mapping is None or level >= low):
        level = max(level, usual_level(stream))  # a limb that keeps turning averages gravity away
    if not (level < low or level > high):
        if is_gravity and (level < _GRAVITY_MS2[0] or level > _GRAVITY_MS2[1]):
            notes.append(
                f"{recording.source}: gravity measures {level:.3g} m/s² instead of 9.8. "
                "Check the range that the accelerometer was set to."
            )
        return None

    mapping = mapping or {}
    as_written = quantity.as_written(level, mapping.get("units", {}).get(stream.name, quantity.units[0]))
    option = unit_option(stream.name, as_written) if mapping else ""
    convert = (
        f"Check the sensor, or convert the values to {stream.unit}."
        if mapping
        else "Export it again, unchanged, or check the sensor."
    )
    if is_gravity:
        cause = f"gravity measures {level:.3g} m/s² instead of 9.8"
        remark = "That fits none of m/s², g and mg. Convert the acceleration to one, with gravity included."
        return _Fault(
            cause,
            "The acceleration is in another unit." if option else remark if mapping else convert,
            option,
        )
    cause = f"{stream.name} is about {level:.4g} {stream.unit}, which is not plausible"
    if stream.name == "heart_rate" and (column := mapping.get("columns", {}).get("heart_rate")):
        if usual_rate_hz(stream) > _FASTEST_BEATS_HZ and "ppg" not in recording.streams:
            return _Fault(cause, "It may be a pulse wave.", f"`columns={{'ppg': {column!r}}}`")
        if in_unit := unit_option("beat_interval", level):
            role = f"`columns={{'beat_interval': {column!r}}}`"
            return _Fault(cause, "It may be the time between beats.", f"{role} {in_unit}")
    return _Fault(cause, "It is in another unit." if option else convert, option)


def _within_range(stream: Stream, source: str, notes: list[str]) -> Stream:
    """Loggers write -999, 65535 and the like for a missing reading."""
    measure = MEASURES.streams.get(stream.name)
    if not measure or stream.unit == ARBITRARY:
        return stream
    (low, high), values = measure.plausible, stream.values
    if low <= values.min() and values.max() <= high:
        return stream
    impossible = ((values < low) | (values > high)).reshape(len(stream), -1).any(axis=1)
    if not impossible.any():
        return stream
    notes.append(
        f"{source}: {counted(int(impossible.sum()), 'reading')} of {stream.name} outside "
        f"{low:g} to {high:g} {stream.unit}, such as {values[impossible].flat[0]:g}, count as missing."
    )
    if stream.name == "beat_interval":
        return replace(stream, time_s=stream.time_s[~impossible], values=values[~impossible])
    values = values.copy()
    values[impossible] = np.nan
    return replace(stream, values=values)


def _date_notes(recording: Recording) -> list[str]:
    notes = []
    if (start := recording.start) and not _OLDEST < start < datetime.now(UTC) + timedelta(days=2):
        notes.append(
            f"{recording.source} is dated {start:%Y-%m-%d}. Unless that is right, its clock was not set or "
            "has another epoch, and it will not line up with the other recordings of its walk."
        )
    first_s = min((float(s.time_s[0]) for s in recording.streams.values() if len(s)), default=0)
    if (days := (recording.duration_s - first_s) / 86_400) > _LONGEST_DAYS:
        notes.append(
            f"{recording.source} spans {days:,.0f} days. Unless that is right, its clock was set while it "
            "ran. In that case, delete the rows from before the change."
        )
    return notes
