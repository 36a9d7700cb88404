"""The one verdict on each signal of a session. `fuse` acts on it, and `status` and the pages show it.

The rules are fusion's. This module gathers what they found, and keeps it where it is quick to read.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sensewalk.measures import MEASURES, Measures
from sensewalk.study.folder import Study
from sensewalk.study.fusion.seconds import NO_FIX, NOT_ANALYSED, NOT_RECORDED
from sensewalk.study.fusion.walks import is_too_long
from sensewalk.study.sessions import Session, readings_keys
from sensewalk.support.cache import Cached

if TYPE_CHECKING:
    from sensewalk.signals.eda import EdaAnalysis

GOOD_SHARE = 0.95


Stretch = tuple[float, float, str]  # start and end in the session's seconds, and the reason

_FOR_EVER_S = 1e12
_EDGE_S = 2
_ABSENT = (NOT_RECORDED, NO_FIX, "missing")


@dataclass(frozen=True)
class Verdict:
    """Where one signal cannot be used, and why."""

    duration_s: float
    unusable: list[Stretch]

    @property
    def lost_s(self) -> dict[str, float]:
        """By reason, the longest first."""
        totals_s: dict[str, float] = defaultdict(float)
        for start_s, end_s, reason in self.unusable:
            totals_s[reason] += end_s - start_s
        return {why: round(totals_s[why], 1) for why in sorted(totals_s, key=lambda why: -totals_s[why])}

    @property
    def usable_share(self) -> float:
        lost_s = sum(end_s - start_s for start_s, end_s, _ in self.unusable)
        return round(max(0.0, 1 - lost_s / self.duration_s), 3)

    @property
    def is_good(self) -> bool:
        return self.usable_share >= GOOD_SHARE

    @property
    def percent(self) -> int:
        """Rounded, but never to 0 if any is usable, nor up to what would be good."""
        percent = max(round(100 * self.usable_share), int(self.usable_share > 0))
        return percent if self.is_good else min(percent, round(100 * GOOD_SHARE) - 1)

    @property
    def main_reason(self) -> str:
        return next(iter(self.lost_s), "").replace("_", " ")

    def __str__(self) -> str:
        return "good" if self.is_good else f"{self.percent}% ({self.main_reason})"


@dataclass(frozen=True)
class Quality:
    verdicts: dict[str, Verdict]  # by stream
    notes: list[str]  # what the reader found missing, and why a signal could not be analysed
    lost_fixes: list[tuple[float, float]]  # each spell with no fix, also those short enough to be bridged
    measures: Measures = MEASURES  # by which the streams have their titles

    def __str__(self) -> str:
        poor = [f"{name} {verdict}" for name, verdict in self.verdicts.items() if not verdict.is_good]
        return ", ".join(poor) or ("good" if self.verdicts else "")


def qualities(study: Study, sessions: list[Session]) -> dict[str, Quality]:
    """By session. Those that have changed are prepared as for `fuse`, which then finds that work done."""
    keys = readings_keys(study, sessions)
    records = {s.id: Cached(_cache_path(study, s), keys[s.id]).read() for s in sessions}
    if stale := [s for s in sessions if not records[s.id] and not is_too_long(s)]:
        from sensewalk.study.fusion.prepare import prepare, results  # the signal code is slow to import

        for name, job in prepare(study, stale, as_published=False, smoothing=True).items():
            seconds, eda, notes = results(job)
            records[name] = made = {
                "unusable": seconds.facts["unusable"] | (_of_eda(eda) if job.eda else {}),
                "notes": seconds.facts["reader_notes"] + notes,
                "lost_fixes": seconds.facts["lost_fixes"],
            }
            Cached(_cache_path(study, job.session), keys[name]).write(made)
    measures = study.measures
    return {s.id: _quality(records[s.id], s.duration_s, measures) for s in sessions}


def _cache_path(study: Study, session: Session) -> Path:
    return study.derived / session.id / "quality.json"


def _of_eda(analysis: "EdaAnalysis | None") -> dict[str, list[Stretch]]:
    if not analysis:
        return {"eda": [(0, _FOR_EVER_S, NOT_ANALYSED)]}
    rejected = [(float(start_s), float(end_s), why) for start_s, end_s, why in analysis.rejected.to_numpy()]
    return {"eda": [*rejected, (analysis.trace.end_s, _FOR_EVER_S, "missing")]}


def _quality(record: dict[str, Any] | None, duration_s: float, measures: Measures) -> Quality:
    if not record:
        return Quality({}, [], [])
    unusable, duration_s = record["unusable"], max(duration_s, 1e-3)
    judged = [name for name, m in measures.streams.items() if name in unusable and (m.is_main or m.sensor)]
    verdicts = {name: _verdict(unusable[name], duration_s) for name in judged}
    return Quality(
        verdicts, record["notes"], [(start_s, end_s) for start_s, end_s in record["lost_fixes"]], measures
    )


def _verdict(stretches: Iterable[Stretch], duration_s: float) -> Verdict:
    inside = [(max(start_s, 0), min(end_s, duration_s), reason) for start_s, end_s, reason in stretches]
    lost = [
        (start_s, end_s, reason)
        for start_s, end_s, reason in inside
        if end_s > start_s and not (reason in _ABSENT and _is_edge(start_s, end_s, duration_s))
    ]
    return Verdict(duration_s, lost)


def _is_edge(start_s: float, end_s: float, duration_s: float) -> bool:
    """Streams never begin and end in the same instant."""
    return (end_s <= _EDGE_S) != (start_s >= duration_s - _EDGE_S)
