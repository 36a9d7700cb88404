"""The sentences of the page of `places map`: its finding, how far to trust it, and its methods."""

import pandas as pd

from sensewalk.analyses.places.geography import SPOT_M
from sensewalk.analyses.places.model import BLOCK_M, FOLDS, PreferenceModel, rating_text
from sensewalk.analyses.places.trust import LEAST_TO_TEST, POOR, TESTED, UNKNOWN, UNLIKE_QUANTILE, UNTESTED
from sensewalk.support.words import counted, some

_MANY_UNLIKE_PERCENT = 25


def finding(model: PreferenceModel, cities: pd.DataFrame, best: pd.DataFrame) -> str:
    """`cities` has their trust, with the most liked first. `best` has the places that stand out."""
    if all(score.is_weak for score in model.scores.values()):
        return "These ratings do not yet show which places you would like. Rate more images."
    if best.empty and model.rated.empty:  # so their mean is not known
        return "No mapped place is predicted to lie above the middle of your scale of ratings."
    if best.empty:
        return "No mapped place is predicted to please you more than the average image that you rated."
    place = best.iloc[0]
    text = (
        f"The place that you would probably like best is in {place['city']}, with a predicted rating of "
        f"{rating_text(place['preference'])} where yours ran from "
        f"{model.scale[0]:g} to {model.scale[1]:g}."
    )
    if cities.loc[place["city"], "trust"] != TESTED:
        text += " The model is not shown to work in that city."
    return text


def trust_in_all(cities: pd.DataFrame) -> str:
    openings = {
        TESTED: "It beat guessing on your ratings in",
        POOR: "It is not to be relied on in",
        UNTESTED: "It is untested, for lack of ratings, in",
        UNKNOWN: "Train it again to see how far to trust it in",
    }
    groups = {verdict: list(cities.index[cities["trust"] == verdict]) for verdict in openings}
    return " ".join(f"{openings[verdict]} {some(names)}." for verdict, names in groups.items() if names)


def trust_in(city: "pd.Series[float]") -> str:
    """From the city's row of `city_trust`."""
    if pd.isna(city["rated_images"]):
        return (
            "This model does not record which images were rated. Train it again to see how far to trust it."
        )
    rated = int(city["rated_images"])
    if pd.notna(city["error"]):
        text = (
            f"You rated {counted(rated, 'image')} here. Held out, their predictions were off by "
            f"{rating_text(city['error'])} on average, and always guessing the mean by "
            f"{rating_text(city['error_of_guessing'])}."
        )
    elif rated:
        text = f"You rated only {counted(rated, 'image')} here, which is too few to test this map."
    else:
        text = "You rated no image of this city, so this map is untested."
    if city["unlike_percent"] >= _MANY_UNLIKE_PERCENT:
        text += (
            f" {city['unlike_percent']:.0f}% of the images here look unlike any that you rated, so their "
            "predictions say little."
        )
    return text + " Do not rely on this map." * (str(city["trust"]) == POOR)


def methods(model: PreferenceModel) -> list[str]:
    return [
        f"Each image was described by the network {model.encoder}. For each view, street or aerial, a "
        f"regression model (a head) learnt the ratings from these vectors. It was scored by {FOLDS}-fold "
        f"cross-validation, with all images of one {BLOCK_M} m square in the same fold. Under that design, "
        "random ratings tend to give a negative Spearman's correlation, so the mean absolute error is also "
        "compared with that of always guessing the mean.",
        f"A place is an aerial tile with the photos in it, or else a spot of {SPOT_M} m with photos. Its "
        "prediction is the mean over its images.",
        f"A city counts as tested if at least {LEAST_TO_TEST} of its images were rated and held out, and "
        "their error was below that of guessing. This is a comparison, not a significance test. An image "
        "counts as unlike the rated ones if it is less similar to the nearest of them than "
        f"{1 - UNLIKE_QUANTILE:.0%} of them are to their own nearest.",
    ]
