"""A connected device: requests with retries, and downloads by offset."""

import contextlib
import json
import math
import secrets
import struct
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Self, cast

from sensewalk.errors import DeviceError
from sensewalk.formats.log.sealed import MissingKeyError, unseal_participant
from sensewalk.kit.links.link import Link, LinkLostError
from sensewalk.study.key import private_keys
from sensewalk_edge.core.link import protocol
from sensewalk_edge.core.link.requests import Requests

_ANSWER_TIMEOUT_S = 1.0
_ATTEMPTS = 10
_CLOCK_EXCHANGES = 6
_REQUEST_ID = slice(protocol.ID_AT, protocol.BODY_AT)
_SMALLEST_CHUNK_BYTES = 64
_DATA_PREFIX = struct.Struct("<cII")  # the kind of message, the request's number, the offset
_RECONNECT_S = 20
_BACKPACK_RECONNECT_S = 180  # it may have kernels to compile


class NoFirmwareError(DeviceError):
    """The port opens, but sensewalk's firmware is not running behind it."""


class _Caller:
    """Stands for `Requests`, whose methods are declarations: calling one sends it."""

    def __init__(self, device: "Device") -> None:
        self._device = device

    def __getattr__(self, op: str) -> Callable[..., dict[str, Any]]:
        return partial(self._device.ask, getattr(Requests, op).__name__)


def _unseal_participants(sessions: list[dict[str, Any]]) -> None:
    """In place. Without the key, a participant is unknown."""
    for session in sessions:
        if isinstance(session["participant"], dict):
            try:
                session["participant"] = unseal_participant(session["participant"], private_keys())
            except MissingKeyError:
                session["participant"] = None


class Device:
    """Use it in a `with` block. Connecting also ties the device's clock to this computer's."""

    def __init__(self, link: Link, status: dict[str, Any] | None = None) -> None:
        self.link = link
        self.request = cast(Requests, _Caller(self))
        self.status = status or {}  # the last that it gave
        self.clock_uncertainty_ms = 0
        self._request_number = secrets.randbits(32)  # so that no request is taken for an earlier command's

    @property
    def name(self) -> str:
        return str(self.status.get("device", self.link.address))

    def __enter__(self) -> Self:
        self.link.open()
        try:
            self._greet()
        except BaseException:
            self.link.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.link.close()

    def _greet(self) -> None:
        try:
            self.refresh()
        except LinkLostError as error:
            raise NoFirmwareError(
                f"Nothing answers on {self.link.address}. If it is new, run `sensewalk flash`; "
                "otherwise switch it off and on."
            ) from error
        if self.status["protocol_version"] != protocol.PROTOCOL_VERSION:
            raise NoFirmwareError(f"{self.name} runs another version of the firmware. Run `sensewalk flash`.")
        self.tie_clock()

    def reconnect(self) -> None:
        """Wait for a device that has rebooted or dropped out of range."""
        deadline = time.monotonic() + (
            _BACKPACK_RECONNECT_S
            if self.status.get("kind") == "backpack"
            else _RECONNECT_S * self.link.patience
        )
        self.link.close()
        while True:
            self.link.heed_interrupt()
            time.sleep(0.4)
            try:
                self.__enter__()
                return
            except (LinkLostError, NoFirmwareError):
                if time.monotonic() > deadline:
                    raise

    def reboot(self) -> None:
        with contextlib.suppress(LinkLostError):  # it may be gone before its answer is
            self.request.reboot(maintenance=False)
        self.reconnect()

    def refresh(self) -> dict[str, Any]:
        self.status = self.request.status()
        del self.status["content"]
        if self.status["session"]:
            _unseal_participants([self.status["session"]])
        return self.status

    def tie_clock(self) -> None:
        """Of several exchanges the quickest pins the device's clock best: to half its round trip."""
        exchanges = []
        for _ in range(_CLOCK_EXCHANGES):
            asked_s, began_s = time.time(), time.perf_counter()
            tick = self.request.clock()["tick"]
            exchanges.append((time.perf_counter() - began_s, asked_s, tick))
        round_trip_s, asked_s, tick = min(exchanges)
        step_s = time.get_clock_info("time").resolution  # 16 ms on Windows before Python 3.13
        self.clock_uncertainty_ms = math.ceil(1000 * (round_trip_s / 2 + step_s)) + 1
        utc_ms = round(1000 * (asked_s + round_trip_s / 2))
        self.request.tie_clock(tick=tick, utc_ms=utc_ms, uncertainty_ms=self.clock_uncertainty_ms)

    def ask(self, op: str, /, content: bytes = b"", **fields: Any) -> dict[str, Any]:
        """Repeat a request until it is answered; the device carries it out once. `request` is this, typed."""
        request = self._request(op, fields, content)
        silences = 0
        while silences < _ATTEMPTS:
            self.link.heed_interrupt()
            self.link.send(request)
            silences += 1
            for message in self._answers(request):
                if message[:1] == protocol.WORKING:
                    silences = 0
                elif message[:1] == protocol.REPLY:
                    reply, content = protocol.parse_body(message)
                    return reply | {"content": content}
        raise self._silent()

    def sessions(self) -> list[dict[str, Any]]:
        listed: list[dict[str, Any]] = []
        while page := self.request.sessions(after=listed[-1]["name"] if listed else "")["sessions"]:
            listed += page
        _unseal_participants(listed)
        return listed

    def verify(self, session: str, sizes_bytes: list[int], sha256: str, log_sha256: str) -> bool:
        """The device compares its files' hash, and remembers the log's, for `erase` to check the copy by."""
        takes_both = "sealed_for" in self.status or log_sha256 != sha256  # 0.1.0 knows only the one
        receipt = {"log_sha256": log_sha256} if takes_both else {}
        reply = self.request.verify(session=session, sizes_bytes=sizes_bytes, sha256=sha256, **receipt)
        return reply["sha256"] == sha256

    def sha256(self, session: str, sizes_bytes: list[int]) -> str:
        return self.request.verify(session=session, sizes_bytes=sizes_bytes, sha256="")["sha256"]

    def discard(self, session: str, sizes_bytes: list[int]) -> None:
        """Erase a stopped session of which no copy is wanted."""
        sha256 = self.sha256(session, sizes_bytes)
        self.verify(session, sizes_bytes, sha256, sha256)
        self.request.erase(session=session, sha256=sha256)

    def read(self, session: str, file: int, offset: int, end: int) -> Iterator[bytes]:
        """A file's bytes, in order. The device sends many chunks at a time; a hole is asked for again."""
        chunk_bytes = protocol.MAX_CHUNK_BYTES
        fruitless = 0
        while offset < end:
            window_end = min(end, offset + self.link.window_bytes * chunk_bytes // protocol.MAX_CHUNK_BYTES)
            fields = {"session": session, "file": file, "offset": offset, "end": window_end}
            request = self._request("read", {**fields, "chunk_bytes": chunk_bytes})
            self.link.send(request)
            fruitless += 1
            for message in self._answers(request):
                if message[:1] != protocol.DATA:
                    break
                _, _, chunk_offset = _DATA_PREFIX.unpack_from(message)
                if chunk_offset > offset:
                    break
                if chunk_offset == offset:  # else a duplicate
                    fruitless = 0
                    offset += len(chunk := message[_DATA_PREFIX.size :])
                    yield chunk
                    if offset >= window_end:
                        break
            if fruitless >= 2 * _ATTEMPTS:
                raise self._silent()
            # On a bad link a short chunk is likelier to arrive whole.
            chunk_bytes = chunk_bytes * 2 if offset >= window_end else chunk_bytes // 2
            chunk_bytes = max(_SMALLEST_CHUNK_BYTES, min(chunk_bytes, protocol.MAX_CHUNK_BYTES))

    def _request(self, op: str, fields: dict[str, Any], content: bytes = b"") -> bytes:
        self.link.heed_interrupt()
        self._request_number = (self._request_number + 1) % 2**32
        request_id = struct.pack("<I", self._request_number)
        # Not escaped: MicroPython would turn an emoji's two \u escapes into invalid UTF-8.
        body = json.dumps({"op": op, **fields}, separators=(",", ":"), ensure_ascii=False)
        return protocol.REQUEST + request_id + body.encode(errors="replace") + b"\n" + content

    def _answers(self, request: bytes) -> Iterator[bytes]:
        """The messages that answer this request, until the link falls silent."""
        while message := self.link.receive(_ANSWER_TIMEOUT_S * self.link.patience):
            self.link.heed_interrupt()
            if message == request:  # a REPL's echo
                raise LinkLostError(f"{self.name} is at its REPL. Switch it off and on.")
            if message[_REQUEST_ID] != request[_REQUEST_ID]:
                continue
            if message[:1] == protocol.REFUSAL:
                raise DeviceError(f"{self.name} refuses: {protocol.parse_body(message)[0]['reason']}.")
            yield message

    def _silent(self) -> LinkLostError:
        return LinkLostError(
            f"{self.name} has stopped answering. Bring it closer or check the cable, and try again."
        )
