"""Choose the SVM's settings on speakers that it was not fitted to."""

from collections.abc import Callable, Iterator, Mapping
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from angerline.errors import InputError
from angerline.features.compiler import Floats
from angerline.models.evaluation.metrics import auc
from angerline.models.training.dataset import Dataset
from angerline.models.training.folds import speaker_folds

Setting = TypeVar("Setting")
Rows = NDArray[np.bool_]

FEWEST_SPEAKERS, FEWEST_TURNS = 3, 10  # of each class
_AS_GOOD = 0.003  # of AUC: a smaller gain is noise, and caution pays on lines not yet heard


def check_enough(data: Dataset) -> None:
    for name, rows in ("angry", data.angry), ("calm", ~data.angry):
        turns, speakers = len(set(data.clip[rows])), len(set(data.speaker[rows]))
        if not turns:
            raise InputError(
                f"there is no {name} turn with a voice in it, and both classes are needed"
            )
        if speakers < FEWEST_SPEAKERS:
            raise InputError(
                f"too few speakers: {speakers} have {name} turns, and {FEWEST_SPEAKERS} are "
                "needed, since no voice may be both trained and tested on"
            )
        if turns < FEWEST_TURNS:
            raise InputError(f"too few {name} turns: {turns}, and {FEWEST_TURNS} are needed")


def folds_of(data: Dataset, most: int, seed: int) -> NDArray[np.intp]:
    """Each row's fold. With few speakers, each is a fold."""
    return speaker_folds(data.speaker, data.corpus, min(most, len(set(data.speaker))), seed)


def choose(
    data: Dataset,
    folds: int,
    seed: int,
    trials: Callable[[Rows], Iterator[tuple[Setting, Floats]]],
) -> tuple[Setting, Floats]:
    """The first setting that is as good as the best, and its out-of-fold margins.

    `trials` learns from the rows that it is given, and yields each setting with its margins for
    the other rows, from the most regularised setting to the least.
    """
    fold = folds_of(data, folds, seed)
    margins: dict[Setting, Floats] = {}
    for held_out in tqdm(np.unique(fold), desc="Validating", unit="fold", disable=None):
        for setting, found in trials(fold != held_out):
            margins.setdefault(setting, np.zeros(len(data), np.float32))[fold == held_out] = found
    merit: Mapping[Setting, float] = {one: auc(data.angry, margins[one]) for one in margins}
    chosen = next(one for one in merit if merit[one] >= max(merit.values()) - _AS_GOOD)
    return chosen, margins[chosen]
