import numpy as np
import pytest

from angerline.features import frame_table
from angerline.features.descriptors.pitch import find_path
from tests.features.signals import STEADY, Analysis, noise, silence, vowel


def semitones_off(samples, hz):
    return abs(12 * np.log2((Analysis(samples).pitch_hz / hz)[STEADY])).max()


@pytest.mark.parametrize("hz", [80, 100, 140, 220, 333, 450, 580])
def test_a_steady_vowel_has_its_pitch(hz):
    assert semitones_off(vowel(hz), hz) < 0.1


def test_a_glide_of_two_octaves_is_followed():
    assert semitones_off(vowel((100, 400)), np.geomspace(100, 400, 100)) < 0.25


def test_pitch_survives_noise_10_db_under_the_voice():
    assert semitones_off(vowel(140) + noise(db=-30), 140) < 0.25


@pytest.mark.parametrize("samples", [noise(3), silence(1)], ids=["noise", "silence"])
def test_what_is_not_periodic_has_no_pitch(samples):
    assert not Analysis(samples).pitch_hz.any()


def test_the_path_ignores_a_brief_octave_jump_and_follows_a_lasting_one():
    table = np.zeros((frame_table.ROWS, 60), np.float32)
    table[frame_table.POWER] = 1
    table[frame_table.CANDIDATE_OCTAVES : frame_table.CANDIDATE_OCTAVES + 2] = [[7], [8]]
    table[frame_table.CANDIDATE_STRENGTH : frame_table.CANDIDATE_STRENGTH + 2] = [[0.8], [0.6]]
    table[frame_table.CANDIDATE_STRENGTH + 1, [10, 11, *range(30, 60)]] = 1
    path = find_path(table, 60)
    assert (set(path[:29]), set(path[31:])) == ({7}, {8})


@pytest.mark.parametrize("start", [0, 10, 27])
@pytest.mark.parametrize(("strength", "voiced"), [(0.45, 0), (0.55, 3)])
def test_a_brief_voice_needs_the_same_strength_at_a_turns_edge(start, strength, voiced):
    table = np.zeros((frame_table.ROWS, 30), np.float32)
    table[frame_table.POWER], table[frame_table.CANDIDATE_OCTAVES] = 1, 7
    table[frame_table.CANDIDATE_STRENGTH, start : start + 3] = strength
    assert np.count_nonzero(find_path(table, 30)) == voiced
