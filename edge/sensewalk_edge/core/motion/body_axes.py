# Turns a window from the device's axes into the body's, so that it no longer matters which way round the
# device is worn. Up is the mean acceleration. Forward is the level direction that swings most in time with
# the vertical bounce.
from sensewalk_edge.core.fixed import isqrt
from sensewalk_edge.core.viper import const, micropython, ptr16

_SAMPLES = const(200)
_ZERO = const(32768)  # added to each signed value in a buffer
_ZERO_G = const(2048)

# The rows that `to_body_axes` fills. Each stays within ±900, in counts × 16 >> axes[_SHIFT].
_VERTICAL = const(0)
_FORWARD = const(200)
_SIDEWAYS = const(400)
_MAGNITUDE = const(600)  # less gravity
_LEVEL = const(800)  # the size of the horizontal part

# `axes` holds three unit vectors of length 4096, in the device's frame, and then:
_UP = const(0)
_AHEAD = const(3)
_ASIDE = const(6)
_MEAN = const(9)  # counts × 16 on each axis
_SHIFT = const(12)
_HEADING = const(13)  # scratch: forward, in terms of the first level axes
AXES_SIZE = const(16)

_BOUNCE_LAG = const(3)  # the vertical's slope is taken over this many samples each way


@micropython.viper
def store_unit(axes: ptr16, at: int, x: int, y: int, z: int) -> int:
    """Store the direction of a vector whose parts are within ±2^14, and return its length."""
    length = int(isqrt(x * x + y * y + z * z))
    if length == 0:
        x = length = 1
    axes[at] = (x << 12) // length + _ZERO
    axes[at + 1] = (y << 12) // length + _ZERO
    axes[at + 2] = (z << 12) // length + _ZERO
    return length


@micropython.viper
def _find_mean_and_scale(window: ptr16, axes: ptr16) -> int:
    reach = 0
    for axis in range(3):
        total = 0
        low = 4095
        high = 0
        for sample in range(_SAMPLES):
            value = window[3 * sample + axis] + 0
            total += value
            if value < low:
                low = value
            if value > high:
                high = value
        axes[_MEAN + axis] = (total << 4) // _SAMPLES
        if high - low > reach:
            reach = high - low
    shift = 0
    while (reach << 4) >> shift >= 512:
        shift += 1
    axes[_SHIFT] = shift
    return 0


@micropython.viper
def _complete_axes(axes: ptr16) -> int:
    """Set sideways to up × forward."""
    for axis in range(3):
        second = (axis + 1) % 3
        third = (axis + 2) % 3
        part = (axes[_UP + second] - _ZERO) * (axes[_AHEAD + third] - _ZERO)
        part -= (axes[_UP + third] - _ZERO) * (axes[_AHEAD + second] - _ZERO)
        axes[_ASIDE + axis] = (part >> 12) + _ZERO
    return 0


@micropython.viper
def _project(window: ptr16, rows: ptr16, axes: ptr16, direction: int, row: int) -> int:
    x = axes[direction] - _ZERO
    y = axes[direction + 1] - _ZERO
    z = axes[direction + 2] - _ZERO
    shift = axes[_SHIFT] + 8
    mean = (x * axes[_MEAN] + y * axes[_MEAN + 1] + z * axes[_MEAN + 2]) >> 4
    row &= 0xFFFF
    for sample in range(_SAMPLES):
        along = x * window[3 * sample] + y * window[3 * sample + 1] + z * window[3 * sample + 2]
        rows[row + sample] = ((along - mean) >> shift) + _ZERO
    return 0


@micropython.viper
def _turn_forward(rows: ptr16, axes: ptr16) -> int:
    """Turn the level axes, chosen at will so far, until the first one points forward."""
    ahead = aside = ahead_ahead = ahead_aside = aside_aside = 0
    for sample in range(_BOUNCE_LAG, _SAMPLES - _BOUNCE_LAG):
        slope = rows[sample + _BOUNCE_LAG] + 0 - rows[sample - _BOUNCE_LAG]
        first = rows[_FORWARD + sample] - _ZERO
        second = rows[_SIDEWAYS + sample] - _ZERO
        ahead += slope * first
        aside += slope * second
        ahead_ahead += first * first
        ahead_aside += first * second
        aside_aside += second * second
    while ahead_ahead + aside_aside >= 1 << 14:
        ahead_ahead >>= 1
        ahead_aside >>= 1
        aside_aside >>= 1
    # The bounce gives the sign, and each product with the covariance leans towards the largest swing.
    for turn in range(3):
        if turn:
            first = ahead_ahead * ahead + ahead_aside * aside
            aside = ahead_aside * ahead + aside_aside * aside
            ahead = first
        while ((ahead + 8192) | (aside + 8192)) >> 14:  # until both are within ±2^13
            ahead >>= 1
            aside >>= 1
    store_unit(axes, _HEADING, ahead, aside, 0)
    ahead = axes[_HEADING] - _ZERO
    aside = axes[_HEADING + 1] - _ZERO
    for axis in range(3):
        part = ahead * (axes[_AHEAD + axis] - _ZERO) + aside * (axes[_ASIDE + axis] - _ZERO)
        axes[_AHEAD + axis] = (part >> 12) + _ZERO
    return 0


@micropython.viper
def _fill_magnitudes(rows: ptr16, gravity: int) -> int:
    for sample in range(_SAMPLES):
        up = rows[_VERTICAL + sample] - _ZERO + gravity
        ahead = rows[_FORWARD + sample] - _ZERO
        aside = rows[_SIDEWAYS + sample] - _ZERO
        up = up if up > 0 else 0 - up
        ahead = ahead if ahead > 0 else 0 - ahead
        aside = aside if aside > 0 else 0 - aside
        # hypot(a, b) is within 4 % of 0.96 max + 0.4 min, at a tenth of the cost of a root.
        level = (ahead + aside) * 51 + (ahead if ahead > aside else aside) * 72 >> 7
        rough = (up + level) * 51 + (up if up > level else level) * 72 >> 7
        rows[_LEVEL + sample] = level + _ZERO
        rows[_MAGNITUDE + sample] = up + (level * level) // (rough + up + 1) - gravity + _ZERO
    return 0


@micropython.viper
def to_body_axes(window: ptr16, rows: ptr16, axes: ptr16) -> int:
    """Fill `axes` and five `rows` from 200 interleaved samples. Return the mean's length; 1024 is 1 g."""
    _find_mean_and_scale(window, axes)
    x = (axes[_MEAN] >> 2) - (_ZERO_G << 2)
    y = (axes[_MEAN + 1] >> 2) - (_ZERO_G << 2)
    z = (axes[_MEAN + 2] >> 2) - (_ZERO_G << 2)
    gravity = int(store_unit(axes, _UP, x, y, z))
    if x * x > z * z:  # any level direction will do for a start
        store_unit(axes, _AHEAD, 0 - y, x, 0)
    else:
        store_unit(axes, _AHEAD, 0, 0 - z, y)
    _project(window, rows, axes, _UP, _VERTICAL)
    for turned in range(2):
        if turned:
            _turn_forward(rows, axes)
        _complete_axes(axes)
        _project(window, rows, axes, _AHEAD, _FORWARD)
        _project(window, rows, axes, _ASIDE, _SIDEWAYS)
    _fill_magnitudes(rows, (gravity << 2) >> axes[_SHIFT])
    return gravity
