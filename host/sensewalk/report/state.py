"""The report of `analyze state`."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from sensewalk.analyses.state.classifiers import NAMES
from sensewalk.analyses.state.sequences import Sequences
from sensewalk.analyses.state.study import StateStudy
from sensewalk.report.figures import GREY, PALETTE, styled_figure
from sensewalk.report.page import Page
from sensewalk.signals.state_features import FEATURES
from sensewalk.support.progress import progress_row
from sensewalk.support.words import counted

_NOT_NESTED = "Not among the choices of the nested estimate."


@progress_row("Drawing the report")
def state_page(study: StateStudy, sequences: Sequences, source: str) -> Page:
    data = study.data
    page = Page(
        "State from physiology",
        f"{source}: {len(data.labels)} sequences of {len(data.participants)} people, "
        f"classified as {' or '.join(data.classes)}",
    )
    _add_headline(page, study, sequences)
    _add_tables(page, study)
    _add_people(page, study)
    _add_features(page, study)
    _add_adaptation(page, study)
    _add_data(page, study, sequences)
    return page


def _add_headline(page: Page, study: StateStudy, sequences: Sequences) -> None:
    page.section("On a new person")
    low, high = study.accuracy_interval
    test = study.permutations
    page.key_figures(
        {
            "Accuracy, nested": f"{study.accuracy_unseen:.0%}",
            "95% interval": f"{low:.0%} to {high:.0%}",
            "Commonest class": f"{study.accuracy_majority:.0%}",
            **({"Permutation p": f"{test.p_value:.3f}"} if test else {}),
        }
    )
    page.callout(_verdict(study))
    recalls = ", ".join(f"{share:.0%} of {label}" for label, share in study.recalls.items())
    ways = counted(len(study.search.candidates), "way")
    page.paragraph(
        f"For each person in turn, the best of {ways} to classify was chosen "
        "by leave-one-subject-out validation among the other people, and only then tried on that person. "
        f"It recognised {recalls} sequences. Scaling and feature selection were fitted inside each fold."
    )
    if test:
        page.paragraph(
            f"The labels were shuffled {len(test.shuffled)} times, and the nested choice was repeated among "
            f"the quick cells ({', '.join(cell.classifier for cell in test.cells)} with "
            f"{test.cells[0].selection} features). Shuffled labels scored {np.mean(test.shuffled):.0%} on "
            f"average, and the true labels {test.accuracy:.0%}."
        )
    for line in sequences.uneven_losses():
        page.callout(line)
    if sequences.problems:
        page.callout(f"Not everything could be used: see {counted(len(sequences.problems), 'remark')} below.")


def _verdict(study: StateStudy) -> str:
    test = study.permutations
    if study.accuracy_interval[0] <= study.accuracy_majority:
        doubt = "the interval reaches down to the commonest class's share"
    elif test and test.p_value > 0.05:
        doubt = "shuffled labels score as well too often"
    else:
        return "These labels can be told apart in a new person better than by guessing."
    return (
        f"These data do not show that the state of a new person can be told better than by guessing: {doubt}."
    )


def _add_tables(page: Page, study: StateStudy) -> None:
    grid = study.grid
    page.section("The paper's Table I")
    page.paragraph(
        f"The best cell is {study.best}, at {study.accuracy_of(study.best):.0%}. That is the figure the "
        "paper's protocol reports. It flatters, since the cell was chosen on the people it is scored on."
    )
    legend = "; ".join(f"{name}: {NAMES[name]}" for name in grid.classifiers)
    page.table(
        _percent(study.table()),
        f"Leave-one-subject-out accuracy, scaling: {grid.scalings[0]}. SFS is forward selection of half the "
        f"features. RFECV is recursive elimination, which needs a classifier that ranks features. {legend}.",
    )
    for scaling in grid.scalings[1:]:
        page.table(_percent(study.table(scaling)), _NOT_NESTED, folded=f"With scaling: {scaling}")
    if grid.other_subsets:
        others = study.table(None, grid.other_subsets)
        page.table(_percent(others), _NOT_NESTED, folded="Other subsets by signal")


def _add_people(page: Page, study: StateStudy) -> None:
    page.section("Each person")
    people = study.by_person()
    page.figure(
        _people_figure(people, study), "Nested accuracy. The dashed line is the commonest class's share."
    )
    if poor := people.index[people["nested"] < 1 / len(study.data.classes)].tolist():
        page.paragraph(
            f"Below chance: {', '.join(poor)}. Such a person may respond otherwise than the rest, as the "
            "paper's participant 4 did, or have a poor recording."
        )
    page.table(
        _percent(people),
        "The cell that was picked without each person, its accuracy on them, and each classifier's with "
        f"{study.search.candidates[0].selection} features.",
    )


def _people_figure(people: pd.DataFrame, study: StateStudy) -> Figure:
    with styled_figure(2.4) as figure:
        axes = figure.subplots()
        axes.bar_label(axes.bar(people.index, people["nested"], width=0.6), fmt="{:.0%}", fontsize=7)
        axes.axhline(study.accuracy_majority, color="0.3", linestyle="--", linewidth=1)
        axes.set(ylim=(0, 1.1), ylabel="Accuracy")
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.tick_params(axis="x", rotation=90 if len(people) > 15 else 0)
    return figure


def _add_features(page: Page, study: StateStudy) -> None:
    page.section("What the model relies on")
    page.figure(
        _importance_figure(study.importances),
        f"SHAP values of {study.best}: how far each feature moves the probability of a class, on average. "
        "Each person is explained by the model that had not seen them; a feature that it had not selected "
        "counts as zero. These describe the model, not causes.",
    )


def _importance_figure(sizes: pd.DataFrame) -> Figure:
    sizes = sizes[sizes.max(axis=1) > 0] if sizes.max(axis=None) > 0 else sizes
    with styled_figure(1.4 + 0.2 * len(sizes)) as figure:
        overall, each = figure.subplots(1, 2, sharey=True, width_ratios=(1, 1.5))
        overall.barh(sizes.index, sizes.mean(axis=1), color=PALETTE[0])
        overall.set(xlabel="Mean |SHAP|", title="Everyone")
        each.set_facecolor(GREY)
        image = each.imshow(sizes, aspect="auto", cmap="Blues", vmin=0, interpolation="nearest")
        each.set_xticks(range(sizes.shape[1]), sizes.columns, rotation=90)
        each.set_title("Each person")
        figure.colorbar(image, label="Mean |SHAP|")
    return figure


def _add_adaptation(page: Page, study: StateStudy) -> None:
    page.section("Adapting to one person")
    gains = study.adaptation_summary()
    if gains.empty:
        page.paragraph("This takes at least two sequences of a person.")
        return
    page.table(
        _percent(gains.set_index("sequences_given")),
        "Accuracy on a person's other sequences, before and after a few of theirs join the training. "
        "One sequence shows only one class, and seldom helps. Sequences from one sitting resemble each "
        "other, so expect less on another day.",
    )


def _add_data(page: Page, study: StateStudy, sequences: Sequences) -> None:
    page.section("The data")
    counts = ", ".join(f"{count} {label}" for label, count in sequences.table["label"].value_counts().items())
    origin = (
        "Ratings above the middle of a person's own range are high"
        if sequences.are_ratings
        else "Labels are as given"
    )
    baseline = "less those of its baseline" if sequences.baseline_s else "with no baseline subtracted"
    page.paragraph(f"{origin}: {counts}. Each sequence has {len(study.data.features)} features, {baseline}.")
    if unused := [name for name in FEATURES if name not in study.data.features]:
        page.paragraph(
            "Left out, because they never vary or most sequences lack them (variability needs clean beats in "
            f"both sequence and baseline): {', '.join(unused)}."
        )
    if sequences.problems:
        page.bullets(sequences.problems)


def _percent(table: pd.DataFrame) -> pd.DataFrame:
    shares = {
        name: table[name].map("{:.0%}".format, na_action="ignore") for name in table.select_dtypes(float)
    }
    return table.assign(**shares).reset_index()
