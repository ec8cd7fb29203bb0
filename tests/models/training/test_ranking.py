import numpy as np
import pytest

from angerline.models.training.ranking import information_gain_ratio, rank


def bits(*shares):
    return -sum(share * np.log2(share) for share in shares)


def test_it_matches_the_papers_equations_worked_by_hand():
    feature = [0, 0, 0, 0, 1, 1, 1, 1, 1, 1]
    angry = [0, 0, 0, 1, 1, 1, 1, 1, 0, 0]
    gain = 1 - 0.4 * bits(3 / 4, 1 / 4) - 0.6 * bits(4 / 6, 2 / 6)
    score = information_gain_ratio(np.array([feature], float).T, angry)
    assert score == pytest.approx([gain / bits(0.4, 0.6)])


def test_features_rank_by_how_well_they_separate_whatever_their_scale():
    random = np.random.default_rng(0)
    angry = random.random(2000) < 0.2
    features = random.normal(size=(2000, 100)).astype(np.float32)
    features[:, 0] = 7
    features[:, 3] = angry
    features[:, 70] += 2 * angry
    features[:, 9] += angry
    scores = information_gain_ratio(features, angry)
    assert list(rank(scores)[:3]) == [3, 70, 9]
    assert scores[[0, 3]] == pytest.approx([0, 1])
    assert information_gain_ratio(np.exp(features.astype(float)), angry) == pytest.approx(scores)


def test_ties_keep_their_order_and_nan_comes_last():
    assert list(rank([0.1, np.nan, 0.5, 0.1])) == [2, 0, 3, 1]
