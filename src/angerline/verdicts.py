"""What a call's turns mean: each one's verdict, and the state that they build up together."""

from collections import deque
from collections.abc import Iterator
from typing import Any

import orjson
from pydantic import TypeAdapter, ValidationError

from angerline.clips import Sampler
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
from angerline.features.segmentation import Turn
from angerline.models.baseline import Baseline
from angerline.models.caller import Belief
from angerline.models.model import Model
from angerline.models.screening import skip_reason

# A call calms at this share of the level at which it escalates, so that it does not flap.
CALM_SHARE = 0.4
# A baseline this far from the caller's level was learned from an echo, or before the gain changed.
STALE_BASELINE_DB = 10
# Hearing these again gives the belief back, in far less text than its table would take.
REMEMBERED_TURNS = 32
_MEMORY = TypeAdapter(tuple[bool, Baseline, int, list[tuple[float, float]]])


class Verdicts:
    def __init__(
        self,
        model: Model,
        started: CallStarted,
        escalate_at: float | None = None,
        sampler: Sampler | None = None,
    ) -> None:
        self.summary = CallSummary()
        self._model, self._started, self._sampler = model, started, sampler
        self._escalate_at = escalate_at or model.escalate_at
        self._escalated = False
        self._baseline, self._belief = Baseline(), Belief()
        self._heard: deque[tuple[float, float]] = deque(maxlen=REMEMBERED_TURNS)

    def memory(self) -> str:
        """What has been learned of the caller, as short text for `recall`."""
        earlier = self._belief.turns - len(self._heard)
        return orjson.dumps([self._escalated, [*self._baseline], earlier, [*self._heard]]).decode()

    def recall(self, memory: str, summary: CallSummary) -> None:
        """Go on from where another stream of the same call left off."""
        self.summary = summary.model_copy()
        try:
            self._escalated, self._baseline, earlier, heard = _MEMORY.validate_json(memory)
        except ValidationError:  # from another release: the call goes on, and learns afresh
            return
        self._belief = Belief(turns=earlier)
        self._heard.extend(heard)
        for score, level_db in heard:
            self._belief = self._belief.after(self._model.caller, score, level_db)

    def judge(
        self, turn: Turn, prompt: str | None = None, at_hangup: bool = False
    ) -> Iterator[Event]:
        for event in self._events(turn, prompt, at_hangup):
            self.summary.count(event)
            yield event

    def _events(self, turn: Turn, prompt: str | None, at_hangup: bool) -> Iterator[Event]:
        model, speech, started = self._model, turn.speech, self._started
        number = self.summary.turns_scored + self.summary.turns_skipped + 1
        about: dict[str, Any] = {"call_id": started.call_id, "turn": number, "prompt": prompt}
        place = about | {"start_s": turn.start_s, "end_s": turn.end_s}

        parts = model.anger.contributions(speech.features)
        own_score = sum(parts.values())
        heard = round(own_score, 2), round(speech.level_db, 2)
        belief = self._belief.after(model.caller, *heard)
        baseline = self._baseline_for(belief, own_score)
        parts["baseline"] = baseline.shift(model.file.baseline, speech.level_db)
        score = own_score + parts["baseline"]
        probability, angry = model.probability(score), score >= model.threshold

        unusable = skip_reason(speech, float(model.speech.score(speech.features)), angry)
        reason = unusable or ("faint" if belief.echo > 0.5 else None)
        if not turn.final:
            if reason is None:
                yield TurnInterim(**place, probability=probability, angry=angry)
            return
        if not unusable:  # an echo too tells something: that this line has them
            self._belief = belief
            self._heard.append(heard)
        if reason is not None:
            yield TurnSkipped(**place, reason=reason)
            return

        self._baseline = baseline.after(own_score, speech.level_db)
        scored = TurnScored(
            **place,
            probability=probability,
            angry=angry,
            level=belief.anger,
            score=score,
            contributions=parts,
            model=model.id,
        )
        if self._sampler and turn.audio is not None:
            scored = self._sampler.offer(scored, turn.audio, model.threshold)
        yield scored
        limit = self._escalate_at * (CALM_SHARE if self._escalated else 1)
        if (belief.anger >= limit) != self._escalated:
            self._escalated = not self._escalated
            yield (CallEscalated if self._escalated else CallCalmed)(
                **about,
                level=belief.anger,
                platform=started.platform,
                parameters=started.parameters,
                at_hangup=at_hangup,
            )

    def _baseline_for(self, belief: Belief, own_score: float) -> Baseline:
        """An angry-sounding turn is never cause to drop a quieter baseline: it may be a shout."""
        baseline, caller = self._baseline, self._model.caller
        usual_db = belief.gain_db + caller.db_per_score * (baseline.score - caller.calm_score)
        rise_db = usual_db - baseline.level_db
        stale = rise_db < -STALE_BASELINE_DB or (rise_db > STALE_BASELINE_DB and own_score < 0)
        return Baseline() if stale else baseline
