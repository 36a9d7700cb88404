"""`live`."""

import contextlib
import time
from collections import defaultdict, deque
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

import sensewalk as sw
from sensewalk.cli.app import show
from sensewalk.cli.options import output_option
from sensewalk.cli.targets import device_command
from sensewalk.cli.waiting import end_waiting

if TYPE_CHECKING:
    from sensewalk.analyses.state.online import Estimate
    from sensewalk.kit.checks.watch import Update
    from sensewalk.kit.fleet import Target

Item = TypeVar("Item")

_BARS = "▁▂▃▄▅▆▇█"
_TRACE_POINTS = 48
_POINTS_PER_UPDATE = 3


@device_command
def live(
    study: Path,
    target: "Target",
    as_json: bool,
    seconds: Annotated[
        float | None,
        typer.Option(
            min=0, metavar="S", help="Stop after this many seconds. Default: run until you press Ctrl-C."
        ),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(
            "--model",
            metavar="MODEL",
            help="Also estimate the wearer's state, with a model from `analyze state`.",
        ),
    ] = None,
    baseline: Annotated[
        tuple[float, float] | None,
        typer.Option(
            metavar="START END",
            help="The start and end of the wearer's baseline, in seconds. Default: the first part of the "
            "recording.",
        ),
    ] = None,
    replay: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Replay this recording instead of reading a device.")
    ] = None,
    speed: Annotated[
        float | None,
        typer.Option(
            min=0,
            metavar="N",
            help="The speed of the replay: 1 is real time, and 0 is as fast as possible. Default: 1 on a "
            "terminal, and otherwise 0.",
        ),
    ] = None,
    output: Annotated[Path | None, output_option("TABLE", "Write the estimates to this file.")] = None,
) -> None:
    """Show a device's signals, labels, signal quality and battery while it records."""
    from rich.live import Live
    from rich.text import Text

    from sensewalk.analyses.state import live_state
    from sensewalk.support.progress import console

    if replay:
        speed = float(console.is_terminal) if speed is None else speed
        watching = live_state.replay_with_estimates(
            replay, model, speed=speed, baseline=baseline, output=output
        )
    else:
        watching = live_state.with_estimates(sw.live(study, target), model, baseline=baseline, output=output)
    view = _View()
    end_waiting()
    with (
        contextlib.suppress(KeyboardInterrupt),
        contextlib.closing(watching),
        Live(console=console, transient=True) as screen,
    ):
        for update, estimates in _for_a_while(watching, seconds):
            view.take(update)
            view.estimates += estimates
            screen.update(Text(view.text()))
    show(view.summary(), view.text(), as_json=as_json)


def _for_a_while(updates: Iterator[Item], seconds: float | None) -> Iterator[Item]:
    deadline = None
    for update in updates:
        yield update
        deadline = deadline or (seconds is not None and time.monotonic() + seconds)
        if deadline and time.monotonic() >= deadline:
            return


class _View:
    """The latest of everything, and a short trace of each signal."""

    def __init__(self) -> None:
        self._update: Update | None = None
        self._traces: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=_TRACE_POINTS))
        self._units: dict[str, str] = {}
        self._labels: dict[str, Any] = {}
        self.estimates: list[Estimate] = []

    def take(self, update: "Update") -> None:
        import numpy as np

        self._update = update
        for name, stream in update.streams.items():
            levels = update.levels(name)
            self._traces[name].extend(
                levels[np.isfinite(levels)][:: max(1, len(levels) // _POINTS_PER_UPDATE)]
            )
            self._units[name] = stream.unit
        self._labels.update(update.labels())

    def summary(self) -> dict[str, Any]:
        if not self._update:
            return {}
        return {
            "device": self._update.device,
            "time_s": self._update.time_s,
            "battery_v": self._update.battery_v,
            "sensors": self._update.sensors,
            "signals": {name: trace[-1] for name, trace in self._traces.items() if trace},
            "labels": self._labels,
            "estimates": self.estimates,
        }

    def text(self) -> str:
        if not (update := self._update):
            return ""
        battery = f"battery {update.battery_v:.2f} V" if update.battery_v else "no battery reading"
        lines = [f"{update.device}   {update.time_s:.0f} s   {battery}"]
        for name, sensor in update.sensors.items():
            trace = self._traces[name]
            if sensor["fault"] or not trace:
                lines.append(f"  {name:<20} {sensor['fault'] or 'waiting'}")
            else:
                lines.append(f"  {name:<20} {trace[-1]:>10.3f} {self._units[name]:<6} {_sparkline(trace)}")
        for name, value in self._labels.items():
            shown = value if isinstance(value, str) else f"{value:g}".replace("nan", "unknown")
            lines.append(f"  {name:<20} {shown}")
        for latest in self.estimates[-1:]:
            detail = latest.reason or f"{latest.probabilities[latest.state]:.0%}"
            lines.append(f"  {'estimated state':<20} {latest.state} ({detail})")
        return "\n".join(lines)


def _sparkline(trace: deque[float]) -> str:
    low, span = min(trace), (max(trace) - min(trace)) or 1
    return "".join(_BARS[round((value - low) / span * (len(_BARS) - 1))] for value in trace)
