"""The routes of the history: past calls, and the reports on them."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from functools import partial
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from angerline.service.bus.filters import ParameterFilter
from angerline.service.history import reports
from angerline.service.history.reading import CallPage, WholeCall, page_of_calls, whole_call
from angerline.service.history.reports import Period, PromptReport, Trend
from angerline.service.history.selection import Selection
from angerline.service.http import spreadsheet
from angerline.service.http.dependencies import JSON, MAY_READ, ThisWorker
from angerline.service.refusal import Refusal

FILTERS = (
    *("since", "until", "tz", "call_id", "platform", "prompt", "angry", "escalated", "search"),
    "format",
)
MOST_FILTERS = 100
CALLS_PER_PAGE = 100
CATCHING_UP_S = 0.5

router = APIRouter(prefix="/v1/history", dependencies=MAY_READ)


@dataclass(frozen=True)
class Question:
    selection: Selection
    zone: tzinfo
    as_csv: bool


def parameter_filters(request: Request, *other_names: str) -> ParameterFilter:
    """A filter that was ignored would return, or erase, more calls than were meant."""
    query = request.query_params.multi_items()
    if len(query) > MOST_FILTERS:
        raise Refusal(400, f"a request may have {MOST_FILTERS} filters at most")
    for name in other_names:
        if len(request.query_params.getlist(name)) > 1:
            raise Refusal(400, f"`{name}` was given twice, and takes one value")
    return ParameterFilter.read(query, other_names)


def _question(*own_names: str) -> object:
    """The filters that every list and report takes, beside the route's own options."""

    async def parse(
        request: Request,
        since: Annotated[
            datetime | None, Query(description="Calls that started from then.")
        ] = None,
        until: Annotated[datetime | None, Query(description="Calls that started before.")] = None,
        tz: Annotated[str, Query(description="For days, and for times with no offset.")] = "UTC",
        call_id: str | None = None,
        platform: str | None = None,
        prompt: str | None = None,
        angry: Annotated[bool | None, Query(description="In a turn, at `prompt` if set.")] = None,
        escalated: bool | None = None,
        search: Annotated[str | None, Query(description="An id, a value, or NAME=VALUE.")] = None,
        form: Annotated[Literal["json", "csv"] | None, Query(alias="format")] = None,
    ) -> Question:
        parameters, zone = parameter_filters(request, *FILTERS, *own_names), _zone(tz)
        selection = Selection(
            since=_in_zone(since, zone),
            until=_in_zone(until, zone),
            call_id=call_id,
            platform=platform,
            parameters=parameters,
            prompt=prompt,
            angry=angry,
            escalated=escalated,
            search=search,
        )
        as_csv = form == "csv" if form else request.headers.get("accept", "").startswith("text/csv")
        return Question(selection, zone, as_csv)

    return Depends(parse)


@router.get("/calls", response_model=CallPage)
async def list_past_calls(
    worker: ThisWorker,
    question: Annotated[Question, _question("limit", "cursor")],
    limit: Annotated[int | None, Query(ge=1, le=1000, description="100 by default.")] = None,
    cursor: Annotated[int | None, Query(gt=-(2**63), lt=2**63)] = None,
) -> Response:
    """Newest first. As CSV with no `limit`, it gives every call that passes the filters."""

    async def page_at(cursor: int | None) -> CallPage:
        size = limit or CALLS_PER_PAGE
        work = partial(
            page_of_calls,
            selection=question.selection,
            limit=size,
            cursor=cursor,
            max_call_s=worker.settings.max_call_s,
        )
        return await worker.history.read(work, CallPage())

    async def lines(page: CallPage) -> AsyncIterator[str]:
        yield spreadsheet.of_calls(page.calls, question.zone, header=True)
        while page.next and not limit:
            page = await page_at(int(page.next))
            yield spreadsheet.of_calls(page.calls, question.zone, header=False)

    first = await page_at(cursor)
    if question.as_csv:
        return StreamingResponse(lines(first), headers=_csv_headers("calls"))
    return _json(first)


@router.get("/calls/{call_id:path}", response_model=WholeCall)
async def get_past_call(
    worker: ThisWorker, call_id: str, started_at: datetime | None = None
) -> Response:
    """With all of its turns. If calls have shared the id, the latest, unless its start is given."""
    await worker.history.catch_up(CATCHING_UP_S)  # for one who asks on hearing `call.ended`
    work = partial(
        whole_call,
        call_id=call_id,
        started_at=_in_zone(started_at, UTC),
        max_call_s=worker.settings.max_call_s,
    )
    if not (call := await worker.history.read(work, None)):
        raise Refusal(404, "the history has no call with that id")
    return Response(call, media_type=JSON)


@router.get("/prompts", response_model=PromptReport)
async def rank_prompts(
    worker: ThisWorker,
    question: Annotated[Question, _question("limit")],
    limit: Annotated[int, Query(ge=1, le=10_000)] = 1000,
) -> Response:
    """The prompts, with the one that angers callers most first."""
    work = partial(reports.rank_prompts, selection=question.selection, limit=limit)
    report = await worker.history.read(work, PromptReport())
    if question.as_csv:
        return Response(spreadsheet.of_prompts(report), headers=_csv_headers("prompts"))
    return _json(report)


@router.get("/trend", response_model=Trend)
async def trend(
    worker: ThisWorker, question: Annotated[Question, _question("by")], by: Period = "day"
) -> Response:
    """Calls, anger and escalations for each day or week."""
    work = partial(reports.trend, selection=question.selection, by=by, zone=question.zone)
    report = await worker.history.read(work, Trend())
    if question.as_csv:
        return Response(spreadsheet.of_trend(report), headers=_csv_headers(f"{by}s"))
    return _json(report)


def _zone(name: str) -> tzinfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise Refusal(400, "tz: must name a time zone, such as Europe/Berlin") from None


def _in_zone(moment: datetime | None, zone: tzinfo) -> datetime | None:
    return moment and moment.replace(tzinfo=moment.tzinfo or zone)


def _json(answer: BaseModel) -> Response:
    return Response(answer.model_dump_json(), media_type=JSON)


def _csv_headers(name: str) -> dict[str, str]:
    return {
        "Content-Type": "text/csv; charset=utf-8",
        "Content-Disposition": f'attachment; filename="{name}.csv"',
    }
