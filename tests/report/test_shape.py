import io
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from sensewalk.report.figures import styled_figure
from sensewalk.report.page import Page
from sensewalk.study.results import results_in
from support.reports import A4, PHONE, check_shape, opened, opening, smallest_text_px
from support.studies import new_study

pytestmark = pytest.mark.filterwarnings("ignore:Glyph 7")


def _figure(across, label="loudness (sone)"):
    with styled_figure(2) as figure:
        for axes in figure.subplots(1, across, squeeze=False)[0]:
            axes.plot([0, 1])
            axes.set_xlabel(label)
    return figure


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    page = Page('Ada"; } </style><b>')
    page.finding("Parks were quieter.", how_sure=["p = 0.01."], left_out=[])
    page.section("Loudness")
    page.figure(_figure(1, "loudness\x07 <µ>"), "One panel.", name="loudness")
    page.figure(_figure(3), "Three panels.", name="three")
    wide = pd.DataFrame([[f"value {at}" for at in range(14)]], columns=[f"heading {at}" for at in range(14)])
    page.table(wide, name="wide", folded="A wide table")
    exact = pd.DataFrame({"share_percent": [12.3456, 50]})
    page.table(exact[:1], name="shares", saved=exact)
    page.attach("everything", wide)
    page.methods(["We listened.", "We counted."])
    page.replication("Ojha et al. (2019)")
    return page.write(tmp_path_factory.mktemp("shape") / "a report #1.html", with_files=True)


def test_a_report_opens_with_its_finding_and_links_every_file(report):
    check_shape(report, "Ojha et al. (2019)")
    assert opening(report) == ["Parks were quieter.", "p = 0.01.", "Nothing was left out."]
    assert "<b>" not in report.read_text("utf-8") and "share (%)" in report.read_text("utf-8")


def test_downloads_have_real_text_and_whole_numbers(report):
    files = report.with_name("a report #1_files")
    assert "loudness  <µ>" in ElementTree.parse(files / "loudness.svg").getroot().itertext()
    pdf = (files / "loudness.pdf").read_bytes()
    assert b"/FontFile2" in pdf and b"/Type3" not in pdf
    assert Image.open(files / "loudness.png").size == (1900, 400)
    assert (files / "shares.csv").read_text() == "share_percent\n12.3456\n50.0\n"
    assert (files / "methods.txt").read_text() == "We listened.\n\nWe counted.\n"


def test_a_second_run_leaves_none_of_the_first_ones_files(tmp_path):
    for name in ("first", "second"):
        page = Page("")
        page.table(pd.DataFrame({"a": [1]}), name=name)
        page.write(tmp_path / "page.html", with_files=True)
    assert [path.name for path in (tmp_path / "page_files").glob("[!.]*")] == ["second.csv"]


def test_a_page_with_no_files_links_to_none(tmp_path):
    page = Page("")
    page.table(pd.DataFrame({"a": [1]}), name="table")
    assert "href" not in page.write(tmp_path / "page.html").read_text("utf-8")


def test_a_withdrawal_knows_a_report_that_has_no_record(tmp_path):
    study, page = new_study(tmp_path / "study"), Page("")
    page.attach("a table", pd.DataFrame({"a": [1]}))
    path = page.write(study.reports / f"{'long' * 50}.html", with_files=True)
    assert [result.own[0] for result in results_in(study)] == [path]


@pytest.mark.slow
def test_a_report_reads_on_a_phone_in_the_dark_by_keyboard_and_on_paper(report, chromium):
    def lightness():
        return np.asarray(Image.open(io.BytesIO(page.locator("img").first.screenshot())).convert("L"))

    with opened(chromium, report, viewport=PHONE) as page:
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
        sizes = smallest_text_px(page)
        assert len(sizes) == 2 and min(sizes) >= 9.9
        assert page.locator("img").first.bounding_box()["width"] < PHONE["width"]

        page.get_by_label("loudness as PNG").focus()
        page.keyboard.press("Tab")
        page.keyboard.press("ArrowRight")
        page.wait_for_function("() => document.activeElement.scrollLeft > 0")

        assert np.median(lightness()) == 255
        page.emulate_media(color_scheme="dark")
        assert np.median(dark := lightness()) < 40 and dark.max() > 200

        page.set_viewport_size(A4)
        page.emulate_media(media="print")
        assert np.median(lightness()) == 255
        last = page.get_by_text("value 13")
        assert last.evaluate("cell => cell.checkVisibility() && cell.getBoundingClientRect().right <= 688")
