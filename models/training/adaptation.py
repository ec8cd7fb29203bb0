"""Fit an existing model to an operator's own lines."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from angerline.errors import InputError
from angerline.features.compiler import Floats
from angerline.features.extraction import Speech
from angerline.models.baseline import Baseline
from angerline.models.corpus.clip import Clip
from angerline.models.evaluation.comparison import Comparison, compare
from angerline.models.evaluation.metrics import auc
from angerline.models.model import Model
from angerline.models.model_file import ModelFile
from angerline.models.screening import skip_reason
from angerline.models.training.calibration import Numbers
from angerline.models.training.dataset import Dataset
from angerline.models.training.linear import rounded
from angerline.models.training.traffic import BODY, LEVELS, Fit, Traffic, with_tail
from angerline.models.training.validation import Rows, folds_of

FEWEST_TURNS = 50
_BACKWARDS_AUC = 0.3
# On any new line a model is less sure, so calm turns rightly score up to this much higher than in
# training. Taking that out too cost 3 points of macro-F1 on corpora that training left out.
_USUAL_RISE = 1.0
# Unlabelled calls that should be 4% angry may hold no anger at all. The budget allows for either.
_SHARE_DOUBT = 0.02
_CORRECTION = 4.0  # the expected length of the vector that is added to the weights
_SURE_ENOUGH = 0.8  # the share of bootstrap draws in which a change must do better

Changed = Literal["weights", "threshold", "nothing"]
_STEPS: dict[Changed, str] = {
    "weights": "Refined",
    "threshold": "Kept the weights, and set the threshold",
    "nothing": "Kept the verdicts, and set probabilities",
}


@dataclass(frozen=True)
class Refinement:
    file: ModelFile
    changed: Changed  # of what decides verdicts
    tried: dict[Changed, Comparison]  # each against the old model, on held-out speakers


def recentre(model: Model, calls: Iterable[Iterable[Speech]], angry_share: float) -> ModelFile:
    """Shift all scores, so that these calls' typical calm turn scores about as in training."""
    heard = [list(_own_scores(model, call)) for call in calls]
    own = [score for call in heard for score, _ in call]
    if len(own) < FEWEST_TURNS:
        raise InputError(
            f"the recordings hold {len(own)} turns of speech, and {FEWEST_TURNS} are needed"
        )
    file = model.file
    rise = float(np.quantile(own, (1 - angry_share) / 2)) - file.calm_own_score
    shift = min(max(rise, 0), _USUAL_RISE) - rise

    scores = []
    for call in heard:
        baseline = Baseline()
        for score, level_db in call:
            scores.append(score + shift + baseline.shift(file.baseline, level_db))
            baseline = baseline.after(score + shift, level_db)
    return file.changed(
        f"Re-centred by {shift:+.2f} on {len(own)} unlabelled turns.",
        anger=file.anger.model_dump() | {"bias": rounded([file.anger.bias + shift])[0]},
        calm_scores=rounded(_calm_among(np.array(scores), angry_share)),
    )


def refine(
    model: Model, data: Dataset, clips: Sequence[Clip], folds: int = 10, seed: int = 0
) -> Refinement:
    """Learn from labelled turns, and keep only what does better on speakers that it never heard.

    `data` holds the features of `clips`. Probabilities and the false-alarm budget are set anew
    whatever is kept.
    """
    file, traffic = model.file, Traffic(model.file, data, clips, seed)
    if auc(traffic.angry, traffic.own) < _BACKWARDS_AUC:
        raise InputError("the turns labelled calm sound the angrier: are the labels swapped?")
    fold = folds_of(data, folds, seed)
    table, own = model.anger.standardised(data.features), model.anger.score(data.features)
    margins = np.zeros(len(data))
    for rows in (fold != held_out for held_out in np.unique(fold)):
        added, offset = _correction(table[rows], own[rows], data.angry[rows], data.weights[rows])
        margins[~rows] = own[~rows] + table[~rows] @ added + offset

    fits: dict[Changed, Fit] = {
        "threshold": traffic.calibrate(traffic.own),
        "weights": traffic.calibrate(margins[traffic.rows]),
    }
    before = traffic.alarms(traffic.scores(traffic.own, file.baseline), file.threshold)
    tried = {}
    for change, fit in fits.items():
        after = traffic.held_out_alarms(fit.scores, fold[traffic.rows])
        tried[change] = compare(traffic.angry, before, after, traffic.speaker, traffic.weights)
    f1 = {change: comparison["macro_f1"] for change, comparison in tried.items()}
    better = [change for change in f1 if f1[change].chance_of_rise >= _SURE_ENOUGH]
    changed: Changed = max(better, key=lambda change: f1[change].after, default="nothing")

    was = f1["weights"].before
    now, fields = was, traffic.fields_for_same_verdicts()
    if changed != "nothing":
        fit, now = fits[changed], f1[changed].after
        new = _correction(table, own, data.angry, data.weights) if changed == "weights" else ()
        fields = traffic.fields(fit) | {"anger": fit.applied_to(file.anger, *new)}
    refined = file.changed(
        f"{_STEPS[changed]} on {data.summary()}. Macro-F1 on held-out speakers: "
        f"{100 * was:.1f} before, {100 * now:.1f} after.",
        **fields,
    )
    return Refinement(refined, changed, tried)


def _correction(table: Floats, own: Floats, angry: Rows, weights: Floats) -> tuple[Floats, float]:
    """What to add to the weights and the bias: a ridge logistic regression on top of `own`.

    Unlike an SVM's margins, its results are on one scale in every fold.
    """
    weights, spread = weights / weights.max(), np.float32(_CORRECTION / table.shape[1] ** 0.5)
    centre = table.mean(axis=0)  # else the weights would spend themselves on the line's offset
    inputs = (table - centre) * spread

    def objective(point: Numbers) -> tuple[float, Numbers]:
        away, scores = point[:-1], own + inputs @ point[:-1].astype(np.float32) + point[-1]
        loss = weights @ (np.logaddexp(0, scores) - angry * scores) + away @ away / 2
        pull = (weights * (expit(scores) - angry)).astype(np.float32)
        return float(loss), np.append(pull @ inputs + away, pull.sum())

    start = np.zeros(table.shape[1] + 1)
    point = minimize(objective, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-5}).x
    added = (point[:-1] * spread).astype(np.float32)
    return added, float(point[-1] - centre @ added)


def _calm_among(scores: Numbers, angry_share: float) -> Numbers:
    """Quantiles of the calm turns' scores, when nothing says which turns those are.

    The highest scores are of angry and of calm turns alike, and a false-alarm budget is all about
    the calm ones among them. So that tail is inferred from the body of the scores.
    """
    calm_share = 1 - max(angry_share - _SHARE_DOUBT, angry_share / 2)
    inferred = with_tail(np.quantile(scores, LEVELS * calm_share), BODY)
    # Even if every turn is calm, a higher threshold than this would use under half of its budget.
    return np.minimum(inferred, np.quantile(scores, (1 + LEVELS) / 2))


def _own_scores(model: Model, call: Iterable[Speech]) -> Iterator[tuple[float, float]]:
    """The score and the level of each turn that is speech."""
    for speech in call:
        speechiness = float(model.speech.score(speech.features))
        if skip_reason(speech, speechiness, angry=False) is None:
            yield float(model.anger.score(speech.features)), speech.level_db
