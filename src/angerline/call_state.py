"""The state of a call, as `GET /v1/calls` gives it."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from angerline.events import (
    CallCalmed,
    CallEnded,
    CallEscalated,
    CallSummary,
    Event,
    TurnScored,
    TurnSkipped,
)

# After these ends the caller may still be on the line, so a stream with the same id goes on.
INTERRUPTIONS = ("disconnected", "shutdown", "node_lost")


class CallState(BaseModel):
    call_id: str
    status: Literal["active", "ended"] = "active"
    platform: str
    parameters: dict[str, str]
    started_at: datetime
    escalated: bool = Field(default=False, description="Whether it is escalated now.")
    escalated_turn: int | None = Field(default=None, description="Where it last escalated.")
    level: float = Field(default=0.0, description="The probability that the caller is now angry.")
    angry: bool = Field(default=False, description="Of the last scored turn.")
    probability: float | None = Field(default=None, description="Of the last scored turn.")
    prompt: str | None = Field(default=None, description="What the next turn will carry.")
    paused: bool = Field(default=False, description="Whether a request has paused it.")
    on_hold: bool = Field(default=False, description="Whether its platform has paused it.")
    reason: str | None = Field(default=None, description="Why it ended.")
    summary: CallSummary = Field(default_factory=CallSummary)

    @property
    def is_over(self) -> bool:
        return self.status == "ended" and self.reason not in INTERRUPTIONS

    def apply(self, event: Event) -> None:
        self.summary.count(event)
        match event:
            case TurnScored():
                self.level = event.level
                self.angry = event.angry
                self.probability = event.probability
            case CallEscalated():
                self.escalated, self.escalated_turn = True, event.turn
            case CallCalmed():
                self.escalated = False
            case CallEnded():
                self.status, self.reason, self.summary = "ended", event.reason, event.summary


class CallWithTurns(CallState):
    turns: list[TurnScored | TurnSkipped] = Field(
        description="The last 20, unless all are asked for."
    )


class CallList(BaseModel):
    last_event_id: str = Field(description="Subscribe `after` this to follow on with no gap.")
    calls: list[CallWithTurns]
