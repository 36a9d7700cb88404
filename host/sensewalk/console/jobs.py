"""Runs the field commands' functions, one at a time on each device and side by side on different ones."""

import copy
import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from contextvars import copy_context
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

from sensewalk.console.card import Card
from sensewalk.console.watching import Fleet
from sensewalk.console.wording import for_page
from sensewalk.errors import DeviceError, InputError, SensewalkError
from sensewalk.kit.checks.watch import Update
from sensewalk.kit.fleet import Sighted
from sensewalk.kit.following import follower
from sensewalk.kit.links.turns import working_on
from sensewalk.support.progress import log

_REREAD_S = 8


@dataclass
class Job:
    action: str
    card: Card
    work: Callable[[Sighted], str]  # gives a sentence on what it did
    session: str | None = None  # the recording that the page meant
    participant: str | None = None
    state: Literal["waiting", "running", "done", "failed"] = "waiting"
    done: float = 0
    total: float | None = None
    message: str = ""
    warnings: list[str] = field(default_factory=list)
    is_cancelled: bool = False

    @property
    def is_pending(self) -> bool:
        return self.state in ("waiting", "running")

    def progressed(self, done: float, total: float | None) -> None:
        self.done, self.total = done, total

    def sensed(self, update: Update) -> None:
        self.card.sensed(update)

    def shown(self) -> dict[str, Any]:
        return {
            name: getattr(self, name) for name in ("action", "state", "done", "total", "message", "warnings")
        }


class _Warnings(logging.Handler):
    """Gives each job the warnings that a command would print."""

    def emit(self, record: logging.LogRecord) -> None:
        if (
            isinstance(job := follower.get(), Job)
            and (text := for_page(record.getMessage())) not in job.warnings
        ):
            job.warnings.append(text)


class Jobs:
    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self._lock = threading.Lock()
        self._queues: dict[str, ThreadPoolExecutor] = defaultdict(lambda: ThreadPoolExecutor(1))
        self._jobs: dict[str, list[Job]] = defaultdict(list)  # since the device last had nothing to do
        self._warnings = _Warnings(logging.WARNING)
        log.addHandler(self._warnings)

    def of(self, name: str) -> list[Job]:
        with self._lock:
            return list(self._jobs[name])

    def add(self, job: Job) -> None:
        """What is waiting or running already is not done twice, whichever tap or tab asks again."""
        with self._lock:
            jobs = self._jobs[job.card.name]
            if twin := next((each for each in jobs if each.is_pending and each.action == job.action), None):
                if twin.participant != job.participant:
                    raise InputError(f"{job.card.name} is being started for {twin.participant}.")
                return
            if not any(each.is_pending for each in jobs):
                jobs.clear()
            jobs.append(job)
            self._queues[job.card.name].submit(
                copy_context().run, self._alone, job.card.name, partial(self._run, job)
            )

    def in_turn(self, name: str, work: Callable[[], None]) -> None:
        """For work that reports by itself."""
        with self._lock:
            self._queues[name].submit(self._alone, name, work)

    def target(
        self, card: Card, session: str | None, is_cancelled: Callable[[], bool] | None = None
    ) -> Sighted:
        if not (link := copy.copy(card.link)):  # the watcher keeps its own
            raise DeviceError(f"{card.name} is out of reach. Check its cable, or bring it closer.")
        link.gives_way = is_cancelled
        return Sighted(card.name, link=link, session=session)

    def cancel(self, name: str) -> None:
        """A start or a stop is brief, and is never left half done."""
        for job in self.of(name):
            job.is_cancelled |= job.action not in ("start", "stop")

    def close(self) -> None:
        for name in list(self._queues):
            self.cancel(name)
        for queue in list(self._queues.values()):
            queue.shutdown()
        log.removeHandler(self._warnings)

    def _alone(self, name: str, work: Callable[[], None]) -> None:
        """A command in a terminal that wants the device meanwhile waits for it."""
        link = card.link if (card := self._fleet.cards.get(name)) else None
        with ExitStack() as held:
            with suppress(OSError):  # the work does not depend on the locks
                for address in {name, link.address if link else name}:
                    held.enter_context(working_on(address))
            work()

    def _run(self, job: Job) -> None:
        follower.set(job)
        job.state, is_done = "running", False
        try:
            message, is_done = job.work(self.target(job.card, job.session, lambda: job.is_cancelled)), True
        except KeyboardInterrupt:  # how a link gives way
            message = "Cancelled. Nothing is lost."
        except (SensewalkError, OSError) as error:
            message = for_page(error)
        except Exception as error:  # a fault of ours must not leave the card busy for ever
            log.exception("%s failed on %s: %r", job.action, job.card.name, error)
            message = "sensewalk failed here. Please report the lines in its terminal."
        if is_done:
            self._wait_for_card(job.card)
        job.message, job.state = message, "done" if is_done else "failed"

    def _wait_for_card(self, card: Card) -> None:
        """Until it is read again, a card would offer what has just been done."""
        ended_at = time.monotonic()
        while card.read_at < ended_at and card.link and self._fleet.is_looked_at:
            if self._fleet.closing.wait(0.05) or time.monotonic() > ended_at + _REREAD_S:
                return
