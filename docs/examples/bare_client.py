#!/usr/bin/python3
"""A whole client, from protocol.md and the standard library alone.

Usage: bare_client.py SOCKET < speech.wav > speech.f32
"""

import contextlib
import os
import socket
import struct
import sys
import threading

START, AUDIO, END = 1, 2, 3
FRAMES, DONE, WARNING, ERROR = 130, 131, 132, 133


def send(kind: int, payload: bytes = b"") -> None:
    daemon.sendall(struct.pack("<2sBBI", b"SF", 1, kind, len(payload)) + payload)


def send_audio() -> None:
    with contextlib.suppress(ConnectionError):  # the ERROR that explains it is waiting
        send(START, b"stage=features\0")
        while audio := os.read(0, 65536):
            send(AUDIO, audio)
        send(END)


daemon = socket.socket(socket.AF_UNIX)
daemon.connect(sys.argv[1])
threading.Thread(target=send_audio, daemon=True).start()
replies, kind = daemon.makefile("rb"), 0
while kind not in (DONE, ERROR):
    kind, length = struct.unpack("<3xBI", replies.read(8))
    payload = replies.read(length)
    if kind == FRAMES:
        sys.stdout.buffer.write(payload[8:])
    elif kind in (WARNING, ERROR):
        print(payload[4:].rstrip(b"\0").decode(errors="replace"), file=sys.stderr)
sys.exit(kind == ERROR)
