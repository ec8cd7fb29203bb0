import numpy as np
import pytest

from angerline.models.evaluation import metrics

# The counts behind the English row of the first paper's Table 1.4.
ANGRY = np.repeat([False, False, True, True], [135, 29, 22, 59])
PREDICTED = np.repeat([False, True, False, True], [135, 29, 22, 59])


def test_the_papers_figures_come_out():
    figures = metrics.class_figures(ANGRY, PREDICTED)
    anger = figures["angry"]
    assert (anger.recall, anger.precision, anger.f) == pytest.approx((0.728, 0.67, 0.698), abs=1e-3)
    assert figures["calm"].turns == 164
    assert metrics.macro_f1(ANGRY, PREDICTED) == pytest.approx(0.77, abs=1e-3)
    assert metrics.majority_macro_f1(ANGRY) == pytest.approx(0.40, abs=0.005)


def test_precision_follows_the_base_rate():
    assert metrics.precision_at_base_rate(ANGRY, PREDICTED, 81 / 245) == pytest.approx(59 / 88)
    assert metrics.precision_at_base_rate(ANGRY, PREDICTED) == pytest.approx(0.146, abs=1e-3)
    assert metrics.precision_at_base_rate(ANGRY, ANGRY & False) == 0


def test_the_interval_widens_when_errors_gather_in_a_few_speakers():
    angry = np.tile([True, False], 200)
    predicted = angry ^ (np.arange(400) < 80)
    low, high = metrics.macro_f1_interval(angry, predicted, np.arange(400))
    wide_low, wide_high = metrics.macro_f1_interval(angry, predicted, np.arange(400) // 40)
    assert (low, high) == pytest.approx((0.76, 0.84), abs=0.01)
    assert wide_low < 0.65 < 0.95 < wide_high


def test_calibration_error_is_the_gap_between_claim_and_outcome():
    random = np.random.default_rng(0)
    probabilities = random.random(20000)
    angry = random.random(20000) < probabilities
    assert metrics.expected_calibration_error(angry, probabilities) < 0.015
    assert metrics.expected_calibration_error([0, 1, 1, 1], [1.0] * 4) == 0.25
