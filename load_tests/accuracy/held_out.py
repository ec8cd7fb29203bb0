"""Models that are trained as the shipped one is, each without what it will be tested on."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from angerline.detector import Detector
from angerline.features.audio.codecs import Samples
from angerline.models.corpus.clip import Clip
from angerline.models.corpus.layouts import recordings_in
from angerline.models.corpus.loading import load_corpora
from angerline.models.model_file import ModelFile
from angerline.models.training.dataset import Dataset, extract
from angerline.models.training.fitting import COPIES, fit_with_sounds
from angerline.models.training.folds import speaker_folds

CORPORA = "crema-d", "emodb", "banglaser"
FOLDS = 5
_INNER_FOLDS = 4  # ten, as for the shipped model, would take an hour


@dataclass(frozen=True)
class Trial:
    model: ModelFile
    clips: list[Clip]
    sounds: list[Path]

    @cached_property
    def detector(self) -> Detector:
        return Detector(self.model)

    @cached_property
    def audio(self) -> dict[Clip, Samples]:
        return {clip: clip.read() for clip in self.clips}


@dataclass(frozen=True)
class HeldOut:
    corpora: Path
    speakers: list[Trial]
    corpus: dict[str, Trial]


def train_all(corpora: Path, cache: Path | None = None) -> HeldOut:
    loaded = load_corpora([corpora / name for name in CORPORA])
    clips = [clip for corpus in loaded for clip in corpus.clips]
    sounds = recordings_in(corpora / "noise")
    data = extract(clips, COPIES, cache=cache, noises=sounds)

    fold = speaker_folds([c.speaker for c in clips], [c.corpus for c in clips], FOLDS)
    sources = sorted({_source(path) for path in sounds})
    speakers = [
        _trial(
            data,
            [clip for clip, its_fold in zip(clips, fold, strict=True) if its_fold == number],
            sounds,
            [path for path in sounds if _source(path) in sources[number::FOLDS]],
        )
        for number in range(FOLDS)
    ]
    return HeldOut(corpora, speakers, {c.name: _trial(data, c.clips, sounds, []) for c in loaded})


def _trial(data: Dataset, clips: list[Clip], sounds: Sequence[Path], unheard: list[Path]) -> Trial:
    rest = data[~np.isin(data.speaker, [clip.speaker for clip in clips])]
    model = fit_with_sounds(rest, [path for path in sounds if path not in unheard], _INNER_FOLDS)
    print(model.history[0], flush=True)
    return Trial(model, clips, unheard)


def _source(sound: Path) -> str:
    """ESC-10 tells the pieces of one recording apart by a last letter."""
    return re.sub(r"-[A-Z]$", "", sound.stem)
