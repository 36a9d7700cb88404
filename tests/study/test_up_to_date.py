"""A second run reads no recording, and a run after a change reads only what changed."""

import os

import pytest

from sensewalk.formats import read
from sensewalk.learning.synthetic_motion import synthetic_recording
from sensewalk.study.sessions import list_sessions
from sensewalk.workflows.fuse import fuse
from sensewalk.workflows.import_files import import_files
from sensewalk.workflows.relabel import relabel
from sensewalk.workflows.report import report_sessions
from sensewalk.workflows.status import status
from support.explorer import words_of_walks
from support.motion import plain_table
from support.studies import add_walk, copy_of, new_study, write_sheet
from support.tables import typed
from support.walks import LAT, LON, add, add_log, backpack_table


@pytest.fixture
def reads(monkeypatch):
    paths, read_found = [], read.read_found

    def noted(found, context):
        paths.append(context.path)
        return read_found(found, context)

    for module in ("formats.read", "study.importing"):
        monkeypatch.setattr(f"sensewalk.{module}.read_found", noted)
    return paths


@pytest.mark.parametrize("command", [status, relabel, report_sessions])
def test_only_a_trimmed_session_is_read_again(command, tmp_path, reads):
    study = new_study(tmp_path / "study")
    tables = [plain_table(synthetic_recording([("walking", 30)], person=person)) for person in (1, 2)]
    trimmed, _ = (add(study, table, f"P{number}") for number, table in enumerate(tables))
    first = command(study.folder)
    reads.clear()
    assert command(study.folder) == first and not reads
    write_sheet(study, "session,end", f"{trimmed},20")
    command(study.folder)
    assert {trimmed in path.parts for path in reads} == {True}


def test_a_file_that_the_study_holds_is_not_read_again(tmp_path, reads):
    study = new_study(tmp_path / "study")
    session = add_walk(study, 1)
    reads.clear()
    [again] = import_files([tmp_path / "inbox"], study.folder, participant="P1")
    assert (again.outcome, again.session, reads) == ("already there", session, [])
    assert list_sessions(study)[0].participant == "P1"


def test_a_report_is_drawn_again_for_a_new_label_or_privacy_zone(tmp_path):
    study = new_study(tmp_path / "study")
    session = add(study, backpack_table()[["time_s", "lon", "lat"]])
    assert "Colour the route" in words_of_walks(report_sessions(study.folder))
    typed(study.folder / "labels.csv", f"session,start,label\n{session},60,a siren\n")
    assert "a siren" in words_of_walks(report_sessions(study.folder))
    with (study.folder / "study.toml").open("a") as settings:
        settings.write(f"\n[[privacy_zones]]\nlon = {LON}\nlat = {LAT}\nradius_m = 2000\n")
    assert "no route to draw" in words_of_walks(report_sessions(study.folder))


def test_a_log_that_is_mended_at_the_same_size_gives_its_whole_results(tmp_path):
    study = new_study(tmp_path / "study")
    name = add_log(
        study, "pack", "backpack", {("sound_level", "dB", ("laeq_db",)): [[50 + s % 7] for s in range(120)]}
    )
    path = study.raw / f"{name}.swl"
    whole = path.read_bytes()
    (tmp_path / path.name).write_bytes(whole)
    path.write_bytes(whole[:-2000] + bytes(1500) + whole[-500:])
    assert fuse(study, keep_excluded=True).windows["sound_level_db"].isna().any()

    [mended] = import_files(tmp_path / path.name, study)
    assert mended.outcome == "updated"
    assert fuse(study, keep_excluded=True).windows["sound_level_db"].count() == 24


def test_an_imported_file_that_is_restored_is_read_again(tmp_path):
    study = new_study(tmp_path / "study")
    [path] = (study.raw / add_walk(study, 1) / "files").iterdir()
    whole, [before] = path.read_bytes(), list_sessions(study)
    path.write_bytes(whole[: whole.index(b"\n", len(whole) // 2) + 1])
    assert list_sessions(study)[0].duration_s < 0.6 * before.duration_s
    path.write_bytes(whole)
    assert list_sessions(study) == [before]


def test_what_was_derived_still_holds_in_a_copy_of_the_study(tmp_path):
    study = new_study(tmp_path / "study")
    add_walk(study, 1)
    copy = copy_of(study, "copy")
    for path in copy.raw.rglob("*"):
        os.utime(path, (1e9, 1e9))
    assert list_sessions(copy)[0].fingerprint == list_sessions(study)[0].fingerprint
