# Messages between host and device, and their framing on each link. docs/protocol.md is the specification.
import binascii
import json
import struct

from sensewalk_edge.core.log import json_bytes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

PROTOCOL_VERSION = 1

# A message is its kind, the four bytes that name the request, and a body.
ID_AT = 1
BODY_AT = 5
REQUEST = b"Q"
REPLY = b"A"
REFUSAL = b"E"
WORKING = b"W"  # the answer to a repeated request that is still being worked on
DATA = b"D"  # an offset, and the file's bytes from there

MAX_CHUNK_BYTES = 1174  # sealed and framed, it just fills five packets at an MTU of 247
MAX_TEXT_BYTES = 200  # of a participant, a mark or its kind, in UTF-8
MAX_REQUEST_FRAME_BYTES = 2600  # a whole chunk, sealed and escaped at its worst

ADVERTISED_PREFIX = "sw:"  # then the device's name
SERVICE_UUID = "7e5e0001-3c1f-4b6d-9a55-5e45e3a1c0de"
TO_DEVICE_UUID = "7e5e0002-3c1f-4b6d-9a55-5e45e3a1c0de"
TO_HOST_UUID = "7e5e0003-3c1f-4b6d-9a55-5e45e3a1c0de"


def message(kind: bytes, request_id: bytes, fields: "dict[str, Any]", content: bytes = b"") -> bytes:
    return kind + request_id + json_bytes(fields) + b"\n" + content


def parse_body(message: bytes) -> "tuple[dict[str, Any], bytes]":
    """A message's fields and the bytes after them. Raises ValueError if it is malformed."""
    end = message.index(b"\n", BODY_AT)
    fields = json.loads(message[BODY_AT:end])
    if not isinstance(fields, dict):
        raise ValueError("the fields are not an object")
    return fields, message[end + 1 :]


class Framing:
    """Cuts a stream of bytes into frames. Bad frames are dropped, and at most `limit_bytes` are held."""

    delimiter: bytes

    def __init__(self, limit_bytes: int) -> None:
        self._limit_bytes = limit_bytes
        self._held = b""

    def feed(self, received: bytes) -> "list[bytes]":
        pieces = (self._held + received).split(self.delimiter)
        self._held = pieces.pop()
        if len(self._held) > self._limit_bytes:
            self._held = b""
        frames = [self._decode(piece) for piece in pieces if 0 < len(piece) <= self._limit_bytes]
        return [frame for frame in frames if frame]

    if TYPE_CHECKING:  # each subclass has its own, and a stub would take heap

        def encode(self, frame: bytes) -> bytes: ...

        def _decode(self, piece: bytes) -> "bytes | None": ...


class SerialFraming(Framing):
    """Base64 lines with a CRC. They hold no Ctrl-C, and to a board at its REPL they are comments."""

    delimiter = b"\n"

    def encode(self, frame: bytes) -> bytes:
        return b"\n#" + binascii.b2a_base64(frame + struct.pack("<I", binascii.crc32(frame)))[:-1] + b"\r\n"

    def pieces(self, frame: bytes) -> "Iterator[bytes]":
        """The same line, a little at a time. Base64 can be cut after any multiple of three bytes."""
        yield b"\n#"
        rest = len(frame) - len(frame) % 192
        for at in range(0, rest, 192):
            yield binascii.b2a_base64(frame[at : at + 192])[:-1]
        yield binascii.b2a_base64(frame[rest:] + struct.pack("<I", binascii.crc32(frame)))[:-1] + b"\r\n"

    def _decode(self, piece: bytes) -> "bytes | None":
        try:
            checked = binascii.a2b_base64(piece[1:])
        except ValueError:
            return None
        frame = checked[:-4]
        return frame if checked[-4:] == struct.pack("<I", binascii.crc32(frame)) else None


class RadioFraming(Framing):
    """SLIP (RFC 1055), so frames do not depend on the MTU. A sealed frame carries its own check."""

    delimiter = b"\xc0"

    def encode(self, frame: bytes) -> bytes:
        return b"\xc0" + frame.replace(b"\xdb", b"\xdb\xdd").replace(b"\xc0", b"\xdb\xdc") + b"\xc0"

    def _decode(self, piece: bytes) -> "bytes | None":
        return piece.replace(b"\xdb\xdc", b"\xc0").replace(b"\xdb\xdd", b"\xdb")


def receipt(packets: int) -> bytes:
    """The host's word that so many more packets have come. No frame has two delimiters side by side."""
    return RadioFraming.delimiter * (packets + 1)


def receipted_packets(packet: bytes) -> int:
    """0 for a packet that is no receipt."""
    return 0 if not packet or packet.strip(RadioFraming.delimiter) else len(packet) - 1
