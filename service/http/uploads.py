"""Taking in whole recordings, and working on them away from the event loop."""

import asyncio
import io
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import asynccontextmanager
from functools import partial
from threading import Event
from typing import BinaryIO, TypeVar

from angerline.detector import Detector
from angerline.features.audio.codecs import Samples
from angerline.service.refusal import Refusal
from angerline.service.threads import Threads
from angerline.service.worker import CLOSING_S, until

UPLOAD_TIMEOUT_S = 300
LARGEST_UPLOADS_AT_ONCE = 4
PLAYBACKS_AT_ONCE = 16  # each keeps a decoder open for as long as its client takes to read

Result = TypeVar("Result")


class Uploads:
    def __init__(self, detector: Detector, max_bytes: int) -> None:
        self.detector = detector
        self.playbacks = asyncio.Semaphore(PLAYBACKS_AT_ONCE)
        self._max_bytes = max_bytes
        self._held_bytes = 0
        self._draining = False
        self._deadlines: set[asyncio.Timeout] = set()  # one for each request under way
        # One at a time, so that uploads take at most one core.
        self._thread = Threads(1, yielding=True)

    @asynccontextmanager
    async def receive(
        self, chunks: AsyncIterator[bytes], declared_bytes: int
    ) -> AsyncIterator[BinaryIO]:
        """Hold a request's body, until it is answered or the time for draining is up."""
        if self._draining:
            raise Refusal(503, "this node is shutting down; try again")
        self._check_size(declared_bytes)
        body, size = io.BytesIO(), 0
        deadline = asyncio.timeout(None)
        try:
            async with deadline:
                self._deadlines.add(deadline)
                async with asyncio.timeout(UPLOAD_TIMEOUT_S):
                    async for chunk in chunks:
                        size += body.write(chunk)
                        self._held_bytes += len(chunk)
                        self._check_size(size)
                yield body
        except TimeoutError:
            if deadline.expired():
                raise Refusal(503, "this node shut down before it was done; try again") from None
            raise Refusal(408, f"the upload took more than {UPLOAD_TIMEOUT_S} s") from None
        except MemoryError:
            raise Refusal(503, "this node is out of memory; try again") from None
        finally:
            self._deadlines.discard(deadline)
            self._held_bytes -= size

    async def work(
        self, job: Callable[[Iterator[Samples]], Result], blocks: Iterable[Samples]
    ) -> Result:
        """Run `job` on the blocks, in the thread. If the request is given up, so is the job."""
        given_up = Event()

        def while_wanted() -> Iterator[Samples]:
            for block in blocks:
                yield block
                if given_up.is_set():
                    return

        try:
            return await self._thread.run(partial(job, while_wanted()))
        finally:
            given_up.set()

    async def drain(self, drain_s: float, in_a_hurry: Callable[[], bool]) -> None:
        """Take no more, give those under way `drain_s` to finish, and tell the rest to retry."""
        self._draining = True
        await until(lambda: not self._deadlines or in_a_hurry(), drain_s)
        for deadline in self._deadlines:
            deadline.reschedule(0)
        await until(lambda: not self._deadlines, CLOSING_S)

    def _check_size(self, size: int) -> None:
        if size > self._max_bytes:
            raise Refusal(413, f"the recording is larger than the limit of {self._max_bytes} bytes")
        if self._held_bytes > LARGEST_UPLOADS_AT_ONCE * self._max_bytes:
            raise Refusal(503, "too many recordings are waiting to be scored; try again")
