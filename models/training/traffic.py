"""Labelled turns as the traffic that they stand for, and a model's numbers set to suit it.

Copies down random lines, and turns that someone chose, may teach the weights. Probabilities, the
threshold, the false-alarm budget and every figure come from the rest, each at its sampling weight.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, stdtrit

from angerline.errors import InputError
from angerline.features.extraction import Speech
from angerline.models.baseline import Baseline
from angerline.models.caller import DEGREES_OF_FREEDOM, CallerModel
from angerline.models.corpus.clip import Clip, as_calls
from angerline.models.model_file import Linear, ModelFile
from angerline.models.odds import log_odds
from angerline.models.scorer import Scorer
from angerline.models.screening import FEWEST_VOICED_FRAMES, skip_reason
from angerline.models.training.calibration import CALL_TURNS, Numbers, best_threshold
from angerline.models.training.dataset import Dataset
from angerline.models.training.linear import rounded
from angerline.models.training.validation import Rows, check_enough

LEVELS = np.linspace(0, 1, 1001)  # of the quantiles in a model file
BODY = 0.85  # up to this quantile, calm scores can be measured even among unlabelled turns
_TURNS_ABOVE = 30  # a quantile with fewer turns above it is mostly noise
_TAIL_FREEDOM = 20  # on our corpora, the upper half of calm scores is a little wider than normal
# Scores assume this share of anger, about that of training, because the baseline and escalation
# read them. No threshold is set for more: it would flood a real line with false alarms.
_SCORES_RATE = 0.2
_SLOPE_PRIOR = 10.0  # the precision of the belief that scores need no stretching
_CALLER_PRIOR_TURNS = 20  # the old numbers of the caller model count for this many turns
# The caller model's usual chances of anger make about this share of a short call's turns angry.
# Left so on calmer traffic, they doubled false escalations after adapting.
_CHANCES_RATE, _LEAST_CHANCES = 0.09, 0.4
_CHANCES = "angry_at_start", "onset", "angry_turns_when_calm"


@dataclass(frozen=True)
class Fit:
    """A turn's own score is slope * margin + intercept."""

    slope: float
    intercept: float
    baseline: Sequence[float]
    own: Numbers
    scores: Numbers  # with the shift of each call's baseline

    def applied_to(self, linear: Linear, added: Numbers | float = 0, offset: float = 0) -> Linear:
        """The model that gives own scores, if margins came from `linear` with these additions."""
        weights = rounded(self.slope * np.add(linear.weights, added))
        [bias] = rounded([self.slope * (linear.bias + offset) + self.intercept])
        return linear.model_copy(update={"weights": weights, "bias": bias})


class Traffic:
    """`file` is the model to start from. Margins are given for `rows` of the data alone."""

    def __init__(self, file: ModelFile, data: Dataset, clips: Sequence[Clip], seed: int) -> None:
        self._file = file
        self._old_caller = CallerModel(
            **dict(file.caller or CallerModel.usual(file.calm_own_score))
        )
        self.rows = counted_rows(data, clips)
        data = data[self.rows]
        weights = np.array([clips[index].weight for index in data.clip])
        self.angry, self.speaker, self._level_db = data.angry, data.speaker, data.level_db.tolist()
        self.weights = weights * weights.sum() / (weights @ weights)  # sum to the effective count
        self.own = Scorer(file.anger).score(data.features).astype(float)

        row_of = {clip: row for row, clip in enumerate(data.clip.tolist())}
        counted = np.flatnonzero(_counted(clips)).tolist()
        calls = as_calls([clips[index] for index in counted], CALL_TURNS, seed)
        self._calls = [[row_of[counted[n]] for n in call if counted[n] in row_of] for call in calls]
        self._known_shift = np.array([clips[index].baseline_shift or 0.0 for index in row_of])

        speechiness = Scorer(file.speech).score(data.features).tolist()
        self._may_alarm = np.array([
            not skip_reason(Speech(features, 0, 0, FEWEST_VOICED_FRAMES, level_db), margin, True)
            for features, level_db, margin in zip(
                data.features, self._level_db, speechiness, strict=True
            )
        ])  # fmt: skip

    def mean(self, values: NDArray[Any], rows: Rows | slice = slice(None)) -> float:
        return float(np.average(values[rows], weights=self.weights[rows]))

    def scores(self, own: Numbers, baseline: Sequence[float]) -> Numbers:
        """As the turns would score in their calls."""
        scores, heard = own + self._known_shift, own.tolist()
        for call in self._calls:
            earlier = Baseline()
            for row in call:
                scores[row] += earlier.shift(baseline, self._level_db[row])
                earlier = earlier.after(heard[row], self._level_db[row])
        return np.asarray(scores)

    def alarms(self, scores: Numbers, threshold: float | Numbers) -> Rows:
        return np.asarray((scores >= threshold) & self._may_alarm)

    def calibrate(self, margins: Numbers) -> Fit:
        """Make log-odds of margins that no fit has seen.

        The baseline's weights need thousands of calls, so they are carried over: a call of the
        usual calm caller is shifted as much as before.
        """
        usual, louder, trust = self._file.baseline
        slope, intercept = 1.0, 0.0
        to_traffic = log_odds(self.mean(self.angry)) - log_odds(_SCORES_RATE)
        for _ in range(3):  # the baseline reads scores, which depend on this fit; it soon settles
            own = slope * margins + intercept
            moved = self.mean(own - self.own, ~self.angry)
            baseline = usual, louder, trust - usual * moved
            shift = self.scores(own, baseline) - own
            slope, intercept = _platt(margins, shift + to_traffic, self.angry, self.weights)
        own = slope * margins + intercept
        return Fit(slope, intercept, baseline, own, own + shift)

    def threshold(self, scores: Numbers, rows: Rows | slice = slice(None)) -> float:
        """Where macro-F1 is best by the turns' probabilities, which are steadier than labels."""
        scores, angry, weights = scores[rows], self.angry[rows], self.weights[rows]
        slope, intercept = _platt(scores, np.zeros(len(scores)), angry, weights)
        anger = expit(slope * scores + intercept)
        share = float(np.average(anger, weights=weights))
        thinned = np.exp(min(log_odds(_SCORES_RATE) - log_odds(share), 0))
        both = np.append(weights * anger * thinned, weights * (1 - anger))
        return best_threshold(np.tile(scores, 2), np.arange(len(both)) < len(scores), both)

    def held_out_alarms(self, scores: Numbers, fold: NDArray[np.intp]) -> Rows:
        """Each fold's verdicts, at a threshold that the other folds chose."""
        thresholds = np.zeros(len(scores))
        for held_out in np.unique(fold):
            thresholds[fold == held_out] = self.threshold(scores, fold != held_out)
        return self.alarms(scores, thresholds)

    def fields(self, fit: Fit) -> dict[str, Any]:
        """The numbers of a model file, apart from its weights, for the scores of `fit`."""
        return self._describe(fit.own, fit.scores) | {
            "baseline": rounded(fit.baseline),
            "base_rate": _SCORES_RATE,
            "threshold": rounded([self.threshold(fit.scores)])[0],
            "caller": self._caller(fit),
        }

    def fields_for_same_verdicts(self) -> dict[str, Any]:
        """Those that change probabilities and the budget, but no score, verdict or escalation."""
        file = self._file
        scores = self.scores(self.own, file.baseline)
        _, rise = _platt(scores, np.zeros(len(scores)), self.angry, self.weights, stretch=False)
        assumed = np.clip(expit(log_odds(self.mean(self.angry)) - rise), 1e-4, 1 - 1e-4)
        return self._describe(self.own, scores) | {
            "base_rate": rounded([assumed])[0],
            "caller": self._old_caller,
        }

    def _describe(self, own: Numbers, scores: Numbers) -> dict[str, Any]:
        calm = ~self.angry
        scores, weights = scores[calm], self.weights[calm]
        highest = np.argsort(scores)[-_TURNS_ABOVE:]
        measured = max(1 - float(weights[highest].sum() / weights.sum()), BODY)
        return {
            "traffic_rate": rounded([self.mean(self.angry)])[0],
            "calm_scores": rounded(with_tail(_quantiles(scores, weights, LEVELS), measured)),
            "calm_own_score": rounded(_quantiles(own[calm], weights, np.array([0.5])))[0],
        }

    def _caller(self, fit: Fit) -> CallerModel:
        """Single turns show where each class scores and how widely, but not how a call's turns
        hang together. So the old spreads keep their proportions."""
        old = self._old_caller
        calm_score = self.mean(fit.own, ~self.angry)
        gap, angry_turns = self.mean(fit.own, self.angry) - calm_score, self._turns(self.angry)
        old_gap = fit.slope * (old.angry_score - old.calm_score)
        gap = float(np.average([gap, old_gap], weights=[angry_turns, _CALLER_PRIOR_TURNS]))

        within = old.calm_spread**2 * DEGREES_OF_FREEDOM / (DEGREES_OF_FREEDOM - 2)
        seen = self.mean((fit.own - calm_score) ** 2, ~self.angry) / (within + old.offset_spread**2)
        counts = self._turns(~self.angry), _CALLER_PRIOR_TURNS
        widened = float(np.average([seen, fit.slope**2], weights=counts)) ** 0.5
        numbers = {
            "calm_score": calm_score,
            "angry_score": calm_score + gap,
            "calm_spread": widened * old.calm_spread,
            "angry_spread": widened * old.angry_spread,
            "offset_spread": widened * old.offset_spread,
            "db_per_score": old.db_per_score / widened,
        }
        rarer = min(max(self.mean(self.angry) / _CHANCES_RATE, _LEAST_CHANCES), 1)
        numbers |= {name: rarer * CallerModel.model_fields[name].default for name in _CHANCES}
        return old.model_copy(update=dict(zip(numbers, rounded([*numbers.values()]), strict=True)))

    def _turns(self, rows: Rows) -> float:
        """As many turns of equal weight would tell as much (Kish's effective sample size)."""
        return float(self.weights[rows].sum() ** 2 / np.sum(self.weights[rows] ** 2))


def counted_rows(data: Dataset, clips: Sequence[Clip]) -> Rows:
    """The rows that describe traffic. Raises `InputError` if they are too few to go by."""
    counted = _counted(clips)
    rows = np.asarray(~data.augmented & counted[data.clip])
    try:
        check_enough(data[rows])
    except InputError as error:
        if counted.all():
            raise
        raise InputError(f"{error}; only sampled turns count, so review more") from None
    return rows


def _counted(clips: Sequence[Clip]) -> Rows:
    """Beside a sample of real traffic, any other corpus is only for learning from."""
    if all(clip.sampling_weight is None for clip in clips):
        return np.ones(len(clips), bool)
    return np.array([bool(clip.sampling_weight) for clip in clips])


def with_tail(quantiles: Numbers, measured: float) -> Numbers:
    """Quantiles of calm scores at `LEVELS`, carried on smoothly above the level `measured`."""
    median, last = np.interp([0.5, measured], LEVELS, quantiles)
    reach = stdtrit(_TAIL_FREEDOM, LEVELS.clip(measured, 0.9999)) / stdtrit(_TAIL_FREEDOM, measured)
    return np.where(measured < LEVELS, median + (last - median) * reach, quantiles)


def _quantiles(values: Numbers, weights: Numbers, levels: Numbers) -> Numbers:
    order = np.argsort(values)
    below = (np.cumsum(weights[order]) - weights[order] / 2) / weights.sum()
    return np.asarray(np.interp(levels, below, values[order]))


def _platt(
    margins: Numbers, offset: Numbers, angry: Rows, weights: Numbers, stretch: bool = True
) -> tuple[float, float]:
    """The slope and intercept of a logistic regression, whose slope is drawn towards 1."""
    centre = float(np.mean(margins))
    inputs, prior = np.c_[margins - centre, np.ones(len(margins))], np.array([1.0, 0.0])
    strength = np.array([_SLOPE_PRIOR, 0.01])

    def objective(point: Numbers) -> tuple[float, Numbers]:
        scores, away = inputs @ point + offset, point - prior
        loss = weights @ (np.logaddexp(0, scores) - angry * scores) + strength @ away**2 / 2
        return float(loss), (weights * (expit(scores) - angry)) @ inputs + strength * away

    bounds = (0.1, None) if stretch else (1, 1), (None, None)
    slope, at_centre = minimize(objective, prior, jac=True, method="L-BFGS-B", bounds=bounds).x
    return float(slope), float(at_centre - slope * centre)
