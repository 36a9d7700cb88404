"""The slow level of arousal, worked out with hindsight and with the slope of the route.

The skin, the heart and the route are often measured by different devices, so this comes after each session
has been prepared on its own. It is kept for each session with skin conductance.
"""

import hashlib
from dataclasses import dataclass, replace

import numpy as np

from sensewalk.recording import Floats
from sensewalk.signals.eda.quality import GOOD, QUALITIES, epoch_of
from sensewalk.signals.pulse.sources import ECG, INTERVALS
from sensewalk.study.fusion import route
from sensewalk.study.fusion.alignment import Source, load_source, overlay
from sensewalk.study.fusion.cache import CachedArrays, Stored
from sensewalk.study.fusion.computed.pulse import STRAP_RATE
from sensewalk.study.fusion.on_map import MapJob, with_places
from sensewalk.study.fusion.pieces import JoinedColumns, session_pieces
from sensewalk.study.fusion.prepare import Job
from sensewalk.study.fusion.seconds import from_windows
from sensewalk.study.fusion.walks import Walk, begin_s
from sensewalk.support.parallel import parallel_map

COLUMN = "slow_arousal"

# A brief artifact spoils a count of responses, but not a level.
_ON_SKIN = [QUALITIES.index(name) for name in (GOOD, "motion", "artifact")]


@dataclass(frozen=True)
class LevelJob:
    body: Job
    routes: list[Job]  # the sessions of its walks that give the position or the altitude
    straps: list[Job]  # the other sessions of its walks that have an ECG or beat intervals
    places: dict[str, MapJob]  # by session, for those that have the ground's elevation from a layer
    cached: CachedArrays


def prepare_levels(walks: list[Walk], jobs: dict[str, Job], places: dict[str, MapJob]) -> dict[str, LevelJob]:
    """Bring each session's level up to date. The jobs, by session, are for `with_level`."""
    routes: dict[str, list[Job]] = {}
    straps: dict[str, list[Job]] = {}
    elevations = {name: job for name, job in places.items() if job.has_elevation}
    for walk in walks:
        placed = [jobs[each.id] for each in walk.sessions if {"location", "altitude"} & {*each.raw.streams}]
        has_altitude = any(
            "altitude" in job.session.raw.streams or job.session.id in elevations for job in placed
        )
        beating = [each.id for each in walk.sessions if {ECG, INTERVALS} & {*each.raw.streams}]
        for session in (each for each in walk.sessions if jobs[each.id].eda):
            routes.setdefault(session.id, []).extend(placed if has_altitude else [])
            straps.setdefault(session.id, []).extend(jobs[name] for name in beating if name != session.id)
    model = _model_digest() if routes else None
    levels = {}
    for name, own_routes in routes.items():
        body = jobs[name]
        inputs: list[object] = [
            model,
            *((job.seconds.inputs, begin_s(job.session)) for job in (body, *own_routes, *straps[name])),
        ]
        own_places = {
            job.session.id: elevations[job.session.id] for job in own_routes if job.session.id in elevations
        }
        inputs += [job.cached.inputs for job in own_places.values()]
        cached = CachedArrays(body.seconds.path.with_name("slow-arousal.parquet"), inputs)
        levels[name] = LevelJob(body, own_routes, straps[name], own_places, cached)
    stale = [job for job in levels.values() if not job.cached.is_fresh()]
    list(parallel_map(_run, stale, "Working out the level of arousal"))
    return levels


def with_level(source: Source, job: LevelJob | None) -> Source:
    """The source with the level among its seconds, wherever its sensor was measuring skin."""
    if job is None or source.eda is None or not (columns := _stored(job).columns):
        return source
    quality = source.eda.epoch_quality.take(epoch_of(_session_time_s(source)), mode="clip")
    level = np.where(np.isin(quality, _ON_SKIN), columns[COLUMN], np.nan)
    return replace(source, seconds=source.seconds | {COLUMN: level})


def _model_digest() -> str:
    from sensewalk.learning.models import device_blob

    return hashlib.sha256(device_blob("arousal")).hexdigest()


def _run(job: LevelJob) -> None:
    _stored(job)


def _stored(job: LevelJob) -> Stored:
    if (stored := job.cached.read()) is None:
        job.cached.write(stored := _computed(job))
    return stored


def _computed(job: LevelJob) -> Stored:
    source = load_source(job.body)
    if (
        source.eda is None
        or not source.eda.is_calibrated
        or not np.isin(source.eda.epoch_quality, _ON_SKIN).any()
    ):
        return Stored({}, {})
    from sensewalk.learning.arousal.hindsight import slow_level  # loads the wearable's kernels

    slope, joined = _slope(job, source), JoinedColumns(source.count, job.body.study.measures)
    strap = _strap_rates(job, source)
    for piece in session_pieces(job.body.study, source.session):
        start_s, shift_s = piece.span.start_s, begin_s(source.session) - source.first_second
        on_own_clock = (series and (series[0] - start_s, series[1]) for series in (slope, strap))
        windows = slow_level(piece.signals, *on_own_clock)
        levels = windows[["start_s", "end_s"]].assign(**{COLUMN: windows["arousal"]})
        count = int(min(piece.span.to_s, source.count)) - start_s
        joined.add(piece.span, from_windows(levels, shift_s, count))
    return Stored(joined.columns, {})


def _slope(job: LevelJob, source: Source) -> tuple[Floats, Floats] | None:
    """From the study's layer of elevation where that has a value, and else from the receiver's altitude."""
    routes = [with_places(load_source(each), job.places.get(each.session.id)) for each in job.routes]
    seconds = overlay(routes, source.first_second, source.count)
    if "lon" not in seconds or not {"altitude_m", "slope"} & seconds.keys():
        return None
    unknown = np.full(source.count, np.nan)
    by_receiver = route.slope(seconds["lon"], seconds["lat"], seconds.get("altitude_m", unknown))
    by_ground = seconds.get("slope", unknown)
    return _session_time_s(source), np.where(np.isnan(by_ground), by_receiver, by_ground)


def _strap_rates(job: LevelJob, source: Source) -> tuple[Floats, Floats] | None:
    seconds = overlay([load_source(each) for each in job.straps], source.first_second, source.count)
    return (_session_time_s(source), seconds[STRAP_RATE]) if STRAP_RATE in seconds else None


def _session_time_s(source: Source) -> Floats:
    """The middle of each of the source's seconds, on its recording's clock."""
    return np.arange(source.count) + 0.5 - (begin_s(source.session) - source.first_second)
