"""The recent events, in order, and the subscribers who follow them."""

import asyncio
import re
import time
from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import islice
from typing import NamedTuple

from angerline.errors import InputError
from angerline.events import EventsMissed, Heartbeat
from angerline.service.bus.filters import EventFilter

# An event's id is its time in milliseconds and a counter, as in a Redis stream: "1767261600000-0".
Position = tuple[int, int]
ORIGIN: Position = (0, 0)
_ID = re.compile(r"([0-9]{1,19})(?:-([0-9]{1,19}))?")
CLOCK_SKEW_MS = 3_600_000

# Each pass of the event loop serves only so many subscribers and events, so audio never waits long.
SUBSCRIBERS_AT_ONCE = 32
EVENTS_AT_ONCE = 32

EVERY_CALL = ""
EVERYTHING = EventFilter()


def now() -> Position:
    return time.time_ns() // 1_000_000, 0


def just_before(position: Position) -> Position:
    return position[0], position[1] - 1


def parse_id(text: str) -> Position:
    if not (match := _ID.fullmatch(text)):
        raise InputError("`after` must be the id of an event, or 0 for all that are kept")
    return int(match[1]), int(match[2] or 0)


def format_id(position: Position) -> str:
    return f"{position[0]}-{position[1]}"


class Record(NamedTuple):
    """An event as subscribers get it, serialised once for all of them.

    One with a position alone is blank: nobody gets it, but a subscriber may resume from it.
    """

    position: Position
    call_id: str = ""
    type: str = ""
    json: str = ""
    key: str = ""
    parameters: Mapping[str, str] = {}
    first_tried: Position = ORIGIN  # another worker may have it under an earlier id, beyond this


MISSED = Record(ORIGIN, type="events.missed", json=EventsMissed().model_dump_json())
HEARTBEAT = Record(ORIGIN, type="heartbeat", json=Heartbeat().model_dump_json())


class Subscription:
    """One subscriber's queue. When it overflows, the oldest events give way to a notice."""

    def __init__(self, wanted: EventFilter, after: Position, limit: int) -> None:
        self.wanted = wanted
        self.after = after
        self.closed = False
        self.wakeup = asyncio.Event()
        self._queue: deque[Record] = deque(maxlen=limit)
        self._overflowed = False

    def offer(self, record: Record) -> bool:
        """Queue the record if it passes the filters, and say whether it did."""
        wanted = self.wanted
        passes = record.type == MISSED.type or (
            bool(record.type)
            and (not wanted.call_ids or record.call_id in wanted.call_ids)
            and (not wanted.types or record.type in wanted.types)
            and (not wanted.parameters or wanted.parameters.passes(record.parameters))
        )
        if passes:
            if ORIGIN < record.first_tried < self.after:  # rather than give it twice
                record = MISSED
            self._overflowed |= len(self._queue) == self._queue.maxlen
            self._queue.append(record)
        return passes

    async def take(self, heartbeat_s: float | None = None) -> list[Record]:
        """Wait for the next few records. There are none once it is closed and all are taken."""
        await asyncio.sleep(0)
        while not self._queue and not self.closed:
            self.wakeup.clear()
            try:
                async with asyncio.timeout(heartbeat_s):
                    await self.wakeup.wait()
            except TimeoutError:
                return [HEARTBEAT]
        records = [MISSED] if self._overflowed else []
        self._overflowed = False
        records += (self._queue.popleft() for _ in range(min(len(self._queue), EVENTS_AT_ONCE)))
        return records

    def erase(self, keys: Collection[str]) -> None:
        kept = (record for record in self._queue if record.key not in keys)
        self._queue = deque(kept, self._queue.maxlen)


class EventLog:
    """An id is trusted only if this log has it: any other may be of a stream that was lost."""

    def __init__(self, limit: int, start: Position, may_lag: bool) -> None:
        self.subscriptions: set[Subscription] = set()
        self.closed = False
        self._limit = limit
        self._may_lag = may_lag  # behind the logs of other workers
        self._records: deque[Record] = deque()
        self._floor = start  # everything after this position is kept
        self._by_call: dict[str, set[Subscription]] = {}
        self._ahead: dict[Subscription, tuple[float, Position]] = {}  # when it came, and our head
        self._to_wake: dict[Subscription, None] = {}  # an ordered set

    @property
    def head(self) -> Position:
        return max(self._records[-1].position, self._floor) if self._records else self._floor

    def append(self, record: Record) -> None:
        self._records.append(record)
        if len(self._records) > self._limit:
            self.lacks(self._records.popleft().position)
        self.announce(record)

    def announce(self, record: Record) -> None:
        """Give a record to those who are following now, without keeping it."""
        if record.type == MISSED.type:
            self._offer(record, self.subscriptions)
        elif record.type:
            self._offer(record, self._by_call.get(EVERY_CALL, ()))
            self._offer(record, self._by_call.get(record.call_id, ()))

    def lacks(self, position: Position) -> None:
        """The event at `position` is not here, so tell those who resume from before it."""
        self._floor = max(self._floor, position)

    def keys(self, chosen: Callable[[str, Mapping[str, str]], bool]) -> set[str]:
        """Of the calls that are chosen by their id and parameters."""
        return {r.key for r in self._records if r.key and chosen(r.call_id, r.parameters)}

    def erase(self, keys: Collection[str]) -> None:
        self._records = deque(Record(r.position) if r.key in keys else r for r in self._records)
        for subscription in self.subscriptions:
            subscription.erase(keys)

    def subscribe(self, wanted: EventFilter = EVERYTHING, after: str | None = None) -> Subscription:
        position = parse_id(after) if after else self.head
        if position[0] > max(time.time() * 1000, self.head[0]) + CLOCK_SKEW_MS:
            raise InputError("`after` is not an id that this service has given out")
        subscription = Subscription(wanted, position, self._limit + 1)
        self.subscriptions.add(subscription)
        if after == "0":  # whatever is kept
            self._follow(subscription, ORIGIN, missed=False)
        elif position > self.head and self._may_lag:
            self._ahead[subscription] = time.monotonic(), self.head
        else:
            self._follow(subscription, position, missed=not self._is_whole_after(position))
        return subscription

    def settle(self, complete_at: float) -> None:
        """Start those who resumed from beyond the head, now that we have all up to that moment."""
        for subscription, (came_at, head_then) in list(self._ahead.items()):
            if came_at < complete_at or subscription.after <= self.head:
                del self._ahead[subscription]
                whole = self._is_whole_after(subscription.after)
                self._follow(subscription, subscription.after if whole else head_then, not whole)

    def unsubscribe(self, subscription: Subscription) -> None:
        self.subscriptions.remove(subscription)
        if self._ahead.pop(subscription, None):
            return
        for call_id in subscription.wanted.call_ids or [EVERY_CALL]:
            self._by_call[call_id].remove(subscription)
            if not self._by_call[call_id]:
                del self._by_call[call_id]

    def close(self) -> None:
        """Let each subscriber finish with what it has queued."""
        self.closed = True
        for subscription in self.subscriptions:
            subscription.closed = True
            subscription.wakeup.set()

    def _is_whole_after(self, position: Position) -> bool:
        if position <= self._floor:
            return position == self._floor
        index = bisect_left(self._records, position, key=lambda record: record.position)
        return index < len(self._records) and self._records[index].position == position

    def _follow(self, subscription: Subscription, after: Position, missed: bool) -> None:
        if missed:
            subscription.offer(MISSED)
        first = bisect_right(self._records, after, key=lambda record: record.position)
        for record in islice(self._records, first, None):
            subscription.offer(record)
        subscription.wakeup.set()
        for call_id in subscription.wanted.call_ids or [EVERY_CALL]:
            self._by_call.setdefault(call_id, set()).add(subscription)

    def _offer(self, record: Record, subscriptions: Iterable[Subscription]) -> None:
        for subscription in subscriptions:
            if not subscription.offer(record):
                continue
            if len(self.subscriptions) <= SUBSCRIBERS_AT_ONCE:  # saves a pass of a busy loop
                subscription.wakeup.set()
            else:
                if not self._to_wake:
                    asyncio.get_running_loop().call_soon(self._wake_some)
                self._to_wake[subscription] = None

    def _wake_some(self) -> None:
        for subscription in list(islice(self._to_wake, SUBSCRIBERS_AT_ONCE)):
            del self._to_wake[subscription]
            subscription.wakeup.set()
        if self._to_wake:
            asyncio.get_running_loop().call_soon(self._wake_some)
