"""Calls, their turns and escalations, the outbox, and kept audio with its labels."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Double, ForeignKey, Integer, LargeBinary, Text

revision = "1"
down_revision = None

KEY = BigInteger().with_variant(Integer, "sqlite")


def _call() -> Column[int]:
    return Column("call", KEY, ForeignKey("calls.key", ondelete="CASCADE"), primary_key=True)


def upgrade() -> None:
    op.create_table(
        "calls",
        Column("key", KEY, primary_key=True, autoincrement=False),
        Column("turns_scored", Integer, nullable=False),
        Column("turns_angry", Integer, nullable=False),
        Column("escalations", Integer, nullable=False),
        Column("tags", LargeBinary, nullable=False),
        Column("tally", LargeBinary, nullable=False),
        Column("call_id", Text, nullable=False),
        Column("started_us", BigInteger, nullable=False),
        Column("updated_us", BigInteger, nullable=False),
        Column("kept_from_us", BigInteger, nullable=False),
        Column("duration_s", Double, nullable=False),
        Column("peak_probability", Double, nullable=False),
        Column("reason", Text),
    )
    op.create_index("calls_by_id", "calls", ["call_id", "started_us"], unique=True)
    op.create_index("calls_by_age", "calls", ["kept_from_us"])
    op.create_table(
        "origins",
        _call(),
        Column("platform", Text, nullable=False),
        Column("parameters", Text, nullable=False),
    )
    for name in ("turns", "escalations"):
        op.create_table(
            name,
            _call(),
            Column("turn", Integer, primary_key=True),
            Column("event", Text, nullable=False),
            sqlite_with_rowid=False,
        )
    op.create_table(
        "tags", _call(), Column("tag", BigInteger, primary_key=True), sqlite_with_rowid=False
    )
    op.create_index("tags_by_tag", "tags", ["tag", "call"])
    op.create_table(
        "prompts",
        Column("number", Integer, primary_key=True),
        Column("tag", BigInteger, nullable=False, unique=True),
        Column("name", Text, nullable=False),
    )
    op.create_table(
        "erasures",
        Column("tag", BigInteger, primary_key=True),
        Column("erased_us", BigInteger, primary_key=True),
    )
    op.create_table(
        "outbox",
        Column("key", KEY, primary_key=True, autoincrement=False),
        Column("receiver", BigInteger, nullable=False),
        Column("call_id", Text, nullable=False),
        Column("started_us", BigInteger, nullable=False),
        Column("created_us", BigInteger, nullable=False),
        Column("due_us", BigInteger, nullable=False),
        Column("tags", LargeBinary, nullable=False),
        Column("body", Text, nullable=False),
    )
    op.create_index("outbox_by_call", "outbox", ["call_id", "receiver", "created_us"])
    op.create_index("outbox_by_due", "outbox", ["receiver", "due_us"])
    op.create_table(
        "clips",
        Column("id", Text, primary_key=True),
        Column("call", KEY, ForeignKey("calls.key", ondelete="CASCADE")),
        Column("turn", Integer, nullable=False),
        Column("start_s", Double, nullable=False),
        Column("model", Text, nullable=False),
        Column("score", Double, nullable=False),
        Column("baseline_shift", Double, nullable=False),
        Column("alarm", Boolean, nullable=False),
        Column("keep_chance", Double, nullable=False),
        Column("priority", Double, nullable=False),
        Column("cutoff", Double, nullable=False),
        Column("reach", Double, nullable=False),
        Column("twice", Boolean, nullable=False),
        Column("wanted", Integer, nullable=False),
        Column("marked_angry", Boolean),
        Column("size", Integer, nullable=False),
    )
    op.create_index("clips_by_call", "clips", ["call", "turn"])
    op.create_index("clips_by_priority", "clips", ["priority"])
    op.create_table(
        "clip_audio",
        Column("id", Text, ForeignKey("clips.id", ondelete="CASCADE"), primary_key=True),
        Column("mulaw", LargeBinary, nullable=False),
    )
    op.create_table(
        "labels",
        Column("clip", Text, ForeignKey("clips.id", ondelete="CASCADE"), primary_key=True),
        Column("rater", Text, primary_key=True),
        Column("label", Text),
        Column("time_us", BigInteger, nullable=False),
    )
    op.create_index("labels_by_rater", "labels", ["rater"])
