"""The exported model against the pipeline that was fitted, on made-up features."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from angerline.features.catalogue import FEATURE_NAMES
from angerline.models.evaluation.metrics import expected_calibration_error
from angerline.models.model import Model
from angerline.models.model_file import Z_LIMIT
from angerline.models.training import fitting
from angerline.models.training.calibration import best_threshold
from angerline.models.training.caller_fitting import fit_caller
from angerline.models.training.dataset import CALM_CORPUS_WEIGHT, Dataset

COLUMNS = 30


def dataset(features, angry, speaker, level_db=None, corpus="acted"):
    """With no levels given, each turn is a call of its own, so no baseline comes into it."""
    count = len(angry)
    text, corpus = np.full(count, ""), np.broadcast_to(corpus, count)
    session = np.arange(count) if level_db is None else speaker
    level_db = np.zeros(count) if level_db is None else level_db
    measured = features.astype(np.float32), level_db, np.ones(count)
    known = angry, text, speaker.astype(str), corpus, text
    return Dataset(*measured, *known, np.zeros(count, bool), session, np.arange(count))


def made_up(seed, count=4000):
    rng = np.random.default_rng(seed)
    angry = rng.random(count) < 0.2
    features = rng.standard_normal((count, COLUMNS)) + 0.4 * angry[:, None]
    scaled = features * np.linspace(0.1, 50, COLUMNS) + np.arange(COLUMNS)
    return dataset(scaled, angry, np.arange(count) % 40)


@pytest.fixture(scope="module")
def exported():
    data, sounds = made_up(0), np.random.default_rng(1).normal(0, 9, (50, COLUMNS))
    screen = fitting.fit_speech(data, sounds.astype(np.float32))
    return Model(fitting.fit(data, data.features[:0], screen, net=None, folds=4))


def test_the_exported_model_is_scikit_learns_pipeline(exported):
    train, test = made_up(0), made_up(2)
    mean, deviation = train.features.mean(0), train.features.std(0)
    z_train, z_test = (
        ((d.features - mean) / deviation).clip(-Z_LIMIT, Z_LIMIT) for d in (train, test)
    )
    svm = LinearSVC(C=fitting.TOTAL_COSTS[0] / len(train), intercept_scaling=100)
    svm.fit(z_train, train.angry)
    platt = LogisticRegression(C=1e6).fit(svm.decision_function(z_train)[:, None], train.angry)
    expected = platt.predict_proba(svm.decision_function(z_test)[:, None])[:, 1]
    assert exported.file.anger.features == list(FEATURE_NAMES[:COLUMNS])
    np.testing.assert_allclose(expit(exported.anger.score(test.features)), expected, atol=0.03)


def test_its_probabilities_base_rate_and_false_alarm_budget_hold_on_new_turns(exported):
    test = made_up(3, 20_000)
    scores = exported.anger.score(test.features)
    assert expected_calibration_error(test.angry, expit(scores)) < 0.02
    assert exported.file.base_rate == pytest.approx(0.2, abs=0.02)
    assert exported.threshold == pytest.approx(
        best_threshold(scores, test.angry, test.weights), abs=0.4
    )
    strict = Model(exported.file, false_alarm_rate=0.02)
    assert np.mean(scores[~test.angry] >= strict.threshold) == pytest.approx(0.02, abs=0.007)


def test_the_caller_model_recovers_the_numbers_that_made_the_calls():
    rng, calls = np.random.default_rng(0), np.arange(30_000).reshape(-1, 6)
    call, angry = np.arange(calls.size) // 6, rng.random(calls.size) < 0.25
    own = np.where(angry, rng.normal(1, 2, calls.size), rng.normal(-3, 1, calls.size))
    scores = own + rng.normal(0, 0.8, len(calls))[call]
    level_db = (
        1.5 * own + 3 * angry + rng.normal(0, 5, calls.size) + rng.normal(-25, 9, len(calls))[call]
    )
    data = dataset(np.zeros((calls.size, 1)), angry, call, level_db)
    fitted = fit_caller(scores, level_db, data, calls.tolist())
    assert (fitted.calm_score, fitted.angry_score) == pytest.approx((-3, 1), abs=0.1)
    assert fitted.offset_spread == pytest.approx(0.8, abs=0.1)
    assert (fitted.db_per_score, fitted.angry_db) == pytest.approx((1.5, 0.6 * 3), abs=0.3)
    assert fitted.level_spread_db == pytest.approx(5 * (2 / 3) ** 0.5, rel=0.05)
    assert 0.7 < fitted.calm_spread < 1.0 < 1.4 < fitted.angry_spread < 1.8


def test_a_corpus_with_no_anger_counts_for_less_unless_it_holds_all_the_calm():
    def weights(angry):
        corpus = np.array(["acted", "acted", "read"])
        return dataset(np.zeros((3, 1)), np.array(angry), np.arange(3), corpus=corpus).weights

    assert list(weights([True, False, False])) == [2, 2, 2 * CALM_CORPUS_WEIGHT]
    assert list(weights([True, True, False])) == [2, 2, 2]
