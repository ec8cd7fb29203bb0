"""When a stream's messages are served: at once, in batches, or between the live calls.

A transport calls `receive` for each message, and the worker calls `tick` a few times a second, so
a packet costs no task switch and no timer.
"""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Iterator

from angerline.events import ALREADY_STREAMING
from angerline.service.adapters.base import Adapter, CloseCode, ProtocolError
from angerline.service.bus.entries import Change
from angerline.service.stream.pacing import Pacer
from angerline.service.stream.session import Message, Peer, Session, Shared
from angerline.service.stream.valve import Valve

# A stream earns credit as time passes, and spends it on audio and on messages. In credit, it is
# served at once. In debt it is ahead of real time, and is served between the live calls.
CREDIT_RATE = 1.25
MAX_CREDIT_S = 2.0
MESSAGE_COST_S = 0.001

# Reading a packet costs more than scoring it, so a busy worker lets audio gather, but never a
# packet that may end a turn. What follows a stream's last audio, such as its goodbye, waits for
# `tick` to fetch it. So batches grow only as the load does.
SHORTEST_BATCH_S, LONGEST_BATCH_S = 0.1, 0.26  # two of the longest hold the usual closing silence
BATCH_JITTER_S = 0.05

# A change that comes over HTTP may overtake audio that was sent before it, so it waits until the
# socket is found empty twice running. A sender that is never done is waited for only so long.
QUIET_S = 0.003
MAX_OVERTAKEN_S = 3.0

GONE_S = 2.0  # of silence, after which a stream gives way to a reconnect that is already running


def batch_seconds(calls: int, busy_calls: int) -> float:
    """How much audio may gather unread, on a worker with this many calls."""
    if calls <= busy_calls:
        return 0.0
    return min(SHORTEST_BATCH_S * (calls / max(busy_calls, 1)) ** 2, LONGEST_BATCH_S)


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
        self._session = Session(platform, peer, self, shared, self._on_session_closed)
        self._valve = valve
        self._pacer = pacer
        self._on_closed = on_closed
        self._backlog: deque[Iterator[float]] = deque()
        self._credit_s = MAX_CREDIT_S
        self._batch_s = 0.0
        self._held_up = False  # the backlog waits for the session, not for the pacer
        self._changing = asyncio.Lock()

    def open(self, make_adapter: Callable[[], Adapter]) -> None:
        self._session.open(make_adapter)

    def receive(self, message: Message, packet_bytes: int = 0) -> None:
        """`packet_bytes` is the size of one packet, if this message is the last of its read."""
        session, size = self._session, len(message)
        if session.closed:
            return
        self._credit_s -= MESSAGE_COST_S
        if self._backlog or self._credit_s < 0 or size > session.slice_bytes or session.waiting:
            self._defer(session.receive_in_slices(message))
            return
        seconds = session.receive(message)
        self._credit_s -= seconds
        if packet_bytes and self._batch_s:
            packets = session.packets_that_can_wait(self._batch_s, seconds * packet_bytes / size)
            self._valve.wait_for(packets * packet_bytes if packets > 1 else 1)

    def end(self, reason: str, cause: str = "", code: int = CloseCode.NORMAL) -> None:
        """Score all that has been received, then end the call and close the socket."""
        self._after_backlog(lambda: self._session.close(reason, cause, code))

    def refuse(self, error: ProtocolError) -> None:
        """For a fault that the transport found."""
        self._after_backlog(lambda: self._session.fail(error))

    async def change(self, change: Change) -> bool:
        async with self._changing:
            deadline, quiet = time.monotonic() + MAX_OVERTAKEN_S, 0
            while quiet < 2 and time.monotonic() < deadline and not self._session.closed:
                self._batch_s = 0.0
                self._valve.wait_for(1)
                await asyncio.sleep(QUIET_S)
                quiet = 0 if self._backlog or self._valve.has_unread() else quiet + 1
            applied: list[bool] = []
            self._after_backlog(lambda: applied.append(self._session.change(change)))
            while not (applied or self._session.closed):  # noqa: ASYNC110
                await asyncio.sleep(QUIET_S)
            return any(applied)

    def refuse_as_duplicate(self) -> None:
        self._session.fail(ProtocolError(ALREADY_STREAMING))

    def drop_if_silent(self) -> bool:
        if gone := self._session.silent_s > GONE_S and not self._session.is_paused:
            self.end("disconnected", "the call has gone on in another stream", CloseCode.POLICY)
        return gone

    def tick(self, elapsed_s: float, batch_s: float) -> None:
        self._credit_s = min(max(self._credit_s, 0.0) + CREDIT_RATE * elapsed_s, MAX_CREDIT_S)
        self._session.tick(elapsed_s, reading=not self._backlog)
        if self._held_up and not self._session.waiting:
            self._held_up = False
            self._pacer.add(self._catch_up)
        self._batch_s = batch_s
        if not batch_s or self._session.silent_s > batch_s + BATCH_JITTER_S:
            self._valve.wait_for(1)

    def _on_session_closed(self) -> None:
        self._valve.wait_for(1)  # for the closing handshake
        if self._held_up:
            self._valve.resume()
        self._on_closed(self)

    def _after_backlog(self, action: Callable[[], None]) -> None:
        def steps() -> Iterator[float]:
            action()
            yield 0.0

        if self._backlog or self._session.waiting:
            self._defer(steps())
        else:
            action()

    def _defer(self, steps: Iterator[float]) -> None:
        if not self._backlog:
            self._valve.wait_for(1)
            self._valve.pause()  # TCP now holds the sender back, so the backlog is bounded
            self._pacer.add(self._catch_up)
        self._backlog.append(steps)

    def _catch_up(self) -> bool:
        if self._session.waiting:
            self._held_up = True
            return False
        if self._session.closed:
            self._backlog.clear()
        elif (seconds := next(self._backlog[0], None)) is None:
            self._backlog.popleft()
        else:
            self._credit_s -= seconds
        if not self._backlog:
            self._valve.resume()
        return bool(self._backlog)
