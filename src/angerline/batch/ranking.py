"""One row for each call, the angriest first."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass, fields
from typing import TextIO

from angerline.batch.scoring import Outcome
from angerline.events import CallEnded, CallEscalated, TurnScored
from angerline.models.odds import sigmoid
from angerline.text import printable, spreadsheet_text

_CALLS_SHOWN = 10


@dataclass(frozen=True, slots=True)
class Row:
    """The fields are the CSV's columns. A file that failed has only its name and its error."""

    file: str
    duration_s: float | None = None
    turns: int | None = None
    turns_angry: int | None = None
    escalated: bool | None = None
    escalated_at_s: float | None = None
    peak_level: float | None = None
    evidence: float | None = None
    warning: str = ""
    error: str = ""


def row_of(outcome: Outcome) -> Row:
    recording, events = outcome.recording, outcome.events
    if outcome.error:
        return Row(str(recording.name), error=outcome.error)
    ended = events[-1]
    assert isinstance(ended, CallEnded)
    turns = {event.turn: event for event in events if isinstance(event, TurnScored)}
    escalations = (turns[event.turn].end_s for event in events if isinstance(event, CallEscalated))
    doubts = [warning.removeprefix(f"{recording.name} ") for warning in recording.warnings]
    return Row(
        file=str(recording.name),
        duration_s=ended.summary.duration_s,
        turns=len(turns),
        turns_angry=ended.summary.turns_angry,
        escalated=ended.summary.escalated,
        escalated_at_s=next(escalations, None),
        peak_level=max((turn.level for turn in turns.values()), default=0.0),
        evidence=evidence(turns.values()),
        warning="; ".join(doubts + ["no speech found"] * (not turns)),
    )


def evidence(turns: Iterable[TurnScored]) -> float:
    """About how many turns were angry, each counted as far as both it and its call bear that out.

    A peak cannot rank calls: one shout gives a calm call a high score, and the level of most
    angry calls comes close to 1. In this product a lone shout is held down by the level, and a
    long calm call by both.
    """
    return float(sum(turn.level * sigmoid(turn.score) for turn in turns))


def ranked(rows: Iterable[Row]) -> list[Row]:
    """Calls that escalated, then the others, then the files that failed."""
    return sorted(rows, key=lambda row: (bool(row.error), not row.escalated, -(row.evidence or 0)))


def write_csv(rows: Iterable[Row], file: TextIO) -> None:
    table = csv.writer(file, lineterminator="\n")
    table.writerow(column.name for column in fields(Row))
    table.writerows(map(_cell, astuple(row)) for row in rows)


def _cell(value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case float():
            return f"{value:.2f}"
    return spreadsheet_text(value)


def short_table(rows: Sequence[Row]) -> Iterator[str]:
    """The first calls of a ranking, for a terminal."""
    calls = [row for row in rows if not row.error]
    if calls:
        yield f"{'Length':>8}  {'Angry turns':>11}  {'Escalated':>9}  {'Evidence':>8}  File"
    for row in calls[:_CALLS_SHOWN]:
        angry = f"{row.turns_angry} of {row.turns}"
        when = f"at {_clock(row.escalated_at_s)}" if row.escalated else "no"
        figures = f"{_clock(row.duration_s):>8}  {angry:>11}  {when:>9}  {row.evidence:8.2f}"
        yield f"{figures}  {printable(row.file)}"
    if len(calls) > _CALLS_SHOWN:
        yield f"and {len(calls) - _CALLS_SHOWN:,} more; --csv lists them all"


def totals(rows: Sequence[Row]) -> str:
    failed = sum(bool(row.error) for row in rows)
    length_s, turns, angry, escalated = (
        sum(getattr(row, name) or 0 for row in rows)
        for name in ("duration_s", "turns", "turns_angry", "escalated")
    )
    return (
        f"Scored {len(rows) - failed:,} of {len(rows):,} files ({_clock(length_s)} of audio): "
        f"{escalated:,} escalated, and {angry:,} of {turns:,} turns were angry."
    )


def _clock(seconds: float | None) -> str:
    minutes, second = divmod(round(seconds or 0), 60)
    hour, minute = divmod(minutes, 60)
    return f"{hour}:{minute:02}:{second:02}" if hour else f"{minute}:{second:02}"
