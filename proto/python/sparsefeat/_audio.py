"""Turns whatever a caller calls audio into bytes for the daemon."""

from __future__ import annotations

import array
import io
import numbers
import os
import queue
import select
import threading
from typing import IO, Any, Callable, Iterable, Iterator, Mapping, Protocol, Union

import numpy as np
from numpy.typing import NDArray

from ._wire import check_process


class HasArray(Protocol):
    def __array__(self) -> NDArray[Any]:
        """As a PyTorch tensor has."""


Chunk = Union[bytes, bytearray, memoryview, NDArray[Any]]
Audio = Union[
    str, "os.PathLike[str]", IO[bytes], Chunk, HasArray, Iterable[Any], "queue.Queue[Any]"
]

PIECE_BYTES = 1 << 16
BYTES = (bytes, bytearray, memoryview)


def is_array(given: Any) -> bool:
    """numpy's scalars have __array__ too."""
    if isinstance(given, np.generic):
        return False
    return isinstance(given, array.array) or hasattr(given, "__array__")


def not_a_chunk(given: Any) -> TypeError:
    text = f"a chunk of audio is bytes or an array, not {type(given).__name__}"
    if isinstance(given, (numbers.Number, list)):
        text += (
            "; for a list of samples, give numpy.array(samples, 'int16') or, if their full scale "
            "is 1, numpy.array(samples, 'float32')"
        )
    return TypeError(text)


def not_audio(given: Any) -> TypeError:
    if isinstance(given, Mapping):
        advice = "for a Hugging Face dataset, give audio['array'] and audio['sampling_rate']"
    elif isinstance(given, io.TextIOBase):
        advice = "open the file with mode 'rb', or give sys.stdin.buffer"
    elif hasattr(given, "read"):
        advice = "its read must give bytes; for a SoundFile, give file.read() and file.samplerate"
    else:
        advice = "give a path, a binary file, bytes, an array, or an iterable of bytes or of arrays"
    return TypeError(f"cannot take audio from type {type(given).__name__}: {advice}")


def read_live(file: Any) -> Iterator[Chunk]:
    """Gives bytes as they arrive, without waiting for a full buffer."""
    read = getattr(file, "read1", file.read)
    arrival = select.poll()
    # A thread that waits inside a buffered read holds a lock which closing the file needs.
    waits = isinstance(file, io.BufferedReader) and isinstance(file.raw, io.FileIO)
    if waits:
        arrival.register(file, select.POLLIN)
    while not waits or arrival.poll():
        data = read(PIECE_BYTES)
        if not isinstance(data, BYTES):
            raise not_audio(file)
        if not data:
            return
        yield data


def chunks_of(audio: Any) -> Iterator[Any]:
    if isinstance(audio, (str, os.PathLike)):
        with open(audio, "rb", buffering=0) as file:
            yield from read_live(file)
    elif isinstance(audio, BYTES) or is_array(audio):
        yield audio
    elif isinstance(audio, (Mapping, io.TextIOBase)):
        raise not_audio(audio)
    elif hasattr(audio, "read"):
        yield from read_live(audio)
    elif hasattr(audio, "put"):
        while (chunk := audio.get()) is not None:
            yield chunk
    elif isinstance(audio, Iterable) or hasattr(audio, "__getitem__"):
        yield from audio
    else:
        raise not_audio(audio)


def copy_of(chunk: Any) -> Chunk:
    """A callback's buffer is used again as soon as it returns."""
    if is_array(chunk):
        return np.array(np.asarray(chunk))
    if isinstance(chunk, numbers.Number):
        raise not_a_chunk(chunk)
    try:
        return bytes(memoryview(chunk))
    except TypeError:
        raise not_a_chunk(chunk) from None


class Inlet:
    """Passes pushed chunks, and then None, to `put`. Any thread may call it."""

    def __init__(self, put: Callable[[Chunk | None], None]) -> None:
        self.put = put
        self.ended_by: str | None = None
        self.pid = os.getpid()
        self.order = threading.RLock()  # A signal handler may end the audio during a push.

    def push(self, chunk: Any) -> None:
        self.pass_on(copy_of(chunk))

    def end(self) -> None:
        self.pass_on(None)

    def close(self) -> None:
        self.ended_by = self.ended_by or "close"

    def pass_on(self, chunk: Chunk | None) -> None:
        check_process(self.pid)
        with self.order:
            if chunk is None:
                self.ended_by = self.ended_by or "end"
            elif self.ended_by:
                raise ValueError(f"push after {self.ended_by}: more audio needs a new stream")
            self.put(chunk)


def pieces_of(chunk: Chunk) -> Iterator[memoryview]:
    if isinstance(chunk, np.ndarray):
        chunk = np.ascontiguousarray(chunk, chunk.dtype.newbyteorder("<")).reshape(-1).data
    data = memoryview(chunk).cast("B")
    for start in range(0, len(data), PIECE_BYTES):
        yield data[start : start + PIECE_BYTES]
