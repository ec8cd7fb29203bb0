"""The rows of a CSV or .xlsx file, as spreadsheets and people save them."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import charset_normalizer

from angerline.errors import InputError
from angerline.models.corpus.workbook import sheets

MAX_MEGABYTES = 100

_SEPARATORS = ",;\t|"
_MAX_TITLE_ROWS = 50


def read_table(path: Path, keys: Sequence[str]) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's number and its cells by column, below the first row that has one of `keys`.

    Column names come in lower case, with underscores between their words.
    """
    data = _read(path)
    try:
        readings = (
            (("", rows) for rows in sheets(data)) if data.startswith(b"PK\3\4") else _splits(data)
        )
        separator, header, rows = _find_header(readings, keys)
        for number, cells in rows:
            if separator and any(cells[len(header) :]):
                raise InputError(
                    f"row {number} has more cells than the header; "
                    f"put quotes around a cell that holds {separator!r}"
                )
            if any(cells) and not cells[0].startswith("# ") and _names(cells) != header:
                yield number, dict(zip(header, cells + [""] * len(header), strict=False))
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from None


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read((MAX_MEGABYTES << 20) + 1)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from None
    if len(data) > MAX_MEGABYTES << 20:
        raise InputError(f"{path} is larger than the limit of {MAX_MEGABYTES} MB")
    return data


def _splits(data: bytes) -> Iterator[tuple[str, Iterable[list[str]]]]:
    """The text's rows, by each separator in turn."""
    text = charset_normalizer.from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if text is None:
        raise InputError("this is not a table that can be read; save it as CSV UTF-8 or .xlsx")
    for separator in _SEPARATORS:
        lines = io.StringIO(str(text), newline=None)
        yield separator, csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _find_header(
    readings: Iterable[tuple[str, Iterable[list[str]]]], keys: Sequence[str]
) -> tuple[str, list[str], Iterator[tuple[int, list[str]]]]:
    """The separator and header of the first reading that has one, and the rows below it."""
    for separator, reading in readings:
        rows = enumerate(([cell.strip() for cell in row] for row in reading), start=1)
        for number, cells in islice(rows, _MAX_TITLE_ROWS):
            header = _names(cells)
            named = [name for name in header if name]
            if len(named) > 1 and any(key in named for key in keys):
                if len(set(named)) < len(named):
                    raise InputError(f"row {number} names a column twice")
                return separator, header, rows
    raise InputError(f"found no header with a column called {keys[0]}, among others")


def _names(cells: list[str]) -> list[str]:
    return ["_".join(re.findall(r"[^\W_]+", cell.casefold())) for cell in cells]
