"""Scoring is a dot product, split by feature group so that a verdict can be explained."""

import numpy as np

from angerline.features.catalogue import FEATURE_NAMES, GROUPS
from angerline.features.compiler import Floats
from angerline.models.model_file import Linear

# No single feature can outvote the rest on a line that training never heard.
Z_LIMIT = 4.0
_COLUMN = {name: column for column, name in enumerate(FEATURE_NAMES)}


class Scorer:
    def __init__(self, linear: Linear) -> None:
        self.bias = linear.bias
        self._columns = np.array([_COLUMN[name] for name in linear.features], np.intp)
        self._mean = np.array(linear.mean, np.float32)
        self._scale = np.array(linear.scale, np.float32)
        groups = np.array([name.split(".")[0] for name in linear.features])
        self._weights = (np.equal.outer(groups, GROUPS) * np.c_[linear.weights]).astype(np.float32)

    def by_group(self, features: Floats) -> Floats:
        """What each of GROUPS adds, for one turn or a table of them."""
        z = (features.take(self._columns, axis=-1) - self._mean) / self._scale
        return np.asarray(np.maximum(np.minimum(z, Z_LIMIT), -Z_LIMIT) @ self._weights)

    def score(self, features: Floats) -> Floats:
        return np.asarray(self.by_group(features).sum(axis=-1) + self.bias)
