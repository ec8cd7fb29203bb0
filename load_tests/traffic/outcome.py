"""What happened in one run of the generator, and the figures that follow from it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from angerline.errors import InputError
from load_tests.machine import Usage
from load_tests.traffic.scripts import Script
from load_tests.traffic.tally import Heard, Key, Tally, tally

TICK_S = 0.001
TICKS_A_PACKET = 20
# Later than this, a call's packets leave two at a time, which is an easier load than was asked for.
LATE_S = TICKS_A_PACKET * TICK_S


@dataclass
class CallRecord:
    call_id: str
    script: Script
    first_tick: int = -1
    heard: list[Heard] = field(default_factory=list)  # on its own socket

    @property
    def accepted(self) -> bool:
        return self.first_tick >= 0


@dataclass(frozen=True)
class Outcome:
    calls: list[CallRecord]
    subscribers: list[list[Heard]]
    began: float
    tick_times: list[float]
    steady: range  # the ticks during which every call was running
    usage_before: Usage
    usage_after: Usage

    @property
    def refused(self) -> int:
        return sum(not call.accepted for call in self.calls)

    @property
    def kept_up(self) -> bool:
        """Whether the generator sent 99% of its packets in time. If not, the run proves nothing."""
        ticks = np.array(self.steady)
        late_s = np.array(self.tick_times)[ticks] - (self.began + ticks * TICK_S)
        return bool(np.percentile(late_s, 99) < LATE_S)

    @property
    def cores(self) -> float:
        """How much of one core the server used."""
        before, after = self.usage_before, self.usage_after
        return (after.cpu_s - before.cpu_s) / (after.at - before.at)

    @property
    def expected(self) -> dict[str, list[Key]]:
        return {call.call_id: list(call.script.events) for call in self.calls if call.accepted}

    @property
    def receivers(self) -> list[list[Heard]]:
        """What each subscriber heard or, if there was none, what the calls did."""
        return self.subscribers or [[event for call in self.calls for event in call.heard]]

    def tallies(self) -> list[Tally]:
        expected = self.expected
        return [tally(expected, heard) for heard in self.receivers]

    def check(self) -> None:
        """For a figure that means nothing unless the whole load was served."""
        faults = [count for count in self.tallies() if not count.is_clean]
        if faults or self.refused or not self.kept_up:
            details = f"{self.refused} refused, generator in time: {self.kept_up}, {faults[:1]}"
            raise InputError(f"the load was not served ({details}); is the machine otherwise idle?")

    def latency_ms(self, percentile: float) -> float:
        """From sending the packet that ends a turn to reading its event. Infinite after a loss."""
        if not all(count.is_clean for count in self.tallies()):
            return math.inf
        latencies = self._latencies_s(chain.from_iterable(self.receivers))
        return 1000 * float(np.percentile(latencies, percentile))

    def _latencies_s(self, heard: Iterable[Heard]) -> list[float]:
        sent_at = {
            (call.call_id, key): self.tick_times[tick]
            for call in self.calls
            for key, frame in call.script.events.items()
            if key[0].startswith("turn.")
            and (tick := call.first_tick + frame * TICKS_A_PACKET) in self.steady
        }
        return [at - sent_at[call, key] for call, key, at in heard if (call, key) in sent_at]
