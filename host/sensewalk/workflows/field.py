"""A field day: `devices`, `check`, `start`, `mark`, `live`, `stop`, `sync`, `erase` and `shutdown`.

Each takes the study's folder and a `Target`. With several devices a failure is listed in the `Outcomes`;
with one it is raised.
"""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sensewalk.errors import DeviceError, InputError
from sensewalk.formats.positions import read_position
from sensewalk.kit import fleet
from sensewalk.kit.device import Device
from sensewalk.kit.device_settings import (
    audio_request,
    differing_settings,
    end_unwanted_audio,
    is_set_to_store_audio,
    records_audio,
)
from sensewalk.kit.enrolment import check_device_tables, known_devices
from sensewalk.kit.fleet import Outcomes, Target
from sensewalk.kit.following import followed_row
from sensewalk.kit.links.link import LinkLostError
from sensewalk.kit.links.turns import claimed
from sensewalk.kit.marks import check_length, check_participant, read_mark
from sensewalk.kit.transfer import Erasure, SyncedSession, erase_device, sync_device
from sensewalk.study.folder import Study
from sensewalk.study.stored import records_in
from sensewalk.study.withdrawal.guard import guard_withdrawals
from sensewalk.support.files import StrPath
from sensewalk.support.progress import log
from sensewalk.support.results import Records

if TYPE_CHECKING:
    from sensewalk.kit.checks.preflight import Verdict
    from sensewalk.kit.checks.watch import Update

__all__ = [
    "Outcomes",
    "Target",
    "calibrate",
    "check",
    "devices",
    "erase",
    "live",
    "mark",
    "shutdown",
    "start",
    "stop",
    "sync",
]

THE_ONLY_ONE = Target()


@dataclass(frozen=True)
class DeviceState:
    device: str | None
    address: str | None
    state: str  # idle, recording, another study's, not found, or why it cannot be asked
    status: dict[str, Any] | None = None


def devices(study: StrPath = ".", target: Target = THE_ONLY_ONE) -> Records[DeviceState]:
    """List every device within reach, and then those of the study that are not.

    Parameters
    ----------
    study : path or Study
        The study's folder. The default is the current one.
    target : Target
        Which devices to use. The default is the only one that is there.

    Returns
    -------
    Records of DeviceState
        Each has the `device`, its `address`, its `state` and its `status`.

    Examples
    --------
    >>> sw.devices("river", sw.Target(ble=True)).to_frame()  # doctest: +SKIP
    """
    opened = Study(study)
    links = (
        fleet.find(opened, target).results if target.port else fleet.links_in_reach(opened, ble=target.ble)
    )
    answers = fleet.side_by_side(links, fleet.read_status)
    found = []
    for address, status in answers.results.items():
        state = "recording" if status["session"] else "idle"
        is_ours = status["study"] == opened.settings.id
        found.append(DeviceState(status["device"], address, state if is_ours else "another study's", status))
    found += [DeviceState(at if target.ble else None, at, why) for at, why in answers.failures.items()]
    absent = set() if target.port else known_devices(opened) | set(target.names)
    found += [
        DeviceState(name, None, "not found") for name in sorted(absent - {each.device for each in found})
    ]
    return Records(each for each in found if not target.names or each.device in target.names)


def check(
    study: StrPath = ".",
    target: Target = THE_ONLY_ONE,
    *,
    planned_min: float | None = None,
    breath_test: bool = False,
) -> "Outcomes[Verdict]":
    """Decide whether each device is ready for a walk: its sensors, battery, storage and clock.

    Parameters
    ----------
    study : path or Study
        The study's folder. The default is the current one.
    target : Target
        Which devices to use. The default is the only one that is there.
    planned_min : float, optional
        The length of the walk in minutes. The default is the study's plan.
    breath_test : bool
        Also ask for a deep breath, to see whether the skin conductance responds.

    Returns
    -------
    Outcomes
        By device, `results` has a verdict with `go` and its `findings`, and `failures` why there is none.

    Examples
    --------
    >>> sw.check("river", sw.Target(all=True), planned_min=45).results["anna"].go  # doctest: +SKIP
    True
    """
    from sensewalk.kit.checks.preflight import check_device

    opened = Study(study)
    check_device_tables(opened)
    minutes = planned_min or opened.settings.walk.duration_min
    return fleet.on_each(
        opened,
        target,
        lambda device: check_device(device, opened, planned_min=minutes, breath_test=breath_test),
    )


def calibrate(
    study: StrPath = ".", target: Target = THE_ONLY_ONE, *, level_db: float = 94
) -> Outcomes[float]:
    """Calibrate a backpack's microphone with a calibrator's 1 kHz tone.

    Parameters
    ----------
    study : path or Study
        The study's folder. The default is the current one.
    target : Target
        Which devices to use. The default is the only one that is there.
    level_db : float
        The calibrator's sound pressure level.

    Returns
    -------
    Outcomes
        By device, `results` has the change in decibels, and `failures` why there was none.

    Examples
    --------
    >>> sw.calibrate("river", sw.Target("pack"), level_db=94).results  # doctest: +SKIP
    """
    from sensewalk.kit.backpack import calibrate_microphone

    return fleet.on_each(Study(study), target, lambda device: calibrate_microphone(device, level_db))


def start(
    study: StrPath = ".",
    target: Target = THE_ONLY_ONE,
    *,
    participant: str | Mapping[str, str],
    position: str | Mapping[str, str] | None = None,
) -> Outcomes[str]:
    """Start a session on each device.

    Parameters
    ----------
    study
        The study's folder.
    target
        The devices. The default is the only one in reach.
    participant
        One ID, or an ID for the name of each device. Those are then the devices, if `target` chooses none.
    position
        Where the wearables are worn, such as "wrist" or "pocket", or a position for the name of each device.
        With it, a wearable tells sitting from standing before its wearer has walked.

    Returns
    -------
    Outcomes
        The name of the new session of each device.

    Examples
    --------
    >>> sw.start("study", participant="P07", position="wrist")  # doctest: +SKIP
    """
    named = (
        {name.lower(): read_position(text) for name, text in position.items()}
        if isinstance(position, Mapping)
        else {}
    )
    common = None if isinstance(position, Mapping) else read_position(position)
    opened = Study(study)
    check_device_tables(opened)
    if strangers := sorted(set(named) - known_devices(opened)):
        raise InputError(f"A position is given for {strangers[0]}, but the study has no device of that name.")
    phases = opened.settings.walk.model_dump(include={"settling_s", "baseline_s"})
    if target.all and isinstance(participant, str):
        _warn_of_several_kits(opened, participant)
    if not isinstance(participant, str):
        participant = {name.lower(): who for name, who in participant.items()}
        if not (target.names or target.port or target.all):
            target = Target(list(participant), ble=target.ble)

    def start_one(device: Device) -> str:
        who = (participant if isinstance(participant, str) else participant.get(device.name, "")).strip()
        if not who:
            raise InputError(f"{device.name} has no participant. Add `participant={{{device.name!r}: ID}}`.")
        with followed_row(f"{device.name}: starting"):
            fields = {
                "participant": check_participant(opened, who),
                **phases,
                **audio_request(device, opened),
            }
            is_worn = device.status["kind"] != "backpack"
            session = _start_session(device, fields, named.get(device.name, common if is_worn else None))
            _warn_of_sensors(device)
        if records_audio(device, opened):
            log.warning("%s RECORDS AUDIO, and so whatever is said near it.", device.name)
        elif is_set_to_store_audio(device):
            log.warning("%s records no audio, as the study has switched it off.", device.name)
        if differences := differing_settings(device, opened):
            log.warning("%s: %s after this session.", device.name, differences)
        return session

    return fleet.on_each(opened, target, start_one)


def _start_session(device: Device, fields: dict[str, Any], position: str | None) -> str:
    try:
        return str(
            device.request.start(**(fields | {"position": position} if position else fields))["session"]
        )
    except DeviceError as error:
        if position and "TypeError" in str(error):  # how a device refuses a field that it does not know
            raise DeviceError(
                f"{device.name} has firmware that takes no position, and did not start. Flash it again, or "
                "start it without one and type the position in sessions.csv after the sync."
            ) from error
        raise


def _warn_of_several_kits(study: Study, participant: str) -> None:
    """One person may carry a wearable and a backpack. Two of a kind are more likely two people's."""
    kinds = {path.stem: entry["kind"] for path, entry in records_in(study.devices).items()}
    if len(set(kinds.values())) < len(kinds):
        log.warning(
            "%s will all record as %s. If other people wear some, correct sessions.csv after the sync, "
            "and next time give `participant={DEVICE: ID}` for each.",
            *(", ".join(sorted(kinds)), participant),
        )


def _warn_of_sensors(device: Device) -> None:
    session = device.refresh()["session"]
    for name, sensor in session["sensors"].items() if session else ():
        if sensor["fault"]:
            log.warning("%s records without %s: %s.", device.name, name, sensor["fault"])


@dataclass(frozen=True)
class Marked:
    text: str
    kind: str
    time_s: float  # by the device, since the session started or resumed


def mark(
    study: StrPath = ".",
    target: Target = THE_ONLY_ONE,
    *,
    text: str,
    kind: str | None = None,
    ago_s: float = 0,
) -> Outcomes[Marked]:
    """Record an event, or a label that holds from now on.

    The mark lies at the moment of this call, however long the devices take to reach.

    Parameters
    ----------
    study : path or Study
        The study's folder. The default is the current one.
    target : Target
        Which devices to use. The default is the only one that is there.
    text : str
        What happened, or the label.
    kind : str, optional
        The kind of label, such as "activity" or "phase". Without it, the name of an activity or a position is
        that label, and any other text is an event.
    ago_s : float
        Put the mark this many seconds before the call.

    Returns
    -------
    Outcomes
        By device, `results` has the mark's `text`, `kind` and `time_s`, and `failures` why it was not
        recorded.

    Examples
    --------
    >>> sw.mark("river", sw.Target(all=True), text="crossing the bridge")  # doctest: +SKIP
    """
    if not ago_s >= 0:
        raise InputError("A mark cannot lie in the future. `ago_s=` must not be negative.")
    called_s = time.monotonic() - ago_s
    text, kind = read_mark(check_length(text), check_length(kind or ""))

    def mark_one(device: Device) -> Marked:
        ago_ms = round(1000 * (time.monotonic() - called_s))
        if ago_s and (session := device.status["session"]) and 1000 * (ago_s - 1) > session["elapsed_ms"]:
            raise DeviceError(f"{device.name} has started or restarted since the moment of this mark.")
        return Marked(text, kind, device.request.mark(text=text, kind=kind, ago_ms=ago_ms)["ms"] / 1000)

    return fleet.on_each(Study(study), target, mark_one)


def live(study: StrPath = ".", target: Target = THE_ONLY_ONE) -> "Iterator[Update]":
    """Follow one device while it measures.

    Parameters
    ----------
    study : path or Study
        The study's folder. The default is the current one.
    target : Target
        Which devices to use. The default is the only one that is there.

    Yields
    ------
    Update
        Four times a second: the new samples in `streams`, the labelled `windows`, and the state of the
        sensors and the battery.

    Examples
    --------
    >>> for update in sw.live("river", sw.Target("anna")):  # doctest: +SKIP
    ...     print(update.time_s, list(update.streams))
    """
    from sensewalk.kit.checks.watch import watch

    opened = Study(study)
    found = fleet.raise_if_alone(fleet.find(opened, target))
    if len(found.results) != 1:
        raise DeviceError("`live` shows one device at a time. Name it.")
    (link,) = found.results.values()
    with claimed(link.address), Device(link) as device:
        fleet.require_same_study(device, opened)
        end_unwanted_audio(device, opened)
        while True:
            try:
                yield from watch(device)
            except LinkLostError:
                log.warning("Lost %s; waiting for it to come back.", device.name)
                device.reconnect()


def stop(study: StrPath = ".", target: Target = THE_ONLY_ONE) -> Outcomes[str | None]:
    """Stop each device's session.

    Parameters
    ----------
    study : path or Study
        The study's folder. The default is the current one.
    target : Target
        Which devices to use. The default is the only one that is there.

    Returns
    -------
    Outcomes
        By device, `results` has the session's name, or None if it was idle. `failures` says why one was not
        stopped.

    Examples
    --------
    >>> sw.stop("river", sw.Target(all=True)).failures  # doctest: +SKIP
    {}
    """

    def stop_one(device: Device) -> str | None:
        with followed_row(f"{device.name}: stopping"):
            return str(device.request.stop()["session"]) if device.status["session"] else None

    return fleet.on_each(Study(study), target, stop_one)


def sync(
    study: StrPath = ".", target: Target = THE_ONLY_ONE, *, any_study: bool = False
) -> Outcomes[list[SyncedSession]]:
    """Download and verify every session into the study's `raw/`.

    An interrupted download continues where it stopped.

    Parameters
    ----------
    study : path or Study
        The study's folder. The default is the current one.
    target : Target
        Which devices to use. The default is the only one that is there.
    any_study : bool
        Also fetch sessions that were recorded for another study.

    Returns
    -------
    Outcomes
        By device, `results` lists the sessions, each with its `path`, and `failures` says what went wrong.

    Examples
    --------
    >>> sw.sync("river", sw.Target(all=True, ble=True)).failures  # doctest: +SKIP
    {}
    """
    opened = Study(study)
    with guard_withdrawals(opened):
        return fleet.on_each(
            opened, target, lambda device: sync_device(device, opened, any_study=any_study), any_study=True
        )


def erase(study: StrPath = ".", target: Target = THE_ONLY_ONE) -> Outcomes[Erasure]:
    """Delete from each device the sessions of which this study holds verified copies.

    Parameters
    ----------
    study : path or Study
        The study's folder. The default is the current one.
    target : Target
        Which devices to use. The default is the only one that is there.

    Returns
    -------
    Outcomes
        By device, `results` says what was erased and what was kept, and `failures` what went wrong.

    Examples
    --------
    >>> sw.erase("river", sw.Target(all=True))  # doctest: +SKIP
    """
    opened = Study(study)
    return fleet.on_each(opened, target, lambda device: erase_device(device, opened), any_study=True)


def shutdown(study: StrPath = ".", target: Target = THE_ONLY_ONE) -> Outcomes[bool]:
    """Shut each idle backpack down, so that it can be unplugged.

    Parameters
    ----------
    study : path or Study
        The study's folder. The default is the current one.
    target : Target
        Which devices to use. The default is the only one that is there.

    Returns
    -------
    Outcomes
        By device, `results` has True, or False for a wearable, which needs no shutting down.

    Examples
    --------
    >>> sw.shutdown("river", sw.Target("pack"))  # doctest: +SKIP
    """

    def shut_down_one(device: Device) -> bool:
        if device.status["kind"] != "backpack":
            return False
        device.request.shut_down()
        return True

    return fleet.on_each(Study(study), target, shut_down_one, any_study=True)
