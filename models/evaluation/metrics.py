"""How good a set of verdicts is. Every figure is a share from 0 to 1."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.metrics import f1_score, precision_recall_fscore_support, roc_auc_score

IVR_BASE_RATE = 0.04  # the share of angry turns in the papers' English IVR traffic

_CLASSES = [False, True]
_RESAMPLES = 2000


@dataclass(frozen=True)
class ClassFigures:
    precision: float
    recall: float
    f: float
    turns: int


@dataclass(frozen=True)
class ReliabilityBin:
    probability: float
    angry_share: float
    turns: int


def macro_f1(angry: ArrayLike, predicted: ArrayLike) -> float:
    """The unweighted mean of both classes' F-measures: the papers' f1."""
    return float(f1_score(angry, predicted, labels=_CLASSES, average="macro", zero_division=0))


def class_figures(angry: ArrayLike, predicted: ArrayLike) -> dict[str, ClassFigures]:
    figures = precision_recall_fscore_support(
        angry, predicted, labels=_CLASSES, average=None, zero_division=0
    )
    return {
        name: ClassFigures(float(precision), float(recall), float(f), int(turns))
        for name, precision, recall, f, turns in zip(("calm", "angry"), *figures, strict=True)
    }


def majority_macro_f1(angry: ArrayLike) -> float:
    """The score for always answering with the larger class."""
    truth = np.asarray(angry, bool)
    return macro_f1(truth, np.full(len(truth), truth.mean() > 0.5))


def auc(angry: ArrayLike, scores: ArrayLike) -> float:
    return float(roc_auc_score(angry, scores))


def macro_f1_interval(
    angry: ArrayLike, predicted: ArrayLike, speakers: ArrayLike, seed: int = 0
) -> tuple[float, float]:
    """A 95% bootstrap interval. It draws whole speakers, whose turns are not independent."""
    names, speaker = np.unique(np.asarray(speakers), return_inverse=True)
    outcome = 2 * np.asarray(angry, int) + np.asarray(predicted, int)
    outcomes = np.bincount(4 * speaker + outcome, minlength=4 * len(names)).reshape(-1, 4)
    random = np.random.default_rng(seed)
    draws = np.array([random.choice(outcomes, len(names)).sum(axis=0) for _ in range(_RESAMPLES)])
    right, wrong = draws[:, [0, 3]], draws[:, [1, 2]].sum(axis=1, keepdims=True)
    scores = (2 * right / np.maximum(2 * right + wrong, 1)).mean(axis=1)
    low, high = np.quantile(scores, [0.025, 0.975])
    return float(low), float(high)


def reliability(angry: ArrayLike, probabilities: ArrayLike, bins: int = 10) -> list[ReliabilityBin]:
    """For probabilities in bins of equal width, how often the turn really was angry."""
    truth, stated = np.asarray(angry, bool), np.asarray(probabilities, float)
    place: NDArray[np.intp] = np.minimum((stated * bins).astype(np.intp), bins - 1)
    return [
        ReliabilityBin(float(stated[rows].mean()), float(truth[rows].mean()), int(rows.sum()))
        for rows in (place == number for number in np.unique(place))
    ]


def expected_calibration_error(angry: ArrayLike, probabilities: ArrayLike, bins: int = 10) -> float:
    found = reliability(angry, probabilities, bins)
    gaps = [abs(one.probability - one.angry_share) for one in found]
    return float(np.average(gaps, weights=[one.turns for one in found]))


def precision_at_base_rate(
    angry: ArrayLike, predicted: ArrayLike, base_rate: float = IVR_BASE_RATE
) -> float:
    """The share of alarms that would be right if `base_rate` of all turns were angry."""
    figures = class_figures(angry, predicted)
    hits = base_rate * figures["angry"].recall
    false_alarms = (1 - base_rate) * (1 - figures["calm"].recall)
    return hits / (hits + false_alarms) if hits else 0.0
