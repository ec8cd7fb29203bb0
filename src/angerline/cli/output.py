"""Writing to the terminal, to spreadsheets and to files, without surprises."""

import os
from pathlib import Path

from angerline.errors import InputError


def printable(text: object) -> str:
    """Escape control characters, so that a file's name cannot command the terminal."""
    return "".join(one if one.isprintable() else ascii(one)[1:-1] for one in str(text))


def spreadsheet_text(text: object) -> str:
    """Mark as text what a spreadsheet would run as a formula."""
    cell = printable(text)
    return "'" + cell if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def check_writable(*paths: Path | None) -> None:
    """Fail before the long work, and not after it."""
    for path in filter(None, paths):
        if not path.parent.is_dir():
            raise InputError(f"cannot write {path}: there is no folder {path.parent}")
        if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
            raise InputError(f"cannot write {path}: it is a folder, or permission is denied")
