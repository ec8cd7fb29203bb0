"""The frame kernel: samples in, a column of descriptors for each 10 ms out."""

import numpy as np

from angerline.features.audio.codecs import Samples
from angerline.features.audio.line_filter import LineFilter
from angerline.features.compiler import Floats, kernel
from angerline.features.descriptors import (
    formants,
    harmonics,
    intensity,
    loudness,
    mfcc,
    pitch,
    spectrals,
    spectrogram,
    spectrum,
)
from angerline.features.frame_table import FRAME, HOP, ROWS
from angerline.features.simd.lane_math import scratch
from angerline.features.simd.lanes import WIDTH, load, store

_BLOCK = WIDTH * HOP
_OVERLAP = FRAME - HOP


class Frames:
    """The descriptors of one turn, computed a block at a time while its audio arrives.

    Blocks are counted from the turn's first sample, so how the audio is cut changes nothing.
    """

    def __init__(self) -> None:
        self.sample_count = 0
        self._filter = LineFilter()
        self._waiting = np.zeros(_OVERLAP // 2, np.float32)  # centres frame 0 on the first hop
        self._tables: list[Floats] = []

    def __len__(self) -> int:
        return -(-self.sample_count // HOP)

    def add(self, samples: Samples) -> None:
        self.sample_count += len(samples)
        audio = np.empty(len(self._waiting) + len(samples), np.float32)
        audio[: len(self._waiting)] = self._waiting
        self._filter.apply(samples, audio[len(self._waiting) :])
        blocks = max(0, len(audio) - _OVERLAP) // _BLOCK
        if blocks:
            self._tables.append(_describe(audio, blocks))
        self._waiting = audio[blocks * _BLOCK :].copy()

    def table(self) -> Floats:
        """All frames so far, then at least a block of padding, so that any frame can be loaded."""
        blocks = -(-(len(self._waiting) - _OVERLAP // 2) // _BLOCK)
        ending = np.zeros(blocks * _BLOCK + _OVERLAP, np.float32)
        ending[: len(self._waiting)] = self._waiting
        padding = np.zeros((ROWS, WIDTH), np.float32)
        return np.concatenate([*self._tables, _describe(ending, blocks), padding], axis=1)


@kernel
def _describe(audio: Samples, blocks: int) -> Floats:
    """Describe `blocks` times 16 frames, 10 ms apart.

    Reads `audio`, shape (blocks * 1280 + 320,) or longer, high-passed. Returns a table of shape
    (ROWS, blocks * 16), whose rows `frame_table` names.
    """
    table = np.empty((ROWS, blocks * WIDTH), np.float32)
    hops = np.empty((HOP, WIDTH + _OVERLAP // HOP), np.float32)
    frames, work = scratch(FRAME), scratch(2 * spectrum.SIZE)
    long, short = scratch(spectrum.BINS), scratch(spectrum.BINS)
    for at in range(0, blocks * WIDTH, WIDTH):
        # Put the block's frames side by side: row i holds sample i of each.
        for hop in range(hops.shape[1]):
            for i in range(HOP):
                hops[i, hop] = audio[(at + hop) * HOP + i]
        for hop in range(FRAME // HOP):
            for i in range(HOP):
                store(frames, hop * HOP + i, 0, load(hops, i, hop))

        intensity.measure(frames, table, at)
        formants.measure(frames, work, table, at)
        spectrum.power_spectra(frames, work, long, short)
        mfcc.measure(short, table, at)
        spectrogram.measure(short, table, at)
        loudness.measure(short, table, at)
        spectrals.measure(short, table, at)
        pitch.find_candidates(long, work, table, at)
        harmonics.measure(long, work, table, at)
    return table
