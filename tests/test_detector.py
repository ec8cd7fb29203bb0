"""The whole path in-process, with the shipped model."""

import json

import numpy as np
import pytest
import soxr

from angerline import StreamOptions
from angerline.demo.sample_call import calm_call, escalating_call
from angerline.features.audio.codecs import encode
from angerline.features.audio.files import read_audio
from angerline.features.catalogue import GROUPS
from angerline.labelled_calls import play_call
from load_tests.accuracy.signalling import SIGNALS

MANUAL = StreamOptions(endpointing="manual")
CALM, ANGRY = ("03a01Nc", "03a02Nc", "03a04Nc"), ("03a01Wa", "03a02Wb", "03a04Wc")


def scored(events):
    return [event for event in events if event.type == "turn.scored"]


def types(events):
    return [event.type for event in events]


def joined(turns):
    return np.concatenate([np.pad(turn, 4000) for turn in turns])


@pytest.fixture(scope="module")
def actor(corpora):
    """An actor's three calm turns and three angry ones, with room for more gain."""
    return [
        [read_audio(corpora / "emodb" / "wav" / f"{name}.wav") / 4 for name in names]
        for names in (CALM, ANGRY)
    ]


def test_contributions_add_up_to_the_score(detector):
    turns = scored(detector.score(escalating_call()))
    assert len(turns) == 6
    for turn in turns:
        assert set(turn.contributions) == {*GROUPS, "learned", "baseline", "bias"}
        assert sum(turn.contributions.values()) == pytest.approx(turn.score, abs=1e-9)
        assert turn.probability == pytest.approx(1 / (1 + np.exp(-turn.score)))
    assert turns[0].contributions["baseline"] == 0


def test_a_verdict_depends_on_earlier_turns_only(detector):
    whole, start = (scored(detector.score(escalating_call()[:end])) for end in (None, 64000))
    assert len(start) >= 3
    assert [turn.score for turn in start[:3]] == [turn.score for turn in whole[:3]]


@pytest.mark.parametrize("samples", [0, 1, 80, 400])
def test_a_tiny_turn_is_skipped_in_valid_json(detector, samples):
    call = detector.call(options=MANUAL)
    call.feed(encode(calm_call()[9000 : 9000 + samples], "mulaw"))
    (event,) = call.end_turn()
    sent = json.loads(event.to_json(), parse_constant=pytest.fail)
    assert (sent["type"], sent["turn"]) == ("turn.skipped", 1)
    assert sent["reason"] in ("no_speech", "too_short", "not_speech")


@pytest.mark.parametrize(("encoding", "byte"), [("mulaw", 0xFF), ("alaw", 0xD5), ("s16le", 0)])
def test_digital_silence_is_never_scored_and_speech_around_it_is(detector, encoding, byte):
    call, silence = detector.call(options=StreamOptions(encoding=encoding)), bytes([byte]) * 48000
    assert not call.feed(silence)
    speech = encode(calm_call(), encoding)
    assert len(scored([*call.feed(speech + silence + speech), *call.end()])) == 8


@pytest.mark.parametrize("name", SIGNALS)
@pytest.mark.parametrize("gain", [0.1, 1, 3])
def test_a_network_tone_gets_no_verdict(detector, name, gain):
    assert not scored(detector.score(joined([SIGNALS[name] * gain])))
    [[event]] = play_call(detector, [SIGNALS[name]], 20 * np.log10(gain))
    assert event.type == "turn.skipped"


def test_breath_noise_music_dogs_and_babies_are_never_angry(detector, corpora):
    hiss = np.random.default_rng(0).standard_normal(8000) * np.hanning(8000) * 0.2
    sounds = [hiss, np.cumsum(hiss) / 30, *map(read_audio, (corpora / "noise").glob("*.wav"))]
    events = [event for sound in sounds for event in detector.score(joined([sound]))]
    assert types(events).count("turn.skipped") > 20
    assert not any(turn.angry for turn in scored(events))


def test_the_lines_gain_changes_no_verdict(detector, actor):
    for gain_db in (-20, -6, 0, 12):
        played = play_call(detector, [*actor[0], *actor[1]], gain_db)
        assert [first.angry for first, *_ in played] == [False] * 3 + [True] * 3


def test_shouting_that_clips_the_line_is_still_angry_speech(detector, actor):
    clipped = joined([(turn * 30).clip(-1, 1) for turn in actor[1]])
    assert [turn.angry for turn in scored(detector.score(clipped))] == [True] * 3


def test_a_caller_who_starts_angry_escalates_and_later_calms(detector, actor):
    calm, angry = actor
    events = detector.score(joined([*angry, *angry, *calm, *calm]))
    assert [turn.angry for turn in scored(events)] == [True] * 6 + [False] * 6
    changes = [event for event in events if event.type in ("call.escalated", "call.calmed")]
    assert types(changes) == ["call.escalated", "call.calmed"]
    assert changes[0].turn <= 3 < 7 < changes[1].turn
    summary = events[-1].summary
    assert (summary.turns_scored, summary.turns_angry, summary.escalated) == (12, 6, True)


def test_the_faint_echo_of_a_shouted_prompt_makes_no_angry_turn(detector, actor):
    calm, angry = actor
    echoes = [turn * 10 ** (-30 / 20) for turn in angry]
    for turns in [*calm, *echoes], [*echoes, *calm]:
        verdicts = scored(detector.score(joined(turns)))
        assert [turn.angry for turn in verdicts] == [False] * 3


@pytest.mark.parametrize("rate", [16000, 44100, 48000])
def test_streams_at_other_rates_score_alike(detector, actor, rate):
    audio = joined([*actor[0], *actor[1]])
    call = detector.call(options=StreamOptions(encoding="s16le", rate=rate))
    events = [*call.feed(encode(soxr.resample(audio, 8000, rate), "s16le")), *call.end()]
    expected = [turn.probability for turn in scored(detector.score(audio))]
    assert [turn.probability for turn in scored(events)] == pytest.approx(expected, abs=0.08)


def test_calm_words_from_microphones_that_training_never_heard_are_rarely_angry(detector, corpora):
    words = sorted((corpora / "digits" / "wav").glob("*.wav"))
    heard = [scored(detector.score(joined([read_audio(path)]))) for path in words]
    assert np.mean([len(turns) == 1 for turns in heard]) >= 0.97
    assert np.mean([any(turn.angry for turn in turns) for turns in heard]) <= 0.03


def test_polite_calls_on_real_lines_do_not_escalate(detector, corpora):
    calls = [detector.score(read_audio(path)) for path in (corpora / "phone-calls").glob("*.wav")]
    assert len(calls) == 3
    assert all(scored(events) and "call.escalated" not in types(events) for events in calls)
