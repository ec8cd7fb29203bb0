"""Choosing calls and events by the query of a URL."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Self

from angerline.errors import InputError
from angerline.events import EVENT_TYPES

PREFIX = "parameter."
Query = Collection[tuple[str, str]]


class ParameterFilter(dict[str, set[str]]):
    """For each parameter that a call must have, the values that will do."""

    @classmethod
    def read(cls, query: Query, others: Collection[str]) -> Self:
        """`others` are the route's own names. To ignore an unknown one would return every call."""
        wanted = cls()
        for name, value in query:
            if name.startswith(PREFIX) and name != PREFIX:
                wanted.setdefault(name.removeprefix(PREFIX), set()).add(value)
            elif name not in others:
                known = ", ".join([*others, f"{PREFIX}NAME"])
                raise InputError(f"{name[:40]!r} is not a filter; this route takes {known}")
        return wanted

    def passes(self, parameters: Mapping[str, str]) -> bool:
        return all(parameters.get(name) in values for name, values in self.items())


@dataclass(frozen=True, slots=True)
class EventFilter:
    """An empty field lets everything pass."""

    call_ids: Collection[str] = ()
    types: Collection[str] = ()
    parameters: ParameterFilter = field(default_factory=ParameterFilter)

    @classmethod
    def read(cls, query: Query) -> Self:
        parameters = ParameterFilter.read(query, ("call_id", "type", "after", "heartbeat_s"))
        call_ids = set(_values(query, "call_id"))
        types = {name for listed in _values(query, "type") for name in listed.split(",")}
        if not types <= set(EVENT_TYPES):
            raise InputError(f"`type` must be among {', '.join(EVENT_TYPES)}")
        if "" in call_ids:
            raise InputError("`call_id` is empty; leave it out to follow every call")
        return cls(call_ids, types, parameters)


def heartbeat_in(query: Query) -> int | None:
    """The seconds without an event after which a subscriber wants a sign of life."""
    for text in _values(query, "heartbeat_s"):
        if text not in map(str, range(1, 61)):
            raise InputError("`heartbeat_s` must be a whole number from 1 to 60")
        return int(text)
    return None


def _values(query: Query, wanted: str) -> Iterable[str]:
    return (value for name, value in query if name == wanted)
