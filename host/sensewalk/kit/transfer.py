"""Downloads and erasure. Bytes are saved before they are parsed, and verified before they may be erased."""

import hashlib
import json
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import filelock

from sensewalk.errors import DeviceError, InputError
from sensewalk.formats.log.records import holds_all_of
from sensewalk.formats.log.sealed import MissingKeyError, unseal
from sensewalk.kit.device import Device, NoFirmwareError
from sensewalk.kit.following import followed_row
from sensewalk.kit.links.link import LinkLostError
from sensewalk.study.audio import Original, allows_audio, original_of, without_audio
from sensewalk.study.folder import Study
from sensewalk.study.key import private_keys
from sensewalk.support.files import file_sha256, replacing, write_bytes, write_text
from sensewalk.support.progress import log
from sensewalk_edge.core.log import FILES

_FRUITLESS_RECONNECTS = 3


@dataclass(frozen=True)
class SyncedSession:
    session: str
    device: str
    participant: str | None
    path: Path
    size_bytes: int
    downloaded_bytes: int
    sha256: str
    recording: bool  # the device is still adding to it
    windows: Path  # the labelled windows, as CSV


def sync_device(device: Device, study: Study, *, any_study: bool = False) -> list[SyncedSession]:
    """Every session's labelled windows first, then the raw signals."""
    _require_storage(device)
    downloads = []
    for entry in device.sessions():
        download = _Download(device, study, entry)
        if is_another_studys(study, entry) and not any_study:
            log.warning(
                "%s is another study's session. To fetch it here, add `any_study=True`.", entry["name"]
            )
        elif not is_withdrawn(study, entry) and any(entry["sizes_bytes"]):
            downloads.append(download)
    study.incoming.mkdir(exist_ok=True)
    total_bytes = sum(download.missing_bytes() for download in downloads)
    with _sole_sync(study, device), followed_row(f"{device.name}: syncing") as update:

        def show_progress() -> None:
            update(sum(download.downloaded_bytes for download in downloads), total_bytes)

        synced: list[SyncedSession] = []
        failures: dict[_Download, str] = {}
        for download in downloads:
            with _noting_failure(failures, download):
                download.fetch_results(show_progress)
        for download in [each for each in downloads if each not in failures]:
            with _noting_failure(failures, download):
                synced.append(download.finish(show_progress))
    if failures:
        others = f" Its other sessions ({len(synced)}) are synced." if synced else ""
        raise DeviceError(" ".join(failures.values()) + others)
    return synced


@contextmanager
def _noting_failure(failures: "dict[_Download, str]", download: "_Download") -> Iterator[None]:
    """A session that cannot be downloaded must not stop the others from being downloaded."""
    try:
        yield
    except (LinkLostError, NoFirmwareError):
        raise
    except DeviceError as error:
        failures[download] = f"{download.name} is not synced: {error}"


def _require_storage(device: Device) -> None:
    """A device without its card lists no sessions, which must not pass for none being left."""
    if fault := device.status.get("storage_fault"):
        raise DeviceError(f"{device.name}'s sessions are out of reach: {fault}.")


def is_another_studys(study: Study, entry: dict[str, Any]) -> bool:
    return entry["study"] not in (study.settings.id, None)


def is_withdrawn(study: Study, entry: dict[str, Any]) -> bool:
    """Another study's P07 is someone else."""
    return study.is_withdrawn(
        entry["name"], None if is_another_studys(study, entry) else entry["participant"]
    )


def _sole_sync(study: Study, device: Device) -> AbstractContextManager[Any]:
    try:
        return filelock.FileLock(study.incoming / f".{_checked(device.name)}.lock", blocking=False).acquire()
    except filelock.Timeout as error:
        raise DeviceError(f"Another command is syncing {device.name}. Wait for it to end.") from error


def _checked(name: str) -> str:
    """A name from a device goes into paths."""
    if not re.fullmatch(r"[a-z0-9-]{1,40}", name):
        raise DeviceError(f"A device gave the name {name!r}, which sensewalk never makes. Flash it again.")
    return name


def _vouched_sha256(path: Path, original: Original | None) -> str:
    """That of the device's log, of which `path` is a copy."""
    return original.sha256 if original else file_sha256(path)


def _raw_path(study: Study, session: str) -> Path:
    return study.raw / f"{_checked(session)}.swl"


class _Download:
    def __init__(self, device: Device, study: Study, entry: dict[str, Any]) -> None:
        self._device, self._study, self._entry = device, study, entry
        self.name: str = entry["name"]
        self._sizes_bytes: list[int] = entry["sizes_bytes"]
        self._path = _raw_path(study, self.name)
        self._pieces = [study.incoming / f"{self.name}.{file}" for file in FILES]
        self._owner = study.incoming / f"{self.name}.owner"
        self._whole = study.incoming / f"{self.name}.whole"
        self._windows = study.derived / self.name / "windows.csv"
        self._drops_audio = device.status["kind"] == "backpack" and not allows_audio(study, device.name)
        # A copy without the audio stands for the whole only for as long as the study wants none.
        self._original = original_of(self._path) if self._drops_audio and self._path.exists() else None
        self._is_here = bool(entry["verified"]) and self._path.exists()
        self._is_here = self._is_here and _vouched_sha256(self._path, self._original) == entry["verified"]
        self.downloaded_bytes = 0

    def missing_bytes(self) -> int:
        held_bytes = sum(piece.stat().st_size for piece in self._pieces if piece.exists())
        return 0 if self._is_here else sum(self._sizes_bytes) - held_bytes

    def fetch_results(self, on_progress: Callable[[], None]) -> None:
        if not self._is_here:
            # The pieces are sealed, so `withdraw` could not tell whose they are.
            owner = json.dumps({"participant": (self._entry["participant"] or "").casefold()})
            write_text(self._owner, owner, study_data=True)
            self._fetch(0, on_progress)
            self._unseal(self._pieces[:1])
            self._write_windows(self._whole)
            self._whole.unlink()
        elif not self._windows.exists():
            self._write_windows(self._path)

    def finish(self, on_progress: Callable[[], None]) -> SyncedSession:
        sha256 = self._entry["verified"] if self._is_here else self._download(on_progress)
        if self.downloaded_bytes and self._device.status["kind"] == "backpack" and not self._drops_audio:
            from sensewalk.formats.log.audio import write_audio

            write_audio(self._path, self._windows.parent)
        # While it records, pieces stay so that the next sync fetches only what is new. Not with audio.
        if self._original or not self._entry["recording"]:
            for path in (*self._pieces, self._owner):
                path.unlink(missing_ok=True)
        return SyncedSession(
            session=self.name,
            device=self._device.name,
            participant=self._entry["participant"],
            path=self._path,
            size_bytes=self._path.stat().st_size,
            downloaded_bytes=self.downloaded_bytes,
            sha256=file_sha256(self._path) if self._original else sha256,
            recording=self._entry["recording"],
            windows=self._windows,
        )

    def _download(self, on_progress: Callable[[], None]) -> str:
        for attempt in range(2):  # the second starts afresh, in case what an earlier run saved was damaged
            for file in range(len(FILES)):
                self._fetch(file, on_progress)
            sealed_sha256 = self._unseal(self._pieces)
            self._require_something_opened()
            sha256 = file_sha256(self._whole)
            if self._device.verify(self.name, self._sizes_bytes, sealed_sha256, sha256):
                self._publish(self._whole)
                if attempt:  # the windows may have come from damaged bytes
                    self._write_windows(self._path)
                return sha256
            for path in (self._whole, *self._pieces):
                path.unlink()
        raise DeviceError(f"{self.name} arrived damaged twice. It is still on the device; try another cable.")

    def _require_something_opened(self) -> None:
        """Only the log is kept here, so after a fault in the sealing `erase` would destroy the one copy."""
        content = self._whole.read_bytes()
        if content and not content.strip(b"\0"):
            for path in (self._whole, *self._pieces, self._owner):
                path.unlink(missing_ok=True)
            raise DeviceError(
                "none of it can be unsealed, so it stays on the device. Please report this, with the file "
                "that `sensewalk diagnose` writes."
            )

    def _publish(self, whole: Path) -> None:
        with self._study.locked():
            if is_withdrawn(self._study, self._entry):
                for path in (whole, *self._pieces, self._owner):
                    path.unlink(missing_ok=True)
                raise DeviceError("its participant has just withdrawn. Run `sensewalk erase`.")
            held = self._path.read_bytes() if self._path.exists() else b""
            if held and not holds_all_of(whole.read_bytes(), held):
                raise DeviceError(
                    f"{self._path} holds records that the device lacks. Move it aside and sync again."
                )
            if self._drops_audio and (silent := without_audio(whole.read_bytes(), held)):
                write_bytes(whole, silent, study_data=True)
                log.warning(
                    "%s holds audio, which this study has switched off. It is synced without the audio, "
                    "and `erase` will destroy the audio. To keep it, set store_audio = true under "
                    "[devices.%s] and sync again.",
                    *(self.name, self._device.name),
                )
            self._path.parent.mkdir(exist_ok=True)
            whole.replace(self._path)
            self._original = original_of(self._path)

    def _fetch(self, file: int, on_progress: Callable[[], None]) -> None:
        end = self._sizes_bytes[file]
        fruitless = 0
        with self._pieces[file].open("ab") as piece:
            if piece.tell() > end:
                piece.truncate(0)
                piece.seek(0)
            while (offset := piece.tell()) < end:
                try:
                    for chunk in self._device.read(self.name, file, offset, end):
                        piece.write(chunk)
                        self.downloaded_bytes += len(chunk)
                        on_progress()
                except LinkLostError:
                    fruitless = 0 if piece.tell() > offset else fruitless + 1
                    if fruitless == _FRUITLESS_RECONNECTS:
                        raise
                    self._device.reconnect()

    def _unseal(self, pieces: list[Path]) -> str:
        """Write the log that these hold, and return their own SHA-256."""
        files, digest = [piece.read_bytes() for piece in pieces], hashlib.sha256()
        try:
            with replacing(self._whole, study_data=True) as scratch, scratch.open("wb") as whole:
                whole.writelines(unseal(files, private_keys()))
        except MissingKeyError as error:
            for path in (self._owner, *self._pieces):
                path.unlink(missing_ok=True)
            raise DeviceError(str(error)) from error
        for content in files:
            digest.update(content)
        return digest.hexdigest()

    def _write_windows(self, source: Path) -> None:
        from sensewalk.formats.log.session_log import write_device_windows

        try:
            write_device_windows(source, self._windows)
        except InputError as error:  # bytes that cannot be parsed must still be fetched
            log.warning("%s", error)


@dataclass(frozen=True)
class Erasure:
    erased: list[str]
    kept: dict[str, str]  # with the reason


def erase_device(device: Device, study: Study) -> Erasure:
    """Erase what this study holds a verified copy of, and what a participant has withdrawn."""
    _require_storage(device)
    erasure = Erasure([], {})
    for entry in device.sessions():
        name, path = entry["name"], _raw_path(study, entry["name"])
        if entry["recording"]:
            erasure.kept[name] = "it is being recorded"
        elif is_withdrawn(study, entry) or not any(entry["sizes_bytes"]):
            device.discard(name, entry["sizes_bytes"])
            erasure.erased.append(name)
        elif (original := original_of(path) if path.exists() else None) and (
            is_another_studys(study, entry) or allows_audio(study, device.name)
        ):
            erasure.kept[name] = "the copy here lacks its audio; run `sensewalk sync` in its study first"
        elif not path.exists() or (sha256 := _vouched_sha256(path, original)) != entry["verified"]:
            erasure.kept[name] = "this study has no verified copy; run `sensewalk sync` first"
        else:
            device.request.erase(session=name, sha256=sha256)
            erasure.erased.append(name)
    return erasure
