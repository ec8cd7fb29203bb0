"""A labelled turn, before and after its labels are merged."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from angerline.features.audio.codecs import Samples
from angerline.features.audio.files import Recording

MAX_CLIP_SECONDS = 600
_FAULTS_SHOWN = 10


@dataclass
class Entry:
    """A turn as its source lists it, with each rater's label."""

    origin: str  # for messages: "calls.csv, row 7"
    path: Path
    speaker: str
    votes: dict[str, str] = field(default_factory=dict)
    language: str = ""
    gender: str = ""
    channel: int | None = None
    start_s: float | None = None
    end_s: float | None = None
    sampling_weight: float | None = None
    baseline_shift: float | None = None


@dataclass(frozen=True)
class Clip:
    """A turn with one verdict. `language` and `gender` are empty where they are not known."""

    path: Path
    angry: bool
    label: str
    speaker: str
    corpus: str
    language: str = ""
    gender: str = ""
    channel: int | None = None
    start_s: float | None = None
    end_s: float | None = None
    # Only for a turn that was picked out of traffic. It stands for this many turns, or for none if
    # someone chose it: then it may be learned from, but must stay out of every figure.
    sampling_weight: float | None = None
    baseline_shift: float | None = None  # what the earlier turns of its call added to its score

    @property
    def weight(self) -> float:
        return 1.0 if self.sampling_weight is None else self.sampling_weight

    def read(self) -> Samples:
        return self.recording().read()

    def recording(self) -> Recording:
        return Recording(
            self.path,
            channel=self.channel,
            start_s=self.start_s,
            end_s=self.end_s,
            max_seconds=MAX_CLIP_SECONDS,
        )


def first_few(faults: Sequence[str]) -> list[str]:
    """Enough of a corpus's faults to mend in one go, without flooding the terminal."""
    rest = len(faults) - _FAULTS_SHOWN
    return [*faults[:_FAULTS_SHOWN], f"and {rest} more"] if rest > 0 else list(faults)


def speaker_groups(clips: Sequence[Clip], most: int, seed: int) -> list[list[int]]:
    """Indices of the clips, shuffled, in groups that each hold one speaker."""
    by_speaker = defaultdict(list)
    for index in np.random.default_rng(seed).permutation(len(clips)).tolist():
        by_speaker[clips[index].speaker].append(index)
    return [
        group.tolist()
        for indices in by_speaker.values()
        for group in np.array_split(indices, -(-len(indices) // most))
    ]


def whole_calls(clips: Sequence[Clip]) -> list[list[int]]:
    """Indices of the turns that a manifest cuts from recordings of calls, in the order spoken.

    A sample of a call's turns is no whole call, and neither is a file that holds a single turn.
    """
    by_call = defaultdict(list)
    for index, clip in enumerate(clips):
        sampled = clip.sampling_weight is not None or clip.baseline_shift is not None
        if clip.start_s is not None and not sampled:
            by_call[clip.path, clip.channel, clip.speaker].append(index)
    several = {clips[call[0]].corpus for call in by_call.values() if len(call) > 1}
    return [
        sorted(call, key=lambda index: clips[index].start_s or 0)
        for call in by_call.values()
        if clips[call[0]].corpus in several
    ]


def as_calls(clips: Sequence[Clip], most: int, seed: int) -> list[list[int]]:
    """Indices of all the clips, as the calls in which to score them.

    Whole calls stay whole, and a turn that knows its baseline's shift needs no company. The rest
    make up calls of one speaker and at most `most` turns.
    """
    calls = whole_calls(clips)
    rest = sorted(set(range(len(clips))).difference(*calls))
    calls += [[index] for index in rest if clips[index].baseline_shift is not None]
    rest = [index for index in rest if clips[index].baseline_shift is None]
    groups = speaker_groups([clips[index] for index in rest], most, seed)
    return calls + [[rest[place] for place in group] for group in groups]
