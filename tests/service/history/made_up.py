"""Calls for the history's tests, written as short scripts."""

from datetime import UTC, datetime, timedelta

from angerline.call_state import CallState
from angerline.events import (
    CallEnded,
    CallEscalated,
    CallStarted,
    CallSummary,
    TurnScored,
    TurnSkipped,
)
from angerline.service.history.keeper import origin_of
from angerline.service.history.reading import WholeCall, page_of_calls, whole_call
from angerline.service.history.saving import note_of, write_notes
from angerline.service.history.selection import Selection

MONDAY = datetime(2026, 3, 23, 12, tzinfo=UTC)


def call(call_id, script="menu", at=MONDAY, platform="native", ends=True, **parameters):
    """Each word is a turn's prompt: `menu` is calm, `menu!` angry, `menu!!` escalates and `menu?`
    is skipped. `-` is no prompt."""
    events = [CallStarted(call_id=call_id, platform=platform, parameters=parameters, time=at)]
    summary, prompt = CallSummary(), None
    for turn, word in enumerate(script.split(), start=1):
        prompt, angry = None if word[0] == "-" else word.rstrip("!?"), word.endswith("!")
        at += timedelta(seconds=2)
        place = {"call_id": call_id, "turn": turn, "prompt": prompt, "time": at}
        span = {"start_s": 2 * turn - 1, "end_s": 2 * turn}
        verdict = {"probability": 0.9 if angry else 0.1, "angry": angry, "level": 0.1, "score": 0}
        events.append(
            TurnSkipped(**place, **span, reason="tone")
            if word.endswith("?")
            else TurnScored(**place, **span, **verdict, contributions={"bias": 0}, model="m")
        )
        if word.endswith("!!"):
            events.append(CallEscalated(**place, level=0.6))
    for event in events:
        summary.count(event)
    ended = CallEnded(call_id=call_id, reason="hangup", summary=summary, prompt=prompt, time=at)
    return [*events, ended] if ends else events


def state_of(started):
    fields = started.model_dump(include={"call_id", "platform", "parameters"})
    return CallState(**fields, started_at=started.time)


def stored(database, call_id, started_at=None):
    text = database.read(lambda connection: whole_call(connection, call_id, started_at))
    return text and WholeCall.model_validate_json(text)


def ids(database, **filters):
    page = database.read(lambda connection: page_of_calls(connection, Selection(**filters), 1000))
    return [each.call_id for each in page.calls]


def write_live(database, started, events):
    """As a worker writes a batch of a call's events."""
    notes = [note_of(event, origin_of(state_of(started))) for event in events]
    database.write(lambda connection: write_notes(connection, notes))


def write(database, *calls):
    notes = [note_of(e, origin_of(state_of(events[0]))) for events in calls for e in events]
    database.write(lambda connection: write_notes(connection, notes))
