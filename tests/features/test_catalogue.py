from collections import Counter

import numpy as np
import pytest
from scipy import fft

from angerline import FEATURE_NAMES
from angerline.features.catalogue import GROUPS
from tests.features.signals import Analysis, features_of, phrase

# Polzehl, Schmitt and Metze: Table 1.2 and Table 1.3 of the first paper, Table 2 of the second.
GROUP_SIZES = dict(zip(GROUPS, (240, 171, 612, 75, 180, 171, 10), strict=True))
TOP_GERMAN = """
    intensity.all.dct2  loudness.all.std  loudness.all.max  formants.b5.voiced.std
    formants.f5.voiced.std  intensity.delta2.voiced.error  loudness.voiced.std
    loudness.delta2.all.dct1  intensity.delta.voiced.error  loudness.all.iqr
    loudness.delta.all.dct2  mfcc.c15.all.std  loudness.voiced.mean  pitch.delta.all.slope
    mfcc.c1.voiced.min  pitch.delta2.all.mean  pitch.all.mean  loudness.all.dct11
    loudness.voiced.iqr  mfcc.c10.voiced.max
"""
TOP_ENGLISH = """
    loudness.all.max  loudness.voiced.std  loudness.all.std  loudness.all.mean  loudness.all.iqr
    loudness.voiced.mean  intensity.voiced.skewness  loudness.delta.voiced.iqr  loudness.all.median
    loudness.voiced.median  loudness.all.dct16  loudness.delta.voiced.std  loudness.all.dct26
    loudness.all.dct12  loudness.unvoiced.max  intensity.delta2.voiced.slope  loudness.all.dct20
    loudness.all.dct30  loudness.delta.all.max  loudness.delta.all.dct1
"""
TOP_SHARED = """
    loudness.delta.all.mean  mfcc.c10.voiced.min  loudness.all.dct10  mfcc.c14.delta.voiced.max
    intensity.delta2.all.kurtosis  pitch.delta2.all.dct10  loudness.delta2.all.dct9
    pitch.delta.all.std  intensity.delta.all.max  pitch.all.dct10
"""


def test_there_are_at_least_1450_distinct_names_in_the_order_of_their_groups():
    assert len(set(FEATURE_NAMES)) == len(FEATURE_NAMES) >= 1450
    groups = [name.split(".")[0] for name in FEATURE_NAMES]
    assert groups == sorted(groups, key=GROUPS.index)


def test_each_group_has_the_papers_share_within_three_points():
    sizes = Counter(name.split(".")[0] for name in FEATURE_NAMES)
    for group, size in GROUP_SIZES.items():
        share = size / sum(GROUP_SIZES.values())
        assert sizes[group] / len(FEATURE_NAMES) == pytest.approx(share, abs=0.03), group


@pytest.mark.parametrize(
    ("table", "rows"),
    [(TOP_GERMAN, 20), (TOP_ENGLISH, 20), (TOP_SHARED, 10)],
    ids=["german", "english", "shared"],
)
def test_every_top_ranked_feature_of_the_papers_has_a_counterpart(table, rows):
    assert len(set(table.split())) == rows
    assert set(table.split()) <= set(FEATURE_NAMES)


def test_a_name_says_what_its_value_is():
    features, analysis = features_of(phrase()), Analysis(phrase())
    speech = slice(analysis.first, analysis.end)
    voiced = analysis.pitch_hz[speech] > 0
    contours = {name: values[speech].astype(float) for name, values in analysis.contours.items()}
    for name, values in contours.items():
        assert features[f"{name}.voiced.std"] == pytest.approx(values[voiced].std(), 1e-3), name
    delta = np.correlate(np.pad(contours["loudness"], 2, "edge"), np.arange(-2, 3) / 10)
    assert features["loudness.delta.voiced.max"] == pytest.approx(delta[voiced].max(), 1e-3)
    assert features["loudness.delta.all.dct7"] == pytest.approx(
        fft.dct(delta, 3)[7] / (2 * len(delta)), abs=1e-4
    )
    assert features["pitch.voiced.by_intensity"] == pytest.approx(
        np.corrcoef(contours["pitch"][voiced], contours["intensity"][voiced])[0, 1], abs=1e-3
    )
