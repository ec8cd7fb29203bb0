"""Scoring is a dot product, split by feature group so that a verdict can be explained."""

import numpy as np

from angerline.features.catalogue import GROUPS, MODEL_FEATURE_NAMES
from angerline.features.compiler import Floats
from angerline.models.model_file import Z_LIMIT, Linear

_COLUMN = {name: column for column, name in enumerate(MODEL_FEATURE_NAMES)}


def standardise(features: Floats, mean: Floats, scale: Floats) -> Floats:
    z = features - mean
    z /= scale
    return np.asarray(np.maximum(np.minimum(z, Z_LIMIT, out=z), -Z_LIMIT, out=z))


class Scorer:
    """`standardised` and `score` take the features of one turn, or a table of them."""

    def __init__(self, linear: Linear) -> None:
        self.bias = linear.bias
        self._columns = np.array([_COLUMN[name] for name in linear.features], np.intp)
        self._mean = np.array(linear.mean, np.float32)
        self._scale = np.array(linear.scale, np.float32)
        self._weights = np.array(linear.weights, np.float32)
        groups = [name.split(".")[0] for name in linear.features]
        self._groups = list(dict.fromkeys([*GROUPS, *groups]))
        self._group_weights = np.equal.outer(self._groups, groups) * self._weights

    def standardised(self, features: Floats) -> Floats:
        return standardise(features.take(self._columns, axis=-1), self._mean, self._scale)

    def contributions(self, features: Floats) -> dict[str, float]:
        """What each group of one turn's features adds to its score, and then the bias."""
        added = self._group_weights @ self.standardised(features)
        return dict(zip(self._groups, added.tolist(), strict=True), bias=self.bias)

    def score(self, features: Floats) -> Floats:
        return np.asarray(self.standardised(features) @ self._weights + self.bias)
