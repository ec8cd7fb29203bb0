"""The sheets of an .xlsx file, with each cell as the text that its author saw."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, time, timedelta
from typing import Any

from angerline.errors import InputError

MAX_UNPACKED_MEGABYTES = 300
MAX_COLUMNS = 256


def sheets(data: bytes) -> Iterator[Iterator[list[str]]]:
    """The rows of each visible sheet."""
    import openpyxl  # slow to import, and seldom needed

    with _as_input():
        unpacked = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist())
        if unpacked > MAX_UNPACKED_MEGABYTES << 20:
            raise InputError(f"it unpacks to more than the limit of {MAX_UNPACKED_MEGABYTES} MB")
        with warnings.catch_warnings(action="ignore"):  # about styles, which do not matter here
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    return (_rows(sheet) for sheet in book.worksheets if sheet.sheet_state == "visible")


def _rows(sheet: Any) -> Iterator[list[str]]:
    with _as_input():
        sheet.reset_dimensions()  # some programs state too few rows, and the rest would be lost
        for row in sheet.iter_rows():
            if any(cell.value is not None for cell in row[MAX_COLUMNS:]):
                raise InputError(f"it has more than the limit of {MAX_COLUMNS} columns")
            yield [_text(cell.value, cell.number_format or "") for cell in row[:MAX_COLUMNS]]


@contextmanager
def _as_input() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception:  # openpyxl passes on whatever its zip and XML parsers raise
        raise InputError("this is not a readable .xlsx file; save it as CSV UTF-8") from None


def _text(value: object, number_format: str) -> str:
    match value:
        case None:
            return ""
        case float() if value.is_integer():
            return str(int(value))
        case time():
            return _text(datetime.combine(datetime.min, value) - datetime.min, number_format)
        case timedelta():
            minutes, seconds = divmod(value.total_seconds(), 60)
            hours, minutes = divmod(int(minutes), 60)
            # Excel stores a typed 0:07 as seven minutes, and shows it as it was typed.
            shows_seconds = "s" in re.sub(r"\[\$.*?\]", "", number_format.lower())
            return f"{hours}:{minutes:02}" + (f":{seconds:06.3f}" if shows_seconds else "")
    return str(value)
