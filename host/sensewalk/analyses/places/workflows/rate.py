"""`places rate` and `places pick`."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path

import pandas as pd

from sensewalk.analyses.places.active_learning import Method, choose
from sensewalk.analyses.places.catalogue import Source, View, scan
from sensewalk.analyses.places.encoder import Encoder
from sensewalk.analyses.places.images import embed
from sensewalk.analyses.places.rating_server import RatingServer, rating_app
from sensewalk.analyses.places.rating_session import RatingSession
from sensewalk.analyses.places.ratings import open_log, ratings_path
from sensewalk.analyses.places.workflows.index import check_files, warn_of_skipped
from sensewalk.analyses.places.workflows.study import check_taking_part, guarded, public_images
from sensewalk.errors import InputError
from sensewalk.formats.output import check_table_path, write_table
from sensewalk.support.arguments import OneOrMore, several
from sensewalk.support.files import StrPath
from sensewalk.support.web import serving


@contextmanager
def rating_page(
    person: str,
    *,
    study: StrPath = ".",
    count: int = 60,
    method: Method = "active",
    view: View | None = None,
    cities: OneOrMore[str] = (),
    port: int = 0,
    phone: bool = False,
    phone_address: str | None = None,
) -> Iterator[RatingServer]:
    """Serve a page on this computer on which a person rates images, while a `with` block runs.

    Parameters
    ----------
    person : str
        Who rates.
    study : path or Study
        The study's folder. The default is the current one.
    count : int
        How many images to ask about.
    method : {"active", "alphabet"}
        "active" takes those whose ratings would tell a model most, and "alphabet" typical ones from a
        self-organising map.
    view : {"street", "aerial"}, optional
        Use only images of this view.
    cities : str or list of str
        Use only these cities of the index. The default is all of them.
    port : int
        The port to serve on. With 0, a free one is taken.
    phone : bool
        Also serve a phone on the same network.
    phone_address : str, optional
        The same, on this address of the computer. It is needed if the computer is on several networks.

    Yields
    ------
    RatingServer
        Open its `url` in a browser, or its `phone_url` on the phone.

    Examples
    --------
    >>> with sw.places.rating_page("P01", study="river") as server:  # doctest: +SKIP
    ...     input(f"Rate at {server.url}, and then press Enter.")
    """
    path = ratings_path(study, person)
    check_taking_part(study, person)
    images = public_images(study).of_cities(several(cities)).of_view(view)
    check_files(images)
    with open_log(path, partial(check_taking_part, study, person)) as log:
        session = RatingSession(images, log, count, method)
        with serving(rating_app(session), port=port, phone=phone_address or phone) as site:
            yield RatingServer(**vars(site), session=session)


def pick(
    images: StrPath | None = None,
    *,
    study: StrPath = ".",
    count: int = 60,
    method: Method = "active",
    view: View | None = None,
    encoder: str | None = None,
    output: StrPath | None = None,
) -> pd.DataFrame:
    """Choose the images that are most worth rating.

    Parameters
    ----------
    images : path, optional
        A folder of images. The default is the index.
    study : path or Study
        The study's folder. The default is the current one.
    count : int
        How many to choose.
    method : {"active", "alphabet"}
        "active" takes those whose ratings would tell a model most, and "alphabet" typical ones from a
        self-organising map.
    view : {"street", "aerial"}, optional
        Use only images of this view.
    encoder : str, optional
        The network that describes images: a folder, an ONNX file or a name on Hugging Face.
    output : path, optional
        A .csv or .parquet file to write the table to.

    Returns
    -------
    DataFrame
        `file`, `path`, and an empty `rating` to fill in.

    Examples
    --------
    >>> len(sw.places.pick(study="river", count=12))
    12
    """
    if output:
        check_table_path(output)
        if Path(output).exists():
            raise InputError(f"{output} exists, and may hold ratings. Choose another name.")
    with guarded(study, output):
        if images:
            table, skipped = scan([Source(str(images))])
            if view and view not in set(table["view"]):  # such as aerial pictures with no georeference
                table = table.assign(view=view)
            pool = embed(table, skipped, Encoder(encoder))
            warn_of_skipped(pool.skipped)
        else:
            pool = public_images(study, encoder)
        pool = pool.of_view(view).distinct()
        chosen = pool.table.iloc[list(islice(choose(pool.vectors, method, count), count))]
        sheet = chosen[["file", "path"]].assign(image_id=chosen["image"]).reset_index(drop=True)
        sheet.insert(1, "rating", float("nan"))
        if output:
            write_table(sheet, output)
    return sheet
