"""`places` and its commands."""

from pathlib import Path
from typing import Annotated, Literal

import typer

import sensewalk as sw
from sensewalk.cli.app import group, show
from sensewalk.cli.options import HERE, JsonFlag, PageOutput, StudyOption, TableOutput, output_option
from sensewalk.cli.serving import BrowserFlag, PhoneAddress, PhoneFlag, PortOption, show_and_wait
from sensewalk.cli.text import saved_or_not, text_table, wrote
from sensewalk.support.words import counted

places = group("places", "Learn from images which places a person likes, and map them.")

Folder = Annotated[
    Path,
    typer.Option(
        "--study", metavar="DIR", help="The study, or any other folder, that holds the index and the ratings."
    ),
]
Images = Annotated[
    Path | None,
    typer.Argument(metavar="IMAGES", help="A folder of images, or a GeoTIFF. Default: the indexed images."),
]
Person = Annotated[
    str | None,
    typer.Option(
        metavar="ID", help="The person whose ratings are used. In a study, give the participant's ID."
    ),
]
Cities = Annotated[
    list[str] | None,
    typer.Option("--city", metavar="NAME", help="Use only this city. You can repeat the option."),
]
ViewOption = Annotated[
    Literal["street", "aerial"] | None, typer.Option(help="The kind of image: street photos or aerial tiles.")
]
Positions = Annotated[
    Path | None,
    typer.Option(
        metavar="TABLE",
        help="A table with the columns file, lon and lat. Its positions replace those in the photos' EXIF "
        "data.",
    ),
]
EncoderOption = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The image encoder: a name on Hugging Face, a folder or an ONNX file."),
]
Count = Annotated[int, typer.Option("--count", "-n", min=1, metavar="N", help="The number of images.")]
Choice = Annotated[
    Literal["active", "alphabet"],
    typer.Option(
        help="How to choose the images: by active learning, or by k-means on the cells of `places alphabet`."
    ),
]


@places.command()
def index(
    folders: Annotated[
        list[Path] | None,
        typer.Argument(metavar="IMAGES", help="Folders of photos or tiles, or GeoTIFFs."),
    ] = None,
    city: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="The city where the images were taken. Default: the folder's name."
        ),
    ] = None,
    view: ViewOption = None,
    positions: Positions = None,
    encoder: EncoderOption = None,
    forget: Annotated[
        list[Path] | None,
        typer.Option(metavar="IMAGES", help="Remove this folder or GeoTIFF from the index."),
    ] = None,
    study: Folder = HERE,
    as_json: JsonFlag = False,
) -> None:
    """Add images to the index, or update it. Embeddings are computed only for new images."""
    result = sw.places.index(
        folders or [],
        study=study,
        city=city,
        view=view,
        positions=positions,
        encoder=encoder,
        forget=forget or [],
    )
    new, skipped = result.newly_embedded, len(result.skipped)
    lines = [f"Indexed {counted(result.images, 'image')}: {new:,} new, {skipped:,} skipped."]
    lines += [
        f"  {each.city}: {each.street:,} street, {each.aerial:,} aerial, {each.without_position:,} unplaced"
        for each in result.cities
    ]
    show(result, "\n".join(lines), as_json=as_json)


@places.command()
def alphabet(
    size: Annotated[
        int | None,
        typer.Option(
            min=2,
            max=80,
            metavar="N",
            help="The number of cells on each side of the mosaic. Default: chosen from the number of images.",
        ),
    ] = None,
    words: Annotated[
        int,
        typer.Option(
            min=1, max=60, metavar="N", help="The number of clusters into which the cells are grouped."
        ),
    ] = 10,
    output: PageOutput = None,
    study: Folder = HERE,
    as_json: JsonFlag = False,
) -> None:
    """Arrange the indexed images by similarity in a mosaic, and map each city in the mosaic's colours."""
    result = sw.places.alphabet(study=study, size=size, words=words, output=output)
    files = {"page": result.page, "table": result.table_path, "mosaics": result.mosaics}
    show(files, f"Wrote {result.page}, {result.table_path} and {result.mosaics[0].parent}.", as_json=as_json)


@places.command()
def rate(
    person: Annotated[
        str, typer.Option(metavar="ID", help="The person who rates. In a study, give the participant's ID.")
    ],
    count: Count = 60,
    method: Choice = "active",
    view: ViewOption = None,
    cities: Cities = None,
    port: PortOption = 0,
    phone: PhoneFlag = False,
    phone_address: PhoneAddress = None,
    browser: BrowserFlag = True,
    study: Folder = HERE,
    as_json: JsonFlag = False,
) -> None:
    """Rate images on a local web page, until you press Ctrl-C. Each rating is saved immediately."""
    from sensewalk.analyses.places.ratings import command

    with sw.places.rating_page(
        person,
        study=study,
        count=count,
        method=method,
        view=view,
        cities=cities or (),
        port=port,
        phone=phone,
        phone_address=phone_address,
    ) as page:
        text = f"Rate at {page.url}\nThen press Ctrl-C here, and run `{command('train', person)}`."
        show_and_wait(page, text, {"rated": page.session.rated}, browser=browser, as_json=as_json)


@places.command()
def pick(
    images: Images = None,
    count: Count = 60,
    method: Choice = "active",
    view: ViewOption = None,
    encoder: EncoderOption = None,
    output: TableOutput = None,
    study: Folder = HERE,
    as_json: JsonFlag = False,
) -> None:
    """List the images whose ratings would help the model most, as a sheet to fill in."""
    sheet = sw.places.pick(
        images, study=study, count=count, method=method, view=view, encoder=encoder, output=output
    )
    files = sheet["file"].tolist()
    show({"files": files}, f"Wrote {output}." if output else "\n".join(files), as_json=as_json)


@places.command()
def train(
    images: Images = None,
    ratings: Annotated[
        Path | None,
        typer.Option(metavar="TABLE", help="A table of ratings, with the columns file and rating."),
    ] = None,
    output: Annotated[
        Path | None, output_option("MODEL", "The .onnx file to write. Default: a file in models/.")
    ] = None,
    person: Person = None,
    column: Annotated[
        str, typer.Option("--column", metavar="COLUMN", help="The column that holds the ratings.")
    ] = "rating",
    view: ViewOption = None,
    encoder: EncoderOption = None,
    study: Folder = HERE,
    as_json: JsonFlag = False,
) -> None:
    """Train a model of a person's preference, on ratings from the rating page or from a table."""
    result = sw.places.train(
        images,
        ratings=ratings,
        output=output,
        person=person,
        study=study,
        column=column,
        view=view,
        encoder=encoder,
    )
    lines = [score.sentence(name) for name, score in result.heads.items()]
    show(result, "\n".join([*lines, f"Wrote {result.path}."]), as_json=as_json)


@places.command()
def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model from `places train`.")],
    images: Annotated[Path, typer.Argument(metavar="IMAGES", help="A folder, an image or a GeoTIFF.")],
    output: TableOutput = None,
    view: ViewOption = None,
    positions: Positions = None,
    encoder: EncoderOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Predict the rating of each image."""
    result = sw.places.predict(model, images, output=output, view=view, positions=positions, encoder=encoder)
    best = result.table.nlargest(10, "preference")[["file", "preference"]]
    rows = [[row.file, f"{row.preference:.3g}"] for row in best.itertuples()]
    lines = [f"Predicted {counted(len(result.table), 'image')}. {saved_or_not(output)}"]
    lines.append(text_table(["most liked", "preference"], rows))
    summary = {
        "images": len(result.table),
        "output": output,
        "best": best.to_dict("records"),
        "skipped": result.skipped,
    }
    show(summary, "\n".join(lines), as_json=as_json)


@places.command("map")
def map_preference(
    model: Annotated[
        Path | None,
        typer.Argument(metavar="MODEL", help="A model from `places train`. Default: the model of --person."),
    ] = None,
    person: Person = None,
    cities: Cities = None,
    output: PageOutput = None,
    study: Folder = HERE,
    as_json: JsonFlag = False,
) -> None:
    """Map the predicted preference of the indexed cities, as HTML and GeoJSON."""
    result = sw.places.map_preference(model, person=person, study=study, cities=cities or (), output=output)
    text = f"Mapped {counted(len(result.places), 'place')} in {result.page} and {result.geojson}."
    show(vars(result) | {"places": len(result.places)}, text, as_json=as_json)


@places.command()
def like(
    image: Annotated[Path, typer.Argument(metavar="IMAGE", help="Any image file, or a name in the index.")],
    count: Count = 11,
    cities: Cities = None,
    view: ViewOption = None,
    output: Annotated[Path | None, output_option("FILE", "The page (.html) or table to write.")] = None,
    study: Folder = HERE,
    as_json: JsonFlag = False,
) -> None:
    """Find the indexed places that look most like one image."""
    matches = sw.places.like(image, study=study, count=count, cities=cities or (), view=view, output=output)
    rows = [[row.file, f"{row.similarity:.2f}", row.city, row.view] for row in matches.itertuples()]
    text = text_table(["file", "similarity", "city", "view"], rows) if rows else "No other place."
    show({"matches": matches.to_dict("records")}, "\n".join([text, *wrote(output)]), as_json=as_json)


@places.command()
def join(
    model: Annotated[
        Path | None,
        typer.Argument(
            metavar="MODEL", help="A model from `places train`. Default: each walker's own model."
        ),
    ] = None,
    clock_offset_s: Annotated[
        float, typer.Option(metavar="S", help="Seconds to add to the cameras' clocks.")
    ] = 0.0,
    output: TableOutput = None,
    study: StudyOption = HERE,
    as_json: JsonFlag = False,
) -> None:
    """Match the indexed photos to the walks, and add their predicted preference to the fused windows."""
    result = sw.places.join(model, study=study, clock_offset_s=clock_offset_s, output=output)
    lines = [
        f"{walk.session}: {walk.photos_by_time} photos by time and {walk.photos_by_position} by position; "
        f"{walk.covered:.0%} of the walk has a preference."
        for walk in result.walks
    ]
    show({"walks": result.walks, "output": output}, "\n".join(lines + wrote(output)), as_json=as_json)
