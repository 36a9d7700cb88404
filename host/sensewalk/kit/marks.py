"""What a typed mark means, and which marks and IDs a device can be given."""

import re

from sensewalk.errors import InputError
from sensewalk.recording import EVENT
from sensewalk.study.folder import Study
from sensewalk.support.progress import log
from sensewalk_edge.core.link.protocol import MAX_TEXT_BYTES

_KNOWN_LABELS = {
    "activity": ("walking", "running", "stairs_up", "stairs_down", "jumping", "sitting", "standing", "lying"),
    "position": ("chest", "forearm", "head", "shin", "thigh", "upperarm", "waist"),
}
_FROM_NOW = re.compile(r"\s+from\s+now(\s+on)?\W*$", re.IGNORECASE)


def read_mark(text: str, kind: str | None) -> tuple[str, str]:
    """The text and the kind to record. With no kind, the name of an activity or position is that label."""
    kind = (kind or "").strip().lower()
    label = _FROM_NOW.sub("", text).strip()
    if kind == EVENT:
        return text, kind
    if kind:
        return label.lower() if kind == "phase" else label, kind
    letters = re.sub(r"[\s_-]", "", label.casefold())
    for known_kind, names in _KNOWN_LABELS.items():
        for name in names:
            if letters == name.replace("_", ""):
                return name, known_kind
    if _FROM_NOW.search(text):
        log.warning(
            "'%s' is not a known label, so it is kept as an event. For a label, add `kind=KIND`.", label
        )
    return text, EVENT


def check_participant(study: Study, typed: str) -> str:
    if not (who := typed.strip()):
        raise InputError("The participant's ID is empty. Type it.")
    if study.has_withdrawn(who):
        raise InputError(f"{who} has withdrawn, so their sessions would never be synced. Use another ID.")
    return check_length(who)


def check_length(text: str) -> str:
    if len(text.encode(errors="replace")) > MAX_TEXT_BYTES:
        raise InputError(
            f"'{text[:20]}...' is too long for a device. Shorten it to {MAX_TEXT_BYTES} ASCII characters. "
            "Any other character counts as two to four."
        )
    return text
