"""The WebSocket routes: audio from each platform, and events to subscribers."""

import asyncio
import logging
import re
from collections.abc import Mapping
from functools import partial
from urllib.parse import unquote

from picows import WSUpgradeRequest, WSUpgradeResponse, WSUpgradeResponseWithListener
from starlette.datastructures import QueryParams

from angerline.errors import InputError
from angerline.service.access.keys import KEY_SUBPROTOCOL, subprotocols
from angerline.service.adapters.base import CloseCode, Handshake, ProtocolError
from angerline.service.adapters.registry import ADAPTERS
from angerline.service.bus.filters import EventFilter, heartbeat_in
from angerline.service.bus.log import Subscription, format_id
from angerline.service.refusal import ErrorMessage, Refusal
from angerline.service.transport.websocket import WebSocket
from angerline.service.worker import Worker

logger = logging.getLogger(__name__)

PLATFORMS = sorted(ADAPTERS.keys() - {"native"})
MAX_UNREAD_BYTES = 16 * 2**20  # of a call's own events, for a client that reads only at the end

_NATIVE = re.compile(r"/v1/calls/(?P<call_id>[^/]+)/audio/?")
_PLATFORM = re.compile(rf"/v1/(?P<platform>{'|'.join(PLATFORMS)})(?:/(?P<key>.*?))?/?")
_EVENTS = re.compile(r"/v1/events/?")
_TOKEN = re.compile(r"[\w.+-]+", re.ASCII)


class WebSocketRoutes:
    def __init__(self, worker: Worker) -> None:
        self.open_sockets: set[WebSocket] = set()
        self._worker = worker

    def __call__(self, request: WSUpgradeRequest) -> WSUpgradeResponseWithListener:
        headers = {name.lower(): value for name, value in request.headers.items()}
        try:
            socket = self._route(request.path.decode("latin-1"), headers)
        except Refusal as refusal:
            self._worker.stats.note_refusal(refusal.status)
            # A platform shows its operator little more than a status, so the cause is logged.
            if refusal.status != 503:
                logger.warning("handshake refused", extra={"cause": str(refusal)})
            response = WSUpgradeResponse.create_error_response(
                refusal.status, refusal.body.encode(), refusal.headers
            )
            return WSUpgradeResponseWithListener(response, None)

        reply: dict[str, str] = {}
        for offer in subprotocols(headers):  # platforms fail unless theirs is echoed
            if _TOKEN.fullmatch(offer) and not offer.startswith(KEY_SUBPROTOCOL):
                reply.setdefault("Sec-WebSocket-Protocol", offer)
        if isinstance(socket, EventSocket):
            reply["Last-Event-ID"] = format_id(self._worker.bus.log.head)
        return WSUpgradeResponseWithListener(WSUpgradeResponse.create_101_response(reply), socket)

    def _route(self, target: str, headers: Mapping[str, str]) -> WebSocket:
        worker = self._worker
        path, _, query_string = target.partition("?")
        query = QueryParams(query_string)
        if _EVENTS.fullmatch(path):
            worker.access.check("read", headers)
            worker.check_ready_for_subscriber()
            after = headers.get("last-event-id") or query.get("after")
            return EventSocket(worker, self.open_sockets, query, after)
        if match := _NATIVE.fullmatch(path):
            worker.access.check("stream", headers)
            platform, call_id = "native", unquote(match["call_id"])
        elif match := _PLATFORM.fullmatch(path):
            platform, call_id = match["platform"], None
            worker.access.check_platform(platform, headers, target, unquote(match["key"] or ""))
        else:
            raise Refusal(
                404,
                "the WebSocket routes are /v1/calls/CALL_ID/audio, /v1/events and /v1/PLATFORM, "
                f"for {', '.join(PLATFORMS)}",
            )
        worker.check_ready()
        handshake = Handshake(dict(query), headers, call_id)
        return CallSocket(worker, self.open_sockets, platform, handshake)


class CallSocket(WebSocket):
    def __init__(
        self, worker: Worker, open_sockets: set[WebSocket], platform: str, handshake: Handshake
    ) -> None:
        super().__init__(worker.settings.max_message_bytes, open_sockets)
        self._worker = worker
        self._platform = platform
        self._handshake = handshake

    def on_open(self) -> None:
        self._stream.set_write_buffer_limits(MAX_UNREAD_BYTES)
        self._connection = self._worker.connect(self._platform, self, self._valve)
        self._connection.open(partial(ADAPTERS[self._platform], self._handshake))

    def on_message(self, message: str | bytes, packet_bytes: int) -> None:
        self._connection.receive(message, packet_bytes)

    def on_fault(self, error: ProtocolError) -> None:
        self._connection.refuse(error)

    def on_close(self, clean: bool) -> None:
        self._connection.end("hangup" if clean else "disconnected")

    def on_silence(self) -> None:
        self._stream.abort()  # which frees the call's id for a reconnect

    def pause_writing(self) -> None:
        self._stream.abort()


class EventSocket(WebSocket):
    def __init__(
        self, worker: Worker, open_sockets: set[WebSocket], query: QueryParams, after: str | None
    ) -> None:
        super().__init__(worker.settings.max_message_bytes, open_sockets)
        self._log = worker.bus.log
        self._query, self._after = query.multi_items(), after
        self._task: asyncio.Task[None] | None = None
        self._writable = asyncio.Event()
        self._writable.set()

    def on_open(self) -> None:
        try:
            heartbeat_s = heartbeat_in(self._query)
            subscription = self._log.subscribe(EventFilter.read(self._query), self._after)
        except InputError as error:
            self.on_fault(ProtocolError(str(error)))
            return
        self._task = asyncio.create_task(self._forward(subscription, heartbeat_s))
        self._task.add_done_callback(lambda _: self._log.unsubscribe(subscription))

    def on_message(self, message: str | bytes, packet_bytes: int) -> None:
        """Some clients send keep-alives, which need no answer."""

    def on_fault(self, error: ProtocolError) -> None:
        self.send(ErrorMessage(message=str(error)).model_dump_json())
        self.close(error.close_code, str(error))

    def on_close(self, clean: bool) -> None:
        if self._task:
            self._task.cancel()
        self.close(CloseCode.NORMAL, "")

    def pause_writing(self) -> None:
        self._writable.clear()
        self._valve.pause()  # or its pings would queue pongs without end

    def resume_writing(self) -> None:
        self._writable.set()
        self._valve.resume()

    async def _forward(self, subscription: Subscription, heartbeat_s: int | None) -> None:
        while records := await subscription.take(heartbeat_s):
            for record in records:
                self.send(record.json)
            await self._writable.wait()
        self.close(CloseCode.RESTART, "the service is restarting")
