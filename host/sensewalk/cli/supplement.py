"""`supplement`."""

from pathlib import Path
from typing import Annotated

import typer

import sensewalk as sw
from sensewalk.cli.app import app, show
from sensewalk.cli.options import HERE, JsonFlag, StudyOption, output_option


@app.command()
def supplement(
    source: Annotated[
        Path | None, typer.Argument(metavar="STUDY", help="The study folder. Default: --study.")
    ] = None,
    output: Annotated[
        Path | None, output_option("FOLDER", "The folder to write. Default: a folder in exports/.")
    ] = None,
    anonymous: Annotated[
        bool,
        typer.Option(
            "--anonymous",
            help="Share only what an anonymous export does, and hide the places that fewer than five people "
            "walked.",
        ),
    ] = False,
    outcome: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN",
            help="The outcome to estimate, such as heart_rate_bpm or a rating. Default: whether a window has "
            "any skin conductance response.",
        ),
    ] = None,
    changes: Annotated[
        bool, typer.Option("--changes", help="Add the change in each feature to the mixed model's table.")
    ] = False,
    study: StudyOption = HERE,
    as_json: JsonFlag = False,
) -> None:
    """Write what a paper needs: a GeoPackage, summary tables, mixed-model recipes and a methods text."""
    done = sw.supplement(source or study, output, anonymous=anonymous, outcome=outcome, changes=changes)
    lines = [f"Wrote {done.folder}:", *(f"  {path.name}" for path in done.files), *done.notes]
    lines.append("Read README.txt before you fit a model to the windows.")
    show(done, "\n".join(lines), as_json=as_json)
