"""What a device senses right now, whether or not it is recording."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sensewalk.formats.log.parts import Header, Part
from sensewalk.formats.log.records import intact_records
from sensewalk.formats.tables.window_table import window_table
from sensewalk.kit.device import Device
from sensewalk.kit.following import follower
from sensewalk.recording import Floats, Stream

_EVERY_S = 0.25


@dataclass(frozen=True)
class Update:
    """What is new since the last update. Times count from the start of the session, or of the watching."""

    device: str
    time_s: float
    streams: dict[str, Stream]
    windows: dict[str, pd.DataFrame]  # by model
    sensors: dict[str, dict[str, Any]]  # by stream: chip, sensor_rate_hz, fault, samples, errors, bridged
    battery_v: float | None

    def levels(self, name: str) -> Floats:
        """One number to draw for each new sample: the magnitude of acceleration, or the first channel."""
        values = self.streams[name].values.reshape(len(self.streams[name]), -1)
        return np.asarray(np.linalg.norm(values, axis=1) if name == "acceleration" else values[:, 0])

    def labels(self) -> dict[str, Any]:
        """What each model says of its newest window, by column."""
        rows = (windows.drop(columns=["start_s", "end_s"]).iloc[-1] for windows in self.windows.values())
        return {str(column): value for row in rows for column, value in row.items()}


def watch(device: Device) -> Iterator[Update]:
    origin_tick = None
    while True:
        reply = device.request.watch(known_origin_tick=origin_tick)
        if "layout" in reply:
            header, origin_tick = Header.model_validate(reply["layout"]), reply["origin_tick"]
        part = Part(header)
        for record in intact_records(reply["content"]):
            part.add(record)
        streams = {}
        for layout in header.streams:
            time_s, values = part.signal(layout)
            if len(time_s):
                streams[layout.name] = layout.as_stream(time_s, values, time_s)
        update = Update(
            device=device.name,
            time_s=reply["ms"] / 1000,
            streams=streams,
            windows={
                model.name: window_table(list(rows.values()), model.columns)
                for model in header.models
                if (rows := part.windows[model.name])
            },
            sensors={
                each.name: (each.model_extra or {}) | reply["sensors"][each.name] for each in header.streams
            },
            battery_v=reply["battery_v"],
        )
        if present := follower.get():
            present.sensed(update)
        yield update
        time.sleep(_EVERY_S)
