"""One stream of audio through the daemon."""

from __future__ import annotations

import collections
import contextlib
import inspect
import os
import queue
import threading
import weakref
from typing import TYPE_CHECKING, Any, Callable, Iterator, Literal, TypeVar, Union

import numpy as np
from numpy.typing import ArrayLike

from . import _wire as wire
from ._audio import Audio, Chunk, Inlet
from ._exchange import Event, Replies, Requests
from ._options import options_of
from ._wire import Frames

if TYPE_CHECKING:
    from typing_extensions import ParamSpec

    Arguments = ParamSpec("Arguments")

Form = Literal["split", "signed", "absolute"]
Channel = Union[int, Literal["all"]]
Heard = TypeVar("Heard", wire.Phone, wire.Onset)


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

    def put(self, chunk: Chunk | None) -> None:
        """Once this thread is over, the stream was abandoned or its reader gets the reason."""
        if self.is_alive():
            self.pushed.put(chunk)

    def messages(self) -> Iterator[bytes]:
        yield from self.requests.opening()
        for chunk in self.requests.samples.read(self.audio):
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
        if os.getpid() != self.connection.pid:
            self.connection.close()  # A forked child closes only its own copy of the socket.
            return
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
    Onsets are appended to `onsets` in the same way.

    A refusal by the daemon is raised as Error. Whatever `audio` raises is raised as it is.
    Reading ends quietly only when the stream is complete, or the caller has closed it.
    """

    _is_live = True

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
        channel: Channel | None = None,
        strict_rate: bool = False,
        cmvn_stats: ArrayLike | None = None,
        **more: Any,
    ) -> None:
        more |= dict(model=model, model_id=model_id, stage=stage, form=form, raw=raw)
        more |= dict(channel=channel, strict_rate=strict_rate or None, cmvn_stats=cmvn_stats)
        requests = Requests(rate, options_of(rate, more), self._is_live)
        self.phones: collections.deque[wire.Phone] = collections.deque()
        self.onsets: collections.deque[wire.Onset] = collections.deque()
        self._replies = Replies()
        self._connection = wire.Connection(socket)
        self._sender = Sender(self._connection, audio, requests)
        self._inlet = Inlet(self._sender.put)
        self._failure: BaseException | None = None
        self._hang_up = weakref.finalize(self, self._sender.hang_up)
        self._sender.start()

    def push(self, chunk: Any) -> None:
        """Queues a copy of the chunk. It never waits, so an audio callback may call it."""
        if self._sender.audio is not self._sender.pushed:
            raise ValueError("push is for a Stream that was given no audio")
        self._inlet.push(chunk)

    def end(self) -> None:
        """Marks the end of the pushed audio."""
        self._inlet.end()

    @property
    def description(self) -> wire.Description:
        """It needs no audio. The look-ahead is final once frames come."""
        if self._sender.requests.waits_for_audio and not self._sender.has_sent.wait(0.05):
            try:
                with contextlib.closing(wire.Connection(self._connection.path)) as other:
                    other.send(self._sender.requests.empty_stream())
                    return wire.parse_description(other.receive()[1])
            except wire.Error as failure:
                if failure.code != wire.OVER_LIMIT:
                    raise
        while self._replies.description is None:
            if not self._hang_up.alive:
                self._check_intact()
                raise wire.Error("the stream was closed before its description came")
            self._receive(gathers_phones=True)
        return self._replies.description

    def _receive(self, gathers_phones: bool) -> Event | None:
        """A signal handler's exception nearly always comes during the wait, which loses nothing.
        Any later one may lose a message, so it ends the stream as a failure does."""
        self._check_intact()
        self._connection.wait()
        try:
            event = self._replies.take(*self._connection.receive())
            if self._replies.is_done:
                self.close()
            if gathers_phones and isinstance(event, wire.Phone):
                self.phones.append(event)
                return None
            if gathers_phones and isinstance(event, wire.Onset):
                self.onsets.append(event)
                return None
            return event
        except BaseException as failure:
            if isinstance(failure, wire.Error) and not self._hang_up.alive:
                return None  # The caller closed the stream during this read.
            self._failure = failure
            if isinstance(failure, wire.Error) and self._sender.failure:
                self._failure = self._sender.failure
            self.close()
            if self._failure is failure:
                raise
            raise self._failure from None

    def _check_intact(self) -> None:
        if self._failure is not None:
            code = self._failure.code if isinstance(self._failure, wire.Error) else 0
            text = f"the stream is incomplete, since {self._failure!r} ended it"
            raise wire.Error(text, code) from self._failure

    def _next_event(self, gathers_phones: bool = False) -> Any:
        """The next Block, Phone or Onset, or None at the end."""
        while self._hang_up.alive:
            if (event := self._receive(gathers_phones)) is not None:
                return event
        self._check_intact()
        return None

    def events(self) -> Iterator[Event]:
        """In place of iterating: each Block, with its time, Phone and Onset, as they come."""
        return iter(self._next_event, None)  # A generator would end quietly after an exception.

    def __next__(self) -> Frames:
        block: wire.Block | None = self._next_event(gathers_phones=True)
        if block is None:
            raise StopIteration
        return block.frames

    def close(self) -> None:
        """Abandons the stream. Reaching its end, or an error, closes it too."""
        self._inlet.close()
        self._hang_up()

    def __enter__(self) -> Stream:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()


class Recording(Stream):
    """A stream whose caller gets nothing until all of its audio has been read."""

    _is_live = False


class Phones(Iterator[Heard]):
    """The phones or the onsets of a stream, which it opens at the first read. Unlike a generator,
    it outlives an exception."""

    def __init__(self, stage: str, audio: Audio, rate: int | None, options: dict[str, Any]) -> None:
        self._open_stream: Callable[[], Stream] = lambda: Stream(
            required(audio), rate, stage=stage, **options
        )
        self._stream: Stream | None = None
        self._is_closed = False

    def __next__(self) -> Heard:
        if self._is_closed:
            raise StopIteration
        self._stream = self._stream or self._open_stream()
        if self._is_closed:  # Another thread did that while the stream was opening.
            self._stream.close()
        phone: Heard | None = self._stream._next_event()
        if phone is None:
            raise StopIteration
        return phone

    def close(self) -> None:
        self._is_closed = True
        if self._stream:
            self._stream.close()


def required(audio: Audio | None) -> Audio:
    if audio is None:
        raise TypeError("audio cannot be None")
    return audio


def with_arguments_of(
    source: Callable[Arguments, object]
) -> Callable[[Callable[..., Frames]], Callable[Arguments, Frames]]:
    """Shows the source's keywords to help() and to type checkers."""

    def sign(function: Callable[..., Frames]) -> Callable[Arguments, Frames]:
        signature = inspect.signature(source).replace(return_annotation="Frames")
        setattr(function, "__signature__", signature)
        return function

    return sign


@with_arguments_of(Stream)
def features(audio: Audio, rate: int | None = None, **options: Any) -> Frames:
    """The float32 (frames, width) matrix of a whole recording. The arguments are Stream's."""
    with Recording(required(audio), rate, **options) as stream:
        blocks = list(stream)
        wire.check_has_rows(stream.description.width)
        return np.concatenate([np.empty((0, stream.description.width), np.float32), *blocks])


def phones(audio: Audio, rate: int | None = None, **options: Any) -> Iterator[wire.Phone]:
    """Yields each phone as it is decided. The arguments are Stream's."""
    return Phones[wire.Phone]("phones", audio, rate, options)


def onsets(audio: Audio, rate: int | None = None, **options: Any) -> Iterator[wire.Onset]:
    """Yields each phone as it starts. The arguments are those of `phones`."""
    return Phones[wire.Onset]("onsets", audio, rate, options)
