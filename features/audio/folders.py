"""The recordings in a folder. Only what is plainly something else is passed over."""

import os
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from angerline.features.audio.headerless import STATED

AUDIO_SUFFIXES = {
    *STATED,
    *".wav .flac .mp3 .ogg .oga .opus .au .aif .aiff .sph .caf .raw .pcm".split(),  # noqa: SIM905
    *".m4a .mp4 .aac .3gp .amr .awb .webm .mka .mkv .wma".split(),  # noqa: SIM905
}
_OTHER_SUFFIXES = {
    f".{name}"
    for kind in (
        "csv tsv xlsx xls ods json jsonl xml yaml yml db sqlite parquet",
        "txt md log pdf doc docx rtf html htm eml srt vtt",
        "jpg jpeg png gif bmp svg ini lnk md5 sha256 m3u m3u8 pls",
    )
    for name in kind.split()
}


@dataclass
class Listing:
    recordings: list[Path] = field(default_factory=list)
    passed_over: Counter[str] = field(default_factory=Counter)  # by kind, such as ".csv"
    _seen: set[str] = field(default_factory=set)

    def add(self, source: Path) -> None:
        """Add a file, whatever it is, or a folder's recordings at any depth. Each counts once."""
        try:
            children, identity = sorted(source.iterdir()), os.path.realpath(source)
        except OSError:  # a file; or a folder that is closed to us, which the reader will report
            children, identity = None, f"{os.path.realpath(source.parent)}/{source.name}"
        if identity in self._seen:
            return
        self._seen.add(identity)
        if children is None:
            self.recordings.append(source)
        for child in children or ():
            if kind := _other_kind(child):
                self.passed_over[kind] += 1
            else:
                self.add(child)


def _other_kind(path: Path) -> str | None:
    suffix = path.suffix.lower()
    try:
        if path.is_dir():
            return "hidden folder" if path.name.startswith(".") else None
        # macOS leaves a ._NAME beside each file that it copies to another kind of disk.
        if path.name.startswith("._" if suffix in AUDIO_SUFFIXES else "."):
            return "hidden file"
        if suffix in _OTHER_SUFFIXES:
            return suffix
        return "text" if suffix not in AUDIO_SUFFIXES and _is_text(path) else None
    except OSError:
        return None


def _is_text(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        head = file.read(1024)
    # A-law silence is "UUUU", so letters alone are not enough.
    return b"\n" in head and head.isascii() and b"".join(head.split()).decode().isprintable()
