"""The audio of a sample of turns, on its way from a call to the history."""

from dataclasses import dataclass
from random import Random

from pydantic import Field

from angerline.events import TurnScored
from angerline.features.audio.codecs import Samples, encode
from angerline.models.sampling import keep_chance


@dataclass(frozen=True, slots=True)
class Clip:
    mulaw: bytes
    keep_chance: float
    priority: float
    cutoff: float  # the priority that it had to be under


class SampledTurn(TurnScored):
    """On the wire it is a `TurnScored` like any other."""

    clip: Clip | None = Field(exclude=True, repr=False)


class Sampler:
    """Chooses turns, as `models/sampling.py` describes. Lower `cutoff` to take fewer of all."""

    def __init__(self, seed: str | None = None) -> None:
        self.cutoff = 1.0
        self._random = Random(seed)

    def offer(self, event: TurnScored, audio: Samples, threshold: float) -> TurnScored:
        chance = keep_chance(event.score, threshold)
        priority = self._random.random() / chance
        if priority >= self.cutoff:
            return event
        clip = Clip(encode(audio, "mulaw"), chance, priority, self.cutoff)
        return SampledTurn(**vars(event), clip=clip)
