"""Simulated kits, and a study of their own, so that nothing synthetic gets into a real one."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from sensewalk.errors import DeviceError, MissingExtraError, StudyError
from sensewalk.kit.enrolment import known_devices
from sensewalk.kit.fleet import Target
from sensewalk.kit.simulation.simulator import Simulator
from sensewalk.study.field_day import Question
from sensewalk.study.folder import Study
from sensewalk.study.settings import write_settings
from sensewalk.study.sheets.sheet import CHECKPOINTS
from sensewalk.support.progress import log
from sensewalk.workflows.flash import flash
from sensewalk.workflows.init import init
from sensewalk.workflows.simulate import simulate_backpack, simulate_wearable

_KITS = ".simulated"  # the devices' storage, which also marks a study as a rehearsal
_PHASE_S = 5  # so that a walk of a minute gets past settling and baseline
_EXAMPLE = Question(
    name="calm", text="How calm was this stretch?", lowest_means="not at all", highest_means="very"
)


def rehearsal_of(given: Path) -> Study:
    """A folder beside the study's, with its buttons, questions and checkpoints. It needs no study."""
    if (given / _KITS).is_dir():
        return Study(given)
    if given.is_dir() and not (given / "study.toml").exists():
        return _prepared(given / "rehearsal", None)
    study = Study(given)
    return _prepared(given.resolve().with_name(f"{given.resolve().name}-rehearsal"), study)


def _prepared(folder: Path, study: Study | None) -> Study:
    if not (folder / _KITS).is_dir() and folder.exists() and any(folder.iterdir()):
        raise StudyError(f"The rehearsal would go into {folder}, which holds something else. Rename that.")
    (folder / _KITS).mkdir(parents=True, exist_ok=True)
    if not (folder / "study.toml").exists():
        name, zone = (
            (f"{study.settings.name} (rehearsal)", study.settings.time_zone) if study else (None, None)
        )
        init(folder, name=name, time_zone=zone)
    own = Study(folder).settings
    real = study.settings if study else own
    copied = {
        "field_day": real.field_day.model_copy(update={"questions": real.field_day.questions or [_EXAMPLE]}),
        "walk": real.walk.model_copy(update={"settling_s": _PHASE_S, "baseline_s": _PHASE_S}),
    }
    write_settings(folder / "study.toml", own.model_copy(update=copied))
    if study and CHECKPOINTS.path(study).exists():
        shutil.copyfile(CHECKPOINTS.path(study), folder / CHECKPOINTS.file_name)
    return Study(folder)


@contextmanager
def simulated_kits(study: Study) -> Iterator[None]:
    """Two wearables and a backpack. They keep their storage from one rehearsal to the next."""
    with ExitStack() as running:
        for name in ("anna", "bert"):
            _flash(study, name, running.enter_context(simulate_wearable(study.folder / _KITS / name)))
        try:
            _flash(study, "pack", running.enter_context(simulate_backpack(study.folder / _KITS / "pack")))
        except MissingExtraError:
            log.info("There is no simulated backpack: it needs the 'backpack' extra.")
        yield


def _flash(study: Study, name: str, device: Simulator) -> None:
    try:
        flash(study, Target(port=device.port), name=name)
    except DeviceError:
        if name not in known_devices(study):  # else it refuses because it has resumed a recording
            raise
