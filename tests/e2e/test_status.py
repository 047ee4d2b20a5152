"""`sparsefeat status`, against what the test itself did to the daemon."""

import re
import socket
import struct
import threading

import pytest
from prometheus_client.parser import text_string_to_metric_families

import reference
from audio import SPEECH
from programs import DEFAULT_MODEL, RIGGED, Daemon, refusal, run
from wire import AUDIO, DONE, END, FRAMES, RAW, Connection, message, start, whole_stream


def shown(daemon, *options):
    return run("status", "--socket", daemon.socket, *options).stdout.decode()


def metrics(daemon):
    families = text_string_to_metric_families(shown(daemon, "--format", "prometheus"))
    return {
        (sample.name.removeprefix("sparsefeat_"), *sample.labels.values()): sample.value
        for family in families
        for sample in family.samples
    }


def test_every_format_tells_what_happened():
    model_id = reference.read_model(DEFAULT_MODEL)[0]["id"]
    with Daemon() as daemon, Connection(daemon.socket) as live:
        live.exchange(whole_stream(SPEECH.read_bytes()))
        live.begin(RAW, "stage=mfcc")
        before = sum(bucket["count"] for bucket in daemon.status()["latency"]["buckets"])
        for _ in range(5):
            live.sendall(message(AUDIO, bytes(800)))
            assert live.receive()[0] == FRAMES
        for wrong in [start("colour=red"), start("stage=plp"), message(END)]:
            with Connection(daemon.socket) as client:
                client.refusal(wrong)
        status, text, numbers = daemon.status(), shown(daemon), metrics(daemon)

    size = SPEECH.stat().st_size + 4000
    assert [model["name"] for model in status["models"]] == ["english-2", "english-1", "speech-1"]
    counts = {"streams_open": 1, "streams_started": 2, "frames": 119}
    assert status["models"][0] == {
        "name": "english-2",
        "id": model_id,
        "rate": 16000,
        "width": 512,
        **counts,
    }
    assert "english-1: 0 streams open, 0 started, 0 frames" in text
    assert numbers["model_frames_total", "english-2"] == 119
    assert [status[f"streams_{which}"] for which in ["open", "started", "completed"]] == [1, 2, 1]
    assert (status["frames"], status["audio_bytes"], status["connections"]) == (119, size, 6)
    assert {kind: n for kind, n in status["errors"].items() if n} == {"protocol": 1, "option": 2}
    buckets = status["latency"]["buckets"]
    assert sum(bucket["count"] for bucket in buckets) == before + 5
    least = sum(low["up_to_us"] * high["count"] for low, high in zip(buckets, buckets[1:]))
    assert least < status["latency"]["sum_us"] <= 10**6 * (status["uptime_seconds"] + 1)

    for line in [model_id, "1 open, 2 started, 1 completed", f"119, from {size} bytes"]:
        assert line in text
    assert "1 protocol, 2 option" in text
    assert sum(map(int, re.findall(r" ms +(\d+)", text))) == before + 5

    assert numbers["model_info", "english-2", model_id] == 1
    assert (numbers["frames_total",], numbers["errors_total", "option"]) == (119, 2)
    assert numbers["latency_seconds_bucket", "0.001"] == sum(b["count"] for b in buckets[:6])
    assert numbers["latency_seconds_bucket", "+Inf"] == numbers["latency_seconds_count",]
    assert numbers["latency_seconds_count",] == before + 5
    assert numbers["latency_seconds_sum",] == pytest.approx(status["latency"]["sum_us"] / 1e6)


def test_counters_and_frame_indices_pass_two_to_the_32():
    first = 2**32 - 1
    with Daemon(command=[RIGGED], env={"RIG_COUNT": str(first)}) as daemon:
        with Connection(daemon.socket) as client, Connection(daemon.socket) as wrong:
            client.begin(RAW, "stage=mfcc")
            for request, kind, index in [
                (message(AUDIO, bytes(1120)), FRAMES, first),
                (message(AUDIO, bytes(320)), FRAMES, first + 2),
                (message(END), DONE, first + 3),
            ]:
                client.sendall(request)
                reply, payload = client.receive()
                assert (reply, payload[:8]) == (kind, struct.pack("<Q", index))
            wrong.refusal(start("colour=red"))
        status, text, numbers = daemon.status(), shown(daemon), metrics(daemon)
    added = {"frames": 3, "audio_bytes": 1440, "streams_started": 1, "streams_completed": 1}
    for name, count in added.items():
        assert status[name] == numbers[f"{name}_total",] == first + count
        assert str(first + count) in text
    assert status["errors"]["option"] == numbers["errors_total", "option"] == 2**32
    assert status["connections"] == numbers["connections_total",] - 2 == first + 3
    assert numbers["latency_seconds_count",] == first + 2


@pytest.mark.parametrize("command", ["status", "reload"])
def test_no_daemon_or_something_else(command):
    assert "no daemon" in refusal(command)
    with socket.socket(socket.AF_UNIX) as other:
        other.bind("other")
        other.listen()

        def answer(reply):
            with other.accept()[0] as client:
                client.recv(8)
                client.sendall(reply)

        for reply, said in [(b"HTTP/1.1 400\r\n", "does not speak"), (b"SF", "without an answer")]:
            threading.Thread(target=answer, args=[reply]).start()
            assert said in refusal(command, "--socket", "other")
