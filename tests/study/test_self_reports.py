"""Self-reports, from a survey tool's export to the windows and the exports."""

import shutil

import numpy as np
import pandas as pd
import pytest

import sensewalk as sw
from sensewalk.analyses.state.marks import marked_sheet
from sensewalk.formats.tables.times import utc
from sensewalk.measures.circumplex import ATTRIBUTES
from sensewalk.study.sheets.sheet import SELF_REPORTS
from support.tables import NOON, typed
from support.walks import add, backpack_table, degrees, wearable_table

PLAIN = """participant,timestamp,latitude,longitude,valence,company
P1,2024-05-01T10:01:00Z,47.4,8.5,6,alone
P1,2024-05-01T10:04:00Z,,,-2,
"""
LONG = """Diary

Subject;Date;Time;Question;Answer;Lon;Lat
P1;1.5.2024;12:01:00;Valence;6,0;8,5;47,4
p1;1.5.2024;12:01:09;Company;alone;8,5;47,4
P1;1.5.2024;12:04:00;Valence;−2;;
P1;1.5.2024;12:04:05;Company;n/a;;
"""
ODK = """SubmissionDate,start,end,deviceid,intro-participant,where-Latitude,where-Longitude,where-Altitude,\
where-Accuracy,mood-valence,mood-company,meta-instanceID,KEY,SubmitterID,SubmitterName,AttachmentsPresent,\
AttachmentsExpected,Status,ReviewState,DeviceID,Edits,FormVersion
2024-05-01T18:00:00.000Z,2024-05-01T12:04:00.120+02:00,2024-05-01T12:04:30.000+02:00,collect:x,P1,,,,,-2,,\
uuid:b,uuid:b,5,phone,0,0,,,collect:x,0,1
2024-05-01T18:00:00.000Z,2024-05-01T12:02:00.000+02:00,2024-05-01T12:02:30.000+02:00,collect:x,P1,,,,,7,,\
uuid:c,uuid:c,5,phone,0,0,,rejected,collect:x,0,1
2024-05-01T18:00:00.000Z,2024-05-01T12:01:00.660+02:00,2024-05-01T12:01:30.000+02:00,collect:x,P1,47.4,8.5,\
410,4,6,alone,uuid:a,uuid:a,5,phone,0,0,,approved,collect:x,0,1
"""
QUALTRICS = """StartDate,EndDate,Status,IPAddress,Progress,Duration (in seconds),Finished,ResponseId,\
RecipientEmail,LocationLatitude,LocationLongitude,Q1,valence,company
Start Date,End Date,Response Type,IP Address,Progress,Duration (in seconds),Finished,Response ID,\
Recipient Email,Location Latitude,Location Longitude,Participant ID,"How do you feel,
right now?",With whom are you?
"{""ImportId"":""startDate"",""timeZone"":""America/Denver""}",\
"{""ImportId"":""endDate"",""timeZone"":""America/Denver""}","{""ImportId"":""status""}",,,,,,,,,,,
2024-05-01 03:00:00,2024-05-01 03:00:20,Survey Preview,,100,20,True,R_0,,47,8,P1,1,alone
2024-05-01 04:01:00,2024-05-01 04:01:20,Offline,192.0.2.1,100,20,True,R_1,a@example.org,47.4,8.5,P1,6,alone
2024-05-01 04:04:00,2024-05-01 04:04:20,IP Address,192.0.2.1,50,20,False,R_2,a@example.org,47.37,8.55,P1,-2,
"""
REDCAP = """record_id,redcap_repeat_instrument,redcap_repeat_instance,redcap_survey_identifier,\
participant_id,name,enrolment_complete,ema_timestamp,valence,company,latitude,longitude,ema_complete
1,,,,P1,Private,2,,,,,,
1,ema,1,,,,,2024-05-01 12:01:00,6,alone,47.4,8.5,2
1,ema,2,,,,,2024-05-01 12:04:00,-2,,,,2
1,ema,3,,,,,[not completed],3,,,,0
"""
REDCAP_LABELS = """Record ID,Repeat Instrument,Repeat Instance,Age,Complete?,Survey Timestamp,Valence,\
Company,Latitude,Longitude,Complete?
P1,,,31,Complete,,,,,,
P1,Ema,1,,,2024-05-01 12:01:00,6,alone,47.4,8.5,Complete
P1,Ema,2,,,2024-05-01 12:04:00,-2,,,,Complete
"""
KOBO = """start;end;intro/participant;where;_where_latitude;_where_longitude;valence;company;_id;_uuid;\
_submission_time
2024-05-01T12:01:00.660+02:00;;P1;47.4 8.5 410 4;47.4;8.5;6;alone;1;collect:x;2024-05-01T18:00:00
2024-05-01T12:04:00.120+02:00;;P1;;;;-2;;2;collect:x;2024-05-01T18:00:00
"""
ODK_TIME_OF_DAY = """SubmissionDate,today,time,pid,where-Latitude,where-Longitude,route,valence,company,KEY
2024-05-02T18:00:00.000Z,2024-05-01,12:01:00.000+02:00,P1,47.4,8.5,47.123 8.1 0 0;47.2 8.2 0 0,6,alone,a
2024-05-02T18:00:00.000Z,2024-05-01,12:04:00.000+02:00,P1,,,,-2,,b
"""
REDCAP_CONSENT = """record_id,consent_timestamp,last_name,email,phone,consent_complete,ema_timestamp,valence,\
company,gps_lat,gps_lon,gps_accuracy,home_lat,home_lon,ema_complete
P1,2024-05-01 11:00:00,Private,a@example.org,0790000000,2,2024-05-01 12:01:00,6,alone,47.4,8.5,4,47.123,8.1,2
P1,,,,,,2024-05-01 12:04:00,-2,,,,,,,2
"""
IN_UTC = """participant,time_utc,location,valence,company
P1,2024-05-01 10:01:00,"47.4, 8.5",6 - Very good,alone
P1,2024-05-01 10:04:00,,-2,
"""
LONG_WITH_IDS = LONG.replace("Question;Answer", "question_id;response_value") + (
    "P1;1.5.2024;12:04:07;Home;47.123 8.1;;\n"
)
FROM_A_GIS = """participant,time,geometry,valence,company
P1,2024-05-01 12:01:00,POINT (8.5 47.4),6,alone
P1,2024-05-01 12:04:00,,-2,https://example.com/?q=47.12345%2C8.12345
"""
LAYOUTS = [PLAIN, LONG, ODK, QUALTRICS, REDCAP, REDCAP_LABELS]
LAYOUTS += [KOBO, ODK_TIME_OF_DAY, REDCAP_CONSENT, IN_UTC, LONG_WITH_IDS, FROM_A_GIS]
LAYOUTS += [QUALTRICS.replace("IPAddress", "Q_RecaptchaScore").replace("Progress,D", "Q9_Browser,D", 1)]


@pytest.fixture
def study(tmp_path):
    return sw.init(tmp_path / "study", time_zone="Europe/Zurich")


def imported(study, text, name="answers.csv", **options):
    [result] = sw.import_files(typed(study.folder.parent / name, text), study, **options)
    return result


def answered(study, header, *rows):
    """Each row begins with its seconds into the walk."""
    lines = [",".join(["P1", str(utc(NOON + at_s)), *map(str, cells)]) for at_s, *cells in rows]
    result = imported(study, "\n".join([f"participant,time,{header}", *lines]))
    assert result.outcome == "imported", result.notes


def set_up(study, text):
    path = study.folder / "study.toml"
    settings = path.read_text().replace("shareable_columns = []\n", "")
    path.write_text(settings + text if text.startswith("[") else text + settings)


@pytest.mark.parametrize("text", LAYOUTS, ids=range(len(LAYOUTS)))
def test_every_layout_gives_the_same_reports(study, text):
    first, again = imported(study, text), imported(study, text)
    assert (first.format, first.outcome, again.outcome) == ("self-reports", "imported", "already there")
    table = sw.self_reports(study).drop(columns=["session", "time_s", "located_by", "place"])
    assert table.astype("str").fillna("").to_dict("list") == {
        "participant": ["P1", "P1"],
        "time_utc": ["2024-05-01 10:01:00+00:00", "2024-05-01 10:04:00+00:00"],
        "lon": ["8.5", ""],
        "lat": ["47.4", ""],
        "valence": ["6.0", "-2.0"],
        "company": ["alone", ""],
    }
    stored = b"".join(path.read_bytes() for path in study.folder.rglob("*") if path.is_file())
    secrets = (b"192.0.2.1", b"example.org", b"Private", b"collect:x", b"790000000", b"47.123")
    assert not any(secret in stored for secret in secrets)


@pytest.mark.parametrize(
    ("header", "first", "second", "lon", "questions"),
    [
        ("x,y", "8.51234,47.41234", "0,0", 8.51234, []),
        ("x,y", "2683412,1247123", "2683512,1247223", np.nan, []),
        ("x,y", "12.3456,80.1234", "71.2345,33.4567", np.nan, ["x", "y"]),
        ("x,y", "0.12345,-0.2", "0.2,-0.1", np.nan, ["x", "y"]),
        ("gps,place", "{lat: 47.41234 lng: 8.51234},47°24'44 N", ',"47,41234; 8,51234"', np.nan, []),
    ],
    ids=["degrees", "a national grid", "sliders", "an affect grid", "written out"],
)
def test_coordinates_never_stay_as_answers(study, header, first, second, lon, questions):
    rows = f"P1,2024-05-01 12:01,6,{first}\nP1,2024-05-01 12:04,2,{second}\n"
    result, table = imported(study, f"participant,time,valence,{header}\n{rows}"), sw.self_reports(study)
    assert list(table.loc[:, "valence":]) == ["valence", *questions] and table["place"].isna().all()
    np.testing.assert_equal(table["lon"].to_numpy(float), [lon, np.nan])
    assert any("reveal a place" in note for note in result.notes) == (np.isnan(lon) and not questions)


def test_the_last_line_needs_no_line_end(study):
    result = imported(study, "participant,time,crowded\nP1,2024-05-01 12:01,6\nP1,2024-05-01 12:04,2")
    assert result.format == "self-reports" and sw.self_reports(study)["crowded"].tolist() == [6, 2]


def test_a_question_about_a_phone_is_no_phone_number(study):
    imported(study, PLAIN.replace("valence", "phone").replace("company", "mood").replace("-2", "0"))
    assert sw.self_reports(study)["phone"].tolist() == [6, 0]


def test_a_slow_logger_in_a_persons_folder_is_not_taken_for_their_answers(study):
    rows = "".join(f"{utc(NOON + 60 * at)},{at % 5}\n" for at in range(30))
    result = imported(study, f"time,UV index\n{rows}", participant="P1")
    assert result.outcome == "failed" and "For a measure of your own" in result.notes[0]


def test_several_choices_are_not_read_as_a_decimal_number(study):
    imported(study, QUALTRICS.replace("P1,6,alone", 'P1,6,"1,3"').replace("P1,-2,", "P1,-2,2"))
    assert sw.self_reports(study)["company"].tolist() == ["1 3", "2"]


def test_a_mapping_names_the_participants_column(study):
    text = QUALTRICS.replace("Participant ID", "Your code?")
    assert "does not say whose answers" in imported(study, text).notes[0]
    sw.map_file(study.folder.parent / "answers.csv", sw.Mapping(columns={"participant": "Q1"}), study)
    assert imported(study, text).outcome == "imported"
    assert sw.self_reports(study)["participant"].tolist() == ["P1", "P1"]


def test_a_time_zone_that_is_mapped_later_corrects_the_reports(study):
    imported(study, REDCAP)
    sw.map_file(study.folder.parent / "answers.csv", sw.Mapping(time_zone="Europe/London"), study)
    imported(study, REDCAP)
    assert sw.self_reports(study)["time_utc"].dt.strftime("%R").tolist() == ["11:01", "11:04"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PLAIN + "P1,2024-05-01T10:07:00Z,,,5,\nP1,2024-05-01T10:09:00Z,,,fivve,\n", "row 5, column valence"),
        (PLAIN + "P1,2024-05-01T10:04:00Z,,,5,\n", "two reports by P1, which differ in valence"),
        (PLAIN + ",2024-05-01T10:07:00Z,,,5,\n", "row 4, column participant: '' is empty"),
        (PLAIN + "P1,10:07,,,5,\n", "needs a date and a time"),
        ("participant,time,question,answer\nP1,45413.5,calm,1", "a spreadsheet's count of days"),
        (PLAIN.replace("47.4", "147.4"), "is not on the globe"),
        (PLAIN.replace("company", "describes"), "'alone' is no span of time"),
        (LONG.replace("1.5.2024", "01/05/2024"), "could have the day or the month first"),
        (ODK.replace(",start,end,", ",a,b,"), "SubmissionDate is when they reached the server"),
        (f"participant,time,{','.join(ATTRIBUTES)}\nP1,2024-05-01 10:00,70,1,1,1,1,1,1,1", "pleasant is 70"),
        ("participant,time,valence\nP1,45413.5,1\nP1,45413.6,2", "a spreadsheet's count of days"),
        ("participant,date,valence\nP1,2024-05-01,1\nP1,2024-05-02,2", "needs a date and a time"),
    ],
    ids=range(12),
)
def test_a_fault_is_named_and_nothing_is_taken(study, text, message):
    result = imported(study, text)
    assert result.outcome == "failed" and message in result.notes[0]
    assert not SELF_REPORTS.rows(study)


@pytest.mark.parametrize(
    ("header", "cells", "step_s", "kind"),
    [
        ("lon,lat,satellites,hdop", "8.5,47.4,7,1", 60, "table"),
        ("lon,lat,stress", "8.5,47.4,3", 1, "table"),
        ("heart_rate_bpm,stress", "71,3", 180, "table"),
        ("light,wind,comfort", "3,2,5", 180, "self-reports"),
    ],
)
def test_recordings_are_told_from_answers(study, header, cells, step_s, kind):
    rows = "".join(f"P1,{utc(NOON + step_s * at)},{cells}\n" for at in range(30))
    assert imported(study, f"participant,time,{header}\n{rows}").format == kind


def test_a_list_with_the_time_of_enrolment_stays_a_participant_list(study):
    text = "participant,timestamp,age\nP1,2024-05-01 10:00,31\nP2,2024-05-01 11:00,45\n"
    assert imported(study, text).format == "participant list"


def covered(windows, question):
    """For each answer, its value and the span of its windows."""
    spans = windows.groupby(f"{question}_answer_id").agg(
        {question: "first", "start_s": "min", "end_s": "max"}
    )
    return spans.to_numpy().tolist()


def test_an_answer_covers_what_it_describes(study):
    add(study, backpack_table())
    set_up(study, '[measures.effort]\nkind = "self-report"\ndescribes = "since last"\nlowest = 0\n')
    rows = (100, 4, 2, 1, ""), (250, 4, 2, 1, "30 s"), (300, 5, -99, "", ""), (500, 7, 3, "", "")
    answered(study, "valence,effort,activity,describes", *rows)
    windows = sw.fuse(study, window_s=10).windows
    shift_s = windows["start_s"].min() - 40  # the windows begin with the first step
    windows[["start_s", "end_s"]] -= shift_s
    at = 0 if shift_s <= 0 else -10
    last_s = windows["end_s"].max()
    assert covered(windows, "valence") == [
        [4, 100 + at, 110 + at],
        [4, 220, 250],
        [5, 300 + at, 310 + at],
        [7, last_s - 10, last_s],  # given just after the walk
    ]
    assert covered(windows, "effort") == [[2, 40, 100], [2, 220, 250], [3, 250, last_s]]
    assert windows["activity_noted"].count() == 4 and "walking" in set(windows["activity"])

    table = sw.self_reports(study)
    assert table["time_s"].tolist() == [100, 250, 300, 500] and set(table["located_by"]) == {"track"}
    assert table.loc[0, ["lon", "lat"]].tolist() == pytest.approx(degrees(84, 0), abs=2e-5)


def test_an_answer_in_a_survey_stop_goes_to_the_window_before_it(study):
    add(study, backpack_table())
    imported(study, "checkpoint,lon,lat\n1,{},{}\n".format(*degrees(168, 0)), "route.csv")
    answered(study, "valence", (185, 6), (7200, 1))
    fused = sw.fuse(study)
    [[value, _, end_s]] = covered(fused.windows, "valence")
    assert value == 6 and end_s == pytest.approx(160, abs=5)
    assert "1 of the 2 rows of self_reports.csv fall in no walk" in fused.warnings[0]


def test_the_eight_attributes_give_the_circumplex(study):
    words = [
        "Strongly agree",
        "Agree",
        "Neither agree nor disagree",
        "Disagree",
        "Strongly disagree",
        2,
        3,
        4,
    ]
    rows = (0, 5, 5, 3, 1, 1, 1, 3, 5), (60, 3, 5, 5, 5, 3, 1, 1, 1), (120, *words), (180, 3, *[""] * 7)
    answered(study, ",".join(ATTRIBUTES), *rows)
    found = sw.self_reports(study)[["iso_pleasantness", "iso_eventfulness"]].to_numpy()
    third = (4 + np.sqrt(0.5) * 4) / (4 + np.sqrt(32))
    np.testing.assert_allclose(found, [[1, 0], [0, 1], [third, 0], [np.nan] * 2], atol=1e-8)


def test_answers_label_the_signal_before_them(study):
    add(study, wearable_table())
    answered(study, "stress,describes", (100, 2, ""), (300, 6, "since last"), (400, 6, "since last"))
    rows = marked_sheet(study, sw.list_sessions(study), "Stress").intervals
    assert rows[["start_s", "end_s", "label"]].to_numpy().tolist() == [
        [40, 100, "2"],
        [100, 300, "6"],
        [300, 400, "6"],
    ]


def test_exports_keep_zones_and_share_only_what_is_named(study, tmp_path):
    add(study, backpack_table())
    home = degrees(168, 280)
    set_up(study, f"[[privacy_zones]]\nlon = {home[0]}\nlat = {home[1]}\nradius_m = 40\n")
    rows = (100, "", "", "park", 6, "=met Ann"), (470, *home, "my door", 2, ""), (9000, 8.6, 47.5, "", 1, "")
    answered(study, "lon,lat,place,valence,remark", *rows)

    def exported(**options):
        files = sw.export(tmp_path / "out", study, **options).files
        return {path.stem: path.read_text() for path in files}

    full = exported()
    table = pd.read_csv(tmp_path / "out/self_reports.csv")
    assert table["lon"].notna().tolist() == [True, False, True] and "'=met Ann" in full["self_reports"]
    assert "my door" not in "".join(full.values()) and "valence_answer_id" in full["data_dictionary"]
    assert not any(
        word in "".join(exported(anonymous=True).values()) for word in ("valence", "remark", "park")
    )

    set_up(study, 'shareable_columns = ["valence"]\n')
    shared = exported(anonymous=True)
    assert not any(word in "".join(shared.values()) for word in ("remark", "Ann", "park", "P1", "2024-"))
    assert pd.read_csv(tmp_path / "out/self_reports.csv")["valence"].tolist() == [6, 2]
    assert pd.read_csv(tmp_path / "out/windows.csv")["valence"].dropna().tolist() == [6, 2]


def test_a_place_is_not_named_where_the_track_is_in_a_zone(study):
    add(study, backpack_table())
    answered(study, "place,valence", (100, "park", 6), (470, "my door", 2))
    assert sw.self_reports(study)["place"].tolist() == ["park", "my door"]
    home = degrees(168, 280)
    set_up(study, f"[[privacy_zones]]\nlon = {home[0]}\nlat = {home[1]}\nradius_m = 40\n")
    assert sw.self_reports(study.folder)["place"].fillna("").tolist() == ["park", ""]


def test_copies_merge_and_a_withdrawal_holds(study, tmp_path):
    imported(study, PLAIN + "Quinn,2024-05-01T10:04:00Z,47.4321,8.5,3,sister\n")
    other = sw.Study(shutil.copytree(study.folder, tmp_path / "other"))
    imported(study, "participant,time,stress\nP1,2024-05-01T11:00:00Z,2\n", "here.csv")
    imported(other, "participant,time,mood\nP1,2024-05-01T11:00:00Z,5\n", "there.csv")
    sw.withdraw("Quinn", other, confirmed=True)
    assert not sw.merge(other, study).conflicts
    table = sw.self_reports(study)
    assert table["participant"].tolist() == ["P1"] * 3 and table.loc[2, ["stress", "mood"]].tolist() == [2, 5]
    stored = b"".join(path.read_bytes() for path in study.folder.rglob("*") if path.is_file())
    assert b"sister" not in stored and b"47.4321" not in stored
    assert (
        imported(study, "participant,time,mood\nQuinn,2024-05-02 10:00,1\n", "late.csv").outcome
        == "withdrawn"
    )
