"""Live streams whose rows a worker encodes together."""

import resource
import signal
import time
from contextlib import ExitStack

import numpy as np
import pytest

import reference
from audio import SPEECH, samples_of
from programs import Daemon, matrix
from wire import AUDIO, END, RAW, Connection, message

KINDS = [("speech-1", "features"), ("english-1", "features"), ("english-1", "mfcc,posteriors")]


@pytest.mark.parametrize("kernel", ["", "plain"])
def test_no_stream_depends_on_those_beside_it(kernel, monkeypatch):
    """The daemon is held while the chunks are sent, so that one poll finds them all."""
    if kernel:
        monkeypatch.setenv("SPARSEFEAT_KERNEL", kernel)
    reference.write_model("odd", *reference.random_model(features=21, context=2))
    kinds, speech = [*KINDS, ("odd", "features")] * 7, samples_of(SPEECH)
    sounds = [speech[300 * i :][: 12 * (200 + 10 * i)].reshape(12, -1) for i in range(len(kinds))]
    models = ["--model", "speech-1", "--model", "english-1", "--model", "odd"]
    with Daemon(*models) as daemon, ExitStack() as stack:
        clients = [stack.enter_context(Connection(daemon.socket)) for _ in kinds]
        for client, (model, stage) in zip(clients, kinds):
            client.begin(RAW, f"model={model}", f"stage={stage}")
        for turn in range(12):
            time.sleep(0.05)
            daemon.process.send_signal(signal.SIGSTOP)
            for client, sound in zip(clients, sounds):
                client.sendall(message(AUDIO, sound[turn].tobytes()))
            daemon.process.send_signal(signal.SIGCONT)
        for client, sound, (model, stage) in zip(clients, sounds, kinds):
            options = ["--raw", "s16le:16000:1", "--model", model, "--stage", stage]
            alone = matrix("extract", "-", *options, stdin=sound.tobytes())
            assert len(alone) > 10 and np.array_equal(client.exchange(message(END)), alone)


@pytest.mark.parametrize("streams", [20, 1100])
def test_an_end_that_comes_while_rows_wait_for_their_pass_loses_none(streams):
    """After 1,024 events libuv polls again at once, and so may read a connection twice. Twenty
    streams are too few to fill a pass, so they are still waiting then."""
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with Daemon() as daemon, ExitStack() as stack:
        everyone = [stack.enter_context(Connection(daemon.socket)) for _ in range(1100)]
        clients, others = everyone[:streams], everyone[streams:]
        for client in everyone:
            client.begin(RAW)
            client.sendall(message(AUDIO, bytes(3200)))
        time.sleep(0.5)
        daemon.process.send_signal(signal.SIGSTOP)
        for client in clients:
            client.sendall(message(AUDIO, bytes(640)))
        for client in others:
            client.sendall(message(END)[:1])
        daemon.process.send_signal(signal.SIGCONT)
        for index, client in enumerate(clients):
            client.sendall(message(END))
            time.sleep(0.0005 * (index < 40))
        assert {len(client.collect()) for client in clients} == {10}
