"""Phones as they start. test_phones.py checks them against a plain search."""

import asyncio
import json
import struct
import subprocess
from contextlib import ExitStack

import numpy as np
import pytest
import sparsefeat

import reference
from audio import BOOK, samples_of, saved, wav
from onsets import agreement
from programs import DEFAULT_MODEL, SPARSEFEAT, Daemon, matrix, refusal, run, wait_until
from wire import AUDIO, DONE, END, ONSET, PHONE, RAW, Connection, message, start, whole_stream

MODEL = "english-2"
SENTENCE = next(BOOK.glob("*0880.wav"))
SAMPLES = samples_of(SENTENCE)


def rows(*arguments, **more):
    lines = run("phones", *arguments, **more).stdout.decode().splitlines()
    return [(*map(float, row[:-1]), row[-1]) for row in (line.split("\t") for line in lines)]


def onsets(*arguments, **more):
    return rows(*arguments, "--onsets", **more)


def test_onsets_agree_with_the_final_phones():
    told, final = zip(*((onsets(path), rows(path)) for path in BOOK.glob("*.wav")))
    assert np.concatenate(list(map(agreement, told, final))).mean() >= 0.93
    assert sum(map(len, told)) < 1.3 * sum(map(len, final))
    for starts in ([time for time, _ in found] for found in told):
        assert starts[0] == 0 and starts == sorted(set(starts))


@pytest.mark.parametrize(
    "delay, is_served", [(140, False), (140, True), (120, False)], ids=["own", "served", "sooner"]
)
def test_an_onset_is_out_within_the_delay(daemon, delay, is_served):
    """The audio is sent only as far as each onset's deadline, so a late one would never come."""
    options = ["--model", MODEL, "--max-delay", str(delay)] if delay < 140 else []
    options += ["--socket", daemon.socket] if is_served else []
    expected, sent = onsets(SENTENCE, *options), 0
    command = [SPARSEFEAT, "phones", "-", "--onsets", "--raw", "s16le:16000:1", *options]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(["timeout", "60", *command], **pipes) as process:
        for time, name in expected:
            deadline = round(16000 * time + 16 * delay)
            if deadline > len(SAMPLES):
                break
            process.stdin.write(SAMPLES[sent:deadline].tobytes())
            sent = deadline
            assert process.stdout.readline().decode() == f"{time:.7f}\t{name}\n"
        process.communicate()
    assert sent > 0.8 * len(SAMPLES)


def served(daemon, chunk, stage):
    """The onsets and the phones, from the bytes that docs/protocol.md gives."""
    audio, told, final = SAMPLES.tobytes(), [], []
    pieces = (message(AUDIO, audio[at : at + chunk]) for at in range(0, len(audio), chunk))
    with Connection(daemon.socket) as client:
        client.sendall(start(RAW, f"model={MODEL}", f"stage={stage}"))
        names = client.receive()[1][88:].decode().split("\0")
        client.sendall(b"".join(pieces) + message(END))
        while (reply := client.receive())[0] != DONE:
            kind, payload = reply
            if kind == ONSET:
                begins, index = struct.unpack("<dI", payload)
                told.append((begins, names[index]))
            else:
                assert kind == PHONE
                begins, ends, index, _ = struct.unpack("<ddIf", payload)
                final.append((begins, ends, names[index]))
    return told, final


def test_no_chunking_transport_or_other_stage_changes_onsets_or_phones(daemon):
    told, final = onsets(SENTENCE, "--model", MODEL), rows(SENTENCE, "--model", MODEL)
    for chunk in (7, 320, 10**6):
        assert served(daemon, chunk, "phones,onsets") == (told, final)
    assert served(daemon, 320, "onsets") == (told, [])
    assert served(daemon, 320, "phones") == ([], final)
    assert onsets(SENTENCE, "--model", MODEL, "--socket", daemon.socket) == told


def test_python_gives_onsets_in_every_way(daemon):
    assert list(sparsefeat.onsets(SAMPLES, 16000, socket=daemon.socket)) == onsets(SENTENCE)
    told = onsets(SENTENCE, "--model", MODEL)
    options = {"model": MODEL, "stage": "onsets,mfcc,phones", "socket": daemon.socket}
    with sparsefeat.Stream(SENTENCE, **options) as stream:
        frames = np.concatenate(list(stream))
    assert list(stream.onsets) == told
    assert [phone[:3] for phone in stream.phones] == rows(SENTENCE, "--model", MODEL)
    assert np.array_equal(frames, matrix("extract", SENTENCE, "--model", MODEL, "--stage", "mfcc"))

    def push_all(stream):
        for chunk in np.array_split(SAMPLES, 50):
            stream.push(chunk)
        stream.end()

    async def under_asyncio():
        async with sparsefeat.AsyncStream(rate=16000, **options) as stream:
            push_all(stream)
            return [event async for event in stream]

    with sparsefeat.Stream(rate=16000, **options) as stream:
        push_all(stream)
        pushed = list(stream.events())
    for events in (pushed, asyncio.run(under_asyncio())):
        assert [event for event in events if isinstance(event, sparsefeat.Onset)] == told


def test_the_last_frames_are_told_at_the_end():
    for stop in range(8000, 11000, 160):
        audio = wav(SAMPLES[:stop])
        assert onsets("-", stdin=audio)[-1][1] == rows("-", stdin=audio)[-1][2]


def test_audio_shorter_than_a_frame_has_no_onsets():
    assert onsets("-", stdin=wav(SAMPLES[:399])) == []
    assert [time for time, _ in onsets("-", stdin=wav(SAMPLES[:400]))] == [0]


def test_a_name_cannot_break_a_line():
    metadata, tensors = reference.read_model(DEFAULT_MODEL)
    del metadata["id"]
    metadata["phones"] = json.dumps([f"{name}\n" for name in json.loads(metadata["phones"])])
    model = reference.write_model("m", metadata, tensors)
    result = run("phones", SENTENCE, "--onsets", "--model", model, status=1)
    assert "control character" in result.stderr and result.stdout == b""


def test_newcomers_do_not_take_the_memory_of_a_stream_that_sends_no_frames():
    with Daemon("--memory-mib", 8) as daemon, ExitStack() as stack:
        live = stack.enter_context(Connection(daemon.socket))
        live.begin(RAW, f"model={MODEL}", "stage=onsets")
        live.sendall(message(AUDIO, bytes(6400)))
        wait_until(live.waiting)
        for _ in range(40):
            last = stack.enter_context(Connection(daemon.socket))
        assert "memory limit" in last.refusal(whole_stream(b"", RAW))[1]
        live.sendall(message(AUDIO, SAMPLES.tobytes()) + message(END))
        assert len(list(iter(lambda: live.receive()[0], DONE))) > 20


def test_what_cannot_be_done_is_explained(daemon):
    saved("a.tsv", "0\t1\tmine\n")
    for wrong, words in [
        ([BOOK], "one recording"),
        ([SENTENCE, SENTENCE], "one recording"),
        ([SENTENCE, "-o", "a.tsv"], "standard output"),
        ([SENTENCE, "-o", "folder/"], "standard output"),
        ([SENTENCE, "--format", "ctm"], "--format is for final phones"),
    ]:
        assert words in refusal("phones", "--onsets", *wrong, status=2)
    assert "no phone head" in refusal("phones", SENTENCE, "--onsets", "--model", "speech-1")
    said = refusal("extract", SENTENCE, "--stage", "mfcc,onsets", "-o", "a.npy", status=2)
    assert "'sparsefeat phones --onsets'" in said
    with pytest.raises(ValueError, match="onsets"):
        sparsefeat.features(SENTENCE, model=MODEL, stage="onsets", socket=daemon.socket)
