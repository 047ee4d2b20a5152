"""A client written from docs/protocol.md alone, which can also misbehave."""

import fcntl
import json
import socket
import struct
import termios
import threading

import numpy as np

START, AUDIO, END, RELOAD, STATUS = range(1, 6)
DESCRIPTION, FRAMES, DONE, WARNING, ERROR, REPORT, PHONE, ONSET = range(129, 137)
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

    def report(self):
        kind, payload = self.receive()
        assert kind == REPORT
        return json.loads(payload.rstrip(b"\0"))

    def ask(self, request):
        self.sendall(message(request))
        return self.report()

    def begin(self, *options):
        """Starts a stream, and gives the id of its model."""
        self.sendall(start(*options))
        kind, payload = self.receive()
        assert kind == DESCRIPTION
        return payload[20:84].decode()

    def stuff(self, requests):
        """Sends what the socket will take without waiting, and gives the rest."""
        self.setblocking(False)
        try:
            while requests:
                requests = requests[self.send(requests) :]
        except (BlockingIOError, BrokenPipeError, ConnectionResetError):
            pass
        self.settimeout(60)
        return requests

    def waiting(self):
        """Bytes that have arrived and not been read."""
        return struct.unpack("i", fcntl.ioctl(self, termios.FIONREAD, bytes(4)))[0]

    def unread(self):
        """Zero once the other end has read all that was sent."""
        return struct.unpack("i", fcntl.ioctl(self, termios.TIOCOUTQ, bytes(4)))[0]

    def refusal(self, requests=b""):
        """The code and text of the ERROR that must come before any DONE."""
        try:
            self.exchange(requests)
        except Refused as refused:
            return refused.code, str(refused)
        raise AssertionError("the stream was completed")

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
