# Features against the wearer's own walking: a device's tilt says nothing until its upright is known.
# No labels are needed, since walking shows itself as regular movement.
from sensewalk_edge.core.fixed import isqrt, log2_q8
from sensewalk_edge.core.motion.body_axes import AXES_SIZE
from sensewalk_edge.core.motion.gait_features import ROWS_SIZE, window_features
from sensewalk_edge.core.viper import const, halfwords, micropython, ptr16

FEATURES = "gait-2"  # a model is refused unless it was trained on these
WINDOW_FEATURES = const(147)
OWN_FEATURES = const(WINDOW_FEATURES + 11)

# What a window shows.
NOT_WORN = const(0)  # lifeless for long enough
LIFELESS = const(1)  # nothing but a sensor's noise
STILL = const(2)
STIRRING = const(3)  # movement that does not repeat
WALKING = const(4)
RUNNING = const(5)
MOVED = const(6)  # walking or running, and the device sits otherwise than it did

_ZERO = const(32768)
_INTENSITY = const(0)  # as in gait_features
_STRIDE = const(1)
_REGULARITY = const(2)
_SLOW_INTENSITY = const(3)
_MAGNITUDE_LOG_RMS = const(28)
_MAGNITUDE_ROW = const(1497)  # at 25 Hz
_MEAN = const(9)  # as in body_axes

_STILL_INTENSITY = const(2150)  # 0.08 g
_GAIT_REGULARITY = const(64)
_GAIT_RHYTHM = const(4)  # lying down or getting up can look regular for three windows
_FULL_RHYTHM = const(7)  # so one stumble costs one window
_RUN_INTENSITY = const(2900)  # 0.63 g
_RUN_STRIDE = const(340)  # 141 steps a minute

# A reference is a running mean of the up and forward vectors, the intensity and the stride. Then come:
_MEANS = const(8)
_WEIGHT = const(8)
_STRAYS = const(9)  # windows in a row that lay far from it
# `memory` holds one for walking and one for running, since runners lean and bend their arms; then:
_WALK = const(0)
_RUN = const(10)
_DOUBT = const(20)  # that anyone wears the device
_DROP = const(21)  # how far the device has sunk since the wearer last walked
_PUSH = const(22)  # the extremes of the present stir
_PULL = const(23)
_RHYTHM = const(24)  # rises by 1 with a regular window, and is halved by any other
_RECENT_INTENSITY = const(25)  # tells a fidget from movement that goes on
_RESTING_MEAN = const(26)  # on each axis

_GAIT_WEIGHT = const(8)
_FULL_WEIGHT = const(8 * 64)
_OPENING_WEIGHT = const(4)  # until the wearer moves, the first windows' posture stands in
_STRAY_TILT = const(2460)  # a chord of 35°, where the radius is 4096
_STRAYS_IF_MOVED = const(4)

_LEAST_LIFT = const(24)  # in 1/768 g
_FULL_DROP = const(40)

# White noise has a fixed share of slow movement, and its mean stays put. Bodies breathe and settle.
_NOISE_INTENSITY = const(1660)  # 0.022 g
_NOISE_SLOWNESS = const(340)  # below the intensity: 660 for noise at 50 Hz, and 480 at 25 Hz
_NOISE_DRIFT = const(4)  # counts × 16
_UPRIGHT = const(4034)  # the upward part of an axis within 10° of the vertical
# A resting leg can pass for a table for minutes. So a window adds 1 to the doubt; 3 if nobody has walked with
# the device yet; 15 if it lies on a face or an edge; and 100 if the signal is frozen.
_FULL_DOUBT = const(300)


@micropython.viper
def _compare(memory: ptr16, reference: int, axes: ptr16, features: ptr16) -> int:
    """Add the features that set this window against a reference; return the tilt."""
    tilt = lean = turn = own_lean = heading = 0
    for axis in range(3):
        change = axes[axis] + 0 - memory[reference + axis]
        ahead = memory[reference + 3 + axis] - _ZERO
        own_ahead = axes[3 + axis] - _ZERO
        tilt += change * change
        lean += change * ahead
        own_lean += change * own_ahead
        turn += ahead * own_ahead
        heading += ahead * ahead
    tilt = int(isqrt(tilt))
    features[WINDOW_FEATURES] = tilt
    features[WINDOW_FEATURES + 1] = int(log2_q8(tilt + 256))
    features[WINDOW_FEATURES + 2] = (lean >> 12) + _ZERO
    features[WINDOW_FEATURES + 3] = (own_lean >> 12) + _ZERO
    features[WINDOW_FEATURES + 4] = (turn >> 12) + _ZERO
    features[WINDOW_FEATURES + 5] = heading >> 12  # how steady the forward direction has been
    features[WINDOW_FEATURES + 6] = memory[reference + 6]
    features[WINDOW_FEATURES + 7] = memory[reference + 7]
    features[WINDOW_FEATURES + 8] = int(log2_q8(memory[reference + _WEIGHT] + 1))
    return tilt


@micropython.viper
def _blend(memory: ptr16, reference: int, axes: ptr16, features: ptr16, weight: int) -> int:
    total = memory[reference + _WEIGHT] + weight
    for index in range(_MEANS):
        mean = memory[reference + index] + 0
        value = axes[index] if index < 6 else features[index - 6]
        memory[reference + index] = mean + ((value - mean) * weight + (total >> 1)) // total
    memory[reference + _WEIGHT] = total if total < _FULL_WEIGHT else _FULL_WEIGHT
    return 0


@micropython.viper
def _rest(memory: ptr16, axes: ptr16, features: ptr16) -> int:
    intensity = features[_INTENSITY] + 0
    leeway = _NOISE_DRIFT + ((1 << (intensity >> 8)) >> 2)
    state = LIFELESS
    if memory[_DOUBT] >= _FULL_DOUBT:
        state = NOT_WORN
        leeway <<= 2
    elif intensity > 1024 and intensity - features[_SLOW_INTENSITY] < _NOISE_SLOWNESS:
        state = STILL
    doubt = 1 if memory[_WALK + _WEIGHT] > _OPENING_WEIGHT else 3
    for axis in range(3):
        if axes[axis] > _ZERO + _UPRIGHT or axes[axis] < _ZERO - _UPRIGHT:
            doubt = 15
        drift = axes[_MEAN + axis] + 0 - memory[_RESTING_MEAN + axis]
        if drift <= leeway and drift >= 0 - leeway:
            drift = (drift + 4) >> 3  # follows a sensor that is cooling down
        elif memory[_RESTING_MEAN + axis] > 0:
            state = STILL
        memory[_RESTING_MEAN + axis] = memory[_RESTING_MEAN + axis] + drift
    if state == LIFELESS:
        memory[_DOUBT] = memory[_DOUBT] + (doubt if intensity else 100)
    return state if intensity < _NOISE_INTENSITY else STILL


@micropython.viper
def _follow_height(memory: ptr16, rows: ptr16, features: ptr16) -> int:
    """Rising is a push and then, 0.6 s later, a lightness. Sitting down is the reverse."""
    log_rms = features[_MAGNITUDE_LOG_RMS] + 0
    stirred = False
    for middle in range(_MAGNITUDE_ROW + 25, _MAGNITUDE_ROW + 75, 2):  # each moment is in one window's middle
        lift = 0
        for lag in range(2, 14):
            lift += rows[middle - lag] + 0 - rows[middle + lag]
        lift = (lift * (256 + (log_rms & 255))) >> (22 - (log_rms >> 8))
        side = _PUSH
        if lift < 0:
            side = _PULL
            lift = 0 - lift
        if lift > _LEAST_LIFT:
            stirred = True
            if lift > memory[side]:
                memory[side] = lift
    drop = memory[_DROP] + 0 + memory[_PULL] - memory[_PUSH]
    drop = 0 if drop < 0 else _FULL_DROP if drop > _FULL_DROP else drop
    if not stirred:
        memory[_DROP] = drop
        memory[_PUSH] = memory[_PULL] = 0
    return drop


@micropython.viper
def _follow_gait(memory: ptr16, axes: ptr16, features: ptr16) -> int:
    running = features[_INTENSITY] > _RUN_INTENSITY and features[_STRIDE] < _RUN_STRIDE
    reference = _RUN if running else _WALK
    state = RUNNING if running else WALKING
    strays = 0
    if memory[reference + _WEIGHT] > _OPENING_WEIGHT:
        tilt = int(_compare(memory, reference, axes, features))
        strays = memory[reference + _STRAYS] + 1 if tilt > _STRAY_TILT else 0
    else:
        memory[reference + _WEIGHT] = 0
    if strays == _STRAYS_IF_MOVED:
        memory[_WALK + _WEIGHT] = memory[_RUN + _WEIGHT] = strays = 0
        state = MOVED
    memory[reference + _STRAYS] = strays
    if strays == 0:
        _blend(memory, reference, axes, features, _GAIT_WEIGHT)
    return state


@micropython.viper
def _describe(window: ptr16, rows: ptr16, axes: ptr16, memory: ptr16, features: ptr16) -> int:
    window_features(window, rows, axes, features)
    state = STIRRING
    if features[_INTENSITY] < _STILL_INTENSITY:
        state = int(_rest(memory, axes, features))
    features[OWN_FEATURES - 2] = memory[_RECENT_INTENSITY] + 0 if state == STIRRING else 0
    memory[_RECENT_INTENSITY] = (3 * memory[_RECENT_INTENSITY] + features[_INTENSITY]) >> 2
    rhythm = memory[_RHYTHM] + 1
    if state != STIRRING or features[_REGULARITY] < _GAIT_REGULARITY:
        rhythm = (rhythm - 1) >> 1
    memory[_RHYTHM] = rhythm if rhythm < _FULL_RHYTHM else _FULL_RHYTHM
    if rhythm >= _GAIT_RHYTHM:
        state = int(_follow_gait(memory, axes, features))
        memory[_DROP] = memory[_PUSH] = memory[_PULL] = features[OWN_FEATURES - 1] = 0
    if state < WALKING:
        features[OWN_FEATURES - 1] = int(_follow_height(memory, rows, features))
    reference = _WALK
    if memory[_WALK + _WEIGHT] < 3 * _GAIT_WEIGHT and memory[_RUN + _WEIGHT] > memory[_WALK + _WEIGHT]:
        reference = _RUN
    elif memory[_WALK + _WEIGHT] < _OPENING_WEIGHT:
        _blend(memory, _WALK, axes, features, 1)
    if state > LIFELESS:
        memory[_DOUBT] = 0
    _compare(memory, reference, axes, features)
    return state


class Describer:
    """The features of one wearing's windows, in order. `features` has `extra` places at its end."""

    def __init__(self, extra: int = 0) -> None:
        self.features = halfwords(OWN_FEATURES + extra)
        self._rows = halfwords(ROWS_SIZE)
        self._axes = halfwords(AXES_SIZE)
        self._memory = halfwords(_RESTING_MEAN + 3)

    def describe(self, window: ptr16) -> int:
        """Fill `features`, and return what the window shows."""
        return _describe(window, self._rows, self._axes, self._memory, self.features)
