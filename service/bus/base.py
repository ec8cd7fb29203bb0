"""What both buses share.

A bus only puts events in one order and gives them ids. Each worker then keeps its own copy of the
log and of the calls' state, so subscribing and polling work the same way on either bus.
"""

import secrets
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from angerline.events import CallEnded, CallStarted, Event
from angerline.service.bus.calls import CallState, CallTable, with_field
from angerline.service.bus.log import EventLog, Position, Record, format_id
from angerline.service.settings import Settings


class Entry(NamedTuple):
    """An event on its way, before it has an id."""

    owner: str  # the stream that the call arrived on: "<worker>:<token>"
    call_id: str
    type: str
    event: str
    state: str
    sender: str  # the worker that published it

    @property
    def ends_call(self) -> bool:
        return self.type == "call.ended"


@dataclass(slots=True)
class Claim:
    """A call that this worker is scoring."""

    owner: str
    state: CallState
    on_duplicate: Callable[[], None]


def worker_of(owner: str) -> str:
    return owner.partition(":")[0]


class Bus(ABC):
    kind: str
    caught_up = True  # otherwise the log is yet to fill with events from before the start

    def __init__(self, settings: Settings, start: Position) -> None:
        self.log = EventLog(settings.kept_events, start)
        self.calls = CallTable(settings.kept_call_s)
        # Runs on one worker of the cluster for each event: the one that published it.
        self.on_published: Callable[[Record], None] = lambda record: None
        self._worker = secrets.token_hex(6)
        self._claims: dict[str, Claim] = {}

    @property
    def connected(self) -> bool:
        return True

    @property
    def waiting(self) -> int:
        """Events that are not yet published."""
        return 0

    @abstractmethod
    async def start(self) -> None: ...

    @abstractmethod
    async def close(self) -> None:
        """Publish what is waiting and read what has been published, if that can be done soon."""

    @abstractmethod
    def _send(self, entry: Entry) -> None:
        """See that `_deliver` is called with the entry on every worker."""

    def claim(self, started: CallStarted, on_duplicate: Callable[[], None]) -> bool:
        """Take a call's id, unless it is live.

        If two workers take one id at the same moment, the loser's `on_duplicate` is called soon
        after. It must end the call, none of whose events are published.
        """
        known = self.calls.live.get(started.call_id)
        live_elsewhere = known and self.connected and worker_of(known.owner) != self._worker
        if started.call_id in self._claims or live_elsewhere:
            return False
        state = CallState(
            call_id=started.call_id,
            platform=started.platform,
            parameters=started.parameters,
            started_at=started.time,
        )
        owner = f"{self._worker}:{secrets.token_hex(6)}"
        self._claims[started.call_id] = Claim(owner, state, on_duplicate)
        return True

    def publish(self, event: Event) -> None:
        """Publish an event of a claimed call. It never waits."""
        claim = self._claims[event.call_id]
        if isinstance(event, CallEnded):
            del self._claims[event.call_id]
        self._send(self._entry(event, claim.owner, claim.state))

    def abandon(self, call_id: str) -> None:
        """End a call that cannot end itself."""
        if claim := self._claims.get(call_id):
            self.publish(CallEnded(call_id=call_id, reason="error", summary=claim.state.summary))

    def _entry(self, event: Event, owner: str, state: CallState) -> Entry:
        state.apply(event)
        return Entry(
            owner, event.call_id, event.type, event.to_json(), state.model_dump_json(), self._worker
        )

    def _deliver(self, position: Position, entry: Entry) -> None:
        json = with_field(entry.event, "id", f'"{format_id(position)}"')
        record = Record(position, entry.call_id, entry.type, json)
        if entry.state:
            self.calls.update(record, entry.owner, entry.state)
        self.log.append(record)
        if entry.sender == self._worker:
            self.on_published(record)
