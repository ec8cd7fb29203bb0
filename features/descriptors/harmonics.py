"""How clearly the harmonics stand out: HNR, and the cepstral peak in three parts of the band."""

import numpy as np

from angerline.features import frame_table
from angerline.features.audio.codecs import SAMPLE_RATE
from angerline.features.compiler import Floats, step
from angerline.features.descriptors.spectrum import BIN_HZ, BINS, HIGH_BIN, LONG_WINDOW, filter_bank
from angerline.features.simd.lane_math import TINY, cosine, decibels, exp2
from angerline.features.simd.lanes import greater, lesser, load, spread, store

_WEIGHTS, _RANGES = filter_bank(np.arange(BINS) * BIN_HZ, np.array([900.0, 1700.0, 2500.0]))
_WEIGHTS /= _WEIGHTS.sum(axis=1, keepdims=True)
_DEEPEST_VALLEY = 1e-6  # of the frame's power

# The window's own autocorrelation is close to 2 ** -(_TAPER * period ** 2), in seconds.
_TAPER = -np.log2(LONG_WINDOW[64:] @ LONG_WINDOW[:-64]) / (64 / SAMPLE_RATE) ** 2


@step
def measure(power: Floats, work: Floats, table: Floats, at: int) -> None:
    """Correlate the spectrum with a ripple at the best pitch candidate's spacing.

    Reads `power`, shape (BINS, 16), the long window's spectra, and the POWER and first candidate in
    `table`. Writes HNR (Boersma 1993) and three HARMONICS, all in dB, to 16 columns from `at`.
    `work` is scratch.
    """
    period = exp2(0 - load(table, frame_table.CANDIDATE_OCTAVES, at))
    valley = load(table, frame_table.POWER, at) * _DEEPEST_VALLEY
    total, periodic = spread(TINY), spread(0)
    for k in range(HIGH_BIN):
        value, ripple = load(power, k, 0), cosine(period * (k * BIN_HZ))
        total += value
        periodic += value * ripple
        store(work, k, 0, decibels(value + valley))
        store(work, BINS + k, 0, ripple)
    share = lesser(greater(periodic / total * exp2(_TAPER * period * period), 0.1), 0.995)
    store(table, frame_table.HNR, at, decibels(share / (1 - share)))

    for band in range(frame_table.HARMONIC_BANDS):
        mean_level, mean_ripple, product = spread(0), spread(0), spread(0)
        for k in range(_RANGES[band, 0], _RANGES[band, 1]):
            level, ripple = load(work, k, 0) * _WEIGHTS[band, k], load(work, BINS + k, 0)
            mean_level += level
            mean_ripple += ripple * _WEIGHTS[band, k]
            product += level * ripple
        store(table, frame_table.HARMONICS + band, at, product - mean_level * mean_ripple)
