"""The linear SVM."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from angerline.features.compiler import Floats


def fit_svm(
    features: Floats,
    positive: NDArray[np.bool_],
    c: float,
    weights: NDArray[np.floating] | None = None,
    start: tuple[Floats, float] | None = None,
) -> tuple[Floats, float]:
    """Coefficients and intercept that minimise |w|^2 / 2 + C sum(weight * hinge^2).

    This is the objective of scikit-learn's LinearSVC, whose solver would copy the dense table into
    a sparse one four times the size, and take most of an hour over a cross-validation.
    """
    sign = np.where(positive, 1, -1).astype(np.float32)
    cost = (c * (np.ones(len(sign)) if weights is None else weights)).astype(np.float32)
    features = np.asarray(features, np.float32)

    def objective(point: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        w = point[:-1]
        hinge = np.maximum(1 - sign * (features @ w.astype(np.float32) + float(point[-1])), 0)
        pull = -2 * cost * sign * hinge
        loss = w @ w / 2 + np.sum(cost * hinge * hinge, dtype=float)
        return loss, np.append(w + pull @ features, pull.sum())

    point = np.zeros(features.shape[1] + 1) if start is None else np.append(*start)
    options = {"ftol": 1e-6, "gtol": 0, "maxcor": 30}
    point = minimize(objective, point, jac=True, method="L-BFGS-B", options=options).x
    return point[:-1].astype(np.float32), float(point[-1])
