"""OpenSignals' text files (BITalino, biosignalsplux), and BioSPPy's: facts after #, then bare counts."""

import json
import re
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial

import numpy as np

from sensewalk.errors import InputError
from sensewalk.formats.assemble import stream_of
from sensewalk.formats.mapping import Context, Mapping
from sensewalk.formats.signal_tables.sensor_tables import read_sensor_table, read_sensor_tables
from sensewalk.formats.signal_tables.time_column import local_start
from sensewalk.formats.source import File
from sensewalk.formats.tables.cells import Cells
from sensewalk.formats.tables.layout import column_key
from sensewalk.measures.table import ARBITRARY, RAW
from sensewalk.recording import Floats, Recording
from sensewalk.support.words import counted

_OPENING = re.compile(rb"(\xef\xbb\xbf)?# (OpenSignals Text File|Simple Text) Format")
# The sensors whose counts can be used as they are. BITalino's scale in µS differs between its versions.
_ROLES = {"eda": "eda", "edabitrev": "eda", "gsr": "eda", "ppg": "ppg", "bvp": "ppg", "pulse": "ppg"}
_ROLES |= {"ecg": "ecg", "ecgbit": "ecg"}
_SEQUENCE = "nSeq"
_PLUX_FULL_SCALE_US = 3 / 0.12  # the transfer function of biosignalsplux's conductance sensor


@dataclass(frozen=True)
class _Header:
    columns: list[str]
    sensors: dict[str, str]  # of each analogue column
    rate_hz: float
    clock: datetime | None = None  # the computer's
    us_per_count: dict[str, float] = field(default_factory=dict)  # of the conductances whose scale is known
    is_converted: bool = False  # the program wrote µS and mV in place of counts


def claims(file: File) -> bool:
    return bool(_OPENING.match(file.head))


def read(file: File, context: Context) -> Recording:
    head = file.head.decode(errors="replace")
    try:
        header = _devices(head) if "OpenSignals" in head[:20] else _simple(head)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"{file.label} has an incomplete header. Export it again.") from error
    layout = Cells(file).layout
    names = header.columns
    if not names:  # early versions do not list them: a number, any digital inputs, and then the channels
        digital = sum(map(bool, layout.first_row)) - len(header.sensors) - 1
        names = [_SEQUENCE, *(f"digital_{at + 1}" for at in range(digital)), *header.sensors]
    names = names + [""] * (len(layout.names) - len(names))  # each line ends in a tab
    cells = Cells(file, layout=replace(layout, names=names, units=[""] * len(names)))
    sensors = reversed(header.sensors.items())
    columns = {_ROLES[key]: name for name, sensor in sensors if (key := column_key(sensor)) in _ROLES}
    units = {"eda": "uS", "ecg": "mV"} if header.is_converted else {"eda": RAW}
    units = {name: unit for name, unit in units.items() if name in columns}
    defaults = Mapping(columns=columns, units=units, rate_hz=header.rate_hz)
    mend_time = partial(_with_lost_samples, cells) if names[0] == _SEQUENCE else None

    recording = read_sensor_tables(
        [file],
        context,
        lambda _: read_sensor_table(cells, file, context, defaults, used=["nseq"], mend_time=mend_time),
    )
    recording.provenance["format"] = "OpenSignals"
    eda, column = recording.streams.get("eda"), recording.provenance["mapping"]["columns"].get("eda")
    if eda and eda.unit == ARBITRARY and column in header.us_per_count:
        recording.streams["eda"] = stream_of("eda", eda.time_s, eda.values * header.us_per_count[column])
    if header.clock and not recording.start:
        clock_s = header.clock.timestamp()
        recording.start = local_start(clock_s, context.own_mapping(), context, recording.notes)
    return recording


def _with_lost_samples(cells: Cells, time_s: Floats, recording: Recording) -> Floats:
    """Samples that Bluetooth lost leave a jump in the rows' numbers, which start again at a power of two."""
    [numbers] = cells.numbers([0])
    if len(numbers := numbers[~np.isnan(numbers)]) != len(time_s) or len(time_s) < 2:
        return time_s
    lost = (np.diff(numbers) - 1) % 2 ** int(numbers.max()).bit_length()
    if not lost.any() or np.median(lost):  # or else they do not count the samples
        return time_s
    recording.notes.append(f"{cells.label}: {counted(int(lost.sum()), 'sample')} did not reach the computer.")
    return np.asarray(time_s + np.append(0, np.cumsum(lost)) * (time_s[1] - time_s[0]))


def _devices(head: str) -> _Header:
    devices = list(json.loads(head.splitlines()[1].lstrip("# ")).values())
    first = devices[0]
    form = "%Y-%m-%d %H:%M:%S.%f" if "." in first["time"] else "%Y-%m-%d %H:%M:%S"
    clock = datetime.strptime(f"{first['date']} {first['time']}", form).replace(tzinfo=UTC)
    header = _Header([], {}, float(first["sampling rate"]), clock, {}, bool(first.get("convertedValues")))
    if len(devices) == 1 and "column" not in first:
        return replace(header, sensors=dict(zip(first["label"], first["sensor"], strict=True)))
    for number, device in enumerate(sorted(devices, key=lambda device: device.get("position", 0))):
        own = [f"{name}_{number + 1}" if number else name for name in device["column"]]
        header.columns.extend(own)
        for at in range(-len(device["sensor"]), 0):  # the analogue columns come last
            sensor = device["sensor"][at]
            # People who have not chosen a sensor's type often name it in the channel's label.
            header.sensors[own[at]] = device["label"][at] if sensor == "RAW" and "label" in device else sensor
            if sensor == "EDA" and device.get("device") == "biosignalsplux":
                counts = 2 ** min(device["resolution"][at], 32)
                header.us_per_count[own[at]] = 1 if header.is_converted else _PLUX_FULL_SCALE_US / counts
    return header


def _simple(head: str) -> _Header:
    facts = dict(re.findall(r"(?m)^# *(.+?):= *(.*?)\s*$", head))
    names = facts.get("Labels", "").split()
    return _Header(names, {name: name for name in names}, float(facts["Sampling Rate (Hz)"]))
