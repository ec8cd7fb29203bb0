"""Models that are trained as the shipped one is, each without what it will be tested on.

Settings are chosen on every second speaker of each corpus, and figures come from the others.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy import signal

from angerline.detector import Detector
from angerline.features.audio.codecs import SAMPLE_RATE, Samples
from angerline.models.corpus.clip import Clip
from angerline.models.corpus.layouts import recordings_in
from angerline.models.corpus.loading import load_corpora
from angerline.models.model import Model
from angerline.models.model_file import ModelFile
from angerline.models.training.dataset import extract
from angerline.models.training.fitting import COPIES, fit, fit_speech, sounds_for
from angerline.models.training.sounds import sound_features

CORPORA = "crema-d", "emodb", "banglaser"
IMPROVISED = "resd"  # its actors recur under other names, so it is only ever left out whole
CALM_CORPORA = "speechocean", "an4", "arabic-words"
FOLDS = 3
_INNER_FOLDS = 3
_TELEPHONE_BAND = signal.butter(4, (300, 3400), "bandpass", fs=SAMPLE_RATE, output="sos")


def band_limited(samples: Samples) -> Samples:
    return np.asarray(signal.sosfilt(_TELEPHONE_BAND, samples), np.float32)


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
        return {clip: band_limited(clip.read()) for clip in self.clips}


@dataclass(frozen=True)
class HeldOut:
    corpora: Path
    speakers: list[Trial]
    corpus: dict[str, Trial]


def train_all(corpora: Path, cache: Path | None = None) -> HeldOut:
    loaded = load_corpora([corpora / name for name in (*CORPORA, IMPROVISED, *CALM_CORPORA)])
    clips = [clip for corpus in loaded for clip in corpus.clips]
    reported = {c.name: sorted({clip.speaker for clip in c.clips})[1::2] for c in loaded}
    shipped, sounds = Model(), recordings_in(corpora / "noise")
    data = extract(clips, COPIES, cache=cache, noises=sounds, net=shipped.net)

    sources = sorted({_source(path) for path in sounds})
    recordings = [[p for p in sounds if _source(p) in sources[n::FOLDS]] for n in range(FOLDS)]
    others = [
        sound_features(paths, sounds_for(data) // FOLDS, seed, shipped.net)
        for seed, paths in enumerate(recordings)
    ]

    def trial(left_out: Sequence[str], tested: Sequence[str], fold: int | None = None) -> Trial:
        rest = data[~np.isin(data.speaker, sorted(set(left_out)))]
        heard = np.concatenate([part for number, part in enumerate(others) if number != fold])
        model = fit(rest, heard, fit_speech(rest, heard), shipped.file.net, _INNER_FOLDS)
        print(model.history[0], flush=True)
        unheard = [] if fold is None else recordings[fold]
        return Trial(model, [clip for clip in clips if clip.speaker in tested], unheard)

    speakers = []
    for fold in range(FOLDS):
        names = [who for name in CORPORA + CALM_CORPORA for who in reported[name][fold::FOLDS]]
        speakers.append(trial(names, names, fold))
    corpus = {
        c.name: trial([clip.speaker for clip in c.clips], reported[c.name])
        for c in loaded
        if c.name not in CALM_CORPORA
    }
    return HeldOut(corpora, speakers, corpus)


def _source(sound: Path) -> str:
    """ESC-10 tells the pieces of one recording apart by a last letter."""
    return re.sub(r"-[A-Z]$", "", sound.stem)
