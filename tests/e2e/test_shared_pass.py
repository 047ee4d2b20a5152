"""Live streams whose rows a worker encodes together."""

import re
import resource
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest

import reference
from audio import SPEECH, samples_of
from layers import remembering_model
from programs import StillDaemon, matrix, wait_until
from wire import AUDIO, END, RAW, Connection, message

KINDS = [("speech-1", "features"), ("english-2", "features"), ("english-2", "mfcc,posteriors")]


def passes_of(daemon):
    """The rows in each pass over a model's weights so far."""
    return [int(rows) for rows in re.findall(r"rig: a pass of (\d+) rows", daemon.log())]


def test_the_live_streams_of_one_poll_share_passes():
    with StillDaemon(env={"RIG_TRACE": "1"}) as daemon, ExitStack() as stack:
        clients = [stack.enter_context(Connection(daemon.socket)) for _ in range(30)]
        for client in clients:
            client.begin(RAW)
            client.sendall(message(AUDIO, bytes(6400)))
        wait_until(lambda: daemon.status()["frames"] == 30 * 9)
        daemon.advance(1)  # Each stream earns its place ahead of the queue.
        before = len(passes_of(daemon))
        with daemon.paused():
            for client in clients:
                client.sendall(message(AUDIO, bytes(320)))  # one row
        wait_until(lambda: daemon.status()["frames"] == 30 * 10)
        assert passes_of(daemon)[before:] == [24, 6]


@pytest.mark.parametrize("kernel", ["", "plain"])
def test_no_stream_depends_on_those_beside_it(kernel, monkeypatch):
    if kernel:
        monkeypatch.setenv("SPARSEFEAT_KERNEL", kernel)
    reference.write_model("odd", *reference.random_model(features=21, context=2))
    reference.write_model("deep", *remembering_model())
    kinds = [*KINDS, ("odd", "features"), ("deep", "features,posteriors")] * 6
    speech = samples_of(SPEECH)
    sounds = [speech[300 * i :][: 12 * (200 + 10 * i)].reshape(12, -1) for i in range(len(kinds))]
    models = ["--model", "speech-1", "--model", "english-2", "--model", "odd", "--model", "deep"]
    with StillDaemon(*models, env={"RIG_TRACE": "1"}) as daemon, ExitStack() as stack:
        clients = [stack.enter_context(Connection(daemon.socket)) for _ in kinds]
        for client, (model, stage) in zip(clients, kinds):
            client.begin(RAW, f"model={model}", f"stage={stage}")
        daemon.advance(1)
        for turn in range(12):
            with daemon.paused():
                for client, sound in zip(clients, sounds):
                    client.sendall(message(AUDIO, sound[turn].tobytes()))
            daemon.wait_for_audio(sum(sound[: turn + 1].nbytes for sound in sounds))
        assert max(passes_of(daemon)) > 3, "no one chunk has more rows"
        for client, sound, (model, stage) in zip(clients, sounds, kinds):
            options = ["--raw", "s16le:16000:1", "--model", model, "--stage", stage]
            alone = matrix("extract", "-", *options, stdin=sound.tobytes())
            assert len(alone) > 10 and np.array_equal(client.exchange(message(END)), alone)


def test_an_end_that_comes_while_rows_wait_for_their_pass_loses_none():
    """After 1,024 events libuv polls again at once, and so may report a connection twice. Twenty
    streams are too few to fill a pass, so they are still waiting then. The worker is held between
    the two polls while their ENDs are sent."""
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    stall = Path("stall").resolve()
    env = {"RIG_STALL": str(stall), "RIG_TRACE": "1"}
    with StillDaemon("--workers", 1, env=env) as daemon, ExitStack() as stack:
        everyone = [stack.enter_context(Connection(daemon.socket)) for _ in range(1100)]
        clients, others = everyone[:20], everyone[20:]
        for client in clients:
            client.begin(RAW)
            client.sendall(message(AUDIO, bytes(3200)))
        others[0].begin(RAW)  # A live stream takes its turn within the poll.
        daemon.wait_for_audio(20 * 3200)
        daemon.advance(1)
        before = passes_of(daemon)
        with daemon.paused():
            stall.touch()
            for client in clients:
                client.sendall(message(AUDIO, bytes(640)))
            for client in others:
                client.sendall(message(END)[:1])
        daemon.wait_for_log("rig: stuck")
        meanwhile = passes_of(daemon)
        for client in clients:
            client.sendall(message(END))
        stall.unlink()
        assert meanwhile == before
        assert {len(client.collect()) for client in clients} == {10}
