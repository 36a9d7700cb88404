"""The page on events, stretches and conditions."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from sensewalk.analyses.urban.effects import ALPHA
from sensewalk.analyses.urban.events import onsets, responses
from sensewalk.analyses.urban.events.comparisons import AGAINST_THE_REST
from sensewalk.analyses.urban.events.findings import EventFindings
from sensewalk.analyses.urban.events.responses import Spans
from sensewalk.analyses.urban.hot_spots import FEWEST_WALKERS
from sensewalk.analyses.urban.report.answer_figures import effect_intervals, panels
from sensewalk.analyses.urban.report.wording import Outcome
from sensewalk.formats.tables.layout import column_key
from sensewalk.report.figures import PALETTE, styled_figure
from sensewalk.report.page import Page
from sensewalk.support.words import counted

_CURVES = {"matched": ("matched moments", "#566170"), "event": ("events", PALETTE[1])}


def conclusions(found: EventFindings) -> list[str]:
    lines = []
    for row in found.responses[found.responses["clear"]].to_dict("records"):
        outcome = Outcome.of(found.windows[row["outcome"]])
        lines.append(
            f"After {row['event']}, {outcome.name} changes by {_size(row, outcome)} against matched moments. "
            f"This rests on {counted(row['events'], 'event')} of {counted(row['walkers'], 'walker')}."
        )
    tested = found.responses.dropna(subset="p")["event"].unique()
    if unclear := [
        name for name in tested if not found.responses["clear"][found.responses["event"] == name].any()
    ]:
        lines.append(f"There is no clear response to {', nor to '.join(unclear)}.")
    occurs = found.responses.groupby("event", sort=False)["events_found"].max() > 0
    if absent := list(occurs.index[~occurs]):
        lines.append(f"Not tested, as it never begins during a walk: {', '.join(absent)}.")
    if untested := [name for name in occurs.index[occurs] if name not in tested]:
        lines.append(
            f"Not tested, as fewer than {FEWEST_WALKERS} walkers had a usable one: {', '.join(untested)}."
        )
    for row in found.comparisons[found.comparisons["clear"]].to_dict("records"):
        outcome = Outcome.of(found.windows[row["outcome"]])
        lines.append(f"The difference in {outcome.name} is {_size(row, outcome)} for {row['term']}.")
    if found.comparisons["p"].notna().any() and not found.comparisons["clear"].any():
        lines.append("No stretch or condition differs clearly, once time and effort are allowed for.")
    return lines or ["Nothing could be tested. The tables say why."]


def _size(row: dict[Any, Any], outcome: Outcome) -> str:
    effect, low, high = (outcome.scale * row[name] for name in ("effect", "low", "high"))
    return f"{effect:+.3g} {outcome.unit} (95 % interval {low:+.3g} to {high:+.3g})"


def curves_figure(found: EventFindings, events: list[str], spans: Spans) -> Figure:
    """A row of panels for each event, with one for each outcome."""
    pairs = [(event, name) for event in events for name in found.windows]
    with styled_figure(0.5 + 2.4 * len(events)) as figure:
        for axes, (event, name) in zip(panels(figure, len(pairs), len(found.windows)), pairs, strict=True):
            outcome = Outcome.of(found.windows[name])
            own = found.curves[(found.curves["event"] == event) & (found.curves["outcome"] == name)]
            axes.axvspan(0, spans.response_s, color="#eef1f4")
            axes.axhline(0, color="black", linewidth=0.6)
            for curve, (label, colour) in _CURVES.items():
                rows = own[own["curve"] == curve]
                mean, low, high = (
                    outcome.scale * rows[each].astype(float) for each in ("mean", "low", "high")
                )
                axes.fill_between(rows["time_s"], low, high, color=colour, alpha=0.2, linewidth=0)
                axes.plot(rows["time_s"], mean, color=colour, label=label)
            axes.set(xlabel=f"seconds after {event}", ylabel=f"change ({outcome.unit})")
            axes.set_title(outcome.name, fontsize=9)
        figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=2)
    return figure


def comparisons_figure(found: EventFindings, name: str) -> Figure:
    windows = found.windows[name]
    return effect_intervals(
        found.comparisons[found.comparisons["outcome"] == name], Outcome.of(windows), windows.measures
    )


def events_page(found: EventFindings, spans: Spans, name: str, notes: list[str]) -> Page:
    walkers = max(windows.usable["participant"].nunique() for windows in found.windows.values())
    page = Page("What happened around events?", f"{name}: {counted(walkers, 'walker')}")
    first, *others = conclusions(found)
    page.finding(first, how_sure=_how_sure(found), left_out=notes or ["Every walker has usable windows."])
    if others:
        page.bullets(others)
    if len(found.responses):
        page.section("Responses to events")
        for number, event in enumerate(found.curves["event"].unique(), 1):
            page.figure(
                curves_figure(found, [event], spans),
                f"The change around {event}, after removing time into the walk and effort. Each line is the "
                "mean of the walkers' means, with its 95 % interval. The grey span is the tested one.",
                name=f"event_{number}_{column_key(event)[:40]}",
            )
        caption = "The response to events, less that at matched moments."
        page.table(
            _shown(found, found.responses),
            caption,
            name="responses",
            saved=with_units(found, found.responses),
        )
    if len(found.comparisons):
        page.section("Stretches and conditions")
        for outcome in found.comparisons.dropna(subset="p")["outcome"].unique():
            title = Outcome.of(found.windows[outcome]).name
            caption = f"Differences in {title}, with 95 % intervals. Orange ones are significant."
            page.figure(comparisons_figure(found, outcome), caption, name=f"compared_{column_key(outcome)}")
        page.table(
            _shown(found, found.comparisons),
            name="comparisons",
            saved=with_units(found, found.comparisons),
            folded="All the comparisons",
        )
    if len(found.curves):
        page.attach("curves", with_units(found, found.curves))
        page.attach("responses_by_walker", with_units(found, found.by_walker))
    page.methods([" ".join(_methods(found, spans))])
    return page


def _how_sure(found: EventFindings) -> list[str]:
    tests = int(found.responses["p"].count() + found.comparisons["p"].count())
    return [
        f"A result is called clear only after correcting for the number of tests, which is {tests}.",
        "Where nothing is clear, the intervals show how large a response could have been missed.",
        "An association is not proof of a cause. A walker may set a mark because they were aroused.",
    ]


def with_units(found: EventFindings, table: pd.DataFrame) -> pd.DataFrame:
    outcomes = {name: Outcome.of(windows) for name, windows in found.windows.items()}
    return table.assign(
        unit=table["outcome"].map({n: o.unscaled_unit or o.unit for n, o in outcomes.items()})
    )


def _shown(found: EventFindings, table: pd.DataFrame) -> pd.DataFrame:
    outcomes = [Outcome.of(found.windows[name]) for name in table["outcome"]]
    sizes = table[["effect", "low", "high"]].mul(np.array([each.scale for each in outcomes]), axis=0)
    shown = table.assign(**sizes, outcome=[f"{each.name} ({each.unit})" for each in outcomes])
    return shown.drop(columns="clear").rename(
        columns={"p_holm": "p (Holm)", "events_found": "events found", "untested": "not tested"}
    )


def _methods(found: EventFindings, spans: Spans) -> list[str]:
    has_effort = any(windows.design.effort for windows in found.windows.values())
    sentences = [
        "Each outcome was adjusted by least squares for each walk's own level and drift, for a shared curve "
        f"in time{', and for effort with the lags of the body' if has_effort else ''}."
    ]
    if "a jump in sound" in {*found.responses["event"]}:
        sentences.append(
            f"A jump in sound is a window at least {onsets.SOUND_JUMP_DB} dB above the median of the "
            f"{onsets.SOUND_BEFORE_S} s before it."
        )
    if len(found.responses):
        sentences.append(
            f"The response to an event is the mean over {spans.response_s:g} s from the start of its window, "
            f"less the mean over the {spans.before_s:g} s before. It was compared with up to "
            f"{responses.MATCHES} moments of the same walk that had no such event, and were the most similar "
            "in effort and in time into the walk. Each walker counts once. The interval is a cluster "
            "jackknife by walker, or by place if the events were at many places and that is wider. It was "
            f"widened by {responses.MISFIT:.0%} of the change that effort explains around the events, and by "
            f"up to {responses.PLACE_MISFIT:.0%} of what effort explains on the route."
        )
    is_stretch = [term.endswith(AGAINST_THE_REST) for term in found.comparisons["term"]]
    if any(is_stretch):
        sentences.append(
            "Each stretch was compared with the rest of the same walks. The clearest significant one then "
            "joined the adjustment, and the others were estimated again."
        )
    if not all(is_stretch):
        sentences.append(
            "Conditions were compared within walkers where at least two had both, and otherwise between "
            "walkers."
        )
    return [
        *sentences,
        f"Holm's method held the error rate at {ALPHA:g} for all events and outcomes together, and again "
        "for all comparisons.",
    ]
