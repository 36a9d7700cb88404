"""The console in Chromium, with simulated devices behind it."""

import json
import re
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

import sensewalk as sw
from sensewalk.study.sheets.sheet import LABELS, RATINGS
from support.consoles import marks_in
from support.reports import PHONE, QUIET
from support.studies import contents

pytestmark = pytest.mark.soak

MARKUP = "=1+1 <img src=x onerror=alert(1)>"


@pytest.fixture
def tabs(chromium):
    """Opens pages on one phone. None may have an error in its script."""
    expect.set_options(timeout=120_000)
    errors = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        context = browser.new_context(viewport=PHONE)
        context.set_default_timeout(120_000)
        context.on("weberror", lambda error: errors.append(error.error))

        def open_tab(url):
            page = context.new_page()
            page.goto(url)
            return page

        yield open_tab
    assert not errors


@contextmanager
def served(study):
    """In a process of its own, which is killed at the end."""
    command = [sys.executable, "-m", "sensewalk", "serve", study.folder, "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            yield json.loads(process.stdout.readline())["url"]
        finally:
            process.kill()


def button(place, name):
    return place.get_by_role("button", name=name, exact=True)


def press(place, name):
    """Not so soon after the last press that it could be the second half of a double tap."""
    time.sleep(0.45)
    button(place, name).click()


def card(page, kind, name):
    return page.locator(f".{kind}").filter(has=page.get_by_role("heading", name=name, exact=True))


def start(page, participant, device):
    expect(button(card(page, "device", device), "Check")).to_be_enabled()
    press(page, "Start a walk…")
    page.get_by_label("Participant's ID").fill(participant)
    page.get_by_label(f"{device} (wearable)").check()
    page.locator("#start-dialog .go").dblclick(delay=60)
    expect(card(page, "walk", participant).locator(".clock")).not_to_have_text("0:00")
    return card(page, "walk", participant)


def stop(page, participant):
    press(card(page, "walk", participant), "Stop…")
    press(page, "Stop and sync")


def fits_a_phone(page):
    return page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_a_whole_field_day(study, plug_in, tabs, cli, tmp_path):
    time_s = np.arange(0, 1200, 1 / 50)
    loose = {"time_s": time_s, "acc_x": np.sin(12 * time_s), "acc_y": 0.1, "acc_z": 9.8, "eda_us": 0.001}
    pd.DataFrame(loose).to_csv(tmp_path / "loose.csv", index=False)
    plug_in("anna")
    plug_in("bert", replay=tmp_path / "loose.csv")
    with sw.serve(study) as console:
        page = tabs(console.url)
        anna, bert = (card(page, "device", name) for name in ("anna", "bert"))
        expect(page.locator(".device .check:enabled:visible")).to_have_count(2)
        press(page, "Check all")
        expect(anna.locator(".badge")).to_have_text("✓ GO")
        expect(bert.locator(".badge")).to_have_text("✕ NO-GO")
        expect(bert.locator(".remedies")).to_contain_text("Attach the electrodes")
        expect(page.locator("#next")).to_contain_text("Deep-breath test on anna.")
        press(anna, "Deep-breath test…")
        press(page, "Begin")
        expect(anna.locator(".step")).to_contain_text("deep breath")
        expect(anna.locator(".facts")).to_contain_text("✓ a response of")
        expect(anna.locator(".plot canvas").first).to_be_visible()
        expect(anna.locator(".labels")).to_contain_text("walking")

        walk = start(page, "P10", "anna")
        start(page, "P02", "bert")
        button(walk, "Crossing").dblclick(delay=100)
        walk.get_by_label("Another mark").fill(MARKUP)
        page.keyboard.press("Enter")
        expect(walk.locator(".marked")).to_contain_text(f"{MARKUP}: saved")
        press(card(page, "walk", "Everyone"), "Up the stairs")

        press(walk, "Checkpoint…")
        page.keyboard.press("ArrowRight")  # from the first answer, which has the focus
        page.reload()
        expect(page.get_by_role("radio", name="2")).to_be_checked()
        page.keyboard.press("Enter")
        second = tabs(console.url)
        expect(card(second, "walk", "P10").locator(".marked")).to_contain_text("Checkpoint 1: saved")
        assert cli("mark", "from a terminal", "anna", "--study", study.folder).code == 0
        assert fits_a_phone(page)

        # Skin conductance is judged only from 10 s on.
        expect(card(page, "walk", "P02").locator(".clock")).not_to_have_text(
            re.compile(r"^0:(0\d|1[0-4])?$|^$")
        )
        for tab in (page, second):  # both are asked before either answers
            press(card(tab, "walk", "Everyone"), "Stop…")
        for tab in (page, second):
            press(tab, "Stop and sync")
        second.close()
        expect(card(page, "recording", "P10").locator(".badge")).to_have_text("✓ Good")
        expect(card(page, "recording", "P02").locator(".remedies")).to_contain_text("no skin contact")

        press(card(page, "recording", "P10"), "Correct the ID…")
        page.get_by_label("The right ID").fill("P01")
        page.keyboard.press("Enter")
        expect(card(page, "recording", "P01")).to_be_visible()
        press(page, "Erase all…")
        press(page, "Erase")
        expect(page.get_by_text("Erased 1 recording.")).to_have_count(2)
        assert fits_a_phone(page)
        page.emulate_media(media="print")
        expect(card(page, "recording", "P02")).to_contain_text(re.compile("Not good|Too short"))
        expect(page.get_by_role("button")).to_have_count(0)

    assert sw.status(study).participants == ["P01", "P02"]
    assert marks_in(study) == {
        "anna": ["Crossing", MARKUP, "stairs_up", "1", "from a terminal"],
        "bert": ["stairs_up"],
    }
    assert [(row["participant"], row["rating_calm"]) for row in RATINGS.rows(study)] == [("P01", "2")]
    assert not LABELS.rows(study)


def test_a_lost_network_a_lost_device_and_a_killed_server_lose_no_mark(study, plug_in, tabs):
    plug_in("anna")
    failing = plug_in("bert")

    def mark(participant, text, outcome):
        walk = card(page, "walk", participant)
        walk.get_by_label("Another mark").fill(text)
        page.keyboard.press("Enter")
        expect(walk.locator(".marked")).to_contain_text(f"{text}: {outcome}")

    with served(study) as url:
        page = tabs(url)
        start(page, "P01", "anna")
        start(page, "P02", "bert")

        page.route("**/mark", lambda route: (route.fetch(), route.abort()), times=2)
        mark("P01", "its answer was lost", "saved")
        page.context.set_offline(True)
        mark("P01", "no network", "not saved yet")
        expect(page.locator("#offline")).to_contain_text("holds 1 mark")
        page.context.set_offline(False)
        expect(page.locator(".marked").first).to_contain_text("no network: saved")

        failing.__exit__()
        expect(card(page, "device", "bert").locator(".badge")).to_have_text("Out of reach")
        mark("P02", MARKUP, "saved on the computer")
    mark("P01", "no server", "not saved yet")

    with served(study) as again:
        assert again == url
        expect(card(page, "walk", "P01").locator(".marked")).to_contain_text("no server: saved")
        page.reload()
        mark("P02", "after the restart", "saved on the computer")
        stop(page, "Everyone")
        expect(card(page, "recording", "P01")).to_be_visible()
        expect(page.locator("#next")).to_contain_text("press Stop again")

        plug_in("bert")
        expect(card(page, "device", "bert").locator(".badge")).to_contain_text("Recording")
        stop(page, "P02")
        expect(card(page, "recording", "P02")).to_be_visible()
    assert marks_in(study) == {
        "anna": ["its answer was lost", "no network", "no server"],
        "bert": [MARKUP, "after the restart"],
    }
    assert f",{MARKUP}" not in LABELS.path(study).read_text()  # where a spreadsheet would compute it


def test_a_walk_over_bluetooth_beside_a_command(study, plug_in, tabs, monkeypatch):
    plug_in("anna")
    monkeypatch.setattr("sensewalk.kit.fleet.board_ports", lambda bridges: [])  # its cable is out
    with sw.serve(study) as console:
        page = tabs(console.url)
        expect(card(page, "device", "anna")).to_contain_text("tick Use Bluetooth")
        page.get_by_label("Use Bluetooth").check()
        expect(card(page, "device", "anna")).to_contain_text("over Bluetooth")
        walk = start(page, "P01", "anna")
        press(walk, "Crossing")
        expect(walk.locator(".marked li")).to_have_text([re.compile("Crossing: saved$")])
        sw.mark(study, sw.Target("anna", ble=True), text="from a terminal")
        stop(page, "P01")
        expect(card(page, "recording", "P01")).to_be_visible()
    assert marks_in(study) == {"anna": ["Crossing", "from a terminal"]}


def test_a_rehearsal_leaves_the_study_alone(study, tabs, micropython):
    before = contents(study.folder)
    with sw.serve(study, simulated=True) as console:
        page = tabs(console.url)
        expect(page.locator(".device .check:enabled:visible")).to_have_count(3)
        press(start(page, "P01", "anna"), "Up the stairs")
        stop(page, "P01")
        expect(card(page, "recording", "P01")).to_be_visible()
    assert contents(study.folder) == before
    assert sw.status(console.study).participants == ["P01"]
