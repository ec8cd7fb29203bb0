"""The rows of a CSV file, as spreadsheets and people save them."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import charset_normalizer

from angerline.errors import InputError

MAX_MEGABYTES = 100

_SEPARATORS = ",;\t|"
_MAX_TITLE_ROWS = 50


def read_table(path: Path, keys: Sequence[str]) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's number and its cells by column, below the first row that has one of `keys`.

    Column names come in lower case, with underscores between their words.
    """
    text = _read_text(path)
    try:
        separator, header_number, header = _find_header(text, keys)
        for number, cells in islice(_rows(text, separator), header_number, None):
            if any(cells[len(header) :]):
                raise InputError(
                    f"row {number} has more cells than the header; "
                    f"put quotes around a cell that holds {separator!r}"
                )
            if any(cells) and not cells[0].startswith("# ") and _names(cells) != header:
                yield number, dict(zip(header, cells + [""] * len(header), strict=False))
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from None


def _read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read((MAX_MEGABYTES << 20) + 1)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from None
    if len(data) > MAX_MEGABYTES << 20:
        raise InputError(f"{path} is larger than the limit of {MAX_MEGABYTES} MB")
    text = charset_normalizer.from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if text is None or data.startswith(b"PK\3\4"):
        raise InputError(f"{path} is not a CSV file; save it as CSV UTF-8")
    return str(text)


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    rows = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    return enumerate(([cell.strip() for cell in row] for row in rows), start=1)


def _find_header(text: str, keys: Sequence[str]) -> tuple[str, int, list[str]]:
    for separator in _SEPARATORS:
        for number, cells in islice(_rows(text, separator), _MAX_TITLE_ROWS):
            header = _names(cells)
            named = [name for name in header if name]
            if len(named) > 1 and any(key in named for key in keys):
                if len(set(named)) < len(named):
                    raise InputError(f"row {number} names a column twice")
                return separator, number, header
    raise InputError(f"found no header with a column called {keys[0]}, among others")


def _names(cells: list[str]) -> list[str]:
    return ["_".join(re.findall(r"[^\W_]+", cell.casefold())) for cell in cells]
