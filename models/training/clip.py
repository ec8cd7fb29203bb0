"""A labelled turn, before and after its labels are merged."""

from dataclasses import dataclass, field
from pathlib import Path

from angerline.features.audio.codecs import Samples
from angerline.features.audio.files import read_audio

MAX_CLIP_SECONDS = 600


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

    def read(self) -> Samples:
        return read_audio(
            self.path,
            channel=self.channel,
            start_s=self.start_s,
            end_s=self.end_s,
            max_seconds=MAX_CLIP_SECONDS,
        )
