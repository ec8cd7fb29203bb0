"""The routes that take a whole recording: to score it, or to hand one side back for listening."""

import asyncio
import struct
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from typing import Annotated, Any, BinaryIO

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field
from starlette.types import Receive, Scope, Send

from angerline.events import (
    CallCalmed,
    CallEnded,
    CallEscalated,
    CallSummary,
    TurnScored,
    TurnSkipped,
)
from angerline.features.audio.channels import ChannelNeeded
from angerline.features.audio.codecs import SAMPLE_RATE, Encoding, Samples, encode
from angerline.features.audio.files import Recording
from angerline.service.http.dependencies import JSON, MAY_STREAM
from angerline.service.http.uploads import UPLOAD_TIMEOUT_S, Uploads
from angerline.service.refusal import ErrorMessage, Refusal

MAX_RECORDING_S = 2 * 3600

router = APIRouter(dependencies=MAY_STREAM)


class RecordingOptions(BaseModel):
    filename: str | None = Field(
        default=None, max_length=1024, description="Its extension may state the encoding."
    )
    channel: int | None = Field(default=None, ge=0, description="The caller's, if there are two.")
    encoding: Encoding | None = Field(default=None, description="For audio with no header.")
    rate: int | None = Field(default=None, ge=6000, le=48000, description="Likewise.")

    def describe(self, body: BinaryIO) -> Recording:
        return Recording(
            body, self.filename, self.channel, self.encoding, self.rate, MAX_RECORDING_S
        )


class ScoreOptions(RecordingOptions):
    call_id: str = Field(default="recording", min_length=1, max_length=128)


class ScoredRecording(BaseModel):
    model: str
    turns: list[TurnScored | TurnSkipped]
    escalations: list[CallEscalated | CallCalmed]
    summary: CallSummary
    channels: int = Field(description="How many the file has.")
    channel: int = Field(description="The one that was scored, counted from 0.")
    warnings: list[str] = Field(description="Reasons to doubt the result.")


class UnusableRecording(ErrorMessage):
    channels: int | None = Field(
        default=None, description="If the cause is that one must be picked: how many there are."
    )


async def _body(request: Request) -> AsyncIterator[BinaryIO]:
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise Refusal(415, "send the recording itself as the body: curl --data-binary @FILE")
    uploads: Uploads = request.app.state.uploads
    declared_bytes = int(request.headers.get("content-length", 0))
    try:
        async with uploads.receive(request.stream(), declared_bytes) as body:
            yield body
    except ChannelNeeded as error:
        refusal = Refusal(400, str(error))
        cause = UnusableRecording(message=str(error), channels=error.channels)
        refusal.body = cause.model_dump_json()
        raise refusal from None


Body = Annotated[BinaryIO, Depends(_body)]
_TAKES_A_FILE: dict[str, Any] = {
    "responses": {400: {"model": UnusableRecording}},
    "openapi_extra": {
        "requestBody": {"required": True, "content": {"application/octet-stream": {}}}
    },
}


@router.post("/v1/score", response_model=ScoredRecording, **_TAKES_A_FILE)
async def score(
    request: Request, body: Body, options: Annotated[ScoreOptions, Query()]
) -> Response:
    """Find and score the turns of the recording in the body. Nothing is kept or published."""
    uploads: Uploads = request.app.state.uploads
    recording = options.describe(body)

    def result(blocks: Iterator[Samples]) -> str:
        *events, ended = uploads.detector.score_blocks(blocks, options.call_id)
        assert isinstance(ended, CallEnded)
        return ScoredRecording(
            model=uploads.detector.model.id,
            turns=[one for one in events if isinstance(one, TurnScored | TurnSkipped)],
            escalations=[one for one in events if isinstance(one, CallEscalated | CallCalmed)],
            summary=ended.summary,
            channels=recording.channels,
            channel=recording.channel or 0,
            warnings=recording.warnings,
        ).model_dump_json(exclude_none=True)

    return Response(await uploads.work(result, recording.blocks()), media_type=JSON)


class _Wav(StreamingResponse):
    media_type = "audio/wav"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # A client that stops reading must not hold its upload's memory for ever.
        # The end of a drain cancels this too, when it is too late to answer with a refusal.
        with suppress(TimeoutError, asyncio.CancelledError):
            async with asyncio.timeout(UPLOAD_TIMEOUT_S), scope["app"].state.uploads.playbacks:
                await super().__call__(scope, receive, send)


@router.post("/v1/audio", response_class=_Wav, **_TAKES_A_FILE)
async def audio(
    request: Request, body: Body, options: Annotated[RecordingOptions, Query()]
) -> Response:
    """One side of the recording in the body, as it is scored: a mono 16-bit WAV at 8 kHz."""
    uploads: Uploads = request.app.state.uploads
    recording = options.describe(body)
    # A first reading finds the length, and any fault while there is still time to refuse.
    size = 2 * await uploads.work(lambda blocks: sum(map(len, blocks)), recording.blocks())
    header = _wav_header(size)

    async def chunks() -> AsyncIterator[bytes]:
        yield header
        blocks = recording.blocks()
        while (block := await uploads.work(lambda rest: next(rest, None), blocks)) is not None:
            yield encode(block, "s16le")

    return _Wav(chunks(), headers={"Content-Length": str(len(header) + size)})


def _wav_header(data_bytes: int) -> bytes:
    layout = struct.pack("<IHHIIHH", 16, 1, 1, SAMPLE_RATE, 2 * SAMPLE_RATE, 2, 16)
    riff_size, data_size = struct.pack("<I", 36 + data_bytes), struct.pack("<I", data_bytes)
    return b"RIFF" + riff_size + b"WAVEfmt " + layout + b"data" + data_size
