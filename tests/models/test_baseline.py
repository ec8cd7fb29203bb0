import numpy as np
import pytest

from angerline.models.baseline import Baseline


def after(*turns):
    baseline = Baseline()
    for score, level_db in turns:
        baseline = baseline.after(score, level_db)
    return baseline


def test_a_first_turn_has_no_evidence():
    assert Baseline().evidence(-20) == (0, 0, 0)


def test_only_differences_in_level_count():
    loud, faint = after((-3, -12), (-2, -14)), after((-3, -42), (-2, -44))
    assert loud.evidence(-7) == pytest.approx(faint.evidence(-37))
    assert loud.evidence(-7)[1] > 0 > loud.evidence(-19)[1]


def test_anger_from_the_start_is_not_taken_for_the_callers_usual_voice():
    assert after(*[(4, -10)] * 4).evidence(-10)[2] < 0.1
    assert after(*[(-4, -10)] * 4).evidence(-10)[2] > 0.7


def test_angry_turns_leave_a_calm_baseline_in_place():
    calm = [(-4, -30)] * 3
    assert after(*calm, *[(5, -20)] * 6).evidence(-20) == pytest.approx(
        after(*calm).evidence(-20), rel=0.05
    )


def test_a_louder_turn_never_counts_for_less():
    baseline = after((-3, -50), (-3, -50))
    shifts = [baseline.shift((-0.3, 2, -1), level_db) for level_db in range(-70, 0)]
    assert np.diff(shifts).min() >= 0
    assert shifts[-1] > shifts[0]
