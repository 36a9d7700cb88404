"""What every report must be like, as a file and in a browser."""

import base64
import io
import re
from contextlib import contextmanager
from html import unescape
from urllib.parse import unquote

from PIL import Image
from playwright.sync_api import sync_playwright

from sensewalk.report.rendering import rendered

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
PHONE = {"width": 390, "height": 844}
A4 = {"width": 688, "height": 1000}  # less the margins


@contextmanager
def opened(chromium, path, **context):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=QUIET).new_page(**context)
        page.goto(path.as_uri())
        yield page


def as_svg_only(figure, *, with_files):
    """In place of `rendered`, at a quarter of its cost: the PDF and PNG files are empty."""
    drawn = rendered(figure, with_files=False)
    return drawn | {"files": {"svg": base64.b64decode(drawn["svg_base64"]), "pdf": b"", "png": b""}}


def smallest_text_px(page):
    """Of each figure, as the browser shows it."""
    sizes = []
    for source, width_px in page.evaluate("[...document.images].map(each => [each.currentSrc, each.width])"):
        svg = base64.b64decode(source.partition(",")[2]).decode()
        scale = width_px / float(re.search(r'viewBox="0 0 ([\d.]+)', svg)[1])
        sizes += (
            [scale * min(map(float, found))] if (found := re.findall(r"font-size: ([\d.]+)px", svg)) else []
        )
    return sizes


def opening(path):
    """The finding, how sure it is and who was left out."""
    section = re.search(r'<section class="finding".*?</section>', path.read_text("utf-8"), re.S)[0]
    parts = re.split(r"<h2>.*?</h2>", section)
    return [" ".join(unescape(re.sub(r"<[^>]+>", " ", part)).split()) for part in parts]


def check_shape(path, paper=None):
    """A finding first, methods and any replication last, and a download for everything and nothing else."""
    html = path.read_text("utf-8")
    assert all(opening(path)) and html.index('class="finding"') < html.index("<h2 id=")
    sections = [unescape(text) for text in re.findall(r"<h2 id=[^>]+>(.*?)</h2>", html)]
    last = ["Methods", f"Replication of {paper}"] if paper else ["Methods"]
    assert sections[-len(last) :] == last
    for figure in re.findall(r"<figure.*?</figure>", html, re.S):
        assert re.findall(r">(SVG|PDF|PNG|CSV)</a>", figure) in (["SVG", "PDF", "PNG"], ["CSV"]), figure[
            -300:
        ]
    linked = [path.parent / unquote(link) for link in re.findall(r'<a download href="([^"]+)"', html)]
    assert sorted(linked) == sorted(path.with_name(f"{path.stem}_files").glob("[!.]*"))


def check_in_browser(chromium, path):
    """On a phone, in the dark and on paper."""
    with opened(chromium, path, viewport=PHONE, color_scheme="dark") as page:
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
        assert page.locator(".answer").bounding_box()["y"] < PHONE["height"] / 3
        assert min(smallest_text_px(page)) >= 9.9
        main_figure = page.locator("img").first
        assert main_figure.bounding_box()["width"] < PHONE["width"]
        assert Image.open(io.BytesIO(main_figure.screenshot())).convert("L").getpixel((1, 1)) < 40

        page.set_viewport_size(A4)
        page.emulate_media(media="print")
        is_shown = "each => each.checkVisibility() && each.getBoundingClientRect().right <= innerWidth"
        assert page.locator("td, img").evaluate_all(f"all => all.every({is_shown})")
