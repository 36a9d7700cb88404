"""A table of samples as a recording: the plain table, the apps' exports, and any other through a mapping."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensewalk.errors import InputError
from sensewalk.formats import plausible
from sensewalk.formats.assemble import combined, label_text, location_stream, spread_repeats, stream_of
from sensewalk.formats.cells import Cells
from sensewalk.formats.column import Column
from sensewalk.formats.headings import COMMON_HEADINGS, complete_mapping, table_format
from sensewalk.formats.mapping import Context, Mapping
from sensewalk.formats.quantities import (
    CONSTANT_ROLES,
    LABELS,
    QUANTITIES,
    RAW,
    RESISTANCES,
    ROLES,
    TEXT_ROLES,
    ZERO_POINTS,
    roles_of,
    unit_key,
)
from sensewalk.formats.source import File
from sensewalk.formats.time_column import TimeColumn
from sensewalk.recording import EVENT, Floats, Mark, Recording, Stream

_REORDER_S = 2.0  # loggers write rows out of turn by less than this; a clock that is reset jumps further


class NoSignalError(InputError):
    """A table has no column that is known as a time or as a signal."""


def open_table(file: File, context: Context) -> Cells:
    mapped = [name for mapping in context.mappings for name in mapping.columns.values()]
    return Cells(file, [*COMMON_HEADINGS, *mapped])


def read_table_of_signals(file: File, context: Context) -> Recording:
    cells = open_table(file, context)
    given = context.mapping(cells.keys)
    try:
        return read_signals(cells, complete_mapping(cells, file.name, given), context)
    except plausible.UnitError:
        if given.file or not given.units:
            raise
    # The units were borrowed from a table that only looks the same.
    return read_signals(cells, complete_mapping(cells, file.name, replace(given, units={})), context)


def read_sensor_tables(files: list[File], context: Context) -> Recording:
    """One device's tables, a sensor in each. One that cannot be read costs only itself."""
    parts, errors = [], []
    for file in files:
        try:
            parts.append(read_table_of_signals(file, context))
        except NoSignalError as error:
            errors.append(
                error if len(files) == 1 else InputError(f"{file.label} has no signal that is read.")
            )
        except InputError as error:
            errors.append(error)
    if errors and not parts:
        raise errors[0]
    recording = combined(str(context.path), parts)
    recording.notes += map(str, errors)
    return recording


def read_signals(cells: Cells, mapping: Mapping, context: Context, *, checked: bool = True) -> Recording:
    """Time is left as the file counts it. Units that the maker fixes need not be `checked`."""
    names = [name for name in QUANTITIES if roles_of(name)[0] in mapping.columns]
    _check_complete(cells, mapping, names, context)
    time_column = TimeColumn(cells.label, mapping.columns.get("time", ""), mapping, context)
    arrays, changes = _gather(cells, mapping, names, time_column)
    rows = arrays["row"]
    time_s: Floats
    if mapping.rate_hz:
        time_s, start = np.arange(len(rows)) / mapping.rate_hz, None
    else:
        time_s, start = time_column.resolve(arrays.pop("time"), rows)

    recording = Recording(cells.label, {}, start, notes=cells.notes + time_column.notes)
    recording.provenance = {"format": table_format(cells.keys), "mapping": mapping.stated()}
    recording.participant = _participant(cells.label, changes)
    if len(devices := changes.pop("device", [])) > 1:
        for name in names:
            has_reading = np.isfinite(arrays[name].reshape(len(rows), -1)[:, 0])
            plausible.check_one_device(devices, rows[has_reading], name, cells.label)

    used = set(map(cells.find, mapping.columns.values()))
    unread = [name for at, name in enumerate(cells.layout.names) if name and at not in used]
    recording.provenance["unread_columns"] = unread

    order = _order(time_s, rows, cells.label)
    time_s = spread_repeats(time_s[order])
    if changes:
        time_by_row = time_s if isinstance(order, slice) else time_s[np.argsort(order)]
        for kind, found in changes.items():
            places = np.searchsorted(rows, [row for row, _ in found])
            recording.marks += [
                Mark(float(time_by_row[at]), text, kind) for at, (_, text) in zip(places, found, strict=True)
            ]
    plausible.check_one_position(recording.marks, cells.label)
    if "location" in names:
        plausible.check_degrees(arrays["location"], cells.label)
    for name in names:
        stream = _stream(name, time_s, arrays.pop(name)[order], mapping.units.get(name, "m/s2"))
        if recording.provenance["format"] == "Physics Toolbox" and len(stream.channels) == 3:
            stream = _without_repeats(stream) if len(names) > 1 else stream
        if not len(stream):
            recording.notes.append(f"{cells.label} has no readings of {name}.")
            continue
        if checked:
            plausible.check_rate(stream, cells.label, context)
            plausible.check_size(stream, cells.label, context)
            if name == "acceleration":
                plausible.check_one_accelerometer(stream, cells.label)
            if name == "acceleration" and not plausible.has_gravity(stream, cells.label, context):
                stream = replace(stream, name="linear_acceleration")
        recording.streams[stream.name] = stream
    return recording


def _check_complete(cells: Cells, mapping: Mapping, names: list[str], context: Context) -> None:
    wanted = []
    if "time" not in mapping.columns and not mapping.rate_hz:
        wanted.append(("time column (time_s)", "--column time=NAME (or --rate-hz HZ)"))
    if not names:
        wanted.append(
            ("signal column (acc_x, eda_us, ppg, ...)", "--column eda=NAME --unit eda=uS (or another signal)")
        )
    if wanted:
        what, options = zip(*wanted, strict=True)
        raise NoSignalError(
            f"{cells.label} has no known {' or '.join(what)}; it has {cells.listing()}. "
            + context.remedy(" ".join(options))
        )
    for name in names:
        if name not in mapping.units and name != "acceleration":  # gravity shows that one's unit
            first, *others = QUANTITIES[name].factors
            column = mapping.columns[roles_of(name)[0]]
            raise InputError(
                f"{cells.label} does not say what unit its column {column} is in. "
                + context.remedy(f"--unit {name}={first}" + (f" (or {', '.join(others)})" if others else ""))
            )


def _gather(
    cells: Cells, mapping: Mapping, names: list[str], time_column: TimeColumn
) -> tuple[dict[str, NDArray[Any]], dict[str, list[tuple[int, str]]]]:
    """The numbers of each quantity, and the rows at which each column of text changes."""
    places = {role: cells.place(name) for role, name in mapping.columns.items() if role in ROLES}
    parts: dict[str, list[NDArray[Any]]] = defaultdict(list)
    changes: dict[str, list[tuple[int, str]]] = defaultdict(list)
    numeric = [at for role, at in places.items() if role not in TEXT_ROLES and cells.layout.is_numeric(at)]
    for batch in cells.batches(list(places.values()), logged=True, numeric=numeric):
        columns = dict(zip(places, batch, strict=True))
        found: dict[str, NDArray[Any]] = {name: _values(name, columns) for name in names}
        blank = None
        if not mapping.rate_hz:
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
    return {name: np.concatenate(parts.pop(name)) for name in list(parts)}, changes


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
        if text not in ("", "0") if role == EVENT else text.casefold() != held.casefold():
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
    if steps_s.max() > _REORDER_S:
        raise InputError(
            f"{label}, row {rows[back[steps_s.argmax()] + 1]}: time goes back by {steps_s.max():.6g} s. "
            "If two recordings were joined, save each in its own file; otherwise sort the rows by time."
        )
    return np.argsort(time_s, kind="stable")


def _stream(name: str, time_s: Floats, values: Floats, unit: str) -> Stream:
    missing = np.isnan(values if values.ndim == 1 else values[:, 0])
    if missing.mean() >= 0.5:  # a slower sensor that shares the table with a faster one
        time_s, values = time_s[~missing], values[~missing]
    if name == "location":
        return location_stream(time_s, *values.T)
    if name in ("heart_rate", "speed", "course"):
        values[values < 0] = np.nan  # how Shimmer and phones write "not known"
    key = unit_key(unit)
    if key in ZERO_POINTS:
        values -= ZERO_POINTS[key]
    if (factor := QUANTITIES[name].factor(unit) or 1) != 1:
        values *= factor
    if key in RESISTANCES:
        values = 1 / np.where(values > 0, values, np.nan)
    return stream_of("eda_raw" if (name, key) == ("eda", RAW) else name, time_s, values)


def _without_repeats(stream: Stream) -> Stream:
    """Physics Toolbox writes a row whenever any sensor reports, and repeats the others (at first, as 0)."""
    x, y, z = (stream.values[1:] != stream.values[:-1]).T
    fresh = np.flatnonzero(np.concatenate([[stream.values[:1].any()], x | y | z]))
    return replace(stream, time_s=stream.time_s[fresh], values=stream.values.take(fresh, axis=0))
