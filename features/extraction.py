"""The end of a turn: from its frames to its feature vector."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from angerline.errors import InputError
from angerline.features.audio.codecs import Samples, from_int16
from angerline.features.catalogue import POSITIONS
from angerline.features.compiler import Floats
from angerline.features.descriptors import spectrogram
from angerline.features.descriptors.pitch import find_path
from angerline.features.frame_table import POWER
from angerline.features.frames import Frames
from angerline.features.learned.net import Net, summarise
from angerline.features.turn import contours, statistics, voicing, whole_turn

_LOUDEST_FLOAT = 16  # leaves room for gain and filter overshoot, but not for int16 values


@dataclass(frozen=True, slots=True)
class Speech:
    """What was found in a turn's audio."""

    features: Floats
    first_frame: int
    end_frame: int
    voiced_frames: int
    level_db: float  # of the voiced frames, relative to full scale; no feature depends on it


def analyse(frames: Frames, net: Net | None = None) -> Speech:
    """With a net, the learned features follow the papers'."""
    table = frames.table()
    pitch = find_path(table, max(len(frames), 1))
    kinds, first, end, power = voicing.classify(table, pitch)
    kinds, pitch, gain = kinds[first:end], pitch[first:end], 1 / power
    summary, transforms = statistics.summarise(
        contours.build(table, first, kinds, pitch, gain), kinds
    )
    rest = whole_turn.measure(table, first, kinds, pitch, gain, summary[0])
    features = np.concatenate((summary.ravel(), transforms.ravel(), rest)).take(POSITIONS)
    voiced = int(np.count_nonzero(kinds == voicing.VOICED))
    if net is not None:
        # Without a voice there will be no verdict, so the net need hear next to nothing.
        heard = spectrogram.heard_range(table[POWER], first, end if voiced else first)
        learned = summarise(net, spectrogram.levels(table, *heard, gain))
        features = np.concatenate((features, learned))
    return Speech(features, first, end, voiced, 10 * float(np.log10(power)))


def analyse_samples(samples: Samples, net: Net | None = None) -> Speech:
    frames = Frames()
    frames.add(samples)
    return analyse(frames, net)


def as_samples(audio: ArrayLike) -> Samples:
    """Check a user's array, and return it in the form that the kernels take."""
    array = np.asarray(audio)
    if array.ndim != 1:
        raise InputError(f"samples must be one channel, but their shape is {array.shape}")
    if array.dtype == np.int16:
        return from_int16(array)
    if array.dtype.kind != "f":
        raise InputError(f"samples must be int16, or float in -1..1, not {array.dtype}")
    peak = max(array.max(initial=0), -array.min(initial=0))
    if not peak <= _LOUDEST_FLOAT:
        raise InputError(f"float samples must be finite and in -1..1, but one is {peak}")
    return np.require(array, np.float32, ["C", "W", "A"])


def extract_features(samples: ArrayLike) -> Floats:
    """The features of one turn, in the order of `FEATURE_NAMES`. All are finite.

    `samples` is mono 8 kHz audio: int16, or float in -1..1. Anything else raises `InputError`.
    The line's gain is removed, and silence around the speech is left out.

    >>> features = dict(zip(FEATURE_NAMES, extract_features(samples)))
    >>> features["pitch.voiced.iqr"]  # semitones
    """
    return analyse_samples(as_samples(samples)).features
