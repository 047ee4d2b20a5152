"""Limits, and clients that do not behave."""

import os
import resource
import struct
import subprocess
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest

import reference
from audio import SPEECH, chunk, fmt, riff, sweep, wav
from programs import SPARSEFEAT, SPARSEFEATD, Daemon, StillDaemon, matrix, refusal, wait_until
from wire import AUDIO, END, FRAMES, RAW, RELOAD, STATUS, Connection, message, start, whole_stream


def audio_head(length):
    return start(RAW) + message(AUDIO)[:4] + struct.pack("<I", length)


def sockets_of(process):
    return {path for path in Path(f"/proc/{process.pid}/fd").iterdir() if path.is_socket()}


def padded(junk):
    return riff(chunk(b"fmt ", fmt()), chunk(b"JUNK", bytes(junk)), chunk(b"data", bytes(800)))


@pytest.mark.parametrize(
    "option, within, past, said",
    [
        (
            "--max-message-bytes=2000",
            whole_stream(bytes(2000), RAW),
            audio_head(2001),
            "AUDIO is over the message size limit of 2000 bytes",
        ),
        (
            "--max-header-bytes=2000",
            whole_stream(padded(1900)),
            start() + message(AUDIO, padded(2000)[:44]),
            "header size limit of 2000 bytes",
        ),
        (
            "--max-channels=2",
            whole_stream(wav(np.zeros((400, 2), "<i2"))),
            start("raw=s16le:16000:3"),
            "channel limit of 2",
        ),
        (
            "--max-rate=22050",
            whole_stream(wav(sweep(22050), 22050)),
            start() + message(AUDIO, wav(sweep(22051), 22051)[:44]),
            "sample rate limits, 4000 to 22050 Hz",
        ),
        (
            "--max-utterance-seconds=1",
            whole_stream(bytes(32000), RAW),
            start(RAW) + message(AUDIO, bytes(34000)),
            "utterance length limit of 1 s",
        ),
    ],
    ids=["message", "header", "channels", "rate", "utterance"],
)
def test_a_limit_is_named_as_soon_as_it_is_passed(option, within, past, said):
    reference.write_model("m", *reference.random_model(cmvn="utterance"))
    with Daemon(option, "--model", "m") as daemon, Connection(daemon.socket) as client:
        assert len(client.exchange(within)) > 0
        code, text = client.refusal(past)
        assert code == 4 and said in text


def test_a_full_daemon_says_so_and_still_gives_its_status():
    full = (4, "the daemon is at its connection limit of 2")
    with StillDaemon("--max-connections", 2, "--workers", 2) as daemon, ExitStack() as stack:
        first, second = (stack.enter_context(Connection(daemon.socket)) for _ in range(2))
        assert full[1] in refusal("stream", "--socket", daemon.socket, SPEECH, "-o", "out.npy")
        assert daemon.status()["errors"]["limit"] == 1
        crowd = [stack.enter_context(Connection(daemon.socket)) for _ in range(20)]
        crowd[-1].ask(STATUS)
        daemon.status()  # The same worker answers, so it has by now noted the time of that reply.
        daemon.advance(2)
        assert [client.refusal() for client in crowd] == 20 * [full]
        second.close()
        wait_until(lambda: first.ask(STATUS)["connections_open"] == 1)
        assert len(matrix("stream", "--socket", daemon.socket, SPEECH)) == 108
        assert daemon.log().count("turning clients away") == 1


def test_a_low_limit_on_descriptors_lowers_the_limit_on_connections():
    with Daemon(command=["prlimit", "--nofile=30:60", SPARSEFEATD]) as daemon, ExitStack() as stack:
        clients = [stack.enter_context(Connection(daemon.socket)) for _ in range(80)]
        limit = clients[0].ask(STATUS)["connections_limit"]
        assert 10 < limit < 60 and f"lowers max-connections to {limit}" in daemon.log()
        assert all(client.begin(RAW) for client in clients[:limit])
        assert {client.refusal(start())[0] for client in clients[limit:]} == {4}


def test_with_no_descriptor_left_clients_are_told_and_streams_go_on():
    with Daemon() as daemon, Connection(daemon.socket) as running:
        pid = daemon.process.pid
        running.begin(RAW)
        used = {int(name) for name in os.listdir(f"/proc/{pid}/fd")}
        usual = resource.prlimit(pid, resource.RLIMIT_NOFILE)
        resource.prlimit(pid, resource.RLIMIT_NOFILE, (min({*range(999)} - used), usual[1]))
        for _ in range(20):
            with Connection(daemon.socket) as client:
                code, text = client.refusal(start())
                assert code == 6 and "Too many open files" in text
        assert len(running.exchange(message(AUDIO, bytes(1120)) + message(END))) == 2

        resource.prlimit(pid, resource.RLIMIT_NOFILE, (3, usual[1]))  # not even one in reserve
        with Connection(daemon.socket) as patient:
            assert running.ask(STATUS)["errors"]["resources"] == 20
            wait_until(lambda: len(sockets_of(daemon.process)) == 2)  # the listener and `running`
            resource.prlimit(pid, resource.RLIMIT_NOFILE, usual)
            assert len(patient.exchange(whole_stream(bytes(1120), RAW))) == 2


def test_idle_clients_and_one_that_never_reads_are_dropped_with_the_reason():
    with StillDaemon("--max-idle-seconds", 2) as daemon, ExitStack() as stack:
        mute, halted, deaf = (stack.enter_context(Connection(daemon.socket)) for _ in range(3))
        halted.sendall(start(RAW) + message(AUDIO, bytes(8000))[:100])
        assert deaf.stuff(whole_stream(bytes(10**7), RAW)), "back-pressure"
        wait_until(lambda: halted.waiting() and deaf.waiting())
        with Connection(daemon.socket) as watcher:

            def all_are_dropped():
                daemon.advance(1)
                return watcher.ask(STATUS)["errors"]["limit"] == 3

            wait_until(all_are_dropped)
        for client, fault in [
            (mute, "sent nothing"),
            (halted, "sent nothing"),
            (deaf, "not read its replies"),
        ]:
            assert client.refusal() == (4, f"the client has {fault} for the idle time limit of 2 s")
        assert daemon.status()["frames"] < 1000


def test_a_client_that_trickles_is_not_idle_and_delays_nobody():
    requests = whole_stream(wav(sweep()[:560]), "stage=deltas")
    with StillDaemon("--max-idle-seconds", 3) as daemon, Connection(daemon.socket) as slow:
        for at in range(len(requests)):
            slow.sendall(requests[at : at + 1])
            if at % 100 == 0:
                wait_until(lambda: slow.unread() == 0)
                daemon.status()  # The worker takes its turns in order, so it has seen that byte.
                daemon.advance(1)
            if at == 3:
                with Connection(daemon.socket) as other:
                    expected = other.exchange(requests)
        assert len(expected) == 2 and np.array_equal(slow.collect(), expected)


def test_clients_killed_in_mid_stream_leave_nothing_behind():
    with Daemon("--workers", 2) as daemon, Connection(daemon.socket) as watcher:
        watcher.ask(STATUS)
        sockets = sockets_of(daemon.process)
        command = [SPARSEFEAT, "stream", "--socket", daemon.socket, "--raw", "s16le:16000:1", "-"]
        for seconds in [1, 5]:  # between chunks, and with replies that it has not read
            with subprocess.Popen(
                [*command, "-o", "-", "--format", "raw"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                pipesize=1 << 18,
            ) as client:
                client.stdin.write(bytes(32000 * seconds))
                client.stdin.flush()
                assert client.stdout.read(89 * 2048)
                client.kill()
        wait_until(lambda: watcher.ask(STATUS)["connections_open"] == 1)
        status = watcher.ask(STATUS)
        assert (status["streams_open"], status["streams_completed"]) == (0, 0)
        assert {kind: n for kind, n in status["errors"].items() if n} == {"disconnected": 2}
        wait_until(lambda: sockets_of(daemon.process) == sockets)


@pytest.mark.parametrize("options", [["stage=mfcc"], []], ids=["answered", "held"])
def test_a_live_client_does_not_wait_for_a_bulk_backlog(options):
    """The daemon is paused while both send, so the order of its work shows in its counters."""
    reference.write_model("m", *reference.random_model(cmvn="utterance"))
    with Daemon("--model", "m") as daemon, ExitStack() as stack:
        bulk, live = (stack.enter_context(Connection(daemon.socket)) for _ in range(2))
        live.ask(STATUS)
        bulk.begin(RAW, *options)
        with daemon.paused():
            assert not bulk.stuff(message(AUDIO, bytes(160000)) + message(END))
            live.sendall(message(STATUS))
        status = live.report()
        assert status["frames"] <= 96 and status["audio_bytes"] <= 65536
        assert len(bulk.collect()) == 498


def test_a_flood_of_status_requests_gets_back_pressure(daemon):
    with Connection(daemon.socket) as client:
        assert client.stuff(10**5 * message(STATUS))
        assert all(client.report()["workers"] == 1 for _ in range(500))


def test_idle_connections_past_the_limit_do_not_lock_out_the_status():
    with StillDaemon("--max-connections", 1) as daemon, ExitStack() as stack:
        first, *crowd = (stack.enter_context(Connection(daemon.socket)) for _ in range(40))
        assert stack.enter_context(Connection(daemon.socket)).ask(STATUS)["connections_open"] <= 9
        first.close()
        assert len(matrix("stream", "--socket", daemon.socket, SPEECH)) == 108


def test_closed_connections_take_no_place_and_get_no_work():
    with Daemon("--max-connections", 4) as daemon, ExitStack() as stack:
        with daemon.paused():
            for requests in [message(RELOAD)] + 300 * [whole_stream(wav(sweep(4410), 44101))]:
                with Connection(daemon.socket) as client:
                    client.sendall(requests)
            last = stack.enter_context(Connection(daemon.socket))
        assert len(last.exchange(whole_stream(bytes(1120), RAW))) == 2
        wait_until(lambda: last.ask(STATUS)["reloads_succeeded"] == 1)
        assert last.ask(STATUS)["streams_started"] < 10


def test_a_live_stream_goes_ahead_of_a_crowd_that_is_starting():
    """The first of the crowd to get a turn is stuck in it, so only going ahead gets an answer."""
    stall = Path("stall").resolve()
    with StillDaemon(env={"RIG_STALL": str(stall)}) as daemon, ExitStack() as stack:
        live, *crowd = (stack.enter_context(Connection(daemon.socket)) for _ in range(20))
        crowd[-1].ask(STATUS)
        live.begin(RAW, "stage=mfcc")
        daemon.advance(1)  # The live stream earns its turn.
        with daemon.paused():
            for client in crowd:
                client.sendall(start(RAW))
            live.sendall(message(AUDIO, bytes(800)))
            stall.touch()
        try:
            assert live.receive()[0] == FRAMES
            assert not any(client.waiting() for client in crowd)
        finally:
            stall.unlink()


@pytest.mark.parametrize("row_ns, rows", [(1000, 48), (100000, 5)])
def test_a_costly_model_gets_fewer_rows_in_a_turn(row_ns, rows):
    with StillDaemon(env={"RIG_ROW_NS": str(row_ns)}) as daemon:
        with Connection(daemon.socket) as client:
            client.begin(RAW, "form=signed")
            client.sendall(message(AUDIO, bytes(60000)))
            assert max(len(client.receive()[1]) // (4 * client.width) for _ in range(4)) == rows


def test_the_stream_that_would_pass_the_memory_limit_is_refused():
    reference.write_model("m", *reference.random_model(cmvn="utterance"))
    with Daemon("--model", "m", "--memory-mib", 3) as daemon, ExitStack() as stack:
        short, long = (stack.enter_context(Connection(daemon.socket)) for _ in range(2))
        short.begin(RAW)
        short.sendall(message(AUDIO, bytes(32000)))
        code, text = long.refusal(whole_stream(bytes(32000 * 500), RAW))
        assert code == 4 and "memory limit of 3 MiB" in text
        assert len(short.exchange(message(END))) == 98
        assert short.ask(STATUS)["memory_mib"] == 0


def test_idle_newcomers_do_not_take_the_memory_of_a_live_stream():
    with Daemon("--memory-mib", 8) as daemon, ExitStack() as stack:
        live = stack.enter_context(Connection(daemon.socket))
        live.begin(RAW)
        live.sendall(message(AUDIO, bytes(6400)))
        wait_until(live.waiting)
        for _ in range(40):
            last = stack.enter_context(Connection(daemon.socket))
        assert "memory limit" in last.refusal(whole_stream(b"", RAW))[1]
        assert len(live.exchange(message(AUDIO, bytes(32000)) + message(END))) == 118


def test_two_names_of_one_model_keep_their_own_counts_over_a_reload():
    with Daemon("--model", "a=speech-1", "--model", "b=speech-1") as daemon:
        with Connection(daemon.socket) as client:
            client.exchange(whole_stream(b"", RAW, "model=b"))
            client.ask(RELOAD)
            assert [model["streams_started"] for model in client.ask(STATUS)["models"]] == [0, 1]
