"""Which turns are worth a person's time, when about one in twenty-five is angry.

Each turn draws a priority: a uniform random number divided by its `keep_chance`. Whatever takes
the turns with a priority under some cutoff, up to 1, takes each with the chance
`keep_chance * cutoff`. Keeping, thinning to a size and showing to raters all work so, which is why
the chance of passing all three is known. This is priority sampling (Duffield, Lund and Thorup).
"""

import math

DEFAULT_MEGABYTES = 250  # of kept audio: over 10,000 turns, which is more than people will label
MOST_MEGABYTES = 2000  # each write adds up the sample's size, so it cannot be an archive
LEAST_CHANCE = 0.1  # so that no label stands for more than ten times as many turns as another
DOUBTFUL = 0.5  # how far under the threshold a score is still always kept


def keep_chance(score: float, threshold: float) -> float:
    """1 for an alarm or a near miss. Below, it falls as the square root of the odds of anger,
    which is the allocation that measures a rare share best (Neyman's)."""
    return max(math.exp(min(score - threshold + DOUBTFUL, 0) / 2), LEAST_CHANCE)
