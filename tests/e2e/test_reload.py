"""Named models, and swapping them while clients run."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import reference
from audio import SPEECH, saved
from programs import Daemon, matrix, refusal, run, wait_until
from wire import AUDIO, END, RELOAD, STATUS, Connection, Refused, message

RECORDING = message(AUDIO, SPEECH.read_bytes()) + message(END)


def put_model(path, seed):
    """Replaces the file in one step, and gives the model's id."""
    metadata, tensors = reference.random_model(seed=seed)
    os.replace(reference.write_model("new", metadata, tensors), path)
    return reference.model_id(metadata, tensors)


def served(daemon):
    return {model["name"]: model["id"] for model in daemon.status()["models"]}


def test_a_client_picks_by_name_or_by_id():
    first, second = put_model("lr=0.1.safetensors", 1), put_model("b", 2)
    with Daemon("--model", "lr=0.1.safetensors", "--model", "second=b") as daemon:
        assert served(daemon) == {"lr_0.1": first, "second": second}
        stream = ["stream", "--socket", daemon.socket, SPEECH]
        for choice, path in [
            ([], "lr=0.1.safetensors"),
            (["--model", "second"], "b"),
            (["--model-id", second], "b"),
            (["--model", "Second", "--model-id", second[:8].upper()], "b"),
        ]:
            expected = matrix("extract", SPEECH, "--model", path)
            assert np.array_equal(matrix(*stream, *choice), expected)
        said = refusal(*stream, "-o", "out.npy", "--model", "second", "--model-id", first)
        assert f"no model is named 'second' and has the id {first}" in said
        assert f"second (id {second[:12]})" in said
        assert "no model has the id" in refusal(*stream, "-o", "out.npy", "--model-id", "0" * 64)


def test_a_running_stream_keeps_its_model():
    old = put_model("m", 1)
    expected = matrix("extract", SPEECH, "--model", "m")
    with Daemon("--model", "m") as daemon, Connection(daemon.socket) as client:
        assert client.begin() == old
        new = put_model("m", 2)
        assert new in run("reload", "--socket", daemon.socket).stdout.decode()
        assert np.array_equal(client.exchange(RECORDING), expected)
        assert client.begin() == new


def test_reload_under_load():
    expected = {put_model("m", seed): matrix("extract", SPEECH, "--model", "m") for seed in (0, 1)}
    stop, seen = threading.Event(), []

    def stream_until_stopped():
        while not stop.is_set():
            with Connection(daemon.socket) as client:
                model = client.begin()
                assert np.array_equal(client.exchange(RECORDING), expected[model])
                seen.append(model)

    with Daemon("--model", "m", "--workers", 3) as daemon, ThreadPoolExecutor(4) as pool:
        clients = [pool.submit(stream_until_stopped) for _ in range(4)]
        try:
            with Connection(daemon.socket) as one, Connection(daemon.socket) as two:
                for turn in range(12):
                    model = put_model("m", turn % 2)
                    two.sendall(message(RELOAD))
                    for report in [one.ask(RELOAD), two.report()]:
                        assert report["models"][0]["id"] == model
                    seen.clear()
                    wait_until(lambda: model in seen or any(c.done() for c in clients))
        finally:
            stop.set()
        for client in clients:
            client.result()
        assert not any(daemon.status()["errors"].values())


def test_one_bad_file_changes_nothing():
    before = {"a": put_model("a", 1), "b": put_model("b", 2)}
    with Daemon("--model", "a", "--model", "b") as daemon:
        put_model("a", 3)
        saved("b", Path("b").read_bytes()[:-100])
        said = refusal("reload", "--socket", daemon.socket)
        assert "the old models are still served: b: " in said and "truncated" in said
        metadata, tensors = reference.random_model()
        reference.write_model("b", {**metadata, "input": "matrix"}, tensors)
        assert "not audio" in refusal("reload", "--socket", daemon.socket)
        assert served(daemon) == before
        assert daemon.status()["reloads_failed"] == 2
        assert len(matrix("stream", "--socket", daemon.socket, SPEECH, "--model", "b")) == 108


def test_sighup_reads_the_list_of_models_again():
    conf = saved("etc/conf", "model = a")
    a, b = put_model("etc/a", 1), put_model("etc/b", 2)
    with Daemon("--config", conf) as daemon:
        saved(conf, "model = b\nmodel = old=a\nworkers = 2")
        daemon.process.send_signal(signal.SIGHUP)
        daemon.wait_for_log("the other changes need a restart")
        assert list(served(daemon).items()) == [("b", b), ("old", a)]
        said = run("reload", "--socket", daemon.socket).stderr
        assert "only a restart applies the change to workers\n" in said
        saved(conf, "modle = a")
        assert "etc/conf:1: unknown setting" in refusal("reload", "--socket", daemon.socket)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
def test_a_member_of_the_group_may_look_but_not_reload():
    with Daemon() as daemon:
        os.chmod(daemon.folder.name, 0o750)
        os.seteuid(65534)
        try:
            client = Connection(daemon.socket)
        finally:
            os.seteuid(0)
        with client:
            client.ask(STATUS)
            with pytest.raises(Refused, match="only root and the daemon's own user") as refused:
                client.ask(RELOAD)
        status = daemon.status()
    assert (refused.value.code, status["errors"]["denied"], status["reloads_succeeded"]) == (
        8,
        1,
        0,
    )
