# A device's end of each link, over whatever moves the bytes.
from sensewalk_edge.core.link import secure
from sensewalk_edge.core.link.protocol import MAX_REQUEST_FRAME_BYTES, RadioFraming, SerialFraming
from sensewalk_edge.core.viper import const

# Each hello costs a Pico milliseconds, and its answer waits on the heap. Unlimited, they would stall a walk.
_MAX_UNSEALED_IN_A_ROW = const(20)
_LONGEST_WHOLE_BYTES = const(1200)  # a chunk of a download is no longer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Protocol

    class Pipe(Protocol):
        def read(self) -> bytes:
            """Whatever has arrived; never blocks."""

        def write(self, content: bytes) -> None: ...

        def is_ready(self) -> bool:
            """Whether it has room for another frame."""


class SerialEnd:
    """Whoever holds the cable holds the device, so this end asks for no key."""

    def __init__(self, pipe: "Pipe") -> None:
        self.pipe = pipe
        self._framing = SerialFraming(MAX_REQUEST_FRAME_BYTES)

    def messages(self, received: bytes) -> "list[bytes]":
        return self._framing.feed(received)

    def send(self, message: bytes) -> None:
        if len(message) <= _LONGEST_WHOLE_BYTES:
            self.pipe.write(self._framing.encode(message))
        else:  # a recording board's heap may have no gap for the whole line
            for piece in self._framing.pieces(message):
                self.pipe.write(piece)


class RadioEnd:
    """Passes on only messages sealed with this device's key, and seals all that it sends."""

    def __init__(self, pipe: "Pipe", key: bytes) -> None:
        self.pipe = pipe
        self._key = key
        self._framing = RadioFraming(MAX_REQUEST_FRAME_BYTES)
        self.reset()

    def reset(self) -> None:
        """Forget the connection's keys."""
        self.is_trusted = False  # until the client shows that it has the key
        self.has_spoken = False  # a sealed frame has come; the owner clears this
        self.unsealed_left = _MAX_UNSEALED_IN_A_ROW  # at 0 the client is no longer heard
        self._cipher: secure.Cipher | None = None
        self._answer = b""

    def messages(self, received: bytes) -> "list[bytes]":
        messages = []
        for frame in self._framing.feed(received):
            if not self.unsealed_left:
                break
            self.unsealed_left -= 1
            if frame[:1] == secure.HELLO and len(frame) == 1 + secure.NONCE_BYTES:
                if not self._answer.startswith(frame):  # a repeated hello must not change the keys
                    self.is_trusted = False
                    self._cipher, self._answer = secure.answer_hello(self._key, frame)
                if self.pipe.is_ready():
                    self.pipe.write(self._framing.encode(self._answer))
            elif self._cipher and (message := self._cipher.open(frame)):
                self.is_trusted = self.has_spoken = True
                self.unsealed_left = _MAX_UNSEALED_IN_A_ROW
                messages.append(message)
        return messages

    def send(self, message: bytes) -> None:
        if self._cipher and self.is_trusted:
            self.pipe.write(self._framing.encode(self._cipher.seal(message)))
