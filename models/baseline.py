"""How this caller sounds when calm, learned from the call's earlier turns only.

A voice, a room and a line shift all of a call's scores together, and the line's gain is arbitrary.
What is fair evidence is how a turn differs from the same caller's calm ones.
"""

from collections.abc import Sequence

from angerline.models.odds import sigmoid

_MEMORY = 0.97  # of what was known, after each calm turn: a call of hours may change hands
_LOUDER_DB = 12  # more than this says nothing more
_SAME_SOURCE_DB = 20  # calm turns further apart are not one voice: the quieter is an echo


class Baseline:
    """A turn counts as far as it sounded calm, so anger from the start is not explained away."""

    def __init__(self) -> None:
        self._calm_turns = self._score = self._level_db = 0.0

    def evidence(self, level_db: float) -> tuple[float, float, float]:
        """The caller's usual score, how much louder this turn is, and the trust put in both."""
        louder = level_db - self._level_db
        trust = self._calm_turns / (self._calm_turns + 1) if louder < _SAME_SOURCE_DB else 0.0
        return trust * self._score, trust * min(max(louder / _LOUDER_DB, -1), 1), trust

    def shift(self, weights: Sequence[float], level_db: float) -> float:
        """What to add to a turn's own score."""
        return sum(w * x for w, x in zip(weights, self.evidence(level_db), strict=True))

    def is_far_below(self, level_db: float) -> bool:
        """Whether a sound is too far below the caller's calm voice to be that voice."""
        return self._calm_turns > 1.5 and level_db < self._level_db - _SAME_SOURCE_DB

    def learn(self, score: float, level_db: float) -> None:
        """`score` is the turn's own, without this baseline."""
        if level_db - self._level_db >= _SAME_SOURCE_DB:
            if score > 0:
                return
            self._calm_turns = 0.0
        calm = max(sigmoid(-score), 1e-9)
        self._calm_turns = self._calm_turns * _MEMORY**calm + calm
        self._score += (score - self._score) * calm / self._calm_turns
        self._level_db += (level_db - self._level_db) * calm / self._calm_turns
