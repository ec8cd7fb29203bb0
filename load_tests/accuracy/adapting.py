"""What `angerline adapt` gains on a corpus that training left out.

Half of its speakers stand for an operator's recordings and the rest for later calls; then they swap.
"""

from collections.abc import Callable, Iterator

import numpy as np

from angerline.detector import Detector
from angerline.features.extraction import analyse_samples
from angerline.models.model_file import ModelFile
from angerline.models.training.adaptation import recentre, refine
from angerline.models.training.calibration import CALL_TURNS
from angerline.models.training.clip import Clip, speaker_groups
from angerline.models.training.dataset import extract
from angerline.models.training.fitting import COPIES
from angerline.models.training.metrics import IVR_BASE_RATE
from angerline.simulation import stream_clips
from load_tests.accuracy.held_out import HeldOut, Trial
from load_tests.accuracy.turns import Results
from load_tests.page import table

TURNS = 300

Adapt = Callable[[Trial, list[Clip]], ModelFile]


def adapting(held_out: HeldOut) -> str:
    ways: dict[str, Adapt] = {
        "As trained": lambda trial, _: trial.model,
        f"Re-centred on up to {TURNS} unlabelled turns, {IVR_BASE_RATE:.0%} angry": _recentred,
        f"Refined on up to {TURNS} labelled turns": _refined,
    }

    def rows() -> Iterator[tuple[str, ...]]:
        for name, adapt in ways.items():
            found = [_after(adapt, trial).figures(c) for c, trial in held_out.corpus.items()]
            yield (
                name,
                *(f"{f1:.1f} ({ece:.3f})" for f1, _, ece in (*found, np.mean(found, axis=0))),
            )

    return table(("Macro-F1 (ECE)", *held_out.corpus, "mean"), rows())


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
