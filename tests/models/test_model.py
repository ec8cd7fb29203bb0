import numpy as np
import pytest

from angerline import InputError
from angerline.models.model import Model


def test_a_base_rate_shifts_probabilities_by_bayes_rule():
    usual, rare = Model(), Model(base_rate=0.04)
    prior = usual.file.base_rate
    for score in (-3.0, 0.0, 2.5):
        angry, calm = usual.probability(score) / prior, (1 - usual.probability(score)) / (1 - prior)
        assert rare.probability(score) == pytest.approx(0.04 * angry / (0.04 * angry + 0.96 * calm))
    assert rare.threshold == usual.threshold


@pytest.mark.parametrize("budget", [0.01, 0.05, 0.3])
def test_a_false_alarm_budget_lets_that_share_of_calm_turns_pass(budget):
    model = Model(false_alarm_rate=budget)
    passing = np.mean(np.array(model.file.calm_scores) >= model.threshold)
    assert passing == pytest.approx(budget, abs=0.002)


@pytest.mark.parametrize("setting", ["base_rate", "false_alarm_rate"])
@pytest.mark.parametrize("share", [0, 1, 4, float("nan")])
def test_a_share_outside_0_to_1_is_refused(setting, share):
    with pytest.raises(InputError, match="between 0 and 1"):
        Model(**{setting: share})


def test_drift_is_reported_either_way_once_enough_turns_show_it():
    model = Model()
    usual = np.random.default_rng(0).choice(model.file.calm_scores, 300)
    assert model.drift(usual) is None
    assert model.drift(usual[:20] + 4) is None
    assert "angerline adapt" in model.drift(usual + 4)
    assert "angerline adapt" in model.drift(usual - 4)
