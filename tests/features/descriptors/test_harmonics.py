import pytest
from scipy import signal

from tests.features.signals import RATE, Analysis, buzz, noise


@pytest.mark.parametrize("pitch_hz", [120, 250])
@pytest.mark.parametrize("ratio_db", [5, 10, 15])
def test_hnr_is_the_ratio_of_the_harmonics_to_added_noise(pitch_hz, ratio_db):
    samples = buzz(pitch_hz, db=-20) + noise(db=-20 - ratio_db)
    assert Analysis(samples).steady("other.hnr") == pytest.approx(ratio_db, abs=1.5)


def test_noise_blurs_the_harmonics_of_its_own_band_only():
    voice = buzz(200) + noise(db=-45, seed=1)
    treble = signal.butter(12, 2000, "highpass", fs=RATE, output="sos")
    hiss = signal.sosfilt(treble, noise(db=-18)).astype("f4")
    clean, noisy = Analysis(voice), Analysis(voice + hiss)
    low, middle, high = (
        noisy.steady(name) / clean.steady(name)
        for name in (f"spectrals.harmonics_{band}" for band in ("low", "mid", "high"))
    )
    assert low == pytest.approx(1, abs=0.1)
    assert 0 < high < middle < low
    assert high < 0.4
