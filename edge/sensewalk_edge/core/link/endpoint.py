# Runs one link's requests a step at a time, so that recording never waits for the host.
import struct

from sensewalk_edge.core.errors import SensewalkError
from sensewalk_edge.core.link import protocol

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from sensewalk_edge.core.link.ends import RadioEnd, SerialEnd
    from sensewalk_edge.core.link.service import Service


class Endpoint:
    """A new request ends the one before it. A repeated one is answered again, but not carried out again."""

    def __init__(self, end: "SerialEnd | RadioEnd", service: "Service") -> None:
        self._end = end
        self._service = service
        self._request_id = b""
        self._job: Iterator[bytes | None] | None = None
        self._answer = b""

    def poll(self) -> bool:
        """Do a little work, and say whether more can be done at once. With none, it allocates nothing."""
        if received := self._end.pipe.read():
            self._take(received)
        if not (self._job and self._end.pipe.is_ready()):
            return False
        self._advance(self._job)
        return True

    def _take(self, received: bytes) -> None:
        for message in self._end.messages(received):
            if message[:1] != protocol.REQUEST or len(message) < protocol.BODY_AT:
                continue
            request_id = message[protocol.ID_AT : protocol.BODY_AT]
            if request_id != self._request_id:
                self._request_id = request_id
                self._job = self._run(request_id, message)
            elif self._end.pipe.is_ready():
                self._send(protocol.WORKING + request_id if self._job else self._answer)

    def _advance(self, job: "Iterator[bytes | None]") -> None:
        step = next(job)
        if step:
            if step[:1] != protocol.DATA:  # first, so that a repeat is answered even if sending fails
                self._job, self._answer = None, step
            self._send(step)

    def _send(self, message: bytes) -> None:
        try:
            self._end.send(message)
        except MemoryError:  # the host asks again, whereas a restart would leave a gap in the recording
            pass

    def _run(self, request_id: bytes, message: bytes) -> "Iterator[bytes | None]":
        try:
            request, content = protocol.parse_body(message)
            for step in self._service.steps(request, content):
                if isinstance(step, dict):
                    content = step.pop("content", b"")
                    yield protocol.message(protocol.REPLY, request_id, step, content)
                elif isinstance(step, tuple):
                    yield protocol.DATA + request_id + struct.pack("<I", step[0]) + step[1]
                else:
                    yield None
        except Exception as error:  # no request, however malformed, may stop a recording
            reason = str(error) if isinstance(error, SensewalkError) else "it failed with " + repr(error)
            yield protocol.message(protocol.REFUSAL, request_id, {"reason": reason[:200]})
