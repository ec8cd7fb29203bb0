"""The entry point: one service's address and key."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from urllib.parse import quote

from websockets.asyncio.client import ClientConnection

from angerline.client.call import Call
from angerline.client.connection import DEFAULT_URL, bearer, open_socket, socket_url
from angerline.client.subscription import Subscription
from angerline.stream_options import StreamOptions


@dataclass(frozen=True)
class Client:
    url: str = DEFAULT_URL
    key: str | None = field(default=None, repr=False)

    @asynccontextmanager
    async def call(
        self,
        call_id: str,
        options: StreamOptions | None = None,
        parameters: Mapping[str, str] | None = None,
    ) -> AsyncIterator[Call]:
        """Start a call. Subscribers get its `parameters` in `call.started`."""
        query = {**(parameters or {}), **(options or StreamOptions()).model_dump()}
        url = socket_url(self.url, f"/v1/calls/{quote(call_id, safe='')}/audio", query)
        async with await open_socket(url, bearer(self.key), audio=True) as socket:
            yield Call(socket)

    def subscribe(
        self,
        *,
        call_id: str | Sequence[str] = (),
        types: str | Sequence[str] = (),
        after: str | None = None,
    ) -> Subscription:
        """Follow every call's events, or some. `after` is the id of the last one already seen."""

        async def connect(after: str | None) -> ClientConnection:
            query = {"call_id": call_id, "type": types, "after": after}
            return await open_socket(socket_url(self.url, "/v1/events", query), bearer(self.key))

        return Subscription(connect, after)
