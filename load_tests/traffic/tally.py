"""Counting the events that were lost, doubled or out of order."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

Key = tuple[str, int]  # an event's type and its turn, which name it within its call


class Heard(NamedTuple):
    call_id: str
    key: Key
    at: float

    @classmethod
    def of(cls, event: Mapping[str, Any], at: float) -> Self:
        return cls(event.get("call_id", ""), (event["type"], event.get("turn", 0)), at)


@dataclass(frozen=True)
class Tally:
    expected: int
    lost: int
    doubled: int
    out_of_order: int
    unexpected: int

    @property
    def is_clean(self) -> bool:
        return not (self.lost or self.doubled or self.out_of_order or self.unexpected)


def tally(expected: Mapping[str, Sequence[Key]], heard: Iterable[Heard]) -> Tally:
    """Compare what one receiver heard with each call's events, in their right order."""
    places = {
        (call_id, key): place
        for call_id, keys in expected.items()
        for place, key in enumerate(keys)
    }
    counts = Counter((event.call_id, event.key) for event in heard)
    known = [event for event in counts if event in places]  # in the order of first arrival
    furthest: dict[str, int] = defaultdict(int)
    out_of_order = 0
    for call_id, key in known:
        out_of_order += places[call_id, key] < furthest[call_id]
        furthest[call_id] = max(furthest[call_id], places[call_id, key])
    return Tally(
        expected=len(places),
        lost=len(places) - len(known),
        doubled=counts.total() - len(counts),
        out_of_order=out_of_order,
        unexpected=len(counts) - len(known),
    )
