import numpy as np
import pytest
from scipy import fft, ndimage, stats

from angerline.features.turn.contours import COLUMNS, INTENSITY, PITCH
from angerline.features.turn.statistics import DCT_COEFFICIENTS, STATISTICS, summarise
from angerline.features.turn.voicing import UNVOICED, VOICED


def random_turn(count):
    random = np.random.default_rng(count)
    contours = random.gamma(2, 3, (count, COLUMNS)) + np.linspace(40, 50, count)[:, None]
    return contours.astype(np.float32), random.integers(0, 3, count).astype(np.int8)


def with_deltas(contours):
    yield (derived := contours.astype(float))
    for _ in range(2):
        derived = ndimage.correlate1d(derived, np.arange(-2, 3) / 10, axis=0, mode="nearest")
        yield derived


def reference(values, seconds, contours):
    low, p10, q1, median, q3, p90, high = np.percentile(values, [0, 10, 25, 50, 75, 90, 100], 0)
    slope, intercept = np.polyfit(seconds, values, 1)
    return {
        "mean": values.mean(axis=0),
        "std": values.std(axis=0),
        "skewness": stats.skew(values),
        "kurtosis": stats.kurtosis(values, fisher=False),
        "slope": slope,
        "error": (values - np.outer(seconds, slope) - intercept).std(axis=0),
        "by_intensity": np.corrcoef(contours[:, INTENSITY], values.T)[0, 1:],
        "by_pitch": np.corrcoef(contours[:, PITCH], values.T)[0, 1:],
        **{"min": low, "p10": p10, "q1": q1, "median": median, "q3": q3, "p90": p90, "max": high},
        **{"iqr": q3 - q1, "span": p90 - p10, "range": high - low},
    }


@pytest.mark.parametrize("count", [40, 257, 1500])
def test_every_statistic_of_every_order_and_segment_equals_scipys(count):
    contours, kinds = random_turn(count)
    summary, _ = summarise(contours, kinds)
    for order, derived in enumerate(with_deltas(contours)):
        for segment, chosen in enumerate((kinds >= 0, kinds == VOICED, kinds == UNVOICED)):
            expected = reference(derived[chosen], np.flatnonzero(chosen) / 100, contours[chosen])
            for name, ours in zip(STATISTICS, summary[order, segment], strict=True):
                np.testing.assert_allclose(ours, expected[name], 1e-3, 1e-3, err_msg=name)


def test_quantiles_are_right_at_every_small_length():
    rows = slice(STATISTICS.index("min"), STATISTICS.index("max") + 1)
    for count in range(1, 70):
        contours, kinds = random_turn(count)
        expected = np.percentile(contours, [0, 10, 25, 50, 75, 90, 100], axis=0)
        np.testing.assert_allclose(summarise(contours, kinds)[0][0, 0, rows], expected, rtol=1e-6)


@pytest.mark.parametrize("count", [48, 211, 1500])
def test_the_dct_is_type_three_divided_by_the_length(count):
    contours, kinds = random_turn(count)
    for ours, derived in zip(summarise(contours, kinds)[1], with_deltas(contours), strict=True):
        expected = fft.dct(derived[:, :3].T, type=3)[:, :DCT_COEFFICIENTS] / (2 * count)
        np.testing.assert_allclose(ours, expected, atol=1e-3)


def test_the_whole_turn_stands_in_for_a_segment_without_frames():
    contours, _ = random_turn(50)
    summary, _ = summarise(contours, np.resize(np.int8([0, VOICED]), 50))
    np.testing.assert_array_equal(summary[:, 2], summary[:, 0])
    assert not np.array_equal(summary[:, 1], summary[:, 0])


@pytest.mark.parametrize("count", [1, 30])
def test_a_flat_contour_has_no_shape(count):
    summary, _ = summarise(np.full((count, COLUMNS), 7, np.float32), np.zeros(count, np.int8))
    levels = {"mean", "min", "p10", "q1", "median", "q3", "p90", "max"}
    assert summary[0, 0, :, 5].tolist() == [7 if name in levels else 0 for name in STATISTICS]
