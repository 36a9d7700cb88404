"""Options that several commands share, and the parsing of their values."""

from pathlib import Path
from typing import Annotated, Any

import typer

from sensewalk.errors import InputError

HERE = Path()


def output_option(metavar: str, help: str) -> Any:
    return typer.Option("--output", "-o", metavar=metavar, help=help)


JsonFlag = Annotated[bool, typer.Option("--json", help="Print the result as one JSON document.")]
StudyOption = Annotated[Path, typer.Option("--study", metavar="DIR", help="The study folder.")]
TableOutput = Annotated[Path | None, output_option("TABLE", "The table to write: .csv or .parquet.")]
PageOutput = Annotated[Path | None, output_option("HTML", "The page to write; a study's goes in reports/.")]

WindowOption = Annotated[float, typer.Option(metavar="S", help="The length of a window.")]
LagOption = Annotated[
    float, typer.Option(metavar="S", help="Take the body's response this much later than the place.")
]
AsPublishedFlag = Annotated[
    bool, typer.Option("--as-published", help="Find responses as Ojha et al. (2019) did, which counts noise.")
]
NoSmoothingFlag = Annotated[
    bool, typer.Option("--no-smoothing", help="Leave out the published chain's wavelet smoothing.")
]

AngleOption = Annotated[float, typer.Option(metavar="DEG", help="The width of the field of view.")]
RangeOption = Annotated[float, typer.Option(metavar="M", help="How far one sees.")]
LayerOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="The map's layer of buildings, if it has several.")
]
CrsOption = Annotated[
    str | None, typer.Option("--crs", metavar="CRS", help="The system of x and y, such as EPSG:2056.")
]


def pairs(option: str, given: list[str] | None, form: str) -> dict[str, str]:
    """Repeated NAME=VALUE options, with the names in lower case."""
    found: dict[str, str] = {}
    for text in given or ():
        name, equals, value = text.partition("=")
        name = name.strip().lower()
        if not equals:
            raise InputError(f"{option} takes {form}, and '{text}' has no '='.")
        if name in found:
            raise InputError(f"{option} names {name} twice. Give it once.")
        found[name] = value.strip()
    return found


def split_names(text: str) -> list[str]:
    return text.replace(",", " ").replace(";", " ").split()
