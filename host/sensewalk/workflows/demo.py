"""`demo`: every step from flashing to the report, on a simulated wearable."""

import math
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from sensewalk.errors import InputError, MissingExtraError, StudyError
from sensewalk.formats.log.session_log import read_device_windows
from sensewalk.formats.output import write_table
from sensewalk.formats.positions import stated_position
from sensewalk.formats.read import RecordingLike, read_recording
from sensewalk.formats.source import name_of
from sensewalk.kit.device import Device
from sensewalk.kit.links.serial_link import SerialLink
from sensewalk.kit.simulation.simulator import Simulator
from sensewalk.kit.simulation.synthetic_street import synthetic_street
from sensewalk.kit.transfer import SyncedSession
from sensewalk.learning.models import ModelRef
from sensewalk.learning.synthetic_motion import synthetic_recording, synthetic_volunteers
from sensewalk.measures import MEASURES
from sensewalk.recording import Recording
from sensewalk.report.page import Page
from sensewalk.report.route_map import route_figure
from sensewalk.report.session_figure import session_figure
from sensewalk.study.folder import Study
from sensewalk.study.key import key_path, new_key
from sensewalk.study.quality import qualities
from sensewalk.study.sessions import named_session
from sensewalk.study.settings import WalkPlan, write_settings
from sensewalk.study.sheets.labels import held_spans
from sensewalk.support.files import StrPath
from sensewalk.support.outputs import check_outputs
from sensewalk.support.progress import log, progress_row
from sensewalk.support.results import Result
from sensewalk.workflows import field
from sensewalk.workflows.classify import classify
from sensewalk.workflows.flash import flash
from sensewalk.workflows.fuse import fuse
from sensewalk.workflows.report import report_sessions
from sensewalk.workflows.simulate import simulate_backpack, simulate_wearable

_STUDY_NAME = "sensewalk demo"
_WALK = (
    ("walking", 70),
    ("stairs_up", 40),
    ("standing", 30),
    ("running", 50),
    ("stairs_down", 40),
    ("sitting", 40),
)
_WRITTEN = ("windows.csv", "report.html", "sessions.csv", "models/synthetic.onnx")
_SCORED = ("activity", "position")
_LATE_S = 0.25  # a log's times count from its first stored sample, which may come this late
_EFFORT = 0.25  # of a full training, which synthetic volunteers do not need
_STRANGER = 99  # none of the volunteers that the model is trained on


@dataclass(frozen=True)
class Demo(Result):
    study: Path
    windows: Path
    report: Path
    session_log: Path
    window_count: int
    matches_host: bool  #: the device's windows equal those of `classify` with `as_device`
    synthetic: bool
    interpreter: str


def demo(folder: StrPath = "demo", *, replay: RecordingLike | None = None) -> Demo:
    """Run a whole small study on simulated devices: flash, record, synchronise and report.

    Parameters
    ----------
    folder : path
        The study folder to make.
    replay : path, Recording or DataFrame, optional
        A recording for the wearable to replay. Without it, a model is trained on synthetic people, and a
        backpack records too.

    Returns
    -------
    Demo
        The paths of the `study`, its `windows` and its `report`, and whether the device's windows match the
        host's.

    Examples
    --------
    >>> sw.demo("demo").matches_host  # doctest: +SKIP
    True
    """
    model: ModelRef = "motion"
    with ExitStack() as running:
        storage = Path(running.enter_context(TemporaryDirectory()))
        if replay is None:
            log.info("No recording was given, so all the data in this demo is synthetic.")
            walk = synthetic_recording(_WALK, "thigh", _STRANGER)
            study = _demo_study(Path(folder))
            with ThreadPoolExecutor() as pool:  # both have kernels to compile
                launching = pool.submit(_launch_backpack, running, storage / "backpack", walk)
                origin = _train_on_volunteers(model := study.models / "synthetic.onnx")
            backpacks = launching.result()
            expected = classify([walk], model, as_device=True)
        else:
            check_outputs([replay], Path(folder, "windows.csv"))
            walk, backpacks = read_recording(replay), []
            expected = classify([walk], model, as_device=True)  # first, as it refuses bad input
            study = _demo_study(Path(folder))
            name = Path(name_of(replay)).name
            origin = f"{name} was replayed through a simulated wearable, with the built-in model."
        wearable = running.enter_context(simulate_wearable(storage / "wearable", replay=walk, speed=0))
        flash(study.folder, field.Target(port=wearable.port), models=[model])
        for backpack in backpacks:
            flash(study.folder, field.Target(port=backpack.port))
        worn, *carried = _walk(study, [wearable, *backpacks], walk)

    windows = read_device_windows(worn.path)
    matches_host = _same_windows(windows["motion"], expected)
    write_table(windows["motion"], study.folder / "windows.csv")

    page = Page("sensewalk demo", "Flashed, classified on the device, and synced over a serial port.")
    for sentence in _scores(windows["motion"], walk):
        page.callout(sentence)
    page.paragraph(origin)
    explorer = report_sessions(study.folder).path.relative_to(study.folder)
    page.links({"Open this walk in the explorer": explorer.as_posix()})
    page.section("The wearable")
    stored = replace(read_recording(worn.path, quiet=True), marks=walk.marks)
    [quality] = qualities(study, [named_session(study, worn.path.stem)]).values()
    page.figure(
        session_figure(stored, windows, quality),
        "The stored signals, and the labels that the device gave as it recorded."
        + " A pale band is the true label." * any(mark.kind in _SCORED for mark in walk.marks),
    )
    page.paragraph(
        f"The firmware ran in {wearable.interpreter}. Its {len(windows['motion']):,} windows "
        f"{'equal' if matches_host else 'DIFFER FROM'} those that this computer gives for the same signal."
    )
    for session in carried:
        _add_route(page, study, session)
    return Demo(
        study=study.folder,
        windows=study.folder / "windows.csv",
        report=page.write(study.folder / "report.html"),
        session_log=worn.path,
        window_count=len(windows["motion"]),
        matches_host=matches_host,
        synthetic=replay is None,
        interpreter=wearable.interpreter,
    )


def _scores(logged: pd.DataFrame, walk: Recording) -> list[str]:
    """How often the device gave the true label, in the windows that lie within one. Unknown is wrong."""
    sentences = []
    for kind in _SCORED:
        true = pd.Series(None, logged.index, object)
        for start_s, end_s, label in held_spans((m for m in walk.marks if m.kind == kind), math.inf):
            true[(logged["start_s"] >= start_s - _LATE_S) & (logged["end_s"] <= end_s + _LATE_S)] = label
        if count := true.count():
            right = int((logged[kind] == true).sum())
            sentences.append(
                f"On this walk the device gave the true {kind} in {right:,} of the {count:,} windows "
                f"that have one ({right / count:.0%})."
            )
    return sentences


def _launch_backpack(running: ExitStack, storage: Path, walk: Recording) -> list[Simulator]:
    try:
        return [running.enter_context(simulate_backpack(storage, replay=synthetic_street(walk), speed=0))]
    except MissingExtraError:
        log.info("The backpack and its map are left out: they need the 'backpack' extra.")
        return []


def _add_route(page: Page, study: Study, carried: SyncedSession) -> None:
    fused = fuse(study.folder, keep_excluded=True).windows
    fused = fused[fused["participant"] == carried.participant]
    page.section("The route")
    figure = route_figure(fused["lon"], fused["lat"], fused["sound_level_db"], label="Sound level (dB)")
    page.figure(figure, "The backpack's places and sound levels, in 5 s windows on the wearable's timeline.")
    means = fused.groupby("activity", as_index=False)[["speed_ms", "dust_ugm3", "illuminance_lx"]].mean()
    means = means.rename(columns=lambda name: MEASURES[name].label)
    page.table(means, "The backpack's measurements, for each activity that the wearable detected.")


def _demo_study(folder: Path) -> Study:
    if not (folder / "study.toml").exists():
        if taken := [name for name in _WRITTEN if (folder / name).exists()]:
            raise InputError(f"{folder} has a {taken[0]} already. Give the demo a folder of its own.")
        settings = Study.create(folder, name=_STUDY_NAME).settings
        plan = WalkPlan(settling_s=0, baseline_s=0)
        write_settings(folder / "study.toml", settings.model_copy(update={"walk": plan}))
    study = Study(folder)
    if study.settings.name != _STUDY_NAME:
        raise StudyError(f"{folder} is a real study. Give the demo a folder of its own.")
    if not key_path(study).exists():
        new_key(study)
    return study


def _train_on_volunteers(path: Path) -> str:
    from sensewalk.workflows.train_motion import train_motion  # scikit-learn, which a replay has no need of

    volunteers = synthetic_volunteers()
    scores = train_motion(volunteers, path, folds=2, effort=_EFFORT).scores
    assert scores.position and scores.activity
    return (
        "All of this is synthetic. A model was trained on "
        f"{len({each.participant for each in volunteers})} synthetic volunteers (macro F1 on those held "
        f"out: position {scores.position.f1:.2f}, activity {scores.activity.f1:.2f}), and one more wore "
        "the simulated device. These scores say nothing about accuracy on real people."
    )


def _walk(study: Study, devices: list[Simulator], walk: Recording) -> list[SyncedSession]:
    participant = f"demo-{len(study.raw_sessions()) + 1}"  # the demo may have run here before
    targets = [field.Target(port=device.port) for device in devices]
    for target in targets:
        field.start(study.folder, target, participant=participant, position=stated_position(walk))
    sessions = []
    for device, target in zip(devices, targets, strict=True):
        _wait_for_replay(device.port, walk.duration_s)
        field.stop(study.folder, target)
        sessions += field.sync(study.folder, target).results.popitem()[1]
    return sessions


def _wait_for_replay(port: str, duration_s: float) -> None:
    with Device(SerialLink(port)) as device, progress_row("Replaying") as update:
        while (session := device.refresh()["session"]) and session["elapsed_ms"] < 1000 * duration_s + 200:
            update(session["elapsed_ms"] / 1000, duration_s)
            time.sleep(0.1)


def _same_windows(logged: pd.DataFrame, expected: pd.DataFrame) -> bool:
    times = ["start_s", "end_s"]
    labels = logged.columns.drop(times)
    return logged[labels].equals(expected[labels]) and bool(
        ((logged[times] - expected[times]).abs() < _LATE_S).all(axis=None)
    )
