"""One fault under paced load, as a subscriber who uses the Python client sees it."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from angerline.client import Client
from load_tests.page import figure
from load_tests.traffic.generator import Load, started
from load_tests.traffic.outcome import Outcome
from load_tests.traffic.tally import Heard, Key, tally

FAULT_AT_S = 5
LAST_EVENT_S = 10
ENDED: Key = ("call.ended", 0)

Row = Sequence[str | float]


@dataclass(frozen=True)
class Drill:
    outcome: Outcome
    heard: list[Heard]
    fault_at: float

    @property
    def latency(self) -> str:
        return f"p99 was {figure(self.outcome.latency_ms(99))} ms"

    def row(self, name: str, remark: str, cut: Sequence[str] = ()) -> Row:
        """Calls that the fault `cut` short owe what they told their own client, and an end."""
        expected = self.outcome.expected
        for call in self.outcome.calls:
            if call.call_id in cut:
                expected[call.call_id] = [*dict.fromkeys([*(e.key for e in call.heard), ENDED])]
        count = tally(expected, self.heard)
        remark += f"; {count.unexpected} events were not expected" * bool(count.unexpected)
        remark += "; the generator could not keep up" * (not self.outcome.kept_up)
        return name, count.expected, count.lost, count.doubled, count.out_of_order, remark


async def drill(
    url: str, load: Load, fault: Callable[[], Awaitable[None]] | None = None, stalled: bool = False
) -> Drill:
    """A `stalled` subscriber reads nothing until the calls are over."""
    heard: list[Heard] = []
    async with Client(url).subscribe() as subscription:

        async def listen() -> None:
            if stalled:
                await asyncio.wait([playing])
            async for event in subscription:
                if event.type != "events.missed":  # what it stands for is counted as lost
                    heard.append(Heard.of(vars(event), time.monotonic()))

        with started(load) as running:
            playing = asyncio.wrap_future(running)
            listening = asyncio.create_task(listen())
            await asyncio.sleep(FAULT_AT_S)
            fault_at = time.monotonic()
            if fault:
                await fault()
            outcome = await playing
        with suppress(TimeoutError):
            async with asyncio.timeout(LAST_EVENT_S):
                while outcome.expected.keys() - {e.call_id for e in heard if e.key == ENDED}:
                    await asyncio.wait([listening], timeout=0.1)
        listening.cancel()
    return Drill(outcome, heard, fault_at)
