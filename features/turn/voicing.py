"""Voiced, unvoiced and silent frames, and where speech starts and ends (Rabiner, Sambur 1975)."""

import numpy as np
from numpy.typing import NDArray

from angerline.features.compiler import Floats, kernel
from angerline.features.frame_table import CROSSINGS, POWER
from angerline.features.simd.lane_math import TINY

Kinds = NDArray[np.int8]
SILENT, UNVOICED, VOICED = range(3)

_SHORTEST_VOWEL = 3  # frames
_AUDIBLE = 10 ** (-32 / 10)  # of the loudest frame's power
_LOUD = 10 ** (-15 / 10)  # is speech, however few its zero crossings
_HISSING = 0.25  # zero crossings for each sample, as from a 1 kHz tone
_LONGEST_CONSONANT = 25  # frames beyond the outer vowels that may still be speech


@kernel
def classify(table: Floats, pitch: Floats) -> tuple[Kinds, int, int, float]:
    """Each frame's kind, the range of frames that holds the speech, and its voiced power.

    Reads POWER and CROSSINGS in `table`, and `pitch`, shape (frames,), which is 0 without voice.
    Returns kinds of shape (frames,), the first frame, the frame after the last, and a share of full
    scale. Without a voiced frame, the range and the power are those of the whole turn.
    """
    count = len(pitch)
    loudest = TINY
    for t in range(count):
        loudest = max(loudest, table[POWER, t])

    kinds = np.zeros(count, np.int8)
    run, first, end = 0, count, 0
    for t in range(count):
        share = table[POWER, t] / loudest
        if share > _LOUD or (share > _AUDIBLE and table[CROSSINGS, t] > _HISSING):
            kinds[t] = UNVOICED
        run = run + 1 if pitch[t] > 0 and share > _AUDIBLE else 0
        if run >= _SHORTEST_VOWEL:
            for certain in range(t + 1 - _SHORTEST_VOWEL, t + 1):
                kinds[certain] = VOICED
            first, end = min(first, t + 1 - run), t + 1

    power, frames = 0.0, 0
    for t in range(count):
        if kinds[t] == VOICED or end == 0:
            power, frames = power + table[POWER, t], frames + 1
    level = power / max(frames, 1) + TINY
    if end == 0:
        return kinds, 0, max(count, 1), level

    earliest, latest = max(0, first - _LONGEST_CONSONANT), min(count, end + _LONGEST_CONSONANT)
    while first > earliest and kinds[first - 1] == UNVOICED:
        first -= 1
    while end < latest and kinds[end] == UNVOICED:
        end += 1
    return kinds, first, end, level
