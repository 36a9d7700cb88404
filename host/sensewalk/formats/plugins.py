"""Readers that other packages add through the entry-point group `sensewalk.readers`."""

import functools
from dataclasses import dataclass, replace
from typing import Any

from sensewalk.errors import InputError, SensewalkError
from sensewalk.formats.mapping import Context
from sensewalk.formats.signal_tables.signal_table import read_table_of_signals
from sensewalk.formats.source import File, single_file
from sensewalk.recording import Recording
from sensewalk.support.progress import log

GROUP = "sensewalk.readers"


@dataclass(frozen=True)
class Plugin:
    """Another package's reader. Its faults are reported under its name, and stop nothing else."""

    name: str
    package: str
    entry_point: Any

    def claims(self, file: File) -> bool:
        try:
            return bool(self.entry_point.load().claims(file.name, file.head))
        except (Exception, SystemExit) as error:
            log.warning("%s is broken, and is not used: %r. Update or uninstall that package.", self, error)
            plugins().remove(self)
            return False

    def read(self, file: File, context: Context) -> Recording:
        try:
            given = self.entry_point.load().read(file.name, file.read())
            if {"start", "participant"} & set(getattr(given, "attrs", ())):  # as `to_frame` leaves them
                given = Recording.from_frame(given, source=file.label)
            if isinstance(given, Recording):
                given.check_times()
                recording = replace(given, source=file.label)
            else:
                recording = read_table_of_signals(replace(single_file(given), label=file.label), context)
        except (Exception, SystemExit) as error:
            cause = str(error) if isinstance(error, SensewalkError) else f"{error!r}."
            raise InputError(f"{self} could not read {file.label}: {cause}") from error
        return replace(recording, provenance=recording.provenance | {"format": f"{self.name} plug-in"})

    def __str__(self) -> str:
        return f"The reader '{self.name}' of the package {self.package}"


@functools.cache
def plugins() -> list[Plugin]:
    from importlib.metadata import entry_points  # slow to import, and our own formats do without it

    found = sorted(entry_points(group=GROUP), key=lambda entry: entry.name)
    return [Plugin(entry.name, entry.dist.name if entry.dist else entry.module, entry) for entry in found]
