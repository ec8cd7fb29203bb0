"""Unfinished calls, kept in a file so that they can go on after a lone node restarts."""

import logging
import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path

import orjson

from angerline.call_state import CallState
from angerline.events import CallEnded
from angerline.service.bus.base import ending
from angerline.service.bus.calls import CallTable
from angerline.service.bus.entries import STATE, Entry

logger = logging.getLogger(__name__)

VERSION = 1

Row = tuple[Entry, float, list[str]]  # a call's state, when it was last known, and its turns


def unfinished(calls: CallTable, with_turns: bool) -> Iterator[Row]:
    """Each row is made as it is read. Thousands held at once would set off a full collection."""
    now, (ids, known) = time.time(), calls.copy()
    return (
        (
            Entry(STATE, "", call_id, call.key, call.owner, call.state, call.memory),
            call.ended_at or now,
            list(call.turns) if with_turns else [],
        )
        for call_id, call in zip(ids, known, strict=True)
        if not call.is_over
    )


class Handover:
    """A node with nowhere to write goes without."""

    def __init__(self, folder: Path, port: int, kept_s: float) -> None:
        self._path = folder / f"unfinished-calls-{port}.jsonl"  # services may share a folder
        self._kept_s = kept_s

    def save(self, rows: Iterable[Row]) -> None:
        """If that fails, the old file goes too, since it may hold calls that are erased or over."""
        draft = self._path.with_suffix(".draft")
        with suppress(OSError):
            if first := next(rows := iter(rows), None):
                self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
                with open(draft, "wb", opener=partial(os.open, mode=0o600)) as file:
                    for entry, at, turns in chain([first], rows):
                        file.write(orjson.dumps([VERSION, tuple(entry), at, turns]) + b"\n")
                draft.replace(self._path)
                return
        for path in (self._path, draft):
            with suppress(OSError):
                path.unlink()

    def restore(self, calls: CallTable, on_lost: Callable[[CallEnded, CallState], None]) -> None:
        """Calls that were live when the node died end now, which nobody has been told."""
        try:
            for entry, at, turns in sorted(self._read(), key=lambda row: row[1]):
                state = CallState.model_validate_json(entry.state)
                if state.status == "active":
                    state.apply(ended := ending(state, "node_lost"))
                    on_lost(ended, state)
                calls.update(entry._replace(state=state.model_dump_json()), at, turns)
        except OSError:
            pass
        except (ValueError, TypeError):
            logger.warning("the unfinished calls cannot be read", extra={"path": str(self._path)})
        with suppress(OSError):
            for path in self._path.parent.glob("unfinished-calls-*"):
                if path.stat().st_mtime < time.time() - self._kept_s:
                    path.unlink()

    def _read(self) -> Iterable[Row]:
        for line in self._path.read_bytes().splitlines():
            version, fields, at, turns = orjson.loads(line)
            if version == VERSION:
                yield Entry(*fields), at, turns
