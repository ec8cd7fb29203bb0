"""Mel-frequency cepstral coefficients, from filters 100 mel apart across the telephone band."""

import numpy as np

from angerline.features.compiler import Floats, step
from angerline.features.lane_math import decibels
from angerline.features.lanes import load, spread, store
from angerline.features.layout import MEL_BANDS, MEL_POWER
from angerline.features.spectrum import BIN_HZ, BINS, apply_bank, filter_bank

_MELS = 2595 * np.log10(1 + np.arange(BINS) * BIN_HZ / 700)
_BANK = filter_bank(_MELS, np.linspace(400, 2000, MEL_BANDS, dtype=np.float32))
_ORDERS = np.arange(MEL_BANDS)
_COSINES = (np.cos(np.pi * np.outer(_ORDERS, _ORDERS + 0.5) / MEL_BANDS) / MEL_BANDS).astype("f4")

# Added to each band, relative to the turn's level, so that clean and noisy lines look alike.
BAND_FLOOR = 10 ** (-42 / 10)


@step
def measure(power: Floats, table: Floats, at: int) -> None:
    apply_bank(_BANK, power, table, MEL_POWER, at)


@step
def cepstrum(table: Floats, at: int, gain: float, work: Floats, out: Floats, row: int) -> None:
    """Write the coefficients, in dB, from `out[row]` on. `gain` brings the turn to unit power."""
    for band in range(MEL_BANDS):
        store(work, band, 0, decibels(load(table, MEL_POWER + band, at) * gain + BAND_FLOOR))
    for order in range(MEL_BANDS):
        total = spread(0)
        for band in range(MEL_BANDS):
            total += load(work, band, 0) * _COSINES[order, band]
        store(out, row + order, 0, total)
