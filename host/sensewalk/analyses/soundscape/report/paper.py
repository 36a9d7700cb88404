"""The figures and tables of Bergner and Peissig (2022), for the user's recordings."""

import pandas as pd

from sensewalk.analyses.soundscape.differences import Differences
from sensewalk.analyses.soundscape.fitting import Fit
from sensewalk.analyses.soundscape.model import SoundscapeModel
from sensewalk.analyses.soundscape.names import factor_labels, indicator_category, indicator_words
from sensewalk.analyses.soundscape.report import figures
from sensewalk.report.page import Page

_LISTED_INDICATORS = 6


def add_replication(
    page: Page, model: SoundscapeModel, fit: Fit | None, scored: pd.DataFrame, differences: Differences | None
) -> None:
    labels = factor_labels(model)
    page.replication("Bergner and Peissig (2022)")
    page.paragraph(
        "These are the paper's figures and tables, made from your data. The paper's loadings are not public, "
        "so the factors are not its eight dimensions."
    )
    if fit:
        _add_number_of_factors(page, fit)
    _add_composition(page, model, labels)
    page.subsection("Scores of the recordings")
    page.figure(
        figures.scores_figure(scored, labels),
        f"Median, quartiles and whiskers without outliers, for up to {figures.SHOWN_FACTORS} factors "
        "(the paper's figure 3).",
        name="factor_scores",
    )
    if differences:
        _add_tests_on_frames(page, differences, labels)


def _add_number_of_factors(page: Page, fit: Fit) -> None:
    page.subsection("How many dimensions")
    criteria = {
        f"Parallel analysis, for an effective sample size of {fit.independent_frames:,} independent frames": (
            fit.counts["parallel_analysis"]
        ),
        "Parallel analysis, as if all frames were independent": fit.counts["parallel_analysis_all_frames"],
        "Kaiser criterion: an eigenvalue above 1": fit.counts["kaiser"],
    }
    table = pd.DataFrame(criteria.items(), columns=["criterion", "factors"])
    page.table(table, "The paper's table 3.", name="number_of_factors")
    page.figure(
        figures.variance_figure(fit),
        "Eigenvalues against chance, and explained variance by the four methods (the paper's figure 2).",
        name="explained_variance",
    )


def _add_composition(page: Page, model: SoundscapeModel, labels: dict[str, str]) -> None:
    page.subsection("What each dimension is made of")
    page.figure(
        figures.path_figure(model, labels),
        "The first factors with their three largest loadings, and the variance ε that no factor explains "
        "(the paper's figure 1).",
        name="factor_model",
    )
    relative, shown, saved = model.relative_loadings, [], []
    for factor, label in labels.items():
        leading = model.leading_indicators(factor)
        texts = [_listed(name, relative[factor][name]) for name in leading.index[:_LISTED_INDICATORS]]
        more = f", and {len(leading) - len(texts)} more" if len(leading) > len(texts) else ""
        shown.append((label, ", ".join(texts) + more))
        saved += [
            (factor, name, indicator_category(name), leading[name], relative[factor][name])
            for name in leading.index
        ]
    page.table(
        pd.DataFrame(shown, columns=["factor", "leading indicators (category and relative loading)"]),
        "The indicators that together hold half of each factor's variance (the paper's table 4). The squares "
        "of a factor's relative loadings add up to 1. Q is quality, L loudness, S spaciousness and T time.",
        name="leading_indicators",
        saved=pd.DataFrame(saved, columns=["factor", "indicator", "category", "loading", "relative_loading"]),
    )
    page.attach("relative_loadings", relative.rename_axis("indicator").reset_index())


def _listed(indicator: str, loading: float) -> str:
    letter = f"{category[0].upper()}, " if (category := indicator_category(indicator)) else ""
    return f"{indicator_words(indicator)} ({letter}{loading:.2f})"


def _add_tests_on_frames(page: Page, differences: Differences, labels: dict[str, str]) -> None:
    page.subsection("Tests on frames")
    page.paragraph(
        "The paper tests single frames. Frames overlap and follow each other, so such a test calls almost "
        "any difference significant."
    )
    overall = differences.overall
    table = {
        "factor": overall["factor"].map(labels),
        "H": overall["h_frames"],
        "p": overall["p_frames"].map(p_text, na_action="ignore"),
    }
    page.table(
        pd.DataFrame(table),
        "Kruskal-Wallis tests on frames.",
        name="tests_on_frames",
        saved=overall[["factor", "h_frames", "p_frames"]],
        folded="The test of each factor",
    )
    if not differences.pairs.empty:
        page.figure(
            figures.significance_figure(differences, labels),
            "Dunn's tests with Bonferroni's adjustment. Above the diagonal: on frames, as in the paper's "
            f"figure 4. Below it: on blocks of {differences.block_s:g} s.",
            name="pairwise_tests",
        )


def p_text(p: float) -> str:
    return "< 0.001" if p < 0.001 else f"{p:.3f}"
