"""The order of the commands in --help, and what is done to every one."""

from typing import Any

from typer.core import TyperGroup

from sensewalk.cli.waiting import with_waiting

# In the order of a study.
COMMANDS_BY_HEADING = {
    "Try it": "demo example simulate",
    "Prepare": "init power key train evaluate",
    "In the field": "serve devices flash diagnose calibrate check start live mark stop sync erase shutdown",
    "Afterwards": (
        "import clocks merge status restore report offsets relabel fuse analyze what-if places "
        "supplement export withdraw"
    ),
    "On a file": "inspect map classify activity eda heart sound streets isovist",
}
_HEADINGS = {name: heading for heading, names in COMMANDS_BY_HEADING.items() for name in names.split()}


class CommandTree(TyperGroup):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.commands = dict(sorted(self.commands.items(), key=lambda each: list(_HEADINGS).index(each[0])))
        for name, command in self.commands.items():
            command.rich_help_panel = _HEADINGS[name]  # type: ignore[attr-defined]
        _finish(self)


def _finish(command: Any) -> None:
    for parameter in command.params:
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""  # or typer writes <bool>, as if the flag took a value
    if isinstance(command, TyperGroup):
        for each in command.commands.values():
            _finish(each)
    else:
        command.callback = with_waiting(command.callback)
