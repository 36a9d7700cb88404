"""The walk explorer's files: an overview, and a page for each walk."""

import re

import numpy as np
import pandas as pd
import pytest

from sensewalk.kit.simulation import synthetic_town
from sensewalk.measures import MEASURES
from sensewalk.recording import Gap, Recording, Stream
from sensewalk.report.explorer import samples
from sensewalk.report.explorer.session import session_facts
from sensewalk.study.quality import Quality
from sensewalk.workflows.import_files import import_files
from sensewalk.workflows.merge import merge
from sensewalk.workflows.report import report_sessions
from sensewalk.workflows.withdraw import withdraw
from support.explorer import linked_from, plan_of, unpacked, words_of
from support.studies import contents, copy_of, new_study, write_sheet
from support.tables import NOON
from support.walks import EAST, LAT, LON, add, add_log, backpack_table, wearable_table

TRACK = ["time_s", "lon", "lat"]


@pytest.fixture
def empty(tmp_path):
    return new_study(tmp_path / "study")


@pytest.fixture
def study(empty):
    for number, person in enumerate(("Ada-1", "<b>Bo", "Cy-3")):
        add(empty, backpack_table()[TRACK][: 60 + number], person)
    return empty


def mentions(study, text):
    files = contents(study.reports).items()
    return [path.name for path, content in files if text.encode() in content and "bokeh" not in path.name]


def test_the_overview_leads_to_each_walk_and_back(study):
    done = report_sessions(study, output=study.reports / "all #1: 50%.html")
    pages = linked_from(done.path)
    assert sorted(pages) == sorted(done.pages.glob("*.html")) and len(pages) == 3
    assert linked_from(pages[1]) == [done.path, pages[0], pages[2]]
    scripts = re.findall(r'<script defer src="([^"]+)"', pages[0].read_text("utf-8"))
    assert "bokeh.min.js" in scripts and all((done.pages / name).is_file() for name in scripts)
    assert not mentions(study, "<b>")


def test_a_withdrawal_deletes_the_report_here_and_in_a_copy_that_merges(study):
    report_sessions(study)
    copy = copy_of(study, "copy")
    assert "reports/sessions.html" in withdraw("ada-1", study, confirmed=True).files
    merge(study, copy)
    assert not [*study.reports.iterdir(), *copy.reports.iterdir()]
    assert len(linked_from(report_sessions(study).path)) == 2 and not mentions(study, "Ada-1")


def test_a_second_run_leaves_no_page_of_the_first_and_nothing_else_goes(study, tmp_path):
    pages = report_sessions(study, output=tmp_path / "out.html").pages
    first, second, third = study.raw_sessions()
    (pages / "notes.html").write_text("mine")
    (pages / f".partial-0a1b2c3d-session-{first}.html").write_text("what a killed run left")
    write_sheet(study, "session,start,end,exclude", f"{first},,,yes", f"{second},0,30,", f"{second},30,60,")
    report_sessions(study, output=tmp_path / "out.html")
    kept = {f"session-{name}" for name in (f"{second}-part1", f"{second}-part2", third)}
    assert {path.stem for path in pages.glob("*session-*")} == kept
    assert (pages / "notes.html").read_text() == "mine"


def test_the_worst_walk_comes_first_with_its_reason_in_words(empty):
    band = wearable_table(seconds=200)
    add(empty, band, "Good")
    add(empty, band.assign(eda_us=band["eda_us"].mask(band.index >= 400, 0.006)), "Half")
    add(empty, band.assign(eda_us=band["eda_us"] / 500), "Dead")
    add(empty, backpack_table()[TRACK], "Forgot")
    page = words_of(report_sessions(empty).path)
    assert "Every signal is good in 1 of 4 walks." in page
    assert "No usable skin conductance in 2 of 4 walks: Dead, Forgot." in page
    order = re.findall(r"(\w+) \d{4}-\d\d-\d\d", page)
    assert sorted(order[:2]) == ["Dead", "Forgot"] and order[2:] == ["Half", "Good"]
    assert "is not usable: no skin contact." in page and "is not usable: not recorded." in page


def test_a_walk_with_a_pulse_wave_does_not_lack_the_heart_rate_of_the_others(empty):
    for person in (1, 2):
        add(
            empty,
            pd.DataFrame(
                {"time_s": NOON + np.arange(60), "heart_rate_bpm": 70 + np.arange(60) % (4 + person)}
            ),
            f"P{person}",
        )
    time_s = np.arange(3000) / 50
    add(empty, pd.DataFrame({"time_s": NOON + time_s, "ppg": 500 * np.sin(8 * time_s)}), "P3")
    page = words_of(report_sessions(empty).path)
    assert "not recorded" not in page and "Every signal is good in 3 of 3 walks" in page


def test_a_walks_devices_share_one_axis_and_no_mark_is_left_out(empty):
    marks = [(second, "event", f"siren {second}") for second in range(182)] + [(50, "checkpoint", "Gate")]
    add_log(
        empty,
        "pack",
        "backpack",
        {("sound_level", "dB", ("laeq_db",)): np.c_[50 + np.arange(200) % 7]},
        marks=marks,
    )
    add(empty, wearable_table(start_s=NOON + 30, seconds=150))
    [page] = linked_from(report_sessions(empty).path)
    plan = plan_of(page)
    offsets_s = {panel["stream"]: panel["offset_s"] for panel in plan["panels"]}
    assert offsets_s == pytest.approx({"sound_level": 0, "eda": 30}, abs=0.01)
    assert len(plan["events"]) == 183 and "siren 181" in words_of(page)
    assert [(each["text"], each["time_s"]) for each in plan["events"] if each["kind"] == "Checkpoint"] == [
        ("Gate", pytest.approx(50, abs=0.01))
    ]


def test_no_file_holds_a_position_in_a_privacy_zone(empty):
    session = add(empty, backpack_table(legs=((EAST, 400),))[TRACK])
    answered = pd.to_datetime([NOON + 10, NOON + 390], unit="s", utc=True)
    import_files(pd.DataFrame({"participant": "P1", "time": answered, "pleasant": [2, 5]}), empty)
    with (empty.folder / "study.toml").open("a") as settings:
        settings.write(f"\n[[privacy_zones]]\nlon = {LON}\nlat = {LAT}\nradius_m = 200\n")
    done = report_sessions(empty.folder)
    track = unpacked(done.pages / f"session-{session}.js")["track"]
    east_m = (track["origin"][0] + track["lon"].astype(float) - LON) * 75_470
    assert np.nanmin(east_m) > 199 and np.nanmax(east_m) == pytest.approx(559, abs=2)
    assert (track["origin"][0] - LON) * 75_470 > 100  # rounded from a place outside
    inside, outside = plan_of(*linked_from(done.path))["events"]
    assert (done.pages / "self_reports_map.pdf").is_file() and "Not shown: 1 report" in words_of(done.path)
    assert inside["lon_lat"] == [] and outside["lon_lat"][0] > LON + 0.007


def test_a_changed_map_is_drawn_again(empty):
    settings, table = empty.folder / "study.toml", backpack_table()[TRACK][:60]
    settings.write_text(f'map = "town.osm"\n{settings.read_text()}')
    lon, lat = synthetic_town.degrees(synthetic_town.crossing_m())
    add(empty, table.assign(lon=table["lon"] - LON + lon, lat=table["lat"] - LAT + lat))
    for name in (b"Main Road", b"Main Road", b"High Street"):
        if not (path := empty.folder / "town.osm").exists() or name not in path.read_bytes():
            path.write_bytes(synthetic_town.town_osm().replace(b"Main Road", name))
        tiles = b"".join(tile.read_bytes() for tile in report_sessions(empty.folder).pages.glob("map_*.js"))
        assert set(re.findall(b"Main Road|High Street", tiles)) == {name}


def test_a_power_cut_is_one_gap_and_a_stream_with_no_reading_is_none():
    gaps = [Gap("eda", 20, 30, "power cut"), Gap("ppg", 21, 31, "power cut"), Gap("ppg", 50, 51, "stall")]
    gaps.append(Gap("course", 0, 99, "no readings"))
    levels = {"eda": 1.0, "ppg": 1.0, "course": np.nan}
    streams = {
        name: Stream(name, "", np.arange(100.0), np.full(100, level)) for name, level in levels.items()
    }
    facts = session_facts(Recording("wrist", streams, gaps=gaps), {}, Quality({}, [], []))
    assert "Course has no readings." in facts["notes"]
    assert (facts["figures"]["Gaps"], facts["figures"]["Lost in gaps"]) == ("2", "12 s")


def test_a_stream_too_long_for_a_browser_keeps_its_extremes_and_says_so(monkeypatch):
    monkeypatch.setattr(samples, "MOST_SAMPLES", 100)
    values = np.random.default_rng(0).normal(size=1000)
    recording = Recording("band", {"ppg": Stream("ppg", "", np.arange(1000) / 50, values)})
    outline, data = samples.session_samples(recording, {}, MEASURES)
    [line] = unpacked(data)["panels"][0]["lines"]
    assert len(line) == 100 and (line.min(), line.max()) == pytest.approx((values.min(), values.max()))
    assert "Only the highs and lows" in outline["panels"][0]["note"]
