"""Framing, sealing and packing, with seeded arbitrary input."""

import hmac
import struct
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sensewalk.formats.log.samples import unpack_samples
from sensewalk_edge.core import log
from sensewalk_edge.core.link import protocol, secure
from sensewalk_edge.core.recording.packing import SampleBlock
from support.boards import on_boards

FRAMINGS = [protocol.SerialFraming, protocol.RadioFraming]
KEY = bytes(range(16))


@pytest.mark.parametrize("framing", FRAMINGS)
@given(st.binary(max_size=300), st.lists(st.binary(min_size=1, max_size=300), max_size=5), st.integers(1, 50))
def test_frames_arrive_whole_after_any_noise_and_in_any_pieces(framing, noise, frames, piece_bytes):
    parser = framing(1000)
    parser.feed(noise)
    parser.feed(framing.delimiter)
    stream = b"".join(map(parser.encode, frames))
    pieces = [stream[at : at + piece_bytes] for at in range(0, len(stream), piece_bytes)]
    assert [frame for piece in pieces for frame in parser.feed(piece)] == frames


@pytest.mark.parametrize("length", [1, 191, 192, 193, 1201, 1920])
def test_a_line_sent_in_pieces_is_the_same_line(length):
    framing, frame = protocol.SerialFraming(0), np.random.default_rng(length).bytes(length)
    pieces = list(framing.pieces(frame))
    assert b"".join(pieces) == framing.encode(frame) and max(map(len, pieces)) < 300


def test_a_serial_frame_never_holds_a_control_key():
    assert not set(protocol.SerialFraming(0).encode(bytes(range(256)))) & set(range(1, 6))


@pytest.mark.parametrize("framing", FRAMINGS)
def test_an_endless_frame_takes_no_more_memory_than_the_limit(framing):
    parser = framing(1000)
    tracemalloc.start()
    for _ in range(5000):
        parser.feed(b"x" * 200)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < 20_000


def handshake(device_key=KEY):
    device, answer = secure.answer_hello(device_key, secure.HELLO + bytes(secure.NONCE_BYTES))
    return secure.accept_answer(KEY, answer), device


@given(st.binary(max_size=64), st.binary(max_size=200))
def test_our_hmac_is_the_standard_one(key, content):
    assert secure.Hmac(key).tag(content) == hmac.digest(key, content, "sha256")[:16]


@given(st.binary(min_size=1, max_size=100), st.integers(0, 999), st.binary(max_size=80))
def test_only_an_untouched_frame_opens_and_only_once(message, bit, noise):
    host, device = handshake()
    frame = host.seal(message)
    flipped = bytearray(frame)
    flipped[bit // 8 % len(frame)] ^= 1 << bit % 8
    assert [device.open(each) for each in (bytes(flipped), frame[:-1], noise)] == [None] * 3
    assert host.open(frame) is None  # reflected
    assert handshake()[1].open(frame) is None  # on a later connection, even after the same hello
    assert [device.open(frame), device.open(frame)] == [message, None]
    assert host.seal(message)[5:21] != frame[5:21]


def test_a_device_with_another_key_is_found_out():
    assert handshake(bytes(16))[0] is None


def round_trip(samples):
    count, channels = samples.shape
    block = SampleBlock(0, channels, 256)
    block.add(7, samples.ravel(), count)
    payload = block.take_payload()
    return unpack_samples(payload[struct.calcsize(log.SAMPLES_PREFIX) :], count, channels)


@given(
    st.integers(0, 2**32 - 1),
    st.integers(1, 256),
    st.integers(1, 3),
    st.sampled_from([0, 1, 30, 3000, 99_000]),
)
def test_packing_is_lossless(seed, count, channels, spread):
    random = np.random.default_rng(seed)
    walk = np.cumsum(random.standard_cauchy((count, channels)) * spread, axis=0) + 30_000
    samples = walk.clip(0, 65535).astype(np.uint16)
    assert np.array_equal(round_trip(samples), samples)


def test_packing_holds_on_32_bits_at_full_scale():
    extremes = np.zeros((256, 3), np.uint16)
    extremes[::2, 0] = extremes[100, 1] = 65535
    extremes[:, 2] = np.random.default_rng(0).integers(0, 65536, 256)
    with on_boards():
        assert np.array_equal(round_trip(extremes), extremes)
