"""`sensewalk classify`: position and activity, or arousal, for each window of a recording."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import pandas as pd

from sensewalk.errors import InputError
from sensewalk.formats.output import check_tables, write_table
from sensewalk.formats.positions import position_dispute, read_position
from sensewalk.formats.read import RecordingLike, read_recording
from sensewalk.formats.source import name_of
from sensewalk.learning.models import ModelRef, device_blob, read_model
from sensewalk.recording import Recording
from sensewalk.signals.as_device import run_pipeline
from sensewalk.support.arguments import OneOrMore, several
from sensewalk.support.files import StrPath
from sensewalk.support.parallel import parallel_map
from sensewalk.support.progress import log
from sensewalk_edge.core.pipelines import load_pipeline, read_manifest

Labeller = Callable[[Recording], pd.DataFrame]


def labeller(model: ModelRef, *, hindsight: bool = False, as_device: bool = False) -> Labeller:
    blob = device_blob(model)
    manifest = read_manifest(blob)  # not the ONNX file, whose library is slow to import
    if manifest["pipeline"] == "physio.arousal":
        from sensewalk.learning.arousal.epochs import run_beside_motion  # loads the physiology kernels
        from sensewalk.learning.arousal.hindsight import with_hindsight

        if hindsight:
            return partial(with_hindsight, blob=blob)
        return partial(run_beside_motion, make_pipeline=partial(load_pipeline, blob))
    if hindsight or manifest["name"] == "motion":
        from sensewalk.learning.motion.on_host import device_labels, host_labels  # loads the motion kernels

        return partial(device_labels if as_device else host_labels, blob=blob, hindsight=hindsight)
    return partial(run_pipeline, make_pipeline=partial(load_pipeline, blob))


def classify(
    files: OneOrMore[RecordingLike],
    model: ModelRef = "motion",
    *,
    output: StrPath | None = None,
    position: str | None = None,
    hindsight: bool = False,
    as_device: bool = False,
) -> pd.DataFrame:
    """Label each window of some recordings with a device's model.

    A motion model's labels are corrected in ways that are beyond a device. An idle sensor is `not_worn` from
    the moment that it was put down, and one that shows signs of life is worn. A position is detected only in
    a known movement. The activity is `riding` where a recording's track shows a ride.

    Parameters
    ----------
    files
        One or more paths, Recordings or DataFrames.
    model
        "motion", "arousal", or the path of a model that you have trained.
    output
        A CSV or Parquet file to write the windows to.
    position
        Where the device was worn, such as "wrist" or "pocket". The default is the position that was given
        when the session started, or that the format settles. "unknown" has it detected in any case.
    hindsight
        Use later parts of the recording to correct earlier labels.
    as_device
        Leave out the corrections, and give exactly what a device would log.

    Returns
    -------
    pandas.DataFrame
        A row for each window, with `file`, `start_s`, `end_s` and the model's columns. A warning is logged
        for each file whose `detected_position` disagrees with the given one.

    Examples
    --------
    >>> windows = sw.classify("wrist.csv", position="wrist")
    >>> windows["position"].iloc[-1]
    'forearm'
    """
    files = several(files)
    check_tables([*files, model], output)
    if hindsight and as_device:
        raise InputError(
            "A device cannot use later samples. Choose either `hindsight=True` or `as_device=True`."
        )
    label = labeller(model, hindsight=hindsight, as_device=as_device)
    classified = partial(_classified, label, model, position_facts(position, model))
    tables = list(parallel_map(classified, files, "Classifying"))
    for table in tables:
        if dispute := position_dispute(table):
            log.warning("%s: %s", table["file"].iloc[0], dispute)
    windows = pd.concat(tables, ignore_index=True)
    if output is not None:
        write_table(windows, output)
    return windows


def position_facts(position: str | None, model: ModelRef) -> dict[str, str | None]:
    """What a typed position adds to a recording's provenance. A model's own positions are accepted too."""
    if position is None:
        return {}
    heads = read_manifest(device_blob(model))["heads"]
    return {"position": read_position(position, heads.get("position", {}).get("labels", ()))}


def _classified(
    label: Labeller, model: ModelRef, facts: dict[str, str | None], file: RecordingLike
) -> pd.DataFrame:
    recording = read_recording(file)
    recording = replace(recording, provenance=recording.provenance | facts)
    table = label(recording)
    if "scr_count" in table:
        from sensewalk.learning.arousal.windows import screened  # loads the physiology kernels

        table = screened(table, recording)
    if table.empty:
        info = read_model(model)[1]
        raise InputError(
            f"{recording.source} is too short: it has no stretch of over {info.window_s:g} s without "
            f"a gap, which the {info.name} model needs. Use a longer recording."
        )
    table.insert(0, "file", name_of(file))
    return table
