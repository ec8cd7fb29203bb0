"""A manifest: a table that lists recordings, with their labels and speakers."""

import re
import unicodedata
from collections.abc import Collection
from pathlib import Path

from angerline.errors import InputError
from angerline.models.corpus.clip import Entry, first_few
from angerline.models.corpus.labels import normalise
from angerline.models.corpus.table import read_table

PATH_COLUMNS = ("path", "file", "filename", "file_name", "file_path", "filepath")
# The names that a column may have. Where a manifest has two of them, the earlier one counts.
_COLUMNS = {
    "path": PATH_COLUMNS,
    "label": ("label", "emotion"),
    "speaker": ("speaker", "speaker_id", "caller", "caller_id"),
    "rater": ("rater", "rater_id"),
    "language": ("language", "lang"),
    "gender": ("gender", "sex"),
    "channel": ("channel",),
    "start": ("start", "start_s", "start_sec", "start_seconds", "start_time"),
    "end": ("end", "end_s", "end_sec", "end_seconds", "end_time"),
    "sampling_weight": ("sampling_weight",),
    "baseline_shift": ("baseline_shift",),
}
_RATER_COLUMN = re.compile(r"rater_?\d+|label_?\d+|rater_(?!id$).+")
_CLOCK = re.compile(r"(?:(\d{1,2}):(?=[0-5]?\d:))?(\d{1,4}):([0-5]\d(?:[.,]\d{1,9})?)")
_EXAMPLES = {
    "channel": "0 or 1",
    "sampling_weight": "how many turns this one stands for, such as 12.5",
    "baseline_shift": "a number, such as -0.25",
}
_GENDERS = {"female": "f", "woman": "f", "male": "m", "man": "m"}


def read_manifest(path: Path) -> list[Entry]:
    """One entry for each turn. Rows that list the same turn pool their raters' labels."""
    files = Files(path.parent)
    entries: dict[object, Entry] = {}
    faults = []
    for number, cells in read_table(path, _COLUMNS["path"]):
        origin = f"{path}, row {number}"
        if not entries:
            _check_columns(cells, path)
        try:
            entry = _entry(cells, origin, files)
            turn = (entry.path, entry.channel, entry.start_s or 0, entry.end_s)
            _pool(entries.setdefault(turn, entry), entry)
        except InputError as error:
            faults.append(f"{origin}: {error}")
    if faults:
        raise InputError("\n".join(first_few(faults)))
    return list(entries.values())


def _check_columns(names: Collection[str], path: Path) -> None:
    has_label = any(name in names for name in _COLUMNS["label"])
    raters = [name for name in names if _RATER_COLUMN.fullmatch(name)]
    if has_label and raters:
        raise InputError(
            f"{path} has both a label column and raters' columns ({', '.join(raters)}); "
            "rename whichever should not count"
        )
    if not has_label and not raters:
        raise InputError(f"{path} needs a column called label; it has {', '.join(names)}")
    if not any(name in names for name in _COLUMNS["speaker"]):
        raise InputError(
            f"{path} needs a column called speaker, so that no voice is both trained and "
            "tested on; a call's id will do"
        )
    for name in names:
        if re.fullmatch(r"(start|end)_(ms|msec|samples?)", name):
            raise InputError(f"{path} has a column {name}; give start and end in seconds")


def _entry(cells: dict[str, str], origin: str, files: "Files") -> Entry:
    row = {
        column: next((cells[name] for name in names if name in cells), "")
        for column, names in _COLUMNS.items()
    }
    for column in ("path", "speaker"):
        if not row[column]:
            raise InputError(f"the {column} is empty")
    start_s, end_s = (_seconds(row[name], name) for name in ("start", "end"))
    if end_s is not None and end_s <= (start_s or 0):
        raise InputError(f"the end, {end_s:g} s, is not after the start")
    if "sampling_weight" in cells and not row["sampling_weight"]:
        raise InputError("the sampling_weight is empty; write 0 for a turn that was not sampled")
    votes = {name: cell for name, cell in cells.items() if _RATER_COLUMN.fullmatch(name)}
    votes[_fold(row["rater"])] = row["label"]
    return Entry(
        origin=origin,
        path=files.find(row["path"]),
        speaker=_fold(row["speaker"]),
        votes={rater: normalise(label) for rater, label in votes.items() if label},
        language=_fold(row["language"]),
        gender=_GENDERS.get(_fold(row["gender"]), _fold(row["gender"])),
        channel=read_channel(row["channel"]),
        start_s=start_s,
        end_s=end_s,
        sampling_weight=_number(row["sampling_weight"], "sampling_weight"),
        baseline_shift=_number(row["baseline_shift"], "baseline_shift", signed=True),
    )


def read_channel(cell: str) -> int | None:
    channel = _number(cell, "channel")
    if channel is not None and not channel.is_integer():
        raise InputError(f"the channel {cell!r} is not a whole number")
    return None if channel is None else int(channel)


def _seconds(cell: str, column: str) -> float | None:
    if not (clock := _CLOCK.fullmatch(cell)):
        return _number(cell, column)
    hours, minutes, seconds = (float((part or "0").replace(",", ".")) for part in clock.groups())
    return round(3600 * hours + 60 * minutes + seconds, 6)


def _number(cell: str, column: str, signed: bool = False) -> float | None:
    if not cell:
        return None
    digits = cell.removeprefix("-") if signed else cell
    if not re.fullmatch(r"\d{0,9}[.,]?\d{1,20}([eE][-+]?[01]?\d)?", digits):
        example = _EXAMPLES.get(column, "seconds, such as 12.5, or 1:02.5")
        raise InputError(f"cannot read the {column} {cell!r}; write {example}")
    return float(cell.replace(",", "."))


def _pool(kept: Entry, repeat: Entry) -> None:
    if kept.speaker != repeat.speaker:
        raise InputError(f"the same turn has another speaker in {kept.origin}")
    if kept.sampling_weight != repeat.sampling_weight:
        raise InputError(f"the same turn has another sampling_weight in {kept.origin}")
    for rater, label in repeat.votes.items():
        if kept.votes.setdefault(rater, label) != label:
            raise InputError(
                f"the same turn has another label in {kept.origin}; "
                "if raters differ, name them in a column called rater"
            )


def _fold(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


class Files:
    """Finds files as Windows and macOS would: with either slash, in any letter case."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder.resolve()
        self._listings: dict[Path, dict[str, list[Path]]] = {}

    def find(self, written: str) -> Path:
        path = self._folder / written.replace("\\", "/")
        try:
            found = self._match(path)
            if found.is_file():
                return found.resolve()
        except OSError as error:
            raise InputError(f"cannot look for {written!r}: {error.strerror}") from None
        raise InputError(f"there is no file {written!r}; paths start from {self._folder}")

    def _match(self, path: Path) -> Path:
        if path.exists():
            return path
        found = Path(path.anchor)
        for name in path.parts[1:]:
            matches = [] if (found / name).exists() else self._listing(found).get(_fold(name), [])
            found = matches[0] if len(matches) == 1 else found / name
        return found

    def _listing(self, folder: Path) -> dict[str, list[Path]]:
        if folder not in self._listings:
            listing = self._listings[folder] = {}
            for child in folder.iterdir() if folder.is_dir() else ():
                listing.setdefault(_fold(child.name), []).append(child)
        return self._listings[folder]
