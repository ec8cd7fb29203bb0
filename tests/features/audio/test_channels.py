import numpy as np
import pytest

from angerline.features.audio.files import Recording
from tests.features.audio.test_files import recording, tone


@pytest.mark.parametrize(
    ("other", "channel", "doubt"),
    [
        (tone(), 0, "copies of one signal"),
        (tone(), None, "copies of one signal"),
        (0 * tone(), 1, "silent on channel 1"),
        (0 * tone(), None, ""),
        (tone(700), 0, ""),
    ],
)
def test_a_channel_that_may_not_be_the_caller_alone_is_pointed_out(other, channel, doubt):
    stereo = Recording(recording(np.column_stack([tone(), other])), channel=channel)
    stereo.read()
    assert [doubt in warning for warning in stereo.warnings] == [True] * bool(doubt)
