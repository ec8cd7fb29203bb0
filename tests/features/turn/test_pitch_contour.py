import numba
import numpy as np
from scipy.interpolate import CubicHermiteSpline

from angerline.features.turn.pitch_contour import fill_gaps, smoothed
from angerline.features.turn.voicing import VOICED

GAP = np.nan
fill = numba.njit(lambda values, kinds: fill_gaps(values, kinds))
smooth = numba.njit(lambda values, t: smoothed(values, t))


def filled(*values):
    values = np.array(values, np.float32)
    fill(values, np.where(np.isnan(values), 0, VOICED).astype(np.int8))
    return values


def test_a_line_is_continued_across_a_gap_and_held_at_the_ends():
    values = filled(GAP, GAP, 1, 2, 3, GAP, GAP, GAP, 7, 8, 9, GAP)
    np.testing.assert_allclose(values, [1, 1, 1, 2, 3, 4, 5, 6, 7, 8, 9, 9], rtol=1e-6)


def test_a_gap_is_a_cubic_whose_slopes_are_harmonic_means():
    values = filled(-6, -3, 0, GAP, GAP, GAP, 4, 3, 2)
    cubic = CubicHermiteSpline([2, 6], [0, 4], [2 / (1 / 3 + 1 / 1), 0])  # level, at a peak
    np.testing.assert_allclose(values[2:7], cubic(range(2, 7)), rtol=1e-6)


def test_a_bridge_never_overshoots():
    for ends in np.random.default_rng(0).normal(0, 5, (100, 6)):
        steps = np.diff(filled(*ends[:3], *[GAP] * 20, *ends[3:])[2:-2])
        assert (steps * np.sign(ends[3] - ends[2]) > -1e-5).all()


def test_without_voice_the_contour_is_zero():
    assert filled(GAP, GAP, GAP).tolist() == [0, 0, 0]


def test_smoothing_is_a_local_regression_with_tricube_weights():
    values = np.random.default_rng(0).normal(size=12).astype(np.float32)
    for t in range(len(values)):
        distance = np.arange(len(values)) - t
        weights = (1 - abs(distance / 3) ** 3).clip(0) ** 3
        expected = np.polyfit(distance, values, 1, w=np.sqrt(weights))[1]
        np.testing.assert_allclose(smooth(values, t), expected, atol=1e-6)
