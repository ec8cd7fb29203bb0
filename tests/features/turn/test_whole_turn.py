import numpy as np
import pytest

from tests.features.signals import features_of, noise, silence, tone, vowel


def test_rhythm_is_that_of_the_segments():
    features = features_of(
        np.concatenate((noise(0.2, -30), vowel(150, 0.4), silence(0.2), vowel(130, 0.4)))
    )
    assert 2 ** features["other.duration"] == pytest.approx(1.2, abs=0.02)
    assert features["other.voiced.rate"] == pytest.approx(2 / 1.2, rel=0.02)
    assert features["other.pause.rate"] == pytest.approx(1 / 1.2, rel=0.02)
    for kind, length_s, total_s in ("voiced", 0.4, 0.8), ("pause", 0.2, 0.2):
        assert features[f"other.{kind}.mean_s"] == pytest.approx(length_s, abs=0.04)
        assert features[f"other.{kind}.max_s"] == pytest.approx(length_s, abs=0.04)
        assert features[f"other.{kind}.share"] == pytest.approx(total_s / 1.2, abs=0.04)
    assert features["other.unvoiced.max_s"] == pytest.approx(0.2, abs=0.04)


def test_register_is_in_semitones_above_100_hz():
    features = features_of(vowel((200, 400)))
    for statistic, semitones in {"min": 12, "p10": 13.2, "mean": 18, "max": 24}.items():
        assert features[f"pitch.register.{statistic}"] == pytest.approx(semitones, abs=0.4)


def test_mean_amplitude_is_relative_to_the_turns_level():
    assert features_of(tone(440))["other.amplitude"] == pytest.approx(8**0.5 / np.pi, rel=0.01)


@pytest.mark.parametrize("contour", ["loudness", "intensity"])
@pytest.mark.parametrize("statistic", ["mean", "median", "max"])
def test_ratios_are_of_unvoiced_to_voiced(contour, statistic):
    features = features_of(np.concatenate((vowel(140, 0.5), noise(0.2, -35))))
    ratio = features[f"{contour}.unvoiced.{statistic}"] / features[f"{contour}.voiced.{statistic}"]
    assert features[f"{contour}.ratio.{statistic}"] == pytest.approx(ratio)
    assert features["other.unvoiced.absent"] == 0


def test_a_turn_without_unvoiced_frames_is_flagged_and_its_ratios_are_zero():
    features = features_of(vowel())
    assert features["other.unvoiced.absent"] == 1
    assert {value for name, value in features.items() if ".ratio." in name} == {0}
    assert features["loudness.unvoiced.mean"] == features["loudness.all.mean"]
