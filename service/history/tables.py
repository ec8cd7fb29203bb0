"""The history's tables. Any change to them needs a new format, in `migrations/versions/`.

A table that holds anything of a call refers to it, as `_call()` does. Erasure and expiry then cover
it, since both delete the row in `calls` and the database deletes the rest.

Times are microseconds since 1970.
"""

import time
from datetime import UTC, datetime, timedelta

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

FORMAT = "1"

SECOND_US = 1_000_000
DAY_US = 86_400 * SECOND_US
# A call's key is the millisecond of its start and then random bits, so calls lie in order of time.
RANDOM_BITS = 20

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_KEY = BigInteger().with_variant(Integer, "sqlite")  # SQLite stores rows in the order of this type
_MOST_MS = 2 ** (63 - RANDOM_BITS) - 1  # the year 2248

metadata = MetaData()


def now_us() -> int:
    return time.time_ns() // 1000


def to_us(moment: datetime) -> int:
    return (moment - _EPOCH) // _MICROSECOND


def from_us(microseconds: int) -> datetime:
    return _EPOCH + microseconds * _MICROSECOND


def first_key(microseconds: int) -> int:
    """The lowest key of a call that started in this millisecond."""
    return min(max(microseconds // 1000, -_MOST_MS), _MOST_MS) << RANDOM_BITS


def _call() -> Column[int]:
    return Column("call", _KEY, ForeignKey("calls.key", ondelete="CASCADE"), primary_key=True)


def _events(name: str) -> Table:
    """Each event is kept as the JSON that went on the wire, which has a version of its own."""
    turn = Column("turn", Integer, primary_key=True)
    return Table(name, metadata, _call(), turn, Column("event", Text, nullable=False))


# Reports read this table alone, so its rows are kept narrow.
calls = Table(
    "calls",
    metadata,
    Column("key", _KEY, primary_key=True, autoincrement=False),
    Column("turns_scored", Integer, nullable=False),
    Column("turns_angry", Integer, nullable=False),
    Column("escalations", Integer, nullable=False),
    Column("tags", LargeBinary, nullable=False),  # see `tags.py`
    Column("tally", LargeBinary, nullable=False),  # see `tally.py`
    Column("call_id", Text, nullable=False),
    Column("started_us", BigInteger, nullable=False),
    Column("updated_us", BigInteger, nullable=False),  # the time of its latest event
    Column("kept_from_us", BigInteger, nullable=False),  # its start, or when a recording was saved
    Column("duration_s", Double, nullable=False),
    Column("peak_probability", Double, nullable=False),
    Column("reason", Text),  # why it ended, once it has
    Index("calls_by_id", "call_id", "started_us", unique=True),
    Index("calls_by_age", "kept_from_us"),
)
origins = Table(
    "origins",
    metadata,
    _call(),
    Column("platform", Text, nullable=False),
    Column("parameters", Text, nullable=False),  # JSON
)
turns = _events("turns")
escalations = _events("escalations")  # `call.escalated` and `call.calmed`
tags = Table(
    "tags",
    metadata,
    _call(),
    Column("tag", BigInteger, primary_key=True),
    Index("tags_by_tag", "tag", "call"),
)
prompts = Table(
    "prompts",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("tag", BigInteger, nullable=False, unique=True),
    Column("name", Text, nullable=False),
)
# The turns whose audio is kept. `models/sampling.py` explains priorities.
clips = Table(
    "clips",
    metadata,
    Column("id", Text, primary_key=True),  # random, so that it tells a rater nothing
    # Null only within the transaction that saves a recording again.
    Column("call", _KEY, ForeignKey("calls.key", ondelete="CASCADE")),
    Column("turn", Integer, nullable=False),
    Column("start_s", Double, nullable=False),
    Column("model", Text, nullable=False),
    Column("score", Double, nullable=False),
    Column("baseline_shift", Double, nullable=False),
    Column("alarm", Boolean, nullable=False),  # whether the model called it angry
    Column("keep_chance", Double, nullable=False),
    Column("priority", Double, nullable=False),
    Column("cutoff", Double, nullable=False),  # under which the turns of its time are still here
    Column("reach", Double, nullable=False),  # under which they have been rated; 0 until this is
    Column("twice", Boolean, nullable=False),  # whether chance sends it to two raters
    Column("wanted", Integer, nullable=False),  # how many more raters should hear it
    Column("marked_angry", Boolean),  # by a supervisor
    Column("size", Integer, nullable=False),
    Index("clips_by_call", "call", "turn"),
    Index("clips_by_priority", "priority"),
)
clip_audio = Table(
    "clip_audio",
    metadata,
    Column("id", Text, ForeignKey("clips.id", ondelete="CASCADE"), primary_key=True),
    Column("mulaw", LargeBinary, nullable=False),  # at 8 kHz
)
labels = Table(
    "labels",
    metadata,
    Column("clip", Text, ForeignKey("clips.id", ondelete="CASCADE"), primary_key=True),
    Column("rater", Text, primary_key=True),
    Column("label", Text),  # null while the turn is with the rater
    Column("time_us", BigInteger, nullable=False),
    Index("labels_by_rater", "rater"),
)
# Recent erasures, so that a write that was still on its way cannot bring a call back.
erasures = Table(
    "erasures",
    metadata,
    Column("tag", BigInteger, primary_key=True),
    Column("erased_us", BigInteger, primary_key=True),
)
outbox = Table(
    "outbox",
    metadata,
    Column("key", _KEY, primary_key=True, autoincrement=False),
    Column("receiver", BigInteger, nullable=False),  # a hash of the URL, which may be a secret
    Column("call_id", Text, nullable=False),
    Column("started_us", BigInteger, nullable=False),
    Column("created_us", BigInteger, nullable=False),
    Column("due_us", BigInteger, nullable=False),
    Column("tags", LargeBinary, nullable=False),
    Column("body", Text, nullable=False),
    Index("outbox_by_call", "call_id", "receiver", "created_us"),
    Index("outbox_by_due", "receiver", "due_us"),
)
