import numpy as np
import pytest

from angerline.features import frame_table
from tests.features.signals import STEADY, Analysis, silence, tone, vowel


@pytest.mark.parametrize("db", [-50, -6])
def test_power_and_amplitude_are_those_of_a_tone(db):
    table = Analysis(tone(1050, db=db)).table[:, STEADY]
    for row in frame_table.POWER, frame_table.HOP_POWER:
        np.testing.assert_allclose(10 * np.log10(table[row]), db, atol=0.05)
    np.testing.assert_allclose(
        table[frame_table.AMPLITUDE], 10 ** (db / 20) * 8**0.5 / np.pi, rtol=0.01
    )


@pytest.mark.parametrize("hz", [400, 1000, 3100])
def test_a_tone_crosses_zero_twice_in_each_period(hz):
    assert Analysis(tone(hz)).steady("other.zcr") == pytest.approx(2 * hz / 8000)


def test_voiced_speech_is_at_70_db_and_silence_35_db_lower():
    intensity = Analysis(np.concatenate((vowel(200, db=-43), silence(0.3)))).contours["intensity"]
    assert intensity[[50, 120]] == pytest.approx([70, 35], abs=0.2)


def test_a_step_in_level_keeps_its_size():
    samples = np.concatenate((vowel(200, 0.5), vowel(200, 0.5, db=-32)))
    intensity = Analysis(samples).contours["intensity"]
    assert intensity[25] - intensity[75] == pytest.approx(12, abs=0.1)
