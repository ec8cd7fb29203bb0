import numpy as np
import pytest

from tests.features.signals import STEADY, Analysis, noise, silence, vowel


def test_pitch_is_in_semitones_from_the_turns_mean():
    semitones = Analysis(vowel((120, 240))).contours["pitch"]
    np.testing.assert_allclose(semitones[STEADY], np.linspace(-6, 6, 100)[STEADY], atol=0.25)


def test_pitch_rises_through_a_pause_between_a_low_and_a_high_vowel():
    samples = np.concatenate((vowel(120, 0.4), silence(0.3), vowel(180, 0.4)))
    semitones = Analysis(samples).contours["pitch"]
    assert semitones[90] - semitones[20] == pytest.approx(12 * np.log2(1.5), abs=0.1)
    assert (np.diff(semitones[46:65]) > 0).all()


def test_voice_quality_is_held_through_frames_without_voice():
    analysis = Analysis(np.concatenate((noise(0.3), vowel(140, 0.4), noise(0.3))))
    first, last = np.flatnonzero(analysis.pitch_hz)[[0, -1]]
    for name in "formants.f1", "formants.b2", "other.hnr":
        contour = analysis.contours[name]
        assert set(contour[:first]) == {contour[first]}
        assert set(contour[last:]) == {contour[last]}
    assert analysis.contours["spectrals.centroid"][last:].std() > 50


def test_an_unsteady_pitch_has_jitter():
    shaky = vowel(200 * 2 ** (np.resize([0.7, -0.7], 50) / 12))
    assert Analysis(shaky).steady("pitch.jitter") > 3 * Analysis(vowel(200)).steady("pitch.jitter")


def test_an_unsteady_amplitude_has_shimmer():
    steady = vowel(200)
    shaky = steady * np.resize(np.repeat(np.float32([1, 10 ** (-6 / 20)]), 80), len(steady))
    shimmer = [Analysis(x).contours["intensity.shimmer"][STEADY].std() for x in (steady, shaky)]
    assert shimmer == pytest.approx([0, 3], abs=0.5)
