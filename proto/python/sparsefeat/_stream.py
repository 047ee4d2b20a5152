"""One stream of audio through the daemon."""

from __future__ import annotations

import collections
import contextlib
import os
import queue
import threading
import weakref
from typing import Any, Iterator, Literal

import numpy as np
from numpy.typing import ArrayLike

from . import _wire as wire
from ._audio import Audio, chunks_of, copy_of
from ._exchange import Event, Replies, Requests
from ._options import options_of
from ._wire import Frames

Form = Literal["split", "signed", "absolute"]


class Sender(threading.Thread):
    """Reads and sends the audio, so that neither a waiting source nor a full socket ever keeps the
    caller from reading frames."""

    def __init__(
        self, connection: wire.Connection, audio: Audio | None, requests: Requests
    ) -> None:
        super().__init__(name="sparsefeat sender", daemon=True)
        self.pushed: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self.connection, self.requests = connection, requests
        self.audio = self.pushed if audio is None else audio
        self.failure: BaseException | None = None
        self.sending = threading.Lock()
        self.has_sent = threading.Event()

    def messages(self) -> Iterator[bytes]:
        yield from self.requests.opening()
        for chunk in chunks_of(self.audio):
            yield from self.requests.audio(chunk)
        yield from self.requests.end()

    def run(self) -> None:
        try:
            for message in self.messages():
                self.has_sent.set()
                with self.sending:
                    if not self.connection.send(message):
                        return
        except BaseException as failure:
            self.failure = failure
            self.has_sent.set()
            with self.sending:
                self.connection.interrupt()

    def hang_up(self) -> None:
        """Closes the connection, though never under a send, whose descriptor could be reused."""
        self.pushed.put(None)
        self.connection.interrupt()
        with self.sending:
            self.connection.close()


class Stream(Iterator[Frames]):
    """Gives float32 blocks of (frames, width) as the daemon makes them.

    `audio` is a path, a binary file, bytes, an array, or an iterable or a queue of bytes or of
    arrays, which is read on another thread; or it is left out, for `push` and `end`.
    Arrays need `rate`, in Hz. Bytes are a WAV, RF64 or SPHERE file
    unless `raw` declares them, as in "s16le:16000:1". The other options are the protocol's.
    With phones among the stages, each is appended to `phones` as the blocks are read.

    A refusal by the daemon is raised as Error. Whatever `audio` raises is raised as it is.
    """

    def __init__(
        self,
        audio: Audio | None = None,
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
        **more: Any,
    ) -> None:
        more |= dict(model=model, model_id=model_id, stage=stage, form=form, raw=raw)
        more |= dict(channel=channel, strict_rate=strict_rate or None, cmvn_stats=cmvn_stats)
        requests = Requests(rate, options_of(rate, more))
        self.phones: collections.deque[wire.Phone] = collections.deque()
        self._replies = Replies()
        self._connection = wire.Connection(socket)
        self._sender = Sender(self._connection, audio, requests)
        self._hang_up = weakref.finalize(self, self._sender.hang_up)
        self._sender.start()

    def push(self, chunk: Any) -> None:
        """Queues a copy of the chunk. It never waits, so an audio callback may call it."""
        if self._sender.audio is not self._sender.pushed:
            raise ValueError("push is for a Stream that was given no audio")
        if self._sender.is_alive():
            self._sender.pushed.put(copy_of(chunk))

    def end(self) -> None:
        """Marks the end of the pushed audio."""
        self._sender.pushed.put(None)

    @property
    def description(self) -> wire.Description:
        """It needs no audio. The look-ahead is final once frames come."""
        if not self._sender.has_sent.wait(0.05):
            try:
                with contextlib.closing(wire.Connection(self._connection.path)) as other:
                    other.send(self._sender.requests.empty_stream())
                    return wire.parse_description(other.receive()[1])
            except wire.Error as failure:
                if failure.code != wire.OVER_LIMIT:
                    raise
        while self._replies.description is None:
            self._receive()
        return self._replies.description

    def _receive(self) -> Event | None:
        try:
            event = self._replies.take(*self._connection.receive())
        except BaseException as failure:
            cause = self._sender.failure if isinstance(failure, wire.Error) else None
            self.close()
            if cause:
                raise cause from None
            raise
        if self._replies.is_done:
            self.close()
        return event

    def events(self) -> Iterator[Event]:
        """In place of iterating: each Block, with its time, and each Phone, as they come."""
        while self._hang_up.alive:
            if (event := self._receive()) is not None:
                yield event

    def __next__(self) -> Frames:
        for event in self.events():
            if isinstance(event, wire.Block):
                return event.frames
            self.phones.append(event)
        raise StopIteration

    def close(self) -> None:
        """Abandons the stream. Reaching its end, or an error, closes it too."""
        self._hang_up()

    def __enter__(self) -> Stream:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()


def required(audio: Audio | None) -> Audio:
    if audio is None:
        raise TypeError("audio cannot be None")
    return audio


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
    **more: Any,
) -> Frames:
    """The float32 (frames, width) matrix of a whole recording. The arguments are Stream's."""
    with Stream(
        required(audio),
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
        **more,
    ) as stream:
        blocks = list(stream)
        wire.check_has_rows(stream.description.width)
        return np.concatenate([np.empty((0, stream.description.width), np.float32), *blocks])


def phones(audio: Audio, rate: int | None = None, **options: Any) -> Iterator[wire.Phone]:
    """Yields each phone as it is decided. The arguments are Stream's; the model is english-1 unless
    another is named."""
    if not options.get("model") and not options.get("model_id"):
        options["model"] = "english-1"
    with Stream(required(audio), rate, stage="phones", **options) as stream:
        yield from (event for event in stream.events() if isinstance(event, wire.Phone))
