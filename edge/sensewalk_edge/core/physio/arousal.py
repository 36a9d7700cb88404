# The "arousal" pipeline: a labelled window every 5 s.
from sensewalk_edge.core.errors import ModelError
from sensewalk_edge.core.inference.heads import CERTAIN, Head
from sensewalk_edge.core.inference.pipeline import MISSING
from sensewalk_edge.core.physio import skin_kernels as kernels
from sensewalk_edge.core.physio.epochs import EPOCH_MS, RATE, EpochPipeline
from sensewalk_edge.core.physio.moments import MOMENT_WORDS, follow_skin, write_moment
from sensewalk_edge.core.physio.wearer import EXCESS, MEASURED, QUALITIES, Wearer
from sensewalk_edge.core.viper import const, halfwords, ptr32, words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sensewalk_edge.core.inference.model import Model
    from sensewalk_edge.core.inference.pipeline import WindowSink

HEAD = "state"
AROUSED = "aroused"

# A row's columns.
_SHARE = const(0)
_STATE = const(1)
_QUALITY = const(2)
_SETTLING = const(3)
_EXERTION = const(4)
_SCR_COUNT = const(5)
_HEART_RATE = const(6)
_MOMENT = const(7)  # and the next
_EFFORT = const(9)

_FIRST_FEATURES = const(7)  # a model that names no features takes so many
_SETTING_OFF = const(256)  # a rise in effort that the skin has yet to catch up with: 1 MET


class ArousalPipeline(EpochPipeline):
    """A model with no label "aroused" tells other states apart, and logs its confidence instead."""

    def __init__(self, model: "Model", on_window: "WindowSink") -> None:
        super().__init__()
        if model.features != MEASURED:
            model.require_features(EXCESS)
        self.name = model.name
        self.model_id = model.model_id
        self._on_window = on_window
        self._head = Head(model, HEAD)
        self._moments = words(MOMENT_WORDS)
        self.wearer = Wearer(model.features)
        self._places = bytes(model.settings.get("features", range(_FIRST_FEATURES)))
        if max(self._places) >= len(self.wearer.features):
            raise ModelError("The model is newer than this firmware. Update sensewalk and flash again.")
        self.features = halfwords(len(self._places))
        labels = self._head.labels
        self._aroused = labels.index(AROUSED) if AROUSED in labels else -1
        self.columns = [
            {"name": "confidence" if self._aroused < 0 else "arousal", "divisor": 1000},
            {"name": "state", "labels": labels if self._aroused < 0 else labels + ["exertion", "settling"]},
            {"name": "quality", "labels": QUALITIES},
            {"name": "settling", "divisor": 1},
            {"name": "exertion", "divisor": 1},
            {"name": "scr_count", "divisor": 1},
            {"name": "heart_rate_bpm", "divisor": 10},
            {"name": "moment_us", "divisor": 1000},
            {"name": "moment_age_s", "divisor": 1},
            {"name": "effort_met", "divisor": 100},
        ]
        self._row = halfwords(len(self.columns))

    def take_epoch(self, epoch: int, sums: ptr32) -> None:
        wearer = self.wearer
        row = self._row
        wearer.update(sums)
        row[_SHARE] = row[_STATE] = row[_MOMENT] = row[_MOMENT + 1] = MISSING
        if wearer.quality < kernels.LOOSE:
            self._classify()
            follow_skin(self._moments, sums, epoch)
            write_moment(self._moments, row, _MOMENT)
        row[_QUALITY] = wearer.quality
        row[_SETTLING] = wearer.settling
        row[_EXERTION] = wearer.exertion
        row[_SCR_COUNT] = MISSING if wearer.quality else sums[kernels.RESPONSES]
        row[_HEART_RATE] = sums[RATE] or MISSING
        row[_EFFORT] = 100 + (100 * wearer.effort.now >> 8)
        if wearer.effort.is_pedalling or not (wearer.takes_excess and sums[kernels.MOTION_SAMPLES]):
            row[_EFFORT] = MISSING
        self._on_window(epoch * EPOCH_MS, (epoch + 1) * EPOCH_MS, row)

    def _classify(self) -> None:
        for at in range(len(self._places)):
            self.features[at] = self.wearer.features[self._places[at]]
        state = self._head.predict(self.features)
        share = int(self._head.probabilities[state if self._aroused < 0 else self._aroused])
        self._row[_SHARE] = share * 1000 // CERTAIN
        self._row[_STATE] = state if self._aroused < 0 else self._qualified(state)

    def _qualified(self, state: int) -> int:
        """The state, unless effort or the electrodes' settling makes it impossible to tell."""
        wearer = self.wearer
        exertion = len(self._head.labels)
        if wearer.effort.is_pedalling:
            return exertion
        if state != self._aroused:
            return state
        if not wearer.takes_excess:
            return exertion if wearer.exertion == 1 else state
        if wearer.effort.to_recover or wearer.effort.heart - wearer.effort.skin > _SETTING_OFF:
            return exertion
        return exertion + 1 if wearer.settling else state

    def passes_self_test(self) -> bool:
        return self._head.passes_self_test()


make_pipeline = ArousalPipeline
