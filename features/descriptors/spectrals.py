"""The shape of the spectrum within the telephone band, and how fast it changes."""

from angerline.features import frame_table
from angerline.features.compiler import Floats, step
from angerline.features.descriptors.mfcc import BAND_FLOOR
from angerline.features.descriptors.spectrum import BIN_HZ, HIGH_BIN, LOW_BIN
from angerline.features.simd.lane_math import TINY, decibels
from angerline.features.simd.lanes import Lanes, load, spread, sqrt, store, where

ROLLOFF_SHARE = 0.95
_TILT_BIN = round(1000 / BIN_HZ)


@step
def measure(power: Floats, table: Floats, at: int) -> None:
    """The spectrum's shape from 300 to 3,400 Hz.

    Reads `power`, shape (BINS, 16), the short window's spectra. Writes 16 columns of `table` from
    `at`: CENTROID and ROLLOFF in Hz, TILT in dB (above 1 kHz over below), and FLATNESS from 0 to 1
    (the mean amplitude over its root mean square).
    """
    total, moment, low, amplitude = spread(TINY), spread(0), spread(TINY), spread(0)
    for k in range(LOW_BIN, HIGH_BIN):
        value = load(power, k, 0)
        total += value
        moment += value * (k * BIN_HZ)
        amplitude += sqrt(value)
        if k == _TILT_BIN:
            low = total

    below, rolloff = spread(0), spread(LOW_BIN * BIN_HZ)
    for k in range(LOW_BIN, HIGH_BIN):
        below += load(power, k, 0)
        rolloff += where(below < ROLLOFF_SHARE * total, BIN_HZ, 0)

    store(table, frame_table.CENTROID, at, moment / total)
    store(table, frame_table.ROLLOFF, at, rolloff)
    store(table, frame_table.TILT, at, decibels((total - low) / low + 1e-3))
    store(table, frame_table.FLATNESS, at, amplitude / sqrt(total * (HIGH_BIN - LOW_BIN)))


@step
def flux(table: Floats, at: int, gain: float) -> Lanes:
    """The distance from each frame's mel amplitude spectrum to the next one's."""
    squares = spread(0)
    for row in range(frame_table.MEL_POWER, frame_table.MEL_POWER + frame_table.MEL_BANDS):
        now = sqrt(load(table, row, at) * gain + BAND_FLOOR)
        change = sqrt(load(table, row, at + 1) * gain + BAND_FLOOR) - now
        squares += change * change
    return sqrt(squares)
