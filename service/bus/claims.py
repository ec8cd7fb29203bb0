"""The calls that this worker is scoring, on which it alone has the last word."""

from collections import deque
from dataclasses import dataclass, field
from typing import Protocol

from angerline.call_state import CallState
from angerline.events import CallStarted, Event
from angerline.service.bus.entries import STATE, Change, Entry


class Stream(Protocol):
    """What a bus may ask of the connection that a call is on."""

    async def change(self, change: Change) -> bool:
        """Put a change in force after the audio sent so far. False if the call ended first."""

    def refuse_as_duplicate(self) -> None: ...

    def drop_if_silent(self) -> bool:
        """End the call as disconnected if its peer seems to have gone, and say whether it did."""


@dataclass(slots=True, eq=False)
class Claim:
    stream: Stream
    key: str
    owner: str
    state: CallState
    memory: str = ""
    published: bool = True  # not once it is erased, or has lost its id to another stream
    recorded: bool = True  # whether the worker is told of its events

    # Only Redis can turn a claim down, after the event.
    unread: deque[Entry] = field(default_factory=deque)  # entries not yet seen to be accepted
    accepted: bool = False
    first_tried: str = ""  # an id just before its start was first turned down
    blind: bool = False  # made with no way to know whether the id was free

    def entry(self, event: Event | None = None) -> Entry:
        kind, body = (event.type, event.to_json()) if event else (STATE, "")
        state = self.state.model_dump_json()
        return Entry(kind, body, self.state.call_id, self.key, self.owner, state, self.memory)


def resume(state: CallState, started: CallStarted) -> CallState:
    """The state in which an interrupted call goes on. `started` is marked to match."""
    started.parameters = state.parameters | started.parameters
    started.resumed, started.escalated = True, state.escalated
    going_on = {"status": "active", "reason": None, "on_hold": False}
    return state.model_copy(update=going_on | {"parameters": started.parameters}, deep=True)
