"""Stored calls: in pages, and one at a time with all of its turns."""

import json
import math
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field
from sqlalchemy import Connection, Row, Table, select

from angerline.events import CallCalmed, CallEscalated, CallSummary, TurnScored, TurnSkipped
from angerline.service.history import tables, tally
from angerline.service.history.selection import Selection
from angerline.service.history.tables import SECOND_US, calls, from_us, now_us, origins, to_us
from angerline.text import printable


class StoredCall(BaseModel):
    call_id: str
    started_at: datetime = Field(description="With `call_id`, it names one call.")
    platform: str
    parameters: dict[str, str]
    status: Literal["open", "ended"] = Field(description="A call is `open` while it runs.")
    reason: str | None = Field(description="Why it ended.")
    escalated: bool = Field(description="Whether it escalated at any time.")
    summary: CallSummary


class WholeCall(StoredCall):
    turns: list[TurnScored | TurnSkipped]
    escalations: list[CallEscalated | CallCalmed]


class CallPage(BaseModel):
    calls: list[StoredCall] = []
    next: str | None = Field(default=None, description="The `cursor` of the next page, if any.")


def page_of_calls(
    connection: Connection,
    selection: Selection,
    limit: int,
    cursor: int | None = None,
    max_call_s: float = math.inf,
) -> CallPage:
    page = selection.newest_first(connection, calls, before=cursor).limit(limit + 1).subquery()
    query = select(page, origins).join_from(page, origins, page.c.key == origins.c.call)
    rows = sorted(connection.execute(query), key=lambda row: row.key, reverse=True)
    return CallPage(
        calls=[_stored_call(row, max_call_s) for row in rows[:limit]],
        next=str(rows[limit - 1].key) if len(rows) > limit else None,
    )


def whole_call(
    connection: Connection, call_id: str, started_at: datetime | None, max_call_s: float = math.inf
) -> str | None:
    """A `WholeCall` as JSON: the latest with this id, unless its start is given."""
    query = select(calls, origins).join(origins).where(calls.c.call_id == printable(call_id))
    if started_at:
        query = query.where(calls.c.started_us == to_us(started_at))
    if not (row := connection.execute(query.order_by(calls.c.started_us.desc()).limit(1)).first()):
        return None

    def events(table: Table) -> str:
        """They are passed on unparsed, since a long call has thousands."""
        query = select(table.c.event).where(table.c.call == row.key).order_by(table.c.turn)
        return f'"{table.name}":[{",".join(connection.scalars(query))}]'

    call = _stored_call(row, max_call_s).model_dump_json()
    return f"{call[:-1]},{events(tables.turns)},{events(tables.escalations)}}}"


def _stored_call(row: Row[Any], max_call_s: float) -> StoredCall:
    # A node that dies for good, with no other to notice, never writes its calls' ends.
    is_lost = now_us() - row.updated_us > max_call_s * SECOND_US
    reason = "node_lost" if row.reason is None and is_lost else row.reason
    return StoredCall(
        call_id=row.call_id,
        started_at=from_us(row.started_us),
        platform=row.platform,
        parameters=json.loads(row.parameters),
        status="open" if reason is None else "ended",
        reason=reason,
        escalated=row.escalations > 0,
        summary=CallSummary(
            duration_s=row.duration_s,
            turns_scored=row.turns_scored,
            turns_skipped=tally.count(tally.unpack(row.tally), tally.SKIPPED),
            turns_angry=row.turns_angry,
            peak_probability=row.peak_probability,
            escalated=row.escalations > 0,
        ),
    )
