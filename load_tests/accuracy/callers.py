"""A corpus that training left out, as an operator's calls. Features are extracted only once."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from angerline.events import CallEscalated, CallStarted, TurnScored
from angerline.features.audio.codecs import Samples, decode, encode
from angerline.features.extraction import Speech, analyse_samples
from angerline.features.segmentation import Turn
from angerline.models.corpus.clip import Clip
from angerline.models.evaluation.metrics import IVR_BASE_RATE
from angerline.models.model import Model
from angerline.models.screening import FEWEST_VOICED_FRAMES
from angerline.models.training.calibration import CALL_TURNS
from angerline.models.training.dataset import Dataset
from angerline.verdicts import Verdicts

Call = list[Clip]

_ANGRY_TURNS = 3  # of an angry call


@dataclass(frozen=True)
class Played:
    """A turn that got no verdict has None."""

    clips: list[Clip]
    turns: list[TurnScored | None]
    escalated: list[bool]  # for each call

    @property
    def angry(self) -> list[bool]:
        return [clip.angry for clip in self.clips]

    @property
    def alarms(self) -> list[bool]:
        return [turn is not None and turn.angry for turn in self.turns]


@dataclass(frozen=True)
class Callers:
    speech: dict[Clip, Speech]

    @classmethod
    def of(cls, audio: Mapping[Clip, Samples], model: Model) -> Self:
        heard = {
            clip: analyse_samples(decode(encode(samples, "mulaw"), "mulaw"), model.net)
            for clip, samples in audio.items()
        }
        return cls({c: s for c, s in heard.items() if s.voiced_frames >= FEWEST_VOICED_FRAMES})

    def sides(self) -> Iterator[tuple[Self, Self]]:
        """Half of the speakers to adapt to and the others to test on, and then the reverse."""
        some = sorted({clip.speaker for clip in self.speech})[::2]
        one, other = (
            replace(self, speech={c: s for c, s in self.speech.items() if (c.speaker in some) == n})
            for n in (True, False)
        )
        yield from ((one, other), (other, one))

    def calls(self, count: int, seed: int, anger: float = IVR_BASE_RATE) -> list[Call]:
        """Calls of one speaker each. `anger` of all turns are angry, and they come in bunches."""
        rng = np.random.default_rng(seed)
        pools: dict[str, tuple[list[Clip], list[Clip]]] = {}
        for clip in self.speech:
            pools.setdefault(clip.speaker, ([], []))[clip.angry].append(clip)
        speakers = [pool for pool in pools.values() if all(pool)]
        angry_calls = round(count * anger * CALL_TURNS / _ANGRY_TURNS)
        calls = []
        for number in range(count):
            pool = speakers[rng.integers(len(speakers))]
            story = rng.permutation(CALL_TURNS) < (_ANGRY_TURNS if number < angry_calls else 0)
            calls.append([pool[angry][rng.integers(len(pool[angry]))] for angry in story.tolist()])
        return calls

    def play(self, model: Model, calls: Sequence[Call]) -> Played:
        """Through the code that judges live calls."""
        turns, escalated = [], []
        for call in calls:
            verdicts = Verdicts(model, CallStarted(call_id="call", platform="native"))
            events = [list(verdicts.judge(Turn(0, 1, self.speech[clip]))) for clip in call]
            turns += [first if isinstance(first, TurnScored) else None for first, *_ in events]
            escalated.append(any(isinstance(last, CallEscalated) for *_, last in events))
        return Played([clip for call in calls for clip in call], turns, escalated)

    def dataset(self, clips: Sequence[Clip]) -> Dataset:
        """What `extract` gives for the clips, with no copies."""
        heard = [self.speech[replace(c, sampling_weight=None, baseline_shift=None)] for c in clips]
        features, level_db = zip(*((one.features, one.level_db) for one in heard), strict=True)
        known = [(c.angry, c.label, c.speaker, c.corpus, c.language) for c in clips]
        columns = (np.array(column) for column in zip(*known, strict=True))
        rows = np.arange(len(clips))
        measured = np.array(features), np.array(level_db), np.ones(len(clips), np.float32)
        return Dataset(*measured, *columns, rows < 0, rows, rows)  # type: ignore[call-arg]
