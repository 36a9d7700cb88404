"""`places train`, `places predict` and `places map`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from sensewalk.analyses.places.catalogue import Skipped, Source, View, scan
from sensewalk.analyses.places.encoder import Encoder
from sensewalk.analyses.places.geography import tile_of_photos
from sensewalk.analyses.places.images import embed
from sensewalk.analyses.places.index import Index
from sensewalk.analyses.places.model import (
    HeadScore,
    PreferenceModel,
    check_up_to_date,
    model_path,
    train_model,
)
from sensewalk.analyses.places.preference_map import GEOJSON_OPENING, as_geojson, combine
from sensewalk.analyses.places.ratings import (
    check_person,
    command,
    rating_by_image,
    ratings_digest,
    ratings_path,
    read_ratings,
)
from sensewalk.analyses.places.trust import city_trust
from sensewalk.analyses.places.workflows.index import check_files, warn_of_skipped
from sensewalk.analyses.places.workflows.outputs import beside, page_path
from sensewalk.analyses.places.workflows.study import (
    buildings,
    check_taking_part,
    guarded,
    public_images,
    record_use,
)
from sensewalk.errors import InputError
from sensewalk.formats.output import check_tables, write_table
from sensewalk.formats.source import name_of
from sensewalk.formats.tables.cells import TABLE_SUFFIXES
from sensewalk.support.arguments import OneOrMore, is_path, several
from sensewalk.support.files import StrPath, write_text
from sensewalk.support.outputs import check_outputs, files_folder
from sensewalk.support.progress import log
from sensewalk.support.results import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure
from typing import Any


@dataclass(frozen=True)
class Trained(Result):
    path: Path
    ratings: int  #: images that have one
    spearman: float | None  #: cross-validated, of the street head if there is one
    heads: dict[str, HeadScore]
    skipped: list[Skipped]

    def plot(self) -> "Figure":
        """Draw each view's error on held-out images, beside that of always guessing the mean rating."""
        from sensewalk.report.plots import bars

        errors = {
            view: {"The model": s.error, "Guessing": s.error_of_guessing} for view, s in self.heads.items()
        }
        return bars(pd.DataFrame(errors, dtype=float).T.dropna(), "Mean absolute error of the rating")


@dataclass(frozen=True)
class Predicted(Result):
    table: pd.DataFrame  #: file, preference, view, head, lon, lat
    skipped: list[Skipped]

    def plot(self) -> "Figure":
        """Draw the predicted ratings of the ten most and the ten least liked images."""
        from sensewalk.report.plots import bars

        ranked = self.table.set_index("file")["preference"].sort_values(ascending=False)
        return bars(pd.concat([ranked[:10], ranked[10:].tail(10)]), "Predicted rating")


@dataclass(frozen=True)
class Mapped(Result):
    page: Path
    geojson: Path
    places: pd.DataFrame  #: from most to least liked
    without_position: int
    cities: pd.DataFrame  #: each one's predictions, and how far to trust them
    scale: list[float]  #: the ratings that the map's colours span

    def plot(self) -> "Figure":
        """Draw the map of the city that holds the most liked place."""
        from sensewalk.analyses.places.report.city_figure import preference_figure

        city = self.places["city"].iloc[0]
        trust = self.cities.set_index("city")["trust"][city]
        return preference_figure(self.places[self.places["city"] == city], self.scale, f"{city}: {trust}")


def train(
    images: StrPath | None = None,
    *,
    ratings: StrPath | pd.DataFrame | None = None,
    output: StrPath | None = None,
    person: str | None = None,
    study: StrPath = ".",
    column: str = "rating",
    view: View | None = None,
    encoder: str | None = None,
    estimator: Any = None,
) -> Trained:
    """Learn what a person likes from their ratings of images.

    Parameters
    ----------
    images : path, optional
        A folder of images. The default is the index.
    ratings : path or DataFrame, optional
        A table with `file` and `rating`. The default is what `person` gave on the rating page.
    output : path, optional
        The .onnx file to write. The default is the person's model in the study.
    person : str, optional
        Whose ratings to use.
    study : path or Study
        The study's folder. The default is the current one.
    column : str
        The column that holds the ratings.
    view : {"street", "aerial"}, optional
        What the images in the folder show, if they do not say.
    encoder : str, optional
        The network that describes images: a folder, an ONNX file or a name on Hugging Face.
    estimator : scikit-learn regressor, optional
        Use this in place of the Gaussian process. It must be one that skl2onnx can convert.

    Returns
    -------
    Trained
        The model's `path`, and `spearman`, its cross-validated rank correlation. `plot()` draws its error.

    Examples
    --------
    >>> ratings = pd.read_csv("photos/ratings.csv")
    >>> sw.places.train(ratings=ratings, output="liking.onnx", study="river").ratings
    30
    """
    if person:
        check_person(person)
        ratings = ratings_path(study, person) if ratings is None else ratings
        output = output or model_path(study, person)
    if ratings is None or not output:
        raise InputError("Give `person=`, or both `ratings=` and `output=`.")
    if Path(output).suffix.lower() in TABLE_SUFFIXES:
        raise InputError(f"{output} is a table's name. End the model's name with .onnx.")
    check_outputs([images, ratings, encoder], output)
    with guarded(study, output):
        if person:
            check_taking_part(study, person)
        source = name_of(ratings)
        if person and is_path(ratings) and not Path(ratings).exists():
            raise InputError(f"{ratings} does not exist. Run `{command('rating_page', person)}` first.")
        is_own_file = bool(person) and Path(source).resolve() == ratings_path(study, person or "").resolve()
        learnt_from = ratings_digest(Path(source)) if is_own_file else ""
        answers = read_ratings(ratings, column, person)
        if images:
            table, skipped = scan([Source(str(images), view=view)])
            by_image = rating_by_image(answers, table, source)
            tiles = tile_of_photos(table)
            is_training = table["image"].isin(by_image.index) | (tiles >= 0) | table.index.isin(tiles)
            pool = embed(table[is_training], skipped, Encoder(encoder))
            warn_of_skipped(pool.skipped)
        else:
            pool = Index(study).read(encoder)
            by_image = rating_by_image(answers, pool.table, source)
        heads = train_model(pool, by_image, output, source, learnt_from, estimator)
        record_use(study, person, output)
    used = int(by_image.index.isin(pool.table["image"]).sum())
    return Trained(Path(output), used, next(iter(heads.values())).spearman, heads, pool.skipped)


def predict(
    model: StrPath,
    images: StrPath,
    *,
    output: StrPath | None = None,
    view: View | None = None,
    positions: StrPath | pd.DataFrame | None = None,
    encoder: str | None = None,
) -> Predicted:
    """Predict how a person would rate each of some images.

    Parameters
    ----------
    model : path
        A model from `train`.
    images : path
        A folder of images, or a GeoTIFF.
    output : path, optional
        A .csv or .parquet file to write the table to.
    view : {"street", "aerial"}, optional
        What the images show, if they do not say.
    positions : path or DataFrame, optional
        A table with `file`, `lon` and `lat`.
    encoder : str, optional
        Where the model's own network is, if it has moved.

    Returns
    -------
    Predicted
        Its `table` has `file` and `preference`. `plot()` draws the most and the least liked.

    Examples
    --------
    >>> len(sw.places.predict("taste.onnx", "photos").table)
    30
    """
    check_tables([model, images, positions], output)
    check_up_to_date(model)
    personal = PreferenceModel(model)
    network = Encoder(encoder or personal.encoder)
    personal.check_features(network.features, network.name)
    source = Source(str(images), view=view, positions=positions)
    pool = embed(*scan([source]), network)
    warn_of_skipped(pool.skipped)
    table = pool.table.join(personal.predict(pool))[["file", "preference", "view", "head", "lon", "lat"]]
    if output:
        write_table(table, output)
    return Predicted(table, pool.skipped)


def map_preference(
    model: StrPath | None = None,
    *,
    person: str | None = None,
    study: StrPath = ".",
    cities: OneOrMore[str] = (),
    output: StrPath | None = None,
) -> Mapped:
    """Map what a person would like in the index's cities, as a page with GeoJSON beside it.

    Parameters
    ----------
    model : path, optional
        A model from `train`.
    person : str, optional
        Use this person's own model instead.
    study : path or Study
        The study's folder. The default is the current one.
    cities : str or list of str
        Use only these cities of the index. The default is all of them.
    output : path, optional
        The HTML file to write. The default is in `reports/`.

    Returns
    -------
    Mapped
        The `page`, the `geojson`, and the `places` from most to least liked. `cities` says how far to trust
        each city's predictions, and `plot()` draws the map.

    Examples
    --------
    >>> sw.places.map_preference("taste.onnx", study="river").without_position
    0
    """
    from sensewalk.analyses.places.report.preference_page import preference_page

    if person and not model:
        model = model_path(study, person)
        if not model.exists():
            raise InputError(f"{person} has no model yet. Run `{command('train', person)}`.")
    if not model:
        raise InputError("Give a model file, or `person=`.")
    check_up_to_date(model)
    page = page_path(output, study, Path(model).stem)
    check_outputs([model], page, files_folder(page))
    geojson = beside(page, ".geojson", GEOJSON_OPENING)
    with guarded(study, page, geojson):
        personal = PreferenceModel(model)
        everywhere = public_images(study)
        check_files(everywhere)
        personal.learn_aerial(everywhere)
        images = everywhere.of_cities(several(cities))
        unplaced = int(images.table["lon"].isna().sum())
        if unplaced == len(images):
            raise InputError(
                "None of these images has a position, so there is nothing to map. Index them with "
                "`positions=`, or use `sensewalk places predict` for a table."
            )
        if unplaced:
            log.info("%d images have no position, and are not mapped.", unplaced)
        predicted = personal.predict(images)
        places = combine(images.table, predicted)
        means = places.groupby("city")["preference"].agg(
            places="size", mean="mean", lowest="min", highest="max"
        )
        by_city = means.join(city_trust(personal, everywhere)).sort_values("mean", ascending=False)
        table = images.table.join(predicted)
        report = preference_page(Path(model).name, personal, places, table, by_city, buildings(study))
        report.write(page, with_files=True)
        write_text(geojson, as_geojson(places))
        record_use(study, person, page, geojson)
    places = places.drop(columns=["row", "tile_row"])
    return Mapped(page, geojson, places, unplaced, by_city.reset_index(), personal.full_scale)
