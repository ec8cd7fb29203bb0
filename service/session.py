"""What one stream means, on any platform: message -> adapter -> call -> events."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from time import perf_counter
from typing import Protocol

from angerline.call import Call
from angerline.detector import Detector
from angerline.errors import InputError
from angerline.events import Event
from angerline.service.adapters.base import (
    Adapter,
    CloseCode,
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
from angerline.service.clocks import Clocks
from angerline.service.settings import Settings
from angerline.service.stats import Stats

logger = logging.getLogger(__name__)

DUPLICATE = "a call with this id is already streaming"


class Peer(Protocol):
    """The other end of the socket."""

    def send(self, message: str) -> None: ...
    def close(self, code: int, cause: str) -> None: ...


@dataclass(frozen=True)
class Shared:
    """The parts that all of a worker's sessions use."""

    settings: Settings
    detector: Detector
    bus: Bus
    stats: Stats


class Session:
    """It never waits. Whoever drives it passes any exception to `fail`."""

    def __init__(
        self, platform: str, peer: Peer, shared: Shared, on_closed: Callable[[], None]
    ) -> None:
        self.adapter = Adapter()
        self.clocks = Clocks()
        self.call: Call | None = None
        self.closed = False
        self.client_ends_turns = False
        self.received_at = perf_counter()  # when the cause of the next events was read
        self.seconds_per_byte = 0.0
        self._platform = platform
        self._peer = peer
        self._shared = shared
        self._on_closed = on_closed

    def apply(self, item: Item) -> float:
        """Act on one of the adapter's items, and return the seconds of the call that it covers."""
        call = self.call
        if isinstance(item, bytes):
            if not (call and item):
                return 0.0
            self.clocks.since_audio_s = 0.0
            self.clocks.packet_s = seconds = len(item) * self.seconds_per_byte
            if events := call.feed(item):
                self._emit(events)
            return seconds
        match item:
            case Start():
                self._start(item)
            case Reply(message):
                self._peer.send(message)
            case Hold(paused):
                self.clocks.on_hold = paused
            case Gap(seconds) if call:
                self._emit(call.gap(seconds))
                return seconds
            case EndTurn() if call:
                self.client_ends_turns = True
                self._emit(call.end_turn())
            case Stop(reason, close=True):
                self.close(reason)
            case Stop(reason):
                self._end_call(reason)
        return 0.0

    def check_clocks(self) -> None:
        call = self.call
        call_s = call.duration_s if call else None
        if limit := self.clocks.passed_limit(self._shared.settings, call_s):
            self.close(*limit, CloseCode.POLICY)
        elif call and self.clocks.has_stalled():
            self._flush_adapter()
            self.clocks.since_audio_s = None
            self._emit(call.stall())

    def fail(self, error: Exception) -> None:
        if isinstance(error, InputError):
            if self.closed:  # packets that were already on their way repeat the first fault
                return
            self._shared.stats.count("errors_protocol")
            logger.warning("stream refused", extra=self._details(cause=str(error)))
            code = error.close_code if isinstance(error, ProtocolError) else CloseCode.POLICY
            self.close("error", str(error), code)
        else:
            self._shared.stats.count("errors_internal")
            logger.error("stream failed", extra=self._details(), exc_info=error)
            self.close("error", "internal error; see the service's log", CloseCode.INTERNAL)

    def close(self, reason: str, cause: str = "", code: int = CloseCode.NORMAL) -> None:
        if self.closed:
            return
        self._end_call(reason)
        is_error = code not in (CloseCode.NORMAL, CloseCode.RESTART)
        if cause and (farewell := self.adapter.farewell(cause, is_error)):
            self._peer.send(farewell)
            if self.adapter.peer_answers_farewell:
                return
        self.closed = True
        self._peer.close(code, cause)
        self._on_closed()

    def _start(self, start: Start) -> None:
        call = self._shared.detector.call(
            start.call_id, start.options, platform=self._platform, parameters=start.parameters
        )
        if not self._shared.bus.claim(call.started, lambda: self.fail(ProtocolError(DUPLICATE))):
            raise ProtocolError(DUPLICATE)
        self.call = call
        self.client_ends_turns = start.options.endpointing == "manual"
        self.seconds_per_byte = 1 / start.options.bytes_per_second
        self.clocks.phase_s = 0.0
        self._emit([call.started])

    def _emit(self, events: Iterable[Event]) -> None:
        for event in events:
            if message := self.adapter.announce(event):
                self._peer.send(message)
            self._shared.bus.publish(event)
            self._shared.stats.note(event, perf_counter() - self.received_at)

    def _end_call(self, reason: str) -> None:
        try:
            self._flush_adapter()
            if self.call:
                self._emit(self.call.end(reason))
        except Exception:  # whatever broke, the id is freed and subscribers learn of the end
            logger.exception("the last turn was not scored", extra=self._details())
            if self.call:
                self._shared.bus.abandon(self.call.started.call_id)
        if self.call:
            logger.info("call ended", extra=self._details(reason=reason))
        self.call = None
        self.clocks.phase_s = 0.0

    def _flush_adapter(self) -> None:
        self.received_at = perf_counter()  # we have stopped waiting, which is no packet's latency
        for item in self.adapter.flush():
            if not isinstance(item, Stop):
                self.apply(item)

    def _details(self, **more: str) -> dict[str, str]:
        call = {"call_id": self.call.started.call_id} if self.call else {}
        return {"platform": self._platform, **call, **more}
