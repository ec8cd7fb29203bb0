"""Corpora whose labels are in their names: a folder for each class, or an official download."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from angerline.errors import InputError
from angerline.features.audio.folders import AUDIO_SUFFIXES, Listing
from angerline.models.corpus.clip import Entry
from angerline.models.corpus.labels import Grades, normalise
from angerline.models.corpus.table import read_table

# A few names in a download may be mistyped. RAVDESS names its files as BanglaSER does, with other
# meanings, but only 60% of them pass for BanglaSER's.
_MIN_SHARE_RECOGNISED = 0.9


@dataclass(frozen=True)
class _Download:
    name: str
    language: str
    file_name: str
    emotions: dict[str, str]
    genders: Callable[[Path], dict[str, str]]

    def entries(self, folder: Path, files: list[Path]) -> list[Entry] | None:
        """None if this is not that corpus. A file with a stray name gets no label."""
        named = {path: re.fullmatch(self.file_name, path.stem) for path in files}
        known = {path: m for path, m in named.items() if m and m["emotion"] in self.emotions}
        if not known or len(known) < _MIN_SHARE_RECOGNISED * len(files):
            return None
        genders = self.genders(folder)
        return [Entry(str(path), path, "") for path in files if path not in known] + [
            Entry(
                origin=str(path),
                path=path,
                speaker=name["speaker"],
                votes={"": self.emotions[name["emotion"]]},
                language=self.language,
                gender=genders.get(name["speaker"], ""),
            )
            for path, name in known.items()
        ]


def _crema_genders(folder: Path) -> dict[str, str]:
    tables = folder.rglob("VideoDemographics.csv")
    rows = (cells for table in tables for _, cells in read_table(table, ["actorid"]))
    return {cells["actorid"]: cells.get("sex", "")[:1].lower() for cells in rows}


_DOWNLOADS = [
    _Download(
        "crema-d",
        "en",
        r"(?P<speaker>1\d{3})_[A-Z]{3}_(?P<emotion>[A-Z]{3})_[A-Z]+",
        {
            "ANG": "anger",
            "DIS": "disgust",
            "FEA": "fear",
            "HAP": "happiness",
            "NEU": "neutral",
            "SAD": "sadness",
        },
        _crema_genders,
    ),
    _Download(
        "emodb",
        "de",
        r"(?P<speaker>\d\d)[ab]\d\d(?P<emotion>[A-Z])[a-z]",
        {
            "W": "anger",
            "L": "boredom",
            "E": "disgust",
            "A": "fear",
            "F": "happiness",
            "N": "neutral",
            "T": "sadness",
        },
        lambda _: {f"{n:02}": "f" if n in (8, 9, 13, 14, 16) else "m" for n in range(3, 17)},
    ),
    _Download(
        "banglaser",
        "bn",
        r"03-01-(?P<emotion>\d\d)(-\d\d){3}-(?P<speaker>\d\d)",
        {"01": "happiness", "02": "sadness", "03": "anger", "04": "surprise", "05": "neutral"},
        lambda _: {f"{n:02}": "m" if n % 2 else "f" for n in range(1, 35)},
    ),
]


def read_folder(folder: Path, grades: Grades) -> tuple[str, list[Entry]]:
    """The corpus's name and entries."""
    folder = folder.resolve()
    # Beside the classes' folders may lie anything, such as the archive that they came from.
    files = [
        path
        for path in _audio_files(folder)
        if path.parent != folder or path.suffix.lower() in AUDIO_SUFFIXES
    ]
    if not files:
        raise InputError(f"{folder} holds neither a manifest.csv nor any recordings")
    # Someone who has sorted a known corpus into classes means those, and not its file names.
    if not any(normalise(path.relative_to(folder).parts[0]) in grades for path in files):
        waves = [path for path in files if path.suffix.lower() == ".wav"]
        for download in _DOWNLOADS:
            if entries := download.entries(folder, waves):
                return download.name, entries
    return folder.name, [_class_entry(path, folder) for path in files]


def recordings_in(source: Path) -> list[Path]:
    """A folder's recordings at any depth, or else the file itself."""
    if not (files := _audio_files(source)):
        raise InputError(f"{source} holds no recordings")
    return files


def _audio_files(source: Path) -> list[Path]:
    listing = Listing()
    listing.add(source)
    return listing.recordings


def _class_entry(path: Path, folder: Path) -> Entry:
    """From CLASS/SPEAKER/anything.wav, or CLASS/SPEAKER_anything.wav."""
    label, *below = path.relative_to(folder).parts
    if not below:
        raise InputError(
            f"{path} has no label; list it in a manifest.csv, or put it in a folder named "
            "after its class, such as angry or calm"
        )
    speaker = below[0] if len(below) > 1 else path.stem.split("_")[0]
    return Entry(str(path), path, speaker.casefold(), votes={"": normalise(label)})
