"""G.711 and 16-bit PCM, to and from float samples in -1..1."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

Encoding = Literal["mulaw", "alaw", "s16le", "s16be"]
Samples = NDArray[np.float32]

SAMPLE_RATE = 8000
FULL_SCALE = 32768

_PCM_TYPES = {"s16le": "<i2", "s16be": ">i2"}


def _mulaw_levels() -> Samples:
    code = ~np.arange(256) & 0xFF
    magnitude = ((((code & 15) << 3) + 132) << (code >> 4 & 7)) - 132
    return np.asarray(np.where(code & 128, -magnitude, magnitude) / FULL_SCALE, np.float32)


def _alaw_levels() -> Samples:
    code = np.arange(256) ^ 0x55
    step, segment = ((code & 15) << 4) + 8, code >> 4 & 7
    magnitude = np.where(segment == 0, step, (step + 256) << segment >> 1)
    return np.asarray(np.where(code & 128, magnitude, -magnitude) / FULL_SCALE, np.float32)


def _nearest_codes(levels: Samples) -> NDArray[np.uint8]:
    """The code for each 16-bit value, from -32768 up."""
    order = np.argsort(levels, kind="stable")
    borders = (levels[order][1:] + levels[order][:-1]) / 2 * FULL_SCALE
    values = np.arange(-FULL_SCALE, FULL_SCALE)
    return order[np.searchsorted(borders, values, side="right")].astype(np.uint8)


_LEVELS = {"mulaw": _mulaw_levels(), "alaw": _alaw_levels()}
_CODES = {encoding: _nearest_codes(levels) for encoding, levels in _LEVELS.items()}


def sample_width(encoding: Encoding) -> int:
    return 2 if encoding in _PCM_TYPES else 1


def from_int16(values: NDArray[np.int16]) -> Samples:
    return np.asarray(values * np.float32(1 / FULL_SCALE))


def decode(data: bytes | bytearray | memoryview, encoding: Encoding) -> Samples:
    """Decode a whole number of samples."""
    if encoding in _PCM_TYPES:
        return from_int16(np.frombuffer(data, _PCM_TYPES[encoding]))
    return _LEVELS[encoding].take(np.frombuffer(data, np.uint8))


def encode(samples: Samples, encoding: Encoding) -> bytes:
    """Encode samples, clipping those beyond full scale as a line would."""
    values = np.clip(np.rint(samples * FULL_SCALE), -FULL_SCALE, FULL_SCALE - 1).astype(np.int32)
    if encoding in _PCM_TYPES:
        return values.astype(_PCM_TYPES[encoding]).tobytes()
    return _CODES[encoding].take(values + FULL_SCALE).tobytes()
