import numpy as np
import pytest
from scipy.stats import binomtest

from angerline.models.estimates import agreement, estimate
from angerline.models.sampling import keep_chance

RUNS = 300


def traffic(random, separation, turns=20_000):
    """4% anger, and a threshold of 0 that about 5% of calm turns pass."""
    angry = random.random(turns) < 0.04
    scores = random.normal(-3.3, 2, turns) + 2 * separation * angry
    return angry, scores > 0, np.array([keep_chance(score, 0) for score in scores])


def first_in_line(random, chances, labels):
    return np.argpartition(random.random(len(chances)) / chances, labels)[:labels]


@pytest.mark.parametrize("labels", [20, 100, 1000])
@pytest.mark.parametrize("separation", [0.5, 2.5], ids=["poor model", "good model"])
def test_the_intervals_hold_with_little_anger_and_few_labels(labels, separation):
    random = np.random.default_rng(labels)
    angry, alarms, chances = traffic(random, separation)
    truths = {
        "anger": angry.mean(),
        "found": alarms[angry].mean(),
        "right": angry[alarms].mean(),
        "false_alarms": alarms[~angry].mean(),
    }
    samples = (first_in_line(random, chances, labels) for _ in range(RUNS))
    runs = [estimate(angry[rows], alarms[rows], chances[rows]) for rows in samples]
    for name, truth in truths.items():
        given = [one for run in runs if (one := getattr(run, name))]
        assert np.mean([one.low <= truth <= one.high for one in given]) >= 0.94, name
        if labels == 1000:  # and they say something
            values, widths = np.array([(one.value, one.high - one.low) for one in given]).T
            assert values.mean() == pytest.approx(truth, rel=0.05), name
            assert widths.mean() < 2 * np.ptp(np.quantile(values, [0.025, 0.975])), name


def test_with_equal_chances_an_interval_is_the_exact_binomial_one():
    anger = estimate([1] * 3 + [0] * 47, [False] * 50, [0.2] * 50).anger
    assert (anger.low, anger.high) == pytest.approx(binomtest(3, 50).proportion_ci())
    assert (anger.value, anger.turns) == (pytest.approx(0.06), 50)


def test_what_no_label_bears_on_is_not_estimated():
    assert set(vars(estimate([], [], [])).values()) == {None}
    assert set(vars(agreement([], [], [])).values()) == {None}
    calm = estimate([0, 0], [False, False], [0.1, 0.1])
    assert (calm.found, calm.right, calm.anger.value) == (None, None, 0)
    assert agreement([True], [True], [1]).kappa is None


@pytest.mark.parametrize("labels", [20, 200])
def test_agreement_is_that_of_the_traffic_and_not_of_the_sample(labels):
    random = np.random.default_rng(labels)
    angry, _, chances = traffic(random, 2.5)
    one, other = random.random((2, len(angry))) < np.where(angry, 0.8, 0.02)
    share = (one.mean() + other.mean()) / 2
    truths = {
        "same": (one == other).mean(),
        "on_anger": (one & other).mean() / share,
        "kappa": 1 - (one != other).mean() / (2 * share * (1 - share)),
    }
    samples = (first_in_line(random, chances, labels) for _ in range(RUNS))
    runs = [agreement(one[rows], other[rows], chances[rows]) for rows in samples]
    for name, truth in truths.items():
        given = [found for run in runs if (found := getattr(run, name))]
        assert np.mean([found.low <= truth <= found.high for found in given]) >= 0.94, name


def test_high_and_doubtful_scores_are_always_kept_and_any_may_be():
    chances = [keep_chance(score, 1) for score in (-1e9, -2, 0, 0.6, 1, 1e9)]
    assert 0 < chances[0] < chances[1] < chances[2] < 1
    assert chances[3:] == [1, 1, 1]
