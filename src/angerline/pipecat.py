"""Anger detection inside a Pipecat voice bot, with no service to run."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from uuid import uuid4

from pipecat.frames.frames import (
    CancelFrame,
    EndFrame,
    Frame,
    InputAudioRawFrame,
    StartFrame,
    SystemFrame,
)
from pipecat.processors.frame_processor import FrameDirection, FrameProcessor
from pydantic import ValidationError

from angerline.call import Call
from angerline.detector import Detector
from angerline.events import Event
from angerline.stream_options import StreamOptions

STALL_S = 0.7  # without audio for this long, the silence that would end a turn is not coming


@dataclass
class AngerEventFrame(SystemFrame):
    """One of the call's events.

    It is a system frame because an interruption drops other kinds, and angry callers interrupt.
    """

    event: Event


class AngerProcessor(FrameProcessor):
    """Scores one caller, and lets every frame through. Place it just after the transport's input.

    Each event goes downstream as an `AngerEventFrame`, and to handlers of `on_event`.
    `options` says how turns are cut; the audio's encoding and rate come from the frames.
    Where a transport carries several people, `user_id` names the caller. Otherwise it is the
    first one whose audio arrives.
    """

    def __init__(
        self,
        detector: Detector,
        call_id: str | None = None,
        *,
        parameters: dict[str, str] | None = None,
        options: StreamOptions | None = None,
        user_id: str | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(name=name)
        self._detector = detector
        self._call_id = call_id or str(uuid4())
        self._parameters = parameters
        self._options = options or StreamOptions()
        self._user_id = user_id
        self._source: str | None = None
        self._call: Call | None = None
        self._prompt: str | None = None
        self._paused = False
        self._ended = False
        self._complained = False
        self._heard_audio = False  # since the watcher last looked
        self._watcher: asyncio.Task[None] | None = None
        self._in_order = asyncio.Lock()  # audio, the watcher and the end are on different tasks
        self._register_event_handler("on_event")

    def set_prompt(self, prompt: str | None) -> None:
        """Name the bot's question, for the turns that start from here on."""
        self._prompt = prompt
        if self._call:
            self._call.set_prompt(prompt)

    async def set_paused(self, paused: bool) -> None:
        """Nothing is scored during a pause, such as one for a card number."""
        self._paused = paused
        if self._call and not self._ended:
            await self._emit(self._call.set_paused(paused))

    async def process_frame(self, frame: Frame, direction: FrameDirection) -> None:
        await super().process_frame(frame, direction)
        if isinstance(frame, EndFrame | CancelFrame):
            await self._end()  # first, since nothing gets through behind these
        await self.push_frame(frame, direction)
        if isinstance(frame, StartFrame):
            self._watcher = self._watcher or self.create_task(self._watch_for_stalls())
        elif isinstance(frame, InputAudioRawFrame) and self._is_callers(frame) and not self._ended:
            await self._hear(frame)

    async def cleanup(self) -> None:
        if self._watcher:
            await self.cancel_task(self._watcher)
            self._watcher = None
        await super().cleanup()  # type: ignore[no-untyped-call]

    def _is_callers(self, frame: InputAudioRawFrame) -> bool:
        user_id = getattr(frame, "user_id", "")
        if self._user_id is None:
            self._user_id = user_id
        if self._source is None and user_id == self._user_id:
            self._source = frame.transport_source or ""
        return user_id == self._user_id and (frame.transport_source or "") == self._source

    async def _hear(self, frame: InputAudioRawFrame) -> None:
        if frame.num_channels != 1:
            return await self._complain(f"the audio has {frame.num_channels} channels, not one")
        if self._call is None:
            audio = {"encoding": "s16le", "rate": frame.sample_rate}
            try:
                self._options = StreamOptions.model_validate(self._options.model_dump() | audio)
            except ValidationError:
                return await self._complain(f"{frame.sample_rate} Hz is not from 8 to 48 kHz")
            self._call = self._detector.call(
                self._call_id, self._options, platform="pipecat", parameters=self._parameters
            )
            self._call.set_prompt(self._prompt)
            self._call.set_paused(self._paused)
            await self._emit([self._call.started])
        if frame.sample_rate != self._options.rate:
            return await self._complain(f"the rate changed to {frame.sample_rate} Hz")
        self._heard_audio = True
        if not self._ended:
            await self._emit(self._call.feed(frame.audio))
        return None

    async def _watch_for_stalls(self) -> None:
        while not self._ended:
            self._heard_audio = False
            await asyncio.sleep(STALL_S)
            if self._call and not (self._heard_audio or self._ended):
                await self._emit(self._call.stall())

    async def _end(self) -> None:
        had_ended, self._ended = self._ended, True
        if self._call and not had_ended:
            await self._emit(self._call.end())

    async def _emit(self, events: Sequence[Event]) -> None:
        if not events:
            return
        async with self._in_order:
            for event in events:
                await self.push_frame(AngerEventFrame(event))
                await self._call_event_handler("on_event", event)

    async def _complain(self, cause: str) -> None:
        """Once, and not fatally: the bot goes on with its call."""
        if not self._complained:
            self._complained = True
            await self.push_error(f"audio is not being scored for anger: {cause}")
