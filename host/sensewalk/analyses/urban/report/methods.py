"""The methods: every setting, taken from the code that used it."""

import platform
from collections.abc import Sequence
from importlib.metadata import version

from sensewalk.analyses.urban import adjustment, effects, hot_spots, paper, scan, transfer
from sensewalk.analyses.urban.columns import VIEW
from sensewalk.analyses.urban.design import PLACE_M
from sensewalk.analyses.urban.findings import Findings
from sensewalk.analyses.urban.report.wording import Outcome
from sensewalk.learning.rep_tree import REPTreeClassifier
from sensewalk.learning.validation import FOLDS, MOST_PERSON_FOLDS
from sensewalk.support.words import counted

_PACKAGES = ("sensewalk", "numpy", "scipy", "pandas", "scikit-learn", "numba", "matplotlib")


def methods(findings: Findings, provenance: str) -> list[str]:
    """A paragraph each on the data, the classifiers, the statistics and the software."""
    windows = findings.windows
    sentences = [
        provenance,
        f"The analysis used {counted(len(windows.usable), 'window')} of {windows.window_s:g} s from "
        f"{counted(windows.usable['participant'].nunique(), 'walker')}, with the features "
        f"{', '.join(windows.measures.titles(windows.features)) or '(none)'}.",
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
    classifier = (
        f"REP-Tree (information gain, at least {tree.min_samples_leaf} windows in each leaf, no depth "
        f"limit, pruned on one part in {tree.folds})"
        if findings.estimator is None
        else f"{findings.estimator!r}, with medians for any missing values that it cannot take,"
    )
    sentences = [
        f"Every class but '{findings.windows.calm}' counts as aroused. {classifier} was scored with whole "
        f"walkers held out (one at a time, in at most {MOST_PERSON_FOLDS} folds), and by "
        f"{counted(findings.tree.repeats, 'repeat')} of stratified {FOLDS}-fold cross-validation as in "
        "Ojha et al. (2019). A model beats a baseline if the 95 % t interval of the walkers' gains in "
        "accuracy lies above zero. The time baseline is a logistic regression on a spline of time into the "
        "walk."
    ]
    if findings.rules:
        furia = findings.rules.model
        sentences.append(
            f"FURIA (Hühn and Hüllermeier 2009) used {furia.optimizations} optimisation runs, "
            f"{furia.folds} pruning folds, a minimum coverage of {furia.min_cover}, the product t-norm and "
            f"rule stretching, on at most {paper.MOST_RULE_WINDOWS:,} windows, and held walkers out in "
            f"{paper.SIDE_WALKER_FOLDS} folds."
        )
    if findings.lengths:
        both = findings.lengths[0]["signal"].nunique() > 1
        sentences.append(
            f"Window lengths were compared on {paper.SIDE_WALKER_FOLDS} folds of walkers"
            + (", with the paper's decomposition, with and without its smoothing." if both else ".")
        )
    if findings.subsets is not None:
        sentences.append(
            f"Backward elimination began from at most {paper.MOST_ELIMINATION_FEATURES} features (those "
            f"that REP-Tree uses most) and split a sample of at most {paper.MOST_ELIMINATION_WINDOWS:,} "
            f"windows 60:40, for REP-Tree, an MLP (10 tanh units, {paper.MLP_ITERATIONS} L-BFGS "
            "iterations) and an SVM (radial kernel, C = 1), the last two on standardised features with "
            "medians for missing values. The chosen subsets were also scored on three folds of walkers."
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
            "Models for use elsewhere were REP-Trees pruned on whole walkers, with a minimum leaf size of "
            f"up to {transfer.FEWEST_WINDOWS_IN_A_LEAF} windows. They were scored on {FOLDS} folds of "
            "walkers."
        )
    return sentences


def _statistics(findings: Findings) -> list[str]:
    if findings.effects is None and findings.spots is None:
        return []
    sentences = _adjustment(findings)
    if findings.effects is not None:
        blocks = f"blocks of {effects.BLOCK_S} s, and of {effects.BLOCK_RATINGS} ratings,"
        sentences.append(
            f"Effects are linear, per {'rating' if findings.ratings else 'window'}, and per standard "
            "deviation within a walk; features were adjusted like the outcome. A feature was not tested if "
            f"under {effects.LEAST_SHARE_LEFT:.0%} of its variance remained after the adjustment for time, "
            "or for effort. The 95 % intervals use cluster jackknife (CR3) variances and t distributions "
            f"on the effective number of clusters, by walker ({blocks} for a single "
            f"walker) and by place (about {PLACE_M} m apart), whichever is wider. Factors were compared "
            "within walkers where at least two had both levels, and otherwise by Welch's test on walkers' "
            f"means. Holm's method held the family-wise error rate at {effects.ALPHA:g}."
        )
        groups = findings.effects.loc[findings.effects["p"].notna(), "group"]
        if shared := sorted(set(groups[groups.duplicated()]) - {""}):
            sentences.append(
                f"Each group of related features ({', '.join(shared)}) counted as one test, with "
                "Hochberg's method within it."
            )
    if findings.spots is not None:
        sentences.append(
            f"Spots are discs of {hot_spots.RADIUS_M} m radius, at least {hot_spots.SPACING_M} m apart."
        )
    if findings.spots is not None and findings.spots["p"].notna().any():
        sentences.append(
            f"Stretches of {_listed(hot_spots.LENGTHS_M)} m along the walked ways were tested where at least "
            f"{hot_spots.FEWEST_WALKERS} walkers had passed. The statistic was the sum of the walkers' "
            f"adjusted outcomes there, less {scan.SURROUNDINGS_SHARE:.0%} of that just before and after, "
            f"over its standard deviation, and less {hot_spots.SHORTEST_HANDICAP:g} for the shortest. "
            "It was compared with its maximum over all stretches in "
            f"{hot_spots.PERMUTATIONS:,} circular shifts of each walk, one-sided at {effects.ALPHA:g}. "
            "Each significant stretch was then added to the adjustment, and the others were tested again."
        )
    return sentences


def _adjustment(findings: Findings) -> list[str]:
    design = findings.windows.design
    terms = "each walk's own level"
    if findings.has_curves:
        terms = (
            "each walk's own quadratic in the square root of time into the walk, and for curves that all "
            f"walks share: a cubic spline of that root with {adjustment.SHARED_KNOTS} knots, and decays with "
            f"time constants of {_listed(adjustment.SETTLING_S)} s"
        )
    elif findings.timed:
        terms = "each walk's own straight line in time, and a shared cubic in the square root of time"
    outcome = Outcome.of(findings.windows)
    sentences = [f"The outcome, {outcome.name} in {outcome.unit}, was adjusted by least squares for {terms}."]
    if findings.ratings:
        sentences.append(
            f"Each of the {findings.ratings:,} ratings counts once, and features and effort were averaged "
            "over each rated stretch."
        )
    if not design.effort:
        return sentences + ["It was also adjusted for activity."] * (design.activity is not None)
    sentences.append(
        f"It was also adjusted for effort, known from {_listed(design.effort.sources)} through the whole "
        "walk, excluded windows included."
    )
    if findings.has_curves:
        rises, falls = zip(*adjustment.RISES_AND_FALLS_S, strict=True)
        sentences.append(
            "Each indicator of effort entered the model with time constants of "
            f"{_listed(adjustment.SIGN_LAGS_S)} s. Their fitted sum entered with time constants of "
            f"{_listed(adjustment.SHARED_LAGS_S)} s, as its square, with rise times of {_listed(rises)} s "
            f"against recovery times of {_listed(falls)} s, and separately for each walk with "
            f"{_listed(adjustment.OWN_LAGS_S)} s."
        )
    else:
        sentences.append(
            f"Each indicator of effort entered the model with a time constant of {adjustment.RATING_LAG_S} "
            "s. Their fitted sum entered with that time constant at the end of each row, and with "
            f"{adjustment.SLOW_LAG_S} s."
        )
    allowances = []
    if findings.effects is not None:
        allowances.append(
            f"each effect's interval and test were widened by {effects.MISFIT:.0%} of the association that "
            "effort explains"
        )
    if findings.spots is not None and findings.spots["p"].notna().any():
        allowances.append(
            f"{scan.MISFIT:.0%} of the root mean square contrast that effort explains beyond chance was "
            "subtracted from each stretch"
        )
    if allowances:
        sentences.append(f"To allow for this model's errors, {', and '.join(allowances)}.")
    return sentences


def _listed(items: Sequence[object]) -> str:
    *others, last = map(str, items)
    return f"{', '.join(others)} and {last}" if others else last
