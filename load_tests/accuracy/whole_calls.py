"""Clips laid out as one telephone call, in which the detector must find the turns itself."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.random import Generator

from angerline.detector import Detector
from angerline.events import TurnScored
from angerline.features.audio.codecs import SAMPLE_RATE, Samples, decode, encode

ASTERISK = Path("/usr/share/asterisk")
PAUSE = SAMPLE_RATE


def with_pauses(clips: Sequence[Samples]) -> Samples:
    return np.concatenate([np.pad(clip, PAUSE // 2) for clip in clips])


def play(detector: Detector, clips: Sequence[Samples], rng: Generator) -> list[list[TurnScored]]:
    """The scored turns that began in each clip, on a mu-law line with a random gain."""
    audio = with_pauses(clips)
    gain = np.float32(min(10 ** (rng.uniform(-9, 9) / 20), 1 / abs(audio).max()))
    ends_s = np.cumsum([len(clip) + PAUSE for clip in clips]) / SAMPLE_RATE
    turns: list[list[TurnScored]] = [[] for _ in clips]
    for event in detector.score(decode(encode(audio * gain, "mulaw"), "mulaw")):
        if isinstance(event, TurnScored):
            turns[np.searchsorted(ends_s, event.start_s)].append(event)
    return turns
