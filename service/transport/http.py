"""HTTP connections, with the deadlines that uvicorn lacks."""

import asyncio
from typing import Any

from uvicorn.protocols.http.h11_impl import H11Protocol

from angerline.service.stream.valve import give_up_after

REQUEST_S = 10  # to send a request's headers
UNREAD_S = 30  # to take more of a response, such as server-sent events


class HttpProtocol(H11Protocol):
    """Built on h11, since httptools puts no limit on the size of headers."""

    _request_timer: asyncio.TimerHandle
    _unread_timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        give_up_after(UNREAD_S, transport)
        self._await_request()

    def on_response_complete(self) -> None:
        self._request_timer.cancel()
        self._await_request()
        super().on_response_complete()

    def handle_websocket_upgrade(self, event: Any) -> None:
        self._cancel_timers()
        super().handle_websocket_upgrade(event)

    def pause_writing(self) -> None:
        super().pause_writing()
        self._unread_timer = self.loop.call_later(UNREAD_S, self.transport.abort)

    def resume_writing(self) -> None:
        super().resume_writing()
        if self._unread_timer:
            self._unread_timer.cancel()

    def connection_lost(self, exc: Exception | None) -> None:
        self._cancel_timers()
        super().connection_lost(exc)

    def _await_request(self) -> None:
        self._request_timer = self.loop.call_later(REQUEST_S, self._close_unless_serving)

    def _close_unless_serving(self) -> None:
        if self.cycle is None or self.cycle.response_complete:
            self.transport.close()

    def _cancel_timers(self) -> None:
        self._request_timer.cancel()
        if self._unread_timer:
            self._unread_timer.cancel()
