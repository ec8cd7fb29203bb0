import numpy as np
import pytest

from angerline.errors import InputError
from angerline.models.training.folds import speaker_folds


def test_no_speaker_crosses_a_fold_and_each_corpus_reaches_every_fold():
    speakers = np.repeat(np.arange(35), np.arange(35) + 20)
    corpora = np.where(speakers < 5, "small", "large")
    folds = speaker_folds(speakers, corpora, 5, seed=1)
    assert all(len(set(folds[speakers == speaker])) == 1 for speaker in range(35))
    assert set(folds[corpora == "small"]) == set(folds[corpora == "large"]) == set(range(5))
    assert np.array_equal(folds, speaker_folds(speakers, corpora, 5, seed=1))
    assert not np.array_equal(folds, speaker_folds(speakers, corpora, 5, seed=2))


def test_corpora_of_one_speaker_each_still_fill_every_fold():
    assert set(speaker_folds(list("abc"), list("xyz"), 3)) == {0, 1, 2}


def test_too_few_speakers_are_named():
    with pytest.raises(InputError, match=r"too few speakers: 5 folds .* are 2 \(a, b\)"):
        speaker_folds(list("aabb"), list("xxxx"), 5)
