"""Writing to the terminal, to spreadsheets and to files, without surprises."""

import os
import sys
from collections import Counter
from pathlib import Path

from angerline.errors import InputError
from angerline.text import printable

__all__ = ["check_writable", "note", "printable", "report", "reported", "warn"]

reported: Counter[str] = Counter()  # by the running command; an error decides its exit status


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


def note(text: object) -> None:
    _say("note", text)


def warn(text: object) -> None:
    _say("warning", text)


def report(error: object) -> None:
    """Print an error that the command outlives. Its exit status will be 1 all the same."""
    _say("error", error)


def _say(kind: str, text: object) -> None:
    from tqdm import tqdm  # which keeps a progress bar below the text

    reported[kind] += 1
    tqdm.write(f"{kind}: {printable(text)}", file=sys.stderr)
