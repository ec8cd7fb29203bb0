"""What one stream means, on any platform: message -> adapter -> call -> events."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from time import perf_counter
from typing import Protocol, TypeVar

from angerline.call import Call
from angerline.clips import SampledTurn, Sampler
from angerline.detector import Detector
from angerline.errors import InputError
from angerline.events import ALREADY_STREAMING, Event, TurnScored
from angerline.service.adapters.base import (
    Adapter,
    CloseCode,
    EndTurn,
    Gap,
    Hold,
    Item,
    Pause,
    Prompt,
    ProtocolError,
    Reply,
    Start,
    Stop,
)
from angerline.service.adapters.privacy import publishable
from angerline.service.bus.base import Bus
from angerline.service.bus.claims import Claim, Stream
from angerline.service.bus.entries import Change
from angerline.service.monitoring.stats import Stats
from angerline.service.settings import Settings
from angerline.service.stream.clocks import STALL_S, Clocks

logger = logging.getLogger(__name__)

SLICE_BYTES = 8000
HANDOVER_S = 1.0  # how long a start waits to hear that its call has left another worker

Message = str | bytes
Result = TypeVar("Result")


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
    sampler: Sampler | None = None

    @cached_property
    def secrets(self) -> list[str]:
        settings = self.settings
        signing = (
            settings.twilio_auth_token,
            settings.genesys_client_secret,
            settings.webhook_secret,
        )
        return [secret.get_secret_value() for secret in (*settings.all_keys, *signing) if secret]


class Session:
    """Messages and the passing of time go in; events, replies and the close come out.

    It never waits and never raises: a fault ends its own call, and tells the peer why.
    """

    def __init__(
        self,
        platform: str,
        peer: Peer,
        stream: Stream,
        shared: Shared,
        on_closed: Callable[[], None],
    ) -> None:
        self.closed = False
        self.waiting: list[Item] = []  # a start that awaits its id, and what came with it
        self.slice_bytes = SLICE_BYTES  # as much audio as one short step can take
        self._adapter = Adapter()
        self._clocks = Clocks()
        self._call: Call | None = None
        self._claim: Claim  # there is one whenever there is a call
        self._client_ends_turns = False
        self._received_at = perf_counter()  # when the cause of the next events was read
        self._seconds_per_byte = 0.0
        self._platform = platform
        self._peer = peer
        self._stream = stream
        self._shared = shared
        self._on_closed = on_closed

    def open(self, make_adapter: Callable[[], Adapter]) -> None:
        """Act on the handshake, which `make_adapter` may refuse."""
        self._guarded(self._open, make_adapter)

    def receive(self, message: Message) -> float:
        """Act on a message, and return the seconds of the call that it covers."""
        return self._guarded(self._receive, message) or 0.0

    def receive_in_slices(self, message: Message) -> Iterator[float]:
        """`receive` in short steps, each of which is taken when the next value is asked for."""
        steps = self._slices(message)
        while (seconds := self._guarded(next, steps, None)) is not None:
            yield seconds

    def tick(self, elapsed_s: float, reading: bool) -> None:
        """Time has passed. Unless the socket was `reading`, its silence was not the peer's."""
        self._clocks.advance(elapsed_s, reading)
        self._guarded(self._check_clocks)

    def change(self, change: Change) -> bool:
        """Set the prompt or the pause from outside the stream. False if the call is over."""
        self._guarded(self._flush_adapter)
        self._guarded(self._change, change)
        return self._call is not None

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
        if cause and (farewell := self._adapter.farewell(cause, is_error)):
            self._peer.send(farewell)
            if self._adapter.peer_answers_farewell:
                return
        self.closed = True
        self._peer.close(code, cause)
        self._on_closed()

    @property
    def silent_s(self) -> float:
        """Since the last message."""
        return self._clocks.since_message_s

    @property
    def is_paused(self) -> bool:
        return self._clocks.paused

    def packets_that_can_wait(self, most_s: float, packet_s: float) -> int:
        """How many more packets of `packet_s` can gather unread without delaying an event."""
        call = self._call
        if self._client_ends_turns or not (call and packet_s):
            return 0
        return int(min(call.slack_s, most_s) / packet_s + 1e-6)

    def _guarded(self, action: Callable[..., Result], *arguments: object) -> Result | None:
        if self.closed:
            return None
        self._received_at = perf_counter()
        try:
            return action(*arguments)
        except Exception as error:
            self.fail(error)
            return None

    def _open(self, make_adapter: Callable[[], Adapter]) -> None:
        self._adapter = make_adapter()
        for item in self._adapter.open():
            self._apply(item)

    def _receive(self, message: Message) -> float:
        self._clocks.since_message_s = seconds = 0.0
        for item in self._adapter.receive(message):
            seconds += self._apply(item)
        return seconds

    def _slices(self, message: Message) -> Iterator[float]:
        self._clocks.since_message_s = 0.0
        for item in self._adapter.receive(message):
            if isinstance(item, bytes):
                for start in range(0, len(item), self.slice_bytes):
                    yield self._apply(item[start : start + self.slice_bytes])
                self._clocks.packet_s = len(item) * self._seconds_per_byte
            else:
                yield self._apply(item)

    def _apply(self, item: Item) -> float:
        """Act on one of the adapter's items, and return the seconds of the call that it covers."""
        call = self._call
        if isinstance(item, bytes):
            if not (call and item):
                if self.waiting:
                    self.waiting.append(item)
                return 0.0
            self._clocks.since_audio_s = 0.0
            self._clocks.packet_s = seconds = len(item) * self._seconds_per_byte
            if events := call.feed(item):
                self._emit(events)
            return seconds
        match item:
            case _ if self.waiting:
                self.waiting.append(item)
            case Start() if self._shared.bus.is_elsewhere(item.call_id):
                self.waiting, self._clocks.phase_s = [item], 0.0
            case Start():
                self._start(item)
            case Reply(message):
                self._peer.send(message)
            case Hold(paused):
                self._change({"on_hold": paused})
            case Pause(paused):
                self._change({"paused": paused})
            case Prompt(name):
                self._change({"prompt": name})
            case Gap(seconds) if call:
                self._emit(call.gap(seconds))
                return seconds
            case EndTurn() if call:
                self._client_ends_turns = True
                self._emit(call.end_turn())
            case Stop(reason, close=True):
                self.close(reason)
            case Stop(reason):
                self._end_call(reason)
        return 0.0

    def _check_clocks(self) -> None:
        call = self._call
        call_s = call.duration_s if call else None
        if self.waiting:
            self._start_if_handed_over()
        elif limit := self._clocks.passed_limit(self._shared.settings, call_s):
            self.close(*limit, CloseCode.POLICY)
        elif call and self._clocks.has_stalled():
            self._flush_adapter()
            self._clocks.since_audio_s = None
            self._emit(call.stall())
        elif not call and self._clocks.since_message_s > STALL_S:
            self._flush_adapter()  # it may hold audio for a greeting that is not coming

    def _start_if_handed_over(self) -> None:
        start, *rest = self.waiting
        assert isinstance(start, Start)
        if self._clocks.phase_s > HANDOVER_S or not self._shared.bus.is_elsewhere(start.call_id):
            self.waiting = []
            self._start(start)
            for item in rest:
                self._apply(item)

    def _start(self, start: Start) -> None:
        settings = self._shared.settings
        parameters, withheld = publishable(
            start, settings.allow_parameters, settings.deny_parameters, self._shared.secrets
        )
        platform = start.platform or self._platform
        call = self._shared.detector.call(
            start.call_id,
            start.options,
            platform=platform,
            parameters=parameters,
            sampler=self._shared.sampler,
        )
        call.started.withheld = withheld
        if not (claim := self._shared.bus.claim(call.started, self._stream)):
            raise ProtocolError(ALREADY_STREAMING)
        self._call, self._claim = call, claim
        if call.started.resumed:
            call.recall(claim.memory or call.memory(), claim.state.summary)
            call.set_prompt(claim.state.prompt)
            call.set_paused(claim.state.paused)
        self._client_ends_turns = start.options.endpointing == "manual"
        self._seconds_per_byte = 1 / start.options.bytes_per_second
        if interim_ms := start.options.interim_ms:  # each early look costs as much as a whole turn
            self.slice_bytes = min(SLICE_BYTES, start.options.bytes_per_second * interim_ms // 1000)
        self._clocks.phase_s, self._clocks.paused = 0.0, claim.state.paused
        self._emit([call.started])

    def _change(self, fields: Mapping[str, object]) -> None:
        """Set fields of the call's state, and act on them."""
        if not (call := self._call):
            return
        state = self._claim.state
        if all(getattr(state, name) == value for name, value in fields.items()):
            return
        for name, value in fields.items():
            setattr(state, name, value)
        if "prompt" in fields:
            call.set_prompt(state.prompt)
        else:
            self._clocks.paused = state.paused or state.on_hold
            self._clocks.since_message_s = 0.0
            self._emit(call.set_paused(self._clocks.paused))
        self._shared.bus.publish(self._claim)

    def _emit(self, events: Iterable[Event]) -> None:
        for event in events:
            if message := self._adapter.announce(event):
                self._peer.send(message)
            if self._call and isinstance(event, TurnScored):
                self._claim.memory = self._call.memory()
            self._shared.bus.publish(self._claim, event)
            if type(event) is SampledTurn:
                event.clip = None  # the history has taken it, and the call's state must not hold it
            self._shared.stats.note(event, perf_counter() - self._received_at)

    def _end_call(self, reason: str) -> None:
        try:
            self._flush_adapter()
            if self._call:
                self._emit(self._call.end(reason))
        except ProtocolError as error:  # in a start that the adapter had held back
            self._shared.stats.count("errors_protocol")
            logger.warning("stream refused", extra=self._details(cause=str(error)))
        except Exception:  # whatever broke, the id is freed and subscribers learn of the end
            logger.exception("the last turn was not scored", extra=self._details())
        if self._call:
            self._shared.bus.abandon(self._claim)
            logger.info("call ended", extra=self._details(reason=reason))
        self._call, self.waiting = None, []
        self._clocks.phase_s = 0.0

    def _flush_adapter(self) -> None:
        self._received_at = perf_counter()  # we have stopped waiting, which is no packet's latency
        for item in self._adapter.flush():
            if not isinstance(item, Stop):
                self._apply(item)

    def _details(self, **more: str) -> dict[str, str]:
        call = {"call_id": self._call.started.call_id} if self._call else {}
        return {"platform": self._platform, **call, **more}
