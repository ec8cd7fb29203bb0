"""The bus of a single process."""

from angerline.service.bus.base import NOT_LIVE, Bus
from angerline.service.bus.claims import Claim
from angerline.service.bus.entries import Change, Entry, Erasure
from angerline.service.bus.log import EventLog, Position, now
from angerline.service.refusal import Refusal
from angerline.service.settings import Settings


class MemoryBus(Bus):
    kind = "memory"

    def __init__(self, settings: Settings) -> None:
        # Ids follow the clock, so one from before a restart is not taken for one of ours.
        super().__init__(settings, EventLog(settings.kept_events, now(), may_lag=False))

    async def start(self) -> None:
        pass

    async def close(self) -> None:
        pass

    async def change(self, call_id: str, change: Change) -> None:
        while claim := self._claims.get(call_id):
            if await claim.stream.change(change):
                return
        if not self.calls.change_interrupted(call_id, change):
            raise Refusal(404, NOT_LIVE)

    async def erase(self, erasure: Erasure) -> bool:
        keys = self._keys_of(erasure, self._claims.values())
        self._forget(keys, self._next_position())
        await self.on_erased(erasure)
        return bool(keys)

    def _send(self, claim: Claim, entry: Entry) -> None:
        self._deliver(self._next_position(), entry, own=True)

    def _next_position(self) -> Position:
        milliseconds, count = self.log.head
        return max(now(), (milliseconds, count + 1))
