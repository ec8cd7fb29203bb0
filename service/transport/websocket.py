"""WebSockets through picows, in place of uvicorn's own.

ASGI costs a queue, a dictionary and a task switch for each message, which is more than it costs
to score one. Here a frame goes from the C parser to a plain method call.
"""

import asyncio
import logging
import re
from collections.abc import Callable
from typing import Any

from picows import (
    WSAutoPingStrategy,
    WSCloseCode,
    WSFrame,
    WSListener,
    WSMsgType,
    WSTransport,
    WSUpgradeRequest,
    WSUpgradeResponseWithListener,
)
from picows.picows import WSProtocol  # type: ignore[attr-defined]

from angerline.service.adapters.base import CloseCode, ProtocolError
from angerline.service.stream.valve import Valve

MAX_TEXT_BYTES = 2**20  # parsing cannot be done in slices, as audio can
# Binary messages are bare audio on every platform, so the small ones of one read are served as one.
JOINED_BYTES = 3200
MAX_CLOSE_REASON_BYTES = 123
PING_S = 10  # proxies cut a socket on which the server says nothing
UNANSWERED_PINGS = 3
CLOSE_TIMEOUT_S = 10

BINARY, TEXT = WSMsgType.BINARY, WSMsgType.TEXT

# The peer, or its proxy, failed or is restarting: the caller has not hung up.
_FAILURE_CODES = range(1011, 1015)
# uvicorn has found `upgrade` among this header's tokens, but picows wants it to be the only one.
_CONNECTION_HEADER = re.compile(rb"\r\nconnection:[^\r]*", re.IGNORECASE)


class Upgrade(asyncio.Protocol):
    """What uvicorn hands a socket to, along with the request that asked for a WebSocket."""

    def __init__(
        self,
        route: Callable[[WSUpgradeRequest], WSUpgradeResponseWithListener],
        max_message_bytes: int,
        **from_uvicorn: Any,
    ) -> None:
        self._route = route
        self._max_message_bytes = max_message_bytes

    def connection_made(self, transport: Any) -> None:
        self._transport = transport

    def data_received(self, request: bytes) -> None:
        # Deferred, since uvicorn is still inside its own read of this socket.
        self._transport.pause_reading()
        asyncio.get_running_loop().call_soon(self._hand_over, request)

    def _hand_over(self, request: bytes) -> None:
        if self._transport.is_closing():
            return
        request = _CONNECTION_HEADER.sub(b"\r\nconnection: upgrade", request)
        protocol = WSProtocol(
            host_port=None,
            ws_path=None,
            is_client_side=False,
            ws_listener_factory=self._route,
            logger=logging.getLogger("picows"),
            disconnect_on_exception=True,
            websocket_handshake_timeout=None,
            enable_auto_ping=False,
            auto_ping_idle_timeout=None,
            auto_ping_reply_timeout=None,
            auto_ping_strategy=WSAutoPingStrategy.PING_WHEN_IDLE,
            enable_auto_pong=True,
            # Past this, picows closes with 1009 unread. Below it we can still say a full goodbye.
            max_frame_size=2 * self._max_message_bytes,
            extra_headers=None,
            read_buffer_init_size=len(request) + 4096,
        )
        self._transport.set_protocol(protocol)
        protocol.connection_made(self._transport)
        self._transport.resume_reading()
        protocol.get_buffer(len(request))[: len(request)] = request
        protocol.buffer_updated(len(request))


class WebSocket(WSListener):
    """Turns frames into messages, and sees to pings and the closing handshake."""

    def __init__(self, max_message_bytes: int, open_sockets: set["WebSocket"]) -> None:
        self._max_binary_bytes = max_message_bytes
        self._max_text_bytes = min(max_message_bytes, MAX_TEXT_BYTES)
        self._open_sockets = open_sockets
        self._joinable_bytes = min(max_message_bytes, JOINED_BYTES)
        self._joined = b""
        self._fragments = bytearray()
        self._fragmented: WSMsgType | None = None
        self._peer_has_closed = False
        self._unanswered = 0  # pings since the peer's last frame of any kind
        self._timer: asyncio.TimerHandle  # for the next ping, and then for the end of closing

    def on_open(self) -> None:
        raise NotImplementedError

    def on_message(self, message: str | bytes, packet_bytes: int) -> None:
        """`packet_bytes` is the size of the read's last message, or 0 if the read holds more."""
        raise NotImplementedError

    def on_fault(self, error: ProtocolError) -> None:
        raise NotImplementedError

    def on_close(self, clean: bool) -> None:
        """The peer asked to close, or has gone. It may be called for both."""
        raise NotImplementedError

    def on_silence(self) -> None:
        """The peer has sent nothing, not even a pong, for several pings."""

    def send(self, message: str) -> None:
        if not self._stream.is_closing():
            self._transport.send(TEXT, message.encode(errors="replace"))

    def close(self, code: int, cause: str) -> None:
        if self._transport.is_close_frame_sent or self._stream.is_closing():
            return
        reason = cause.encode(errors="replace")[:MAX_CLOSE_REASON_BYTES].decode(errors="ignore")
        self._transport.send_close(WSCloseCode(code), reason.encode())
        self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(CLOSE_TIMEOUT_S, self._stream.abort)
        # Closing with the peer's data unread would reset the socket and lose our last messages.
        if self._peer_has_closed:
            self._stream.close()

    def on_ws_connected(self, transport: WSTransport) -> None:
        self._transport = transport
        self._stream = transport.underlying_transport
        self._valve = Valve(self._stream)
        self._open_sockets.add(self)
        self._timer = asyncio.get_running_loop().call_later(PING_S, self._ping)
        self.on_open()

    def on_ws_frame(self, transport: WSTransport, frame: WSFrame) -> None:
        kind, size, self._unanswered = frame.msg_type, frame.payload_size, 0
        whole = frame.fin and self._fragmented is None
        if kind is BINARY and whole and 0 < size <= self._joinable_bytes:
            self._joined += frame.get_payload_as_bytes()
            if frame.last_in_buffer:
                self._serve_joined(size)
            elif len(self._joined) >= JOINED_BYTES:
                self._serve_joined(0)
            return None
        if self._joined:
            self._serve_joined(0)
        try:
            last = size if frame.last_in_buffer else 0
            if whole and kind is TEXT and size <= self._max_text_bytes:
                return self.on_message(frame.get_payload_as_utf8_text(), last)
            if whole and kind is BINARY and size <= self._max_binary_bytes:
                return self.on_message(frame.get_payload_as_bytes(), last)
            self._on_rare_frame(kind, frame)
        except UnicodeDecodeError:
            cause = "a text message is not UTF-8; send audio as binary"
            self.on_fault(ProtocolError(cause, CloseCode.INVALID_DATA))
        except ProtocolError as error:
            self.on_fault(error)
        return None

    def on_ws_disconnected(self, transport: WSTransport) -> None:
        self._timer.cancel()
        self._open_sockets.discard(self)
        if self._joined:  # a malformed frame cut their read short
            self._serve_joined(0)
        self.on_close(clean=False)

    def _serve_joined(self, packet_bytes: int) -> None:
        audio, self._joined = self._joined, b""
        self.on_message(audio, packet_bytes)

    def _on_rare_frame(self, kind: WSMsgType, frame: WSFrame) -> None:
        if kind is WSMsgType.CLOSE:
            self._peer_has_closed = True
            if self._transport.is_close_frame_sent:
                self._stream.close()
            self.on_close(clean=_close_code(frame) not in _FAILURE_CODES)
        elif kind is not WSMsgType.PONG and not self._transport.is_close_frame_sent:
            self._gather(kind, frame)

    def _gather(self, kind: WSMsgType, frame: WSFrame) -> None:
        if (kind is WSMsgType.CONTINUATION) == (self._fragmented is None):
            raise ProtocolError("the fragments of a message are out of order", CloseCode.BAD_FRAME)
        if self._fragmented is None:
            self._fragmented = kind
        is_text = self._fragmented is TEXT
        limit = self._max_text_bytes if is_text else self._max_binary_bytes
        if len(self._fragments) + frame.payload_size > limit:
            cause = f"a message is larger than the limit of {limit} bytes"
            raise ProtocolError(cause, CloseCode.TOO_BIG)
        self._fragments += frame.get_payload_as_memoryview()
        if frame.fin:
            payload, self._fragments, self._fragmented = self._fragments, bytearray(), None
            self.on_message(payload.decode() if is_text else bytes(payload), 0)

    def _ping(self) -> None:
        if self._unanswered >= UNANSWERED_PINGS:
            self.on_silence()
        if not self._stream.is_closing():
            self._unanswered += self._stream.is_reading()  # otherwise the silence is ours
            self._transport.send_ping()
            self._timer = asyncio.get_running_loop().call_later(PING_S, self._ping)


def _close_code(frame: WSFrame) -> int:
    return int.from_bytes(frame.get_payload_as_bytes()[:2])
