"""Scoring whole recordings, away from the event loop."""

import asyncio
import io
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor

from pydantic import BaseModel, Field

from angerline.detector import Detector
from angerline.events import CallEnded, CallSummary, TurnScored, TurnSkipped
from angerline.features.audio.codecs import Encoding
from angerline.features.audio.files import read_audio
from angerline.service.refusal import Refusal

MAX_RECORDING_S = 2 * 3600
UPLOAD_TIMEOUT_S = 300
LARGEST_UPLOADS_AT_ONCE = 4


class RecordingOptions(BaseModel):
    call_id: str = Field(default="recording", min_length=1, max_length=128)
    channel: int | None = Field(default=None, ge=0, description="The caller's, if there are two.")
    encoding: Encoding | None = Field(default=None, description="For audio with no header.")
    rate: int | None = Field(default=None, ge=8000, le=48000, description="Likewise.")


class ScoredRecording(BaseModel):
    model: str
    turns: list[TurnScored | TurnSkipped]
    summary: CallSummary


class Uploads:
    def __init__(self, detector: Detector, max_bytes: int) -> None:
        self._detector = detector
        self._max_bytes = max_bytes
        self._held_bytes = 0
        # One at a time, so that uploads take at most one core and one decoded recording's memory.
        self._thread = ThreadPoolExecutor(max_workers=1)

    async def score(
        self, chunks: AsyncIterator[bytes], declared_bytes: int, options: RecordingOptions
    ) -> str:
        self._check_size(declared_bytes)
        recording = io.BytesIO()
        size = 0
        try:
            async with asyncio.timeout(UPLOAD_TIMEOUT_S):
                async for chunk in chunks:
                    size += recording.write(chunk)
                    self._held_bytes += len(chunk)
                    self._check_size(size)
            loop = asyncio.get_running_loop()
            return await loop.run_in_executor(self._thread, self._score, recording, options)
        except TimeoutError:
            raise Refusal(408, f"the upload took more than {UPLOAD_TIMEOUT_S} s") from None
        finally:
            self._held_bytes -= size

    def _check_size(self, size: int) -> None:
        if size > self._max_bytes:
            raise Refusal(413, f"the recording is larger than the limit of {self._max_bytes} bytes")
        if self._held_bytes > LARGEST_UPLOADS_AT_ONCE * self._max_bytes:
            raise Refusal(503, "too many recordings are waiting to be scored; try again")

    def _score(self, recording: io.BytesIO, options: RecordingOptions) -> str:
        recording.seek(0)
        samples = read_audio(
            recording,
            channel=options.channel,
            encoding=options.encoding,
            rate=options.rate,
            max_seconds=MAX_RECORDING_S,
        )
        *events, ended = self._detector.score(samples, options.call_id)
        assert isinstance(ended, CallEnded)
        turns = [event for event in events if isinstance(event, TurnScored | TurnSkipped)]
        result = ScoredRecording(model=self._detector.model.id, turns=turns, summary=ended.summary)
        return result.model_dump_json(exclude_none=True)
