"""A refused client can go on writing until it has read its ERROR, but not for ever. Where a
test needs the second in which it may, the daemon's clock stands still."""

import os
import resource
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from programs import RIGGED, SPARSEFEATD, Daemon, StillDaemon, wait_until
from wire import AUDIO, END, RAW, STATUS, Connection, message, start, whole_stream

MORE = message(AUDIO, bytes(300000))  # more than a socket holds


def code_after_writing(client):
    """Writes once the ERROR is waiting. A Node.js client would lose it if that write failed."""
    wait_until(client.waiting)
    client.sendall(MORE)
    code, _ = client.refusal()
    assert client.recv(1) == b""
    client.close()
    return code


def descriptors(daemon):
    return {int(name) for name in os.listdir(f"/proc/{daemon.process.pid}/fd")}


@pytest.mark.parametrize(
    "requests, code",
    [(start("model=absent"), 5), (message(END), 1), (start("x" * 20000), 4)],
    ids=["start", "violation", "limit"],
)
def test_a_refused_request(requests, code):
    with StillDaemon() as daemon, Connection(daemon.socket) as client:
        client.sendall(requests)
        assert code_after_writing(client) == code


def test_an_idle_client():
    with StillDaemon("--max-idle-seconds", 1) as daemon, Connection(daemon.socket) as client:
        daemon.status()  # The client has been accepted by then.
        daemon.advance(1)
        assert code_after_writing(client) == 4


def test_a_crowd_past_the_connection_limit():
    with StillDaemon("--max-connections", 1) as daemon, ExitStack() as stack:
        _, displaced, *crowd = (stack.enter_context(Connection(daemon.socket)) for _ in range(40))
        crowd[-1].sendall(start())
        assert code_after_writing(displaced) == 4
        assert code_after_writing(crowd[-1]) == 4


def test_a_daemon_with_no_descriptor_left():
    with StillDaemon() as daemon:
        pid = daemon.process.pid
        usual = resource.prlimit(pid, resource.RLIMIT_NOFILE)
        first_free = min({*range(999)} - descriptors(daemon))
        resource.prlimit(pid, resource.RLIMIT_NOFILE, (first_free, usual[1]))
        for _ in range(3):
            assert code_after_writing(Connection(daemon.socket)) == 6
        resource.prlimit(pid, resource.RLIMIT_NOFILE, usual)


@pytest.mark.parametrize("is_streaming", [False, True])
def test_a_stop(is_streaming):
    with StillDaemon("--drain-seconds", 0) as daemon, Connection(daemon.socket) as client:
        client.sendall(start(RAW) if is_streaming else message(STATUS))
        client.receive()
        daemon.process.terminate()
        assert code_after_writing(client) == 7
        assert daemon.process.wait(30) == 0


def test_a_stop_with_over_a_thousand_clients():
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with StillDaemon("--max-connections", 1100) as daemon, ExitStack() as stack:
        clients = [stack.enter_context(Connection(daemon.socket)) for _ in range(1100)]
        clients[-1].ask(STATUS)  # All have been accepted by then.
        daemon.process.terminate()
        for client in clients:
            assert client.refusal()[0] == 7
        for client in clients:
            client.sendall(message(END))
            client.close()
        assert daemon.process.wait(30) == 0


def test_a_daemon_that_cannot_start():
    activate = ["systemd-socket-activate", "-l", Path("active").resolve()]
    Path("clock").touch()
    command = [*activate, "--setenv=RIG_CLOCK=clock", RIGGED, "--model", "absent"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        assert b"Listening" in process.stderr.readline()
        assert code_after_writing(Connection("active")) == 6
        assert process.wait(30) == 1


@pytest.mark.parametrize("is_stopping", [False, True])
def test_a_client_that_writes_for_ever_is_cut_off(is_stopping):
    with Daemon() as daemon, Connection(daemon.socket) as client:
        client.refusal(message(END))
        if is_stopping:
            daemon.process.terminate()
        with pytest.raises(ConnectionError):
            for _ in range(30):
                client.sendall(MORE)
        if is_stopping:
            assert daemon.process.wait(30) == 0


def test_refused_clients_that_stay_keep_no_place_and_no_descriptor():
    command = ["prlimit", "--nofile=60:60", SPARSEFEATD]
    with Daemon(command=command) as daemon, ExitStack() as stack:
        stack.enter_context(Connection(daemon.socket)).ask(STATUS)
        before = descriptors(daemon)
        for _ in range(100):
            assert stack.enter_context(Connection(daemon.socket)).refusal(message(END))[0] == 1
        with Connection(daemon.socket) as client:
            assert len(client.exchange(whole_stream(bytes(1120), RAW))) == 2
            assert client.ask(STATUS)["connections_open"] == 2
        wait_until(lambda: descriptors(daemon) == before)
