"""The work on each session that every cut of the windows shares."""

import hashlib
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sensewalk.errors import InputError
from sensewalk.formats.tables.layout import column_key
from sensewalk.recording import Recording
from sensewalk.signals.eda import EdaAnalysis, Tau, analyse_eda
from sensewalk.signals.eda.trace import Trace
from sensewalk.study.folder import Study
from sensewalk.study.fusion.cache import CachedArrays, Stored
from sensewalk.study.fusion.computed.motion import motion_blob
from sensewalk.study.fusion.pieces import JoinedColumns, JoinedEda, joined_facts, session_pieces
from sensewalk.study.fusion.session_seconds import piece_seconds, session_facts
from sensewalk.study.fusion.walks import begin_s
from sensewalk.study.session_windows import derived_columns
from sensewalk.study.sessions import Session, readings_keys
from sensewalk.support.parallel import parallel_map

_EDA_ARRAYS = ("tonic_us", "phasic_us", "driver_us")


@dataclass(frozen=True)
class Job:
    study: Study
    session: Session
    as_published: bool
    smoothing: bool
    seconds: CachedArrays
    eda: CachedArrays | None

    def is_done(self) -> bool:
        return self.seconds.is_fresh() and (not self.eda or self.eda.is_fresh())


def prepare(study: Study, sessions: list[Session], *, as_published: bool, smoothing: bool) -> dict[str, Job]:
    """Bring each session's cache up to date. The jobs, by session, are for `results`."""
    readings = readings_keys(study, sessions)
    chain = ("published" if smoothing else "published-unsmoothed") if as_published else "default"
    moves = any("acceleration" in session.raw.streams for session in sessions)
    model = hashlib.sha256(motion_blob()).hexdigest() if moves else None
    jobs = {}
    for session in sessions:
        folder, key = study.derived / session.id / "fusion", session.fingerprint
        inputs = [key, readings[session.id], "acceleration" in session.raw.streams and model]
        seconds = CachedArrays(folder / "seconds.parquet", inputs)
        eda = CachedArrays(folder / f"eda-{chain}.parquet", key) if "eda" in session.raw.streams else None
        jobs[session.id] = Job(study, session, as_published, smoothing, seconds, eda)
    stale = [job for job in jobs.values() if not job.is_done()]
    list(parallel_map(_run, stale, "Preparing sessions"))
    return jobs


def results(job: Job) -> tuple[Stored, EdaAnalysis | None, list[str]]:
    """The session's seconds, its skin conductance, and notes on what it lacks."""
    seconds, eda = _stored(job)
    notes = [*seconds.facts["notes"], *(eda.facts.get("notes", []) if eda else [])]
    return seconds, _restored_eda(eda) if eda and eda.columns else None, notes


def columns_and_kinds(job: Job) -> tuple[set[str], set[str]]:
    """The names of what the session measured, with what analyses added, and the kinds of its marks."""
    if not (outline := job.seconds.outline()):
        stored = _stored(job)[0]
        outline = list(stored.columns), stored.facts
    columns, facts = outline
    kinds = {column_key(kind) for _, kind, _ in facts["marks"]}
    return {*columns, *derived_columns(job.study, job.session)}, kinds


def _run(job: Job) -> None:
    _stored(job)


def _stored(job: Job) -> tuple[Stored, Stored | None]:
    seconds, eda = job.seconds.read(), job.eda.read() if job.eda else None
    if seconds and (eda or not job.eda):
        return seconds, eda
    session, facts, joined_eda = job.session, [], JoinedEda(job.session.duration_s)
    joined = JoinedColumns(int(begin_s(session) % 1 + session.duration_s) + 1, job.study.measures)
    for piece in session_pieces(job.study, session):
        if not seconds:
            made = piece_seconds(job.study, session, piece)
            joined.add(piece.span, made.columns)
            facts.append((piece.span, made.facts))
        if job.eda and not eda:
            joined_eda.add(piece.span, _analysed_eda(job, piece.signals))
    if not seconds:
        seconds = Stored(
            joined.columns, session_facts(session, piece.outline, joined_facts(facts, joined.count))
        )
        job.seconds.write(seconds)
    if job.eda and not eda:
        job.eda.write(eda := joined_eda.stored())
    return seconds, eda


def _analysed_eda(job: Job, recording: Recording) -> Stored:
    try:
        found = analyse_eda(recording, as_published=job.as_published, smoothing=job.smoothing)
    except InputError as error:
        return Stored({}, {"notes": [str(error)]})
    columns = {"values_us": found.trace.values_us, "missing": found.trace.missing}
    facts = {
        "start_s": float(found.trace.start_s),
        "rate_hz": float(found.trace.rate_hz),
        "responses": found.responses.to_dict("list"),
        "epoch_quality": found.epoch_quality.tolist(),
        "tau": list(map(float, found.tau)),
        "unit": found.unit,
    }
    return Stored(columns | {name: getattr(found, name) for name in _EDA_ARRAYS}, facts)


def _restored_eda(stored: Stored) -> EdaAnalysis:
    columns, facts = stored.columns, stored.facts
    return EdaAnalysis(
        trace=Trace(facts["start_s"], facts["rate_hz"], columns["values_us"], columns["missing"]),
        responses=pd.DataFrame(facts["responses"], dtype=float).astype({"moment": bool}),
        epoch_quality=np.array(facts["epoch_quality"], np.uint8),
        tau=Tau(*facts["tau"]),
        unit=facts["unit"],
        **{name: columns[name] for name in _EDA_ARRAYS},
    )
