"""The Python package, against the real daemon."""

import io
import itertools
import os
import pickle
import queue
import socket
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import sparsefeat
from audio import SPEECH, samples_of, saved, wav
from programs import ROOT, Daemon, matrix, wait_until
from reference import model_id, random_model, write_model

SAMPLES = samples_of(SPEECH)


@pytest.fixture(autouse=True)
def served(in_own_folder, daemon, monkeypatch):
    monkeypatch.setenv("SPARSEFEAT_SOCKET", daemon.socket)
    yield
    wait_until(lambda: not any("sparsefeat" in thread.name for thread in threading.enumerate()))


def test_every_kind_of_audio_gives_the_command_s_matrix():
    expected, data = matrix("extract", SPEECH), SPEECH.read_bytes()
    for audio in [SPEECH, str(SPEECH), data, io.BytesIO(data), [data[:7], b"", data[7:]]]:
        rows = sparsefeat.features(audio)
        assert rows.dtype == np.float32 and np.array_equal(rows, expected)
    for samples in [
        SAMPLES,
        SAMPLES.astype(">i2"),
        SAMPLES.astype("i4") << 16,
        SAMPLES / 32768,
        (SAMPLES / 32768).astype("f4"),
        np.repeat(SAMPLES, 2)[::2],
        np.array([SAMPLES, SAMPLES]).T,
        np.array_split(SAMPLES, 50) + [SAMPLES[:0]],
    ]:
        assert np.array_equal(sparsefeat.features(samples, 16000), expected)
    assert np.array_equal(sparsefeat.features(SAMPLES.tobytes(), raw="s16le:16000:1"), expected)


def test_options_reach_the_daemon():
    stereo = np.array([SAMPLES[::-1], SAMPLES]).T
    rows = sparsefeat.features(stereo, 16000.0, channel=1, stage="mfcc,features", form="signed")
    assert np.array_equal(rows, matrix("extract", SPEECH, "--stage=mfcc,features", "--form=signed"))


def test_a_speaker_s_statistics_and_a_pinned_model():
    model = random_model(cmvn="speaker")
    write_model(Path("own.safetensors"), *model)
    mfcc = sparsefeat.features(SPEECH, stage="mfcc").astype(float)
    stats = np.array([[*mfcc.sum(0), len(mfcc)], [*(mfcc**2).sum(0), 0]])
    with Daemon("--model", "own.safetensors") as own:
        rows = sparsefeat.features(
            SPEECH, socket=own.socket, model_id=model_id(*model), cmvn_stats=stats
        )
    expected = matrix("extract", SPEECH, "--model", "own.safetensors")
    np.testing.assert_allclose(rows, expected, atol=1e-5)


def test_audio_without_a_whole_frame_keeps_its_width():
    for audio in [SAMPLES[:100], SAMPLES[:0], []]:
        assert sparsefeat.features(audio, 16000, stage="deltas").shape == (0, 39)


def test_far_more_audio_than_the_socket_holds():
    assert len(sparsefeat.features(np.resize(SAMPLES, 60 * 16000), 16000)) == 5998


def test_frames_come_while_the_source_waits():
    microphone = queue.Queue()
    microphone.put(SAMPLES[:400].tobytes())
    stream = sparsefeat.Stream(iter(microphone.get, None), raw="s16le:16000:1", stage="mfcc")
    found = stream.description
    assert (found.width, found.rate, found.frame_shift, found.look_ahead) == (13, 16000, 160, 0)
    for index, row in enumerate(matrix("extract", SPEECH, "--stage", "mfcc")[:20]):
        assert np.array_equal(next(stream), [row])
        microphone.put(SAMPLES[400 + 160 * index :][:160].tobytes())
    microphone.put(None)
    assert len(np.vstack(list(stream))) == 1 and list(stream) == []


def test_an_endless_stream_can_be_left():
    descriptors = len(os.listdir("/proc/self/fd"))
    with sparsefeat.Stream(itertools.repeat(SAMPLES), 16000, stage="mfcc") as stream:
        assert next(stream).shape[1] == 13
    for block in sparsefeat.Stream(itertools.repeat(SAMPLES), 16000, stage="mfcc"):
        break
    assert len(os.listdir("/proc/self/fd")) <= descriptors


def test_a_program_can_end_while_its_input_waits():
    program = "import sparsefeat, sys; next(sparsefeat.Stream(sys.stdin.buffer, stage='mfcc'))"
    with subprocess.Popen(
        [sys.executable, "-c", program], stdin=subprocess.PIPE, cwd=ROOT / "proto/python"
    ) as process:
        process.stdin.write(SPEECH.read_bytes()[:2000])
        process.stdin.flush()
        assert process.wait(60) == 0


@pytest.mark.parametrize(
    "audio, options, code, cause",
    [
        (SPEECH, {"stage": "plp"}, 2, "plp"),
        (SPEECH, {"model": "absent"}, 5, "absent"),
        (b"no audio here" * 200000, {}, 3, "not audio"),
        (wav(SAMPLES, 8000), {"strict_rate": True}, 3, "8000 Hz"),
        (SPEECH, {"socket": "absent"}, 0, "absent: cannot reach"),
    ],
    ids=range(5),
)
def test_refusals_become_exceptions(audio, options, code, cause):
    with pytest.raises(sparsefeat.Error, match=cause) as caught:
        sparsefeat.features(audio, **options)
    assert pickle.loads(pickle.dumps(caught.value)).code == code


@pytest.mark.parametrize(
    "audio, rate, kind, cause",
    [
        ("absent.wav", None, FileNotFoundError, "absent.wav"),
        (SAMPLES, None, ValueError, "needs its rate"),
        (SPEECH, 16000, ValueError, "rate is for arrays"),
        (SAMPLES.astype("i8"), 16000, TypeError, "int64"),
        (SAMPLES.tolist(), 16000, TypeError, "not int"),
        (SAMPLES[None, None], 16000, ValueError, "samples, channels"),
        ([SAMPLES, SAMPLES / 32768], 16000, ValueError, "changed from s16le"),
        ((SAMPLES[: 1 // n] for n in [1, 0]), 16000, ZeroDivisionError, "zero"),
    ],
    ids=range(8),
)
def test_a_fault_in_the_source_is_raised_to_the_caller(audio, rate, kind, cause):
    with pytest.raises(kind, match=cause):
        sparsefeat.features(audio, rate)


def test_warnings():
    with pytest.warns(sparsefeat.AudioWarning, match="8000 Hz"):
        sparsefeat.features(SAMPLES, 8000)
    with pytest.warns(sparsefeat.AudioWarning):
        assert len(sparsefeat.features(saved("cut.wav", wav(SAMPLES)[:8044]))) == 23


@pytest.mark.parametrize("answer, cause", [(b"", "lost"), (b"HTTP/1.1 400", "not from")])
def test_a_peer_that_hangs_up_or_is_something_else(answer, cause):
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("other")
        listener.listen()
        stream = sparsefeat.Stream(SPEECH, socket="other")
        with listener.accept()[0] as peer:
            peer.sendall(answer)
        with pytest.raises(sparsefeat.Error, match=cause):
            next(stream)
