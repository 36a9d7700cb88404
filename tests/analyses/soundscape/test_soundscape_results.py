"""What a soundscape analysis claims, records and leaves on disk."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest
import soundfile

from sensewalk.analyses.soundscape import p_floors
from sensewalk.analyses.soundscape.differences import RankTest, differences
from sensewalk.analyses.soundscape.names import factor_name, indicator_words
from sensewalk.analyses.soundscape.workflow import analyze_soundscape
from sensewalk_edge.runtime.sound.catalogue import INDICATORS
from support.reports import check_in_browser, check_shape, opening
from support.sounds import noise
from support.studies import contents, new_study


def far_apart(seconds):
    """Frames of recordings that last `seconds`, and of which no two overlap."""
    number = np.repeat(range(len(seconds)), 20 * np.array(seconds))
    values = number[:, None] + np.random.default_rng(0).normal(0, 0.05, (len(number), 4))
    start_s = np.concatenate([np.arange(20 * each) / 20 for each in seconds])
    return pd.DataFrame(values, columns=list("wxyz")).assign(recording=number.astype(str), start_s=start_s)


def test_ten_clips_of_two_blocks_cannot_show_a_pair_to_differ_and_say_so(cli, tmp_path):
    far_apart([10] * 10).to_parquet(tmp_path / "t.parquet")
    outcome = cli("analyze", "soundscape", tmp_path / "t.parquet", "-o", tmp_path / "r.html", "--json")
    smallest_p = pytest.approx(0.106, abs=0.001)
    assert outcome.json["pairs"] == {
        "count": 45,
        "cannot_reach_significance": 45,
        "smallest_p_blocks": smallest_p,
    }
    assert outcome.json["factors"][0]["between_recordings"]["verdict_blocks"] == "significant"
    pairs = pd.read_csv(tmp_path / "r_files/pairs.csv")
    assert (
        set(pairs["verdict_blocks"]) == {"cannot reach significance"}
        and pairs["p_blocks"].min() == smallest_p
    )
    for text in (outcome.err, " ".join(outcome.json["caveats"]), (tmp_path / "r.html").read_text()):
        assert (
            "cannot reach significance" in text
            and "0.106" in text
            and "at least 15 s" in " ".join(text.split())
        )

    check_shape(tmp_path / "r.html", "Bergner and Peissig (2022)")
    assert "differ most in" in (answer := opening(tmp_path / "r.html")[0])
    assert "highest in 9 and lowest in 0" in answer

    advised = differences(far_apart([15] * 10), 5)
    assert not advised.caveats and "significant" in set(advised.pairs["verdict_blocks"])


def test_only_the_short_recordings_of_a_corpus_are_out_of_reach():
    pairs = differences(far_apart([5, 5, 60, 60]), 5).first_factors_pairs
    within = pairs[pairs["verdict_blocks"] != "cannot reach significance"]
    assert list(within["first"] + within["second"]) == ["23"]


@pytest.mark.parametrize(("seconds", "smallest_p"), [(10, 1 / 3), (15, 0.1)])
def test_two_short_recordings_get_no_p_that_their_permutations_cannot_give(seconds, smallest_p):
    found = differences(far_apart([seconds] * 2), 5)
    for table in (found.overall, found.pairs):
        assert table["p_blocks"].to_numpy() == pytest.approx(smallest_p)
        assert set(table["verdict_blocks"]) == {"cannot reach significance"}
    assert len(found.caveats) == 2 and "at least 20 s" in found.caveats[1]


@pytest.mark.parametrize("sizes", [(1, 2, 3), (2, 2, 2), (3, 4), (1, 1, 2, 2)])
def test_the_smallest_p_is_that_of_the_best_of_all_orders(sizes):
    orders = set(itertools.permutations(np.repeat(range(len(sizes)), sizes)))
    tests = [RankTest.of(np.arange(sum(sizes)), np.array(order)) for order in orders]
    h, p = np.transpose([test.kruskal_wallis() for test in tests])
    by_formula, by_count = p_floors.kruskal_wallis_floors(np.array(sizes))
    assert p.min() == pytest.approx(max(by_formula, by_count))
    assert by_count == pytest.approx(np.isclose(h, h.max()).mean())
    best = np.min([test.dunn() for test in tests], axis=0)
    assert best == pytest.approx(np.maximum(*p_floors.dunn_floors(np.array(sizes))))


@pytest.mark.usefixtures("svg_only")
def test_a_second_run_leaves_nothing_of_the_first_but_other_peoples_files(tmp_path):
    far_apart([10, 10]).to_parquet(tmp_path / "t.parquet")
    analyze_soundscape(tmp_path, tmp_path / "r.html", save_model=tmp_path / "m.json")
    assert (tmp_path / "r_files/pairs.csv").exists()
    (tmp_path / "r_files/notes.txt").write_text("mine")
    far_apart([10]).to_parquet(tmp_path / "t.parquet")
    analyze_soundscape(tmp_path, tmp_path / "r.html", model=tmp_path / "m.json")
    left = {path.stem for path in (tmp_path / "r_files").glob("[!.]*")}
    assert "notes" in left and not left & {"pairs", "tests", "pairwise_effects", "explained_variance"}


@pytest.mark.usefixtures("svg_only")
def test_the_scoring_and_the_calibration_are_recorded_with_every_result(cli, tmp_path):
    audio, model = tmp_path / "a.wav", tmp_path / "m.json"
    soundfile.write(audio, noise(60, 2) * np.linspace(0.1, 1, 96_000), 48_000, "FLOAT")
    outputs = ("-o", tmp_path / "r.html", "--scores", tmp_path / "s.csv", "--save-model", model)
    options = ("--indicators", "lz_*", "--as-published", "--pascal-per-unit", 12.5, "--field", "diffuse")
    settings = cli("analyze", "soundscape", audio, *options, *outputs, "--json").json["settings"]
    expected = {"as_published": True, "calibrated": True, "pascal_per_unit": 12.5}
    assert settings.items() >= expected.items() and settings["field"] == "diffuse"
    assert json.loads((tmp_path / "r_files/settings.json").read_text()) == settings
    assert pd.read_csv(tmp_path / "s.csv").iloc[-1].to_dict().items() >= expected.items()
    page = (tmp_path / "r.html").read_text()
    assert "--as-published" in page and "12.5 Pa" in page and "1: Loudness" in page
    assert json.loads(model.read_text())["pascal_per_unit"] == 12.5
    caveats = " ".join(analyze_soundscape(audio, model=model).summary.caveats)
    assert "Only one of" in caveats and "fitted with `field='diffuse'`" in caveats


def test_a_calibration_that_tables_cannot_take_is_not_recorded(tmp_path):
    far_apart([10]).to_parquet(tmp_path / "t.parquet")
    summary = analyze_soundscape(tmp_path / "t.parquet", pascal_per_unit=20).summary
    assert summary.settings.pascal_per_unit is None and "were not used" in summary.caveats[-1]


def test_no_result_replaces_an_input_another_result_or_a_studys_data(cli, tmp_path):
    study = new_study(tmp_path / "study").folder
    audio, frames, model = tmp_path / "a.wav", tmp_path / "frames/t.csv", tmp_path / "m.json"
    soundfile.write(audio, noise(60, 0.3), 48_000, "FLOAT")
    frames.parent.mkdir()
    far_apart([10]).to_csv(frames, index=False)
    analyze_soundscape(frames, save_model=model)
    before = contents(tmp_path)
    for command in (
        ("sound", audio, "-o", study / "sessions.csv"),
        ("sound", audio, "-o", tmp_path / "f.csv", "--loudness", study / "raw/curve.csv"),
        ("analyze", "soundscape", frames, "--scores", frames),
        ("analyze", "soundscape", frames.parent, "--scores", frames),
        ("analyze", "soundscape", frames, "--save-model", audio),
        ("analyze", "soundscape", frames, "--model", model, "--save-model", model),
        ("analyze", "soundscape", frames, "--save-model", study / "devices/pack.json"),
        ("analyze", "soundscape", frames, "--save-model", model, "-o", study / "raw/r.html"),
        ("analyze", "soundscape", frames, "--scores", study / "participants.csv"),
    ):
        assert cli(*command).code == 1, command
        assert contents(tmp_path) == before, command


def test_every_indicator_has_words_of_its_own():
    words = [indicator_words(name) for name in INDICATORS]
    assert len(set(words)) == len(words) and not any("_" in each for each in words)
    assert indicator_words("la_1khz_db") == "A-weighted level at 1 kHz"


@pytest.mark.parametrize(
    ("loadings", "title", "category"),
    [
        ({"ild_db": 0.9, "la_db": 0.3, "mine": 0.1}, "Direction", "spaciousness"),
        ({"lz_63hz_db": 0.9, "lz_125hz_db": 0.8, "la_db": 0.3}, "Low-frequency loudness", "loudness"),
        ({"roughness_asper": -0.9, "la_db": 0.3}, "Roughness reversed", "quality"),
        ({"mine": 0.9, "ild_db": 0.1}, "mine", ""),
    ],
)
def test_a_factor_is_named_after_what_leads_it(loadings, title, category):
    assert factor_name(pd.Series(loadings)) == (title, category)


def test_relative_loadings_are_the_loadings_over_the_root_of_the_factors_variance():
    result = analyze_soundscape(far_apart([10, 10]), factors=1)
    assert result.model.relative_loadings["factor_1"].tolist() == pytest.approx([0.5] * 4, abs=0.01)


@pytest.mark.slow
def test_the_report_of_real_recordings_reads_in_a_browser(data, chromium, tmp_path):
    clips = sorted(data.glob("sound/urban_two_channel/*.flac"))[:3]
    analyze_soundscape(clips, tmp_path / "r.html", indicators=["lz_*", "spectral_*"])
    check_in_browser(chromium, tmp_path / "r.html")
