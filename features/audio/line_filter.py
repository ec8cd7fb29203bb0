"""The low edge of a telephone line, applied to all audio.

Some lines pass the bass and some do not. Without it they all look alike, and hum and DC go too.
"""

import numpy as np
from numpy.typing import NDArray

from angerline.features.audio.codecs import SAMPLE_RATE, Samples
from angerline.features.compiler import kernel

CUTOFF_HZ = 250
_QUIETEST = 1e-7  # the ringing is cut off here, since subnormal numbers are slow


def _butterworth_section(pole_angle: float) -> tuple[float, float, float]:
    """The gain and two feedback coefficients of a high-pass biquad, by the bilinear transform."""
    warped, damping = np.tan(np.pi * CUTOFF_HZ / SAMPLE_RATE), 2 * np.cos(pole_angle)
    gain = 1 / (1 + damping * warped + warped**2)
    return gain, 2 * (warped**2 - 1) * gain, (1 - damping * warped + warped**2) * gain


_FIRST, _SECOND = _butterworth_section(np.pi / 8), _butterworth_section(3 * np.pi / 8)


class LineFilter:
    """A fourth-order high-pass that carries its state from one stretch of audio to the next."""

    def __init__(self) -> None:
        self._state = np.zeros(6)

    def apply(self, samples: Samples, out: Samples) -> None:
        _filter(samples, self._state, out)


@kernel
def _filter(samples: Samples, state: NDArray[np.float64], out: Samples) -> None:
    """A Butterworth high-pass, as two biquads in direct form I.

    Reads `samples`, shape (n,), and writes `out` of the same shape and scale. `state`, shape (6,),
    holds the last two inputs and each section's last two outputs, and is updated.
    """
    x1, x2, y1, y2, z1, z2 = state[0], state[1], state[2], state[3], state[4], state[5]
    for i in range(len(samples)):
        x = np.float64(samples[i])
        y = _FIRST[0] * (x - 2 * x1 + x2) + 1e-30 - _FIRST[2] * y2 - _FIRST[1] * y1
        z = _SECOND[0] * (y - 2 * y1 + y2) + 1e-30 - _SECOND[2] * z2 - _SECOND[1] * z1
        x1, x2, y1, y2, z1, z2 = x, x1, y, y1, z, z1
        out[i] = z if abs(z) > _QUIETEST else 0.0
    state[0], state[1], state[2], state[3], state[4], state[5] = x1, x2, y1, y2, z1, z2
