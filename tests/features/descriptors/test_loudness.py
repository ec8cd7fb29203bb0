import numpy as np
import pytest

from tests.features.signals import Analysis, buzz, silence, tone


def test_a_1_khz_tone_at_70_db_is_about_8_sone_and_1_acum():
    analysis = Analysis(tone(1000))
    assert analysis.steady("loudness") == pytest.approx(8, rel=0.25)
    assert analysis.steady("loudness.sharpness") == pytest.approx(1, rel=0.2)


def test_10_db_about_doubles_loudness_and_silence_has_none():
    samples = np.concatenate((tone(1000, 0.5), tone(1000, 0.5, db=-30), silence(0.3)))
    loudness = Analysis(samples).contours["loudness"]
    assert loudness[25] / loudness[75] == pytest.approx(2, rel=0.1)
    assert loudness[120] == 0


def test_the_same_power_is_louder_when_spread_over_many_bands():
    assert Analysis(buzz(150)).steady("loudness") > 2 * Analysis(tone(1000)).steady("loudness")


def test_higher_sounds_are_sharper():
    sharpness = [Analysis(tone(hz)).steady("loudness.sharpness") for hz in (500, 1000, 2000, 3000)]
    assert (np.diff(sharpness) > 0.1).all()
