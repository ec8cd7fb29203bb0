"""Calls for the dashboard to show."""

from uuid import uuid4

import numpy as np

from angerline.features.audio.codecs import SAMPLE_RATE, encode
from tests.end_to_end.calls import line_audio

READ_KEY = "a-key-only-for-reading"
REVIEW_KEY = "a-key-for-reviewing"
CALM_TURN_S = 2.7


def calm_turns(count=1):
    return np.tile(line_audio()[: round(CALM_TURN_S * SAMPLE_RATE)], count)


def on_the_wire(samples):
    """With the silence that ends the last turn."""
    return encode(np.concatenate([samples, np.zeros(SAMPLE_RATE, np.float32)]), "mulaw")


def fresh(name):
    """Both browsers' tests use the same services."""
    return f"{name}-{uuid4()}"


def row(page, call_id):
    return page.locator(f'.row[value="{call_id}"]')
