"""The methods: every setting, taken from the code that used it."""

import platform
from importlib.metadata import version

from sensewalk.analyses.arousal import effects, hot_spots, paper, transfer
from sensewalk.analyses.arousal.columns import VIEW, in_words
from sensewalk.analyses.arousal.design import PLACE_M
from sensewalk.analyses.arousal.findings import Findings
from sensewalk.analyses.arousal.scores import FOLDS, MOST_WALKER_FOLDS
from sensewalk.learning.rep_tree import REPTreeClassifier
from sensewalk.report.arousal.wording import Outcome
from sensewalk.support.words import counted

_PACKAGES = ("sensewalk", "numpy", "scipy", "pandas", "scikit-learn", "statsmodels", "numba", "matplotlib")


def methods(findings: Findings, provenance: str) -> list[str]:
    """A paragraph each on the data, the classifiers, the statistics and the software."""
    windows = findings.windows
    sentences = [
        provenance,
        f"The analysis used {counted(len(windows.usable), 'window')} of {windows.window_s:g} s from "
        f"{counted(windows.usable['participant'].nunique(), 'walker')}, with the features "
        f"{', '.join(map(in_words, windows.features)) or '(none)'}.",
    ]
    packages = list(_PACKAGES)
    if view := findings.surroundings:
        packages += ["shapely", "pyproj"]
    if view and "x_m" in windows.table and any(name in windows.features for name in VIEW):
        sentences.append(
            f"Exact isovists of {view.angle_deg:g}° and {view.range_m:g} m faced the direction of travel at "
            "each window's start, with every building's footprint as an obstacle."
        )
    software = ", ".join(f"{name} {version(name)}" for name in packages)
    closing = [f"Random seeds start at 0. Software: Python {platform.python_version()}, {software}."]
    parts = (sentences, _classifiers(findings), _statistics(findings), closing)
    return [" ".join(part) for part in parts if part]


def _classifiers(findings: Findings) -> list[str]:
    if findings.tree is None:
        return []
    tree = REPTreeClassifier()
    sentences = [
        f"Every class but '{findings.windows.calm}' counts as aroused. REP-Tree (information gain, at least "
        f"{tree.min_samples_leaf} windows a leaf, no depth limit, pruned on one part in {tree.folds}) was "
        f"scored with whole walkers held out (one at a time, in at most {MOST_WALKER_FOLDS} folds), and by "
        f"{counted(findings.tree.repeats, 'repeat')} of stratified {FOLDS}-fold cross-validation as in Ojha "
        "et al. (2019). A model beats a baseline if the 95 % t interval of the walkers' gains in accuracy "
        "lies above zero; the time baseline is a logistic regression on a spline of time into the walk."
    ]
    if findings.rules:
        furia = findings.rules.model
        sentences.append(
            f"FURIA (Hühn and Hüllermeier 2009) used {furia.optimizations} optimisation runs, {furia.folds} "
            f"pruning folds, a least cover of {furia.min_cover}, the product t-norm and rule stretching, on "
            f"at most {paper.MOST_RULE_WINDOWS:,} windows. It and the comparison of window lengths held "
            f"walkers out in {paper.SIDE_WALKER_FOLDS} folds."
        )
    if findings.subsets is not None:
        sentences.append(
            f"Backward elimination began from at most {paper.MOST_ELIMINATION_FEATURES} features (those "
            f"that REP-Tree uses most) and split a sample of at most {paper.MOST_ELIMINATION_WINDOWS:,} "
            f"windows 60:40, for REP-Tree, an MLP (10 tanh units, {paper.MLP_ITERATIONS} L-BFGS iterations) "
            "and an SVM (radial kernel, C = 1), the last two on standardised features with medians for "
            "missing values; the chosen subsets were also scored on three folds of walkers."
        )
    if findings.som:
        som = findings.som.som
        sentences.append(
            f"The {som.rows}×{som.columns} hexagonal batch self-organising map had {som.epochs} + "
            f"{som.fine_tuning_epochs} epochs and a final radius of {som.final_radius:g}, on features "
            "scaled to 0–1 with medians for missing values."
        )
    if findings.backpack or findings.view_model:
        sentences.append(
            "Models for use elsewhere were REP-Trees pruned on whole walkers, with up to "
            f"{transfer.FEWEST_WINDOWS_IN_A_LEAF} windows as a leaf's least size, scored on {FOLDS} folds "
            "of walkers."
        )
    return sentences


def _statistics(findings: Findings) -> list[str]:
    if findings.effects is None and findings.spots is None:
        return []
    terms = ["each walk's own level"]
    if findings.timed:
        terms = [
            "each walk's own quadratic in the square root of time into the walk, a cubic spline of that time "
            "with five knots shared by all walks (straight lines, with under 40 rows a walk)"
        ]
    terms += ["activity"] if "activity" in findings.windows.table else []
    unit = "rated stretch" if findings.per_stretch else "window"
    sentences = [
        f"The outcome, {Outcome.of(findings.windows).name}, was adjusted by least squares for "
        f"{' and '.join(terms)}."
    ]
    if findings.effects is not None and findings.per_stretch:
        sentences.append("For effects, features were averaged over each rated stretch.")
    if findings.effects is not None:
        sentences.append(
            f"Effects are linear, per {unit}, and per standard deviation within a walk. Their 95 % "
            "intervals use cluster jackknife (CR3) variances and t distributions on the effective number "
            f"of clusters, by walker ({effects.BLOCK_S} s blocks for a lone walker) and by {PLACE_M} m "
            "square, whichever is wider. Factors were compared within walkers where at least two had both "
            "levels, and otherwise by Welch's test on walkers' means. Holm's method held the family's "
            f"error rate at {effects.ALPHA:g}."
        )
    if findings.spots is not None:
        sentences.append(
            f"Spots are discs of {hot_spots.RADIUS_M} m radius, about {hot_spots.SPACING_M} m apart."
        )
    if findings.spots is not None and findings.spots["p"].notna().any():
        sentences.append(
            f"Those with at least {hot_spots.FEWEST_WALKERS} walkers were tested by the t statistic of "
            "walkers' mean adjusted outcomes, against its maximum over all spots in "
            f"{hot_spots.PERMUTATIONS:,} circular shifts of each walk, one-sided at {hot_spots.ALPHA:g}; "
            "each finding then joined the adjustment, and the others were tested again."
        )
    return sentences
