"""The daemon's life: its socket, its settings, what it tells systemd, and how it stops."""

import os
import re
import signal
import socket
import stat
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from audio import SPEECH, saved
from programs import SPEECH_1, RIGGED, ROOT, SPARSEFEATD, Daemon, matrix, run, wait_until
from wire import AUDIO, END, RAW, RELOAD, STATUS, Connection, message, whole_stream

TWO_FRAMES = message(AUDIO, bytes(1120))


def failure(*arguments, status=1):
    result = subprocess.run([SPARSEFEATD, *arguments], capture_output=True, text=True, timeout=60)
    assert result.returncode == status, result.stderr
    return result.stderr


class Manager(socket.socket):
    """The socket on which a service manager hears from the daemon."""

    def __init__(self):
        super().__init__(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.name = f"sparsefeat-test-{os.urandom(8).hex()}"
        self.bind(f"\0{self.name}")
        self.env = {"NOTIFY_SOCKET": f"@{self.name}", "WATCHDOG_USEC": "400000"}

    def hear(self, line):
        """Waits for the line, and gives all that were heard up to it."""
        self.settimeout(30)
        deadline, lines = time.monotonic() + 30, []
        while line not in lines:
            assert time.monotonic() < deadline, f"no {line}"
            lines += self.recv(4096).decode().splitlines()
        return lines

    def heard(self):
        """The lines that are waiting."""
        self.setblocking(False)
        lines = []
        try:
            while True:
                lines += self.recv(4096).decode().splitlines()
        except BlockingIOError:
            return lines


def test_socket_activation():
    with Manager() as manager:
        passed = [*manager.env, *(name for name in os.environ if name.endswith("SAN_OPTIONS"))]
        activate = ["systemd-socket-activate", "-l", Path("active").resolve()]
        activate += [f"--setenv={name}" for name in passed]
        with Daemon(command=[*activate, SPARSEFEATD], env=manager.env, until="Listening") as daemon:
            assert "serving" not in daemon.log()
            assert len(matrix("stream", "--socket", "active", SPEECH)) == 108
            manager.hear("READY=1")
            assert not os.path.exists(daemon.socket)
            manager.close()
    assert stat.S_ISSOCK(os.stat("active").st_mode), "the socket is systemd's to remove"


def test_readiness_status_watchdog_reload_and_stop_are_announced():
    manager = Manager()
    with Daemon(env=manager.env) as daemon, manager, Connection(daemon.socket) as client:
        for line in ["READY=1", "WATCHDOG=1", "WATCHDOG=1"]:
            manager.hear(line)
        client.begin(RAW)
        manager.hear("STATUS=Serving; streams: 1 open, 0 completed")
        daemon.process.send_signal(signal.SIGHUP)
        manager.hear("RELOADING=1")
        manager.hear("READY=1")
        daemon.process.terminate()
        manager.hear("STOPPING=1")


def test_one_stuck_worker_starves_the_watchdog_while_another_serves():
    manager = Manager()
    env = {**manager.env, "RIG_STALL": str(Path("stall").resolve())}
    daemon = Daemon("--workers", 2, command=[RIGGED], env=env)
    with daemon, manager, ExitStack() as stack:
        clients = [stack.enter_context(Connection(daemon.socket)) for _ in range(12)]
        healthy, stuck = clients[::2], clients[1]  # The two workers take clients in turn.
        for live in healthy:
            manager.heard()
            live.begin(RAW, "stage=mfcc")
        manager.hear("WATCHDOG=1")
        Path("stall").touch()
        stuck.sendall(message(STATUS))
        for text in ["rig: stuck", "is not answering"]:
            wait_until(lambda: (manager.heard(), text in daemon.log())[1])
        manager.heard()
        lines = []
        while healthy:  # Each new status comes from another tick, which might feed the watchdog.
            with healthy.pop() as live:
                live.sendall(TWO_FRAMES)
                assert len(live.receive()[1]) == 8 + 2 * 13 * 4
            lines += manager.hear(f"STATUS=Serving; streams: {len(healthy)} open, 0 completed")
        assert lines.count("WATCHDOG=1") <= 2, "two may have been earned before it stuck"
        Path("stall").unlink()
        manager.hear("WATCHDOG=1")


def test_log_lines_carry_priorities_only_for_the_journal():
    with open("journal", "w") as journal:
        ours = "{0.st_dev}:{0.st_ino}".format(os.fstat(journal.fileno()))
        for stream in [ours, "1:1"]:
            env = {**os.environ, "JOURNAL_STREAM": stream}
            subprocess.run([SPARSEFEATD, "--model", "no\n<0>such"], stderr=journal, env=env)
    lines = Path("journal").read_text().splitlines()
    assert [line.split("such")[0] for line in lines] == ["<3>no?<0>", "sparsefeatd: no?<0>"]


@pytest.mark.parametrize("umask", ["0", "077"])
@pytest.mark.parametrize(
    "line, mode",
    [("", "srw-rw----"), ("socket-mode = 0600", "srw-------"), ("socket-mode = 666", "srw-rw-rw-")],
)
def test_the_socket_has_its_mode_from_the_moment_that_it_is_bound(umask, line, mode):
    command = ["sh", "-c", f'umask {umask}; exec "$@"', "sh", RIGGED]
    options = ["--config", saved("conf", line)]
    with Daemon(*options, command=command, socket="s", env={"RIG_TRACE": "1"}) as daemon:
        assert stat.filemode(os.stat("s").st_mode) == mode
        assert f"rig: bound with mode {os.stat('s').st_mode:o}\n" in daemon.log()
        assert sorted(os.listdir()) == ["conf", "s"]


@pytest.mark.parametrize("mode", ["", "680", "1660", "-1", "0x1b0", "rw-rw----", "1" + 30 * "0"])
def test_a_socket_mode_is_octal_permissions(mode):
    said = failure("--check", "--socket-mode", mode, status=2)
    assert f"socket-mode must be an octal number up to 0777, not '{mode}'" in said


def test_a_new_socket_mode_needs_a_restart():
    with Daemon("--config", saved("conf", "")) as daemon, Connection(daemon.socket) as client:
        for mode, changed in [("660", []), ("0666", ["socket-mode"])]:
            saved("conf", f"socket-mode = {mode}")
            assert client.ask(RELOAD)["needs_restart"] == changed
        assert stat.filemode(os.stat(daemon.socket).st_mode) == "srw-rw----"


@pytest.mark.parametrize("mode, warns", [("0640", False), ("0600", True)])
def test_a_socket_from_systemd_keeps_its_mode(mode, warns):
    command = ["systemd-socket-activate", "-l", Path("active").resolve(), SPARSEFEATD]
    with Daemon("--socket-mode", mode, command=command, until="Listening") as daemon:
        os.chmod("active", 0o640)
        run("status", "--socket", "active")
        assert stat.filemode(os.stat("active").st_mode) == "srw-r-----"
        assert ("has mode 0640, not socket-mode's" in daemon.log()) == warns


def test_a_stale_socket_is_replaced_and_a_live_one_is_not():
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind("s")
    with Daemon(socket="s"):
        assert "already listening" in failure("--socket", "s")
        assert len(matrix("stream", "--socket", "s", SPEECH)) == 108


def test_a_stopping_daemon_leaves_its_successors_socket():
    with Daemon(socket="s") as first:
        os.unlink("s")
        with Daemon(socket="s") as second:
            first.process.terminate()
            first.process.wait(30)
            assert second.status()["workers"] == 1


def test_places_that_cannot_hold_the_socket():
    saved("notes", "precious")
    os.symlink("nowhere", "link")
    assert "notes: already exists, and is not a socket" in failure("--socket", "notes")
    assert "not a socket" in failure("--socket", "link")
    assert "No such file or directory" in failure("--socket", "missing/s")
    assert "at most 107 bytes" in failure("--socket", "s" * 108)
    assert sorted(os.listdir()) == ["link", "notes"] and Path("notes").read_text() == "precious"
    with Daemon(socket="s" * 107):
        assert os.path.exists("s" * 107)


def test_a_stop_lets_running_streams_finish():
    with Daemon("--workers", 2, "--drain-seconds", 600) as daemon:
        with Connection(daemon.socket) as running, Connection(daemon.socket) as resting:
            running.begin(RAW)
            resting.ask(STATUS)
            daemon.process.terminate()
            assert resting.refusal() == (7, "the daemon is stopping")
            assert not os.path.exists(daemon.socket)
            running.sendall(TWO_FRAMES + message(END) + whole_stream(b"", RAW))
            assert len(running.collect()) == 2
            assert running.refusal() == (7, "the daemon is stopping")
            assert daemon.process.wait(30) == 0


@pytest.mark.parametrize("seconds, again", [(1, False), (600, True)], ids=["deadline", "twice"])
def test_a_drain_ends_and_says_so_even_to_a_client_that_was_not_reading(seconds, again):
    with Daemon("--drain-seconds", seconds) as daemon, Connection(daemon.socket) as client:
        client.begin(RAW)
        client.stuff(message(AUDIO, bytes(10**6)))
        daemon.process.terminate()
        daemon.wait_for_log("waiting up to")
        if again:
            daemon.process.send_signal(signal.SIGINT)
        assert daemon.process.wait(30) == 0
        assert client.refusal() == (7, "the daemon is stopping, and the drain time is over")


@pytest.mark.parametrize(
    "text",
    [
        "workers = 2\nmax-connections = 7\nmodel = mine=speech-1\n",
        "\ufeff[Daemon]\r\n\r\n; mine\r\nWorkers=2\r\n\tMAX_CONNECTIONS = 7 # few\r\n"
        'model = "mine = speech-1"',
        "workers = 3\rworkers = 2\rmax-connections = 7\rmodel = mine=speech-1\r",
    ],
    ids=["clean", "as-typed", "carriage-returns"],
)
def test_configuration_file(text):
    with Daemon("--config", saved("conf", text)) as daemon:
        status = daemon.status()
    assert (status["workers"], status["connections_limit"]) == (2, 7)
    assert [model["name"] for model in status["models"]] == ["mine"]


@pytest.mark.parametrize(
    "line, file, name",
    [
        ('model = "m #1.safetensors"', "m #1.safetensors", "m__1"),
        ("model='m #1' # it's the first", "m #1", "m__1"),
        ('model = mine = "m #1"  # the "best"', "m #1", "mine"),
        ('model = "mine=it\'s #1"', "it's #1", "mine"),
        ("model = it's # Bob's", "it's", "it_s"),
        ("model = m#1 # first", "m#1", "m_1"),
    ],
)
def test_a_hash_starts_a_comment_only_outside_quotes(line, file, name):
    os.symlink(SPEECH_1, file)
    said = failure("--check", "--socket", "s", "--config", saved("conf", line), status=0)
    assert f"would serve model {name} " in said


def test_arguments_win_over_the_file():
    saved("conf", "workers = 2\nmodel = missing\nmax-connections = 7")
    with Daemon("--workers", 3, "--config", "conf", "--model", "speech-1") as daemon:
        status = daemon.status()
    assert (status["workers"], status["connections_limit"], len(status["models"])) == (3, 7, 1)


@pytest.mark.parametrize(
    "text, said",
    [
        ("\nwrokers = 2", "conf:2: unknown setting 'wrokers'"),
        ("workers 2", "conf:1: expected NAME = VALUE"),
        ("max-rate = 48k", "conf:1: max-rate must be a whole number from 4000 to 768000"),
        ("model =", "conf:1: a path must not be empty"),
        ("model = speech-1\nmodel = speech-1", "conf:2: two models are named 'speech-1'"),
        ("workers = 2".encode("utf-16-le"), "conf: not UTF-8"),
    ],
)
def test_a_wrong_configuration_file_is_explained(text, said):
    assert said in failure("--config", saved("conf", text))


def test_a_wrong_argument_is_wrong_usage():
    assert "workers must be a whole number from 1" in failure("--workers", "0", status=2)


def test_the_installed_configuration_and_the_manual_show_the_real_defaults():
    usage = subprocess.run([SPARSEFEATD, "--help"], capture_output=True, text=True).stdout
    defaults = dict(re.findall(r"--([a-z-]+) .*\(default: (\d+)\)", usage))
    conf = (ROOT / "systemd/sparsefeatd.conf").read_text()
    manual = (ROOT / "docs/service.md").read_text()
    assert len(defaults) > 5
    assert dict(re.findall(r"^#([a-z-]+) = (\d+)$", conf, re.M)) == defaults
    assert dict(re.findall(r"^\| `([a-z-]+)` \| (\d+) \|", manual, re.M)) == defaults
    with Daemon("--config", saved("conf", re.sub(r"(?m)^#(?=\w)", "", conf))) as daemon:
        run("reload", "--socket", daemon.socket)


def test_check_tests_the_settings_and_the_models_without_serving():
    assert "would serve model english-1" in failure("--check", "--socket", "s", status=0)
    assert not Path("s").exists()
    for line, cause in [("model = absent", "absent"), ("model =\u00a0speech-1", "conf:2: ")]:
        assert cause in failure("--check", "--config", saved("conf", f"# mine\n{line}\n"))


def test_a_client_that_activates_a_misconfigured_daemon_is_told_why():
    activate = ["systemd-socket-activate", "-l", Path("active").resolve()]
    with subprocess.Popen([*activate, SPARSEFEATD, "--model", "absent"]) as process:
        wait_until(Path("active").exists)
        assert "cannot start: absent" in run("status", "--socket", "active", status=1).stderr
    assert process.returncode == 1
