"""One walk, second by second: the environment, the route, and what is not part of the walk."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from sensewalk.errors import StudyError
from sensewalk.formats.tables.layout import column_key
from sensewalk.formats.tables.window_table import UNKNOWN
from sensewalk.measures import MEASURES, Kind, Measures
from sensewalk.signals.activity.riding import FASTEST_WALK_MS
from sensewalk.signals.eda import EdaAnalysis
from sensewalk.study.folder import Study
from sensewalk.study.fusion import checkpoints, route, self_reports, typed
from sensewalk.study.fusion.alignment import Source, load_source, overlay
from sensewalk.study.fusion.baseline import marked_baseline
from sensewalk.study.fusion.checkpoints import Visit
from sensewalk.study.fusion.computed import computations
from sensewalk.study.fusion.computed.motion import with_rides
from sensewalk.study.fusion.disputes import find_disputes, in_dispute
from sensewalk.study.fusion.faults import Texts
from sensewalk.study.fusion.names import PHASE, Names
from sensewalk.study.fusion.on_map import MapJob, prepare_places, with_places
from sensewalk.study.fusion.prepare import Job, columns_and_kinds, prepare
from sensewalk.study.fusion.seconds import Seconds, texts
from sensewalk.study.fusion.sheets import Answers, Sheets, read_sheets
from sensewalk.study.fusion.slow_arousal import prepare_levels, with_level
from sensewalk.study.fusion.walks import (
    TOO_LONG,
    Walk,
    begin_s,
    find_walks,
    is_second_device,
    is_too_long,
    measures_place,
)
from sensewalk.study.privacy import in_privacy_zone
from sensewalk.study.self_reports import SelfReports, read_self_reports
from sensewalk.study.sessions import list_sessions
from sensewalk.study.sheets.sheet import RATINGS
from sensewalk.support.progress import log

BEFORE, AFTER, SURVEY_STOP = "before the walk", "after the walk", "survey stop"

_PHASES_BEFORE_THE_WALK = ("settling", "baseline")
_MARK_REACH_S = 60  # a mark may be made on one device just before another starts


@dataclass(frozen=True)
class Timeline:
    """A walk at 1 Hz. Second 0 begins at `first_second`."""

    walk: Walk
    first_second: int  # Unix time; 0 with no date
    begins_s: int  # where the walk itself begins, after any waiting
    seconds: Seconds
    environment: list[str]  # the columns that describe the place
    eda: list[tuple[float, EdaAnalysis]]  # best first, each with the time at which its recording starts
    visits: list[Visit]
    covariates: dict[str, Any]
    clock_uncertainty_s: float  # how far two of its recordings may be out of step, or its only one from UTC
    is_clock_measured: bool  # else the uncertainty is in part assumed
    notes: list[str]  # this walk's warnings
    measures: Measures  # the study's, with a row for each column that people typed
    # For each column of `seconds`, `covariates` or the visits that people typed, its heading or kind.
    typed: dict[str, str] = field(default_factory=dict)
    self_reports: SelfReports | None = None  # those of this walk, if the study has any
    baseline: "Timeline | None" = None  # the marked one, which may lie before the route begins

    def __len__(self) -> int:
        return len(self.seconds["excluded"])


def load_timelines(
    study: Study, *, as_published: bool = False, smoothing: bool = True, warnings: list[str] | None = None
) -> Iterator[Timeline]:
    """Each walk in turn. Warnings are added to `warnings` if it is given, and are logged otherwise.

    A walk that may hold two people is left out, with a warning. `as_published` and `smoothing` choose the
    chain for skin conductance, as in `analyse_eda`.
    """
    warn = warnings.append if warnings is not None else lambda text: log.warning("%s", text)
    if not (listed := list_sessions(study)):
        raise StudyError(f"{study.folder} has no sessions to fuse. Run `sensewalk sync` or `import` first.")
    for session in filter(is_too_long, listed):
        warn(f"{session.id} {TOO_LONG}")
    sessions = [session for session in listed if not is_too_long(session)]
    sheets = read_sheets(study)
    walks, problems = find_walks(sessions, study.settings.time_zone)
    jobs = prepare(study, sessions, as_published=as_published, smoothing=smoothing)
    places, unplaced = prepare_places(study, jobs)
    levels = prepare_levels(walks, jobs, places)
    names = _names(jobs.values(), places.values(), sheets)
    disputes = find_disputes(study, sessions)
    disputed = in_dispute(disputes)
    reports = read_self_reports(study)
    reported_on = self_reports.walk_of_each(reports, walks)
    problems += self_reports.stray_reports(reports, reported_on)
    for problem in [*map(str, disputes), *problems, *unplaced]:
        warn(problem)
    routes = Counter(walk.participant for walk in walks if measures_place(walk.leading[0]))
    everything = Counter(walk.participant for walk in walks)
    for walk in walks:
        if any(session.id in disputed for session in walk.sessions):
            continue
        sources = [load_source(jobs[session.id]).corrected(sheets.corrections) for session in walk.sessions]
        sources = [with_places(source, places.get(source.session.id)) for source in sources]
        sources = [with_level(source, levels.get(source.session.id)) for source in sources]
        answers, unclear = _answers_of(walk, sheets, routes[walk.participant], everything[walk.participant])
        leading = sources[: len(walk.leading)]
        first_second = min(source.first_second for source in leading)
        span = first_second, max(source.first_second + source.count for source in leading) - first_second
        timeline = _timeline(study, walk, span, sources, sheets, answers, names)
        if baseline := marked_baseline(sources):
            timeline = replace(
                timeline, baseline=_timeline(study, walk, baseline, sources, sheets, [], names)
            )
        if len(reports):
            own = reports.take(reported_on.index[reported_on == walk.id])
            timeline = _with_self_reports(study, timeline, own, names)
        timeline.notes.extend(unclear)
        for note in timeline.notes:
            warn(note)
        yield timeline


def _names(jobs: Iterable[Job], places: Iterable[MapJob], sheets: Sheets) -> Names:
    measured, headings = {name for job in places for name in job.columns}, set[str]()
    kinds = {name for own in sheets.answers.values() for answers in own for name in answers.ratings}
    for job in jobs:
        columns, marked = columns_and_kinds(job)
        measured |= columns
        kinds |= marked
        headings.update(job.session.details)
    return Names(measured, kinds, headings, {name for row in sheets.covariates.values() for name in row})


def _timeline(
    study: Study,
    walk: Walk,
    span: tuple[int, int],
    sources: list[Source],
    sheets: Sheets,
    answers: list[Answers],
    names: Names,
) -> Timeline:
    first_second, count = span
    seconds = overlay(sources, first_second, count)
    marks = [
        replace(mark, time_s=mark.time_s + source.first_second - first_second)
        for source in sources
        for mark in source.marks
    ]
    marks.sort(key=lambda mark: mark.time_s)
    labels = typed.labels_by_kind(marks, count)
    seconds |= typed.event_marks(marks, count)
    stopped = _add_route(study, seconds, labels, count)
    environment = [name for source in sources for name in source.environment]
    for compute in computations("from_walk"):
        seconds |= (computed := compute(seconds))
        environment += [name for name in computed if MEASURES[name].kind == Kind.PLACE]
    timed = sheets.timed_ratings | {column_key(m.kind) for m in marks if typed.is_rating(m) and not m.text}
    ratings = typed.timed_ratings(sources, timed, first_second, count)

    notes = [note for source in sources for note in source.notes]
    # A wearable that was worn all day also holds the marks of other walks.
    near = [mark for mark in marks if -_MARK_REACH_S <= mark.time_s <= count + _MARK_REACH_S]
    route_name, passed = checkpoints.route_taken(sheets.routes, seconds["lon"], seconds["lat"], stopped)
    visits = checkpoints.marked_visits(near) or passed
    visits = checkpoints.with_marked_ratings(visits, [m for m in near if column_key(m.kind) not in timed])
    notes += _add_answers(visits, answers, walk)
    seconds[checkpoints.VISIT_AHEAD], surveying = checkpoints.stretches(visits, stopped)

    details = typed.details_by_heading(sources, first_second, count)
    if route_name and len(sheets.routes) > 1:
        details.setdefault("route", texts(count, route_name))
    headings = typed.add_typed(seconds, details, labels, names)
    for kind, values in ratings.items():
        seconds[names.of_kind(kind)], headings[names.of_kind(kind)] = typed.as_numbers(values), kind
    if ratings and not visits:
        seconds["stretch"] = typed.rated_stretches(ratings, first_second - walk.span_s[0])
    for visit in visits:
        headings |= {names.of_kind(kind): kind for kind in visit.ratings_before | visit.ratings_after}
        visit.ratings_before = {names.of_kind(kind): value for kind, value in visit.ratings_before.items()}
        visit.ratings_after = {names.of_kind(kind): value for kind, value in visit.ratings_after.items()}
    row = sheets.covariates.get((walk.participant or "").casefold(), {})
    covariates, of_covariates = typed.named_covariates(row, names)

    seconds["excluded"] = np.where(surveying, SURVEY_STOP, "").astype(object)
    begins_s = max(
        _trim(seconds, labels.get(PHASE)), math.ceil(walk.span_s[0] - first_second)
    )  # not before the first sample
    if not np.isin(seconds["excluded"], ["", SURVEY_STOP]).any():
        notes.append(
            f"{walk.id} has no time on the move after its baseline. If the walk began earlier, give that "
            "stretch the label `walk`, of kind `phase`, in labels.csv."
        )
    uncertainties_s = sorted(source.uncertainty_s for source in sources)
    return Timeline(
        walk=walk,
        first_second=first_second,
        begins_s=begins_s,
        seconds=seconds,
        environment=list(dict.fromkeys(environment)),
        eda=_conductances(sources, first_second),
        visits=visits,
        covariates=covariates,
        clock_uncertainty_s=math.fsum(uncertainties_s[-2:]),
        is_clock_measured=all(source.is_clock_measured for source in sources),
        notes=notes,
        measures=study.measures.extended(typed.measure_of(study, name) for name in of_covariates | headings),
        typed=of_covariates | headings,
    )


def _with_self_reports(study: Study, timeline: Timeline, own: SelfReports, names: Names) -> Timeline:
    reports, questions = self_reports.on_timeline(own, timeline.first_second, names)
    measures = timeline.measures.extended(self_reports.measure_of(study, *each) for each in questions.items())
    return replace(timeline, self_reports=reports, measures=measures, typed=timeline.typed | questions)


def _conductances(sources: list[Source], first_second: int) -> list[tuple[float, EdaAnalysis]]:
    """The one to prefer comes first: any with a usable window, not a second device, and with most of them."""
    found = []
    for source in sources:
        if source.eda:
            usable = np.count_nonzero(source.eda.epoch_quality == 0)
            rank = (not usable, is_second_device(source.session), -usable)
            found.append((rank, begin_s(source.session) - first_second, source.eda))
    return [(start_s, eda) for _, start_s, eda in sorted(found, key=lambda each: each[0])]


def _add_route(study: Study, seconds: Seconds, labels: Seconds, count: int) -> route.Flags:
    lon, lat = (seconds.get(name, np.full(count, np.nan)) for name in ("lon", "lat"))
    hidden = in_privacy_zone(lon, lat, study)  # a bridged hole may cut through a zone
    lon, lat = np.where(hidden, np.nan, [lon, lat])
    sensed = {name: seconds.get(name, texts(count)) for name in ("activity", "position")}
    sensed["activity"] = with_rides(sensed, lon, lat)
    speed_ms, heading_deg, stopped = route.movement(lon, lat, typed.corrected(sensed, labels)["activity"])
    by_speed = np.select([stopped, speed_ms <= FASTEST_WALK_MS], ["standing", "walking"], UNKNOWN)
    measured = {
        "activity": np.where(sensed["activity"] == "", by_speed.astype(object), sensed["activity"]),
        "position": np.where(sensed["position"] == "", UNKNOWN, sensed["position"]),
    }
    seconds.update(lon=lon, lat=lat, speed_ms=speed_ms, heading_deg=heading_deg, stopped=stopped)
    seconds.update(typed.corrected(measured, labels))
    return stopped


def _answers_of(walk: Walk, sheets: Sheets, routes: int, walks: int) -> tuple[list[Answers], list[str]]:
    """This walk's rows of ratings.csv. One that names no session is of the person's only route or walk."""
    own = sheets.answers.get((walk.participant or "").casefold(), [])
    names = {name for session in walk.sessions for name in (session.id, session.raw_id)}
    named, unnamed = (
        [each for each in own if each.session in names],
        [each for each in own if not each.session],
    )
    if not unnamed or (routes and not measures_place(walk.leading[0])):
        return named, []
    if (routes or walks) == 1:
        return unnamed + named, []
    return named, [
        f"{walk.participant} has several walks, so {walk.id} gets no rating from rows of {RATINGS.file_name} "
        "that name no session. Fill in that column."
    ]


def _add_answers(visits: list[Visit], answers: list[Answers], walk: Walk) -> list[str]:
    """Give the visits their ratings, and say which checkpoints were rated but not visited."""
    by_name = {visit.name.casefold(): visit for visit in visits}  # the last: a round ends where it began
    unjoined = []
    for each in answers:
        if visit := by_name.get(each.checkpoint.casefold()):
            (visit.ratings_after if each.describes_after else visit.ratings_before).update(each.ratings)
        else:
            unjoined.append(each.checkpoint)
    if not unjoined:
        return []
    return [
        f"{walk.participant} rated checkpoint {', '.join(unjoined)}, which {walk.id} neither passes nor "
        "marks. Check its name, or import a table of the checkpoints' places."
    ]


def _trim(seconds: Seconds, phases: Texts | None) -> int:
    """Exclude the waiting at either end, and the phases before the walk. Returns the walk's first second."""
    excluded = seconds["excluded"]
    first, stop = route.under_way(seconds["lon"], seconds["lat"], seconds["stopped"], seconds["activity"])
    excluded[:first], excluded[stop:] = BEFORE, AFTER
    if phases is not None:
        # A walk that people marked as begun goes on, whatever the device's timer says later.
        is_early = ~np.logical_or.accumulate(phases == "walk")
        for phase in _PHASES_BEFORE_THE_WALK:
            excluded[is_early & (phases == phase)] = f"{phase} phase"
    return int(np.isin(excluded, ["", SURVEY_STOP]).argmax())
