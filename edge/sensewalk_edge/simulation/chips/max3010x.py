# The MAX30101 and MAX30102, with one active LED slot and no FIFO rollover.
from sensewalk_edge.core.viper import const
from sensewalk_edge.simulation.chips.bus import FifoChipModel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sensewalk_edge.simulation.chips.bus import Buffer

_FIFO_WR_PTR = const(0x04)
_OVF_COUNTER = const(0x05)
_FIFO_RD_PTR = const(0x06)
_FIFO_DATA = const(0x07)
_FIFO_CONFIG = const(0x08)
_MODE_CONFIG = const(0x09)
_SPO2_CONFIG = const(0x0A)
_LED1_PA = const(0x0C)
_SLOTS_1_2 = const(0x11)
_PART_ID = const(0xFF)

_DEPTH = const(32)
_RATES_HZ = (50, 100, 200, 400, 800, 1000, 1600, 3200)


class MAX3010xModel(FifoChipModel):
    """`signal` gives the stream's 16-bit counts for infrared or green, at 7 mA and a range of 4096 nA.

    Red gives half as much. `leds` is in register order: a MAX30102 has only the first two, and some
    clones swap them.
    """

    address = 0x57
    leds: "tuple[str, ...]" = ("red", "infrared", "green")

    def power_on_reset(self) -> None:
        self.registers = bytearray(256)
        self.registers[_PART_ID] = 0x15
        self._sample_ns = [0] * _DEPTH
        super().power_on_reset()

    def read(self, register: int, buffer: "Buffer") -> None:
        if register == _FIFO_DATA:
            self._pop(buffer)
            return
        self._catch_up()
        for at in range(len(buffer)):
            buffer[at] = self.registers[register + at]

    def write(self, register: int, data: "bytes | Buffer") -> None:
        self._catch_up()
        registers = self.registers
        registers[register : register + len(data)] = data
        if registers[_MODE_CONFIG] & 0x40:
            self.power_on_reset()
        if _FIFO_WR_PTR <= register <= _FIFO_RD_PTR:
            self._level = (registers[_FIFO_WR_PTR] - registers[_FIFO_RD_PTR]) % _DEPTH
        self._apply_settings()

    def _apply_settings(self) -> None:
        registers = self.registers
        mode = registers[_MODE_CONFIG] & 0x87
        if mode == 3 or registers[_SLOTS_1_2] >> 4 or registers[_FIFO_CONFIG] & 0x10:
            raise NotImplementedError("several slots and rollover are not modelled")
        slot = {2: 1, 7: registers[_SLOTS_1_2]}.get(mode, 0)
        averaged = 1 << min(registers[_FIFO_CONFIG] >> 5, 5)
        self._sample_at(_RATES_HZ[registers[_SPO2_CONFIG] >> 2 & 7] / averaged if slot else 0)
        self._delay_ns = self._step_ns * (averaged - 1) // (2 * averaged)
        self._gain = 0.0
        if 0 < slot <= len(self.leds):
            current_ma = registers[_LED1_PA + slot - 1] / 5
            range_na = 2048 << (registers[_SPO2_CONFIG] >> 5 & 3)
            self._gain = (2 if self.leds[slot - 1] == "red" else 4) * current_ma / 7 * 4096 / range_na

    def _catch_up(self) -> None:
        now_ns = self.clock() * 1000
        registers = self.registers
        while self._step_ns and self._due_ns <= now_ns:
            if self._level < _DEPTH:
                self._sample_ns[registers[_FIFO_WR_PTR]] = self._due_ns - self._delay_ns
                registers[_FIFO_WR_PTR] = (registers[_FIFO_WR_PTR] + 1) % _DEPTH
                self._level += 1
            else:
                registers[_OVF_COUNTER] = min(registers[_OVF_COUNTER] + 1, 31)
                self.dropped += 1
            self._due_ns += self._step_ns

    def _pop(self, buffer: "Buffer") -> None:
        registers = self.registers
        counts = 0
        for at in range(len(buffer)):
            byte = at % 3
            if not byte and self._level:  # the pointer moves on with a sample's first byte
                counts = int(self.signal(self._sample_ns[registers[_FIFO_RD_PTR]] / 1e9) * self._gain)
                if counts >> 18:
                    counts = 0 if counts < 0 else 0x3FFFF
                registers[_FIFO_RD_PTR] = (registers[_FIFO_RD_PTR] + 1) % _DEPTH
                registers[_OVF_COUNTER] = 0
                self._level -= 1
            buffer[at] = counts >> (16 - 8 * byte) & 0xFF
