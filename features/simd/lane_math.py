"""Functions of lanes that processors have no instruction for, as fitted polynomials."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from angerline.features.compiler import Floats, step
from angerline.features.simd.lanes import (
    WIDTH,
    Lanes,
    exponent,
    floor,
    greater,
    power_of_two,
    spread,
    sqrt,
    where,
)

TINY = 1e-20  # keeps silence from dividing by zero; far below one 16-bit step, squared
DB_PER_OCTAVE = 10 * np.log10(2)


def _fit(function: Callable[[Any], Any]) -> tuple[float, ...]:
    """Highest power first. On 0..1, the error of each fit below is under 1e-6."""
    fitted = Chebyshev.interpolate(function, 7, domain=[0, 1]).convert(kind=Polynomial)
    return tuple(float(coefficient) for coefficient in fitted.coef[::-1])


_LOG2 = _fit(lambda x: np.log2(1 + x))
_EXP2 = _fit(np.exp2)
_ARCCOS = _fit(lambda x: np.arccos(x) / np.sqrt(1 - x))
_COSINE = _fit(lambda x: np.cos(np.pi * np.sqrt(x)))


@step
def _polynomial(coefficients: tuple[float, ...], x: Lanes) -> Lanes:
    total = spread(0)
    for coefficient in coefficients:
        total = total * x + coefficient
    return total


@step
def log2(x: Lanes) -> Lanes:
    x = greater(x, TINY)
    whole = exponent(x)
    return whole + _polynomial(_LOG2, x * power_of_two(0 - whole) - 1)


@step
def exp2(x: Lanes) -> Lanes:
    whole = floor(x)
    return power_of_two(whole) * _polynomial(_EXP2, x - whole)


@step
def decibels(power: Lanes) -> Lanes:
    return DB_PER_OCTAVE * log2(power)


@step
def magnitude(x: Lanes) -> Lanes:
    return greater(x, 0 - x)


@step
def arccos(x: Lanes) -> Lanes:
    angle = sqrt(greater(1 - magnitude(x), 0)) * _polynomial(_ARCCOS, magnitude(x))
    return where(x < 0, np.pi - angle, angle)


@step
def cosine(turns: Lanes) -> Lanes:
    """cos(2 pi turns)"""
    half_turns = 2 * (turns - floor(turns + 0.5))
    return _polynomial(_COSINE, half_turns * half_turns)


@step
def scratch(rows: int) -> Floats:
    """Uninitialised rows of lanes, each within one cache line."""
    memory = np.empty((rows + 1) * WIDTH, np.float32)
    skip = -np.intp(memory.ctypes.data) // 4 % WIDTH
    return memory[skip : skip + rows * WIDTH].reshape((rows, WIDTH))
