"""What `angerline adapt` gains on a corpus that training left out.

Half of its speakers stand for an operator's recordings and the rest for later calls, and then
they swap.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile
from numpy.typing import ArrayLike
from scipy import signal

from angerline.detector import Detector
from angerline.features.audio.codecs import SAMPLE_RATE
from angerline.features.extraction import analyse_samples
from angerline.labelled_calls import stream_clips
from angerline.models.corpus.clip import Clip, speaker_groups
from angerline.models.evaluation.metrics import IVR_BASE_RATE
from angerline.models.model_file import ModelFile
from angerline.models.training.adaptation import recentre, refine
from angerline.models.training.calibration import CALL_TURNS
from angerline.models.training.dataset import extract
from angerline.models.training.fitting import COPIES
from load_tests.accuracy.held_out import HeldOut, Trial
from load_tests.accuracy.turns import Results
from load_tests.page import table

TURNS = 300
_LINES = {
    "As recorded": ([1], [1]),
    "Muffled": signal.butter(2, 900, fs=SAMPLE_RATE),
    "Tinny": ([1, -1], [1]),
}

Adapt = Callable[[Trial, list[Clip]], ModelFile]


def adapting(held_out: HeldOut) -> str:
    ways: dict[str, Adapt] = {
        "as trained": lambda trial, _: trial.model,
        "`adapt`": _recentred,
        "`adapt --labelled`": _refined,
    }

    def rows() -> Iterator[tuple[str, ...]]:
        for line, response in _LINES.items():
            trials = [
                _heard_through(response, one, Path(folder)) for one in held_out.corpus.values()
            ]
            for name, adapt in ways.items():
                found = [_figures(_after(adapt, trial)) for trial in trials]
                cells = (f"{f1:.1f} ({alarms:.0%})" for f1, alarms in (*found, np.mean(found, 0)))
                yield line, name, *cells

    with TemporaryDirectory() as folder:
        return table(("Line", "Model", *held_out.corpus, "mean"), rows())


def _heard_through(response: tuple[ArrayLike, ArrayLike], trial: Trial, folder: Path) -> Trial:
    clips = [replace(clip, path=folder / clip.path.name) for clip in trial.clips]
    for clip, samples in zip(clips, trial.audio.values(), strict=True):
        soundfile.write(clip.path, signal.lfilter(*response, samples), SAMPLE_RATE, "FLOAT")
    return replace(trial, clips=clips)


def _figures(results: Results) -> tuple[float, float]:
    return results.macro_f1(results.corpus[0]), float(results.verdict[~results.angry].mean())


def _after(adapt: Adapt, trial: Trial) -> Results:
    some = sorted({clip.speaker for clip in trial.clips})[::2]
    shuffled = [trial.clips[i] for i in np.random.default_rng(0).permutation(len(trial.clips))]
    one, other = ([c for c in shuffled if (c.speaker in some) == side] for side in (True, False))
    turns = []
    for known, later in (other, one), (one, other):
        detector = Detector(adapt(trial, known))
        turns += stream_clips(detector, later, read=trial.audio.__getitem__)
    return Results.of(one + other, turns)


def _recentred(trial: Trial, known: list[Clip]) -> ModelFile:
    calm = [clip for clip in known if not clip.angry][: round(TURNS * (1 - IVR_BASE_RATE))]
    angry = [clip for clip in known if clip.angry][: round(len(calm) * IVR_BASE_RATE)]
    traffic = calm + angry
    calls = (
        [analyse_samples(trial.audio[traffic[index]]) for index in call]
        for call in speaker_groups(traffic, CALL_TURNS, 0)
    )
    return recentre(trial.detector.model, calls, IVR_BASE_RATE)


def _refined(trial: Trial, known: list[Clip]) -> ModelFile:
    return refine(trial.detector.model, extract(known[:TURNS], COPIES))
