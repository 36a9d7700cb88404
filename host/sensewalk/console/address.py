"""Brings a killed console back at its old address, so that open pages and phones simply carry on."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

import filelock

from sensewalk.errors import StudyError
from sensewalk.kit.links.turns import runtime_folder
from sensewalk.study.folder import Study
from sensewalk.study.stored import read_if_whole, write_record
from sensewalk.support.cache import digest
from sensewalk.support.web import PortError, Site, serving

if TYPE_CHECKING:
    from flask import Flask

_VALID_S = 24 * 3600


class Address:
    """It is kept outside the study, whose folder is copied to other people."""

    def __init__(self, study: Study) -> None:
        folder = runtime_folder("consoles")
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._path = folder / f"{digest(str(study.folder.resolve()))}.json"

    @contextmanager
    def reserved(self) -> Iterator[None]:
        """Two consoles on one study would each take the other's marks for the remains of a crash."""
        try:
            lock = filelock.FileLock(
                self._path.with_suffix(".lock"), blocking=False, thread_local=False
            ).acquire()
        except filelock.Timeout as error:
            last = read_if_whole(self._path)
            where = f" at {Site(last['port'], last['secret']).url}" if last else ""
            raise StudyError(f"This study's console is open already{where}") from error
        with lock:
            yield

    @contextmanager
    def serving(self, app: "Flask", *, port: int, phone: bool | str) -> Iterator[Site]:
        last = read_if_whole(self._path) or {}
        if time.time() - last.get("since_s", 0) > _VALID_S or port not in (0, last.get("port")):
            last = {"port": port, "secret": None, "since_s": time.time()}
        with ExitStack() as running:
            try:
                site = running.enter_context(
                    serving(app, port=last["port"], phone=phone, secret=last["secret"])
                )
            except PortError:
                site = running.enter_context(serving(app, port=port, phone=phone))
            write_record(self._path, last | {"port": site.port, "secret": site.secret})
            yield site

    def forget(self) -> None:
        """The next console gets a new secret."""
        self._path.unlink(missing_ok=True)
