import numpy as np
import pytest

from angerline import FEATURE_NAMES
from angerline.features.catalogue import GROUPS
from angerline.models.model_file import Z_LIMIT, Linear
from angerline.models.scorer import Scorer


def test_each_group_adds_its_own_features_and_an_outlier_counts_only_to_the_limit():
    values = {"mfcc.c1.all.mean": 7, "pitch.voiced.std": 1000, "mfcc.c2.all.mean": 0}
    linear = Linear(
        features=list(values), mean=[5, 0, 1], scale=[2, 1, 4], weights=[3, 0.5, 2], bias=-1
    )
    features = np.array([values.get(name, 99) for name in FEATURE_NAMES], np.float32)
    expected = dict.fromkeys(GROUPS, 0) | {"mfcc": 3 - 0.5, "pitch": 0.5 * Z_LIMIT}
    scorer = Scorer(linear)
    assert scorer.contributions(features) == pytest.approx(expected | {"bias": -1})
    assert scorer.score(np.stack([features] * 2)) == pytest.approx([sum(expected.values()) - 1] * 2)
