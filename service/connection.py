"""When a stream's messages are served: at once, in batches, or between the live calls.

A transport calls `receive` for each message, and the worker calls `tick` a few times a second, so
a packet costs no task switch and no timer.
"""

from collections import deque
from collections.abc import Callable, Iterator
from time import perf_counter

from angerline.service.adapters.base import Adapter, CloseCode, ProtocolError
from angerline.service.pacing import Pacer
from angerline.service.session import Peer, Session, Shared
from angerline.service.valve import Valve

# A stream earns credit as time passes, and spends it on audio and on messages. In credit, it is
# served at once. In debt it is ahead of real time, and is served between the live calls.
CREDIT_RATE = 1.25
MAX_CREDIT_S = 2.0
MESSAGE_COST_S = 0.001
SLICE_BYTES = 8000

# Reading a packet costs more than scoring it, so a busy worker lets this much audio gather, but
# never a packet that may end a turn. What follows a stream's last audio is fetched by `tick`.
BATCH_S = 0.1


class Connection:
    def __init__(
        self,
        platform: str,
        peer: Peer,
        valve: Valve,
        shared: Shared,
        pacer: Pacer,
        on_closed: Callable[["Connection"], None],
    ) -> None:
        self._session = Session(platform, peer, shared, self._on_session_closed)
        self._valve = valve
        self._pacer = pacer
        self._on_closed = on_closed
        self._backlog: deque[Iterator[None]] = deque()
        self._credit_s = MAX_CREDIT_S
        self._in_batches = False

    def open(self, make_adapter: Callable[[], Adapter]) -> None:
        session = self._session
        try:
            session.adapter = make_adapter()
            for item in session.adapter.open():
                session.apply(item)
        except Exception as error:
            session.fail(error)

    def receive(self, message: str | bytes, last_of_read: bool = False) -> None:
        session = self._session
        if session.closed:
            return
        session.received_at = perf_counter()
        session.clocks.since_message_s = 0.0
        self._credit_s -= MESSAGE_COST_S
        if self._backlog or self._credit_s < 0 or len(message) > SLICE_BYTES:
            self._defer(self._in_slices(message))
            return
        try:
            for item in session.adapter.receive(message):
                self._credit_s -= session.apply(item)
        except Exception as error:
            session.fail(error)
        if last_of_read and self._in_batches:
            self._await_batch(len(message))

    def end(self, reason: str, cause: str = "", code: int = CloseCode.NORMAL) -> None:
        """Score all that has been received, then end the call and close the socket."""
        self._after_backlog(lambda: self._session.close(reason, cause, code))

    def refuse(self, error: ProtocolError) -> None:
        """For a fault that the transport found."""
        self._after_backlog(lambda: self._session.fail(error))

    def tick(self, elapsed_s: float, busy: bool) -> None:
        session = self._session
        self._credit_s = min(max(self._credit_s, 0.0) + CREDIT_RATE * elapsed_s, MAX_CREDIT_S)
        session.clocks.advance(elapsed_s, reading=not self._backlog)
        self._in_batches = busy and not session.client_ends_turns
        if not self._in_batches or session.clocks.since_message_s > 1.5 * BATCH_S:
            self._valve.wait_for(1)
        try:
            session.check_clocks()
        except Exception as error:
            session.fail(error)

    def _await_batch(self, message_bytes: int) -> None:
        call, packet_s = self._session.call, self._session.clocks.packet_s
        packets = int(min(call.slack_s, BATCH_S) / packet_s + 1e-6) if call and packet_s else 0
        self._valve.wait_for(packets * message_bytes if packets > 1 else 1)

    def _on_session_closed(self) -> None:
        self._valve.wait_for(1)  # for the closing handshake
        self._on_closed(self)

    def _in_slices(self, message: str | bytes) -> Iterator[None]:
        session = self._session
        for item in session.adapter.receive(message):
            if isinstance(item, bytes):
                for start in range(0, len(item), SLICE_BYTES):
                    self._credit_s -= session.apply(item[start : start + SLICE_BYTES])
                    yield
                session.clocks.packet_s = len(item) * session.seconds_per_byte
            else:
                self._credit_s -= session.apply(item)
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
            self._valve.wait_for(1)
            self._valve.pause()  # TCP now holds the sender back, so the backlog is bounded
            self._pacer.add(self._catch_up)
        self._backlog.append(steps)

    def _catch_up(self) -> bool:
        # A sender that is ahead of real time has no deadline, so its wait is not our latency.
        self._session.received_at = perf_counter()
        try:
            if self._session.closed:
                self._backlog.clear()
            else:
                next(self._backlog[0])
        except StopIteration:
            self._backlog.popleft()
        except Exception as error:
            self._session.fail(error)
        if not self._backlog:
            self._valve.resume()
        return bool(self._backlog)
