"""`withdraw` and `export`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

import sensewalk as sw
from sensewalk.cli.app import app, show
from sensewalk.cli.options import HERE, JsonFlag, StudyOption, output_option
from sensewalk.cli.text import listed
from sensewalk.cli.waiting import end_waiting
from sensewalk.errors import StudyError
from sensewalk.support.spelling import for_command_line
from sensewalk.support.words import counted

if TYPE_CHECKING:
    from sensewalk.workflows.withdraw import Withdrawal


@app.command()
def withdraw(
    participant: Annotated[
        str, typer.Argument(metavar="ID", help="The ID of the participant who withdraws.")
    ],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask for confirmation.")] = False,
    keep: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SESSION",
            help="Keep this session, which the command asked about, because it is not theirs. You can "
            "repeat the option.",
        ),
    ] = None,
    study: StudyOption = HERE,
    as_json: JsonFlag = False,
) -> None:
    """Delete a participant's data permanently, block its return, and list what could not be deleted."""
    if not yes:
        plan = sw.withdraw(participant, study, keep=keep or ())
        end_waiting()
        print(for_command_line(_withdrawal_text(plan)), file=sys.stderr)
        print("This cannot be undone. Delete them? [y/N] ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise StudyError("Nothing was deleted. Answer y, or run it with --yes.")
    done = sw.withdraw(participant, study, confirmed=True, keep=keep or ())
    show(done, _withdrawal_text(done), as_json=as_json)
    if done.unsettled:
        raise StudyError(
            f"The withdrawal is not complete: {', '.join(done.unsettled)} may be {done.participant}'s, and "
            f"{'was' if len(done.unsettled) == 1 else 'were'} not deleted. Answer the question on each."
        )


def _withdrawal_text(plan: "Withdrawal") -> str:
    ending = ", but some data is not deleted." if plan.unsettled or plan.left or plan.used_in else "."
    lines = [f"{plan.participant} {'is' if plan.done else 'will be'} withdrawn{ending}"]
    lines += listed("Deleted" if plan.done else "To be deleted", plan.sessions + plan.files)
    if any(name.startswith(("reports/", "exports/")) for name in plan.files):
        lines.append("Make the reports and exports again, and recall any copies of them that you passed on.")
    if plan.photos:
        lines.append(
            f"{plan.photos} photos {'left' if plan.done else 'will leave'} the index of places. "
            "Delete their files and the image cache, and remake the reports and models of places."
        )
    lines += listed("The parts that belong to other people are kept as separate sessions, from", plan.shared)
    lines += [
        f"{left_s / 60:.0f} min of {name} have no participant, and "
        + (
            "were deleted too."
            if plan.done
            else "will be deleted too. If someone else walked then, say so in sessions.csv first."
        )
        for name, left_s in plan.unassigned_s.items()
    ]
    lines += [*plan.zones, *plan.unsettled.values(), *plan.left]
    lines += listed("These files hold their data, so you must make them again or recall them", plan.used_in)
    lines += listed("These may hold their data", plan.maybe_used_in)
    lines += listed("These could not be searched", plan.not_searched)
    lines += listed("Run `sensewalk merge` from this copy in", plan.other_copies)
    return "\n".join([*lines, "Devices, backups and the files that you imported from are not changed."])


@app.command()
def export(
    output: Annotated[
        Path | None,
        output_option(
            "PATH",
            "The folder to write, a .geojson or .gpx file for the routes alone, or an .edf file for one "
            "session. Default: a folder in exports/.",
        ),
    ] = None,
    table_format: Annotated[
        Literal["csv", "parquet", "bids", "edf"],
        typer.Option("--format", help="Write tables, a BIDS dataset, or an EDF+ file for each session."),
    ] = "csv",
    anonymous: Annotated[
        bool,
        typer.Option(
            "--anonymous",
            help="Replace IDs with codes, and leave out dates and all typed text that is not listed as "
            "shareable. With a map, also hide the places that fewer than five people walked.",
        ),
    ] = False,
    session: Annotated[
        str | None, typer.Option(metavar="NAME", help="Export only this session, as EDF+, BIDS or a route.")
    ] = None,
    study: StudyOption = HERE,
    as_json: JsonFlag = False,
) -> None:
    """Write the study's data as tables, BIDS or EDF+, and its routes as GeoJSON and GPX."""
    done = sw.export(output, study, table_format=table_format, anonymous=anonymous, session=session)
    lines = [
        f"Exported {counted(done.sessions, 'session')} of {counted(done.participants, 'participant')}:",
        *map(str, done.files),
    ]
    show(done, "\n".join(["\n  ".join(lines), *done.notes]), as_json=as_json)
