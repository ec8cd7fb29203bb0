import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from angerline.features import frame_table
from angerline.features.frames import Frames
from tests.features.signals import Analysis, phrase, silence, tone

PHRASE = phrase()


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.integers(0, len(PHRASE)), max_size=8))
def test_neither_cutting_the_audio_nor_an_early_look_changes_a_frame(cuts):
    frames = Frames()
    for piece in np.split(PHRASE, sorted(cuts)):
        frames.add(piece)
        frames.table()
    np.testing.assert_array_equal(frames.table()[:, : len(frames)], Analysis(PHRASE).table)


def test_a_frame_is_centred_on_its_own_hop():
    power = Analysis(np.concatenate((silence(0.33), tone(2000, 0.01), silence(0.3)))).table
    assert power[frame_table.POWER].argmax() == power[frame_table.HOP_POWER].argmax() == 33
    np.testing.assert_allclose(power[frame_table.POWER, 32], power[frame_table.POWER, 34], rtol=0.1)


def test_a_frame_does_not_depend_on_its_lane():
    later = Analysis(np.concatenate((silence(0.05), PHRASE))).table
    np.testing.assert_array_equal(later[:, 5:], Analysis(PHRASE).table)


def test_the_table_is_padded_by_a_block_at_every_length():
    for count in 0, 1, 80, 81, 1119, 1120, 1280, 1281, 1440, 1441, 2560:
        frames = Frames()
        frames.add(PHRASE[:count])
        assert len(frames) == np.ceil(count / 80)
        assert frames.table().shape[1] >= len(frames) + 16
