"""`classify`."""

from pathlib import Path
from typing import Annotated

import typer

import sensewalk as sw
from sensewalk.cli.app import app, show
from sensewalk.cli.options import JsonFlag, TableOutput
from sensewalk.cli.text import listed, saved_or_not
from sensewalk.support.words import counted


@app.command()
def classify(
    files: Annotated[list[Path], typer.Argument(metavar="FILE", help="Recordings.")],
    model: Annotated[
        str, typer.Option("--model", metavar="MODEL", help="An ONNX file from `train`, or motion or arousal.")
    ] = "motion",
    output: TableOutput = None,
    hindsight: Annotated[bool, typer.Option("--hindsight", help="Use later signal too (motion).")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Label recordings exactly as a device would."""
    windows = sw.classify(files, model, output=output, hindsight=hindsight)
    shares = {
        name: windows[name].value_counts(normalize=True).round(4).to_dict()
        for name in windows.drop(columns="file").select_dtypes(exclude="number")
    }
    lines = [f"{counted(len(windows), 'window')}. {saved_or_not(output)}"]
    for name, by_label in shares.items():
        lines += listed(name, [f"{label} {share:.0%}" for label, share in by_label.items()])
    show({"windows": len(windows), "output": output, "shares": shares}, "\n".join(lines), as_json=as_json)
