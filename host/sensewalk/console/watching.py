"""Finds the study's devices and keeps their cards fresh, with a thread for each port or radio link.

A link is open only while someone has the page in view, and it is closed whenever a command or one of the
console's own jobs wants the device.
"""

import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import nullcontext, suppress

from sensewalk.console.card import Card
from sensewalk.console.walks_under_way import remember_walk, remembered_walk
from sensewalk.errors import SensewalkError
from sensewalk.kit import fleet
from sensewalk.kit.checks.preflight import at_a_glance
from sensewalk.kit.checks.watch import Update, watch
from sensewalk.kit.device import Device
from sensewalk.kit.device_settings import end_unwanted_audio
from sensewalk.kit.links.link import Link
from sensewalk.kit.links.turns import is_wanted, turn_to_watch
from sensewalk.study.folder import Study
from sensewalk.study.stored import records_in

_UNSEEN_S = 5  # with no request for this long, nobody is looking
_SEARCH_EVERY_S = 1
_PAUSE_S = 0.3
_STRANGER_PAUSE_S = 20  # what is not ours is disturbed seldom
_STATUS_EVERY_S = 1.5
_GLANCED_UPDATES = 8
_RADIO_LINKS = 4  # one fewer than an adapter holds, to leave one for the jobs
_RADIO_TURN_S = 15


class Fleet:
    """The cards, and the watchers that fill them. `close` ends the watchers."""

    def __init__(self, study: Callable[[], Study], *, ble: bool) -> None:
        self.study = study
        self.ble = ble
        self.cards: dict[str, Card] = {}
        self.strangers: dict[str, str] = {}  # by address, why it has no card
        self.radio_trouble = ""
        self.radio_links = threading.Semaphore(_RADIO_LINKS)
        self.closing = threading.Event()
        self._watchers: dict[str, _Watcher] = {}
        self._looked_at = -float("inf")
        self._list_cards()
        self._searches = [
            threading.Thread(target=self._search, args=[each], daemon=True) for each in (False, True)
        ]
        for thread in self._searches:
            thread.start()

    def look(self) -> None:
        self._looked_at = time.monotonic()

    @property
    def is_looked_at(self) -> bool:
        return time.monotonic() - self._looked_at < _UNSEEN_S and not self.closing.is_set()

    @property
    def is_radio_crowded(self) -> bool:
        return sum(watcher.is_radio for watcher in list(self._watchers.values())) > _RADIO_LINKS

    def close(self) -> None:
        self.closing.set()
        for thread in [*self._searches, *self._watchers.values()]:
            thread.join()

    def _list_cards(self) -> None:
        kinds = {path.stem: entry["kind"] for path, entry in records_in(self.study().devices).items()}
        for name, kind in kinds.items():
            if name not in self.cards:
                self.cards.setdefault(name, Card(name, kind, remembered_walk(self.study(), name)))
        for name, card in list(self.cards.items()):
            if name not in kinds and not card.link and not card.session:
                del self.cards[name]

    def _search(self, ble: bool) -> None:
        while not self.closing.wait(_SEARCH_EVERY_S if self.is_looked_at else _PAUSE_S):
            if self.is_looked_at:
                self._search_radio() if ble else self._search_ports()

    def _search_ports(self) -> None:
        with suppress(SensewalkError, OSError):  # a damaged study, of which the page tells
            self._list_cards()
            links = fleet.links_in_reach(self.study(), ble=False)
            for address, watcher in list(self._watchers.items()):
                if not watcher.is_alive():
                    del self._watchers[address]
                elif not watcher.is_radio and address not in links:
                    watcher.is_gone = True
            self._watch(links)

    def _search_radio(self) -> None:
        absent = {name for name, card in list(self.cards.items()) if not card.link} - self._watchers.keys()
        try:
            if self.ble and absent:
                links = fleet.links_in_reach(self.study(), ble=True, wanted=absent)
                self._watch({name: links[name] for name in absent & links.keys()})
            self.radio_trouble = ""
        except (SensewalkError, OSError) as error:
            self.radio_trouble = str(error)

    def _watch(self, links: dict[str, Link]) -> None:
        for address in links.keys() - self._watchers.keys():
            watcher = _Watcher(self, links[address])
            watcher.start()
            self._watchers[address] = watcher


class _Watcher(threading.Thread):
    def __init__(self, owner: Fleet, link: Link) -> None:
        super().__init__(daemon=True)
        self._fleet, self._link = owner, link
        self._card: Card | None = None
        self._opened_at = 0.0
        self.is_radio = link.kind == "BLE"
        self.is_gone = False
        link.gives_way = self._must_let_go

    def run(self) -> None:
        retry_at = 0.0
        try:
            while not self._is_over():
                if self._fleet.is_looked_at and time.monotonic() > retry_at:
                    try:
                        self._take_turn()
                    except KeyboardInterrupt:  # how a link gives way
                        pass
                    except (SensewalkError, OSError) as error:
                        self._let_go(str(error))
                        self.is_gone |= self.is_radio  # the next scan finds it again
                        retry_at = time.monotonic() + (_PAUSE_S if self._card else _STRANGER_PAUSE_S)
                if is_wanted(self._link.address):
                    retry_at = 0  # it may be being flashed
                self._fleet.closing.wait(_PAUSE_S)
        finally:
            self._let_go("")
            self._fleet.strangers.pop(self._link.address, None)

    def _is_over(self) -> bool:
        has_cable = self._card and self._card.link not in (None, self._link)
        is_needless = self.is_radio and (has_cable or not self._fleet.ble)
        return bool(self.is_gone or is_needless or self._fleet.closing.is_set())

    def _must_let_go(self) -> bool:
        had_turn = self.is_radio and time.monotonic() - self._opened_at > _RADIO_TURN_S
        if had_turn and self._fleet.is_radio_crowded:
            return True
        return self._is_over() or not self._fleet.is_looked_at or is_wanted(self._link.address)

    def _let_go(self, trouble: str) -> None:
        if not self._card:
            self._fleet.strangers[self._link.address] = trouble
        elif self._card.link is self._link:
            self._card.lose(trouble)

    def _take_turn(self) -> None:
        with (
            self._fleet.radio_links if self.is_radio else nullcontext(),
            turn_to_watch(self._link.address) as may,
        ):
            self._opened_at = time.monotonic()
            if may and not self._must_let_go():
                with Device(self._link) as device:
                    self._follow(device, self._card_of(device))

    def _card_of(self, device: Device) -> Card:
        if self._card and (
            self._card.name != device.name or device.status["study"] != self._card.status["study"]
        ):
            self._let_go("")  # another device has taken its place
            self._card = None
        fleet.require_same_study(device, self._fleet.study())
        end_unwanted_audio(device, self._fleet.study())
        self._fleet.strangers.pop(self._link.address, None)
        card = self._fleet.cards.setdefault(device.name, Card(device.name, device.status["kind"]))
        self._read_sessions(device, card)
        card.read_at, self._card = self._opened_at, card
        return card

    def _read_sessions(self, device: Device, card: Card) -> None:
        card.take_status(self._link, device.status, device.sessions())
        remember_walk(self._fleet.study(), card.name, card.session)

    def _follow(self, device: Device, card: Card) -> None:
        recent: deque[Update] = deque(maxlen=_GLANCED_UPDATES)
        due_at = 0.0
        for update in watch(device):
            card.sensed(update)
            recent.append(update)
            if time.monotonic() > due_at:
                due_at, study = time.monotonic() + _STATUS_EVERY_S, self._fleet.study()
                before, running = card.session, device.refresh()["session"]
                # Listing the sessions makes a recording device write, so it is done only on a change.
                if (before and before["name"]) == (running and running["name"]):
                    card.take_status(self._link, device.status, card.stored)
                else:
                    self._read_sessions(device, card)
                plan_min = study.settings.walk.duration_min
                left_min = max(0, round(plan_min - running["elapsed_ms"] / 60_000)) if running else plan_min
                fresh = at_a_glance(device, study, list(recent), left_min)
                # A slow stream has no sample in the first updates, and its finding must not flicker.
                kept = card.glance if len(recent) < _GLANCED_UPDATES else []
                card.glance = list({each.item: each for each in (*kept, *fresh)}.values())
