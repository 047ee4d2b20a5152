"""`sparsefeat stream`, against the real daemon."""

import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from audio import SPEECH, samples_of
from programs import SPARSEFEAT, Daemon, matrix, refusal, run


@pytest.mark.parametrize("kernel", ["", "plain"], ids=["fastest", "plain"])
def test_same_bytes_as_extract_for_any_chunks_and_many_clients(kernel):
    env = {"SPARSEFEAT_KERNEL": kernel}
    common = [SPEECH, "--stage", "features,deltas", "-o", "-"]
    with Daemon(env=env) as daemon, ThreadPoolExecutor(8) as pool:
        results = pool.map(
            lambda size: run("stream", "--socket", daemon.socket, "--chunk-bytes", size, *common),
            [1, 2, 3, 319, 320, 641, 4097, 10**6],
        )
        assert {result.stdout for result in results} == {run("extract", *common, env=env).stdout}


def live(daemon, *arguments):
    """A stream that has been given one second of speech, and has answered."""
    process = subprocess.Popen(
        [
            SPARSEFEAT,
            "stream",
            "--socket",
            daemon.socket,
            "--raw",
            "s16le:16000:1",
            "-",
            "-o",
            "-",
            "--format",
            "raw",
            *arguments,
        ],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )
    process.stdin.write(samples_of(SPEECH)[:16000].tobytes())
    process.stdin.flush()
    return process, process.stdout.read((98 - 9) * 2048)


def test_live_frames_come_at_once_and_ctrl_c_flushes_the_rest(daemon):
    process, early = live(daemon)
    with process:
        process.send_signal(signal.SIGINT)
        rows = np.frombuffer(early + process.stdout.read(), "<f4").reshape(-1, 512)
        assert process.wait() == 0
    assert len(rows) == 98 and np.array_equal(rows[:89], matrix("extract", SPEECH)[:89])


def test_a_daemon_that_dies_fails_the_stream():
    daemon = Daemon()
    process, _ = live(daemon)
    with process, daemon.folder:
        daemon.process.kill()
        daemon.process.wait()
        assert process.wait(30) == 1
        assert b"before the stream was complete" in process.stderr.read()


def test_no_daemon():
    said = refusal("stream", "--socket", "nobody.sock", SPEECH, "-o", "out.npy")
    assert "nobody.sock: no daemon" in said


def test_socket_from_the_environment(daemon):
    assert len(matrix("stream", SPEECH, env={"SPARSEFEAT_SOCKET": daemon.socket})) == 108
