"""The page of `places alphabet`."""

from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from sensewalk.analyses.places.alphabet import Alphabet
from sensewalk.analyses.places.geography import Numbers
from sensewalk.analyses.places.report.city_figure import DOTS, city_figure, imagery_figure
from sensewalk.analyses.places.report.figures import key_figure, mosaic, mosaic_figure, strip_figure
from sensewalk.analyses.places.report.words import PAPER, left_out
from sensewalk.report.file_names import file_stems
from sensewalk.report.page import Page
from sensewalk.support.words import counted

if TYPE_CHECKING:  # needs the geo extra, which a map without buildings does not
    from sensewalk.geo.city_map import CityMap

_MOST_PAIRS = 10


@dataclass(frozen=True)
class ViewAlphabet:
    """The images of one view, street or aerial, with their characters and words."""

    view: str
    images: pd.DataFrame
    alphabet: Alphabet
    words: Numbers  # each image's, from 0
    typical: "pd.Series[int]"  # by word, its most typical image

    @property
    def shares(self) -> pd.DataFrame:
        """Cities by words, which count from 1."""
        return pd.crosstab(self.images["city"], self.words + 1, normalize="index")

    @property
    def overlaps(self) -> pd.DataFrame:
        """The pairs of cities, with the most alike first."""
        shares = self.shares
        pairs = [
            (first, second, 100 * np.minimum(shares.loc[first], shares.loc[second]).sum())
            for first, second in combinations(shares.index, 2)
        ]
        table = pd.DataFrame(pairs, columns=["city", "other_city", "overlap_percent"])
        return table.sort_values("overlap_percent", ascending=False)


def alphabet_page(
    parts: list[ViewAlphabet], images: pd.DataFrame, encoder: str, buildings: "CityMap | None"
) -> Page:
    """`images` also has those of a view that was too small for an alphabet."""
    page = Page(
        "What kinds of place are there?",
        "Images that look alike share a cell of a sheet, which is called a character. A word is a group of "
        "neighbouring characters: one kind of place.",
    )
    too_few = len(images) - sum(len(part.images) for part in parts)
    page.finding(
        _finding(max(parts, key=lambda part: len(part.images))),
        how_sure=[
            "This describes the images, and tests nothing. The number of words was set in advance, not "
            "found. Weather, light and the camera can also separate images."
        ],
        left_out=left_out(images)
        + [f"Too few for an alphabet of their view: {counted(too_few, 'image')}."] * bool(too_few),
    )
    for part in parts:
        _add_words(page, part)
        _add_cities(page, part, buildings)
    page.methods(
        [
            f"Each image was described by the network {encoder}. The vectors of each view were reduced by "
            "principal components and then by t-SNE to two dimensions, on which a hexagonal self-organising "
            "map was trained. Its cells are the characters. k-means grouped them into words, and weighted "
            "each cell by its number of images. The overlap of two cities is the sum, over the words, of "
            "the smaller of their two shares."
        ]
    )
    page.replication(PAPER)
    for part in parts:
        _add_sheet(page, part)
    return page


def _finding(part: ViewAlphabet) -> str:
    text = (
        f"The {len(part.images):,} {part.view} images were sorted into "
        f"{counted(len(part.typical), 'kind')} of place, and the commonest holds "
        f"{np.mean(part.words == 0):.0%} of them."
    )
    if part.overlaps.empty:
        return text
    first, second, overlap = part.overlaps.iloc[0]
    if not overlap:
        return f"{text} No two cities share a kind."
    most = ", more than any other pair" * (len(part.overlaps) > 1)
    return f"{text} {first} and {second} overlap by {overlap:.0f}% in their mix of kinds{most}."


def _add_words(page: Page, part: ViewAlphabet) -> None:
    rows, colours = part.typical.to_numpy(), part.alphabet.colours(part.alphabet.cells)
    page.section(f"The {part.view} words")
    page.figure(
        strip_figure(part.images.iloc[rows], [f"Word {at + 1}" for at in part.typical.index], colours[rows]),
        "The most typical image of each word, over its colour.",
        name=f"{part.view}_words",
    )
    percent = (100 * part.shares).rename_axis(columns=None)
    page.table(
        percent.round().reset_index(),
        "The share of each city's images in each word, in percent.",
        name=f"{part.view}_words_by_city",
        saved=percent.rename(columns="word_{}_percent".format).reset_index(),
    )
    if len(overlaps := part.overlaps):
        caption = "The cities whose mix of words is most alike."
        page.table(overlaps[:_MOST_PAIRS].round(), caption, name=f"{part.view}_city_overlap", saved=overlaps)


def _add_cities(page: Page, part: ViewAlphabet, buildings: "CityMap | None") -> None:
    colours = part.alphabet.colours(part.alphabet.cells)
    placed = part.images.assign(word=part.words).dropna(subset="lon").sort_values("word", kind="stable")
    stems = file_stems("", placed["city"].unique())
    for city, rows in placed.groupby("city"):
        page.subsection(str(city))
        page.figure(
            city_figure(rows, colours[rows.index], buildings),
            f"{counted(len(rows), f'{part.view} image')}, each in the colour of its character. "
            f"{DOTS * bool(rows['west'].isna().any())}North is up.",
            name=f"{part.view}_map_{stems[str(city)]}",
        )
        if figure := imagery_figure(rows, rows[rows["west"].notna()]):
            page.figure(figure, "The same area from above.", name=f"{part.view}_imagery_{stems[str(city)]}")


def _add_sheet(page: Page, part: ViewAlphabet) -> None:
    sheet, side = mosaic(part.images, part.alphabet), part.alphabet.som.columns
    page.attach_file(f"{part.view}.jpg", partial(sheet.save, quality=88))
    page.subsection(f"The {part.view} alphabet")
    page.figure(
        mosaic_figure(sheet),
        f"{len(part.images):,} images on a sheet of {side} × {side} characters. Each cell shows its most "
        f"typical image, and is white if it has none. {part.view}.jpg has the sheet at full size.",
        name=f"{part.view}_alphabet",
    )
    page.figure(
        key_figure(part.alphabet, part.words),
        "The same sheet in the colours of the maps, with the number of each word.",
        name=f"{part.view}_alphabet_colours",
    )
