"""Train a model: extract, rank, validate, calibrate, and fit to everything."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from angerline.errors import InputError
from angerline.features.catalogue import MODEL_FEATURE_NAMES
from angerline.features.compiler import Floats
from angerline.models.corpus.clip import Clip
from angerline.models.evaluation.metrics import macro_f1
from angerline.models.model_file import SHIPPED, Linear, ModelFile, StoredNet
from angerline.models.training.calibration import calibrate
from angerline.models.training.dataset import Dataset, extract
from angerline.models.training.linear import Scaling
from angerline.models.training.ranking import information_gain_ratio, rank
from angerline.models.training.sounds import sound_features
from angerline.models.training.svm import fit_svm
from angerline.models.training.traffic import Traffic, counted_rows
from angerline.models.training.validation import Rows, check_enough, choose, folds_of

COPIES = 4
FEATURE_COUNTS = 200, 800, len(MODEL_FEATURE_NAMES)
# The SVM's cost C, times the total weight of the rows, which suits sets of any size.
TOTAL_COSTS = 1.5, 5.0
_SOUNDS_FOR_EACH_ROW, _SOUND_WEIGHT = 0.15, 0.5
_SPEECH_TOTAL_COST, _SPEECH_SHARE = 10.0, 0.6
_ROWS_TO_RANK = 10_000  # more would change the ranking little, and take longer than the SVM does


def train(
    clips: Sequence[Clip],
    sounds: Sequence[Path] = (),
    *,
    net: StoredNet | None = None,
    copies: int = COPIES,
    folds: int = 10,
    seed: int = 0,
    cache: Path | None = None,
) -> ModelFile:
    """The shipped model lends its net, and without `sounds` its way of telling them from speech."""
    if net and not sounds:
        raise InputError("with a new net, speech must be told from other sounds anew: add --sounds")
    shipped = ModelFile.load(SHIPPED)
    net = net or shipped.net
    served = net.unpack() if net else None
    data = extract(clips, copies, seed, cache, sounds, served)
    check_enough(data)
    sampled = clips if any(clip.sampling_weight is not None for clip in clips) else ()
    if sampled:
        counted_rows(data, sampled)  # to fail before the long work
    if not sounds:
        return fit(data, data.features[:0], shipped.speech, net, folds, seed, sampled)
    others = sound_features(sounds, sounds_for(data), seed, served)
    return fit(data, others, fit_speech(data, others), net, folds, seed, sampled)


def sounds_for(data: Dataset) -> int:
    return round(_SOUNDS_FOR_EACH_ROW * len(data))


def fit(
    data: Dataset,
    sounds: Floats,
    speech: Linear,
    net: StoredNet | None,
    folds: int = 10,
    seed: int = 0,
    sampled: Sequence[Clip] = (),
) -> ModelFile:
    """`sounds` count as not angry, in case one of them ever passes for speech.

    If the data is a sample of traffic, `sampled` holds its clips, whose weights then count.
    """

    def trials(rows: Rows) -> Iterator[tuple[tuple[int, float], Floats]]:
        problem = _Problem(data[rows], sounds)
        unseen = problem.scaling(data.features[~rows])
        for count in FEATURE_COUNTS:
            fits = problem.solve(count, TOTAL_COSTS)
            for total_cost, (columns, weights, bias) in zip(TOTAL_COSTS, fits, strict=True):
                yield (count, total_cost), unseen[:, columns] @ weights + bias

    (count, total_cost), margins = choose(data, folds, seed, trials)
    calibration = calibrate(margins, data, seed)
    problem = _Problem(data, sounds)
    [(columns, weights, bias)] = problem.solve(count, [total_cost])
    slope, intercept = calibration.slope, calibration.intercept
    c = problem.c(total_cost)
    how = f"Trained on {data.summary()}, with {len(columns)} features and C {c:.2g}."
    file = ModelFile(
        history=[f"{how} {calibration.summary()}"],
        anger=problem.scaling.linear(columns, slope * weights, slope * bias + intercept),
        speech=speech,
        net=net,
        **calibration.fields,
    )
    if not sampled:
        return file
    traffic = Traffic(file, data, sampled, seed)
    fitted = traffic.calibrate(slope * margins[traffic.rows] + intercept)
    alarms = traffic.held_out_alarms(fitted.scores, folds_of(data, folds, seed)[traffic.rows])
    summary = replace(
        calibration, macro_f1=macro_f1(traffic.angry, alarms, traffic.weights)
    ).summary()
    return file.model_copy(update={"history": []}).changed(
        f"{how} {summary}",
        anger=fitted.applied_to(file.anger),
        **traffic.fields(fitted),
    )


def fit_speech(data: Dataset, sounds: Floats) -> Linear:
    """A second SVM on the same features, which tells speech from other sounds."""
    scaling = Scaling.of(data.features)
    table = scaling(np.concatenate((data.features, sounds)))
    is_speech = np.arange(len(table)) < len(data)
    weights = np.where(is_speech, _SPEECH_SHARE / len(data), (1 - _SPEECH_SHARE) / len(sounds))
    fitted = fit_svm(table, is_speech, _SPEECH_TOTAL_COST, weights)
    return scaling.linear(np.arange(table.shape[1]), *fitted)


class _Problem:
    """All that is learned from one set of rows before an SVM is: the scaling and the ranking."""

    def __init__(self, data: Dataset, sounds: Floats) -> None:
        self.scaling = Scaling.of(data.features)
        some = slice(None, None, -(-len(data) // _ROWS_TO_RANK))
        self._ranking = rank(information_gain_ratio(data.features[some], data.angry[some]))
        self._table = self.scaling(np.concatenate((data.features, sounds)))
        self._angry = np.append(data.angry, np.zeros(len(sounds), bool))
        self._weights = np.append(data.weights, np.full(len(sounds), _SOUND_WEIGHT, np.float32))

    def c(self, total_cost: float) -> float:
        return total_cost / float(self._weights.sum())

    def solve(
        self, count: int, total_costs: Sequence[float]
    ) -> Iterator[tuple[NDArray[np.intp], Floats, float]]:
        """The best `count` columns, their weights and the bias. Each fit starts from the last."""
        columns, fitted = np.sort(self._ranking[:count]), None
        table = self._table.take(columns, axis=1) if count < len(self._ranking) else self._table
        for total_cost in total_costs:
            fitted = fit_svm(table, self._angry, self.c(total_cost), self._weights, fitted)
            yield columns, *fitted
