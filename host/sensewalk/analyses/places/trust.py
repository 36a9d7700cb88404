"""How far a person's model can be trusted in each city."""

import numpy as np
import pandas as pd

from sensewalk.analyses.places.catalogue import VIEWS
from sensewalk.analyses.places.encoder import Vectors
from sensewalk.analyses.places.images import Images
from sensewalk.analyses.places.model import PreferenceModel
from sensewalk.analyses.places.ratings import LEAST_RATINGS
from sensewalk.recording import Floats

LEAST_TO_TEST = 10  # held-out ratings in a city
UNLIKE_QUANTILE = 0.05
# A city's verdicts.
TESTED, POOR, UNTESTED, UNKNOWN = "tested", "poor", "untested", "unknown"

_ROWS_PER_PRODUCT = 2048


def city_trust(model: PreferenceModel, images: Images) -> pd.DataFrame:
    """By city: `trust`, `rated_images`, their mean `error` and `error_of_guessing`, and `unlike_percent`.

    The errors are of held-out predictions, and are missing where too few were made.
    """
    table = images.table[["city", "image"]].assign(unlike=_is_unlike(model, images))
    by_city = table.drop_duplicates(["city", "image"]).join(model.rated, on="image").groupby("city")
    errors = by_city[["error", "error_of_guessing"]].mean().where(by_city["error"].count() >= LEAST_TO_TEST)
    is_weak = all(score.is_weak and score.spearman is not None for score in model.scores.values())
    verdict = np.select(
        [is_weak | (errors["error"] >= errors["error_of_guessing"]), errors["error"].notna()],
        [POOR, TESTED],
        UNKNOWN if model.rated.empty else UNTESTED,
    )
    rated = by_city["rating"].count().astype("Int64").mask(np.full(len(errors), model.rated.empty))
    trust = pd.DataFrame({"trust": verdict, "rated_images": rated}).join(errors)
    return trust.assign(unlike_percent=100 * by_city["unlike"].mean())


def _is_unlike(model: PreferenceModel, images: Images) -> Floats:
    """1 where an image is further from all rated ones than nearly any rated one is from the others, else 0.

    The model has little to go on there. It is NaN for a view whose rated images are not in the index.
    """
    table, unlike = images.table, np.full(len(images), np.nan)
    is_rated = table["image"].isin(model.rated.index) & ~table["image"].duplicated()
    for view in VIEWS:
        of_view = (table["view"] == view).to_numpy()
        if len(rated := images.vectors[of_view & is_rated.to_numpy()]) >= LEAST_RATINGS:
            usual = np.quantile(_similarity(rated, rated, rank=2), UNLIKE_QUANTILE)  # the first is itself
            unlike[of_view] = _similarity(images.vectors[of_view], rated, rank=1) < usual
    return unlike


def _similarity(vectors: Vectors, rated: Vectors, rank: int) -> Floats:
    """Of each vector to its most similar rated one, or to its second."""
    blocks = (vectors[at : at + _ROWS_PER_PRODUCT] for at in range(0, len(vectors), _ROWS_PER_PRODUCT))
    return np.concatenate([np.partition(block @ rated.T, -rank)[:, -rank].copy() for block in blocks])
