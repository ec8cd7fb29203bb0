"""The HTTP routes. WebSockets never reach this application: see `websocket_routes`."""

import asyncio
import logging
from collections.abc import AsyncIterator
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, FastAPI, Header, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import StreamingResponse
from fastapi.security import HTTPBearer
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel, Field, TypeAdapter
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from angerline.errors import InputError
from angerline.events import Event, EventsMissed, TurnScored, TurnSkipped
from angerline.service.bus.calls import RECENT_TURNS, CallState, KnownCall
from angerline.service.bus.log import MISSED, Subscription, format_id
from angerline.service.http.dashboard import add_dashboard
from angerline.service.http.health import VERSION, Health, describe
from angerline.service.http.metrics import NodeCollector
from angerline.service.http.uploads import RecordingOptions, ScoredRecording, Uploads
from angerline.service.refusal import ErrorMessage, Refusal
from angerline.service.worker import Worker

logger = logging.getLogger(__name__)

KEEP_ALIVE_S = 15
CALLS_AT_ONCE = 16
JSON = "application/json"


class CallWithTurns(CallState):
    turns: list[TurnScored | TurnSkipped] = Field(description=f"The last {RECENT_TURNS}.")


class CallList(BaseModel):
    last_event_id: str = Field(description="Subscribe `after` this to follow on with no gap.")
    calls: list[CallWithTurns]


# Every route and dependency is async: a plain function would run on a thread, beside the loop.
async def _worker(request: Request) -> Worker:
    worker: Worker = request.app.state.worker
    return worker


ThisWorker = Annotated[Worker, Depends(_worker)]


async def _may_read(request: Request, worker: ThisWorker) -> None:
    worker.access.check("read", request.headers)


async def _may_stream(request: Request, worker: ThisWorker) -> None:
    worker.access.check("stream", request.headers)


_key_in_openapi = Depends(HTTPBearer(auto_error=False))
public = APIRouter()
reading = APIRouter(dependencies=[_key_in_openapi, Depends(_may_read)])
streaming = APIRouter(dependencies=[_key_in_openapi, Depends(_may_stream)])


@public.head("/health", include_in_schema=False)  # as some monitors ask
@public.get("/health")
async def health(worker: ThisWorker) -> Health:
    """The state of the whole node. It answers 200 whatever that is."""
    return describe(worker)


@public.head("/ready", include_in_schema=False)
@public.get("/ready", responses={503: {"model": ErrorMessage}})
async def ready(worker: ThisWorker) -> Response:
    """200 only while the node takes new calls."""
    try:
        worker.check_ready()
    except Refusal as refusal:
        return _response(refusal)  # not raised, since a probe is not a refused call
    return Response('{"ready":true}', media_type=JSON)


@public.get("/metrics", response_class=Response)
async def metrics(worker: ThisWorker) -> Response:
    """Prometheus text."""
    return Response(generate_latest(NodeCollector(worker)), media_type=CONTENT_TYPE_LATEST)


@public.get("/v1/schema")
async def event_schema(request: Request) -> Any:
    """The JSON Schema of every message that a native client or a subscriber receives."""
    return request.app.state.event_schema


@reading.get("/v1/calls", response_model=CallList)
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


@reading.get("/v1/calls/{call_id:path}", response_model=CallWithTurns)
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


@reading.get("/v1/events", response_class=StreamingResponse)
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


@streaming.post(
    "/v1/score",
    response_model=ScoredRecording,
    openapi_extra={"requestBody": {"required": True, "content": {"application/octet-stream": {}}}},
)
async def score(request: Request, options: Annotated[RecordingOptions, Query()]) -> Response:
    """Find and score the turns of the recording in the body. Nothing is kept or published."""
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise Refusal(415, "send the recording itself as the body: curl --data-binary @FILE")
    uploads: Uploads = request.app.state.uploads
    declared_bytes = int(request.headers.get("content-length", 0))
    return Response(await uploads.score(request.stream(), declared_bytes, options), media_type=JSON)


def _response(refusal: Refusal) -> Response:
    return Response(refusal.body, refusal.status, refusal.headers)


async def _refuse(request: Request, error: Exception) -> Response:
    match error:
        case Refusal():
            refusal = error
        case HTTPException():
            refusal = Refusal(error.status_code, error.detail)
        case RequestValidationError():
            first = error.errors()[0]
            refusal = Refusal(400, f"{first['loc'][-1]}: {first['msg']}")
        case _:
            refusal = Refusal(400, str(error))
    request.app.state.worker.stats.note_refusal(refusal.status)
    return _response(refusal)


def _refuse_lost_upgrades(app: ASGIApp) -> ASGIApp:
    """A WebSocket handshake arrives here only if something on its way has taken headers off."""
    cause = "this handshake asks for no WebSocket; let the proxy pass on Upgrade and Connection"

    async def checked(scope: Scope, receive: Receive, send: Send) -> None:
        if "sec-websocket-key" in Request(scope).headers:
            logger.warning("handshake refused", extra={"cause": cause})
            await _response(Refusal(400, cause))(scope, receive, send)
        else:
            await app(scope, receive, send)

    return checked


def create_app(worker: Worker) -> FastAPI:
    # The interactive pages are off because they load scripts from other hosts.
    app = FastAPI(title="angerline", version=VERSION, docs_url=None, redoc_url=None)
    app.state.worker = worker
    app.state.uploads = Uploads(worker.detector, worker.settings.max_upload_bytes)
    messages: TypeAdapter[Any] = TypeAdapter(Event | EventsMissed | ErrorMessage)
    app.state.event_schema = messages.json_schema(mode="serialization")
    for router in (public, reading, streaming):
        app.include_router(router, responses={"4XX": {"model": ErrorMessage}})
    for kind in (Refusal, HTTPException, RequestValidationError, InputError, ClientDisconnect):
        app.add_exception_handler(kind, _refuse)
    app.add_middleware(_refuse_lost_upgrades)
    app.openapi()  # built now, and not while calls are waiting
    add_dashboard(app)
    return app
