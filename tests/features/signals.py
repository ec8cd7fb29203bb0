"""Signals whose answers are known, and ways to look inside the extraction."""

import numpy as np
from scipy import signal

from angerline import FEATURE_NAMES, extract_features
from angerline.features.descriptors.pitch import find_path
from angerline.features.frames import Frames
from angerline.features.turn import contours, voicing

RATE = 8000
STEADY = slice(10, -10)  # the frames that a signal's edges do not reach
AH = ((700, 90), (1200, 100), (2500, 140), (3300, 180))  # centres and bandwidths, in Hz


def at_level(samples, db):
    return (samples / np.sqrt(np.mean(samples**2)) * 10 ** (db / 20)).astype(np.float32)


def silence(seconds):
    return np.zeros(round(seconds * RATE), np.float32)


def tone(hz, seconds=1.0, db=-20):
    return at_level(np.sin(2 * np.pi * hz * np.arange(round(seconds * RATE)) / RATE + 0.3), db)


def noise(seconds=1.0, db=-20, seed=0):
    return at_level(np.random.default_rng(seed).normal(size=round(seconds * RATE)), db)


def buzz(hz, seconds=1.0, db=-20):
    """Equal harmonics up to 3.9 kHz. `hz` is one pitch, or several that it glides through."""
    octaves = np.log2(np.atleast_1d(hz))
    time = np.linspace(0, 1, round(seconds * RATE))
    pitch = 2 ** np.interp(time, np.linspace(0, 1, len(octaves)), octaves)
    phase = 2 * np.pi * np.cumsum(pitch) / RATE
    harmonics = range(1, int(3900 / pitch.max()) + 1)
    return at_level(sum(np.cos(k * phase) for k in harmonics), db)


def resonate(source, formants):
    """Through a vocal tract, with the voice's own fall of 6 dB an octave."""
    poles = [np.exp(np.pi * (2j * hz - width) / RATE) for hz, width in formants]
    return signal.lfilter([1], np.poly([0.96, *poles, *np.conj(poles)]).real, source)


def vowel(hz=140, seconds=1.0, db=-20, formants=AH):
    return at_level(resonate(buzz(hz, seconds), formants), db)


def syllables(seconds, db=-20):
    """Four a second, with dips between them but no pause."""
    carrier = np.resize(vowel((120, 170, 120)), round(seconds * RATE))
    return at_level(carrier * (1.05 - np.cos(8 * np.pi * np.arange(len(carrier)) / RATE)), db)


def phrase():
    """A vowel, a fricative, a pause and another vowel."""
    parts = vowel((130, 190), 0.4), noise(0.2, -30), silence(0.2), vowel((170, 110), 0.4, -23)
    return np.concatenate(parts) + noise(1.2, -65, seed=1)


def high_passed(samples):
    return signal.sosfilt(signal.butter(4, 250, "highpass", fs=RATE, output="sos"), samples)


def features_of(samples):
    return dict(zip(FEATURE_NAMES, extract_features(samples).tolist(), strict=True))


class Analysis:
    """Each stage's result for every frame of a signal, with none trimmed."""

    def __init__(self, samples):
        frames = Frames()
        frames.add(samples)
        table = frames.table()
        octaves = find_path(table, len(frames))
        self.kinds, self.first, self.end, power = voicing.classify(table, octaves)
        self.table = table[:, : len(frames)]
        self.pitch_hz = np.where(self.kinds == voicing.VOICED, 2**octaves, 0)
        columns = contours.build(table, 0, self.kinds, octaves, 1 / power).T
        self.contours = dict(zip(contours.CONTOURS, columns, strict=False))

    def steady(self, contour):
        return float(np.median(self.contours[contour][STEADY]))
