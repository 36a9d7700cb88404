"""What each of a card's buttons does: the function of the command of that name, and a sentence on it."""

from collections.abc import Callable
from functools import partial
from typing import Literal, TypeVar

from sensewalk.console.card import Card
from sensewalk.kit.checks.preflight import Verdict
from sensewalk.kit.fleet import Outcomes, Sighted
from sensewalk.study.folder import Study
from sensewalk.support.words import counted
from sensewalk.workflows import field

Given = TypeVar("Given")
Action = Literal["check", "breath", "stop", "sync", "erase", "shutdown"]


def work_of(action: Action, study: Study, card: Card) -> Callable[[Sighted], str]:
    if action in ("check", "breath"):
        return partial(_check, study, card, breath_test=action == "breath")
    return partial({"stop": _stop, "sync": _sync, "erase": _erase, "shutdown": _shutdown}[action], study)


def start(study: Study, participant: str, position: str | None, target: Sighted) -> str:
    field.start(study, target, participant=participant, position=position)
    return "Started."


def _check(study: Study, card: Card, target: Sighted, *, breath_test: bool) -> str:
    earlier, card.verdict = card.verdict.findings if card.verdict else [], None
    verdict = _only(field.check(study, target, breath_test=breath_test))
    # A check without the breath test must not turn that test's NO-GO into GO.
    failed = [each for each in earlier if each.item == "deep breath" and not (each.ok or breath_test)]
    card.verdict = Verdict(verdict.go and not failed, verdict.findings + failed)
    return ""


def _stop(study: Study, target: Sighted) -> str:
    return "Stopped." if _only(field.stop(study, target)) else "It was not recording."


def _sync(study: Study, target: Sighted) -> str:
    new = [session for session in _only(field.sync(study, target)) if session.downloaded_bytes]
    return f"Synced and verified {counted(len(new), 'recording')}." if new else "Nothing new to sync."


def _erase(study: Study, target: Sighted) -> str:
    erasure = _only(field.erase(study, target))
    kept = [f"Kept {name}: {why}." for name, why in erasure.kept.items()]
    return " ".join([f"Erased {counted(len(erasure.erased), 'recording')}.", *kept])


def _shutdown(study: Study, target: Sighted) -> str:
    if _only(field.shutdown(study, target)):
        return "Shutting down. Unplug it once the Pi's own green light stays off."
    return "A wearable needs no shutdown. Switch it off."


def _only(outcomes: Outcomes[Given]) -> Given:
    (result,) = outcomes.results.values()
    return result
