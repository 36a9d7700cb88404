"""Evidence that a still sensor is on a body. A device sees only how little it moves, and a limb can rest."""

from statistics import median_low

import numpy as np

from sensewalk.formats.positions import stated_position
from sensewalk.recording import Floats, Recording, Stream
from sensewalk.signals.activity.idle import is_vertical
from sensewalk_edge.core.contact import CONTACT_CEILING_COUNTS, CONTACT_FLOOR_COUNTS
from sensewalk_edge.core.recording.streams import EDA

_BLOCK_S, _FEWEST_BLOCKS, _MOST_BLOCKS = 10, 2, 60
_RECOIL_HZ, _NOISE_HZ = (2.5, 8.0), (9.0, 12.5)
_SLOWEST_HZ = 19.5  # a slower sensor shows too little of the noise's band
_LEAST_CONTRAST = 3.0  # a block of a real idle sensor has about 2
_TONE_BINS = 2  # on each side of a tone's peak
_RIDGE = 0.02  # keeps the contrast finite where a coarse sensor's axis holds one value


def is_on_a_body(recording: Recording, start_s: float, end_s: float) -> bool:
    """Look for signs of a wearer in a stretch in which the accelerometer lay still.

    Parameters
    ----------
    recording
        A recording with acceleration. Skin conductance counts too, if the position is known to be the wrist.
    start_s, end_s
        The stretch.

    Returns
    -------
    bool
        Whether the electrodes touch skin or the sensor shakes with a heartbeat. False proves nothing.

    Examples
    --------
    >>> time_s = np.arange(1500) / 50
    >>> values = np.random.default_rng(0).normal([5, 5, 6.8], 0.01, (1500, 3))
    >>> idle = sw.Recording("idle", {"acceleration": Stream("acceleration", "m/s²", time_s, values)})
    >>> is_on_a_body(idle, 0, 30)
    False
    """
    still = recording.stream("acceleration").between(start_s, end_s)
    values = still.values[np.isfinite(still.values).all(axis=1)]
    if not len(values) or not np.ptp(values, axis=0).any():  # a frozen sensor says nothing of a posture
        return False
    eda = recording.streams.get("eda")
    if eda and stated_position(recording) == "forearm" and _touches_skin(eda.between(start_s, end_s)):
        return True
    # A desk or a floor shakes too, and most devices that lie on one lie flat.
    return not is_vertical(values.mean(axis=0)).any() and _has_heartbeat(values, still.rate_hz)


def _touches_skin(eda: Stream) -> bool:
    if eda.unit != EDA.unit or not len(eda):
        return False
    counts = eda.values / EDA.step
    return bool(((counts >= CONTACT_FLOOR_COUNTS) & (counts < CONTACT_CEILING_COUNTS)).mean() > 0.9)


def _has_heartbeat(values: Floats, rate_hz: float) -> bool:
    """Each beat makes a body recoil by a milli-g or so (the ballistocardiogram), mostly in one direction.

    So the power in that band, as a multiple of the power above it, differs by direction. A sensor's own noise
    has one spectrum in all directions, whatever its filter and however it is turned. A machine's hum has a
    direction too, so each band's strongest tone is left out. A heartbeat has several.
    """
    if not rate_hz >= _SLOWEST_HZ:
        return False
    size = round(_BLOCK_S * rate_hz)
    count = len(values) // size
    if count < _FEWEST_BLOCKS:
        return False
    blocks = values[: count * size].reshape(count, size, 3)[:: -(-count // _MOST_BLOCKS)].astype(float)
    from scipy.signal import detrend, windows  # slow to import, and seldom needed

    spectra = np.fft.rfft(detrend(blocks, axis=1) * windows.tukey(size, 0.2)[:, None], axis=1)
    frequency_hz = np.fft.rfftfreq(size, 1 / rate_hz)

    def covariances(band_hz: tuple[float, float]) -> Floats:
        band = spectra[:, (band_hz[0] <= frequency_hz) & (frequency_hz < band_hz[1])]
        tone = np.median((np.abs(band) ** 2).sum(axis=2), axis=0).argmax()
        band = band[:, np.abs(np.arange(band.shape[1]) - tone) > _TONE_BINS]
        power = np.einsum("bfi,bfj->bij", band, band.conj()).real
        return np.asarray(power + np.eye(3) * (_RIDGE * np.einsum("bii->b", power)[:, None, None] + 1e-12))

    ratios = np.linalg.eigvals(np.linalg.solve(covariances(_NOISE_HZ), covariances(_RECOIL_HZ))).real
    # Of two blocks, both must show it.
    return bool(median_low(ratios.max(axis=1) / ratios.min(axis=1)) > _LEAST_CONTRAST)
