"""Runs the built programs. SPARSEFEAT_BUILD names the build folder, or SPARSEFEAT_PREFIX an
installation."""

import contextlib
import io
import json
import os
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = (ROOT / os.environ.get("SPARSEFEAT_BUILD", "build")).resolve()
PREFIX = os.environ.get("SPARSEFEAT_PREFIX")
SPARSEFEAT = Path(PREFIX, "bin/sparsefeat") if PREFIX else BUILD / "cli/sparsefeat"
SPARSEFEATD = Path(PREFIX, "bin/sparsefeatd") if PREFIX else BUILD / "daemon/sparsefeatd"
RIGGED = BUILD / "tests/e2e/sparsefeatd-rigged"
SPEECH_1 = ROOT / "model/bundled/speech-1.safetensors"
DEFAULT_MODEL = SPEECH_1.with_stem("english-2")
MPIRUN = (
    "mpirun -n 2 --allow-run-as-root --oversubscribe --bind-to none --mca pml ob1 "
    "--mca btl self,vader --mca oob_tcp_if_include lo"
).split()


def call(*command, **more):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, **more).stdout


def run(*arguments, status=0, stdin=b"", env=None, timeout=240, **more):
    """Runs sparsefeat and checks its exit status. The result's stderr is text."""
    result = subprocess.run(
        [SPARSEFEAT, *map(str, arguments)],
        input=stdin,
        capture_output=True,
        env={**os.environ, **(env or {})},
        timeout=timeout,
        **more,
    )
    result.stderr = result.stderr.decode(errors="replace")
    assert result.returncode == status, result.stderr
    return result


def refusal(*arguments, status=1, **more):
    """The message of a run that must fail and leave no new file behind."""
    before = set(Path().rglob("*"))
    result = run(*arguments, status=status, **more)
    assert set(Path().rglob("*")) == before
    return result.stderr


def matrix(*arguments, **more):
    return np.load(io.BytesIO(run(*arguments, "-o", "-", **more).stdout))


def under_mpi(*arguments, through=()):
    if not SPARSEFEAT.with_name("sparsefeat-mpi").exists():
        pytest.skip("built without MPI")
    env = {**os.environ, "ASAN_OPTIONS": "detect_leaks=0"}  # Open MPI keeps what it allocates
    return subprocess.run(
        [*MPIRUN, *through, SPARSEFEAT, "train", "--mpi", *map(str, arguments)],
        env=env,
        capture_output=True,
        text=True,
        timeout=120,
    )


def from_environment(variable):
    """The path in a variable; without it the test is skipped."""
    if not os.environ.get(variable):
        pytest.skip(f"{variable} is not set")
    return ROOT / os.environ[variable]


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)


def has_file_open(process):
    """Whether it has begun an output in this folder, which is unnamed or hidden until complete."""
    links = Path(f"/proc/{process.pid}/fd").iterdir()
    with contextlib.suppress(FileNotFoundError):  # a descriptor has just been closed
        names = [os.readlink(link) for link in links]
        return any(name.startswith((f"{Path.cwd()}/#", f"{Path.cwd()}/.")) for name in names)
    return False


class Daemon:
    """sparsefeatd on a socket of its own. On leaving, it must stop cleanly."""

    def __init__(self, *arguments, env=None, socket=None, command=(SPARSEFEATD,), until="serving"):
        """Waits until the log holds `until`."""
        self.folder = tempfile.TemporaryDirectory()
        self.socket = socket or f"{self.folder.name}/socket"
        self.log_path = Path(self.folder.name, "log")
        inherited = {name: value for name, value in os.environ.items() if name != "NOTIFY_SOCKET"}
        with self.log_path.open("w") as log:
            self.process = subprocess.Popen(
                [*command, "--socket", self.socket, *map(str, arguments)],
                stderr=log,
                env={**inherited, **(env or {})},
            )
        self.wait_for_log(until)

    def wait_for_log(self, text):
        wait_until(lambda: self.process.poll() is not None or text in self.log())
        assert text in self.log(), self.log()

    def status(self):
        return json.loads(run("status", "--socket", self.socket, "--format", "json").stdout)

    def is_listening(self):
        assert self.process.poll() is None, self.log()
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(self.socket) == 0

    def log(self):
        return self.log_path.read_text()

    @contextlib.contextmanager
    def paused(self):
        """Stops the process, so that one poll finds all that is sent meanwhile."""
        threads = list(Path(f"/proc/{self.process.pid}/task").glob("*/stat"))
        self.process.send_signal(signal.SIGSTOP)
        try:
            wait_until(lambda: all(path.read_text().split()[2] == "T" for path in threads))
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.process.terminate()
        try:
            assert self.process.wait(30) == 0, self.log()
        finally:
            self.process.kill()
            self.folder.cleanup()


class StillDaemon(Daemon):
    """The rigged daemon, whose clock stands still until the test moves it. However slow the machine
    is, its work takes no time and its deadlines do not pass."""

    def __init__(self, *arguments, env=None, command=(RIGGED,), **more):
        self.clock = Path("clock").resolve()
        self.clock.touch()
        env = {**(env or {}), "RIG_CLOCK": str(self.clock)}
        super().__init__(*arguments, env=env, command=command, **more)

    def advance(self, seconds):
        os.truncate(self.clock, self.clock.stat().st_size + round(1000 * seconds))

    def wait_for_audio(self, size):
        wait_until(lambda: self.status()["audio_bytes"] == size)
