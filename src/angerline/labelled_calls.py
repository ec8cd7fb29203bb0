"""Labelled turns, played as telephone calls through the same path as live audio."""

from collections.abc import Callable, Sequence

import numpy as np
from tqdm import tqdm

from angerline.detector import Detector
from angerline.events import Event, TurnScored
from angerline.features.audio.codecs import Samples, encode
from angerline.models.corpus.clip import Clip, speaker_groups
from angerline.models.training.calibration import CALL_TURNS
from angerline.stream_options import StreamOptions


def play_call(detector: Detector, turns: Sequence[Samples], gain_db: float) -> list[list[Event]]:
    """Each turn's events, on a mu-law line whose gain stops short of clipping."""
    peak = max(float(abs(turn).max(initial=1e-9)) for turn in turns)
    gain = np.float32(min(10 ** (gain_db / 20), 1 / peak))
    call = detector.call(options=StreamOptions(endpointing="manual"))
    return [[*call.feed(encode(turn * gain, "mulaw")), *call.end_turn()] for turn in turns]


def stream_clips(
    detector: Detector,
    clips: Sequence[Clip],
    seed: int = 0,
    read: Callable[[Clip], Samples] = Clip.read,
) -> list[TurnScored | None]:
    """Each clip's verdict, if it got one, in a call of its speaker's with a random gain."""
    rng = np.random.default_rng(seed)
    verdicts: list[TurnScored | None] = [None] * len(clips)
    calls = speaker_groups(clips, CALL_TURNS, seed)
    for call in tqdm(calls, desc="Streaming", unit="call", leave=False, disable=None):
        played = play_call(detector, [read(clips[index]) for index in call], rng.uniform(-9, 9))
        for index, (first, *_) in zip(call, played, strict=True):
            verdicts[index] = first if isinstance(first, TurnScored) else None
    return verdicts
