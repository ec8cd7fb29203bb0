import numpy as np
import parselmouth

from angerline.demo.sample_call import escalating_call


def test_the_sample_is_repeatable_unclipped_and_rises_in_pitch_and_level():
    call = escalating_call()
    assert np.array_equal(call, escalating_call())
    assert abs(call).max() < 1

    calm, angry = np.array_split(call, 2)
    calm_hz, angry_hz = (
        parselmouth.Sound(half, 8000).to_pitch().selected_array["frequency"]
        for half in (calm, angry)
    )
    assert 90 < np.median(calm_hz[calm_hz > 0]) < 150 < 200 < np.median(angry_hz[angry_hz > 0])
    assert angry.std() > 2 * calm.std()
