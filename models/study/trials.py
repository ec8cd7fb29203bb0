"""The cross-validation that all of the study's experiments share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from angerline.errors import InputError
from angerline.models.evaluation.metrics import auc, macro_f1
from angerline.models.training.dataset import Dataset
from angerline.models.training.folds import speaker_folds
from angerline.models.training.ranking import information_gain_ratio, rank
from angerline.models.training.svm import fit_svm

Rows = NDArray[np.bool_]
Columns = NDArray[np.intp]

ANGRY_WEIGHT = 0.4  # the papers train on a 40/60 split


class Result(NamedTuple):
    """Both out of 100."""

    macro_f1: float
    auc: float


@dataclass(frozen=True)
class Ranking:
    """Columns in order of merit, as learned without each fold in turn."""

    by_fold: list[Columns]

    @property
    def mean_rank(self) -> NDArray[np.float64]:
        ranks: NDArray[np.float64] = np.mean(np.argsort(self.by_fold), axis=0) + 1
        return ranks

    def top(self, count: int) -> Columns:
        return rank(-self.mean_rank)[:count]

    def top_by_fold(self, count: int) -> list[Columns]:
        return [order[:count] for order in self.by_fold]


class Trials:
    """One split by speaker, so that any two figures of a study compare like with like."""

    def __init__(self, data: Dataset, folds: int, seed: int, on_fit: Callable[[], object]) -> None:
        self.data, self.folds, self._on_fit = data, folds, on_fit
        self._threads = ThreadpoolController()
        language = np.where(data.language == "", data.corpus, data.language)
        self.languages: dict[str, Rows] = {str(one): language == one for one in np.unique(language)}
        self._fold = speaker_folds(data.speaker, language, folds, seed)
        for name, rows in self.languages.items():
            if not self.can_train(rows):
                raise InputError(
                    f"too few speakers of {name!r}: both angry and calm turns must be left to "
                    "train on when any fold of speakers is held out"
                )

    def can_train(self, rows: Rows) -> bool:
        classes = (rows & self.data.angry, rows & ~self.data.angry)
        return all(len(np.unique(self._fold[turns])) > 1 for turns in classes)

    def ranking(self, rows: Rows) -> Ranking:
        features, angry = self.data.features, self.data.angry
        trainings = (rows & (self._fold != fold) for fold in range(self.folds))
        return Ranking([rank(information_gain_ratio(features[t], angry[t])) for t in trainings])

    def run(self, rows: Rows, columns_by_fold: list[Columns]) -> dict[str, Result]:
        """Train on `rows` less each fold, and test on that fold in every language."""
        angry = self.data.angry
        margins = np.zeros(len(rows))
        for fold, columns in enumerate(columns_by_fold):
            held_out = self._fold == fold
            training = rows & ~held_out
            features = self.data.features[:, columns]
            spread = features[training].std(axis=0)
            z = (features - features[training].mean(axis=0)) / np.where(spread > 0, spread, 1)
            # A squared distance grows with the number of features, so C shrinks with it.
            c, weights = 1 / len(columns), self._weights(training)
            with self._threads.limit(limits=1):  # on fits this small, threads only get in the way
                coefficients, intercept = fit_svm(z[training], angry[training], c, weights)
            margins[held_out] = z[held_out] @ coefficients + intercept
            self._on_fit()
        return {
            name: Result(
                100 * macro_f1(angry[tested], margins[tested] > 0),
                100 * auc(angry[tested], margins[tested]),
            )
            for name, tested in self.languages.items()
        }

    def _weights(self, training: Rows) -> NDArray[np.float64]:
        """Each language weighs the same, however many turns it has."""
        weights = np.zeros(len(training))
        for rows in self.languages.values():
            angry, calm = training & rows & self.data.angry, training & rows & ~self.data.angry
            weights[angry] = ANGRY_WEIGHT / max(angry.sum(), 1)
            weights[calm] = (1 - ANGRY_WEIGHT) / max(calm.sum(), 1)
        scaled: NDArray[np.float64] = weights[training] / weights[training].mean()
        return scaled
