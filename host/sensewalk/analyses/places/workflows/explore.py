"""`places alphabet` and `places like`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from sensewalk.analyses.places.alphabet import LEAST_IMAGES, build_alphabet
from sensewalk.analyses.places.catalogue import VIEWS, Source, View, scan
from sensewalk.analyses.places.encoder import Encoder
from sensewalk.analyses.places.geography import SPOT_M, grid_cells, on_sphere_m
from sensewalk.analyses.places.images import Images, embed
from sensewalk.analyses.places.index import Index
from sensewalk.analyses.places.workflows.index import check_files
from sensewalk.analyses.places.workflows.outputs import beside, page_path
from sensewalk.analyses.places.workflows.study import buildings, guarded, public_images
from sensewalk.errors import InputError
from sensewalk.formats.output import check_table_path, write_table
from sensewalk.formats.tables.photo_tables import match_files
from sensewalk.support.arguments import OneOrMore, several
from sensewalk.support.files import StrPath
from sensewalk.support.outputs import check_outputs, files_folder
from sensewalk.support.progress import log
from sensewalk.support.results import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class AlphabetResult(Result):
    page: Path
    table_path: Path
    mosaics: list[Path]
    table: pd.DataFrame  #: file, city, view, lon, lat, character, word, colour

    def plot(self) -> "Figure":
        """Draw how many of each city's images belong to each word, which is a group of similar images."""
        from sensewalk.report.plots import bars

        return bars(pd.crosstab([self.table["view"], self.table["word"]], self.table["city"]), "Images")


def alphabet(
    *, study: StrPath = ".", size: int | None = None, words: int = 10, output: StrPath | None = None
) -> AlphabetResult:
    """Sort the indexed images into characters and words of similar places, and write a page.

    Parameters
    ----------
    study : path or Study
        The study's folder. The default is the current one.
    size : int, optional
        The side of the self-organising map, in characters. The default depends on the number of images.
    words : int
        How many groups of characters to form.
    output : path, optional
        The HTML file to write. The default is in `reports/`.

    Returns
    -------
    AlphabetResult
        The `page`, and a `table` of each image's character and word, which `plot()` counts.

    Examples
    --------
    >>> len(sw.places.alphabet(study="river", words=3).table)
    30
    """
    path = page_path(output, study, "alphabet")
    table_path = beside(path, ".csv", "file,city,view,lon,lat,character,")
    with guarded(study, path, table_path):
        return _write_alphabet(study, size, words, path, table_path)


def _write_alphabet(
    study: StrPath, size: int | None, words: int, path: Path, table_path: Path
) -> AlphabetResult:
    from matplotlib.colors import to_hex

    from sensewalk.analyses.places.report.alphabet_page import ViewAlphabet, alphabet_page

    everything = public_images(study)
    check_files(everything)
    counts = everything.table["view"].value_counts()
    tables, parts = [], []
    for view in (view for view in VIEWS if view in counts):
        if counts[view] < LEAST_IMAGES <= counts.max():
            log.warning("The %d %s images are too few for an alphabet of their own.", counts[view], view)
            continue
        images = everything.of_view(view)
        letters = build_alphabet(images.vectors, size)
        parts.append(ViewAlphabet(view, images.table, letters, *letters.words(words)))
        tables.append(
            images.table[["file", "city", "view", "lon", "lat"]].assign(
                character=letters.cells,
                word=parts[-1].words + 1,
                colour=[to_hex(colour) for colour in letters.colours(letters.cells).tolist()],
            )
        )
    table = pd.concat(tables, ignore_index=True)
    page = alphabet_page(parts, everything.table, everything.encoder, buildings(study))
    write_table(table, table_path)
    page.write(path, with_files=True)
    mosaics = [files_folder(path) / f"{part.view}.jpg" for part in parts]
    return AlphabetResult(path, table_path, mosaics, table)


def like(
    image: StrPath,
    *,
    study: StrPath = ".",
    count: int = 11,
    cities: OneOrMore[str] = (),
    view: View | None = None,
    output: StrPath | None = None,
) -> pd.DataFrame:
    """Find the indexed places that look most like an image.

    Each spot comes once, and the image's own is left out.

    Parameters
    ----------
    image : path
        Any image file, or the name of one in the index.
    study : path or Study
        The study's folder. The default is the current one.
    count : int
        How many places to give.
    cities : str or list of str
        Use only these cities of the index. The default is all of them.
    view : {"street", "aerial"}, optional
        Use only images of this view.
    output : path, optional
        A table or an HTML page to write.

    Returns
    -------
    DataFrame
        `file`, `similarity`, `city`, `view`, `lon`, `lat` and `path`, with the most similar first.

    Examples
    --------
    >>> len(sw.places.like("29.jpg", study="river", count=3))
    3
    """
    is_page = Path(output or "").suffix.lower() in (".html", ".htm")
    if output and not is_page:
        check_table_path(output)
    check_outputs([image, Index(study).path], output)
    with guarded(study, output):
        indexed = public_images(study)
        example = _example(str(image), indexed)
        matches = _matches(example, indexed, count, several(cities), view)
        table = matches[["file", "similarity", "city", "view", "lon", "lat", "path"]]
        if output and is_page:
            from sensewalk.analyses.places.report.alike_page import alike_page

            check_files(indexed)
            alike_page(example.table, matches, indexed.encoder).write(output, with_files=True)
        elif output:
            write_table(table, output)
    return table


def _matches(
    example: Images, indexed: Images, count: int, cities: list[str], view: View | None
) -> pd.DataFrame:
    own = example.table.iloc[0]
    pool = indexed.of_cities(cities)
    pool = pool.of_view(view or (own["view"] if (pool.table["view"] == own["view"]).any() else None))
    offsets_m = on_sphere_m(pool.table["lon"], pool.table["lat"]) - on_sphere_m(own["lon"], own["lat"])
    is_here = (pool.table["image"] == own["image"]) | (np.linalg.norm(offsets_m, axis=1) < SPOT_M)
    ranked = pool.table.assign(
        similarity=(pool.vectors @ example.vectors[0]).astype(float), spot=grid_cells(pool.table, SPOT_M)
    )[~is_here].sort_values("similarity", ascending=False)
    return ranked.drop_duplicates("spot").head(count).reset_index(drop=True)


def _example(name: str, indexed: Images) -> Images:
    if Path(name).is_file():
        table, skipped = scan([Source(name)])
        if len(table) > 1:
            raise InputError(f"{name} has many tiles. Name one as the map does, such as {table['file'][0]}.")
        known = np.flatnonzero(indexed.table["image"] == table["image"][0])
        if not len(known):
            encoder = Encoder(indexed.encoder)
            if encoder.features != indexed.features:
                raise InputError(f"{indexed.encoder} has changed. Run `sensewalk places index` again.")
            return embed(table, skipped, encoder)
        row = known[0]
    else:
        row = match_files(pd.Series([name]), indexed.table).iloc[0]
        if row < 0:
            raise InputError(f"{name} is neither a file nor the name of an indexed image.")
    return indexed.where(indexed.table.index == row)
