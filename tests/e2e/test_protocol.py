"""The daemon's bytes, against docs/protocol.md."""

import os
import socket
import struct

import numpy as np
import pytest

import reference
from audio import SPEECH, samples_of, sweep, wav
from layers import add_layer
from programs import DEFAULT_MODEL, Daemon, matrix
from wire import (
    AUDIO,
    DESCRIPTION,
    END,
    FRAMES,
    RAW,
    RELOAD,
    STATUS,
    WARNING,
    Connection,
    Refused,
    message,
    start,
    whole_stream,
)


def test_streams_follow_each_other_on_one_connection(daemon):
    with Connection(daemon.socket) as client:
        for stage in ["features", "mfcc", "deltas"]:
            rows = client.exchange(whole_stream(SPEECH.read_bytes(), f"stage={stage}"))
            assert np.array_equal(rows, matrix("extract", SPEECH, "--stage", stage))


def test_requests_may_be_sent_ahead_and_the_socket_half_closed(daemon):
    with Connection(daemon.socket) as client:
        client.sendall(3 * whole_stream(bytes(1120), RAW))
        client.shutdown(socket.SHUT_WR)
        assert [len(client.collect()) for _ in range(3)] == [2, 2, 2]
        assert client.recv(1) == b""


def test_description_and_first_frame(daemon):
    model_id = reference.read_model(DEFAULT_MODEL)[0]["id"].encode()
    with Connection(daemon.socket) as client:
        client.sendall(start(RAW))
        assert client.receive() == (
            DESCRIPTION,
            struct.pack("<5I", 512, 16000, 400, 160, 90000) + model_id,
        )
        client.sendall(message(AUDIO, samples_of(SPEECH)[: 400 + 9 * 160].tobytes()))
        kind, payload = client.receive()
        assert (kind, payload[:8], len(payload)) == (FRAMES, bytes(8), 8 + 2048)


def test_resampling_is_described_and_warned_of(daemon):
    with Connection(daemon.socket) as client:
        client.sendall(start() + message(AUDIO, wav(sweep(8000), 8000)[:44]))
        first, second, warning = (client.receive() for _ in range(3))
    assert (first[0], second[0], warning[0]) == (DESCRIPTION, DESCRIPTION, WARNING)
    assert 150000 < struct.unpack_from("<I", second[1], 16)[0] < 250000
    assert struct.unpack_from("<I", warning[1])[0] == 101


@pytest.mark.parametrize(
    "requests, code, text",
    [
        (SPEECH.read_bytes(), 1, "not a sparsefeat message"),
        (message(1, version=2), 1, "version 2"),
        (message(77), 1, "type 77"),
        (message(AUDIO, b"ab"), 1, "AUDIO before START"),
        (message(END), 1, "END before START"),
        (start() + start(), 1, "middle of a stream"),
        (start(RAW) + message(END, b"x"), 1, "no payload"),
        (message(1, b"stage=mfcc"), 1, "zero byte"),
        (start(RAW) + message(STATUS), 1, "STATUS in the middle"),
        (message(RELOAD, b"/etc"), 1, "RELOAD takes no payload"),
        (start("model-id=abc"), 2, "8 to 64 hexadecimal digits"),
        (start("model=nobody"), 5, "no model is named 'nobody'; serving english-2"),
        (start("colour=red"), 2, "unknown option 'colour'"),
        (start("stage=plp"), 2, "plp"),
        (start("raw=s16le"), 2, "ENCODING:RATE:CHANNELS"),
        (start("cmvn-stats=[[1]]"), 2, "cmvn-stats"),
        (whole_stream(b"fLaC" + bytes(40)), 3, "FLAC"),
        (start("raw=s16le:1:1"), 4, "sample rate"),
        (start("x" * 20000), 4, "size limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_error_ends_only_the_connection_at_fault(daemon, requests, code, text):
    with Connection(daemon.socket) as bystander, Connection(daemon.socket) as client:
        bystander.sendall(start(RAW) + message(AUDIO, bytes(500)))
        with pytest.raises(Refused, match=text) as refused:
            client.exchange(requests)
        assert refused.value.code == code
        with pytest.raises((EOFError, ConnectionResetError)):
            client.receive()
        assert len(bystander.exchange(message(AUDIO, bytes(620)) + message(END))) == 2


def test_a_model_that_overflows_gives_an_error_and_no_frames():
    metadata, tensors = reference.random_model()
    add_layer(metadata, tensors, "sparse-code", 24, 8)
    tensors["layer1.fista"] = np.array([0, 1e9, 9])
    with Daemon("--model", reference.write_model("m", metadata, tensors)) as daemon:
        with Connection(daemon.socket) as client:
            said = client.refusal(whole_stream(SPEECH.read_bytes()))
        assert said == (5, "layer 1 of the model overflows on this input")
        assert daemon.status()["frames"] == 0


def test_a_stream_without_end_is_not_called_done(daemon):
    with Connection(daemon.socket) as client:
        client.sendall(start(RAW) + message(AUDIO, bytes(8000)))
        client.shutdown(socket.SHUT_WR)
        with pytest.raises(Refused, match="before END"):
            client.collect()


def test_back_pressure_stops_a_client_that_does_not_read(daemon):
    with Connection(daemon.socket) as client, Connection(daemon.socket) as other:
        client.sendall(start(RAW))
        client.settimeout(1)
        with pytest.raises(TimeoutError):
            client.sendall(100 * message(AUDIO, bytes(32000)))
        assert len(other.exchange(whole_stream(SPEECH.read_bytes()))) == 108


def test_a_stop_tells_clients_and_removes_the_socket():
    with Daemon() as daemon, Connection(daemon.socket) as client:
        client.exchange(whole_stream(b"", RAW))
        daemon.process.terminate()
        with pytest.raises(Refused, match="stopping"):
            client.receive()
        daemon.process.wait(30)
        assert not os.path.exists(daemon.socket)
