"""A worker's side of the history. All database work is on threads, off the path of a packet."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any, TypeVar

from sqlalchemy import Connection, literal, select

from angerline.call_state import CallState
from angerline.clips import Sampler
from angerline.events import Event
from angerline.service.history import clips, outbox, removal
from angerline.service.history.database import Database, Unavailable
from angerline.service.history.saving import Note, Origin, is_erased, note_of, write_notes
from angerline.service.history.tables import DAY_US, SECOND_US, now_us, to_us
from angerline.service.monitoring.stats import Stats
from angerline.service.refusal import Refusal
from angerline.service.settings import Settings
from angerline.service.threads import Threads

logger = logging.getLogger(__name__)

MOST_WAITING = 100_000  # events, which is about 70 MB
MOST_WAITING_AUDIO = 32_000_000  # bytes
EVENTS_AT_ONCE = 80
WRITE_EVERY_S = 0.1  # often, so that each batch holds Python's lock only briefly
REST_S = 0.02  # between the steps of a long job, for live calls and other writers
RETRY_S = 1
CHECK_EVERY_S = 2
EXPIRE_EVERY_S = 60
OPENING_S = 5
CLOSING_S = 10
READING_S = 20

Result = TypeVar("Result")
Work = Callable[[Connection], Result]


class History:
    def __init__(self, settings: Settings, stats: Stats) -> None:
        url = settings.database_url and settings.database_url.get_secret_value()
        self.database = Database(settings.data_dir, url or None)
        self.keeps_calls = settings.keep_days > 0
        self.reachable = True
        self.sampler = Sampler() if settings.keep_audio else None
        self._settings = settings
        self._stats = stats
        self._waiting: deque[Note] = deque()
        self._waiting_audio = 0  # bytes
        self._busy_since: float | None = None
        self._writer, self._readers = Threads(1), Threads(2, yielding=True)
        self._tasks: set[asyncio.Task[Any]] = set()

    @property
    def in_use(self) -> bool:
        """With no calls to keep, it may still hold webhooks, or calls from before."""
        return self.keeps_calls or bool(self._settings.webhook_urls) or self.database.exists

    async def start(self) -> None:
        if self.in_use:
            await asyncio.wait([self._spawn(self._check())], timeout=OPENING_S)
            self._spawn(self._keep_writing())
            self._spawn(self._keep_expiring())
        self.publish_gauges()

    async def close(self) -> None:
        await self.catch_up(CLOSING_S if self.reachable else RETRY_S)
        if self._waiting:
            logger.error("events not kept in the history", extra={"count": len(self._waiting)})
        for task in self._tasks:
            task.cancel()

    def record(self, event: Event, call: CallState) -> None:
        if not self.keeps_calls or not (note := note_of(event, origin_of(call))):
            return
        if len(self._waiting) < MOST_WAITING:
            if self._waiting_audio > MOST_WAITING_AUDIO:
                note.clip = None
            self._waiting.append(note)
            self._waiting_audio += _audio_size(note)
        else:
            self._stats.count("history_dropped")

    async def catch_up(self, patience_s: float) -> None:
        """Wait until this worker's events so far are written."""
        began_us, deadline = now_us(), time.monotonic() + patience_s
        while self._waiting and self._waiting[0].time_us <= began_us:
            if time.monotonic() > deadline:
                return
            await asyncio.sleep(REST_S)

    def publish_gauges(self) -> None:
        oldest_s = (now_us() - self._waiting[0].time_us) / SECOND_US if self._waiting else 0
        busy_s = time.monotonic() - self._busy_since if self._busy_since else 0
        self._stats.set("history_waiting", len(self._waiting))
        self._stats.set("history_down", not self.reachable)
        self._stats.set("history_lag_s", max(oldest_s, busy_s))

    async def read(self, work: Work[Result], otherwise: Result) -> Result:
        """For a route. It gives `otherwise` where no history is kept."""
        if not self.keeps_calls:
            return otherwise
        try:
            job = partial(self.database.read, work)
            return await asyncio.wait_for(self._readers.run(job), READING_S)
        except (Unavailable, TimeoutError) as error:
            raise Refusal(503, str(error) or "the history is too slow; try again") from None

    async def write(self, work: Work[Result]) -> Result:
        """One transaction, in turn with this worker's others. It may raise `Unavailable`."""
        return await self.run(Database.write, work)

    async def run(self, job: Callable[..., Result], *arguments: object) -> Result:
        """Call `job(database, *arguments)` on the thread that writes."""

        def timed() -> Result:
            self._busy_since = time.monotonic()
            try:
                return job(self.database, *arguments)
            finally:
                self._busy_since = None

        return await self._writer.run(timed)

    async def erase(self, target: removal.Target) -> None:
        """If the database is away, this refuses, and the erasure is made when it returns."""
        erased = [(target.tag, target.erased_us)]
        self._waiting = deque(note for note in self._waiting if not is_erased(note.origin, erased))
        self._waiting_audio = sum(map(_audio_size, self._waiting))
        erasing = self._spawn(self._erase(target))
        while not (await asyncio.wait([erasing], timeout=WRITE_EVERY_S))[0]:
            stuck = self._busy_since and time.monotonic() - self._busy_since > READING_S
            if stuck or not self.reachable:
                raise Refusal(503, "the history cannot be reached to erase from it; try again")
        erasing.result()

    def _spawn(self, coroutine: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(coroutine)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def _note_outcome(self, error: Unavailable | None) -> None:
        if error and self.reachable:
            logger.error("the history is unavailable", extra={"cause": str(error)})
        elif not error and not self.reachable:
            logger.info("the history is available again")
        self.reachable = error is None

    async def _check(self) -> None:
        try:
            await self.write(lambda connection: connection.execute(select(literal(1))).all())
            self._note_outcome(None)
        except Unavailable as error:
            self._note_outcome(error)

    async def _keep_writing(self) -> None:
        checked_at = time.monotonic()
        while True:
            if self._waiting:
                await self._write_some()
            elif time.monotonic() > checked_at + CHECK_EVERY_S:
                await self._check()
                checked_at = time.monotonic()
            behind = len(self._waiting) >= EVENTS_AT_ONCE
            await asyncio.sleep(
                (REST_S if behind else WRITE_EVERY_S) if self.reachable else RETRY_S
            )

    async def _write_some(self) -> None:
        batch = list(islice(self._waiting, EVENTS_AT_ONCE))
        try:
            await self._write_notes(batch)
        except Unavailable as error:
            self._note_outcome(error)
            return
        self._note_outcome(None)
        for note in batch:
            if self._waiting and self._waiting[0] is note:  # unless it was erased meanwhile
                self._waiting_audio -= _audio_size(self._waiting.popleft())

    async def _write_notes(self, notes: list[Note]) -> None:
        """An event that can never be written is left out, so that it holds up no other."""

        def write(connection: Connection) -> None:
            if has_audio := any(note.clip for note in notes):
                clips.lock(connection)
            write_notes(connection, notes)
            if has_audio:
                self._make_room(connection)

        try:
            await self.write(write)
        except Unavailable:
            raise
        except Exception:
            if len(notes) > 1:
                await self._write_notes(notes[: len(notes) // 2])
                await self._write_notes(notes[len(notes) // 2 :])
            else:
                self._stats.count("history_dropped")
                logger.exception("event not kept", extra={"call_id": notes[0].origin.call_id})

    def _make_room(self, connection: Connection) -> None:
        if self.sampler:
            self.sampler.cutoff = clips.thin(connection, self._settings.keep_audio_mb)

    async def _keep_expiring(self) -> None:
        keep_days = self._settings.keep_days
        every_s = min(max(keep_days * DAY_US / SECOND_US / 10, RETRY_S), EXPIRE_EVERY_S)
        if not self.keeps_calls:
            logger.warning("--keep-days is 0, so any calls that the history has are left there")
            every_s = EXPIRE_EVERY_S
        while True:
            with suppress(Unavailable):  # which the writer reports
                if self.keeps_calls:  # otherwise any calls there may be another service's
                    await self._delete_all(partial(removal.expire_some, keep_days=keep_days))
                else:
                    await self.write(removal.tidy)
                await self.write(self._make_room)
                while await self.write(outbox.drop_stale):  # noqa: ASYNC110
                    await asyncio.sleep(REST_S)
            await asyncio.sleep(every_s)

    async def _erase(self, target: removal.Target) -> None:
        while self.database.exists:
            try:
                await self.write(partial(removal.begin_erasure, target=target))
                await self._delete_all(partial(removal.erase_some, target=target))
                if not await self.run(Database.scrub):
                    raise Refusal(503, "a long read keeps the calls in SQLite's log; try again")
                return
            except Unavailable as error:
                self._note_outcome(error)
                await asyncio.sleep(RETRY_S)

    async def _delete_all(self, delete_some: Work[int]) -> None:
        while await self.write(delete_some):  # noqa: ASYNC110
            await asyncio.sleep(REST_S)
        await self.write(removal.tidy)


def _audio_size(note: Note) -> int:
    return len(note.clip["mulaw"]) if note.clip else 0


def origin_of(call: CallState) -> Origin:
    started_us = to_us(call.started_at)
    return Origin(call.call_id, started_us, call.platform, call.parameters, started_us)
