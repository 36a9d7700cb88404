"""The page of `places map`."""

from typing import TYPE_CHECKING

import pandas as pd

from sensewalk.analyses.places.model import PreferenceModel, rating_text, untrained_sentence
from sensewalk.analyses.places.personal_alphabet import personal_alphabet
from sensewalk.analyses.places.report import preference_words as words
from sensewalk.analyses.places.report.city_figure import DOTS, imagery_figure, preference_figure
from sensewalk.analyses.places.report.figures import probabilities_figure, strip_figure
from sensewalk.analyses.places.report.listing import add_listing
from sensewalk.analyses.places.report.words import PAPER, left_out
from sensewalk.analyses.places.trust import TESTED
from sensewalk.report.file_names import file_stems
from sensewalk.report.page import Page
from sensewalk.support.progress import progress_row

if TYPE_CHECKING:  # needs the geo extra, which a map without buildings does not
    from sensewalk.geo.city_map import CityMap

_SHOWN = 6


@progress_row("Drawing the maps")
def preference_page(
    name: str,
    model: PreferenceModel,
    places: pd.DataFrame,
    images: pd.DataFrame,
    cities: pd.DataFrame,
    buildings: "CityMap | None",
) -> Page:
    """`places` and `cities` run from most to least liked, and `images` has each one's `preference`."""
    page = Page("Which places will you like?", f"Predicted by {name}")
    # A place stands out only on the right side of the person's mean, and if their own rating of it agrees.
    ratings = images["image"].map(model.rated["rating"]).loc[places["row"]].set_axis(places.index)
    above, rated_above = places["preference"] - model.mean_rating, ratings - model.mean_rating
    places = places.assign(
        your_rating=ratings,
        is_liked=(above > 0) & ~(rated_above < 0),
        is_disliked=(above < 0) & ~(rated_above > 0),
    )
    untrained = int(places["basis"].str.endswith("(untrained)").sum())
    page.finding(
        words.finding(model, cities, places[places["is_liked"]]),
        how_sure=[
            *(score.sentence(view) for view, score in model.scores.items()),
            words.trust_in_all(cities),
            *[untrained_sentence(untrained)] * bool(untrained),
        ],
        left_out=left_out(images),
    )
    for city, stem in file_stems("", cities.index).items():
        rows, trust = places[places["city"] == city], cities.loc[city]
        page.section(city)
        (page.paragraph if trust["trust"] == TESTED else page.callout)(words.trust_in(trust))
        _add_map(page, stem, model, rows, images, f"{city}: {trust['trust']}", buildings)
        _add_extremes(page, stem, rows, images)
    page.section("The cities compared")
    page.table(
        cities.reset_index(),
        "Predictions and errors are on the scale of your ratings. 'Unlike' is the share of a city's images "
        "that look unlike any that you rated. Cities whose means differ by less than the error may be "
        "equally liked.",
        name="cities",
    )
    page.methods(words.methods(model))
    _add_personal_alphabet(page, model, images)
    return page


def _add_map(
    page: Page,
    stem: str,
    model: PreferenceModel,
    places: pd.DataFrame,
    images: pd.DataFrame,
    title: str,
    buildings: "CityMap | None",
) -> None:
    tiles = images.loc[places["tile_row"].dropna()]
    numbered = places.index[places["is_liked"]][:_SHOWN]
    page.figure(
        preference_figure(places, model.full_scale, title, buildings, numbered),
        "A square is an aerial tile, combined with any photos in it. " * bool(len(tiles))
        + DOTS * (len(tiles) < len(places))
        + "Numbers mark the most liked. " * bool(len(numbered))
        + "The colours span the whole scale of ratings, in every city. North is up.",
        name=f"preference_map_{stem}",
    )
    if figure := imagery_figure(places, tiles):
        page.figure(figure, "The same area from above.", name=f"imagery_{stem}")


def _add_extremes(page: Page, stem: str, places: pd.DataFrame, images: pd.DataFrame) -> None:
    best, worst = places[places["is_liked"]].head(_SHOWN), places[places["is_disliked"]].tail(_SHOWN)
    page.subsection("Most liked")
    if best.empty:
        page.paragraph("No place here stands out as one that you would like.")
    else:
        titles = [f"{rank}: {rating_text(value)}" for rank, value in enumerate(best["preference"], 1)]
        caption = "The most liked places: rank and predicted rating."
        page.figure(strip_figure(images.loc[best["row"]], titles), caption, name=f"most_liked_{stem}")
        add_listing(
            page,
            best,
            ["preference", "your_rating", "basis"],
            name=f"most_liked_{stem}",
            folded="Where they are",
        )
    if len(worst):
        page.subsection("Least liked")
        titles = [rating_text(value) for value in worst["preference"]]
        caption = "The least liked places, with their predicted ratings."
        page.figure(strip_figure(images.loc[worst["row"]], titles), caption, name=f"least_liked_{stem}")


def _add_personal_alphabet(page: Page, model: PreferenceModel, images: pd.DataFrame) -> None:
    alphabet = personal_alphabet(images["preference"].to_numpy(), model.typical_error, model.full_scale)
    summary = alphabet.summary
    page.replication(PAPER)
    page.paragraph(
        "That work has two alphabets. The first groups images by how they look, and has a report of its "
        "own. This is the second, which groups them by how you would probably rate them. "
        "Each group is called a character, and the characters are numbered from the least to the most liked."
    )
    titles = [f"{character}: {rating_text(value)}" for character, value in summary["preference"].items()]
    page.figure(
        strip_figure(images.iloc[summary["row"].to_numpy()], titles),
        "Your alphabet of preference: each character's number, mean predicted rating and typical image.",
        name="personal_alphabet",
    )
    page.figure(
        probabilities_figure(alphabet),
        "How likely each rating is for the images of each character. The source takes this from a "
        "classifier. Here it is a normal distribution around the prediction, with the model's held-out "
        "error. A self-organising map of one row groups these distributions into characters.",
        name="personal_alphabet_probabilities",
    )
    percent = 100 * pd.crosstab(images["city"], alphabet.characters, normalize="index").rename_axis(
        columns=None
    )
    page.table(
        percent.round().reset_index(),
        "The share of each city's images in each character, in percent.",
        name="personal_alphabet_by_city",
        saved=percent.rename(columns="character_{}_percent".format).reset_index(),
    )
    columns = ["file", "city", "view", "lon", "lat", "preference"]
    page.attach("personal_alphabet_by_image", images[columns].assign(character=alphabet.characters))
