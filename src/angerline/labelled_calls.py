"""Labelled turns, played as telephone calls through the same path as live audio."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from tqdm import tqdm

from angerline.detector import Detector
from angerline.events import CallEscalated, Event, TurnScored
from angerline.features.audio.codecs import Samples, encode
from angerline.models.corpus.clip import Clip, as_calls
from angerline.models.evaluation.decisions import Prediction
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
    played = dict(_played(detector, clips, seed, read))
    firsts = (played[index][0] for index in range(len(clips)))
    return [first if isinstance(first, TurnScored) else None for first in firsts]


def predict(detector: Detector, clips: Sequence[Clip], seed: int = 0) -> list[Prediction]:
    """As `stream_clips`, for an evaluation. A sampled turn gets back what its call added to it."""
    model, predictions = detector.model, [Prediction(clip) for clip in clips]
    for index, (turn, *later) in _played(detector, clips, seed, Clip.read):
        if isinstance(turn, TurnScored):
            score = turn.score + (clips[index].baseline_shift or 0)
            predictions[index] = Prediction(
                clips[index],
                angry=score >= model.threshold,
                probability=model.probability(score),
                duration_s=turn.end_s - turn.start_s,
                score=score,
                escalated=any(isinstance(event, CallEscalated) for event in later),
            )
    return predictions


def _played(
    detector: Detector, clips: Sequence[Clip], seed: int, read: Callable[[Clip], Samples]
) -> Iterator[tuple[int, list[Event]]]:
    rng, calls = np.random.default_rng(seed), as_calls(clips, CALL_TURNS, seed)
    for call in tqdm(calls, desc="Streaming", unit="call", leave=False, disable=None):
        # A sampled turn has already come down a real line, and should score as it did then.
        gain_db = rng.uniform(-9, 9) if clips[call[0]].sampling_weight is None else 0
        played = play_call(detector, [read(clips[index]) for index in call], gain_db)
        yield from zip(call, played, strict=True)
