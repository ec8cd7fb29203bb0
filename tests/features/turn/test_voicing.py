import numpy as np
import pytest

from angerline.features.turn.voicing import SILENT, UNVOICED, VOICED
from tests.features.signals import Analysis, noise, phrase, silence, vowel


def test_vowels_fricatives_and_pauses_are_told_apart():
    kinds = Analysis(phrase()).kinds
    for start, end, kind in (
        (3, 37, VOICED),
        (44, 58, UNVOICED),
        (64, 76, SILENT),
        (83, 117, VOICED),
    ):
        assert set(kinds[start:end]) == {kind}


@pytest.mark.parametrize(("hiss_s", "kept"), [(0, 0), (0.15, 15), (0.6, 25)])
def test_speech_reaches_from_its_vowels_into_a_quarter_second_of_consonant(hiss_s, kept):
    edge = np.concatenate((silence(0.7 - hiss_s), noise(1, -35)[: round(hiss_s * 8000)]))
    analysis = Analysis(np.concatenate((edge, vowel(140, 0.5), edge[::-1])))
    assert (analysis.first, analysis.end) == pytest.approx((70 - kept, 120 + kept), abs=2)


def test_a_voice_far_under_the_callers_is_silence():
    kinds = Analysis(np.concatenate((vowel(140, 0.5), vowel(200, 0.5, db=-60)))).kinds
    assert set(kinds[55:]) == {SILENT}


def test_without_voice_the_whole_turn_is_kept():
    analysis = Analysis(np.concatenate((silence(0.2), noise(0.5))))
    assert VOICED not in analysis.kinds
    assert (analysis.first, analysis.end) == (0, 70)
