"""SIP messages over UDP and TCP. sippy has no TCP, and its UDP looks up the hosts in headers."""

import asyncio
import re
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any, Protocol, cast

from angerline.errors import InputError
from angerline.siprec.refusal import Refusal, warn_sparingly
from angerline.siprec.settings import Settings

MAX_HEAD_BYTES = 16 * 1024
MAX_BODY_BYTES = 64 * 1024
BODY_WAIT_S = 30
SPARE_CONNECTIONS = 100  # beyond one for each call

CONTENT_LENGTH = re.compile(rb"\n(?:content-length|l)[ \t]*:[ \t]*(\d{1,12})[ \t]*\r?(?=\n)", re.I)


def family_of(host: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in host else socket.AF_INET


def in_uri(host: str) -> str:
    return f"[{host}]" if ":" in host else host


@dataclass(frozen=True)
class Peer:
    """Where a message came from. Whatever its headers say, no other host is ever answered."""

    transport: str
    host: str
    port: int
    our_host: str
    our_port: int
    send: Callable[[bytes, int], None]  # to this port of the host, or on its connection


class Receiver(Protocol):
    def receive(self, message: bytes, peer: Peer) -> None: ...

    def refuse(self, message: bytes, peer: Peer, refusal: Refusal) -> None: ...


@asynccontextmanager
async def listening(settings: Settings, receiver: Receiver) -> AsyncIterator[None]:
    streams = _Streams(settings, receiver)
    address = settings.host, settings.port
    try:
        server = await asyncio.start_server(streams.serve, *address, limit=MAX_HEAD_BYTES)
        datagrams, _ = await asyncio.get_running_loop().create_datagram_endpoint(
            lambda: _Datagrams(settings, receiver), address
        )
    except OSError as error:
        raise InputError(
            f"cannot listen on {in_uri(settings.host)}:{settings.port}: {error.strerror}"
        ) from None
    # Room for a burst of calls, each of whose INVITEs is a few kilobytes.
    datagrams.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 22)
    try:
        yield
    finally:
        server.close()
        datagrams.close()
        for writer in streams.writers:
            writer.close()


def _admits(settings: Settings, host: str) -> bool:
    if not (allowed := settings.allows(host)):
        warn_sparingly("ignored SIP from an address that --allow does not name", host)
    return allowed


class _Datagrams(asyncio.DatagramProtocol):
    def __init__(self, settings: Settings, receiver: Receiver) -> None:
        self._settings, self._receiver = settings, receiver

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.DatagramTransport, transport)

    def datagram_received(self, data: bytes, source: tuple[Any, ...]) -> None:
        host, port = source[:2]
        if not _admits(self._settings, host) or not (message := data.lstrip(b"\r\n\0")):
            return

        def send(data: bytes, port: int) -> None:
            if 0 < port < 65536 and not self._transport.is_closing():
                self._transport.sendto(data, (host, port, *source[2:]))

        peer = Peer("udp", host, port, self._our_host(source), self._settings.port, send)
        self._receiver.receive(message, peer)

    def _our_host(self, source: tuple[Any, ...]) -> str:
        if self._settings.public_address:
            return self._settings.public_address
        # Connecting a datagram socket sends nothing. It only asks the routing table.
        with socket.socket(family_of(self._settings.host), socket.SOCK_DGRAM) as probe:
            probe.bind((self._settings.host, 0))
            probe.connect(source)
            return str(probe.getsockname()[0])


class _Streams:
    def __init__(self, settings: Settings, receiver: Receiver) -> None:
        self._settings, self._receiver = settings, receiver
        self.writers: set[asyncio.StreamWriter] = set()

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Calls outlive their connection, since a peer may open another for its next request."""
        self.writers.add(writer)
        try:
            with suppress(OSError, EOFError, asyncio.CancelledError):
                if peer := self._peer(writer):
                    while await self._read_message(reader, peer):
                        await writer.drain()
                        await asyncio.sleep(0)  # a full buffer would never give the calls a turn
        finally:
            self.writers.remove(writer)
            writer.close()

    def _peer(self, writer: asyncio.StreamWriter) -> Peer | None:
        source = writer.get_extra_info("peername")
        if not source or not _admits(self._settings, source[0]):
            return None
        if len(self.writers) > self._settings.max_calls + SPARE_CONNECTIONS:
            warn_sparingly("closed a TCP connection, since too many are open", source[0])
            return None
        writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)

        def send(data: bytes, port: int) -> None:
            if not writer.is_closing():
                writer.write(data)

        our_host = self._settings.public_address or writer.get_extra_info("sockname")[0]
        return Peer("tcp", source[0], source[1], our_host, self._settings.port, send)

    async def _read_message(self, reader: asyncio.StreamReader, peer: Peer) -> bool:
        """Returns whether the start of the next message can still be found."""
        try:
            head = (await reader.readuntil(b"\r\n\r\n")).lstrip(b"\r\n")
        except asyncio.LimitOverrunError:
            warn_sparingly(
                f"closed a connection with over {MAX_HEAD_BYTES} bytes of headers", peer.host
            )
            return False
        if not head:
            peer.send(b"\r\n", peer.port)  # RFC 5626's keep-alive
            return True
        length = int(match[1]) if (match := CONTENT_LENGTH.search(head)) else 0
        if length > MAX_BODY_BYTES:
            too_long = Refusal(513, f"the body is over {MAX_BODY_BYTES} bytes")
            self._receiver.refuse(head, peer, too_long)
            return False
        async with asyncio.timeout(BODY_WAIT_S):
            body = await reader.readexactly(length)
        self._receiver.receive(head + body, peer)
        return True
