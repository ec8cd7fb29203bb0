"""The bus of a single process."""

import asyncio
from contextlib import suppress

from platformdirs import user_data_path

from angerline.service.bus.base import NOT_LIVE, Bus
from angerline.service.bus.claims import Claim
from angerline.service.bus.entries import Change, Entry, Erasure
from angerline.service.bus.handover import Handover, unfinished
from angerline.service.bus.log import EventLog, Position, now
from angerline.service.refusal import Refusal
from angerline.service.settings import Settings

SAVE_S = 1.0


class MemoryBus(Bus):
    kind = "memory"

    def __init__(self, settings: Settings) -> None:
        # Ids follow the clock, so one from before a restart is not taken for one of ours.
        super().__init__(settings, EventLog(settings.kept_events, now(), may_lag=False))
        folder = settings.data_dir or user_data_path("angerline", appauthor=False)
        self._handover = Handover(folder.expanduser(), settings.port, settings.kept_call_s)
        self._keeps_calls = settings.keep_days > 0
        self._saver: asyncio.Task[None] | None = None
        self._saving = asyncio.Lock()
        self._closing = asyncio.Event()
        self._changed = False

    async def start(self) -> None:
        if self._keeps_calls:
            self._handover.restore(self.calls, self.on_own_event)
            self._changed = True  # or the next start would end the same calls again
            self._saver = asyncio.create_task(self._keep_saving())
        else:
            self._handover.save([])  # no erasure would reach what an earlier run left

    async def close(self) -> None:
        self._closing.set()
        if self._saver:
            await self._saver

    async def change(self, call_id: str, change: Change) -> None:
        while claim := self._claims.get(call_id):
            if await claim.stream.change(change):
                return
        if not self.calls.change_interrupted(call_id, change):
            raise Refusal(404, NOT_LIVE)
        self._changed = True

    async def erase(self, erasure: Erasure) -> bool:
        keys = self._keys_of(erasure, self._claims.values())
        self._forget(keys, self._next_position())
        await self._save()
        await self.on_erased(erasure)
        return bool(keys)

    def _send(self, claim: Claim, entry: Entry) -> None:
        self._deliver(self._next_position(), entry, own=True)
        self._changed = True

    async def _keep_saving(self) -> None:
        while not self._closing.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(self._closing.wait(), SAVE_S)
            if self._changed or self._closing.is_set():
                await self._save()

    async def _save(self) -> None:
        if self._saver:
            async with self._saving:
                self._changed = False
                rows = unfinished(self.calls, with_turns=self._closing.is_set())
                await asyncio.to_thread(self._handover.save, rows)

    def _next_position(self) -> Position:
        milliseconds, count = self.log.head
        return max(now(), (milliseconds, count + 1))
