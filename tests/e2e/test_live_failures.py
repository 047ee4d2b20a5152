"""Live audio cannot be replayed, so what was computed from it outlives a failure or a signal."""

import fcntl
import io
import os
import pty
import resource
import signal
import struct
import subprocess
import termios
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import reference
from audio import SPEECH, samples_of, saved, wav
from programs import ROOT, SPARSEFEAT, Daemon, matrix, run, wait_until
from tables import read_ark, read_htk, read_scp

RAW = ["--raw", "s16le:16000:1"]
AUDIO = samples_of(SPEECH)[:16000].tobytes()

# What --output is given, the file that it would replace, and the rows that are kept beside that.
OUTPUTS = {
    "a.npy": ("a.npy", lambda: np.load("a.partial.npy")),
    "a": ("a", lambda: np.load("a.partial")),
    "a.htk": ("a.htk", lambda: read_htk("a.partial.htk")[0]),
    "a.csv": ("a.csv", lambda: np.loadtxt("a.partial.csv", "f", delimiter=",")),
    "a.f32": ("a.f32", lambda: np.fromfile("a.partial.f32", "<f4").reshape(-1, 512)),
    "ark,t:a.ark": ("a.ark", lambda: read_ark(Path("a.partial.ark").read_bytes())["stdin"]),
    "ark,scp:a.ark,a.scp": ("a.scp", lambda: read_scp("a.partial.scp")["stdin"]),
}
FOLDER = {"out/": ("out/stdin.npy", lambda: np.load("out/stdin.partial.npy"))}


@cache
def all_rows():
    return matrix("extract", "-", *RAW, stdin=AUDIO)


def unread(pipe):
    return struct.unpack("i", fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)))[0]


@contextmanager
def listening(*arguments, stderr=subprocess.PIPE, fifo=None):
    """The command, once it has read a second of speech from a pipe that stays open."""
    with subprocess.Popen(
        [SPARSEFEAT, *map(str, arguments), fifo or "-", *RAW],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=stderr,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
    ) as process:
        try:
            with open(fifo, "wb") if fifo else process.stdin as pipe:
                pipe.write(AUDIO)
                pipe.flush()
                wait_until(lambda: unread(pipe) == 0)
                yield process
        finally:
            process.kill()


def signalled(number, *arguments, **more):
    """Standard output and standard error."""
    with listening(*arguments, **more) as process:
        process.send_signal(number)
        written = process.stdout.read()
        assert process.wait(30) == (0 if number == signal.SIGINT else -number)
        return written, process.stderr and process.stderr.read().decode()


def assert_first_rows(rows):
    """The last nine rows of AUDIO depend on what follows it."""
    assert len(rows) > 0 and np.array_equal(rows[:89], all_rows()[: min(len(rows), 89)])


@pytest.mark.parametrize("output", OUTPUTS | FOLDER)
def test_sigterm_keeps_every_row_beside_the_old_output(output):
    name, kept = (OUTPUTS | FOLDER)[output]
    old = saved(name, "whole")
    said = signalled(signal.SIGTERM, "extract", "-o", output)[1]
    assert old.read_text() == "whole" and np.array_equal(kept(), all_rows())
    assert f"{old.stem}.partial{old.suffix}\n" in said and "interrupted" in said


@pytest.mark.parametrize("output", OUTPUTS)
def test_a_full_disk_keeps_the_rows_that_fit(output):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_001, 500_001))

    arguments = ["extract", "-", *RAW, "-o", output]
    said = run(*arguments, stdin=AUDIO * 4, status=1, preexec_fn=limit_files).stderr
    assert "cannot write" in said and not Path(OUTPUTS[output][0]).exists()
    assert_first_rows(OUTPUTS[output][1]())


@pytest.mark.parametrize("command", ["extract", "stream"])
@pytest.mark.parametrize("output", ["a.npy", "ark,scp:a.ark,a.scp", "-"])
def test_a_late_fault_in_the_audio_keeps_the_rows_before_it(daemon, command, output):
    samples = np.tile(np.frombuffer(AUDIO, "<i2") / 32768, 4).astype("<f4")
    samples[-1] = np.nan
    arguments = [command, "-", "--raw", "f32le:16000:1", "-o", output]
    result = run(
        *arguments, stdin=samples.tobytes(), status=1, env={"SPARSEFEAT_SOCKET": daemon.socket}
    )
    assert "what was computed" in result.stderr and "standard input: " in result.stderr
    assert_first_rows(np.load(io.BytesIO(result.stdout)) if output == "-" else OUTPUTS[output][1]())


def test_rows_that_cannot_be_held_any_longer_still_reach_standard_output():
    result = run("extract", "-", *RAW, "-o", "-", stdin=AUDIO * 45, status=1, env={"TMPDIR": "no"})
    rows = np.load(io.BytesIO(result.stdout))
    assert "no: cannot hold" in result.stderr and len(result.stdout) == 128 + rows.nbytes > 8 << 20
    assert_first_rows(rows)


@pytest.mark.parametrize("name", ["a.tsv", "a.phn", "a.TextGrid", "a.ctm", "a.jsonl", "out/"])
def test_sigterm_keeps_every_phone(name):
    run("phones", "-", *RAW, "-o", name, stdin=AUDIO)
    old = Path("out/stdin.phn" if name == "out/" else name)
    whole = old.read_bytes()
    saved(old, whole * 2)
    signalled(signal.SIGTERM, "phones", "-o", name)
    assert old.with_suffix(f".partial{old.suffix}").read_bytes() == whole
    assert old.read_bytes() == whole * 2


def test_sigterm_keeps_the_segments_that_have_been_classified():
    released = ROOT / "tests/data/released"
    heard = "0.0 0.3 V\n0.3 0.6 C\n"
    with Daemon("--model", released / "normalised.safetensors") as daemon:
        common = ["classify", "--classifier", released / "linear.safetensors"]
        common += ["--socket", daemon.socket, "--labels"]
        whole = run(*common, saved("heard.lab", heard), "-", *RAW, stdin=AUDIO).stdout
        signalled(signal.SIGTERM, *common, saved("all.lab", f"{heard}0.6 9.0 V\n"), "-o", "a.tsv")
    assert Path("a.partial.tsv").read_bytes() == whole and whole.count(b"\n") == 2


def test_each_failure_has_a_file_of_its_own(daemon):
    os.mkfifo("microphone")
    first = saved("a.partial.npy", "first")
    arguments = ["stream", "--socket", daemon.socket, "-o", "a.npy"]
    assert "a.partial-2.npy" in signalled(signal.SIGTERM, *arguments, fifo="microphone")[1]
    assert first.read_text() == "first" and np.array_equal(np.load("a.partial-2.npy"), all_rows())
    assert not Path("a.npy").exists()


@pytest.mark.parametrize("open_pair", [pty.openpty, os.pipe])
def test_a_closed_terminal_needs_no_standard_error(open_pair):
    far_end, stderr = open_pair()
    os.close(far_end)
    with listening("extract", "-o", "ark,scp:a.ark,a.scp", stderr=stderr) as process:
        os.close(stderr)
        process.send_signal(signal.SIGHUP)
        assert process.wait(30) < 0
    assert np.array_equal(read_scp("a.partial.scp")["stdin"], all_rows())


def test_a_signal_that_kills_the_recorder_too_is_no_clean_ending():
    old = saved("a.npy", "whole")
    with listening("extract", "-o", old) as process:
        process.send_signal(signal.SIGSTOP)
        os.waitpid(process.pid, os.WUNTRACED)
        process.stdin.close()
        process.send_signal(signal.SIGTERM)
        process.send_signal(signal.SIGCONT)
        assert process.wait(30) == -signal.SIGTERM
    assert old.read_text() == "whole" and np.array_equal(np.load("a.partial.npy"), all_rows())


def test_sigterm_keeps_rows_that_wait_for_the_end_of_the_audio():
    metadata, tensors = reference.random_model(2)
    tensors.pop("cmvn.mean", None)
    reference.write_model("m", {**metadata, "cmvn": "utterance"}, tensors)
    written, said = signalled(signal.SIGTERM, "extract", "--model", "m", "-o", "-")
    whole = matrix("extract", "-", *RAW, "--model", "m", stdin=AUDIO)
    assert np.array_equal(np.load(io.BytesIO(written)), whole) and "standard output" in said


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_daemon_leaves_the_rows_that_it_sent(number):
    daemon = Daemon("--drain-seconds", 0)
    with daemon.folder, daemon.process:
        try:
            with listening("stream", "--socket", daemon.socket, "-o", "a.npy") as process:
                wait_until(lambda: daemon.status()["frames"] == 89)
                daemon.process.send_signal(number)
                assert process.wait(30) == 1 and b"a.partial.npy" in process.stderr.read()
        finally:
            daemon.process.kill()
    assert np.array_equal(np.load("a.partial.npy"), all_rows()[:89])


def test_ctrl_c_only_ends_the_audio():
    old = saved("a.npy", "old")
    assert signalled(signal.SIGINT, "extract", "-o", old)[1] == ""
    assert os.listdir() == ["a.npy"] and np.array_equal(np.load(old), all_rows())


def test_a_file_can_be_read_again_and_so_leaves_nothing():
    samples = np.tile(np.frombuffer(AUDIO, "<i2") / 32768, 4).astype("<f4")
    samples[-1] = np.nan
    run("extract", saved("a.wav", wav(samples)), "-o", "a.npy", status=1)
    assert os.listdir() == ["a.wav"]
