"""`demo`: every step from flashing to the report, on a simulated wearable."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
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
from sensewalk.recording import Recording
from sensewalk.study.folder import Study
from sensewalk.study.key import key_path, new_key
from sensewalk.study.settings import WalkPlan, write_settings
from sensewalk.support.files import StrPath
from sensewalk.support.outputs import check_outputs
from sensewalk.support.progress import log, progress_row
from sensewalk.support.results import Result
from sensewalk.workflows import field
from sensewalk.workflows.classify import classify
from sensewalk.workflows.flash import flash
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
            origin = (
                f"{name} was replayed through a simulated wearable, with the built-in model. One walk does "
                "not measure its accuracy, least of all one from the public data that it was trained on."
            )
        wearable = running.enter_context(simulate_wearable(storage / "wearable", replay=walk, speed=0))
        flash(study.folder, field.Target(port=wearable.port), models=[model])
        for backpack in backpacks:
            flash(study.folder, field.Target(port=backpack.port))
        _start(study, devices := [wearable, *backpacks], walk)
        from sensewalk.workflows.demo_page import LATE_S, write_demo_page  # slow, so while the devices replay

        synced = [session for device in devices for session in _collect(study, device, walk)]

    windows = read_device_windows(synced[0].path)
    matches_host = _same_windows(windows["motion"], expected, LATE_S)
    write_table(windows["motion"], study.folder / "windows.csv")
    comparison = (
        f"The firmware ran in {wearable.interpreter}. Its {len(windows['motion']):,} windows "
        f"{'equal' if matches_host else 'DIFFER FROM'} those that this computer gives for the same signal."
    )
    return Demo(
        study=study.folder,
        windows=study.folder / "windows.csv",
        report=write_demo_page(study, walk, synced, windows, [origin, comparison]),
        session_log=synced[0].path,
        window_count=len(windows["motion"]),
        matches_host=matches_host,
        synthetic=replay is None,
        interpreter=wearable.interpreter,
    )


def _launch_backpack(running: ExitStack, storage: Path, walk: Recording) -> list[Simulator]:
    try:
        return [running.enter_context(simulate_backpack(storage, replay=synthetic_street(walk), speed=0))]
    except MissingExtraError:
        log.info("The backpack and its map are left out: they need the 'backpack' extra.")
        return []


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


def _start(study: Study, devices: list[Simulator], walk: Recording) -> None:
    participant = f"demo-{len(study.raw_sessions()) + 1}"  # the demo may have run here before
    for device in devices:
        target = field.Target(port=device.port)
        field.start(study.folder, target, participant=participant, position=stated_position(walk))


def _collect(study: Study, device: Simulator, walk: Recording) -> list[SyncedSession]:
    _wait_for_replay(device.port, walk.duration_s)
    field.stop(study.folder, target := field.Target(port=device.port))
    return field.sync(study.folder, target).results.popitem()[1]


def _wait_for_replay(port: str, duration_s: float) -> None:
    with Device(SerialLink(port)) as device, progress_row("Replaying") as update:
        while (session := device.refresh()["session"]) and session["elapsed_ms"] < 1000 * duration_s + 200:
            update(session["elapsed_ms"] / 1000, duration_s)
            time.sleep(0.1)


def _same_windows(logged: pd.DataFrame, expected: pd.DataFrame, within_s: float) -> bool:
    times = ["start_s", "end_s"]
    labels = logged.columns.drop(times)
    return logged[labels].equals(expected[labels]) and bool(
        ((logged[times] - expected[times]).abs() < within_s).all(axis=None)
    )
