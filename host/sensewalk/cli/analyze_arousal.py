"""`analyze arousal` and `power`."""

from pathlib import Path
from typing import Annotated

import typer

import sensewalk as sw
from sensewalk.cli.app import analyze, app, show
from sensewalk.cli.options import (
    HERE,
    AngleOption,
    AsPublishedFlag,
    CrsOption,
    JsonFlag,
    LagOption,
    LayerOption,
    PageOutput,
    RangeOption,
    StudyOption,
)


@analyze.command()
def arousal(
    source: Annotated[
        Path | None,
        typer.Argument(
            metavar="SOURCE",
            help="A table with one row for each window, or a study folder. Default: --study.",
        ),
    ] = None,
    output: PageOutput = None,
    label: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN",
            help="The table's column that holds the classes, or the counts of skin conductance responses.",
        ),
    ] = None,
    outcome: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN",
            help="The outcome for the effects and the map: moment_count (moments of arousal), slow_arousal "
            "(the slow level of arousal), heart_rate_bpm or a rating. Default: whether a window has "
            "any skin conductance response.",
        ),
    ] = None,
    features: Annotated[
        list[str] | None,
        typer.Option(
            "--feature",
            metavar="COLUMN",
            help="Use this column as a feature, and no others. You can repeat the option.",
        ),
    ] = None,
    factors: Annotated[
        list[str] | None,
        typer.Option(
            "--factor",
            metavar="COLUMN",
            help="Compare the levels of this categorical column, such as condition. You can repeat the "
            "option.",
        ),
    ] = None,
    map_path: Annotated[
        Path | None,
        typer.Option(
            "--map", metavar="FILE", help="A map of the buildings, from which the field of view is computed."
        ),
    ] = None,
    layer: LayerOption = None,
    crs: CrsOption = None,
    angle_deg: AngleOption = 180,
    range_m: RangeOption = 100,
    window_s: Annotated[
        float | None,
        typer.Option(
            metavar="S",
            help="The length of a window, in seconds. Default: 5, or the length of the table's windows.",
        ),
    ] = None,
    lag_s: LagOption = 0,
    as_published: AsPublishedFlag = False,
    changes: Annotated[
        bool,
        typer.Option(
            "--changes", help="Also use the change in each feature since the window before, and its size."
        ),
    ] = False,
    quick: Annotated[
        bool,
        typer.Option(
            "--quick",
            help="Skip the slow analyses from Ojha et al. (2019), and run only their decision tree "
            "(REP-Tree).",
        ),
    ] = False,
    study: StudyOption = HERE,
    as_json: JsonFlag = False,
) -> None:
    """Find where and why people were aroused: prediction, within-person effects and hot spots."""
    result = sw.analyze_arousal(
        source or study,
        output,
        label=label,
        outcome=outcome,
        features=features or (),
        factors=factors or (),
        map_path=map_path,
        layer=layer,
        crs=crs,
        angle_deg=angle_deg,
        range_m=range_m,
        window_s=window_s,
        lag_s=lag_s,
        as_published=as_published,
        changes=changes,
        quick=quick,
    )
    lines = [*result.conclusions, ""]
    if result.left_out:
        lines += ["What was left out or assumed:", *(f"- {line}" for line in result.left_out), ""]
    lines.append(f"Wrote {result.report}, with figures and tables in {result.files}.")
    show(result, "\n".join(lines), as_json=as_json)


@app.command()
def power(
    walkers: Annotated[
        list[int] | None,
        typer.Option(
            metavar="N",
            help="The number of walkers with usable signals. You can repeat the option. Default: 10, 20 "
            "and 40.",
        ),
    ] = None,
    effect: Annotated[
        float,
        typer.Option(
            metavar="POINTS",
            help="The effect size: by how many percentage points the share of aroused windows rises when a "
            "feature rises by one standard deviation.",
        ),
    ] = 4,
    hot_spot: Annotated[
        float,
        typer.Option(
            metavar="POINTS",
            help="How many percentage points more of the windows are aroused at the hot spot.",
        ),
    ] = 20,
    hot_spot_m: Annotated[
        float, typer.Option(metavar="M", help="The length of the hot spot, in metres.")
    ] = 60,
    response: Annotated[
        float,
        typer.Option(
            metavar="POINTS",
            help="The size of a response to events: how many percentage points more of the windows are "
            "aroused for 15 s after each.",
        ),
    ] = 0,
    events: Annotated[float, typer.Option(metavar="N", help="The mean number of events in a walk.")] = 6,
    stretch: Annotated[
        float,
        typer.Option(
            metavar="POINTS",
            help="How many percentage points more of the windows are aroused on one of ten stretches.",
        ),
    ] = 0,
    route_m: Annotated[float, typer.Option(metavar="M", help="The length of the route, in metres.")] = 1300,
    both_ways: Annotated[
        bool,
        typer.Option("--both-ways", help="Let half of the walkers walk the route in the opposite direction."),
    ] = False,
    aroused: Annotated[
        float, typer.Option(metavar="SHARE", help="The share of all windows that are aroused, from 0 to 1.")
    ] = 0.5,
    studies: Annotated[
        int, typer.Option(metavar="N", help="How many studies to simulate for each number of walkers.")
    ] = 200,
    as_json: JsonFlag = False,
) -> None:
    """Estimate statistical power: how often an effect, hot spot, response or stretch of a size is found."""
    table = sw.power(
        walkers or (10, 20, 40),
        effect_points=effect,
        hot_spot_points=hot_spot,
        hot_spot_m=hot_spot_m,
        response_points=response,
        events=events,
        stretch_points=stretch,
        route_m=route_m,
        both_ways=both_ways,
        aroused_share=aroused,
        studies=studies,
    )
    sizes = {"effect": effect, "hot_spot": hot_spot, "response": response, "stretch": stretch}
    shown = [(f"planted_{kind}", f"the {kind.replace('_', ' ')} found") for kind in sizes if sizes[kind]]
    shown = shown or [(f"any_{kind}", f"a false {kind.replace('_', ' ')}") for kind in sizes]
    lines = [
        f"{row['walkers']} walkers: "
        + ", ".join(f"{words} in {100 * row[name]:.0f} %" for name, words in shown)
        for row in table.to_dict("records")
    ]
    lines.append(
        f"Each figure comes from {studies} synthetic studies, so it is accurate to about "
        f"±{100 / studies**0.5:.0f} percentage points."
    )
    show({"studies": studies, "power": table.to_dict("records")}, "\n".join(lines), as_json=as_json)
