"""Which of a recording's channels hold a party of their own."""

import numpy as np
from numpy.typing import NDArray

from angerline.errors import InputError
from angerline.features.audio.codecs import Samples

_COPY_CORRELATION = 0.98
_MUTE_POWER = 1e-6  # 60 dB under the loudest channel


class ChannelNeeded(InputError):
    """The recording has several parties, and none was picked."""

    def __init__(self, count: int) -> None:
        choices = " or ".join(f"--channel {number}" for number in range(count))
        super().__init__(
            f"has {count} channels that differ; pick the caller's with {choices} "
            "(or with `channel`, in a manifest or the API)"
        )
        self.channels = count


class Survey:
    """The channels' peaks and covariance, gathered a block at a time."""

    def __init__(self, count: int) -> None:
        self.peak = 0.0
        self._frames, self._sums, self._products = 0, np.zeros(count), np.zeros((count, count))

    def add(self, block: Samples) -> None:
        """`block` is frames by channels."""
        channels = np.ascontiguousarray(block.T, np.float64)
        self.peak = max(self.peak, channels.max(initial=0), -channels.min(initial=0))
        self._frames += len(block)
        self._sums += channels.sum(axis=1)
        self._products += np.einsum("it,jt->ij", channels, channels)  # `@` would start threads

    def only_party(self) -> int:
        """The loudest channel, provided that each of the others is mute or a copy of it."""
        loudest = int(self._covariance().diagonal().argmax())
        if len({loudest, *self._mute(), *self._copies(loudest)}) < len(self._sums):
            raise ChannelNeeded(len(self._sums))
        return loudest

    def doubt(self, channel: int) -> str | None:
        """Why this channel may not be the caller alone."""
        mute = self._mute()
        if channel in mute:
            others = len(mute) < len(self._sums)
            return f"is silent on channel {channel}, but not on every channel" if others else None
        if self._copies(channel) - mute - {channel}:
            return (
                "has channels that are copies of one signal, so if two people speak in it, "
                "both are scored"
            )
        return None

    def _covariance(self) -> NDArray[np.float64]:
        return self._products - np.outer(self._sums, self._sums) / max(self._frames, 1)

    def _mute(self) -> set[int]:
        power = self._covariance().diagonal()
        return set(np.flatnonzero(power <= _MUTE_POWER * max(power.max(), 0)).tolist())

    def _copies(self, channel: int) -> set[int]:
        covariance = self._covariance()
        power = covariance.diagonal()
        alike = covariance[channel] ** 2 >= _COPY_CORRELATION**2 * power * power[channel]
        return set(np.flatnonzero(alike).tolist())
