"""Cross-validation folds that no speaker crosses."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from angerline.errors import InputError


def speaker_folds(
    speakers: ArrayLike, corpora: ArrayLike, count: int, seed: int = 0
) -> NDArray[np.intp]:
    """Each row's fold. Every corpus is spread over the folds as evenly as its speakers allow."""
    names, first_rows, speaker_of_row, sizes = np.unique(
        np.asarray(speakers), return_index=True, return_inverse=True, return_counts=True
    )
    if count < 2:
        raise InputError(f"cross-validation needs at least 2 folds, not {count}")
    if len(names) < count:
        raise InputError(
            f"too few speakers: {count} folds need {count}, since no voice may be both trained "
            f"and tested on, and there are {len(names)} ({', '.join(map(str, names[:5]))})"
        )
    corpus_of_speaker = np.asarray(corpora)[first_rows]
    shuffled = np.random.default_rng(seed).permutation(len(names))
    fold_of_speaker = np.empty(len(names), np.intp)
    rows_in_all = np.zeros(count, int)
    for corpus in np.unique(corpus_of_speaker):
        rows_in_corpus = np.zeros(count, int)
        for speaker in shuffled[corpus_of_speaker[shuffled] == corpus]:
            emptiest = np.lexsort((rows_in_all, rows_in_corpus))[0]
            fold_of_speaker[speaker] = emptiest
            rows_in_corpus[emptiest] += sizes[speaker]
            rows_in_all[emptiest] += sizes[speaker]
    return fold_of_speaker[speaker_of_row]
