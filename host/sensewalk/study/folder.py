"""The study folder, and where things lie in it."""

import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

import filelock

from sensewalk.errors import StudyError
from sensewalk.study.settings import Settings, read_settings, write_settings
from sensewalk.study.stored import digest, records_in, write_record
from sensewalk.support.files import StrPath
from sensewalk.support.zones import zone_named

_LOCK_WAIT_S = 120


class Study:
    """An existing study. Opening one is light: it loads no numerical library."""

    def __init__(self, folder: StrPath) -> None:
        self.folder = Path(folder)
        if not (self.folder / "study.toml").is_file():
            raise StudyError(
                f"{self.folder.resolve()} is not a study. "
                "Name one with --study, or make one with `sensewalk init`."
            )
        self.settings = read_settings(self.folder / "study.toml")
        self.raw = self.folder / "raw"  # bytes as they arrived; a device's session is raw/<session>.swl
        self.derived = self.folder / "derived"  # derived/<session>/..., safe to delete
        self.devices = self.folder / "devices"  # <name>.json for each device that was flashed for this study
        self.incoming = self.folder / ".incoming"  # <session>.*, downloads that are not whole yet
        self.models = self.folder / "models"
        self.reports = self.folder / "reports"
        self.withdrawals = self.folder / "records" / "withdrawals"
        self.uses = self.folder / "records" / "uses"  # whose data went into each model, report and export
        self.copies = self.folder / "records" / "copies"  # what other copies held when last merged

    def __fspath__(self) -> str:
        """A study goes wherever its folder does."""
        return str(self.folder)

    def __repr__(self) -> str:
        return f"Study({str(self.folder)!r})"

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
    def locked(self) -> Iterator[None]:
        """Keep other commands from changing the study. Hold it briefly."""
        try:
            with filelock.FileLock(self.folder / ".lock", timeout=_LOCK_WAIT_S):
                yield
        except filelock.Timeout as error:
            raise StudyError(f"Another command is changing {self.folder}. Try again when it ends.") from error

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
        found = sorted(
            [*self.raw.glob("[!.]*.swl"), *(path.parent for path in self.raw.glob("*/import.json"))]
        )
        return {path.name.removesuffix(".swl"): path for path in found}

    def local_time(self, moment: datetime) -> str:
        return f"{moment.astimezone(zone_named(self.settings.time_zone)):%Y-%m-%d %H:%M:%S}"

    def markers(self) -> list[dict[str, Any]]:
        """For each withdrawal, the `participant` and the raw `sessions` that went."""
        return list(records_in(self.withdrawals).values())

    def has_withdrawn(self, participant: str | None) -> bool:
        wanted = (participant or "").strip().casefold()
        return any(marker["participant"].casefold() == wanted for marker in self.markers())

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
        write_record(self.uses / f"{digest(name)}.json", {"path": name, "participants": people})
