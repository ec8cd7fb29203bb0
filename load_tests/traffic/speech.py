"""Real speech from the corpora, cut into turns and laid out as calls."""

import csv
import random
from pathlib import Path

import numpy as np

from angerline.errors import InputError
from angerline.features.audio.codecs import SAMPLE_RATE, Samples
from angerline.features.audio.files import read_audio
from angerline.features.extraction import analyse_samples
from angerline.features.frame_table import HOP

CLIPS = 300
SPEECH_SHARE = 0.4
LINE_NOISE = 10 ** (-60 / 20)


class Speech:
    """The same clips and pauses on every run."""

    def __init__(self, corpora: Path) -> None:
        self.corpora = corpora
        self.rows = [
            row | {"path": str(manifest.parent.resolve() / row["path"])}
            for manifest in sorted(corpora.glob("*/manifest.csv"))
            for row in csv.DictReader(manifest.read_text().splitlines())
            if row.get("emotion")
        ]
        if len(self.rows) < CLIPS:
            raise InputError(f"{corpora} needs a folder for each corpus, with a manifest.csv")
        chosen = random.Random(0).sample(self.rows, CLIPS)
        self.clips = [_trimmed(read_audio(Path(row["path"]))) for row in chosen]
        self.angry = [row["emotion"] == "anger" for row in chosen]
        self._tape = _with_pauses(self.clips)

    def unbroken(self, seconds: float, start_s: float = 0) -> Samples:
        """Speech with no pause long enough to end a turn."""
        return _looped(np.concatenate(self.clips), seconds, start_s)

    def call(self, seconds: float, start_s: float = 0) -> Samples:
        """A caller's side of a conversation."""
        return _looped(self._tape, seconds, start_s)


def _trimmed(clip: Samples) -> Samples:
    """From its first voice to its last, since the rest would count as speech and cost nothing."""
    speech = analyse_samples(clip)
    return clip[speech.first_frame * HOP : speech.end_frame * HOP]


def _with_pauses(clips: list[Samples]) -> Samples:
    pause = np.mean([len(clip) for clip in clips]) * (1 / SPEECH_SHARE - 1)
    rng = np.random.default_rng(0)
    pieces = [np.pad(clip, (int(pause * rng.uniform(0.5, 1.5)), 0)) for clip in clips]
    tape = np.concatenate(pieces)
    return tape + LINE_NOISE * rng.standard_normal(len(tape), np.float32)


def _looped(samples: Samples, seconds: float, start_s: float) -> Samples:
    return np.resize(np.roll(samples, -round(start_s * SAMPLE_RATE)), round(seconds * SAMPLE_RATE))
