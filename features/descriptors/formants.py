"""Formants: the poles of a linear predictor fitted by Burg's method."""

import numpy as np

from angerline.features import frame_table
from angerline.features.audio.codecs import SAMPLE_RATE
from angerline.features.compiler import Floats, step
from angerline.features.descriptors.spectrum import SHORT_WINDOW
from angerline.features.simd.lane_math import TINY, arccos, decibels, log2, scratch
from angerline.features.simd.lanes import Lanes, greater, lesser, load, spread, sqrt, store, where

ORDER = 2 * frame_table.FORMANTS
NYQUIST_HZ = SAMPLE_RATE / 2
EDGE_HZ = 50  # a pole this near to 0 or 4 kHz shapes the slope, and is no formant
WIDEST_HZ = 1500

_PRE_EMPHASIS = np.exp(-2 * np.pi * 50 / SAMPLE_RATE)  # 6 dB an octave, from 50 Hz
_LENGTH = 240  # beyond this the short window is under 2% of its peak
_FIRST = (frame_table.FRAME - _LENGTH) // 2
_ITERATIONS = 10
# Not symmetric about the real axis, or pairs of guesses could never settle on real roots.
_GUESSES = 0.9 * np.exp(2j * np.pi * (np.arange(ORDER) + 0.4) / ORDER)
_GUESS_REAL, _GUESS_IMAGINARY = _GUESSES.real.copy(), _GUESSES.imag.copy()


@step
def measure(frames: Floats, work: Floats, table: Floats, at: int) -> None:
    """Formants, by a predictor of order 10 (Burg 1975) and its roots (Aberth 1973).

    Reads `frames`, shape (FRAME, 16), with one frame's samples in each lane. Writes 16 columns of
    `table` from `at`: five FORMANT_HZ and BANDWIDTH_HZ, and PREDICTABILITY and PEAKINESS in dB.
    `work` is scratch.
    """
    polynomial, real, imaginary = scratch(ORDER + 1), scratch(ORDER), scratch(ORDER)
    unexplained = _burg(frames, work, polynomial)
    store(table, frame_table.PREDICTABILITY, at, 0 - decibels(unexplained))
    store(table, frame_table.PEAKINESS, at, _peakiness(work))
    _find_roots(polynomial, real, imaginary)
    _keep_lowest(real, imaginary, table, at)


@step
def _burg(frames: Floats, errors: Floats, polynomial: Floats) -> Lanes:
    """Fit the predictor, and return the share of the power that it leaves unexplained.

    `errors` holds the forward errors, then from _LENGTH on the backward ones.
    """
    for i in range(_LENGTH):
        emphasised = load(frames, _FIRST + i, 0) - _PRE_EMPHASIS * load(frames, _FIRST + i - 1, 0)
        store(errors, i, 0, emphasised * SHORT_WINDOW[_FIRST + i])
        store(errors, _LENGTH + i, 0, emphasised * SHORT_WINDOW[_FIRST + i])
    store(polynomial, 0, 0, 1)
    unexplained = spread(1)
    for order in range(1, ORDER + 1):
        cross, ahead, behind = spread(0), spread(TINY), spread(0)
        for i in range(order, _LENGTH):
            forward, backward = load(errors, i, 0), load(errors, _LENGTH + i - order, 0)
            cross += forward * backward
            ahead += forward * forward
            behind += backward * backward
        reflection = -2 * cross / (ahead + behind)
        unexplained *= 1 - reflection * reflection
        for i in range(order, _LENGTH):
            _lattice(errors, i, _LENGTH + i - order, reflection)
        store(polynomial, order, 0, 0)
        for i in range(order // 2 + 1):
            _lattice(polynomial, i, order - i, reflection)
    return unexplained


@step
def _lattice(rows: Floats, first: int, second: int, reflection: Lanes) -> None:
    a, b = load(rows, first, 0), load(rows, second, 0)
    store(rows, first, 0, a + reflection * b)
    store(rows, second, 0, b + reflection * a)


@step
def _peakiness(errors: Floats) -> Lanes:
    """The kurtosis of the residual, in dB. A pressed voice closes the glottis abruptly."""
    power, fourth = spread(TINY), spread(0)
    for i in range(ORDER, _LENGTH):
        power += load(errors, i, 0) * load(errors, i, 0)
    scale = 1 / power
    for i in range(ORDER, _LENGTH):
        share = load(errors, i, 0) * load(errors, i, 0) * scale
        fourth += share * share
    return decibels(greater(fourth * _LENGTH, 1))


@step
def _find_roots(polynomial: Floats, real: Floats, imaginary: Floats) -> None:
    """Aberth's method: Newton's, with each guess pushed away from the others."""
    for root in range(ORDER):
        store(real, root, 0, _GUESS_REAL[root])
        store(imaginary, root, 0, _GUESS_IMAGINARY[root])
    for _ in range(_ITERATIONS):
        for root in range(ORDER):
            x, y = load(real, root, 0), load(imaginary, root, 0)
            value_r, value_i, slope_r, slope_i = spread(1), spread(0), spread(0), spread(0)
            for k in range(1, ORDER + 1):
                slope_r, slope_i = _multiply_add(slope_r, slope_i, x, y, value_r, value_i)
                term = load(polynomial, k, 0)
                value_r, value_i = _multiply_add(value_r, value_i, x, y, term, spread(0))
            push_r, push_i = spread(0), spread(0)
            for other in range(ORDER):  # its own term is zero
                dx, dy = x - load(real, other, 0), y - load(imaginary, other, 0)
                nearness = 1 / (dx * dx + dy * dy + 1e-12)
                push_r, push_i = push_r - dx * nearness, push_i + dy * nearness
            below_r, below_i = _multiply_add(value_r, value_i, push_r, push_i, slope_r, slope_i)
            scale = 1 / (below_r * below_r + below_i * below_i + TINY)
            x -= (value_r * below_r + value_i * below_i) * scale
            y -= (value_i * below_r - value_r * below_i) * scale
            # Burg's poles lie within the unit circle, so a guess has no business far outside.
            store(real, root, 0, lesser(greater(x, -1.1), 1.1))
            store(imaginary, root, 0, lesser(greater(y, -1.1), 1.1))


@step
def _multiply_add(
    ar: Lanes, ai: Lanes, br: Lanes, bi: Lanes, cr: Lanes, ci: Lanes
) -> tuple[Lanes, Lanes]:
    """a * b + c, for complex numbers."""
    return cr + ar * br - ai * bi, ci + ar * bi + ai * br


@step
def _keep_lowest(real: Floats, imaginary: Floats, table: Floats, at: int) -> None:
    """Sort the poles by frequency. A formant that is missing reads as wide, at 4 kHz."""
    for formant in range(frame_table.FORMANTS):
        store(table, frame_table.FORMANT_HZ + formant, at, NYQUIST_HZ)
        store(table, frame_table.BANDWIDTH_HZ + formant, at, WIDEST_HZ)
    for root in range(ORDER):
        x, y = load(real, root, 0), load(imaginary, root, 0)
        radius = sqrt(x * x + y * y + TINY)
        hz = arccos(x / radius) * (NYQUIST_HZ / np.pi)
        hz = where(lesser(y, lesser(hz, NYQUIST_HZ - hz) - EDGE_HZ) > 0, hz, NYQUIST_HZ)
        width = lesser(greater(log2(radius) * (-np.log(2) * SAMPLE_RATE / np.pi), 1), WIDEST_HZ)
        for formant in range(frame_table.FORMANTS):
            held_hz = load(table, frame_table.FORMANT_HZ + formant, at)
            held_width = load(table, frame_table.BANDWIDTH_HZ + formant, at)
            lower = hz < held_hz
            store(table, frame_table.FORMANT_HZ + formant, at, where(lower, hz, held_hz))
            store(table, frame_table.BANDWIDTH_HZ + formant, at, where(lower, width, held_width))
            hz, width = where(lower, held_hz, hz), where(lower, held_width, width)
