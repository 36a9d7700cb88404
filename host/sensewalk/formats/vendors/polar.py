"""Polar Sensor Logger's text files: one for each sensor, with the phone's clock and mostly the sensor's."""

import re
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

import numpy as np

from sensewalk.errors import InputError
from sensewalk.formats.mapping import Context, Mapping
from sensewalk.formats.signal_tables.sensor_tables import read_sensor_table, read_sensor_tables
from sensewalk.formats.signal_tables.signal_table import TimeMender
from sensewalk.formats.signal_tables.time_column import POLAR_CLOCK, POLAR_EPOCH_S
from sensewalk.formats.source import File, grouped
from sensewalk.formats.tables.cells import Cells
from sensewalk.formats.tables.times import EPOCH
from sensewalk.recording import Floats, Recording

_PHONE_CLOCK = "phone_timestamp"
_ARRIVAL_CLOCK = "phone_data_rx_timestamp"  # of an optical sensor's beats, in later versions of the app
_ONE_BATCH_S = 0.1  # no heart beats this fast
_CHEST_STRAP = re.compile(r"polar[ _]h(9|10)[ _]")  # the app names each file after its device
_SENSOR = re.compile(r"_?(acc|gyro|magn|ppg|ppi|ecg|hr|rr)\.\w+$")
_COLUMNS = {"ppg": "channel_0", "event": "marker_start_stop"}
_USED = (_PHONE_CLOCK, "timestamp_ms", "blocker")


def _is_its(file: File) -> bool:
    return bool(re.search(rb"phone[ _](data[ _]rx[ _])?timestamp", file.head[:300].lower()))


def groups(files: list[File]) -> list[list[File]]:
    """A device's files differ only in the sensor that ends their names. The markers have no device."""
    its = [file for file in files if file.suffix in (".txt", ".csv") and _is_its(file)]
    markers = [file for file in its if file.name.startswith("marker")]
    found = grouped(its, lambda file: None if file in markers else _SENSOR.sub("", file.name))
    for marker in markers:
        stamp = marker.name.removeprefix("marker").removesuffix(marker.suffix)
        for group in found:
            if group[0].path.parent == marker.path.parent and stamp in group[0].name:
                group.append(marker)
    return found


def read(files: list[File], context: Context) -> Recording:
    zone = context.zone(context.own_mapping())
    in_zone = replace(context, time_zone=zone or "UTC")
    # The sensor's clock is the steadier, but it starts in 2017 or 2019 unless an app has set it.
    behind = min((lag for file in files if (lag := _sensor_lag(file)) is not None), default=timedelta())

    def read_one(file: File) -> Recording:
        cells = Cells(file, [_PHONE_CLOCK, _ARRIVAL_CLOCK])
        columns = {role: key for role, key in _COLUMNS.items() if key in cells.keys}
        columns["time"] = next((k for k in (POLAR_CLOCK, _ARRIVAL_CLOCK) if k in cells.keys), _PHONE_CLOCK)
        if "event" in columns:
            return read_sensor_table(cells, file, in_zone, Mapping(columns=columns), marks_only=True)
        menders: dict[str, TimeMender] = {
            _PHONE_CLOCK: _in_row_order,
            _ARRIVAL_CLOCK: partial(_before_arrival, cells),
        }
        part = read_sensor_table(
            cells,
            file,
            replace(in_zone, clock_behind=behind),
            Mapping(columns=columns),
            used=_USED,
            mend_time=menders.get(columns["time"]),
        )
        return _without_blocked_beats(part, cells)

    recording = read_sensor_tables(files, context, read_one)
    recording.provenance["format"] = "Polar"
    if _CHEST_STRAP.match(files[0].name):
        recording.provenance["position"] = "chest"
    if not zone:
        recording.notes.append(
            f"{context.path} gives the phone's clock with no time zone, and it is taken as UTC. "
            + context.remedy("`time_zone=ZONE`")
        )
    return recording


def _in_row_order(time_s: Floats, _recording: Recording) -> Floats:
    """The app dates a batch of beats from when it arrived, so one batch may overlap the last."""
    return np.maximum.accumulate(time_s)


def _before_arrival(cells: Cells, time_s: Floats, recording: Recording) -> Floats:
    """All the beats of a batch have the time at which it arrived, which is about that of its last one."""
    [interval_ms] = cells.numbers([cells.place("pp_interval_ms")])
    if len(interval_ms := interval_ms[~np.isnan(interval_ms)]) == len(time_s):
        ends = np.flatnonzero(np.diff(time_s, append=np.inf) > _ONE_BATCH_S)
        last, running_s = np.repeat(ends, np.diff(ends, prepend=-1)), np.cumsum(interval_ms) / 1000
        time_s = time_s[last] - (running_s[last] - running_s)
    return _in_row_order(time_s, recording)


def _sensor_lag(file: File) -> timedelta | None:
    """How far the sensor's clock is behind the phone's, in the first row."""
    try:
        cells = Cells(file, [_PHONE_CLOCK])
        row = dict(zip(cells.keys, cells.layout.first_row, strict=False))
        phone = datetime.fromisoformat(row[_PHONE_CLOCK] + "Z")
        return phone - EPOCH - timedelta(seconds=POLAR_EPOCH_S + float(row[POLAR_CLOCK]) / 1e9)
    except (InputError, KeyError, ValueError):
        return None  # it has only the one clock, or reading it will say what is wrong


def _without_blocked_beats(part: Recording, cells: Cells) -> Recording:
    """An optical sensor flags the intervals that it measured while the wearer moved."""
    beats = part.streams.get("beat_interval")
    if beats and "blocker" in cells.keys:
        [blocked] = cells.numbers([cells.keys.index("blocker")])
        if len(blocked := blocked[~np.isnan(blocked)]) == len(beats):
            sound = blocked == 0
            part.streams[beats.name] = replace(beats, time_s=beats.time_s[sound], values=beats.values[sound])
    return part
