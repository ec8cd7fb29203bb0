"""Threads for databases and uploads, which must never keep the service from stopping."""

import asyncio
import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, TypeVar

NICENESS = 10

Result = TypeVar("Result")


class Threads:
    """Unlike a `ThreadPoolExecutor`'s, they are not waited for at exit, when one may be stuck."""

    def __init__(self, count: int, yielding: bool = False) -> None:
        """`yielding` threads give way to live calls when they share a core with them."""
        self._count, self._yielding = count, yielding
        self._started = False
        self._jobs: SimpleQueue[tuple[Future[Any], Callable[[], Any]]] = SimpleQueue()

    async def run(self, job: Callable[[], Result]) -> Result:
        """Jobs start in the order given. One that is cancelled while it waits never starts."""
        if not self._started:  # not sooner, since threads do not survive a fork
            self._started = True
            for _ in range(self._count):
                threading.Thread(target=self._work, daemon=True).start()
        future: Future[Result] = Future()
        self._jobs.put((future, job))
        return await asyncio.wrap_future(future)

    def _work(self) -> None:
        if self._yielding and sys.platform == "linux":  # elsewhere, it would lower all threads
            with suppress(OSError):
                os.nice(NICENESS)
        while True:
            future, job = self._jobs.get()
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(job())
                except Exception as error:
                    future.set_exception(error)
