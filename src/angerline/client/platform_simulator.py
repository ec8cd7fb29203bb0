"""Plays a recording into a service as a telephony platform would, so that no phone is needed."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import AsyncExitStack, closing, suppress
from typing import Any
from urllib.parse import urlsplit

import orjson
from websockets import CloseCode, ConnectionClosed
from websockets.asyncio.client import ClientConnection

from angerline.client.call import Call
from angerline.client.client import Client
from angerline.client.connection import (
    ServiceError,
    error_from,
    open_socket,
    socket_url,
)
from angerline.client.platforms import AudioSocket, Genesys, Message, Native, Platform
from angerline.client.subscription import Subscription
from angerline.events import CallEnded, Event, EventsMissed
from angerline.features.audio.codecs import Samples, encode

LAST_EVENT_S = 10  # how long `call.ended` may take, once the service has closed the stream

OnEvent = Callable[[Event | EventsMissed], None]

log = logging.getLogger(__name__)


async def simulate(
    url: str,
    platform: Platform,
    samples: Samples,
    on_event: OnEvent,
    *,
    speed: float = 1,
    audiosocket_port: int | None = None,
) -> None:
    """Play 8 kHz samples at `speed` times real time, or at full speed if that is 0."""
    greeting = platform.greeting()
    packets = _packets(platform, samples, speed)
    if isinstance(platform, Native):
        await _over_websocket(url, platform, greeting, packets, on_event)
        return

    # Other protocols have no way back, so their events come from a subscription.
    async with AsyncExitStack() as stack:
        relay = None
        try:
            subscription = Client(url, platform.key).subscribe(call_id=platform.call_id)
            relay = asyncio.create_task(
                _relay(await stack.enter_async_context(subscription), on_event)
            )
            stack.callback(relay.cancel)
        except ServiceError as error:
            if error.retryable:
                raise
            log.warning("events will not be shown, since %s", error)

        if isinstance(platform, AudioSocket):
            await _over_tcp(urlsplit(url).hostname, audiosocket_port, greeting, packets)
        else:
            await _over_websocket(url, platform, greeting, packets, on_event)
        if relay:
            try:
                await asyncio.wait_for(relay, LAST_EVENT_S)
            except TimeoutError:
                raise ServiceError("the service did not take the call; see its log") from None


async def _packets(platform: Platform, samples: Samples, speed: float) -> AsyncIterator[Message]:
    audio, size = encode(samples, platform.encoding), platform.packet_bytes
    interval_s = platform.packet_ms / 1000 / speed if speed else 0
    began = time.monotonic()
    for count, start in enumerate(range(0, len(audio), size)):
        await asyncio.sleep(began + count * interval_s - time.monotonic())
        yield platform.media(audio[start : start + size])


async def _relay(subscription: Subscription, on_event: OnEvent) -> None:
    async for event in subscription:
        on_event(event)
        if isinstance(event, CallEnded):
            return


async def _over_websocket(
    service_url: str,
    platform: Platform,
    greeting: list[Message],
    packets: AsyncIterator[Message],
    on_event: OnEvent,
) -> None:
    url = socket_url(service_url, platform.path(), platform.query())
    socket = await open_socket(url, platform.headers(url), platform.subprotocol, audio=True)
    opened = asyncio.Event()

    async def talk() -> None:
        with suppress(ConnectionClosed):  # the listener reports why
            for message in greeting:
                await socket.send(message)
            if isinstance(platform, Genesys):
                await opened.wait()
            async for packet in packets:
                await socket.send(packet)
            for message in (goodbye := platform.goodbye()):
                await socket.send(message)
            if not goodbye:
                await socket.close()

    async with socket:
        if isinstance(platform, Native):
            await _while_talking(talk(), _listen_to_events(socket, on_event))
        elif isinstance(platform, Genesys):
            await _while_talking(talk(), _listen_as_genesys(socket, opened))
        else:
            await _while_talking(talk(), _listen_until_closed(socket))


async def _while_talking(
    talk: Coroutine[Any, Any, None], listen: Coroutine[Any, Any, None]
) -> None:
    talking = asyncio.create_task(talk)
    try:
        await listen
    finally:
        talking.cancel()


async def _listen_to_events(socket: ClientConnection, on_event: OnEvent) -> None:
    async for event in Call(socket):
        on_event(event)


async def _listen_until_closed(socket: ClientConnection) -> None:
    try:
        while True:
            await socket.recv()
    except ConnectionClosed as closed:
        if socket.close_code != CloseCode.NORMAL_CLOSURE:
            raise error_from(closed) from None


async def _listen_as_genesys(socket: ClientConnection, opened: asyncio.Event) -> None:
    try:
        while (reply := orjson.loads(await socket.recv()))["type"] != "closed":
            if reply["type"] == "disconnect":
                raise ServiceError(reply["parameters"]["info"])
            opened.set()
    except ConnectionClosed as closed:
        raise error_from(closed) from None


async def _over_tcp(
    host: str | None, port: int | None, greeting: list[Message], packets: AsyncIterator[Message]
) -> None:
    try:
        reader, writer = await asyncio.open_connection(host, port)
        with closing(writer):
            writer.writelines(record for record in greeting if isinstance(record, bytes))
            async for record in packets:
                assert isinstance(record, bytes)
                writer.write(record)
                await writer.drain()
            writer.write_eof()
            await reader.read()  # until the service has read everything, and closes
    except OSError as error:
        raise ServiceError(f"AudioSocket at {host}:{port} failed: {error}", True) from None
