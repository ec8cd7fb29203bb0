import numba
import numpy as np
import pytest

from angerline.features.descriptors import spectrum
from angerline.features.descriptors.spectrum import BINS, LONG_WINDOW, SHORT_WINDOW, SIZE
from angerline.features.frame_table import FRAME
from angerline.features.simd.lanes import WIDTH

FRAMES = np.random.default_rng(0).normal(size=(FRAME, WIDTH)).astype(np.float32)


@numba.njit
def transform(frames, work, long, short, correlation):
    spectrum.power_spectra(frames, work, long, short)
    spectrum.autocorrelation(long, work, correlation)


@pytest.fixture(scope="module")
def transformed():
    work, *results = (np.full((n, WIDTH), np.nan, "f4") for n in (2 * SIZE, BINS, BINS, 216))
    transform(FRAMES, work, *results)
    return results


def test_both_spectra_equal_numpys(transformed):
    for ours, window in zip(transformed[:2], (LONG_WINDOW, SHORT_WINDOW), strict=True):
        expected = abs(np.fft.rfft(FRAMES * window[:, None], SIZE, axis=0)[:BINS]) ** 2 / BINS
        np.testing.assert_allclose(ours, expected, rtol=1e-4, atol=1e-8)
        assert ours.sum(axis=0).mean() == pytest.approx(1, abs=0.1)  # the noise's own power


def test_the_autocorrelation_has_a_lag_every_half_sample(transformed):
    power, _, correlation = transformed
    cosines = np.cos(np.pi * np.outer(np.arange(len(correlation)), np.arange(1, BINS)) / SIZE)
    np.testing.assert_allclose(correlation, 2 * cosines @ power[1:], atol=1e-5)


def test_a_filter_bank_shares_out_each_bin_between_its_centres():
    weights, ranges = spectrum.filter_bank(np.arange(50.0), np.array([10.0, 20, 30]))
    np.testing.assert_allclose(weights.sum(axis=0)[10:31], 1, rtol=1e-6)
    assert weights.argmax(axis=1).tolist() == [10, 20, 30]
    assert ranges.tolist() == [[1, 20], [11, 30], [21, 40]]
