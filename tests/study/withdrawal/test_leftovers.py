"""What a withdrawal finds, deletes, names and leaves alone."""

import gzip
import shutil
import zipfile

import pandas as pd
import pytest

from sensewalk.errors import StudyError
from sensewalk.study.folder import Study
from sensewalk.study.privacy import in_privacy_zone
from sensewalk.study.withdrawal.guard import guard_withdrawals
from sensewalk.study.withdrawal.mentions import Person, search_file
from sensewalk.support.outputs import MANIFEST
from sensewalk.workflows import export as export_module
from sensewalk.workflows.export import export
from sensewalk.workflows.import_files import import_files
from sensewalk.workflows.merge import merge
from sensewalk.workflows.withdraw import withdraw
from support.studies import add_walk, contents, copy_of, new_study, people_in, write_sheet
from support.tables import saved, typed, walk_table
from support.walks import add, backpack_table, degrees

NORTH_ONLY = (((0, 1.4), 300),)


@pytest.fixture
def study(tmp_path):
    return new_study(tmp_path / "study")


def holding(study, text):
    """The files, hidden ones too, that have the text in their name or content; but for the marker."""
    files = [path for path in study.folder.rglob("*") if path.is_file() and path.parent != study.withdrawals]
    named = {path.relative_to(study.folder).as_posix(): path.read_bytes() for path in files}
    return {name for name, content in named.items() if text.encode() in name.encode() + content}


def add_zone(study, name, east_m, north_m=0):
    lon, lat = degrees(east_m, north_m)
    with (study.folder / "study.toml").open("a") as settings:
        settings.write(
            f"[[privacy_zones]]\nname = '{name}'\nlat = {lat:.6f}\nlon = {lon:.6f}\nradius_m = 30\n"
        )
    return f"{lon:.6f}"


@pytest.mark.parametrize(
    ("who", "name", "content", "is_found"),
    [
        ("P1", "a.txt", "Rang p1, who was late.", True),
        ("P1", "a.txt", "P10, P11, MP1, P1x and P1.5 hold nothing; nor does P1-b.", False),
        ("P1", "a.txt", "see P1_notes", True),
        ("H1", "a.html", "<h1 class='H1'>Walks</h1><style>h1 {}</style>", False),
        ("H1", "a.html", "<td>H1</td>", True),
        ("7", "a.csv", "day,rain\n7,7\n", False),
        ("7", "a.csv", "participant,score\n17,7\n70,7\n", False),
        ("7", "a.csv", "Scores\n\nscore;Subject ID\n1;7\n", True),
        ("007", "a.csv", "participant,score\n7,1\n", True),
        ("007", "a.csv", "x,y\n0.007,1\n", False),
        ("7", "a.txt", "We met at 7, in room 7. Participant 70 came.", False),
        ("7", "a.txt", "Participant 7 came.", True),
        ("7", "a.geojson", '{"participant": "7"}', True),
        ("A", "a.txt", "A walk in a park", False),
        ("Zoë", "a.txt", "ZOË came", True),
    ],
)
def test_an_id_is_told_from_what_only_looks_like_it(tmp_path, who, name, content, is_found):
    assert bool(search_file(typed(tmp_path / name, content), [Person(who, {"p1-b"})]).found) == is_found


def test_an_id_is_found_in_files_as_people_save_them(tmp_path):
    table = pd.DataFrame({"who": ["P2", "P1"], "score": [1, 2]})
    table.to_excel(tmp_path / "a.xlsx"), table.to_parquet(tmp_path / "a.parquet")
    table.to_csv(tmp_path / "a.txt", encoding="utf-16")
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(table.to_csv().encode()))
    with zipfile.ZipFile(tmp_path / "a.docx", "w", zipfile.ZIP_DEFLATED) as document:
        document.writestr("word/document.xml", "<w:p P3='1'><w:t>Met P1</w:t></w:p>")
    for path in tmp_path.iterdir():
        assert search_file(path, [Person("P1"), Person("P3")]).found == {"P1"}, path


def test_what_is_sensewalks_goes_and_all_else_is_named(study, tmp_path, cli):
    gone, _ = add_walk(study, 1, "P1"), add_walk(study, 2, "P20")
    typed(study.folder / "participants.csv", "participant,remark\nP1,\nP20,came with P1\n")
    export(None, study), export(None, study, anonymous=True), export(study.folder / "routes.gpx", study)
    export(edited := study.folder / "edited.geojson", study)
    edited.write_text(edited.read_text() + "\n")
    shutil.copy(study.folder / "sessions.csv", drive_copy := study.folder / "sessions (conflicted copy).csv")
    shutil.copytree(study.raw / gone, study.raw / f"{gone} (1)")
    shutil.copy(tmp_path / "inbox/walk1.csv", typed(study.folder / "inbox/monday.csv", ""))
    for name in ("raw/.partial-0a1b2c3d-x.swl", "mine/.partial-k3j2h1g0/eda.csv", "derived/old/all.json"):
        typed(study.folder / name, "P1")
    theirs = {"exports/full/mine.txt": "P1", "notes/day1.md": "P1 limps", "P1/a.jpg": "\x01", "b.R": gone}
    others = {"notes/day2.md": "P10 and P20", "P10/a.txt": "", "reports/places-P1x.html": "", "a.pdf": "%PDF"}
    for name, content in (theirs | others).items():
        typed(study.folder / name, content)

    before = contents(study.folder)
    plan = withdraw("P1", study)
    assert {name: text for name, text in contents(study.folder).items() if name in before} == before
    done = cli("withdraw", "P1", "--yes", "--study", study.folder, "--json").json

    named = {sentence.split()[0] for sentence in done["left"]}
    assert named == {*theirs, "participants.csv", "inbox/monday.csv"}
    assert named <= {sentence.split()[0] for sentence in plan.left}
    assert (done["used_in"], done["not_searched"]) == (["edited.geojson"], ["a.pdf"])
    assert all((study.folder / name).read_text() == content for name, content in (theirs | others).items())
    assert not (study.folder / "exports/anonymous").exists() and not (study.folder / "routes.gpx").exists()
    assert "P20" in drive_copy.read_text() and people_in(study) == ["P20"]

    typed(study.folder / "participants.csv", "participant,remark\nP20,came late\n")
    assert withdraw("P1", study, confirmed=True).used_in == ["edited.geojson"]
    assert holding(study, "P1") | holding(study, gone) <= {*theirs, *others, "edited.geojson"}


def test_results_of_other_people_alone_stay_and_an_export_with_no_manifest_goes(study):
    add_walk(study, 2, "P2")
    export(study.folder / "exports/early", study)
    add_walk(study, 1, "P1")
    export(None, study, anonymous=True)
    for name in (MANIFEST, "README.txt"):  # version 0.1.0 wrote neither
        (study.folder / "exports/anonymous" / name).unlink()
    early = contents(study.folder / "exports/early")
    done = withdraw("P1", study, confirmed=True)
    assert (
        contents(study.folder / "exports/early") == early
        and not (study.folder / "exports/anonymous").exists()
    )
    assert not done.left + done.used_in + done.maybe_used_in + done.not_searched


def test_a_merge_that_brings_a_withdrawal_searches_too(study, cli):
    add_walk(study, 1, "P1"), add_walk(study, 2, "P2")
    other = copy_of(study, "other")
    export(None, other), typed(other.folder / "notes.txt", "P1 limps")
    withdraw("P1", study, confirmed=True)
    said = cli("merge", study.folder, "--study", other.folder).out
    assert "exports/full" in said and "notes.txt" in said and holding(other, "P1") == {"notes.txt"}


def test_a_session_under_an_id_that_may_be_theirs_is_asked_about_until_answered(study, cli):
    first, second = add_walk(study, 1, "7"), add_walk(study, 2, "007")
    other = copy_of(study, "other")
    for _ in range(2):
        result = cli("withdraw", "007", "--yes", "--study", study.folder)
        assert result.code == 1 and first in result.err and list(study.raw_sessions()) == [first]
    assert "`sensewalk withdraw 7`" in result.out and f"--keep {first}`" in result.out
    assert any(first in sentence for sentence in merge(study, other).left)

    assert cli("withdraw", "007", "--yes", "--keep", first, "--study", study.folder).code == 0
    assert not withdraw("007", study, confirmed=True).unsettled and people_in(study) == ["7"]
    assert cli("withdraw", "7", "--yes", "--study", other.folder).code == 0
    assert not other.raw_sessions() and study.is_withdrawn(second)


def test_a_recording_that_is_now_someone_elses_stays(study):
    name, _ = add_walk(study, 1, "P1"), add_walk(study, 2, "P1")
    sheet = pd.read_csv(study.folder / "sessions.csv", dtype=str)
    sheet.loc[sheet["session"] == name, "participant"] = "P2"
    sheet.to_csv(study.folder / "sessions.csv", index=False)
    done = withdraw("P1", study, confirmed=True)
    assert people_in(study) == ["P2"] and not done.unsettled and name in done.left[0]
    assert not holding(study, "P1")


def test_a_stretch_that_lost_its_row_is_asked_about_until_the_advice_is_followed(study):
    name = add_walk(study, 1, "P1")
    write_sheet(study, "session,participant,start,end", f"{name},P2,300,")
    for _ in range(2):
        assert list(withdraw("P1", study, confirmed=True).unsettled) == [name]
    write_sheet(study, "session,participant,start,end", f"{name},P1,,300", f"{name},P2,300,")
    done = withdraw("P1", study, confirmed=True)
    assert (done.sessions, done.unsettled, people_in(study)) == ([name], {}, ["P2"])


def test_a_file_that_is_named_after_them_but_nobodys_is_asked_about(study, tmp_path):
    add_walk(study, 1, "P1")
    files = [saved(walk_table(seed), tmp_path / name) for seed, name in ((2, "P1_eda.csv"), (3, "P10.csv"))]
    [named], _ = (import_files([file], study) for file in files)
    assert list(withdraw("P1", study, confirmed=True).unsettled) == [named.session]


def test_a_named_zone_goes_but_what_it_hid_of_others_stays_hidden(study):
    add(study, backpack_table(), "P1"), add(study, backpack_table(1, legs=NORTH_ONLY), "P2")
    centres = [add_zone(study, "P1 home", 3.3), add_zone(study, "work of p1", 168.7, 200)]
    add_zone(study, "P10 home", 900), add_zone(study, "P1 and P2", -900), add_zone(study, "", 168, 280)
    other, route = copy_of(study, "other"), backpack_table(1, legs=NORTH_ONLY)
    hidden = in_privacy_zone(route["lon"], route["lat"], Study(study.folder))
    merge(other, study)

    done = withdraw("P1", study, confirmed=True)
    assert "Others walked there" in done.zones[0] and "was deleted" in done.zones[1]
    assert "privacy zone 5" in done.left[0]  # the unnamed one, in which their walk ends
    merge(other, study), merge(study, other)
    for copy in map(Study, (study.folder, other.folder)):
        assert [zone.name for zone in copy.settings.privacy_zones] == ["", "P10 home", "and P2", ""]
        still_hidden = in_privacy_zone(route["lon"], route["lat"], copy)
        assert hidden.any() and still_hidden[hidden].all() and still_hidden.sum() < hidden.sum() + 20
        assert not any(holding(copy, text) for text in (*centres, "P1 home"))


@pytest.mark.parametrize("output", ["out", "out.gpx"])
def test_an_export_that_runs_while_someone_withdraws_leaves_nothing(study, tmp_path, monkeypatch, output):
    add_walk(study, 1, "P1"), add_walk(study, 2, "P2")
    read_tracks, left = export_module._tracks, []

    def withdrawing_meanwhile(session, *arguments):
        if session.participant == "P2" and not left:
            left.append(withdraw("P1", study, confirmed=True))
        return read_tracks(session, *arguments)

    monkeypatch.setattr(export_module, "_tracks", withdrawing_meanwhile)
    with pytest.raises(StudyError, match="P1 withdrew while this ran"):
        export(tmp_path / output, study)
    assert not (tmp_path / output).exists()
    assert export(tmp_path / output, study).participants == 1


def test_a_cache_that_is_put_back_goes_again_even_if_its_command_is_killed(study):
    name = add_walk(study, 1, "P1")
    with pytest.raises(StudyError, match="withdrew"), guard_withdrawals(study):
        withdraw("P1", study, confirmed=True)
        typed(study.derived / f"{name}-part1/fusion/seconds.parquet", "put back")
    assert not contents(study.derived)
    typed(study.derived / name / "quality.json", "put back by a command that was then killed")
    with guard_withdrawals(study):
        assert not contents(study.derived)


def test_settings_that_tell_of_them_are_named_until_they_are_edited(study):
    typed(mappings := study.folder / "mappings.toml", '[[mapping]]\nfile = "P1_watch.csv"\n')
    add_walk(study, 1, "P1")
    assert withdraw("P1", study, confirmed=True).left[0].startswith("mappings.toml mentions P1 in line 2")
    mappings.unlink()
    assert not withdraw("P1", study, confirmed=True).left and not holding(study, "P1")
