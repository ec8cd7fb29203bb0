from contextlib import AsyncExitStack

import pytest

from angerline.service.bus.memory import MemoryBus
from angerline.service.bus.redis import peers
from angerline.service.bus.redis.bus import RedisBus
from angerline.service.monitoring.stats import Stats
from angerline.service.settings import Settings
from tests.support import running_redis


@pytest.fixture
def short_lease(monkeypatch):
    monkeypatch.setattr(peers, "LEASE_S", 1.2)


@pytest.fixture
def redis():
    with running_redis() as running:
        yield running


@pytest.fixture
async def on_redis(redis):
    async with AsyncExitStack() as stack:

        async def start(url=redis.url, **settings):
            bus = RedisBus(url, Settings(**settings), Stats())
            await bus.start()
            stack.push_async_callback(bus.close)
            return bus

        yield start


@pytest.fixture
def in_memory():
    async def start(**settings):
        return MemoryBus(Settings(**settings))

    return start


@pytest.fixture(params=["in_memory", "on_redis"])
def start_bus(request):
    return request.getfixturevalue(request.param)
