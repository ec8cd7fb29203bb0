"""The routes for listening to kept turns and labelling them."""

import unicodedata
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi import Path as InPath
from fastapi.responses import RedirectResponse
from pydantic import AfterValidator, BaseModel, Field, ValidationError

from angerline.service.history.database import Unavailable
from angerline.service.history.keeper import Result, Work
from angerline.service.http.dashboard import PageFiles
from angerline.service.http.dependencies import (
    MAY_READ,
    MAY_REVIEW,
    ThisWorker,
    body_in_openapi,
    small_body,
)
from angerline.service.http.history import CATCHING_UP_S
from angerline.service.refusal import Refusal
from angerline.service.review import kept, rating
from angerline.service.review.kept import KeptTurn, Mark
from angerline.service.review.rating import Batch, Label
from angerline.service.review.summary import Summary, summarise
from angerline.service.worker import Worker

router = APIRouter(prefix="/v1/review")

Body = TypeVar("Body", bound=BaseModel)


def _one_spelling(name: str) -> str:
    """Else "Ann" would be asked for a second opinion on what "ann" had labelled."""
    name = " ".join(unicodedata.normalize("NFC", name).casefold().split())
    if not name or not name.isprintable():
        raise ValueError("must be a name, with no control characters")
    return name


TurnId = Annotated[str, InPath(pattern="^[0-9a-f]{16}$")]


class Rater(BaseModel):
    rater: Annotated[str, Field(max_length=60), AfterValidator(_one_spelling)]


class Answer(Rater):
    label: Label | None = Field(description="null takes the rater's label back.")


class Marking(BaseModel):
    mark: Mark | None = Field(description="Of the model's verdict. null takes the mark back.")


class KeptAudio(BaseModel):
    keeping: bool = Field(description="Whether this node has `--keep-audio`.")
    turns: int = Field(description="How many turns' audio the history holds, from any source.")
    megabytes: float
    most_megabytes: float
    keep_days: float


class KeptTurns(BaseModel):
    turns: list[KeptTurn]


def _takes(body: type[BaseModel]) -> dict[str, Any]:
    return {"dependencies": MAY_REVIEW, "openapi_extra": body_in_openapi(body)}


async def _read(request: Request, body: type[Body]) -> Body:
    try:
        return body.model_validate_json(await small_body(request))
    except ValidationError as error:
        first = error.errors()[0]
        raise Refusal(400, ": ".join([*map(str, first["loc"][:1]), first["msg"]])) from None


def add_page(app: FastAPI) -> None:
    """The page holds no data, so it needs no key."""
    files = PageFiles(directory=Path(kept.__file__).with_name("page"))

    @app.get("/review", include_in_schema=False)
    async def page(request: Request) -> Response:
        return await files.get_response("index.html", request.scope)

    @app.get("/review/", include_in_schema=False)
    async def without_slash() -> Response:
        return RedirectResponse("../review")  # relative, since a proxy may add a prefix

    app.mount("/review", files)


@router.get("/key", dependencies=MAY_REVIEW, status_code=204)
async def check_key() -> None:
    """204 if the key may listen and label."""


@router.get("/audio", dependencies=MAY_READ)
async def kept_audio(worker: ThisWorker) -> KeptAudio:
    """Whether audio is being kept, and how much there is."""
    settings = worker.settings
    turns, megabytes = await worker.history.read(kept.amount, (0, 0.0))
    return KeptAudio(
        keeping=settings.keep_audio,
        turns=turns,
        megabytes=megabytes,
        most_megabytes=settings.keep_audio_mb,
        keep_days=settings.keep_days,
    )


@router.get("/turns", dependencies=MAY_READ)
async def kept_turns(
    worker: ThisWorker, call_id: str, started_at: datetime | None = None
) -> KeptTurns:
    """The turns of a call that can be heard. It is the latest, unless its start is given."""
    await worker.history.catch_up(CATCHING_UP_S)
    started_at = started_at and started_at.replace(tzinfo=started_at.tzinfo or UTC)
    work = partial(kept.turns_of, call_id=call_id, started_at=started_at)
    return KeptTurns(turns=await worker.history.read(work, []))


@router.get("/turns/{turn_id}/audio", dependencies=MAY_REVIEW, response_class=Response)
async def hear_turn(worker: ThisWorker, turn_id: TurnId) -> Response:
    """As WAV."""
    if not (wav := await worker.history.read(partial(kept.wav_of, clip_id=turn_id), None)):
        raise rating.gone()
    return Response(wav, media_type="audio/wav", headers={"Cache-Control": "no-store"})


@router.put("/turns/{turn_id}/mark", status_code=204, **_takes(Marking))
async def mark_turn(worker: ThisWorker, turn_id: TurnId, request: Request) -> None:
    """A supervisor's word on a verdict. It helps training, and stays out of the estimates."""
    marking = await _read(request, Marking)
    await _write(worker, partial(kept.set_mark, clip_id=turn_id, mark=marking.mark))


@router.post("/next", **_takes(Rater))
async def next_turns(worker: ThisWorker, request: Request) -> Batch:
    """The turns that a rater should hear next. They are kept from others for two minutes."""
    asking = await _read(request, Rater)
    if not worker.history.keeps_calls:
        return Batch()
    return await _write(worker, partial(rating.next_turns, rater=asking.rater))


@router.put("/turns/{turn_id}/label", status_code=204, **_takes(Answer))
async def label_turn(worker: ThisWorker, turn_id: TurnId, request: Request) -> None:
    """A rater's answer, which replaces any that the same rater gave."""
    answer = await _read(request, Answer)
    work = partial(rating.answer, clip_id=turn_id, rater=answer.rater, label=answer.label)
    await _write(worker, work)


@router.get("/summary", dependencies=MAY_REVIEW)
async def summary(worker: ThisWorker) -> Summary:
    """What the labels say about all scored turns, with 95% intervals."""
    found = await worker.history.read(summarise, Summary())
    found.serving = worker.detector.model.id
    return found


async def _write(worker: Worker, work: Work[Result]) -> Result:
    if not worker.history.keeps_calls:
        raise rating.gone()
    try:
        return await worker.history.write(work)
    except Unavailable as error:
        raise Refusal(503, str(error)) from None
