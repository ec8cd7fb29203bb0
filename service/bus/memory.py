"""The bus of a single process."""

import time

from angerline.service.bus.base import Bus, Entry
from angerline.service.bus.log import Position
from angerline.service.settings import Settings


def _now() -> Position:
    return time.time_ns() // 1_000_000, 0


class MemoryBus(Bus):
    kind = "memory"

    def __init__(self, settings: Settings) -> None:
        # Ids follow the clock, so one from before a restart is seen to be older than the log.
        super().__init__(settings, start=_now())

    async def start(self) -> None:
        pass

    async def close(self) -> None:
        pass

    def _send(self, entry: Entry) -> None:
        milliseconds, count = self.log.head
        self._deliver(max(_now(), (milliseconds, count + 1)), entry)
