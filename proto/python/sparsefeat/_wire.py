"""The messages on the socket. docs/protocol.md defines them."""

from __future__ import annotations

import contextlib
import math
import os
import socket
import struct
from dataclasses import dataclass
from typing import NamedTuple

START, AUDIO, END = 1, 2, 3
DESCRIPTION, FRAMES, DONE, WARNING, ERROR, REPORT, PHONE = range(129, 136)

DEFAULT_SOCKET = "/run/sparsefeat.sock"
HEAD = struct.Struct("<2sBBI")
MAX_REPLY = 16 << 20


class Error(Exception):
    """A refusal by the daemon, with the protocol's code; 0 if it is absent or was lost."""

    def __init__(self, text: str, code: int = 0) -> None:
        super().__init__(text)
        self.code = code


class AudioWarning(UserWarning):
    """The audio is being upsampled, or is shorter than its header says."""


@dataclass(frozen=True)
class Description:
    """What the frames of a stream are."""

    model_id: str
    width: int  # values in a frame
    rate: int  # the model's, in Hz
    frame_length: int  # samples at that rate
    frame_shift: int  # samples at that rate
    look_ahead: float  # seconds; infinite if frames wait for the end of the audio
    phones: tuple[str, ...] = ()  # with posteriors or phones: the names, in the posteriors' order


class Phone(NamedTuple):
    """A recognised phone. It is final."""

    start: float  # seconds
    end: float
    name: str
    confidence: float  # from 0 to 1


def parse_description(payload: bytearray) -> Description:
    width, rate, length, shift, microseconds, model_id = struct.unpack_from("<5I64s", payload)
    look_ahead = math.inf if microseconds == 0xFFFFFFFF else microseconds / 1e6
    count = int.from_bytes(payload[84:88], "little")
    phones = tuple(name.decode() for name in payload[88:].split(b"\0")[:count])
    return Description(model_id.decode(), width, rate, length, shift, look_ahead, phones)


def parse_phone(payload: bytearray, names: tuple[str, ...]) -> Phone:
    start, end, index, confidence = struct.unpack_from("<ddIf", payload)
    return Phone(start, end, names[index], confidence)


def parse_text(payload: bytearray) -> str:
    return payload[4:].rstrip(b"\0").decode(errors="replace")


class Connection:
    """One thread may send while another receives."""

    def __init__(self, path: str | os.PathLike[str] | None) -> None:
        self._path = os.fspath(path or os.environ.get("SPARSEFEAT_SOCKET") or DEFAULT_SOCKET)
        self._socket = socket.socket(socket.AF_UNIX)
        try:
            self._socket.connect(self._path)
        except OSError as cause:
            self._socket.close()
            raise Error(f"{self._path}: cannot reach sparsefeatd: {cause}") from cause

    def send(self, kind: int, payload: bytes | memoryview = b"") -> bool:
        """Returns False if the connection is over. The reason is left for `receive`."""
        try:
            message = HEAD.pack(b"SF", 1, kind, len(payload)) + payload
            self._socket.sendall(message, getattr(socket, "MSG_NOSIGNAL", 0))
        except OSError:
            return False
        return True

    def receive(self) -> tuple[int, bytearray]:
        """The type and payload of the next message. An ERROR is raised."""
        magic, _, kind, length = HEAD.unpack(self._read(HEAD.size))
        if magic != b"SF" or length > MAX_REPLY:
            raise Error(f"{self._path}: the answer is not from sparsefeatd")
        payload = self._read(length)
        if kind == ERROR:
            raise Error(parse_text(payload), int.from_bytes(payload[:4], "little"))
        return kind, payload

    def _read(self, size: int) -> bytearray:
        data = bytearray(size)
        rest = memoryview(data)
        with contextlib.suppress(OSError):
            while rest and (count := self._socket.recv_into(rest)):
                rest = rest[count:]
        if rest:
            raise Error(f"{self._path}: the connection was lost before the stream was done")
        return data

    def interrupt(self) -> None:
        """Wakes whichever thread is waiting on the socket, and fails its later calls."""
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self._socket.close()
