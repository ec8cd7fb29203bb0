"""Which calls a page, a report or an erasure is about."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, func, or_, select

from angerline.service.history import tables, tags
from angerline.service.history.database import holds
from angerline.service.history.tables import calls, first_key, to_us

RARE = 1000  # calls with a tag, beyond which it is not worth counting
_NAME_AND_VALUE = re.compile(r"(?:parameter\.)?([^=:]+)[=:](.+)")

Condition = ColumnElement[bool]


@dataclass(frozen=True)
class Selection:
    """A call must pass every filter that is set."""

    since: datetime | None = None
    until: datetime | None = None
    call_id: str | None = None
    platform: str | None = None
    parameters: Mapping[str, Collection[str]] = field(default_factory=dict)  # any value will do
    prompt: str | None = None
    angry: bool | None = None  # with `prompt`, in answer to that prompt
    escalated: bool | None = None
    search: str | None = None

    @property
    def keys(self) -> range:
        return range(
            first_key(to_us(self.since)) if self.since else 1 - 2**63,
            first_key(to_us(self.until)) if self.until else 2**63 - 1,
        )

    def conditions(self, connection: Connection) -> list[Condition]:
        """All filters but the time range, as tests of a row in `calls`."""
        return self._resolve(connection)[0]

    def newest_first(
        self, connection: Connection, *columns: Any, before: int | None = None
    ) -> Select[Any]:
        """Columns of the selected calls, found through the index of their rarest tag."""
        conditions, indexed = self._resolve(connection)
        query, key = select(*columns).where(*conditions), calls.c.key
        if indexed:
            key = tables.tags.c.call
            rarest = min(indexed, key=lambda tag: _count(connection, tag))
            query = query.join_from(tables.tags, calls).where(tables.tags.c.tag == rarest)
        stop = self.keys.stop if before is None else min(before, self.keys.stop)
        return query.where(key >= self.keys.start, key < stop).order_by(key.desc())

    def _resolve(self, connection: Connection) -> tuple[list[Condition], list[int]]:
        """The conditions, and indexed tags that every call that meets them has."""
        conditions, indexed = [], []

        def has(tag: int) -> Condition:
            return holds(connection, calls.c.tags, tags.pack([tag]))

        def require(tag: int, text: str | None = None) -> None:
            conditions.append(has(tag))
            indexed.append(tag if text is None else tags.of_text(text))

        if self.call_id is not None:
            require(tags.of_id(self.call_id), self.call_id)
        for name, values in self.parameters.items():
            conditions.append(or_(*(has(tags.of_parameter(name, value)) for value in values)))
            if len(values) == 1:
                indexed += map(tags.of_text, values)
        if self.search:
            # An id may itself hold `=` or `:`, so the text as a whole is tried first.
            whole, pair = tags.of_text(self.search), _NAME_AND_VALUE.fullmatch(self.search.strip())
            if pair and not _count(connection, whole):
                require(tags.of_parameter(pair[1].strip(), pair[2].strip()), pair[2])
            else:
                require(whole)
        anger = tags.ANGRY if self.prompt is None else tags.of_prompt(self.prompt, angry=True)
        for tag, wanted in ((tags.ESCALATED, self.escalated), (anger, self.angry)):
            if wanted:
                require(tag)
            elif wanted is not None:
                conditions.append(~has(tag))
        if self.prompt is not None:
            require(tags.of_prompt(self.prompt))
        if self.platform is not None:
            require(tags.of_platform(self.platform))
        return conditions, indexed


def _count(connection: Connection, tag: int) -> int:
    index = tables.tags.c
    some = select(index.call).where(index.tag == tag).order_by(index.call).limit(RARE).subquery()
    return connection.execute(select(func.count()).select_from(some)).scalar_one()
