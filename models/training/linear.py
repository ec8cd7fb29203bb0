"""A linear model while it is being fitted, and its way into a model file."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from angerline.features.catalogue import MODEL_FEATURE_NAMES
from angerline.features.compiler import Floats
from angerline.models.model_file import Linear
from angerline.models.scorer import standardise


@dataclass(frozen=True)
class Scaling:
    mean: Floats
    scale: Floats

    @classmethod
    def of(cls, features: Floats) -> Self:
        mean, deviation = features.mean(axis=0), features.std(axis=0)
        constant = deviation <= 1e-5 * abs(mean) + 1e-9
        return cls(mean, np.where(constant, 1, deviation))

    def __call__(self, features: Floats) -> Floats:
        return standardise(features, self.mean, self.scale)

    def linear(self, columns: NDArray[np.intp], weights: Floats, bias: float) -> Linear:
        """The model that gives these weights to these columns."""
        return Linear(
            features=[MODEL_FEATURE_NAMES[column] for column in columns],
            mean=rounded(self.mean[columns]),
            scale=rounded(self.scale[columns]),
            weights=rounded(weights),
            bias=rounded([bias])[0],
        )


def rounded(numbers: ArrayLike) -> list[float]:
    """Six digits are all that float32 holds, and halve the size of the file."""
    return [float(f"{number:.6g}") for number in np.asarray(numbers).tolist()]
