"""Against Praat, and against what is known of the corpora."""

import numpy as np
import pytest

from angerline import FEATURE_NAMES, extract_features
from angerline.features.audio.files import read_audio
from angerline.features.segmentation import find_turns
from tests.features.measurements import (
    ACTED,
    clips,
    endpointing,
    formant_and_intensity_agreement,
    pitch_agreement,
)


@pytest.mark.parametrize(("corpus", "recall"), list(zip(ACTED, (0.66, 0.8, 0.87), strict=True)))
def test_pitch_agrees_with_praat(corpora, corpus, recall):
    agreement = pitch_agreement(clips(corpora / corpus, 200))
    assert agreement["gross_errors"] <= 0.03
    # Errors are easy to avoid by calling fewer frames voiced.
    assert agreement["recall"] >= recall
    assert agreement["precision"] >= 0.96


@pytest.mark.parametrize("corpus", ACTED)
def test_formants_and_intensity_agree_with_praat(corpora, corpus):
    agreement = formant_and_intensity_agreement(clips(corpora / corpus, 40))
    assert agreement["f1"] <= 0.05
    assert agreement["f2"] <= 0.05
    assert agreement["intensity"] > 0.98


@pytest.mark.parametrize("noise_db", [None, -60])
@pytest.mark.parametrize("corpus", [*ACTED, "digits"])
def test_clips_joined_by_pauses_come_back_as_one_turn_each(corpora, corpus, noise_db):
    share = endpointing(clips(corpora / corpus, 535), noise_db)["one_turn"]
    assert share >= (0.97 if corpus == "digits" else 0.95)


@pytest.mark.parametrize(
    ("name", "merged"), [("rain", 0), ("city", 0.05), ("boat", 0.15), ("coffee_shop", 0.05)]
)
def test_turns_end_in_real_noise(corpora, name, merged):
    background = read_audio(corpora / "noise" / f"{name}.wav")
    found = endpointing(clips(corpora / "emodb", 60), -45, background)
    assert found["merged"] <= merged
    assert found["missed"] == 0


def test_a_word_that_starts_at_the_first_sample_is_a_turn(corpora):
    counts = [len(list(find_turns(word))) for word in clips(corpora / "digits")]
    assert np.mean(np.equal(counts, 1)) >= 0.97


def test_a_faint_speaker_in_a_noisy_room_is_heard_whole(corpora):
    for name in "1057_ITS_FEA_XX", "1025_DFA_SAD_XX", "1075_IEO_HAP_MD":  # about 12 dB above it
        turns = list(find_turns(read_audio(corpora / "crema-d" / "wav" / f"{name}.wav")))
        assert len(turns) == 1
        assert turns[0].speech.voiced_frames >= 15


def test_real_calls_are_cut_into_turns_that_hold_their_speech(corpora):
    paths = sorted((corpora / "phone-calls").glob("*.wav"))
    assert paths
    for samples in map(read_audio, paths):
        inside = np.zeros(len(samples), bool)
        for turn in find_turns(samples):
            assert turn.end_s - turn.start_s < 6
            inside[round(turn.start_s * 8000) : round(turn.end_s * 8000)] = True
        assert inside.mean() < 0.35
        assert np.sum(samples[inside] ** 2) > 0.97 * np.sum(samples**2)


def test_every_feature_varies_and_none_repeats_another(corpora):
    values = np.array([extract_features(clip) for c in ACTED for clip in clips(corpora / c, 100)])
    commonest = [np.unique(column.round(5), return_counts=True)[1].max() for column in values.T]
    stuck = [name for name, count in zip(FEATURE_NAMES, commonest, strict=True) if count > 200]
    assert stuck == ["other.unvoiced.absent"]  # a flag
    assert (values.std(axis=0) > 1e-3 * abs(values.mean(axis=0))).all()
    assert abs(np.triu(np.corrcoef(values.T), 1)).max() < 1 - 1e-7
