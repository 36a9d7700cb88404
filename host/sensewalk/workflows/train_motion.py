"""`sensewalk train motion`: from labelled recordings to a model that a wearable can run."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from sensewalk.errors import InputError
from sensewalk.formats.output import check_model_path
from sensewalk.learning.export import Fitted, build_model
from sensewalk.learning.models import ModelRef, device_blob, read_model
from sensewalk.learning.motion.default_recipe import DefaultRecipe
from sensewalk.learning.motion.paper_recipe import PaperRecipe
from sensewalk.learning.motion.personal_recipe import PersonalRecipe
from sensewalk.learning.motion.placements import (
    RATE_HZ,
    Placement,
    fingerprint,
    from_data_set,
    to_placements,
    with_positions_of,
)
from sensewalk.learning.motion.replay import replay
from sensewalk.learning.motion.scores import confidence_knots
from sensewalk.learning.motion.training import (
    Recipe,
    Scores,
    fit_and_cross_validate,
    held_out_folds,
    scores_of,
    shortened,
)
from sensewalk.learning.motion.validation import (
    PARTLY_SEEN,
    UNSEEN_PEOPLE,
    UNSEEN_RECORDINGS,
    Seen,
    participants,
)
from sensewalk.learning.own_estimator import own_estimator
from sensewalk.recording import Recording
from sensewalk.study.withdrawal.guard import guard_withdrawals
from sensewalk.support.arguments import OneOrMore, several
from sensewalk.support.files import StrPath, write_bytes
from sensewalk.support.outputs import check_outputs
from sensewalk.support.progress import progress_row
from sensewalk.support.results import Result
from sensewalk.workflows.motion_data import Source, labelled_recordings, studies_among

if TYPE_CHECKING:
    from matplotlib.figure import Figure

RecipeName = Literal["default", "paper"]

_MOST_EFFORT = 10
_LEAST_FINGERPRINTED_S = 30  # some data sets come in thousands of fragments


@dataclass
class Trained(Result):
    """A motion model that was written, and its scores.

    Attributes
    ----------
    path
        The ONNX file.
    model_id
        A digest of all that decides the model's answers. Devices log it.
    device_bytes
        Its size on a wearable.
    device_agreement
        The share of windows on which a wearable and onnxruntime give the same label.
    scores
        Those of the recipe on held-out data.
    scores_before
        Those of the model that was personalised, on the same held-out data.

    Examples
    --------
    >>> sw.train_motion("recordings", "model.onnx").scores.activity.f1  # doctest: +SKIP
    """

    path: Path
    model_id: str
    device_bytes: int
    device_agreement: float | None
    scores: Scores
    scores_before: Scores | None = None

    def plot(self) -> "Figure":
        """Draw the confusion matrices on held-out data, as shares of each true label."""
        from sensewalk.report.confusion import confusion_figure

        scores = {"position": self.scores.position, "activity": self.scores.activity}
        return confusion_figure({kind: score.confusion_table() for kind, score in scores.items() if score})


def new_recipe(
    name: RecipeName, placements: Sequence[Placement], seed: int = 0, effort: float = 1, estimator: Any = None
) -> Recipe:
    return PaperRecipe(seed, estimator) if name == "paper" else DefaultRecipe(placements, seed, effort)


def estimator_for(recipe: RecipeName, estimator: Any) -> Any:
    if estimator is not None and recipe != "paper":
        raise InputError(
            "Your own estimator replaces the random forests of the paper's recipe, so add `recipe='paper'`."
        )
    return None if estimator is None else own_estimator(estimator)


def train_motion(
    sources: OneOrMore[Source],
    output: StrPath | None = None,
    *,
    recipe: RecipeName = "default",
    personalise: ModelRef | None = None,
    participant: str | None = None,
    relabel: Mapping[str, str] | None = None,
    folds: int = 3,
    seed: int = 0,
    effort: float = 1,
    estimator: Any = None,
) -> Trained:
    """Score a recipe for motion models on held-out data, then train it on everything and write the model.

    Parameters
    ----------
    sources
        Labelled files, folders, studies, Recordings or DataFrames. A table needs an `activity` column, and
        may have `position` and `participant`.
    output
        The ONNX file to write. Without it the model is named by its id, and goes to the `models` folder of
        a study among the sources, or else to the current folder.
    recipe
        "default", or "paper" for the method of Sztyler and Stuckenschmidt (2016).
    personalise
        A model to start from: "motion", or a path.
    participant
        Use the recordings of this person alone.
    relabel
        New names for labels. An empty name drops the label, and "sitting|standing" accepts either.
    folds
        The number of groups of people that are held out in turn.
    seed
        The same data and seed give the same model.
    effort
        Multiplies the number of augmented examples and the length of training of the default recipe, and
        with them time and memory. It may be up to 10.
    estimator
        With the recipe "paper", a scikit-learn classifier to use in place of its forests. A wearable must be
        able to run it: a small tree, forest or multi-layer perceptron.

    Returns
    -------
    Trained
        The model's path and scores.

    Examples
    --------
    >>> trained = sw.train_motion("recordings", "model.onnx")  # doctest: +SKIP
    >>> windows = sw.classify("walk.csv", trained.path)  # doctest: +SKIP
    """
    if not 0 < effort <= _MOST_EFFORT:
        raise InputError(f"`effort=` is {effort:g}. Give a number above 0 and up to {_MOST_EFFORT}.")
    check_model_path(output)
    estimator = estimator_for(recipe, estimator)
    if personalise and recipe != "default":
        raise InputError("Only the default recipe can personalise a model. Leave out `recipe=`.")
    sources = several(sources)
    check_outputs(sources, output)
    studies = studies_among(sources)
    with ExitStack() as guards:
        for study in studies:
            guards.enter_context(guard_withdrawals(study))
        fitted, scores, before, people = _fit_and_score(
            sources, recipe, personalise, participant, relabel, folds, seed, effort, estimator
        )
        proto, info = build_model(fitted.info, fitted.heads, fitted.rows)
    path = Path(output or Path(studies[0].models if studies else "", f"motion-{info.model_id}.onnx"))
    for study in studies:
        study.record_use(path, people)
    write_bytes(path, proto.SerializeToString())
    return Trained(path, info.model_id, len(device_blob(path)), info.device_agreement, scores, before)


def _fit_and_score(
    sources: Sequence[Source],
    recipe: RecipeName,
    personalise: ModelRef | None,
    participant: str | None,
    relabel: Mapping[str, str] | None,
    folds: int,
    seed: int,
    effort: float,
    estimator: Any,
) -> tuple[Fitted, Scores, Scores | None, list[str]]:
    """The model, its scores, those of the model that it personalises, and whose data it was trained on."""
    seen = read_model(personalise)[1].training if personalise else {}
    fingerprints = set(seen.get("recordings", ()))
    base = Seen([read_model(personalise)[1]] if personalise else [])
    known_recordings: list[bool] = []
    known_wearers: list[bool] = []

    def recordings() -> Iterator[Recording]:
        for recording in labelled_recordings(sources, participant):
            known_recordings.append(base.recording(recording))
            known_wearers.append(base.wearer(recording))
            if recording.duration_s >= _LEAST_FINGERPRINTED_S or not from_data_set(recording):
                fingerprints.add(fingerprint(recording))
            yield recording

    with progress_row("Reading"):
        placements = to_placements(recordings(), relabel)
    if personalise:
        placements = with_positions_of(read_model(personalise)[1], placements)
    trainer = (
        PersonalRecipe(personalise, placements, seed)
        if personalise
        else new_recipe(recipe, placements, seed, effort, estimator)
    )
    held_out, splits = held_out_folds(placements, folds)
    if any(known_recordings):  # the old model has seen them, whichever fold they are in
        held_out = PARTLY_SEEN
    elif any(known_wearers) and held_out == UNSEEN_PEOPLE:
        held_out = UNSEEN_RECORDINGS
    splits = list(map(shortened, splits))
    fitted, table = fit_and_cross_validate(trainer, placements, splits)
    scores, before = scores_of(table, held_out), None
    if personalise:
        before = scores_of(
            replay(device_blob(personalise), [p for fold in splits for p in fold.test]), held_out
        )
    elif recipe == "default":
        fitted.info.settings |= {
            f"{k}_confidence": confidence_knots(table, k) for k in ("position", "activity")
        }

    fitted.info.training |= {
        "recipe": "personal" if personalise else recipe,
        "data_sets": sorted({placement.data_set for placement in placements} - {""}),
        "hours": round(sum(placement.samples for placement in placements) / RATE_HZ / 3600, 2),
        "participants": sorted({*participants(placements), *seen.get("participants", ())}),
        "recordings": sorted(fingerprints),
        "scores": asdict(scores),
    }
    return fitted, scores, before, list(participants(placements))
