"""Gives a worker's events to each receiver's sender, and keeps those in step with the outbox."""

import asyncio
import logging
import secrets
import time
from contextlib import suppress
from datetime import datetime
from functools import partial

import orjson

from angerline.call_state import CallState
from angerline.events import Event
from angerline.service.bus.log import Record
from angerline.service.history import outbox, tags
from angerline.service.history.database import Unavailable
from angerline.service.history.keeper import RETRY_S, History
from angerline.service.history.outbox import Changes, Delivery
from angerline.service.history.removal import Target
from angerline.service.history.tables import now_us, to_us
from angerline.service.monitoring.stats import Stats
from angerline.service.settings import Settings
from angerline.service.threads import Threads
from angerline.service.webhooks.receiver import Receiver
from angerline.service.webhooks.sender import Sender

logger = logging.getLogger(__name__)

SYNC_EVERY_S = 0.1
COUNT_EVERY_S = 1
ROWS_COUNTED_PER_S = 100_000  # so a long outbox is counted less often
ASKING_S = 0.04  # how long an event may wait to learn that it is its call's first
NUMBERING_S = 0.5  # how long it may wait for the bus to give it an id
LAST_TRIES_S = 3
LAST_TRIES_WITH_NO_DATABASE_S = 15

EventKey = tuple[str, str, datetime]


class Webhooks:
    def __init__(self, settings: Settings, history: History, stats: Stats) -> None:
        secret = settings.webhook_secret.get_secret_value() if settings.webhook_secret else ""
        self._senders = [
            Sender(Receiver(url, secret), stats, self._earlier_keys)
            for url in dict.fromkeys(map(str, settings.webhook_urls))
        ]
        self._types = set(settings.webhook_types if self._senders else ())
        self._history = history
        self._stats = stats
        self._asking, self._counting = Threads(1), Threads(1)
        self._unnumbered: dict[EventKey, tuple[list[Delivery], asyncio.Event]] = {}
        self._latest_us = 0
        self._stopping = False
        self._tasks: list[asyncio.Task[None]] = []

    def start(self) -> None:
        if self._senders:
            loops = (self._keep_syncing(), self._keep_counting())
            self._tasks = [asyncio.create_task(loop) for loop in loops]

    def offer(self, event: Event, call: CallState, bus_is_up: bool) -> None:
        """An event goes with the id that subscribers see, or with its own if the bus is away."""
        if event.type not in self._types:
            return
        self._latest_us = created_us = max(now_us(), self._latest_us + 1)
        own_id = f"{created_us // 1000}-{secrets.randbits(48)}"
        delivery = partial(
            Delivery,
            call_id=event.call_id,
            started_us=to_us(call.started_at),
            created_us=created_us,
            due_us=0,
            tags=tags.pack(tags.erasable(call.call_id, call.parameters)),
            body=event.model_copy(update={"id": own_id}).to_json(),
        )
        deliveries, numbered = [], asyncio.Event()
        for sender in self._senders:
            deliveries.append(delivery(key=secrets.randbits(63), receiver=sender.receiver.id))
            sender.offer(deliveries[-1], numbered)
        key = event.call_id, event.type, event.time
        self._unnumbered[key] = deliveries, numbered
        loop = asyncio.get_running_loop()
        loop.call_later(NUMBERING_S if bus_is_up else 0, self._stop_waiting, key, numbered)

    def note_published(self, record: Record) -> None:
        if record.type not in self._types:
            return
        key = record.call_id, record.type, datetime.fromisoformat(orjson.loads(record.json)["time"])
        if waiting := self._unnumbered.get(key):
            for delivery in waiting[0]:
                delivery.body = record.json
            self._stop_waiting(key, waiting[1])

    def forget(self, target: Target) -> None:
        tag = tags.pack([target.tag])
        for sender in self._senders:
            sender.forget(lambda each: tag in each.tags and each.started_us <= target.erased_us)

    async def close(self) -> None:
        """Go on trying for a while, and leave the rest in the outbox."""
        self._stopping = True
        await self._until_idle(
            LAST_TRIES_S if self._history.reachable else LAST_TRIES_WITH_NO_DATABASE_S
        )
        for sender in self._senders:
            sender.stop()
        await self._until_idle(LAST_TRIES_S if self._history.reachable else 0)
        for task in self._tasks:
            task.cancel()
        with suppress(Unavailable, TimeoutError):  # or what was just delivered would be sent again
            await asyncio.wait_for(self._sync(), RETRY_S)
        for sender in self._senders:
            await sender.close()

    def _stop_waiting(self, key: EventKey, numbered: asyncio.Event) -> None:
        self._unnumbered.pop(key, None)
        numbered.set()

    async def _until_idle(self, patience_s: float) -> None:
        deadline = time.monotonic() + patience_s
        while not all(sender.idle for sender in self._senders):
            if time.monotonic() > deadline:
                return
            await asyncio.sleep(SYNC_EVERY_S / 5)

    async def _earlier_keys(self, delivery: Delivery) -> set[int] | None:
        if self._history.reachable:
            ask = partial(
                self._history.database.read, partial(outbox.earlier_keys, delivery=delivery)
            )
            with suppress(Unavailable, TimeoutError):
                return await asyncio.wait_for(self._asking.run(ask), ASKING_S)
        return None

    async def _keep_syncing(self) -> None:
        while True:
            await asyncio.sleep(SYNC_EVERY_S)
            try:
                await self._sync()
            except Exception as error:
                if not isinstance(error, Unavailable):
                    logger.exception("the outbox was not brought up to date")
                await asyncio.sleep(RETRY_S)

    async def _sync(self) -> None:
        for sender in self._senders:
            await sender.sync(self._exchange, take=sender.in_outbox > 0 and not self._stopping)

    async def _exchange(self, changes: Changes) -> list[Delivery]:
        return await self._history.write(partial(outbox.exchange, changes=changes))

    async def _keep_counting(self) -> None:
        """This is also how a worker learns of rows that others have left."""
        count = partial(outbox.count_waiting, receivers=[s.receiver.id for s in self._senders])
        while True:
            counts: dict[int, int] = {}
            with suppress(Unavailable):
                counts = await self._counting.run(partial(self._history.database.read, count))
                for sender in self._senders:
                    sender.in_outbox = counts.get(sender.receiver.id, 0)
            await asyncio.sleep(COUNT_EVERY_S + sum(counts.values()) / ROWS_COUNTED_PER_S)

    def publish_gauges(self) -> None:
        self._stats.set("webhooks_in_outbox", sum(sender.in_outbox for sender in self._senders))
        self._stats.set("webhooks_unsaved", sum(sender.unsaved for sender in self._senders))
        self._stats.set("receivers_failing", sum(sender.failing for sender in self._senders))
