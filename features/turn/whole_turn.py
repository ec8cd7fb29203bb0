"""Features that are not a statistic of one contour: rhythm, register and ratios."""

import numpy as np

from angerline.features.compiler import Floats, kernel
from angerline.features.frame_table import AMPLITUDE, FRAMES_PER_SECOND
from angerline.features.turn.contours import CONTOURS, INTENSITY, LOUDNESS, PITCH
from angerline.features.turn.statistics import STATISTICS
from angerline.features.turn.voicing import SILENT, UNVOICED, VOICED, Kinds

_KINDS = {SILENT: "pause", UNVOICED: "unvoiced", VOICED: "voiced"}
_REGISTER = ("mean", "min", "p10", "median", "p90", "max")
_RATIOS = ("mean", "median", "max")

NAMES = (
    *(
        f"other.{kind}.{what}"
        for kind in _KINDS.values()
        for what in ("share", "rate", "mean_s", "max_s")
    ),
    "other.unvoiced.absent",
    "other.duration",
    "other.amplitude",
    *(f"pitch.register.{statistic}" for statistic in _REGISTER),
    *(f"{CONTOURS[c]}.ratio.{statistic}" for c in (LOUDNESS, INTENSITY) for statistic in _RATIOS),
)
_COUNT = len(NAMES)
_REGISTER_ROWS = np.array([STATISTICS.index(name) for name in _REGISTER])
_RATIO_ROWS = np.array([STATISTICS.index(name) for name in _RATIOS])
_OCTAVES_AT_100_HZ = np.log2(100)


@kernel
def measure(
    table: Floats, first: int, kinds: Kinds, pitch: Floats, gain: float, statistics: Floats
) -> Floats:
    """The values of NAMES, in the units of docs/features.md.

    Reads AMPLITUDE in `table` from column `first`; `kinds` and `pitch` (octaves), shape (frames,);
    and `statistics`, shape (SEGMENTS, STATISTICS, COLUMNS), of the contours themselves, not their
    deltas. `gain` brings the turn to unit power.
    """
    out, count = np.zeros(_COUNT, np.float32), len(kinds)
    frames, runs, longest = np.zeros(3), np.zeros(3), np.zeros(3)
    run, amplitude, octaves = 0, 0.0, 0.0
    for t in range(count):
        kind = kinds[t]
        run = run + 1 if t and kind == kinds[t - 1] else 1
        frames[kind] += 1
        runs[kind] += run == 1
        longest[kind] = max(longest[kind], run)
        amplitude += table[AMPLITUDE, first + t]
        octaves += pitch[t] - _OCTAVES_AT_100_HZ if kind == VOICED else 0.0

    for kind in range(3):
        out[4 * kind] = frames[kind] / count
        out[4 * kind + 1] = runs[kind] / count * FRAMES_PER_SECOND
        out[4 * kind + 2] = frames[kind] / max(runs[kind], 1) / FRAMES_PER_SECOND
        out[4 * kind + 3] = longest[kind] / FRAMES_PER_SECOND
    out[12] = frames[UNVOICED] == 0
    out[13] = np.log2(count / FRAMES_PER_SECOND)
    out[14] = amplitude / count * np.sqrt(gain)

    voiced, unvoiced, index = statistics[1], statistics[2], 15
    for row in _REGISTER_ROWS:
        out[index] = voiced[row, PITCH] + 12 * octaves / max(frames[VOICED], 1)
        index += 1
    for contour in (LOUDNESS, INTENSITY):
        for row in _RATIO_ROWS:
            if frames[UNVOICED] and frames[VOICED]:
                out[index] = unvoiced[row, contour] / max(voiced[row, contour], 1e-3)
            index += 1
    return out
