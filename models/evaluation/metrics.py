"""How good a set of verdicts is. Every figure is a share from 0 to 1.

Where turns were sampled, `weights` says how many turns of real traffic each one stands for.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.metrics import f1_score, precision_recall_fscore_support, roc_auc_score

IVR_BASE_RATE = 0.04  # the share of angry turns in the papers' English IVR traffic
MIN_SPEAKERS_FOR_INTERVAL = 5

Weights = ArrayLike | None
Interval = tuple[float, float]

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
    share_of_turns: float


def macro_f1(angry: ArrayLike, predicted: ArrayLike, weights: Weights = None) -> float:
    """The unweighted mean of both classes' F-measures: the papers' f1."""
    options = {"labels": _CLASSES, "sample_weight": weights, "zero_division": 0}
    return float(f1_score(angry, predicted, average="macro", **options))


def class_figures(
    angry: ArrayLike, predicted: ArrayLike, weights: Weights = None
) -> dict[str, ClassFigures]:
    precision, recall, f, _ = precision_recall_fscore_support(
        angry, predicted, labels=_CLASSES, sample_weight=weights, zero_division=0
    )
    turns = np.bincount(np.asarray(angry, int), minlength=2)
    return {
        name: ClassFigures(float(precision[n]), float(recall[n]), float(f[n]), int(turns[n]))
        for n, name in enumerate(("calm", "angry"))
    }


def main_figures(
    angry: ArrayLike, predicted: ArrayLike, weights: Weights = None
) -> dict[str, float]:
    """Those of macro-F1, anger found and false alarms whose classes are present."""
    classes = class_figures(angry, predicted, weights)
    found, passed = classes["angry"], classes["calm"]
    figures = {"macro_f1": (found.f + passed.f) / 2} if found.turns and passed.turns else {}
    if found.turns:
        figures["anger_found"] = found.recall
    if passed.turns:
        figures["false_alarms"] = 1 - passed.recall
    return figures


def majority_macro_f1(angry: ArrayLike, weights: Weights = None) -> float:
    """The score for always answering with the larger class."""
    truth = np.asarray(angry, bool)
    larger = np.average(truth, weights=_each(weights, truth)) > 0.5
    return macro_f1(truth, np.full(len(truth), larger), weights)


def auc(angry: ArrayLike, scores: ArrayLike, weights: Weights = None) -> float:
    return float(roc_auc_score(angry, scores, sample_weight=weights))


def resampled(
    angry: ArrayLike, predicted: ArrayLike, speakers: ArrayLike, weights: Weights = None
) -> dict[str, NDArray[np.float64]]:
    """Bootstrap draws of the main figures. Whole speakers are drawn, since their turns are alike.

    The same speakers always give the same draws, so two models' draws can be subtracted. A draw
    that lacks a figure's class gives NaN for it.
    """
    names, speaker = np.unique(np.asarray(speakers), return_inverse=True)
    outcome = 2 * np.asarray(angry, int) + np.asarray(predicted, int)
    outcomes = np.bincount(4 * speaker + outcome, _each(weights, outcome), 4 * len(names))
    random, outcomes = np.random.default_rng(0), outcomes.reshape(-1, 4)
    drawn = (random.integers(len(names), size=len(names)) for _ in range(_RESAMPLES))
    draws = [np.bincount(one, minlength=len(names)) @ outcomes for one in drawn]
    passed, false_alarms, missed, found = np.transpose(draws)
    wrong = false_alarms + missed
    with np.errstate(invalid="ignore"):
        return {
            "macro_f1": found / (2 * found + wrong) + passed / (2 * passed + wrong),
            "anger_found": found / (found + missed),
            "false_alarms": false_alarms / (false_alarms + passed),
        }


def interval(draws: ArrayLike) -> Interval:
    low, high = np.nanquantile(np.asarray(draws, float), [0.025, 0.975])
    return float(low), float(high)


def macro_f1_interval(
    angry: ArrayLike, predicted: ArrayLike, speakers: ArrayLike, weights: Weights = None
) -> Interval:
    return interval(resampled(angry, predicted, speakers, weights)["macro_f1"])


def reliability(
    angry: ArrayLike, probabilities: ArrayLike, weights: Weights = None, bins: int = 10
) -> list[ReliabilityBin]:
    """For probabilities in bins of equal width, how often the turn really was angry."""
    truth, stated = np.asarray(angry, bool), np.asarray(probabilities, float)
    each = _each(weights, truth)
    place: NDArray[np.intp] = np.minimum((stated * bins).astype(np.intp), bins - 1)
    return [
        ReliabilityBin(
            float(np.average(stated[rows], weights=each[rows])),
            float(np.average(truth[rows], weights=each[rows])),
            int(rows.sum()),
            float(each[rows].sum() / each.sum()),
        )
        for rows in (place == number for number in np.unique(place))
    ]


def expected_calibration_error(
    angry: ArrayLike, probabilities: ArrayLike, weights: Weights = None
) -> float:
    found = reliability(angry, probabilities, weights)
    return sum(abs(one.probability - one.angry_share) * one.share_of_turns for one in found)


def precision_at_base_rate(
    angry: ArrayLike,
    predicted: ArrayLike,
    base_rate: float = IVR_BASE_RATE,
    weights: Weights = None,
) -> float:
    """The share of alarms that would be right if `base_rate` of all turns were angry."""
    figures = class_figures(angry, predicted, weights)
    hits = base_rate * figures["angry"].recall
    false_alarms = (1 - base_rate) * (1 - figures["calm"].recall)
    return hits / (hits + false_alarms) if hits else 0.0


def _each(weights: Weights, turns: NDArray[np.generic]) -> NDArray[np.float64]:
    return np.ones(len(turns)) if weights is None else np.asarray(weights, float)
