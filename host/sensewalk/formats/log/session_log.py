"""A sensewalk device's session log (`.swl`) as a recording on one UTC timeline."""

import math
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sensewalk.errors import InputError
from sensewalk.formats.log.clock import ClockFit, fit_clock
from sensewalk.formats.log.parts import Part, StreamLayout, decode_parts
from sensewalk.formats.log.records import intact_records, is_sealed
from sensewalk.formats.output import write_table
from sensewalk.formats.tables.times import utc
from sensewalk.formats.tables.window_table import window_table
from sensewalk.recording import EVENT, Gap, Mark, Recording, Stream
from sensewalk.support.files import StrPath
from sensewalk_edge.runtime.sound.definitions import names_today

_SHORTEST_REBOOT_S = 1.0
_HURRIED_S = 1.0  # a simulated clock this far off ran at another speed, and only its start means anything
# Each part's indices begin on a multiple of this, so that windows fall as they did on the device.
_GRID_STEP_S = 3600


@dataclass
class _Placed:
    """A part, and where it lies in the recording."""

    part: Part
    clock: ClockFit | None
    offset_s: float = 0.0
    grid_offset_s: int = 0

    def at(self, device_s: Any) -> Any:
        return self.offset_s + device_s * (1 + (self.clock.drift if self.clock else 0))

    @property
    def end_s(self) -> float:
        return float(self.at(self.part.duration_s))


def nothing_recorded(signal: str) -> str:
    return f"No {signal} was recorded."


class SessionLog:
    """Decodes on demand: the device's windows cost no unpacking of samples."""

    def __init__(self, content: bytes, source: str) -> None:
        self._source = source
        if is_sealed(content):
            raise InputError(f"{source} is sealed, as on a device. `sensewalk sync` opens such sessions.")
        parts, used_bytes = decode_parts(intact_records(content), source)
        self._damaged_bytes = len(content) - used_bytes
        self._parts, self._start = _place(parts)
        self._header = parts[0].header

    def windows(self) -> dict[str, pd.DataFrame]:
        """What each model logged on the device, by the model's name."""
        tables: dict[str, list[pd.DataFrame]] = {}
        for placed in self._parts:
            for model in placed.part.header.models:
                table = window_table(sorted(placed.part.windows[model.name].values()), model.columns)
                times = {name: placed.at(table[name]).round(3) for name in ("start_s", "end_s")}
                tables.setdefault(model.name, []).append(table.assign(**times))
        return {name: pd.concat(parts, ignore_index=True) for name, parts in tables.items()}

    def recording(self) -> Recording:
        layouts = {stream.name: stream for placed in self._parts for stream in placed.part.header.streams}
        streams = {name: stream for name, layout in layouts.items() if len(stream := self._stream(layout))}
        if sound := streams.get("sound_indicators"):  # what an earlier definition measured keeps its own name
            definitions = (self._header.model_extra or {}).get("sound_definitions")
            streams[sound.name] = replace(sound, channels=tuple(names_today(sound.channels, definitions)))
        uncertainties_s = [placed.clock.uncertainty_s for placed in self._parts if placed.clock]
        return Recording(
            source=self._source,
            streams=streams,
            start=self._start,
            participant=self._header.participant,
            marks=[
                Mark(max(0.0, placed.at(event.ms / 1000)), event.text, event.kind or EVENT)
                for placed in self._parts
                # A host backdates its marks, so they are not logged in order.
                for event in sorted(placed.part.named("mark"), key=lambda mark: mark.ms)
            ],
            gaps=[gap for name, stream in streams.items() for gap in self._gaps(stream, layouts[name])],
            provenance={
                **(self._header.model_extra or {}),
                "format": "sensewalk",
                "models": {model.name: model.id for model in self._header.models},
                "clock_uncertainty_s": max(uncertainties_s, default=None),
                "clock_drift_ppm": [placed.clock.drift * 1e6 for placed in self._parts if placed.clock],
                "undated_spans_s": [(p.offset_s, p.end_s) for p in self._parts if not p.clock],
                "sensors": {name: self._sensor_counts(layout) for name, layout in layouts.items()},
            },
            notes=[nothing_recorded(name) for name in layouts if name not in streams] + self._notes(),
        )

    def _stream(self, layout: StreamLayout) -> Stream:
        times_s, values, grid_s = [], [], []
        for placed in self._parts:
            own = next((each for each in placed.part.header.streams if each.name == layout.name), layout)
            device_s, part_values = placed.part.signal(own)
            times_s.append(placed.at(device_s))
            values.append(part_values)
            grid_s.append(device_s + placed.grid_offset_s)
        return layout.as_stream(np.concatenate(times_s), np.concatenate(values), np.concatenate(grid_s))

    def _gaps(self, stream: Stream, layout: StreamLayout) -> list[Gap]:
        longest_step_s = 1.5 / layout.rate_hz if layout.rate_hz else layout.max_interval_s or math.inf
        part_starts_s = [placed.offset_s for placed in self._parts]
        reasons = {
            round(
                placed.at(event.index / layout.rate_hz if layout.rate_hz else event.ms / 1000), 2
            ): event.reason
            for placed in self._parts
            for event in placed.part.named("gap")
            if event.stream == stream.name
        }
        gaps = []
        for before in np.flatnonzero(np.diff(stream.time_s) > longest_step_s):
            start_s, end_s = stream.time_s[before : before + 2].tolist()
            first_part, last_part = np.searchsorted(part_starts_s, [start_s, end_s], side="right")
            if first_part != last_part:
                reason = _restart_reason(self._parts[last_part - 1].part)
            else:
                reason = reasons.get(round(end_s, 2), "not in the log")
            gaps.append(Gap(stream.name, start_s, end_s, reason))
        return gaps

    def _sensor_counts(self, layout: StreamLayout) -> dict[str, Any]:
        """Totals over the parts, and the rate at which the sensor really delivered."""
        last_counts = [
            events[-1]
            for placed in self._parts
            if (events := [event for event in placed.part.named("counts") if event.stream == layout.name])
        ]
        totals = {
            name: sum(count for event in last_counts if isinstance(count := event.detail(name), int))
            for name in ("samples", "errors", "bridged")
        }
        counted_s = sum(event.ms for event in last_counts) / 1000
        delivered_rate_hz = totals["samples"] / counted_s if counted_s else None
        return {
            "chip": (layout.model_extra or {}).get("chip"),
            "delivered_rate_hz": delivered_rate_hz,
            **totals,
        }

    def _notes(self) -> list[str]:
        notes = []
        if self._damaged_bytes:
            notes.append(f"{self._damaged_bytes:,} damaged bytes were skipped. All other records are intact.")
        device = self._header.model_extra or {}
        if device.get("kind") == "backpack" and not device.get("simulated") and "drivers" not in device:
            notes.append(
                "It was recorded by version 0.1.0 of the backpack: light above 1,000 lx reads too low, sound "
                "may be 6 dB low and is not equalised, and the first 30 s of dust are unsettled."
            )
        if self._start is None:
            notes.append("The device's clock was never set, so the session has no date.")
        for number, placed in enumerate(self._parts):
            if number:
                notes.append(
                    f"At {placed.offset_s:.0f} s the device resumed after: {_restart_reason(placed.part)}."
                )
            if self._start and not placed.clock:
                notes.append(
                    f"From {max(0, placed.offset_s):.0f} to {placed.end_s:.0f} s the device's clock was not "
                    "set. That stretch is placed as if the restart had taken no time."
                )
            for event in placed.part.events:
                if text := _describe(event.event, event.reason, event.detail("model"), event.detail("error")):
                    notes.append(f"At {placed.at(event.ms / 1000):.0f} s {text}.")
            if dropped := next((event.detail("dropped") for event in placed.part.named("health")[-1:]), 0):
                notes.append(f"The device could not store {dropped} records.")
        if not self._parts[-1].part.named("stopped"):
            notes.append("The session had not been stopped when it was synced.")
        return notes


def _describe(event: str, reason: str, model: Any, error: Any) -> str | None:
    return {
        "storage_low": "storage ran low; from there on only labelled windows were kept",
        "write_failed": f"a write failed ({error})",
        "model_failed": f"the {model} model failed ({error})",
        "gps_rollover": "the GPS receiver's date had rolled over by 1024 weeks, and was corrected",
        "audio_left_out": "its audio was left out, as the study had switched it off",
        "stopped": "recording stopped because storage was full" if reason == "storage full" else None,
    }.get(event)


def _restart_reason(part: Part) -> str:
    return next((event.reason for event in part.named("resumed")), "power cut")


def _clock_of(part: Part) -> ClockFit | None:
    if not (pairs := part.clock_pairs()):
        return None
    fit = fit_clock(pairs, part.duration_s)
    if (part.header.model_extra or {}).get("simulated") and fit.uncertainty_s > _HURRIED_S:
        return fit_clock([min(pairs, key=lambda pair: abs(pair.device_s))], part.duration_s)
    return fit


def _place(parts: list[Part]) -> tuple[list[_Placed], datetime | None]:
    """Date each part by its own clock pairs; one that has none lies right beside its neighbour."""
    placed = [_Placed(part, _clock_of(part)) for part in parts]
    placed[0].offset_s = -parts[0].first_sample_s if math.isfinite(parts[0].first_sample_s) else 0.0
    start_utc_s = placed[0].clock.origin_utc_s - placed[0].offset_s if placed[0].clock else None
    for before, this in pairwise(placed):
        this.offset_s = before.end_s + _SHORTEST_REBOOT_S
        this.grid_offset_s = (
            before.grid_offset_s + (int(before.part.duration_s) // _GRID_STEP_S + 2) * _GRID_STEP_S
        )
        if this.clock and start_utc_s is None:
            start_utc_s = this.clock.origin_utc_s - this.offset_s
        elif this.clock and start_utc_s is not None:
            this.offset_s = max(before.end_s, this.clock.origin_utc_s - start_utc_s)
    return placed, None if start_utc_s is None else utc(start_utc_s)


def read_device_windows(path: StrPath) -> dict[str, pd.DataFrame]:
    return SessionLog(Path(path).read_bytes(), str(path)).windows()


def write_device_windows(log_path: StrPath, table_path: StrPath) -> None:
    """The motion model's windows go to `table_path`, and any other's beside it, under its name."""
    target = Path(table_path)
    for name, table in read_device_windows(log_path).items():
        if name.isidentifier():
            write_table(table, target if name == "motion" else target.with_stem(f"{target.stem}_{name}"))
