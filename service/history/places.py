"""Where in its call a turn is stored: at its own number, unless another turn has that.

A call that goes on from an older state, as after a kill or while Redis is away, uses some numbers
again. Each such turn is stored after the rest, and its event keeps the number that was sent.
"""

from datetime import datetime

import orjson
from sqlalchemy import Connection, bindparam, select

from angerline.service.history.tables import to_us, turns

_FROM = select(turns.c.turn, turns.c.event).where(
    turns.c.call == bindparam("key"), turns.c.turn >= bindparam("first")
)


class Places:
    """Of one call, during one batch."""

    def __init__(self, key: int, connection: Connection | None) -> None:
        self._key, self._connection = key, connection
        self._new: dict[int, str] = {}

    def of_turn(self, number: int, event: str, spare: int | None) -> int:
        """`spare` is a free place, if the turn's own is taken. One that is stored keeps its own."""
        place = number
        if spare:
            same = (at for at, stored in self._from(number, spare).items() if stored == event)
            place = next(same, spare)
        self._new[place] = event
        return place

    def of_escalation(self, number: int, time_us: int, end: int) -> int:
        """That of its turn, which is the last with that number to come before it."""
        if end <= number + 1:  # nearly always, and it needs no query
            return number
        before = []
        for place, stored in self._from(number, end).items():
            turn = orjson.loads(stored)
            turn_us = to_us(datetime.fromisoformat(turn["time"]))
            if turn["turn"] == number and turn_us <= time_us:
                before.append((turn_us, place))
        return max(before)[1] if before else number

    def _from(self, first: int, end: int) -> dict[int, str]:
        found = {place: self._new[place] for place in range(first, end) if place in self._new}
        if self._connection:
            for place, event in self._connection.execute(_FROM, {"key": self._key, "first": first}):
                found[place] = event
        return found
