"""From margins that no fit has seen to log-odds, the call baseline's weights and a threshold."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from angerline.models.baseline import Baseline
from angerline.models.evaluation.metrics import macro_f1
from angerline.models.training.caller_fitting import fit_caller
from angerline.models.training.dataset import Dataset
from angerline.models.training.linear import rounded

Numbers = NDArray[np.floating]

CALL_TURNS = 6
# Where the weights of the baseline start. They stay near here unless speakers have many turns each.
_USUAL_BASELINE = np.array([-0.4, 1.8, -1.0])
_PRIOR_STRENGTH = 5.0
_LEVELLED_SHARE = 0.2  # of calls: gain control leaves no differences in level


@dataclass(frozen=True)
class Calibration:
    """A turn's own score is slope * margin + intercept."""

    slope: float
    intercept: float
    macro_f1: float
    fields: dict[str, Any]  # of the model file

    def summary(self) -> str:
        doubt = ", little better than chance: check the labels" if self.macro_f1 < 0.6 else ""
        return f"Macro-F1 on held-out speakers: {100 * self.macro_f1:.1f}{doubt}."


def calibrate(margins: Numbers, data: Dataset, seed: int) -> Calibration:
    """Platt's sigmoid, with what a call's earlier turns say as further inputs."""
    calls, level_db = _calls(data, seed)
    coefficients = np.array([1.0, 0.0, *_USUAL_BASELINE])
    for _ in range(3):  # the baseline reads scores, which depend on this fit; it soon settles
        own = coefficients[0] * margins + coefficients[1]
        inputs = np.c_[margins, np.ones(len(own)), _evidence(own, level_db, calls)]
        coefficients = _logistic(inputs, data, coefficients)
    scores = inputs @ coefficients
    threshold = best_threshold(scores, data.angry, data.weights)
    calm = ~data.angry
    slope, intercept, *baseline = coefficients.tolist()
    fields = {
        "baseline": rounded(baseline),
        "base_rate": rounded([np.average(data.angry, weights=data.weights)])[0],
        "threshold": rounded([threshold])[0],
        "calm_scores": quantiles(scores[calm]),
        "calm_own_score": rounded([slope * np.median(margins[calm]) + intercept])[0],
        "caller": fit_caller(slope * margins + intercept, level_db, data, calls),
    }
    real = ~data.augmented
    return Calibration(
        slope, intercept, macro_f1(data.angry[real], scores[real] >= threshold), fields
    )


def quantiles(scores: Numbers) -> list[float]:
    return rounded(np.quantile(scores, np.linspace(0, 1, 1001)))


def best_threshold(scores: Numbers, angry: NDArray[np.bool_], weights: Numbers) -> float:
    """The middle of the thresholds whose macro-F1 is near the best, whose own place is noise."""
    order = np.argsort(scores)
    missed = np.cumsum((weights * angry)[order], dtype=float)
    passed = np.cumsum((weights * ~angry)[order], dtype=float)
    found, wrong = missed[-1] - missed, missed + passed[-1] - passed
    f1 = found / (2 * found + wrong) + passed / (2 * passed + wrong)
    good = np.flatnonzero(f1[:-1] >= f1[:-1].max() - 0.003)
    return float(scores[order[good[0]]] + scores[order[good[-1] + 1]]) / 2


def _calls(data: Dataset, seed: int) -> tuple[list[list[int]], Numbers]:
    """Each session's rows as calls, and every row's level on its call."""
    rng = np.random.default_rng(seed)
    order = np.lexsort((rng.random(len(data)), data.session))
    sessions = np.split(order, np.flatnonzero(np.diff(data.session[order])) + 1)
    calls = [
        rows[start : start + CALL_TURNS].tolist()
        for rows in sessions
        for start in range(0, len(rows), CALL_TURNS)
    ]
    level_db = data.level_db.copy()
    for call in calls:
        if data.augmented[call[0]] and rng.random() < _LEVELLED_SHARE:
            level_db[call] = level_db[call[0]]
    return calls, level_db


def _evidence(own: Numbers, level_db: Numbers, calls: list[list[int]]) -> Numbers:
    evidence, scores, levels = np.zeros((len(own), 3)), own.tolist(), level_db.tolist()
    for call in calls:
        baseline = Baseline()
        for row in call:
            evidence[row] = baseline.evidence(levels[row])
            baseline = baseline.after(scores[row], levels[row])
    return evidence


def _logistic(inputs: Numbers, data: Dataset, start: Numbers) -> Numbers:
    """With a prior for each coefficient, which scikit-learn's does not take."""
    prior = np.array([0.0, 0.0, *_USUAL_BASELINE])
    strength = np.array([0.1, 0.01, *[_PRIOR_STRENGTH] * 3])
    weights, angry = data.weights.astype(float), data.angry

    def objective(coefficients: Numbers) -> tuple[float, Numbers]:
        scores, away = inputs @ coefficients, coefficients - prior
        loss = weights @ (np.logaddexp(0, scores) - angry * scores) + strength @ away**2 / 2
        return float(loss), (weights * (expit(scores) - angry)) @ inputs + strength * away

    return np.asarray(minimize(objective, start, jac=True, method="L-BFGS-B").x)
