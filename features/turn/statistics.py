"""Statistics of every contour and its deltas, over each kind of frame, 16 contours at a time."""

import numpy as np

from angerline.features.compiler import Floats, Integers, kernel, step
from angerline.features.frame_table import FRAMES_PER_SECOND
from angerline.features.simd.lane_math import cosine, scratch
from angerline.features.simd.lanes import WIDTH, Lanes, greater, lesser, load, spread, sqrt, store
from angerline.features.turn.contours import COLUMNS, INTENSITY, PITCH
from angerline.features.turn.voicing import UNVOICED, VOICED, Kinds

ORDERS = ("", "delta", "delta2")
SEGMENTS = ("all", "voiced", "unvoiced")
_MOMENTS = ("mean", "std", "skewness", "kurtosis", "slope", "error", "by_intensity", "by_pitch")
_QUANTILES = {"min": 0.0, "p10": 0.1, "q1": 0.25, "median": 0.5, "q3": 0.75, "p90": 0.9, "max": 1.0}
STATISTICS = (*_MOMENTS, *_QUANTILES, "iqr", "span", "range")
DCT_CONTOURS = 3  # pitch, loudness and intensity come first
DCT_COEFFICIENTS = 3 * WIDTH

_SHARES = np.array(list(_QUANTILES.values()))
_FIRST_QUANTILE, _FIRST_SPREAD, _COUNT = len(_MOMENTS), len(STATISTICS) - 3, len(STATISTICS)
_FLAT = 1e-6  # a variance below this is rounding error, and has no shape worth reporting
_DCT_FREQUENCIES = ((np.arange(DCT_COEFFICIENTS) + 0.5) / 2).astype(np.float32)[None, :]


@kernel
def summarise(contours: Floats, kinds: Kinds) -> tuple[Floats, Floats]:
    """The statistics of Polzehl, Schmitt and Metze, for every contour.

    Reads `contours`, shape (frames, COLUMNS), and `kinds`, shape (frames,). Returns statistics of
    shape (ORDERS, SEGMENTS, STATISTICS, COLUMNS) and DCTs of shape (ORDERS, 3, 48), in each
    contour's own unit. A segment without frames is stood in for by the whole turn.
    """
    statistics = np.empty((3, 3, _COUNT, COLUMNS), np.float32)
    transforms = np.empty((3, DCT_CONTOURS, DCT_COEFFICIENTS), np.float32)
    values = scratch(len(kinds))
    derived = contours
    for order in range(3):
        derived = _delta(derived) if order else derived
        for segment in range(3):
            frames = _frames_of(kinds, segment)
            for column in range(0, COLUMNS, WIDTH):
                for i in range(len(frames)):
                    store(values, i, 0, load(derived, frames[i], column))
                _moments(values, frames, contours, statistics[order, segment], column)
                _quantiles(values, len(frames), statistics[order, segment], column)
        _dct(derived, transforms[order])
    return statistics, transforms


@step
def _frames_of(kinds: Kinds, segment: int) -> Integers:
    frames, count = np.empty(len(kinds), np.int64), 0
    for t in range(len(kinds)):
        if segment == 0 or kinds[t] == (VOICED if segment == 1 else UNVOICED):
            frames[count], count = t, count + 1
    if count == 0:
        for t in range(len(kinds)):
            frames[count], count = t, count + 1
    return frames[:count]


@step
def _delta(contours: Floats) -> Floats:
    """Change for each frame, by regression over two frames on each side."""
    delta, last = np.empty(contours.shape, np.float32), len(contours) - 1
    for t in range(len(contours)):
        for column in range(0, COLUMNS, WIDTH):
            change = spread(0)
            for reach in range(1, 3):
                later = load(contours, min(t + reach, last), column)
                change += (later - load(contours, max(t - reach, 0), column)) * reach
            store(delta, t, column, change * 0.1)
    return delta


@step
def _moments(values: Floats, frames: Integers, contours: Floats, out: Floats, column: int) -> None:
    count = len(frames)
    mean = spread(0)
    for i in range(count):
        mean += load(values, i, 0)
    mean /= count

    second, third, fourth = spread(0), spread(0), spread(0)
    for i in range(count):
        deviation = load(values, i, 0) - mean
        square = deviation * deviation
        second, third, fourth = (
            second + square,
            third + square * deviation,
            fourth + square * square,
        )
    variance, scale = second / count, second / count + _FLAT

    regressor = np.empty(count, np.float32)
    for i in range(count):
        regressor[i] = frames[i] / FRAMES_PER_SECOND
    with_time, time_variance = _covariance(values, mean, regressor)
    store(out, 0, column, mean)
    store(out, 1, column, sqrt(variance))
    store(out, 2, column, third / (count * scale * sqrt(scale)))
    store(out, 3, column, fourth / (count * scale * scale))
    store(out, 4, column, with_time / time_variance)
    store(out, 5, column, sqrt(greater(variance - with_time * with_time / time_variance, 0)))

    # Correlations with loud and with high frames do not change with a line's colouring.
    for row, contour in ((6, INTENSITY), (7, PITCH)):
        for i in range(count):
            regressor[i] = contours[frames[i], contour]
        covariance, own_variance = _covariance(values, mean, regressor)
        store(out, row, column, covariance / sqrt(scale * own_variance))


@step
def _covariance(values: Floats, mean: Lanes, regressor: Floats) -> tuple[Lanes, float]:
    """The covariance of each lane with the regressor, and the regressor's own variance."""
    count, centre = len(regressor), 0.0
    for i in range(count):
        centre += regressor[i]
    centre /= count
    product, squares = spread(0), 0.0
    for i in range(count):
        deviation = regressor[i] - centre
        product += (load(values, i, 0) - mean) * deviation
        squares += deviation * deviation
    return product / count, squares / count + _FLAT


@step
def _quantiles(values: Floats, count: int, out: Floats, column: int) -> None:
    _sort(values, count)
    for index in range(len(_SHARES)):
        position = _SHARES[index] * (count - 1)
        below = int(position)
        low, high = load(values, below, 0), load(values, min(below + 1, count - 1), 0)
        store(out, _FIRST_QUANTILE + index, column, low + (high - low) * (position - below))
    median = _FIRST_QUANTILE + 3
    for reach in range(1, 4):  # between the quartiles, the outer deciles, and the extremes
        width = load(out, median + reach, column) - load(out, median - reach, column)
        store(out, _FIRST_SPREAD + reach - 1, column, width)


@step
def _sort(values: Floats, count: int) -> None:
    """Batcher's merge exchange (Knuth 5.2.2 M). Its comparisons are the same for every lane."""
    top = 1
    while 2 * top < count:
        top *= 2
    run = top
    while run:
        offset, distance, limit = 0, run, top
        while limit >= run:
            for start in range(offset, count - distance, 2 * run):
                for i in range(start, min(start + run, count - distance)):
                    a, b = load(values, i, 0), load(values, i + distance, 0)
                    store(values, i, 0, lesser(a, b))
                    store(values, i + distance, 0, greater(a, b))
            offset, distance, limit = run, limit - run, limit // 2
        run //= 2


@step
def _dct(contours: Floats, out: Floats) -> None:
    """The DCT of type III, divided by the contour's length."""
    count = len(contours)
    for k in range(0, DCT_COEFFICIENTS, WIDTH):
        cycles_per_frame = load(_DCT_FREQUENCIES, 0, k) / count
        for contour in range(DCT_CONTOURS):
            store(out, contour, k, contours[0, contour] / (2 * count))
        for t in range(1, count):
            wave = cosine(cycles_per_frame * t) * (1 / count)
            for contour in range(DCT_CONTOURS):
                store(out, contour, k, load(out, contour, k) + wave * contours[t, contour])
