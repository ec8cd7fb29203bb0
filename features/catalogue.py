"""Which features there are. A name reads: contour, derivative, frames used, statistic.

A released name keeps its meaning, since model files refer to features by name. To change a
definition, add it under a new name.
"""

from itertools import product

import numpy as np

from angerline.features.learned import net
from angerline.features.turn import whole_turn
from angerline.features.turn.contours import COLUMNS, CONTOURS
from angerline.features.turn.statistics import (
    DCT_COEFFICIENTS,
    DCT_CONTOURS,
    ORDERS,
    SEGMENTS,
    STATISTICS,
)

GROUPS = ("pitch", "loudness", "mfcc", "spectrals", "formants", "intensity", "other")


def _names(contours: str, orders: str, segments: str, statistics: str) -> list[str]:
    """Every combination of the space-separated words. The order `-` is the contour itself."""
    combinations = product(contours.split(), orders.split(), segments.split(), statistics.split())
    return [".".join(part for part in parts if part != "-") for parts in combinations]


def _dct(count: int) -> str:
    return " ".join(f"dct{k}" for k in range(count))


_EVERY_ORDER = "- delta delta2"
_FULL = "mean std skewness kurtosis min q1 median q3 max iqr range slope error p10 p90"
_BRIEF = "mean std p10 p90 by_intensity"
_MFCC = " ".join(name for name in CONTOURS if name.startswith("mfcc"))
_FORMANTS = " ".join(f"formants.{kind}{n}" for kind in "fb" for n in range(1, 6))
_SPECTRALS = "spectrals.centroid spectrals.rolloff spectrals.flux"
_HARMONICS = "spectrals.harmonics_low spectrals.harmonics_mid spectrals.harmonics_high"
_VOICE_QUALITY = "pitch.jitter intensity.shimmer formants.predictability other.hnr other.peakiness"

_CATALOGUE = [
    *_names("pitch loudness intensity", _EVERY_ORDER, "all voiced", _FULL),
    *_names("pitch", _EVERY_ORDER, "all", _dct(40)),
    *_names("pitch", _EVERY_ORDER, "voiced", "by_intensity span"),
    *_names("loudness intensity", "-", "all", _dct(31)),
    *_names("loudness intensity", "delta delta2", "all", _dct(12)),
    *_names("loudness intensity", _EVERY_ORDER, "unvoiced", "mean std median min max"),
    *_names("loudness intensity", "- delta", "voiced", "by_pitch span"),
    *_names(_MFCC, _EVERY_ORDER, "all voiced", "mean std min max"),
    *_names(_MFCC, "-", "voiced", "skewness p10 median p90 iqr slope by_intensity by_pitch"),
    *_names(_MFCC, "delta", "voiced", "iqr by_intensity"),
    *_names(_MFCC, "-", "unvoiced", "mean std"),
    *_names(_SPECTRALS, _EVERY_ORDER, "all voiced", "mean std max"),
    *_names(_SPECTRALS, "-", "voiced", "min p10 median p90 skewness by_intensity by_pitch"),
    *_names(_FORMANTS, _EVERY_ORDER, "voiced", "mean std min max"),
    *_names(_FORMANTS, "-", "voiced", "p10 median p90 range skewness by_intensity"),
    *_names("other.hnr other.zcr", "-", "voiced", "min max"),
    *_names("other.zcr", "-", "all voiced", "mean std"),
    *whole_turn.NAMES,
    # Beyond the papers: what tells a pressed voice from a merely lively one.
    *_names("spectrals.tilt spectrals.flatness loudness.sharpness", "-", "all voiced", _BRIEF),
    *_names(f"{_HARMONICS} {_VOICE_QUALITY}", "-", "voiced", _BRIEF),
]
# In nearly every turn, some frames lack a fifth formant and some pole is as wide as it may be.
_SATURATED = [
    *_names("formants.f5 formants.b5", "-", "voiced", "p90 max range"),
    *_names("formants.b2 formants.b3 formants.b4", "-", "voiced", "max"),
]
# The same number as pitch.voiced.by_intensity.
_REPEATED = ["intensity.voiced.by_pitch"]

FEATURE_NAMES = tuple(
    name
    for group in GROUPS
    for name in _CATALOGUE
    if name.startswith(f"{group}.") and name not in _SATURATED + _REPEATED
)
# What a model can weigh. The learned features mean something only together with a model's own net.
MODEL_FEATURE_NAMES = (*FEATURE_NAMES, *net.NAMES)


def _computed_names() -> list[str]:
    """The name of each value that the kernels produce, in their order."""
    columns = [*CONTOURS, *["unused"] * (COLUMNS - len(CONTOURS))]
    statistics = product(ORDERS, SEGMENTS, STATISTICS, columns)
    transforms = product(ORDERS, CONTOURS[:DCT_CONTOURS], _dct(DCT_COEFFICIENTS).split())
    parts = [(contour, order, segment, name) for order, segment, name, contour in statistics]
    parts += [(contour, order, "all", name) for order, contour, name in transforms]
    return [*(".".join(filter(None, words)) for words in parts), *whole_turn.NAMES]


_POSITION = {name: position for position, name in enumerate(_computed_names())}
POSITIONS = np.array([_POSITION[name] for name in FEATURE_NAMES])
