"""The second alphabet of Cities of Indexes: images arranged by what one person would think of them.

The paper describes each image by its classifier's probability of each rating. Our model is a regressor, so
those probabilities come from a normal distribution around the predicted rating.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr

from sensewalk.analyses.places.geography import Numbers
from sensewalk.learning.som import SelfOrganizingMap
from sensewalk.recording import Floats

LEVELS = 5
_MOST_CHARACTERS = 12


@dataclass(frozen=True)
class PersonalAlphabet:
    levels: Floats  # evenly spaced ratings, over the whole scale
    characters: Numbers  # each image's, counted from 1 and from the least liked
    # By character: its mean `preference`, its number of `images`, and the `row` of its most typical one.
    summary: pd.DataFrame
    probabilities: Floats  # (characters, levels)


def rating_probabilities(predicted: Floats, error: float, levels: Floats) -> Floats:
    """(images, levels): the chance that each level is nearest to the rating, for a mean absolute `error`."""
    edges = np.concatenate([[-np.inf], (levels[:-1] + levels[1:]) / 2, [np.inf]])
    return np.asarray(np.diff(ndtr((edges - predicted[:, None]) / (error * np.sqrt(np.pi / 2))), axis=1))


def personal_alphabet(predicted: Floats, error: float, scale: list[float]) -> PersonalAlphabet:
    """A self-organising map of one row, since these distributions differ only in where they lie."""
    levels = np.linspace(scale[0], scale[1], LEVELS)
    probabilities = rating_probabilities(predicted, error, levels)
    som = SelfOrganizingMap(1, int(np.clip(len(predicted) // 2, 2, _MOST_CHARACTERS))).fit(probabilities)
    means = pd.Series(predicted).groupby(som.predict(probabilities)).transform("mean")
    characters = means.rank(method="dense").to_numpy(np.intp)
    summary = pd.DataFrame(
        {
            "preference": means.groupby(characters).first(),
            "images": means.groupby(characters).size(),
            "row": (means - predicted).abs().groupby(characters).idxmin(),
        }
    )
    by_character = pd.DataFrame(probabilities).groupby(characters).mean().to_numpy()
    return PersonalAlphabet(levels, characters, summary.rename_axis("character"), by_character)
