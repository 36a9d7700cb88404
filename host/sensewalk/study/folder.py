"""The study folder, and where things lie in it."""

import contextlib
import errno
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import filelock

from sensewalk.errors import StudyError
from sensewalk.study.raw_names import is_own_name, original_name
from sensewalk.study.settings import Settings, read_settings, write_settings
from sensewalk.study.stored import records_in, write_record
from sensewalk.support.cache import digest
from sensewalk.support.files import PARTIAL, StrPath, remove_leftovers
from sensewalk.support.progress import log
from sensewalk.support.zones import zone_named

if TYPE_CHECKING:
    from sensewalk.measures import Measures

_LOCK_WAIT_S = 120
_OWN_FOLDERS = ("raw", "records", "derived", "devices", "models", "reports", "exports", "places")


class BusyError(StudyError):
    """Another command holds the study's lock."""


class Study:
    """An existing study, which stands for its folder wherever a path is taken. `init` makes a new one.

    Parameters
    ----------
    folder : path
        The study's folder.

    Examples
    --------
    >>> sw.Study("river").settings.time_zone
    'Europe/Zurich'
    """

    def __init__(self, folder: StrPath) -> None:
        self.folder = Path(folder)
        if not (self.folder / "study.toml").is_file():
            raise StudyError(
                f"{self.folder.resolve()} is not a study. "
                "Name one with `study=`, or make one with `sensewalk init`."
            )
        self.settings = read_settings(self.folder / "study.toml")
        self.raw = self.folder / "raw"  # bytes as they arrived; a device's session is raw/<session>.swl
        self.derived = self.folder / "derived"  # derived/<session>/..., safe to delete
        self.devices = self.folder / "devices"  # <name>.json for each device that was flashed for this study
        self.incoming = self.folder / ".incoming"  # <session>.*, downloads that are not whole yet
        self.console_notes = self.incoming / ".console"  # its recent marks, and the walks under way
        self.models = self.folder / "models"
        self.reports = self.folder / "reports"
        self.withdrawals = self.folder / "records" / "withdrawals"
        self.uses = self.folder / "records" / "uses"  # whose data went into each model, report and export
        self.copies = self.folder / "records" / "copies"  # what other copies held when last merged
        self.history = self.folder / "records" / "history"  # the versions of each row and setting
        self.assignments = self.folder / "records" / "assignments"  # who each recording was ever given to
        self.sources = self.folder / "records" / "sources"  # the rows that each imported sheet brought
        self.mended: list[str] = []  # the damage to sheets that was put right through this object
        self._unrecorded: set[str] = set()  # the results that a read-only study has warned of

    def __fspath__(self) -> str:
        """A study goes wherever its folder does."""
        return str(self.folder)

    def __repr__(self) -> str:
        return f"Study({str(self.folder)!r})"

    @property
    def measures(self) -> "Measures":
        """The table of measures, with those that study.toml declares."""
        from sensewalk.measures import MEASURES

        rows = [own.measure(name) for name, own in self.settings.measures.items()]
        rows += [own.measure(name) for name, own in self.settings.layers.items()]
        return MEASURES.extended(rows) if rows else MEASURES

    @property
    def map_path(self) -> Path | None:
        """The map that study.toml names, if any."""
        name = self.settings.map or self.settings.buildings
        return self.folder / name if name else None

    @classmethod
    def create(cls, folder: StrPath, *, name: str | None = None, time_zone: str = "UTC") -> "Study":
        path = Path(folder)
        if (path / "study.toml").exists():
            raise StudyError(f"{path} is a study already. Choose another folder.")
        settings = Settings(
            id=secrets.token_hex(6),
            name=name or path.resolve().name,
            secret=secrets.token_hex(16),
            time_zone=time_zone,
        )
        for part in ("raw", "derived", "models", "reports"):
            (path / part).mkdir(parents=True, exist_ok=True)
        write_settings(path / "study.toml", settings)
        return cls(path)

    @contextmanager
    def locked(self, *, wait: bool = True) -> Iterator[None]:
        """Keep other commands from changing the study. Hold it briefly; its holder may take it again."""
        lock = filelock.FileLock(self.folder.resolve() / ".lock", is_singleton=True)
        is_held = lock.is_locked
        try:
            lock.acquire(timeout=_LOCK_WAIT_S if wait else 0)
        except filelock.Timeout as error:
            raise BusyError(f"Another command is changing {self.folder}. Try again when it ends.") from error
        try:
            if not is_held:
                self._clear_leftovers()
            yield
        finally:
            lock.release()

    def _clear_leftovers(self) -> None:
        """What killed commands left half written may hold a person's data, where no one would look."""
        shutil.rmtree(self.folder / ".scratch", ignore_errors=True)
        for folder, inner, files in os.walk(self.folder):
            if any(name.startswith(PARTIAL) for name in inner + files):
                remove_leftovers(Path(folder))
            # Beside the study's own folders may lie a user's, with any number of photos.
            inner[:] = [name for name in inner if folder != str(self.folder) or name in _OWN_FOLDERS]

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """An empty folder from which whole things are moved into place. Use it with the study locked."""
        folder = self.folder / ".scratch"
        shutil.rmtree(folder, ignore_errors=True)  # what a killed command left
        folder.mkdir()
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def raw_sessions(self) -> dict[str, Path]:
        copies = self.raw_copies()
        return {name: path for name, path in self._all_in_raw().items() if path not in copies}

    def raw_copies(self) -> dict[Path, str]:
        """Second copies in `raw/`, as cloud drives make them, with the session that each is a copy of."""
        found = self._all_in_raw()
        originals = {path: original_name(path) for name, path in found.items() if not is_own_name(name)}
        if not originals:
            return {}
        known = {*found, *(name for marker in self.markers() for name in marker["sessions"])}
        return {path: name for path, name in originals.items() if name in known and found.get(name) != path}

    def _all_in_raw(self) -> dict[str, Path]:
        with contextlib.suppress(FileNotFoundError):
            return {
                name.removesuffix(".swl"): self.raw / name
                for name in sorted(os.listdir(self.raw))  # noqa: PTH208, as this is asked for often
                if name[0] != "." and (name.endswith(".swl") or (self.raw / name / "import.json").exists())
            }
        return {}

    def local_time(self, moment: datetime) -> str:
        return f"{moment.astimezone(zone_named(self.settings.time_zone)):%Y-%m-%d %H:%M:%S}"

    def markers(self) -> list[dict[str, Any]]:
        """For each withdrawal, the `participant` and the raw `sessions` that went."""
        united: dict[str, dict[str, Any]] = {}  # a cloud drive may keep two versions of one marker
        for marker in records_in(self.withdrawals).values():
            first = united.setdefault(marker["participant"].casefold(), marker)
            for key, value in marker.items():
                if first is not marker and isinstance(value, list):
                    first[key] = sorted({*first.get(key, ()), *value})
        return list(united.values())

    def marker_of(self, participant: str) -> dict[str, Any]:
        """The marker of this participant's withdrawal, which is empty if they have not withdrawn."""
        wanted = participant.casefold()
        return next((marker for marker in self.markers() if marker["participant"].casefold() == wanted), {})

    def has_withdrawn(self, participant: str | None) -> bool:
        return bool(self.marker_of((participant or "").strip()))

    def is_withdrawn(self, session: str, participant: str | None = None) -> bool:
        """Whether a device's session must stay out of the study."""
        if any(session in marker["sessions"] for marker in self.markers()):
            return True
        # One that is here despite its participant's withdrawal was given to someone else in the sheet.
        return self.has_withdrawn(participant) and session not in self.raw_sessions()

    def record_use(self, path: StrPath, participants: Iterable[str | None]) -> None:
        """Note whose data went into a model, report or export, for `withdraw` to list. None is nobody yet."""
        place, folder = Path(path).resolve(), self.folder.resolve()
        name = place.relative_to(folder).as_posix() if place.is_relative_to(folder) else str(place)
        people = sorted({participant or "" for participant in participants})
        try:
            write_record(self.uses / f"{digest(name)}.json", {"path": name, "participants": people})
        except OSError as error:
            if error.errno not in (errno.EROFS, errno.EACCES):
                raise
            if place.is_relative_to(folder):
                raise StudyError(
                    f"The study {folder} is read-only. Name a place outside it with `output=`."
                ) from error
            if name not in self._unrecorded:
                self._unrecorded.add(name)
                log.warning(
                    "The study is read-only, so it has no record of %s. If a participant withdraws, "
                    "delete that result yourself.",
                    name,
                )
