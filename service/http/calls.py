"""The routes of live calls: their state, and their events."""

import asyncio
from collections.abc import AsyncIterator
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Header, Query, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from angerline.events import TurnScored, TurnSkipped
from angerline.service.bus.calls import RECENT_TURNS, CallState, KnownCall
from angerline.service.bus.log import MISSED, Subscription, format_id
from angerline.service.http.dependencies import JSON, MAY_READ, ThisWorker
from angerline.service.refusal import Refusal

KEEP_ALIVE_S = 15
CALLS_AT_ONCE = 16

router = APIRouter(dependencies=MAY_READ)


class CallWithTurns(CallState):
    turns: list[TurnScored | TurnSkipped] = Field(description=f"The last {RECENT_TURNS}.")


class CallList(BaseModel):
    last_event_id: str = Field(description="Subscribe `after` this to follow on with no gap.")
    calls: list[CallWithTurns]


@router.get("/v1/calls", response_model=CallList)
async def list_calls(
    worker: ThisWorker,
    status: Literal["active", "ended"] | None = None,
    limit: Annotated[int, Query(ge=1, le=5000)] = 1000,
) -> Response:
    """Live calls and then ended ones, each newest first."""
    calls = [call.snapshot() for call in worker.bus.calls.newest(limit, status)]
    return StreamingResponse(_call_list(format_id(worker.bus.log.head), calls), media_type=JSON)


async def _call_list(last_event_id: str, calls: list[KnownCall]) -> AsyncIterator[str]:
    """In pieces, since the whole may be many megabytes and live calls must not wait for it."""
    yield f'{{"last_event_id":"{last_event_id}","calls":['
    for start in range(0, len(calls), CALLS_AT_ONCE):
        piece = ",".join(call.to_json() for call in calls[start : start + CALLS_AT_ONCE])
        yield f",{piece}" if start else piece
        await asyncio.sleep(0)
    yield "]}"


@router.get("/v1/calls/{call_id:path}", response_model=CallWithTurns)
async def get_call(worker: ThisWorker, call_id: str) -> Response:
    """One call, while it is live and for a while after."""
    if not (call := worker.bus.calls.get(call_id)):
        raise Refusal(404, "no call with that id is live or has ended lately")
    return Response(call.to_json(), media_type=JSON)


async def _subscription(
    worker: ThisWorker,
    call_id: Annotated[list[str] | None, Query()] = None,
    types: Annotated[list[str] | None, Query(alias="type")] = None,
    after: str | None = None,
    last_event_id: Annotated[str | None, Header()] = None,
) -> AsyncIterator[Subscription]:
    worker.check_ready_for_subscriber()
    subscription = worker.bus.log.subscribe(call_id or (), types or (), last_event_id or after)
    try:
        yield subscription
    finally:
        worker.bus.log.unsubscribe(subscription)


@router.get("/v1/events", response_class=StreamingResponse)
async def events(subscription: Annotated[Subscription, Depends(_subscription)]) -> Response:
    """Server-sent events. The same path takes a WebSocket."""
    return StreamingResponse(
        _server_sent_events(subscription),
        media_type="text/event-stream",
        headers={"Cache-Control": "no-store", "X-Accel-Buffering": "no"},
    )


async def _server_sent_events(subscription: Subscription) -> AsyncIterator[str]:
    # With this, a client that is cut off before its first event can still resume.
    yield f"id: {format_id(subscription.after)}\n\n"
    while True:
        try:
            async with asyncio.timeout(KEEP_ALIVE_S):
                records = await subscription.take()
        except TimeoutError:
            yield ": keep-alive\n\n"
            continue
        if not records:
            return
        yield "".join(
            ("" if record is MISSED else f"id: {format_id(record.position)}\n")
            + f"data: {record.json}\n\n"
            for record in records
        )
