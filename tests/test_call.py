import numpy as np
import pytest

from angerline.demo.sample_call import escalating_call
from angerline.features.audio.codecs import encode


@pytest.mark.parametrize("lost", [480, 517, 2400, 12000])
def test_lost_packets_on_a_noisy_line_leave_the_turns_where_they_were(detector, lost):
    samples = np.r_[np.zeros(24000), escalating_call()[:64000]]
    noise = np.random.default_rng(0).normal(0, 0.005, len(samples))
    audio = encode(samples + noise, "mulaw")

    def borders(missing):
        call = detector.call()
        events = [*call.feed(audio[: 24000 - missing]), *call.gap(missing / 8000)]
        events += [*call.feed(audio[24000:]), *call.end()]
        return [(one.start_s, one.end_s) for one in events if one.type.startswith("turn.")]

    assert len(borders(0)) > 1
    np.testing.assert_allclose(borders(lost), borders(0), atol=0.05)
