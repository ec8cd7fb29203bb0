"""What the net is taught with: spectrograms of speech on random lines, and the teacher's answers.

No emotion label is read, so any speech will do.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soxr
import torch
from joblib import Parallel, delayed
from numpy.random import Generator
from numpy.typing import NDArray

from angerline.features.audio.codecs import SAMPLE_RATE, Samples
from angerline.features.audio.files import read_audio
from angerline.features.descriptors import spectrogram
from angerline.features.descriptors.pitch import find_path
from angerline.features.frame_table import HOP, POWER
from angerline.features.frames import Frames
from angerline.features.turn.voicing import VOICED, classify
from angerline.models.distillation.teacher import Teacher
from angerline.models.training.augmentation import Line, crop, read_background

_CROPPED_SHARE = 0.25
_FEWEST_FRAMES = 8
_TURNS_IN_A_JOB = 4000


class Examples(NamedTuple):
    """Turns of one length. The second axis holds each as recorded, then as a line carried it."""

    spectrograms: NDArray[np.float16]  # (turns, 2, frames, bands)
    answers: NDArray[np.float16]  # (turns, 2, steps, descriptors)


def make_examples(speech: Sequence[Path], noises: Sequence[Path], seed: int) -> list[Examples]:
    """One example for each of `speech`, in which a file may stand several times."""
    jobs = (
        delayed(_examples)(speech[start : start + _TURNS_IN_A_JOB], noises, (seed, start))
        for start in range(0, len(speech), _TURNS_IN_A_JOB)
    )
    by_length = defaultdict(list)
    for done in Parallel(n_jobs=-1, return_as="generator")(jobs):
        for examples in done:
            by_length[examples.answers.shape[2]].append(examples)
    return [
        Examples(*map(np.concatenate, zip(*by_length.pop(steps), strict=True)))
        for steps in sorted(by_length)
    ]


_teacher = cache(Teacher)


def _examples(
    speech: Sequence[Path], noises: Sequence[Path], seed: tuple[int, int]
) -> list[Examples]:
    torch.set_num_threads(1)
    rng, backgrounds = np.random.default_rng(seed), [read_background(path) for path in noises]
    by_length = defaultdict(list)
    for path in speech:
        if pair := _pair(read_audio(path), Line.random(rng, backgrounds), rng):
            by_length[len(pair[0][0])].append(pair)
    made = []
    for pairs in by_length.values():
        inputs, audio = zip(*(version for pair in pairs for version in pair), strict=True)
        arrays = np.array(inputs, np.float16), _teacher().describe(list(audio))
        made.append(Examples(*(array.reshape(-1, 2, *array.shape[1:]) for array in arrays)))
    return made


def _pair(samples: Samples, line: Line, rng: Generator) -> list[tuple[Samples, Samples]]:
    """The net's input and the teacher's, before and after the line. Empty if it has no voice."""
    clean = soxr.resample(samples, SAMPLE_RATE * line.speed, SAMPLE_RATE, "MQ")
    clean = crop(clean, rng) if rng.random() < _CROPPED_SHARE else clean
    carried = replace(line, speed=1).carry(clean, rng)
    pair: list[tuple[Samples, Samples]] = []
    for audio in carried, np.pad(clean, (0, len(carried) - len(clean))):
        frames = Frames()
        frames.add(audio)
        table = frames.table()
        kinds, first, end, power = classify(table, find_path(table, len(frames)))
        if not pair:  # both versions are cut where the service would cut the line's
            start, count = spectrogram.heard_range(table[POWER], first, end)
        if end - first < _FEWEST_FRAMES or not (kinds == VOICED).any():
            return []
        heard = np.pad(audio, (0, 4 * HOP))[start * HOP : (start + count) * HOP]
        pair.insert(0, (spectrogram.levels(table, start, count, 1 / power), heard))
    return pair
