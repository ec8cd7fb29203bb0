"""The bus of several workers or nodes: one Redis stream that all of them write and read."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import orjson
from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import RedisError

from angerline.errors import InputError
from angerline.events import CallEnded
from angerline.service.bus.base import Bus, Entry, worker_of
from angerline.service.bus.calls import CallState, KnownCall
from angerline.service.bus.log import MISSED, ORIGIN, format_id, parse_id
from angerline.service.monitoring.stats import Stats
from angerline.service.settings import Settings

logger = logging.getLogger(__name__)

STREAM = "angerline:events"
LIVE_CALLS = "angerline:calls"  # call id -> its latest entry
BATCH = 100
# A round trip costs as much as scoring a turn, so events that closely follow one share the next.
GATHER_S = 0.02
TIMEOUT_S = 2
RETRY_S = 0.25
HEARTBEAT_S = 1.0
LEASE_S = 5  # a worker that has been silent for this long is dead
PATIENCE_S = 5  # for catching up at the start, and for publishing at the end

# Stands in the stream for events that did not fit in a worker's buffer.
LOSS = Entry(owner="", call_id="", type=MISSED.type, event=MISSED.json, state="", sender="")

# Appends a batch, and returns the stream's last id and the owners whose call id is another's.
# Each entry names the one before it, so that a reader can tell when it has missed some.
PUBLISH = """
local stream, live_calls, last_batch, lease = unpack(KEYS)
local batch, last_id, kept, lease_s = unpack(ARGV, 1, 4)
local newest = redis.call('XREVRANGE', stream, '+', '-', 'COUNT', 1)[1]
if newest then last_id = newest[1] end
local refused = {}
-- A batch is sent again when its reply was lost.
if tonumber(batch) <= tonumber(redis.call('GET', last_batch) or 0) then
    return {last_id, refused}
end
redis.call('SET', last_batch, batch, 'EX', 86400)
redis.call('SET', lease, 1, 'EX', lease_s)
for i = 5, #ARGV do
    local owner, call_id, kind = unpack(cjson.decode(ARGV[i]))
    local held = redis.call('HGET', live_calls, call_id)
    if held and cjson.decode(held)[1] ~= owner then
        table.insert(refused, {owner, call_id})
    else
        if kind == 'call.ended' then
            redis.call('HDEL', live_calls, call_id)
        elseif kind ~= 'events.missed' then
            redis.call('HSET', live_calls, call_id, ARGV[i])
        end
        last_id = redis.call('XADD', stream, 'MAXLEN', '~', kept, '*',
            'previous', last_id, 'entry', ARGV[i])
    end
end
return {last_id, refused}
"""


def _lease(worker: str) -> str:
    return f"angerline:alive:{worker}"


class RedisBus(Bus):
    kind = "redis"

    def __init__(self, url: str, settings: Settings, stats: Stats) -> None:
        super().__init__(settings, start=ORIGIN)
        try:
            self._redis: Any = Redis.from_url(
                url,
                decode_responses=True,
                protocol=2,
                socket_timeout=TIMEOUT_S,
                socket_connect_timeout=TIMEOUT_S,
                retry=Retry(NoBackoff(), 0),
            )
        except ValueError:
            raise InputError("--redis-url must look like redis://HOST:PORT/DATABASE") from None
        self.caught_up = False
        self._stats = stats
        self._limit = settings.kept_events
        self._outbox: deque[Entry] = deque()
        self._announced: set[str] = set()  # owners whose call others will expect to end
        self._batch: list[Entry] = []
        self._batch_number = 0
        self._last_written = ORIGIN
        self._has_mail = asyncio.Event()
        self._first_read_done = asyncio.Event()
        self._failing: set[str] = set()
        self._failed_at = time.monotonic()
        self._tasks: list[asyncio.Task[None]] = []

    @property
    def connected(self) -> bool:
        return not self._failing

    @property
    def waiting(self) -> int:
        return len(self._outbox) + len(self._batch)

    async def start(self) -> None:
        steps = (self._write, self._read, self._beat)
        self._tasks = [asyncio.create_task(self._repeat(step)) for step in steps]
        with suppress(TimeoutError):
            await asyncio.wait_for(self._first_read_done.wait(), PATIENCE_S)

    async def close(self) -> None:
        deadline = time.monotonic() + PATIENCE_S
        newest = ORIGIN
        with suppress(RedisError):
            for message_id, _ in await self._redis.xrevrange(STREAM, count=1):
                newest = parse_id(message_id)
        while self.waiting or self.log.head < max(newest, self._last_written):
            if time.monotonic() > deadline:
                logger.error("stopping without Redis", extra={"events_lost": self.waiting})
                break
            await asyncio.sleep(0.01)
        # redis-py can swallow a cancellation that arrives together with a reply.
        while running := [task for task in self._tasks if task.cancel()]:
            await asyncio.wait(running, timeout=0.1)
        await self._redis.aclose()

    def _send(self, entry: Entry) -> None:
        # An end always fits, or its call would stay live for ever.
        owed = entry.ends_call and entry.owner in self._announced
        if len(self._outbox) < self._limit or owed:
            self._outbox.append(entry)
            self._announced.add(entry.owner)
        else:
            self._stats.count("events_dropped")
            if self._outbox[-1] is not LOSS:
                self._outbox.append(LOSS)
        if entry.ends_call:
            self._announced.discard(entry.owner)
        self._has_mail.set()

    async def _repeat(self, step: Callable[[], Awaitable[None]]) -> None:
        while True:
            try:
                await step()
            except Exception as error:  # whatever it is, /health says so and we try again
                if self.connected:
                    logger.warning("Redis is away; events will wait", extra={"cause": repr(error)})
                self._failing.add(step.__name__)
                self._failed_at = time.monotonic()
                self._first_read_done.set()  # audio is scored without it
                await asyncio.sleep(RETRY_S)
            else:
                if self._failing == {step.__name__}:
                    logger.info("Redis is back")
                self._failing.discard(step.__name__)

    async def _write(self) -> None:
        while not self.waiting:
            self._has_mail.clear()
            await self._has_mail.wait()
        if not self._batch:
            self._batch = [self._outbox.popleft() for _ in range(min(BATCH, len(self._outbox)))]
            self._batch_number += 1
        last_id, refused = await self._redis.eval(
            PUBLISH,
            4,
            *(STREAM, LIVE_CALLS, f"angerline:batch:{self._worker}", _lease(self._worker)),
            self._batch_number,
            format_id(max(self.log.head, self._last_written)),  # in case Redis has lost its data
            self._limit,
            LEASE_S,
            *(orjson.dumps(tuple(entry)) for entry in self._batch),
        )
        self._batch = []
        self._last_written = parse_id(last_id)
        for owner, call_id in dict(refused).items():
            self._withdraw(owner, call_id)
        if self.waiting < BATCH:
            await asyncio.sleep(GATHER_S)

    def _withdraw(self, owner: str, call_id: str) -> None:
        """Another worker took the call's id first."""
        claim = self._claims.get(call_id)
        if claim and claim.owner == owner:
            claim.on_duplicate()
        self._outbox = deque(entry for entry in self._outbox if entry.owner != owner)

    async def _read(self) -> None:
        block_ms = 1000 if self._first_read_done.is_set() and self.connected else None
        reply = await self._redis.xread({STREAM: format_id(self.log.head)}, BATCH, block_ms)
        messages = reply[0][1] if reply else []
        for message_id, fields in messages:
            if (previous := parse_id(fields["previous"])) > self.log.head:
                await self._reload_live_calls()
                self.log.skip_to(previous)
            self._deliver(parse_id(message_id), Entry(*orjson.loads(fields["entry"])))
        if len(messages) < BATCH:
            self.caught_up = True
            self._first_read_done.set()
            await asyncio.sleep(GATHER_S)

    async def _reload_live_calls(self) -> None:
        entries = (Entry(*orjson.loads(held)) for held in await self._redis.hvals(LIVE_CALLS))
        self.calls.replace_live({e.call_id: KnownCall(e.owner, e.state) for e in entries})

    async def _beat(self) -> None:
        await self._redis.set(_lease(self._worker), 1, ex=LEASE_S)
        # Every lease lapses while Redis is away, so give the others time to renew theirs.
        if time.monotonic() - self._failed_at > LEASE_S:
            await self._end_calls_of_dead_workers()
        await asyncio.sleep(HEARTBEAT_S if self.connected else RETRY_S)

    async def _end_calls_of_dead_workers(self) -> None:
        workers = {worker_of(call.owner) for call in self.calls.live.values()}
        dead = {worker for worker in workers if not await self._redis.exists(_lease(worker))}
        for worker in dead:
            if not await self._redis.set(f"angerline:burying:{worker}", 1, nx=True, ex=30):
                continue  # another worker noticed first
            logger.warning("ending the calls of a worker that has died")
            for call_id, call in self.calls.live.items():
                if worker_of(call.owner) == worker:
                    state = CallState.model_validate_json(call.state)
                    ended = CallEnded(call_id=call_id, reason="node_lost", summary=state.summary)
                    self._send(self._entry(ended, call.owner, state))
