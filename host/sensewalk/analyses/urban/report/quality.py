"""What was excluded and why, and a figure for each walk."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from sensewalk.analyses.urban.report.wording import Outcome, percent
from sensewalk.analyses.urban.windows import LABEL, OUTCOME, WHOLE_WINDOW, Windows
from sensewalk.report.figures import GREY, PALETTE, PHONE_WIDTH_IN, styled_figure
from sensewalk.report.file_names import file_stems
from sensewalk.report.page import Page
from sensewalk.support.words import counted


@dataclass(frozen=True)
class _FigureStyle:
    """What the figures of all walks share."""

    outcome: str
    low: float
    high: float
    ticks: list[str]  # for `high` and `low`
    window_s: float
    colours: dict[str, str]  # by the reason for an omission


def window_count(windows: Windows) -> int:
    """With those that were excluded."""
    return len(windows.table) + int((windows.omissions["what"] == WHOLE_WINDOW).sum())


def add_exclusions(page: Page, windows: Windows) -> None:
    if windows.omissions.empty:
        page.paragraph("No window or value was excluded.")
        return
    counts = windows.omissions.groupby(["what", "reason"], sort=False)["walk"].agg(
        windows="size", walks="nunique"
    )
    page.table(
        counts.reset_index().rename(columns={"what": "excluded"}),
        f"There are {window_count(windows):,} windows in all. A window that lacks only a label, a position "
        "or a feature is still used in the analyses that do not need it.",
        name="exclusions",
    )


def add_walk_pages(page: Page, windows: Windows) -> None:
    page.section("Each walk")
    kept = dict(list(windows.table.groupby("walk")))
    omitted = dict(list(windows.omissions.groupby("walk")))
    walks = {
        name: (kept.get(name, windows.table[:0]), omitted.get(name, windows.omissions[:0]))
        for name in sorted({*kept, *omitted}, key=lambda name: (len(name), name))
    }
    needed = LABEL if windows.outcome_name is None else OUTCOME
    summary = pd.DataFrame([_summary(name, *tables, needed) for name, tables in walks.items()])
    mean = "its mean" if windows.outcome_name else "as 'mean' the share of them that are aroused"
    outcome = Outcome.of(windows)
    saved = summary.assign(unit=outcome.unscaled_unit or outcome.unit)
    page.table(summary, f"Windows with a usable outcome, and {mean}.", name="walks", saved=saved)
    reasons = windows.omissions["reason"].value_counts().index
    colours = {reason: (GREY, *PALETTE[1:])[at % len(PALETTE)] for at, reason in enumerate(reasons)}
    low, high = windows.table["outcome"].min(), windows.table["outcome"].max()
    ticks = ["aroused", "not aroused"] if windows.outcome_name is None else [f"{high:.3g}", f"{low:.3g}"]
    name = "moments" if windows.counts_moments else outcome.name
    style, stems = _FigureStyle(name, low, high, ticks, windows.window_s, colours), file_stems("walk_", walks)
    for row in summary.to_dict("records"):
        _add_walk(page, style, stems[row["walk"]], row, *walks[row["walk"]])


def _add_walk(
    page: Page,
    style: _FigureStyle,
    stem: str,
    row: dict[Any, Any],
    table: pd.DataFrame,
    omissions: pd.DataFrame,
) -> None:
    title = f"Walk {row['walk']}"
    usable = (
        f"{title}: {counted(row['usable'], 'usable window')} of {row['windows']:,} "
        f"({percent(row['usable'] / row['windows'])})."
    )
    lacking = omissions.groupby(["what", "reason"], sort=False).size()
    missing = "; ".join(f"{what}, {reason}: {count}" for (what, reason), count in lacking.items())
    text = f"Windows excluded. {missing[0].upper()}{missing[1:]}." if missing else "Nothing was excluded."
    if "elapsed_s" in table:
        page.figure(_walk_figure(title, table, omissions, style), text, name=stem, folded=usable)
    else:
        page.paragraph(f"{usable} {text}")


def _summary(name: str, table: pd.DataFrame, omissions: pd.DataFrame, needed: str) -> dict[str, object]:
    unusable = omissions.loc[omissions["what"].isin([WHOLE_WINDOW, needed]), "reason"]
    return {
        "walk": name,
        "windows": len(table) + (omissions["what"] == WHOLE_WINDOW).sum(),
        "usable": table["outcome"].count(),
        "mean": table["outcome"].mean(),
        "commonest reason for the rest": unusable.mode()[0] if len(unusable) else "",
    }


def _walk_figure(title: str, table: pd.DataFrame, omissions: pd.DataFrame, style: _FigureStyle) -> Figure:
    """The outcome over the walk, above a band for each thing that is missing."""
    omissions = omissions.dropna(subset="elapsed_s")
    lacking, width_min = list(omissions["what"].unique()), style.window_s / 60
    reasons = omissions["reason"].unique()
    below_in, plot_in = 0.5 + 0.19 * -(-len(reasons) // 2), 0.7 + 0.16 * len(lacking)
    height_in = below_in + plot_in + 0.28
    # Laying out is most of a small figure's time, so one fixed layout serves phones too.
    with styled_figure(height_in, PHONE_WIDTH_IN) as figure:
        figure.set_layout_engine("none")
        axes = figure.add_axes((0.27, below_in / height_in, 0.71, plot_in / height_in))
        axes.set_title(title[:32], y=1)
        shown = table.dropna(subset="outcome")
        gaps = np.flatnonzero(np.diff(shown["elapsed_s"]) > 1.5 * style.window_s) + 1
        heights = 4 * (shown["outcome"].to_numpy() - style.low) / ((style.high - style.low) or 1)
        minutes = shown["elapsed_s"].to_numpy() / 60 + width_min / 2
        axes.plot(
            np.insert(minutes, gaps, np.nan),
            np.insert(heights, gaps, np.nan),
            drawstyle="steps-mid",
            linewidth=0.8,
        )
        for (what, reason), rows in omissions.groupby(["what", "reason"]):
            starts = np.sort(rows["elapsed_s"]) / 60
            runs = np.split(starts, np.flatnonzero(np.diff(starts) > 1.5 * width_min) + 1)
            spans = [(run[0], run[-1] - run[0] + width_min) for run in runs]
            axes.broken_barh(spans, (-1.4 - lacking.index(what), 0.8), facecolor=style.colours[reason])
        axes.set_yticks(
            [4, 0, *(-1 - np.arange(len(lacking)))],
            [*style.ticks, *(name[:15] for name in lacking)],
        )
        axes.set(ylim=(-0.6 - len(lacking), 4.4), xlabel=f"{style.outcome}, by minutes into the walk")
        if lacking:
            keys = [Patch(color=style.colours[reason], label=reason[:24]) for reason in reasons]
            figure.legend(
                handles=keys,
                loc="lower center",
                borderaxespad=0,
                labelspacing=0.3,
                ncols=2,
                handlelength=1,
                columnspacing=1,
            )
    return figure
