"""The page of `places like`."""

import pandas as pd

from sensewalk.analyses.places.geography import SPOT_M
from sensewalk.analyses.places.report.figures import strip_figure
from sensewalk.analyses.places.report.listing import add_listing
from sensewalk.analyses.places.report.words import gone_files
from sensewalk.report.page import Page


def alike_page(example: pd.DataFrame, matches: pd.DataFrame, encoder: str) -> Page:
    name = example["file"].iloc[0]
    page = Page("More places like this one", name)
    page.finding(
        f"{matches['file'].iloc[0]}, in {matches['city'].iloc[0]}, looks most like {name}."
        if len(matches)
        else f"There is no other place to compare with {name}.",
        how_sure=["The similarity ranks the indexed images. Even the first may look quite different."],
        left_out=[
            f"Images within {SPOT_M} m of the example. Each other spot comes once.",
            *gone_files(matches),
        ],
    )
    page.section("The most similar places")
    titles = ["This one", *(f"{rank}: {value:.2f}" for rank, value in enumerate(matches["similarity"], 1))]
    figure = strip_figure(pd.concat([example, matches]), titles)
    page.figure(figure, "Rank, and similarity (at most 1).", name="similar_places")
    add_listing(page, matches, ["city", "similarity"], name="similar_places")
    page.methods([f"The similarity is the cosine of two images' vectors from the network {encoder}."])
    return page
