"""Turns whatever a caller calls audio into bytes for the daemon."""

from __future__ import annotations

import contextlib
import io
import os
import queue
import select
from typing import IO, Any, Iterable, Iterator, Protocol, Union

import numpy as np
from numpy.typing import NDArray


class HasArray(Protocol):
    def __array__(self) -> NDArray[Any]:
        """As a PyTorch tensor has."""


Chunk = Union[bytes, bytearray, memoryview, NDArray[Any]]
Audio = Union[
    str, "os.PathLike[str]", IO[bytes], Chunk, HasArray, Iterable[Any], "queue.Queue[Any]"
]

PIECE_BYTES = 1 << 16
MAX_CHANNELS = 1024
LIKELY_CHANNELS = 64
FEW_CHANNELS = 8
ENCODINGS = {
    "uint8": "u8",
    "int8": "s8",
    "int16": "s16le",
    "int32": "s32le",
    "float32": "f32le",
    "float64": "f64le",
}


def read_live(file: Any) -> Iterator[bytes]:
    """Gives bytes as they arrive, without waiting for a full buffer."""
    read = getattr(file, "read1", file.read)
    arrival = select.poll()
    # A thread that waits inside a buffered read holds a lock which closing the file needs.
    waits = isinstance(file, io.BufferedReader) and isinstance(file.raw, io.FileIO)
    if waits:
        arrival.register(file, select.POLLIN)
    while (not waits or arrival.poll()) and (data := read(PIECE_BYTES)):
        yield data


def until(get: Any, sentinel: Any) -> Iterator[Any]:
    with contextlib.suppress(StopIteration):
        while (chunk := get()) is not sentinel:
            if not hasattr(chunk, "__array__") and chunk == sentinel:
                return
            yield chunk


def chunks_of(audio: Any) -> Iterator[Any]:
    if isinstance(audio, (str, os.PathLike)):
        with open(audio, "rb", buffering=0) as file:
            yield from read_live(file)
    elif isinstance(audio, (bytes, bytearray, memoryview)) or hasattr(audio, "__array__"):
        yield audio
    elif hasattr(audio, "read"):
        yield from read_live(audio)
    elif hasattr(audio, "put"):
        yield from until(audio.get, None)
    elif isinstance(audio, type(iter(int, 1))) and len(parts := audio.__reduce__()[1]) == 2:
        yield from until(*parts)  # iter(get, None) would compare each array with None
    else:
        yield from audio


class Layout:
    """Makes arrays (samples,) or (samples, channels). The first matrix says how all are laid."""

    has_channels_first: bool | None = None

    def arrange(self, given: Any) -> Any:
        if not hasattr(given, "__array__"):
            return given
        array = np.asarray(given)
        if array.dtype == np.float16:
            array = array.astype(np.float32)
        if array.ndim != 2:
            return array
        if self.has_channels_first is None:
            most = LIKELY_CHANNELS if len(array) <= FEW_CHANNELS else MAX_CHANNELS
            self.has_channels_first = array.shape[1] > most
        return array.T if self.has_channels_first else array


def copy_of(chunk: Any) -> Any:
    """A callback's buffer is used again as soon as it returns."""
    return np.array(np.asarray(chunk)) if hasattr(chunk, "__array__") else bytes(memoryview(chunk))


def format_of(chunk: Chunk, rate: int | None) -> str | None:
    """The raw format of an array. Bytes have none of their own."""
    if not isinstance(chunk, (bytes, bytearray, memoryview, np.ndarray)):
        raise TypeError(f"a chunk of audio is bytes or a numpy array, not {type(chunk).__name__}")
    if not isinstance(chunk, np.ndarray):
        if rate is not None:
            raise ValueError("rate is for arrays; for headerless bytes give raw='s16le:16000:1'")
        return None
    if rate is None:
        raise ValueError("an array of samples needs its rate")
    if chunk.dtype.name not in ENCODINGS:
        raise TypeError(f"samples cannot be {chunk.dtype}; use one of {', '.join(ENCODINGS)}")
    channels = chunk.shape[1] if chunk.ndim == 2 else 1
    if chunk.ndim not in (1, 2) or channels > MAX_CHANNELS:
        raise ValueError(f"an array is (samples,) or (samples, channels), not {chunk.shape}")
    return f"{ENCODINGS[chunk.dtype.name]}:{rate:.10g}:{channels}"


def pieces_of(chunk: Chunk) -> Iterator[memoryview]:
    if isinstance(chunk, np.ndarray):
        chunk = np.ascontiguousarray(chunk, chunk.dtype.newbyteorder("<")).reshape(-1).data
    data = memoryview(chunk).cast("B")
    for start in range(0, len(data), PIECE_BYTES):
        yield data[start : start + PIECE_BYTES]
