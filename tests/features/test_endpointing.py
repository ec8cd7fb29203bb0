import numpy as np
import pytest

from angerline.features.endpointing import Endpointer
from tests.features.signals import noise, silence, syllables, vowel


def sound_in(*parts, line=0):
    """The start and end of each run of sound, in seconds."""
    return np.reshape(Endpointer().find_sound(np.concatenate(parts) + line), (-1, 2)) / 100


@pytest.mark.parametrize("noise_db", [-200, -70, -60, -48])
@pytest.mark.parametrize("start_s", [0, 0.4, 3])
def test_a_word_is_found_to_the_hop_even_as_the_call_begins(noise_db, start_s):
    parts = silence(start_s), vowel(140, 0.3), silence(1)
    runs = sound_in(*parts, line=noise(start_s + 1.3, noise_db))
    np.testing.assert_allclose(runs, [[start_s, start_s + 0.3]], atol=0.011)


@pytest.mark.parametrize("before_db", [-200, -60])
def test_the_floor_follows_a_step_up_within_two_seconds(before_db):
    line = np.concatenate((noise(3, before_db), noise(5, -35)))
    *step, word = sound_in(silence(6), vowel(140, 0.5), silence(1.5), line=line)
    assert 3 == np.min(step) < np.max(step) <= 5
    assert word == pytest.approx([6, 6.5], abs=0.02)


def test_the_floor_follows_a_step_down_at_once():
    line = np.concatenate((noise(4, -35), noise(1.5, -70)))
    runs = sound_in(silence(4.3), vowel(140, 0.2, db=-45), silence(1), line=line)
    assert runs[-1] == pytest.approx([4.3, 4.5], abs=0.02)


def test_noise_that_swings_is_not_sound_once_the_caller_has_spoken():
    swinging = noise(6, -55) * np.resize(np.repeat(np.float32([1, 3]), 640), 48000)
    runs = sound_in(silence(1), vowel(140, 0.5), silence(4.5), line=swinging)
    assert runs[-1, 1] == pytest.approx(1.5, abs=0.02)


def test_endless_speech_does_not_become_the_floor():
    runs = sound_in(syllables(30))
    assert runs[-1, 1] > 29.9
    assert (runs[1:, 0] - runs[:-1, 1]).max() < 0.15


def test_a_faint_echo_of_loud_speech_is_silence():
    runs = sound_in(vowel(140, 0.5, db=-12), vowel(140, 0.3, db=-62), silence(0.5))
    np.testing.assert_allclose(runs, [[0, 0.5]], atol=0.02)
