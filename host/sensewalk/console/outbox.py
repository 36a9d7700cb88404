"""Delivers each mark exactly once.

A mark is written to disk before the page is answered. It then goes to its device or, failing that, into
labels.csv. Its file is kept for a week, so that a page which sends it again changes nothing. If a crash cut
its delivery short, the device may have it or not. It then goes into labels.csv, where a repeat
does not count.
"""

import threading
import time
from collections.abc import Container
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from sensewalk.console.jobs import Jobs
from sensewalk.console.watching import Fleet
from sensewalk.console.wording import for_page
from sensewalk.errors import DeviceError, SensewalkError
from sensewalk.study.sheets.labels import CHECKPOINT
from sensewalk.study.stored import read_if_whole, write_record
from sensewalk.workflows import field
from sensewalk.workflows.field_sheets import note_mark

_DOUBLE_TAP_S = 1
_REMEMBERED_S = 7 * 24 * 3600


@dataclass(frozen=True)
class Mark:
    """For one device."""

    device: str
    session: str
    participant: str | None
    text: str
    kind: str
    unix_s: float

    def repeats(self, other: "Mark") -> bool:
        """A checkpoint is reached once: saving it again only corrects its answers."""
        is_alike = (self.session, self.text, self.kind) == (other.session, other.text, other.kind)
        return is_alike and (self.kind == CHECKPOINT or abs(self.unix_s - other.unix_s) < _DOUBLE_TAP_S)


@dataclass
class _Delivery:
    tap: str
    mark: Mark
    path: Path
    state: str = "waiting"  # then device, sheet or failed
    trouble: str = ""

    def record(self) -> dict[str, Any]:
        return asdict(self.mark) | {"state": self.state}


class Outbox:
    def __init__(self, fleet: Fleet, jobs: Jobs) -> None:
        self._fleet, self._jobs = fleet, jobs
        self._folder = fleet.study().console_notes
        self._lock = threading.Lock()
        self._recent: list[_Delivery] = []
        for path in self._folder.glob("[!.]*.json"):
            record = read_if_whole(path) or {}
            state = record.pop("state", "repeat")
            if state != "waiting" and path.stat().st_mtime < time.time() - _REMEMBERED_S:
                path.unlink()
            elif record:
                self._recent.append(_Delivery(path.stem.partition("-")[0], Mark(**record), path, state))
        self._recent.sort(key=lambda each: each.mark.unix_s)
        for delivery in self._recent:
            if delivery.state == "waiting":
                self._keep_in_sheet(delivery)

    def add(self, tap: str, mark: Mark) -> None:
        """`tap` is the page's name for one press of a button."""
        delivery = _Delivery(tap, mark, self._folder / f"{tap}-{mark.device}.json")
        with self._lock:
            if delivery.path.exists():
                return
            is_repeat = any(mark.repeats(each.mark) for each in self._recent)
            write_record(delivery.path, {} if is_repeat else delivery.record())
            if not is_repeat:
                self._recent.append(delivery)
                self._jobs.in_turn(mark.device, partial(self._deliver, delivery))

    def shown(self, sessions: Container[str]) -> list[dict[str, Any]]:
        """The marks of these sessions, and any that failed."""
        with self._lock:
            recent = [
                each for each in self._recent if each.mark.session in sessions or each.state == "failed"
            ]
        study = self._fleet.study()
        return [
            {
                **{name: getattr(each.mark, name) for name in ("device", "session", "text", "kind")},
                **{"tap": each.tap, "state": each.state, "trouble": each.trouble},
                "time": study.local_time(datetime.fromtimestamp(each.mark.unix_s, UTC))[11:],
            }
            for each in recent
        ]

    def _deliver(self, delivery: _Delivery) -> None:
        mark = delivery.mark
        try:
            if not (card := self._fleet.cards.get(mark.device)):
                raise DeviceError(f"{mark.device} is out of reach.")
            target, ago_s = self._jobs.target(card, mark.session), max(0, time.time() - mark.unix_s)
            field.mark(self._fleet.study(), target, text=mark.text, kind=mark.kind, ago_s=ago_s)
        except (SensewalkError, OSError):
            self._keep_in_sheet(delivery)
        else:
            self._settle(delivery, "device")

    def _keep_in_sheet(self, delivery: _Delivery) -> None:
        mark = delivery.mark
        try:
            at = datetime.fromtimestamp(mark.unix_s, UTC)
            note_mark(self._fleet.study(), mark.session, mark.participant, mark.text, mark.kind, at)
        except (SensewalkError, OSError) as error:  # its file stays, for the console's next start
            delivery.state, delivery.trouble = "failed", for_page(error)
        else:
            self._settle(delivery, "sheet")

    def _settle(self, delivery: _Delivery, state: str) -> None:
        with suppress(SensewalkError, OSError):  # at worst it is also put into the sheet
            write_record(delivery.path, delivery.record() | {"state": state})
            if self._fleet.study().is_withdrawn(delivery.mark.session, delivery.mark.participant):
                delivery.path.unlink()  # they withdrew while it was on its way
        delivery.state = state
