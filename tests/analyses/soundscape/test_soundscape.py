import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from scipy import signal, stats
from sklearn.decomposition import PCA, FactorAnalysis

from sensewalk.analyses.soundscape import factors
from sensewalk.analyses.soundscape.differences import RankTest, differences
from sensewalk.analyses.soundscape.moments import Moments
from sensewalk.analyses.soundscape.scaling import Scale, scaled
from sensewalk.analyses.soundscape.workflow import analyze_soundscape
from sensewalk.errors import InputError
from sensewalk.formats.tables.frame_table import FrameTable
from support.sounds import modulated, noise

# Three factors of ten, eight and six indicators, and six indicators of pure noise.
LOADINGS = np.repeat([[0.85, 0, 0], [0, 0.8, 0], [0, 0, 0.75], [0, 0, 0]], [10, 8, 6, 6], axis=0)
LOADINGS[[1, 11]] *= -1
NAMES = [f"x{at}" for at in range(len(LOADINGS))]


def drifting(random, shape, persistence):
    steps = random.standard_normal(shape) * np.sqrt(1 - persistence**2)
    return signal.lfilter([1], [1, -persistence], steps, axis=0)


def planted(frames=6000, seed=0, loadings=LOADINGS, persistence=0.5):
    """A table of four recordings, and its true factors. Only the first differs, in the last recording."""
    random = np.random.default_rng(seed)
    true = drifting(random, (frames, 3), persistence)
    true[-frames // 4 :, 0] += 1.5
    true /= true.std(axis=0)
    own = drifting(random, (frames, len(loadings)), persistence) * np.sqrt(1 - (loadings**2).sum(axis=1))
    table = pd.DataFrame(
        (true @ loadings.T + own) * np.geomspace(0.01, 100, len(loadings)) + 50, columns=NAMES
    )
    return table.assign(recording=np.repeat(list("abcd"), frames // 4)), true


@pytest.fixture
def saved(tmp_path):
    def save(table, name="frames.parquet"):
        table.to_parquet(tmp_path / name)
        return tmp_path / name

    return save


def matching(scores, true):
    return np.diag(np.corrcoef(scores.filter(like="factor").T, true.T)[:3, 3:])


def test_planted_factors_are_recovered(saved):
    table, true = planted()
    result = analyze_soundscape(saved(table))
    assert result.summary.factor_counts["parallel_analysis"] == 3 <= result.summary.factor_counts["kaiser"]
    np.testing.assert_allclose(result.model.loadings, LOADINGS, atol=0.06)
    assert matching(result.scores, true).min() > 0.92
    first, second, third = result.summary.factors
    assert set(second.leading_indicators) < set(NAMES[10:18]) and len(second.leading_indicators) in (4, 5)
    assert (
        first.between_recordings["epsilon_squared"]
        > 0.25
        > 0.01
        > third.between_recordings["epsilon_squared"]
    )
    pairs = result.differences.pairs
    found = pairs[pairs["p_blocks"] < 0.01]
    assert set(found["factor"]) == {"factor_1"} and list(found["first"] + found["second"]) == [
        "ad",
        "bd",
        "cd",
    ]
    assert (found["cliffs_delta"] < -0.6).all()


def test_both_methods_agree_with_scikit_learn(saved):
    table, _ = planted()
    standard = stats.zscore(table[NAMES].to_numpy())
    theirs = FactorAnalysis(3, rotation="varimax", svd_method="lapack").fit(standard)
    ours = analyze_soundscape(saved(table), factors=3)
    np.testing.assert_allclose(abs(ours.model.loadings), abs(theirs.components_.T), atol=0.01)
    assert abs(matching(ours.scores, theirs.transform(standard))).min() > 0.999

    theirs = PCA(3, whiten=True).fit(standard)
    ours = analyze_soundscape(saved(table), factors=3, method="pca", varimax=False)
    np.testing.assert_allclose(ours.model.explained_variance, theirs.explained_variance_ratio_)
    np.testing.assert_allclose(abs(ours.scores.iloc[:, 2:]), abs(theirs.transform(standard)), atol=1e-3)

    published = analyze_soundscape(saved(table), factors=3, as_published=True)
    np.testing.assert_allclose(published.scores.iloc[:, 2:], standard @ published.model.loadings, atol=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_varimax_undoes_any_rotation(seed):
    turned = LOADINGS @ stats.ortho_group.rvs(3, random_state=seed)
    np.testing.assert_allclose(factors.varimax(turned), LOADINGS, atol=1e-4)


def test_noise_is_not_taken_for_factors(saved):
    summary = analyze_soundscape(saved(planted(loadings=0 * LOADINGS, persistence=0)[0])).summary
    assert summary.factor_counts["parallel_analysis"] == 0 and "No factor explains" in summary.caveats[0]
    # Slow noise fools the test that takes frames as independent.
    counts = analyze_soundscape(
        saved(planted(loadings=0 * LOADINGS, persistence=0.95)[0])
    ).summary.factor_counts
    assert counts["parallel_analysis"] <= 2 and counts["parallel_analysis_all_frames"] >= 10


def test_blocks_keep_false_alarms_rare_where_frames_do_not():
    scores = pd.DataFrame(drifting(np.random.default_rng(0), (4800, 60), 0.9)).add_prefix("factor_")
    scores = scores.assign(recording=np.repeat(list("abcd"), 1200), start_s=np.tile(np.arange(1200) / 20, 4))
    result = differences(scores, block_s=5)
    assert result.blocks == 48
    assert (result.overall["p_blocks"] < 0.05).mean() < 0.15 and (
        result.overall["p_frames"] < 0.05
    ).mean() > 0.8


def test_rank_tests_agree_with_scipy_under_ties():
    random = np.random.default_rng(0)
    groups = [random.poisson(mean, size) for mean, size in ((3, 40), (4, 25), (3.3, 60))]

    def ranked(groups):
        return RankTest.of(np.concatenate(groups), np.repeat(range(len(groups)), list(map(len, groups))))

    assert ranked(groups).kruskal_wallis() == pytest.approx(tuple(stats.kruskal(*groups)))
    # With two groups, Dunn's test is Mann and Whitney's.
    two = stats.mannwhitneyu(*groups[:2], use_continuity=False, method="asymptotic")
    assert ranked(groups[:2]).dunn() == pytest.approx([two.pvalue])
    assert ranked(groups).cliffs_delta()[0] == pytest.approx(2 * two.statistic / (40 * 25) - 1)
    # Ranks 1-3, 4-6 and 7-9 have a variance of 7.5, so the outer pair has z = 6 / sqrt(5), in three tests.
    assert ranked(np.arange(9).reshape(3, 3)).dunn()[1] == pytest.approx(3 * 2 * stats.norm.sf(6 / 5**0.5))


def test_moments_in_batches_match_pandas_with_holes():
    table = planted(400)[0][NAMES[::3]] + 1e6
    table = table.mask(np.random.default_rng(0).random(table.shape) < 0.1)
    table.iloc[:100, 2] = np.nan
    moments = Moments(table.shape[1])
    for batch in np.array_split(table.to_numpy(), 7):
        moments.add(batch, np.ones(len(batch) - 1, bool))
    np.testing.assert_allclose([moments.means, moments.spreads], [table.mean(), table.std(ddof=0)], rtol=1e-7)
    np.testing.assert_allclose(moments.correlations(np.arange(table.shape[1])), table.corr(), atol=1e-6)


def test_scaling_is_by_expected_range_and_in_octaves():
    scales = [Scale.of(name) for name in ("ild_db", "spectral_centroid_hz", "mine")]
    found = scaled(np.array([[0, 20, 7], [99, 40, np.nan]]), scales)
    np.testing.assert_allclose(found, [[0.5, 1 / np.log2(2000), 7], [1, 2 / np.log2(2000), np.nan]])


def test_absent_indicators_do_not_pull_scores_to_the_mean(saved):
    table, true = planted()
    table.loc[:2999, NAMES[:6]] = np.nan
    table.loc[3000:3009, NAMES] = np.nan
    table = table.assign(start_s=np.arange(len(table)) / 20, still=1.0, note="dry")
    result = analyze_soundscape(saved(table))
    assert np.polyfit(true[:3000, 0], result.scores["factor_1"][:3000], 1)[0] > 0.85
    assert result.scores["factor_1"].isna().sum() == 10
    caveats = " ".join(result.summary.caveats)
    assert "10 frames lack" in caveats and "mostly absent: still" in caveats and "left out: note" in caveats


def test_a_saved_model_scores_new_recordings_as_the_old(cli, saved, tmp_path):
    table, model = planted()[0], tmp_path / "model.json"
    fitted = analyze_soundscape(saved(table), save_model=model)
    only_d = saved(table[table["recording"] == "d"].iloc[:, ::-1], "d.parquet")
    outcome = cli("analyze", "soundscape", only_d, "--model", model, "--scores", tmp_path / "s.csv", "--json")
    assert outcome.json["factor_counts"] is None
    np.testing.assert_allclose(
        pd.read_csv(tmp_path / "s.csv").filter(like="factor"), fitted.scores.iloc[-1500:, 2:], atol=1e-5
    )

    def refusal(*arguments):
        outcome = cli("analyze", "soundscape", *arguments, "--model", model)
        assert outcome.code == 1
        return outcome.err

    assert "lacks 1 of the model's indicators, such as x3" in refusal(saved(table.drop(columns="x3")))
    assert "A saved model fixes" in refusal(only_d, "--factors", 2)
    stored = json.loads(model.read_text())
    model.write_text(json.dumps(stored | {"format_version": 3}))
    assert "newer sensewalk" in refusal(only_d)
    for damaged in ("[]", "{", json.dumps(stored | {"indicators": []})):
        model.write_text(damaged)
        assert "not a soundscape model" in refusal(only_d)


def test_a_table_from_a_spreadsheet_gives_the_same(saved, tmp_path):
    table = planted(400)[0].round(4)
    lines = table.rename(columns=str.upper).to_csv(index=False, sep=";", decimal=",").splitlines()
    lines[7] = lines[7].upper()
    lines.append(";".join(["9999"] * len(NAMES) + ["Total"]))
    (tmp_path / "t.csv").write_text("\r\n".join(["My frames", *lines[:50], "", *lines[50:]]), "utf-8-sig")
    pd.testing.assert_frame_equal(
        analyze_soundscape(tmp_path / "t.csv").scores, analyze_soundscape(saved(table)).scores
    )


def test_corpora_that_cannot_be_factored(saved, tmp_path):
    table = planted(400)[0]
    for arguments, cause in [
        ({"inputs": saved(table[:5], "a.parquet")}, "5 frames"),
        ({"inputs": saved(table[:0], "b.parquet")}, "no frames"),
        ({"inputs": saved(table[NAMES[:2]], "c.parquet")}, "at least three"),
        ({"inputs": saved(table[NAMES] * 0, "d.parquet")}, "indicators vary"),
        ({"inputs": saved(table), "factors": 30}, "from 1 to 29"),
        ({"inputs": saved(table), "output": tmp_path / "report.csv"}, "web page"),
    ]:
        with pytest.raises(InputError, match=cause):
            analyze_soundscape(**arguments)


def test_a_folder_of_audio_to_a_report(cli, tmp_path):
    sounds = {
        "quiet <b>.wav": noise(40, 3.5, pink=True),
        "loud.FLAC": noise(70, 3.5, pink=True, seed=1),
        "pulsing.wav": np.outer(modulated(noise(55, 3.5, seed=2), 4), [1, 1]),
    }
    for name, samples in sounds.items():
        soundfile.write(tmp_path / name, samples, 48_000, "PCM_24")
    report = tmp_path / "out/report.html"
    options = ("--pascal-per-unit", 1, "--factors", 2, "--scores", tmp_path / "out/scores.csv", "-o", report)
    result = cli("analyze", "soundscape", tmp_path, *options, "--json").json
    assert (result["recordings"], result["frames"]) == (3, 3 * 69)
    assert "44 indicators are left out" in result["caveats"][0]

    loadings = pd.read_csv(tmp_path / "out/report_files/loadings.csv", index_col="indicator")
    assert not loadings.index.str.startswith("loudness_range").any()
    factor = loadings.loc["la_db"].idxmax()
    medians = pd.read_csv(tmp_path / "out/scores.csv").groupby("recording")[factor].median()
    assert list(medians.sort_values().index) == ["quiet <b>.wav", "pulsing.wav", "loud.FLAC"]
    page = report.read_text()
    assert (
        result["factors"][0]["between_recordings"]["p_blocks"] is None and "blocks cannot be tested" in page
    )
    assert page.count("<img") == 6 and "loadings are not public" in page and "<b>.wav" not in page
    assert not any("mathdefault" in each.read_text() for each in tmp_path.glob("out/report_files/*.svg"))


def test_a_corpus_does_not_hold_its_files_open(saved):
    path = saved(planted(400)[0])
    before = len(list(Path("/dev/fd").iterdir()))
    tables = [FrameTable(path) for _ in range(20)]
    assert len(list(Path("/dev/fd").iterdir())) < before + len(tables) // 2
