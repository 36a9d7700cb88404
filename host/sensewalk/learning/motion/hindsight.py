"""Labels with hindsight: the host knows how the wearer will walk, and can wait for minutes of evidence."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from sensewalk.errors import ModelError
from sensewalk.signals.as_device import Counts
from sensewalk_edge.core.inference.model import Model
from sensewalk_edge.core.motion import posture
from sensewalk_edge.core.motion.gait import GaitPipeline
from sensewalk_edge.core.motion.gait_features import WINDOW_SAMPLES

if TYPE_CHECKING:
    from sensewalk_edge.core.inference.pipeline import WindowSink

_LAG_WINDOWS = 150
_FORESEEN_WINDOWS = 12


class HostPipeline(GaitPipeline):
    """A device's pipeline. Once `is_worn` is set, it gives a posture however still the sensor lies."""

    is_worn = False

    def _hold(self, start_ms: int, state: int, still: bool) -> None:
        super()._hold(start_ms, max(state, posture.LIFELESS) if self.is_worn else state, still)


class HindsightPipeline(HostPipeline):
    """Starts out knowing the first walking in `runs`, and decides each window five minutes late."""

    def __init__(
        self, blob: bytes, runs: Iterable[Counts], on_window: "WindowSink", position: str | None = None
    ) -> None:
        from sensewalk.learning.motion.features import window_starts  # loads the kernels of training

        model = Model(blob)
        if model.pipeline != "motion.gait":
            raise ModelError("Hindsight needs a motion model made by the default recipe.")
        super().__init__(model, on_window, _LAG_WINDOWS)
        if position:
            self.give_position(position)
        walked = 0
        for counts in runs:
            for start in window_starts(len(counts), WINDOW_SAMPLES):
                state = self._describer.describe(counts[start : start + WINDOW_SAMPLES].ravel())
                if state >= posture.WALKING and self._position:
                    self._position.add(self.features, state)
                walked += state == posture.WALKING
                if walked == _FORESEEN_WINDOWS:
                    return

    def _note_gap(self) -> None:
        """Nothing is late here, so nothing is flushed."""
