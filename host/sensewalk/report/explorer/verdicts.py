"""The verdicts on signals, in words: for a walk, and for a whole study."""

from collections import Counter
from dataclasses import dataclass

from sensewalk.measures import MEASURES, Measures
from sensewalk.study.fusion.seconds import NOT_RECORDED
from sensewalk.study.fusion.walks import Walk
from sensewalk.study.quality import Quality, Verdict
from sensewalk.support.words import counted

# Any other reason is plain as it stands.
_REASONS = {
    "step_like": "a broken lead",
    "no_contact": "no skin contact",
    "flat": "a flat line",
    "off_skin": "off the skin",
    "loose": "a loose electrode",
    "motion": "disturbed by movement",
    "artifact": "artifacts",
    "missing": "samples missing",
    "frozen": "stuck at one value",
    "saturated": "at the sensor's limit",
    "settling": "still settling",
    "out of range": "impossible readings",
    "gap": "gaps",
    "no fix": "no GPS fix",
}
_OF_THE_HEART = set(MEASURES["heart_source"].categories)
_NEVER_RECORDED = Verdict(1, [(0, 1, NOT_RECORDED)])


@dataclass(frozen=True)
class WalkQuality:
    """A walk has the verdict of its best session with each signal."""

    verdicts: dict[str, Verdict]  # by stream, in the order of the table of measures
    measures: Measures
    doubts: list[str]  # sentences on why the whole walk is left out of results

    @property
    def rank(self) -> tuple[bool, int, float]:
        """Lowest for the worst walk: one that is left out, then by signals lost whole, then by time lost."""
        shares = [verdict.usable_share for verdict in self.verdicts.values()]
        return not self.doubts, -shares.count(0), sum(shares) - len(shares)

    @property
    def grade(self) -> str:
        if self.doubts:
            return "left out"
        if not self.verdicts:
            return "not judged"
        if any(not verdict.usable_share for verdict in self.verdicts.values()):
            return "signal lost"
        return "good" if all(verdict.is_good for verdict in self.verdicts.values()) else "partly usable"

    @property
    def problems(self) -> list[str]:
        """Sentences, the gravest first."""
        poor = sorted(
            (name for name, verdict in self.verdicts.items() if not verdict.is_good),
            key=lambda name: self.verdicts[name].usable_share,
        )
        return self.doubts + [
            f"{self.measures.streams[name].heading} is {verdict_text(self.verdicts[name])}." for name in poor
        ]


def judge_walks(
    walks: list[Walk], qualities: dict[str, Quality], doubts: dict[str, str], measures: Measures
) -> list[tuple[Walk, WalkQuality]]:
    """The worst first. `qualities` and `doubts` are by session.

    A walk that never recorded a signal has lost it too, if most of the walks have it. The heart's signals
    stand in for each other.
    """
    best = []
    for walk in walks:
        verdicts = [each for session in walk.sessions for each in qualities[session.id].verdicts.items()]
        best.append(dict(sorted(verdicts, key=lambda each: each[1].usable_share)))
    held = Counter(name for verdicts in best for name in verdicts)
    usual = {name: _NEVER_RECORDED for name in held if held[name] > len(walks) / 2}
    judged = []
    for walk, own in zip(walks, best, strict=True):
        own_doubts = [doubts[session.id] for session in walk.sessions if session.id in doubts]
        not_needed = _OF_THE_HEART if _OF_THE_HEART & own.keys() else set()
        lacking = {name: verdict for name, verdict in usual.items() if name not in not_needed}
        whole = own if own_doubts else lacking | own
        ordered = {name: whole[name] for name in measures.streams if name in whole}
        judged.append((walk, WalkQuality(ordered, measures, own_doubts)))
    return sorted(judged, key=lambda each: each[1].rank)


def lost_signals(judged: list[tuple[Walk, WalkQuality]], measures: Measures) -> list[str]:
    """A sentence for each signal that some walks have lost altogether."""
    sentences = []
    for name, measure in measures.streams.items():
        own = [(walk, each.verdicts[name]) for walk, each in judged if name in each.verdicts]
        if dead := [walk.participant or walk.id for walk, verdict in own if not verdict.usable_share]:
            people = ", ".join(sorted(set(dead), key=lambda who: (len(who), who)))
            sentences.append(
                f"No usable {measure.title} in {len(dead)} of {counted(len(own), 'walk')}: {people}."
            )
    return sentences


def verdict_text(verdict: Verdict) -> str:
    """As it ends a sentence that begins "The signal is"."""
    if verdict.is_good:
        return "good"
    if not verdict.usable_share:
        return f"not usable: {reason_text(next(iter(verdict.lost_s)))}"
    losses = ", ".join(f"{reason_text(why)} ({duration_text(s)})" for why, s in verdict.lost_s.items())
    return f"usable for {verdict.percent}% of the time: {losses}"


def reason_text(reason: str) -> str:
    return _REASONS.get(reason, reason.replace("_", " "))


def duration_text(seconds: float) -> str:
    if seconds >= 7200:
        return f"{seconds / 3600:.1f} h"
    return f"{seconds / 60:.1f} min" if seconds >= 120 else f"{seconds:.0f} s"
