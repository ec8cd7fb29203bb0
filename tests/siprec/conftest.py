import asyncio
import logging
from contextlib import AsyncExitStack
from dataclasses import replace

import pytest

from angerline.client import Client
from angerline.siprec import refusal
from angerline.siprec.gateway import Gateway
from angerline.siprec.settings import Settings
from load_tests.servers import free_port
from tests.siprec.peer import Peer
from tests.support import eventually

USUAL = Settings("127.0.0.1", 0, (), None, range(20000, 30000), 1, (), 1000, 60)


@pytest.fixture
async def gateway(server, caplog, capfd, monkeypatch):
    """Starts a gateway in this process, and gives a way to make its peers.

    Whatever the test does, no phone number may be logged or printed, and nothing may crash.
    """
    caplog.set_level(logging.INFO, "angerline.siprec")
    monkeypatch.setattr(refusal, "_last_warned", {})
    async with AsyncExitStack() as stack:

        async def start(client=None, **changes):
            settings, stop = replace(USUAL, port=free_port(), **changes), asyncio.Event()
            task = asyncio.create_task(Gateway(settings, client or Client(server.url)).run(stop))
            stack.push_async_callback(asyncio.wait_for, task, 30)
            stack.callback(stop.set)
            await eventually(lambda: "listening" in caplog.text or task.done())

            def peer(transport="udp"):
                made = Peer(settings.port, transport)
                stack.callback(lambda: (made.socket.close(), made.media.close()))
                return made

            peer.stop = stop.set
            return peer

        yield start
    records = caplog.get_records("call")
    assert not [record for record in records if record.exc_info]
    assert "2025550" not in f"{[vars(record) for record in records]}{capfd.readouterr()}"
