"""Adapting, on made-up traffic in which 4% of turns are angry."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from angerline.errors import InputError
from angerline.features.catalogue import FEATURE_NAMES
from angerline.features.extraction import Speech
from angerline.models.baseline import Baseline
from angerline.models.caller import CallerModel
from angerline.models.corpus.clip import Clip
from angerline.models.model import Model
from angerline.models.model_file import SHIPPED, Linear, ModelFile
from angerline.models.sampling import keep_chance
from angerline.models.training import fitting
from angerline.models.training.adaptation import recentre, refine
from angerline.models.training.dataset import Dataset

COLUMNS = 20


def linear(weights, bias):
    """Its scale is so wide that no feature is clipped."""
    names, zeros = list(FEATURE_NAMES[:COLUMNS]), [0] * COLUMNS
    weights = [*np.multiply(weights, 10), *zeros][:COLUMNS]
    return Linear(features=names, mean=zeros, scale=[10] * COLUMNS, weights=weights, bias=bias)


def model_with(bias):
    """It hears only the first feature. A bias of -3.4 is right for a fifth of anger."""
    fields = {"anger": linear([2], bias), "speech": linear([], 1), "net": None, "threshold": 0.4}
    return Model(ModelFile.load(SHIPPED).changed("Made up.", **fields))


def traffic(seed, count=40_000, second_cue=0.0):
    rng = np.random.default_rng(seed)
    angry, features = rng.random(count) < 0.04, rng.standard_normal((count, COLUMNS), np.float32)
    features[angry, :2] += 2, second_cue
    return features, angry


def reviewed(model, features, angry, labels=1500):
    chances = np.array([keep_chance(x, model.threshold) for x in model.anger.score(features)])
    rows = np.argsort(np.random.default_rng(99).random(len(chances)) / chances)[:labels]
    clips = [
        Clip(Path(), angry[row], "", f"call {row}", "reviewed", **sampled)
        for row in rows
        for sampled in [{"sampling_weight": 1 / chances[row], "baseline_shift": 0.0}]
    ]
    return features[rows], clips


def dataset(features, clips):
    rows, text = np.arange(len(clips)), np.full(len(clips), "")
    known = np.array([c.angry for c in clips]), text, np.array([c.speaker for c in clips])
    measured = features, np.full(len(clips), -20.0), np.ones(len(clips))
    return Dataset(*measured, *known, text, text, rows < 0, rows, rows)


def refined(model, features, clips):
    return refine(model, dataset(features, clips), clips, folds=4)


def assert_describes(file, features, angry):
    model = Model(file)
    scores = model.anger.score(features)
    assert np.mean([model.probability(x) for x in scores]) == pytest.approx(0.04, abs=0.012)
    for budget in 0.005, 0.05:
        threshold = Model(file, false_alarm_rate=budget).threshold
        assert budget / 2 < np.mean(scores[~angry] >= threshold) < budget * 2
    means = scores[~angry].mean(), scores[angry].mean()
    assert (file.caller.calm_score, file.caller.angry_score) == pytest.approx(means, abs=1)
    assert file.caller.onset < 0.6 * CallerModel.usual(0).onset


def test_a_sample_rich_in_anger_gives_numbers_that_describe_the_traffic():
    model = model_with(-2)
    features, clips = reviewed(model, *traffic(0))
    assert np.mean([clip.angry for clip in clips]) > 0.06
    result = refined(model, features, clips)
    assert result.changed != "nothing"
    assert_describes(result.file, *traffic(1))
    later, angry = traffic(1)
    really = np.mean(model.anger.score(later)[~angry] >= model.threshold)
    assert result.tried["weights"]["false_alarms"].before == pytest.approx(really, rel=0.15)
    # The usual calm caller's baseline shifts a turn as much as it did.
    old = Baseline(3, -2, -20).shift(model.file.baseline, -15)
    new = Baseline(3, result.file.caller.calm_score, -20).shift(result.file.baseline, -15)
    assert new == pytest.approx(old, abs=0.1)


def test_new_weights_are_taken_when_they_find_what_the_old_cannot_hear():
    model = model_with(-3.4)
    result = refined(model, *reviewed(model, *traffic(0, second_cue=2)))
    change = result.tried["weights"]["macro_f1"]
    assert (result.changed, change.direction) == ("weights", 1)
    assert result.file.anger.weights[1] > 5  # from 0, where 20 is right


def test_a_model_that_is_right_keeps_its_verdicts_and_learns_the_share_of_anger():
    model = model_with(-3.4)
    result = refined(model, *reviewed(model, *traffic(0)))
    assert result.changed == "nothing"
    assert (result.file.anger, result.file.threshold) == (model.file.anger, model.threshold)
    assert Model(result.file).probability(-3.4) == pytest.approx(0.0056, rel=0.4)


def test_marks_stay_out_of_every_figure():
    model = model_with(-3.4)
    features, clips = reviewed(model, *traffic(0))
    marks = [replace(clip, sampling_weight=0, angry=True) for clip in clips[:200]]
    plain = refined(model, features, clips)
    marked = refined(model, np.r_[features, features[:200]], clips + marks)
    for name, change in plain.tried["weights"].items():
        assert marked.tried["weights"][name].before == change.before
    assert marked.file.traffic_rate == plain.file.traffic_rate
    assert marked.tried["weights"] != plain.tried["weights"]  # but they were learned from

    calm = [replace(clip, angry=False) for clip in clips]
    with pytest.raises(InputError, match="only sampled turns count"):
        refined(model, np.r_[features, features[:200]], calm + marks)


def test_training_on_a_sample_describes_the_traffic_too():
    model = model_with(-3.4)
    features, clips = reviewed(model, *traffic(0), labels=4000)
    file = fitting.fit(
        dataset(features, clips), features[:0], model.file.speech, None, 10, 0, clips
    )
    assert len(file.history) == 1
    assert_describes(file, *traffic(1))


@pytest.mark.parametrize("with_anger", [False, True])
def test_the_budget_holds_on_new_calm_turns_after_unlabelled_ones(with_anger):
    def calls(seed, count, with_anger):
        features, angry = traffic(seed, count)
        return features if with_anger else features[~angry]

    heard = [[Speech(turn, 0, 99, 99, -20)] for turn in calls(0, 6000, with_anger)]
    file = recentre(model_with(2), heard, 0.04)
    for budget in 0.005, 0.02, 0.1:
        model = Model(file, false_alarm_rate=budget)
        alarms = np.mean(model.anger.score(calls(1, 40_000, False)) >= model.threshold)
        assert budget / 2 < alarms < budget * 2
