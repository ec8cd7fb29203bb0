import numpy as np
import pytest

from angerline.features.catalogue import FEATURE_NAMES
from angerline.features.extraction import Speech
from angerline.models.screening import skip_reason


@pytest.mark.parametrize(
    ("voiced_frames", "level_db", "speechiness", "if_calm", "if_angry"),
    [
        (50, -25, 1, None, None),
        (50, -25, 0, None, "not_speech"),
        (50, -25, -1, "not_speech", "not_speech"),
        (50, -70, 1, None, "faint"),
        (4, -25, 1, "too_short", "too_short"),
        (0, -25, 1, "no_speech", "no_speech"),
    ],
)
def test_an_alarm_needs_more_certainty_than_a_calm_verdict(
    voiced_frames, level_db, speechiness, if_calm, if_angry
):
    speech = Speech(np.ones(len(FEATURE_NAMES), np.float32), 0, 60, voiced_frames, level_db)
    assert skip_reason(speech, speechiness, angry=False) == if_calm
    assert skip_reason(speech, speechiness, angry=True) == if_angry
