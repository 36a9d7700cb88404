"""`fuse`, `clocks` and `offsets`."""

from pathlib import Path
from typing import Annotated

import typer

import sensewalk as sw
from sensewalk.cli.app import app, show
from sensewalk.cli.options import (
    HERE,
    AsPublishedFlag,
    JsonFlag,
    LagOption,
    NoSmoothingFlag,
    StudyOption,
    TableOutput,
    WindowOption,
)
from sensewalk.cli.text import saved_or_not, tallied, text_table
from sensewalk.support.words import counted


@app.command()
def fuse(
    output: TableOutput = None,
    by_walk: Annotated[
        Path | None,
        typer.Option(metavar="TABLE", help="Also write a table of each walk's steps, intensity and bouts."),
    ] = None,
    by_stretch: Annotated[
        Path | None,
        typer.Option(
            metavar="TABLE",
            help="Also write a table of the steps, intensity and bouts between each two checkpoints.",
        ),
    ] = None,
    window_s: WindowOption = 5,
    lag_s: LagOption = 0,
    keep_excluded: Annotated[
        bool,
        typer.Option(
            "--keep-excluded", help="Keep the windows of survey stops, and those before and after the walk."
        ),
    ] = False,
    as_published: AsPublishedFlag = False,
    no_smoothing: NoSmoothingFlag = False,
    study: StudyOption = HERE,
    as_json: JsonFlag = False,
) -> None:
    """Align each walk's recordings in time, and write one table of windows with all their measures."""
    fused = sw.fuse(
        study,
        output=output,
        by_walk=by_walk,
        by_stretch=by_stretch,
        window_s=window_s,
        lag_s=lag_s,
        keep_excluded=keep_excluded,
        as_published=as_published,
        smoothing=not no_smoothing,
    )
    from sensewalk.measures import MEASURES

    windows = fused.windows
    missing = {
        MEASURES[str(name)].explains: counts
        for name, reasons in windows.items()
        if MEASURES[str(name)].explains and (counts := reasons[reasons != ""].value_counts().to_dict())
    }
    size = f"{counted(len(windows), 'window')} of {window_s:g} s from {counted(len(fused.walks), 'walk')}"
    lines = [f"{size}. {saved_or_not(output)}"]
    if dated := [walk for walk in fused.walks if walk.start]:
        worst = max(dated, key=lambda walk: walk.clock_uncertainty_s)
        basis = "measured" if worst.is_clock_measured else "assumed, where no clock was measured"
        lines.append(f"Times are accurate to {worst.clock_uncertainty_s:.2g} s ({basis}).")
    lines += tallied("Windows excluded", fused.excluded)
    for name, counts in missing.items():
        lines += tallied(f"Windows with no {name}", counts)
    summary = {name: value for name, value in vars(fused).items() if not name.startswith("_")}
    show(summary | {"windows": len(windows), "missing": missing}, "\n".join(lines), as_json=as_json)


@app.command()
def clocks(
    reference: Annotated[
        str | None, typer.Argument(metavar="SESSION_A", help="The session whose clock is trusted.")
    ] = None,
    other: Annotated[
        str | None, typer.Argument(metavar="SESSION_B", help="The one to correct. Default: all sessions.")
    ] = None,
    participant: Annotated[str | None, typer.Option(metavar="ID", help="Only this person's.")] = None,
    max_offset_s: Annotated[
        float, typer.Option(metavar="SECONDS", help="How far a clock may be wrong.")
    ] = 7800,
    apply: Annotated[bool, typer.Option("--apply", help="Save the corrections in sessions.csv.")] = False,
    study: StudyOption = HERE,
    as_json: JsonFlag = False,
) -> None:
    """Measure the clock offset and drift between a walker's devices, from a signal that they share."""
    found = sw.clocks(
        reference, other, study, participant=participant, max_offset_s=max_offset_s, apply=apply
    )
    rows = []
    for each in found.clocks.itertuples():
        offset = f"{each.offset_s:+.2f} ± {each.uncertainty_s:.2f}" if each.signal else None
        drift = f"{each.drift_ppm:+.0f} ± {each.drift_uncertainty_ppm:.0f}" if each.signal else None
        rows.append(
            [each.participant, each.session, each.reference, each.signal or None, offset, drift, each.outcome]
        )
    header = ["participant", "session", "reference", "signal", "offset (s)", "drift (ppm)", "outcome"]
    lines = [text_table(header, rows) if rows else "No two sessions of one participant share a signal."]
    if (outcomes := set(found.clocks["outcome"])) & {"offered", "applied"}:
        lines.append("Saved in sessions.csv." if apply else "Accept these corrections with --apply.")
    if "no match" in outcomes:
        lines.append(
            "No match means that the devices were on different people or walks, had too little movement "
            "in common, or are further apart than --max-offset-s."
        )
    show(found, "\n".join(lines), as_json=as_json)


@app.command()
def offsets(
    reference: Annotated[
        str, typer.Argument(metavar="SESSION_A", help="The session of the reference device.")
    ],
    other: Annotated[
        str, typer.Argument(metavar="SESSION_B", help="The session of the other device, which ran beside it.")
    ],
    apply: Annotated[
        bool,
        typer.Option(
            "--apply", help="Save the offsets, and correct all sessions of the other device with them."
        ),
    ] = False,
    study: StudyOption = HERE,
    as_json: JsonFlag = False,
) -> None:
    """Measure how the readings of two backpacks differ, from sessions that they recorded side by side."""
    found = sw.offsets(reference, other, study, apply=apply)
    lines = [f"To make {found.device} read as {found.reference} does:"]
    for each in found.offsets.itertuples():
        change = f"add {each.add:g}" if each.multiply == 1 else f"multiply by {each.multiply:g}"
        lines.append(f"  {each.column}: {change} (95 %: {each.low:g} to {each.high:g}; {each.minutes} min)")
    lines.append("Saved in offsets.csv." if apply else "Save them with --apply.")
    show(found, "\n".join(lines), as_json=as_json)
