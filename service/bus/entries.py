"""What travels on a bus: the events of calls, and what workers ask of each other."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple, TypedDict


class Entry(NamedTuple):
    """An event before it has an id, or a message between workers."""

    type: str
    body: str = ""  # JSON
    call_id: str = ""
    key: str = ""  # names the call through all its reconnects, whereas its id may be used again
    owner: str = ""  # names the stream that the call is on: "<worker>:<token>"
    state: str = ""  # of the call, after the event
    memory: str = ""  # what another stream needs to go on scoring the call
    first_tried: str = ""  # an id just before the first try, if it is sent again


STATE = "state"  # the type of an entry that has a call's state and no event


def worker_of(owner: str) -> str:
    return owner.partition(":")[0]


class Change(TypedDict, total=False):
    """What a dialogue manager may set during a call, as fields of the call's state."""

    prompt: str | None
    paused: bool


@dataclass(frozen=True)
class Erasure:
    """A request to forget the calls that have an id, or a parameter with a value."""

    call_id: str | None = None
    parameter: tuple[str, str] | None = None
    time: datetime = field(default_factory=lambda: datetime.now(UTC))

    def covers(self, call_id: str, parameters: Mapping[str, str]) -> bool:
        if self.parameter:
            name, value = self.parameter
            return parameters.get(name) == value
        return call_id == self.call_id
