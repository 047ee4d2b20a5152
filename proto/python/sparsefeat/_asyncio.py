"""One stream of audio through the daemon, under asyncio."""

from __future__ import annotations

import asyncio
import contextlib
import os
from socket import SHUT_RDWR
from typing import Any, AsyncIterable, AsyncIterator, Iterable

from . import _wire as wire
from ._audio import PIECE_BYTES, copy_of
from ._exchange import Event, Replies, Requests
from ._options import options_of


class Connection:
    """A bare socket, since a transport closes at a failed write with the reason still unread."""

    def __init__(self, path: str) -> None:
        self.path, self.loop = path, asyncio.get_running_loop()
        self.socket = wire.connect(path)
        self.socket.setblocking(False)

    async def send(self, messages: Iterable[bytes]) -> bool:
        """Returns False if the connection is over. The reason is left for `receive`."""
        for message in messages:
            try:
                await self.loop.sock_sendall(self.socket, message)
            except OSError:
                return False
            await asyncio.sleep(0)
        return True

    async def read(self, size: int) -> bytearray:
        data = bytearray(size)
        rest = memoryview(data)
        with contextlib.suppress(OSError):
            while rest and (count := await self.loop.sock_recv_into(self.socket, rest)):
                rest = rest[count:]
        if rest:
            raise wire.lost(self.path)
        return data

    async def receive(self) -> tuple[int, bytearray]:
        kind, length = wire.parse_head(await self.read(wire.HEAD.size), self.path)
        return kind, wire.checked(kind, await self.read(length))


async def blocks_of(reader: asyncio.StreamReader) -> AsyncIterator[bytes]:
    while data := await reader.read(PIECE_BYTES):
        yield data


class AsyncStream(AsyncIterator[Event]):
    """Inside `async with`, gives each Block of frames and each Phone as it comes.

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
        self._audio = blocks_of(audio) if isinstance(audio, asyncio.StreamReader) else audio
        self._path = wire.socket_path(socket)
        self._requests, self._replies = Requests(rate, options_of(rate, options)), Replies()

    async def __aenter__(self) -> AsyncStream:
        self._loop = asyncio.get_running_loop()
        self._pushed: asyncio.Queue[Any] = asyncio.Queue()
        self.description = await self._describe()
        self._connection = Connection(self._path)
        self._sender = asyncio.create_task(self._send_all())
        self._reply: asyncio.Task[tuple[int, bytearray]] | None = None
        return self

    async def __aexit__(self, *failure: object) -> None:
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

    async def _next_reply(self) -> tuple[int, bytearray]:
        """A caller's timeout must not lose half a message."""
        self._reply = self._reply or asyncio.create_task(self._connection.receive())
        reply = await asyncio.shield(self._reply)
        self._reply = None
        return reply

    def push(self, chunk: Any) -> None:
        """Queues a copy of the chunk. It never waits, and any thread may call it."""
        self._queue(copy_of(chunk))

    def end(self) -> None:
        """Marks the end of the pushed audio."""
        self._queue(None)

    def _queue(self, chunk: Any) -> None:
        if self._audio is not None:
            raise ValueError("push and end are for an AsyncStream that was given no audio")
        if not self._sender.done():
            self._loop.call_soon_threadsafe(self._pushed.put_nowait, chunk)

    async def _chunks_pushed(self) -> AsyncIterator[Any]:
        while (chunk := await self._pushed.get()) is not None:
            yield chunk

    async def _send_all(self) -> None:
        try:
            async for chunk in self._chunks_pushed() if self._audio is None else self._audio:
                if not await self._connection.send(self._requests.audio(chunk)):
                    return
            await self._connection.send(self._requests.end())
        except BaseException:
            self._connection.socket.shutdown(SHUT_RDWR)
            raise

    async def __anext__(self) -> Event:
        while not self._replies.is_done:
            try:
                event = self._replies.take(*await self._next_reply())
            except wire.Error:
                if self._sender.done():
                    self._sender.result()  # raises what the audio raised
                raise
            self.description = self._replies.description or self.description
            if event is not None:
                return event
        raise StopAsyncIteration
