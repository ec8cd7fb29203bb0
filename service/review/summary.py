"""What the raters' labels say so far."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from pydantic import BaseModel, Field
from sqlalchemy import Connection, Row, select

from angerline.models.corpus.labels import GRADES, merge_votes, verdict_of
from angerline.models.estimates import Agreement, Estimates, agreement, estimate
from angerline.models.sampling import LEAST_CHANCE
from angerline.service.history.clips import UNRATED
from angerline.service.history.tables import clips, labels
from angerline.service.review.rating import ANSWERED, is_undecided


@dataclass(frozen=True)
class RatedTurn:
    clip: Row[Any]
    votes: dict[str, str]  # each rater's label, in the order given

    @property
    def chance(self) -> float:
        """Of being both kept and shown."""
        return float(self.clip.keep_chance * self.clip.reach)

    @property
    def anger(self) -> float | None:
        return _anger(*self.votes.values())


@cache
def _anger(*given: str) -> float | None:
    """1, 0, or 0.5 where raters are split, since to leave hard turns out would flatter the model.

    None for garbage, and where nobody was sure.
    """
    grades = [GRADES[label] for label in given]
    sides = Counter(map(verdict_of, grades))
    if not (sides["angry"] or sides["calm"]) or merge_votes(grades, "majority") == "garbage":
        return None
    return 0.5 if sides["angry"] == sides["calm"] else float(sides["angry"] > sides["calm"])


class ModelFigures(BaseModel):
    model: str = Field(description="The id of the model that scored these turns.")
    turns: int
    estimates: Estimates


class Summary(BaseModel):
    labelled: int = Field(default=0, description="Turns that a rater has labelled.")
    left_out: int = Field(default=0, description="Those that are garbage, or left all unsure.")
    disputed: int = Field(default=0, description="Those that wait for another rater to decide.")
    raters: dict[str, int] = Field(default={}, description="How many labels each has given.")
    serving: str = Field(default="", description="The id of the model that this node serves.")
    models: list[ModelFigures] = Field(default=[], description="The latest comes first.")
    agreement: Agreement = Agreement(None, None, None)


def rated_turns(connection: Connection) -> list[RatedTurn]:
    """Those of the latest calls come first."""
    query = select(clips, labels.c.rater, labels.c.label).join(labels).where(ANSWERED, ~UNRATED)
    turns: dict[str, RatedTurn] = {}
    order = clips.c.call.desc(), clips.c.turn, labels.c.time_us
    for row in connection.execute(query.order_by(*order)):
        turns.setdefault(row.id, RatedTurn(row, {})).votes[row.rater] = row.label
    return list(turns.values())


def summarise(connection: Connection) -> Summary:
    turns = rated_turns(connection)
    by_model = defaultdict(list)
    for turn in turns:
        if turn.anger is not None:
            by_model[turn.clip.model].append(turn)
    return Summary(
        labelled=len(turns),
        left_out=len(turns) - sum(map(len, by_model.values())),
        disputed=sum(
            bool(turn.clip.wanted) and is_undecided(*turn.votes.values()) for turn in turns
        ),
        raters=dict(Counter(rater for turn in turns for rater in turn.votes).most_common()),
        models=[_figures(model, scored) for model, scored in by_model.items()],
        agreement=_agreement([turn for turn in turns if turn.clip.twice and len(turn.votes) > 1]),
    )


def _figures(model: str, turns: Sequence[RatedTurn]) -> ModelFigures:
    angry, alarms, chances = zip(*((t.anger, t.clip.alarm, t.chance) for t in turns), strict=True)
    least_chance = LEAST_CHANCE * min(turn.clip.reach for turn in turns)
    estimates = estimate(angry, alarms, chances, least_chance)
    return ModelFigures(model=model, turns=len(turns), estimates=estimates)


def _agreement(turns: Sequence[RatedTurn]) -> Agreement:
    """Only of turns that chance sent to two raters: those sent on for doubt are harder."""
    heard = [[verdict_of(GRADES[label]) == "angry" for label in t.votes.values()] for t in turns]
    first, second = ([votes[place] for votes in heard] for place in (0, 1))
    return agreement(first, second, [turn.chance for turn in turns])
