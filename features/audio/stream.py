"""A call's bytes, in packets of any size, as 8 kHz samples."""

import numpy as np
import soxr

from angerline.features.audio.codecs import SAMPLE_RATE, Encoding, Samples, decode, sample_width


class StreamDecoder:
    def __init__(self, encoding: Encoding, rate: int) -> None:
        self._encoding, self._width = encoding, sample_width(encoding)
        self._resampler = soxr.ResampleStream(rate, SAMPLE_RATE, 1) if rate != SAMPLE_RATE else None

    def take(self, buffer: bytearray) -> Samples:
        """Decode the buffer and empty it, but for half a sample that waits for its other half."""
        whole = len(buffer) - len(buffer) % self._width
        samples = decode(buffer[:whole], self._encoding)
        del buffer[:whole]
        return self._resampler.resample_chunk(samples) if self._resampler else samples

    def flush(self) -> Samples:
        """What the resampler still holds back: up to 0.16 s."""
        rest = np.zeros(0, np.float32)
        if self._resampler:
            rest = self._resampler.resample_chunk(rest, last=True)
            self._resampler.clear()
        return rest
