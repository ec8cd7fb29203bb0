"""The caller model's numbers, from scores that no fit has seen, by the method of moments."""

import numpy as np
from numpy.typing import NDArray

from angerline.models.caller import DEGREES_OF_FREEDOM, CallerModel
from angerline.models.training.dataset import Dataset
from angerline.models.training.linear import rounded

Numbers = NDArray[np.floating]

FEWEST_TURNS = 30  # of each class, in calls of several turns; with fewer, spreads are mostly noise
_T_SCALE = (1 - 2 / DEGREES_OF_FREEDOM) ** 0.5  # of Student's t, for a standard deviation of 1
_LEAST_SPREAD, _LEAST_SPREAD_DB = 0.5, 3.0
# On real lines, gain control and a first unrecognised echo make level weaker evidence than here.
_LEVEL_TRUST = 0.6


def fit_caller(
    scores: Numbers, level_db: Numbers, data: Dataset, calls: list[list[int]]
) -> CallerModel:
    """`scores` are the turns' own, and `calls` lists the rows of each call."""
    angry, weights = data.angry, data.weights
    calm_score, angry_score = (
        np.average(scores[rows], weights=weights[rows]) for rows in (~angry, angry)
    )
    call = np.zeros(len(scores), int)
    for number, rows in enumerate(calls):
        call[rows] = number
    turns = np.bincount(call)[call]
    several = turns > 1

    def call_mean(values: Numbers) -> Numbers:
        return np.asarray(np.bincount(call, values)[call] / turns)

    def within_call(values: Numbers) -> Numbers:
        """Scaled up, since a call's mean takes a share of each turn's own deviation."""
        return np.asarray((values - call_mean(values)) * np.sqrt(turns / (turns - 1).clip(1)))

    def variance(values: Numbers, rows: NDArray[np.bool_]) -> float:
        return float(np.average(values[rows] ** 2, weights=weights[rows]))

    fitted = {"calm_score": calm_score, "angry_score": angry_score}
    if min(np.sum(several & angry), np.sum(several & ~angry)) >= FEWEST_TURNS:
        away = scores - np.where(angry, angry_score, calm_score)
        own = within_call(away)
        between = variance(call_mean(away), several) - variance(own / np.sqrt(turns), several)
        causes = np.c_[within_call(scores), within_call(angry.astype(float))]
        slopes = np.linalg.lstsq(causes, within_call(level_db))[0]
        unexplained_db = variance(within_call(level_db) - causes @ slopes, several) ** 0.5
        fitted |= {
            "calm_spread": max(_T_SCALE * variance(own, several & ~angry) ** 0.5, _LEAST_SPREAD),
            "angry_spread": max(_T_SCALE * variance(own, several & angry) ** 0.5, _LEAST_SPREAD),
            "offset_spread": max(between, _LEAST_SPREAD**2) ** 0.5,
            "db_per_score": slopes[0],
            "angry_db": _LEVEL_TRUST * slopes[1],
            "level_spread_db": max(_T_SCALE * unexplained_db, _LEAST_SPREAD_DB),
        }
    numbers = dict(zip(fitted, rounded(list(fitted.values())), strict=True))
    return CallerModel(**dict(CallerModel.usual(0)) | numbers)
