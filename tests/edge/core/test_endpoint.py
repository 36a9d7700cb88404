"""A device's handling of requests, under CPython, with whatever may arrive."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sensewalk_edge.core.inference.model_store import ModelStore
from sensewalk_edge.core.link import protocol
from sensewalk_edge.core.link.endpoint import Endpoint
from sensewalk_edge.core.link.ends import SerialEnd
from sensewalk_edge.core.link.service import Service
from sensewalk_edge.core.pipelines import load_pipeline
from sensewalk_edge.core.recording.recorder import Recorder
from sensewalk_edge.core.recording.store import Store
from sensewalk_edge.core.sealing.sealer import Sealer
from sensewalk_edge.core.sealing.x25519 import BASE_POINT


class Bench:
    """A recording device with no sensors, and the pipe to it."""

    def __init__(self, folder):
        model_store, store = (
            ModelStore(f"{folder}/models", load_pipeline),
            Store(f"{folder}/sessions", Sealer(BASE_POINT)),
        )
        self.recorder = Recorder(
            {"device": "bench", "study": "0"}, lambda: 0, [], store, model_store, lambda: None
        )
        self.endpoint = Endpoint(SerialEnd(self), Service(self.recorder))
        self.framing = protocol.SerialFraming(9999)

    def read(self):
        incoming, self.incoming = self.incoming, b""
        return incoming

    def write(self, content):
        self.answers += self.framing.feed(content)

    def is_ready(self):
        return True

    def send(self, message):
        self.incoming, self.answers = self.framing.encode(message), []
        while self.endpoint.poll():
            pass
        return self.answers


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    bench = Bench(tmp_path_factory.mktemp("device"))
    bench.recorder.start("P01", 0, 0)
    return bench


def test_an_answer_that_does_not_fit_the_heap_is_given_when_asked_again(tmp_path, monkeypatch):
    def no_room(content):
        raise MemoryError

    bench = Bench(tmp_path)
    request = protocol.message(protocol.REQUEST, b"same", {"op": "status"})
    with monkeypatch.context() as patch:
        patch.setattr(bench, "write", no_room)
        assert bench.send(request) == []
    (answer,) = bench.send(request)
    assert b'"bench"' in answer


VALUES = st.none() | st.integers() | st.text(max_size=5) | st.lists(st.integers(), max_size=2)
FIELDS = st.sampled_from(
    ["session", "file", "offset", "end", "chunk_bytes", "text", "kind", "sha256", "tick", "after"]
)
OPS = st.sampled_from(
    ["read", "verify", "erase", "mark", "tie_clock", "put_model", "sessions", "start", "nothing"]
)


@given(st.binary(min_size=4, max_size=4), st.binary(max_size=60), OPS, st.dictionaries(FIELDS, VALUES))
def test_no_request_however_malformed_stops_a_recording(recording, request_id, noise, op, fields):
    recording.send(noise)
    for number, body in enumerate([noise, json.dumps({"op": op, **fields}).encode() + b"\n"]):
        (answer,) = recording.send(protocol.REQUEST + bytes([number]) + request_id[1:] + body)
        assert answer[:1] in (protocol.REPLY, protocol.REFUSAL)
    assert recording.recorder.session


def test_a_request_cannot_reach_outside_the_sessions(recording):
    fields = {"op": "read", "session": "../study", "file": 0, "offset": 0, "end": 99, "chunk_bytes": 99}
    (answer,) = recording.send(protocol.message(protocol.REQUEST, b"path", fields))
    assert b"no such session" in answer


def test_a_repeated_request_is_answered_again_but_done_once(tmp_path):
    bench = Bench(tmp_path)
    fields = {"op": "start", "participant": "P01", "settling_s": 0, "baseline_s": 0}
    first, second = (bench.send(protocol.message(protocol.REQUEST, b"same", fields)) for _ in range(2))
    assert first == second and first[0][:1] == protocol.REPLY
    assert len(bench.recorder.store.sessions()) == 1


def test_a_session_that_failed_to_start_is_not_resumed_in_place_of_a_later_one(tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(5)

    recorder = Bench(tmp_path).recorder
    with monkeypatch.context() as patch, pytest.raises(OSError):
        patch.setattr(Store, "append", fail)
        recorder.start("P01", 0, 0)
    recorder.start("P02", 0, 0)
    recorder.stop("asked")
    rebooted = Bench(tmp_path).recorder
    rebooted.resume("power cut")
    assert rebooted.session is None
