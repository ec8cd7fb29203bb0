"""Evidence of anger gathered over a call's turns."""

from angerline.models.odds import sigmoid

# Chosen on corpora that training left out, so that 2% of calm calls of six turns escalate.
_NEAR_MISS = 1.2  # a turn this far under the threshold is still more like anger than not
_MOST_FROM_ONE_TURN = 2.0  # so one turn never decides, either way
_ESCALATE_AT, _CALM_AT, _CEILING = 4.0, 1.0, 6.0


class Escalation:
    """A cumulative sum of how far each turn passes the threshold, with hysteresis."""

    def __init__(self) -> None:
        self.escalated = False
        self._evidence = 0.0
        self._room = 0.0

    @property
    def level(self) -> float:
        return sigmoid(self._evidence - _ESCALATE_AT)

    def add(self, above_threshold: float) -> bool:
        """Count one turn, and say whether that changed `escalated`."""
        # Near misses add to the anger around them, but alone they stop short of escalating.
        if above_threshold >= 0:
            self._room = _CEILING
        elif not self._evidence:
            self._room = _ESCALATE_AT - _NEAR_MISS
        step = min(max(above_threshold + _NEAR_MISS, -_MOST_FROM_ONE_TURN), _MOST_FROM_ONE_TURN)
        self._evidence = min(max(self._evidence + step, 0.0), self._room)
        before = self.escalated
        self.escalated = self._evidence > _CALM_AT if before else self._evidence >= _ESCALATE_AT
        return self.escalated != before
