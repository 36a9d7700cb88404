"""The table, the nested estimate and what follows from them, on synthetic features."""

import dataclasses
import itertools
import sys

import numpy as np
import pytest

from sensewalk.analyses.state import classifiers, lean
from sensewalk.analyses.state import search as search_module
from sensewalk.analyses.state.adaptation import adaptation_gains
from sensewalk.analyses.state.dataset import Cell, fit_fold
from sensewalk.analyses.state.importance import importances, shap_values
from sensewalk.analyses.state.search import in_order_of_preference, nested_accuracy, search
from sensewalk.analyses.state.study import Grid
from sensewalk.analyses.state.uncertainty import interval, permutation_test
from sensewalk.errors import MissingExtraError
from support.state import plain_fold, synthetic_dataset

QUICK = [Cell(name, subset, "min-max") for name in ("LDA", "GNB", "DTC") for subset in ("all", "PPG", "EDA")]


@pytest.mark.parametrize("name", classifiers.NAMES)
@pytest.mark.parametrize("classes", [2, 3])
def test_each_lean_classifier_is_in_use_and_equals_its_library(name, classes):
    assert lean.learner(name) is lean.lean_learner(name)
    data = synthetic_dataset(classes, people=40, features=7, classes=classes)
    rows = (data.rows / data.rows.std(axis=0)).round(1 + 8 * (name not in classifiers.TREES))  # ties
    ours = lean.fit(name, rows[:40], data.labels[:40])
    theirs = lean.by_library(name, rows[:40], data.labels[:40], classes)
    assert ours.predict(rows).tolist() == theirs.predict(rows).tolist()
    if name not in classifiers.UNRANKED:
        assert ours.importances().argsort().tolist() == theirs.importances().argsort().tolist()


def test_a_library_whose_inside_has_changed_takes_over(monkeypatch):
    monkeypatch.delattr("sklearn.svm._libsvm.fit")
    monkeypatch.setattr("sklearn.svm._base.libsvm", None)
    assert lean.learner.__wrapped__("SVC").func is lean.by_library


def test_a_library_that_ranks_features_otherwise_takes_over(monkeypatch):
    monkeypatch.setattr("sklearn.tree.DecisionTreeClassifier.feature_importances_", np.arange(4.0))
    assert lean.learner.__wrapped__("DTC").func is lean.by_library


@pytest.mark.parametrize(
    "cell",
    [
        Cell("SVC", "SFS", "min-max"),
        Cell("KNN", "SFS", "none"),
        Cell("DTC", "SFS", "z-score"),
        Cell("LR", "RFECV", "z-score"),
        Cell("XGB", "RFECV", "none"),
        Cell("QDA", "PPG+EDA", "min-max"),
    ],
    ids=str,
)
def test_a_fold_equals_the_plain_scikit_learn_loop(cell):
    data = synthetic_dataset(people=8, features=6)
    for ours, theirs in zip(fit_fold(data, cell, [2]), plain_fold(data, cell, [2]), strict=True):
        assert ours.tolist() == theirs.tolist()


def test_the_nested_choice_equals_a_plain_double_loop():
    data = synthetic_dataset(people=5, features=6, effect=0.7)
    cells = in_order_of_preference([*QUICK, Cell("LDA", "SFS", "min-max"), Cell("DTC", "RFECV", "min-max")])

    def inner_errors(cell, person):
        wrong = 0
        for other in set(range(5)) - {person}:
            pair = data.of([person, other])
            missed = fit_fold(data, cell, [person, other]).predicted != data.labels[pair]
            wrong += missed[data.people[pair] == other].sum()
        return wrong

    picks = [min(cells, key=lambda cell, person=person: inner_errors(cell, person)) for person in range(5)]
    assert search(data, cells).picks == picks
    assert len(set(picks)) > 1


@pytest.mark.parametrize("people", [5, 18])
def test_nothing_of_a_person_bears_on_the_choice_made_for_them(people):
    data = synthetic_dataset(people=people, features=6)
    own = data.people == 0
    other = dataclasses.replace(
        data, rows=np.where(own[:, None], -50 * data.rows, data.rows), labels=data.labels ^ own
    )
    cell = Cell("LDA", "SFS", "min-max")
    cells = [*QUICK[:3], cell] if people == 5 else QUICK[:3]
    assert search(data, cells).picks[0] == search(other, cells).picks[0]
    assert fit_fold(data, cell, [0]).columns.tolist() == fit_fold(other, cell, [0]).columns.tolist()


def test_shuffled_labels_score_at_chance_while_the_best_cell_flatters():
    nested, best = [], []
    for seed in range(20):
        data = synthetic_dataset(seed, people=5, each=8)
        data = data.relabelled(np.random.default_rng(seed).integers(2, size=40))
        found = search(data, QUICK)
        nested.append(np.mean(found.nested_predictions(data) == data.labels))
        best.append(np.mean(found.table[found.ranking(data)[0]].predicted == data.labels))
    assert np.mean(nested) == pytest.approx(0.5, abs=0.06)
    assert np.mean(best) > np.mean(nested) + 0.07
    assert nested_accuracy(data, in_order_of_preference(QUICK)) == nested[-1]


@pytest.mark.parametrize(("effect", "significant"), [(2, True), (0, False)])
def test_the_permutation_test_tells_an_effect_from_none(effect, significant):
    test = permutation_test(synthetic_dataset(people=6, effect=effect), QUICK, 39)
    assert (test.p_value < 0.05) == significant
    assert np.mean(test.shuffled) == pytest.approx(0.5, abs=0.08)


def test_the_interval_counts_people_and_is_never_empty():
    people = np.repeat(np.arange(6), 50)
    assert interval(people < 3, people)[0] < 0.25
    assert interval(np.ones(12, bool), people[::25]) == pytest.approx((0.76, 1), abs=0.01)


def test_an_interrupted_search_resumes(tmp_path, monkeypatch):
    data, cells = synthetic_dataset(people=4, features=4), [Cell("LDA", "SFS", "min-max")]
    expected = search(data, cells)
    calls, stop_at = itertools.count(1), 7

    def counted(*arguments):
        if next(calls) == stop_at:
            raise KeyboardInterrupt
        return fit_fold(*arguments)

    monkeypatch.setattr(search_module, "fit_fold", counted)
    with pytest.raises(KeyboardInterrupt):
        search(data, cells, folder=tmp_path)
    resumed = search(data, cells, folder=tmp_path)
    assert next(calls) - 1 == 4 + 6 + 1  # each person and each pair once, and the fit that was cut short
    assert resumed.nested_predictions(data).tolist() == expected.nested_predictions(data).tolist()
    search(data.relabelled(1 - data.labels), cells, folder=tmp_path)
    assert next(calls) > 20  # nothing is reused for other data


def test_shap_values_are_shapleys():
    random = np.random.default_rng(0)
    row, background = random.normal(size=3), random.normal(size=(30, 3))
    values = shap_values(lambda rows: 2 * rows[:, 0] + rows[:, 1] * rows[:, 2], row, background)[:, 0]
    _, second, third = (row - background).T
    shared = second * third / 2  # an interaction is split evenly
    expected = [
        2 * (row - background)[:, 0],
        second * background[:, 2] + shared,
        third * background[:, 1] + shared,
    ]
    assert values == pytest.approx(np.mean(expected, axis=1))


def test_the_features_that_follow_the_class_matter_most():
    data = synthetic_dataset(features=6, effect=3)
    sizes = importances(data, QUICK[0], search(data, QUICK[:1]).table[QUICK[0]])
    assert set(sizes.index[:2]) == {data.features[0], data.features[3]}


def test_adaptation_helps_a_person_whose_features_are_offset():
    data = synthetic_dataset(people=6, each=10, features=6, effect=4)
    own = data.people == 0
    data.rows[own] = data.rows[own] + np.eye(6)[[0, 3]].sum(axis=0) * 2 * data.rows.std(axis=0)
    gains = adaptation_gains(data, search(data, QUICK[:1])).query(
        "participant == 'p0' and sequences_given == 2"
    )
    assert gains.after.item() > gains.before.item() + 0.2


def test_an_xgboost_that_cannot_load_is_left_out_and_never_scored(tmp_path, monkeypatch, caplog):
    (tmp_path / "xgboost.py").write_text("raise ValueError('libomp.dylib could not be loaded')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "xgboost", raising=False)
    assert "XGB" not in Grid.of().classifiers and "brew install libomp" in caplog.text
    with pytest.raises(MissingExtraError):
        lean.fit("XGB", np.eye(4), np.arange(4) % 2)
