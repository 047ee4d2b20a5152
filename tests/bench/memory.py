"""Usage: /usr/bin/python3 tests/bench/memory.py
The daemon's resident memory: idle, for each open stream, and over a day of audio in one stream.
Uses the release build in build/, and exits with 1 if a figure is over its target."""

import struct
import sys
import threading
from contextlib import ExitStack
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))
from audio import SPEECH, samples_of, wav  # noqa: E402
from programs import Daemon  # noqa: E402
from wire import AUDIO, DONE, END, FRAMES, RAW, STATUS, Connection, message, start  # noqa: E402

SECOND = samples_of(SPEECH)[:16000]
STREAMS, HOURS = 500, 24


def resident_kib(daemon):
    rollup = Path(f"/proc/{daemon.process.pid}/smaps_rollup").read_text()
    return int(rollup.split("Rss:")[1].split()[0])


def open_stream(client, rate, chunk_bytes):
    """Leaves a stream open after two seconds of audio, with nothing still to be sent."""
    audio = wav(SECOND.repeat(2 * rate // 16000), rate)
    client.begin()
    for at in range(0, len(audio), chunk_bytes):
        client.sendall(message(AUDIO, audio[at : at + chunk_bytes]))
        while client.waiting():
            client.receive()
    client.settimeout(0.02)
    try:
        while client.receive():
            pass
    except TimeoutError:
        pass


def kib_for_each_stream(rate, chunk_bytes):
    with Daemon() as daemon, ExitStack() as stack:
        idle = resident_kib(daemon)
        for _ in range(STREAMS):
            open_stream(stack.enter_context(Connection(daemon.socket)), rate, chunk_bytes)
        return (resident_kib(daemon) - idle) / STREAMS


def kib_by_hour():
    def speak():
        minute = message(AUDIO, 60 * SECOND.tobytes())
        client.sendall(start(RAW))
        for _ in range(60 * HOURS):
            client.sendall(minute)
        client.sendall(message(END))

    sizes, kind = [], None
    with Daemon() as daemon, Connection(daemon.socket) as client:
        threading.Thread(target=speak).start()
        while kind != DONE:
            kind, payload = client.receive()
            frame = struct.unpack_from("<Q", payload)[0]
            if kind == FRAMES and frame >= 360000 * len(sizes) + 180000:
                sizes.append(resident_kib(daemon))
    assert (frame, len(sizes)) == (360000 * HOURS - 2, HOURS)
    return sizes


def show(what, kib, target=None):
    print(f"{what:48}{kib:8.0f} KiB" + (f"  (target: under {target})" if target else ""))
    return target is None or kib < target


def main():
    with Daemon() as daemon, Connection(daemon.socket) as client:
        client.ask(STATUS)
        met = [show("idle", resident_kib(daemon), 24576)]
    met += [
        show("each 16 kHz stream, sent in 10 ms chunks", kib_for_each_stream(16000, 320), 64),
        show("each 16 kHz stream, after a burst of 2 s", kib_for_each_stream(16000, 10**6), 64),
        show("each 48 kHz stream, sent in 10 ms chunks", kib_for_each_stream(48000, 960)),
    ]
    sizes = kib_by_hour()
    met.append(show(f"growth from hour 1 to hour {HOURS} of a stream", max(sizes) - sizes[0], 256))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
