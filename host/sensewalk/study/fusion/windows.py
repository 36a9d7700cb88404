"""Timelines cut into windows: the mean environment, paired with the body's response."""

import math
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sensewalk.errors import InputError
from sensewalk.measures import MEASURES, Averaging, Kind, Measure
from sensewalk.measures.averaging import average
from sensewalk.measures.measure import REASON
from sensewalk.recording import Floats
from sensewalk.signals.eda.analysis import USABLE_SHARE
from sensewalk.signals.eda.quality import GOOD
from sensewalk.study.fusion.baseline import against_baseline
from sensewalk.study.fusion.checkpoints import VISIT_AHEAD, Visit
from sensewalk.study.fusion.faults import Texts
from sensewalk.study.fusion.names import CORRECTED_BY_MARKS, MEASURED
from sensewalk.study.fusion.seconds import NO_FIX, NOT_RECORDED, Seconds, blank, is_text, texts
from sensewalk.study.fusion.self_reports import answers_by_window
from sensewalk.study.fusion.timeline import AFTER, SURVEY_STOP, Timeline

Columns = dict[str, Any]

# Each column of the windows, and what the analysis of skin conductance calls it.
_FROM_EDA = {
    "scr_count": "scr_count",
    "scr_per_min": "scr_per_min",
    "moment_count": "moment_count",
    "scr_amplitude_sum_us": "amplitude_sum_us",
    "scr_amplitude_sum_raw": "amplitude_sum_raw",
    "tonic_us": "tonic_us",
    "tonic_raw": "tonic_raw",
    "arousal_label": "binary_label",
    "arousal_level": "label",
}


def check_cut(window_s: float, lag_s: float) -> None:
    if not 1 <= window_s < math.inf:
        raise InputError(f"A window must last at least 1 s, not {window_s:g}.")
    if not math.isfinite(lag_s):
        raise InputError(f"The lag must be a number of seconds, not {lag_s:g}.")


def cut_windows(
    timelines: Iterable[Timeline],
    *,
    window_s: float = 5.0,
    lag_s: float = 0.0,
    keep_excluded: bool = False,
    tally: Counter[str] | None = None,
) -> pd.DataFrame:
    """The walks' windows, stacked. The response is taken `lag_s` later than the environment.

    `keep_excluded` keeps survey stops and the time around the walk, with the reason in `excluded`. Any lag
    gives the same rows. `tally` counts the excluded windows by reason, whether they are kept or not.
    """
    check_cut(window_s, lag_s)
    walks = [_cut(timeline, window_s, lag_s, keep_excluded, tally) for timeline in timelines]
    return _table(walks, [measure.name for measure in MEASURES if measure.is_leading])


def cut_in_several_ways(
    timelines: Iterable[Timeline], cuts: Sequence[tuple[float, float]], is_wanted: Callable[[str], bool]
) -> Iterator[pd.DataFrame]:
    """All windows for each `(window_s, lag_s)`, with the wanted columns, from one pass over the walks."""
    tables: list[list[Columns]] = [[] for _ in cuts]
    for timeline in timelines:
        for (window_s, lag_s), walks in zip(cuts, tables, strict=True):
            columns = _cut(timeline, window_s, lag_s, keep_excluded=True)
            walks.append({name: columns[name] for name in columns if name == "session" or is_wanted(name)})
    return (_table(walks, ["session"]) for walks in tables)


def _table(walks: list[Columns], leading: Sequence[str]) -> pd.DataFrame:
    names = dict.fromkeys([*leading, *(name for walk in walks for name in walk)])
    for kind in CORRECTED_BY_MARKS:
        for walk in walks if kind + MEASURED in names else ():
            if kind in walk:  # a walk with no marks has it as measured
                walk.setdefault(kind + MEASURED, walk[kind].copy())
    ordered = sorted(names, key=lambda name: MEASURES[name].kind == Kind.REASON)
    counts = [len(walk["session"]) for walk in walks]
    return pd.DataFrame({name: _stacked(name, walks, counts) for name in ordered}, copy=False)


def _stacked(name: str, walks: list[Columns], counts: list[int]) -> Any:
    """One column of all walks. Its parts are let go, so that the table is not held twice."""
    held = [walk[name] for walk in walks if name in walk]
    as_text = not held or any(map(is_text, held))
    measure = MEASURES[name]
    parts = [
        walk.pop(name)
        if name in walk
        else np.full(count, blank(measure, as_text), object if as_text else float)
        for walk, count in zip(walks, counts, strict=True)
    ]
    values = np.concatenate(parts) if parts else texts(0)
    if name == "time_utc":
        return pd.to_datetime(np.round(values.astype(float) * 1000), unit="ms", utc=True)
    if not as_text:
        return pd.array(values, "Int64") if measure.averaging == Averaging.COUNT else values
    if name != "excluded" and measure.kind != Kind.REASON:
        values[values == ""] = None
    return pd.array(values, "str")


def _cut(
    timeline: Timeline, window_s: float, lag_s: float, keep_excluded: bool, tally: Counter[str] | None = None
) -> Columns:
    seconds, walk = timeline.seconds, timeline.walk
    steps = np.arange(-(timeline.begins_s // window_s), (len(timeline) - timeline.begins_s) // window_s)
    edges_s = timeline.begins_s + window_s * np.array([steps, steps + 1], float)
    excluded = _commonest(seconds["excluded"], edges_s)
    if tally is not None:
        tally.update(excluded[excluded != ""])
    answers = answers_by_window(timeline.self_reports, edges_s, excluded, (SURVEY_STOP, AFTER))
    if not keep_excluded:
        answers = {name: values[excluded == ""] for name, values in answers.items()}
        edges_s, excluded = edges_s[:, excluded == ""], excluded[excluded == ""]
    start_s, count = edges_s[0], len(excluded)

    shift_s = timeline.first_second - walk.span_s[0]
    columns: Columns = {
        "participant": texts(count, walk.participant or ""),
        "session": texts(count, walk.id),
        "start_s": (start_s + shift_s).round(6),
        "end_s": (edges_s[1] + shift_s).round(6),
        "elapsed_s": (start_s - timeline.begins_s).round(6),
        "time_utc": start_s + (timeline.first_second if walk.leading[0].start else np.nan),
        "stopped": _totals(seconds["stopped"], edges_s) > window_s / 2,
        "excluded": excluded,
        "clock_uncertainty_s": np.full(count, timeline.clock_uncertainty_s),
        "place_reason": np.where(np.isnan(_first(seconds["lon"], edges_s)), NO_FIX, "").astype(object),
    }
    measures = [timeline.measures[name] for name in seconds if name not in columns]
    for measure in sorted(measures, key=lambda measure: measure.kind == Kind.REASON):
        columns |= summarised(measure, seconds, edges_s + lag_s if measure.kind == Kind.BODY else edges_s)
    # A window that begins at the edge of a privacy zone must not tell how fast it is left, or by which way.
    is_hidden = np.isnan(columns["lon"])
    for name in ("speed_ms", *(each.name for each in measures if each.goes_with == "lon")):
        columns[name] = np.where(is_hidden, "" if is_text(columns[name]) else np.nan, columns[name])
    columns |= _responses(timeline, edges_s + lag_s)
    for name, values in _stretches(timeline, edges_s).items():
        # A rating of just this time counts for more than one of the whole stretch.
        if name in columns:
            own = columns[name]
            columns[name] = np.where(own == "" if is_text(own) else np.isnan(own), values, own)
        else:
            columns[name] = values
    columns["quality"] = _quality(columns, bool(np.isfinite(seconds["lon"]).any()))
    columns |= answers
    of_baseline = _cut(timeline.baseline, window_s, 0, keep_excluded=True) if timeline.baseline else None
    columns |= against_baseline(columns, of_baseline, timeline.measures)
    columns.setdefault("device", columns.get("wearable", texts(count)))
    for name, value in timeline.covariates.items():
        # What is known of the walk counts for more than what is known of the walker.
        columns.setdefault(name, texts(count, value) if isinstance(value, str) else np.full(count, value))
    return columns


def summarised(measure: Measure, seconds: Seconds, edges_s: Floats) -> Columns:
    """The measure's column, and the one that says why it is missing if the seconds have that."""
    name, values = measure.name, seconds[measure.name]
    if measure.averaging == Averaging.NONE:
        return {}
    if measure.averaging == Averaging.FIRST:
        return {name: _first(values, edges_s)}
    if is_text(values):
        return {name: _commonest(values, edges_s, besides="" if measure.averaging == Averaging.ANY else None)}
    if measure.averaging == Averaging.COMMONEST:
        return {name: _commonest_number(values, edges_s)}
    return _mean(measure, values, seconds.get(name + REASON), edges_s)


def _first(values: Floats, edges_s: Floats) -> Floats:
    return np.asarray(values[np.floor(edges_s[0] + 1e-9).astype(int)])


def _totals(values: NDArray[Any], edges_s: Floats) -> Floats:
    """The integral over each window, which may hold parts of seconds or lie outside the timeline."""
    so_far = np.concatenate([[0], np.cumsum(values)])
    return np.asarray(np.diff(np.interp(edges_s, np.arange(len(so_far)), so_far), axis=0)[0])


def _commonest(labels: Texts, edges_s: Floats, *, besides: str | None = None) -> Texts:
    codes, names = pd.factorize(labels)
    best, most_s = texts(edges_s.shape[1]), np.zeros(edges_s.shape[1])
    for code, name in enumerate(names):
        if name != besides:
            held_s = _totals(codes == code, edges_s)
            best[held_s > most_s + 1e-9] = name
            most_s = np.maximum(most_s, held_s)
    return best


def _commonest_number(values: Floats, edges_s: Floats) -> Floats:
    found = _commonest(np.where(np.isnan(values), "", values.astype(object)), edges_s)
    return np.where(found == "", np.nan, found).astype(float)


def _mean(measure: Measure, values: Floats, reasons: Texts | None, edges_s: Floats) -> Columns:
    known = np.isfinite(values)
    known_s = _totals(known, edges_s)
    enough = known_s >= USABLE_SHARE * (edges_s[1] - edges_s[0]) - 1e-9
    divisor_s = np.where(enough, known_s, np.nan)
    means = average(measure, values, lambda each: _totals(np.where(known, each, 0), edges_s) / divisor_s)
    columns: Columns = {
        measure.name: (means * known_s).round() if measure.averaging == Averaging.COUNT else means
    }
    if reasons is not None:
        why = texts(len(enough))
        if not enough.all():
            found = _commonest(reasons, edges_s[:, ~enough], besides="")
            why[~enough] = np.where(found == "", NOT_RECORDED, found)
        columns[measure.name + REASON] = why
    return columns


def _responses(timeline: Timeline, edges_s: Floats) -> Columns:
    """From the best recording; the others fill in where it did not run."""
    if not timeline.eda:
        return {}
    best, *others = (eda.summarise(*(edges_s - start_s)) for start_s, eda in timeline.eda)
    for other in others:
        best = pd.concat(
            [best[best["quality"] != "missing"], other[best["quality"] == "missing"]]
        ).sort_index()
    usable = best["usable"].to_numpy()
    columns: Columns = {
        name: np.where(usable, best[source].to_numpy(object), "")
        if MEASURES[name].categories
        else best[source].to_numpy(float, na_value=np.nan)
        for name, source in _FROM_EDA.items()
        if source in best
    }
    return columns | {"scr_count_reason": np.where(usable, "", best["quality"].to_numpy(object))}


def stretch_by_second(timeline: Timeline) -> Texts:
    """The name of each second's stretch, as its window would have it, or ""."""
    second = np.arange(len(timeline), dtype=float)
    found = _stretches(timeline, np.array([second, second + 1])) or timeline.seconds
    return np.asarray(found.get("stretch", texts(len(timeline))))


def _stretches(timeline: Timeline, edges_s: Floats) -> Columns:
    """The stretch between two checkpoints that holds each window's middle, and its ratings."""
    if not timeline.visits:
        return {}
    ahead = timeline.seconds[VISIT_AHEAD][edges_s.mean(axis=0).astype(int)]
    ends = list(pairwise([Visit("start", 0), *timeline.visits, Visit("end", len(timeline))]))
    ratings = [first.ratings_after | last.ratings_before for first, last in ends]
    columns: Columns = {
        "checkpoint": np.array(["", *(visit.name for visit in timeline.visits)], object),
        "stretch": np.array([f"{first.name} to {last.name}" for first, last in ends], object),
    }
    for question in dict.fromkeys(question for given in ratings for question in given):
        columns[question] = np.array([given.get(question, np.nan) for given in ratings])
    return {name: values[ahead] for name, values in columns.items()}


def _quality(columns: Columns, has_route: bool) -> Texts:
    """Good, or else what is missing and why."""
    quality = texts(len(columns["session"]))
    for name, reasons in columns.items():
        if (measure := MEASURES[name]).kind == Kind.REASON and (has_route or name != "place_reason"):
            lacking = reasons != ""
            quality[lacking] += f"; {measure.title}: " + reasons[lacking]
    # Interned, since many windows share one long text.
    return np.array([sys.intern(text[2:]) or GOOD for text in quality], object)
