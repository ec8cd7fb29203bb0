"""Webhooks that are yet to be delivered.

A row may be taken by any worker once it is due, if it is the first of its call for its receiver.
A worker that holds a row keeps putting `due_us` off, so the rows of one that dies soon fall due.
"""

import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import msgspec
import orjson
from sqlalchemy import Connection, bindparam, exists, func, select

from angerline.service.history.tables import DAY_US, SECOND_US, now_us, outbox

logger = logging.getLogger(__name__)

RETRY_FOR_US = DAY_US
LEASE_US = 4 * SECOND_US
STALE_AT_ONCE = 200


class Delivery(msgspec.Struct, gc=False, eq=False):
    """One event for one receiver."""

    key: int
    receiver: int
    call_id: str
    started_us: int  # of its call
    created_us: int
    due_us: int  # 0 until it is first offered to the database
    tags: bytes
    body: str
    stored: bool = False


@dataclass
class Changes:
    done: Collection[int]  # keys
    held: Sequence[Delivery]  # their `due_us` has changed
    put_off: Sequence[Delivery]  # the rest of their calls need not be looked at before these
    wanted: Mapping[int, int]  # for each receiver, how many due rows to take


_COLUMNS = [column.name for column in outbox.columns]
_DELETE = outbox.delete().where(outbox.c.key.in_(bindparam("keys")))
_SET_DUE = outbox.update().where(outbox.c.key == bindparam("row")).values(due_us=bindparam("due"))
_SAME_CALL = (outbox.c.call_id == bindparam("call"), outbox.c.receiver == bindparam("to"))
_PUT_OFF = outbox.update().where(*_SAME_CALL).values(due_us=bindparam("due"))
_EARLIER = select(outbox.c.key).where(*_SAME_CALL, outbox.c.created_us < bindparam("created"))
_other = outbox.alias()
_DUE = (
    select(outbox)
    .where(outbox.c.receiver == bindparam("to"), outbox.c.due_us <= bindparam("now"))
    .where(
        ~exists().where(
            _other.c.call_id == outbox.c.call_id,
            _other.c.receiver == outbox.c.receiver,
            _other.c.created_us < outbox.c.created_us,
        )
    )
    .order_by(outbox.c.due_us)
    .limit(bindparam("most"))
    .with_for_update(skip_locked=True, of=outbox)
)


def exchange(connection: Connection, changes: Changes) -> list[Delivery]:
    """Write a worker's changes, and take due rows for it."""
    new = [each for each in changes.held if not each.stored]
    # The new ones too, in case a write that seemed to fail did not.
    if keys := [*changes.done, *(each.key for each in new)]:
        connection.execute(_DELETE, {"keys": keys})
    if new:
        rows = [{name: getattr(each, name) for name in _COLUMNS} for each in new]
        connection.execute(outbox.insert(), rows)
    if changes.put_off:
        calls = [{"call": d.call_id, "to": d.receiver, "due": d.due_us} for d in changes.put_off]
        connection.execute(_PUT_OFF, calls)
    _set_due(connection, [each for each in changes.held if each.stored])

    now, taken = now_us(), []
    for receiver, most in changes.wanted.items():
        for row in connection.execute(_DUE, {"to": receiver, "now": now, "most": most}).mappings():
            taken.append(Delivery(**{**row, "due_us": now + LEASE_US}, stored=True))
    _set_due(connection, taken)
    return taken


def earlier_keys(connection: Connection, delivery: Delivery) -> set[int]:
    """Of the rows that must be delivered before this one."""
    place = {"call": delivery.call_id, "to": delivery.receiver, "created": delivery.created_us}
    return set(connection.scalars(_EARLIER, place))


def count_waiting(connection: Connection, receivers: Collection[int]) -> dict[int, int]:
    query = select(outbox.c.receiver, func.count()).where(outbox.c.receiver.in_(receivers))
    return {row[0]: row[1] for row in connection.execute(query.group_by(outbox.c.receiver))}


def drop_stale(connection: Connection) -> int:
    """Give up on rows that no worker has taken for a day, as when their URL is no longer set."""
    stale = select(outbox.c.key, outbox.c.body).where(outbox.c.due_us < now_us() - RETRY_FOR_US)
    rows = connection.execute(stale.limit(STALE_AT_ONCE).with_for_update(skip_locked=True)).all()
    for row in rows:
        log_given_up(row.body, "no node has sent to its URL for a day")
    connection.execute(_DELETE, {"keys": [row.key for row in rows]})
    return len(rows)


def log_given_up(body: str, cause: str, **details: str) -> None:
    event = orjson.loads(body)
    ids = {"event": event.get("id"), "call_id": event["call_id"], "type": event["type"]}
    logger.warning("webhook not delivered", extra={**details, **ids, "cause": cause})


def _set_due(connection: Connection, deliveries: Sequence[Delivery]) -> None:
    if deliveries:
        connection.execute(_SET_DUE, [{"row": each.key, "due": each.due_us} for each in deliveries])
