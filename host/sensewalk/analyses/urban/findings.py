"""Runs every analysis that the windows allow, and notes why the others were left out."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from sensewalk.analyses.urban import columns, paper, transfer
from sensewalk.analyses.urban.adjustment import has_rows_for_curves
from sensewalk.analyses.urban.effects import corrected, factor_effects, feature_effects, joint_effects
from sensewalk.analyses.urban.hot_spots import FEWEST_WALKERS, find_spots
from sensewalk.analyses.urban.observations import Observations, observations_of
from sensewalk.analyses.urban.rewindowing import LAGS_S, Rewindower
from sensewalk.analyses.urban.windows import Windows
from sensewalk.formats.tables.layout import column_key
from sensewalk.learning.own_estimator import estimator_name
from sensewalk.learning.validation import FOLDS, Task
from sensewalk.measures import Measures
from sensewalk.recording import Floats
from sensewalk.support.progress import progress_row


@dataclass
class Findings:
    """What is None was left out, for a reason in `left_out`."""

    windows: Windows
    surroundings: transfer.Surroundings | None
    how_lagged: str
    estimator: Any = None  # the caller's own classifier
    left_out: list[str] = field(default_factory=list)
    tree: paper.TreeResult | None = None
    three_class_tree: paper.TreeResult | None = None
    lengths: tuple[pd.DataFrame, list[Floats]] | None = None
    rules: paper.RulesResult | None = None
    subsets: pd.DataFrame | None = None
    som: paper.MapResult | None = None
    effects: pd.DataFrame | None = None
    ratings: int = 0  # how many, if the outcome is a rating
    has_curves: bool = False  # whether the rows sufficed for the full adjustment
    lags: pd.DataFrame | None = None
    spots: pd.DataFrame | None = None
    backpack: transfer.Candidate | None = None
    view_model: transfer.Candidate | None = None
    streets: pd.DataFrame | None = None

    @property
    def classifier_name(self) -> str:
        return "REP-Tree" if self.estimator is None else estimator_name(self.estimator)

    @property
    def timed(self) -> bool:
        return "elapsed_s" in self.windows.table


def analyse(
    windows: Windows,
    rewindower: Rewindower,
    surroundings: transfer.Surroundings | None,
    *,
    quick: bool = False,
    estimator: Any = None,
) -> Findings:
    """`quick` leaves out the paper's analyses other than REP-Tree, whose place `estimator` takes."""
    findings = Findings(windows, surroundings, rewindower.how_lagged, estimator)
    table = windows.labelled
    features = windows.features.loc[table.index]
    task = Task.of(features, table["label"], table["participant"], table.get("elapsed_s"))
    if table.empty and windows.outcome_name:
        findings.left_out.append(
            "Classifiers, rules and the self-organising map: they need a `label=` as well."
        )
    elif task.obstacle:
        findings.left_out.append(f"Classifiers, rules and the self-organising map: {task.obstacle}.")
    else:
        _add_trees(findings, task)
        if quick:
            findings.left_out.append(
                "Window lengths, FURIA, feature elimination and the self-organising map: `quick=True`."
            )
        else:
            _add_papers_others(findings, task, rewindower)
        _add_transfer(findings)
    if windows.table["outcome"].nunique() < 2:
        findings.left_out.append("Effects and the map: the outcome is the same in every window.")
    else:
        with progress_row("Estimating effects"):
            seen = _observed(windows)
            findings.ratings = len(seen.outcome) if seen.design.rated else 0
            findings.has_curves = findings.timed and has_rows_for_curves(seen.design)
            _add_effects(findings, seen, rewindower)
        with progress_row("Testing for hot spots"):
            _add_spots(findings, seen)
    return findings


def claims_of(windows: Windows, permutations: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The report's effects and spots alone, for simulations."""
    seen = _observed(windows)
    return _effects(seen, windows.measures), find_spots(seen, permutations=permutations)


def _observed(windows: Windows) -> Observations:
    has_direction = any(column_key(name) == "direction" for name in windows.factors)
    if not has_direction and (directions := windows.design.directions()) is not None:
        windows.factors["direction"] = directions
    return observations_of(windows)


def _effects(seen: Observations, measures: Measures) -> pd.DataFrame:
    """The features, and then the factors."""
    of_features = feature_effects(seen.design, seen.outcome, seen.features)
    for name, own in seen.by_feature.items():
        [effect] = feature_effects(own.design, own.outcome, own.features[[name]]).to_numpy(object)
        of_features.loc[seen.features.columns.get_loc(name)] = effect
    parts = [of_features, factor_effects(seen.design, seen.outcome, seen.factors)]
    groups = [measures[str(name)].group for name in seen.features] + [""] * len(parts[1])
    return corrected(pd.concat(parts, ignore_index=True).infer_objects().assign(group=groups))


def _add_trees(findings: Findings, task: Task) -> None:
    findings.tree = paper.score_tree(task, findings.classifier_name, findings.estimator)
    if task.people_count < 2:
        findings.left_out.append("Scores on unseen walkers: only one walker has labels.")
    if len(task.class_names) > 2:
        return
    table = findings.windows.labelled
    if "level" not in table:
        findings.left_out.append("Three classes: the table has no counts of responses (scr_count).")
    elif table["level"].nunique() < 3:
        findings.left_out.append(
            "Three classes: not all of none, one to five, and six or more responses occur in a window. Six "
            "in 5 s takes `as_published=True` and a signal of about 4 Hz."
        )
    else:
        table = table[table["level"].notna()]
        levels = Task.of(findings.windows.features.loc[table.index], table["level"], table["participant"])
        if not levels.obstacle:
            findings.three_class_tree = paper.score_tree(levels, "Three classes", findings.estimator)


def _add_papers_others(findings: Findings, task: Task, rewindower: Rewindower) -> None:
    windows, table = findings.windows, findings.windows.labelled
    lengths = paper.compare_lengths(rewindower.by_length() if findings.timed else {})
    if len(lengths[0]):
        findings.lengths = lengths
        if lengths[0]["signal"].nunique() == 1:
            findings.left_out.append(
                "Smoothed against original skin conductance: that needs a study's signals."
            )
    else:
        findings.left_out.append(
            "Window lengths of 5 to 25 s: the table's rows cannot be joined into windows of these lengths."
        )
    plain = task.class_names
    if len(plain) == 2 and windows.calm in plain:
        plain = ["not aroused" if name == windows.calm else "aroused" for name in plain]
    findings.rules = paper.learn_rules(replace(task, class_names=plain), list(windows.features))
    if np.sort(np.bincount(task.classes))[-2] < max(FOLDS, len(table) / 200):
        findings.left_out.append("Feature elimination: nearly every window has the same class.")
    else:
        findings.subsets = paper.eliminate_features(task, list(windows.features))
    with progress_row("Training the self-organising map"):
        findings.som = paper.organise(
            windows.features.loc[table.index], table["aroused"], table["participant"]
        )


def _add_transfer(findings: Findings) -> None:
    windows, surroundings = findings.windows, findings.surroundings
    measured = transfer.backpack_features(windows.features)
    findings.backpack = transfer.try_model(windows, measured, "Trying a model for the backpack")
    if findings.backpack is None:
        findings.left_out.append(
            "A model for the backpack: it needs several walkers, and features that a backpack measures."
        )
    if surroundings is None:
        findings.left_out.append(
            "Predictions for other streets, and buildings on the map: no map was given (`map_path=`)."
        )
        return
    view = windows.features.filter(columns.VIEW)
    findings.view_model = transfer.try_model(windows, view, "Trying a model for other streets")
    if findings.view_model is None:
        findings.left_out.append("Predictions for other streets: they need several walkers on the map.")
    elif findings.view_model.tree is not None:
        streets = transfer.predict_streets(findings.view_model, windows, surroundings)
        if len(streets):
            findings.streets = streets
        else:
            findings.left_out.append("Predictions for other streets: the map has none near the route.")


def _add_effects(findings: Findings, seen: Observations, rewindower: Rewindower) -> None:
    windows, design = findings.windows, seen.design
    if not findings.timed:
        findings.left_out.append(
            "Adjustment for time into the walk and for the body's lag, and the comparison of lags: the "
            "table has no elapsed_s or start_s."
        )
    if not design.effort and design.activity is None:
        findings.left_out.append(
            "Adjustment for effort: there is no activity, speed or track from which to estimate it."
        )
    effects = _effects(seen, windows.measures)
    if effects["p"].isna().all():
        reasons = "; ".join(
            f"{findings.windows.measures[str(row.term)].title}: {row.untested}"
            for row in effects.itertuples()
        )
        findings.left_out.append(f"Effects: nothing could be tested ({reasons or 'there is no feature'}).")
        return
    tested = np.flatnonzero(effects["p"].iloc[: seen.features.shape[1]].notna())
    # A feature that is seldom known, as sky view may be, would leave few windows that have them all.
    usual = tested[seen.features.iloc[:, tested].notna().mean() >= 0.5]
    joint = joint_effects(design, seen.outcome, seen.features.iloc[:, usual]).set_axis(usual)
    findings.effects = effects.assign(
        **{f"joint_{name}": joint[name] * effects["per"] for name in ("effect", "low", "high")}
    )
    if findings.timed and not design.rated and len(tested):
        features = windows.features.iloc[:, tested]
        lags = [
            feature_effects(windows.design, rewindower.lagged(lag_s), features).assign(lag_s=lag_s)
            for lag_s in LAGS_S
        ]
        findings.lags = pd.concat(lags, ignore_index=True)


def _add_spots(findings: Findings, seen: Observations) -> None:
    windows = findings.windows
    if "x_m" not in windows.table or windows.table[["x_m", "outcome"]].dropna().empty:
        findings.left_out.append("The map and hot spots: there are no positions.")
        return
    spots = find_spots(seen)
    shown = windows.table.filter(["x_m", "y_m", "lon", "lat", "street_name"])  # in the map's frame, if any
    findings.spots = spots.assign(**shown.loc[spots.pop("window")].set_axis(spots.index))
    if not findings.timed:
        findings.left_out.append(
            "The test for hot spots: without times, the effect of a place cannot be separated from "
            "settling at the start of a walk."
        )
    elif spots["p"].isna().all():
        findings.left_out.append(
            f"The test for hot spots: no spot was passed by {FEWEST_WALKERS} walkers whose outcome varies."
        )
