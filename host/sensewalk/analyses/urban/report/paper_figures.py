"""The paper's figures 6 to 9."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from sensewalk.analyses.urban.paper import MapResult, RulesResult
from sensewalk.analyses.urban.report.answer_figures import panels
from sensewalk.measures import Measures
from sensewalk.recording import Floats
from sensewalk.report.figures import FAINT, GREY, PALETTE, styled_figure

_HEXAGON = np.array([(np.sin(angle), np.cos(angle)) for angle in np.arange(6) * np.pi / 3]) / np.sqrt(3)
_MARKERS = "so^D"
MOST_PANELS = 15


def roc_comparison(table: pd.DataFrame, curves: list[Floats]) -> Figure:
    protocols, signals, lengths = (list(table[name].unique()) for name in ("protocol", "signal", "window_s"))
    with styled_figure(4.3) as figure:
        axes = dict(zip(protocols, panels(figure, len(protocols), 2), strict=True))
        for protocol, panel in axes.items():
            panel.plot([0, 1], [0, 1], ":", color="black", linewidth=0.8)
            panel.set(
                title=protocol.capitalize(),
                xlabel="false positive rate",
                ylabel="true positive rate",
                aspect=1,
            )
        for row, curve in zip(table.itertuples(), curves, strict=True):
            colour, marker = PALETTE[lengths.index(row.window_s)], _MARKERS[signals.index(row.signal)]
            axes[row.protocol].plot(*curve, color=colour, linewidth=0.8, alpha=0.45)
            axes[row.protocol].plot(
                row.false_positive_rate, row.true_positive_rate, marker, color=colour, zorder=3
            )
        keys = [Line2D([], [], color=PALETTE[at], label=f"{length:g} s") for at, length in enumerate(lengths)]
        keys += [
            Line2D([], [], color="black", marker=_MARKERS[at], ls="", label=name)
            for at, name in enumerate(signals)
        ]
        figure.legend(handles=keys, loc="outside right center")
    return figure


def rule_ranges(rules: RulesResult, features: pd.DataFrame, measures: Measures) -> Figure:
    """For each feature and class: the rules' trapezoids, added up by the windows that each rule covers."""
    model, names = rules.model, list(features)[:MOST_PANELS]
    with styled_figure(0.5 + 1.9 * -(-len(names) // 3)) as figure:
        for feature, (axes, name) in enumerate(zip(panels(figure, len(names), 3), names, strict=True)):
            low, high = features[name].quantile([0.005, 0.995])
            grid = np.linspace(low, high, 300)
            counts, edges = np.histogram(features[name].dropna(), 40, (low, high))
            axes.stairs(counts / max(counts.max(), 1), edges, fill=True, color=FAINT)
            for label, colour in zip(model.classes_, (PALETTE[1], PALETTE[0], *PALETTE[2:]), strict=False):
                weighted, total = np.zeros(len(grid)), 0.0
                for rule in model.rules_:
                    conditions = [each for each in rule.tightest() if each.feature == feature]
                    if rule.label == label and conditions:
                        weighted += rule.cover * np.prod(
                            [each.membership(grid) for each in conditions], axis=0
                        )
                        total += rule.cover
                axes.plot(grid, weighted / (total or np.nan), color=colour, label=label)
            axes.set(xlabel=measures[name].label, ylim=(0, 1.05), yticks=[0, 1])
        figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=5)
    return figure


def subset_hierarchy(subsets: pd.DataFrame, majority: float, measures: Measures) -> Figure:
    """For each predictor, a triangle of the features kept at each size, over its accuracies."""
    kept = pd.Series([name for names in subsets["features"] for name in names])
    names = list(kept.value_counts().index)  # the longest lived on top
    predictors = subsets.groupby("predictor", sort=False)
    with styled_figure(3 + 0.24 * len(names)) as figure:
        grid = figure.subplots(
            2, len(predictors), sharex=True, sharey="row", height_ratios=[0.24 * len(names), 2]
        )
        for (above, below), (predictor, rows) in zip(grid.T, predictors, strict=True):
            cells = [(row.size, names.index(name)) for row in rows.itertuples() for name in row.features]
            above.scatter(*np.transpose(cells), 130, PALETTE[0], marker="s")
            above.set_yticks(range(len(names)), measures.titles(names))
            above.set(title=predictor, ylim=(len(names) - 0.4, -0.6))
            below.plot(rows["size"], 100 * rows["unseen"], "o-", color=PALETTE[0], label="unseen walkers")
            below.plot(
                rows["size"], 100 * rows["shuffled"], ".-", color=PALETTE[3], label="shuffled (the paper's)"
            )
            below.axhline(100 * majority, color=GREY, linestyle="--", label="majority class")
            below.set(xticks=rows["size"], xlim=(len(names) + 0.6, 0.4), xlabel="features kept")
        grid[1, 0].set_ylabel("accuracy (%)")
        figure.legend(*grid[1, 0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


def feature_planes(result: MapResult, measures: Measures) -> Figure:
    names = list(result.planes)[:MOST_PANELS]
    with styled_figure(2.25 * -(-len(names) // 3)) as figure:
        for axes, name in zip(panels(figure, len(names), 3), names, strict=True):
            cells = _honeycomb(
                axes, result.som.positions_, measures[name].label, array=result.planes[name], rasterized=True
            )
            figure.colorbar(cells, shrink=0.8)
    return figure


def distance_and_label_maps(result: MapResult) -> Figure:
    positions = result.som.positions_
    numbers = {name: str(at) for at, name in enumerate(sorted(set(result.participants) - {None}), 1)}
    short = all(len(name) <= 2 for name in numbers)
    fills = [{True: "#f3a672", False: "#cfe6f5", None: "white"}[state] for state in result.aroused]
    with styled_figure(11, 7) as figure:
        above, below = figure.subplots(2)
        figure.colorbar(_honeycomb(above, positions, "U-matrix", array=result.som.u_matrix()), shrink=0.7)
        _honeycomb(below, positions, "Label map", facecolors=fills)
        for (x, y), name in zip(positions, result.participants, strict=True):
            if name is not None:
                below.text(
                    x,
                    y,
                    name if short else numbers[name],
                    color="black",
                    ha="center",
                    va="center",
                    in_layout=False,
                )
    return figure


def _honeycomb(axes: Axes, positions: Floats, title: str, **style: Any) -> PolyCollection:
    cells = PolyCollection(list(positions[:, None] + _HEXAGON), edgecolors="face", linewidths=0.3, **style)
    axes.add_collection(cells)
    axes.set(
        aspect="equal", xlim=(-0.6, positions[:, 0].max() + 0.6), ylim=(-0.7, positions[:, 1].max() + 0.7)
    )
    axes.set_title(title, fontsize=9)
    axes.set_axis_off()
    return cells
