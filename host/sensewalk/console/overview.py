"""What the page shows of the study folder. It is read again whenever a command or a person changes it."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from sensewalk.console.wording import for_page
from sensewalk.errors import SensewalkError
from sensewalk.formats.log.session_log import nothing_recorded
from sensewalk.report.explorer.verdicts import WalkQuality
from sensewalk.study.folder import Study
from sensewalk.study.fusion.checkpoints import checkpoint_name
from sensewalk.study.fusion.sheets import rating_column
from sensewalk.study.provenance.history import stamp_of
from sensewalk.study.quality import Quality, qualities
from sensewalk.study.sessions import list_sessions
from sensewalk.study.sheets.sheet import CHECKPOINTS, PARTICIPANTS, RATINGS, SESSIONS
from sensewalk.support.progress import log
from sensewalk.workflows.status import SessionStatus, status

_NEWEST = 40
_FAIR_TRIAL_S = 45  # the dust sensor gives nothing while it cleans its fan and warms up


class Overview:
    def __init__(self, study: Study) -> None:
        self._study, self._settings_stamp = study, stamp_of(study.folder / "study.toml")
        self._settings_trouble = ""
        self._sheets = _Reading(
            self, _read_sheets, [each.path(study) for each in (PARTICIPANTS, CHECKPOINTS, RATINGS)]
        )
        sources = [study.raw, study.withdrawals, study.folder / "study.toml"]
        self._recordings = _Reading(self, _judge, [*sources, SESSIONS.path(study), PARTICIPANTS.path(study)])

    def study(self) -> Study:
        """With the last settings that could be read."""
        if (stamp := stamp_of(self._study.folder / "study.toml")) != self._settings_stamp:
            try:
                self._study, self._settings_trouble = Study(self._study.folder), ""
            except (SensewalkError, OSError) as error:
                self._settings_trouble = for_page(error)
            self._settings_stamp = stamp
        return self._study

    def shown(self) -> dict[str, Any]:
        settings = self.study().settings
        is_judging = self._recordings.refresh()
        self._sheets.refresh()
        troubles = (self._settings_trouble, self._sheets.trouble, self._recordings.trouble)
        return {
            "study": settings.name,
            "field_day": {
                "marks": [each.model_dump() for each in settings.field_day.marks],
                "questions": [
                    each.model_dump() | {"column": rating_column(each.name)}
                    for each in settings.field_day.questions
                ],
            },
            **{
                "listed": [],
                "checkpoints": [],
                "ratings": [],
                "recordings": [],
                "walked": [],
                "problems": [],
            },
            **self._sheets.found,
            **self._recordings.found,
            "is_judging": is_judging,
            "troubles": list(dict.fromkeys(filter(None, troubles))),
        }

    def close(self) -> None:
        self._sheets.wait()
        self._recordings.wait()


class _Reading:
    """Done in the background, since judging a new recording takes seconds."""

    def __init__(
        self, overview: Overview, read: Callable[[Study], dict[str, Any]], sources: list[Path]
    ) -> None:
        self._overview, self._read, self._sources = overview, read, sources
        self._lock = threading.Lock()
        self._stamps: object = None
        self._thread: threading.Thread | None = None
        self.found: dict[str, Any] = {}
        self.trouble = ""

    def refresh(self) -> bool:
        """Whether what was `found` is about to be replaced."""
        with self._lock:
            if self._thread and self._thread.is_alive():
                return True
            if (stamps := list(map(stamp_of, self._sources))) == self._stamps:
                return False
            self._stamps, self._thread = stamps, threading.Thread(target=self._run, daemon=True)
            self._thread.start()
            return True

    def wait(self) -> None:
        if self._thread:
            self._thread.join()

    def _run(self) -> None:
        try:
            self.found, self.trouble = self._read(self._overview.study()), ""
        except (SensewalkError, OSError) as error:
            self.found, self.trouble = {}, for_page(error)
        except Exception as error:  # a fault of ours must not pass for there being no recordings
            log.exception("The study could not be read: %r", error)
            self.found, self.trouble = (
                {},
                "The study could not be read. Please report the lines in the terminal.",
            )


def _read_sheets(study: Study) -> dict[str, Any]:
    return {
        "listed": [row["participant"] for row in PARTICIPANTS.rows(study)],
        "checkpoints": list(
            dict.fromkeys(checkpoint_name(row["checkpoint"]) for row in CHECKPOINTS.rows(study))
        ),
        "ratings": RATINGS.rows(study),
    }


def _judge(study: Study) -> dict[str, Any]:
    found = status(study)
    recorded = [each for each in found.sessions if each.start]
    newest = sorted(recorded, key=lambda each: each.start or 0, reverse=True)[:_NEWEST]
    names = {each.session for each in newest}
    judged = qualities(study, [s for s in list_sessions(study, excluded=True, quiet=True) if s.id in names])
    return {
        "recordings": [
            _recording(study, each, judged[each.session]) for each in newest if each.session in judged
        ],
        "walked": found.participants,
        "problems": [for_page(problem) for problem in found.problems],
    }


def _recording(study: Study, row: SessionStatus, quality: Quality) -> dict[str, Any]:
    assert row.start
    titles = {name: measure.title for name, measure in quality.measures.streams.items()}
    # A sensor that gave nothing at all has no verdict, only a note.
    dead = {nothing_recorded(name): nothing_recorded(title) for name, title in titles.items()}
    faults = [dead[note] for note in row.notes if note in dead]
    faults += WalkQuality(quality.verdicts, quality.measures, []).problems
    faults += ["It holds no signal that can be judged."] * (not quality.verdicts)
    is_too_short = bool(faults) and (row.duration_s or 0) < _FAIR_TRIAL_S
    faults[:0] = ["Some sensors need 40 s to start. Record for a minute to judge them."] * is_too_short
    faults += ["It has no participant. Correct the ID."] * (not row.participant)
    faults += ["Another device recorded this participant at the same time. Correct one ID."] * row.disputed
    lacking = [titles[name] for name in row.missing if name in titles]
    notes = [for_page(note.removeprefix(f"{row.session}: ")) for note in row.notes if note not in dead]
    notes += [f"Unlike most participants, this one has no {', '.join(lacking)} so far."] * bool(lacking)
    return {
        "session": row.session,
        "participant": row.participant,
        "device": row.device,
        "start": study.local_time(row.start)[:16],
        "unix_s": row.start.timestamp(),
        "duration_s": row.duration_s,
        "is_excluded": row.excluded,
        "is_disputed": row.disputed,
        "is_too_short": is_too_short,
        "faults": faults,
        "good": [titles[name] for name, verdict in quality.verdicts.items() if verdict.is_good],
        "notes": notes,
    }
