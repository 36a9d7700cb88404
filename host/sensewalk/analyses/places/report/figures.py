"""Mosaics and strips of images, and the keys of the two alphabets."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from PIL import Image, ImageOps

from sensewalk.analyses.places.alphabet import Alphabet
from sensewalk.analyses.places.batches import in_batches
from sensewalk.analyses.places.catalogue import read_picture
from sensewalk.analyses.places.geography import Numbers
from sensewalk.analyses.places.personal_alphabet import PersonalAlphabet
from sensewalk.formats.media.photos import UnusableImageError
from sensewalk.recording import Floats
from sensewalk.report.figures import GREY, styled_figure

_MOSAIC_WIDTH_PX = 3840
_MOST_CELL_PX = 160
_STRIP_PX = 240
_STRIP_GAP, _STRIP_ROW = 0.04, 0.98  # in widths of a picture


def thumbnails(images: pd.DataFrame, size: tuple[int, int]) -> list[Image.Image]:
    """Each row's picture, cropped to fill `size`; grey if its file has gone."""

    def thumbnail(row: Any) -> Image.Image:
        try:
            return ImageOps.fit(read_picture(row, max(size)), size)
        except UnusableImageError:
            return Image.new("RGB", size, GREY)

    batches = in_batches(thumbnail, list(images.itertuples()), "Drawing images", 64)
    return [picture for batch in batches for _, picture in batch]


def mosaic(images: pd.DataFrame, alphabet: Alphabet) -> Image.Image:
    """Each cell's most typical image, laid like bricks to follow the hexagonal sheet."""
    side = alphabet.som.columns
    cell_px = min(_MOST_CELL_PX, _MOSAIC_WIDTH_PX // side)
    sheet = Image.new("RGB", (side * cell_px + cell_px // 2, side * cell_px), "white")
    exemplars = alphabet.exemplars()
    pictures = thumbnails(images.iloc[exemplars.to_numpy()], (cell_px, cell_px))
    for cell, picture in zip(exemplars.index, pictures, strict=True):
        left = round(alphabet.som.positions_[cell, 0] * cell_px)
        sheet.paste(picture, (left, (side - 1 - cell // side) * cell_px))
    return sheet


def mosaic_figure(sheet: Image.Image) -> Figure:
    with styled_figure(6.8, 7) as figure:
        axes = figure.subplots()
        axes.imshow(ImageOps.contain(sheet, (1050, 1050)), interpolation="none")
        axes.set_axis_off()
    return figure


def key_figure(alphabet: Alphabet, words: Numbers) -> Figure:
    """The sheet in the colours that the maps use."""
    side = alphabet.som.columns
    rows, columns = np.divmod(alphabet.cells, side)
    label = {"boxstyle": "circle,pad=0.2", "facecolor": "white", "linewidth": 0}
    with styled_figure(3.4, 3.4) as figure:
        axes = figure.subplots()
        colours = alphabet.colours(np.arange(side * side)).reshape(side, side, 3)
        axes.imshow(colours, origin="lower", interpolation="none")
        for word in np.unique(words):
            x, y = np.median(columns[words == word]), np.median(rows[words == word])
            axes.text(x, y, str(word + 1), ha="center", va="center", bbox=label)
        axes.set_axis_off()
    return figure


def strip_figure(images: pd.DataFrame, titles: Sequence[str], colours: Floats | None = None) -> Figure:
    """Images in rows, each under its title and, if given, over a bar of its colour."""
    across = 3 if len(images) <= 6 else 4
    rows = -(-len(images) // across)
    # In one panel, so that the whole of it shrinks to fit a phone.
    with styled_figure(7 * rows * _STRIP_ROW / across, 7) as figure:
        axes = figure.subplots()
        for at, picture in enumerate(thumbnails(images, (_STRIP_PX, _STRIP_PX * 3 // 4))):
            if colours is not None:
                bar = (0, picture.height - 16, picture.width, picture.height)
                picture.paste(tuple(int(255 * level) for level in colours[at]), bar)
            left, bottom = at % across * (1 + _STRIP_GAP), (at // across + 1) * _STRIP_ROW
            axes.imshow(picture, extent=(left, left + 1, bottom, bottom - 0.75), interpolation="none")
            axes.annotate(titles[at], (left, bottom - 0.75), (0, 3), textcoords="offset points")
        axes.set(xlim=(0, across * (1 + _STRIP_GAP)), ylim=(rows * _STRIP_ROW, 0))
        axes.set_axis_off()
    return figure


def probabilities_figure(alphabet: PersonalAlphabet) -> Figure:
    percent = 100 * alphabet.probabilities.T
    edges = np.arange(percent.shape[1] + 1) + 0.5, np.arange(len(percent) + 1) - 0.5
    with styled_figure(2.8, 7) as figure:
        axes = figure.subplots()
        cells = axes.pcolormesh(*edges, percent, cmap="cividis", vmin=0)
        axes.set_yticks(range(len(percent)), [f"{level:.3g}" for level in alphabet.levels])
        axes.set(xticks=alphabet.summary.index, xlabel="Character", ylabel="Rating")
        figure.colorbar(cells, label="Probability (%)")
    return figure
