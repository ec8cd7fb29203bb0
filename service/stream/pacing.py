"""Work that can wait is done in slices, between the packets of live calls."""

import asyncio
import time
from collections import deque
from collections.abc import Callable

SLICE_S = 0.001
# A live turn takes this many passes of the loop from its packet to its subscribers.
PASSES_FOR_AN_EVENT = 3

# Does one short step, and says whether more remain.
Job = Callable[[], bool]


class Pacer:
    """Runs one slice every few passes of the event loop, and its jobs take turns.

    An idle loop comes round at once, so jobs run at full speed. A busy one reads every waiting
    packet first, so a live call is delayed by one slice however many jobs there are.
    """

    def __init__(self) -> None:
        self._jobs: deque[Job] = deque()

    def add(self, job: Job) -> None:
        if not self._jobs:
            asyncio.get_running_loop().call_soon(self._run_slice)
        self._jobs.append(job)

    def _run_slice(self) -> None:
        deadline = time.perf_counter() + SLICE_S
        job = self._jobs[0]
        more = False
        try:
            while (more := job()) and time.perf_counter() < deadline:
                pass
        finally:
            self._jobs.popleft()
            if more:
                self._jobs.append(job)
            if self._jobs:
                self._run_after(PASSES_FOR_AN_EVENT)

    def _run_after(self, passes: int) -> None:
        if passes:
            asyncio.get_running_loop().call_soon(self._run_after, passes - 1)
        else:
            self._run_slice()
