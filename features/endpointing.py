"""Which 10 ms hops of a line carry sound, judged against a noise floor that follows the line.

The floor is the quietest moment of the last two seconds. It falls at once, and rises only when the
line has stayed louder for that long, which speech, with its dips between syllables, does not.

Sound must clear the floor by a margin. Hiss stays near its floor, while traffic and chatter swing
far above theirs, so the margin follows the swing within the quietest recent quarter of a second.
A wide margin would hide a faint caller, so it widens only as far as their own level allows.
"""

import numpy as np
from numpy.typing import NDArray

from angerline.features.audio.codecs import Samples
from angerline.features.audio.line_filter import LineFilter
from angerline.features.compiler import kernel, step
from angerline.features.frame_table import HOP

_STRETCH = 25  # hops; of each stretch only the lowest and the highest power are kept
_FLOOR_STRETCHES, _MARGIN_STRETCHES = 8, 32
_LOW, _HIGH = range(2)
_LEAST_MARGIN, _MOST_MARGIN = 10 ** (5 / 10), 10 ** (18 / 10)
_MARGIN_IN_SWINGS = 4  # in dB
_FIRST_FLOOR = 10 ** (-48 / 10)  # at most, so that speech may start at the first sample
_FAINTEST = 10 ** (-69 / 10)  # 7 dB above G.711's own quantisation noise
_BELOW_PEAK = 10 ** (-40 / 10)  # breath and reverberation this far under recent speech are silence
_PEAK_DECAY = 10 ** (-0.1 / 10)  # 10 dB a second
_BELOW_CALLER = 10 ** (-18 / 10)  # no margin but the least reaches higher than this
_CALLER_DECAY = 10 ** (-0.01 / 10)  # 1 dB a second


class Endpointer:
    def __init__(self) -> None:
        self._filter = LineFilter()
        self._hops = 0
        self._stretches = np.full((_MARGIN_STRETCHES, 2), (_FIRST_FLOOR, np.inf))
        self._state = np.array([0, 0, 0, 0, _FIRST_FLOOR, _LEAST_MARGIN])

    def find_sound(self, samples: Samples) -> list[int]:
        """The hops that carry sound, counted from the start of `samples`, a whole number of hops.

        They come as the borders of runs: start, end, start, end...
        """
        filtered = np.empty_like(samples)
        self._filter.apply(samples, filtered)
        borders = _find_sound(filtered, self._hops, self._stretches, self._state)
        self._hops += len(samples) // HOP
        return list(borders.tolist())


@kernel
def _find_sound(
    audio: Samples, elapsed: int, stretches: NDArray[np.float64], state: NDArray[np.float64]
) -> NDArray[np.int64]:
    """The borders of the runs of sound in `audio`, in hops: start, end, start, end...

    Reads `audio`, shape (hops * HOP,), high-passed, which begins `elapsed` hops into the call.
    Updates `stretches`, shape (32, 2), the lowest and highest power of each recent quarter of a
    second, and `state`, shape (6,), as unpacked below. Powers are shares of full scale.
    """
    hops = len(audio) // HOP
    borders, count = np.empty(hops + 1, np.int64), 0
    previous, earlier, peak, caller, floor, margin = state
    for hop in range(hops):
        even, odd = 0.0, 0.0  # two sums, since each addition waits for the one before
        for i in range(hop * HOP, (hop + 1) * HOP, 2):
            even, odd = even + audio[i] * audio[i], odd + audio[i + 1] * audio[i + 1]
        power = (even + odd) / HOP
        smooth = (power + previous + earlier) / min(elapsed + hop + 1, 3)
        previous, earlier = power, previous
        peak, caller = max(smooth, peak * _PEAK_DECAY), max(smooth, caller * _CALLER_DECAY)

        slot, within = (elapsed + hop) // _STRETCH % _MARGIN_STRETCHES, (elapsed + hop) % _STRETCH
        stretches[slot, _LOW] = min(stretches[slot, _LOW], smooth) if within else smooth
        stretches[slot, _HIGH] = max(stretches[slot, _HIGH], smooth) if within else smooth
        if within == _STRETCH - 1:
            floor, margin = _floor_and_margin(stretches, slot)
        floor = min(floor, smooth)
        noise = max(min(floor * margin, caller * _BELOW_CALLER), floor * _LEAST_MARGIN)
        threshold = max(max(noise, _FAINTEST), peak * _BELOW_PEAK)

        # The smoothed power ignores flicker in the noise; the hop's own keeps the edges sharp.
        if (min(smooth, power) > threshold) != (count % 2 == 1):
            borders[count], count = hop, count + 1
    if count % 2:
        borders[count], count = hops, count + 1
    state[0], state[1], state[2], state[3] = previous, earlier, peak, caller
    state[4], state[5] = floor, margin
    return borders[:count]


@step
def _floor_and_margin(stretches: NDArray[np.float64], latest: int) -> tuple[float, float]:
    floor, quietest = np.inf, latest
    for age in range(_MARGIN_STRETCHES):
        slot = (latest - age) % _MARGIN_STRETCHES
        if age < _FLOOR_STRETCHES - 1:  # the stretch that begins now is the last one
            floor = min(floor, stretches[slot, _LOW])
        if stretches[slot, _HIGH] < stretches[quietest, _HIGH]:
            quietest = slot
    swing = stretches[quietest, _HIGH] / max(stretches[quietest, _LOW], 1e-20)
    return floor, min(max(swing**_MARGIN_IN_SWINGS, _LEAST_MARGIN), _MOST_MARGIN)
