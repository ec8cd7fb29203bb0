"""Writing to the terminal, to spreadsheets and to files, without surprises."""

import os
from pathlib import Path

import typer

from angerline.errors import InputError


def printable(text: object) -> str:
    """Escape control characters, so that a file's name cannot command the terminal."""
    return "".join(one if one.isprintable() else ascii(one)[1:-1] for one in str(text))


def spreadsheet_text(text: object) -> str:
    """Mark as text what a spreadsheet would run as a formula."""
    cell = printable(text)
    return "'" + cell if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def check_writable(path: Path, kind: str, mark: bytes) -> None:
    """Fail before the long work, and not after it.

    Only an earlier output, which has `mark` near its start, may be replaced. A slip of the hand
    then cannot cost a manifest or a recording.
    """
    try:
        if not path.parent.is_dir():
            raise InputError(f"cannot write {path}: there is no folder {path.parent}")
        if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
            raise InputError(f"cannot write {path}: it is a folder, or permission is denied")
        if path.is_file() and path.stat().st_size:
            with path.open("rb") as file:
                if mark not in file.read(512):
                    raise InputError(
                        f"will not overwrite {path}, which is not {kind}; choose another name"
                    )
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def warn(text: str) -> None:
    typer.echo(f"warning: {printable(text)}", err=True)
