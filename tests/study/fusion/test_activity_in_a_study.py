"""A given position, rides and the measures of activity, from a study's sessions to its tables."""

import re
import struct

import numpy as np
import pandas as pd
import pytest

from sensewalk.learning.models import read_model
from sensewalk.learning.synthetic_motion import synthetic_recording
from sensewalk.study.sheets.sheet import SESSIONS
from sensewalk.workflows.export import export
from sensewalk.workflows.fuse import fuse
from sensewalk.workflows.import_files import import_files
from sensewalk.workflows.merge import merge
from sensewalk.workflows.relabel import relabel
from sensewalk.workflows.report import report_sessions
from sensewalk.workflows.status import status
from sensewalk_edge.core import log
from support.explorer import words_of_walks
from support.motion import plain_table, values_of
from support.studies import copy_of
from support.tables import NOON, typed
from support.walks import EAST, add, backpack_table, degrees


@pytest.fixture
def worn(study):
    """A wearable that shows walking throughout, and a backpack whose second leg of three is a ride."""
    table = plain_table(synthetic_recording([("walking", 320)], "waist")).filter(regex="time_s|acc_")
    add(study, backpack_table(legs=((EAST, 100), ((6, 0), 100), (EAST, 100))))
    return add(study, table.assign(time_s=table["time_s"] + NOON - 10.4))


def add_jumping_log(study, seconds, model_id):
    """The log of a walk, in which a wearable that was given the head logged jumping and 5 steps a window."""
    columns = [
        {"name": "position", "labels": ["head"]},
        {"name": "activity", "labels": ["jumping"]},
        {"name": "steps", "divisor": 1},
        {"name": "detected_position", "labels": ["thigh"]},
    ]
    header = {"format_version": log.FORMAT_VERSION, "device": "anna", "kind": "wearable", "participant": "P1"}
    header["position"] = "head"
    header["streams"] = [{"name": "acceleration", "unit": "m/s²", "channels": 3}]
    header["models"] = [{"name": "motion", "id": model_id, "columns": columns}]
    clock = {"event": "clock", "ms": 0, "utc_ms": 1000 * NOON, "uncertainty_ms": 20}
    records = [(log.HEADER, log.json_bytes(header)), (log.EVENT, log.json_bytes(clock))]
    records += [
        (log.READINGS, struct.pack(log.READINGS_PREFIX + "3d", 0, 20 * at, *row))
        for at, row in enumerate(values_of(synthetic_recording([("walking", seconds)], "waist")))
    ]
    records += [
        (log.WINDOW, struct.pack(log.WINDOW_PREFIX + "4H", 0, 1000 * at_s, 2000, 0, 0, 5, 0))
        for at_s in range(1, seconds - 2, 2)
    ]
    (study.raw / "anna.swl").write_bytes(b"".join(log.record(kind, 0, body) for kind, body in records))


def say_position(study, session, position):
    rows = [
        row | {"position": position} if row["session"] == session else row for row in SESSIONS.rows(study)
    ]
    SESSIONS.save(study, rows)


def test_another_devices_track_takes_the_steps_from_a_ride(study, worn):
    fused = fuse(study.folder)
    (relabelled,) = relabel(study.folder)
    for windows, shift_s in ((fused.windows, 0), (relabelled.table, 10.4)):
        ride = windows[(windows["start_s"] - shift_s).between(102, 193)]
        walked = windows[~(windows["start_s"] - shift_s).between(93, 204)]
        assert set(ride["activity"]) == {"riding"} and ride["steps"].sum() == 0
        assert "riding" not in set(walked["activity"]) and (walked["steps"] > 0).mean() > 0.9
    assert fused.activity_by_walk["riding_min"].item() == pytest.approx(100 / 60, abs=0.1)


def test_the_session_page_counts_no_steps_on_a_ride_that_is_imported_later(study, tmp_path):
    def steps_on_the_page():
        page = words_of_walks(report_sessions(study.folder, output=tmp_path / "page.html"))
        return int(re.search(r"Steps (\d+)", page)[1])

    add_jumping_log(study, 162, "0")
    assert steps_on_the_page() == 400
    add(study, backpack_table(legs=((EAST, 40), ((6, 0), 80), (EAST, 42))))
    assert steps_on_the_page() == pytest.approx(200, abs=15)


@pytest.mark.parametrize("is_shipped", [True, False])
def test_a_corrected_position_has_a_log_of_the_shipped_model_labelled_again(study, is_shipped):
    add_jumping_log(study, 60, read_model("motion")[1].model_id if is_shipped else "0")
    assert fuse(study.folder).windows["activity"].mode().item() == "jumping"
    SESSIONS.save(study, [{"session": "anna", "position": "hip"}])
    windows = fuse(study.folder).windows
    assert windows["position"].mode().item() == "waist"
    assert ("jumping" in set(windows["activity"])) != is_shipped and windows["steps"].sum() > 80


def test_windows_stretches_and_the_walk_add_up(study, worn, cli, tmp_path):
    places = "checkpoint,lon,lat\nbridge,{},{}\n".format(*degrees(70, 0))
    import_files([typed(tmp_path / "places.csv", places)], study.folder)
    say_position(study, worn, "Left hip")
    paths = {name: tmp_path / f"{name}.csv" for name in ("output", "by-walk", "by-stretch")}
    assert (
        cli("fuse", "--study", study.folder, *(f"--{name}={path}" for name, path in paths.items())).code == 0
    )
    windows, walks, stretches = map(pd.read_csv, paths.values())
    assert stretches["stretch"].tolist() == ["start to bridge", "bridge to end"]
    assert windows["steps"].sum() == stretches["steps"].sum() == walks["steps"].item() > 300
    assert stretches["mvpa_min"].sum() == pytest.approx(walks["mvpa_min"].item(), abs=0.002)
    assert walks["enmo_mg"].item() == pytest.approx(windows["enmo_mg"].mean(), abs=0.01)
    assert (walks["position"].item(), walks["walking_bouts"].item()) == ("waist", 2)
    assert windows.query("activity == 'riding'")["activity_intensity"].isna().all()


def test_the_sheet_corrects_a_position_and_every_command_tells_of_a_disagreement(study, worn, tmp_path):
    detected = fuse(study.folder).windows["position"].mode().item()
    assert detected not in ("unknown", "head")
    say_position(study, worn, "GLASSES")
    fused, said = fuse(study.folder), f"given as head, but is detected as {detected}"
    assert set(fused.windows["position"]) == {"head"}
    assert fused.windows["detected_position"].mode().item() == detected
    assert said in "".join(fused.warnings)
    assert said in "".join(note for row in status(study.folder).sessions for note in row.notes)
    assert said in relabel(study.folder)[0].position_dispute
    assert said in words_of_walks(report_sessions(study.folder, output=tmp_path / "page.html"))


def test_a_position_is_merged_and_only_its_name_is_shared(study, worn, tmp_path):
    other = copy_of(study, "other")
    say_position(other, worn, "Non-dominant wrist")
    merge(other.folder, study.folder)
    export(folder := tmp_path / "shared", study.folder, anonymous=True)
    assert pd.read_csv(folder / "sessions.csv")["position"].dropna().tolist() == ["forearm"]
    walks, windows = (pd.read_csv(folder / f"{name}.csv") for name in ("activity_by_walk", "windows"))
    assert walks[["participant", "session", "position"]].equals(
        windows[["participant", "session", "position"]][:1]
    )
    assert walks["steps"].item() == windows["steps"].sum() and np.isfinite(walks["mvpa_min"].item())
    for path in folder.glob("*.csv"):
        text = path.read_text(encoding="utf-8")
        assert "Non-dominant wrist" not in text and worn not in text and "P1," not in text
