"""A loaded model, with the operator's base rate and false-alarm budget applied."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from angerline.errors import InputError
from angerline.models.caller import CallerModel, as_numbers
from angerline.models.model_file import SHIPPED, ModelFile
from angerline.models.odds import log_odds, sigmoid
from angerline.models.scorer import Scorer

_TURNS_TO_JUDGE_DRIFT = 100


class Model:
    def __init__(
        self,
        source: ModelFile | Path | str | None = None,
        base_rate: float | None = None,
        false_alarm_rate: float | None = None,
        escalate_at: float = 0.5,
    ) -> None:
        for name, share in ("base rate", base_rate), ("false-alarm rate", false_alarm_rate):
            if share is not None and not 0 < share < 1:
                raise InputError(f"the {name} must lie between 0 and 1, as in 0.04, not {share}")
        if not 0 < escalate_at < 1:
            raise InputError(
                f"the level to escalate at must lie between 0 and 1, not {escalate_at}"
            )
        self.escalate_at = escalate_at
        file = source if isinstance(source, ModelFile) else ModelFile.load(Path(source or SHIPPED))
        self.file = file
        self.net = file.net.unpack() if file.net else None
        self.caller = as_numbers(file.caller or CallerModel.usual(file.calm_own_score))
        self.id = file.checksum[:12]
        self.anger, self.speech = Scorer(file.anger), Scorer(file.speech)
        base_rate = base_rate or file.traffic_rate or file.base_rate
        self._shift = log_odds(base_rate) - log_odds(file.base_rate)
        self.threshold = file.threshold
        if false_alarm_rate is not None:
            self.threshold = self._calm_quantile(1 - false_alarm_rate)

    def probability(self, score: float) -> float:
        """By Bayes' rule, another base rate adds a constant to the log-odds."""
        return sigmoid(score + self._shift)

    def drift(self, scores: Sequence[float]) -> str | None:
        """A warning if recent scores are unlike those of calm speech, which most traffic is."""
        if len(scores) < _TURNS_TO_JUDGE_DRIFT:
            return None
        median = float(np.median(scores))
        low, high = self._calm_quantile(0.08), self._calm_quantile(0.85)
        if low <= median <= high:
            return None
        return (
            f"the median score of the last {len(scores)} turns is {median:.1f}, and the model "
            f"expects {low:.1f} to {high:.1f}: run `angerline adapt` on recent calls"
        )

    def _calm_quantile(self, share: float) -> float:
        return float(np.quantile(self.file.calm_scores, share))
