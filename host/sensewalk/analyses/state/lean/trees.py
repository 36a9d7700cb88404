"""Trees and their ensembles, grown by the libraries' own compiled builders.

On few rows, splits tie all the time. So the seeds, and the order of each sum, are the libraries' too.
"""

import functools
import math
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
from sklearn._loss.loss import HalfBinomialLoss, HalfMultinomialLoss
from sklearn.tree._criterion import MSE, Gini
from sklearn.tree._splitter import BestSplitter
from sklearn.tree._tree import DepthFirstTreeBuilder, Tree

from sensewalk.analyses.state.classifiers import (
    BOOSTING_DEPTH,
    BOOSTING_RATE,
    BOOSTING_ROUNDS,
    FOREST_TREES,
    SEED,
    Codes,
    load_xgboost,
)
from sensewalk.analyses.state.lean.fitted import Fitted, Learner
from sensewalk.recording import Floats

_LARGEST = 2**31 - 1


@functools.cache
def _draws(seed: int, count: int) -> list[int]:
    random = np.random.RandomState(seed)
    return [int(random.randint(_LARGEST)) for _ in range(count)]


@functools.cache
def _member_seeds(count: int) -> list[int]:
    """What each tree of an ensemble draws first from the seed that it is given."""
    return [_draws(seed, 1)[0] for seed in _draws(SEED, count)]


@functools.lru_cache(maxsize=64)
def _bootstraps(rows: int) -> list[Floats]:
    samples = [np.random.RandomState(seed).randint(0, rows, rows) for seed in _draws(SEED, FOREST_TREES)]
    return [np.bincount(sample, minlength=rows).astype(float) for sample in samples]


def _single(rows: Floats) -> Floats:
    return np.ascontiguousarray(rows, np.float32)


def _grower(
    rows: Floats, classes: int, seeds: Sequence[int], depth: int = _LARGEST, tried: int | None = None
) -> Callable[[Any, Floats | None], Any]:
    """Grows a tree for each seed in turn, from targets and weights. One class stands for regression."""
    sizes = np.array([classes], np.intp)
    criterion = Gini(1, sizes) if classes > 1 else MSE(1, len(rows))
    remaining = iter(seeds)
    random = SimpleNamespace(randint=lambda *_: next(remaining))
    splitter = BestSplitter(criterion, tried or rows.shape[1], 1, 0.0, random, None)
    builder = DepthFirstTreeBuilder(splitter, 2, 1, 0.0, depth, 0.0)

    def grow(targets: Any, weights: Floats | None) -> Any:
        tree = Tree(rows.shape[1], sizes, 1)
        builder.build(tree, rows, np.ascontiguousarray(targets, float)[:, None], weights)
        return tree

    return grow


def _mean_importances(trees: list[Any], *, normalize: bool) -> Floats:
    split = [tree for tree in trees if tree.node_count > 1] or trees
    mean: Floats = np.mean([tree.compute_feature_importances(normalize) for tree in split], axis=0)
    return mean / (mean.sum() or 1)


def _tree(rows: Floats, labels: Codes, classes: int) -> Fitted:
    tree = _grower(_single(rows), classes, _draws(SEED, 1))(labels, None)
    return Fitted(lambda new: tree.predict(_single(new)).argmax(axis=1), tree.compute_feature_importances)


def _forest(rows: Floats, labels: Codes, classes: int) -> Fitted:
    grow = _grower(_single(rows), classes, _member_seeds(FOREST_TREES), tried=math.isqrt(rows.shape[1]))
    targets = labels.astype(float)
    trees = [grow(targets, weights) for weights in _bootstraps(len(rows))]

    def predict(new: Floats) -> Codes:
        new = _single(new)
        return np.asarray(np.argmax(sum(tree.predict(new) for tree in trees) / FOREST_TREES, axis=1))

    return Fitted(predict, lambda: _mean_importances(trees, normalize=True))


def _adaboost(rows: Floats, labels: Codes, classes: int) -> Fitted:
    rows = _single(rows)
    grow = _grower(rows, classes, _member_seeds(BOOSTING_ROUNDS), depth=1)
    weights = np.full(len(rows), 1 / len(rows))
    voters: list[tuple[Any, float]] = []
    for _ in range(BOOSTING_ROUNDS):
        weights = np.maximum(weights, 2.0**-52)
        stump = grow(labels, weights)
        wrong = stump.predict(rows).argmax(axis=1) != labels
        error = (wrong * weights).sum() / weights.sum()
        if error >= 1 - 1 / classes:
            break
        say = np.log((1 - error) / error) + np.log(classes - 1.0) if error else 1.0
        voters.append((stump, say))
        if not error:
            break
        weights = np.exp(np.log(weights) + say * wrong)
        weights /= weights.sum()
    if not voters:
        raise ValueError("The first stump is no better than chance.")

    def predict(new: Floats) -> Codes:
        new, votes = _single(new), np.eye(classes) - (1 - np.eye(classes)) / (classes - 1)
        totals = sum(say * votes[stump.predict(new).argmax(axis=1)] for stump, say in voters)
        return np.asarray(np.argmax(totals, axis=1))

    return Fitted(
        predict, lambda: np.asarray(sum(say * stump.compute_feature_importances() for stump, say in voters))
    )


@functools.cache
def _log_loss(classes: int) -> Any:
    return HalfBinomialLoss() if classes == 2 else HalfMultinomialLoss(n_classes=classes)


def _gradient_boosting(rows: Floats, labels: Codes, classes: int) -> Fitted:
    rows, targets, loss = _single(rows), labels.astype(float), _log_loss(classes)
    outputs = [1] if classes == 2 else list(range(classes))
    damping = 1 if classes == 2 else (classes - 1) / classes
    grow = _grower(rows, 1, _draws(SEED, BOOSTING_ROUNDS * len(outputs)), BOOSTING_DEPTH)
    prior = loss.link.link((np.bincount(labels) / len(rows))[None, outputs])
    scores = prior.repeat(len(rows), axis=0)
    stages = []
    for _ in range(BOOSTING_ROUNDS):
        residuals = -loss.gradient(targets, scores).reshape(len(rows), -1)
        for column, label in enumerate(outputs):
            residual = residuals[:, column]
            tree = grow(residual, None)
            leaves = tree.apply(rows)
            share = (labels == label) - residual
            curvature = share * (1 - share)
            steps = np.zeros(tree.node_count)
            for leaf in set(leaves.tolist()):  # one Newton step in each
                inside = (leaves == leaf).nonzero()[0]
                slope, bend = residual[inside].sum() / len(inside), curvature[inside].sum() / len(inside)
                steps[leaf] = BOOSTING_RATE * (slope * damping / bend) if bend >= 1e-150 else 0
            scores[:, column] += steps[leaves]
            stages.append((tree, column, steps))

    def predict(new: Floats) -> Codes:
        new, totals = _single(new), prior.repeat(len(new), axis=0)
        for tree, column, steps in stages:
            totals[:, column] += steps[tree.apply(new)]
        return np.asarray(totals[:, 0] >= 0 if classes == 2 else totals.argmax(axis=1), np.intp)

    return Fitted(predict, lambda: _mean_importances([tree for tree, _, _ in stages], normalize=False))


def _xgboost(rows: Floats, labels: Codes, classes: int) -> Fitted:
    xgboost = load_xgboost()
    settings = {"max_depth": BOOSTING_DEPTH, "eta": BOOSTING_RATE, "tree_method": "exact", "nthread": 1}
    if classes == 2:
        settings["objective"] = "binary:logistic"
    else:
        settings |= {"objective": "multi:softprob", "num_class": classes}
    matrix = xgboost.DMatrix(rows, labels, nthread=1)
    booster = xgboost.Booster(settings, [matrix])
    for index in range(BOOSTING_ROUNDS):
        booster.update(matrix, index)

    def predict(new: Floats) -> Codes:
        shares = booster.inplace_predict(new)
        return np.asarray(shares > 0.5 if classes == 2 else shares.argmax(axis=1), np.intp)

    def importances() -> Floats:
        gains = booster.get_score(importance_type="gain")
        return np.array([gains.get(f"f{column}", 0.0) for column in range(rows.shape[1])], np.float32)

    return Fitted(predict, importances)


LEARNERS: dict[str, Learner] = {
    "RF": _forest,
    "XGB": _xgboost,
    "GB": _gradient_boosting,
    "AB": _adaboost,
    "DTC": _tree,
}
