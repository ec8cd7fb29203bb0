from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from angerline.errors import InputError
from angerline.models.study.experiments import Study, smallest_count_within
from angerline.models.study.tables import Table

NAMES = [f"{group}.{number}" for group in ("pitch", "loudness", "mfcc") for number in range(100)]


def planted(turns=600, speakers=12):
    """Anger raises pitch in English and loudness in German, and nothing else."""
    random = np.random.default_rng(0)
    speaker = np.arange(turns) % speakers
    language = np.where(speaker % 2, "en", "de")
    angry = random.random(turns) < 0.4
    features = random.normal(size=(turns, len(NAMES))).astype(np.float32)
    features[angry & (language == "en"), :20] += 2
    features[angry & (language == "de"), 100:120] += 2
    features[:, -1] = 3
    return SimpleNamespace(
        features=features,
        angry=angry,
        speaker=speaker,
        language=language,
        corpus=language,
        duration_s=random.uniform(0.5, 3, turns),
    )


def by_name(table):
    return {row[0]: dict(zip(table.header, row, strict=True)) for row in table.rows}


@pytest.fixture(scope="module")
def study():
    return Study(planted(), NAMES, folds=3)


def test_it_finds_the_group_and_the_features_that_carry_anger(study):
    groups = by_name(study.feature_groups())
    assert min(groups["pitch"]["en"], groups["loudness"]["de"]) > 95
    assert max(groups["pitch"]["de"], groups["loudness"]["en"], groups["mfcc"]["en"]) < 60
    assert {row["en"] for row in by_name(study.top_features()).values()} == set(NAMES[:20])
    assert by_name(study.group_shares("de"))[50]["loudness"] >= 40


def test_only_joint_training_serves_both_languages(study):
    scores = by_name(study.across_languages())
    for language in ("en", "de"):
        assert scores["Monolingual"][language] > 95
        assert scores["Cross-lingual"][language] < 60
        assert scores["Joint, ranked jointly"][language] > 90


def test_choosing_among_useless_features_finds_nothing():
    data = planted(turns=160)
    data.features = np.random.default_rng(1).normal(size=data.features.shape).astype(np.float32)
    scores = by_name(Study(data, NAMES, folds=6).feature_counts())[20]
    assert (scores["en"] + scores["de"]) / 2 < 58


def test_short_turns_get_a_ranking_of_their_own():
    data = planted()
    data.features[data.angry & (data.duration_s < 1.3), 200:] += 1.5
    data.features[data.angry & (data.duration_s >= 1.3), :200] += 1
    table = Study(data, NAMES, folds=3).short_turns()
    mfcc_share = {row[1]: row[-1] for row in table.rows if row[0] == "en"}
    assert mfcc_share["shortest third"] > mfcc_share["all"] + 10


@pytest.mark.parametrize(("languages", "count"), [(["en", "de"], 10), (["", ""], 6)])
def test_every_table_comes_out_and_progress_adds_up(languages, count):
    data = planted(turns=120)
    data.language, data.corpus = np.resize(languages, 120), np.full(120, "calls")
    fits = []
    study = Study(data, NAMES, folds=2, on_fit=lambda: fits.append(1))
    assert len([table.markdown() for table in study.tables()]) == count
    assert len(fits) == study.fits


def test_a_language_with_one_angry_speaker_is_refused():
    data = planted()
    data.angry &= (data.language == "en") | (data.speaker == 0)
    with pytest.raises(InputError, match="too few speakers of 'de'"):
        Study(data, NAMES, folds=3)


def test_the_smallest_set_within_one_point():
    assert smallest_count_within(1, {10: 70.0, 20: 79.2, 50: 78.0, 100: 80.0}) == 20


def test_the_papers_figures_stand_beside_ours_and_names_stay_text():
    table = Table("Groups", ["Group", "en", "<b>|"], [["pitch", 80.04, 70.0]], beside_papers=True)
    assert table.markdown().splitlines()[-1] == "| pitch | 80.0 (72.9) | 70.0 |"
    assert r"| \<b>\| |" in table.markdown()
    assert "72.9" not in replace(table, beside_papers=False).markdown()
