"""Waves whose samples were stamped by a phone as their packets arrived. All synthetic."""

import numpy as np
import pandas as pd
import pytest

from sensewalk.signals.pulse.sample_times import evenly_timed
from sensewalk.workflows.heart import heart
from support.ecg import ecg_wave
from support.pulse import beat_times, pulse_wave, recording_of


@pytest.mark.parametrize(
    ("name", "shape", "rate_hz", "packet"), [("ecg", ecg_wave, 130, 73), ("ppg", pulse_wave, 64, 32)]
)
def test_the_delays_of_packets_are_no_variability(name, shape, rate_hz, packet):
    number = np.arange(200 * packet)
    time_s, delay_s = number / rate_hz, np.random.default_rng(0).uniform(0, 0.1, 200)
    wave = shape(time_s, beat_times(time_s[-1]))
    arrived_s = np.repeat(time_s[::packet] + delay_s, packet)
    exact, stamped = (heart(pd.DataFrame({"time_s": t, name: wave})).summary for t in (time_s, arrived_s))
    assert stamped.variability.rmssd_ms == pytest.approx(exact.variability.rmssd_ms, rel=0.02)


@pytest.mark.parametrize(
    "time_s",
    [
        np.flatnonzero(np.random.default_rng(0).random(5000) > 0.05) / 200,
        np.r_[np.arange(0, 30, 1 / 130), np.arange(30, 60, 1 / 200)],
    ],
    ids=["lost samples", "a change of rate"],
)
def test_true_times_are_kept(time_s):
    wave = recording_of(ecg=(time_s, np.sin(time_s))).streams["ecg"]
    assert evenly_timed(wave).time_s == pytest.approx(time_s)
