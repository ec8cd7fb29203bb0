"""The shape of the spectrum within the telephone band, and how fast it changes."""

from angerline.features import layout
from angerline.features.compiler import Floats, step
from angerline.features.descriptors.mfcc import BAND_FLOOR
from angerline.features.lane_math import TINY, decibels
from angerline.features.lanes import Lanes, load, spread, sqrt, store, where
from angerline.features.spectrum import BIN_HZ, HIGH_BIN, LOW_BIN

ROLLOFF_SHARE = 0.95
_TILT_BIN = round(1000 / BIN_HZ)


@step
def measure(power: Floats, table: Floats, at: int) -> None:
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

    store(table, layout.CENTROID, at, moment / total)
    store(table, layout.ROLLOFF, at, rolloff)
    store(table, layout.TILT, at, decibels((total - low) / low + 1e-3))
    store(table, layout.FLATNESS, at, amplitude / sqrt(total * (HIGH_BIN - LOW_BIN)))


@step
def flux(table: Floats, at: int, gain: float) -> Lanes:
    """The distance from each frame's mel amplitude spectrum to the next one's."""
    squares = spread(0)
    for row in range(layout.MEL_POWER, layout.MEL_POWER + layout.MEL_BANDS):
        now = sqrt(load(table, row, at) * gain + BAND_FLOOR)
        change = sqrt(load(table, row, at + 1) * gain + BAND_FLOOR) - now
        squares += change * change
    return sqrt(squares)
