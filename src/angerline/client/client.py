"""The entry point: one service's address and key."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import quote

from websockets.asyncio.client import ClientConnection

from angerline.call_state import CallList, CallWithTurns
from angerline.client.call import Call
from angerline.client.connection import (
    DEFAULT_URL,
    bearer,
    http_url,
    open_socket,
    request,
    socket_url,
)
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
        *,
        patience_s: float | None = None,
    ) -> AsyncIterator[Call]:
        """Start a call. Subscribers get its `parameters` in `call.started`.

        A sender that keeps to real time can give `patience_s`. A service that leaves a ping
        unanswered for that long then counts as a lost connection.
        """
        chosen = (options or StreamOptions()).model_dump(exclude_none=True)
        query = {**(parameters or {}), **chosen}
        url = socket_url(self.url, f"{_path(call_id)}/audio", query)
        socket = await open_socket(url, bearer(self.key), audio=True, patience_s=patience_s)
        async with socket:
            yield Call(socket)

    def subscribe(
        self,
        *,
        call_id: str | Sequence[str] = (),
        types: str | Sequence[str] = (),
        parameters: Mapping[str, str] | None = None,
        after: str | None = None,
    ) -> Subscription:
        """Follow every call's events, or some. `after` is the id of the last one already seen."""

        async def connect(after: str | None) -> ClientConnection:
            query = {"call_id": call_id, "type": types, "after": after, **_filters(parameters)}
            return await open_socket(socket_url(self.url, "/v1/events", query), bearer(self.key))

        return Subscription(connect, after)

    async def get_call(self, call_id: str, *, all_turns: bool = False) -> CallWithTurns:
        """The state of a call that is live or has ended lately."""
        query = {"turns": "all" if all_turns else None}
        return CallWithTurns.model_validate_json(await self._request("GET", _path(call_id), query))

    async def list_calls(
        self,
        *,
        status: Literal["active", "ended"] | None = None,
        escalated: bool | None = None,
        parameters: Mapping[str, str] | None = None,
        limit: int | None = None,
    ) -> CallList:
        """Live calls and then ended ones, each newest first."""
        query = {"status": status, "escalated": escalated, "limit": limit, **_filters(parameters)}
        return CallList.model_validate_json(await self._request("GET", "/v1/calls", query))

    async def set_prompt(self, call_id: str, prompt: str | None) -> None:
        """Name the prompt that the caller is answering from now on, on any platform."""
        await self._request("POST", f"{_path(call_id)}/context", {}, {"prompt": prompt})

    async def pause(self, call_id: str) -> None:
        """Once this returns, the call's audio is neither scored nor kept until `resume`."""
        await self._request("POST", f"{_path(call_id)}/pause", {})

    async def resume(self, call_id: str) -> None:
        await self._request("POST", f"{_path(call_id)}/resume", {})

    async def _request(
        self, method: str, path: str, query: Mapping[str, object], body: object = None
    ) -> bytes:
        return await request(method, http_url(self.url, path, query), bearer(self.key), body)


def _path(call_id: str) -> str:
    return f"/v1/calls/{quote(call_id, safe='')}"


def _filters(parameters: Mapping[str, str] | None) -> dict[str, str]:
    return {f"parameter.{name}": value for name, value in (parameters or {}).items()}
