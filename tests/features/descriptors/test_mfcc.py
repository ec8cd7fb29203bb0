import numpy as np
import pytest
from scipy import fft

from angerline.features import frame_table
from angerline.features.turn.voicing import VOICED
from tests.features.signals import Analysis, phrase, tone

BANDS = slice(frame_table.MEL_POWER, frame_table.MEL_POWER + frame_table.MEL_BANDS)


@pytest.mark.parametrize("band", [1, 6, 16])
def test_filters_are_100_mel_apart_and_share_out_a_tones_power(band):
    hz = 700 * (10 ** ((400 + 100 * band) / 2595) - 1)
    powers = Analysis(tone(hz, db=-20)).table[BANDS, 50]
    assert powers.argmax() == band
    assert powers.sum() == pytest.approx(0.01, rel=0.06)


def test_coefficients_are_the_cosine_transform_of_band_levels():
    analysis = Analysis(phrase())
    level = analysis.table[frame_table.POWER, analysis.kinds == VOICED].mean()
    levels_db = 10 * np.log10(analysis.table[BANDS] / level + 10 ** (-42 / 10))
    ours = [analysis.contours[f"mfcc.c{n}"] for n in range(17)]
    np.testing.assert_allclose(ours, fft.dct(levels_db, axis=0) / (2 * 17), atol=1e-3)
