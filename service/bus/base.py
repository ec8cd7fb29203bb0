"""What both buses share.

A bus only puts entries in one order and gives them ids. Each worker then keeps its own copy of the
log and of the calls' state, so subscribing and polling work the same way on either bus.
"""

import secrets
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Collection, Iterable

from angerline.call_state import CallState
from angerline.events import CallEnded, CallStarted, CallSummary, Event
from angerline.service.bus.calls import CallTable, KnownCall, with_field
from angerline.service.bus.claims import Claim, Stream, resume
from angerline.service.bus.entries import Change, Entry, Erasure, worker_of
from angerline.service.bus.log import ORIGIN, EventLog, Position, Record, format_id
from angerline.service.refusal import Refusal
from angerline.service.settings import Settings

NOT_LIVE = "no call with that id is live"


async def _nothing_to_erase(erasure: Erasure) -> None:
    pass


class Bus(ABC):
    kind: str
    caught_up = True  # otherwise the log is yet to fill with events from before the start
    problem: str | None = None  # why it is not connected, in words for an operator

    def __init__(self, settings: Settings, log: EventLog) -> None:
        self.log = log
        self.calls = CallTable(settings.kept_call_s)
        # Runs at once for each event of this worker's calls, whether or not it can be published.
        self.on_own_event: Callable[[Event, CallState], None] = lambda event, state: None
        # Runs on one worker of the cluster for each event: the one that published it.
        self.on_published: Callable[[Record], None] = lambda record: None
        # Runs on every worker, and `erase` waits for it.
        self.on_erased: Callable[[Erasure], Awaitable[None]] = _nothing_to_erase
        self._worker = secrets.token_hex(6)
        self._claims: dict[str, Claim] = {}

    @property
    def connected(self) -> bool:
        return self.problem is None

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
    async def change(self, call_id: str, change: Change) -> None:
        """Return once the change is in force, or awaits an interrupted call's next stream."""

    @abstractmethod
    async def erase(self, erasure: Erasure) -> bool:
        """Return once the calls are gone from every worker, and say whether there were any.

        One that is live goes on for its own client, but nothing more of it is published.
        """

    @abstractmethod
    def _send(self, claim: Claim, entry: Entry) -> None:
        """See that `_deliver` is called with the entry on every worker."""

    def find(self, call_id: str) -> KnownCall:
        """A call that is live or has ended lately."""
        if call := self.calls.get(call_id):
            return call
        raise Refusal(404, f"{NOT_LIVE} or has ended lately")

    def vouches_for(self, call: KnownCall) -> bool:
        """False for a call that is live only by old entries, which nobody has confirmed."""
        return True

    def is_elsewhere(self, call_id: str) -> bool:
        """Whether another worker seems to have this call. News of its end may be on the way."""
        call = self.calls.live.get(call_id)
        return bool(call and self.connected and worker_of(call.owner) != self._worker)

    def claim(self, started: CallStarted, stream: Stream) -> Claim | None:
        """Take a call's id, unless it is live. An interrupted call goes on from where it was."""
        call_id = started.call_id
        if call_id in self._claims:
            return None
        known = self._latest(call_id)
        if known and not known.is_over:
            key, state, memory = known.key, resume(known.read_state(), started), known.memory
        else:
            key, memory = secrets.token_hex(8), ""
            state = CallState(
                call_id=call_id,
                platform=started.platform,
                parameters=started.parameters,
                started_at=started.time,
            )
        claim = Claim(stream, key, self._new_owner(), state, memory, blind=not self.connected)
        self._claims[call_id] = claim
        return claim

    def publish(self, claim: Claim, event: Event | None = None) -> None:
        """Publish an event of a claimed call, or else only its state. It never waits."""
        if isinstance(event, CallEnded):
            del self._claims[event.call_id]
        if event:
            claim.state.apply(event)
            if claim.recorded:
                self.on_own_event(event, claim.state)
        if claim.published:
            self._send(claim, claim.entry(event))

    def abandon(self, claim: Claim) -> None:
        """End a call that cannot end itself."""
        if claim.state.status == "active":
            self.publish(claim, ending(claim.state, "error"))

    def _new_owner(self) -> str:
        return f"{self._worker}:{secrets.token_hex(6)}"

    def _latest(self, call_id: str) -> KnownCall | None:
        return self.calls.get(call_id)

    def _deliver(
        self, position: Position, entry: Entry, own: bool, first_tried: Position = ORIGIN
    ) -> None:
        json = entry.body and _with_id(entry.body, position)
        turns = [json] if json and entry.type in ("turn.scored", "turn.skipped") else []
        call = self.calls.update(entry, position[0] / 1000, turns)
        if json:
            record = Record(
                position, entry.call_id, entry.type, json, call.key, call.parameters, first_tried
            )
            self.log.append(record)
            if own:
                self.on_published(record)

    def _keys_of(self, erasure: Erasure, claims: Iterable[Claim]) -> set[str]:
        """Of all the calls to erase. Those among `claims` publish nothing from now on."""
        keys = self.log.keys(erasure.covers)
        keys.update(c.key for name, c in self.calls.newest() if erasure.covers(name, c.parameters))
        for claim in claims:
            if claim.key in keys or erasure.covers(claim.state.call_id, claim.state.parameters):
                claim.published = claim.recorded = False
                keys.add(claim.key)
        return keys

    def _forget(self, keys: Collection[str], position: Position) -> None:
        self.log.erase(keys)
        self.log.append(Record(position))
        # Those who follow a live call would otherwise wait for its end for ever.
        for call_id, call in self.calls.erase(keys).items():
            ended = CallEnded(call_id=call_id, reason="erased", summary=CallSummary())
            json = _with_id(ended.to_json(), position)
            self.log.announce(Record(position, call_id, ended.type, json, "", call.parameters))


def ending(state: CallState, reason: str) -> CallEnded:
    return CallEnded(
        call_id=state.call_id, reason=reason, summary=state.summary, prompt=state.prompt
    )


def _with_id(event: str, position: Position) -> str:
    return with_field(event, "id", f'"{format_id(position)}"')
