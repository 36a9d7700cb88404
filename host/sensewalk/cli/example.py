"""`example`."""

from pathlib import Path
from typing import Annotated

import typer

import sensewalk as sw
from sensewalk.cli.app import app, show
from sensewalk.cli.options import JsonFlag
from sensewalk.support.words import counted

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="Where to write the files.")]


@app.command()
def example(
    folder: Folder = Path("example"),
    walkers: Annotated[int, typer.Option(metavar="N", help="The number of synthetic participants.")] = 12,
    study: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also make this study, with the files imported.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Write synthetic Empatica files, GPS tracks and a map to practise on."""
    result = sw.example(folder, walkers=walkers, study=study)
    text = (
        f"Wrote synthetic files for {counted(len(result.walkers), 'walker')} to {result.folder}, "
        f"with one folder for each.\nThe map of their invented town is {result.map}."
    )
    if result.study:
        text += f"\nThey are imported into the study {result.study}."
    show(result, text, as_json=as_json)
