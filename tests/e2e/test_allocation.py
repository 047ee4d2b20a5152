"""Fails each of the daemon's allocations in turn. The sanitisers judge crashes and leaks."""

import itertools

import pytest

import reference
from audio import saved, sweep, wav
from layers import KINDS, add_head, add_layer, add_time_delay
from programs import RIGGED, Daemon, wait_until
from wire import RELOAD, STATUS, Connection, Refused, message, whole_stream

FAILED = "rig: an allocation failed"


def put_model(seed):
    """Every kind of layer, wide ones on top, and a head."""
    metadata, tensors = reference.random_model(seed=seed, cmvn="causal")
    for kind in KINDS[1:]:
        add_layer(metadata, tensors, kind, 24, 24)
    add_time_delay(metadata, tensors, 24, 24, 3)
    add_layer(metadata, tensors, "normalised", 24, 300)
    add_head(metadata, tensors, 300)
    reference.write_model("m", metadata, tensors)


def stream(daemon):
    """It resamples, and its replies overfill the socket, so that the daemon has to keep some."""
    with Connection(daemon.socket) as client:
        client.stuff(whole_stream(wav(sweep(8000), 8000), "stage=features,mfcc"))
        wait_until(lambda: FAILED in daemon.log() or client.waiting() > 150000)
        return client.collect().tobytes()


def reload(daemon):
    put_model(2)
    with Connection(daemon.socket) as client:
        client.stuff(message(RELOAD) + message(STATUS))
        return client.report()["models"], client.report()["models"]


@pytest.mark.parametrize("half", [1, 2])
def test_every_failed_allocation_is_reported_and_survived(half):
    conf = saved("conf", "model = m")
    put_model(1)
    with Daemon("--config", conf) as daemon:
        expected = {step: step(daemon) for step in [stream, reload]}

    reached = set()
    for number in itertools.count(half, 2):
        put_model(1)
        daemon = Daemon(
            "--config", conf, command=[RIGGED], env={"RIG_FAIL": str(number)}, until="\n"
        )
        if FAILED in daemon.log():
            with daemon.folder:
                assert daemon.process.wait(30) == 1, daemon.log()
                assert daemon.log().endswith("out of memory\n")
            reached.add("start")
            continue
        with daemon:
            for step in [stream, reload]:
                try:
                    assert step(daemon) == expected[step]
                except Refused as refused:
                    assert refused.code == 6 and "out of memory" in str(refused)
                    reached.add(step.__name__)
                    assert step(daemon) == expected[step]
            if FAILED not in daemon.log():
                break
    assert reached == {"start", "stream", "reload"}
