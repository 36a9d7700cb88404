"""A row of the table of measures, and the table's lookups."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal

from sensewalk.errors import InputError

Range = tuple[float, float]

UNBOUNDED = (-math.inf, math.inf)
REASON = "_reason"  # added to a column's name, it names the column that says why a value is missing
VS_BASELINE = "_vs_baseline"  # added to a body measure's, it names its difference from the baseline
ANSWER_ID = "_answer_id"  # added to a self-report's, it names the column that tells its answers apart
DOUBTFUL = "doubtful_"  # begins the name of a stream that failed the readers' check, and is not analysed


class Kind(StrEnum):
    BODY = "body"  # a response, which a lag moves and which is never a feature by default
    PLACE = "place"  # a feature by default
    SELF_REPORT = "self-report"
    MOVEMENT = "movement"  # what the walker does
    RECORD = "record"  # who, when, where and with which device
    REASON = "reason"  # why another column has no value


class Averaging(StrEnum):
    MEAN = "mean"
    ENERGY = (
        "energy"  # a level in decibels stands for a power, and powers add; a ratio or difference does not
    )
    DIRECTION = "direction"  # in degrees, where the mean of 350 and 10 is 0
    COMMONEST = "commonest"  # labels and ratings are never blended
    COUNT = "count"  # events in each second, added up
    FIRST = "first"  # the value at the window's start
    ANY = "any"  # a brief label, if it occurs in the window at all
    NONE = "none"  # such as a wave, whose mean says nothing


@dataclass(frozen=True)
class InFiles:
    """How tables of samples head a stream's columns, and in which units they give it."""

    headings: tuple[str, ...]  # patterns for a column's key, less its unit; best first; {} is the channel
    units: dict[str, float]  # the factor from each unit that a file may use to the measure's own
    assumed_unit: str = ""  # where a file states none
    usual: Range = UNBOUNDED  # the median of any real recording lies within it, or else the unit is wrong
    roles: dict[str, str] = field(default_factory=dict)  # a mapping's name for each of several channels
    rates_hz: Range | None = None  # a stream that is sampled at another rate cannot be analysed


@dataclass(frozen=True)
class Sensor:
    """How a slow sensor fails, and how two of them differ."""

    valid: Range  # any other reading is out of range
    frozen_s: float = math.inf  # a live sensor's reading changes within this time
    rests_at_zero: bool = False  # as in clean air or in the dark, where it is not frozen
    full_scale: float = math.inf  # no sensor reads truly from here on
    least_ceiling: float = math.inf  # from here on, a plateau at the recording's maximum is saturation
    most_noise: float | None = None  # `sensewalk diagnose` fails a backpack's sensor with more
    differs_by: Literal["offset", "gain"] | None = None  # what `sensewalk offsets` estimates


@dataclass(frozen=True)
class Measure:
    """One measure. Nothing else in sensewalk says what a stream or a column of the windows is."""

    name: str  # its column in a table of windows
    title: str  # as it stands in a sentence
    unit: str = ""
    kind: Kind = Kind.PLACE
    averaging: Averaging = Averaging.MEAN
    plausible: Range = UNBOUNDED  # a reading outside it counts as missing
    shareable: bool = False  # whether an anonymous export may hold it
    description: str = ""  # for the data dictionary, where the title is not enough
    group: str = ""  # related measures have the same
    categories: tuple[str, ...] = ()  # the labels that it may take
    stream: str = ""  # the stream of a `Recording` that holds it; a stream's first row speaks for the stream
    channel: str = ""
    made_by: str = ""  # the module of `study/fusion/computed/` that works it out
    in_files: InFiles | None = None
    sensor: Sensor | None = None
    # Patterns for its heading in other programs' tables of windows, with the factor from each one's unit.
    other_names: dict[str, float] = field(default_factory=dict)
    effort: str = ""  # the sign of physical effort that it gives, for which the analysis of arousal adjusts
    explains: str = ""  # of a reason: the measure whose absence it explains
    goes_with: str = ""  # the column whose device must supply this one too
    is_main: bool = False  # a signal by which sessions are joined into walks, and on which `status` reports
    is_leading: bool = False  # every table of windows begins with these columns
    is_reserved: bool = False  # a column that people type never gets this name, even if nothing measures it
    is_uncalibrated: bool = False  # in a sensor's own units, which mean something only within a person
    reveals_position: bool = False  # so it is hidden inside privacy zones

    @property
    def heading(self) -> str:
        """The title, as it begins a line."""
        return self.title[:1].upper() + self.title[1:]

    @property
    def label(self) -> str:
        """The title and unit, as on an axis."""
        return f"{self.title} ({self.unit})" if self.unit else self.title


class Measures:
    """A table of measures. Of two rows with one name, the later holds."""

    def __init__(self, rows: Iterable[Measure]) -> None:
        self._rows = list(rows)
        # A wave is a stream alone, and leaves its name free for a column.
        self._columns = {m.name: m for m in self._rows if not m.stream or m.averaging != Averaging.NONE}
        self._channels = {(m.stream, m.channel): m for m in self._rows if m.stream}
        self._undeclared: dict[str, Measure] = {}  # as they are asked for, since guessing one is slow
        self._with_other_names = [m for m in self._columns.values() if m.other_names]
        self.streams: dict[str, Measure] = {}
        for measure in self._channels.values():
            self.streams.setdefault(measure.stream, measure)

    def __iter__(self) -> Iterator[Measure]:
        return iter(self._columns.values())

    def __contains__(self, column: str) -> bool:
        return column in self._columns

    def __getitem__(self, column: str) -> Measure:
        """The column's row. One that is not declared gets a private row, from what its heading suggests."""
        if column in self._columns:
            return self._columns[column]
        if column not in self._undeclared:
            self._undeclared[column] = self._guessed(column)
        return self._undeclared[column]

    def _guessed(self, column: str) -> Measure:
        if column.endswith(REASON):
            return reason_for(self[column.removesuffix(REASON)])
        if column.endswith(VS_BASELINE) and column.removesuffix(VS_BASELINE) in self._columns:
            return _against_baseline(self[column.removesuffix(VS_BASELINE)])
        key = "_".join(re.findall(r"[^\W_]+", column.casefold()))
        known = self.recognised(key)
        kinds = (
            [known[0].kind] if known else [kind for kind, words in _KINDS.items() if re.search(words, key)]
        )
        is_level = re.search(_IN_DECIBELS, key) and not re.search(_NOT_A_POWER, key)
        return Measure(
            column,
            column,
            kind=kinds[0] if kinds else Kind.PLACE,
            averaging=Averaging.ENERGY if is_level else Averaging.MEAN,
            effort=known[0].effort if known else "",
            is_uncalibrated=key.endswith("_raw"),
        )

    def recognised(self, key: str) -> tuple[Measure, float] | None:
        """The measure that a heading in lower case stands for, and the factor to that measure's unit."""
        if key in self._columns:
            return self._columns[key], 1
        names = ((m, name, factor) for m in self._with_other_names for name, factor in m.other_names.items())
        return next(((m, factor) for m, name, factor in names if re.fullmatch(name, key)), None)

    def check_new_name(self, name: str) -> None:
        """Refuse a name that a study's own measure cannot have."""
        if not re.fullmatch(r"[a-z][a-z0-9]*(_[a-z0-9]+)*", name):
            raise InputError(
                f"{name!r} cannot name a measure. Use small letters, digits and _, as in pollen_m3."
            )
        if name in self or name in self.streams or self[name].is_reserved:
            raise InputError(f"sensewalk already has a measure or column called {name}. Choose another name.")
        if name.startswith(DOUBTFUL):
            raise InputError(
                f"A name that begins with {DOUBTFUL} marks a signal that failed its check. "
                f"Choose another name for {name}."
            )

    def titles(self, columns: Iterable[str]) -> list[str]:
        return [self[column].title for column in columns]

    def extended(self, rows: Iterable[Measure]) -> "Measures":
        return Measures([*self._rows, *rows])

    def of_channel(self, stream: str, channel: str) -> Measure | None:
        return self._channels.get((stream, channel)) if channel else self.streams.get(stream)

    def main_streams(self, *kinds: Kind) -> list[str]:
        """Of these kinds, or of all."""
        return [name for name, m in self.streams.items() if m.is_main and (m.kind in kinds or not kinds)]


def reason_for(measure: Measure) -> Measure:
    """Its title is what a window's `quality` calls the missing measure."""
    name = measure.name
    return Measure(
        name + REASON,
        name,
        kind=Kind.REASON,
        averaging=Averaging.NONE,
        shareable=measure.shareable,
        description=f"Why {name} is missing",
        explains=name,
        goes_with=name,
        is_reserved=True,
    )


def _against_baseline(measure: Measure) -> Measure:
    return Measure(
        measure.name + VS_BASELINE,
        f"{measure.title} against the baseline",
        measure.unit,
        measure.kind,
        shareable=measure.shareable,
        description=f"{measure.name} less its mean in the time that baseline_from names",
        is_reserved=True,
        is_uncalibrated=measure.is_uncalibrated,
        reveals_position=measure.reveals_position,
    )


# Other programs' tables declare nothing, so their headings are all that there is to go by.
_KINDS = {
    Kind.SELF_REPORT: r"(^|_)rating",
    Kind.BODY: r"(^|_)(eda|gsr|n?scrs?|scl|phasic|tonic|skin|thermopile|heart|hr|hrv|ibi|bvp|ppg|rmssd)(_|$)"
    r"|(^|_)(arousal|aroused)(_|$)|^(amplitude_sum_us|moment_(us|age_s|count))$|_vs_baseline$",
    Kind.MOVEMENT: r"(^|_)(cadence|heading|bearing)(_|$)|^(course_deg|moved_m)$",
    Kind.RECORD: r"(^|_)(label|usable|confidence|id|unnamed)(_|$)|^(column_\d+|\d*|clock_.*)$",
}
_IN_DECIBELS = r"(^|_)(db[acz]?|db_[acz]|db_?spl|dbfs|lufs)$"
_NOT_A_POWER = r"(^|_)(mfcc\d*|ild|directivity|ratio|crest|snr|difference)_"
