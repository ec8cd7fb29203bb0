"""Windows, spectra and autocorrelations of 16 frames at a time."""

import numpy as np
from numpy.typing import ArrayLike

from angerline.features.audio.codecs import SAMPLE_RATE
from angerline.features.compiler import Floats, Integers, step
from angerline.features.frame_table import FRAME
from angerline.features.simd.lanes import Lanes, load, spread, store

SIZE = 512
BINS = SIZE // 2
BIN_HZ = SAMPLE_RATE / SIZE
# The part of the spectrum that every telephone line carries.
LOW_BIN, HIGH_BIN = round(300 / BIN_HZ), round(3400 / BIN_HZ)


def _gaussian(sharpness: float) -> Floats:
    """Boersma's Gaussian, lowered to end at zero, and scaled to preserve mean power."""
    position = (np.arange(FRAME) + 0.5) / FRAME - 0.5
    window = np.exp(-sharpness * position**2) - np.exp(-sharpness / 4)
    return np.asarray(window / np.linalg.norm(window), np.float32)


LONG_WINDOW = _gaussian(12)  # resolves harmonics, for pitch
SHORT_WINDOW = _gaussian(48)  # follows articulation: effectively 25 ms

_ANGLES = np.pi * np.arange(2 * SIZE) / SIZE  # in steps of half a bin
_COS, _SIN = np.cos(_ANGLES).astype(np.float32), np.sin(_ANGLES).astype(np.float32)
_BIT_REVERSED = np.array([int(f"{i:09b}"[::-1], 2) for i in range(SIZE)])


@step
def _put(work: Floats, index: int, real: Lanes, imaginary: Lanes) -> None:
    store(work, 2 * index, 0, real)
    store(work, 2 * index + 1, 0, imaginary)


@step
def _get(work: Floats, index: int) -> tuple[Lanes, Lanes]:
    return load(work, 2 * index, 0), load(work, 2 * index + 1, 0)


@step
def _butterflies(work: Floats, start: int, half: int) -> None:
    for k in range(half):
        cos, sin = _COS[k * (SIZE // half)], _SIN[k * (SIZE // half)]
        ar, ai = _get(work, start + k)
        br, bi = _get(work, start + k + half)
        _put(work, start + k, ar + br, ai + bi)
        dr, di = ar - br, ai - bi
        _put(work, start + k + half, dr * cos + di * sin, di * cos - dr * sin)


@step
def _transform(work: Floats) -> None:
    """A complex FFT in place, by decimation in frequency. Bin k ends up at _BIT_REVERSED[k].

    Library FFTs take one frame at a time, and cost more than all our other work together.
    """
    _butterflies(work, 0, BINS)
    for part in (0, BINS):  # one half at a time fits the first-level cache
        half = BINS // 2
        while half:
            for start in range(part, part + BINS, 2 * half):
                _butterflies(work, start, half)
            half //= 2


@step
def power_spectra(frames: Floats, work: Floats, long: Floats, short: Floats) -> None:
    """The spectra under both windows, as the real and imaginary parts of one transform.

    Reads `frames`, shape (FRAME, 16), with one frame's samples in each lane. Writes `long` and
    `short`, shape (BINS, 16): the power in bins 15.625 Hz apart. `work`, shape (2 * SIZE, 16), is
    scratch.
    """
    for i in range(FRAME):
        sample = load(frames, i, 0)
        _put(work, i, sample * LONG_WINDOW[i], sample * SHORT_WINDOW[i])
    for i in range(FRAME, SIZE):
        _put(work, i, spread(0), spread(0))
    _transform(work)
    for k in range(BINS):
        ar, ai = _get(work, _BIT_REVERSED[k])
        br, bi = _get(work, _BIT_REVERSED[-k % SIZE])
        # Scaled so that the bins add up to the frame's mean power.
        store(long, k, 0, ((ar + br) * (ar + br) + (ai - bi) * (ai - bi)) * (0.5 / SIZE))
        store(short, k, 0, ((ar - br) * (ar - br) + (ai + bi) * (ai + bi)) * (0.5 / SIZE))


@step
def autocorrelation(power: Floats, work: Floats, out: Floats) -> None:
    """Lags in steps of half a sample, since whole samples at 8 kHz miss the tops of peaks.

    Reads `power`, shape (BINS, 16), and writes `out`, shape (lags, 16), not normalised. Whole lags
    come out as the real part of one transform, and the halves as the imaginary part.
    """
    _put(work, 0, spread(0), spread(0))
    _put(work, BINS, spread(0), spread(0))
    for k in range(1, BINS):
        value = load(power, k, 0)
        _put(work, k, value + value * _SIN[k], value * _COS[k])
        _put(work, SIZE - k, value - value * _SIN[k], value * _COS[k])
    _transform(work)
    for lag in range(len(out) // 2):
        whole, half = _get(work, _BIT_REVERSED[lag])
        _put(out, lag, whole, half)


def mels(hz: ArrayLike) -> Floats:
    return np.asarray(2595 * np.log10(1 + np.divide(hz, 700)))


def filter_bank(scale: Floats, centres: Floats) -> tuple[Floats, Integers]:
    """Triangles at evenly spaced `centres` of a `scale` that is given for each bin.

    Returns their weights, and the range of bins under each.
    """
    weights = np.maximum(0, 1 - abs(scale - centres[:, None]) / (centres[1] - centres[0]))
    ranges = np.array([np.flatnonzero(row)[[0, -1]] + [0, 1] for row in weights], np.int64)
    return weights.astype(np.float32), ranges


@step
def apply_bank(
    bank: tuple[Floats, Integers], power: Floats, table: Floats, row: int, at: int
) -> None:
    weights, ranges = bank
    for band in range(len(weights)):
        total = spread(0)
        for k in range(ranges[band, 0], ranges[band, 1]):
            total += load(power, k, 0) * weights[band, k]
        store(table, row + band, at, total)
