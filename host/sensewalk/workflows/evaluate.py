"""`sensewalk evaluate`: how well a motion model, or a recipe, does on data that it has not seen."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import pandas as pd

from sensewalk.errors import InputError, ModelError
from sensewalk.learning.models import ModelRef, device_blob, read_model
from sensewalk.learning.motion.paper_protocol import Comparison, paper_comparisons
from sensewalk.learning.motion.placements import to_placements, with_positions_of
from sensewalk.learning.motion.replay import replay
from sensewalk.learning.motion.scores import Score
from sensewalk.learning.motion.training import Scores, cross_validate, held_out_folds, scores_of
from sensewalk.learning.motion.validation import UNSEEN_PEOPLE, UNSEEN_RECORDINGS, Seen
from sensewalk.support.arguments import OneOrMore, several
from sensewalk.support.progress import log, progress_row
from sensewalk.support.results import Result
from sensewalk.workflows.motion_data import Source, labelled_recordings
from sensewalk.workflows.train_motion import RecipeName, estimator_for, new_recipe

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass
class Evaluation(Result):
    """How well position and activity were recognised.

    Attributes
    ----------
    scores
        On the held-out data. `scores.activity.confusion_table()` is a confusion matrix, and `by_label()`
        gives the rates of each label as a DataFrame.
    old_scores
        Those of the model that it was compared with, on the same windows.
    paper_protocol
        For the paper's recipe, each classifier's results in the paper's own experiments, with the DataFrames
        `by_class` and `confusion`.

    Examples
    --------
    >>> sw.evaluate_recipe("recordings").by_label()  # doctest: +SKIP
    """

    scores: Scores
    old_scores: Scores | None = None
    paper_protocol: list[Comparison] = field(default_factory=list)

    def by_label(self) -> pd.DataFrame:
        """The precision, recall, false-positive rate and F1 of each position and each activity."""
        tables = {kind: score.by_label() for kind, score in self._scored().items()}
        return pd.concat(tables, names=["kind"]).reset_index()

    def plot(self) -> "Figure":
        """Draw the confusion matrices, as shares of each true label."""
        from sensewalk.report.confusion import confusion_figure  # matplotlib is slow to import

        return confusion_figure({kind: score.confusion_table() for kind, score in self._scored().items()})

    def _scored(self) -> dict[str, Score]:
        return {kind: score for kind in ("position", "activity") if (score := getattr(self.scores, kind))}

    def _shown(self) -> dict[str, Any]:
        return {"held_out": self.scores.held_out, "people": self.scores.people, "by_label()": self.by_label()}


def evaluate_recipe(
    sources: OneOrMore[Source],
    recipe: RecipeName = "default",
    *,
    relabel: Mapping[str, str] | None = None,
    folds: int = 3,
    windows_per_person: int = 3000,
    estimator: Any = None,
) -> Evaluation:
    """Cross-validate a recipe for motion models, holding out people in turn.

    Parameters
    ----------
    sources
        Labelled files, folders, studies, Recordings or DataFrames.
    recipe
        "default", or "paper", which is also put through the paper's own protocol.
    relabel
        New names for labels. An empty name drops the label.
    folds
        The number of groups of people.
    windows_per_person
        How many windows the paper's protocol draws from each person.
    estimator
        With the recipe "paper", a scikit-learn classifier to use in place of its forests. A wearable must be
        able to run it: a small tree, forest or multi-layer perceptron.

    Returns
    -------
    Evaluation
        The scores.

    Examples
    --------
    >>> result = sw.evaluate_recipe("recordings", "paper")  # doctest: +SKIP
    >>> result.paper_protocol[0].by_class  # doctest: +SKIP
    """
    estimator = estimator_for(recipe, estimator)
    with progress_row("Reading"):
        placements = to_placements(labelled_recordings(several(sources)), relabel)
    held_out, splits = held_out_folds(placements, folds)
    scores = scores_of(cross_validate(new_recipe(recipe, placements, estimator=estimator), splits), held_out)
    return Evaluation(
        scores, None, paper_comparisons(placements, windows_per_person) if recipe == "paper" else []
    )


def evaluate_model(
    sources: OneOrMore[Source],
    model: ModelRef,
    old_model: ModelRef | None = None,
    *,
    relabel: Mapping[str, str] | None = None,
) -> Evaluation:
    """Score a motion model on the people that it has not seen, or else on their other recordings.

    Parameters
    ----------
    sources
        Labelled files, folders, studies, Recordings or DataFrames.
    model
        "motion", or the path of a motion model.
    old_model
        A model to compare it with. Data that either has seen is left out.
    relabel
        New names for labels. An empty name drops the label.

    Returns
    -------
    Evaluation
        The scores.

    Examples
    --------
    >>> sw.evaluate_model("recordings", "model.onnx", "motion").by_label()  # doctest: +SKIP
    """
    models = [model, old_model] if old_model else [model]
    infos = [read_model(each)[1] for each in models]
    for each, info in zip(models, infos, strict=True):
        if info.name != "motion":
            raise ModelError(f"{each} is a model of {info.name}, and `evaluate` scores motion models.")
    seen = Seen(infos)

    with progress_row("Reading"):
        recordings = list(labelled_recordings(several(sources)))
    fresh = [recording for recording in recordings if not seen.recording(recording)]
    of_new_people = [recording for recording in fresh if not seen.wearer(recording)]
    held = of_new_people or fresh
    if not held:
        raise InputError(
            "The model was trained on these recordings, so a score on them would mean nothing. "
            "Give other recordings, or cross-validate the recipe instead of scoring a model."
        )
    if len(held) < len(recordings):
        log.warning(
            "%d recordings were left out, because a model was trained on them or on their wearer.",
            len(recordings) - len(held),
        )
    placements = to_placements(held, relabel)
    held_out = UNSEEN_PEOPLE if of_new_people else UNSEEN_RECORDINGS
    new, *old = (
        scores_of(replay(device_blob(each), with_positions_of(info, placements)), held_out)
        for each, info in zip(models, infos, strict=True)
    )
    return Evaluation(new, old[0] if old else None)
