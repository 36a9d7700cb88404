"""What a study's secret hides: IDs behind codes, and places, such as a walker's home, in privacy zones."""

import hmac
import math
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sensewalk.measures.measure import DOUBTFUL
from sensewalk.recording import Recording
from sensewalk.study.folder import Study
from sensewalk.study.settings import PrivacyZone

# What would tell where someone was, or lead there from the zone's edge.


_METRES_PER_DEGREE = 111_195
_SHIFT = 0.5  # of the radius; the circle grows by as much, so that it still covers the whole zone


def code_of(study: Study, prefix: str, name: str) -> str:
    """What anonymous exports call a participant, session or checkpoint. Only the secret ties the two."""
    code = hmac.digest(study.settings.secret.encode(), f"{prefix} {name}".encode(), "sha256")
    return f"{prefix}-{code.hex()[:10]}"


def in_privacy_zone(lon: ArrayLike, lat: ArrayLike, study: Study) -> NDArray[np.bool_]:
    inside = np.zeros(np.shape(lon), bool)
    for zone in study.settings.privacy_zones:
        inside |= hides(zone, study.settings.secret, lon, lat)
    return inside


def hides(zone: PrivacyZone, secret: str, lon: ArrayLike, lat: ArrayLike) -> NDArray[np.bool_]:
    circle = hidden_circle(zone, secret)
    return distances_m(circle.lon, circle.lat, lon, lat) <= circle.radius_m


def hidden_circle(zone: PrivacyZone, secret: str) -> PrivacyZone:
    """What a zone hides: a larger circle, off its centre."""
    if zone.exact:
        return zone
    east_m, north_m = _secret_shift_m(zone, secret)
    lon = zone.lon + east_m / (_METRES_PER_DEGREE * math.cos(math.radians(zone.lat)))
    return PrivacyZone.model_construct(
        lon=(lon + 180) % 360 - 180,
        lat=min(max(zone.lat + north_m / _METRES_PER_DEGREE, -90), 90),
        radius_m=(1.01 + _SHIFT) * zone.radius_m,
        exact=True,
    )


def distances_m(from_lon: float, from_lat: float, lon: ArrayLike, lat: ArrayLike) -> NDArray[np.float64]:
    """On a flat map about the first place, which is true enough nearby."""
    east = ((np.asarray(lon, float) - from_lon + 180) % 360 - 180) * math.cos(math.radians(from_lat))
    return np.asarray(np.hypot(east, np.asarray(lat, float) - from_lat) * _METRES_PER_DEGREE)


def _secret_shift_m(zone: PrivacyZone, secret: str) -> tuple[float, float]:
    """Uniform over a disc, and the same in every export: several circles would give the centre away."""
    drawn = hmac.digest(secret.encode(), f"zone {zone.lon:.6f} {zone.lat:.6f}".encode(), "sha256")
    share, turn = (int.from_bytes(part) / 2**64 for part in (drawn[:8], drawn[8:16]))
    distance_m = _SHIFT * zone.radius_m * math.sqrt(share)
    return distance_m * math.cos(math.tau * turn), distance_m * math.sin(math.tau * turn)


def mask_recording(recording: Recording, study: Study) -> Recording:
    """Places in a zone become missing, with the speed, course and altitude beside them."""
    if not study.settings.privacy_zones or not (location := recording.streams.get("location")):
        return recording
    lon, lat = location.values[:, 0], location.values[:, 1]
    return without_fixes(recording, in_privacy_zone(lon, lat, study) | np.isnan(lon), study)


def without_fixes(recording: Recording, hidden: np.ndarray, study: Study) -> Recording:
    """The fixes that are `hidden` become missing, with all that would reveal them."""
    streams, location = dict(recording.streams), recording.streams["location"]
    revealing = {name for name, measure in study.measures.streams.items() if measure.reveals_position}
    for name in [each for each in streams if each.removeprefix(DOUBTFUL) in revealing]:
        values = streams[name].values.astype(float)
        values[np.interp(streams[name].time_s, location.time_s, hidden) > 0] = np.nan
        streams[name] = replace(streams[name], values=values)
    return replace(recording, streams=streams)
