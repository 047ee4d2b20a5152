"""One stream's requests and replies, with no I/O, for the threaded and the asyncio client."""

from __future__ import annotations

import warnings
from typing import Any, Iterator, Union

import numpy as np

from . import _wire as wire
from ._audio import Layout, format_of, pieces_of
from ._options import assignments

Event = Union[wire.Block, wire.Phone]


class Requests:
    """Arrays decide the format, so START waits for the first. Bytes need no such wait."""

    def __init__(self, rate: int | None, options: dict[str, str]) -> None:
        self.rate, self.options = rate, options
        self.raw: str | None = None
        self.is_started = False
        self.layout = Layout()

    def start(self, raw: str | None) -> Iterator[bytes]:
        if not self.is_started:
            self.raw, self.is_started = raw, True
            yield wire.message(
                wire.START, b"".join(a + b"\0" for a in assignments(self.options, raw))
            )

    def opening(self) -> Iterator[bytes]:
        if self.rate is None:
            yield from self.start(None)

    def audio(self, given: Any) -> Iterator[bytes]:
        chunk = self.layout.arrange(given)
        raw = format_of(chunk, self.rate)
        yield from self.start(raw)
        if raw != self.raw:
            raise ValueError(f"the audio changed from {self.raw} to {raw}")
        for piece in pieces_of(chunk):
            yield wire.message(wire.AUDIO, piece)

    def end(self) -> Iterator[bytes]:
        channels = int(self.options.get("channel", 0)) + 1
        yield from self.start(self.rate and f"s16le:{self.rate:.10g}:{channels}" or None)
        yield wire.message(wire.END)

    def empty_stream(self) -> bytes:
        """The same stream with no audio, to learn its description before any audio has come."""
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
        elif kind == wire.FRAMES and self.description:
            first, about = int.from_bytes(payload[:8], "little"), self.description
            frames = np.frombuffer(payload, "<f4", offset=8).reshape(-1, about.width)
            return wire.Block(frames, first, first * about.frame_shift / about.rate)
        return None
