"""Which 10 ms hops of a line carry sound, judged against a noise floor that follows the line.

The floor is the quietest moment of the last two seconds. It falls at once, and rises only when the
line has stayed louder for that long, which speech, with its dips between syllables, does not.
"""

import numpy as np
from numpy.typing import NDArray

from angerline.features.audio.codecs import Samples
from angerline.features.audio.line_filter import LineFilter
from angerline.features.compiler import kernel
from angerline.features.layout import HOP

_MEMORY, _STRIDE = 8, 25  # the minimum of each of the last 8 stretches of 25 hops
_ABOVE_FLOOR = 10 ** (7 / 10)
_LOWEST_FLOOR = 10 ** (-76 / 10)  # about G.711's own quantisation noise
_BELOW_PEAK = 10 ** (-40 / 10)  # breath and reverberation this far under recent speech are silence
_PEAK_DECAY = 10 ** (-0.1 / 10)  # 10 dB a second


class Endpointer:
    def __init__(self) -> None:
        self._filter = LineFilter()
        self._hops = 0
        self._minima = np.zeros(_MEMORY)  # so speech may start at the first sample
        self._state = np.zeros(3)

    def find_sound(self, samples: Samples) -> list[int]:
        """The hops that carry sound, counted from the start of `samples`, a whole number of hops.

        They come as the borders of runs: start, end, start, end...
        """
        filtered = np.empty_like(samples)
        self._filter.apply(samples, filtered)
        borders = _find_sound(filtered, self._hops, self._minima, self._state)
        self._hops += len(samples) // HOP
        return list(borders.tolist())


@kernel
def _find_sound(
    audio: Samples, elapsed: int, minima: NDArray[np.float64], state: NDArray[np.float64]
) -> NDArray[np.int64]:
    hops = len(audio) // HOP
    borders, count = np.empty(hops + 1, np.int64), 0
    previous, earlier, peak = state[0], state[1], state[2]
    for hop in range(hops):
        even, odd = 0.0, 0.0  # two sums, since each addition waits for the one before
        for i in range(hop * HOP, (hop + 1) * HOP, 2):
            even, odd = even + audio[i] * audio[i], odd + audio[i + 1] * audio[i + 1]
        power = (even + odd) / HOP
        smooth = (power + previous + earlier) / 3
        previous, earlier, peak = power, previous, max(smooth, peak * _PEAK_DECAY)

        slot = (elapsed + hop) // _STRIDE % _MEMORY
        minima[slot] = min(minima[slot], smooth) if (elapsed + hop) % _STRIDE else smooth
        floor = minima[0]
        for minimum in minima:
            floor = min(floor, minimum)
        threshold = max(max(floor, _LOWEST_FLOOR) * _ABOVE_FLOOR, peak * _BELOW_PEAK)

        # The smoothed power ignores flicker in the noise; the hop's own keeps the edges sharp.
        if (min(smooth, power) > threshold) != (count % 2 == 1):
            borders[count], count = hop, count + 1
    if count % 2:
        borders[count], count = hops, count + 1
    state[0], state[1], state[2] = previous, earlier, peak
    return borders[:count]
