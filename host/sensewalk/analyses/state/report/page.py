"""The report of `analyze state`."""

import pandas as pd

from sensewalk.analyses.state.report import words
from sensewalk.analyses.state.report.figures import importance_figure, people_figure
from sensewalk.analyses.state.report.tables import add_paper_table, add_shares
from sensewalk.analyses.state.sequences import Sequences
from sensewalk.analyses.state.study import StateStudy
from sensewalk.report.page import Page
from sensewalk.signals.state_features import FEATURES
from sensewalk.support.progress import progress_row


@progress_row("Drawing the report")
def state_page(study: StateStudy, sequences: Sequences, source: str) -> Page:
    data = study.data
    page = Page(
        "Can the body's signals tell a person's state?",
        f"{source}: {len(data.labels)} sequences of {len(data.participants)} people. "
        "A sequence is a stretch of a recording that has one label.",
    )
    page.finding(
        words.finding(study), how_sure=words.how_sure(study, sequences), left_out=words.left_out(sequences)
    )
    _add_people(page, study)
    _add_features(page, study)
    _add_adaptation(page, study)
    _add_data(page, study, sequences)
    page.methods(words.methods(study, sequences))
    page.replication("Aust et al.")
    page.paragraph(
        "'Automatic Classification of Subjective Time Perception Using Multi-modal Physiological Data of Air "
        "Traffic Controllers' compares many classifiers and sets of features in its Table I."
        + ("" if study.has_table else " That table was not asked for. To add it, use `as_published=True`.")
    )
    if study.has_table:
        add_paper_table(page, study)
    return page


def _add_people(page: Page, study: StateStudy) -> None:
    page.section("Each person")
    people = study.by_person()
    page.figure(
        people_figure(people, study),
        "The accuracy for each person, by a model that had not seen them. The majority baseline is the "
        "accuracy of always giving the most common label.",
        name="accuracy_by_person",
    )
    recalls = ", ".join(f"{share:.0%} of the {label}" for label, share in study.recalls.items())
    page.paragraph(f"The model recognised {recalls} sequences.")
    if poor := people.index[people["accuracy"] < 1 / len(study.data.classes)].tolist():
        page.paragraph(
            f"Below chance: {', '.join(poor)}. Such a person may respond differently from the others, or "
            "have a poor recording."
        )
    caption = f"The accuracy of {study.model}."
    if people.shape[1] > 2:
        caption += f" The other classifiers have {study.grid.selections[0]} features."
    add_shares(page, people, caption, name="accuracy_by_person", folded="Each person's accuracy as a table")


def _add_features(page: Page, study: StateStudy) -> None:
    page.section("What the model relies on")
    page.figure(
        importance_figure(study.importances),
        f"SHAP values of {study.model}: how far each feature moves the probability of a class, on average. "
        "Each person is explained by the model that had not seen them; a feature that it had not selected "
        "counts as zero. These describe the model, not causes.",
        name="feature_importance",
    )
    sizes = study.importances.rename_axis(index="feature", columns="participant").stack()
    page.attach("feature_importance_by_person", sizes.to_frame("mean_abs_shap_probability").reset_index())


def _add_adaptation(page: Page, study: StateStudy) -> None:
    page.section("Adapting to one person")
    gains = study.adaptation_summary()
    if gains.empty:
        page.paragraph(
            "This cannot be scored here. It needs a person with at least two sequences of every class: one "
            "to adapt on, and one to test on."
        )
        return
    add_shares(
        page,
        gains.set_index("sequences_given"),
        "The table shows balanced accuracy on a person's other sequences, before and after one or two "
        "sequences of each class are added to the training set. It counts only people who have every class "
        "left to test. Sequences from one session resemble each other, so expect a lower accuracy on "
        "another day.",
        name="accuracy_after_adapting",
    )


def _add_data(page: Page, study: StateStudy, sequences: Sequences) -> None:
    page.section("The data")
    counts = ", ".join(f"{count} {label}" for label, count in sequences.table["label"].value_counts().items())
    page.paragraph(f"The sequences have these labels: {counts}.")
    if not (conditions := sequences.ratings_by_condition()).empty:
        page.table(conditions, "Ratings by condition, on the scale as given.", name="ratings_by_condition")
    if unused := [words.feature_words(name) for name in FEATURES if name not in study.data.features]:
        page.paragraph(
            "These features are left out, because they never vary or most sequences lack them (variability "
            f"needs clean beats in both sequence and baseline): {'; '.join(unused)}."
        )
    if sequences.problems:
        remarks = pd.DataFrame({"remark": sequences.problems})
        page.table(remarks, name="left_out", folded=f"All that could not be used ({len(remarks):,})")
