# How hard the wearer works, from what the accelerometer and the motion model know.
# models/arousal.md has the method. Effort counts 1/256 MET above rest, and movement 1/256 g over three axes.
from sensewalk_edge.core.physio import skin_kernels as kernels
from sensewalk_edge.core.physio.epochs import CYCLING, EPOCH_MOTION_SAMPLES, GAIT, QUIETEST, WALK_MOVEMENT
from sensewalk_edge.core.viper import const, ptr32

_WRIST_WALK = const(95)  # the movement of a walk where the position is not known
_GESTURES = const(35)  # a gait's quietest second has more
_SUSTAINED_EPOCHS = const(2)
WALK = const(640)
_MOST = const(3072)

# The body's lag, in epochs.
_HEART_EPOCHS = const(6)
_HEART_RECOVERY_EPOCHS = const(30)
_SKIN_EPOCHS = const(36)

# Pedalling shakes a wrist that lies on the handlebar a little, and never pauses as gestures do.
_STILL = const(8)
_SLOW_WALK = const(55)
_SURE = const(1024)
_PEDALLING_EPOCHS = const(10)
_PEDALLING_BEGINS = const(700)
_PEDALLING_ENDS = const(400)
_LONGEST_RIDE_EPOCHS = const(360)  # the body recovers for half as long as it pedalled, up to half of this


def towards(mean: int, value: int, epochs: int) -> int:
    """The next value of a mean that forgets over so many epochs."""
    return mean + (value - mean + (epochs >> 1)) // epochs


class Effort:
    """The effort of the latest epoch. A session is taken to start from rest."""

    def __init__(self) -> None:
        self.now = 0
        self.heart = self.skin = 0  # as far as each has caught up with it
        self.is_pedalling = False  # then the effort is unknown, since no accelerometer shows a bike's load
        self.to_recover = 0  # epochs of pedalling from which the body has yet to recover
        self._sustained = 0  # rises in epochs that look like a gait, and falls in others
        self._pedalling = 0  # the recent share of epochs that looked so, up to _SURE

    def update(self, sums: ptr32) -> None:
        """Take an epoch's sums. Through a gap in the acceleration, the effort is held."""
        self.now = min(self.measure(sums), _MOST)
        lag = _HEART_EPOCHS if self.now > self.heart else _HEART_RECOVERY_EPOCHS
        self.heart = towards(self.heart, self.now, lag)
        self.skin = towards(self.skin, self.now, _SKIN_EPOCHS)
        self.to_recover = max(
            0, min(self.to_recover + (1 if self.is_pedalling else -2), _LONGEST_RIDE_EPOCHS)
        )

    def measure(self, sums: ptr32) -> int:
        if sums[kernels.MOTION_SAMPLES] != EPOCH_MOTION_SAMPLES:
            self.is_pedalling = False
            return self.now
        quietest, mean = int(sums[QUIETEST]), int(sums[kernels.MOTION]) // EPOCH_MOTION_SAMPLES
        self._watch_pedalling(sums, quietest, mean)
        # Gestures come with arousal rather than effort. They pause, and a gait does not.
        if sums[GAIT] > CYCLING or (2 * quietest > mean and quietest > _GESTURES):
            self._sustained = min(self._sustained + 1, 2 * _SUSTAINED_EPOCHS)
        else:
            self._sustained = max(self._sustained - 1, 0)
        return self._of_gait(sums, quietest) if self._sustained >= _SUSTAINED_EPOCHS else 0

    def _of_gait(self, sums: ptr32, quietest: int) -> int:
        effort = WALK * quietest // (int(sums[WALK_MOVEMENT]) or _WRIST_WALK)
        if sums[GAIT] <= CYCLING:
            return effort
        # A hand in a pocket or on a rail moves little, so movement can only add to what the gait takes.
        return int(sums[GAIT]) + (max(0, effort - int(sums[GAIT])) >> 2)

    def _watch_pedalling(self, sums: ptr32, quietest: int, mean: int) -> None:
        is_steady = 2 * quietest > mean
        if quietest <= _STILL:
            looks_so = False
        elif not is_steady:
            looks_so = self.is_pedalling  # a rider may gesture too
        else:
            looks_so = sums[GAIT] == CYCLING or mean < (_SLOW_WALK >> 1 if sums[GAIT] else _SLOW_WALK)
        self._pedalling = towards(self._pedalling, _SURE if looks_so else 0, _PEDALLING_EPOCHS)
        self.is_pedalling = self._pedalling > (_PEDALLING_ENDS if self.is_pedalling else _PEDALLING_BEGINS)
