"""The tones of a telephone network, with the frequencies and cadences of their standards."""

import numpy as np
from numpy.typing import NDArray


def tone(hz: tuple[float, ...], on_s: float, off_s: float, times: int) -> NDArray[np.float32]:
    time = np.arange(round(on_s * 8000)) / 8000
    burst = 0.15 * np.sin(2 * np.pi * np.outer(hz, time)).sum(axis=0)
    return np.tile(np.pad(burst, (0, round(off_s * 8000))), times).astype(np.float32)


def keys(on_s: float, off_s: float) -> NDArray[np.float32]:
    pairs = [(low, high) for low in (697, 770, 852, 941) for high in (1209, 1336, 1477)]
    return np.concatenate([tone(pair, on_s, off_s, 1) for pair in pairs])


SIGNALS = {
    "dial": tone((350, 440), 3, 0, 1),
    "ringback": tone((440, 480), 2, 4, 2),
    "european ringback": tone((425,), 1, 4, 2),
    "british ringback": tone((400, 450), 0.4, 0.2, 2),
    "busy": tone((480, 620), 0.5, 0.5, 4),
    "reorder": tone((480, 620), 0.25, 0.25, 8),
    "off hook": tone((1400, 2060, 2450, 2600), 0.1, 0.1, 15),
    "number unobtainable": np.concatenate([tone((hz,), 0.33, 0, 1) for hz in (950, 1400, 1800)]),
    "fax": tone((1100,), 0.5, 3, 2),
    "modem": tone((2100,), 3, 0, 1),
    "beep": tone((1000,), 0.3, 0, 1),
    "dialled keys": keys(0.08, 0.08),
    "pressed keys": keys(0.25, 0.8),
}
