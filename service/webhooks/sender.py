"""Delivers events to one receiver.

An event is sent at once, from memory, so a healthy receiver does not depend on the database. One
that is still here a moment later is also copied to the outbox, where it survives a kill. If its
wait is long, it is parked: left to the outbox alone, from which any worker takes it when it is due.
"""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from angerline.service.history.outbox import LEASE_US, RETRY_FOR_US, Changes, Delivery, log_given_up
from angerline.service.history.tables import SECOND_US, now_us
from angerline.service.monitoring.stats import Stats
from angerline.service.webhooks.receiver import Failure, Receiver

logger = logging.getLogger(__name__)

MOST_HELD = 16_000  # in memory, which fills only while the database is away too
HELD_AT_ONCE = 250  # in one write
PARK_AFTER_S = 3  # a shorter wait is spent in memory
FEWEST_TAKEN, MOST_TAKEN = 2, 16  # from the outbox at once; more only while deliveries succeed
WARN_FOR_S = 300  # after an event was given up


def retry_delay_s(age_s: float) -> float:
    """It doubles at first. Later, a receiver that returns waits a quarter of its outage at most."""
    return min(max(age_s, 0.5), max(age_s / 4, 8), 600)


@dataclass(eq=False)
class _Lane:
    """One call's deliveries, in order."""

    deliveries: deque[Delivery] = field(default_factory=deque)
    task: asyncio.Task[None] | None = None
    parked_until_us: int | None = None  # set once it should be left to the outbox


class Sender:
    def __init__(
        self,
        receiver: Receiver,
        stats: Stats,
        earlier_keys: Callable[[Delivery], Awaitable[set[int] | None]],
    ) -> None:
        """`earlier_keys` asks the outbox, and gives None if that cannot answer at once."""
        self.receiver = receiver
        self.in_outbox = 0
        self._stats = stats
        self._earlier_keys = earlier_keys
        self._lanes: dict[str, _Lane] = {}
        self._held: dict[Delivery, asyncio.Event | None] = {}  # each is set once it has an id
        self._done: set[int] = set()  # keys to delete from the outbox
        self._parked: dict[str, None] = {}  # the latest calls that we parked, as an ordered set
        self._successes = 0
        self._last_failed = False
        self._gave_up_at = -float("inf")

    @property
    def idle(self) -> bool:
        return not self._lanes

    @property
    def unsaved(self) -> int:
        return sum(not delivery.stored for delivery in self._held)

    @property
    def failing(self) -> bool:
        lost_lately = time.monotonic() < self._gave_up_at + WARN_FOR_S
        return self._last_failed and bool(self._held or self.in_outbox or lost_lately)

    def offer(self, delivery: Delivery, numbered: asyncio.Event | None = None) -> None:
        if len(self._held) >= MOST_HELD:
            self._give_up(delivery, "too many are waiting, and the database is not taking them")
            return
        self._held[delivery] = numbered
        lane = self._lanes.setdefault(delivery.call_id, _Lane())
        lane.deliveries.append(delivery)
        lane.task = lane.task or asyncio.create_task(self._work(lane))

    def forget(self, is_erased: Callable[[Delivery], bool]) -> None:
        for lane in list(self._lanes.values()):
            if any(map(is_erased, lane.deliveries)):
                rest = {each: self._held[each] for each in lane.deliveries if not is_erased(each)}
                self._release(lane)
                for delivery, numbered in rest.items():
                    self.offer(delivery, numbered)

    def stop(self) -> None:
        """Send no more, and let the outbox have everything."""
        for lane in self._lanes.values():
            assert lane.task
            lane.task.cancel()
            lane.parked_until_us = lane.parked_until_us or now_us()

    async def close(self) -> None:
        for delivery in self._held:
            if not delivery.stored:
                self._give_up(delivery, "the service stopped while the database was away")
        await self.receiver.close()

    async def sync(
        self, exchange: Callable[[Changes], Awaitable[list[Delivery]]], take: bool
    ) -> None:
        """Bring the outbox up to date, and perhaps `take` what is due in it."""
        changes, parking = self._changes(take)
        if not (changes.done or changes.held or changes.wanted):
            return
        taken = await exchange(changes)
        self._done -= set(changes.done)
        for delivery in changes.held:
            self.in_outbox += not delivery.stored  # until it is next counted
            delivery.stored = True
        for lane, (until_us, deliveries) in parking.items():
            if lane.parked_until_us == until_us and list(lane.deliveries) == deliveries:
                self._park(lane)
        for delivery in taken:
            if delivery.call_id not in self._lanes and delivery.key not in self._done:
                self.offer(delivery)

    def _changes(self, take: bool) -> tuple[Changes, dict[_Lane, tuple[int, list[Delivery]]]]:
        now, held, parking = now_us(), list[Delivery](), {}
        for lane in self._lanes.values():
            if len(held) >= HELD_AT_ONCE:
                break
            until_us = lane.parked_until_us
            if until_us:
                parking[lane] = until_us, list(lane.deliveries)
            for delivery in lane.deliveries:
                numbered = self._held[delivery]
                expiring = not delivery.stored or delivery.due_us < now + LEASE_US // 2
                if until_us or (expiring and (not numbered or numbered.is_set())):
                    delivery.due_us = until_us or now + LEASE_US
                    held.append(delivery)
        put_off = [deliveries[0] for until_us, deliveries in parking.values() if until_us > now]
        wanted = {}
        if take and len(self._lanes) < MOST_HELD // 10:
            wanted[self.receiver.id] = min(FEWEST_TAKEN + 2 * self._successes, MOST_TAKEN)
            self._successes = 0
        return Changes(list(self._done)[: 10 * HELD_AT_ONCE], held, put_off, wanted), parking

    def _park(self, lane: _Lane) -> None:
        self._parked[lane.deliveries[0].call_id] = None
        if len(self._parked) > MOST_HELD:
            del self._parked[next(iter(self._parked))]
        self._release(lane)

    def _release(self, lane: _Lane) -> None:
        assert lane.task
        lane.task.cancel()
        del self._lanes[lane.deliveries[0].call_id]
        while lane.deliveries:
            del self._held[lane.deliveries.pop()]

    async def _work(self, lane: _Lane) -> None:
        while True:
            delivery = lane.deliveries[0]
            if numbered := self._held[delivery]:  # it is new, and not taken from the outbox
                if await self._must_wait(delivery):
                    lane.parked_until_us = now_us()
                    return
                await numbered.wait()
            await self._deliver(lane, delivery)
            del self._held[lane.deliveries.popleft()]
            if delivery.due_us:
                self._done.add(delivery.key)
            if not lane.deliveries:
                del self._lanes[delivery.call_id]
                return

    async def _must_wait(self, delivery: Delivery) -> bool:
        """Whether the outbox has an earlier event of the call, perhaps from another node."""
        earlier = await self._earlier_keys(delivery)
        if earlier is None:
            return delivery.call_id in self._parked
        return bool(earlier - self._done)

    async def _deliver(self, lane: _Lane, delivery: Delivery) -> None:
        while failure := await self.receiver.post(delivery.body):
            self._note_failure(failure)
            age_s = (now_us() - delivery.created_us) / SECOND_US
            wait_s = max(retry_delay_s(age_s), failure.retry_after_s)
            if failure.final or age_s + failure.retry_after_s >= RETRY_FOR_US / SECOND_US:
                self._give_up(delivery, failure.cause)
                return
            if wait_s > PARK_AFTER_S:
                lane.parked_until_us = now_us() + round(wait_s * SECOND_US)
            await asyncio.sleep(wait_s)  # parking cancels this, unless the database is away
            lane.parked_until_us = None
        self._last_failed = False
        self._successes += 1
        self._parked.pop(delivery.call_id, None)
        self._stats.count("webhooks_delivered")

    def _note_failure(self, failure: Failure) -> None:
        if not self._last_failed:
            details = {"host": self.receiver.host, "cause": failure.cause}
            logger.warning("a webhook receiver is failing", extra=details)
        self._last_failed = True

    def _give_up(self, delivery: Delivery, cause: str) -> None:
        self._gave_up_at = time.monotonic()
        self._stats.count("webhooks_failed")
        log_given_up(delivery.body, cause, host=self.receiver.host)
