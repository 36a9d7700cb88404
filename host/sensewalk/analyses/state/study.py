"""The whole analysis of a set of sequences."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from sensewalk.analyses.state import classifiers
from sensewalk.analyses.state.adaptation import adaptation_gains
from sensewalk.analyses.state.dataset import PAPER_SELECTIONS, SELECTIONS, Cell, Dataset
from sensewalk.analyses.state.importance import importances
from sensewalk.analyses.state.search import Search, search
from sensewalk.analyses.state.uncertainty import PermutationTest, interval, permutation_test
from sensewalk.errors import InputError, MissingExtraError
from sensewalk.support.progress import log

PERMUTATIONS = 199


@dataclass(frozen=True)
class Grid:
    """The choice is made among `classifiers` × `selections` at the first scaling; the rest is only shown."""

    classifiers: tuple[str, ...]
    selections: tuple[str, ...]
    scalings: tuple[str, ...]
    other_subsets: tuple[str, ...]

    @classmethod
    def of(
        cls, names: Iterable[str] = (), selections: Iterable[str] = (), scalings: Iterable[str] = ()
    ) -> "Grid":
        """From names in any letter case. Where none are given, all of the paper's."""
        chosen = _known("selection", selections, SELECTIONS)
        return cls(
            _known("classifier", names, classifiers.PAPER_ORDER) or _installed_classifiers(),
            chosen or PAPER_SELECTIONS,
            _known("scaling", scalings, tuple(classifiers.SCALERS)) or tuple(classifiers.SCALERS),
            () if chosen else tuple(name for name in SELECTIONS if name not in PAPER_SELECTIONS),
        )

    def cells(self, data: Dataset, selections: Sequence[str], scalings: Sequence[str]) -> list[Cell]:
        cells = (
            Cell(name, each, scaling)
            for scaling in scalings
            for each in selections
            for name in self.classifiers
        )
        return [cell for cell in cells if cell.applies_to(data)]


def _known(what: str, given: Iterable[str], known: Sequence[str]) -> tuple[str, ...]:
    by_key = {_key(name): name for name in known}
    names = list(given)
    if strange := [name for name in names if _key(name) not in by_key]:
        raise InputError(f"There is no {what} called '{strange[0]}'. Choose from: {', '.join(known)}.")
    return tuple(dict.fromkeys(by_key[_key(name)] for name in names))


def _key(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))


def _installed_classifiers() -> tuple[str, ...]:
    try:
        classifiers.load_xgboost()
    except MissingExtraError as error:
        log.warning("XGB is left out. %s", error)
        return tuple(name for name in classifiers.PAPER_ORDER if name != "XGB")
    return classifiers.PAPER_ORDER


@dataclass(frozen=True)
class StateStudy:
    data: Dataset
    grid: Grid
    search: Search
    best: Cell  # on everyone; the one to export
    permutations: PermutationTest | None
    importances: pd.DataFrame  # mean |SHAP| of the best cell, by feature and person
    adaptation: pd.DataFrame  # participant, sequences_given, before, after

    @property
    def accuracy_unseen(self) -> float:
        return float(np.mean(self.search.nested_predictions(self.data) == self.data.labels))

    @property
    def accuracy_interval(self) -> tuple[float, float]:
        return interval(self.search.nested_predictions(self.data) == self.data.labels, self.data.people)

    @property
    def accuracy_majority(self) -> float:
        return float(np.bincount(self.data.labels).max() / len(self.data.labels))

    @property
    def recalls(self) -> pd.Series:
        right = pd.Series(self.search.nested_predictions(self.data) == self.data.labels)
        return right.groupby(self.data.labels).mean().set_axis(list(self.data.classes))

    def accuracy_of(self, cell: Cell) -> float:
        """Leave-one-subject-out; NaN for a cell that does not apply."""
        validation = self.search.table.get(cell)
        return float(np.mean(validation.predicted == self.data.labels)) if validation else np.nan

    def table(self, scaling: str | None = None, selections: Sequence[str] = ()) -> pd.DataFrame:
        """The paper's Table I: a row for each classifier, and a column for each selection of features."""
        scaling = scaling or self.grid.scalings[0]
        columns = {
            selection: [self.accuracy_of(Cell(name, selection, scaling)) for name in self.grid.classifiers]
            for selection in selections or self.grid.selections
        }
        return pd.DataFrame(columns, pd.Index(self.grid.classifiers, name="classifier"))

    def by_person(self) -> pd.DataFrame:
        """`sequences`, `pick` and `nested` accuracy, then each classifier's on the first selection."""
        data, first = self.data, self.search.candidates[0]
        predicted = {"nested": self.search.nested_predictions(data)} | {
            name: self.search.table[cell].predicted
            for name in self.grid.classifiers
            if (cell := first._replace(classifier=name)) in self.search.table
        }
        table = pd.DataFrame(predicted).eq(data.labels, axis=0).groupby(data.people).mean()
        table.insert(0, "pick", [f"{cell.classifier}, {cell.selection}" for cell in self.search.picks])
        table.insert(0, "sequences", np.bincount(data.people))
        return table.set_axis(pd.Index(data.participants, name="participant"))

    def adaptation_summary(self) -> pd.DataFrame:
        """Means over people, with the standard error of the gain."""
        groups = self.adaptation.assign(gain=self.adaptation["after"] - self.adaptation["before"])
        return groups.groupby("sequences_given", as_index=False).agg(
            people=("gain", "size"),
            before=("before", "mean"),
            after=("after", "mean"),
            gain=("gain", "mean"),
            standard_error=("gain", "sem"),
        )


def study_state(
    data: Dataset, grid: Grid, *, permutations: int = PERMUTATIONS, folder: Path | None = None
) -> StateStudy:
    """`folder` keeps finished work, from which an interrupted analysis resumes."""
    candidates = grid.cells(data, grid.selections, grid.scalings[:1])
    if not candidates:
        raise InputError(
            f"No classifier can be fitted: {', '.join(grid.selections)} does not apply to "
            f"{', '.join(grid.classifiers)} on these recordings. Choose others."
        )
    others = grid.cells(data, grid.selections, grid.scalings[1:])
    others += grid.cells(data, grid.other_subsets, grid.scalings[:1])
    found = search(data, candidates, others, folder)
    best = found.ranking(data)[0]
    test = permutation_test(data, candidates, permutations) if permutations else None
    explained = importances(data, best, found.table[best])
    return StateStudy(data, grid, found, best, test, explained, adaptation_gains(data, found))
