import numpy as np
import pytest
from scipy import signal

from angerline.features import frame_table
from tests.features.signals import AH, STEADY, Analysis, at_level, noise, resonate, vowel

EH = ((550, 80), (1850, 100), (2600, 140), (3400, 180))
FIVE = ((600, 80), (1300, 100), (2100, 120), (2850, 140), (3550, 160))


def whispered(formants):
    """Frequencies and bandwidths. Noise shows a resonance whole, where harmonics only sample it."""
    table = Analysis(at_level(resonate(noise(3), formants), -20)).table
    rows = table[frame_table.FORMANT_HZ : frame_table.BANDWIDTH_HZ + frame_table.FORMANTS, STEADY]
    return np.median(rows, axis=1).reshape(2, -1)


@pytest.mark.parametrize("formants", [AH, EH, FIVE])
@pytest.mark.parametrize("pitch_hz", [100, 160])
def test_a_vowel_has_its_first_two_formants(formants, pitch_hz):
    analysis = Analysis(vowel(pitch_hz, formants=formants))
    found = [analysis.steady("formants.f1"), analysis.steady("formants.f2")]
    assert found == pytest.approx([formants[0][0], formants[1][0]], rel=0.05)


def test_five_resonances_are_found_in_order():
    assert whispered(FIVE)[0] == pytest.approx([hz for hz, _ in FIVE], rel=0.03)


@pytest.mark.parametrize("width", [100, 200])
def test_a_bandwidth_is_that_of_the_resonance(width):
    assert whispered((*FIVE[:2], (2100, width), *FIVE[3:]))[1, 2] == pytest.approx(width, rel=0.25)


def test_a_missing_formant_reads_as_wide_at_the_top_of_the_band():
    # Two real poles take the place of the fifth pair.
    samples = signal.lfilter([1], np.poly([-0.95, 0.9]), resonate(noise(3), AH))
    table = Analysis(at_level(samples, -20)).table
    assert np.median(table[frame_table.FORMANT_HZ + 4]) == 4000
    assert np.median(table[frame_table.BANDWIDTH_HZ + 4]) == 1500


def test_pulses_leave_a_peaky_residual_and_sharp_resonances_are_predictable():
    voiced, hiss = Analysis(vowel(100)), Analysis(noise())
    assert voiced.steady("other.peakiness") > np.median(hiss.table[frame_table.PEAKINESS]) + 5
    blunt = Analysis(vowel(100, formants=[(hz, 6 * width) for hz, width in AH]))
    assert voiced.steady("formants.predictability") > blunt.steady("formants.predictability") + 2
