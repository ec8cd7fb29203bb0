"""Handing turns to raters, and taking their answers.

Turns go out in order of priority, so those that have been rated are at any time a sample with known
chances. A row of `labels` with no label yet is a turn that is with that rater.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any, Literal

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Connection, Row, case, exists, func, select

from angerline.models.corpus.labels import GRADES, merge_votes
from angerline.service.history.clips import UNRATED, lock
from angerline.service.history.tables import SECOND_US, clips, labels, now_us
from angerline.service.refusal import Refusal

Label = Literal["not angry", "not sure", "slightly angry", "clear anger", "clear rage", "garbage"]

AT_ONCE = 3  # so that the page has the next turns' audio before it needs them
HELD_US = 120 * SECOND_US  # after which a turn with no answer may go to someone else
MOST_RATERS = 3

ANSWERED = labels.c.label.is_not(None)
# A turn that thinning spared only for a supervisor's mark is no longer part of the sample.
_SAMPLED = ~UNRATED | (clips.c.priority < clips.c.cutoff)


class Batch(BaseModel):
    turns: list[str] = Field(default=[], description="The ids of the rater's next turns, in order.")
    done: int = Field(default=0, description="How many turns this rater has labelled.")
    left: int = Field(default=0, description="How many still want a label that this one may give.")


def next_turns(connection: Connection, rater: str) -> Batch:
    """The turns that the rater already holds come first, so asking twice changes nothing."""
    lock(connection)
    now, own = now_us(), labels.c.rater == rater
    of_clip = labels.c.clip == clips.c.id
    open_to_rater = (clips.c.wanted > 0) & _SAMPLED & ~exists().where(of_clip, own, ANSWERED)
    held = ~ANSWERED & (labels.c.time_us > now - HELD_US)
    with_others = select(func.count()).where(of_clip, ~own, held).scalar_subquery()
    free = select(clips.c.id).where(open_to_rater, clips.c.wanted > with_others)
    in_order = free.order_by(clips.c.priority).limit(AT_ONCE)
    holding = clips.c.id.in_(select(labels.c.clip).where(own, ~ANSWERED))
    ids = [*connection.scalars(in_order.where(holding))]
    new = [*connection.scalars(in_order.where(~holding).limit(AT_ONCE - len(ids)))]

    connection.execute(labels.update().where(own, labels.c.clip.in_(ids)).values(time_us=now))
    for clip in new:
        connection.execute(labels.insert().values(clip=clip, rater=rater, time_us=now))
    return Batch(
        turns=ids + new,
        done=connection.execute(select(func.count()).where(own, ANSWERED)).scalar_one(),
        left=connection.execute(select(func.count(clips.c.id)).where(open_to_rater)).scalar_one(),
    )


def answer(connection: Connection, clip_id: str, rater: str, label: Label | None) -> None:
    """Give, change or, with None, take back a rater's label."""
    lock(connection)
    clip = connection.execute(clips.select().filter_by(id=clip_id)).first()
    if not clip:
        raise gone()
    of_clip = labels.c.clip == clip_id
    change = labels.update().where(of_clip, labels.c.rater == rater)
    # Turns that people pick for themselves would bias the estimates.
    if not connection.execute(change.values(label=label, time_us=now_us())).rowcount:
        raise Refusal(409, "that turn was not handed to this rater; ask /v1/review/next for one")

    given = connection.scalars(select(labels.c.label).where(of_clip, ANSWERED)).all()
    this_clip = clips.update().filter_by(id=clip_id)
    connection.execute(this_clip.values(wanted=_wanted(given, clip.twice)))
    if not given:
        connection.execute(this_clip.values(reach=0.0))
    elif not clip.reach:
        _extend_reach(connection, clip)


def gone() -> Refusal:
    return Refusal(404, "that turn is no longer kept: it was erased, expired or made room")


@cache
def is_undecided(*given: str) -> bool:
    return merge_votes([GRADES[label] for label in given], "majority") == "undecided"


def _wanted(given: Sequence[str], twice: bool) -> int:
    """How many more raters should hear the turn."""
    if missing := max(1 + twice - len(given), 0):
        return missing
    return int(len(given) < MOST_RATERS and is_undecided(*given))


def _extend_reach(connection: Connection, clip: Row[Any]) -> None:
    """Every turn that is here now would have been rated, had it come before the next in line."""
    later = select(func.min(clips.c.priority)).where(clips.c.priority > clip.priority)
    next_in_line = connection.scalar(later.where(UNRATED, _SAMPLED)) or 1.0
    reach: ColumnElement[float] = case(
        (clips.c.cutoff < next_in_line, clips.c.cutoff), else_=next_in_line
    )
    rated = ~UNRATED | (clips.c.id == clip.id)
    connection.execute(clips.update().where(rated, clips.c.reach < reach).values(reach=reach))
