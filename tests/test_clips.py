import tracemalloc

import numpy as np
import pytest

from angerline.clips import SampledTurn, Sampler
from angerline.demo.sample_call import calm_call
from angerline.events import TurnScored
from angerline.features.audio.codecs import SAMPLE_RATE, decode, encode
from angerline.features.segmentation import LONGEST_TURN
from angerline.stream_options import StreamOptions
from tests.end_to_end.calls import line_audio, verdicts


class EveryTurn(Sampler):
    def offer(self, event, audio, threshold):
        return super().offer(event, audio, threshold=-np.inf)


def play(call, samples, packet=160):
    data = encode(samples, "mulaw")
    packets = (data[start : start + packet] for start in range(0, len(data), packet))
    return [event for part in packets for event in call.feed(part)]


def kept_audio(events):
    return [decode(event.clip.mulaw, "mulaw") for event in events if type(event) is SampledTurn]


@pytest.mark.parametrize("packet", [160, 100_000])
def test_a_clip_is_its_turn_and_changes_no_event(detector, packet):
    call = detector.call(sampler=EveryTurn())
    events = [call.started, *play(call, line_audio(), packet), *call.end()]
    assert verdicts(events)[:-1] == verdicts(detector.score(line_audio()))[:-1]
    scored = [event for event in events if isinstance(event, TurnScored)]
    assert len(scored) == 6
    for turn in scored:
        at_s = encode(line_audio(), "mulaw").index(turn.clip.mulaw) / SAMPLE_RATE
        assert turn.start_s - 0.5 <= at_s <= turn.start_s
        assert at_s + len(turn.clip.mulaw) / SAMPLE_RATE == pytest.approx(turn.end_s, abs=0.3)
        assert "clip" not in turn.to_json()


@pytest.mark.parametrize("endpointing", ["auto", "manual"])
def test_paused_audio_is_never_kept(detector, endpointing):
    speech = np.clip(calm_call()[:28_000], -0.5, 0.5)
    card_number = np.tile(np.float32([0.9] * 20 + [-0.9] * 20), 101)
    call = detector.call(options=StreamOptions(endpointing=endpointing), sampler=EveryTurn())
    events = play(call, speech[:14_000]) + call.set_paused(True)
    events += play(call, card_number) + call.set_paused(False)
    clips = kept_audio(events + play(call, speech[14_000:]) + call.end())
    assert clips
    assert max(np.abs(clip).max() for clip in clips) < 0.6


@pytest.mark.parametrize("endpointing", ["auto", "manual"])
def test_a_long_call_holds_one_turns_audio_at_most(detector, endpointing):
    options = StreamOptions(endpointing=endpointing, silence_ms=5000)
    call = detector.call(options=options, sampler=EveryTurn())
    tracemalloc.start()
    for _ in range(20):
        play(call, line_audio(), 8000)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 20 * line_audio().nbytes / 3
    assert all(len(clip) <= LONGEST_TURN for clip in kept_audio(call.end()))


def test_without_a_sampler_no_audio_is_held(detector):
    assert kept_audio(detector.score(line_audio())) == []
