"""A table of samples as a recording: the plain table, the apps' exports, and any other through a mapping."""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import replace
from datetime import datetime
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensewalk.errors import InputError
from sensewalk.formats.assemble import label_text, location_stream, spread_repeats, stream_of
from sensewalk.formats.levels import median_of_live, usual_rate_hz
from sensewalk.formats.mapping import Context, Mapping
from sensewalk.formats.quantities import (
    CONSTANT_ROLES,
    LABELS,
    QUANTITIES,
    ROLES,
    TEXT_ROLES,
    UNSCALED,
    roles_of,
    unit_key,
    unit_option,
    units_option,
)
from sensewalk.formats.signal_tables import one_device
from sensewalk.formats.signal_tables.headings import COMMON_HEADINGS, complete_mapping, table_format
from sensewalk.formats.signal_tables.time_column import TimeColumn
from sensewalk.formats.source import File
from sensewalk.formats.tables.cells import Cells
from sensewalk.formats.tables.column import Column
from sensewalk.formats.tables.times import utc
from sensewalk.formats.unread import unread
from sensewalk.measures.table import ARBITRARY
from sensewalk.recording import EVENT, Floats, Mark, Recording, Stream

REORDER_S = 2.0  # loggers write rows out of turn by less than this; a clock that is reset jumps further

_SHIMMER_ARRIVAL = "_system_timestamp_cal"

TimeMender = Callable[[Floats, Recording], Floats]

_OTHER_MEASURES = (
    "For a measure of your own, map the file with `measures={'NAME': 'place'}` (or body). "
    "People's answers are not signals: give each row of those a participant, and a date with its time, "
    "or map the columns that hold these. "
    "A known signal may only have an unusual heading. "
)


class NoSignalError(InputError):
    """A table has no column that is known as a time or as a signal."""


def open_table(file: File, context: Context) -> Cells:
    mapped = [name for mapping in context.mappings for name in mapping.columns.values()]
    return Cells(file, [*COMMON_HEADINGS, *mapped])


def read_table_of_signals(file: File, context: Context) -> Recording:
    cells = open_table(file, context)
    given = context.mapping(cells.keys)
    # What a study kept is complete: a heading that has become known since must not spoil the session.
    mapping = (
        given
        if context.is_kept and given.columns
        else complete_mapping(cells, file.name, given, context.declared)
    )
    arrival = next((key for key in cells.keys if key.endswith(_SHIMMER_ARRIVAL)), None)
    recording = read_signals(cells, mapping, context, used=[arrival] if arrival else [])
    if arrival and recording.streams and not recording.start:
        recording.start = _start_by_arrival(cells, arrival, recording)
    recording.notes += unread(
        cells.label, "sheet", cells.other_sheets, "To read a sheet, save it as a file of its own."
    )
    return recording


def _start_by_arrival(cells: Cells, key: str, recording: Recording) -> datetime | None:
    """The computer dates samples as they arrive, in bursts. So the sensor's clock still spaces them."""
    [column] = next(cells.batches([cells.place(key)], logged=True))
    first_s = min(float(stream.time_s[0]) for stream in recording.streams.values())
    return next((utc(unix_ms / 1000 - first_s) for unix_ms in column.numbers() if unix_ms > 1e12), None)


def read_signals(
    cells: Cells,
    mapping: Mapping,
    context: Context,
    *,
    used: Collection[str] = (),
    mend_time: TimeMender | None = None,
    marks_only: bool = False,
) -> Recording:
    """Time is left as the file counts it. `used` has the keys of columns that the caller makes use of."""
    names = [name for name in (*QUANTITIES, *mapping.measures) if roles_of(name)[0] in mapping.columns]
    _check_complete(cells, mapping, context, has_signal=bool(names) or marks_only)
    time_column = TimeColumn(cells.label, mapping.columns.get("time", ""), mapping, context)
    arrays, changes, unnamed = _gather(cells, mapping, names, time_column)
    _check_units_given(cells, mapping, context, {name: arrays[name] for name in names if name in QUANTITIES})
    if "time" in arrays and _ends_in_totals(arrays["time"]):
        cells.notes.append(f"{cells.label}, row {arrays['row'][-1]} is a total and was left out.")
        arrays = {name: values[:-1] for name, values in arrays.items()}
        changes = {kind: [c for c in found if c[0] <= arrays["row"][-1]] for kind, found in changes.items()}
    rows = arrays["row"]
    time_s: Floats
    if mapping.rate_hz:
        time_s, start = np.arange(len(rows)) / mapping.rate_hz, None
    elif _is_list_of_beats(cells, mapping):
        interval_s = QUANTITIES["beat_interval"].converted(
            arrays["beat_interval"].clip(0), mapping.units["beat_interval"]
        )
        time_s, start = np.nancumsum(interval_s), None
    else:
        time_s, start = time_column.resolve(arrays.pop("time"), rows)

    recording = Recording(cells.label, {}, start, notes=cells.notes + time_column.notes)
    recording.provenance = {"format": table_format(cells.keys), "mapping": mapping.stated()}
    recording.participant = _participant(cells.label, changes)
    if len(devices := changes.pop("device", [])) > 1:
        for name in names:
            has_reading = np.isfinite(arrays[name].reshape(len(rows), -1)[:, 0])
            one_device.check_one_device(devices, rows[has_reading], name, cells.label)

    taken = set(map(cells.find, mapping.columns.values()))
    left = [
        cells.names[at]
        for at, name in enumerate(cells.layout.names)
        if (name or at in unnamed) and at not in taken and cells.keys[at] not in used
    ]
    recording.provenance["unread_columns"] = left
    recording.notes += unread(cells.label, "column", left)

    time_s = mend_time(time_s, recording) if mend_time else time_s
    order = _order(time_s, rows, cells.label)
    time_s = spread_repeats(time_s[order])
    if changes:
        time_by_row = time_s if isinstance(order, slice) else time_s[np.argsort(order)]
        for kind, found in changes.items():
            places = np.searchsorted(rows, [row for row, _ in found])
            recording.marks += [
                Mark(float(time_by_row[at]), text, kind) for at, (_, text) in zip(places, found, strict=True)
            ]
    one_device.check_one_position(recording.marks, cells.label)
    if "location" in names:
        _check_degrees(arrays["location"], cells.label)
    for name in names:
        stream = stream_in_unit(
            name,
            time_s,
            arrays.pop(name)[order],
            mapping.units.get(name, "m/s2" if name in QUANTITIES else ""),
        )
        if recording.provenance["format"] == "Physics Toolbox" and len(stream.channels) == 3:
            stream = _without_repeats(stream) if len(names) > 1 else stream
        if not len(stream):
            recording.notes.append(f"{cells.label} has no readings of {name}.")
            continue
        if name == "acceleration":
            one_device.check_one_accelerometer(stream, cells.label)
        recording.streams[stream.name] = stream
    return recording


def _is_list_of_beats(cells: Cells, mapping: Mapping) -> bool:
    """A chest strap's intervals need no time column, as each row follows the last by its own length."""
    if set(mapping.columns) - {"heart_rate"} != {"beat_interval"}:
        return False
    known, first_row = set(map(cells.find, mapping.columns.values())), dict(enumerate(cells.layout.first_row))
    others = (at for at, name in enumerate(cells.layout.names) if name and at not in known)
    return all(first_row.get(at, "").isalpha() for at in others)  # any other column may be the time


def _check_complete(cells: Cells, mapping: Mapping, context: Context, *, has_signal: bool) -> None:
    if cells.names == ["column_1"] and not has_signal:
        raise NoSignalError(
            f"{cells.label} is one column with no heading, so it does not say what it holds. "
            + context.remedy("`columns={'beat_interval': 'column_1'}` (or another signal, and `rate_hz=HZ`)")
        )
    wanted = []
    if "time" not in mapping.columns and not mapping.rate_hz and not _is_list_of_beats(cells, mapping):
        wanted.append(("time column (time_s)", "`columns={'time': NAME}` (or `rate_hz=HZ`)"))
    if not has_signal:
        wanted.append(
            ("signal column (acc_x, eda_us, ppg, ...)", "`columns={'eda': NAME}` (or another signal)")
        )
    if wanted:
        what, options = zip(*wanted, strict=True)
        raise NoSignalError(
            f"{cells.label} has no known {' or '.join(what)}; it has {cells.listing()}. "
            + ("" if has_signal else _OTHER_MEASURES)
            + context.remedy(" ".join(options))
        )


def _ends_in_totals(times: Floats) -> bool:
    """The word that says so may stand in a column that is not read."""
    return bool(len(times) > 5 and times[-1] > 2 * times[-2] and np.isclose(times[-1], times[:-1].sum()))


def _check_units_given(cells: Cells, mapping: Mapping, context: Context, values: dict[str, Floats]) -> None:
    for name, numbers in values.items():
        if name not in mapping.units and name != "acceleration":  # gravity shows that one's unit
            level = median_of_live(numbers[:100_000].ravel()) if numbers.ndim == 1 else np.nan
            option = unit_option(name, level) if np.isfinite(level) else ""
            column = mapping.columns[roles_of(name)[0]]
            raise InputError(
                f"{cells.label} does not say what unit its column {column} is in. "
                + context.remedy(option or units_option(name, QUANTITIES[name].units))
            )


def _check_degrees(lon_lat: Floats, label: str) -> None:
    """Places off the globe count as lost fixes, unless there are no others."""
    sizes = np.abs(lon_lat[np.isfinite(lon_lat).all(axis=1) & lon_lat.any(axis=1)])
    if len(sizes) and (sizes > (180, 90)).any(axis=1).all() and np.ptp(sizes, axis=0).any():
        raise InputError(
            f"{label} has no valid coordinates. Check that longitude and latitude are not swapped, "
            "and convert them to decimal degrees."
        )


def _gather(
    cells: Cells, mapping: Mapping, names: list[str], time_column: TimeColumn
) -> tuple[dict[str, NDArray[Any]], dict[str, list[tuple[int, str]]], set[int]]:
    """Each quantity's numbers, the rows where each text column changes, and filled columns with no name."""
    places = {
        role: cells.place(name)
        for role, name in mapping.columns.items()
        if role in (*ROLES, *mapping.measures)
    }
    parts: dict[str, list[NDArray[Any]]] = defaultdict(list)
    changes: dict[str, list[tuple[int, str]]] = defaultdict(list)
    numeric = [at for role, at in places.items() if role not in TEXT_ROLES and cells.layout.is_numeric(at)]
    nameless = [at for at, name in enumerate(cells.layout.names) if not name and at not in places.values()]
    filled: set[int] = set()
    for batch in cells.batches([*places.values(), *nameless], logged=True, numeric=numeric):
        columns = dict(zip(places, batch, strict=False))
        for at, column in zip(nameless, batch[len(places) :], strict=True):
            if column.cells.null_count < len(column.rows) and len(column.text().drop_null()):
                filled.add(at)
        found: dict[str, NDArray[Any]] = {name: _values(name, columns) for name in names}
        blank = None
        if not mapping.rate_hz and "time" in columns:
            found["time"] = time_column.parse(columns["time"], columns.get("date"))
            blank = np.isnan(found["time"])
        if blank is None or blank.any():
            empty = np.all([np.isnan(found[n]).reshape(len(batch[0].rows), -1).all(1) for n in names], axis=0)
            if blank is not None and (untimed := blank & ~empty).any():
                raise columns["time"].error(int(untimed.argmax()), "is not a time. Fill it in.")
            blank = empty if blank is None else blank
        keep = ~blank if blank.any() else slice(None)
        found["row"] = batch[0].rows.astype(np.int32)
        for name, values in found.items():
            parts[name].append(values[keep])
        for role in (EVENT, "device", *CONSTANT_ROLES, *LABELS):
            if role in columns:
                _add_changes(changes[role], columns[role], keep, role)
    if not sum(map(len, parts["row"])):
        raise InputError(f"{cells.label} has a header but no samples. Record or export it again.")
    return {name: np.concatenate(parts.pop(name)) for name in list(parts)}, changes, filled


def _values(name: str, columns: dict[str, Column]) -> Floats:
    roles = roles_of(name)
    if len(roles) == 1:
        return columns[name].numbers()
    # Motion is the bulk of a recording, and no such sensor has more digits than 32 bits hold.
    values = np.empty((len(columns[roles[0]].rows), len(roles)), np.float32 if len(roles) == 3 else float)
    for channel, role in enumerate(roles):
        values[:, channel] = columns[role].numbers()
    return values


def _add_changes(changes: list[tuple[int, str]], column: Column, keep: Any, role: str) -> None:
    coded = column.text().fill_null("").dictionary_encode()
    codes, rows, texts = coded.indices.to_numpy()[keep], column.rows[keep], coded.dictionary.to_pylist()
    for at in np.flatnonzero(np.diff(codes, prepend=-1)):
        text = label_text(texts[codes[at]]) if role in LABELS else texts[codes[at]]
        held = changes[-1][1] if changes else ""
        if text not in ("", "0", "-1", "-1.0") if role == EVENT else text.casefold() != held.casefold():
            changes.append((int(rows[at]), text))


def _participant(label: str, changes: dict[str, list[tuple[int, str]]]) -> str | None:
    """Takes the columns that must not change out of `changes`."""
    found = {role: list(dict.fromkeys(t for _, t in changes.pop(role, []) if t)) for role in CONSTANT_ROLES}
    for role, texts in found.items():
        if len(texts) > 1:
            remedy = "Save each in its own file."
            if label.endswith(".parquet") and found["recording"] and found["sensor"]:
                remedy = f"Name one, such as {label}/{found['recording'][0]}/{found['sensor'][0]}."
            raise InputError(f"{label} holds more than one {role} ({', '.join(texts[:3])}). {remedy}")
    return next(iter(found["participant"]), None)


def _order(time_s: Floats, rows: NDArray[np.int32], label: str) -> slice | NDArray[np.intp]:
    if len(time_s) > 1 and (time_s == time_s[0]).all():
        raise InputError(f"{label} has the same time in every row. Export it again with all the digits.")
    back = np.flatnonzero(time_s[1:] < time_s[:-1])
    if not len(back):
        return slice(None)
    steps_s = time_s[back] - time_s[back + 1]
    if steps_s.max() > REORDER_S:
        raise InputError(
            f"{label}, row {rows[back[steps_s.argmax()] + 1]}: time goes back by {steps_s.max():.6g} s. "
            "If the clock was reset or two recordings were joined, save the rows from there on in a file of "
            "their own. Sort the rows by time only if someone has put them in another order."
        )
    return np.argsort(time_s, kind="stable")


def _are_other_sensors_rows(time_s: Floats, missing: NDArray[np.bool_]) -> bool:
    """Sensors of different rates may share a table. Without the others' rows, each has no holes."""
    if not missing.any() or not (skips := np.diff(np.flatnonzero(~missing)) > 1).any():
        return False
    steps_s = np.diff(time_s[~missing])
    return bool(np.median(steps_s[skips]) < 1.25 * np.median(steps_s))


def stream_in_unit(name: str, time_s: Floats, values: Floats, unit: str) -> Stream:
    """Numbers as a file has them, in sensewalk's unit and with its codes for a missing reading."""
    missing = np.isnan(values if values.ndim == 1 else values[:, 0])
    if name == "beat_interval":
        missing |= values <= 0  # between beats
    if (
        np.count_nonzero(missing) >= len(missing) / 2
        or name == "beat_interval"
        or _are_other_sensors_rows(time_s, missing)
    ):
        time_s, values = time_s[~missing], values[~missing]
    if name not in QUANTITIES:  # a study's own, in whatever unit it has
        return Stream(name, unit, time_s, values)
    if name == "location":
        return location_stream(time_s, *values.T)
    if name == "course":  # some count from -180°
        values = np.where((values >= -180) & (values < 0) & (values != -1), values + 360, values)
    if name in ("heart_rate", "speed", "course"):  # Shimmer and phones write -1 for "not known"
        negative = values < 0
        if name != "heart_rate" or (values[negative] == -1).all():  # or else it may be a pulse wave
            values[negative] = np.nan
    stream = stream_of(name, time_s, QUANTITIES[name].converted(values, unit))
    if name == "beat_interval" and usual_rate_hz(stream) > 5:  # each is repeated until the next beat
        return _without_repeats(stream)
    return replace(stream, unit=ARBITRARY) if unit_key(unit) in UNSCALED else stream


def _without_repeats(stream: Stream) -> Stream:
    """Physics Toolbox writes a row whenever any sensor reports, and repeats the others (at first, as 0)."""
    changed = reduce(np.logical_or, np.atleast_2d((stream.values[1:] != stream.values[:-1]).T))
    fresh = np.flatnonzero(np.concatenate([[stream.values[:1].any()], changed]))
    return replace(stream, time_s=stream.time_s[fresh], values=stream.values.take(fresh, axis=0))
