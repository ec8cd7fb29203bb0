"""One process's share of the service: whom it admits, its clock, and how it stops."""

import asyncio
import logging
import time
from collections.abc import Callable

from angerline.call_state import CallState
from angerline.detector import Detector
from angerline.errors import InputError
from angerline.events import Event
from angerline.service.access.keys import Access
from angerline.service.adapters.base import CloseCode
from angerline.service.bus.base import Bus
from angerline.service.bus.entries import Erasure
from angerline.service.bus.memory import MemoryBus
from angerline.service.history.keeper import History
from angerline.service.history.removal import Target
from angerline.service.history.tables import to_us
from angerline.service.monitoring.stats import Stats
from angerline.service.refusal import Refusal
from angerline.service.settings import Settings
from angerline.service.stream.connection import Connection, batch_seconds
from angerline.service.stream.pacing import Pacer
from angerline.service.stream.session import Peer, Shared
from angerline.service.stream.valve import Valve
from angerline.service.webhooks.dispatch import Webhooks

logger = logging.getLogger(__name__)

TICK_S = 0.1
TICKS_AT_ONCE = 200  # connections, before packets are read again
LAG_DECAY = 0.9  # for each tick, so that a spike stays in sight for a second or two
CLOSING_S = 3  # for each step of stopping that waits on someone else


class Worker:
    def __init__(self, settings: Settings, detector: Detector, stats: Stats) -> None:
        self.settings = settings
        self.detector = detector
        self.stats = stats
        self.access = Access(settings)
        self.bus = _make_bus(settings, stats)
        self.history = History(settings, stats)
        self.draining = False
        self._shared = Shared(settings, detector, self.bus, stats, self.history.sampler)
        self._pacer = Pacer()
        self._connections: set[Connection] = set()
        self._webhooks = Webhooks(settings, self.history, stats)

    @property
    def capacity(self) -> int:
        return self.settings.max_calls * self.settings.workers

    @property
    def active_calls(self) -> int:
        """Of the whole node, since a caller cannot choose a worker that has room."""
        return int(self.stats.gauge("active_calls").sum())

    async def start(self) -> None:
        self.bus.on_own_event = self._remember
        self.bus.on_published = self._webhooks.note_published
        self.bus.on_erased = self._erase
        await self.history.start()
        self._webhooks.start()
        await self.bus.start()
        self._clock = asyncio.create_task(self._keep_time())

    def check_ready(self) -> None:
        if self.draining:
            raise Refusal(503, "this node is shutting down; try again")
        if self.active_calls >= self.capacity:
            raise Refusal(503, f"this node is at its capacity of {self.capacity} calls; try again")

    def connect(self, platform: str, peer: Peer, valve: Valve) -> Connection:
        connection = Connection(platform, peer, valve, self._shared, self._pacer, self._forget)
        self._connections.add(connection)
        self.stats.set("active_calls", len(self._connections))
        return connection

    def check_ready_for_subscriber(self) -> None:
        if self.bus.log.closed:
            raise Refusal(503, "this node is shutting down; try again")
        if not self.bus.caught_up:
            raise Refusal(503, "this node has not yet read the events in Redis; try again")
        if len(self.bus.log.subscriptions) >= self.settings.max_subscribers:
            raise Refusal(503, "this worker has as many subscribers as it takes; try again")

    async def drain(self, in_a_hurry: Callable[[], bool]) -> None:
        """Take no more calls, let the running ones finish, then deliver all their events."""
        self.draining = True
        logger.info("draining", extra={"calls": len(self._connections)})
        await until(lambda: not self.active_calls or in_a_hurry(), self.settings.drain_s)
        while self._connections:  # a second `end` closes on a peer that ignored our farewell
            for connection in list(self._connections):
                connection.end("shutdown", "the service is restarting", CloseCode.RESTART)
            await until(lambda: not self._connections, CLOSING_S)
        # Our subscribers are also owed the last events of the node's other workers.
        unpublished = self.stats.gauge("events_waiting")
        await until(lambda: not self.active_calls and not unpublished.any(), CLOSING_S)
        await self.bus.close()
        self.bus.log.close()
        await asyncio.gather(
            until(lambda: not self.bus.log.subscriptions, CLOSING_S),
            self._webhooks.close(),
            self.history.close(),
        )
        self._clock.cancel()

    def _forget(self, connection: Connection) -> None:
        self._connections.remove(connection)
        self.stats.set("events_waiting", self.bus.waiting)
        self.stats.set("active_calls", len(self._connections))

    def _remember(self, event: Event, call: CallState) -> None:
        self.history.record(event, call)
        self._webhooks.offer(event, call, self.bus.connected)

    async def _erase(self, erasure: Erasure) -> None:
        target = Target(erasure.call_id, erasure.parameter, to_us(erasure.time))
        self._webhooks.forget(target)
        await self.history.erase(target)
        self._webhooks.forget(target)  # any that were being taken from the outbox meanwhile

    async def _keep_time(self) -> None:
        lag_s = 0.0
        ticked_at = time.monotonic()
        while True:
            due = max(ticked_at + TICK_S, time.monotonic())
            await asyncio.sleep(due - time.monotonic())
            now = time.monotonic()
            lag_s = max(now - due, lag_s * LAG_DECAY)
            await self._tick(now - ticked_at)
            ticked_at = now
            self.stats.set("loop_lag_s", lag_s)
            self.stats.set("subscribers", len(self.bus.log.subscriptions))
            self.stats.set("bus_down", not self.bus.connected)
            self.stats.set("events_waiting", self.bus.waiting)
            self.history.publish_gauges()
            self._webhooks.publish_gauges()

    async def _tick(self, elapsed_s: float) -> None:
        batch_s = batch_seconds(len(self._connections), self.settings.busy_calls)
        for count, connection in enumerate(list(self._connections), start=1):
            connection.tick(elapsed_s, batch_s)
            if count % TICKS_AT_ONCE == 0:
                await asyncio.sleep(0)


def _make_bus(settings: Settings, stats: Stats) -> Bus:
    if not settings.redis_url:
        return MemoryBus(settings)
    try:
        from angerline.service.bus.redis.bus import RedisBus
    except ImportError:
        raise InputError("--redis-url needs the redis extra: pip install '.[redis]'") from None
    return RedisBus(settings.redis_url.get_secret_value(), settings, stats)


async def until(condition: Callable[[], bool], timeout_s: float) -> None:
    deadline = time.monotonic() + timeout_s
    while not condition() and time.monotonic() < deadline:  # noqa: ASYNC110
        await asyncio.sleep(0.02)
