"""What a release wrote must open in every later one. Add samples here, and never change them."""

import json
from pathlib import Path

import numpy as np
import pytest

from angerline import FEATURE_NAMES, Detector, extract_features
from angerline.events import EVENT
from angerline.features.audio.files import read_audio

HERE = Path(__file__).parent
TURN = read_audio(HERE / "synthetic-turn.wav")


def test_a_version_1_model_keeps_its_id_and_its_scores():
    detector = Detector(HERE / "model-v1.json")
    _, first, second, _ = detector.score(np.tile(np.pad(TURN, 4000), 2))
    assert first.model == "a8d0f66265e5"
    assert (first.score, second.score) == pytest.approx((-2.361, -2.749), abs=0.005)


def test_a_version_2_model_keeps_its_id_its_scores_and_its_levels():
    detector = Detector(HERE / "model-v2.json")
    _, first, second, _ = detector.score(np.tile(np.pad(TURN, 4000), 2))
    assert first.model == "27fecb50a158"
    assert (first.score, second.score) == pytest.approx((-3.821, -3.988), abs=0.005)
    assert (first.level, second.level) == pytest.approx((0.0225, 0.0265), abs=0.0005)


def test_version_1_events_open_whole():
    lines = (HERE / "events-v1.jsonl").read_text().splitlines()
    assert len(lines) == 7
    for line in lines:
        assert json.loads(EVENT.validate_json(line).to_json()).items() >= json.loads(line).items()


def test_released_feature_names_keep_their_meaning():
    released = json.loads((HERE / "features-0.1.0.json").read_text())
    now = dict(zip(FEATURE_NAMES, extract_features(TURN).tolist(), strict=True))
    assert {name: now[name] for name in released} == pytest.approx(released, rel=0.02, abs=0.02)
