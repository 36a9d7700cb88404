"""The paper's tables in the report of `analyze state`."""

import pandas as pd

from sensewalk.analyses.state.classifiers import NAMES
from sensewalk.analyses.state.report.words import feature_words
from sensewalk.analyses.state.study import StateStudy
from sensewalk.report.page import Page


def add_paper_table(page: Page, study: StateStudy) -> None:
    grid = study.grid
    if study.best_is_chosen:
        page.paragraph(
            f"The best classifier and feature set is {study.best}, at {study.accuracy_of(study.best):.0%}. "
            "That is the figure that the paper's protocol reports. It is optimistic, because it was chosen "
            "on the test folds."
        )
    legend = "; ".join(f"{name}: {NAMES[name]}" for name in grid.classifiers)
    add_shares(
        page,
        study.table(),
        f"Leave-one-subject-out accuracy, scaling: {grid.scalings[0]}. SFS is forward selection of half the "
        f"features. RFECV is recursive elimination, which needs a classifier that ranks features. {legend}.",
        name="accuracy_by_classifier",
    )
    for scaling in grid.scalings[1:]:
        name = f"accuracy_by_classifier_scaling_{scaling}"
        add_shares(page, study.table(scaling), name=name, folded=f"With scaling: {scaling}")
    if grid.other_subsets:
        others = study.table(None, grid.other_subsets)
        add_shares(page, others, name="accuracy_by_signal", folded="Other subsets by signal")
    if not (selected := study.selection_shares()).empty:
        caption = "How often each feature was selected, over all folds and classifiers."
        add_shares(page, selected, caption, name="features_selected")
    if not (sizes := study.importances_by_classifier).empty:
        sizes = sizes.assign(mean=sizes.mean(axis=1)).query("mean > 0").sort_values("mean", ascending=False)
        page.table(
            sizes.round(3).rename(index=feature_words).rename_axis("feature").reset_index(),
            f"Mean |SHAP| of each classifier with {grid.selections[0]} features, as a change in probability.",
            name="feature_importance_by_classifier",
            saved=sizes.rename_axis("feature").reset_index().assign(unit="probability"),
        )


def add_shares(page: Page, table: pd.DataFrame, caption: str = "", *, name: str, folded: str = "") -> None:
    """A table whose fractional columns are shares. They are shown and saved as percentages."""
    shares = table.select_dtypes(float)
    texts = {column: shares[column].map("{:.0%}".format, na_action="ignore") for column in shares}
    saved = table.assign(**{column: 100 * shares[column] for column in shares})
    saved = saved.rename(columns={column: f"{column}_percent" for column in shares})
    page.table(
        table.assign(**texts).reset_index(), caption, name=name, saved=saved.reset_index(), folded=folded
    )
