"""Calls made straight on a bus, with no audio."""

import asyncio
import json

from angerline.events import CallStarted, TurnSkipped
from angerline.service.bus.base import ending
from angerline.service.bus.calls import RECENT_TURNS, with_turns
from tests.support import eventually


class Line:
    """One stream of a call."""

    def __init__(self, bus, call_id, parameters):
        self.bus, self.refused, self.silent = bus, False, False
        self.started = CallStarted(call_id=call_id, platform="native", parameters=parameters)
        self.claim = bus.claim(self.started, self)

    def turns(self, numbers):
        call_id = self.started.call_id
        for turn in numbers:
            skipped = TurnSkipped(call_id=call_id, turn=turn, start_s=0, end_s=turn, reason="tone")
            self.bus.publish(self.claim, skipped)
        return self

    async def slowly(self, numbers):
        """Publish turns no faster than a small buffer is emptied."""
        for turn in numbers:
            self.turns([turn])
            await eventually(lambda: not self.claim.unread)

    def end(self, reason="hangup"):
        self.bus.publish(self.claim, ending(self.claim.state, reason))

    async def change(self, change):
        self.claim.state = self.claim.state.model_copy(update=change)
        self.bus.publish(self.claim)
        return True

    def refuse_as_duplicate(self):
        self.refused = True
        self.end("error")

    def drop_if_silent(self):
        if self.silent:
            self.end("disconnected")
        return self.silent


def begin(bus, call_id, **parameters):
    """None if the id is taken."""
    line = Line(bus, call_id, parameters)
    if not line.claim:
        return None
    bus.publish(line.claim, line.started)
    return line


async def until_end(subscription, ends=1):
    events = []
    async with asyncio.timeout(15):
        while outline(events).count("call.ended") < ends:
            events += [json.loads(record.json) for record in await subscription.take()]
    return events


def outline(events):
    return [event.get("turn", event["type"]) for event in events]


def state(bus, call_id, field):
    call = bus.calls.get(call_id)
    fields = json.loads(with_turns(call.state, call.last_turns(RECENT_TURNS))) if call else {}
    return outline(fields.get("turns", [])) if field == "turns" else fields.get(field)
