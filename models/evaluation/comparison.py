"""Two models' verdicts on the same turns, and whether they differ by more than chance."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from angerline.models.evaluation import metrics


@dataclass(frozen=True)
class Change:
    before: float
    after: float
    interval: metrics.Interval | None  # 95%, of after minus before; None with too few speakers
    chance_of_rise: float  # the share of bootstrap draws in which after is the higher

    @property
    def direction(self) -> int:
        """1 for a clear rise, -1 for a clear fall, and 0 if chance could explain it."""
        low, high = self.interval or (0, 0)
        return (low > 0) - (high < 0)


Comparison = dict[str, Change]  # for macro_f1, anger_found and false_alarms, where they exist


def compare(
    angry: ArrayLike,
    before: ArrayLike,
    after: ArrayLike,
    speakers: ArrayLike,
    weights: metrics.Weights = None,
) -> Comparison:
    """Each draw holds the same speakers for both models, so hard speakers cancel out."""
    old, new = (metrics.main_figures(angry, verdicts, weights) for verdicts in (before, after))
    old_draws, new_draws = (
        metrics.resampled(angry, verdicts, speakers, weights) for verdicts in (before, after)
    )
    enough = len(np.unique(np.asarray(speakers))) >= metrics.MIN_SPEAKERS_FOR_INTERVAL
    comparison = {}
    for name in old:
        rises = new_draws[name] - old_draws[name]
        interval = metrics.interval(rises) if enough else None
        comparison[name] = Change(old[name], new[name], interval, float(np.mean(rises > 0)))
    return comparison
