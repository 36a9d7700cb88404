"""Labelled channels as streams: the table of measures recognises them, and a mapping settles the rest."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from sensewalk.errors import InputError
from sensewalk.formats.assemble import in_time_order
from sensewalk.formats.mapping import Context, Mapping
from sensewalk.formats.quantities import (
    QUANTITIES,
    for_channel,
    roles_of,
    title_and_unit,
    unit_key,
    units_option,
)
from sensewalk.formats.signal_tables.signal_table import stream_in_unit
from sensewalk.formats.tables.layout import column_key
from sensewalk.formats.unread import unread
from sensewalk.measures.table import ARBITRARY, RAW
from sensewalk.recording import EVENT, Floats, Mark, Recording, Stream

Samples = tuple[Floats, Floats]  # times in seconds, and values that the caller may overwrite

# In the provenance of a recording with no known signal. It can be inspected, but a study refuses it.
UNMAPPED = "unmapped"
_MOST_SHOWN = 32  # of such a recording's channels, as an EEG cap's would fill the memory

_COUNTS = re.compile("counts?|adc|adu|au")  # as units
# What recorders call a signal, where a table's heading would not.
_OTHER_LABELS = {
    "plet(h(ysmogram|ysmograph)?)?": "ppg",
    "skt|temp(erature)?_skin": "skin_temperature",
    "sao2": "spo2",
    "pulse": "pulse_rate",
    "e[ck]g_(v\\d|av[rlf]|ch(an(nel)?)?_?\\d+)|e[ck]g\\d_e[ck]g\\d|mlii|electrocardiogram": "ecg_1",
    "electrodermal_activity|galvanic_skin_response|scl?": "eda",
}
# An amplifier's model or a channel's number, as in "GSR100C", "ECGBIT0" and "EDA_1".
_MODEL = re.compile(r"(bit(rev)?)?_?(\d+[a-z]?)?$")
# A channel's number before its signal, or the place of its sensor after it, as in EDF+'s "SaO2 finger".
_AROUND_THE_SIGNAL = re.compile(r"^\d+_|(_(left|right|finger|palm|hand|wrist|ear|chest|foot|toe|ankle))+$")
_IS_DERIVED = re.compile("differen|deriv|phasic|integr|quality")
_EVENT_LABELS = re.compile(r"(event_?)?mark(er)?s?|events?|trig(ger)?s?|status")
_IN_ANY_UNIT = ("ecg", "ppg")
_MOST_EVENTS = 10_000  # a channel that changes more often than this is a signal


@dataclass(frozen=True)
class Channel:
    """One series of numbers in a file. Its samples are fetched only if it is used."""

    label: str  # what messages and mappings call it
    unit: str
    samples: Callable[[], Samples]
    other_labels: tuple[str, ...] = ()  # what else the file says that it is
    device: str = ""  # the axes of one sensor come from one device

    @cached_property
    def keys(self) -> list[str]:
        """The headings that a table would have for it."""
        if _IS_DERIVED.search(self.label.lower()):
            return []
        labels = [title_and_unit(label)[0] for label in (self.label, *self.other_labels)]
        keys = [column_key(part) for label in labels for part in (label, re.split(" - |, ", label)[0])]
        keys += [_AROUND_THE_SIGNAL.sub("", key) for key in keys]
        keys += [_MODEL.sub("", key) for key in keys]
        keys += [new for key in keys for old, new in _OTHER_LABELS.items() if re.fullmatch(old, key)]
        return list(dict.fromkeys(keys))

    def unit_for(self, name: str) -> str:
        """Its unit as the quantity `name` spells it; "" if it states none, or one that does not fit."""
        stated = self.unit or title_and_unit(self.label)[1]
        quantity = QUANTITIES[name]
        if quantity.factor(unit := RAW if _COUNTS.fullmatch(unit_key(stated)) else stated):
            return unit
        return RAW if name in _IN_ANY_UNIT else "" if stated else quantity.assumed


def add_channels(recording: Recording, channels: Sequence[Channel], context: Context) -> None:
    """Give a recording a stream for each channel that is known or mapped, and name the others in a note.

    If no channel is known, they become streams under their own labels, and the recording is `UNMAPPED`.

    Parameters
    ----------
    recording : Recording
        It gains streams, marks, notes and the mapping that was used.
    channels : list of Channel
        Of two that hold one signal, the first is read.
    context : Context
        It holds the user's mappings.
    """
    by_key = _by_key(channels)
    given = context.own_mapping() if context.own_mapping().file else context.mapping(by_key)
    chosen = _mapped(recording.source, by_key, given, context)
    measures, units = dict(given.measures), dict(given.units)
    if not (context.is_kept and given.columns):  # what a study kept is complete
        chosen = _recognised([each for each in by_key.values() if each not in chosen.values()], chosen, units)
        for measure in context.declared:
            if (channel := by_key.get(measure.name)) and channel not in chosen.values():
                chosen[measure.name], measures[measure.name] = channel, measure.kind.value

    problems = []
    for name in (*QUANTITIES, *measures):
        roles = roles_of(name)
        if not chosen.keys() & roles:
            continue
        if absent := [role for role in roles if role not in chosen]:
            raise InputError(f"{recording.source} also needs a channel for {' and '.join(absent)}. Map it.")
        first = chosen[roles[0]]
        stated = first.unit if name in measures else first.unit_for(name)
        unit = (units.get(name) or stated) if given.file else (stated or units.get(name, ""))
        if not unit and name == "acceleration":
            unit = "m/s2"  # gravity shows whether that is so
        if unit or name in measures:
            units[name] = unit
            if len(stream := _stream(name, [chosen[role] for role in roles], unit)):
                recording.streams[name] = stream
        else:
            problems.append(_unit_problem(recording.source, name, first, context))
    if EVENT in chosen and not _add_events(recording, chosen[EVENT]):
        del chosen[EVENT]

    left = [channel for channel in by_key.values() if channel not in chosen.values()]
    if not recording.streams:
        if problems or not left:
            raise InputError(" ".join(problems) or f"{recording.source} has no readings. Export it again.")
        problems.append(
            f"{recording.source} has no readings of a known signal. Its channels are {_listing(by_key)}. "
            + context.remedy("`columns={'eda': CHANNEL}` (or another signal) or `measures={CHANNEL: 'body'}`")
        )
        recording.provenance[UNMAPPED] = problems[0]
        shown, left = left[:_MOST_SHOWN], left[_MOST_SHOWN:]
        for channel in shown:
            name = f"channel_{column_key(channel.label)}"
            recording.streams[name] = Stream(name, channel.unit or ARBITRARY, *channel.samples())
    labels = recording.provenance["unread_columns"] = [channel.label for channel in left]
    recording.notes += problems
    recording.notes += unread(
        recording.source, "channel", labels, "`sensewalk map` can give a channel a role."
    )
    columns = {role: channel.label for role, channel in chosen.items()}
    units = {name: unit for name, unit in units.items() if unit}
    recording.provenance["mapping"] = replace(given, columns=columns, units=units, measures=measures).stated()


def _mapped(
    source: str, channels: dict[str, Channel], given: Mapping, context: Context
) -> dict[str, Channel]:
    """The channel for each role that the mapping names."""
    absent = [label for label in given.columns.values() if column_key(label) not in channels]
    if absent and not context.is_kept:
        raise InputError(
            f"{source} has no channel called {absent[0]}. Its channels are {_listing(channels)}. "
            "Name one of them with `sensewalk map`."
        )
    return {role: channels[column_key(label)] for role, label in given.columns.items() if label not in absent}


def _unit_problem(source: str, name: str, channel: Channel, context: Context) -> str:
    problem = f"is in {channel.unit}, which is not a unit of {name}" if channel.unit else "has no unit"
    option = units_option(name, QUANTITIES[name].units + [RAW] * (name == "eda"))
    return f"{source}: the channel {channel.label} {problem}, so it is not read. {context.remedy(option)}"


def evenly_timed(count: int, rate_hz: float) -> Floats:
    """The times of `count` samples, the first of which is at 0."""
    time_s = np.arange(count, dtype=float)
    time_s /= rate_hz
    return time_s


def where_given(time_s: Floats, values: Floats) -> Samples:
    """The readings that are not missing, one for each time, in order."""
    given = np.flatnonzero(np.isfinite(values) & np.isfinite(time_s))
    given = given[in_time_order(time_s[given])]
    return time_s[given], values[given]


def _by_key(channels: Sequence[Channel]) -> dict[str, Channel]:
    """A channel with no label, or with another's, gets its number."""
    found: dict[str, Channel] = {}
    for number, channel in enumerate(channels, 1):
        if not (key := column_key(channel.label)) or key in found:
            channel = replace(channel, label=f"{channel.label or 'channel'} {number}")
        found[column_key(channel.label)] = channel
    return found


def _listing(channels: dict[str, Channel]) -> str:
    return ", ".join(channel.label for channel in list(channels.values())[:40]) or "none"


@lru_cache(maxsize=1024)
def _meanings(key: str) -> list[tuple[str, str, int]]:
    """Each quantity and role that a heading can stand for, and how good a name it is: 0 is the best."""
    return [(name, role, rank) for name, role, rank, pattern in _patterns() if pattern.fullmatch(key)]


@lru_cache(maxsize=1)
def _patterns() -> list[tuple[str, str, int, re.Pattern[str]]]:
    return [
        (name, role, rank, re.compile(for_channel(pattern, axis)))
        for name, quantity in QUANTITIES.items()
        for role, axis in (quantity.roles or {name: ""}).items()
        for rank, pattern in enumerate(quantity.headings)
    ]


def _recognised(free: list[Channel], mapped: dict[str, Channel], units: dict[str, str]) -> dict[str, Channel]:
    """The channel for each role: those that are `mapped`, and those whose label and unit make it plain."""
    offers: dict[str, list[tuple[bool, int, int, str]]] = {}
    for at, channel in enumerate(free):
        for name, role, rank in (meaning for key in channel.keys for meaning in _meanings(key)):
            fits = bool(channel.unit_for(name) or name in units)
            # A main signal with no unit is asked about; a lesser one is left out.
            if fits or name == "eda" or (name in ("acceleration", "beat_interval") and not channel.unit):
                offers.setdefault(name, []).append((not fits, rank, at, role))
    chosen = dict(mapped)
    for name in filter(offers.__contains__, QUANTITIES):
        if not chosen.keys() & roles_of(name):
            ranked = [(role, free[at]) for *_, at, role in sorted(offers[name])]
            unused = [(role, channel) for role, channel in ranked if channel not in chosen.values()]
            chosen |= next(_whole_sensors(roles_of(name), unused), {})
    if events := [each for each in free if _EVENT_LABELS.fullmatch(column_key(each.label))]:
        chosen.setdefault(EVENT, events[0])
    return chosen


def _whole_sensors(roles: list[str], ranked: list[tuple[str, Channel]]) -> Iterator[dict[str, Channel]]:
    for device in dict.fromkeys(channel.device for _, channel in ranked):
        sensor = {role: channel for role, channel in reversed(ranked) if channel.device == device}
        if len(sensor) == len(roles):
            yield {role: sensor[role] for role in roles}


def _stream(name: str, channels: list[Channel], unit: str) -> Stream:
    time_s, values = channels[0].samples()
    if len(channels) > 1:
        first, values = values, np.empty((len(time_s), len(channels)), "f8" if name == "location" else "f4")
        values[:, 0] = first
        del first  # so that the next axis can have its memory
        for at, channel in enumerate(channels[1:], 1):
            own_s, axis = channel.samples()
            values[:, at] = axis if len(own_s) == len(time_s) else np.interp(time_s, own_s, axis)
    if not len(time_s):
        return Stream(name, unit, time_s, values)
    return stream_in_unit(name, time_s, values, unit)


def _add_events(recording: Recording, channel: Channel) -> bool:
    """Mark each change to a code other than 0. False if the channel turns out not to hold such codes."""
    time_s, values = channel.samples()
    codes = np.nan_to_num(values).round()
    changes = np.flatnonzero((np.diff(codes, prepend=0) != 0) & (codes != 0))
    if len(changes) <= _MOST_EVENTS:
        recording.marks += [Mark(float(time_s[at]), f"{channel.label} {codes[at]:.0f}") for at in changes]
    return len(changes) <= _MOST_EVENTS
