"""Writing events to the history. Writing one twice changes nothing, so a batch can be retried."""

import json
import random
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import partial

import msgspec
from sqlalchemy import Connection, LargeBinary, Table, and_, bindparam, select

from angerline.events import (
    CallCalmed,
    CallEnded,
    CallEscalated,
    CallStarted,
    Event,
    TurnScored,
    TurnSkipped,
)
from angerline.service.history import clips, tables, tags, tally
from angerline.service.history.bulk import Row, insert_rows, update_rows
from angerline.service.history.database import Database, holds
from angerline.service.history.places import Places
from angerline.service.history.tables import calls, erasures, now_us, prompts, to_us
from angerline.text import printable

# Built once, since building a statement costs more than running it.
_STORED = (
    select(calls)
    .where(calls.c.call_id.in_(bindparam("ids")))
    .where(calls.c.started_us >= bindparam("since"))
    .order_by(calls.c.key)
    .with_for_update()
)
_PROMPTS = (
    select(prompts.c.tag, prompts.c.number)
    .where(prompts.c.tag.in_(bindparam("tags")))
    .with_for_update(read=True, key_share=True)  # so that none is deleted as unused meanwhile
)
_ERASED = select(erasures).where(erasures.c.erased_us >= bindparam("since"))
_COLUMNS = [str(column.name) for column in calls.columns]
_PARENTS_FIRST = tables.metadata.sorted_tables


class Origin(msgspec.Struct, gc=False):
    """Which call an event belongs to. Its id and start stay the same across a reconnect."""

    call_id: str
    started_us: int
    platform: str
    parameters: Mapping[str, str]
    kept_from_us: int


class Note(msgspec.Struct, gc=False):
    """An event that waits to be written. The garbage collector skips a backlog of these."""

    origin: Origin
    time_us: int
    flags: int = 0
    turn: int = 0  # for the end of a call, how many turns it had
    prompt: str | None = None
    json: str = ""
    duration_s: float = 0.0
    probability: float = 0.0
    reason: str | None = None
    clip: Row | None = None


def note_of(event: Event, origin: Origin) -> Note | None:
    """None for an event that the history does not keep."""
    note = partial(Note, origin, to_us(event.time))
    match event:
        case CallStarted():
            return note()
        case TurnScored():
            flags = tally.SCORED | tally.ANGRY * event.angry
            return note(
                flags,
                event.turn,
                event.prompt,
                event.to_json(),
                event.end_s,
                event.probability,
                clip=clips.row_of(event),
            )
        case TurnSkipped():
            return note(tally.SKIPPED, event.turn, event.prompt, event.to_json(), event.end_s)
        case CallEscalated() | CallCalmed():
            flags = tally.ESCALATED if isinstance(event, CallEscalated) else tally.CALMED
            return note(flags, event.turn, event.prompt, event.to_json())
        case CallEnded(summary=summary):
            turns = summary.turns_scored + summary.turns_skipped
            duration_s, reason = summary.duration_s, printable(event.reason)
            return note(tally.ENDED, turns, event.prompt, "", duration_s, reason=reason)
    return None


def save_call(database: Database, events: Sequence[Event], audio_mb: float | None = None) -> None:
    """Save a finished recording, in place of any call with the same id and platform.

    It is dated by its `call.started`, but expires as if it had been made now. Turns that were
    sampled keep their audio, and all kept audio is then held to `audio_mb`.
    """
    save_calls(database, [events], audio_mb)


def save_calls(
    database: Database, recordings: Sequence[Sequence[Event]], audio_mb: float | None = None
) -> None:
    """`save_call` for up to a few thousand, in one transaction."""

    def replace(connection: Connection) -> None:
        alike = holds(connection, calls.c.tags, bindparam("platform", type_=LargeBinary))
        same = and_(
            calls.c.call_id == bindparam("id"), alike | (calls.c.started_us == bindparam("start"))
        )
        clips.lock(connection)
        aside = []
        if connection.scalar(select(tables.clips.c.id).limit(1)):
            for call, events in zip(earlier, recordings, strict=True):
                theirs = select(calls.c.key).where(same).params(call)
                if kept := clips.set_aside(connection, theirs, events):
                    aside.append((kept, call))
        connection.execute(calls.delete().where(same), earlier)
        write_notes(connection, notes)
        for kept, call in aside:
            clips.put_back(connection, kept, call["id"], call["start"])
        if audio_mb:
            clips.thin(connection, audio_mb)

    notes: list[Note] = []
    earlier: list[Row] = []
    for events in recordings:
        started = events[0]
        assert isinstance(started, CallStarted)
        call_id, started_us = printable(started.call_id), to_us(started.time)
        origin = Origin(call_id, started_us, started.platform, started.parameters, now_us())
        notes += [note for event in events if (note := note_of(event, origin))]
        platform = tags.pack([tags.of_platform(started.platform)])
        earlier.append({"id": call_id, "start": started_us, "platform": platform})
    database.write(replace)


def write_notes(connection: Connection, notes: Sequence[Note]) -> None:
    origins = {_identity(note.origin): note.origin for note in notes}
    ids, starts = zip(*origins, strict=True)
    stored = connection.execute(_STORED, {"ids": ids, "since": min(starts)}).all()
    new_rows: dict[Table, list[Row]] = defaultdict(list)
    known = {
        identity: _Call(dict(zip(_COLUMNS, row, strict=True)), new_rows, connection)
        for row in stored
        if (identity := (row.call_id, row.started_us)) in origins
    }
    # The end of a dead node's call is no call of ours, if that node had a database of its own.
    ours = {_identity(note.origin) for note in notes if note.reason != "node_lost"}
    unknown = [origins[identity] for identity in sorted(ours - known.keys())]
    new = {_identity(each): _Call.start(each, new_rows) for each in not_erased(connection, unknown)}

    for note in notes:
        if not note.flags and (call := known.get(_identity(note.origin))):
            call.resume(connection, note.origin)

    numbers = _prompt_numbers(connection, {note.prompt for note in notes if note.prompt})
    for note in notes:
        identity = _identity(note.origin)
        if call := known.get(identity) or new.get(identity):
            call.add(note, numbers[note.prompt] if note.prompt else tally.NO_PROMPT)

    new_rows[calls] = [call.row() for call in new.values()]
    for table in _PARENTS_FIRST:
        insert_rows(connection, table, new_rows[table])
    update_rows(connection, calls, {call.key: call.changes() for call in known.values()})


def not_erased(connection: Connection, origins: Sequence[Origin]) -> list[Origin]:
    if not origins:
        return []
    since = min(origin.kept_from_us for origin in origins)
    erased = connection.execute(_ERASED, {"since": since}).all()  # nearly always none
    return [origin for origin in origins if not is_erased(origin, erased)]


def is_erased(origin: Origin, erased: Iterable[Sequence[int]]) -> bool:
    """Whether one of the erasures, each a tag and a time, covers the call."""
    later = {tag for tag, erased_us in erased if erased_us >= origin.kept_from_us}
    return bool(later and later & tags.erasable(origin.call_id, origin.parameters))


def _identity(origin: Origin) -> tuple[str, int]:
    return origin.call_id, origin.started_us


def _prompt_numbers(connection: Connection, names: set[str]) -> dict[str, int]:
    wanted = {tags.of_prompt(name): name for name in names}
    numbers: dict[str, int] = {}
    while wanted:
        for tag, number in connection.execute(_PROMPTS, {"tags": list(wanted)}):
            numbers[wanted.pop(tag)] = number
        if wanted:
            rows = [{"tag": tag, "name": printable(wanted[tag])} for tag in sorted(wanted)]
            insert_rows(connection, prompts, rows)
    return numbers


class _Call:
    """A call's row while a batch changes it. Rows for the other tables go to `new_rows`."""

    def __init__(
        self, row: Row, new_rows: dict[Table, list[Row]], connection: Connection | None = None
    ) -> None:
        """A call that is not yet stored needs no `connection`."""
        self.key: int = row["key"]
        self._places = Places(self.key, connection)
        self._row, self._new_rows = row, new_rows
        self._tags, self._tally = tags.unpack(row["tags"]), tally.unpack(row["tally"])

    @classmethod
    def start(cls, origin: Origin, new_rows: dict[Table, list[Row]]) -> "_Call":
        row = {
            "key": tables.first_key(origin.started_us) + random.getrandbits(tables.RANDOM_BITS),
            "tags": tags.pack(tags.erasable(origin.call_id, origin.parameters)),
            "tally": tally.pack([0]),
            "call_id": origin.call_id,
            "started_us": origin.started_us,
            "updated_us": 0,
            "kept_from_us": origin.kept_from_us,
            "duration_s": 0.0,
            "peak_probability": 0.0,
            "reason": None,
        }
        call = cls(row, new_rows)
        parameters = json.dumps(origin.parameters)
        call._insert(tables.origins, platform=origin.platform, parameters=parameters)
        call._tag(tags.of_platform(origin.platform))
        for text in (origin.call_id, *origin.parameters.values()):
            call._tag(tags.of_text(text))
        return call

    def resume(self, connection: Connection, origin: Origin) -> None:
        """A later stream may bring more parameters, by which the call is found and erased too."""
        own = tables.origins.c.call == self.key
        stored = connection.execute(select(tables.origins.c.parameters).where(own)).scalar_one()
        parameters = json.dumps({**json.loads(stored), **origin.parameters})
        connection.execute(tables.origins.update().where(own).values(parameters=parameters))
        self._tags |= tags.erasable(origin.call_id, origin.parameters)
        for text in origin.parameters.values():
            self._tag(tags.of_text(text))

    def add(self, note: Note, prompt_number: int) -> None:
        row, codes = self._row, self._tally
        code = tally.code(prompt_number, note.flags)
        # After a reconnect, the first node's last events may be written after the second's.
        is_latest = note.time_us >= row["updated_us"] or note.turn >= len(codes)
        if note.reason == "node_lost":  # another node reports it, perhaps after the call went on
            is_latest = row["reason"] is None
        elif is_latest:
            row["updated_us"] = note.time_us
        if is_latest:
            row["reason"], codes[0] = note.reason, code if note.flags == tally.ENDED else 0
        row["duration_s"] = max(row["duration_s"], note.duration_s)
        if note.prompt:
            self._tag(tags.of_prompt(note.prompt))
        if note.json:
            self._add_event(note, code)

    def _add_event(self, note: Note, code: int) -> None:
        codes, turn_flags = self._tally, tally.SCORED | tally.SKIPPED
        is_turn = note.flags & turn_flags
        if is_turn:
            is_taken = note.turn < len(codes) and bool(codes[note.turn] & turn_flags)
            place = self._places.of_turn(note.turn, note.json, len(codes) if is_taken else None)
        else:
            place = self._places.of_escalation(note.turn, note.time_us, len(codes))
        codes += [0] * (place + 1 - len(codes))
        if codes[place] & (turn_flags if is_turn else tally.ESCALATED | tally.CALMED):
            return
        codes[place] = (codes[place] or code) | note.flags
        table = tables.turns if is_turn else tables.escalations
        self._insert(table, turn=place, event=note.json)
        if note.clip:
            clip = note.clip | {"turn": place}
            self._new_rows[tables.clip_audio].append({"id": clip["id"], "mulaw": clip.pop("mulaw")})
            self._insert(tables.clips, **clip)
        self._row["peak_probability"] = max(self._row["peak_probability"], note.probability)
        if note.flags & tally.ESCALATED:
            self._tag(tags.ESCALATED)
        if note.flags & tally.ANGRY:
            self._tag(tags.ANGRY)
            if note.prompt:
                self._tag(tags.of_prompt(note.prompt, angry=True))

    def row(self) -> Row:
        return self._row | {
            "turns_scored": tally.count(self._tally, tally.SCORED),
            "turns_angry": tally.count(self._tally, tally.ANGRY),
            "escalations": tally.count(self._tally, tally.ESCALATED),
            "tags": tags.pack(self._tags),
            "tally": tally.pack(self._tally),
        }

    def changes(self) -> Row:
        """The row less the columns that never change, which SQLite would index again."""
        row = self.row()
        del row["key"], row["call_id"], row["started_us"], row["kept_from_us"]
        return row

    def _tag(self, tag: int) -> None:
        if tag not in self._tags:
            self._tags.add(tag)
            self._insert(tables.tags, tag=tag)

    def _insert(self, table: Table, **row: object) -> None:
        self._new_rows[table].append({"call": self.key, **row})
