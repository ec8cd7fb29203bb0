"""The figures of an evaluation, from a table of predictions."""

import re
from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import roc_curve

from angerline.errors import InputError
from angerline.models.corpus.clip import Clip
from angerline.models.corpus.loading import Corpus
from angerline.models.evaluation import metrics

MIN_SPEAKERS_FOR_INTERVAL = 5

_LENGTH_BORDERS_S = (1, 2, 4)
_LENGTHS = ("under 1 s", "1 to 2 s", "2 to 4 s", "4 s and over")


@dataclass(frozen=True)
class Prediction:
    """What a model made of a clip. One that it did not score raised no alarm, so counts as calm."""

    clip: Clip
    angry: bool = False
    probability: float | None = None
    duration_s: float | None = None


@dataclass(frozen=True)
class Figures:
    """Shares from 0 to 1. Those that need a class which is absent are None."""

    turns: int
    angry_turns: int
    speakers: int
    anger_found: float | None
    false_alarms: float | None
    macro_f1: float | None = None
    macro_f1_interval: tuple[float, float] | None = None
    majority_macro_f1: float | None = None
    auc: float | None = None
    precision_at_base_rate: float | None = None


@dataclass(frozen=True)
class Evaluation:
    model: str
    history: list[str]
    corpora: list[dict[str, object]]
    warnings: list[str]
    overall: Figures
    unscored_turns: int
    base_rate: float
    classes: dict[str, metrics.ClassFigures]
    calibration_error: float
    reliability: list[metrics.ReliabilityBin]
    roc: list[tuple[float, float]]  # false alarms, anger found
    by: dict[str, dict[str, Figures]]


def summarise(
    predictions: Sequence[Prediction],
    model: str,
    corpora: Sequence[Corpus],
    history: Sequence[str] = (),
) -> Evaluation:
    scored = [one for one in predictions if one.probability is not None]
    if not scored:
        raise InputError("no turn could be scored: the recordings seem to hold no speech")
    truth, verdicts, probabilities = _columns(predictions)
    scored_truth, _, scored_probabilities = _columns(scored)
    overall = _figures(predictions)
    by_length = _breakdown(scored, _length)
    return Evaluation(
        model=model,
        history=list(history),
        corpora=[
            {
                "name": one.name,
                "turns": len(one.clips),
                "left_out": one.left_out,
                "kappa": one.kappa,
            }
            for one in corpora
        ],
        warnings=list(_warnings(corpora, history)),
        overall=overall,
        unscored_turns=len(predictions) - len(scored),
        base_rate=metrics.IVR_BASE_RATE,
        classes=metrics.class_figures(truth, verdicts),
        calibration_error=metrics.expected_calibration_error(scored_truth, scored_probabilities),
        reliability=metrics.reliability(scored_truth, scored_probabilities),
        roc=[] if overall.auc is None else _roc(truth, probabilities),
        by={
            "corpus": _breakdown(predictions, lambda one: one.clip.corpus),
            "language": _breakdown(predictions, lambda one: one.clip.language),
            "gender": _breakdown(predictions, lambda one: one.clip.gender),
            "length": {name: by_length[name] for name in _LENGTHS if name in by_length},
            "label": _breakdown(predictions, lambda one: one.clip.label),
        },
    )


def _warnings(corpora: Sequence[Corpus], history: Sequence[str]) -> Iterator[str]:
    # A model's history names its corpora, but not their speakers.
    lists = re.findall(r" speakers \((.*)\)[,.] ", "\n".join(history))
    for corpus in corpora:
        if any(f", {corpus.name}, " in f", {names}, " for names in lists):
            yield (
                f"the model learned from a corpus called {corpus.name}; if these are the same "
                "speakers, it will do worse on new ones than these figures say"
            )


def _columns(predictions: Sequence[Prediction]) -> tuple[list[bool], list[bool], list[float]]:
    return (
        [one.clip.angry for one in predictions],
        [one.angry for one in predictions],
        [one.probability or 0.0 for one in predictions],
    )


def _figures(predictions: Sequence[Prediction]) -> Figures:
    truth, verdicts, probabilities = _columns(predictions)
    speakers = [one.clip.speaker for one in predictions]
    classes = metrics.class_figures(truth, verdicts)
    angry, calm = classes["angry"], classes["calm"]
    counts = (len(truth), angry.turns, len(set(speakers)))
    found = angry.recall if angry.turns else None
    false_alarms = 1 - calm.recall if calm.turns else None
    if found is None or false_alarms is None:
        return Figures(*counts, found, false_alarms)
    interval = None
    if len(set(speakers)) >= MIN_SPEAKERS_FOR_INTERVAL:
        interval = metrics.macro_f1_interval(truth, verdicts, speakers)
    return Figures(
        *counts,
        found,
        false_alarms,
        macro_f1=metrics.macro_f1(truth, verdicts),
        macro_f1_interval=interval,
        majority_macro_f1=metrics.majority_macro_f1(truth),
        auc=metrics.auc(truth, probabilities),
        precision_at_base_rate=metrics.precision_at_base_rate(truth, verdicts),
    )


def _breakdown(
    predictions: Sequence[Prediction], group_of: Callable[[Prediction], str]
) -> dict[str, Figures]:
    groups: dict[str, list[Prediction]] = {}
    for one in predictions:
        groups.setdefault(group_of(one) or "unknown", []).append(one)
    return {name: _figures(groups[name]) for name in sorted(groups)}


def _length(prediction: Prediction) -> str:
    return _LENGTHS[bisect(_LENGTH_BORDERS_S, prediction.duration_s or 0)]


def _roc(truth: list[bool], probabilities: list[float]) -> list[tuple[float, float]]:
    false_alarms, found, _ = roc_curve(truth, probabilities)
    return [(x, y) for x, y in np.round([false_alarms, found], 4).T.tolist()]
