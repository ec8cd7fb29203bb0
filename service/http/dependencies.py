"""What every route needs: its worker, and the right to be called."""

from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPBearer

from angerline.service.worker import Worker

JSON = "application/json"


# Every route and dependency is async: a plain function would run on a thread, beside the loop.
async def _worker(request: Request) -> Worker:
    worker: Worker = request.app.state.worker
    return worker


ThisWorker = Annotated[Worker, Depends(_worker)]


async def _may_read(request: Request, worker: ThisWorker) -> None:
    worker.access.check("read", request.headers)


async def _may_stream(request: Request, worker: ThisWorker) -> None:
    worker.access.check("stream", request.headers)


_KEY_IN_OPENAPI = Depends(HTTPBearer(auto_error=False))
MAY_READ = [_KEY_IN_OPENAPI, Depends(_may_read)]
MAY_STREAM = [_KEY_IN_OPENAPI, Depends(_may_stream)]
