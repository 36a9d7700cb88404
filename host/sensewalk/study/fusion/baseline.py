"""Each measure of the body as a difference from the walker's own baseline."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from sensewalk.measures import Averaging, Kind, Measures
from sensewalk.measures.measure import VS_BASELINE
from sensewalk.recording import EVENT
from sensewalk.study.fusion.alignment import Source
from sensewalk.study.fusion.seconds import is_text, texts
from sensewalk.study.sheets.labels import held_spans

LABEL = "baseline"
MARKED, WHOLE_WALK = "marked baseline", "whole walk"
SHORTEST_S = 30
LONGEST_S = 900  # a label that nobody ended holds to the end of its session


def marked_baseline(sources: Sequence[Source]) -> tuple[int, int] | None:
    """The first second and the length of the longest phase or label called baseline, on any device."""
    spans = [
        (source.first_second + math.ceil(start_s), int(min(end_s - start_s, LONGEST_S)))
        for source in sources
        for kind in sorted({mark.kind for mark in source.marks} - {EVENT})
        for start_s, end_s, label in held_spans((m for m in source.marks if m.kind == kind), source.count)
        if label == LABEL and end_s - start_s >= SHORTEST_S
    ]
    return max(spans, key=lambda span: span[1], default=None)


def against_baseline(
    windows: dict[str, Any], of_baseline: dict[str, Any] | None, measures: Measures
) -> dict[str, Any]:
    """The new columns of one walk's windows. With no marked baseline, the walk's own mean stands in."""
    reference, columns = of_baseline or windows, {}
    is_counted = slice(None) if of_baseline else windows["excluded"] == ""
    for name, values in windows.items():
        measure = measures[name]
        if measure.kind == Kind.BODY and measure.averaging == Averaging.MEAN and not is_text(values):
            usual = reference[name][is_counted] if name in reference else values[:0]
            known = usual[np.isfinite(usual)]
            columns[name + VS_BASELINE] = values - (known.mean() if len(known) else np.nan)
    origin = texts(len(windows["excluded"]), MARKED if of_baseline else WHOLE_WALK)
    return columns | {"baseline_from": origin} if columns else {}
