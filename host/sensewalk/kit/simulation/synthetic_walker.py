"""A synthetic walk through the synthetic town, as an Empatica E4 export and a GPX track."""

import io
import zipfile
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d

from sensewalk.kit.simulation import synthetic_town
from sensewalk.learning.synthetic_motion import synthetic_recording
from sensewalk.recording import Floats
from sensewalk_edge.core.recording.streams import STANDARD_GRAVITY_MS2

_FIRST_START = datetime(2025, 6, 2, 8, tzinfo=UTC)
_GPS_ERROR_M = 2.5
_USUAL_RESPONSES_PER_MIN = 3
_CROSSING_RESPONSES_PER_MIN = 16
_CROSSING_RADIUS_M = 35
_LEAST_RESPONSE_GAP_S = 3
_NO_CONTACT_S, _NO_CONTACT_US = (150, 270), 0.006
_REPORT_EVERY_S = 120
_E4_RATES_HZ = {"ACC": 32, "BVP": 64, "EDA": 4, "HR": 1, "TEMP": 4}
_E4_COUNTS_PER_G = 64


def synthetic_walker_files(person: int, *, loses_contact: bool = False) -> dict[str, bytes]:
    """One person's files, by name. Every second person walks the route backwards.

    The only effect of place is that skin conductance responses are more frequent near the crossing.
    """
    random = np.random.default_rng(person)
    start, xy_m = _outing(person, random)
    duration_s = len(xy_m)
    time_s = {name: np.arange(duration_s * rate) / rate for name, rate in _E4_RATES_HZ.items()}
    wrist = synthetic_recording([("walking", duration_s)], "forearm", person, _E4_RATES_HZ["ACC"])
    in_g = wrist.stream("acceleration").values / STANDARD_GRAVITY_MS2
    rate_bpm = random.uniform(80, 95) + 2 * _drift(duration_s, 5, random)
    signals = {
        "ACC": np.round(in_g * _E4_COUNTS_PER_G).clip(-128, 127),
        "BVP": _pulse_wave(np.interp(time_s["BVP"], time_s["HR"], rate_bpm), random),
        "EDA": _conductance_us(time_s["EDA"], xy_m, random),
        "HR": np.round(rate_bpm, 2),
        "TEMP": np.round(random.uniform(31, 33) + 0.3 * _drift(len(time_s["TEMP"]), 200, random), 2),
    }
    if loses_contact:
        signals["EDA"][slice(*np.searchsorted(time_s["EDA"], _NO_CONTACT_S))] = _NO_CONTACT_US
    error_m = _GPS_ERROR_M * np.column_stack([_drift(duration_s, 15, random) for _ in "xy"])
    return {
        "E4.zip": _e4_zip(signals, start),
        "track.gpx": _gpx(synthetic_town.degrees(xy_m + error_m), start),
    }


def synthetic_self_reports(person: int) -> pd.DataFrame:
    """`time` and `pleasant`, from 1 to 7, which rises with the distance from the crossing."""
    start, xy_m = _outing(person, random := np.random.default_rng(person))
    seconds = np.arange(random.integers(20, _REPORT_EVERY_S), len(xy_m), _REPORT_EVERY_S)
    apart_m = np.linalg.norm(xy_m[seconds] - synthetic_town.crossing_m(), axis=1)
    pleasant = np.round(2 + apart_m / 80 + random.normal(0, 0.6, len(seconds))).clip(1, 7).astype(int)
    times = [(start + timedelta(seconds=second)).isoformat() for second in seconds.tolist()]
    return pd.DataFrame({"time": times, "pleasant": pleasant})


def _outing(person: int, random: np.random.Generator) -> tuple[datetime, Floats]:
    """When the walk starts, and the position in each second."""
    start = _FIRST_START + timedelta(days=person, minutes=int(random.integers(360)))
    return start, _positions_m(synthetic_town.route_m()[:: -1 if person % 2 else 1], random)


def _drift(count: int, width: float, random: np.random.Generator) -> Floats:
    """Noise with a standard deviation of 1 that changes slowly, over about `width` samples."""
    smooth = gaussian_filter1d(random.normal(size=count), width)
    return np.asarray(smooth / smooth.std())


def _positions_m(corners_m: Floats, random: np.random.Generator) -> Floats:
    """One position for each second."""
    along_m = np.concatenate([[0], np.cumsum(np.linalg.norm(np.diff(corners_m, axis=0), axis=1))])
    walked_m = np.arange(0, along_m[-1], random.uniform(1.25, 1.5))
    return np.column_stack([np.interp(walked_m, along_m, axis) for axis in corners_m.T])


def _conductance_us(time_s: Floats, xy_m: Floats, random: np.random.Generator) -> Floats:
    is_near = np.linalg.norm(xy_m - synthetic_town.crossing_m(), axis=1) < _CROSSING_RADIUS_M
    usual_per_min = _USUAL_RESPONSES_PER_MIN * random.uniform(0.6, 1.4)
    per_min = np.where(is_near, _CROSSING_RESPONSES_PER_MIN, usual_per_min)
    level_us = random.uniform(2, 6)
    conductance_us = level_us * (1 + time_s / 6000) + random.normal(0, 0.001, len(time_s))
    chances_s = np.arange(0, len(xy_m), _LEAST_RESPONSE_GAP_S)
    for onset_s in chances_s[random.random(len(chances_s)) < per_min[chances_s] * _LEAST_RESPONSE_GAP_S / 60]:
        since_s = (time_s - onset_s).clip(0)
        shape = np.exp(-since_s / 3) - np.exp(-since_s / 0.75)
        conductance_us += 0.06 * level_us * random.lognormal(0, 0.4) * shape
    return np.asarray(conductance_us)


def _pulse_wave(rate_bpm: Floats, random: np.random.Generator) -> Floats:
    phase = 2 * np.pi * np.cumsum(rate_bpm / 60) / _E4_RATES_HZ["BVP"]
    wave = 60 * np.sin(phase) + 20 * np.sin(2 * phase + 0.8) + random.normal(0, 3, len(phase))
    return np.asarray(np.round(wave, 2))


def _e4_zip(signals: dict[str, Floats], start: datetime) -> bytes:
    """Each file has the start time in row 1 and the sampling rate in row 2."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, values in signals.items():
            table = values.reshape(len(values), -1)
            header = np.repeat([[start.timestamp()], [_E4_RATES_HZ[name]]], table.shape[1], axis=1)
            np.savetxt(text := io.StringIO(), np.vstack([header, table]).round(6), "%.10g", ",")
            entry = zipfile.ZipInfo(f"{name}.csv", start.timetuple()[:6])
            archive.writestr(entry, text.getvalue(), zipfile.ZIP_DEFLATED)
    return content.getvalue()


def _gpx(lon_lat: Floats, start: datetime) -> bytes:
    points = "".join(
        f'<trkpt lat="{lat:.6f}" lon="{lon:.6f}">'
        f"<time>{start + timedelta(seconds=second):%Y-%m-%dT%H:%M:%SZ}</time></trkpt>\n"
        for second, (lon, lat) in enumerate(lon_lat)
    )
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        '<gpx version="1.1" creator="sensewalk (a synthetic walk)" xmlns="http://www.topografix.com/GPX/1/1">\n'
        f"<trk><trkseg>\n{points}</trkseg></trk></gpx>\n"
    ).encode()
