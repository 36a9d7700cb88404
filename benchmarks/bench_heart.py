"""`heart` against NeuroKit2 on recordings in memory, and the whole command's time and memory."""

import dataclasses
import resource
import subprocess
import sys
import tempfile
import warnings
import zipfile
from pathlib import Path

import neurokit2
import numpy as np

from harness import Row, cpu_seconds, data_folder, print_table, run_command, speedup
from sensewalk.formats.read import read_recording
from sensewalk.workflows.heart import heart

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.ecg import ecg_wave
from support.pulse import beat_times, recording_of

WRISTBAND = "physio/wesad/S4_E4_Data.zip"
E4_RATES_HZ = {"ACC": 32, "BVP": 64, "EDA": 4, "TEMP": 4, "HR": 1}


def first_minutes(recording, minutes):
    streams = {name: stream.between(0, 60 * minutes) for name, stream in recording.streams.items()}
    return dataclasses.replace(recording, streams=streams)


def pulse_wave_rows():
    whole = read_recording(data_folder() / WRISTBAND, quiet=True)
    for minutes in (2, 30, 120):
        recording = first_minutes(whole, minutes)
        wave = recording.streams["ppg"].values
        ours_s = cpu_seconds(lambda recording=recording: heart(recording))
        peer_s = cpu_seconds(lambda wave=wave: neurokit2.ppg_process(wave, sampling_rate=64), repeats=2)
        what = f"`heart`, {minutes} min at 64 Hz, with motion cancelled"
        yield speedup(what, ours_s, "NeuroKit2", peer_s, 5)


def electrocardiograms():
    for name, path in (("Unisens", "unisens"), ("BITalino", "opensignals/SampleECG.txt")):
        yield name, read_recording(data_folder() / "physio/devices" / path, quiet=True)
    for rate_hz in (130, 1000):
        time_s = np.arange(3600 * rate_hz) / rate_hz
        wave = ecg_wave(time_s, beat_times(3600)) + np.random.default_rng(0).normal(0, 0.02, len(time_s))
        yield "synthetic", recording_of(ecg=(time_s, wave))


def neurokit_beats(wave, rate_hz):
    """NeuroKit2's shortest way to the variability. Its `ecg_process` also delineates each wave."""
    _, found = neurokit2.ecg_peaks(neurokit2.ecg_clean(wave, rate_hz), rate_hz, correct_artifacts=True)
    neurokit2.hrv_time(found, rate_hz)
    return found["ECG_R_Peaks"] / rate_hz


def ecg_rows():
    for name, recording in electrocardiograms():
        ecg = recording.stream("ecg")
        given = ecg.values, round(ecg.rate_hz)
        what = f"`heart`, {ecg.duration_s:.0f} s of ECG at {given[1]} Hz ({name})"
        ours_s = cpu_seconds(lambda recording=recording: heart(recording), repeats=5)
        peer_s = cpu_seconds(lambda given=given: neurokit_beats(*given))
        yield speedup(what, ours_s, "NeuroKit2's ecg_clean, ecg_peaks and hrv_time", peer_s, 5)
        if ecg.duration_s < 600:
            peer_s = cpu_seconds(lambda given=given: neurokit2.ecg_process(*given), repeats=1)
            yield speedup(what, ours_s, "NeuroKit2's ecg_process", peer_s, 5)

        # Ours is what `heart` reports. NeuroKit2's is taken over the same span.
        result, theirs_s = heart(recording), neurokit_beats(*given)
        first_s, last_s = result.beats["time_s"].iloc[[0, -1]]
        theirs_s = theirs_s[(theirs_s > first_s - 0.1) & (theirs_s < last_s + 0.1)]
        ours_ms = result.summary.variability.rmssd_ms
        theirs_ms = 1000 * np.sqrt(np.mean(np.diff(theirs_s, 2) ** 2))
        off = abs(ours_ms / theirs_ms - 1)
        peer = f"NeuroKit2: {theirs_ms:.2f} ms"
        yield Row("RMSSD of that ECG", f"{ours_ms:.2f} ms", peer, f"{off:.1%} apart", "≤ 2 %", off <= 0.02)


def write_wristband(path, hours):
    """An E4 export in which the first two hours of a real one are repeated."""
    with zipfile.ZipFile(data_folder() / WRISTBAND) as real:
        path.mkdir()
        for sensor, rate_hz in E4_RATES_HZ.items():
            lines = real.read(f"{sensor}.csv").splitlines(keepends=True)
            with (path / f"{sensor}.csv").open("wb") as file:
                file.writelines([*lines[:2], *[b"".join(lines[2 : 2 + 7200 * rate_hz])] * (hours // 2)])
    return path


def process_seconds(*arguments):
    """The least processor time of a new interpreter, from its start to its end."""
    runs = []
    for _ in range(4):
        began = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)
        runs.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - began)
    return min(runs)


def command_rows():
    with tempfile.TemporaryDirectory() as scratch:
        folder, output = Path(scratch), Path(scratch, "windows.csv")
        ours_s = process_seconds("-m", "sensewalk", "heart", write_wristband(folder / "2", 2), "-o", output)
        pandas_s = process_seconds("-c", "import pandas")
        ratio, peer = ours_s / pandas_s, f"import pandas: {pandas_s:.2f} s"
        what = "`heart`, 2 h of an E4, whole command"
        yield Row(what, f"{ours_s:.2f} s", peer, f"{ratio:.1f} times as long", "≤ 3", ratio <= 3)
        for hours in (24, 72):
            peak_mb = run_command("heart", write_wristband(folder / str(hours), hours), "-o", output).peak_mb
            what = f"`heart`, {hours} h of an E4, peak memory"
            yield Row(what, f"{peak_mb:.0f} MB", "", f"{peak_mb / 600:.0%}", "≤ 600", peak_mb <= 600)


def measure():
    with warnings.catch_warnings(action="ignore"):
        yield from pulse_wave_rows()
        yield from ecg_rows()
    yield from command_rows()


if __name__ == "__main__":
    print_table(measure())
