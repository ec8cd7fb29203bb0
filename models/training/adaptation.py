"""Fit an existing model to an operator's own lines."""

from collections.abc import Iterable, Iterator

import numpy as np

from angerline.errors import InputError
from angerline.features.compiler import Floats
from angerline.features.extraction import Speech
from angerline.models.baseline import Baseline
from angerline.models.evaluation.metrics import auc
from angerline.models.model import Model
from angerline.models.model_file import ModelFile
from angerline.models.screening import skip_reason
from angerline.models.training.calibration import calibrate, quantiles
from angerline.models.training.dataset import Dataset
from angerline.models.training.linear import rounded
from angerline.models.training.svm import fit_svm
from angerline.models.training.validation import Rows, check_enough, choose

FEWEST_TURNS = 50
_BACKWARDS_AUC = 0.3
# On any new line a model is less sure, so calm turns rightly score up to this much higher than in
# training. Taking that out too cost 3 points of macro-F1 on corpora that training left out.
_USUAL_RISE = 1.0
# From a slight correction to letting the new turns rewrite them.
_TOTAL_COSTS = 0.03, 0.1, 0.3, 1.0, 3.0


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
    calm = np.sort(scores)[: max(round(len(scores) * (1 - angry_share)), 1)]
    return file.changed(
        f"Re-centred by {shift:+.2f} on {len(own)} unlabelled turns.",
        anger=file.anger.model_dump() | {"bias": rounded([file.anger.bias + shift])[0]},
        calm_scores=quantiles(calm),
    )


def refine(model: Model, data: Dataset, folds: int = 10, seed: int = 0) -> ModelFile:
    """Recalibrate on labelled turns, and correct the weights as far as validation bears out.

    The correction is an SVM that has the model's own score as one more, unpenalised, feature.
    """
    check_enough(data)
    own = model.anger.score(data.features)
    if auc(data.angry, own) < _BACKWARDS_AUC:
        raise InputError("the turns labelled calm sound the angrier: are the labels swapped?")
    table = np.c_[model.anger.standardised(data.features), own]

    def corrected(rows: Rows, total_cost: float) -> tuple[Floats, float]:
        # Enlarged this much, a feature needs so small a weight that its penalty is negligible.
        enlarge = np.append(np.ones(table.shape[1] - 1), 5 / total_cost**0.5).astype(np.float32)
        weights = data.weights[rows]
        c = total_cost / float(weights.sum())
        found, bias = fit_svm(table[rows] * enlarge, data.angry[rows], c, weights)
        return found * enlarge, bias

    def trials(rows: Rows) -> Iterator[tuple[float, Floats]]:
        yield 0.0, own[~rows]
        for total_cost in _TOTAL_COSTS:
            weights, bias = corrected(rows, total_cost)
            yield total_cost, table[~rows] @ weights + bias

    total_cost, margins = choose(data, folds, seed, trials)
    anger = model.file.anger
    weights, bias = np.array(anger.weights), anger.bias
    if total_cost:
        found, offset = corrected(np.ones(len(data), bool), total_cost)
        weights, bias = found[:-1] + found[-1] * weights, offset + found[-1] * bias
    calibration = calibrate(margins, data, seed)
    weights, bias = calibration.slope * weights, calibration.slope * bias + calibration.intercept
    return model.file.changed(
        f"{'Refined' if total_cost else 'Recalibrated'} on {data.summary()}. "
        + calibration.summary(),
        anger=anger.model_dump() | {"weights": rounded(weights), "bias": rounded([bias])[0]},
        **calibration.fields,
    )


def _own_scores(model: Model, call: Iterable[Speech]) -> Iterator[tuple[float, float]]:
    """The score and the level of each turn that is speech."""
    for speech in call:
        speechiness = float(model.speech.score(speech.features))
        if skip_reason(speech, speechiness, angry=False) is None:
            yield float(model.anger.score(speech.features)), speech.level_db
