"""What an operator acts on: which threshold to use, which calls escalate, what to listen to."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from angerline.models.corpus.clip import Clip, whole_calls
from angerline.models.evaluation import metrics
from angerline.models.evaluation.comparison import Comparison, compare
from angerline.models.model import Model

BUDGETS = 0.005, 0.01, 0.02, 0.05, 0.1
MISTAKES_SHOWN = 10  # of each kind
ANGRY_CALL_TURNS = 2  # one sharp word is not meant to escalate a call


@dataclass(frozen=True)
class Prediction:
    """What a model made of a clip. One that it did not score raised no alarm, so counts as calm."""

    clip: Clip
    angry: bool = False
    probability: float | None = None
    duration_s: float | None = None
    score: float | None = None
    escalated: bool = False  # whether `call.escalated` came with this turn


@dataclass(frozen=True)
class Threshold:
    """Counts are in 1,000 turns of traffic. Those that need a class which is absent are None."""

    false_alarm_rate: float | None  # the option's value that gives it; None for the one in use
    score: float
    anger_found: float | None
    found_per_1000: float | None
    false_alarms_per_1000: float | None
    alarms_right: float | None


@dataclass(frozen=True)
class Mistake:
    file: str
    start_s: float | None
    end_s: float | None
    speaker: str
    label: str
    probability: float | None


@dataclass(frozen=True)
class Calls:
    """Whole calls of one kind, and how many of them `call.escalated` was sent for."""

    calls: int
    escalated: int


def thresholds(
    predictions: Sequence[Prediction], model: Model, base_rate: float
) -> list[Threshold]:
    """The threshold in use among those of some false-alarm budgets, the strictest first."""
    truth = [one.clip.angry for one in predictions]
    weights = [one.clip.weight for one in predictions]
    scores = np.array([-np.inf if one.score is None else one.score for one in predictions])

    def row(budget: float | None, score: float) -> Threshold:
        verdicts = [one.angry for one in predictions] if budget is None else scores >= score
        classes = metrics.class_figures(truth, verdicts, weights)
        angry, calm = classes["angry"], classes["calm"]
        found, false = 1000 * base_rate * angry.recall, 1000 * (1 - base_rate) * (1 - calm.recall)
        return Threshold(
            budget,
            score,
            angry.recall if angry.turns else None,
            found if angry.turns else None,
            false if calm.turns else None,
            found / (found + false) if angry.turns and calm.turns and found + false else None,
        )

    rows = [
        row(budget, float(np.quantile(model.file.calm_scores, 1 - budget))) for budget in BUDGETS
    ]
    return sorted([*rows, row(None, model.threshold)], key=lambda one: -one.score)


def worst_mistakes(predictions: Sequence[Prediction]) -> dict[str, list[Mistake]]:
    """The wrong verdicts of which the model was surest. Turns that it did not score come last."""
    folder = os.path.commonpath({one.clip.path.absolute().parent for one in predictions})

    def mistake(one: Prediction) -> Mistake:
        clip, file = one.clip, os.path.relpath(one.clip.path, folder)
        speaker = clip.speaker.removeprefix(f"{clip.corpus.casefold()}-")
        return Mistake(file, clip.start_s, clip.end_s, speaker, clip.label, one.probability)

    def listed(labelled_angry: bool) -> list[Mistake]:
        wrong = [one for one in predictions if one.clip.angry == labelled_angry != one.angry]
        sign = 1 if labelled_angry else -1
        wrong.sort(key=lambda one: 2 if one.probability is None else sign * one.probability)
        return list(map(mistake, wrong[:MISTAKES_SHOWN]))

    return {"false_alarms": listed(False), "missed": listed(True)}


def escalation(predictions: Sequence[Prediction]) -> dict[str, Calls] | None:
    """None unless some turns come from whole calls."""
    if not (calls := _calls(predictions)):
        return None
    angry_turns, escalated, _ = map(np.array, zip(*calls, strict=True))
    kinds = {
        "angry": angry_turns >= ANGRY_CALL_TURNS,
        "one_angry_turn": angry_turns == 1,
        "calm": angry_turns == 0,
    }
    return {
        kind: Calls(int(rows.sum()), int(escalated[rows].sum())) for kind, rows in kinds.items()
    }


def compare_escalation(before: Sequence[Prediction], after: Sequence[Prediction]) -> Comparison:
    """As for turns, with each angry or calm call in place of a turn."""
    calls = [
        (angry_turns > 0, old, new, speaker)
        for (angry_turns, old, speaker), (_, new, _) in zip(
            _calls(before), _calls(after), strict=True
        )
        if not 0 < angry_turns < ANGRY_CALL_TURNS
    ]
    if not calls:
        return {}
    angry, old_verdicts, new_verdicts, speakers = zip(*calls, strict=True)
    return compare(angry, old_verdicts, new_verdicts, speakers)


def _calls(predictions: Sequence[Prediction]) -> list[tuple[int, bool, str]]:
    """Each whole call's number of angry turns, whether it escalated, and its speaker."""
    return [
        (
            sum(predictions[index].clip.angry for index in call),
            any(predictions[index].escalated for index in call),
            predictions[call[0]].clip.speaker,
        )
        for call in whole_calls([one.clip for one in predictions])
    ]
