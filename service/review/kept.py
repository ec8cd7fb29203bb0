"""What audio is kept, and a supervisor's marks on the turns of a call."""

import io
from datetime import datetime
from typing import Any, Literal

import orjson
import soundfile
from pydantic import BaseModel, Field
from sqlalchemy import Connection, func, select

from angerline.features.audio.codecs import SAMPLE_RATE, decode
from angerline.service.history.clips import MEGABYTE, lock
from angerline.service.history.tables import calls, clip_audio, clips, to_us, turns
from angerline.service.review.rating import gone
from angerline.text import printable

Mark = Literal["right", "wrong"]

# A mark is about the verdict that the call shows, which scoring a recording again may change.
_WITH_EVENTS = select(clips, turns.c.event).join(
    turns, (turns.c.call == clips.c.call) & (turns.c.turn == clips.c.turn)
)


class KeptTurn(BaseModel):
    id: str
    turn: int
    mark: Mark | None = Field(description="What a supervisor said of the model's verdict.")


def amount(connection: Connection) -> tuple[int, float]:
    """In turns and in megabytes."""
    count, size = connection.execute(select(func.count(), func.sum(clips.c.size))).one()
    return count, (size or 0) / MEGABYTE


def turns_of(connection: Connection, call_id: str, started_at: datetime | None) -> list[KeptTurn]:
    call = select(calls.c.key).where(calls.c.call_id == printable(call_id))
    if started_at:
        call = call.where(calls.c.started_us == to_us(started_at))
    latest = call.order_by(calls.c.started_us.desc()).limit(1).scalar_subquery()
    rows = connection.execute(_WITH_EVENTS.where(clips.c.call == latest).order_by(clips.c.turn))
    events = ((row, orjson.loads(row.event)) for row in rows)
    return [
        KeptTurn(id=row.id, turn=event["turn"], mark=_mark(row.marked_angry, event))
        for row, event in events
    ]


def set_mark(connection: Connection, clip_id: str, mark: Mark | None) -> None:
    lock(connection)
    if not (row := connection.execute(_WITH_EVENTS.where(clips.c.id == clip_id)).first()):
        raise gone()
    angry = mark and _is_alarm(orjson.loads(row.event)) == (mark == "right")
    connection.execute(clips.update().filter_by(id=clip_id).values(marked_angry=angry))


def wav_of(connection: Connection, clip_id: str) -> bytes | None:
    """In 16 bits, which every browser plays."""
    if not (mulaw := connection.scalar(select(clip_audio.c.mulaw).filter_by(id=clip_id))):
        return None
    wav = io.BytesIO()
    soundfile.write(wav, decode(mulaw, "mulaw"), SAMPLE_RATE, "PCM_16", format="WAV")
    return wav.getvalue()


def _mark(marked_angry: bool | None, event: dict[str, Any]) -> Mark | None:
    if marked_angry is None:
        return None
    return "right" if marked_angry == _is_alarm(event) else "wrong"


def _is_alarm(event: dict[str, Any]) -> bool:
    return bool(event.get("angry"))  # scored again, the turn may have been skipped
