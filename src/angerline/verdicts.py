"""What a call's turns mean: each one's verdict, and the state that they build up together."""

import json
from collections.abc import Iterator
from typing import Any

from angerline.events import (
    CallCalmed,
    CallEscalated,
    CallStarted,
    CallSummary,
    Event,
    TurnInterim,
    TurnScored,
    TurnSkipped,
)
from angerline.features.catalogue import GROUPS
from angerline.features.segmentation import Turn
from angerline.models.baseline import Baseline
from angerline.models.escalation import Escalation
from angerline.models.model import Model
from angerline.models.screening import skip_reason


class Verdicts:
    def __init__(
        self, model: Model, started: CallStarted, escalate_at: float | None = None
    ) -> None:
        self.summary = CallSummary()
        self._model, self._started, self._call_id = model, started, started.call_id
        self._baseline, self._escalation = Baseline(), Escalation()

    def memory(self) -> str:
        """What has been learned of the caller, as short text for `recall`."""
        return json.dumps([vars(self._baseline), vars(self._escalation)])

    def recall(self, memory: str, summary: CallSummary) -> None:
        """Go on from where another stream of the same call left off."""
        self.summary = summary.model_copy()
        for part, fields in zip(
            (self._baseline, self._escalation), json.loads(memory), strict=True
        ):
            vars(part).update(fields)

    def judge(
        self, turn: Turn, prompt: str | None = None, at_hangup: bool = False
    ) -> Iterator[Event]:
        for event in self._events(turn, prompt, at_hangup):
            self.summary.count(event)
            yield event

    def _events(self, turn: Turn, prompt: str | None, at_hangup: bool) -> Iterator[Event]:
        model, summary, speech = self._model, self.summary, turn.speech
        number = summary.turns_scored + summary.turns_skipped + 1
        place: dict[str, Any] = {
            "call_id": self._call_id,
            "turn": number,
            "start_s": turn.start_s,
            "end_s": turn.end_s,
            "prompt": prompt,
        }
        parts = dict(zip(GROUPS, model.anger.by_group(speech.features).tolist(), strict=True))
        parts["bias"] = model.anger.bias
        own_score = sum(parts.values())
        parts["baseline"] = self._baseline.shift(model.file.baseline, speech.level_db)
        score = own_score + parts["baseline"]
        probability, angry = model.probability(score), score >= model.threshold

        speechiness = float(model.speech.score(speech.features))
        reason = skip_reason(
            speech, speechiness, angry, self._baseline.is_far_below(speech.level_db)
        )
        if not turn.final:
            if reason is None:
                yield TurnInterim(**place, probability=probability, angry=angry)
            return
        if reason is not None:
            yield TurnSkipped(**place, reason=reason)
            return

        self._baseline.learn(own_score, speech.level_db)
        changed = self._escalation.add(score - model.threshold)
        level, escalated = self._escalation.level, self._escalation.escalated
        yield TurnScored(
            **place,
            probability=probability,
            angry=angry,
            level=level,
            score=score,
            contributions=parts,
            model=model.id,
        )
        if changed:
            change = CallEscalated if escalated else CallCalmed
            yield change(
                call_id=self._call_id,
                turn=number,
                level=level,
                prompt=prompt,
                platform=self._started.platform,
                parameters=self._started.parameters,
                at_hangup=at_hangup,
            )
