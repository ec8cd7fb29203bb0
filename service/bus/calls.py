"""The state of live calls, and of those that ended lately."""

import time
from collections import OrderedDict, deque
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Literal

import orjson

from angerline.call_state import INTERRUPTIONS, CallState
from angerline.service.bus.entries import Change, Entry

RECENT_TURNS = 20
MAX_TURNS = 2000  # of one call, which is some hours of talk
MAX_ENDED_CALLS = 10_000
MAX_ENDED_TURNS = 200_000


def with_field(json_object: str, name: str, json_value: str) -> str:
    """Add a field to a serialised object, without the cost of parsing it."""
    return f'{json_object[:-1]},"{name}":{json_value}}}'


@dataclass(slots=True)
class KnownCall:
    """Held as JSON, which is ready to serve and gives the garbage collector little to walk."""

    key: str
    owner: str = ""
    state: str = ""
    memory: str = ""
    parameters: dict[str, str] = field(default_factory=dict)
    escalated: bool = False
    ever_escalated: bool = False
    is_over: bool = False  # it has ended, and not by an interruption
    turns: deque[str] = field(default_factory=lambda: deque(maxlen=MAX_TURNS))
    ended_at: float = 0.0  # until it ends, and again once it has resumed

    def read_state(self) -> CallState:
        return CallState.model_validate_json(self.state)

    def last_turns(self, count: int) -> list[str]:
        return list(islice(reversed(self.turns), count))[::-1]


def with_turns(state: str, turns: list[str]) -> str:
    return with_field(state, "turns", f"[{','.join(turns)}]")


class CallTable:
    def __init__(self, kept_s: float) -> None:
        self.live: dict[str, KnownCall] = {}
        self._ended: OrderedDict[str, KnownCall] = OrderedDict()
        self._ended_turns = 0
        self._kept_s = kept_s

    def update(self, entry: Entry, at: float, turns: Iterable[str] = ()) -> KnownCall:
        """Take in a call's state, and any turns that led to it."""
        call_id, state = entry.call_id, orjson.loads(entry.state)
        call = self.live.get(call_id) or self._pop_ended(call_id)
        if call is None or call.key != entry.key:
            call = KnownCall(entry.key)
        if call.owner != entry.owner:  # otherwise its events go on sharing one dictionary
            call.owner, call.parameters = entry.owner, state["parameters"]
        call.state, call.memory, call.escalated = entry.state, entry.memory, state["escalated"]
        call.ever_escalated = state["summary"]["escalated"]
        call.is_over = state["reason"] not in (None, *INTERRUPTIONS)
        call.turns.extend(turns)
        if state["status"] == "active":
            self.live[call_id], call.ended_at = call, 0.0
        else:
            self.live.pop(call_id, None)
            self._ended[call_id], call.ended_at = call, at
            self._ended_turns += len(call.turns)
            self._forget_old()
        return call

    def change_interrupted(self, call_id: str, change: Change) -> bool:
        """Have a change wait for a call's next stream, if the call is between two."""
        call = self._ended.get(call_id)
        if call is None or call.is_over:
            return False
        call.state = call.read_state().model_copy(update=change).model_dump_json()
        return True

    def get(self, call_id: str) -> KnownCall | None:
        self._forget_old()
        return self.live.get(call_id) or self._ended.get(call_id)

    def newest(
        self, status: Literal["active", "ended"] | None = None
    ) -> Iterator[tuple[str, KnownCall]]:
        """Live calls come before ended ones."""
        self._forget_old()
        live = () if status == "ended" else reversed(self.live.items())
        ended = () if status == "active" else reversed(self._ended.items())
        return chain(live, ended)

    def copy(self) -> tuple[list[str], list[KnownCall]]:
        """The ids and their calls, for another thread to read."""
        self._forget_old()
        return [*self.live, *self._ended], [*self.live.values(), *self._ended.values()]

    def erase(self, keys: Collection[str]) -> dict[str, KnownCall]:
        """Returns those that were live."""
        chosen = [call_id for call_id, call in self.newest() if call.key in keys]
        for call_id in chosen:
            self._pop_ended(call_id)
        return {call_id: self.live.pop(call_id) for call_id in chosen if call_id in self.live}

    def _pop_ended(self, call_id: str) -> KnownCall | None:
        if call := self._ended.pop(call_id, None):
            self._ended_turns -= len(call.turns)
        return call

    def _forget_old(self) -> None:
        cutoff = time.time() - self._kept_s
        while self._ended:
            call_id, oldest = next(iter(self._ended.items()))
            crowded = len(self._ended) > MAX_ENDED_CALLS or self._ended_turns > MAX_ENDED_TURNS
            if not crowded and oldest.ended_at >= cutoff:
                break
            self._pop_ended(call_id)
