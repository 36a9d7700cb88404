"""The figures of the report of `analyze state`."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from sensewalk.analyses.state.report.words import feature_words
from sensewalk.analyses.state.study import StateStudy
from sensewalk.report.figures import FAINT, INK, PALETTE, styled_figure

_MOST_NAMED_PEOPLE = 40


def people_figure(people: pd.DataFrame, study: StateStudy) -> Figure:
    accuracy = 100 * people["accuracy"].sort_values()
    rows, is_named = np.arange(len(accuracy)), len(accuracy) <= _MOST_NAMED_PEOPLE
    low, high = study.accuracy_interval
    with styled_figure(1.4 + 0.18 * min(len(rows), _MOST_NAMED_PEOPLE), 7) as figure:
        axes = figure.subplots()
        axes.plot(accuracy, rows, "o", markersize=6 if is_named else 3, label="One person", zorder=3)
        axes.axvline(100 * study.accuracy_unseen, color=PALETTE[1], label="Everyone")
        axes.axvspan(100 * low, 100 * high, color=FAINT, label="Its 95% interval", zorder=0)
        axes.axvline(100 * study.accuracy_majority, color=INK, linestyle="--", label="Majority baseline")
        axes.set_yticks(*((rows, [name[:20] for name in accuracy.index]) if is_named else ([],)))
        axes.set(xlim=(-2, 102), xlabel="Sequences classified correctly (%)", ylabel="Person")
        figure.legend(loc="outside upper center", ncols=2)
    return figure


def importance_figure(sizes: pd.DataFrame) -> Figure:
    sizes = sizes[sizes.max(axis=1) > 0] if sizes.max(axis=None) > 0 else sizes
    rows = np.arange(len(sizes))
    with styled_figure(1.1 + 0.22 * len(sizes), 7) as figure:
        axes = figure.subplots()
        axes.barh(rows, sizes.mean(axis=1), color=PALETTE[5], label="Everyone")
        each = sizes.to_numpy().ravel()
        axes.plot(each, rows.repeat(sizes.shape[1]), ".", color=INK, markersize=3, label="One person")
        axes.set_yticks(rows, [feature_words(name) for name in sizes.index])
        axes.set(ylim=(len(rows) - 0.4, -0.6), xlabel="Mean |SHAP| (probability)")
        figure.legend(loc="outside upper center", ncols=2)
    return figure
