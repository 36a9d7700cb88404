"""The commands' messages, for someone who has buttons instead."""

import re

from sensewalk.support.spelling import for_command_line

_BUTTONS = {"sync": "Sync", "erase": "Erase", "stop": "Stop", "start": "Start a walk"}
_COMMAND = re.compile(rf"(?:([Rr])un )?`sensewalk ({'|'.join(_BUTTONS)})`")
_VERBS = {"R": "Press ", "r": "press ", None: ""}


def for_page(message: object) -> str:
    if isinstance(message, OSError) and message.strerror:
        message = f"{message.filename}: {message.strerror}." if message.filename else f"{message.strerror}."
    text = _COMMAND.sub(lambda found: _VERBS[found[1]] + _BUTTONS[found[2]], for_command_line(str(message)))
    return text.replace("run the command again", "try again")
