"""Erasure and expiry. Each step is short, so that new events can be written in between."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Select, exists, select

from angerline.service.history import clips, tables, tags
from angerline.service.history.database import holds
from angerline.service.history.selection import Selection
from angerline.service.history.tables import DAY_US, calls, erasures, now_us, outbox, prompts

CALLS_AT_ONCE = 25  # a few milliseconds of SQLite, which may share its core with live calls
PROMPTS_AT_ONCE = 10_000
ERASURES_KEPT_US = 2 * DAY_US  # longer than a call runs, or a write waits


@dataclass(frozen=True)
class Target:
    """The calls with one id, or with one value of a parameter, that were there at a moment."""

    call_id: str | None
    parameter: tuple[str, str] | None
    erased_us: int

    @property
    def tag(self) -> int:
        if self.parameter:
            return tags.of_parameter(*self.parameter)
        return tags.of_id(self.call_id or "")

    @property
    def selection(self) -> Selection:
        if self.parameter:
            name, value = self.parameter
            return Selection(parameters={name: [value]})
        return Selection(call_id=self.call_id or "")


def begin_erasure(connection: Connection, target: Target) -> None:
    """Bar the calls from being written again, and drop their webhooks."""
    mark = {"tag": target.tag, "erased_us": target.erased_us}
    if not connection.execute(select(erasures).filter_by(**mark)).first():
        connection.execute(erasures.insert(), mark)
    theirs = holds(connection, outbox.c.tags, tags.pack([target.tag]))
    older = outbox.c.started_us <= target.erased_us
    connection.execute(outbox.delete().where(theirs, older))


def erase_some(connection: Connection, target: Target) -> int:
    """Returns how many calls it deleted. Repeat it until that is 0."""
    keys = target.selection.newest_first(connection, calls.c.key)
    return _delete_some(connection, keys.where(calls.c.kept_from_us <= target.erased_us))


def expire_some(connection: Connection, keep_days: float) -> int:
    """Returns how many calls it deleted. Repeat it until that is 0."""
    expired = calls.c.kept_from_us < now_us() - round(keep_days * DAY_US)
    keys = select(calls.c.key).where(expired).order_by(calls.c.kept_from_us)
    return _delete_some(connection, keys)


def tidy(connection: Connection) -> None:
    """Forget old erasures, and the names of prompts that no call has any more."""
    connection.execute(erasures.delete().where(erasures.c.erased_us < now_us() - ERASURES_KEPT_US))
    unused = ~exists().where(tables.tags.c.tag == prompts.c.tag)
    candidates = select(prompts.c.number).where(unused).limit(PROMPTS_AT_ONCE)
    if numbers := connection.scalars(candidates.with_for_update(skip_locked=True)).all():
        # Asked again, since another node may have used one just before it was locked.
        connection.execute(prompts.delete().where(prompts.c.number.in_(numbers), unused))


def _delete_some(connection: Connection, keys: Select[Any]) -> int:
    found = connection.scalars(keys.limit(CALLS_AT_ONCE)).all()
    if found:
        clips.lock(connection)
        connection.execute(calls.delete().where(calls.c.key.in_(found)))
    return len(found)
