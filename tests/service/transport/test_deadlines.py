"""Peers that go quiet, against a real server in this process so that its clocks can be short."""

import asyncio
import socket
from functools import partial

import pytest
import uvicorn

from angerline.service.bus.log import Record
from angerline.service.http.app import create_app
from angerline.service.monitoring.stats import Stats
from angerline.service.settings import Settings
from angerline.service.transport import http, websocket
from angerline.service.transport.websocket_routes import WebSocketRoutes
from angerline.service.worker import Worker
from tests.support import eventually

# As Firefox sends it.
HANDSHAKE = (
    b"GET /v1/calls/a/audio HTTP/1.1\r\nHost: localhost\r\nConnection: keep-alive, Upgrade\r\n"
    b"Upgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
    b"Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n\r\n"
)
PONG = b"\x8a\x80\0\0\0\0"


@pytest.fixture
def worker(detector):
    return Worker(Settings(keep_days=0), detector, Stats())


@pytest.fixture
async def send(worker, monkeypatch):
    monkeypatch.setattr(websocket, "PING_S", 0.1)
    monkeypatch.setattr(http, "REQUEST_S", 0.3)
    monkeypatch.setattr(http, "UNREAD_S", 0.3)
    upgrade = partial(websocket.Upgrade, WebSocketRoutes(worker), 2**20)
    config = uvicorn.Config(
        create_app(worker), http=http.HttpProtocol, ws=upgrade, lifespan="off", log_config=None
    )
    server, writers = uvicorn.Server(config), []
    listener = socket.create_server(("127.0.0.1", 0))
    serving = asyncio.create_task(server.serve([listener]))

    async def send(request):
        reader, writer = await asyncio.open_connection(*listener.getsockname())
        writers.append(writer)
        writer.write(request)
        return reader, writer

    yield send
    for writer in writers:
        writer.transport.abort()
    server.should_exit = True
    await serving


async def test_a_call_lives_while_its_peer_answers_pings_and_no_longer(worker, send):
    reader, writer = await send(HANDSHAKE)
    assert b" 101 " in await reader.readline()
    for _ in range(12):
        writer.write(PONG)
        await asyncio.sleep(0.05)
    assert list(worker.bus.calls.live) == ["a"]
    await eventually(lambda: not worker.bus.calls.live)
    assert worker.bus.find("a").read_state().reason == "disconnected"


@pytest.mark.parametrize(
    "sent", [b"", b"GET /health HT", b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\nGET /hea"]
)
async def test_a_request_that_is_never_finished_is_closed(send, sent):
    reader, _ = await send(sent)
    assert (b"200 OK" in await asyncio.wait_for(reader.read(), 4)) == (b"Host" in sent)


async def test_server_sent_events_are_closed_only_once_nobody_reads_them(worker, send):
    await send(b"GET /v1/events HTTP/1.1\r\nHost: localhost\r\n\r\n")
    await eventually(lambda: worker.bus.log.subscriptions)
    await asyncio.sleep(0.5)
    assert worker.bus.log.subscriptions
    for _ in range(200):
        worker.bus.log.announce(Record((1, 0), "a", "call.started", "x" * 100_000))
    await eventually(lambda: not worker.bus.log.subscriptions)
