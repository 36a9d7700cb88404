"""The figure of one session: its signals, above the labels that it was given."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sensewalk.formats.tables.window_table import UNKNOWN
from sensewalk.measures import MEASURES, Measures
from sensewalk.recording import EVENT, Floats, Recording, Stream
from sensewalk.report.figures import GREY, INK, PAGE_WIDTH_IN, PALETTE, styled_figure
from sensewalk.study.fusion.faults import OUT_OF_RANGE
from sensewalk.study.fusion.seconds import GAP, NOT_RECORDED
from sensewalk.study.quality import Quality, Verdict

LANE_KINDS = ("phase", "position", "activity")
LEAST_SPANS = {"µS": 0.1, "°C": 0.5, "%": 1.0}  # of an axis, so that a dead sensor's noise does not fill it

_TRACE_BINS = 1200
_MINUTES_FROM_S = 300
_TITLE_IN, _AXIS_IN, _LETTER_IN = 0.33, 0.5, 0.08
_LONGEST_LABEL = 30
_CHANNELS = {"laeq_db": "LAeq", "pm1": "PM1", "pm2_5": "PM2.5", "pm4": "PM4", "pm10": "PM10"}

Spans = list[tuple[float, float, str]]


def stream_title(stream: str, measures: Measures = MEASURES) -> str:
    measure = measures.streams.get(stream)
    return measure.heading if measure else stream.replace("_", " ").capitalize()


def channel_title(channel: str) -> str:
    return _CHANNELS.get(channel, channel)


def label_lanes(recording: Recording, windows: dict[str, pd.DataFrame]) -> dict[str, tuple[Spans, Spans]]:
    """For each kind of label that is worth a panel, the spans that a device logged and that people marked."""
    motion = windows.get("motion", pd.DataFrame())
    lanes = {kind: (_logged_spans(motion, kind), _marked_spans(recording, kind)) for kind in LANE_KINDS}
    return {kind: spans for kind, spans in lanes.items() if spans[0] or len(spans[1]) > (kind == "phase")}


def session_figure(recording: Recording, windows: dict[str, pd.DataFrame], quality: Quality) -> Figure:
    streams = [
        each
        for each in recording.streams.values()
        if each.name != "location" and np.isfinite(each.values).any()
    ]
    arousal, lanes = windows.get("arousal", pd.DataFrame()), label_lanes(recording, windows)
    has_arousal = "arousal" in arousal and bool(arousal["arousal"].notna().any())
    heights_in = [1.7 if stream.name == "acceleration" else 1.0 for stream in streams] + [1.0] * has_arousal
    heights_in += [0.15 + 0.2 * len(lane_labels(*spans)) for spans in lanes.values()]
    end_s = max(
        [recording.duration_s, *(table["end_s"].max() for table in windows.values() if len(table)), 1]
    )
    unit_s, unit = (60, "min") if end_s >= _MINUTES_FROM_S else (1, "s")

    heights_in = heights_in or [1.0]
    height_in = sum(heights_in) + _TITLE_IN * len(heights_in) + _AXIS_IN
    longest = max((len(label) for spans in lanes.values() for label in lane_labels(*spans)), default=0)
    margins = {
        "left": max(8, min(longest, _LONGEST_LABEL) + 1) * _LETTER_IN / PAGE_WIDTH_IN,
        "right": 0.985,
        "top": 1 - _TITLE_IN / height_in,
        "bottom": _AXIS_IN / height_in,
        "hspace": _TITLE_IN / np.mean(heights_in),
    }

    with styled_figure(height_in) as figure:
        figure.set_layout_engine(None)  # fitting so many panels takes longer than drawing them
        panels = figure.subplots(
            len(heights_in), sharex=True, height_ratios=heights_in, squeeze=False, gridspec_kw=margins
        )
        remaining = iter(panels[:, 0])
        for stream in streams:
            _draw_stream(next(remaining), stream, recording, quality, unit_s)
        if has_arousal:
            _draw_arousal(next(remaining), arousal, unit_s)
        for kind, (logged, marked) in lanes.items():
            _draw_lanes(next(remaining), kind, logged, marked, unit_s)
        panels[-1, 0].set(xlim=(0, end_s / unit_s), xlabel=f"Time ({unit})")
    return figure


def _draw_stream(axes: Axes, stream: Stream, recording: Recording, quality: Quality, unit_s: int) -> None:
    verdict = quality.verdicts.get(stream.name)
    values = stream.values.reshape(len(stream), -1)
    is_motion = stream.name == "acceleration"
    level = np.linalg.norm(values, axis=1) if is_motion else values[:, 0]
    if verdict:
        _draw_unusable(axes, verdict, unit_s)
        level = level.astype(float)
        for start_s, end_s, reason in verdict.unusable:
            if reason == OUT_OF_RANGE:  # one such reading would flatten the rest
                level[slice(*np.searchsorted(stream.time_s, [start_s - 1e-6, end_s]))] = np.nan
    gaps = [gap for gap in recording.gaps if gap.stream == stream.name]
    time_s, level = _thinned(stream.time_s, level)
    breaks = np.searchsorted(time_s, [gap.end_s for gap in gaps])
    axes.plot(
        np.insert(time_s, breaks, np.nan) / unit_s,
        np.insert(level, breaks, np.nan),
        color=INK,
        lw=0.5 if len(time_s) >= _TRACE_BINS else 1,
    )
    _widen(axes, stream)
    across = axes.get_xaxis_transform()
    spans = [(gap.start_s / unit_s, (gap.end_s - gap.start_s) / unit_s) for gap in gaps]
    axes.broken_barh(spans, (0, 1), transform=across, color=GREY, alpha=0.6, linewidth=0.3)
    events = [mark.time_s / unit_s for mark in recording.marks if mark.kind == EVENT]
    axes.vlines(events, 0, 1, transform=across, color=PALETTE[1], linewidth=0.8)
    first, *others = stream.channels or [""]
    shown = ", magnitude" if is_motion else f", {channel_title(first)}" if others else ""
    title = f"{stream_title(stream.name, quality.measures)}{shown}" + f" ({stream.unit})" * bool(stream.unit)
    axes.set_title(title + (f": usable for {verdict}" if verdict and not verdict.is_good else ""), y=1)


def _widen(axes: Axes, stream: Stream) -> None:
    """Axis limits that keep a dead sensor's noise from filling the panel, and suit a constant too."""
    low, high = axes.get_ylim()
    if (lacking := LEAST_SPANS.get(stream.unit, 1e-3 * abs(high)) - (high - low)) > 0:
        bottom = low - lacking / 2
        if stream.unit == MEASURES.streams["eda"].unit:
            bottom = max(bottom, min(low, -0.005))
        axes.set_ylim(bottom, bottom + high - low + lacking)
    axes.ticklabel_format(axis="y", style="plain", useOffset=False)


def _draw_arousal(axes: Axes, windows: pd.DataFrame, unit_s: int) -> None:
    start_s, end_s = windows["start_s"].to_numpy(), windows["end_s"].to_numpy()
    breaks = np.flatnonzero(start_s[1:] > end_s[:-1] + 0.5) + 1
    level = np.insert(windows["arousal"].to_numpy(float), breaks, np.nan)
    axes.plot(np.insert(end_s, breaks, np.nan) / unit_s, level, color=PALETTE[0], linewidth=1)
    axes.set(ylim=(-0.05, 1.05), title="Arousal, by the device's model")


def _draw_unusable(axes: Axes, verdict: Verdict, unit_s: int) -> None:
    spans = [
        (start_s / unit_s, (end_s - start_s) / unit_s)
        for start_s, end_s, reason in verdict.unusable
        if reason not in (GAP, NOT_RECORDED)  # where there is no trace to judge
    ]
    across = axes.get_xaxis_transform()
    axes.broken_barh(spans, (0, 1), transform=across, color=PALETTE[3], alpha=0.25, linewidth=0)


def _thinned(time_s: Floats, level: Floats) -> tuple[Floats, Floats]:
    """The lowest and highest point of each stretch, which look the same as all of them."""
    if len(time_s) <= 2 * _TRACE_BINS:
        return time_s, level
    starts = np.linspace(0, len(time_s), _TRACE_BINS, endpoint=False).astype(int)
    extremes = np.column_stack([np.fmin.reduceat(level, starts), np.fmax.reduceat(level, starts)])
    return np.repeat(time_s[starts], 2), extremes.ravel()


def _logged_spans(windows: pd.DataFrame, kind: str) -> Spans:
    if kind not in windows or windows.empty:
        return []
    # Windows overlap: each stands for the time from halfway to its neighbours.
    start_s, end_s = windows["start_s"].to_numpy(), windows["end_s"].to_numpy()
    overlap_s = np.maximum(0, end_s[:-1] - start_s[1:]) / 2
    start_s, end_s = start_s + np.append(0, overlap_s), end_s - np.append(overlap_s, 0)
    spans: Spans = []
    for start, end, label in zip(start_s, end_s, windows[kind], strict=True):
        if spans and spans[-1][2] == label and start - spans[-1][1] < 0.01:
            start = spans.pop()[0]
        spans.append((start, end, label))
    return spans


def _marked_spans(recording: Recording, kind: str) -> Spans:
    marks = sorted((mark for mark in recording.marks if mark.kind == kind), key=lambda mark: mark.time_s)
    ends_s = [mark.time_s for mark in marks[1:]] + [recording.duration_s]
    return [(mark.time_s, end_s, mark.text) for mark, end_s in zip(marks, ends_s, strict=False) if mark.text]


def lane_labels(logged: Spans, marked: Spans) -> list[str]:
    return sorted(dict.fromkeys(label for _, _, label in marked + logged), key=lambda label: label == UNKNOWN)


def _draw_lanes(axes: Axes, kind: str, logged: Spans, marked: Spans, unit_s: int) -> None:
    labels = lane_labels(logged, marked)
    for row, label in enumerate(labels):
        colour = GREY if label == UNKNOWN else PALETTE[row % len(PALETTE)]
        for spans, height, alpha in ((marked, 0.96, 0.25), (logged, 0.56, 1)):
            bars = [(start / unit_s, (end - start) / unit_s) for start, end, each in spans if each == label]
            axes.broken_barh(bars, (row - height / 2, height), color=colour, alpha=alpha, linewidth=0)
    axes.set_yticks(range(len(labels)), [label[:_LONGEST_LABEL] for label in labels])
    axes.set(ylim=(len(labels) - 0.4, -0.6), title=kind.capitalize())
    axes.tick_params(axis="y", length=0)
