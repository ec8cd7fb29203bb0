"""Scored recordings, made into calls that the history can keep."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

from angerline.batch.details import Details, date_of
from angerline.events import CallEnded, Event, TurnEvent
from angerline.service.adapters.privacy import looks_private
from angerline.service.history.database import Database
from angerline.service.history.saving import save_call
from angerline.text import printable

_NAME_CHARS = 100


@contextmanager
def saver(
    data_dir: Path | None,
    database_url: str | None,
    details: dict[Path, Details],
    warn: Callable[[str], None],
    audio_mb: float | None = None,
) -> Iterator[Callable[[Path, list[Event]], None]]:
    """Open the history, and give a function that saves one file's events in it."""
    _withhold_private(details, warn)
    if details and not any(row.date for row in details.values()):
        warn("the table has no column called date, so each call is dated by its file")
    with Database.open(data_dir, database_url) as history:
        yield lambda path, events: save_call(
            history, as_call(path, events, details.get(path, Details())), audio_mb
        )


def as_call(path: Path, events: list[Event], details: Details) -> list[Event]:
    """The events with the call's own id and parameters, at the times when they were spoken."""
    call_id = details.call_id or _lasting_id(path)
    began, at_s = details.date or date_of(path), 0.0
    dated = []
    for event in events:
        if isinstance(event, TurnEvent):
            at_s = event.end_s
        elif isinstance(event, CallEnded):
            at_s = event.summary.duration_s
        changes: dict[str, object] = {"call_id": call_id, "time": began + timedelta(seconds=at_s)}
        if hasattr(event, "parameters"):
            changes["parameters"] = details.parameters
        dated.append(event.model_copy(update=changes))
    return dated


def _withhold_private(details: dict[Path, Details], warn: Callable[[str], None]) -> None:
    """Withhold from the table what the service would withhold from a live call."""
    withheld = set()
    for row in details.values():
        for name in [name for name, value in row.parameters.items() if looks_private(name, value)]:
            del row.parameters[name]
            withheld.add(name)
    if withheld:
        names = ", ".join(sorted(withheld))
        warn(f"not saved, since they look like credentials, phone or card numbers: {names}")


def _lasting_id(path: Path) -> str:
    """The same wherever the file is moved, and different for another call of the same name."""
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return f"{printable(path.stem)[:_NAME_CHARS]}-{digest[:8]}"
