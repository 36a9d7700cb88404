"""What the console knows of one device."""

import math
import threading
import time
from collections import defaultdict, deque
from dataclasses import asdict
from typing import Any

import numpy as np

from sensewalk.console.wording import for_page
from sensewalk.kit.checks.preflight import Finding, Verdict
from sensewalk.kit.checks.watch import Update
from sensewalk.kit.links.link import Link
from sensewalk.measures import MEASURES

# The streams that are drawn, for how many seconds, and the least height of each plot in the stream's unit.
_SPANS_S = {"eda": 30, "ppg": 6, "acceleration": 10, "sound_level": 30, "dust": 30}
_LEAST_RANGES = {"eda": 0.2, "ppg": 10, "acceleration": 2, "sound_level": 10, "dust": 10}
# Those of the shipped models' columns that mean something at a glance. A study's own labels are all shown.
_LABELS = ("position", "activity", "state", "heart_rate_bpm")
_POINTS = 150
_SILENT_S = 4


class Card:
    """Its watcher and its jobs write to it, and the page's requests read it."""

    def __init__(self, name: str, kind: str, session: dict[str, Any] | None = None) -> None:
        self.name, self.kind = name, kind
        self.link: Link | None = None  # where it last answered
        self.trouble = ""  # why it has no link
        self.status: dict[str, Any] = {"session": session}  # its last, which is kept while it is out of reach
        self.stored: list[dict[str, Any]] = []  # its sessions
        self.glance: list[Finding] = []
        self.verdict: Verdict | None = None
        self.read_at = 0.0  # when the reading of `status` and `stored` began
        self._heard_at = 0.0
        self._lock = threading.Lock()
        self._time_s = 0.0
        self._traces: dict[str, deque[tuple[float, float]]] = defaultdict(lambda: deque(maxlen=_POINTS))
        self._labels: dict[str, Any] = {}

    @property
    def session(self) -> dict[str, Any] | None:
        return self.status.get("session")

    def lose(self, trouble: str) -> None:
        """What comes back may have been strapped on anew, so its check no longer counts."""
        self.link, self.trouble, self.glance, self.verdict = None, trouble, [], None

    def take_status(self, link: Link, status: dict[str, Any], stored: list[dict[str, Any]]) -> None:
        if [entry["name"] for entry in stored if not entry["verified"]] != self._unsynced():
            self.verdict = None  # it speaks of them
        self.link, self.trouble, self.status, self.stored = link, "", status, stored
        self.kind, self._heard_at = status["kind"], time.monotonic()

    def sensed(self, update: Update) -> None:
        with self._lock:
            if update.time_s < self._time_s:  # another session, or the sensors were off
                self._traces.clear()
                self._labels.clear()
            self._time_s, self._heard_at = update.time_s, time.monotonic()
            self._labels |= update.labels()
            for name in _SPANS_S.keys() & update.streams.keys():
                trace, step_s = self._traces[name], _SPANS_S[name] / _POINTS
                for time_s, level in zip(update.streams[name].time_s, update.levels(name), strict=True):
                    if trace and time_s - trace[-1][0] > _SPANS_S[name] / 6:
                        trace.append((time_s, math.nan))  # no line is drawn across what was not seen
                    if not trace or time_s // step_s > trace[-1][0] // step_s:
                        trace.append((time_s, level))

    def shown(self) -> dict[str, Any]:
        is_live = bool(self.link) and time.monotonic() - self._heard_at < _SILENT_S
        # A finding of this moment takes the place of the check's.
        findings = {
            each.item: each for each in (*(self.verdict.findings if self.verdict else ()), *self.glance)
        }
        session = self.session
        return {
            "name": self.name,
            "kind": self.kind,
            "link": self.link and self.link.kind,
            "is_live": is_live,
            "trouble": for_page(self.trouble),
            "is_simulated": bool(self.status.get("simulated")),
            "session": session
            and {key: session[key] for key in ("name", "participant", "phase", "elapsed_ms")},
            "unsynced": [name for name in self._unsynced() if not session or name != session["name"]],
            "synced": [entry["name"] for entry in self.stored if entry["verified"]],
            "is_checked": bool(self.verdict),
            "findings": [asdict(each) | {"detail": for_page(each.detail)} for each in findings.values()],
            **(self._signals() if self.link else {"signals": [], "labels": []}),
        }

    def _unsynced(self) -> list[str]:
        return [entry["name"] for entry in self.stored if not entry["verified"]]

    def _signals(self) -> dict[str, Any]:
        with self._lock:
            traces = {name: np.array(self._traces[name]) for name in _SPANS_S if self._traces.get(name)}
            labels, now_s = dict(self._labels), self._time_s
        signals = [
            {
                "name": name,
                "title": MEASURES.streams[name].title,
                "unit": MEASURES.streams[name].unit,
                "span_s": _SPANS_S[name],
                "least_range": _LEAST_RANGES[name],
                "time_s": (trace[:, 0] - now_s).round(2).tolist(),
                "values": [
                    round(level, 3) if math.isfinite(level) else None for level in trace[:, 1].tolist()
                ],
            }
            for name, trace in traces.items()
        ]
        named = [
            {"name": MEASURES[column].title, "text": _label_text(column, value)}
            for column, value in labels.items()
            if column in _LABELS or (isinstance(value, str) and column not in MEASURES)
        ]
        return {"signals": signals, "labels": named}


def _label_text(column: str, value: Any) -> str:
    if isinstance(value, str):
        return value.replace("_", " ")
    return f"{value:.3g} {MEASURES[column].unit}".strip() if math.isfinite(value) else "unknown"
