"""Audio and keys that the end-to-end tests share."""

from functools import cache
from uuid import uuid4

import numpy as np

from angerline.client.platform_simulator import simulate
from angerline.client.platforms import PLATFORMS
from angerline.demo.sample_call import escalating_call
from angerline.features.audio.codecs import SAMPLE_RATE, decode, encode
from angerline.features.audio.files import read_audio

KEY = "a-key/for+both=rights"
STREAM_KEY = "a-key-only-for-streaming"
SECRET = "c2lnbmluZy1zZWNyZXQtZm9yLXRlc3Rz"


@cache
def line_audio():
    """The sample call after mu-law, so that every platform's encoding holds the same samples."""
    return decode(encode(escalating_call(), "mulaw"), "mulaw")


def real_escalation(corpora):
    """One actor: three neutral sentences, then three angry ones."""
    clips = ("03a01Nc", "03a02Nc", "03a04Nc", "03a01Wa", "03a02Wb", "03a04Wc")
    pause = np.zeros(SAMPLE_RATE, np.float32)
    speech = (read_audio(corpora / "emodb" / "wav" / f"{clip}.wav") for clip in clips)
    return np.concatenate([part for clip in speech for part in (pause, clip)] + [pause])


async def play(server, name, samples, *, call_id=None, key=KEY, secret=None, speed=0):
    """The events of one call."""
    events = []
    platform = PLATFORMS[name](call_id or str(uuid4()), key, secret)
    port = getattr(server, "audiosocket_port", None)
    await simulate(server.url, platform, samples, events.append, speed=speed, audiosocket_port=port)
    return events


def verdicts(events):
    """All that must not depend on how the audio travelled."""
    its_own = {"call_id", "time", "id", "platform", "parameters"}
    return [event.model_dump(exclude=its_own) for event in events[1:]]
