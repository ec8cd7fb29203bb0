"""Made-up calls to a bank's IVR, for a history to look at. No audio or model is behind them."""

import random
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from angerline.events import CallEnded, CallEscalated, CallStarted, CallSummary, Event, TurnScored
from angerline.features.catalogue import GROUPS
from angerline.models.odds import sigmoid

# For each prompt: the chance that it angers a calm caller, and the prompts that may follow it.
DIALOGUE = {
    "welcome": (0.01, ["main_menu"]),
    "main_menu": (0.02, ["ask_account", "ask_account", "ask_account", "opening_hours"]),
    "opening_hours": (0.01, ["anything_else"]),
    "ask_account": (0.04, ["confirm_account", "confirm_account", "repeat_account"]),
    "repeat_account": (0.2, ["confirm_account", "repeat_account", "offer_agent"]),
    "confirm_account": (0.02, ["read_balance"]),
    "read_balance": (0.02, ["anything_else"]),
    "offer_agent": (0.08, []),
    "anything_else": (0.01, []),
}
STAYS_ANGRY = 0.5
HANGS_UP_ANGRY = 0.25
TURN_EVERY_S = 9


def past_calls(count: int, since: datetime, span: timedelta) -> Iterator[list[Event]]:
    """The events of each call. The same arguments give the same calls."""
    chance = random.Random(0)
    for number in range(count):
        started = CallStarted(
            call_id=f"made-up-{number:04}",
            time=since + span * chance.random(),
            platform=chance.choice(["twilio", "twilio", "genesys"]),
            parameters={
                "tenant": chance.choice(["acme", "acme", "globex", "initech"]),
                "customer": f"C{chance.randrange(100_000)}",
            },
        )
        yield _call(started, chance)


def _call(started: CallStarted, chance: random.Random) -> list[Event]:
    events: list[Event] = [started]
    summary, prompt, angry_in_a_row = CallSummary(), "welcome", 0
    while True:
        angers, following = DIALOGUE[prompt]
        angry = chance.random() < (STAYS_ANGRY if angry_in_a_row else angers)
        angry_in_a_row = angry_in_a_row + 1 if angry else 0
        turn = summary.turns_scored + 1
        place: dict[str, Any] = {
            "call_id": started.call_id,
            "time": started.time + timedelta(seconds=turn * TURN_EVERY_S),
            "turn": turn,
            "prompt": prompt,
            "level": sigmoid(2.1 * angry_in_a_row - 4),
        }
        events.append(_turn(place, angry, chance))
        summary.count(events[-1])
        if angry_in_a_row == 2 and not summary.escalated:
            events.append(CallEscalated(**place))
            summary.count(events[-1])
        if not following or (angry and chance.random() < HANGS_UP_ANGRY):
            end = {name: place[name] for name in ("call_id", "time", "prompt")}
            return [*events, CallEnded(**end, reason="hangup", summary=summary)]
        prompt = chance.choice(following)


def _turn(place: dict[str, Any], angry: bool, chance: random.Random) -> TurnScored:
    score = chance.uniform(0.5, 4) if angry else chance.uniform(-6, -1.5)
    parts = {group: chance.gauss(score / len(GROUPS), 0.3) for group in GROUPS}
    end_s = place["turn"] * TURN_EVERY_S
    return TurnScored(
        **place,
        start_s=round(end_s - chance.uniform(0.8, 3), 2),
        end_s=end_s,
        probability=sigmoid(score),
        angry=angry,
        score=score,
        contributions=parts | {"baseline": 0.0, "bias": score - sum(parts.values())},
        model="made-up",
    )
