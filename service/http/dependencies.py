"""What every route needs: its worker, and the right to be called."""

from typing import Annotated

from fastapi import Depends, Request, params
from fastapi.security import HTTPBearer

from angerline.service.access.keys import Right
from angerline.service.worker import Worker

JSON = "application/json"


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
