"""A worker's entries, from when they are made until it has read them back as accepted."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Collection

from angerline.call_state import CallState
from angerline.events import CallStarted
from angerline.service.bus.claims import Claim, resume
from angerline.service.bus.entries import Entry
from angerline.service.bus.log import MISSED, Position, format_id, just_before
from angerline.service.bus.redis.peers import LEASE_S
from angerline.service.monitoring.stats import Stats

LOSS = Entry(MISSED.type)  # stands for events that will never be sent


class Outbox:
    def __init__(self, limit: int, stats: Stats, new_owner: Callable[[], str]) -> None:
        self.queue: deque[Entry] = deque()
        self.has_mail = asyncio.Event()
        self.claims: dict[str, Claim] = {}  # by owner, until the call's end is accepted
        self.parked: dict[Claim, float] = {}  # since when each has waited for its id
        self._limit, self._stats, self._new_owner = limit, stats, new_owner

    def put(self, entry: Entry) -> None:
        self.queue.append(entry)
        self.has_mail.set()

    def offer(self, claim: Claim, entry: Entry) -> None:
        backlog = claim.unread if claim in self.parked else self.queue
        # An end always fits, or its call would stay live for ever.
        owed = entry.type == "call.ended" and claim.owner in self.claims
        if len(backlog) >= self._limit and not owed:
            self._stats.count("events_dropped")
            self._report_loss()
            return
        self.claims[claim.owner] = claim
        claim.unread.append(entry)
        if claim not in self.parked:
            self.put(entry)

    def confirm(self, entry: Entry) -> None:
        """The entry was accepted. Any of its claim's from before it were lost by Redis."""
        if (claim := self.claims.get(entry.owner)) and entry in claim.unread:
            claim.accepted, claim.first_tried = True, ""
            while claim.unread.popleft() != entry:
                pass
            if claim.state.status == "ended" and not claim.unread:
                del self.claims[entry.owner]

    def restate_lost(self) -> None:
        """All that was sent has come back, so Redis lost whatever is still unread.

        Some workers may have read those events first, so only their outcome is sent again.
        """
        for claim in self.claims.values():
            if claim.unread and claim not in self.parked:
                claim.unread = deque([claim.entry()])
                self.put(claim.unread[0])

    def park(self, claim: Claim, since: Position) -> None:
        """Another stream has the id, so readers ignore all that the claim has sent."""
        self.parked[claim] = time.monotonic()
        claim.first_tried = claim.first_tried or format_id(just_before(since))

    def retry_parked(self, taken: Collection[str]) -> None:
        for claim in [claim for claim in self.parked if claim.state.call_id not in taken]:
            self.offer_again(claim)

    def overdue(self) -> list[Claim]:
        cutoff = time.monotonic() - LEASE_S
        return [claim for claim, since in self.parked.items() if since < cutoff]

    def offer_again(self, claim: Claim) -> None:
        """Send what was ignored as a new stream of the call, which begins with a start."""
        self.parked.pop(claim, None)
        del self.claims[claim.owner]
        claim.owner, claim.accepted = self._new_owner(), False
        self.claims[claim.owner] = claim
        first = claim.unread[0] if claim.unread else claim.entry()
        if first.type != "call.started":
            state = CallState.model_validate_json(first.state)
            started = CallStarted(call_id=state.call_id, platform=state.platform)
            going_on = resume(state, started).model_copy(update={"on_hold": state.on_hold})
            start = first._replace(type=started.type, body=started.to_json())
            claim.unread.appendleft(start._replace(state=going_on.model_dump_json()))
        claim.unread = deque(
            entry._replace(owner=claim.owner, first_tried=claim.first_tried)
            for entry in claim.unread
        )
        for entry in claim.unread:
            self.put(entry)

    def give_up(self, claim: Claim) -> None:
        """Publish no more of a claim whose id is another's."""
        claim.published = False
        self.parked.pop(claim, None)
        del self.claims[claim.owner]
        if claim.blind:  # it was no mere duplicate, but may have been streaming for long
            self._report_loss()

    def erase(self, keys: Collection[str]) -> None:
        self.queue = deque(entry for entry in self.queue if entry.key not in keys)
        self.claims = {owner: c for owner, c in self.claims.items() if c.key not in keys}
        self.parked = {c: since for c, since in self.parked.items() if c.key not in keys}

    def _report_loss(self) -> None:
        if not self.queue or self.queue[-1] is not LOSS:
            self.put(LOSS)
