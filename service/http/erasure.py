"""The routes that erase calls, from the history, the outbox and the bus, on every node."""

from fastapi import APIRouter, Request

from angerline.service.bus.entries import Erasure
from angerline.service.http.dependencies import MAY_ADMIN, ThisWorker
from angerline.service.http.history import parameter_filters
from angerline.service.refusal import Refusal

router = APIRouter(dependencies=MAY_ADMIN)


@router.delete("/v1/calls", status_code=204)
async def erase_calls(worker: ThisWorker, request: Request) -> None:
    """Erase every call with one value of a parameter, as in `?parameter.customer=1234`."""
    filters = [
        (name, value) for name, values in parameter_filters(request).items() for value in values
    ]
    if len(filters) != 1 or not all(filters[0]):
        raise Refusal(400, "name the calls to erase by one parameter: ?parameter.NAME=VALUE")
    await worker.bus.erase(Erasure(parameter=filters[0]))


@router.delete("/v1/calls/{call_id:path}", status_code=204)
async def erase_call(worker: ThisWorker, call_id: str) -> None:
    """Erase every call with this id. It also succeeds if there is none, so it is safe to repeat."""
    if not call_id:
        raise Refusal(400, "name the call to erase: DELETE /v1/calls/ID")
    await worker.bus.erase(Erasure(call_id=call_id))
