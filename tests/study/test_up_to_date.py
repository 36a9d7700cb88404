"""A second run reads no recording, and a run after a change reads only what changed."""

import pytest

from sensewalk.formats import read
from sensewalk.learning.synthetic_motion import synthetic_recording
from sensewalk.study.sessions import list_sessions
from sensewalk.workflows.import_files import import_files
from sensewalk.workflows.relabel import relabel
from sensewalk.workflows.report import report_sessions
from sensewalk.workflows.status import status
from support.motion import plain_table
from support.studies import add_walk, new_study, write_sheet
from support.tables import typed
from support.walks import LAT, LON, add, backpack_table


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
    assert [trimmed in path.parts for path in reads] == [True]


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
    assert "<img" in report_sessions(study.folder).path.read_text()
    typed(study.folder / "labels.csv", f"session,start,label\n{session},60,a siren\n")
    assert "a siren" in report_sessions(study.folder).path.read_text()
    with (study.folder / "study.toml").open("a") as settings:
        settings.write(f"\n[[privacy_zones]]\nlon = {LON}\nlat = {LAT}\nradius_m = 2000\n")
    assert "<img" not in report_sessions(study.folder).path.read_text()
