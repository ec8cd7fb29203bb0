"""What each entry of the stream means. Workers that read the same entries reach the same state."""

import logging
from collections import OrderedDict
from typing import Any

import orjson

from angerline.call_state import CallState
from angerline.events import CallEnded
from angerline.service.bus.base import Bus, ending
from angerline.service.bus.claims import Claim
from angerline.service.bus.entries import STATE, Entry, worker_of
from angerline.service.bus.log import MISSED, ORIGIN, EventLog, Position, Record, just_before
from angerline.service.bus.redis.kinds import BEAT, BURIAL, GONE, HELLO, TAKEN
from angerline.service.bus.redis.outbox import LOSS, Outbox
from angerline.service.bus.redis.peers import Peers
from angerline.service.bus.redis.stream import Message
from angerline.service.monitoring.stats import Stats
from angerline.service.settings import Settings

logger = logging.getLogger(__name__)

MAX_REMEMBERED = 20_000


def _remember(recent: OrderedDict[Any, Any], key: object, value: object = None) -> None:
    recent[key] = value
    if len(recent) > MAX_REMEMBERED:
        recent.popitem(last=False)


class Replica(Bus):
    def __init__(self, settings: Settings, stats: Stats) -> None:
        super().__init__(settings, EventLog(settings.kept_events, ORIGIN, may_lag=True))
        self.caught_up = False
        self._peers = Peers()
        self._outbox = Outbox(settings.kept_events, stats, self._new_owner)
        self._ignored: OrderedDict[str, bool] = (
            OrderedDict()
        )  # owners, and whether that is for good
        self._delivered: OrderedDict[int, None] = OrderedDict()  # the hashes of recent events
        self._asked_for_calls = False
        self._beat_is_due = True

    def _send(self, claim: Claim, entry: Entry) -> None:
        self._outbox.offer(claim, entry)

    def _heartbeat(self) -> Entry:
        """Made only when all earlier entries have been sent, so that it agrees with them."""
        body: dict[str, Any] = {"doubts": self._peers.doubted() if self.caught_up else []}
        if self._asked_for_calls:
            claims = [c for c in self._outbox.claims.values() if c not in self._outbox.parked]
            body["owners"] = [claim.owner for claim in claims]
            body["calls"] = [tuple(claim.entry()) for claim in claims if claim.accepted]
        self._asked_for_calls = self._beat_is_due = False
        return Entry(BEAT, orjson.dumps(body).decode())

    def _beat_soon(self) -> None:
        self._beat_is_due = True
        self._outbox.has_mail.set()

    def _is_news(self, message: Message) -> bool:
        """Check the message's number against its sender's last, and report what is missing."""
        peer = self._peers.hear(message.sender)
        is_beat = message.entry.type == BEAT
        expected = peer.number if is_beat else peer.number + 1
        if message.number < expected:
            return False
        peer.number = message.number
        if message.number > expected:
            if self.caught_up:
                self._missed(message.position)
                if message.sender == self._worker:  # a node that starts later cannot see this gap
                    self._outbox.put(LOSS)
            else:
                self.log.lacks(message.previous)
        if message.sender == self._worker and not self.caught_up:
            self.caught_up = True
            for worker, other in self._peers.items():
                other.sure = other.met = worker == self._worker
            self._beat_soon()
        return True

    def _missed(self, position: Position) -> None:
        """Tell subscribers that events were lost before `position`, and ask where calls stand."""
        self.log.append(MISSED._replace(position=just_before(position)))
        self._compare_notes()

    def _apply(self, message: Message) -> None:
        position, entry = message.position, message.entry
        if entry.type == BURIAL:
            self._on_burial(message)
        elif entry.state:
            self._on_call(message, entry, own=message.sender == self._worker)
        elif entry.type == BEAT:
            self._on_beat(message)
        elif entry.type == HELLO:
            self.log.append(Record(position))  # so that a subscriber has an id to start from
        elif entry.type == LOSS.type:
            self._missed(position)
        elif entry.type == GONE:
            if self._peers.part(entry.owner) and entry.body == LOSS.type:
                self._missed(position)
            self._keep_only(entry.owner, [])
        elif entry.type == TAKEN and (claim := self._outbox.claims.get(entry.owner)):
            self._outbox.give_up(claim)
            claim.recorded &= claim.key != entry.key  # the call itself has not ended
            if claim.state.status == "active":
                claim.stream.refuse_as_duplicate()

    def _on_call(self, message: Message, entry: Entry, own: bool) -> None:
        if entry.owner in self._ignored:
            return
        holder = self.calls.live.get(entry.call_id)
        # A worker that has missed an end turns down its own start, and later sends it all again.
        is_repeat = bool(entry.body) and hash(entry.body) in self._delivered
        if holder and holder.owner != entry.owner:
            replaces = is_repeat and worker_of(holder.owner) == message.sender
            if entry.type == "call.started" and not replaces:
                self._turn_down(message.position, entry, holder.owner)
                return
            if entry.type == STATE:
                self._stand_back(message.position, entry)
                return
            # Any other event shows that its sender was given the id, and that we missed an end.
        news = entry._replace(body="") if is_repeat else entry
        self._deliver(message.position, news, own, message.first_tried)
        _remember(self._delivered, hash(entry.body))
        if own:
            self._outbox.confirm(entry)
        if entry.type == "call.ended":
            self._outbox.retry_parked(self.calls.live)

    def _turn_down(self, position: Position, start: Entry, holder: str) -> None:
        self._ignore(start.owner, for_good=False)
        if newcomer := self._outbox.claims.get(start.owner):
            self._outbox.park(newcomer, position)
        claim = self._outbox.claims.get(holder)
        if claim and claim.state.status == "active":
            gave_way = claim.key == start.key and claim.stream.drop_if_silent()
            if not gave_way:
                self._outbox.put(Entry(TAKEN, key=claim.key, owner=start.owner))

    def _stand_back(self, position: Position, state: Entry) -> None:
        """Redis lost a stream's start, and its id has since gone to another."""
        claim = self._outbox.claims.get(state.owner)
        if claim and claim.state.status == "active" and claim not in self._outbox.parked:
            claim.blind = True
            self._outbox.park(claim, position)
            self._compare_notes()
        else:
            self._outbox.confirm(state)

    def _compare_notes(self) -> None:
        self._peers.doubt()
        self._beat_soon()

    def _ignore(self, owner: str, for_good: bool) -> None:
        _remember(self._ignored, owner, for_good)

    def _on_beat(self, message: Message) -> None:
        if not self.caught_up:
            return
        beat = orjson.loads(message.entry.body)
        if self._worker in beat["doubts"]:
            self._asked_for_calls = True
            self._beat_soon()
        if "calls" in beat:
            self._keep_only(message.sender, beat["owners"])
            for fields in beat["calls"]:
                entry = Entry(*fields)
                if self._ignored.get(entry.owner) is False:  # we alone turned it down
                    del self._ignored[entry.owner]
                    self._missed(message.position)
                self._on_call(message, entry, own=False)
            peer = self._peers[message.sender]
            peer.sure = peer.met = True
        if message.sender == self._worker:
            for worker in self._peers.dead_at_own_beat():
                self._bury(worker)
            for claim in self._outbox.overdue():  # the workers may disagree on who has its id
                self._outbox.offer_again(claim)
                self._compare_notes()

    def _keep_only(self, worker: str, owners: list[str]) -> None:
        """Any other call that seems to be the worker's has ended without our hearing of it."""
        kept = set(owners)
        for call_id, call in list(self.calls.live.items()):
            if worker_of(call.owner) == worker and call.owner not in kept:
                del self.calls.live[call_id]
        self._outbox.retry_parked(self.calls.live)

    def _bury(self, worker: str) -> None:
        """Several workers may do this at once. Only the first end of each call is accepted."""
        logger.warning("ending the calls of a worker that has died")
        may_have_had_events = not self._peers[worker].sure
        for call_id, call in self.calls.live.items():
            if worker_of(call.owner) == worker:
                may_have_had_events, state = True, call.read_state()
                state.apply(ended := ending(state, "node_lost"))
                event, after = ended.to_json(), state.model_dump_json()
                self._outbox.put(
                    Entry(BURIAL, event, call_id, call.key, call.owner, after, call.memory)
                )
        self._outbox.put(Entry(GONE, LOSS.type if may_have_had_events else "", owner=worker))

    def _on_burial(self, message: Message) -> None:
        entry, own = message.entry, message.sender == self._worker
        call = self.calls.live.get(entry.call_id)
        if not call or call.owner != entry.owner:
            return
        self._ignore(entry.owner, for_good=True)
        if own:
            state = CallState.model_validate_json(entry.state)
            self.on_own_event(CallEnded.model_validate_json(entry.body), state)
        self._deliver(message.position, entry._replace(type="call.ended"), own)
        if claim := self._outbox.claims.get(entry.owner):  # we were only cut off
            claim.blind = True
            self._outbox.offer_again(claim)
        self._outbox.retry_parked(self.calls.live)
