"""Writing, reading and deleting the entries of the stream."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import orjson
from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import AuthenticationError, OutOfMemoryError, ResponseError

from angerline.errors import InputError
from angerline.service.bus.entries import Entry
from angerline.service.bus.log import ORIGIN, Position, format_id, now, parse_id

STREAM = "angerline:bus"
BATCH = 100
TIMEOUT_S = 2
BLOCK_MS = 1000

# Ids rise from the writer's clock and from all that it has seen, so they rise after a loss too.
# They rise by two, which leaves a reader room for a notice that it has missed something.
# A heartbeat has the number of the entry before it, and replaces the writer's last heartbeat.
APPEND = """
local stream = KEYS[1]
local sender, number, previous, floor, kept, old_beat, beat, first_tried = unpack(ARGV, 1, 8)
if #redis.call('XRANGE', stream, old_beat, old_beat) == 1 then first_tried = '0' end
local function parse(id)
    local ms, count = string.match(id, '(%d+)-(%d+)')
    return tonumber(ms), tonumber(count)
end
local ms, count = parse(floor)
local info = redis.call('EXISTS', stream) == 1 and redis.call('XINFO', 'STREAM', stream) or {}
for i = 1, #info, 2 do
    if info[i] == 'last-generated-id' then
        local last_ms, last_count = parse(info[i + 1])
        if last_ms > ms or (last_ms == ms and last_count > count) then
            ms, count = last_ms, last_count
        end
    end
end
local function add(entry)
    count = count + 2
    local id = string.format('%.0f-%.0f', ms, count)
    local from = string.format('%s %.0f %s %s', sender, number, previous, first_tried)
    return redis.call('XADD', stream, 'MAXLEN', '~', kept, id, 'from', from, 'entry', entry)
end
number = tonumber(number)
for i = 9, #ARGV do
    number = number + 1
    previous = add(ARGV[i])
end
if beat ~= '' then
    beat = add(beat)
    redis.call('XDEL', stream, old_beat)
end
return {previous, beat}
"""


class Message(NamedTuple):
    position: Position
    sender: str
    number: int
    previous: Position  # of the sender's entry before this one
    first_tried: Position  # of an earlier try that only some workers may have accepted
    entry: Entry


class RedisStream:
    def __init__(self, url: str, sender: str, limit: int) -> None:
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
        self.written = 0  # entries that Redis has acknowledged
        self._sender, self._limit = sender, limit
        self._last_entry = self._last_beat = self._last_read = self._first_tried = ORIGIN

    async def append(self, entries: Sequence[Entry], beat: Entry | None) -> None:
        """After a failure, call it with the same entries: readers drop any that they have."""
        floor = max(now(), self._last_read, self._last_entry, self._last_beat)
        first_tried = self._first_tried
        if entries and first_tried == ORIGIN:
            self._first_tried = floor
        last_entry, last_beat = await self._redis.eval(
            APPEND,
            1,
            STREAM,
            *(self._sender, self.written, format_id(self._last_entry), format_id(floor)),
            *(self._limit, format_id(self._last_beat), orjson.dumps(tuple(beat)) if beat else ""),
            format_id(first_tried),
            *(orjson.dumps(tuple(entry)) for entry in entries),
        )
        self.written += len(entries)
        self._last_entry, self._first_tried = parse_id(last_entry), ORIGIN
        if last_beat:
            self._last_beat = parse_id(last_beat)

    async def read(self, wait: bool) -> list[Message]:
        after = {STREAM: format_id(self._last_read)}
        reply = await self._redis.xread(after, BATCH, BLOCK_MS if wait else None)
        messages = [_message(*raw) for raw in reply[0][1]] if reply else []
        if messages:
            self._last_read = messages[-1].position
        return messages

    async def delete(self, chosen: Callable[[Entry], bool]) -> None:
        start = "-"
        while True:
            page = await self._redis.xrange(STREAM, start, count=BATCH)
            if doomed := [raw[0] for raw in page if chosen(_message(*raw).entry)]:
                await self._redis.xdel(STREAM, *doomed)
            if len(page) < BATCH:
                return
            milliseconds, count = parse_id(page[-1][0])
            start = format_id((milliseconds, count + 1))

    async def close(self) -> None:
        await self._redis.aclose()


def _message(message_id: str, fields: dict[str, str]) -> Message:
    sender, number, *positions = fields["from"].split()
    previous, first_tried = map(parse_id, positions)
    entry = Entry(*orjson.loads(fields["entry"]))
    if entry.first_tried:
        first_tried = parse_id(entry.first_tried)
    return Message(parse_id(message_id), sender, int(number), previous, first_tried, entry)


def describe(error: Exception) -> str:
    """For `/health`, which anyone may read, so it quotes nothing but the code of an error."""
    code = getattr(error, "status_code", None) or type(error).__name__
    if isinstance(error, AuthenticationError) or "unauthenticated" in str(error):
        return "Redis refuses the password in --redis-url"
    if isinstance(error, OutOfMemoryError) or "maxmemory" in str(error):
        return "Redis is out of memory"
    if isinstance(error, ResponseError):
        return f"Redis refuses our commands ({code}; see the log)"
    return "Redis is unreachable"
