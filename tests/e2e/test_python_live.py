"""Live audio from Python: by callback, by queue and under asyncio."""

import asyncio
import contextlib
import queue
import signal
import socket
import struct
import subprocess
import sys
import threading

import numpy as np
import pytest
import sparsefeat

from audio import SPEECH, samples_of
from programs import ROOT, Daemon, matrix
from wire import DESCRIPTION, FRAMES, message

SAMPLES = samples_of(SPEECH)
BOTH = {"model": "english-2", "stage": "mfcc,phones"}


@pytest.fixture(autouse=True)
def served(in_own_folder, daemon, monkeypatch):
    monkeypatch.setenv("SPARSEFEAT_SOCKET", daemon.socket)


def record(stream):
    """As a sound card does, from a thread of its own and in one buffer."""

    def callbacks():
        buffer = np.empty((160, 1), "i2")
        for at in range(0, len(SAMPLES), 160):
            part = buffer[: len(SAMPLES) - at]
            part[:, 0] = SAMPLES[at : at + 160]
            stream.push(part)
        stream.end()

    threading.Thread(target=callbacks).start()


def check(events):
    blocks = [event for event in events if isinstance(event, sparsefeat.Block)]
    assert np.array_equal(
        np.concatenate([b.frames for b in blocks]), matrix("extract", SPEECH, "--stage", "mfcc")
    )
    firsts = np.cumsum([0] + [len(block.frames) for block in blocks[:-1]])
    assert [(block.first, block.time) for block in blocks] == [(t, t / 100) for t in firsts]
    assert [e for e in events if isinstance(e, sparsefeat.Phone)] == list(sparsefeat.phones(SPEECH))


def test_pushed_audio():
    with sparsefeat.Stream(rate=16000, **BOTH) as stream:
        record(stream)
        check(list(stream.events()))


def test_a_queue_of_arrays():
    pieces = queue.Queue()
    for piece in [*np.array_split(SAMPLES, 9), None]:
        pieces.put(piece)
    check(list(sparsefeat.Stream(pieces, 16000, **BOTH).events()))


@pytest.mark.parametrize("audio", [{"rate": 16000}, {"raw": "s16le:16000:1"}, {}], ids=str)
def test_the_description_needs_no_audio(audio):
    with sparsefeat.Stream(**audio) as stream:
        assert stream.description.width == 512
    with pytest.raises(sparsefeat.Error, match="no model is named"):
        sparsefeat.Stream(model="absent", **audio).description


def test_a_default_timeout_does_not_end_a_pause():
    socket.setdefaulttimeout(0.01)
    try:
        stream = sparsefeat.Stream(rate=16000, **BOTH)
    finally:
        socket.setdefaulttimeout(None)
    threading.Timer(0.2, record, [stream]).start()
    check(list(stream.events()))


async def events_of(audio, **options):
    async with sparsefeat.AsyncStream(audio, 16000, **BOTH | options) as stream:
        assert stream.description.width == 13
        if audio is None:
            record(stream)
        return [event async for event in stream]


async def pieces(last=SAMPLES[9000:]):
    yield SAMPLES[:9000]
    await asyncio.sleep(0.01)
    yield last


def test_asyncio():
    check(asyncio.run(events_of(None)))
    check(asyncio.run(events_of(pieces())))
    with pytest.raises(sparsefeat.Error, match="no model is named"):
        asyncio.run(events_of(None, model="absent"))
    with pytest.raises(ValueError, match="the audio changed"):
        asyncio.run(events_of(pieces(SAMPLES / 32768)))


def test_asyncio_gives_the_daemons_reason_in_the_middle_of_bulk_audio():
    async def floats():
        yield np.r_[np.zeros(16000), np.nan, np.zeros(10**6)]

    with pytest.raises(sparsefeat.Error, match="NaN"):
        asyncio.run(events_of(floats()))


def test_sources_that_end_at_a_sentinel_or_in_a_short_tail():
    expected, data = sparsefeat.features(SPEECH), SAMPLES.tobytes()
    for chunks, end in [([data, "stop".upper()], "STOP"), ([data, bytearray()], b""), ([data], 0)]:
        source = iter(iter(chunks).__next__, end)
        assert np.array_equal(sparsefeat.features(source, raw="s16le:16000:1"), expected)
    stereo = np.stack([SAMPLES, SAMPLES])
    chunks = np.split(stereo, [320, len(SAMPLES) - 2], axis=1)
    assert np.array_equal(sparsefeat.features(chunks, 16000), expected)
    with pytest.raises(TypeError, match="None"):
        sparsefeat.features(None, 16000)


@pytest.mark.parametrize("answer, width", [("no", 23), (False, 23), ("yes", 24), (True, 24)])
def test_use_energy_takes_the_commands_words(answer, width):
    assert sparsefeat.features(SPEECH, stage="fbank", use_energy=answer).shape[1] == width


def test_a_source_that_is_cancelled_ends_the_stream():
    async def source():
        yield SAMPLES
        raise asyncio.CancelledError

    async def listen():
        async with sparsefeat.AsyncStream(source(), 16000) as stream:
            return [event async for event in stream]

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(listen())


def test_push_after_end_is_refused_before_and_after_the_last_frame():
    with sparsefeat.Stream(rate=16000, **BOTH) as stream:
        stream.push(SAMPLES)
        stream.end()
        with pytest.raises(ValueError, match="push after end"):
            stream.push(SAMPLES)
        check(list(stream.events()))
        with pytest.raises(ValueError, match="push after end"):
            stream.push(SAMPLES)

    async def listen():
        async with sparsefeat.AsyncStream(rate=16000, **BOTH) as stream:
            stream.push(SAMPLES)
            stream.end()
            with pytest.raises(ValueError, match="push after end"):
                stream.push(SAMPLES)
            return [event async for event in stream]

    check(asyncio.run(listen()))


def test_push_after_close_is_refused():
    async def left():
        async with sparsefeat.AsyncStream(rate=16000) as stream:
            return stream

    closed = sparsefeat.Stream(rate=16000)
    closed.close()
    for stream in [closed, asyncio.run(left())]:
        stream.end()
        with pytest.raises(ValueError, match="push after close"):
            stream.push(SAMPLES)
    with pytest.raises(sparsefeat.Error, match="closed"):
        closed.description


def test_closing_ends_reading_quietly():
    unread = sparsefeat.phones(SPEECH)
    unread.close()
    assert list(unread) == []
    for reader in [sparsefeat.Stream(rate=16000), sparsefeat.phones(queue.Queue(), 16000)]:
        threading.Timer(0.1, reader.close).start()
        assert list(reader) == [] and list(reader) == []


@contextlib.contextmanager
def interrupted_by(kind):
    """A signal handler raises `kind` while the body waits."""

    def handler(*_):
        raise kind

    previous = signal.signal(signal.SIGALRM, handler)
    try:
        with pytest.raises(kind):
            signal.setitimer(signal.ITIMER_REAL, 0.2)
            yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


@pytest.mark.parametrize("kind", [KeyboardInterrupt, TimeoutError])
def test_a_signal_handlers_exception_during_a_wait_loses_nothing(kind):
    with sparsefeat.Stream(rate=16000, **BOTH) as stream:
        events = stream.events()
        for reader in [stream, events]:
            with interrupted_by(kind):
                next(reader)
        record(stream)
        check(list(events))

    microphone = queue.Queue()
    phones = sparsefeat.phones(microphone, 16000)
    with interrupted_by(kind):
        next(phones)
    microphone.put(SAMPLES)
    microphone.put(None)
    assert list(phones) == list(sparsefeat.phones(SPEECH))


@pytest.mark.parametrize("kind", [KeyboardInterrupt, TimeoutError])
def test_one_in_the_middle_of_a_message_fails_every_later_read(kind):
    description = message(DESCRIPTION, struct.pack("<5I64s", 1, 16000, 400, 160, 0, b""))
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("slow")
        listener.listen()
        stream = sparsefeat.Stream(socket="slow")
        with listener.accept()[0] as peer:
            peer.sendall(description + message(FRAMES, bytes(12))[:-1])
            with interrupted_by(kind):
                next(stream)
    for reader in [stream, stream.events()]:
        with pytest.raises(sparsefeat.Error, match=f"incomplete, since {kind.__name__}"):
            next(reader)


def test_a_stream_that_failed_never_ends_quietly():
    stream = sparsefeat.Stream(SPEECH, model="absent")
    for _ in range(2):
        with pytest.raises(sparsefeat.Error, match="no model is named") as caught:
            list(stream)
        assert caught.value.code == 5


FORK = """
import asyncio, os, sys, numpy, sparsefeat

second = numpy.zeros(16000, "i2")

def fork(stream):
    stream.push(second)
    if os.fork() == 0:
        try:
            stream.push(second)
        except sparsefeat.Error:
            sys.exit(0)
        sys.exit(1)
    assert os.wait()[1] == 0
    stream.push(second)
    stream.end()

def bare():
    global stream
    stream = sparsefeat.Stream(rate=16000, stage="mfcc")
    fork(stream)
    return list(stream)

def in_a_block():
    with sparsefeat.Stream(rate=16000, stage="mfcc") as stream:
        fork(stream)
        return list(stream)

async def listen():
    async with sparsefeat.AsyncStream(rate=16000, stage="mfcc") as stream:
        await asyncio.sleep(0)
        fork(stream)
        return [block.frames async for block in stream]

print(*(sum(map(len, run())) for run in [bare, in_a_block, lambda: asyncio.run(listen())]))
"""


def test_a_forked_child_cannot_use_or_end_its_parents_stream():
    command = [sys.executable, "-c", FORK]
    said = subprocess.check_output(command, cwd=ROOT / "proto/python", timeout=60)
    assert said == b"198 198 198\n"


def test_asyncio_on_a_wav_file_is_one_stream_and_no_error():
    async def listen(path):
        async with sparsefeat.AsyncStream(socket=path, **BOTH) as stream:
            assert stream.description.width == 13
            stream.push(SPEECH.read_bytes())
            stream.end()
            return [event async for event in stream]

    with Daemon() as own:
        check(asyncio.run(listen(own.socket)))
        with pytest.raises(sparsefeat.Error, match="cannot reach"):
            asyncio.run(listen("absent"))
        status = own.status()
    assert status["streams_started"] == 1 and not any(status["errors"].values())
