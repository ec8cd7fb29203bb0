"""Loudness in sone and sharpness in acum (Fastl and Zwicker, Psychoacoustics, chapters 8, 9)."""

import numpy as np

from angerline.features.compiler import Floats, step
from angerline.features.descriptors.spectrum import BIN_HZ, BINS, apply_bank, filter_bank
from angerline.features.frame_table import BARK_BANDS, BARK_POWER
from angerline.features.simd.lane_math import TINY, exp2, log2
from angerline.features.simd.lanes import Lanes, greater, load, spread

LISTENING_LEVEL_DB = 70  # every turn is heard at this sound pressure level

_HZ = np.arange(BINS) * BIN_HZ
_BARKS = 13 * np.arctan(0.00076 * _HZ) + 3.5 * np.arctan((_HZ / 7500) ** 2)
_CENTRES = np.arange(3, 3 + BARK_BANDS, dtype=np.float32)
_BANK = filter_bank(_BARKS, _CENTRES)

# Terhardt's threshold in quiet, as a power, at the centre of each band.
_KHZ = np.interp(_CENTRES, _BARKS, _HZ) / 1000
_QUIET = 10 ** ((3.64 * _KHZ**-0.8 - 6.5 * np.exp(-0.6 * (_KHZ - 3.3) ** 2)) / 10)
_ABOVE_QUIET = 10 ** (LISTENING_LEVEL_DB / 10) / _QUIET
_SONE_PER_BARK = 0.08 * _QUIET**0.23
_UPWARD_MASKING = 10 ** (-10 / 10)  # excitation falls 10 dB for each Bark above its source


@step
def measure(power: Floats, table: Floats, at: int) -> None:
    """The power in each critical band.

    Reads `power`, shape (BINS, 16), the short window's spectra. Writes 14 BARK_POWER rows of
    `table`, in 16 columns from `at`.
    """
    apply_bank(_BANK, power, table, BARK_POWER, at)


@step
def loudness_and_sharpness(table: Floats, at: int, gain: float) -> tuple[Lanes, Lanes]:
    """Zwicker's loudness in sone, and sharpness in acum, of 16 frames.

    Reads the BARK_POWER rows of `table` from column `at`. `gain` brings the turn to unit power.
    """
    sones, moment, excitation = spread(0), spread(0), spread(0)
    for band in range(BARK_BANDS):
        excitation = greater(
            load(table, BARK_POWER + band, at) * gain, excitation * _UPWARD_MASKING
        )
        compressed = exp2(0.23 * log2(0.5 + 0.5 * _ABOVE_QUIET[band] * excitation))
        specific = _SONE_PER_BARK[band] * greater(compressed - 1, 0)
        sones += specific
        moment += specific * _CENTRES[band]
    return sones, 0.11 * moment / (sones + TINY)
