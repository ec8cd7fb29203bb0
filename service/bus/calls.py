"""The state of live calls, and of those that ended lately."""

import time
from collections import OrderedDict, deque
from dataclasses import dataclass, field
from datetime import datetime
from itertools import chain, islice
from typing import Literal

from pydantic import BaseModel, Field

from angerline.events import (
    CallCalmed,
    CallEnded,
    CallEscalated,
    CallSummary,
    Event,
    TurnScored,
)
from angerline.service.bus.log import Record

RECENT_TURNS = 20
MAX_ENDED_CALLS = 10_000


def with_field(json_object: str, name: str, json_value: str) -> str:
    """Add a field to a serialised object, without the cost of parsing it."""
    return f'{json_object[:-1]},"{name}":{json_value}}}'


class CallState(BaseModel):
    call_id: str
    status: Literal["active", "ended"] = "active"
    platform: str
    parameters: dict[str, str]
    started_at: datetime
    escalated: bool = Field(default=False, description="Whether it is escalated now.")
    level: float = Field(default=0.0, description="The call's running anger, 0 to 1.")
    angry: bool = Field(default=False, description="Of the last scored turn.")
    probability: float | None = Field(default=None, description="Of the last scored turn.")
    reason: str | None = Field(default=None, description="Why it ended.")
    summary: CallSummary = Field(default_factory=CallSummary)

    def apply(self, event: Event) -> None:
        self.summary.count(event)
        match event:
            case TurnScored():
                self.level = event.level
                self.angry = event.angry
                self.probability = event.probability
            case CallEscalated():
                self.escalated = True
            case CallCalmed():
                self.escalated = False
            case CallEnded():
                self.status, self.reason, self.summary = "ended", event.reason, event.summary


@dataclass(slots=True)
class KnownCall:
    """Held as JSON, which is ready to serve and gives the garbage collector nothing to walk."""

    owner: str
    state: str
    turns: deque[str] = field(default_factory=lambda: deque(maxlen=RECENT_TURNS))
    ended_at: float = 0.0

    def snapshot(self) -> "KnownCall":
        return KnownCall(self.owner, self.state, self.turns.copy())

    def to_json(self) -> str:
        return with_field(self.state, "turns", f"[{','.join(self.turns)}]")


class CallTable:
    def __init__(self, kept_s: float) -> None:
        self.live: dict[str, KnownCall] = {}
        self._ended: OrderedDict[str, KnownCall] = OrderedDict()
        self._kept_s = kept_s

    def update(self, record: Record, owner: str, state: str) -> None:
        """Take in an event, and the state that it left its call in."""
        call = self.live.get(record.call_id) or self._ended.pop(record.call_id, None)
        if call is None or call.owner != owner:
            call = KnownCall(owner, state)
        call.state = state
        self.live[record.call_id] = call
        if record.type in ("turn.scored", "turn.skipped"):
            call.turns.append(record.json)
        elif record.type == "call.ended":
            call.ended_at = record.position[0] / 1000
            self._ended[record.call_id] = self.live.pop(record.call_id)
            self._forget_old()

    def replace_live(self, calls: dict[str, KnownCall]) -> None:
        self.live = calls
        for call_id in calls:
            self._ended.pop(call_id, None)

    def get(self, call_id: str) -> KnownCall | None:
        self._forget_old()
        return self.live.get(call_id) or self._ended.get(call_id)

    def newest(self, limit: int, status: Literal["active", "ended"] | None) -> list[KnownCall]:
        """Live calls come before ended ones."""
        self._forget_old()
        live = () if status == "ended" else reversed(self.live.values())
        ended = () if status == "active" else reversed(self._ended.values())
        return list(islice(chain(live, ended), limit))

    def _forget_old(self) -> None:
        cutoff = time.time() - self._kept_s
        while self._ended and (
            len(self._ended) > MAX_ENDED_CALLS or next(iter(self._ended.values())).ended_at < cutoff
        ):
            self._ended.popitem(last=False)
