"""The commands of a field day."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import sensewalk as sw
from sensewalk.cli.app import show
from sensewalk.cli.options import pairs
from sensewalk.cli.targets import device_command, show_outcomes
from sensewalk.cli.text import text_table
from sensewalk.support.words import counted, size_text

if TYPE_CHECKING:
    from sensewalk.kit.checks.preflight import Verdict
    from sensewalk.kit.fleet import Target
    from sensewalk.kit.transfer import Erasure, SyncedSession
    from sensewalk.workflows.field import DeviceState
    from sensewalk.workflows.flash import Flashed


@device_command
def devices(study: Path, target: "Target", as_json: bool) -> None:
    """List the devices that are connected or in range, and the study's devices that were not found."""
    found = sw.devices(study, target)
    rows = [[each.device, each.address, _state_text(each)] for each in found]
    text = text_table(["device", "address", "state"], rows) if found else "No device was found."
    show({"devices": found}, text, as_json=as_json)


def _state_text(each: "DeviceState") -> str:
    details = [each.state]
    if status := each.status:
        if session := status["session"]:
            details[0] += f" {session['participant'] or 'with no known participant'}, {session['phase']}"
            details.append(f"{session['elapsed_ms'] / 60_000:.0f} min")
        details.append(f"{status['battery_v']:.2f} V" if status["battery_v"] else "no battery reading")
        details.append(f"{size_text(status['free_bytes'])} free")
        details.append("simulated " * bool(status["simulated"]) + status["board"])
    return ", ".join(details)


@device_command
def flash(
    study: Path,
    target: "Target",
    as_json: bool,
    models: Annotated[
        list[str] | None,
        typer.Option(
            "--model",
            metavar="MODEL",
            help="The model to install: an ONNX file from `train`, or the built-in model motion or "
            "arousal. You can repeat the option.",
        ),
    ] = None,
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="Give the device this name.")
    ] = None,
    image: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="The MicroPython image (.uf2 or .bin) to install on a blank board."
        ),
    ] = None,
) -> None:
    """Install the firmware, the device's key and the models. Recorded sessions are kept."""
    outcomes = sw.flash(study, target, models=models or (), name=name, image=image)
    show_outcomes(outcomes, _flashed_line, as_json=as_json)


def _flashed_line(flashed: "Flashed") -> str:
    models = ", ".join(f"{name} {model_id}" for name, model_id in flashed.models.items())
    files = f"{counted(len(flashed.written), 'file')} written, {flashed.unchanged} unchanged"
    return f"{flashed.board}; {files}; models: {models or 'none'}"


@device_command
def check(
    study: Path,
    target: "Target",
    as_json: bool,
    minutes: Annotated[
        float | None,
        typer.Option(
            min=1,
            metavar="N",
            help="The planned length of the walk, in minutes. Default: the length in study.toml.",
        ),
    ] = None,
    breath: Annotated[
        bool, typer.Option("--breath", help="Also test that the skin conductance responds to a deep breath.")
    ] = False,
) -> None:
    """Check whether the devices are ready for a walk. The answer is go or no-go, with the reasons."""
    outcomes = sw.check(study, target, planned_min=minutes, breath_test=breath)
    go = not outcomes.failures and all(verdict.go for verdict in outcomes.results.values())
    show_outcomes(
        outcomes, _verdict_lines, as_json=as_json, fields={"go": go, "devices": outcomes.results}, ok=go
    )


def _verdict_lines(verdict: "Verdict") -> str:
    lines = [f"  {'ok' if each.ok else 'NO':<3} {each.item:<17} {each.detail}" for each in verdict.findings]
    return "\n".join(["GO" if verdict.go else "NO-GO", *lines])


@device_command
def calibrate(
    study: Path,
    target: "Target",
    as_json: bool,
    level_db: Annotated[
        float, typer.Option(metavar="DB", help="The calibrator's sound level at 1 kHz, in dB.")
    ] = 94,
) -> None:
    """Calibrate a backpack's microphone, with a sound calibrator running on it."""
    outcomes = sw.calibrate(study, target, level_db=level_db)
    show_outcomes(outcomes, lambda change_db: f"levels now read {change_db:+.1f} dB", as_json=as_json)


@device_command
def start(
    study: Path,
    target: "Target",
    as_json: bool,
    participant: Annotated[
        list[str],
        typer.Option(
            metavar="ID",
            help="The ID of the participant who wears the devices. For several people, give DEVICE=ID once "
            "for each device.",
        ),
    ],
    position: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PLACE",
            help="Where the wearable is worn, such as wrist or pocket. For several positions, give "
            "DEVICE=PLACE once for each device.",
        ),
    ] = None,
) -> None:
    """Start recording a session. Its phases are settling, baseline and the walk."""
    is_one_id = len(participant) == 1 and "=" not in participant[0]
    who = (
        participant[0]
        if is_one_id
        else pairs("--participant", participant, "one ID, or DEVICE=ID for each device")
    )
    where = (
        position[0]
        if position and len(position) == 1 and "=" not in position[0]
        else pairs("--position", position, "one position, or DEVICE=PLACE for each device")
    )
    outcomes = sw.start(study, target, participant=who, position=where)
    show_outcomes(outcomes, lambda session: f"recording {session}", as_json=as_json)


@device_command
def mark(
    study: Path,
    target: "Target",
    as_json: bool,
    text: Annotated[
        str,
        typer.Argument(
            metavar="TEXT", help="The event that happened, or the label that applies from now on."
        ),
    ],
    kind: Annotated[
        str | None,
        typer.Option(
            "--as",
            metavar="KIND",
            help="The kind of mark: event, activity, position, phase, checkpoint or a kind of your own.",
        ),
    ] = None,
    ago_s: Annotated[
        float, typer.Option(min=0, metavar="S", help="Put the mark this many seconds in the past.")
    ] = 0,
) -> None:
    """Record an event or a ground-truth label, as in `mark "stairs_up from now"`."""
    outcomes = sw.mark(study, target, text=text, kind=kind, ago_s=ago_s)
    show_outcomes(outcomes, lambda each: f"marked {each.kind} '{each.text}'", as_json=as_json)


@device_command
def stop(study: Path, target: "Target", as_json: bool) -> None:
    """End the session."""
    outcomes = sw.stop(study, target)
    show_outcomes(
        outcomes, lambda session: f"stopped {session}" if session else "was not recording", as_json=as_json
    )


@device_command
def sync(
    study: Path,
    target: "Target",
    as_json: bool,
    any_study: Annotated[
        bool, typer.Option("--any-study", help="Also download sessions that belong to other studies.")
    ] = False,
) -> None:
    """Download and verify the sessions. A download can be resumed, and works while the device records."""
    outcomes = sw.sync(study, target, any_study=any_study)
    sessions = [session for synced in outcomes.results.values() for session in synced]
    show_outcomes(outcomes, _synced_lines, as_json=as_json, fields={"sessions": sessions})


def _synced_lines(sessions: "list[SyncedSession]") -> str:
    lines = [
        f"  {each.path}  {each.participant or 'no participant'}, {size_text(each.size_bytes)}"
        + (", still recording" if each.recording else "" if each.downloaded_bytes else ", here already")
        for each in sessions
    ]
    return "\n".join(["verified" if sessions else "nothing to sync", *lines])


@device_command
def erase(study: Path, target: "Target", as_json: bool) -> None:
    """Erase from a device the sessions of which this study has a verified copy."""
    outcomes = sw.erase(study, target)
    show_outcomes(
        outcomes, _erased_lines, as_json=as_json, ok=not any(each.kept for each in outcomes.results.values())
    )


def _erased_lines(erasure: "Erasure") -> str:
    kept = [f"  kept {name}: {reason}" for name, reason in erasure.kept.items()]
    return "\n".join([f"erased {', '.join(erasure.erased) or 'nothing'}", *kept])


@device_command
def shutdown(study: Path, target: "Target", as_json: bool) -> None:
    """Shut down a backpack, so that it is safe to unplug."""
    lines = {
        True: "shutting down. Unplug it once the Pi's own green light stays off",
        False: "a wearable needs no shutdown. Switch it off",
    }
    show_outcomes(sw.shutdown(study, target), lines.__getitem__, as_json=as_json)
