"""The soundscape report."""

import json
import re
from dataclasses import asdict

import pandas as pd

from sensewalk.analyses.soundscape.differences import MAX_PAIRED_RECORDINGS, Differences
from sensewalk.analyses.soundscape.fitting import Fit
from sensewalk.analyses.soundscape.model import SoundscapeModel
from sensewalk.analyses.soundscape.names import factor_labels, factor_names, indicator_words
from sensewalk.analyses.soundscape.report import figures, words
from sensewalk.analyses.soundscape.report.paper import add_replication, p_text
from sensewalk.analyses.soundscape.settings import Settings
from sensewalk.report.page import Page
from sensewalk.support.files import write_text
from sensewalk.support.progress import progress_row
from sensewalk.support.words import counted


@progress_row("Drawing the report")
def soundscape_page(
    model: SoundscapeModel,
    fit: Fit | None,
    scores: pd.DataFrame,
    differences: Differences | None,
    caveats: list[str],
    settings: Settings,
) -> Page:
    """`fit` is None if a saved model was applied."""
    scored, labels = scores.dropna(), factor_labels(model)
    page = Page(
        "How do these soundscapes differ?",
        f"{counted(scored['recording'].nunique(), 'recording')}, with {len(model.indicators):,} indicators "
        f"of sound reduced to {counted(len(labels), 'factor')}",
    )
    answer, sure = words.finding(model, scored, differences)
    omissions = [caveat for caveat in caveats if "left out" in caveat.lower()]
    cautions = [caveat for caveat in caveats if caveat not in omissions]
    pointer = f"See 'Cautions' for {counted(len(cautions), 'remark')} on these data."
    page.finding(
        answer,
        how_sure=[sure, *[pointer] * bool(cautions)],
        left_out=[words.left_out(scores), *map(_in_words, omissions)],
    )
    _add_recordings(page, scored, words.main_factor(model, differences), labels)
    page.section("Cautions")
    page.bullets([*cautions, words.origin(model, fit)])
    _add_factors(page, model)
    if differences:
        _add_differences(page, differences, labels)
    page.methods(words.methods(model, fit, settings, is_tested=bool(differences)))
    text = json.dumps(asdict(settings), indent=1) + "\n"
    page.attach_file("settings.json", lambda path: write_text(path, text))
    add_replication(page, model, fit, scored, differences)
    return page


def _in_words(text: str) -> str:
    return re.sub(r"\w+_\w+", lambda name: indicator_words(name[0]), text)


def _add_recordings(page: Page, scored: pd.DataFrame, factor: str, labels: dict[str, str]) -> None:
    page.section("The recordings")
    page.figure(
        figures.recordings_figure(scored, factor, labels[factor]),
        "The median, quartiles and whiskers of each recording's frames. A score of 0 is the mean of the "
        "recordings on which the factors were fitted.",
        name="recordings_on_main_factor",
    )
    medians = scored.drop(columns="start_s").groupby("recording", sort=False, observed=True).median()
    medians = medians.set_index(pd.RangeIndex(1, len(medians) + 1, name="ID"), append=True).swaplevel()
    shown = medians.iloc[:, : figures.SHOWN_FACTORS].astype(float).round(2).add(0.0)  # no minus before a zero
    page.table(
        shown.rename(columns=labels).reset_index(),
        f"Median scores, which have no unit, on up to {figures.SHOWN_FACTORS} factors. The file has them "
        "all. Later figures number the recordings by this ID.",
        name="median_scores",
        saved=medians.reset_index(),
        folded="Each recording's score on each factor",
    )


def _add_factors(page: Page, model: SoundscapeModel) -> None:
    page.section("What the factors are")
    rows = [
        (
            at,
            *name,
            100 * model.explained_variance[factor],
            indicator_words(model.leading_indicators(factor).index[0]),
        )
        for at, (factor, name) in enumerate(factor_names(model).items(), 1)
    ]
    page.table(
        pd.DataFrame(rows, columns=["factor", "name", "category", "variance_percent", "first_indicator"]),
        "A factor is a group of indicators that rise and fall together, and is named after those that lead "
        "it. 'Reversed' means that the score falls as the named property rises, and 'mixed' that the named "
        "property is less than 40% of what leads it. The categories are those of "
        "Bergner and Peissig: quality (what helps to tell a source), loudness, spaciousness and time.",
        name="factor_names",
    )
    page.attach("loadings", model.loadings.rename_axis("indicator").reset_index())


def _add_differences(page: Page, differences: Differences, labels: dict[str, str]) -> None:
    page.section("Do the recordings differ?")
    page.paragraph(
        f"Read the effect size first, then the test on the {differences.blocks:,} blocks of "
        f"{differences.block_s:g} s. If the sound changes more slowly than that, the test is too optimistic."
    )
    for caveat in differences.caveats:
        page.callout(caveat)
    overall = differences.overall
    table = {
        "factor": overall["factor"].map(labels),
        "effect size ε²": overall["epsilon_squared"].map("{:.2f}".format),
        "H": overall["h_blocks"],
        "p": overall["p_blocks"].map(p_text, na_action="ignore"),
        "verdict": overall["verdict_blocks"],
    }
    page.table(
        pd.DataFrame(table),
        "Kruskal-Wallis tests on blocks, not adjusted for the number of factors. ε² is the share of the "
        "frames' rank variance that lies between recordings.",
        name="tests",
        saved=overall,
    )
    if differences.pairs.empty:
        page.paragraph(f"Pairs are compared only for up to {MAX_PAIRED_RECORDINGS} recordings.")
        return
    page.attach("pairs", differences.pairs)
    page.figure(
        figures.effects_figure(differences, labels),
        "Cliff's δ for each pair: +1 if all frames of the row's recording score above all of the column's.",
        name="pairwise_effects",
    )
