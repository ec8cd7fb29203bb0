"""The figures of an evaluation, from a table of predictions."""

import re
from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.metrics import roc_curve

from angerline.errors import InputError
from angerline.models.corpus.loading import Corpus
from angerline.models.evaluation import decisions, metrics
from angerline.models.evaluation.comparison import Comparison, compare
from angerline.models.evaluation.decisions import Prediction
from angerline.models.model import Model

_LENGTH_BORDERS_S = (1, 2, 4)
_LENGTHS = ("under 1 s", "1 to 2 s", "2 to 4 s", "4 s and over")


@dataclass(frozen=True)
class Figures:
    """Shares from 0 to 1. Those that need a class which is absent are None."""

    turns: int
    angry_turns: int
    speakers: int
    anger_found: float | None
    false_alarms: float | None
    macro_f1: float | None = None
    macro_f1_interval: metrics.Interval | None = None
    majority_macro_f1: float | None = None
    auc: float | None = None
    precision_at_base_rate: float | None = None


@dataclass(frozen=True)
class Against:
    """How the model differs from another, whose figures are the changes' `before`."""

    name: str  # as the user knows it
    model: str
    turns: Comparison
    calls: Comparison  # by `call.escalated`; empty without whole calls


@dataclass(frozen=True)
class Evaluation:
    model: str
    history: list[str]
    corpora: list[dict[str, object]]
    warnings: list[str]
    overall: Figures
    unscored_turns: int
    sampled: bool  # if so, shares are estimates for the traffic, and `base_rate` is its own
    base_rate: float
    classes: dict[str, metrics.ClassFigures]
    calibration_error: float
    reliability: list[metrics.ReliabilityBin]
    roc: list[tuple[float, float]]  # false alarms, anger found
    by: dict[str, dict[str, Figures]]
    thresholds: list[decisions.Threshold]
    mistakes: dict[str, list[decisions.Mistake]]
    escalation: dict[str, decisions.Calls] | None
    against: Against | None


def summarise(
    predictions: Sequence[Prediction],
    model: Model,
    corpora: Sequence[Corpus],
    other: tuple[str, Model, Sequence[Prediction]] | None = None,
) -> Evaluation:
    """`other` is a model to compare with: its name, itself, and what it made of the same clips."""
    scored = [one for one in predictions if one.probability is not None]
    if not scored:
        raise InputError("no turn could be scored: the recordings seem to hold no speech")
    truth, verdicts, probabilities, weights = _columns(predictions)
    scored_truth, _, stated, scored_weights = _columns(scored)
    sampled = all(one.clip.sampling_weight is not None for one in predictions)
    base_rate = metrics.IVR_BASE_RATE
    if sampled and len(set(truth)) == 2:
        base_rate = float(np.average(truth, weights=weights))

    def breakdown(
        some: Sequence[Prediction], group_of: Callable[[Prediction], str]
    ) -> dict[str, Figures]:
        groups: dict[str, list[Prediction]] = {}
        for one in some:
            groups.setdefault(group_of(one) or "unknown", []).append(one)
        return {name: _figures(groups[name], base_rate) for name in sorted(groups)}

    overall, by_length = _figures(predictions, base_rate), breakdown(scored, _length)
    return Evaluation(
        model=model.id,
        history=model.file.history,
        corpora=[
            {
                "name": one.name,
                "turns": len(one.clips),
                "left_out": one.left_out,
                "kappa": one.kappa,
            }
            for one in corpora
        ],
        warnings=[
            *learned_from(corpora, model),
            *(learned_from(corpora, other[1], "the other model") if other else ()),
        ],
        overall=overall,
        unscored_turns=len(predictions) - len(scored),
        sampled=sampled,
        base_rate=base_rate,
        classes=metrics.class_figures(truth, verdicts, weights),
        calibration_error=metrics.expected_calibration_error(scored_truth, stated, scored_weights),
        reliability=metrics.reliability(scored_truth, stated, scored_weights),
        roc=[] if overall.auc is None else _roc(truth, probabilities, weights),
        by={
            "corpus": breakdown(predictions, lambda one: one.clip.corpus),
            "language": breakdown(predictions, lambda one: one.clip.language),
            "gender": breakdown(predictions, lambda one: one.clip.gender),
            "length": {name: by_length[name] for name in _LENGTHS if name in by_length},
            "label": breakdown(predictions, lambda one: one.clip.label),
        },
        thresholds=decisions.thresholds(predictions, model, base_rate),
        mistakes=decisions.worst_mistakes(predictions),
        escalation=decisions.escalation(predictions),
        against=_against(predictions, *other) if other else None,
    )


def learned_from(corpora: Sequence[Corpus], model: Model, who: str = "the model") -> Iterator[str]:
    """Warnings. A model's history names its corpora, but not their speakers."""
    lists = re.findall(r" speakers \((.*)\)[,.] ", "\n".join(model.file.history))
    for corpus in corpora:
        if any(f", {corpus.name}, " in f", {names}, " for names in lists):
            yield (
                f"{who} learned from a corpus called {corpus.name}; if these are the same "
                "speakers, it will do worse on new ones than these figures say"
            )


def _against(
    after: Sequence[Prediction], name: str, model: Model, before: Sequence[Prediction]
) -> Against:
    truth, verdicts, _, weights = _columns(after)
    speakers = [one.clip.speaker for one in after]
    turns = compare(truth, [one.angry for one in before], verdicts, speakers, weights)
    return Against(name, model.id, turns, decisions.compare_escalation(before, after))


def _columns(
    predictions: Sequence[Prediction],
) -> tuple[list[bool], list[bool], list[float], list[float]]:
    return (
        [one.clip.angry for one in predictions],
        [one.angry for one in predictions],
        [one.probability or 0.0 for one in predictions],
        [one.clip.weight for one in predictions],
    )


def _figures(predictions: Sequence[Prediction], base_rate: float) -> Figures:
    truth, verdicts, probabilities, weights = _columns(predictions)
    speakers = [one.clip.speaker for one in predictions]
    figures = metrics.main_figures(truth, verdicts, weights)
    known: dict[str, Any] = {"anger_found": None, "false_alarms": None} | figures
    if "macro_f1" in figures:
        known |= {
            "majority_macro_f1": metrics.majority_macro_f1(truth, weights),
            "auc": metrics.auc(truth, probabilities, weights),
            "precision_at_base_rate": metrics.precision_at_base_rate(
                truth, verdicts, base_rate, weights
            ),
        }
        if len(set(speakers)) >= metrics.MIN_SPEAKERS_FOR_INTERVAL:
            interval = metrics.macro_f1_interval(truth, verdicts, speakers, weights)
            known["macro_f1_interval"] = interval
    return Figures(len(truth), sum(truth), len(set(speakers)), **known)


def _length(prediction: Prediction) -> str:
    return _LENGTHS[bisect(_LENGTH_BORDERS_S, prediction.duration_s or 0)]


def _roc(
    truth: list[bool], probabilities: list[float], weights: list[float]
) -> list[tuple[float, float]]:
    false_alarms, found, _ = roc_curve(truth, probabilities, sample_weight=weights)
    return [(x, y) for x, y in np.round([false_alarms, found], 4).T.tolist()]
