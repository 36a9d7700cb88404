import io
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np
import pandas as pd
import pytest

from sensewalk.recording import Recording, Stream
from sensewalk.report.figures import styled_figure
from sensewalk.report.page import Page
from sensewalk.report.session_figure import session_figure
from sensewalk.report.tables import laid_out
from sensewalk.study.fusion.faults import OUT_OF_RANGE
from sensewalk.study.quality import Quality, Verdict


@pytest.mark.parametrize(
    ("values", "texts"),
    [
        ([0.9, 0.8954, np.nan], ["0.900", "0.895", "–"]),
        ([-0.29, 1.5], ["−0.29", "1.50"]),
        ([8993.4, 19339.0], ["8,993", "19,339"]),
        ([5.0, 10.0], ["5", "10"]),
        ([0.532, 0.7, 0.00002], ["0.532", "0.700", "2e-05"]),
        ([0.0, np.inf], ["0", "inf"]),
        (pd.array([3522, None], "Int64"), ["3,522", "–"]),
    ],
)
def test_a_column_shares_its_decimals_and_rounds_nothing_to_zero(values, texts):
    assert [text for (text,) in laid_out(pd.DataFrame({"x": values}))["rows"]] == texts


def test_headings_are_words_and_numbers_line_up():
    table = laid_out(
        pd.DataFrame({"walk": ["5"], "start_s": [1.5], "aroused_share": ["26%"], "why": ["dry"]})
    )
    assert table["headings"] == ["walk", "start (s)", "aroused share", "why"]
    assert table["is_number"] == [False, True, True, False]


def test_text_in_a_table_stays_text(tmp_path):
    page = Page("<b>")
    page.table(pd.DataFrame({"<b>": ["<b>"]}), "<b>", folded="<b>")
    html = page.write(tmp_path / "page.html").read_text(encoding="utf-8")
    assert "<b>" not in html and html.count("&lt;b&gt;") == 6


def test_an_impossible_reading_does_not_flatten_the_trace():
    time_s = np.arange(400) / 4
    celsius = np.where(time_s < 1, 382.0, 32 + np.sin(time_s))  # as an Empatica E4 begins
    stream = Stream("skin_temperature", "°C", time_s, celsius)
    quality = Quality({stream.name: Verdict(100, [(0, 1, OUT_OF_RANGE)])}, [], [])
    (axes,) = session_figure(Recording("wrist", {stream.name: stream}), {}, quality).axes
    assert axes.get_ylim()[1] < 34


def test_a_figure_is_not_saved_in_the_style_that_another_thread_has_set():
    with styled_figure(1) as figure:
        figure.subplots()
    with ThreadPoolExecutor() as pool:
        with styled_figure(1):
            saving = pool.submit(figure.savefig, svg := io.BytesIO(), format="svg")
            assert not wait([saving], 0.5).done
        saving.result()
    assert b"</svg>" in svg.getvalue()


def test_a_dead_sensors_noise_does_not_fill_its_panel():
    time_s = np.arange(400) / 4
    dead = Recording("wrist", {"eda": Stream("eda", "µS", time_s, 0.0302 + 1e-6 * np.sin(time_s))})
    (axes,) = session_figure(dead, {}, Quality({}, [], [])).axes
    assert axes.get_ylim() == pytest.approx((0, 0.1), abs=0.01)
