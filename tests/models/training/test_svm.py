import numpy as np
import pytest
from sklearn.svm import LinearSVC

from angerline.models.training.svm import fit_svm


@pytest.mark.parametrize("c", [0.001, 0.1])
def test_it_finds_scikit_learns_solution(c):
    rng = np.random.default_rng(0)
    features, weights = rng.standard_normal((600, 20), np.float32), rng.uniform(0.5, 2, 600)
    positive = features @ rng.standard_normal(20) + 2 * rng.standard_normal(600) > 2
    # So large an intercept scaling takes the penalty off the intercept.
    theirs = LinearSVC(C=c, intercept_scaling=100, tol=1e-8).fit(features, positive, weights)
    coefficients, intercept = fit_svm(features, positive, c, weights)
    assert coefficients == pytest.approx(theirs.coef_[0], abs=0.003)
    assert intercept == pytest.approx(theirs.intercept_[0], abs=0.003)
