"""One stream of audio through the daemon, under asyncio."""

from __future__ import annotations

import asyncio
import os
from socket import SHUT_RDWR
from typing import Any, AsyncIterable, AsyncIterator, Iterable

from . import _wire as wire
from ._audio import PIECE_BYTES, Chunk, Inlet
from ._exchange import Event, Replies, Requests
from ._options import options_of


class Connection:
    """A bare socket, since a transport closes at a failed write with the reason still unread."""

    def __init__(self, path: str) -> None:
        self.path, self.loop = path, asyncio.get_running_loop()
        self.pid = os.getpid()
        self.socket = wire.connect(path)
        self.socket.setblocking(False)

    async def send(self, messages: Iterable[bytes]) -> bool:
        """Returns False if the connection is over. The reason is left for `receive`."""
        with wire.until_hang_up():
            for message in messages:
                await self.loop.sock_sendall(self.socket, message)
                await asyncio.sleep(0)
            return True
        return False

    async def read(self, size: int) -> bytearray:
        data = bytearray(size)
        rest = memoryview(data)
        with wire.until_hang_up():
            while rest and (count := await self.loop.sock_recv_into(self.socket, rest)):
                rest = rest[count:]
        if rest:
            raise wire.lost(self.path)
        return data

    async def receive(self) -> tuple[int, bytearray]:
        kind, length = wire.parse_head(await self.read(wire.HEAD.size), self.path)
        return kind, wire.checked(kind, await self.read(length))

    def interrupt(self) -> None:
        """Fails the reads of this process. A forked child must leave its parent's alone."""
        if os.getpid() == self.pid:
            with wire.until_hang_up():
                self.socket.shutdown(SHUT_RDWR)


async def blocks_of(reader: asyncio.StreamReader) -> AsyncIterator[bytes]:
    while data := await reader.read(PIECE_BYTES):
        yield data


class AsyncStream(AsyncIterator[Event]):
    """Inside `async with`, gives each Block of frames, each Phone and each Onset as it comes.

    `audio` is a StreamReader or an async iterable of chunks; without one,
    call `push` and `end`. The other arguments are Stream's. `description` is there on entering.
    """

    description: wire.Description

    def __init__(
        self,
        audio: AsyncIterable[Any] | None = None,
        rate: int | None = None,
        *,
        socket: str | os.PathLike[str] | None = None,
        **options: Any,
    ) -> None:
        if audio is not None and not isinstance(audio, AsyncIterable):
            raise TypeError(
                f"cannot await audio from type {type(audio).__name__}: give a StreamReader "
                "or an async iterable of bytes or of arrays, or give none and call push"
            )
        self._audio = blocks_of(audio) if isinstance(audio, asyncio.StreamReader) else audio
        self._path = wire.socket_path(socket)
        self._requests, self._replies = Requests(rate, options_of(rate, options)), Replies()

    async def __aenter__(self) -> AsyncStream:
        self._loop = asyncio.get_running_loop()
        self._pushed: asyncio.Queue[Any] = asyncio.Queue()
        self._inlet = Inlet(self._put)
        if self._requests.waits_for_audio:
            self.description = await self._describe()
        self._connection = Connection(self._path)
        self._sender = asyncio.create_task(self._send_all())
        self._reply: asyncio.Task[tuple[int, bytearray]] | None = None
        try:
            while not hasattr(self, "description"):
                await self._receive()
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *failure: object) -> None:
        self._inlet.close()
        tasks = [task for task in (self._sender, self._reply) if task]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        self._connection.socket.close()

    async def _describe(self) -> wire.Description:
        connection = Connection(self._path)
        with connection.socket:
            await connection.send([self._requests.empty_stream()])
            return wire.parse_description((await connection.receive())[1])

    def push(self, chunk: Any) -> None:
        """Queues a copy of the chunk. It never waits, and any thread may call it."""
        self._check_has_no_source()
        self._inlet.push(chunk)

    def end(self) -> None:
        """Marks the end of the pushed audio."""
        self._check_has_no_source()
        self._inlet.end()

    def _check_has_no_source(self) -> None:
        if self._audio is not None:
            raise ValueError("push and end are for an AsyncStream that was given no audio")

    def _put(self, chunk: Chunk | None) -> None:
        """Once the sender is over, the stream was abandoned or its reader gets the reason."""
        if not self._sender.done():
            self._loop.call_soon_threadsafe(self._pushed.put_nowait, chunk)

    async def _chunks_pushed(self) -> AsyncIterator[Any]:
        while (chunk := await self._pushed.get()) is not None:
            yield chunk

    async def _send_all(self) -> None:
        requests, send = self._requests, self._connection.send
        try:
            await send(requests.opening())
            async for chunk in self._chunks_pushed() if self._audio is None else self._audio:
                if not await send(requests.audio(requests.samples.take(chunk))):
                    return
            requests.samples.finish()
            await send(requests.end())
        except BaseException:
            self._connection.interrupt()
            raise

    async def _receive(self) -> Event | None:
        """A reply is kept until it has been taken, so a timeout or a signal handler's exception
        loses none of it, and a failure is raised again at each call."""
        self._reply = self._reply or asyncio.create_task(self._connection.receive())
        try:
            event = self._replies.take(*await asyncio.shield(self._reply))
        except wire.Error:
            if self._sender.done():
                self._sender.result()  # raises what the audio raised
            raise
        if self._replies.description:
            self.description = self._replies.description
        self._reply = None
        return event

    async def __anext__(self) -> Event:
        while not self._replies.is_done:
            if (event := await self._receive()) is not None:
                return event
        raise StopAsyncIteration
