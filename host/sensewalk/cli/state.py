"""`analyze state` and `train state`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

import sensewalk as sw
from sensewalk.cli.app import analyze, show, train
from sensewalk.cli.options import (
    JsonFlag,
    output_option,
    split_names,
)
from sensewalk.cli.text import wrote

Sheet = Annotated[
    Path,
    typer.Argument(
        metavar="SHEET", help="Of participant, file, start_s, end_s and label; 'baseline' marks a baseline."
    ),
]
Labels = Annotated[
    Literal["auto", "ratings", "categories"],
    typer.Option(help="Ratings are split into high and low for each person. Auto: numbers are ratings."),
]


@analyze.command("state")
def analyze_state(
    sheet: Sheet,
    output: Annotated[Path, output_option("HTML", "The page to write.")] = Path("state.html"),
    labels: Labels = "auto",
    classifiers: Annotated[str, typer.Option(metavar="NAMES", help="Only these, such as SVC,LDA,KNN.")] = "",
    selections: Annotated[
        str,
        typer.Option(
            metavar="NAMES", help="Only these, of all, SFS, RFECV, PPG, EDA, temperature, PPG+EDA and so on."
        ),
    ] = "",
    scalings: Annotated[
        str,
        typer.Option(
            metavar="NAMES", help="Only these, of min-max, z-score and none. The first is Table I's."
        ),
    ] = "",
    permutations: Annotated[
        int, typer.Option(min=0, max=100_000, metavar="N", help="Shuffles for the p-value.")
    ] = 199,
    features: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="Write each sequence's features here.")
    ] = None,
    export: Annotated[
        Path | None, typer.Option(metavar="MODEL", help="Write the best model here (.onnx), for `live`.")
    ] = None,
    adapt_to: Annotated[
        str | None, typer.Option(metavar="ID", help="Adapt the exported model to this person.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Classify time perception, stress or workload from pulse, skin conductance and temperature."""
    result = sw.analyze_state(
        sheet,
        output,
        labels=labels,
        classifiers=split_names(classifiers),
        selections=split_names(selections),
        scalings=split_names(scalings),
        permutations=permutations,
        features_output=features,
        export=export,
        adapt_to=adapt_to,
    )
    summary = result.summary
    low, high = summary.accuracy_interval
    chance = "" if summary.p_value is None else f"; permutation p = {summary.p_value:.3f}"
    lines = [
        f"{summary.sequences} sequences of {summary.participants} people, "
        f"classified as {' or '.join(summary.classes)}.",
        f"On a new person: {summary.accuracy_unseen:.0%} (95% interval {low:.0%} to {high:.0%}). "
        f"The commonest class: {summary.accuracy_majority:.0%}{chance}.",
        f"Best cell of the table, which flatters: {result.study.best}, {summary.accuracy_best_cell:.0%}.",
        *summary.uneven_losses,
        *wrote(output, features, export),
    ]
    show(summary, "\n".join(lines), as_json=as_json)


@train.command("state")
def train_state(
    sheet: Sheet,
    output: Annotated[Path, output_option("MODEL", "The .onnx file to write.")] = Path("state.onnx"),
    labels: Labels = "auto",
    as_json: JsonFlag = False,
) -> None:
    """Fit the labels of `analyze state` on the wearable's own features, to run there."""
    trained = sw.train_state(sheet, output, labels=labels)
    score = (
        f"On unseen people: {scores.accuracy_unseen:.0%} of 5 s windows. The commonest class: "
        f"{scores.accuracy_majority:.0%}; elapsed time alone: {scores.accuracy_elapsed_time:.0%}."
        if (scores := trained.scores)
        else "With one participant, nobody can be left out to score the model."
    )
    show(
        trained, f"{score}\nWrote {trained.path}, which tells {', '.join(trained.classes)}.", as_json=as_json
    )
