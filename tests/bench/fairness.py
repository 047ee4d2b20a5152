"""One live stream's latency, and the daemon's memory, while other clients do their worst."""

import os
import resource
import time
import traceback
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np

from timing import CORES, FESTVOX, main, measured, table
import reference
from audio import SPEECH, samples_of, wav
from live import pinned_daemon
from programs import SPARSEFEAT, wait_until
from wire import AUDIO, RAW, Connection, Refused, message, whole_stream

SECONDS = 10
CHUNKS = samples_of(SPEECH)[:16000].reshape(50, 320)


def live_latencies(daemon, began):
    """Each 20 ms chunk, from when it was due until its frames are in."""
    with Connection(daemon.socket) as client:
        client.begin(RAW)
        client.sendall(message(AUDIO, bytes(2 * (400 + 160 * 9))))
        client.receive()
        time.sleep(0.1)
        os.write(began, b"x")
        zero, latencies = time.perf_counter(), []
        for index in range(50 * SECONDS):
            due = zero + index / 50
            time.sleep(max(due - time.perf_counter(), 0))
            client.sendall(message(AUDIO, CHUNKS[index % 50].tobytes()))
            rows = 0
            while rows < 2:
                rows += len(client.receive()[1]) // 2048
            latencies.append(time.perf_counter() - due)
    return 1e3 * np.array(latencies)


def starting(count):
    def load(path):
        """Each starts, sends a quarter of a second and reads the answer; and then again."""
        requests = whole_stream(wav(np.zeros(11025, "<i2"), 44101))
        clients = [Connection(path) for _ in range(count)]
        while True:
            for client in clients:
                client.sendall(requests)
            for client in clients:
                client.collect()

    return load


def bulk(model):
    def load(path):
        with Connection(path) as client:
            while True:
                client.exchange(whole_stream(SPEECH.read_bytes(), f"model={model}"))

    return load


def closing(path):
    requests = whole_stream(wav(np.zeros(4410, "<i2"), 44101))
    while True:
        with Connection(path) as client, suppress(OSError):
            client.sendall(requests)


def idle(path):
    time.sleep(2 * SECONDS)


def under(load, daemon):
    """The load runs in a process of its own, at the lowest priority, beside the live client."""
    wait, began = os.pipe()
    pid = os.fork()
    if pid == 0:
        try:
            os.nice(19)
            os.read(wait, 1)
            load(daemon.socket)
        except Exception:
            traceback.print_exc()
        finally:
            os._exit(1)
    latencies = live_latencies(daemon, began)
    status = daemon.status()
    assert os.waitpid(pid, os.WNOHANG) == (0, 0), "the load ended early"
    os.kill(pid, 9)
    os.waitpid(pid, 0)
    figures = [f"{x:.1f}" for x in np.percentile(latencies, [50, 99, 100])]
    return [*figures, status["connections"], status["errors"]["limit"]]


def latency():
    served = "--memory-mib 4096 --model english-2 --model steps-90 --model steps-200".split()
    for steps in (90, 200):
        options = f"--method sparse-coding --features 1024 --steps {steps} --iterations 0"
        measured(f"{SPARSEFEAT} train {FESTVOX}/wav/ru_0001.wav {options} -o steps-{steps}")
        seconds = measured(f"{SPARSEFEAT} extract {SPEECH} --model steps-{steps} -o rows").seconds
        print(f"With {steps} steps, `extract` takes {1e3 * seconds / 108:.1f} ms a frame.")
    loads = {
        "none": idle,
        "750 clients starting at 44,101 Hz": starting(750),
        "2,000 of them": starting(2000),
        "a bulk client on sparse coding, 90 steps": bulk("steps-90"),
        "the same, 200 steps": bulk("steps-200"),
        "a client that connects, sends and closes": closing,
    }
    rows = [["Other load", "p50, ms", "p99, ms", "Longest, ms", "Connections", "Refused"]]
    for name, load in loads.items():
        with pinned_daemon(*served) as daemon:
            rows.append([name, *under(load, daemon)])
    table(*rows)


def fill(daemon, stack):
    """Opens streams that each hold ten minutes, until one is refused. Returns their number."""
    audio, held = message(AUDIO, bytes(2 * 16000 * 599)), 0
    with suppress(Refused, OSError):
        while True:
            client = stack.enter_context(Connection(daemon.socket))
            client.begin(RAW)
            client.sendall(audio)
            held += 1
    return held


def memory():
    """Under utterance CMVN. The second filling shows whether the first has fragmented the heap."""
    reference.write_model("m", *reference.random_model(cmvn="utterance"))
    with pinned_daemon("--model", "m") as daemon:
        for _ in range(2):
            with ExitStack() as stack:
                held = fill(daemon, stack)
            wait_until(lambda: daemon.status()["streams_open"] == 0)
        status = Path(f"/proc/{daemon.process.pid}/status").read_text()
    peak, left = (int(status.split(name)[1].split()[0]) >> 10 for name in ["VmHWM:", "VmRSS:"])
    print(f"\n{held} streams of ten minutes were held, in {peak} MiB at the most.")
    print(f"The daemon kept {left} MiB after them.")


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_NOFILE, 2 * resource.getrlimit(resource.RLIMIT_NOFILE)[1:])
    os.sched_setaffinity(0, CORES[1:2])
    main([latency, memory])
