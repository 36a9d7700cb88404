"""Finding a study's devices, and working on them side by side."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from contextvars import copy_context
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from sensewalk.errors import DeviceError, InputError, SensewalkError
from sensewalk.kit.device import Device
from sensewalk.kit.device_settings import end_unwanted_audio
from sensewalk.kit.enrolment import known_bridges, known_devices
from sensewalk.kit.links.link import Link
from sensewalk.kit.links.serial_link import SerialLink, board_ports
from sensewalk.kit.links.turns import claimed, wait_for_console
from sensewalk.study.folder import Study
from sensewalk.study.key import private_keys, read_key
from sensewalk.support.arguments import several
from sensewalk.support.progress import log
from sensewalk.support.results import Result

Given = TypeVar("Given")


@dataclass(frozen=True)
class Target:
    """Which devices a function is for. With nothing given, it is for the only one that is there.

    Parameters
    ----------
    names : str or list of str
        The devices' names.
    port : str, optional
        A serial port, such as "COM3".
    all : bool
        Every device of the study that is within reach.
    ble : bool
        Use Bluetooth instead of the cable.

    Examples
    --------
    >>> sw.Target("Anna", ble=True).names
    ('anna',)
    """

    names: Sequence[str] = ()
    port: str | None = None
    all: bool = False
    ble: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "names", tuple(name.lower() for name in several(self.names)))
        if bool(self.names) + bool(self.port) + self.all > 1 or (self.port and self.ble):
            raise InputError(
                "Choose devices in one way: by name, with `all=True`, or with `port=` (never over BLE)."
            )


@dataclass(frozen=True, kw_only=True)
class Sighted(Target):
    """One named device, where it was last seen. Nothing is searched, so no other device can delay it."""

    link: Link
    session: str | None = None  # if given, the work is for this session and for no later one

    def check_is(self, device: Device) -> None:
        if device.name not in self.names:
            raise DeviceError(f"{self.names[0]} is no longer at {self.link.address}. Check its cable.")
        running = device.status["session"]
        if self.session and running and running["name"] != self.session:
            raise DeviceError(f"{device.name} has begun another recording meanwhile, which was left alone.")


@dataclass
class Outcomes(Result, Generic[Given]):
    """What each device gave, and why each of the others failed; both by the device's name."""

    results: dict[str, Given] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)


def side_by_side(links: Mapping[str, Link], work: Callable[[Link], tuple[str, Given]]) -> Outcomes[Given]:
    """One thread each; `work` gives a name and a result. One failure stops no other, and Ctrl-C stops all."""

    def in_turn(link: Link) -> tuple[str, Given]:
        with claimed(link.address):
            return work(link)

    with ThreadPoolExecutor(min((link.most_at_once for link in links.values()), default=1)) as pool:
        try:
            futures = {label: pool.submit(copy_context().run, in_turn, link) for label, link in links.items()}
            while wait(futures.values(), 0.5).not_done:  # a wait without end would not hear Ctrl-C on Windows
                pass
        except KeyboardInterrupt:
            for link in links.values():
                link.is_interrupted = True
            pool.shutdown(cancel_futures=True)
            raise
    outcomes: Outcomes[Given] = Outcomes()
    for label, future in futures.items():
        try:
            name, outcomes.results[name] = future.result()
        except SensewalkError as error:
            outcomes.failures[label] = str(error)
        except OSError as error:
            outcomes.failures[label] = (
                f"{label}: {error.strerror or error}. Correct that and run the command again."
            )
    return outcomes


def read_status(link: Link) -> tuple[str, dict[str, Any]]:
    with Device(link) as device:
        return link.address, device.status


def links_in_reach(study: Study, *, ble: bool, wanted: set[str] | None = None) -> dict[str, Link]:
    """By address: every port that may be a device's, or every device that advertises."""
    if not ble:
        return {port: SerialLink(port) for port in board_ports(known_bridges(study))}
    from sensewalk.kit.links.ble_link import BleLink, scan

    key = read_key(study)
    with ExitStack() as claims:  # a device that a console is connected to does not advertise
        for name in wanted or known_devices(study):
            claims.enter_context(claimed(name))
        heard = scan(wanted)
    return {name: BleLink(name, peripheral, key) for name, peripheral in sorted(heard.items())}


def find(study: Study, target: Target) -> Outcomes[Link]:
    if isinstance(target, Sighted):
        return Outcomes({target.names[0]: target.link})
    if target.port:
        wait_for_console(target.port)
        return Outcomes({target.port: SerialLink(target.port)})
    wanted = set(target.names) or known_devices(study)
    for name in sorted(wanted):  # else a busy one would seem absent, and another the only one here
        wait_for_console(name)
    links = links_in_reach(study, ble=target.ble, wanted=wanted)
    troubles: list[str] = []
    if target.ble:
        links = {name: link for name, link in links.items() if name in wanted}
    else:
        statuses = side_by_side(links, read_status)
        troubles = list(statuses.failures.values())
        links = {
            status["device"]: links[port]
            for port, status in statuses.results.items()
            if status["device"] in wanted or (not target.names and status["study"] == study.settings.id)
        }
    remedy = "Switch it on and bring it closer." if target.ble else "Check its cable, or add `ble=True`."
    remedy = " ".join([remedy, *troubles[:1]])
    if not (target.names or target.all):
        if len(links) > 1:
            raise DeviceError(
                f"Several devices are here: {', '.join(sorted(links))}. Name one, or add `all=True`."
            )
        wanted = set(links)
    if not (links or wanted):
        raise DeviceError(f"No device of this study was found. {remedy}")
    if (known := known_devices(study)) and wanted - known:
        remedy += f" This study's devices are {', '.join(sorted(known))}."
    missing = {name: f"{name} was not found. {remedy}" for name in sorted(wanted - links.keys())}
    return Outcomes(dict(sorted(links.items())), missing)


def on_each(
    study: Study, target: Target, work: Callable[[Device], Given], *, any_study: bool = False
) -> Outcomes[Given]:
    """Connect to each chosen device and do `work`. Where only one was chosen, its failure is raised."""

    def connect_and_work(link: Link) -> tuple[str, Given]:
        with Device(link) as device:
            if isinstance(target, Sighted):
                target.check_is(device)
            if not any_study:
                require_same_study(device, study)
            _warn_if_key_is_missing(device)
            end_unwanted_audio(device, study)
            return device.name, work(device)

    found = find(study, target)
    outcomes = side_by_side(found.results, connect_and_work)
    outcomes.failures.update(found.failures)
    return raise_if_alone(outcomes)


def _warn_if_key_is_missing(device: Device) -> None:
    """Before a walk, and not only when its session cannot be opened."""
    public_key = bytes.fromhex(device.status.get("sealed_for", ""))
    if public_key and public_key not in private_keys():
        log.warning(
            "%s seals its sessions for a key that this computer does not have. Run `sensewalk key` on the "
            "computer that flashed it, and `sw.key(enrol=...)` here. If that key is lost, flash it "
            "again before it records.",
            device.name,
        )


def raise_if_alone(outcomes: Outcomes[Given]) -> Outcomes[Given]:
    if len(outcomes.failures) == 1 and not outcomes.results:
        raise DeviceError(*outcomes.failures.values())
    return outcomes


def require_same_study(device: Device, study: Study) -> None:
    if device.status["study"] != study.settings.id:
        raise DeviceError(
            f"{device.name} belongs to another study. Name that study with `study=`, or run `sensewalk "
            "flash`."
        )
