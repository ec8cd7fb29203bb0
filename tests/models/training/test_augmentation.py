import numpy as np
import pytest

from angerline.demo.sample_call import calm_call
from angerline.models.training.augmentation import Line, add_noise, crop, lose_packets, rms
from angerline.models.training.sounds import random_sound

TURN = calm_call()[5600:20000]


@pytest.mark.parametrize("seed", range(30))
def test_a_line_is_seeded_and_keeps_the_difference_in_level_between_turns(seed):
    def carried(samples):
        rng = np.random.default_rng(seed)
        return Line.random(rng).carry(samples, rng)

    assert np.array_equal(carried(TURN), carried(TURN))
    assert rms(carried(4 * TURN)) / rms(carried(TURN)) == pytest.approx(4, rel=0.02)
    assert 0.85 < len(carried(TURN)) / len(TURN) < 1.45


def test_noise_loss_and_crops_are_as_large_as_asked():
    rng = np.random.default_rng(0)
    added = add_noise(TURN, rng.standard_normal(999, np.float32), 15, rng) - TURN
    assert 20 * np.log10(rms(TURN) / rms(added)) == pytest.approx(15, abs=0.01)
    assert lose_packets(np.ones(10**6, np.float32), 0.05, rng).mean() == pytest.approx(0.95, 0.01)
    assert all(0.3 <= len(crop(TURN, rng)) / 8000 <= 1.3 for _ in range(50))


def test_random_sounds_are_audible_and_finite():
    rng = np.random.default_rng(0)
    assert all(1e-4 < rms(random_sound(rng, [TURN])) < 2 for _ in range(100))
