"""The synthetic calls that the demo and the dashboard play. No model is ever fitted to them."""

import numpy as np

from angerline.demo.synthesiser import Voice, speak
from angerline.features.audio.codecs import SAMPLE_RATE, Samples

_PAUSE_S = 0.7
_LINE_NOISE_DB = -62

_CALM = Voice(pitch_hz=105, accent_semitones=1, effort=0.0, level_db=-31)
_ANGRY = Voice(pitch_hz=195, accent_semitones=7, effort=1.0, level_db=-21)

_HELLO = "hh ah l OW , ay hh ae v ah k w EH s t sh ah n"  # Hello, I have a question.
_MY_BILL = "ih t s ah b aw t m ay l AE s t b IH l"  # It's about my last bill.
_YES_PLEASE = "y EH s , dh ae t s r AY t"  # Yes, that's right.
_NOT_THAT = "n OW , dh ae t ih z n AA t w ah t ay s EH d"  # No, that is not what I said!
_THIRD_TIME = "ay t OW l d y uw th r IY t AY m z"  # I told you three times!
_AN_AGENT = "g EH t m iy ae n EY d z ah n t , n AW"  # Get me an agent, now!
_THANKS = "ow k EY , th AE ng k y uw"  # Okay, thank you.


def calm_call() -> Samples:
    return _call([(phones, _CALM) for phones in (_HELLO, _MY_BILL, _YES_PLEASE, _THANKS)], seed=1)


def escalating_call() -> Samples:
    """Three calm turns, then three loud, high and tense ones."""
    calm = [(phones, _CALM) for phones in (_HELLO, _MY_BILL, _YES_PLEASE)]
    angry = [(phones, _ANGRY) for phones in (_NOT_THAT, _THIRD_TIME, _AN_AGENT)]
    return _call(calm + angry, seed=2)


def _call(turns: list[tuple[str, Voice]], seed: int) -> Samples:
    random = np.random.default_rng(seed)
    pause = np.zeros(round(_PAUSE_S * SAMPLE_RATE), np.float32)
    spoken = (part for phones, voice in turns for part in (speak(phones, voice, random), pause))
    call = np.concatenate([pause, *spoken])
    return np.asarray(call + random.normal(0, 10 ** (_LINE_NOISE_DB / 20), len(call)), np.float32)
