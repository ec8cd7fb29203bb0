"""The recent events, in order, and the subscribers who follow them."""

import asyncio
import re
import time
from bisect import bisect_right
from collections import deque
from collections.abc import Collection, Iterable
from itertools import islice
from typing import NamedTuple

from angerline.errors import InputError
from angerline.events import EVENT_TYPES, EventsMissed

# An event's id is its time in milliseconds and a counter, as in a Redis stream: "1767261600000-0".
Position = tuple[int, int]
ORIGIN: Position = (0, 0)
_ID = re.compile(r"([0-9]{1,19})(?:-([0-9]{1,19}))?")
CLOCK_SKEW_MS = 3_600_000

# Each pass of the event loop serves only so many subscribers and events, so audio never waits long.
SUBSCRIBERS_AT_ONCE = 32
EVENTS_AT_ONCE = 32

EVERY_CALL = ""


def parse_id(text: str) -> Position:
    if not (match := _ID.fullmatch(text)):
        raise InputError("`after` must be the id of an event, or 0 for all that are kept")
    return int(match[1]), int(match[2] or 0)


def format_id(position: Position) -> str:
    return f"{position[0]}-{position[1]}"


class Record(NamedTuple):
    """An event as subscribers get it, serialised once for all of them."""

    position: Position
    call_id: str
    type: str
    json: str


MISSED = Record(ORIGIN, "", "events.missed", EventsMissed().model_dump_json())


class Subscription:
    """One subscriber's queue. When it overflows, the oldest events give way to a notice."""

    def __init__(
        self, call_ids: Collection[str], types: Collection[str], after: Position, limit: int
    ) -> None:
        self.call_ids = call_ids
        self.after = after
        self.closed = False
        self.wakeup = asyncio.Event()
        self._types = types
        self._queue: deque[Record] = deque(maxlen=limit)
        self._overflowed = False

    def offer(self, record: Record) -> bool:
        """Queue the record if it passes the filters, and say whether it did."""
        wanted = record.type == MISSED.type or (
            record.position > self.after
            and (not self.call_ids or record.call_id in self.call_ids)
            and (not self._types or record.type in self._types)
        )
        if wanted:
            self._overflowed |= len(self._queue) == self._queue.maxlen
            self._queue.append(record)
        return wanted

    async def take(self) -> list[Record]:
        """Wait for the next few records. There are none once it is closed and all are taken."""
        await asyncio.sleep(0)
        while not self._queue and not self.closed:
            self.wakeup.clear()
            await self.wakeup.wait()
        records = [MISSED] if self._overflowed else []
        self._overflowed = False
        records += (self._queue.popleft() for _ in range(min(len(self._queue), EVENTS_AT_ONCE)))
        return records


class EventLog:
    def __init__(self, limit: int, start: Position) -> None:
        self.subscriptions: set[Subscription] = set()
        self.closed = False
        self._limit = limit
        self._records: deque[Record] = deque()
        self._floor = start  # everything after this position is kept
        self._by_call: dict[str, set[Subscription]] = {}
        self._to_wake: dict[Subscription, None] = {}  # an ordered set

    @property
    def head(self) -> Position:
        return self._records[-1].position if self._records else self._floor

    def append(self, record: Record) -> None:
        self._records.append(record)
        if len(self._records) > self._limit:
            self._floor = self._records.popleft().position
        if record.type == MISSED.type:
            self._offer(record, self.subscriptions)
        else:
            self._offer(record, self._by_call.get(EVERY_CALL, ()))
            self._offer(record, self._by_call.get(record.call_id, ()))

    def skip_to(self, position: Position) -> None:
        """Events up to `position` were lost: tell those who follow, and those who resume."""
        self._records.clear()
        self._floor = position
        self._offer(MISSED, self.subscriptions)

    def subscribe(
        self, call_ids: Collection[str] = (), types: Collection[str] = (), after: str | None = None
    ) -> Subscription:
        types = {name for listed in types for name in listed.split(",")}
        if not types <= set(EVENT_TYPES):
            raise InputError(f"`type` must be among {', '.join(EVENT_TYPES)}")
        if EVERY_CALL in call_ids:
            raise InputError("`call_id` is empty; leave it out to follow every call")
        position = parse_id(after) if after else self.head
        if position[0] > time.time() * 1000 + CLOCK_SKEW_MS:
            raise InputError("`after` is not an id that this service has given out")
        subscription = Subscription(set(call_ids), types, position, self._limit + 1)
        # "0" asks for whatever is kept, while "0-0" is the id of a log that was still empty.
        if position < self._floor and after != "0":
            subscription.offer(MISSED)
        first = bisect_right(self._records, position, key=lambda record: record.position)
        for record in islice(self._records, first, None):
            subscription.offer(record)
        self.subscriptions.add(subscription)
        for call_id in subscription.call_ids or [EVERY_CALL]:
            self._by_call.setdefault(call_id, set()).add(subscription)
        return subscription

    def unsubscribe(self, subscription: Subscription) -> None:
        self.subscriptions.remove(subscription)
        for call_id in subscription.call_ids or [EVERY_CALL]:
            self._by_call[call_id].remove(subscription)
            if not self._by_call[call_id]:
                del self._by_call[call_id]

    def close(self) -> None:
        """Let each subscriber finish with what it has queued."""
        self.closed = True
        for subscription in self.subscriptions:
            subscription.closed = True
            subscription.wakeup.set()

    def _offer(self, record: Record, subscriptions: Iterable[Subscription]) -> None:
        for subscription in subscriptions:
            if subscription.offer(record):
                if not self._to_wake:
                    asyncio.get_running_loop().call_soon(self._wake_some)
                self._to_wake[subscription] = None

    def _wake_some(self) -> None:
        for subscription in list(islice(self._to_wake, SUBSCRIBERS_AT_ONCE)):
            del self._to_wake[subscription]
            subscription.wakeup.set()
        if self._to_wake:
            asyncio.get_running_loop().call_soon(self._wake_some)
