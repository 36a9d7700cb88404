"""What carries messages to a device and back."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from sensewalk.errors import DeviceError

MAX_REPLY_FRAME_BYTES = 64 * 1024


class LinkLostError(DeviceError):
    """The cable or the radio failed. Connecting again may help."""


class Link(ABC):
    address: str  # the port, or the advertised name
    kind: str  # "serial" or "BLE"
    window_bytes: int  # how much a device may send before it hears from the host again
    patience = 1  # every wait is this many times as long
    most_at_once = 64  # links of this kind that a computer can hold open
    is_interrupted = False  # set by the main thread, which alone hears Ctrl-C
    gives_way: Callable[[], bool] | None = None  # once this is true, its work ends as at Ctrl-C

    def heed_interrupt(self) -> None:
        if self.is_interrupted or (self.gives_way and self.gives_way()):
            raise KeyboardInterrupt

    @abstractmethod
    def open(self) -> None: ...

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def send(self, message: bytes) -> None: ...

    @abstractmethod
    def receive(self, timeout_s: float) -> bytes | None:
        """The next intact message, or None once nothing at all has arrived for `timeout_s`."""
