"""What the console's page asks of its server."""

import time
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import Annotated, Any

import pydantic
from flask import Flask

from sensewalk.console import actions
from sensewalk.console.card import Card
from sensewalk.console.jobs import Job, Jobs
from sensewalk.console.outbox import Mark, Outbox
from sensewalk.console.overview import Overview
from sensewalk.console.watching import Fleet
from sensewalk.console.wording import for_page
from sensewalk.errors import InputError, SensewalkError
from sensewalk.formats.positions import read_position
from sensewalk.kit.links.turns import is_wanted
from sensewalk.kit.marks import check_participant, read_mark
from sensewalk.study.folder import Study
from sensewalk.study.fusion.checkpoints import checkpoint_name
from sensewalk.study.sheets.labels import CHECKPOINT
from sensewalk.support.web import page_app, page_file, posted
from sensewalk.workflows.field_sheets import correct_participant, rate_checkpoint, ratings_at

_Name = Annotated[str, pydantic.Field(pattern=r"^[a-z0-9][a-z0-9-]{0,39}$")]  # of a device or its session
_Text = Annotated[str, pydantic.StringConstraints(strip_whitespace=True, min_length=1)]


class _Press(pydantic.BaseModel, strict=True):
    actions: list[actions.Action]
    devices: dict[_Name, _Name | None]  # with the session that the page showed on each


class _Start(pydantic.BaseModel, strict=True):
    participant: str
    devices: list[_Name] = pydantic.Field(min_length=1)
    position: str = ""


class _Recipient(pydantic.BaseModel, strict=True):
    device: _Name
    session: _Name
    participant: str | None


class _Mark(pydantic.BaseModel, strict=True):
    tap: str = pydantic.Field(pattern=r"^[0-9a-f]{16,32}$")
    ago_ms: int = pydantic.Field(ge=0, le=7 * 24 * 3600_000)  # so that the phone's clock need not be right
    to: list[_Recipient] = pydantic.Field(min_length=1)
    text: _Text
    kind: str = ""
    answers: dict[str, int] = {}  # at a checkpoint


class _Correction(pydantic.BaseModel, strict=True):
    sessions: list[str] = pydantic.Field(min_length=1)
    participant: str
    was: str | None


class _Cancel(pydantic.BaseModel, strict=True):
    device: _Name


class _Radio(pydantic.BaseModel, strict=True):
    ble: bool


class Desk:
    """All that runs behind the page. The page keeps no state of its own, so any number may be open."""

    def __init__(self, study: Study, *, ble: bool) -> None:
        self._overview = Overview(study)
        self._fleet = Fleet(self._overview.study, ble=ble)
        self._jobs = Jobs(self._fleet)
        self._outbox = Outbox(self._fleet, self._jobs)
        self.notice = ""  # shown at the top
        self.phone: dict[str, str] | None = None

    def close(self) -> None:
        self._fleet.closing.set()
        self._jobs.close()
        self._fleet.close()
        self._overview.close()

    @property
    def has_walks(self) -> bool:
        return any(card.session for card in list(self._fleet.cards.values()))

    def app(self) -> Flask:
        app = page_app(Path(__file__).with_name("page"))
        app.add_url_rule("/state", view_func=self.state)
        app.add_url_rule("/phone", "phone", lambda: self.phone or {})
        app.add_url_rule("/bokeh/<name>", view_func=_bokeh_script)
        for view in (self.press, self.start, self.mark, self.correct, self.cancel, self.radio):
            app.add_url_rule(f"/{view.__name__}", view_func=view, methods=["POST"])
        app.register_error_handler(SensewalkError, _refusal)
        app.register_error_handler(OSError, _refusal)
        return app

    def state(self) -> dict[str, Any]:
        self._fleet.look()
        cards = [self._shown(card) for _, card in sorted(self._fleet.cards.items())]
        running = {card["session"]["name"] for card in cards if card["session"]}
        shown = self._overview.shown()
        troubles = [self._fleet.radio_trouble, *list(self._fleet.strangers.values())]
        return shown | {
            "ratings": [row for row in shown["ratings"] if row.get("session") in running],
            "troubles": shown["troubles"] + [for_page(each) for each in troubles if each],
            "devices": cards,
            "marks": self._outbox.shown(running),
            "ble": self._fleet.ble,
            "notice": self.notice,
            "has_phone": bool(self.phone),
        }

    def press(self) -> dict[str, Any]:
        asked, study = posted(_Press), self._overview.study()
        for card in list(map(self._card, asked.devices)):
            for action in asked.actions:
                session = asked.devices[card.name] if action == "stop" else None
                if action != "stop" or session:
                    self._jobs.add(Job(action, card, actions.work_of(action, study, card), session))
        return self.state()

    def start(self) -> dict[str, Any]:
        asked, study = posted(_Start), self._overview.study()
        who, position = check_participant(study, asked.participant), read_position(asked.position)
        cards = list(map(self._card, asked.devices))
        for card in cards:
            if (running := card.session) and (running["participant"] or "").casefold() != who.casefold():
                raise InputError(f"{card.name} is recording {running['participant']} already.")
        for card in cards:
            if not card.session:
                self._jobs.add(
                    Job("start", card, partial(actions.start, study, who, position), participant=who)
                )
        return self.state()

    def mark(self) -> dict[str, Any]:
        asked, study = posted(_Mark), self._overview.study()
        if not (to := [each for each in asked.to if not study.is_withdrawn(each.session, each.participant)]):
            raise InputError("This participant has withdrawn, so nothing more of theirs is kept.")
        unix_s, sessions = time.time() - asked.ago_ms / 1000, [each.session for each in to]
        text, kind = read_mark(asked.text, asked.kind)
        is_correction = kind == CHECKPOINT and ratings_at(study, sessions, text := checkpoint_name(text))
        for each in () if is_correction else to:
            self._outbox.add(asked.tap, Mark(each.device, each.session, each.participant, text, kind, unix_s))
        if kind == CHECKPOINT and asked.answers:
            rate_checkpoint(study, sessions, to[0].participant or "", text, asked.answers)
        return self.state()

    def correct(self) -> dict[str, Any]:
        asked = posted(_Correction)
        correct_participant(self._overview.study(), asked.sessions, asked.participant, was=asked.was)
        return self.state()

    def cancel(self) -> dict[str, Any]:
        self._jobs.cancel(self._card(posted(_Cancel).device).name)
        return self.state()

    def radio(self) -> dict[str, Any]:
        self._fleet.ble = posted(_Radio).ble
        return self.state()

    def _card(self, name: str) -> Card:
        if not (card := self._fleet.cards.get(name)):
            raise InputError(f"This study has no device {name}.")
        return card

    def _shown(self, card: Card) -> dict[str, Any]:
        jobs, link = [job.shown() for job in self._jobs.of(card.name)], card.link
        shown = card.shown()
        return shown | {
            "jobs": jobs,
            "is_lent": bool(link and not shown["is_live"] and is_wanted(link.address)),
        }


def _bokeh_script(name: str) -> Any:
    from bokeh.settings import settings

    return page_file(Path(settings.bokehjs_path(), "js"), name)


def _refusal(error: Exception) -> tuple[dict[str, str], HTTPStatus]:
    return {"error": for_page(error)}, HTTPStatus.CONFLICT
