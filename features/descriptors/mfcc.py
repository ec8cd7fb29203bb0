"""Mel-frequency cepstral coefficients, from filters 100 mel apart across the telephone band."""

import numpy as np

from angerline.features.compiler import Floats, step
from angerline.features.descriptors.spectrum import BIN_HZ, BINS, apply_bank, filter_bank, mels
from angerline.features.frame_table import MEL_BANDS, MEL_POWER
from angerline.features.simd.lane_math import decibels
from angerline.features.simd.lanes import load, spread, store

_MELS = mels(np.arange(BINS) * BIN_HZ)
_BANK = filter_bank(_MELS, np.linspace(400, 2000, MEL_BANDS, dtype=np.float32))
_ORDERS = np.arange(MEL_BANDS)
_COSINES = (np.cos(np.pi * np.outer(_ORDERS, _ORDERS + 0.5) / MEL_BANDS) / MEL_BANDS).astype("f4")

# Added to each band, relative to the turn's level, so that clean and noisy lines look alike.
BAND_FLOOR = 10 ** (-42 / 10)


@step
def measure(power: Floats, table: Floats, at: int) -> None:
    """The power in each mel band.

    Reads `power`, shape (BINS, 16), the short window's spectra. Writes 17 MEL_POWER rows of
    `table`, in 16 columns from `at`.
    """
    apply_bank(_BANK, power, table, MEL_POWER, at)


@step
def cepstrum(table: Floats, at: int, gain: float, work: Floats, out: Floats, row: int) -> None:
    """The DCT-II of the mel bands' levels (Davis and Mermelstein 1980).

    Reads the MEL_POWER rows of `table` from column `at`; `gain` brings the turn to unit power.
    Writes 17 coefficients in dB to `out`, shape (rows, 16), from `row` on. `work` is scratch.
    """
    for band in range(MEL_BANDS):
        store(work, band, 0, decibels(load(table, MEL_POWER + band, at) * gain + BAND_FLOOR))
    for order in range(MEL_BANDS):
        total = spread(0)
        for band in range(MEL_BANDS):
            total += load(work, band, 0) * _COSINES[order, band]
        store(out, row + order, 0, total)
