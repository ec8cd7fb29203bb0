"""What every route needs: its worker, the right to be called, and a body of modest size."""

import asyncio
from typing import Annotated, Any

from fastapi import Depends, Request, params
from fastapi.security import HTTPBearer
from pydantic import BaseModel

from angerline.service.access.keys import Right
from angerline.service.refusal import Refusal
from angerline.service.worker import Worker

JSON = "application/json"
MAX_BODY_BYTES = 16 * 1024
BODY_S = 10


# Every route and dependency is async: a plain function would run on a thread, beside the loop.
async def _worker(request: Request) -> Worker:
    worker: Worker = request.app.state.worker
    return worker


ThisWorker = Annotated[Worker, Depends(_worker)]


def _needs(right: Right) -> list[params.Depends]:
    async def check(request: Request, worker: ThisWorker) -> None:
        worker.access.check(right, request.headers)

    key_in_openapi = Depends(HTTPBearer(auto_error=False))
    return [key_in_openapi, Depends(check)]


MAY_READ = _needs("read")
MAY_STREAM = _needs("stream")
MAY_REVIEW = _needs("review")
MAY_ADMIN = _needs("erase")


async def small_body(request: Request) -> bytes:
    """Read here and not by FastAPI, which would take one of any size before the key."""
    body = b""
    try:
        async with asyncio.timeout(BODY_S):
            async for piece in request.stream():
                if len(body := body + piece) > MAX_BODY_BYTES:
                    raise Refusal(413, f"this route's body is at most {MAX_BODY_BYTES} bytes")
    except TimeoutError:
        raise Refusal(408, f"the body did not arrive within {BODY_S} s") from None
    return body


def body_in_openapi(model: type[BaseModel]) -> dict[str, Any]:
    return {"requestBody": {"content": {JSON: {"schema": model.model_json_schema()}}}}
