"""One stream's requests and replies, with no I/O, for the threaded and the asyncio client."""

from __future__ import annotations

import warnings
from typing import Iterator, Union

import numpy as np

from . import _wire as wire
from ._audio import Chunk, pieces_of
from ._options import assignments
from ._samples import Samples

Event = Union[wire.Block, wire.Phone, wire.Onset]


class Requests:
    """Arrays decide the format, so START waits for the first. Bytes need no such wait."""

    def __init__(self, rate: int | None, options: dict[str, str], is_live: bool = True) -> None:
        self.rate, self.options = rate, options
        self.samples = Samples(rate, options, is_live)
        self.waits_for_audio = rate is not None
        self.is_started = False

    def start(self) -> Iterator[bytes]:
        if not self.is_started:
            self.is_started = True
            options = assignments(self.options, self.samples.raw)
            yield wire.message(wire.START, b"".join(option + b"\0" for option in options))

    def opening(self) -> Iterator[bytes]:
        if not self.waits_for_audio:
            yield from self.start()

    def audio(self, chunk: Chunk) -> Iterator[bytes]:
        """The chunk is one that `samples` gave."""
        yield from self.start()
        for piece in pieces_of(chunk):
            yield wire.message(wire.AUDIO, piece)

    def end(self) -> Iterator[bytes]:
        yield from self.start()
        yield wire.message(wire.END)

    def empty_stream(self) -> bytes:
        """The same stream with no audio, to learn the description of one that waits for audio."""
        return b"".join(Requests(self.rate, self.options).end())


class Replies:
    def __init__(self) -> None:
        self.description: wire.Description | None = None
        self.is_done = False

    def take(self, kind: int, payload: bytes | bytearray) -> Event | None:
        if kind == wire.DESCRIPTION:
            self.description = wire.parse_description(payload)
        elif kind == wire.WARNING:
            warnings.warn(wire.parse_text(payload), wire.AudioWarning, stacklevel=4)
        elif kind == wire.DONE:
            self.is_done = True
        elif kind == wire.PHONE and self.description:
            return wire.parse_phone(payload, self.description.phones)
        elif kind == wire.ONSET and self.description:
            return wire.parse_onset(payload, self.description.phones)
        elif kind == wire.FRAMES and self.description:
            first, about = int.from_bytes(payload[:8], "little"), self.description
            frames = np.frombuffer(payload, "<f4", offset=8).reshape(-1, about.width)
            return wire.Block(frames, first, first * about.frame_shift / about.rate)
        return None
