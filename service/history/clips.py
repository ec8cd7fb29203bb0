"""Storing the sampled turns' audio, within a size. `models/sampling.py` explains priorities."""

import random
import secrets
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Select, func, select

from angerline.clips import SampledTurn
from angerline.events import Event, TurnEvent, TurnScored
from angerline.service.history.bulk import Row
from angerline.service.history.tables import calls, clips

MEGABYTE = 1_000_000
RATED_TWICE = 0.2  # the share of turns that go to two raters, to measure their agreement
THINNED_TO = 0.9  # of the limit, so that thinning is seldom needed
SAME_START_S = 0.5
_LOCK = 0x636C6970  # any number that all nodes agree on

UNRATED = clips.c.reach == 0


def lock(connection: Connection) -> None:
    """Thinning, rating and removal each change many rows, so nodes take turns."""
    if connection.dialect.name == "postgresql":
        connection.execute(func.pg_advisory_xact_lock(_LOCK).select())


def row_of(event: TurnScored) -> Row | None:
    """The columns of `clips` and of `clip_audio`, if the turn was sampled."""
    if type(event) is not SampledTurn or not (clip := event.clip):
        return None
    twice = random.random() < RATED_TWICE
    return {
        "id": secrets.token_hex(8),
        "turn": event.turn,
        "start_s": event.start_s,
        "model": event.model,
        "score": event.score,
        "baseline_shift": event.contributions.get("baseline", 0.0),
        "alarm": event.angry,
        "keep_chance": clip.keep_chance,
        "priority": clip.priority,
        "cutoff": clip.cutoff,
        "reach": 0.0,
        "twice": twice,
        "wanted": 1 + twice,
        "size": len(clip.mulaw),
        "mulaw": clip.mulaw,
    }


def thin(connection: Connection, megabytes: float) -> float:
    """Keep the audio within its size, and return the cutoff under which new turns have room.

    The highest priorities go, and those that stay note the cutoff, so that their chance of being
    there is still known. A turn that someone has labelled or marked is never dropped.
    """
    lock(connection)
    most = megabytes * MEGABYTE
    totals = func.coalesce(func.sum(clips.c.size), 0), func.avg(clips.c.priority)
    used, mean_priority = connection.execute(select(*totals)).one()
    if used > most:
        _drop(connection, used - most * THINNED_TO)
    # Priorities lie evenly under the cutoff, and the size is in proportion to it.
    return min(2 * mean_priority * most / used, 1.0) if used else 1.0


def _drop(connection: Connection, excess: float) -> None:
    spare = UNRATED & clips.c.marked_angry.is_(None)
    last_first = select(clips.c.priority, clips.c.size).where(spare)
    cutoff = 1.0
    for priority, size in connection.execute(last_first.order_by(clips.c.priority.desc())).all():
        cutoff, excess = priority, excess - size
        if excess <= 0:
            break
    connection.execute(clips.delete().where(spare, clips.c.priority >= cutoff))
    connection.execute(clips.update().where(clips.c.cutoff > cutoff).values(cutoff=cutoff))


def set_aside(connection: Connection, earlier: Select[Any], events: Sequence[Event]) -> list[str]:
    """Save a call's clips, and so their labels, from going with it when `events` replace it.

    Returns their ids. None are saved if they are of other turns than these, as when the other
    channel was scored before.
    """
    kept = connection.execute(select(clips).where(clips.c.call.in_(earlier))).all()
    starts = {event.turn: event.start_s for event in events if isinstance(event, TurnEvent)}
    if not all(abs(starts.get(clip.turn, -1) - clip.start_s) < SAME_START_S for clip in kept):
        return []
    ids = [clip.id for clip in kept]
    connection.execute(clips.update().where(clips.c.id.in_(ids)).values(call=None))
    return ids


def put_back(connection: Connection, ids: list[str], call_id: str, started_us: int) -> None:
    """In place of the new call's own sample, since a second draw would double its chances."""
    call = calls.select().filter_by(call_id=call_id, started_us=started_us)
    key = connection.execute(call).one().key
    connection.execute(clips.delete().where(clips.c.call == key))
    connection.execute(clips.update().where(clips.c.id.in_(ids)).values(call=key))
