"""One stream of audio, on any platform: message -> adapter -> call -> events.

It never waits and touches no socket. A transport calls `receive` for each message, and the worker
calls `tick` a few times a second, so a packet costs no task switch and no timer.
"""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from time import perf_counter
from typing import Protocol

from angerline.call import Call
from angerline.detector import Detector
from angerline.errors import InputError
from angerline.events import Event
from angerline.service.adapters.base import (
    Adapter,
    EndTurn,
    Gap,
    Hold,
    Item,
    ProtocolError,
    Reply,
    Start,
    Stop,
)
from angerline.service.bus.base import Bus
from angerline.service.pacing import Pacer
from angerline.service.settings import Settings
from angerline.service.stats import Stats

logger = logging.getLogger(__name__)

NO_CALL_S = 10  # how long a socket may stay open before its call starts, or after it ends
DUPLICATE = "a call with this id is already streaming"
# These answer our farewell with a goodbye of their own, and then close the socket themselves.
SAYS_GOODBYE = {"genesys"}

# A stream has stalled when no audio has come for STALL_S, or for a long packet's length and some
# jitter. A message beyond LONGEST_PACKET_S is a whole recording: no next one is on its way.
STALL_S = 0.7
JITTER_S = 0.4
LONGEST_PACKET_S = 2.0

# A stream earns credit as time passes, and spends it on audio and on messages. In credit, it is
# served at once. In debt it is ahead of real time, and is served between the live calls.
CREDIT_RATE = 1.25
MAX_CREDIT_S = 2.0
MESSAGE_COST_S = 0.001
SLICE_BYTES = 8000


class CloseCode(IntEnum):
    NORMAL = 1000
    POLICY = 1008
    INTERNAL = 1011
    RESTART = 1012


class Peer(Protocol):
    """The socket, as a connection sees it."""

    def send(self, message: str) -> None: ...
    def close(self, code: int, cause: str) -> None: ...
    def pause_reading(self) -> None: ...
    def resume_reading(self) -> None: ...


@dataclass(frozen=True)
class Shared:
    """The parts that all of a worker's connections use."""

    settings: Settings
    detector: Detector
    bus: Bus
    stats: Stats
    pacer: Pacer


class Connection:
    def __init__(
        self,
        platform: str,
        peer: Peer,
        shared: Shared,
        on_closed: Callable[["Connection"], None],
    ) -> None:
        self._platform = platform
        self._peer = peer
        self._shared = shared
        self._on_closed = on_closed
        self._adapter = Adapter()
        self._call: Call | None = None
        self._closed = False
        self._on_hold = False
        self._stalled = True
        self._backlog: deque[Iterator[None]] = deque()
        self._credit_s = MAX_CREDIT_S
        self._seconds_per_byte = 0.0
        self._packet_s = 0.0
        self._received_at = perf_counter()
        self._phase_s = 0.0  # since the socket opened, or the call started or ended
        self._since_message_s = 0.0
        self._since_audio_s = 0.0

    def open(self, make_adapter: Callable[[], Adapter]) -> None:
        try:
            self._adapter = make_adapter()
            for item in self._adapter.open():
                self._apply(item)
        except Exception as error:
            self._fail(error)

    def receive(self, message: str | bytes) -> None:
        if self._closed:
            return
        self._received_at = perf_counter()
        self._since_message_s = 0.0
        self._credit_s -= MESSAGE_COST_S
        if self._backlog or self._credit_s < 0 or len(message) > SLICE_BYTES:
            self._defer(self._in_slices(message))
            return
        try:
            for item in self._adapter.receive(message):
                self._apply(item)
        except Exception as error:
            self._fail(error)

    def end(self, reason: str, cause: str = "", code: int = CloseCode.NORMAL) -> None:
        """Score all that has been received, then end the call and close the socket."""
        self._after_backlog(lambda: self._close(reason, cause, code))

    def refuse(self, error: ProtocolError) -> None:
        """For a fault that the transport found."""
        self._after_backlog(lambda: self._fail(error))

    def tick(self, elapsed_s: float) -> None:
        self._phase_s += elapsed_s
        self._credit_s = min(max(self._credit_s, 0.0) + CREDIT_RATE * elapsed_s, MAX_CREDIT_S)
        if not self._backlog:  # while we are not reading, the silence is ours
            self._since_message_s += elapsed_s
            self._since_audio_s += elapsed_s
        try:
            self._check_clocks()
        except Exception as error:
            self._fail(error)

    def _check_clocks(self) -> None:
        call, settings = self._call, self._shared.settings
        if call is None:
            if self._phase_s > NO_CALL_S:
                self._close("idle", f"no call started within {NO_CALL_S} s", CloseCode.POLICY)
        elif self._phase_s > settings.max_call_s or call.duration_s > settings.max_call_s:
            cause = f"the call passed the limit of {settings.max_call_s:g} s"
            self._close("too_long", cause, CloseCode.POLICY)
        elif self._since_message_s > settings.idle_s and not self._on_hold:
            self._close("idle", f"nothing arrived for {settings.idle_s:g} s", CloseCode.POLICY)
        elif self._since_audio_s > STALL_S and not self._stalled and self._next_packet_is_late():
            self._received_at = perf_counter()
            self._flush_adapter()
            self._stalled = True
            self._emit(call.stall())

    def _next_packet_is_late(self) -> bool:
        return self._packet_s > LONGEST_PACKET_S or self._since_audio_s > self._packet_s + JITTER_S

    def _apply(self, item: Item) -> None:
        call = self._call
        if isinstance(item, bytes):
            if call and item:
                self._packet_s = len(item) * self._seconds_per_byte
                self._credit_s -= self._packet_s
                self._since_audio_s = 0.0
                self._stalled = False
                if events := call.feed(item):
                    self._emit(events)
            return
        match item:
            case Start():
                self._start(item)
            case Reply(message):
                self._peer.send(message)
            case Hold(paused):
                self._on_hold = paused
            case Gap(seconds) if call:
                self._credit_s -= seconds
                self._emit(call.gap(seconds))
            case EndTurn() if call:
                self._emit(call.end_turn())
            case Stop(reason, close=True):
                self._close(reason)
            case Stop(reason):
                self._end_call(reason)

    def _start(self, start: Start) -> None:
        call = self._shared.detector.call(
            start.call_id, start.options, platform=self._platform, parameters=start.parameters
        )
        if not self._shared.bus.claim(call.started, lambda: self._fail(ProtocolError(DUPLICATE))):
            raise ProtocolError(DUPLICATE)
        self._call = call
        self._phase_s = 0.0
        self._seconds_per_byte = 1 / start.options.bytes_per_second
        self._emit([call.started])

    def _emit(self, events: Iterable[Event]) -> None:
        for event in events:
            if message := self._adapter.announce(event):
                self._peer.send(message)
            self._shared.bus.publish(event)
            self._shared.stats.note(event, perf_counter() - self._received_at)

    def _in_slices(self, message: str | bytes) -> Iterator[None]:
        for item in self._adapter.receive(message):
            if isinstance(item, bytes):
                for start in range(0, len(item), SLICE_BYTES):
                    self._apply(item[start : start + SLICE_BYTES])
                    yield
                self._packet_s = len(item) * self._seconds_per_byte
            else:
                self._apply(item)
                yield

    def _after_backlog(self, action: Callable[[], None]) -> None:
        def steps() -> Iterator[None]:
            action()
            yield

        if self._backlog:
            self._defer(steps())
        else:
            action()

    def _defer(self, steps: Iterator[None]) -> None:
        if not self._backlog:
            self._peer.pause_reading()  # TCP now holds the sender back, so the backlog is bounded
            self._shared.pacer.add(self._catch_up)
        self._backlog.append(steps)

    def _catch_up(self) -> bool:
        # A sender that is ahead of real time has no deadline, so its wait is not our latency.
        self._received_at = perf_counter()
        try:
            if self._closed:
                self._backlog.clear()
            else:
                next(self._backlog[0])
        except StopIteration:
            self._backlog.popleft()
        except Exception as error:
            self._fail(error)
        if not self._backlog:
            self._peer.resume_reading()
        return bool(self._backlog)

    def _fail(self, error: Exception) -> None:
        if isinstance(error, InputError):
            self._shared.stats.count("errors_protocol")
            logger.warning("stream refused", extra=self._details(cause=str(error)))
            code = error.close_code if isinstance(error, ProtocolError) else CloseCode.POLICY
            self._close("error", str(error), code)
        else:
            self._shared.stats.count("errors_internal")
            logger.error("stream failed", extra=self._details(), exc_info=error)
            self._close("error", "internal error; see the service's log", CloseCode.INTERNAL)

    def _close(self, reason: str, cause: str = "", code: int = CloseCode.NORMAL) -> None:
        if self._closed:
            return
        self._end_call(reason)
        is_error = code not in (CloseCode.NORMAL, CloseCode.RESTART)
        if cause and (farewell := self._adapter.farewell(cause, is_error)):
            self._peer.send(farewell)
            if self._platform in SAYS_GOODBYE:
                self._phase_s = 0.0
                return
        self._closed = True
        self._peer.close(code, cause)
        self._on_closed(self)

    def _end_call(self, reason: str) -> None:
        self._received_at = perf_counter()
        try:
            self._flush_adapter()
            if self._call:
                self._emit(self._call.end(reason))
        except Exception:  # whatever broke, the id is freed and subscribers learn of the end
            logger.exception("the last turn was not scored", extra=self._details())
            if self._call:
                self._shared.bus.abandon(self._call.started.call_id)
        if self._call:
            logger.info("call ended", extra=self._details(reason=reason))
        self._call = None
        self._phase_s = 0.0

    def _flush_adapter(self) -> None:
        for item in self._adapter.flush():
            if not isinstance(item, Stop):
                self._apply(item)

    def _details(self, **more: str) -> dict[str, str]:
        call = {"call_id": self._call.started.call_id} if self._call else {}
        return {"platform": self._platform, **call, **more}
