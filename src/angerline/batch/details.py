"""What is known of a recorded call beside its audio: from a table, or else from its file."""

import re
import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import cast

import dateutil.parser

from angerline.errors import InputError
from angerline.models.corpus.clip import first_few
from angerline.models.corpus.manifest import PATH_COLUMNS, Files, read_channel
from angerline.models.corpus.table import read_table

MAX_ID_CHARS = 128

_DATE_COLUMNS = ("date", "datetime", "date_time", "timestamp", "calldate", "call_date", "started")
_OWN_COLUMNS = {*PATH_COLUMNS, *_DATE_COLUMNS, "time", "call_id", "channel", ""}
_DEFAULTS = (datetime(2000, 1, 1), datetime(2004, 3, 3))
_YEAR_LAST = re.compile(r"(\d\d?)[./-](\d\d?)[./-]\d{4}")
# 2026-03-15, or 20260315 with a time after it: eight digits alone may be any number.
_DAY, _TIME = r"20\d\d-?[01]\d-?[0-3]\d", r"[-_ T]?([0-2]\d)[-_.:]?([0-5]\d)[-_.:]?([0-5]\d)"
_DATE_IN_NAME = re.compile(
    rf"(?<!\d)(?:({_DAY}){_TIME}(?:\.\d+)?(Z|[-+]\d\d00(?=_))?|(20\d\d-\d\d-\d\d))(?!\d)"
)


@dataclass(frozen=True, slots=True)
class Details:
    date: datetime | None = None
    call_id: str = ""
    channel: int | None = None
    parameters: dict[str, str] = field(default_factory=dict)


def read_details(
    table: Path, paths: Sequence[Path], warn: Callable[[str], None]
) -> dict[Path, Details]:
    """Each recording's row. A row names its file by a path from the table, or by name alone."""
    files, known = Files(table.parent), defaultdict(list)
    for path in paths:
        known[str(path.resolve())].append(path)
        known[_composed(path.name).casefold()].append(path)
    details: dict[Path, Details] = {}
    faults, doubts, ids = [], [], set()
    rows = list(read_table(table, PATH_COLUMNS))
    day_first = _is_day_first(_first(cells, _DATE_COLUMNS) for _, cells in rows)
    for number, cells in rows:
        origin, written = f"{table}, row {number}", _first(cells, PATH_COLUMNS)
        try:
            matches = known.get(str(files.find(written)), [])
        except InputError:
            if not (matches := known.get(_composed(written).casefold(), [])):
                doubts.append(f"{origin}: there is no file {written!r}")
        try:
            row = _details(cells, day_first)
            if len(matches) > 1:
                raise InputError(f"{len(matches)} files are called {written!r}; give its path")
            if matches and (matches[0] in details or row.call_id in ids):
                raise InputError("its file or its call_id is in an earlier row too")
        except InputError as error:
            faults.append(f"{origin}: {error}")
            continue
        details |= dict.fromkeys(matches, row)
        ids |= {row.call_id} - {""}
    if faults:
        raise InputError("\n".join(first_few(faults)))
    doubts += [f"{path} has no row in {table}" for path in paths if path not in details]
    for doubt in first_few(doubts):
        warn(doubt)
    return details


def date_of(path: Path) -> datetime:
    """The date in the file's name, or else when it was last written."""
    if found := _DATE_IN_NAME.search(path.stem):
        day, hour, minute, second, zone, day_alone = found.groups("")
        text = day_alone or f"{day.replace('-', '')}T{hour}{minute}{second}{zone}"
        with suppress(ValueError):
            if (date := datetime.fromisoformat(text).astimezone(UTC)) <= datetime.now(UTC):
                return date
    return datetime.fromtimestamp(path.stat().st_mtime, UTC)


def _first(cells: dict[str, str], names: Sequence[str]) -> str:
    return next((cells[name] for name in names if name in cells), "")


def _composed(text: str) -> str:
    """macOS writes an accent apart from its letter, and a filter typed elsewhere does not."""
    return unicodedata.normalize("NFC", text)


def _is_day_first(dates: Iterable[str]) -> bool | None:
    """One 15/03/2026 settles what 04/03/2026 means in the same column. None if nothing does."""
    pairs = [(int(found[1]), int(found[2])) for date in dates if (found := _YEAR_LAST.match(date))]
    orders = {first > 12 for first, second in pairs if max(first, second) > 12}
    return orders.pop() if len(orders) == 1 else None


def _details(cells: dict[str, str], day_first: bool | None) -> Details:
    call_id = cells.get("call_id", "")
    if len(call_id) > MAX_ID_CHARS or not call_id.isprintable():
        raise InputError(f"the call_id must be at most {MAX_ID_CHARS} printable characters")
    day, time = _first(cells, _DATE_COLUMNS), cells.get("time", "")
    when = f"{day.removesuffix(' 00:00:00')} {time}".strip() if time else day
    return Details(
        date=_date(when, day_first) if when else None,
        call_id=call_id,
        channel=read_channel(cells.get("channel", "")),
        parameters={
            name: _composed(cell)
            for name, cell in cells.items()
            if cell and name not in _OWN_COLUMNS
        },
    )


def _date(text: str, day_first: bool | None) -> datetime:
    """In this machine's time zone, unless the text gives another."""
    advice = "write it as 2026-03-15 or 2026-03-15 14:30"
    # The readings differ if day and month could swap, or if the default fills in a missing part.
    orders = (False, not re.match(r"\d{4}", text))
    if day_first is not None and _YEAR_LAST.match(text):
        orders = (day_first, day_first)
    try:
        with warnings.catch_warnings(action="error"):  # such as for a zone that it does not know
            date, other = (
                dateutil.parser.parse(text, default=default, dayfirst=order).astimezone(UTC)
                for default, order in zip(_DEFAULTS, orders, strict=True)
            )
    except (ValueError, ArithmeticError, Warning):
        raise InputError(f"cannot read the date {text!r}; {advice}") from None
    if date != other:
        raise InputError(f"the date {text!r} could mean more than one day; {advice}")
    if not 1970 < date.year <= datetime.now(UTC).year + 1:
        raise InputError(f"the date {text!r} is in {date.year}; {advice}")
    return cast(datetime, date)
