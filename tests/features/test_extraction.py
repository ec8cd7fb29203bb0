import io

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from angerline import FEATURE_NAMES, InputError, extract_features
from angerline.features.audio.codecs import decode, encode
from angerline.features.audio.files import read_audio
from angerline.features.audio.stream import StreamDecoder
from angerline.features.extraction import analyse_samples
from angerline.features.segmentation import ManualTurns
from tests.features.measurements import clips
from tests.features.signals import features_of, noise, phrase, silence, tone, vowel

PHRASE = phrase()
INT16 = np.frombuffer(encode(PHRASE, "s16le"), "<i2")
AWKWARD = {
    "zeros": silence(1),
    "mu-law silence": decode(b"\xff" * 8000, "mulaw"),
    "A-law silence": decode(b"\xd5" * 8000, "alaw"),
    "full-scale offset": silence(1) + 1,
    "4 kHz": np.resize(np.float32([1, -1]), 8000),
    "pure tone": tone(1000, db=-3),
    "impulse": np.eye(1, 8000, dtype=np.float32)[0],
    "clipped": (PHRASE * 1000).clip(-1, 1),
    "faint": PHRASE * 1e-5,
    "subnormal": noise() * 1e-38,
    "silence within speech": np.concatenate((vowel(140, 0.2), silence(0.6), vowel(140, 0.2))),
}


def assert_usable(features):
    assert (features.shape, features.dtype) == ((len(FEATURE_NAMES),), np.float32)
    assert abs(features).max() < 1e6  # which NaN is not


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_audio_of_any_length_has_finite_features(name):
    for count in 0, 1, 80, 400, 8000:
        assert_usable(extract_features(AWKWARD[name][:count]))


@settings(derandomize=True, deadline=None, max_examples=150)
@given(arrays(np.int16, st.integers(1, 120)), st.sampled_from([1, 80, 400, 1281, 4000]))
def test_any_repeating_pattern_has_finite_features(pattern, count):
    assert_usable(extract_features(np.resize(pattern, count)))


@pytest.mark.parametrize("name", ["zeros", "mu-law silence", "A-law silence", "impulse"])
def test_silence_has_no_voice(name):
    assert analyse_samples(AWKWARD[name]).voiced_frames == 0


@pytest.mark.parametrize("gain_db", [-20, -7, 12])
def test_gain_changes_the_level_and_no_feature(gain_db):
    plain, scaled = analyse_samples(PHRASE), analyse_samples(PHRASE * 10 ** (gain_db / 20))
    assert scaled.level_db - plain.level_db == pytest.approx(gain_db, abs=0.01)
    np.testing.assert_allclose(scaled.features, plain.features, rtol=0.01, atol=0.01)


def test_gain_moves_no_feature_of_real_speech_by_a_noticeable_part_of_its_spread(corpora):
    speech = list(clips(corpora / "emodb", 30))
    plain, quiet = (np.array([extract_features(x * gain) for x in speech]) for gain in (1, 0.1))
    assert (abs(quiet - plain).mean(axis=0) <= 0.02 * plain.std(axis=0)).all()


def test_more_silence_around_a_turn_changes_nothing():
    short, long = (extract_features(np.pad(PHRASE, count)) for count in (800, 16000))
    np.testing.assert_array_equal(short, long)


def test_int16_and_float_copies_give_equal_features():
    read_only = (INT16 / 32768).astype(np.float32)
    read_only.flags.writeable = False
    strided = np.repeat(read_only, 2)[::2]
    for copy in INT16 / 32768, read_only, strided, read_only.tolist():
        np.testing.assert_array_equal(extract_features(copy), extract_features(INT16))


def test_a_file_an_array_and_a_stream_give_equal_features():
    file = io.BytesIO()
    soundfile.write(file, INT16, 8000, "PCM_16", format="WAV")
    file.seek(0)
    data, decoder, turns = INT16.tobytes(), StreamDecoder("s16le", 8000), ManualTurns()
    for start in range(0, len(data), 320):
        assert not list(turns.add(decoder.take(bytearray(data[start : start + 320]))))
    (streamed,) = turns.end_turn()
    np.testing.assert_array_equal(extract_features(read_audio(file)), extract_features(INT16))
    np.testing.assert_array_equal(streamed.speech.features, extract_features(INT16))


def test_hum_and_an_offset_are_not_heard():
    padded = np.pad(PHRASE, 4000)
    clean, humming = features_of(padded), features_of(padded + tone(50, 2.2, db=-30) + 0.02)
    for name in "pitch.voiced.std", "loudness.all.mean", "formants.f1.voiced.median":
        assert humming[name] == pytest.approx(clean[name], rel=0.01)


@pytest.mark.parametrize(
    ("samples", "cause"),
    [
        (np.zeros((800, 2), np.int16), "one channel"),
        (np.zeros(800, np.int32), "not int32"),
        (np.array([0, np.nan]), "finite"),
        (np.array([0, -np.inf]), "finite"),
        (INT16.astype(float), "in -1..1"),
    ],
)
def test_what_is_not_audio_is_refused_with_the_cause(samples, cause):
    with pytest.raises(InputError, match=cause):
        extract_features(samples)
