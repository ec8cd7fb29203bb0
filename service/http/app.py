"""The HTTP routes. WebSockets never reach this application: see `websocket_routes`."""

import logging
from typing import Any

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import TypeAdapter
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from angerline.errors import InputError
from angerline.events import Event, EventsMissed, Heartbeat
from angerline.service.http import calls, erasure, history, recordings, review
from angerline.service.http.dashboard import add_dashboard
from angerline.service.http.dependencies import JSON, ThisWorker
from angerline.service.http.health import VERSION, Health, describe
from angerline.service.http.metrics import NodeCollector
from angerline.service.http.uploads import Uploads
from angerline.service.refusal import ErrorMessage, Refusal
from angerline.service.worker import Worker

logger = logging.getLogger(__name__)


public = APIRouter()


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


async def _fail(request: Request, error: Exception) -> Response:
    """The server logs the traceback afterwards."""
    request.app.state.worker.stats.count("errors_internal")
    return _response(Refusal(500, "internal error; see the service's log"))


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
    messages: TypeAdapter[Any] = TypeAdapter(Event | EventsMissed | Heartbeat | ErrorMessage)
    app.state.event_schema = messages.json_schema(mode="serialization")
    for router in (
        public,
        *(part.router for part in (calls, erasure, history, recordings, review)),
    ):
        app.include_router(router, responses={"4XX": {"model": ErrorMessage}})
    for kind in (Refusal, HTTPException, RequestValidationError, InputError, ClientDisconnect):
        app.add_exception_handler(kind, _refuse)
    app.add_exception_handler(Exception, _fail)
    app.add_middleware(_refuse_lost_upgrades)
    app.openapi()  # built now, and not while calls are waiting
    review.add_page(app)
    add_dashboard(app)
    return app
