"""The frame processor, in a real Pipecat pipeline."""

import asyncio
import socket
from contextlib import asynccontextmanager
from importlib.util import find_spec

import pytest
import soxr

from angerline.features.audio.codecs import SAMPLE_RATE, encode
from angerline.stream_options import StreamOptions
from tests.end_to_end.calls import line_audio, real_escalation, verdicts
from tests.support import eventually, require

if find_spec("pipecat"):
    from pipecat.frames import frames
    from pipecat.pipeline.pipeline import Pipeline
    from pipecat.pipeline.worker import PipelineWorker
    from pipecat.processors.frame_processor import FrameProcessor
    from pipecat.workers.runner import WorkerRunner

    from angerline.pipecat import AngerEventFrame, AngerProcessor

    class Recorder(FrameProcessor):
        def __init__(self):
            super().__init__()
            self.frames, self.events, self.errors = [], [], []

        async def process_frame(self, frame, direction):
            await super().process_frame(frame, direction)
            self.frames.append(frame)
            if isinstance(frame, AngerEventFrame):
                self.events.append(frame.event)
            await self.push_frame(frame, direction)

        def audio(self):
            return [frame for frame in self.frames if isinstance(frame, frames.InputAudioRawFrame)]


@pytest.fixture(autouse=True)
def pipecat_with_no_network(monkeypatch):
    require(find_spec("pipecat"), "needs the pipecat extra")
    attempts = []

    def refuse(*arguments, **options):
        attempts.append(arguments)
        raise OSError("no network in this test")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)
    yield
    assert not attempts


@asynccontextmanager
async def running(processor):
    recorder, started = Recorder(), asyncio.Event()
    worker = PipelineWorker(Pipeline([processor, recorder]), enable_rtvi=False)
    worker.add_event_handler("on_pipeline_started", lambda *_: started.set())
    worker.add_event_handler("on_pipeline_error", lambda _, bad: recorder.errors.append(bad.error))
    runner = WorkerRunner(handle_sigint=False)
    await runner.add_workers(worker)
    async with asyncio.timeout(60), asyncio.TaskGroup() as tasks:
        tasks.create_task(runner.run())
        await started.wait()
        yield worker, recorder
        await worker.queue_frame(frames.EndFrame())


def audio_frames(samples, rate=SAMPLE_RATE, **user):
    audio, size = encode(soxr.resample(samples, SAMPLE_RATE, rate), "s16le"), rate // 25
    kind = frames.UserAudioRawFrame if user else frames.InputAudioRawFrame
    return [kind(audio[n : n + size], rate, 1, **user) for n in range(0, len(audio), size)]


def expected_from(detector, sent, **options):
    options = StreamOptions(encoding="s16le", rate=sent[0].sample_rate, **options)
    call = detector.call(options=options)
    events = [event for frame in sent for event in call.feed(frame.audio)]
    return verdicts([call.started, *events, *call.end()])


@pytest.mark.parametrize("rate", [8000, 16000])
async def test_a_call_gives_the_detectors_events_and_its_audio_goes_on(detector, rate):
    sent, handled = audio_frames(line_audio(), rate), []
    options = StreamOptions(interim_ms=600)
    processor = AngerProcessor(detector, "c", parameters={"shop": "north"}, options=options)
    processor.add_event_handler("on_event", lambda _, event: handled.append(event))
    async with running(processor) as (worker, recorder):
        await worker.queue_frames(sent)
    first = recorder.events[0]
    assert (first.call_id, first.platform, first.parameters) == ("c", "pipecat", {"shop": "north"})
    assert verdicts(recorder.events) == expected_from(detector, sent, interim_ms=600)
    assert recorder.events[-1].summary.turns_scored == 6
    assert handled == recorder.events
    assert recorder.audio() == sent


async def test_real_anger_escalates_although_the_caller_keeps_interrupting(detector, corpora):
    sent = audio_frames(real_escalation(corpora), 16000)
    async with running(AngerProcessor(detector)) as (worker, recorder):
        for n in range(0, len(sent), 25):
            await worker.queue_frames([*sent[n : n + 25], frames.InterruptionFrame()])
        await eventually(lambda: len(recorder.audio()) == len(sent))
    assert verdicts(recorder.events) == expected_from(detector, sent)
    assert recorder.events[-1].summary.escalated


async def test_only_the_caller_is_scored(detector):
    caller = audio_frames(line_audio(), user_id="caller")
    agent = audio_frames(line_audio()[::-1], user_id="agent")
    async with running(AngerProcessor(detector, user_id="caller")) as (worker, recorder):
        await worker.queue_frames([f for pair in zip(agent, caller, strict=True) for f in pair])
    assert verdicts(recorder.events) == expected_from(detector, caller)


async def test_a_pause_is_not_scored_and_later_turns_carry_the_prompt(detector):
    processor, sent = AngerProcessor(detector), audio_frames(line_audio())
    await processor.set_paused(True)
    async with running(processor) as (worker, recorder):
        await worker.queue_frames(sent)
        await eventually(lambda: len(recorder.audio()) == len(sent))
        await processor.set_paused(False)
        processor.set_prompt("ask_account")
        await worker.queue_frames(audio_frames(line_audio()))
    turns = [event for event in recorder.events if event.type == "turn.scored"]
    assert [turn.prompt for turn in turns] == ["ask_account"] * 6
    assert turns[0].start_s > len(line_audio()) / SAMPLE_RATE


def until_mid_turn(detector):
    turn = next(event for event in detector.score(line_audio()) if event.type == "turn.scored")
    return audio_frames(line_audio()[: round(turn.end_s * SAMPLE_RATE)])


async def test_a_turn_is_scored_when_the_transport_sends_no_silence(detector):
    async with running(AngerProcessor(detector)) as (worker, recorder):
        await worker.queue_frames(until_mid_turn(detector))
        await eventually(lambda: len(recorder.events) == 2)
        assert recorder.events[-1].type == "turn.scored"


async def test_a_cancelled_pipeline_still_gets_the_last_turn_and_the_end(detector):
    sent = until_mid_turn(detector)
    async with running(AngerProcessor(detector)) as (worker, recorder):
        await worker.queue_frames(sent)
        await eventually(lambda: len(recorder.audio()) == len(sent))
        await worker.cancel()
        await eventually(worker.has_finished)
    assert [event.type for event in recorder.events] == [
        *("call.started", "turn.scored", "call.ended")
    ]


@pytest.mark.parametrize(
    ("shapes", "cause"),
    [
        ([(8000, 2)], "2 channels"),
        ([(96000, 1)], "96000 Hz"),
        ([(8000, 1), (16000, 1)], "changed to 16000"),
    ],
)
async def test_audio_that_cannot_be_scored_is_reported_once_and_goes_on(detector, shapes, cause):
    sent = [frames.InputAudioRawFrame(bytes(640), *shape) for shape in shapes * 5]
    async with running(AngerProcessor(detector)) as (worker, recorder):
        await worker.queue_frames(sent)
        await eventually(lambda: recorder.errors)
    (error,) = recorder.errors
    assert cause in error
    assert recorder.audio() == sent
