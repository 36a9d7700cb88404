"""Runs the tests of events, stretches and conditions for each outcome, and corrects for their number."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from sensewalk.analyses.urban.adjustment import Adjustment
from sensewalk.analyses.urban.design import content_codes
from sensewalk.analyses.urban.effects import TOO_FEW, Estimate, corrected, factor_effects
from sensewalk.analyses.urban.events.comparisons import stretch_effects
from sensewalk.analyses.urban.events.onsets import find_onsets
from sensewalk.analyses.urban.events.responses import Epochs, Spans
from sensewalk.analyses.urban.windows import Windows

_USUAL_SPANS = Spans()
_ESTIMATE = ["effect", "low", "high", "p", "p_holm", "clear", "walkers", "untested"]
_COLUMNS = {
    "responses": ["outcome", "event", *_ESTIMATE, "events", "events_found"],
    "curves": ["outcome", "event", "curve", "time_s", "mean", "low", "high", "walkers"],
    "by_walker": ["outcome", "event", "participant", "events", "response", "matched", "difference"],
    "comparisons": ["outcome", "term", *_ESTIMATE, "windows"],
}


@dataclass(frozen=True)
class EventFindings:
    """Sizes are in each outcome's own unit."""

    responses: pd.DataFrame
    curves: pd.DataFrame
    by_walker: pd.DataFrame
    comparisons: pd.DataFrame
    windows: dict[str, Windows] = field(repr=False)  # by outcome


def find_responses(
    source: pd.DataFrame,
    by_outcome: dict[str, Windows],
    events: Sequence[str] = (),
    spans: Spans = _USUAL_SPANS,
) -> EventFindings:
    """`by_outcome` holds the timed windows of `source`, as understood for each outcome."""
    first = next(iter(by_outcome.values()))
    onsets = find_onsets(source, first.timeline, first.window_s, events)
    parts: dict[str, list[pd.DataFrame]] = {name: [] for name in _COLUMNS}
    for outcome, windows in by_outcome.items():
        used = np.isfinite(windows.outcome)
        design, values, timeline = windows.design.take(used), windows.outcome[used], windows.timeline
        adjustment = Adjustment(design, values)
        epochs = Epochs(adjustment, windows.window_s, spans)
        people = windows.table["participant"][used].groupby(design.walker).first()
        times = pd.DataFrame({"walk": content_codes(timeline)[1], "elapsed_s": timeline["elapsed_s"]})
        for event, begins in onsets.items():
            is_onset = begins.loc[timeline.index].to_numpy(bool)
            keys = {"outcome": outcome, "event": event}
            found = epochs.response_to(times[is_onset], is_onset[timeline["kept"]][used])
            estimate, counts = Estimate(), {"events": 0, "walkers": 0}
            if found:
                estimate, counts = found.estimate, {"events": found.events, "walkers": len(found.by_walker)}
                parts["curves"].append(found.curves.assign(**keys))
                parts["by_walker"].append(found.by_walker.assign(**keys, participant=people))
            row = keys | estimate._asdict() | counts | {"events_found": is_onset.sum()}
            parts["responses"].append(
                pd.DataFrame([row | {"untested": TOO_FEW * bool(np.isnan(estimate.p))}])
            )
        compared = [factor_effects(design, values, windows.factors[used])]
        if "stretch" in windows.table and windows.table["stretch"][used].nunique() > 1:
            compared.append(stretch_effects(adjustment, windows.table["stretch"][used]))
        parts["comparisons"] += [each.assign(outcome=outcome) for each in compared if len(each)]
    return EventFindings(
        **{name: _joined(each, _COLUMNS[name]) for name, each in parts.items()}, windows=by_outcome
    )


def _joined(parts: list[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    if not parts:
        return pd.DataFrame(columns=columns).astype({"clear": bool} if "clear" in columns else {})
    table = pd.concat(parts, ignore_index=True).infer_objects()
    return (corrected(table) if "p" in table else table)[columns]
