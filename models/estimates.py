"""What a labelled sample says about all of the traffic, with 95% intervals.

Each turn counts for 1 / its chance of having been labelled. An interval is Clopper and Pearson's,
carried over to weights as Fay and Feuer did for rates: each end supposes one more turn, of the
greatest weight, that speaks for that end. So it holds when the sample has yet to meet a rare, heavy
case, such as an angry turn with a low score, where a bootstrap would be sure that there is none.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

_TAIL = 0.025

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float
    turns: int  # how many labelled turns it rests on


@dataclass(frozen=True)
class Estimates:
    """Each is None until a labelled turn bears on it."""

    anger: Estimate | None  # the share of all turns that are angry
    found: Estimate | None  # the share of angry turns that the model calls angry: recall
    right: Estimate | None  # the share of its alarms that are angry turns: precision
    false_alarms: Estimate | None  # the share of calm turns that it calls angry


@dataclass(frozen=True)
class Agreement:
    same: Estimate | None  # the share of turns on which two raters agree whether it is anger
    on_anger: Estimate | None  # where one hears anger, how often the other does
    kappa: Estimate | None  # agreement beyond chance: 0 is none, and 1 is perfect


def estimate(
    angry: ArrayLike, alarms: ArrayLike, chances: ArrayLike, least_chance: float = np.inf
) -> Estimates:
    """From each labelled turn's label, the model's verdict, and its chance of being labelled.

    `angry` is 0 or 1, or 0.5 where the raters are split. Only the chances' proportions matter.
    `least_chance` is that of any turn in the traffic, which a small sample may not include.
    """
    truth, alarm = np.asarray(angry, float), np.asarray(alarms, bool)
    weights = 1 / np.asarray(chances, float)
    anger, calm = weights * truth, weights * (1 - truth)
    heaviest = weights.max(initial=1 / least_chance)
    an_alarm = weights[alarm].max(initial=0) or heaviest
    return Estimates(
        anger=_share(anger, calm, heaviest, heaviest),
        found=_share(anger * alarm, anger * ~alarm, an_alarm, heaviest),
        right=_share(anger * alarm, calm * alarm, an_alarm, an_alarm),
        false_alarms=_share(calm * alarm, calm * ~alarm, an_alarm, heaviest),
    )


def agreement(first: ArrayLike, second: ArrayLike, chances: ArrayLike) -> Agreement:
    """From whether each of two raters heard anger, on turns that went to both by chance alone."""
    one, other = np.asarray(first, bool), np.asarray(second, bool)
    weights = 1 / np.asarray(chances, float)
    both, split = weights * (one & other), weights * (one != other)
    heaviest = weights.max(initial=0)
    on_anger, kappa = _share(2 * both, split, 2 * heaviest, heaviest), None
    if on_anger and not (one & other).all():
        by_chance = float((both.sum() + split.sum() / 2) / weights.sum())
        value, low, high = (
            max((share - by_chance) / (1 - by_chance), -1)
            for share in (on_anger.value, on_anger.low, on_anger.high)
        )
        kappa = Estimate(value, low, high, len(weights))
    return Agreement(_share(weights - split, split, heaviest, heaviest), on_anger, kappa)


def _share(part: Floats, rest: Floats, unseen_part: float, unseen_rest: float) -> Estimate | None:
    if not (turns := int(np.count_nonzero(part + rest))):
        return None
    return Estimate(
        value=float(part.sum() / (part.sum() + rest.sum())),
        low=_lowest(part, np.append(rest, unseen_rest)),
        high=1 - _lowest(rest, np.append(part, unseen_part)),
        turns=turns,
    )


def _lowest(part: Floats, rest: Floats) -> float:
    """Each sum of weights is taken as a gamma variable with the same mean and variance."""
    from scipy.special import betaincinv  # which would slow the service's start

    if not part.any():
        return 0.0
    part_scale, rest_scale = part @ part / part.sum(), rest @ rest / rest.sum()
    share = betaincinv(part.sum() / part_scale, rest.sum() / rest_scale, _TAIL)
    return float(share * part_scale / (share * part_scale + (1 - share) * rest_scale))
