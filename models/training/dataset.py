"""Features of labelled clips and of their augmented copies. joblib runs and caches the work."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, fields
from hashlib import sha256
from pathlib import Path
from typing import Any, Self

import numpy as np
from joblib import Memory, Parallel, delayed
from numpy.typing import NDArray
from tqdm import tqdm

from angerline.errors import InputError
from angerline.features.compiler import Floats, source_digest
from angerline.features.extraction import Speech, analyse_samples
from angerline.features.frame_table import FRAMES_PER_SECOND
from angerline.features.learned.net import Net
from angerline.models.corpus.clip import Clip, speaker_groups
from angerline.models.screening import FEWEST_VOICED_FRAMES
from angerline.models.training import augmentation

SESSION_CLIPS = 24
CROPPED_SHARE = 0.3
# Calm speech from other rooms and microphones prevents false alarms. At full weight it would also
# teach that whatever is unlike the acted corpora is calm, and quiet anger would be missed.
CALM_CORPUS_WEIGHT = 0.25


@dataclass(frozen=True)
class Dataset:
    """One row for each clip or copy that has enough voice in it to be scored."""

    features: Floats
    level_db: Floats
    duration_s: Floats
    angry: NDArray[np.bool_]
    label: NDArray[np.str_]
    speaker: NDArray[np.str_]
    corpus: NDArray[np.str_]
    language: NDArray[np.str_]
    augmented: NDArray[np.bool_]
    session: NDArray[np.int64]  # rows that share one could be a call: one voice on one line
    clip: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.angry)

    @property
    def weights(self) -> Floats:
        """Originals count double. A short piece of an angry turn may not sound angry at all."""
        certainty = np.where(self.angry & self.augmented, self.duration_s.clip(0.3, 1), 1)
        weights = certainty * np.where(self.augmented, 1, 2)
        with_anger = np.isin(self.corpus, np.unique(self.corpus[self.angry]))
        if not self.angry[with_anger].all():  # otherwise the calm corpora are the only calm turns
            weights[~with_anger] *= CALM_CORPUS_WEIGHT
        return weights.astype(np.float32)

    def summary(self) -> str:
        corpora = ", ".join(sorted(set(self.corpus)))
        return f"{len(set(self.clip))} turns of {len(set(self.speaker))} speakers ({corpora})"

    def __getitem__(self, rows: NDArray[Any]) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))


def extract(
    clips: Sequence[Clip],
    copies: int = 0,
    seed: int = 0,
    cache: Path | None = None,
    noises: Sequence[Path] = (),
    net: Net | None = None,
) -> Dataset:
    """Extract each clip as it is, and `copies` more times through random telephone lines.

    Smaller corpora with anger get more copies, by the square root of how much smaller they are.
    With a `net`, the learned features follow the papers'.
    """
    sizes = Counter(clip.corpus for clip in clips)
    with_anger = {clip.corpus for clip in clips if clip.angry}
    groups = speaker_groups(clips, SESSION_CLIPS, seed)
    cached = Memory(cache, verbose=0).cache(_extract_group, ignore=["net"])
    code = source_digest(), [sha256(Path(f).read_bytes()).digest() for f in _SOURCES]
    weights = [sha256(array.data).digest() for array in net or ()]  # once, and not for each group
    jobs = []
    for number, group in enumerate(groups):
        members = [clips[index] for index in group]
        corpus = members[0].corpus
        scarcity = min(max(sizes.values()) / sizes[corpus], 16) if corpus in with_anger else 1
        count = round(copies * scarcity**0.5)
        files = [*(clip.path for clip in members), *noises]
        stamps = [(file.stat().st_size, file.stat().st_mtime_ns) for file in files]
        jobs.append(
            delayed(cached)(members, count, (seed, number), noises, net, (code, weights, stamps))
        )

    rows = []
    results = Parallel(n_jobs=-1 if len(groups) > 8 else 1, return_as="generator", max_nbytes=None)(
        jobs
    )
    with tqdm(total=len(clips), desc="Extracting", unit="clip", disable=None) as progress:
        sessions = 0
        for group, versions in zip(groups, results, strict=True):
            for copy, speeches in enumerate(versions):
                rows += [
                    _row(speech, clips[index], copy > 0, sessions + copy, index)
                    for index, speech in zip(group, speeches, strict=True)
                    if speech.voiced_frames >= FEWEST_VOICED_FRAMES
                ]
            sessions += len(versions)
            progress.update(len(group))
    if not rows:
        raise InputError(f"none of the {len(clips)} recordings has any voice in it")
    return Dataset(*(np.array(column) for column in zip(*rows, strict=True)))


_SOURCES = __file__, augmentation.__file__


def _row(speech: Speech, clip: Clip, augmented: bool, session: int, index: int) -> tuple[Any, ...]:
    duration_s = (speech.end_frame - speech.first_frame) / FRAMES_PER_SECOND
    measured = speech.features, np.float32(speech.level_db), np.float32(duration_s)
    known = clip.angry, clip.label, clip.speaker, clip.corpus, clip.language
    return *measured, *known, augmented, session, index


def _extract_group(
    clips: list[Clip],
    copies: int,
    seed: tuple[int, int],
    noises: Sequence[Path],
    net: Net | None,
    cache_key: object,
) -> list[list[Speech]]:
    rng = np.random.default_rng(seed)
    recordings = [clip.read() for clip in clips]
    backgrounds = [augmentation.read_background(path) for path in noises if copies]
    versions = [[analyse_samples(samples, net) for samples in recordings]]
    for _ in range(copies):
        line = augmentation.Line.random(rng, backgrounds)
        turns = (
            augmentation.crop(samples, rng) if rng.random() < CROPPED_SHARE else samples
            for samples in recordings
        )
        versions.append([analyse_samples(line.carry(turn, rng), net) for turn in turns])
    return versions
