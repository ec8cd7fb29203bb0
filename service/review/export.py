"""The reviewed turns as a manifest and its audio, which `evaluate`, `adapt` and `train` read."""

import csv
import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import Connection, select

from angerline.errors import InputError
from angerline.service.history.clips import UNRATED
from angerline.service.history.database import Database
from angerline.service.history.tables import calls, clips, origins
from angerline.service.review.kept import wav_of
from angerline.service.review.summary import rated_turns
from angerline.text import spreadsheet_text

MANIFEST = "manifest.csv"
COLUMNS = (
    *("path", "speaker", "rater", "label", "sampling_weight"),
    *("baseline_shift", "call_id", "turn", "score", "model"),
)


def export(
    data_dir: Path | None, database_url: str | None, folder: Path, caller: str | None = None
) -> int:
    """Write into a new or empty folder, and return how many turns there were.

    `caller` is the parameter that names a caller across calls. Without it, each call is a speaker.
    """
    database = Database(data_dir, database_url)
    if not database.exists:
        raise InputError(f"there is no history in {database.path}; set --data-dir as for serve")
    try:
        rows = database.read(partial(_rows, caller=caller))
        return _write(database, rows, folder)
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from None
    finally:
        database.engine.dispose()


@contextmanager
def reviewed_turns(
    data_dir: Path | None, database_url: str | None, caller: str | None = None
) -> Iterator[Path]:
    """The manifest's path, in a private folder that is deleted afterwards."""
    with TemporaryDirectory(prefix="angerline-") as private:
        folder = Path(private, "reviewed")
        export(data_dir, database_url, folder, caller)
        yield folder / MANIFEST


def _rows(connection: Connection, caller: str | None) -> dict[str, list[tuple[object, ...]]]:
    """For each clip's id, its rows of the manifest, less the path."""
    rated = {turn.clip.id: turn for turn in rated_turns(connection)}
    query = select(clips, calls.c.call_id, origins.c.parameters).select_from(
        clips.join(calls).join(origins)
    )
    reviewed = ~UNRATED | clips.c.marked_angry.is_not(None)
    rows: dict[str, list[tuple[object, ...]]] = {}
    named = False
    for clip in connection.execute(query.where(reviewed).order_by(clips.c.call, clips.c.turn)):
        if turn := rated.get(clip.id):
            votes, weight = turn.votes, round(1 / turn.chance, 4)
        elif clip.marked_angry is not None:  # picked by a person, so it stands for no traffic
            votes, weight = {"supervisor": "angry" if clip.marked_angry else "not angry"}, 0
        else:  # labelled since we began
            continue
        name = json.loads(clip.parameters).get(caller, "").strip()
        named |= bool(name)
        speaker = f"caller {name}" if name else f"call {clip.call_id}"
        shift, score = round(clip.baseline_shift, 4), round(clip.score, 4)
        about = shift, clip.call_id, clip.turn, score, clip.model
        rows[clip.id] = [(speaker, rater, label, weight, *about) for rater, label in votes.items()]
    if not rows:
        raise InputError("no turn has been reviewed: serve with --keep-audio, and open /review")
    if caller and not named:
        raise InputError(
            f"no reviewed call has a parameter called {caller!r}; "
            "one that looks private is kept only with --allow-parameters"
        )
    return rows


def _write(database: Database, rows: dict[str, list[tuple[object, ...]]], folder: Path) -> int:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if any(folder.iterdir()):  # an older export may hold calls that have since been erased
        raise InputError(f"{folder} is not empty; name a new folder")
    (folder / "audio").mkdir(mode=0o700)
    (folder / MANIFEST).touch(mode=0o600)
    count = 0
    with (folder / MANIFEST).open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(COLUMNS)
        for clip_id, ratings in rows.items():
            if wav := database.read(partial(wav_of, clip_id=clip_id)):  # unless just erased
                path = f"audio/{clip_id}.wav"
                (folder / path).write_bytes(wav)
                writer.writerows([path, *map(_cell, row)] for row in ratings)
                count += 1
    return count


def _cell(value: object) -> object:
    return spreadsheet_text(value) if isinstance(value, str) else value
