"""Figures of the answers: prediction, effects and places."""

import textwrap
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from sensewalk.analyses.urban.hot_spots import group_hot_spots
from sensewalk.analyses.urban.report.wording import Outcome
from sensewalk.analyses.urban.windows import Windows
from sensewalk.measures import Measures
from sensewalk.report.figures import GREY, PALETTE, styled_figure
from sensewalk.report.route_map import BAR_BELOW, draw_base_map, walked_line
from sensewalk.support.words import counted

if TYPE_CHECKING:
    from sensewalk.geo.city_map import CityMap

_MOST_NAMED_WALKERS = 27
MOST_VECTOR_POINTS = 1500
MAP_SIZE_IN = (7.3, 8.0)  # height and width
_DOT_EDGE, _ROUTE = "#566170", PALETTE[2]


def panels(figure: Figure, count: int, across: int, **options: Any) -> list[Any]:
    axes = figure.subplots(-(-count // across), across, squeeze=False, **options).ravel()
    for unused in axes[count:]:
        unused.set_visible(False)
    return list(axes[:count])


def people_and_time(windows: Windows) -> Figure:
    """The two things that a naive analysis mistakes for an effect of place."""
    outcome = Outcome.of(windows)
    table = windows.table.assign(value=windows.outcome * outcome.scale).dropna(subset="value")
    label = "aroused windows (%)" if windows.outcome_name is None else outcome.name
    label = outcome.unit if windows.counts_moments else label
    means = table.groupby("participant")["value"].mean().sort_values()
    count = 2 if "elapsed_s" in table else 1
    with styled_figure(2.3 * count, 7) as figure:
        axes = panels(figure, count, 1)
        axes[0].bar(range(len(means)), means)
        names = means.index if len(means) <= _MOST_NAMED_WALKERS else []
        axes[0].set_xticks(range(len(names)), [name[:12] for name in names], rotation=90)
        axes[0].set(title="Between people", xlabel="walker", ylabel=label)
        if "elapsed_s" in table:
            step_s = max(60, table["elapsed_s"].max() / 60)
            table["minute"] = (table["elapsed_s"] // step_s + 0.5) * step_s / 60
            table["value"] -= table["participant"].map(means)
            curve = (
                table.groupby(["minute", "participant"])["value"]
                .mean()
                .groupby("minute")
                .agg(["mean", "sem", "size"])
            )
            curve = curve[curve["size"] >= len(means) / 3]
            axes[1].axhline(0, color=GREY, linewidth=1)
            axes[1].fill_between(
                curve.index, curve["mean"] - curve["sem"], curve["mean"] + curve["sem"], alpha=0.25
            )
            axes[1].plot(curve.index, curve["mean"])
            axes[1].set(
                title="Over the walk", xlabel="minutes into the walk", ylabel="difference from own mean"
            )
    return figure


def effect_intervals(effects: pd.DataFrame, outcome: Outcome, measures: Measures) -> Figure:
    effects = effects.dropna(subset="p")
    rows = np.arange(len(effects))
    colours = [PALETTE[1] if clear else PALETTE[0] for clear in effects["clear"]]
    with styled_figure(1.2 + 0.36 * len(effects), 7) as figure:
        axes = figure.subplots()
        axes.axvline(0, color="black", linewidth=0.8)
        axes.hlines(
            rows, outcome.scale * effects["low"], outcome.scale * effects["high"], colours, linewidth=2
        )
        axes.scatter(outcome.scale * effects["effect"], rows, color=colours, zorder=3)
        if "joint_effect" in effects:
            limits = axes.get_xlim()  # features that repeat each other have huge joint intervals
            axes.hlines(
                rows + 0.3, outcome.scale * effects["joint_low"], outcome.scale * effects["joint_high"], GREY
            )
            axes.scatter(outcome.scale * effects["joint_effect"], rows + 0.3, 12, GREY)
            axes.set_xlim(limits)
        axes.set_yticks(rows, [textwrap.fill(title, 24) for title in measures.titles(effects["term"])])
        axes.set(ylim=(len(rows) - 0.3, -0.6), xlabel=f"change in {outcome.name}\n({outcome.unit})")
    return figure


def lag_sensitivity(lags: pd.DataFrame, outcome: Outcome, measures: Measures) -> Figure:
    terms, across = lags.groupby("term", sort=False), min(5, lags["term"].nunique())
    with styled_figure(0.5 + 1.6 * -(-len(terms) // across)) as figure:
        for axes, (term, rows) in zip(panels(figure, len(terms), across, sharey=True), terms, strict=True):
            axes.axhline(0, color="black", linewidth=0.8)
            axes.fill_between(
                rows["lag_s"], outcome.scale * rows["low"], outcome.scale * rows["high"], alpha=0.25
            )
            axes.plot(rows["lag_s"], outcome.scale * rows["effect"], marker=".")
            axes.set_xticks(rows["lag_s"])
            axes.set_title(measures[str(term)].title, fontsize=9)
        figure.supxlabel("response lag (s)", fontsize=9)
        figure.supylabel(outcome.unit, fontsize=9)
    return figure


def spot_map(spots: pd.DataFrame, windows: Windows, city: "CityMap | None") -> Figure:
    spots, outcome = spots.sort_values("walkers"), Outcome.of(windows)
    most = spots["walkers"].max()
    # The colour scale and the frame follow the well-walked spots, not a stray fix.
    solid = spots[spots["walkers"] >= min(2, most)]
    limit = max(spots.loc[spots["walkers"] >= most / 3, "mean_z"].abs().max(), 0.3)
    with styled_figure(*MAP_SIZE_IN) as figure:
        axes = figure.subplots()
        draw_base_map(axes, solid[["x_m", "y_m"]].to_numpy(), city)
        _draw_routes(axes, windows)
        dots = axes.scatter(
            spots["x_m"],
            spots["y_m"],
            _dot_area(spots["walkers"] / most),
            spots["mean_z"],
            cmap="RdBu_r",
            clim=(-limit, limit),
            edgecolors=_DOT_EDGE,
            linewidths=0.4,
            rasterized=len(spots) > MOST_VECTOR_POINTS,
            zorder=2,
        )
        label = textwrap.fill(f"mean {outcome.name} (each walker's standard deviations)", 52)
        figure.colorbar(dots, label=label, **BAR_BELOW)
        for count in sorted({1, most}):
            size, name = _dot_area(count / most), counted(count, "walker")
            axes.scatter([], [], size, "white", edgecolors=_DOT_EDGE, label=name)
        hot = spots[spots["hot"]]
        if len(hot):
            # Under the dots, so that the spots of one stretch share an outline.
            axes.scatter(hot["x_m"], hot["y_m"], 260, "black", zorder=1.8)
            axes.scatter(hot["x_m"], hot["y_m"], 150, "white", zorder=1.9)
            axes.scatter([], [], 100, "white", edgecolors="black", linewidths=2, label="hot spot")
        figure.legend(loc="outside upper center", ncols=4, columnspacing=0.8, handletextpad=0.3)
        for number, spot in enumerate(group_hot_spots(spots).itertuples(), 1):
            axes.annotate(
                str(number),
                (spot.x_m, spot.y_m),
                (16, 12),
                textcoords="offset points",
                weight="bold",
                bbox={"boxstyle": "round", "facecolor": "white"},
                size=12,
            )
    return figure


def _dot_area(share_of_walkers: Any) -> Any:
    return 6 + 64 * share_of_walkers


def _draw_routes(axes: Axes, windows: Windows) -> None:
    walks = [walked_line(rows[["x_m", "y_m"]].to_numpy()) for _, rows in windows.table.groupby("walk")]
    # Many walks along one street must not hide it.
    opacity = float(np.clip(len(walks) ** -0.5, 0.1, 0.8))
    lines = LineCollection(walks, colors=_ROUTE, linewidths=0.8, alpha=opacity, zorder=1)
    lines.set_rasterized(len(windows.table) > 20 * MOST_VECTOR_POINTS)
    axes.add_collection(lines, autolim=False)
    axes.plot([], [], color=_ROUTE, label="route")


def street_map(streets: pd.DataFrame, windows: Windows, city: "CityMap") -> Figure:
    with styled_figure(*MAP_SIZE_IN) as figure:
        axes = figure.subplots()
        draw_base_map(axes, streets[["x_m", "y_m"]].to_numpy(), city)
        _draw_routes(axes, windows)
        dots = axes.scatter(
            streets["x_m"], streets["y_m"], 9, 100 * streets["arousal"], cmap="RdYlBu_r", rasterized=True
        )
        figure.colorbar(dots, label="predicted aroused windows (%)", **BAR_BELOW)
        figure.legend(loc="outside upper center")
    return figure
