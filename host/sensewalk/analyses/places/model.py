"""A personal model: a head for street photos and a head for aerial views, on one encoder's vectors."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import spearmanr
from sklearn.base import clone

from sensewalk.analyses.places.catalogue import VIEWS
from sensewalk.analyses.places.encoder import Vectors
from sensewalk.analyses.places.geography import Numbers, grid_cells, tile_of_photos
from sensewalk.analyses.places.images import Images
from sensewalk.analyses.places.rating_session import SCALE
from sensewalk.analyses.places.ratings import (
    LEAST_RATINGS,
    check_learnable,
    command,
    in_any_case,
    ratings_digest,
    ratings_path,
)
from sensewalk.analyses.places.regression import KernelRegressor, register_converter
from sensewalk.errors import ModelError
from sensewalk.learning.own_estimator import own_estimator
from sensewalk.recording import Floats
from sensewalk.support.files import StrPath
from sensewalk.support.progress import log
from sensewalk_edge.runtime.onnx_model import ModelInfo, OnnxModel

Predictor = Callable[[Vectors], Floats]

_NAME = "places"
FOLDS = 5
_WEAK_SPEARMAN = 0.3
_LEAST_TO_SCORE = 15
BLOCK_M = 100  # images in one such square go into the same fold, since they may show the same scene
_ROWS_PER_RUN = 4096
_ERRORS = ["error", "error_of_guessing"]


@dataclass(frozen=True)
class HeadScore:
    examples: int
    rated: int  # the other examples are tiles that took the values of the photos in them
    spearman: float | None  # cross-validated; None with too few examples to say
    # The mean absolute error when held out, and that of always guessing the others' mean.
    error: float | None = None
    error_of_guessing: float | None = None

    @property
    def is_weak(self) -> bool:
        return self.spearman is None or not self.spearman >= _WEAK_SPEARMAN

    def sentence(self, view: str) -> str:
        learnt = f"The model learnt from {self.examples:,} {view} images"
        if self.rated < self.examples:
            learnt += (
                f" ({self.examples - self.rated:,} of them were not rated, but took the ratings of the "
                "photos inside them)"
            )
        if self.spearman is None:
            return f"{learnt}, too few or too close together to tell how well it predicts."
        advice = " That is weak: rate more images before relying on it." if self.is_weak else ""
        held_out = f"On held-out images, Spearman's correlation is {self.spearman:.2f}"
        if self.error is not None:
            held_out += (
                f", and a prediction is off by {rating_text(self.error)} on average, where always guessing "
                f"the mean is off by {rating_text(self.error_of_guessing or 0)}"
            )
        return f"{learnt}. {held_out}.{advice}"


@dataclass(frozen=True)
class _Examples:
    vectors: Vectors
    targets: Floats
    blocks: Numbers
    rated: int
    images: "pd.Series[str]"  # their IDs

    def can_teach(self) -> bool:
        return len(self.targets) >= LEAST_RATINGS and bool(np.ptp(self.targets))

    def fit(self, regressor: Any) -> Any:
        return clone(regressor).fit(self.vectors, self.targets)

    def validate(self, regressor: Any) -> tuple[HeadScore, pd.DataFrame]:
        """The score and, by image, the held-out `error` and `error_of_guessing`, if there are enough."""
        blocks = self.blocks
        errors = pd.DataFrame(np.nan, pd.Index(self.images), _ERRORS)
        if len(blocks) < _LEAST_TO_SCORE or blocks.max() + 1 < FOLDS:
            return HeadScore(len(blocks), self.rated, None), errors
        folds = np.random.default_rng(0).permutation(blocks.max() + 1)[blocks] % FOLDS
        predicted, guessed = np.empty((2, len(folds)))
        for held in (folds == fold for fold in range(FOLDS)):
            fitted = clone(regressor).fit(self.vectors[~held], self.targets[~held])
            predicted[held] = fitted.predict(self.vectors[held])
            guessed[held] = self.targets[~held].mean()
        errors[_ERRORS] = np.abs(np.transpose([predicted, guessed]) - self.targets[:, None])
        spearman = float(spearmanr(predicted, self.targets).statistic)
        return HeadScore(len(blocks), self.rated, spearman, *errors.mean().tolist()), errors


def model_path(study: StrPath, person: str) -> Path:
    return in_any_case(Path(study, "models", f"places-{person}.onnx"))


def train_model(
    images: Images,
    ratings: "pd.Series[float]",
    path: StrPath,
    source: str,
    learnt_from: str = "",
    estimator: Any = None,
) -> dict[str, HeadScore]:
    """Fit a head for each view that `ratings` (by image) can train, and write the model.

    `learnt_from` is the `ratings_digest` of a person's own file, if the ratings are from there.
    """
    from sensewalk.learning.export import Head, export_model

    regressor = KernelRegressor() if estimator is None else own_estimator(estimator, "regressor")
    images = images.distinct()
    rated = images.table["image"].map(ratings).to_numpy(float)
    check_learnable(rated[np.isfinite(rated)], source)
    examples = {"street": _examples(images, "street", rated, rated)}
    heads = {"street": examples["street"].fit(regressor)} if examples["street"].can_teach() else {}
    examples["aerial"] = _aerial_examples(images, rated, heads["street"].predict if heads else None)
    if examples["aerial"].can_teach():
        heads["aerial"] = examples["aerial"].fit(regressor)
    if not heads:
        raise ModelError(
            f"{source} needs {LEAST_RATINGS} ratings of one view (street or aerial), and they must not all "
            "be equal."
        )

    validated = {view: examples[view].validate(regressor) for view in heads}
    scores = {view: score for view, (score, _) in validated.items()}
    by_image = pd.DataFrame({"rating": rated}, images.table["image"]).dropna()
    by_image = by_image.join(pd.concat(errors for _, errors in validated.values()))
    info = ModelInfo(
        name=_NAME,
        features=images.features,
        feature_names=[f"e{at}" for at in range(images.vectors.shape[1])],
        settings={"encoder": images.encoder, "scale": [float(np.nanmin(rated)), float(np.nanmax(rated))]},
        training={
            "scores": {view: vars(score) for view, score in scores.items()},
            "learnt_from": learnt_from,
            "rated": json.loads(by_image.to_json(orient="index", double_precision=6)),
        },
    )
    register_converter()
    checked = np.concatenate([examples[view].vectors[:500] for view in heads])
    export_model(path, info, {view: Head(heads[view], labels=["preference"]) for view in heads}, checked)
    return scores


class PreferenceModel:
    def __init__(self, path: StrPath) -> None:
        self._onnx = OnnxModel(path)
        info = self._onnx.info
        if info.name != _NAME:
            raise ModelError(f"{path} is a {info.name} model. Make one with `sensewalk places train`.")
        self.path = path
        self.encoder: str = info.settings["encoder"]
        self.scale: list[float] = info.settings["scale"]  # the person's lowest and highest rating
        self.scores = {view: HeadScore(**score) for view, score in info.training["scores"].items()}
        self.learnt_from: str | None = info.training.get("learnt_from")  # version 0.1.0 did not note it
        # By image: its `rating`, and the errors when it was held out. Empty for a model of version 0.1.0.
        self.rated = pd.DataFrame.from_dict(info.training.get("rated", {}), "index", float)
        self.rated = self.rated.reindex(index=self.rated.index.astype(str), columns=["rating", *_ERRORS])
        self._heads: dict[str, Predictor] = {view: partial(self._run, view) for view in self.scores}

    @property
    def full_scale(self) -> list[float]:
        """That of the rating page, even if the person used only a part of it. A table states none."""
        ends = [*self.scale, *((SCALE[0], SCALE[-1]) if self.learnt_from else ())]
        return [min(ends), max(ends)]

    @property
    def mean_rating(self) -> float:
        return float(self.rated["rating"].mean() if len(self.rated) else np.mean(self.scale))

    @property
    def typical_error(self) -> float:
        """The first head's. If it was not measured, that of guessing evenly spread ratings."""
        return next(iter(self.scores.values())).error or (self.scale[1] - self.scale[0]) / 4

    def check_features(self, features: str, encoder: str) -> None:
        if features != self._onnx.info.features:
            raise ModelError(
                f"{self.path} was trained on the vectors of {self.encoder}, and these weights of {encoder} "
                "give others. Use the same weights with `encoder=`, or train the model again."
            )

    def learn_aerial(self, images: Images) -> None:
        """If the model has no aerial head, fit one for now on those of these tiles that hold photos."""
        self.check_features(images.features, images.encoder)
        if "aerial" not in self._heads:
            examples = _aerial_examples(images, np.full(len(images), np.nan), self._heads["street"])
            if examples.can_teach():
                self._heads["aerial"] = examples.fit(KernelRegressor()).predict
                self.scores["aerial"] = examples.validate(KernelRegressor())[0]

    def predict(self, images: Images) -> pd.DataFrame:
        """Each image's `preference`, and the `head` that gave it: the other view's, if its own has none."""
        self.learn_aerial(images)
        heads = self._heads
        result = pd.DataFrame({"preference": np.nan, "head": ""}, images.table.index)
        for view in VIEWS:
            if (rows := (images.table["view"] == view).to_numpy()).any():
                head = view if view in heads else next(iter(heads))
                result.loc[rows, "preference"] = heads[head](images.vectors[rows]).astype(float)
                result.loc[rows, "head"] = head
        if untrained := int((result["head"] != images.table["view"]).sum()):
            log.warning("%s", untrained_sentence(untrained))
        return result

    def _run(self, head: str, vectors: Vectors) -> Floats:
        blocks = (vectors[at : at + _ROWS_PER_RUN] for at in range(0, len(vectors), _ROWS_PER_RUN))
        return np.concatenate([self._onnx.probabilities(head, block)[:, 0] for block in blocks])


def check_up_to_date(path: StrPath) -> None:
    """Refuse a person's own model if they have rated more, or corrected a rating, since it was trained.

    It is known by lying at `model_path`, so a copy that is kept elsewhere stays usable.
    """
    model = Path(path).absolute()
    if not (model.parent.name == "models" and model.name.startswith("places-") and model.exists()):
        return
    person = model.stem.removeprefix("places-")
    if not (ratings := ratings_path(model.parents[1], person)).exists():
        return
    learnt_from, remedy = PreferenceModel(model).learnt_from, f"Run `{command('train', person)}`."
    if learnt_from and learnt_from != ratings_digest(ratings):
        raise ModelError(f"The ratings of {person} have changed since {model} was trained. {remedy}")
    if learnt_from is None and ratings.stat().st_mtime > model.stat().st_mtime:
        log.warning("%s is older than the ratings of %s. %s", model, person, remedy)


def rating_text(value: float) -> str:
    """With at least two digits, on a scale of any size."""
    return f"{value:.1f}" if abs(value) >= 1 else f"{value:#.2g}"


def untrained_sentence(count: int) -> str:
    return (
        f"{count:,} predictions are for a view, street or aerial, on which the model was not trained, so "
        "they are a rough guess. Rate some images of that view, or add photos that lie inside the aerial "
        "tiles."
    )


def _examples(images: Images, view: str, targets: Floats, rated: Floats) -> _Examples:
    rows = (images.table["view"] == view).to_numpy() & np.isfinite(targets)
    return _Examples(
        images.vectors[rows],
        targets[rows],
        grid_cells(images.table[rows], BLOCK_M),
        int(np.isfinite(rated[rows]).sum()),
        images.table["image"][rows],
    )


def _aerial_examples(images: Images, rated: Floats, street_head: Predictor | None) -> _Examples:
    """Tiles take their own rating, or else the mean of the photos in them: as rated, or as predicted."""
    tiles = tile_of_photos(images.table)
    inside = tiles >= 0
    values = pd.Series(rated[inside])
    if street_head and inside.any():
        values = values.fillna(pd.Series(street_head(images.vectors[inside])))
    from_photos = values.groupby(tiles[inside]).mean().reindex(range(len(images))).to_numpy()
    return _examples(images, "aerial", np.where(np.isfinite(rated), rated, from_photos), rated)
