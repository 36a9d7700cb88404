"""`Recording`: the one shape in which signals pass between layers."""

import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal, cast
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sensewalk.errors import InputError
from sensewalk.support.arguments import OneOrMore, several
from sensewalk.support.results import Result

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

Floats = NDArray[np.floating[Any]]

EVENT = "event"


@dataclass(frozen=True)
class Stream:
    """One sensor's samples. A missing reading is NaN, and a gap is a jump in `time_s`."""

    name: str
    unit: str
    time_s: Floats  # increasing, counted from the recording's first sample
    values: Floats  # (samples,), or (samples, channels) where `channels` names several
    channels: tuple[str, ...] = ()
    # Where a sensewalk device resampled the stream: each sample's place on that device's grid.
    # `time_s` has the device's clock drift taken out, so it does not lie on the grid.
    device_index: NDArray[np.int64] | None = None

    def __len__(self) -> int:
        return len(self.time_s)

    def __repr__(self) -> str:
        return f"<Stream {self.name}: {self.summary}>"

    @property
    def summary(self) -> str:
        return f"{len(self):,} samples in {self.unit or 'no unit'}, at {self.rate_hz:.4g} Hz"

    def samples(self, part: slice) -> "Stream":
        index = None if self.device_index is None else self.device_index[part]
        return replace(self, time_s=self.time_s[part], values=self.values[part], device_index=index)

    def between(self, start_s: float, end_s: float) -> "Stream":
        """The samples from `start_s` up to, and without, `end_s`. They keep their times."""
        return self.samples(slice(*np.searchsorted(self.time_s, [start_s, end_s])))

    @property
    def duration_s(self) -> float:
        return float(self.time_s[-1] - self.time_s[0]) if len(self) else 0.0

    @property
    def rate_hz(self) -> float:
        """The mean rate outside gaps; NaN with fewer than two samples."""
        if self.duration_s <= 0:
            return float("nan")
        steps_s = np.diff(self.time_s)
        return float(1 / steps_s[steps_s <= 5 * np.median(steps_s[steps_s > 0])].mean())


@dataclass(frozen=True)
class Mark:
    """An event, or a label of some `kind` ("activity", say) that holds until the next of that kind.

    A label with empty text ends the one before it.
    """

    time_s: float
    text: str
    kind: str = EVENT


@dataclass(frozen=True)
class Gap:
    """A stretch in which a stream is known to be missing."""

    stream: str
    start_s: float
    end_s: float
    reason: str


@dataclass
class Recording(Result):
    """What one device recorded in one sitting.

    Make one with `read_recording`, `from_frame` or `from_arrays`, which check it.

    Attributes
    ----------
    source : str
        The file that it came from, or another name for it in messages and results.
    streams : dict of Stream
        By name, such as "acceleration" or "eda". Each has `time_s`, `values`, `unit` and `rate_hz`.
    start : datetime or None
        The time of the first sample in UTC, if it is known.
    participant : str or None
        Who wore the device, if the file says so.
    marks : list of Mark
        Events and labels, each with `time_s`, `text` and `kind`.
    gaps : list of Gap
        Stretches in which a stream is missing, each with `stream`, `start_s`, `end_s` and `reason`.
    provenance : dict
        The format, the device and the like.
    notes : list of str
        What the reader skipped, corrected or found missing.

    Examples
    --------
    >>> recording = sw.read_recording("wrist.csv")
    >>> sorted(recording.streams)
    ['acceleration', 'eda', 'ppg', 'skin_temperature']
    """

    source: str
    streams: dict[str, Stream]
    start: datetime | None = None
    participant: str | None = None
    marks: list[Mark] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    provenance: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @classmethod
    def from_frame(
        cls,
        frame: "pd.DataFrame | pd.Series[Any]",
        *,
        columns: dict[str, str] | None = None,
        units: dict[str, str] | None = None,
        rate_hz: float | None = None,
        start: datetime | str | None = None,
        participant: str | None = None,
        source: str | None = None,
        measures: dict[str, str] | None = None,
        time_zone: str | ZoneInfo | None = None,
        dates: Literal["day-first", "month-first"] | None = None,
        repeated_hour: Literal["first", "second"] | None = None,
    ) -> "Recording":
        """Make a recording from a table of samples, with the checks that a file gets.

        Parameters
        ----------
        frame : DataFrame or Series
            One row for each time. Headings such as `time_s`, `acc_x`, `eda_us` and `ppg` are recognised,
            as in a file. The time may also be the index.
        columns : dict, optional
            The heading for each role that is not recognised, such as ``{"eda": "GSR2", "time": "clock"}``.
        units : dict, optional
            The unit of a stream or of "time", such as ``{"eda": "kohm"}``.
        rate_hz : float, optional
            The sampling rate, for a table that has no time column.
        start : datetime or str, optional
            The moment at which the time is 0, with its time zone.
        participant : str, optional
            Who wore the device.
        source : str, optional
            A name for the recording in messages and results.
        measures : dict, optional
            Columns that sensewalk does not know, each as "body" or "place", such as
            ``{"Pollen (grains/m3)": "place"}``.
        time_zone : str or ZoneInfo, optional
            The zone of times that give none, such as "Europe/Zurich".
        dates, repeated_hour : str, optional
            How to read times that are ambiguous, as for a `Mapping`.

        Returns
        -------
        Recording
            In sensewalk's units.

        Examples
        --------
        >>> table = pd.DataFrame({"resistance": np.linspace(500, 400, 240)})
        >>> recording = sw.Recording.from_frame(
        ...     table, columns={"eda": "resistance"}, units={"eda": "kohm"}, rate_hz=4
        ... )
        >>> float(recording.stream("eda").values[0])
        2.0
        """
        facts = {"start": start, "participant": participant, "source": source}
        options = {"columns": columns, "units": units, "rate_hz": rate_hz, "measures": measures}
        clock = {"time_zone": time_zone, "dates": dates, "repeated_hour": repeated_hour}
        return cast(Recording, _above("formats.in_memory:from_frame")(frame, facts, options | clock))

    @classmethod
    def from_arrays(
        cls,
        arrays: Mapping[str, ArrayLike],
        rate_hz: float | Mapping[str, float] | None = None,
        *,
        time_s: ArrayLike | Mapping[str, ArrayLike] | None = None,
        units: dict[str, str] | None = None,
        start: datetime | str | None = None,
        participant: str | None = None,
        source: str = "arrays",
        measures: dict[str, str] | None = None,
        time_zone: str | ZoneInfo | None = None,
    ) -> "Recording":
        """Make a recording from arrays of samples, with the checks that a file gets.

        Parameters
        ----------
        arrays : dict of arrays
            By the stream's name. Acceleration has the shape (samples, 3), and location (samples, 2) with
            longitude first. A value that is NaN or masked is missing.
        rate_hz : float or dict, optional
            The sampling rate of all the streams, or of each by its name.
        time_s : array or dict, optional
            Each sample's time in seconds or as a datetime, for all the streams or for those with no rate.
        units : dict, optional
            For streams that are not in sensewalk's units, such as ``{"acceleration": "g"}``.
        start : datetime or str, optional
            The moment at which the time is 0, with its time zone.
        participant : str, optional
            Who wore the device.
        source : str, optional
            A name for the recording in messages and results.
        measures : dict, optional
            Arrays that sensewalk does not know, each as "body" or "place", such as ``{"pollen": "place"}``.
        time_zone : str or ZoneInfo, optional
            The zone of times that give none, such as "Europe/Zurich".

        Returns
        -------
        Recording
            In sensewalk's units.

        Examples
        --------
        >>> recording = sw.Recording.from_arrays(
        ...     {"eda": np.linspace(2, 3, 240), "acceleration": np.tile([0, 0, 1.0], (1920, 1))},
        ...     rate_hz={"eda": 4, "acceleration": 32},
        ...     units={"acceleration": "g"},
        ... )
        >>> recording.stream("acceleration").unit
        'm/s²'
        """
        facts = {"start": start, "participant": participant, "source": source}
        options = {"units": units, "rate_hz": rate_hz, "measures": measures, "time_zone": time_zone}
        return cast(Recording, _above("formats.in_memory:from_arrays")(arrays, time_s, facts, options))

    def to_frame(self, streams: OneOrMore[str] = ()) -> "pd.DataFrame":
        """Give the samples as a table, which `from_frame` reads back. Nothing is resampled.

        Parameters
        ----------
        streams : str or list of str
            The streams to include. The default is all of them.

        Returns
        -------
        DataFrame
            `time_s`, a column for each channel, and columns for the labels and events. A cell is empty where
            its stream has no sample at that time. `attrs` holds the source, start and participant.

        Examples
        --------
        >>> list(sw.read_recording("wrist.csv").to_frame("eda"))
        ['time_s', 'eda_us']
        """
        return cast("pd.DataFrame", _above("formats.in_memory:to_frame")(self, several(streams)))

    def plot(self) -> "Figure":
        """Draw each stream over time, with its gaps and labels."""
        return cast("Figure", _above("report.plots:recording_figure")(self))

    def check_times(self) -> None:
        """Refuse a recording that was put together by hand, if its times do not fit its samples."""
        for name, stream in self.streams.items():
            if len(stream.values) != len(stream) or not (stream.time_s[1:] >= stream.time_s[:-1]).all():
                raise InputError(f"{self.source}: {name} needs a time for each sample, in increasing order.")

    def _shown(self) -> dict[str, Any]:
        streams = {name: stream.summary for name, stream in self.streams.items()}
        return super()._shown() | {"streams": streams, "provenance": None, "duration_s": self.duration_s}

    @property
    def duration_s(self) -> float:
        return max((float(stream.time_s[-1]) for stream in self.streams.values() if len(stream)), default=0.0)

    def stream(self, name: str) -> Stream:
        """Give one stream, or an error that lists those that the recording holds.

        Parameters
        ----------
        name : str
            Such as "acceleration", "eda" or "ppg".

        Returns
        -------
        Stream
            It has `time_s`, `values`, `unit` and `rate_hz`.

        Examples
        --------
        >>> sw.read_recording("wrist.csv").stream("acceleration").channels
        ('x', 'y', 'z')
        """
        if name not in self.streams:
            held = ", ".join(self.streams) or "no signal"
            raise InputError(f"{self.source} has no {name} stream; it holds {held}.")
        return self.streams[name]


def _above(name: str) -> Any:
    """The readers and figures build on this module, so its convenience methods find them only when called."""
    return pkgutil.resolve_name(f"sensewalk.{name}")
