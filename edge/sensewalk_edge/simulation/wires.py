# Everything that leaves a simulated board, carried over one loopback socket to the program that launched it.
import socket
import struct
from errno import ECONNABORTED, ECONNRESET

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

SETTINGS_VARIABLE = "SENSEWALK_SIMULATION"  # JSON; MicroPython takes no argument of over 255 characters
RESET_EXIT_CODE = 75

PREFIX = "<BH"  # channel, length
PREFIX_BYTES = 3

SERIAL = 0
PRESS_BUTTON = 1  # for so many milliseconds, in decimal
ADVERTISE = 2  # the advertisement; empty when it ends
CONNECT = 3
SET_MTU = 4  # in decimal
PACKET = 5  # a write to the board, or a notification from it
DISCONNECT = 6

_IPPROTO_TCP, _TCP_NODELAY = 6, 1


def frame(channel: int, content: bytes) -> bytes:
    return struct.pack(PREFIX, channel, len(content)) + content


class Wires:
    def __init__(self, port: int) -> None:
        self._socket: Any = socket.socket()
        self._socket.connect(socket.getaddrinfo("127.0.0.1", port, socket.AF_INET)[0][-1])
        self._socket.setsockopt(_IPPROTO_TCP, _TCP_NODELAY, 1)
        self.handlers: dict[int, Callable[[bytes], None]] = {}

    def send(self, channel: int, content: bytes = b"") -> None:
        self._socket.settimeout(None)
        unsent = memoryview(frame(channel, content))
        while len(unsent):
            unsent = unsent[self._socket.send(unsent) :]

    def deliver(self, timeout_s: float) -> bool:
        """Hand the next arrival to its channel's handler, if one comes in time."""
        self._socket.settimeout(timeout_s if timeout_s >= 0.001 else 0)  # a shorter one would mean for ever
        try:
            first = self._socket.recv(1)
        except OSError as error:
            if error.errno in (ECONNRESET, ECONNABORTED):
                raise SystemExit  # noqa: B904 - the launcher was killed
            return False  # nothing came
        self._socket.settimeout(None)
        channel, length = struct.unpack(PREFIX, self._complete(first, PREFIX_BYTES))
        content = self._complete(b"", length)
        if channel in self.handlers:
            self.handlers[channel](content)
        return True

    def _complete(self, content: bytes, length: int) -> bytes:
        while len(content) < length:
            more = self._socket.recv(length - len(content))
            if not more:
                raise SystemExit  # the launcher has gone
            content += more
        return content
