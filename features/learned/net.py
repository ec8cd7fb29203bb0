"""The net that turns a spectrogram into learned descriptors, 25 times a second.

Two strided convolutions are followed by residual blocks after ConvNeXt (Liu and others, 2022), each
of which also sees the turn's mean. `models/distillation/student.py` trains the same weights.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from angerline.features.compiler import Floats, kernel
from angerline.features.frame_table import SPECTROGRAM_BANDS
from angerline.features.learned import layers

CHANNELS, BLOCKS, TAPS, DESCRIPTORS = 192, 4, 5, 384
NAMES = tuple(
    f"learned.d{index}.all.{statistic}"
    for statistic in ("mean", "std")
    for index in range(DESCRIPTORS)
)


class Net(NamedTuple):
    """The weights. A matrix is stored as (inputs, outputs), and held here as panels."""

    first: Floats
    first_bias: Floats
    second: Floats
    second_bias: Floats
    taps: Floats
    widen: Floats
    context: Floats
    context_bias: Floats
    narrow: Floats
    narrow_bias: Floats
    last: Floats
    last_bias: Floats

    @classmethod
    def of(cls, stored: Mapping[str, Floats]) -> "Net":
        """From arrays that have the names and the sizes of SHAPES."""
        arrays = {name: stored[name].reshape(SHAPES[name]).astype(np.float32) for name in SHAPES}
        for name in "first", "second", "widen", "context", "narrow", "last":
            arrays[name] = layers.as_panels(arrays[name])
        return cls(**arrays)


SHAPES = {
    "first": (4 * SPECTROGRAM_BANDS, CHANNELS),
    "first_bias": (1, CHANNELS),
    "second": (4 * CHANNELS, CHANNELS),
    "second_bias": (1, CHANNELS),
    "taps": (BLOCKS, TAPS, CHANNELS),
    "widen": (BLOCKS, CHANNELS, 2 * CHANNELS),
    "context": (BLOCKS, CHANNELS, 2 * CHANNELS),
    "context_bias": (BLOCKS, 1, 2 * CHANNELS),
    "narrow": (BLOCKS, 2 * CHANNELS, CHANNELS),
    "narrow_bias": (BLOCKS, 1, CHANNELS),
    "last": (CHANNELS, DESCRIPTORS),
    "last_bias": (1, DESCRIPTORS),
}


@kernel
def summarise(net: Net, spectrogram: Floats) -> Floats:
    """The values of NAMES, shape (768,), in standard deviations of the teacher's outputs.

    Reads `spectrogram`, shape (frames, 48), whose frames are a multiple of four.
    """
    count = len(spectrogram) // 4
    halved = layers.halve(spectrogram, 4 * count, net.first, net.first_bias)
    layers.silu(halved)
    steps = layers.halve(halved, 2 * count, net.second, net.second_bias)
    for block in range(BLOCKS):
        mixed = layers.convolve_channels(steps, count, net.taps[block], 1 + block % 2)
        layers.normalise(mixed)
        context = layers.rows_of(net.context_bias[block], 1)
        mean = layers.mean_and_deviation(mixed, count)
        layers.add_product(mean, 0, net.context[block], context)
        hidden = layers.rows_of(context, count)
        layers.add_product(mixed, CHANNELS, net.widen[block], hidden)
        layers.silu(hidden)
        layers.add_product(hidden, 2 * CHANNELS, net.narrow[block], steps)
        layers.add_to_rows(steps, net.narrow_bias[block])
    layers.normalise(steps)
    descriptors = layers.rows_of(net.last_bias, count)
    layers.add_product(steps, CHANNELS, net.last, descriptors)
    return layers.mean_and_deviation(descriptors, count)[:2].ravel()
