"""`what-if`."""

from pathlib import Path
from typing import Annotated

import typer

import sensewalk as sw
from sensewalk.cli.app import app, show
from sensewalk.cli.options import HERE, JsonFlag, StudyOption, output_option
from sensewalk.errors import StudyError


@app.command("what-if")
def what_if(
    source: Annotated[
        Path | None,
        typer.Argument(metavar="SOURCE", help="A study with a map, or a saved model. Default: --study."),
    ] = None,
    output: Annotated[
        Path | None, output_option("FILE", "The streets to write: .gpkg, .geojson, .csv or .parquet.")
    ] = None,
    map_path: Annotated[
        Path | None,
        typer.Option(
            "--map", metavar="FILE", help="The map to predict on. Default: the study's, near its walks."
        ),
    ] = None,
    changed: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The same place after a change, to compare with the map."),
    ] = None,
    add: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="A plan of parks, trees, water, shops or buildings to add to the map."
        ),
    ] = None,
    save: Annotated[
        Path | None,
        typer.Option(metavar="JSON", help="Where to save the model. Default: in the study's models/."),
    ] = None,
    outcome: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN",
            help="The outcome to model, such as heart_rate_bpm or a rating. Default: whether a window has "
            "any skin conductance response.",
        ),
    ] = None,
    features: Annotated[
        list[str] | None,
        typer.Option(
            "--feature",
            metavar="COLUMN",
            help="Use this measure of the map, and no others. You can repeat the option.",
        ),
    ] = None,
    study: StudyOption = HERE,
    as_json: JsonFlag = False,
) -> None:
    """Save a model of place and arousal, and apply it to each street of another map or a changed one."""
    result = sw.what_if(
        source or study,
        output,
        map_path=map_path,
        changed=changed,
        add=add,
        save=save,
        outcome=outcome,
        features=features or (),
    )
    lines = list(result.conclusions)
    if result.beats_baselines:
        lines += [f"The model is in {result.model}."]
        lines += [f"Wrote {output}." if output else "To save the streets, name a file with -o."]
    show(result, "\n".join(lines), as_json=as_json)
    if not result.beats_baselines:
        raise StudyError(
            "No model was saved, and no street was predicted. It may take more walkers, more varied streets, "
            "or fewer features."
        )
