"""What a call's turns say about the caller: a hidden Markov model.

Four things are hidden, and one table holds the probability of every combination of them:

    line    clean, or echoing the IVR's prompts; and if so, whether the last turn was an echo
    mood    calm or angry. It seldom changes, and an angry caller still gives calm answers
    offset  what this voice and this line add to every score
    gain    the level of the caller's calm voice, which jumps when they move to a speakerphone

So a calm turn is only weak evidence against anger, a voice that always scores high is learned as
such, and a quiet turn is weighed as an echo, a soft answer and a change of gain all at once.
"""

from collections import namedtuple
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from angerline.features.compiler import kernel, step

Table = NDArray[np.float64]

_CLEAN, _ECHO_DUE, _ECHOED = range(3)
_CALM, _ANGRY = range(2)
_OFFSETS = np.linspace(-3, 3, 13)  # in spreads
_GAINS_DB = np.linspace(-50, 50, 41)  # from the call's first turn, so the line's gain drops out

_ECHOING_LINES = 0.15
_ECHO_NEXT = np.array([0.002, 0.75, 0.1])  # for each state of the line
_ECHO_BELOW_DB = 10, 45  # the caller's calm voice
_GAIN_JUMP = 0.01  # for each turn, like the next
_NEW_VOICE = 0.002
DEGREES_OF_FREEDOM = 6  # heavy tails: no one turn can be decisive


class CallerModel(BaseModel):
    """The numbers of the model. Scores are a turn's own, without the call's baseline."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    calm_score: float = Field(description="The mean score of turns that are not angry.")
    angry_score: float
    calm_spread: float = Field(gt=0, description="Their standard deviation within a call.")
    angry_spread: float = Field(gt=0)
    offset_spread: float = Field(gt=0, description="The standard deviation between calls.")
    db_per_score: float = Field(description="How level follows the score within a call.")
    angry_db: float = Field(description="How much louder again an angry turn is.")
    level_spread_db: float = Field(gt=0)

    # No corpus of single turns can tell how moods run through a call, so these are not fitted.
    angry_at_start: float = Field(0.04, gt=0, lt=1, description="The share of callers.")
    onset: float = Field(0.04, gt=0, lt=1, description="A calm caller's chance of turning angry.")
    onset_half_turns: float = Field(5.0, gt=0, description="The turns after which that has halved.")
    recovery: float = Field(0.05, gt=0, lt=1, description="An angry caller's chance of calming.")
    angry_turns_when_calm: float = Field(0.04, gt=0, lt=1)
    angry_turns_when_angry: float = Field(0.55, gt=0, lt=1)

    @classmethod
    def usual(cls, calm_score: float) -> "CallerModel":
        """For a model file that has none: about what fitting gives on our corpora."""
        return cls(
            calm_score=calm_score,
            angry_score=calm_score + 3.1,
            calm_spread=1.3,
            angry_spread=1.3,
            offset_spread=0.9,
            db_per_score=1.1,
            angry_db=2.4,
            level_spread_db=4.0,
        )


_Numbers = namedtuple("_Numbers", CallerModel.model_fields)  # type: ignore[misc]
Numbers = Any  # a `_Numbers`, whose fields mypy cannot see


def as_numbers(model: CallerModel) -> Numbers:
    """The same fields, in a form that a kernel takes."""
    return _Numbers(**dict(model))


@dataclass(frozen=True, slots=True)
class Belief:
    """What is believed after some turns. It never changes, so a turn can be tried and dropped."""

    table: Table | None = None  # by line, mood, offset and gain
    turns: int = 0
    first_level_db: float = 0.0
    anger: float = 0.0  # the probability that the caller is now angry
    echo: float = 0.0  # the probability that the last turn was not the caller's
    gain_db: float = 0.0  # the level of the caller's voice in a turn that scores `calm_score`

    def after(self, numbers: Numbers, score: float, level_db: float) -> "Belief":
        table, first = self.table, self.first_level_db
        if table is None:
            table, first = _prior(numbers), level_db
        table, anger, echo, gain_db = _forward(numbers, table, self.turns, score, level_db - first)
        return Belief(table, self.turns + 1, first, anger, echo, first + gain_db)


_OFFSET_PRIOR = np.exp(-(_OFFSETS**2) / 2) / np.exp(-(_OFFSETS**2) / 2).sum()


def _prior(numbers: Numbers) -> Table:
    line = 1 - _ECHOING_LINES, _ECHOING_LINES, 0
    mood = 1 - numbers.angry_at_start, numbers.angry_at_start
    gain = np.full(len(_GAINS_DB), 1 / len(_GAINS_DB))
    return np.asarray(np.outer(line, mood)[:, :, None, None] * np.outer(_OFFSET_PRIOR, gain))


@step
def _density(away: float, spread: float) -> float:
    """Student's t, up to a constant factor that makes it close to a true density."""
    base = 1 + (away / spread) ** 2 / DEGREES_OF_FREEDOM
    return float(0.38 / (spread * np.sqrt(base ** (DEGREES_OF_FREEDOM + 1))))


@kernel
def _forward(
    numbers: Numbers, before: Table, turns: int, score: float, level_db: float
) -> tuple[Table, float, float, float]:
    """One step of the forward algorithm (Rabiner 1989), for a call that has had `turns` turns.

    Reads `before`, shape (3, 2, 13, 41), a turn's score in log-odds, and its level in dB from the
    first turn's. Returns the new table, the probabilities of anger and of echo, and the mean gain.
    """
    n, offsets, gains = numbers, len(_OFFSETS), len(_GAINS_DB)
    level_db = min(max(level_db, _GAINS_DB[0]), _GAINS_DB[-1])
    # Far enough out, two heavy tails look alike, and a scream would say less than a raised voice.
    score = min(max(score, n.calm_score - 2 * n.calm_spread), n.angry_score + 2 * n.angry_spread)
    unexplained_db = level_db - n.db_per_score * (score - n.calm_score)
    # An echo is another voice, and the IVR's prompts mostly sound calm.
    any_voice = np.sqrt(n.calm_spread**2 + n.offset_spread**2)
    echo_score = _density(score - n.calm_score, any_voice)
    calm_level, angry_level, as_echo = np.empty(gains), np.empty(gains), np.empty(gains)
    for g in range(gains):
        calm_level[g] = _density(unexplained_db - _GAINS_DB[g], n.level_spread_db)
        angry_level[g] = _density(unexplained_db - _GAINS_DB[g] - n.angry_db, n.level_spread_db)
        below_db = _GAINS_DB[g] - level_db
        inside = min(max((below_db - _ECHO_BELOW_DB[0]) / 5 + 0.5, 0.0), 1.0)
        as_echo[g] = echo_score * inside / (_ECHO_BELOW_DB[1] - _ECHO_BELOW_DB[0])

    # A caller who has stayed calm for long is less likely to turn, so long calls are no riskier.
    onset = n.onset / (1 + turns / n.onset_half_turns) if turns else 0.0
    table = np.zeros(before.shape)
    for line in range(3):
        speaks, to_line = 1 - _ECHO_NEXT[line], min(line, _ECHO_DUE)
        for mood in range(2):
            to_angry = 1 - n.recovery if mood == _ANGRY else onset
            in_all = 0.0
            for o in range(offsets):
                for g in range(gains):
                    in_all += before[line, mood, o, g]
            for o in range(offsets):
                at_any_gain = 0.0
                for g in range(gains):
                    at_any_gain += before[line, mood, o, g]
                arriving = (
                    _GAIN_JUMP * at_any_gain + _NEW_VOICE * in_all * _OFFSET_PRIOR[o]
                ) / gains
                own = score - _OFFSETS[o] * n.offset_spread
                calm_score = _density(own - n.calm_score, n.calm_spread)
                angry_score = _density(own - n.angry_score, n.angry_spread)
                for g in range(gains):
                    held = before[line, mood, o, g]
                    table[_ECHOED, mood, o, g] += held * _ECHO_NEXT[line] * as_echo[g]
                    moved = speaks * (held * (1 - _GAIN_JUMP - _NEW_VOICE) + arriving)
                    calm, angry = calm_score * calm_level[g], angry_score * angry_level[g]
                    if_calm = calm + (angry - calm) * n.angry_turns_when_calm
                    if_angry = calm + (angry - calm) * n.angry_turns_when_angry
                    table[to_line, _CALM, o, g] += moved * (1 - to_angry) * if_calm
                    table[to_line, _ANGRY, o, g] += moved * to_angry * if_angry

    total, anger, echo, gain_db = 0.0, 0.0, 0.0, 0.0
    for line in range(3):
        for mood in range(2):
            for o in range(offsets):
                for g in range(gains):
                    share = table[line, mood, o, g]
                    total, gain_db = total + share, gain_db + share * _GAINS_DB[g]
                    anger, echo = anger + share * (mood == _ANGRY), echo + share * (line == _ECHOED)
    flat = table.ravel()
    for cell in range(len(flat)):
        flat[cell] = flat[cell] / total + 1e-30  # so that no state is ever ruled out for good
    return table, anger / total, echo / total, gain_db / total
