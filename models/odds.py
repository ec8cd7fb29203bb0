"""Scores are log-odds."""

import math


def log_odds(probability: float) -> float:
    return math.log(probability / (1 - probability))


def sigmoid(score: float) -> float:
    return 0.5 + 0.5 * math.tanh(score / 2)
