"""Evidence of anger gathered over a call's turns."""

from angerline.models.odds import sigmoid

_ESCALATE_AT, _CALM_AT = 4.0, 1.0
_MOST_FOR, _MOST_AGAINST = 3.0, 2.0  # so one turn never decides, either way
_CEILING = 6.0


class Escalation:
    """A cumulative sum of how far each turn passes the threshold, with hysteresis."""

    def __init__(self) -> None:
        self.escalated = False
        self._evidence = 0.0

    @property
    def level(self) -> float:
        return sigmoid(self._evidence - _ESCALATE_AT)

    def add(self, above_threshold: float) -> bool:
        """Count one turn, and say whether that changed `escalated`."""
        step = min(max(above_threshold + 1.0, -_MOST_AGAINST), _MOST_FOR)
        self._evidence = min(max(self._evidence + step, 0.0), _CEILING)
        before = self.escalated
        self.escalated = self._evidence > _CALM_AT if before else self._evidence >= _ESCALATE_AT
        return self.escalated != before
