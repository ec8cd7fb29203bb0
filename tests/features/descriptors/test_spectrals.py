import numpy as np
import pytest

from tests.features.signals import Analysis, noise, tone


@pytest.mark.parametrize("hz", [500, 1234, 3000])
def test_a_tone_is_its_own_centroid_and_roll_off(hz):
    analysis = Analysis(tone(hz))
    assert analysis.steady("spectrals.centroid") == pytest.approx(hz, abs=2)
    assert analysis.steady("spectrals.rolloff") == pytest.approx(hz + 20, abs=20)
    assert analysis.steady("spectrals.flatness") < 0.25


def test_white_noise_fills_the_telephone_band_evenly():
    analysis = Analysis(noise(3))
    assert analysis.steady("spectrals.centroid") == pytest.approx((300 + 3400) / 2, rel=0.03)
    assert analysis.steady("spectrals.rolloff") == pytest.approx(300 + 0.95 * 3100, rel=0.02)
    # The mean of a Rayleigh amplitude, over its root mean square.
    assert analysis.steady("spectrals.flatness") == pytest.approx(np.pi**0.5 / 2, abs=0.02)


@pytest.mark.parametrize(("weaker_db", "rolloff_hz"), [(10, 2500), (16, 600)])
def test_a_weak_high_tone_sets_the_tilt_and_above_5_percent_the_roll_off(weaker_db, rolloff_hz):
    analysis = Analysis(tone(600, db=-20) + tone(2500, db=-20 - weaker_db))
    assert analysis.steady("spectrals.tilt") == pytest.approx(-weaker_db, abs=0.25)
    assert analysis.steady("spectrals.rolloff") == pytest.approx(rolloff_hz, abs=50)


def test_flux_marks_where_the_spectrum_changes():
    flux = Analysis(np.concatenate((tone(500, 0.5), tone(2000, 0.5)))).contours["spectrals.flux"]
    assert flux[10:90].argmax() + 10 == 49
    assert flux[49] > 0.5
    assert flux[[25, 75]] == pytest.approx(0, abs=1e-3)
