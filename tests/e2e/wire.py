"""A client written from docs/protocol.md alone, which can also misbehave."""

import socket
import struct
import threading

import numpy as np

START, AUDIO, END = 1, 2, 3
DESCRIPTION, FRAMES, DONE, WARNING, ERROR = range(129, 134)
RAW = "raw=s16le:16000:1"


def message(kind, payload=b"", version=1):
    return struct.pack("<2sBBI", b"SF", version, kind, len(payload)) + payload


def start(*options):
    return message(START, b"".join(option.encode() + b"\0" for option in options))


def whole_stream(audio, *options):
    return start(*options) + message(AUDIO, audio) + message(END)


class Refused(Exception):
    def __init__(self, payload):
        self.code = struct.unpack_from("<I", payload)[0]
        super().__init__(payload[4:].rstrip(b"\0").decode())


class Connection(socket.socket):
    def __init__(self, path):
        super().__init__(socket.AF_UNIX)
        self.connect(path)
        self.settimeout(60)
        self.width = None

    def read(self, size):
        data = b""
        while len(data) < size:
            more = self.recv(size - len(data))
            if not more:
                raise EOFError
            data += more
        return data

    def receive(self):
        magic, _, kind, length = struct.unpack("<2sBBI", self.read(8))
        assert magic == b"SF"
        payload = self.read(length)
        if kind == ERROR:
            raise Refused(payload)
        if kind == DESCRIPTION:
            self.width = struct.unpack_from("<I", payload)[0]
        return kind, payload

    def collect(self, count=0):
        """The frames up to DONE, of which `count` have been received already."""
        blocks = []
        while True:
            kind, payload = self.receive()
            if kind in (FRAMES, DONE):
                assert struct.unpack_from("<Q", payload)[0] == count
            if kind == FRAMES:
                blocks.append(payload[8:])
                count += len(blocks[-1]) // (4 * self.width)
            if kind == DONE:
                return np.frombuffer(b"".join(blocks), "<f4").reshape(-1, self.width)

    def exchange(self, requests):
        """Writes on another thread while it reads, as back-pressure requires."""

        def write():
            try:
                self.sendall(requests)
            except (BrokenPipeError, ConnectionResetError):
                pass  # the daemon's ERROR says why

        writer = threading.Thread(target=write)
        writer.start()
        try:
            return self.collect()
        finally:
            writer.join()
