"""The figures of the soundscape report."""

import math
import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import BoundaryNorm, ListedColormap
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator, MaxNLocator, PercentFormatter

from sensewalk.analyses.soundscape.differences import NOT_SHOWN, OUT_OF_REACH, Differences
from sensewalk.analyses.soundscape.fitting import Fit
from sensewalk.analyses.soundscape.model import SoundscapeModel
from sensewalk.analyses.soundscape.names import indicator_words
from sensewalk.report.figures import GREY, PALETTE, styled_figure
from sensewalk_edge.runtime.sound.scales import Array

SHOWN_FACTORS = 8
METHODS = {
    "pca": "Principal components",
    "pca_varimax": "Principal components with varimax",
    "fa": "Factor analysis",
    "fa_varimax": "Factor analysis with varimax",
}
_MOST_NAMED_RECORDINGS = 40
_BLUE, _RED = PALETTE[:2]
_SIGNIFICANCE = {"p < 0.01": _RED, "p < 0.05": _BLUE, NOT_SHOWN: GREY, OUT_OF_REACH: "#f3e2b3"}


def recordings_figure(scored: pd.DataFrame, factor: str, label: str) -> Figure:
    """Each recording's scores on one factor, from the highest down."""
    groups = scored.groupby("recording", observed=True)[factor]
    boxes = pd.DataFrame({name: _box(each.to_numpy()) for name, each in groups}).T.sort_values(2)
    low, lower, median, upper, high = boxes.to_numpy().T
    rows, height_in = np.arange(len(boxes)), 0.26 * min(len(boxes), _MOST_NAMED_RECORDINGS)
    box_pt = min(11, 50 * height_in / len(rows))
    with styled_figure(1.1 + height_in, 7) as figure:
        axes = figure.subplots()
        axes.axvline(0, color=GREY, linewidth=0.6, zorder=0)
        axes.hlines(rows, low, high, color=_BLUE, linewidth=0.8)
        axes.hlines(rows, lower, upper, color=PALETTE[5], linewidth=box_pt)
        axes.plot(median, rows, "|", color=_BLUE, markersize=box_pt, markeredgewidth=2)
        names = [_ends(str(name)) for name in boxes.index] if len(rows) <= _MOST_NAMED_RECORDINGS else []
        axes.set_yticks(range(len(names)), names)
        axes.set(ylim=(-0.6, len(rows) - 0.4), xlabel=textwrap.fill(f"Score on factor {label}", 36))
    return figure


def _ends(name: str) -> str:
    """File names often differ only in how they end."""
    return name if len(name) <= 24 else f"{name[:8]}…{name[-15:]}"


def variance_figure(fit: Fit) -> Figure:
    with styled_figure(3.4) as figure:
        scree, cumulative = figure.subplots(1, 2)
        shown = fit.eigenvalues.head(max(10, fit.counts["kaiser"] + 5))
        numbers = shown.index + 1
        scree.plot(numbers, shown["observed"], ".-", label="Observed")
        scree.plot(numbers, shown["chance_independent_frames"], label="Chance, independent frames")
        scree.plot(numbers, shown["chance_all_frames"], "--", label="Chance, all frames")
        scree.axhline(1, color=GREY, label="Kaiser criterion", zorder=0)
        scree.set(xlabel="Component", ylabel="Eigenvalue", yscale="log")
        scree.set_ylim(bottom=max(0.05, scree.get_ylim()[0]))
        scree.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        scree.yaxis.set_major_formatter("{x:g}")
        scree.yaxis.set_minor_formatter("")  # its default is TeX, which the shared style leaves unparsed
        for name, shares in fit.cumulative_variance.items():
            style = ".-" if "varimax" in str(name) else ".--"
            colour = _BLUE if str(name).startswith("fa") else _RED
            cumulative.plot(shares.index + 1, shares, style, color=colour, label=METHODS[str(name)])
        cumulative.set(xlabel="Factors", ylabel="Cumulative explained variance", ylim=(0, None))
        cumulative.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        for axes in (scree, cumulative):
            axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
            axes.legend()
    return figure


def path_figure(model: SoundscapeModel, labels: dict[str, str]) -> Figure:
    loadings = model.loadings
    factors = loadings.columns[:4]
    names = list(
        dict.fromkeys(name for factor in factors for name in loadings[factor].abs().nlargest(3).index)
    )
    with styled_figure(0.4 + 0.3 * len(names)) as figure:
        axes = figure.subplots()
        axes.set(xlim=(0, 1), ylim=(len(names) - 0.5, -0.5))
        axes.axis("off")
        for row, name in enumerate(names):
            unique = max(0.0, 1 - float((loadings.loc[name].to_numpy() ** 2).sum()))
            axes.text(0.51, row, indicator_words(name)[:50], va="center")
            axes.text(0.92, row, f"ε = {unique:.2f}", va="center")
        for at, factor in enumerate(factors):
            middle = (at + 0.5) * len(names) / len(factors) - 0.5
            box = {"boxstyle": "round,pad=0.5", "facecolor": "white", "edgecolor": PALETTE[at]}
            axes.text(0.19, middle, textwrap.fill(labels[factor], 22), ha="right", va="center", bbox=box)
            for name in loadings[factor].abs().nlargest(3).index:
                row, loading = names.index(name), loadings[factor][name]
                arrow = {"arrowstyle": "->", "color": PALETTE[at], "linewidth": 0.3 + 1.5 * abs(loading)}
                axes.annotate("", (0.5, row), (0.2, middle), arrowprops=arrow)
                label = {"facecolor": "white", "edgecolor": "none", "pad": 1}
                axes.text(
                    0.44, 0.8 * row + 0.2 * middle, f"{loading:.2f}", ha="center", va="center", bbox=label
                )
    return figure


def scores_figure(scored: pd.DataFrame, labels: dict[str, str]) -> Figure:
    factors = list(scored.columns[2:][:SHOWN_FACTORS])
    groups = scored.groupby("recording", sort=False, observed=True)
    columns = 1 if groups.ngroups > 40 else 3 if groups.ngroups <= 12 and len(factors) % 3 == 0 else 2
    identifiers = np.arange(1, groups.ngroups + 1)
    box_width_pt = min(380 / columns / groups.ngroups, 30)
    with styled_figure(0.3 + 1.7 * math.ceil(len(factors) / columns)) as figure:
        for factor, axes in zip(
            factors, _panels(figure, [labels[each] for each in factors], columns), strict=True
        ):
            low, lower, median, upper, high = np.transpose(
                [_box(each.to_numpy()) for _, each in groups[factor]]
            )
            axes.axhline(0, color=GREY, linewidth=0.6, zorder=0)
            axes.vlines(identifiers, low, high, color=_BLUE, linewidth=0.8)
            axes.vlines(identifiers, lower, upper, color=PALETTE[5], linewidth=box_width_pt)
            axes.plot(identifiers, median, "_", color=_BLUE, markersize=box_width_pt)
            axes.set_xlim(0.4, groups.ngroups + 0.6)
            axes.xaxis.set_major_locator(MaxNLocator(20, integer=True, min_n_ticks=1))
        figure.supxlabel("Recording ID", fontsize="medium")
        figure.supylabel("Score", fontsize="medium")
    return figure


def effects_figure(differences: Differences, labels: dict[str, str]) -> Figure:
    with styled_figure(_pairs_height_in(differences)) as figure:
        for axes, pairs in _pair_panels(figure, differences, labels):
            delta = pairs["cliffs_delta"].to_numpy()
            image = _draw_pairs(axes, len(differences.recordings), delta, -delta)
            image.set(cmap="RdBu_r", clim=(-1, 1))
        figure.colorbar(image, ax=figure.axes, label="Cliff's δ", shrink=0.7)
    return figure


def significance_figure(differences: Differences, labels: dict[str, str]) -> Figure:
    with styled_figure(_pairs_height_in(differences)) as figure:
        for axes, pairs in _pair_panels(figure, differences, labels):
            above, below = (
                pairs[f"p_{unit}"].mask(pairs[f"verdict_{unit}"] == OUT_OF_REACH, 2).to_numpy()
                for unit in ("frames", "blocks")
            )
            image = _draw_pairs(axes, len(differences.recordings), above, below)
            image.set(
                cmap=ListedColormap(list(_SIGNIFICANCE.values())),
                norm=BoundaryNorm([0, 0.01, 0.05, 1.5, 3], 4),
            )
        keys = [Patch(color=colour, label=label) for label, colour in _SIGNIFICANCE.items()]
        figure.legend(handles=keys, loc="outside lower center", ncols=4)
    return figure


def _box(values: Array) -> list[float]:
    """Tukey's whiskers, the quartiles and the median, from low to high."""
    lower, median, upper = np.quantile(values, [0.25, 0.5, 0.75])
    reach = 1.5 * (upper - lower)
    inside = values[(values >= lower - reach) & (values <= upper + reach)]
    return [inside.min(), lower, median, upper, inside.max()]


def _panels(figure: Figure, titles: list[str], columns: int) -> list[Axes]:
    panels = [
        figure.add_subplot(math.ceil(len(titles) / columns), columns, at + 1) for at in range(len(titles))
    ]
    for axes, title in zip(panels, titles, strict=True):
        axes.set_title(textwrap.fill(title, 100 // columns), fontsize="medium")
    return panels


def _pairs_height_in(differences: Differences) -> float:
    return 3.2 if len(differences.overall) <= 4 else 6.2


def _pair_panels(
    figure: Figure, differences: Differences, labels: dict[str, str]
) -> list[tuple[Axes, pd.DataFrame]]:
    factors = list(differences.overall["factor"][:SHOWN_FACTORS])
    tables = [differences.pairs[differences.pairs["factor"] == factor] for factor in factors]
    return list(
        zip(_panels(figure, [labels[each] for each in factors], min(4, len(factors))), tables, strict=True)
    )


def _draw_pairs(axes: Axes, count: int, above: Array, below: Array) -> AxesImage:
    matrix = np.full((count, count), np.nan)
    first, second = np.triu_indices(count, 1)
    matrix[first, second], matrix[second, first] = above, below
    image = axes.imshow(matrix, extent=(0.5, count + 0.5, count + 0.5, 0.5), interpolation="none")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(8, integer=True))
    # Ticks are most of the time that this figure takes to save, so only its outer panels have them.
    if place := axes.get_subplotspec():
        axes.yaxis.set_visible(place.is_first_col())
        axes.xaxis.set_visible(place.is_last_row())
    return image
