"""A session's samples, labels and track, in the form that a walk's page draws."""

from typing import Any

import numpy as np
import pandas as pd

from sensewalk.geo.places import are_jumps, local_metres
from sensewalk.measures import MEASURES, Averaging, Measures
from sensewalk.measures.measure import DOUBTFUL
from sensewalk.recording import Floats, Recording, Stream
from sensewalk.report.explorer.files import packed
from sensewalk.report.session_figure import (
    LEAST_SPANS,
    Spans,
    channel_title,
    label_lanes,
    lane_labels,
    stream_title,
)
from sensewalk.study.fusion.seconds import bridge_limit_s

MOST_SAMPLES = 4_000_000  # of one stream: 11 hours at 100 Hz, and 16 MB of a browser's memory for each line

_MOST_LINES = 4  # a stream with more channels is shown by its first
_TICKS_PER_S = 10_000
_NEAR_DEG = 0.002

Panel = dict[str, Any]


def session_samples(
    recording: Recording, windows: dict[str, pd.DataFrame], measures: Measures
) -> tuple[dict[str, Any], dict[str, Any]]:
    """What a page needs to know before it is written, which is small, and then the data for its script."""
    streams = [
        stream
        for name, stream in recording.streams.items()
        # A doubtful track is not drawn at all, since privacy zones cannot be applied to it.
        if name.removeprefix(DOUBTFUL) != "location" and np.isfinite(stream.values).any()
    ]
    drawn = [_signal(stream, recording, measures) for stream in streams]
    if "arousal" in (arousal := windows.get("arousal", pd.DataFrame())) and arousal["arousal"].notna().any():
        level = Stream("device_arousal", "", *arousal[["end_s", "arousal"]].to_numpy(float).T)
        panel, data = _signal(level, recording, measures)
        drawn.append((panel | {"title": "Arousal, by the device's model", "least_span": 1, "floor": 0}, data))
    drawn += [_lanes(kind.capitalize(), *spans) for kind, spans in label_lanes(recording, windows).items()]
    track, near = _track(recording)
    return {"panels": [panel for panel, _ in drawn], "near": near}, {
        "panels": [data for _, data in drawn],
        "track": track,
    }


def _lanes(title: str, logged: Spans, marked: Spans) -> tuple[Panel, dict[str, Any]]:
    """A panel with a row for each label, and its spans as start, end and row."""
    rows = lane_labels(logged, marked)
    row_of = {label: row for row, label in enumerate(rows)}
    data = {
        name: [
            [round(float(start_s), 3), round(float(end_s), 3), row_of[label]]
            for start_s, end_s, label in spans
        ]
        for name, spans in (("logged", logged), ("marked", marked))
    }
    note = "Solid bars are the device's labels, and outlines are those that people gave." * bool(
        logged and marked
    )
    return {"title": title, "rows": rows, "note": note}, data


def _signal(stream: Stream, recording: Recording, measures: Measures) -> tuple[Panel, dict[str, Any]]:
    measure = measures.streams.get(stream.name)
    values, names = stream.values.reshape(len(stream), -1), list(map(channel_title, stream.channels))
    title = stream_title(stream.name, measures)
    if len(names) > _MOST_LINES:
        values, title = values[:, :1], f"{title}, {names[0]}"
    gaps_s = [gap.start_s for gap in recording.gaps if gap.stream == stream.name]
    time_s, values = _broken(stream.time_s, values, gaps_s)
    note = ""
    if len(time_s) > MOST_SAMPLES:
        time_s, values = _thinned(time_s, values)
        note = (
            "Only the highs and lows are kept. Trim or split the session in sessions.csv to see each sample."
        )
    valid = np.clip(measure.sensor.valid, -1e38, 1e38).tolist() if measure and measure.sensor else None
    panel = {
        "stream": stream.name,
        "title": title,
        "unit": stream.unit,
        "lines": names if values.shape[1] > 1 else [""],
        "note": note,
        "least_span": LEAST_SPANS.get(stream.unit, 0),
        "floor": 0 if stream.unit == MEASURES.streams["eda"].unit else None,
        "valid": valid,  # one impossible reading would flatten the rest
        "is_wave": stream.name != "eda" and bool(measure and measure.averaging == Averaging.NONE),
    }
    return panel, _timed(time_s) | {"lines": [packed(line) for line in values.T]}


def _track(recording: Recording) -> tuple[dict[str, Any] | None, list[list[float]]]:
    """The fixes without lone jumps, and roughly where they lie. Privacy zones are masked already."""
    location = recording.streams.get("location")
    if not location or not (is_known := np.isfinite(location.values[:, :2]).all(axis=1)).any():
        return None, []
    known, is_kept = np.flatnonzero(is_known), np.ones(len(location), bool)
    is_kept[known] = ~are_jumps(location.time_s[known], local_metres(*location.values[known, :2].T))
    time_s, lon_lat = _broken(location.time_s[is_kept], location.values[is_kept, :2], [])
    near = np.unique(np.round(location.values[is_known & is_kept, :2] / _NEAR_DEG), axis=0) * _NEAR_DEG
    return _timed(time_s) | places(lon_lat, near[0]), near.tolist()


def places(lon_lat: Floats, origin: Floats) -> dict[str, Any]:
    """Counted from a point nearby, single precision keeps positions to a millimetre."""
    lon, lat = ((lon_lat - origin + 180) % 360 - 180).T
    return {"origin": origin.tolist(), "lon": packed(lon), "lat": packed(lat)}


def _broken(time_s: Floats, values: Floats, gaps_s: list[float]) -> tuple[Floats, Floats]:
    """With a missing sample at the start of each gap, so that no line crosses it."""
    after_long_steps = np.flatnonzero(np.diff(time_s) > bridge_limit_s(time_s)) + 1
    at = np.union1d(after_long_steps, np.searchsorted(time_s, gaps_s, "right")).astype(int)
    at = at[at > 0]
    return np.insert(time_s, at, time_s[at - 1]), np.insert(values.astype(float), at, np.nan, axis=0)


def _thinned(time_s: Floats, values: Floats) -> tuple[Floats, Floats]:
    """A stretch with a missing sample ends in one, so that gaps stay gaps."""
    starts = np.linspace(0, len(time_s), MOST_SAMPLES // 2, endpoint=False).astype(int)
    extremes = np.stack([np.fmin.reduceat(values, starts), np.maximum.reduceat(values, starts)], axis=1)
    return np.repeat(time_s[starts], 2), extremes.reshape(-1, values.shape[1])


def _timed(time_s: Floats) -> dict[str, Any]:
    """Whole steps between samples add up exactly in single precision, and pack well since they repeat."""
    return {"ticks_per_s": _TICKS_PER_S, "steps": packed(np.diff(np.round(time_s * _TICKS_PER_S), prepend=0))}
