"""How this caller sounds when calm, learned from the call's earlier turns only.

A voice, a room and a line shift all of a call's scores together, and the line's gain is arbitrary.
What is fair evidence is how a turn differs from the same caller's calm ones.
"""

from collections.abc import Sequence
from typing import NamedTuple

from angerline.models.odds import sigmoid

_MEMORY = 0.97  # of what was known, after each calm turn: a call of hours may change hands
_LOUDER_DB = 12  # more than this says nothing more


class Baseline(NamedTuple):
    """A turn counts as far as it sounded calm, so anger from the start is not explained away."""

    calm_turns: float = 0.0
    score: float = 0.0
    level_db: float = 0.0

    def evidence(self, level_db: float) -> tuple[float, float, float]:
        """The caller's usual score, how much louder this turn is, and the trust put in both."""
        louder = min(max((level_db - self.level_db) / _LOUDER_DB, -1), 1)
        trust = self.calm_turns / (self.calm_turns + 1)
        return trust * self.score, trust * louder, trust

    def shift(self, weights: Sequence[float], level_db: float) -> float:
        """What to add to a turn's own score."""
        return sum(w * x for w, x in zip(weights, self.evidence(level_db), strict=True))

    def after(self, score: float, level_db: float) -> "Baseline":
        """`score` is the turn's own, without this baseline."""
        calm = max(sigmoid(-score), 1e-9)
        turns = self.calm_turns * _MEMORY**calm + calm
        return Baseline(
            turns,
            self.score + (score - self.score) * calm / turns,
            self.level_db + (level_db - self.level_db) * calm / turns,
        )
