"""`heart` on beat intervals, as a chest strap gives them. All synthetic."""

import numpy as np
import pandas as pd
import pytest

from sensewalk.errors import InputError
from sensewalk.workflows.heart import heart
from support.pulse import recording_of

INTERVALS_S = np.resize([0.78, 0.82], 200)  # 75 bpm, with an RMSSD of 40 ms


def strap(interval_s, late_s=0.0, kept=slice(None)):
    stamp_s = np.maximum.accumulate(interval_s.cumsum() + late_s)[kept]
    return recording_of(beat_interval=(stamp_s - stamp_s[0], interval_s[kept]))


def test_the_command_takes_a_table_of_intervals(cli, tmp_path):
    interval_ms = np.rint(1000 * INTERVALS_S).astype(int)
    pd.DataFrame({"timestamp_ms": interval_ms.cumsum(), "rr_ms": interval_ms}).to_csv(
        tmp_path / "strap.csv", index=False
    )
    summary = cli("heart", tmp_path / "strap.csv", "-o", tmp_path / "w.csv", "--json").json
    assert summary["variability"]["rmssd_ms"] == pytest.approx(40)
    assert (summary["beats"], summary["beat_coverage"]) == (201, pytest.approx(1))
    windows = pd.read_csv(tmp_path / "w.csv")
    assert windows.start_s.tolist() == list(range(0, 151, 2))
    assert windows.heart_rate_bpm.between(74.5, 75.5).all()


@pytest.mark.parametrize(
    "instead_s",
    [[0.5, 1.1], [1.6], [0.3, 0.48, 0.82], [0.6, 0.9]],
    ids=["ectopic", "missed", "extra", "early"],
)
def test_a_false_beat_costs_coverage_and_moves_nothing(instead_s):
    summary = heart(strap(np.tile(np.append(INTERVALS_S[:20], instead_s), 10))).summary
    assert summary.heart_rate_bpm == pytest.approx(75, abs=0.3)
    assert summary.variability.rmssd_ms == pytest.approx(40)
    assert 0.8 < summary.beat_coverage < 0.95


def test_intervals_on_either_side_of_a_gap_are_not_neighbours():
    interval_s = np.append(INTERVALS_S[:120], INTERVALS_S[:120] + 0.1)
    result = heart(strap(interval_s, kept=np.r_[:100, 130:240]))
    assert result.summary.variability.rmssd_ms == pytest.approx(40)
    lost = result.windows[result.windows.reason == "too few clean beats"]
    assert lost.start_s.tolist() == list(range(76, 101, 2))


def test_stamps_that_come_late_do_not_count_as_variability():
    late_s = np.random.default_rng(0).uniform(0, 1, 200)
    summary = heart(strap(INTERVALS_S, late_s)).summary
    assert summary.variability.rmssd_ms == pytest.approx(40)
    assert summary.beat_coverage > 0.95


@pytest.mark.parametrize(
    ("recording", "causal", "message"),
    [
        (strap(INTERVALS_S), True, "Leave out `causal=True`"),
        (strap(INTERVALS_S[:5]), False, "needs 8 s"),
        (recording_of(beat_interval=(np.arange(2.0), np.array([0.8, np.nan]))), False, "almost no beat"),
        (recording_of(beat_interval=(INTERVALS_S.cumsum() / 2, INTERVALS_S)), False, "add up to 160 s"),
        (recording_of(heart_rate=(np.arange(60.0), np.full(60, 70))), False, "no ECG.*it holds heart_rate"),
    ],
)
def test_a_refusal_names_its_cause(recording, causal, message):
    with pytest.raises(InputError, match=message):
        heart(recording, causal=causal)


def walkers_intervals_s(count=2000, mean_s=0.55):
    return mean_s + np.random.default_rng(0).normal(0, 0.006, count)


@pytest.mark.parametrize("early", [0.1, 0.17])
@pytest.mark.parametrize("pause", [0, 1], ids=["atrial", "compensated"])
def test_a_slightly_early_beat_does_not_raise_a_walkers_variability(early, pause):
    clean_s = walkers_intervals_s()
    interval_s = clean_s.copy()
    interval_s[25::50] *= 1 - early
    interval_s[26::50] *= 1 + pause * early
    clean, ectopic = (heart(strap(each)).summary for each in (clean_s, interval_s))
    assert clean.beat_coverage == pytest.approx(1)
    assert ectopic.variability.rmssd_ms == pytest.approx(clean.variability.rmssd_ms, rel=0.1)


def test_a_stretch_in_which_every_other_beat_is_missed_has_no_rate():
    clean_s = walkers_intervals_s(400)
    result = heart(strap(np.r_[clean_s[:200], clean_s[200:260].reshape(-1, 2).sum(axis=1), clean_s[260:]]))
    assert result.windows["heart_rate_bpm"].min() > 105
    assert result.summary.beat_coverage == pytest.approx(340 / 400, abs=0.01)


def test_beats_keep_to_the_stamps_where_the_intervals_were_rounded_down():
    interval_s = walkers_intervals_s(20_000)
    stamp_s = interval_s.cumsum() - interval_s[0]
    result = heart(recording_of(beat_interval=(stamp_s, np.floor(1000 * interval_s) / 1000)))
    assert result.beats["time_s"].to_numpy()[1:] == pytest.approx(stamp_s, abs=0.01)
    assert result.summary.beat_coverage == pytest.approx(1, abs=0.002)


@pytest.mark.parametrize("mean_s", [0.55, 0.92, 1.05])
def test_the_latest_interval_of_each_second_is_not_taken_for_a_list_of_beats(mean_s):
    interval_s = walkers_intervals_s(400, mean_s)
    beat_s, second_s = interval_s.cumsum(), np.arange(200.0)
    with pytest.raises(InputError, match="every 1 s, and not one for each beat"):
        heart(recording_of(beat_interval=(second_s, interval_s[np.searchsorted(beat_s, second_s)])))


def test_a_surplus_of_intervals_does_not_shift_the_beats():
    interval_s = walkers_intervals_s()
    with pytest.raises(InputError, match="1/1024 s"):
        heart(recording_of(beat_interval=(interval_s.cumsum(), 1.024 * interval_s)))
