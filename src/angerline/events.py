"""The events of a call, as they appear on the wire."""

from datetime import UTC, datetime
from typing import Annotated, Literal, get_args

from pydantic import BaseModel, Field, TypeAdapter

SkipReason = Literal["no_speech", "too_short", "tone", "not_speech", "faint"]

ALREADY_STREAMING = "a call with this id is already streaming"  # the cause of a refused stream


class BaseEvent(BaseModel):
    type: str
    version: int = Field(default=1, description="The format of this event.")
    call_id: str
    time: datetime = Field(default_factory=lambda: datetime.now(UTC))
    id: str | None = Field(default=None, description="For subscribers: where to resume from.")

    def to_json(self) -> str:
        return self.model_dump_json(exclude_none=True)


class TurnEvent(BaseEvent):
    turn: int = Field(description="Counts a call's turns from 1, skipped ones too.")
    start_s: float = Field(description="Seconds of audio since the call began.")
    end_s: float
    prompt: str | None = Field(default=None, description="The one that the caller is answering.")


class CallStarted(BaseEvent):
    type: Literal["call.started"] = "call.started"
    platform: str
    parameters: dict[str, str] = Field(
        default={}, description="The platform's custom ones, less those that are withheld."
    )
    withheld: list[str] = Field(default=[], description="The names of those that were left out.")
    resumed: bool = Field(default=False, description="Whether it goes on after an interruption.")
    escalated: bool = Field(default=False, description="Whether it was escalated when it resumed.")


class TurnInterim(TurnEvent):
    """An early probability for a turn that is still running."""

    type: Literal["turn.interim"] = "turn.interim"
    probability: float
    angry: bool


class TurnScored(TurnEvent):
    type: Literal["turn.scored"] = "turn.scored"
    probability: float = Field(description="That the turn sounds angry, at the set base rate.")
    angry: bool = Field(description="Whether `score` passes the threshold.")
    level: float = Field(description="The probability that the caller is now angry.")
    score: float = Field(description="Log-odds of anger at the model's own base rate.")
    contributions: dict[str, float] = Field(
        description="What each feature group, the call's `baseline` and the `bias` add to `score`."
    )
    model: str = Field(description="The id of the model that scored it.")


class TurnSkipped(TurnEvent):
    type: Literal["turn.skipped"] = "turn.skipped"
    reason: SkipReason


class EscalationEvent(BaseEvent):
    turn: int
    level: float
    prompt: str | None = Field(default=None, description="Of the turn that caused it.")
    platform: str | None = None
    parameters: dict[str, str] | None = None
    at_hangup: bool | None = Field(
        default=None, description="Whether the call's end closed that turn, so the caller has gone."
    )


class CallEscalated(EscalationEvent):
    """Anger has built up over turns: what a dialogue manager acts on."""

    type: Literal["call.escalated"] = "call.escalated"


class CallCalmed(EscalationEvent):
    """An escalated caller has sounded calm for long enough."""

    type: Literal["call.calmed"] = "call.calmed"


class CallSummary(BaseModel):
    duration_s: float = 0.0
    turns_scored: int = 0
    turns_skipped: int = 0
    turns_angry: int = 0
    peak_probability: float = 0.0
    escalated: bool = Field(default=False, description="Whether it escalated at any time.")

    def count(self, event: BaseEvent) -> None:
        """Bring the summary up to date with the call's next event."""
        match event:
            case TurnScored():
                self.duration_s = event.end_s
                self.turns_scored += 1
                self.turns_angry += event.angry
                self.peak_probability = max(self.peak_probability, event.probability)
            case TurnSkipped():
                self.duration_s = event.end_s
                self.turns_skipped += 1
            case CallEscalated():
                self.escalated = True


class CallEnded(BaseEvent):
    type: Literal["call.ended"] = "call.ended"
    reason: str
    summary: CallSummary
    prompt: str | None = Field(default=None, description="The one in force at the end.")


Event = Annotated[
    CallStarted | TurnInterim | TurnScored | TurnSkipped | CallEscalated | CallCalmed | CallEnded,
    Field(discriminator="type"),
]
EVENT: TypeAdapter[Event] = TypeAdapter(Event)
EVENT_TYPES: tuple[str, ...] = tuple(
    kind.model_fields["type"].default for kind in get_args(get_args(Event)[0])
)


class EventsMissed(BaseModel):
    """Tells a subscriber that events from before the next one cannot be delivered."""

    type: Literal["events.missed"] = "events.missed"
    message: str = "some events are no longer kept; GET /v1/calls has the current state"


class Heartbeat(BaseModel):
    """Tells a subscriber who asked for it that a quiet connection is still alive."""

    type: Literal["heartbeat"] = "heartbeat"
