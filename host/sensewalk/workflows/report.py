"""`sensewalk report`: the walk explorer, as an overview and a folder with a page for each walk."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from sensewalk.errors import InputError, MissingExtraError, StudyError
from sensewalk.formats.output import check_page_path
from sensewalk.report.answer_maps import answer_maps
from sensewalk.report.explorer.events import passed_checkpoints
from sensewalk.report.explorer.files import copy_scripts, data_script
from sensewalk.report.explorer.overview import overview_page
from sensewalk.report.explorer.samples import session_samples
from sensewalk.report.explorer.session import session_facts
from sensewalk.report.explorer.verdicts import judge_walks
from sensewalk.report.explorer.walk_page import Shown, Surroundings, events_of, walk_page
from sensewalk.study.export.zone_check import check_zones
from sensewalk.study.folder import Study
from sensewalk.study.fusion.checkpoints import Checkpoint
from sensewalk.study.fusion.disputes import find_disputes, in_dispute
from sensewalk.study.fusion.self_report_table import ABOUT
from sensewalk.study.fusion.sheets import Answers, Sheets, read_sheets
from sensewalk.study.fusion.walk_track import tracked_beside, with_track
from sensewalk.study.fusion.walks import TOO_LONG, Walk, find_walks, is_too_long, measures_place
from sensewalk.study.quality import Quality, qualities
from sensewalk.study.session_pages import page_of, samples_of
from sensewalk.study.session_windows import device_windows
from sensewalk.study.sessions import Session, list_sessions, read_session, readings_keys
from sensewalk.study.withdrawal.guard import guard_withdrawals
from sensewalk.support.cache import Cached
from sensewalk.support.files import StrPath, write_text
from sensewalk.support.outputs import files_folder, renewing
from sensewalk.support.parallel import parallel_map
from sensewalk.support.progress import log, track
from sensewalk.support.results import Result
from sensewalk.workflows.self_reports import self_reports

if TYPE_CHECKING:  # needs the geo extra, which a study with no map does not
    from sensewalk.report.explorer.base_map import BaseMap

_DISPUTED = "may belong to another person. It gives no windows until that is resolved."
_OFF_THE_MAP = "The study's map does not reach this route."


@dataclass(frozen=True)
class Reported(Result):
    path: Path
    participants: int
    walks: int
    sessions: int
    warnings: list[str]
    pages: Path  #: the folder of the walks' pages, which must stay beside `path`


def report_sessions(study: StrPath = ".", *, output: StrPath | None = None) -> Reported:
    """Write the walk explorer: a table of every walk's quality, and a page with each one's signals and map.

    Excluded sessions and privacy zones are left out.

    Parameters
    ----------
    study : path or Study
        The study's folder. The default is the current one.
    output : path, optional
        The HTML file to write. The default is in the study's `reports/`.

    Returns
    -------
    Reported
        The first page's `path`, the folder of the other `pages`, what they cover, and any `warnings`.

    Examples
    --------
    >>> sw.report_sessions("river").participants
    2
    """
    opened = Study(study)
    target = Path(output) if output else opened.reports / "sessions.html"
    check_page_path(target)
    with guard_withdrawals(opened, target):
        return _report(opened, target)


def _report(study: Study, target: Path) -> Reported:
    listed = list_sessions(study, excluded=True)
    sessions = [session for session in listed if not session.excluded]
    if not sessions:
        raise StudyError(f"{study.folder} has no sessions to show. Run `sensewalk sync` or `import` first.")
    check_zones(study, sessions)
    walks, warnings = find_walks(sessions, study.settings.time_zone)
    disputes = find_disputes(study, sessions)
    warnings[:0] = map(str, disputes)
    doubts = {name: f"{name} {_DISPUTED}" for name in in_dispute(disputes)}
    doubts |= {session.id: f"{session.id} {TOO_LONG}" for session in sessions if is_too_long(session)}

    verdicts = qualities(study, sessions)
    judged = judge_walks(walks, verdicts, doubts, study.measures)
    sheets, reports = _sheets(study, warnings), self_reports(study)
    drawings = _drawings(study, sessions, walks, verdicts, sheets.routes)
    answers = _answers_by_walk(walks, sheets)
    reports_by_walk = {name: own.to_dict("records") for name, own in reports.groupby("session")}
    base_map = _base_map(study, list(drawings.values()), warnings)
    for warning in warnings:
        log.warning("%s", warning)

    folder = files_folder(target)
    for path in (target, folder):
        study.record_use(path, [*(session.participant for session in listed), *reports["participant"]])
    with renewing(folder) as scratch:
        copy_scripts(scratch)
        for name, drawing in drawings.items():
            (scratch / samples_of(name)).write_text(drawing.script(), "ascii")
        pages = [page_of(walk.id) for walk, _ in judged]
        for at, (walk, quality) in enumerate(track(judged, "Writing pages")):
            shown = [Shown(each, verdicts[each.id], drawings[each.id].facts()) for each in walk.sessions]
            near = np.reshape([place for each in shown for place in each.facts["near"]], (-1, 2))
            around = Surroundings([], "")
            if base_map and len(near):
                tiles = base_map.scripts_around(near, scratch, study.derived / walk.id)
                around = Surroundings(tiles, base_map.credit if tiles else _OFF_THE_MAP)
            events = events_of(walk, shown, answers[walk.id], reports_by_walk.get(walk.id, []))
            beside = {"Previous walk": at - 1, "Next walk": at + 1}
            links = {"All walks": f"../{target.name}"}
            links |= {text: pages[to] for text, to in beside.items() if 0 <= to < len(pages)}
            text = walk_page(study, walk, quality, shown, events, around, links)
            (scratch / pages[at]).write_text(text, "utf-8")
        questions = [str(name) for name in reports.select_dtypes("number") if name not in ABOUT]
        answer_map = answer_maps(reports, questions, base_map.city if base_map else None)
        excluded = [session for session in listed if session.excluded]
        overview = overview_page(study, judged, excluded, warnings, answer_map, folder, scratch)
    write_text(target, overview)
    people = {session.participant for session in sessions} - {None}
    return Reported(target, len(people), len(walks), len(sessions), warnings, folder)


@dataclass(frozen=True)
class _Drawing:
    """A session's part of the explorer. It is kept in `derived/`, and taken from there one at a time."""

    study: Study
    session: Session
    tracked: list[Session]  # the sessions whose track shows this one's rides
    reading_keys: list[str]
    quality: Quality
    routes: dict[str, list[Checkpoint]]

    def cached(self, part: str) -> Cached:
        inputs = [self.reading_keys, str(self.routes)]
        return Cached(self.study.derived / self.session.id / f"{part}.json", inputs)

    def facts(self) -> dict[str, Any]:
        return self.cached("report").read() or self._drawn()[0]

    def script(self) -> str:
        return self.cached("samples").read() or self._drawn()[1]

    def keep(self) -> None:
        self._drawn()

    def _drawn(self) -> tuple[dict[str, Any], str]:
        recording, windows = read_session(self.study, self.session), device_windows(self.session)
        if "motion" in windows:
            from sensewalk.learning.motion.on_host import corrected_by_recording, corrected_by_track  # slow

            tracked = with_track(recording, self.study, self.session, self.tracked)
            windows["motion"] = corrected_by_track(
                corrected_by_recording(windows["motion"], recording), tracked
            )
        outline, samples = session_samples(recording, windows, self.study.measures)
        facts = session_facts(recording, windows, self.quality) | outline
        facts["passed"] = [] if is_too_long(self.session) else passed_checkpoints(recording, self.routes)
        self.cached("samples").write(script := data_script(samples_of(self.session.id), samples))
        self.cached("report").write(facts)
        return facts, script


def _drawings(
    study: Study,
    sessions: list[Session],
    walks: list[Walk],
    verdicts: dict[str, Quality],
    routes: dict[str, list[Checkpoint]],
) -> dict[str, _Drawing]:
    keys, drawings = readings_keys(study, sessions), {}
    for session in sessions:
        tracked = tracked_beside(session, walks)
        read = [keys[each.id] for each in (session, *tracked)]
        drawings[session.id] = _Drawing(study, session, tracked, read, verdicts[session.id], routes)
    stale = [drawing for drawing in drawings.values() if drawing.cached("report").read() is None]
    list(parallel_map(_Drawing.keep, stale, "Drawing sessions"))
    return drawings


def _sheets(study: Study, warnings: list[str]) -> Sheets:
    try:
        return read_sheets(study)
    except (InputError, StudyError) as error:  # a slip in a sheet must not hide the signals
        warnings.append(f"The sheets' checkpoints and ratings are not shown. {error}")
        return Sheets({}, {}, {}, {}, set())


def _answers_by_walk(walks: list[Walk], sheets: Sheets) -> dict[str, list[Answers]]:
    """The rows of ratings.csv. One that names no session is of the person's only route or walk."""
    by_person: dict[str, list[Walk]] = defaultdict(list)
    for walk in walks:
        by_person[(walk.participant or "").casefold()].append(walk)
    answers = {}
    for person, own in by_person.items():
        routes = [walk for walk in own if measures_place(walk.leading[0])] or own
        for walk in own:
            names = {name for session in walk.sessions for name in (session.id, session.raw_id)}
            names |= {""} if routes == [walk] else set()
            answers[walk.id] = [each for each in sheets.answers.get(person, []) if each.session in names]
    return answers


def _base_map(study: Study, drawings: list[_Drawing], warnings: list[str]) -> "BaseMap | None":
    near = [place for drawing in drawings for place in drawing.facts()["near"]] if study.map_path else []
    if not study.map_path or not near:
        return None
    try:
        from sensewalk.report.explorer.base_map import BaseMap

        return BaseMap(study.map_path, np.array(near))
    except (InputError, MissingExtraError, OSError) as error:
        warnings.append(f"The maps have no streets or buildings. {error}")
        return None
