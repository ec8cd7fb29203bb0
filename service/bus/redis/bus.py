"""Keeping a replica in step with Redis, and the requests that other workers must answer."""

import asyncio
import logging
import secrets
import time
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import orjson
from redis.exceptions import RedisError

from angerline.events import CallStarted
from angerline.service.bus.base import NOT_LIVE
from angerline.service.bus.calls import KnownCall
from angerline.service.bus.claims import Claim, Stream
from angerline.service.bus.entries import Change, Entry, Erasure, worker_of
from angerline.service.bus.log import Position
from angerline.service.bus.redis.kinds import ANSWER, BEAT, CHANGE, ERASE, GONE, HELLO
from angerline.service.bus.redis.peers import HEARTBEAT_S, LEASE_S
from angerline.service.bus.redis.replica import Replica
from angerline.service.bus.redis.stream import BATCH, Message, RedisStream, describe
from angerline.service.bus.redis.traces import ERASURE, Traces
from angerline.service.monitoring.stats import Stats
from angerline.service.refusal import Refusal
from angerline.service.settings import Settings

logger = logging.getLogger(__name__)

# A round trip costs as much as scoring a turn, so events that closely follow one share the next.
GATHER_S = 0.02
RETRY_S = 0.25
PATIENCE_S = 5  # for catching up at the start, and for publishing at the end
ANSWER_S = LEASE_S + 3  # long enough to learn that a silent worker is dead

Answers = dict[str, dict[str, Any]]  # by worker


class RedisBus(Replica):
    kind = "redis"

    def __init__(self, url: str, settings: Settings, stats: Stats) -> None:
        super().__init__(settings, stats)
        self._stream = RedisStream(url, self._worker, settings.kept_events)
        self._batch = [Entry(HELLO)]  # being written, and kept until Redis acknowledges it
        self._leaving = False
        self._failing: dict[str, str] = {}
        self._answers: dict[str, Answers] = {}  # by the token of each open request
        self._tasks: set[asyncio.Task[None]] = set()

    @property
    def waiting(self) -> int:
        parked = sum(len(claim.unread) for claim in self._outbox.parked)
        return len(self._outbox.queue) + sum(bool(e.state) for e in self._batch) + parked

    async def start(self) -> None:
        for step in (self._write, self._read, self._beat):
            self._spawn(self._repeat(step))
        await _until(lambda: self.caught_up or not self.connected, PATIENCE_S)
        await _until(lambda: not self._peers.doubted() or not self.connected, 2 * HEARTBEAT_S)

    async def close(self) -> None:
        if await _until(lambda: not self.waiting, PATIENCE_S):
            self._leaving = True
            self._outbox.put(Entry(GONE, owner=self._worker))
            await _until(
                lambda: self._worker not in self._peers.present() or not self.connected, PATIENCE_S
            )
        else:
            logger.error("stopping without Redis", extra={"events_lost": self.waiting})
        # redis-py can swallow a cancellation that arrives together with a reply.
        while running := [task for task in self._tasks if task.cancel()]:
            await asyncio.wait(running, timeout=0.1)
        await self._stream.close()

    def find(self, call_id: str) -> KnownCall:
        call = self.calls.get(call_id)
        in_doubt = not (self.connected and self.caught_up)
        if call and call_id in self.calls.live:
            in_doubt |= worker_of(call.owner) in self._peers.doubted()
        if call and not in_doubt:
            return call
        if own := self._own(call_id):
            return own
        if in_doubt and not (call and call.is_over):
            raise self._unavailable("this node cannot know that call's state")
        return super().find(call_id)

    def vouches_for(self, call: KnownCall) -> bool:
        peer = self._peers.get(worker_of(call.owner))
        return peer is None or peer.met

    def claim(self, started: CallStarted, stream: Stream) -> Claim | None:
        """If the call's worker may be dead, the claim is made, and its start decides."""
        call_id = started.call_id
        holder = self.calls.live[call_id].owner if self.is_elsewhere(call_id) else ""
        if self._peers.is_lively(worker_of(holder)):
            return None
        return super().claim(started, stream)

    async def change(self, call_id: str, change: Change) -> None:
        claim = self._claims.get(call_id)
        if claim and await claim.stream.change(change):
            # So that the call's state shows it, on any worker that has kept up.
            await _until(lambda: not (claim.unread and self.connected), HEARTBEAT_S)
            return
        deadline = time.monotonic() + ANSWER_S
        while self.connected and time.monotonic() < deadline:
            if await self._ask_for_change(call_id, change):
                return
            if self.connected and call_id not in self.calls.live:
                call = self.calls.get(call_id)
                if self.caught_up and (call is None or call.is_over):
                    raise Refusal(404, NOT_LIVE)
        raise self._unavailable("the call's node did not confirm the change")

    async def erase(self, erasure: Erasure) -> bool:
        if not self.connected:
            raise self._unavailable("nothing was erased")
        body = ERASURE.dump_json(erasure).decode()
        with self._request(Entry(ERASE, body)) as answers:

            def all_answered() -> bool:
                return self._peers.present() | {self._worker} <= answers.keys()

            await _until(lambda: all_answered() or not self.connected, ANSWER_S)
        if not (all_answered() and all(answer["done"] for answer in answers.values())):
            raise self._unavailable("not every node has confirmed the erasure")
        keys = {key for answer in answers.values() for key in answer["keys"]}
        try:
            await self._sweep(erasure, keys)
        except RedisError:
            raise self._unavailable("the calls may still be in Redis") from None
        return bool(keys)

    async def _ask_for_change(self, call_id: str, change: Change) -> bool:
        """False if no stream has the call, or if it has moved to another meanwhile."""
        with self._request(Entry(CHANGE, orjson.dumps(change).decode(), call_id)) as answers:

            def is_done() -> bool:
                return any(answer["done"] for answer in answers.values())

            def holder() -> str | None:
                call = self.calls.live.get(call_id)
                return call.owner if call else None

            await _until(lambda: bool(answers) or not self.connected, ANSWER_S)
            if asked := holder():
                await _until(lambda: is_done() or holder() != asked or not self.connected, ANSWER_S)
            return is_done()

    def _own(self, call_id: str) -> KnownCall | None:
        """A call of this worker's whose entries have not all come back."""
        for claim in reversed(self._outbox.claims.values()):
            if claim.state.call_id == call_id:
                known = self.calls.get(call_id)
                call = known if known and known.key == claim.key else KnownCall(claim.key)
                state, is_over = claim.state.model_dump_json(), claim.state.is_over
                return replace(call, state=state, memory=claim.memory, is_over=is_over)
        return None

    def _latest(self, call_id: str) -> KnownCall | None:
        return self._own(call_id) or self.calls.get(call_id)

    def _unavailable(self, outcome: str) -> Refusal:
        cause = f"{next(iter(self._failing.values()))}, so " if self._failing else ""
        return Refusal(503, f"{cause}{outcome}; try again")

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)

    async def _repeat(self, step: Callable[[], Awaitable[None]]) -> None:
        while True:
            try:
                await step()
            except Exception as error:  # whatever it is, /health says so and we try again
                cause = describe(error)
                if cause not in self._failing.values():
                    logger.warning("%s; events will wait", cause, extra={"cause": repr(error)})
                self._failing[step.__name__] = cause
                self.problem = f"{cause}, so events are waiting"
                self._peers.doubt()
                await asyncio.sleep(RETRY_S)
            else:
                if self._failing.pop(step.__name__, None) and not self._failing:
                    self.problem = None
                    logger.info("Redis is back")

    async def _beat(self) -> None:
        await asyncio.sleep(HEARTBEAT_S)
        self._beat_soon()

    async def _write(self) -> None:
        outbox = self._outbox
        while not (self._batch or outbox.queue or (self._beat_is_due and not self._leaving)):
            outbox.has_mail.clear()
            await outbox.has_mail.wait()
        if not self._batch:
            self._batch = [outbox.queue.popleft() for _ in range(min(BATCH, len(outbox.queue)))]
        beats = self._beat_is_due and not (outbox.queue or self._leaving)
        await self._stream.append(self._batch, self._heartbeat() if beats else None)
        self._batch = []
        if len(outbox.queue) < BATCH:
            await asyncio.sleep(GATHER_S)

    async def _read(self) -> None:
        asked_at = time.monotonic()
        messages = await self._stream.read(wait=self.connected)
        for message in messages:
            if self._is_news(message):
                self._apply(message)
        self.log.settle(asked_at if len(messages) < BATCH else 0)
        if len(messages) < BATCH:
            await asyncio.sleep(GATHER_S)

    def _apply(self, message: Message) -> None:
        entry = message.entry
        if entry.type == CHANGE:
            self._on_change(entry)
        elif entry.type == ERASE:
            self._on_erase(message.position, entry)
        elif entry.type == ANSWER:
            self._on_answer(message)
        else:
            super()._apply(message)
        is_own_beat = entry.type == BEAT and message.sender == self._worker
        all_sent = not (self._batch or self._outbox.queue)
        if is_own_beat and all_sent and message.number == self._stream.written:
            self._outbox.restate_lost()

    @contextmanager
    def _request(self, entry: Entry) -> Iterator[Answers]:
        entry = entry._replace(owner=secrets.token_hex(8))
        self._outbox.put(entry)
        try:
            yield self._answers.setdefault(entry.owner, {})
        finally:
            del self._answers[entry.owner]
            with suppress(ValueError):  # one that was refused must not take effect much later
                self._outbox.queue.remove(entry)

    def _answer(self, request: Entry, **fields: object) -> None:
        self._outbox.put(Entry(ANSWER, orjson.dumps(fields).decode(), owner=request.owner))

    def _on_answer(self, message: Message) -> None:
        answer = orjson.loads(message.entry.body)
        if answer.get("were_on_the_way"):
            self._forget(set(answer["were_on_the_way"]), message.position)
        if message.entry.owner in self._answers:
            self._answers[message.entry.owner][message.sender] = answer

    def _on_change(self, request: Entry) -> None:
        change = orjson.loads(request.body)
        kept = self.calls.change_interrupted(request.call_id, change)
        claim = self._claims.get(request.call_id)

        async def put_in_force(stream: Stream) -> None:
            self._answer(request, done=await stream.change(change))

        if claim and self.caught_up:
            self._spawn(put_in_force(claim.stream))
        elif request.owner in self._answers:
            self._answer(request, done=kept)

    def _on_erase(self, position: Position, request: Entry) -> None:
        erasure = ERASURE.validate_json(request.body)
        is_new = self.caught_up
        claims = {*self._claims.values(), *self._outbox.claims.values()}
        keys = self._keys_of(
            erasure, (c for c in claims if is_new or c.state.started_at < erasure.time)
        )
        on_the_way = [claim.key for claim in claims if claim.key in keys and claim.unread]
        for call in self.calls.live.values():
            if call.key in keys:
                self._ignore(call.owner, for_good=True)
        self._outbox.erase(keys)
        self._forget(keys, position)

        async def finish() -> None:
            done = False
            try:
                await self.on_erased(erasure)
                done = True
            except Exception:
                logger.exception("a call was not erased from the history")
            if is_new or on_the_way:
                self._answer(request, done=done, keys=list(keys), were_on_the_way=on_the_way)
            if on_the_way:  # if we were cut off, they reached Redis after the asker's sweep
                await asyncio.sleep(ANSWER_S)
                with suppress(RedisError):
                    await self._sweep(erasure, keys)

        self._spawn(finish())

    async def _sweep(self, erasure: Erasure, keys: set[str]) -> None:
        # A node that has stopped may yet have to read the request, and purge its own history.
        await self._stream.delete(Traces(erasure, keys, with_request=not self._peers.absent).has)


async def _until(condition: Callable[[], bool], timeout_s: float) -> bool:
    deadline = time.monotonic() + timeout_s
    while not condition() and time.monotonic() < deadline:  # noqa: ASYNC110
        await asyncio.sleep(0.005)
    return condition()
