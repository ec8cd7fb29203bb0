"""The routes of live calls: their state, their events, and what may be set during them."""

import asyncio
from collections.abc import AsyncIterator
from itertools import islice
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Header, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from angerline.call_state import CallList, CallWithTurns
from angerline.service.adapters.messages import parse_object
from angerline.service.adapters.native import MAX_PROMPT_CHARS, prompt_in
from angerline.service.bus.calls import MAX_TURNS, RECENT_TURNS, with_turns
from angerline.service.bus.filters import EventFilter, ParameterFilter, heartbeat_in
from angerline.service.bus.log import HEARTBEAT, ORIGIN, Subscription, format_id
from angerline.service.http.dependencies import (
    JSON,
    MAY_READ,
    MAY_STREAM,
    ThisWorker,
    body_in_openapi,
    small_body,
)
from angerline.service.refusal import Refusal

KEEP_ALIVE_S = 15
CALLS_AT_ONCE = 16

router = APIRouter()


@router.get("/v1/calls", response_model=CallList, dependencies=MAY_READ)
async def list_calls(
    worker: ThisWorker,
    request: Request,
    status: Literal["active", "ended"] | None = None,
    escalated: bool | None = None,
    ever_escalated: bool | None = None,
    limit: Annotated[int, Query(ge=1, le=5000)] = 1000,
) -> Response:
    """Live calls and then ended ones, each newest first. `parameter.NAME=VALUE` is a filter too."""
    bus, query = worker.bus, request.query_params.multi_items()
    wanted = ParameterFilter.read(query, ("status", "escalated", "ever_escalated", "limit"))
    if not bus.caught_up:
        raise Refusal(503, "this node has not yet read the calls in Redis; try again")
    chosen = (
        (call.state, call.last_turns(RECENT_TURNS))
        for call_id, call in bus.calls.newest(status)
        if escalated in (None, call.escalated)
        and ever_escalated in (None, call.ever_escalated)
        and (not wanted or wanted.passes(call.parameters))
        and (call_id not in bus.calls.live or bus.vouches_for(call))
    )
    pieces = _call_list(format_id(bus.log.head), list(islice(chosen, limit)))
    return StreamingResponse(pieces, media_type=JSON)


async def _call_list(last_event_id: str, calls: list[tuple[str, list[str]]]) -> AsyncIterator[str]:
    """In pieces, since the whole may be many megabytes and live calls must not wait for it."""
    yield f'{{"last_event_id":"{last_event_id}","calls":['
    for start in range(0, len(calls), CALLS_AT_ONCE):
        piece = ",".join(with_turns(*call) for call in calls[start : start + CALLS_AT_ONCE])
        yield f",{piece}" if start else piece
        await asyncio.sleep(0)
    yield "]}"


@router.get("/v1/calls/{call_id:path}", response_model=CallWithTurns, dependencies=MAY_READ)
async def get_call(
    worker: ThisWorker, call_id: str, turns: Literal["recent", "all"] = "recent"
) -> Response:
    """One call, while it is live and for a while after."""
    call = worker.bus.find(call_id)
    last_turns = call.last_turns(MAX_TURNS if turns == "all" else RECENT_TURNS)
    return Response(with_turns(call.state, last_turns), media_type=JSON)


class Context(BaseModel):
    prompt: str | None = Field(max_length=MAX_PROMPT_CHARS)


_CONTROL: dict[str, Any] = {"status_code": 204, "dependencies": MAY_STREAM}


@router.post("/v1/calls/{call_id:path}/context", openapi_extra=body_in_openapi(Context), **_CONTROL)
async def set_context(worker: ThisWorker, request: Request, call_id: str) -> None:
    """Name the prompt that turns which start from now on are answering."""
    body = await small_body(request)
    await worker.bus.change(call_id, {"prompt": prompt_in(parse_object(body))})


@router.post("/v1/calls/{call_id:path}/pause", **_CONTROL)
async def pause(worker: ThisWorker, call_id: str) -> None:
    """Neither score nor keep the call's audio. The pause is in force when this answers."""
    await worker.bus.change(call_id, {"paused": True})


@router.post("/v1/calls/{call_id:path}/resume", **_CONTROL)
async def resume(worker: ThisWorker, call_id: str) -> None:
    """End a pause."""
    await worker.bus.change(call_id, {"paused": False})


async def _subscription(
    worker: ThisWorker,
    request: Request,
    after: str | None = None,
    last_event_id: Annotated[str | None, Header()] = None,
) -> AsyncIterator[Subscription]:
    worker.check_ready_for_subscriber()
    wanted = EventFilter.read(request.query_params.multi_items())
    subscription = worker.bus.log.subscribe(wanted, last_event_id or after)
    try:
        yield subscription
    finally:
        worker.bus.log.unsubscribe(subscription)


@router.get("/v1/events", response_class=StreamingResponse, dependencies=MAY_READ)
async def events(
    request: Request, subscription: Annotated[Subscription, Depends(_subscription)]
) -> Response:
    """Server-sent events. The same path takes a WebSocket.

    The filters are `call_id`, `type` and `parameter.NAME`. `heartbeat_s` asks for heartbeats.
    """
    return StreamingResponse(
        _server_sent_events(subscription, heartbeat_in(request.query_params.multi_items())),
        media_type="text/event-stream",
        headers={"Cache-Control": "no-store", "X-Accel-Buffering": "no"},
    )


async def _server_sent_events(
    subscription: Subscription, heartbeat_s: int | None
) -> AsyncIterator[str]:
    # With this, a client that is cut off before its first event can still resume.
    yield f"id: {format_id(subscription.after) if subscription.after != ORIGIN else 0}\n\n"
    while records := await subscription.take(heartbeat_s or KEEP_ALIVE_S):
        if records[0] is HEARTBEAT and not heartbeat_s:
            yield ": keep-alive\n\n"
            continue
        yield "".join(
            (f"id: {format_id(record.position)}\n" if record.call_id else "")
            + f"data: {record.json}\n\n"
            for record in records
        )
