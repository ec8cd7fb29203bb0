"""What is read straight off the waveform: power, amplitude and zero crossings."""

from angerline.features.compiler import Floats, step
from angerline.features.descriptors.spectrum import LONG_WINDOW
from angerline.features.frame_table import AMPLITUDE, CROSSINGS, FRAME, HOP, HOP_POWER, POWER
from angerline.features.simd.lane_math import magnitude
from angerline.features.simd.lanes import load, spread, store, where

_OWN_HOP = (FRAME - HOP) // 2  # where the frame's own 10 ms begin


@step
def measure(frames: Floats, table: Floats, at: int) -> None:
    """Power under the long window, and three measures of the frame's own 10 ms.

    Reads `frames`, shape (FRAME, 16), with one frame's samples in each lane. Writes 16 columns of
    `table` from `at`: POWER, HOP_POWER and AMPLITUDE as shares of full scale, and CROSSINGS for
    each sample.
    """
    power = spread(0)
    for i in range(FRAME):
        sample = load(frames, i, 0) * LONG_WINDOW[i]
        power += sample * sample
    store(table, POWER, at, power)

    hop_power, amplitude, crossings = spread(0), spread(0), spread(0)
    for i in range(_OWN_HOP, _OWN_HOP + HOP):
        sample = load(frames, i, 0)
        hop_power += sample * sample
        amplitude += magnitude(sample)
        crossings += where(sample * load(frames, i - 1, 0) < 0, 1, 0)
    store(table, HOP_POWER, at, hop_power / HOP)
    store(table, AMPLITUDE, at, amplitude / HOP)
    store(table, CROSSINGS, at, crossings / HOP)
