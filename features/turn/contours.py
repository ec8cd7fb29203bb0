"""Turn a finished turn's frames into contours that no longer depend on the line's gain."""

import numpy as np

from angerline.features import frame_table
from angerline.features.compiler import Floats, kernel, step
from angerline.features.descriptors import loudness, mfcc, spectrals
from angerline.features.simd.lane_math import decibels, scratch
from angerline.features.simd.lanes import WIDTH, load, store
from angerline.features.turn.pitch_contour import fill_gaps, smoothed
from angerline.features.turn.voicing import VOICED, Kinds

_AS_MEASURED = {
    "spectrals.centroid": frame_table.CENTROID,
    "spectrals.rolloff": frame_table.ROLLOFF,
    "spectrals.tilt": frame_table.TILT,
    "spectrals.flatness": frame_table.FLATNESS,
    "other.zcr": frame_table.CROSSINGS,
}
# These mean nothing without voice, so other frames repeat the last voiced one.
_VOICED_ONLY = {
    **{f"formants.f{n + 1}": frame_table.FORMANT_HZ + n for n in range(frame_table.FORMANTS)},
    **{f"formants.b{n + 1}": frame_table.BANDWIDTH_HZ + n for n in range(frame_table.FORMANTS)},
    "formants.predictability": frame_table.PREDICTABILITY,
    "other.hnr": frame_table.HNR,
    "other.peakiness": frame_table.PEAKINESS,
    "spectrals.harmonics_low": frame_table.HARMONICS,
    "spectrals.harmonics_mid": frame_table.HARMONICS + 1,
    "spectrals.harmonics_high": frame_table.HARMONICS + 2,
}
_COMPUTED = (
    "pitch",
    "loudness",
    "intensity",
    "pitch.jitter",
    "loudness.sharpness",
    "intensity.shimmer",
    "spectrals.flux",
    *(f"mfcc.c{n}" for n in range(frame_table.MEL_BANDS)),
)
CONTOURS = (*_COMPUTED, *_AS_MEASURED, *_VOICED_ONLY)
PITCH, LOUDNESS, INTENSITY, _JITTER, _SHARPNESS, _SHIMMER, _FLUX, _MFCC = range(8)
COLUMNS = -(-len(CONTOURS) // WIDTH) * WIDTH

_SOURCE_ROWS = np.array([*_AS_MEASURED.values(), *_VOICED_ONLY.values()])
_FIRST_MEASURED, _FIRST_VOICED_ONLY = len(_COMPUTED), len(CONTOURS) - len(_VOICED_ONLY)
_FLOOR = 10 ** (-35 / 10)  # quieter than this below the turn's level is all alike


@kernel
def build(table: Floats, first: int, kinds: Kinds, pitch: Floats, gain: float) -> Floats:
    """The contours of a turn's speech, with the line's gain removed.

    Reads `table` from column `first`, and `kinds` and `pitch` (octaves), shape (frames,), which
    start there. `gain` brings the turn to unit power. Returns shape (frames, COLUMNS), in the order
    of CONTOURS and the units of docs/features.md.
    """
    count = len(kinds)
    contours = np.zeros((count, COLUMNS), np.float32)
    block, work = scratch(_FIRST_MEASURED), scratch(frame_table.MEL_BANDS)
    for start in range(0, count, WIDTH):
        _compute(table, first + start, gain, work, block)
        for lane in range(min(WIDTH, count - start)):
            for contour in range(LOUDNESS, _FIRST_MEASURED):
                contours[start + lane, contour] = block[contour, lane]

    last_voiced = 0
    for t in range(count - 1, -1, -1):
        last_voiced = t if kinds[t] == VOICED else last_voiced
    for t in range(count):
        last_voiced = t if kinds[t] == VOICED else last_voiced
        for index in range(len(_SOURCE_ROWS)):
            contour = _FIRST_MEASURED + index
            frame = t if contour < _FIRST_VOICED_ONLY else last_voiced
            contours[t, contour] = table[_SOURCE_ROWS[index], first + frame]

    _add_pitch(pitch, kinds, contours)
    return contours


@step
def _compute(table: Floats, at: int, gain: float, work: Floats, out: Floats) -> None:
    sones, sharpness = loudness.loudness_and_sharpness(table, at, gain)
    store(out, LOUDNESS, 0, sones)
    store(out, _SHARPNESS, 0, sharpness)
    level = decibels(load(table, frame_table.POWER, at) * gain + _FLOOR)
    store(out, INTENSITY, 0, level + loudness.LISTENING_LEVEL_DB)
    store(
        out, _SHIMMER, 0, decibels(load(table, frame_table.HOP_POWER, at) * gain + _FLOOR) - level
    )
    store(out, _FLUX, 0, spectrals.flux(table, at, gain))
    mfcc.cepstrum(table, at, gain, work, out, _MFCC)


@step
def _add_pitch(octaves: Floats, kinds: Kinds, contours: Floats) -> None:
    """Semitones from the turn's mean, and how far each frame strays from the smooth contour."""
    total, voiced = 0.0, 0
    for t in range(len(kinds)):
        if kinds[t] == VOICED:
            total, voiced = total + octaves[t], voiced + 1
    semitones = np.empty(len(kinds), np.float32)
    for t in range(len(kinds)):
        semitones[t] = 12 * (octaves[t] - total / max(voiced, 1))
    fill_gaps(semitones, kinds)
    for t in range(len(kinds)):
        contours[t, PITCH] = smoothed(semitones, t)
        contours[t, _JITTER] = np.sqrt(abs(semitones[t] - contours[t, PITCH]))
