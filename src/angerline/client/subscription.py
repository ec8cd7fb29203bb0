"""A stream of events that outlives its connections."""

import asyncio
import logging
import random
from collections.abc import Awaitable, Callable
from typing import Self

from websockets.asyncio.client import ClientConnection

from angerline.client.connection import EventReader, ServiceError
from angerline.events import Event, EventsMissed

FIRST_RETRY_S = 0.1
LONGEST_RETRY_S = 5.0

log = logging.getLogger(__name__)


class Subscription:
    """Every event from entering `async with` onwards, once each and in order.

    The first connection must succeed. Later ones are retried for as long as that can help.
    Leaving `async with` ends the iteration, in whichever task it runs.
    """

    def __init__(
        self, connect: Callable[[str | None], Awaitable[ClientConnection]], after: str | None
    ) -> None:
        self.last_id = after  # store it to resume in another process
        self._connect = connect
        self._reader: EventReader | None = None
        self._retry_s = FIRST_RETRY_S
        self._left = False

    async def __aenter__(self) -> Self:
        self._left = False
        await self._open()
        return self

    async def __aexit__(self, *_: object) -> None:
        self._left = True
        if self._reader:
            await self._reader.socket.close()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Event | EventsMissed:
        while not self._left:
            try:
                if self._reader is None:
                    await self._open()
                    continue
                event = await self._reader.next()
            except ServiceError as error:
                if not error.retryable:
                    raise
                if not self._left:
                    await self._wait_to_retry(error)
                continue
            self._retry_s = FIRST_RETRY_S
            if not isinstance(event, EventsMissed):
                self.last_id = event.id
            return event
        await self.__aexit__()  # another task may have left while this one was reconnecting
        raise StopAsyncIteration

    async def _open(self) -> None:
        socket = await self._connect(self.last_id)
        assert socket.response
        # Without this, a drop before the first event would leave nowhere to resume from.
        self.last_id = self.last_id or socket.response.headers.get("Last-Event-ID")
        self._reader = EventReader(socket)

    async def _wait_to_retry(self, error: ServiceError) -> None:
        if self._reader:
            log.warning("%s; reconnecting", error)
            self._reader = None
        await asyncio.sleep(self._retry_s * random.uniform(0.5, 1))  # so that not all come at once
        self._retry_s = min(2 * self._retry_s, LONGEST_RETRY_S)
