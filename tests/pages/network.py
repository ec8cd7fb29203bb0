"""A relay between a browser and the service, which fails as networks and proxies do."""

import asyncio
from contextlib import asynccontextmanager, suppress


class Network:
    def __init__(self, server):
        self.refuses = None  # connections whose first request holds these bytes
        self._port = int(server.url.rpartition(":")[2])
        self._writers, self._sockets, self._silenced = set(), set(), set()

    def silence_websockets(self):
        """The open ones pass nothing more, and neither end is told."""
        self._silenced |= self._sockets

    def cut(self):
        self.refuses = b""
        for writer in self._writers:
            writer.transport.abort()

    async def serve(self, reader, writer):
        self._writers.add(writer)
        with suppress(OSError):
            request = await reader.read(2**16)
            if self.refuses is None or self.refuses not in request:
                replies, target = await asyncio.open_connection("127.0.0.1", self._port)
                self._writers.add(target)
                if b"upgrade: websocket" in request.lower():
                    self._sockets |= {writer, target}
                target.write(request)
                await asyncio.gather(self._copy(reader, target), self._copy(replies, writer))
        writer.close()

    async def _copy(self, reader, writer):
        with suppress(OSError):
            while (data := await reader.read(2**16)) and not writer.is_closing():
                if writer not in self._silenced:
                    writer.write(data)
        if writer not in self._silenced:
            writer.close()


@asynccontextmanager
async def network_to(server):
    network = Network(server)
    listener = await asyncio.start_server(network.serve, "127.0.0.1", 0)
    address = f"127.0.0.1:{listener.sockets[0].getsockname()[1]}"
    network.url, network.ws_url = f"http://{address}", f"ws://{address}"
    try:
        yield network
    finally:
        network.cut()
        listener.close()
