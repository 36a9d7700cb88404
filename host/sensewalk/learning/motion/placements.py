"""Labelled recordings as placements: all that one device recorded at one position on one person."""

import itertools
import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import TYPE_CHECKING

import numpy as np

from sensewalk.errors import InputError
from sensewalk.formats.data_set import ACTIVITY, POSITION
from sensewalk.formats.positions import read_position
from sensewalk.recording import Recording
from sensewalk.signals.as_device import Counts, check_motion_rate, resampled_runs
from sensewalk_edge.core.recording.streams import ACCELERATION

if TYPE_CHECKING:
    from sensewalk_edge.runtime.onnx_model import ModelInfo

RATE_HZ = ACCELERATION.rate_hz
UNNAMED = "(unnamed)"
POSTURES = ("lying", "sitting", "standing")
EITHER = "|"  # "sitting|standing" labels a stretch that is one of the two

_SHORTEST_S = 15  # so that a third of it, held out, still fills a window
_SHORTEST_SESSION_S = 200  # a data set's shorter recordings are trials, which belong with the person's others

# The labels of the public data sets that name no single activity. `relabel` overrides these.
_DATA_SET_LABELS = {"stairs": "", "mixed": "", "not_worn": "", "hand_task": f"sitting{EITHER}standing"}

# Labels that name no activity.
_NO_LABEL = {"transition", "unlabelled", "unlabeled", "none", "null", "na", "n/a", "nan"}
_SPELLINGS = {
    "upper_arm": "upperarm",
    "wrist": "forearm",
    "upstairs": "stairs_up",
    "downstairs": "stairs_down",
}


@dataclass(frozen=True)
class Bout:
    """A stretch with one activity, in a device's counts. An empty label is none."""

    activity: str
    counts: Counts
    gaps: tuple[int, ...] = ()  # the samples that follow a gap
    continues: bool = False  # it goes straight on from the bout before it, in one recording


@dataclass(eq=False)
class Placement:
    participant: str
    data_set: str
    position: str
    continuous: bool  # the bouts follow each other as they really did
    bouts: list[Bout] = field(default_factory=list)

    @property
    def activities(self) -> list[str]:
        return sorted({bout.activity for bout in self.bouts if is_one_activity(bout.activity)})

    @property
    def recordings(self) -> list[list[Bout]]:
        """The bouts, in groups that really followed each other."""
        return [self.bouts] if self.continuous else in_recordings(self.bouts)

    @cached_property
    def checksum(self) -> int:
        """The same for a copy in another process."""
        checksum = zlib.crc32(repr((self.data_set, self.position, self.continuous)).encode())
        for bout in self.bouts:
            checksum = zlib.crc32(bout.counts.ravel().data, zlib.crc32(bout.activity.encode(), checksum))
        return checksum

    @property
    def samples(self) -> int:
        return sum(len(bout.counts) for bout in self.bouts)


def in_recordings(bouts: list[Bout]) -> list[list[Bout]]:
    starts = [at for at, bout in enumerate(bouts) if not (at and bout.continues)]
    return [bouts[start:end] for start, end in itertools.pairwise([*starts, len(bouts)])]


def is_one_activity(label: str) -> bool:
    return bool(label) and EITHER not in label


def from_data_set(recording: Recording) -> bool:
    return "sensor" in recording.provenance


def to_placements(
    recordings: Iterable[Recording], relabel: Mapping[str, str] | None = None
) -> list[Placement]:
    """A session of several activities is a placement. Other recordings are joined by person and sensor."""
    renamed = {_normalised(old): _normalised(new) for old, new in (relabel or {}).items()}
    placements: list[Placement] = []
    trials: dict[tuple[str, str, str], list[Placement]] = defaultdict(list)
    names: dict[str, str] = {}  # each person's first spelling
    for recording in recordings:
        participant = names.setdefault(person_of(recording), recording.participant or UNNAMED)
        data_set, sensor = (str(recording.provenance.get(key, "")) for key in ("data_set", "sensor"))
        labels = _DATA_SET_LABELS | renamed if from_data_set(recording) else renamed
        for position, bouts in _bouts_by_position(recording, labels):
            placement = Placement(participant, data_set, position, True, bouts)
            is_trial = from_data_set(recording) and placement.samples < _SHORTEST_SESSION_S * RATE_HZ
            if len(placement.activities) > 1 and not is_trial:
                placements.append(placement)
            elif any(bout.activity for bout in bouts):
                trials[participant, position, sensor].append(placement)
    placements += map(_joined, trials.values())
    if placements and not any(
        len(bout.counts) >= _SHORTEST_S * RATE_HZ and bout.activity for p in placements for bout in p.bouts
    ):
        raise InputError(
            f"The recordings are too short: no activity lasts {_SHORTEST_S} s. Record for longer."
        )
    if not placements:
        raise InputError(
            "The recordings hold no acceleration with activity labels. Add labels or marks first."
        )
    # A fragment, such as the moment before a position is marked, would count as much as a whole placement.
    placements = [placement for placement in placements if placement.samples >= _SHORTEST_S * RATE_HZ]
    _refuse_shared_signals(placements)
    return placements


def with_positions_of(model: "ModelInfo", placements: Sequence[Placement]) -> list[Placement]:
    """Call each position what the model calls it, such as `thigh` for `pocket`, where that is clear."""
    labels = model.heads["position"].labels if "position" in model.heads else []
    typed = {placement.position for placement in placements}
    names = {}
    for position in typed:
        ours, theirs = (
            [name for name in each if _usual_name(name) == _usual_name(position)] for each in (labels, typed)
        )
        # Someone who labels both `left_wrist` and `right_wrist` means to tell them apart.
        names[position] = ours[0] if len(ours) == len(theirs) == 1 else position
    return [replace(placement, position=names[placement.position]) for placement in placements]


def _usual_name(position: str) -> str:
    try:
        return read_position(position) or position
    except InputError:  # users may train on positions of their own
        return position


def _joined(trials: Sequence[Placement]) -> Placement:
    """Trials of one activity are spliced into one bout for each activity. The others stay whole."""
    by_activity, whole = defaultdict(list), []
    for trial in trials:
        if len(trial.activities) > 1:
            whole += [replace(bout, continues=at > 0) for at, bout in enumerate(trial.bouts)]
        else:
            for bout in trial.bouts:
                by_activity[bout.activity].append(bout)
    spliced = [_spliced(bouts) for activity, bouts in by_activity.items() if activity]
    return replace(trials[0], continuous=False, bouts=spliced + whole)


def _refuse_shared_signals(placements: Sequence[Placement]) -> None:
    """A copy under another name would pass for an unseen person."""
    owners: dict[int, str] = {}
    for placement in placements:
        if (owner := owners.setdefault(placement.checksum, placement.participant)) != placement.participant:
            raise InputError(
                f"{owner} and {placement.participant} have the same recording. Leave one copy out."
            )


def person_of(recording: Recording) -> str:
    """For comparing: P01 and p01 must never fall on both sides of a split."""
    return (recording.participant or UNNAMED).casefold()


def fingerprint(recording: Recording) -> str:
    """Tells whether a model was trained on a recording, whatever its name, and though it has since grown."""
    opening = np.rint(recording.stream("acceleration").values[:1000] * 10) + 0.0  # no negative zeros
    return f"{zlib.crc32(opening.astype('<f4').tobytes()):08x}"


@cache
def _normalised(label: str) -> str:
    """`Stairs up` and `stairs_up` are one label."""
    if EITHER in label:
        return EITHER.join(sorted(set(map(_normalised, label.split(EITHER))) - {""}))
    label = re.sub(r"[\s_-]+", "_", label.strip().casefold())
    return "" if label in _NO_LABEL else _SPELLINGS.get(label, label)


def _bouts_by_position(recording: Recording, renamed: Mapping[str, str]) -> list[tuple[str, list[Bout]]]:
    acceleration = recording.stream("acceleration")
    check_motion_rate(acceleration.rate_hz, recording.source)
    runs = resampled_runs(acceleration, ACCELERATION)
    if not runs:
        return []
    counts = np.concatenate([run.counts for run in runs])
    index = np.concatenate([np.arange(run.first_index, run.first_index + len(run.counts)) for run in runs])
    gaps = np.flatnonzero(index[1:] > index[:-1] + 1) + 1

    marks = sorted(
        (m for m in recording.marks if m.kind in (ACTIVITY, POSITION)), key=lambda mark: mark.time_s
    )
    starts = [0, *np.searchsorted(index, [mark.time_s * RATE_HZ - 0.5 for mark in marks]), len(counts)]
    labels = {ACTIVITY: "", POSITION: ""}
    found = []
    for mark, (start, end) in zip([None, *marks], itertools.pairwise(starts), strict=True):
        if mark:
            labels[mark.kind] = renamed.get(_normalised(mark.text), _normalised(mark.text))
        if end > start:
            inner = tuple(gaps[(gaps >= start) & (gaps < end)] - start)
            found.append((labels[POSITION], Bout(labels[ACTIVITY], counts[start:end], inner)))
    by_position = itertools.groupby(found, key=lambda pair: pair[0])
    return [(position, [bout for _, bout in pairs]) for position, pairs in by_position]


def _spliced(bouts: Sequence[Bout]) -> Bout:
    offsets = np.cumsum([0, *(len(bout.counts) for bout in bouts)])
    gaps = tuple(int(offset + gap) for offset, bout in zip(offsets, bouts, strict=False) for gap in bout.gaps)
    return Bout(bouts[0].activity, np.concatenate([bout.counts for bout in bouts]), gaps)
