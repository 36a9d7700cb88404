"""A study as a BIDS dataset. A participant is a subject, and sessions that overlap in time are one `ses`."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd

from sensewalk.measures import Kind
from sensewalk.recording import Stream
from sensewalk.signals.pulse.sources import INTERVALS
from sensewalk.study.export import bids_files as files
from sensewalk.study.export.sharing import Sharing
from sensewalk.study.export.signals import events, in_ascii, shared_recording
from sensewalk.study.export.tables import column_meanings, participant_table, session_table, stream_columns
from sensewalk.study.folder import Study
from sensewalk.study.fusion.walks import begin_s, end_s
from sensewalk.study.sessions import Session
from sensewalk.support.parallel import parallel_map

_BIDS_VERSION = "1.10.0"
_TASK = "walk"
_NO_DATE = datetime(1900, 1, 1, tzinfo=UTC)  # BIDS asks that a date which is not the real one be before 1926
# BIDS prescribes what these columns hold, which a column of the study's own may not.
_PRESCRIBED = re.compile(r"(participant|session)_id|filename|acq_time|species|strain(_rrid)?|pathology|hed")
_README = """\
This dataset was exported by sensewalk {version}.

Each ses- folder is one walk: the recordings of one person that overlap in time. They are called device1,
device2 and so on, and the scans table says what each one is.

motion/  Acceleration and other measures of movement, and the route in degrees of WGS 84. The channel
         `latency` gives each sample's time.
beh/     Physiology (physio), the surroundings (stim), beat intervals (beh), and marks and labels (events).

In a sidecar, StartTime is the time of the first sample, in seconds from the start of the walk. The onsets of
events count from the start of the walk too. Clock offsets and drift are corrected as far as the study gave
them. A value that is missing, or that would reveal a place in a privacy zone, is n/a. Where the real date is
withheld or unknown, each walk begins on 1900-01-01 at 00:00.
"""


@dataclass(frozen=True)
class _Walk:
    subject: str
    number: int
    sessions: list[Session]  # in the order of their starts

    @property
    def folder(self) -> Path:
        return Path(self.subject, f"ses-{self.number:02}")

    @property
    def prefix(self) -> str:
        return "_".join(self.folder.parts)


def write_bids(study: Study, sharing: Sharing, sessions: list[Session], folder: Path) -> set[str]:
    """Returns the names of the streams and kinds of mark that were met, shared or not."""
    people = _subjects(sessions, sharing)
    walks = [walk for subject, own in people.items() for walk in _walks(subject, own)]
    met = set[str]().union(*parallel_map(partial(_write_walk, study, sharing, folder), walks, "Exporting"))
    listed = participant_table(study, sessions, sharing).set_index("participant")
    ids = [sharing.participant(own[0].participant) for own in people.values()]
    table = listed.reindex(pd.Index(ids, name="participant")).reset_index()
    _write_listing(pd.DataFrame({"participant_id": list(people)}), table, folder / "participants")
    ours = version("sensewalk")
    description = {
        "Name": "A walk study" if sharing.anonymous else study.settings.name,
        "BIDSVersion": _BIDS_VERSION,
        "DatasetType": "raw",
        "GeneratedBy": [{"Name": "sensewalk", "Version": ours}],
    }
    files.write_json(description, folder / "dataset_description.json")
    (folder / "README").write_text(_README.format(version=ours), "utf-8")
    return met


def _subjects(sessions: list[Session], sharing: Sharing) -> dict[str, list[Session]]:
    """Nothing says that two sessions with no participant are of one person, so each is a subject."""
    people: dict[tuple[str | None, str], list[Session]] = {}
    for session in sessions:
        who = sharing.participant(session.participant)
        people.setdefault((who, "" if who else session.id), []).append(session)
    names = (re.sub("(?i)^sub-(?=.)", "", who or "unassigned") for who, _ in people)
    return dict(zip((f"sub-{label}" for label in _labels(names)), people.values(), strict=True))


def _labels(names: Iterable[str]) -> list[str]:
    """BIDS allows only letters and digits. Names that would then be the same get an x and a number."""
    labels: dict[str, str] = {}
    for name in names:
        plain = re.sub("[^A-Za-z0-9]", "", in_ascii(name)) or "x"
        choices = (f"{plain}x{number}" if number > 1 else plain for number in count(1))
        label = next(each for each in choices if each.lower() not in labels)
        labels[label.lower()] = label
    return list(labels.values())


def _walks(subject: str, sessions: list[Session]) -> list[_Walk]:
    walks: list[_Walk] = []
    for session in sorted(sessions, key=lambda each: (not each.start, begin_s(each))):
        if walks and session.start and begin_s(session) < max(map(end_s, walks[-1].sessions)):
            walks[-1].sessions.append(session)
        else:
            walks.append(_Walk(subject, len(walks) + 1, [session]))
    return walks


def _write_walk(study: Study, sharing: Sharing, root: Path, walk: _Walk) -> set[str]:
    folder, first = root / walk.folder, walk.sessions[0]
    start = first.start if first.start and not sharing.anonymous else _NO_DATE
    about = session_table(walk.sessions, sharing).drop(columns=["offset_s", "start_utc"], errors="ignore")
    met, scans, marks = set[str](), [], []
    for at, session in enumerate(walk.sessions):
        recording, names = shared_recording(sharing, session)
        met |= names
        device, lead_s = f"device{at + 1}", begin_s(session) - begin_s(first)
        position = in_ascii(each) if isinstance(each := about["position"][at], str) else files.UNKNOWN
        for label, stream in zip(_labels(recording.streams), recording.streams.values(), strict=True):
            start_s = round(lead_s + float(stream.time_s[0]), 6)
            sidecar = {"TaskName": _TASK, "StartTime": start_s, "ManufacturersModelName": session.raw.format}
            path = _write_stream(sharing, stream, position, sidecar, folder / walk.prefix, device, label)
            began = f"{start + timedelta(seconds=start_s):%Y-%m-%dT%H:%M:%S.%fZ}"
            scans.append((path.relative_to(folder).as_posix(), began, at))
        marks += [
            (round(lead_s + each.onset_s, 6), round(each.duration_s, 6), each.kind, each.text, device)
            for each in events(recording, session.duration_s)
        ]
    if marks:
        _write_events(marks, folder / "beh" / f"{walk.prefix}_task-{_TASK}")
    if scans:
        table = pd.DataFrame(scans, columns=["filename", "acq_time", "at"])
        _write_listing(table, about.iloc[table.pop("at")], files.named(folder / walk.prefix, "scans"))
    return met


def _write_stream(
    sharing: Sharing,
    stream: Stream,
    position: str,
    sidecar: files.Sidecar,
    stem: Path,
    device: str,
    label: str,
) -> Path:
    measure, columns = sharing.measures.streams.get(stream.name), stream_columns(stream, sharing.measures)
    kind, task = measure.kind if measure else None, f"{stem.name}_task-{_TASK}"
    if stream.name == INTERVALS or kind == Kind.SELF_REPORT or not files.has_rate(stream):
        return files.write_readings(
            stream, columns, sidecar, stem.parent / "beh" / f"{task}_acq-{device}{label}"
        )
    if kind == Kind.MOVEMENT or stream.name == "location":
        stem = stem.parent / "motion" / f"{task}_tracksys-{device}{label}"
        return files.write_motion(stream, columns, position, sidecar, stem)
    stem = stem.parent / "beh" / f"{task}_acq-{device}_recording-{label}"
    return files.write_continuous(stream, columns, "physio" if kind == Kind.BODY else "stim", sidecar, stem)


def _write_events(marks: list[tuple[float, float, str, str, str]], stem: Path) -> None:
    """A label of the participant is in each of their recordings, and is written once."""
    table = pd.DataFrame(marks, columns=["onset", "duration", "trial_type", "text", "device"])
    table = table[~table.drop(columns="device").round(3).duplicated()]
    files.write_tsv(table.sort_values("onset", kind="stable"), files.named(stem, "events.tsv"))
    columns = {
        "trial_type": ("", "'event' for a moment, or else the kind of label"),
        "text": ("", "The text of the mark or label"),
        "device": ("", "The first recording that has it"),
    }
    files.write_json({"TaskName": _TASK} | files.described(columns), files.named(stem, "events.json"))


def _write_listing(required: pd.DataFrame, own: pd.DataFrame, stem: Path) -> None:
    """A table of the columns that BIDS requires and the study's own, which its sidecar describes."""
    own = own.rename(columns=lambda name: f"{name}_noted" if _is_misread(name, own[name]) else name)
    files.write_tsv(required.join(own.reset_index(drop=True)), stem.with_suffix(".tsv"))
    files.write_json(files.described(column_meanings(own.columns)), stem.with_suffix(".json"))


def _is_misread(name: str, cells: "pd.Series[Any]") -> bool:
    """Whether BIDS gives this heading a meaning that the cells do not have, as for an age of "20-29"."""
    forms = {
        "age": r"[1-8]?\d(\.\d+)?",
        "sex": "male|female|other|[mfoMFO]",
        "handedness": "left|right|[lrLR]",
    }
    if name in forms:
        return not cells.dropna().str.fullmatch(forms[name]).all()
    return bool(_PRESCRIBED.fullmatch(name))
