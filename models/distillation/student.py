"""The net as PyTorch trains it. `features/learned/net.py` serves the same weights."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from angerline.features.compiler import Floats
from angerline.features.frame_table import SPECTROGRAM_BANDS
from angerline.features.learned.net import BLOCKS, CHANNELS, DESCRIPTORS, SHAPES, TAPS


def _pairs(frames: Tensor) -> Tensor:
    """Windows of four frames, two apart, so that a linear layer is a strided convolution."""
    halves = functional.pad(frames, (0, 0, 1, 1)).unflatten(1, (-1, 2)).flatten(2)
    return torch.cat((halves[:, :-1], halves[:, 1:]), 2)


def _normalise(steps: Tensor) -> Tensor:
    return functional.layer_norm(steps, steps.shape[-1:])


class Block(nn.Module):
    """A residual block after ConvNeXt (Liu and others, 2022), which also sees the turn's mean."""

    def __init__(self, dilation: int) -> None:
        super().__init__()
        self.dilation = dilation
        self.taps = nn.Parameter(
            0.2 * torch.randn(TAPS, CHANNELS) + torch.eye(TAPS)[TAPS // 2, :, None]
        )
        self.widen = nn.Linear(CHANNELS, 2 * CHANNELS, bias=False)
        self.context = nn.Linear(CHANNELS, 2 * CHANNELS)
        self.narrow = nn.Linear(2 * CHANNELS, CHANNELS)

    def forward(self, steps: Tensor) -> Tensor:
        count, reach = steps.shape[1], TAPS // 2 * self.dilation
        padded = functional.pad(steps, (0, 0, reach, reach))
        shifted = (padded[:, tap * self.dilation :][:, :count] for tap in range(TAPS))
        mixed = _normalise(sum(part * tap for part, tap in zip(shifted, self.taps, strict=True)))
        hidden = self.widen(mixed) + self.context(mixed.mean(1, keepdim=True))
        return steps + self.narrow(functional.silu(hidden))


class Student(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Linear(4 * SPECTROGRAM_BANDS, CHANNELS)
        self.second = nn.Linear(4 * CHANNELS, CHANNELS)
        self.blocks = nn.Sequential(*(Block(1 + index % 2) for index in range(BLOCKS)))
        self.last = nn.Linear(CHANNELS, DESCRIPTORS)

    def forward(self, spectrograms: Tensor) -> Tensor:
        """From shape (turns, frames, bands) to (turns, frames / 4, descriptors)."""
        halved = functional.silu(self.first(_pairs(spectrograms)))
        return self.last(_normalise(self.blocks(self.second(_pairs(halved)).float())))

    def export(self) -> dict[str, Floats]:
        """The weights under the names and in the shapes that the served net takes."""
        state = {name.removesuffix(".weight"): values for name, values in self.state_dict().items()}

        def stored(name: str) -> Tensor:
            values = state[name.replace("_bias", ".bias")]
            return values if name.endswith(("bias", "taps")) else values.T

        def gathered(name: str) -> Tensor:
            if len(SHAPES[name]) == 2:
                return stored(name)
            return torch.stack([stored(f"blocks.{block}.{name}") for block in range(BLOCKS)])

        return {name: gathered(name).reshape(shape).numpy() for name, shape in SHAPES.items()}
