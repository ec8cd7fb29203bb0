import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from angerline.errors import InputError
from angerline.models.corpus import labels


@pytest.mark.parametrize(
    ("votes", "by_majority", "by_mean"),
    [
        ("angry, annoyed, neutral", "angry", "angry"),
        ("annoyed, Slightly_Angry, NOT-ANGRY", "angry", "undecided"),
        ("clear rage, not sure, not sure", "undecided", "angry"),
        ("angry, calm, garbage", "undecided", "undecided"),
        ("garbage, n/a, angry", "garbage", "garbage"),
        ("garbage, calm", "undecided", "calm"),
        ("1.0, 0.78, 0", "angry", "angry"),
    ],
)
def test_votes_merge(votes, by_majority, by_mean):
    grades = [labels.grade_of(labels.normalise(vote), labels.GRADES) for vote in votes.split(",")]
    assert labels.merge_votes(grades, "majority") == by_majority
    assert labels.merge_votes(grades, "mean") == by_mean


def test_a_label_map_adds_labels_and_overrides_built_in_ones():
    grades = labels.with_label_map({"Annoyed": "calm", "Wütend": "0,9", "1": "garbage"})
    assert [labels.grade_of(label, grades) for label in ("annoyed", "wütend", "1")] == [
        0,
        0.9,
        None,
    ]
    with pytest.raises(InputError, match="cannot map 'x' to '5'"):
        labels.with_label_map({"x": "5"})


@pytest.mark.parametrize("label", ["2", "-1", "nan", "cross"])
def test_an_unknown_label_is_not_guessed(label):
    with pytest.raises(InputError, match=f"--label '{label}=angry'"):
        labels.grade_of(labels.normalise(label), labels.GRADES)


def test_kappa_pools_cohens_kappa_over_pairs_of_raters():
    random = np.random.default_rng(0)
    votes = (random.random(300) < 0.4) ^ (random.random((3, 300)) < [[0.05], [0.1], [0.3]])
    pairs = [(0, 1), (0, 2), (1, 2)]
    kappas = np.array([cohen_kappa_score(votes[a], votes[b]) for a, b in pairs])
    disagreement = np.array([np.mean(votes[a] != votes[b]) for a, b in pairs])
    pooled = np.average(kappas, weights=disagreement / (1 - kappas))
    for raters, expected in (("ab", kappas[0]), ("abc", pooled)):
        turns = [dict(zip(raters, turn, strict=False)) for turn in votes.T]
        assert labels.davies_fleiss_kappa(turns) == pytest.approx(expected)


def test_kappa_is_undefined_for_one_rater_or_one_class():
    assert labels.davies_fleiss_kappa([{"a": "angry"}, {"a": "calm"}]) is None
    assert labels.davies_fleiss_kappa([{"a": "calm", "b": "calm"}]) is None
