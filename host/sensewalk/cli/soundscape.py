"""`analyze soundscape`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

import sensewalk as sw
from sensewalk.cli.app import analyze, show
from sensewalk.cli.options import HERE, JsonFlag, PageOutput, StudyOption, split_names
from sensewalk.cli.sound import CalibrationOption, FieldOption, IndicatorsOption, LayoutOption, SofaOption
from sensewalk.cli.text import wrote
from sensewalk.support.words import counted


@analyze.command()
def soundscape(
    inputs: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="SOURCE",
            help="Audio files, folders, or tables of frames from `sound`. Default: the study's walks.",
        ),
    ] = None,
    output: PageOutput = None,
    model: Annotated[
        Path | None,
        typer.Option("--model", metavar="MODEL", help="Apply this saved model instead of fitting one."),
    ] = None,
    save_model: Annotated[
        Path | None, typer.Option(metavar="MODEL", help="Save the fitted model to this file (.json).")
    ] = None,
    scores: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="Write the factor scores of each frame to this file.")
    ] = None,
    indicators: IndicatorsOption = "*",
    loudness_range: Annotated[
        bool, typer.Option("--loudness-range", help="Include the cumulative loudness range.")
    ] = False,
    method: Annotated[
        Literal["fa", "pca"],
        typer.Option(
            case_sensitive=False,
            help="The method: factor analysis (fa) or principal component analysis (pca).",
        ),
    ] = "fa",
    varimax: Annotated[bool, typer.Option(help="Rotate the factors with varimax.")] = True,
    factors: Annotated[
        int | None,
        typer.Option(
            metavar="N", help="The number of factors to keep. Default: chosen by parallel analysis."
        ),
    ] = None,
    as_published: Annotated[
        bool,
        typer.Option(
            "--as-published",
            help="Compute the scores as Bergner and Peissig (2022) do: the indicators multiplied by the "
            "loadings.",
        ),
    ] = False,
    block_s: Annotated[
        float,
        typer.Option(
            metavar="S", help="The length, in seconds, of the blocks on which the recordings are compared."
        ),
    ] = 5.0,
    pascal_per_unit: CalibrationOption = None,
    field: FieldOption = "free",
    layout: LayoutOption = None,
    sofa: SofaOption = None,
    study: StudyOption = HERE,
    as_json: JsonFlag = False,
) -> None:
    """Find the acoustic dimensions of a set of recordings, and how the recordings differ in them."""
    summary = sw.analyze_soundscape(
        inputs or [],
        output,
        study=study,
        model=model,
        save_model=save_model,
        scores_output=scores,
        indicators=split_names(indicators) or ["*"],
        loudness_range=loudness_range,
        method=method,
        varimax=varimax,
        factors=factors,
        as_published=as_published,
        block_s=block_s,
        pascal_per_unit=pascal_per_unit,
        field=field,
        layout=layout,
        sofa=sofa,
    ).summary
    corpus = "the model's own corpus" if model else "these recordings (fitted here; not the paper's loadings)"
    lines = [
        f"{counted(summary.recordings, 'recording')}, {summary.frames:,} frames, "
        f"{counted(summary.indicators, 'indicator')}.",
        f"{counted(len(summary.factors), 'factor')}, with {summary.explained_variance:.0%} of the variance "
        f"of {corpus}:",
    ]
    for factor in summary.factors:
        leading = ", ".join(list(factor.leading_indicators)[:3])
        lines.append(f"  {factor.name:<10}{factor.explained_variance:>6.1%}  {factor.title}: {leading}")
    lines += wrote(summary.report, summary.model, scores)
    lines += [] if summary.report else ["Add -o report.html for the figures and tests."]
    show(summary, "\n".join(lines), as_json=as_json)
