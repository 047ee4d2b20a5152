"""The messages on the socket. docs/protocol.md defines them."""

from __future__ import annotations

import contextlib
import errno
import math
import os
import socket
import struct
from dataclasses import dataclass
from typing import Iterator, NamedTuple

import numpy as np
from numpy.typing import NDArray

Frames = NDArray[np.float32]

START, AUDIO, END = 1, 2, 3
DESCRIPTION, FRAMES, DONE, WARNING, ERROR, REPORT, PHONE, ONSET = range(129, 137)
OVER_LIMIT = 4

DEFAULT_SOCKET = "/run/sparsefeat.sock"
HEAD = struct.Struct("<2sBBI")
MAX_REPLY = 16 << 20


class Error(Exception):
    """A refusal by the daemon, with the protocol's code; 0 if it is absent or was lost."""

    def __init__(self, text: str, code: int = 0) -> None:
        super().__init__(text)
        self.code = code


class AudioWarning(UserWarning):
    """The audio is being upsampled, is cut short, or is otherwise not what was probably meant."""


@dataclass(frozen=True)
class Description:
    """What the frames of a stream are."""

    model_id: str
    width: int  # values in a frame
    rate: int  # the model's, in Hz
    frame_length: int  # samples at that rate
    frame_shift: int  # samples at that rate
    look_ahead: float  # seconds; infinite if frames wait for the end of the audio
    phones: tuple[str, ...] = ()  # with posteriors, phones or onsets: in the posteriors' order


class Block(NamedTuple):
    """Consecutive frames."""

    frames: Frames
    first: int  # the index of the first, from 0
    time: float  # seconds, at which the first begins


class Phone(NamedTuple):
    """A recognised phone. It is final."""

    start: float  # seconds
    end: float
    name: str
    confidence: float  # from 0 to 1


class Onset(NamedTuple):
    """A phone that has just started. It is provisional: the final phones may differ."""

    start: float  # seconds
    name: str


def parse_description(payload: bytes | bytearray) -> Description:
    width, rate, length, shift, microseconds, model_id = struct.unpack_from("<5I64s", payload)
    look_ahead = math.inf if microseconds == 0xFFFFFFFF else microseconds / 1e6
    count = int.from_bytes(payload[84:88], "little")
    phones = tuple(name.decode() for name in payload[88:].split(b"\0")[:count])
    return Description(model_id.decode(), width, rate, length, shift, look_ahead, phones)


def parse_phone(payload: bytes | bytearray, names: tuple[str, ...]) -> Phone:
    start, end, index, confidence = struct.unpack_from("<ddIf", payload)
    return Phone(start, end, names[index], confidence)


def parse_onset(payload: bytes | bytearray, names: tuple[str, ...]) -> Onset:
    start, index = struct.unpack_from("<dI", payload)
    return Onset(start, names[index])


def parse_text(payload: bytes | bytearray) -> str:
    return payload[4:].rstrip(b"\0").decode(errors="replace")


def check_has_rows(width: int) -> None:
    if width == 0:
        raise ValueError("phones are not rows of a matrix; ask for them with phones() or onsets()")


def socket_path(path: str | os.PathLike[str] | None) -> str:
    return os.fspath(path or os.environ.get("SPARSEFEAT_SOCKET") or DEFAULT_SOCKET)


def unreachable(path: str, cause: OSError) -> Error:
    return Error(f"{path}: cannot reach sparsefeatd: {cause}")


def lost(path: str) -> Error:
    return Error(f"{path}: the connection was lost before the stream was done")


def check_process(pid: int) -> None:
    if os.getpid() != pid:
        raise Error("a stream belongs to the process that opened it; open another after a fork")


@contextlib.contextmanager
def until_hang_up() -> Iterator[None]:
    """Suppresses only the end of the connection, since a signal handler may raise an OSError too,
    such as TimeoutError."""
    try:
        yield
    except OSError as failure:
        if failure.errno not in (errno.EPIPE, errno.ECONNRESET, errno.ENOTCONN, errno.EBADF):
            raise


def message(kind: int, payload: bytes | memoryview = b"") -> bytes:
    return HEAD.pack(b"SF", 1, kind, len(payload)) + payload


def parse_head(head: bytes | bytearray, path: str) -> tuple[int, int]:
    """The type of a message, and the length of its payload."""
    magic, _, kind, length = HEAD.unpack(head)
    if magic != b"SF" or length > MAX_REPLY:
        raise Error(f"{path}: the answer is not from sparsefeatd")
    return kind, length


def checked(kind: int, payload: bytearray) -> bytearray:
    if kind == ERROR:
        raise Error(parse_text(payload), int.from_bytes(payload[:4], "little"))
    return payload


def connect(path: str) -> socket.socket:
    connection = socket.socket(socket.AF_UNIX)
    connection.settimeout(None)  # whatever the default, since a pause may be of any length
    try:
        connection.connect(path)
    except OSError as cause:
        connection.close()
        raise unreachable(path, cause) from cause
    return connection


class Connection:
    """One thread may send while another receives."""

    def __init__(self, path: str | os.PathLike[str] | None) -> None:
        self.path = socket_path(path)
        self.pid = os.getpid()
        self._socket = connect(self.path)

    def send(self, messages: bytes) -> bool:
        """Returns False if the connection is over. The reason is left for `receive`."""
        with until_hang_up():
            self._socket.sendall(messages, getattr(socket, "MSG_NOSIGNAL", 0))
            return True
        return False

    def wait(self) -> None:
        """Waits for the next message, or the end of the connection, and takes none of it."""
        check_process(self.pid)
        with until_hang_up():
            self._socket.recv(1, socket.MSG_PEEK)

    def receive(self) -> tuple[int, bytearray]:
        """The type and payload of the next message. An ERROR is raised."""
        kind, length = parse_head(self._read(HEAD.size), self.path)
        return kind, checked(kind, self._read(length))

    def _read(self, size: int) -> bytearray:
        data = bytearray(size)
        rest = memoryview(data)
        with until_hang_up():
            while rest and (count := self._socket.recv_into(rest)):
                rest = rest[count:]
        if rest:
            raise lost(self.path)
        return data

    def interrupt(self) -> None:
        """Wakes whichever thread is waiting on the socket, and fails its later calls."""
        with until_hang_up():
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self._socket.close()
