"""One stream of audio through the daemon."""

from __future__ import annotations

import collections
import itertools
import json
import os
import threading
import warnings
import weakref
from typing import Any, Iterator, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _wire as wire
from ._audio import Audio, Chunk, chunks_of, format_of, pieces_of

Form = Literal["split", "signed", "absolute"]
Frames = NDArray[np.float32]


class Sender(threading.Thread):
    """Reads and sends the audio, so that neither a waiting source nor a full socket ever keeps the
    caller from reading frames."""

    def __init__(
        self, connection: wire.Connection, audio: Audio, rate: int | None, options: dict[str, str]
    ) -> None:
        super().__init__(name="sparsefeat sender", daemon=True)
        self.connection, self.audio, self.rate, self.options = connection, audio, rate, options
        self.failure: BaseException | None = None
        self.sending = threading.Lock()

    def messages(self) -> Iterator[tuple[int, bytes | memoryview]]:
        chunks = chunks_of(self.audio)
        nothing: Chunk = b"" if self.rate is None else np.empty(0, np.int16)
        first = next(chunks, nothing)
        raw = format_of(first, self.rate)
        options = {**self.options, "raw": raw} if raw else self.options
        yield wire.START, "".join(f"{name}={value}\0" for name, value in options.items()).encode()
        for chunk in itertools.chain([first], chunks):
            if (found := format_of(chunk, self.rate)) != raw:
                raise ValueError(f"the audio changed from {raw} to {found}")
            for piece in pieces_of(chunk):
                yield wire.AUDIO, piece
        yield wire.END, b""

    def run(self) -> None:
        try:
            for kind, payload in self.messages():
                with self.sending:
                    if not self.connection.send(kind, payload):
                        return
        except BaseException as failure:
            self.failure = failure
            with self.sending:
                self.connection.interrupt()

    def hang_up(self) -> None:
        """Closes the connection, though never under a send, whose descriptor could be reused."""
        self.connection.interrupt()
        with self.sending:
            self.connection.close()


class Stream(Iterator[Frames]):
    """Gives float32 blocks of (frames, width) as the daemon makes them.

    `audio` is a path, a binary file, bytes, an array, or an iterable of bytes or of arrays, which
    is read on another thread. Arrays need `rate`, in Hz. Bytes are a WAV, RF64 or SPHERE file
    unless `raw` declares them, as in "s16le:16000:1". The other options are the protocol's.
    With phones among the stages, each is appended to `phones` as the blocks are read.

    A refusal by the daemon is raised as Error. Whatever `audio` raises is raised as it is.
    """

    def __init__(
        self,
        audio: Audio,
        rate: int | None = None,
        *,
        socket: str | os.PathLike[str] | None = None,
        model: str | None = None,
        model_id: str | None = None,
        stage: str | None = None,
        form: Form | None = None,
        raw: str | None = None,
        channel: int | None = None,
        strict_rate: bool = False,
        cmvn_stats: ArrayLike | None = None,
        max_delay: int | None = None,
    ) -> None:
        stats = None if cmvn_stats is None else json.dumps(np.asarray(cmvn_stats, float).tolist())
        given = {
            "model": model,
            "model-id": model_id,
            "stage": stage,
            "form": form,
            "raw": raw,
            "channel": channel,
            "strict-rate": 1 if strict_rate else None,
            "cmvn-stats": stats,
            "max-delay": max_delay,
        }
        options = {name: str(value) for name, value in given.items() if value is not None}
        if any("\0" in value for value in options.values()):
            raise ValueError("an option cannot hold a zero byte")
        if raw is not None and rate is not None:
            raise ValueError("give rate for arrays or raw for bytes, not both")
        self.phones: collections.deque[wire.Phone] = collections.deque()
        self._description: wire.Description | None = None
        self._connection = wire.Connection(socket)
        self._sender = Sender(self._connection, audio, rate, options)
        self._hang_up = weakref.finalize(self, self._sender.hang_up)
        self._sender.start()

    @property
    def description(self) -> wire.Description:
        """Waits for the first audio to be answered. The look-ahead is final once frames come."""
        while self._description is None:
            self._receive()
        return self._description

    def _receive(self) -> Frames | None:
        try:
            kind, payload = self._connection.receive()
        except BaseException as failure:
            cause = self._sender.failure if isinstance(failure, wire.Error) else None
            self.close()
            if cause:
                raise cause from None
            raise
        if kind == wire.FRAMES:
            return np.frombuffer(payload, "<f4", offset=8).reshape(-1, self.description.width)
        if kind == wire.DESCRIPTION:
            self._description = wire.parse_description(payload)
        elif kind == wire.PHONE:
            self.phones.append(wire.parse_phone(payload, self.description.phones))
        elif kind == wire.WARNING:
            warnings.warn(wire.parse_text(payload), wire.AudioWarning, stacklevel=3)
        elif kind == wire.DONE:
            self.close()
        return None

    def __next__(self) -> Frames:
        while self._hang_up.alive:
            if (frames := self._receive()) is not None:
                return frames
        raise StopIteration

    def close(self) -> None:
        """Abandons the stream. Reaching its end, or an error, closes it too."""
        self._hang_up()

    def __enter__(self) -> Stream:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()


def features(
    audio: Audio,
    rate: int | None = None,
    *,
    socket: str | os.PathLike[str] | None = None,
    model: str | None = None,
    model_id: str | None = None,
    stage: str | None = None,
    form: Form | None = None,
    raw: str | None = None,
    channel: int | None = None,
    strict_rate: bool = False,
    cmvn_stats: ArrayLike | None = None,
) -> Frames:
    """The float32 (frames, width) matrix of a whole recording. The arguments are Stream's."""
    with Stream(
        audio,
        rate,
        socket=socket,
        model=model,
        model_id=model_id,
        stage=stage,
        form=form,
        raw=raw,
        channel=channel,
        strict_rate=strict_rate,
        cmvn_stats=cmvn_stats,
    ) as stream:
        if stream.description.width == 0:
            raise ValueError("phones are not rows of a matrix; sparsefeat.phones gives them")
        return np.concatenate([np.empty((0, stream.description.width), np.float32), *stream])


def phones(audio: Audio, rate: int | None = None, **options: Any) -> Iterator[wire.Phone]:
    """Yields each phone as it is decided. The arguments are Stream's; the model is english-1 unless
    another is named."""
    if not options.get("model") and not options.get("model_id"):
        options["model"] = "english-1"
    with Stream(audio, rate, stage="phones", **options) as stream:
        while stream._hang_up.alive:
            stream._receive()
            if stream.phones:
                yield stream.phones.popleft()
