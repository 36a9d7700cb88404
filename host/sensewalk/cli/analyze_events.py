"""`analyze events`."""

from pathlib import Path
from typing import Annotated

import typer

import sensewalk as sw
from sensewalk.cli.app import analyze, show
from sensewalk.cli.options import HERE, JsonFlag, PageOutput, StudyOption


@analyze.command()
def events(
    source: Annotated[
        Path | None,
        typer.Argument(
            metavar="SOURCE",
            help="A study folder, or a table with one row for each window. Default: --study.",
        ),
    ] = None,
    output: PageOutput = None,
    events: Annotated[
        list[str] | None,
        typer.Option(
            "--event",
            metavar="EVENT",
            help="mark, crossing, park or sound; or a rule that becomes true, such as way_kind=steps or "
            "'dust_ugm3>50'. You can repeat the option. Default: those of the four that the data allow.",
        ),
    ] = None,
    outcomes: Annotated[
        list[str] | None,
        typer.Option(
            "--outcome",
            metavar="COLUMN",
            help="A measure of the body. You can repeat the option. Default: the rate of skin conductance "
            "responses, the skin conductance level and heart rate.",
        ),
    ] = None,
    factors: Annotated[
        list[str] | None,
        typer.Option(
            "--factor",
            metavar="COLUMN",
            help="Also compare the levels of this categorical column. You can repeat the option.",
        ),
    ] = None,
    before_s: Annotated[
        float, typer.Option(metavar="S", help="Measure the response from the mean of this time before.")
    ] = 20,
    response_s: Annotated[
        float, typer.Option(metavar="S", help="Test the mean of this time after each event.")
    ] = 15,
    after_s: Annotated[float, typer.Option(metavar="S", help="Draw the curves for this long after.")] = 60,
    study: StudyOption = HERE,
    as_json: JsonFlag = False,
) -> None:
    """Find how the body responded around marks, crossings, parks and loud sounds, and on each stretch."""
    result = sw.analyze_events(
        source or study,
        output,
        events=events or (),
        outcomes=outcomes or (),
        factors=factors or (),
        before_s=before_s,
        response_s=response_s,
        after_s=after_s,
    )
    lines = [*result.conclusions, *(f"- {note}" for note in result.left_out)]
    lines.append(f"Wrote {result.report}, with figures and tables in {result.files}.")
    show(result, "\n".join(lines), as_json=as_json)
