"""From a pitch for each voiced frame to a smooth contour without gaps."""

import numpy as np

from angerline.features.compiler import Floats, step
from angerline.features.turn.voicing import VOICED, Kinds

_REACH = 2  # frames on each side that smoothing looks at
_TRICUBE = (1 - abs(np.arange(-_REACH, _REACH + 1) / (_REACH + 1)) ** 3) ** 3


@step
def _joining_slope(own: float, across: float) -> float:
    """Fritsch and Carlson's rule, which keeps the cubic from overshooting."""
    return 2 * own * across / (own + across) if own * across > 0 else 0.0


@step
def fill_gaps(values: Floats, kinds: Kinds) -> None:
    """Bridge each unvoiced stretch with a monotone cubic, and hold the outer values."""
    count, left = len(values), -1
    for right in range(count):
        if kinds[right] != VOICED:
            continue
        if left < 0:
            for t in range(right):
                values[t] = values[right]
        elif right - left > 1:
            # Voiced runs last three frames or more, so both ends have a neighbour.
            width, rise = right - left, values[right] - values[left]
            leave = _joining_slope((values[left] - values[left - 1]) * width, rise)
            arrive = _joining_slope((values[right + 1] - values[right]) * width, rise)
            for t in range(left + 1, right):
                u = (t - left) / width
                bend = (leave - rise) * (1 - u) + (rise - arrive) * u
                values[t] = values[left] + u * rise + u * (1 - u) * bend
        left = right
    for t in range(left + 1, count):
        values[t] = values[left] if left >= 0 else 0.0


@step
def smoothed(values: Floats, t: int) -> float:
    """The value at `t` of a line fitted to its neighbours by weighted least squares."""
    weight, wx, wxx, wy, wxy = 0.0, 0.0, 1e-9, 0.0, 0.0
    for x in range(max(-_REACH, -t), min(_REACH + 1, len(values) - t)):
        w, y = _TRICUBE[x + _REACH], values[t + x]
        weight, wx, wxx = weight + w, wx + w * x, wxx + w * x * x
        wy, wxy = wy + w * y, wxy + w * x * y
    return (wy * wxx - wx * wxy) / (weight * wxx - wx * wx)
