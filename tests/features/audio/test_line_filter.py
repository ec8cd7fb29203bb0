import numpy as np

from angerline.features.audio.line_filter import LineFilter
from tests.features.signals import high_passed, noise, silence


def filtered(*pieces):
    line, outputs = LineFilter(), [np.empty_like(piece) for piece in pieces]
    for piece, out in zip(pieces, outputs, strict=True):
        line.apply(piece, out)
    return np.concatenate(outputs)


def test_it_is_a_fourth_order_butterworth_high_pass_however_the_audio_is_cut():
    samples = noise()
    pieces = np.split(samples, [0, 1, 2, 161, 5000])
    np.testing.assert_allclose(filtered(*pieces), high_passed(samples), atol=2e-7)


def test_ringing_and_a_constant_offset_end_in_exact_zeros():
    assert not filtered(noise(0.1), silence(0.5))[1600:].any()
    assert not filtered(silence(0.5) + 0.3)[800:].any()
