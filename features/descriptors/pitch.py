"""Pitch by autocorrelation (Boersma 1993): candidates for each frame, then a path through them.

Pitch is in octaves above 1 Hz, so that a difference is a musical interval. The autocorrelation is
taken of the amplitude spectrum, not the power: once a line has removed the fundamental, the plain
one mistakes a ringing formant, or a room's hum, for a high voice.
"""

import numpy as np

from angerline.features.audio.codecs import SAMPLE_RATE
from angerline.features.compiler import Floats, kernel, step
from angerline.features.descriptors.spectrum import BIN_HZ, BINS, LONG_WINDOW, SIZE, autocorrelation
from angerline.features.frame_table import (
    CANDIDATE_OCTAVES,
    CANDIDATE_STRENGTH,
    PITCH_CANDIDATES,
    POWER,
)
from angerline.features.simd.lane_math import TINY, log2, scratch
from angerline.features.simd.lanes import greater, lesser, load, sqrt, store, where

FLOOR_HZ, CEILING_HZ = 75, 600
VOICING_THRESHOLD = 0.35
SILENCE_THRESHOLD = 0.03
# Higher than the usual costs: without the fundamental, single frames are weaker evidence.
OCTAVE_COST = 0.02
OCTAVE_JUMP_COST = 1.0
VOICED_UNVOICED_COST = 0.2

_LAG_RATE = 2 * SAMPLE_RATE
_SHORTEST, _LONGEST = _LAG_RATE // CEILING_HZ, _LAG_RATE // FLOOR_HZ
_LAGS = 2 * (_LONGEST // 2 + 2)
_FAVOUR = OCTAVE_COST * np.log2(_LONGEST / np.arange(_LAGS).clip(1))
_NO_CANDIDATE = -1.0

# Dividing by the window's own autocorrelation leaves the signal's (Boersma, equation 9).
_OF_WINDOW = np.fft.irfft(abs(np.fft.rfft(LONG_WINDOW.astype(float), SIZE)), 2 * SIZE)[:_LAGS]
_UNWINDOW = (_OF_WINDOW[0] / _OF_WINDOW).astype(np.float32)
# Low harmonics are the most regular ones.
_EMPHASIS = (1 / (1 + (np.arange(BINS) * BIN_HZ / 1500) ** 2)).astype(np.float32)


@step
def find_candidates(power: Floats, work: Floats, table: Floats, at: int) -> None:
    """Keep the strongest peaks of the autocorrelation, best first (Boersma, section 4).

    Reads `power`, shape (BINS, 16), the long window's spectra. Writes 16 columns of `table` from
    `at`: five CANDIDATE_OCTAVES above 1 Hz, and their CANDIDATE_STRENGTH, a correlation that
    includes the octave cost. `work` is scratch.
    """
    amplitudes, correlation = scratch(BINS), scratch(_LAGS)
    for k in range(BINS):
        store(amplitudes, k, 0, sqrt(load(power, k, 0)) * _EMPHASIS[k])
    autocorrelation(amplitudes, work, correlation)
    scale = 1 / (load(correlation, 0, 0) + TINY)
    for lag in range(_SHORTEST - 1, _LONGEST + 2):
        store(correlation, lag, 0, load(correlation, lag, 0) * scale * _UNWINDOW[lag])
    for rank in range(PITCH_CANDIDATES):
        store(table, CANDIDATE_STRENGTH + rank, at, _NO_CANDIDATE)
        store(table, CANDIDATE_OCTAVES + rank, at, _LONGEST)  # holds lags until the last loop

    for lag in range(_SHORTEST, _LONGEST + 1):
        before, after = load(correlation, lag - 1, 0), load(correlation, lag + 1, 0)
        here = load(correlation, lag, 0)
        shift = 0.5 * (after - before) / greater(2 * here - before - after, 1e-9)
        top = here + 0.25 * (after - before) * shift
        top = lesser(top, 2 - top)  # a top above 1 is the window's doing, so it counts against
        strength = where(here > greater(before, after), top + _FAVOUR[lag], _NO_CANDIDATE)
        period = lag + shift
        for rank in range(PITCH_CANDIDATES):
            held_strength = load(table, CANDIDATE_STRENGTH + rank, at)
            held_period = load(table, CANDIDATE_OCTAVES + rank, at)
            better = strength > held_strength
            store(table, CANDIDATE_STRENGTH + rank, at, greater(strength, held_strength))
            store(table, CANDIDATE_OCTAVES + rank, at, where(better, period, held_period))
            strength, period = lesser(strength, held_strength), where(better, held_period, period)

    for row in range(CANDIDATE_OCTAVES, CANDIDATE_OCTAVES + PITCH_CANDIDATES):
        store(table, row, at, log2(_LAG_RATE / load(table, row, at)))


@kernel
def find_path(table: Floats, count: int) -> Floats:
    """The best path through the candidates, by Viterbi (Boersma, equations 23-27).

    Reads POWER and the candidates in the first `count` columns of `table`. Returns shape (count,):
    each frame's pitch in octaves above 1 Hz, or 0 where it has none.
    """
    unvoiced = PITCH_CANDIDATES
    loudest = TINY
    for t in range(count):
        loudest = max(loudest, table[POWER, t])

    came_from = np.empty((count, unvoiced + 1), np.int8)
    # The path starts and ends unvoiced, or noise at either edge would pass for voice at half price.
    before, now = np.full(unvoiced + 1, -np.inf), np.zeros(unvoiced + 1)
    before[unvoiced] = 0
    for t in range(count):
        for state in range(unvoiced):
            best, source = before[unvoiced] - VOICED_UNVOICED_COST, unvoiced
            octaves = table[CANDIDATE_OCTAVES + state, t]
            for earlier in range(unvoiced):
                jump = abs(octaves - table[CANDIDATE_OCTAVES + earlier, max(t - 1, 0)])
                total = before[earlier] - OCTAVE_JUMP_COST * jump
                best, source = (total, earlier) if total > best else (best, source)
            now[state], came_from[t, state] = best + table[CANDIDATE_STRENGTH + state, t], source

        best, source = before[unvoiced], unvoiced
        for earlier in range(unvoiced):
            total = before[earlier] - VOICED_UNVOICED_COST
            best, source = (total, earlier) if total > best else (best, source)
        amplitude = np.sqrt(table[POWER, t] / loudest)
        quietness = max(0.0, 2 - amplitude * (1 + VOICING_THRESHOLD) / SILENCE_THRESHOLD)
        now[unvoiced], came_from[t, unvoiced] = best + VOICING_THRESHOLD + quietness, source
        before, now = now, before

    pitch = np.zeros(count, np.float32)
    before[unvoiced] += VOICED_UNVOICED_COST
    state = unvoiced
    for candidate in range(unvoiced):
        state = candidate if before[candidate] > before[state] else state
    for t in range(count - 1, -1, -1):
        if state != unvoiced:
            pitch[t] = table[CANDIDATE_OCTAVES + state, t]
        state = int(came_from[t, state])
    return pitch
