"""The walk explorer in Chromium, opened from the disk."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

import sensewalk as sw
from support.explorer import linked_from
from support.reports import PHONE, QUIET
from support.studies import new_study, typed
from support.tables import NOON
from support.walks import EAST, NORTH, add, backpack_table, degrees, wearable_table

MARKUP = "</script><img src=x onerror=alert(1)> $$x$$"
BAND_LATE_S = 20


@pytest.fixture(scope="module")
def browser(chromium):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def visit(browser):
    """Opens a page and waits for its plots. No script may fail, and nothing may be asked of a network."""
    problems = []

    def opened(path, **options):
        # The reader's zone is not the study's.
        page = browser.new_page(
            **{"viewport": {"width": 1400, "height": 900}} | options, timezone_id="Asia/Tokyo"
        )
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda said: said.type == "error" and problems.append(said.text))
        page.on(
            "request", lambda asked: asked.url.startswith(("file:", "data:")) or problems.append(asked.url)
        )
        page.goto(path.as_uri())
        page.wait_for_selector("#walks, #explorer[aria-busy=false]")
        return page

    yield opened
    for context in browser.contexts:
        context.close()
    assert not problems


@pytest.fixture(scope="module")
def overview(tmp_path_factory):
    """P10 goes 200 s east and 200 s north, and loses skin contact from 320 s. Only the pages are kept."""
    folder = tmp_path_factory.mktemp("explorer")
    study = new_study(folder / "study")
    pack = add(
        study, backpack_table(legs=((EAST, 200), (NORTH, 200))).filter(regex="time|lon|lat|sound"), "P10"
    )
    band = wearable_table([100], start_s=NOON + BAND_LATE_S, seconds=380)
    add(study, band.assign(eda_us=band["eda_us"].mask(band.index >= 1200, 0.006)), "P10")
    add(study, wearable_table(seconds=100), "P9")
    add(study, wearable_table(seconds=120).assign(eda_us=lambda table: table["eda_us"] / 500), "P11")
    typed(study.folder / "labels.csv", f"session,start,label\n{pack},150,{MARKUP}\n")
    answer = {"participant": "P10", "time": [pd.to_datetime(NOON + 250, unit="s", utc=True)], "calm": 4}
    sw.import_files(pd.DataFrame(answer), study)
    sw.report_sessions(study)
    sent = shutil.copytree(study.reports, folder / "sent #1")
    shutil.rmtree(study.folder)
    return sent / "sessions.html"


@pytest.fixture
def walk(overview):
    return linked_from(overview)[1]


def settled(page, expression):
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return page.evaluate(expression)


def moment_s(page):
    return float(re.match(r"\S+", page.inner_text("#moment .quiet"))[0])


def on_screen(page, east_m, north_m):
    """Where the map has a true place."""
    left, top = page.evaluate(
        """(origin) => {
            const { x, y } = walk.map.inMetres({ origin, lon: [0], lat: [0] });
            return walk.map.pixelOf({ x: x[0], y: y[0] });
        }""",
        list(map(float, degrees(east_m, north_m))),
    )
    box = page.locator("#map").bounding_box()
    return box["x"] + left, box["y"] + top


def centre_of(page, selector):
    box = page.locator(selector).bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


SKIN = "walk.panels.find(each => each.panel?.stream === 'eda')"


def test_the_map_leads_to_a_moment_and_ten_seconds_show_its_samples_and_place(visit, walk):
    page = visit(walk)
    page.mouse.click(*on_screen(page, 1.4 * 122, 0))
    assert moment_s(page) == pytest.approx(122, abs=1)
    page.get_by_role("button", name="10 s").click()
    start_s, span_s = settled(page, "[walk.time.start, walk.time.span]")
    assert (start_s, span_s) == pytest.approx((117, 10), abs=1)

    drawn = page.evaluate(f"{SKIN}.traces[0].data")
    time_s = (np.array(drawn["x"][0]) - page.evaluate("walk.time.x(0)")) / 1000
    stored = wearable_table([100], start_s=BAND_LATE_S, seconds=380).set_index("time_s")["eda_us"]
    assert len(time_s) in (41, 42, 43) and drawn["y"][0] == pytest.approx(stored[time_s.round(2)].tolist())
    assert centre_of(page, "#walker") == pytest.approx(on_screen(page, 1.4 * moment_s(page), 0), abs=3)
    east_m = page.evaluate("walk.map.inView.data.x[0].filter(Number.isFinite)")
    assert np.ptp(east_m) == pytest.approx(16, abs=3)


@pytest.mark.slow
def test_a_drag_zooms_every_panel_and_pointing_tells_why_a_stretch_is_not_usable(visit, walk):
    page = visit(walk)
    stage = page.locator(".panel", has_text="Skin conductance").locator(".stage")
    box = stage.bounding_box()
    left, right = (box["x"] + page.evaluate(f"{SKIN}.pixelOf({time_s})") for time_s in (300, 380))
    page.mouse.move(left, box["y"] + 30)
    page.mouse.down()
    page.mouse.move(right, box["y"] + 30, steps=4)
    assert "no skin contact" in page.inner_text(".panel:has-text('Skin conductance') .reading")
    page.mouse.up()
    page.wait_for_function("walk.time.span < 100")
    for ends_s in settled(
        page, "walk.time.ranges.map(r => [r.start, r.end].map(x => (x - walk.time.x(0)) / 1000))"
    ):
        assert ends_s == pytest.approx([300, 380], abs=2)


@pytest.mark.slow
def test_faults_and_events_are_on_the_map_where_they_happened_and_text_stays_text(visit, walk):
    page = visit(walk)
    placed = page.evaluate("walk.map.events.map(each => [each.text, ...walk.map.pixelOf(each)])")
    box = page.locator("#map").bounding_box()
    assert [text for text, *_ in placed] == [MARKUP, "calm: 4"] and not page.locator("img").count()
    for (_, left, top), true_m in zip(placed, [(210, 0), (280, 70)], strict=True):
        assert (box["x"] + left, box["y"] + top) == pytest.approx(on_screen(page, *true_m), abs=3)
    assert np.ptp(page.evaluate("walk.map.faults.data.y[0].filter(Number.isFinite)")) == pytest.approx(
        115, abs=10
    )
    page.get_by_label("Colour the route by").select_option(index=1)
    assert page.evaluate("walk.map.coloured.data.x0.length") > 250 and page.is_visible("#colours")


@pytest.mark.slow
def test_the_keyboard_alone_sorts_finds_opens_and_zooms(visit, overview):
    page = visit(overview)
    walkers, press = page.locator("tbody th:visible"), page.keyboard.press
    assert walkers.all_inner_texts() == ["P11", "P10", "P9"]
    for key in ("Tab", "Tab", "Enter"):
        press(key)
    assert walkers.all_inner_texts() == ["P9", "P10", "P11"]
    press("Shift+Tab")
    page.keyboard.type("partly")
    assert walkers.all_inner_texts() == ["P10"]
    walkers.get_by_role("link").press("Enter")
    page.wait_for_selector("#explorer[aria-busy=false]")

    reached = []
    while "slider" not in reached:
        press("Tab")
        reached.append(page.evaluate("document.activeElement.id"))
        assert len(reached) < 20
    assert "map" in reached
    for key in ["ArrowRight"] * 25 + ["+"]:
        press(key)
    assert settled(page, "walk.time.span") == pytest.approx(133, abs=1) and moment_s(page) == 100
    before = page.evaluate("walk.map.centre.x")
    page.locator("#map").press("ArrowRight")
    assert page.evaluate("walk.map.centre.x") > before
    page.locator("#event-list button").last.press("Enter")
    assert settled(page, "walk.time.span") == 60 and moment_s(page) == 250


@pytest.mark.slow
def test_on_a_phone_nothing_is_too_wide_and_a_finger_scrolls_taps_and_pinches(visit, overview, walk):
    phone = {"viewport": PHONE, "has_touch": True, "is_mobile": True, "color_scheme": "dark"}
    for path in (overview, walk):
        page = visit(path, **phone)
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
        assert page.evaluate("getComputedStyle(document.body).backgroundColor") != "rgb(255, 255, 255)"
    page.touchscreen.tap(*on_screen(page, 280, 140))
    assert moment_s(page) == pytest.approx(300, abs=3)

    fingers, stage = page.context.new_cdp_session(page), ".panel:has-text('Sound level') .stage"

    def touch(*paths):
        for step, kind in enumerate(["touchStart", *["touchMove"] * 8]):
            points = [
                {"x": x + step * dx, "y": y + step * dy, "id": at} for at, (x, y, dx, dy) in enumerate(paths)
            ]
            fingers.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
            settled(page, "0")
        fingers.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    page.locator(stage).evaluate("element => element.scrollIntoView({block: 'center'})")
    x, y = centre_of(page, stage)
    touch((x - 20, y, -8, 0), (x + 20, y, 8, 0))
    assert settled(page, "walk.time.span") < 350
    scrolled = page.evaluate("scrollY")
    touch((x, y, 0, 10))
    assert settled(page, "scrollY") < scrolled - 30


@pytest.mark.slow
def test_on_paper_the_plots_fit_and_the_controls_are_gone(visit, walk):
    page = visit(walk, color_scheme="dark", viewport={"width": 1900, "height": 1000})
    settled(page, "0")
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 688, "height": 1000})  # A4 within its margins
    assert settled(page, "document.documentElement.scrollWidth") == 688
    assert page.locator("button:visible:not(.go)").count() == 0
    assert page.evaluate("getComputedStyle(document.querySelector('.plot')).filter") == "none"


@pytest.mark.slow
def test_a_page_whose_samples_were_not_sent_says_so(browser, walk, tmp_path):
    shutil.copytree(walk.parent, tmp_path / "files", ignore=shutil.ignore_patterns("session-*.js"))
    with browser.new_page() as page:
        page.goto((tmp_path / "files" / walk.name).as_uri())
        expect(page.locator("#waiting")).to_contain_text("is missing. Keep all the files", timeout=60_000)


@pytest.mark.slow
def test_the_zurich_walks_name_their_dead_sensors_and_draw_them_flat(visit, data, tmp_path):
    study = sw.init(tmp_path / "study", time_zone="Europe/Zurich")
    sw.import_files(sorted(data.glob("physio/esum/walks_1hz/*")), study)
    page = visit(sw.report_sessions(study).path)
    assert "11 of 27 walks: 5, 14, 17, 18, 20, 21, 25, 30, 33, 36, 37." in page.inner_text(".callout")
    page.get_by_role("link", name="17", exact=True).click()
    page.wait_for_selector("#explorer[aria-busy=false]")
    assert page.evaluate(f"[{SKIN}.yRange.start, {SKIN}.yRange.end]") == pytest.approx([0, 0.1], abs=0.011)
    assert (
        page.inner_text("#moment strong") == "18:18:44" and page.locator("#event-list tbody tr").count() == 28
    )


@pytest.mark.slow
def test_a_flat_emotibit_file_has_an_axis_that_shows_its_level(visit, data, tmp_path):
    study = sw.init(tmp_path / "study")
    sw.import_files(data / "physio/devices/emotibit/2024-12-04_16-17-23-034388.zip", study, participant="P1")
    page = visit(*linked_from(sw.report_sessions(study).path))
    assert page.evaluate(f"[{SKIN}.yRange.start, {SKIN}.yRange.end]") == pytest.approx([0, 0.1], abs=0.011)


@pytest.mark.slow
def test_an_extract_gives_streets_names_parks_water_and_credit_where_it_reaches(visit, data, tmp_path):
    study = new_study(tmp_path / "study")
    shutil.copy(data / "maps/helsinki/Helsinki.osm.pbf", study.folder)
    settings = study.folder / "study.toml"
    settings.write_text(f'map = "Helsinki.osm.pbf"\n{settings.read_text()}')
    track = backpack_table(legs=((EAST, 400),))[["time_s", "lon", "lat"]]
    add(study, track.assign(lon=track["lon"] + 16.441, lat=track["lat"] + 12.775), "Here")
    add(study, track, "Elsewhere")
    pages = {
        page.title().split()[1]: page
        for page in map(visit, linked_from(sw.report_sessions(study.folder).path))
    }
    assert "does not reach this route" in pages["Elsewhere,"].inner_text("#credit")
    page = pages["Here,"]
    assert page.inner_text("#credit") == "© OpenStreetMap contributors"
    assert any(name.endswith("katu") for name in page.evaluate("walk.map.streetNames.data.text"))
    layers = page.evaluate(
        """Promise.all(walk.plan.tiles.map(name => files.get(name))).then(tiles =>
           Object.keys(LAYERS).filter(name => tiles.some(tile => tile.layers[name].lon.length)))"""
    )
    assert {"green", "water", "buildings", "roads", "paths"} <= set(layers)
