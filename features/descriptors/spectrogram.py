"""The log-mel spectrogram from which the net computes the learned descriptors."""

import numpy as np

from angerline.features.compiler import Floats, kernel, step
from angerline.features.descriptors.spectrum import BIN_HZ, BINS, apply_bank, filter_bank, mels
from angerline.features.frame_table import FRAMES_PER_SECOND, SPECTROGRAM, SPECTROGRAM_BANDS
from angerline.features.simd.lane_math import decibels, scratch
from angerline.features.simd.lanes import WIDTH, load, store

FRAMES_PER_STEP = 4  # the net describes 25 steps a second
# The net hears no more of a turn than this, which bounds how long other calls wait for it.
MOST_FRAMES = 6 * FRAMES_PER_SECOND

_CENTRES = np.linspace(mels(230), mels(3600), SPECTROGRAM_BANDS)
_BANK = filter_bank(mels(np.arange(BINS) * BIN_HZ), _CENTRES)
_FLOOR = 10 ** (-58 / 10)  # relative to the turn's level
_CENTRE_DB, _SPREAD_DB = -32, 12


@step
def measure(power: Floats, table: Floats, at: int) -> None:
    """The power in each band.

    Reads `power`, shape (BINS, 16), the short window's spectra. Writes 48 SPECTROGRAM rows of
    `table`, in 16 columns from `at`.
    """
    apply_bank(_BANK, power, table, SPECTROGRAM, at)


def heard_range(power: Floats, first: int, end: int) -> tuple[int, int]:
    """The first frame and the count of those that the net hears: a long turn's loudest stretch."""
    count = max(min(end - first, MOST_FRAMES) // FRAMES_PER_STEP, 1) * FRAMES_PER_STEP
    if end - first <= MOST_FRAMES:
        return first, count
    reached = np.cumsum(np.sqrt(power[first:end]), dtype=float)
    return first + int(np.argmax(reached[count:] - reached[:-count])), count


@kernel
def levels(table: Floats, first: int, count: int, gain: float) -> Floats:
    """The net's input, shape (count, 48): each band's level, in units of 12 dB around -32 dB.

    Reads the SPECTROGRAM rows of `table` from column `first`. `gain` brings the turn to unit power.
    """
    out, block = np.empty((count, SPECTROGRAM_BANDS), np.float32), scratch(SPECTROGRAM_BANDS)
    for start in range(0, count, WIDTH):
        for band in range(SPECTROGRAM_BANDS):
            level = decibels(load(table, SPECTROGRAM + band, first + start) * gain + _FLOOR)
            store(block, band, 0, (level - _CENTRE_DB) * (1 / _SPREAD_DB))
        for lane in range(min(WIDTH, count - start)):
            for band in range(SPECTROGRAM_BANDS):
                out[start + lane, band] = block[band, lane]
    return out
