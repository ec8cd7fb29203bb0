"""Which prompts anger callers, and how anger goes by day and by week.

Both read the calls a piece at a time, and leave the work on each piece to the database and numpy.
Those run without Python's lock, so live calls do not wait for a report.
"""

from collections.abc import Iterator
from datetime import date, datetime, time, timedelta, tzinfo
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field
from sqlalchemy import Connection, bindparam, case, func, select

from angerline.service.history import tally
from angerline.service.history.database import joined
from angerline.service.history.selection import Selection
from angerline.service.history.tables import RANDOM_BITS, calls, first_key, from_us, prompts, to_us

CALLS_AT_ONCE = 10_000
ENOUGH_TURNS = 10
Z_95 = 1.96

Counts = NDArray[np.int64]
Period = Literal["day", "week"]


class Anger(BaseModel):
    turns: int = Field(description="Scored turns.")
    turns_angry: int
    share_angry: float | None
    share_low: float | None = Field(description="The low end of the share's 95% interval.")
    share_high: float | None
    escalations: int


class PromptRow(Anger):
    prompt: str | None
    rank: int | None = Field(description=f"Only for a prompt with {ENOUGH_TURNS} turns or more.")
    calls_ended: int


class PromptReport(BaseModel):
    prompts: list[PromptRow] = []
    without_prompt: PromptRow | None = Field(default=None, description="Where none was named.")


class PeriodRow(Anger):
    date: date
    since: datetime
    until: datetime
    calls: int
    calls_escalated: int


class Trend(BaseModel):
    periods: list[PeriodRow] = Field(default=[], description="Those with calls, oldest first.")


def rank_prompts(connection: Connection, selection: Selection, limit: int) -> PromptReport:
    """By the low end of the interval, so that a prompt rises on evidence and not on luck."""
    numbers, counts = _count_by_prompt(connection, selection)
    turns, angry, escalations, ended = counts
    # Three angry turns out of three have a low end of 44%, so the interval alone is not enough.
    enough = turns >= ENOUGH_TURNS
    evidence = np.where(enough, _wilson(angry, np.maximum(turns, 1))[0], angry)
    order = np.lexsort((-turns, -evidence, ~enough))
    order = order[numbers[order] != tally.NO_PROMPT][:limit]
    named = select(prompts.c.number, prompts.c.name)
    rows = connection.execute(named.where(prompts.c.number.in_(numbers[order].tolist())))
    names = {number: name for number, name in rows}  # noqa: C416, since `rows` has `keys`

    def row(at: int, rank: int | None) -> PromptRow:
        anger = _anger(int(turns[at]), int(angry[at]), int(escalations[at]))
        prompt = names.get(numbers[at])
        return PromptRow(**vars(anger), prompt=prompt, rank=rank, calls_ended=int(ended[at]))

    return PromptReport(
        prompts=[row(at, rank if enough[at] else None) for rank, at in enumerate(order, start=1)],
        without_prompt=row(0, None) if tally.NO_PROMPT in numbers[:1] else None,
    )


def trend(connection: Connection, selection: Selection, by: Period, zone: tzinfo) -> Trend:
    """A call counts in the period in which it started. Weeks start on Monday."""
    within = (calls.c.key >= bindparam("start"), calls.c.key < bindparam("stop"))
    next_call = select(func.min(calls.c.key)).where(*within)
    totals = select(
        func.count(),
        func.count(case((calls.c.escalations > 0, 1))),
        *(func.sum(calls.c[name]) for name in ("turns_scored", "turns_angry", "escalations")),
    ).where(*within, *selection.conditions(connection))

    periods = []
    start, end = selection.keys.start, selection.keys.stop
    while (key := connection.scalar(next_call, {"start": start, "stop": end})) is not None:
        day = from_us((key >> RANDOM_BITS) * 1000).astimezone(zone).date()
        first = day - timedelta(days=day.weekday() if by == "week" else 0)
        following = first + timedelta(days=7 if by == "week" else 1)
        since, until = (datetime.combine(each, time(), zone) for each in (first, following))
        if first_key(to_us(until)) <= key:  # the clocks went back across midnight
            until = until.replace(fold=1)
        start = max(min(first_key(to_us(until)), end), key + 1)
        count, escalated, *sums = connection.execute(totals, {"start": key, "stop": start}).one()
        if count:
            place = {"date": first, "since": since, "until": until}
            anger = vars(_anger(*sums))
            periods.append(PeriodRow(**anger, **place, calls=count, calls_escalated=escalated))
    return Trend(periods=periods)


def _count_by_prompt(connection: Connection, selection: Selection) -> tuple[Counts, Counts]:
    """Prompts' numbers in order, and rows of their turns, angry turns, escalations and ends."""
    pieces = [np.unique(codes, return_counts=True) for codes in _tallies(connection, selection)]
    codes, times = np.concatenate([np.zeros((2, 0), np.int64), *pieces], axis=1)
    codes, times = codes[codes != 0], times[codes != 0]
    numbers, places = np.unique(codes >> tally.FLAG_BITS, return_inverse=True)
    flags = (tally.SCORED, tally.ANGRY, tally.ESCALATED, tally.ENDED)
    counts = [np.bincount(places, times * (codes & flag > 0)) for flag in flags]
    return numbers, np.array(counts, np.int64)


def _tallies(connection: Connection, selection: Selection) -> Iterator[NDArray[np.uint32]]:
    piece = (
        select(calls.c.key, calls.c.tally)
        .where(calls.c.key >= bindparam("start"), calls.c.key < selection.keys.stop)
        .where(*selection.conditions(connection))
        .order_by(calls.c.key)
        .limit(CALLS_AT_ONCE)
        .subquery()
    )
    query = select(func.count(), func.max(piece.c.key), joined(connection, piece.c.tally))
    count, last = CALLS_AT_ONCE, selection.keys.start - 1
    while count == CALLS_AT_ONCE:
        count, last, packed = connection.execute(query, {"start": last + 1}).one()
        yield np.frombuffer(packed or b"", tally.DTYPE).astype(np.uint32)


def _anger(turns: int, angry: int, escalations: int) -> Anger:
    share = low = high = None
    if turns:
        low, high = (round(float(end), 4) for end in _wilson(angry, turns))
        share = round(angry / turns, 4)
    return Anger(
        turns=turns,
        turns_angry=angry,
        share_angry=share,
        share_low=low,
        share_high=high,
        escalations=escalations,
    )


def _wilson(angry: Counts | int, turns: Counts | int) -> tuple[NDArray[np.float64], ...]:
    """Wilson's score interval, which holds for few turns and for shares near 0."""
    centre = angry + Z_95**2 / 2
    spread = Z_95 * np.sqrt(angry * (turns - angry) / turns + Z_95**2 / 4)
    return tuple(np.clip((centre + side * spread) / (turns + Z_95**2), 0, 1) for side in (-1, 1))
