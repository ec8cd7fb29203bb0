"""Other ways to describe a turn. Each takes 8 kHz samples."""

from collections.abc import Callable
from typing import Any

import opensmile
import parselmouth

from angerline.features.audio.codecs import SAMPLE_RATE, Samples


def smile(feature_set: str) -> Callable[[Samples], Any]:
    """Calling the extractor itself, and not `process_signal`, spares it the cost of pandas."""
    extractor = opensmile.Smile(
        opensmile.FeatureSet[feature_set], opensmile.FeatureLevel.Functionals
    )
    return lambda samples: extractor(samples, SAMPLE_RATE).ravel()


def praat(samples: Samples) -> list[Any]:
    """The descriptors alone, every 10 ms, with no statistics of them."""
    sound = parselmouth.Sound(samples, SAMPLE_RATE)
    return [
        sound.to_pitch_ac(time_step=0.01),
        sound.to_intensity(time_step=0.01),
        sound.to_formant_burg(time_step=0.01, maximum_formant=SAMPLE_RATE / 2),
        sound.to_mfcc(number_of_coefficients=16, time_step=0.01),
    ]
