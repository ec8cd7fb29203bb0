"""A TCP relay on loopback that can be cut, to part one node from Redis."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress


class Relay:
    def __init__(self, target_port: int) -> None:
        self.port = 0
        self.loses_replies = False  # the target acts on what it is sent, and the line then drops
        self._target_port = target_port
        self._is_cut = False
        self._writers: set[asyncio.StreamWriter] = set()

    @property
    def url(self) -> str:
        return f"redis://127.0.0.1:{self.port}"

    def cut(self) -> None:
        self._is_cut = True
        for writer in self._writers:
            writer.transport.abort()

    def mend(self) -> None:
        self._is_cut = self.loses_replies = False

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError):
            if not self._is_cut:
                replies, target = await asyncio.open_connection("127.0.0.1", self._target_port)
                await asyncio.gather(
                    self._copy(reader, target, False), self._copy(replies, writer, True)
                )
        writer.close()

    async def _copy(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, is_reply: bool
    ) -> None:
        self._writers.add(writer)
        with suppress(OSError):
            while (data := await reader.read(2**16)) and not writer.is_closing():
                if self._is_cut or (is_reply and self.loses_replies):
                    break
                writer.write(data)
        self._writers.discard(writer)
        writer.close()


@asynccontextmanager
async def relay_to(port: int) -> AsyncIterator[Relay]:
    relay = Relay(port)
    server = await asyncio.start_server(relay.serve, "127.0.0.1", 0)
    relay.port = server.sockets[0].getsockname()[1]
    try:
        yield relay
    finally:
        relay.cut()
        server.close()
        await asyncio.sleep(0.05)  # for the copying tasks to see that their sockets are gone
