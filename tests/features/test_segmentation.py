import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from angerline import FEATURE_NAMES, extract_features
from angerline.features.segmentation import AutoTurns, ManualTurns, find_turns
from tests.features.signals import RATE, noise, phrase, silence, syllables, vowel

HALF_SECOND = RATE // 2
WORD = vowel((150, 120), 0.3)
CALL = np.concatenate((silence(0.7), phrase(), silence(0.55), WORD, silence(0.8), WORD))
CALL += noise(len(CALL) / RATE, -62)


def run(turns, pieces):
    return [*(turn for piece in pieces for turn in turns.add(piece)), *turns.end_turn()]


def packets(samples, size):
    return np.split(samples, range(size, len(samples), size))


def exactly(turns):
    return [
        (turn.start_s, turn.end_s, turn.final, turn.speech.features.tobytes()) for turn in turns
    ]


def spans(*parts):
    return np.array([(turn.start_s, turn.end_s) for turn in find_turns(np.concatenate(parts))])


@pytest.mark.parametrize("noise_db", [-200, -50])
def test_a_150_ms_no_is_a_turn(noise_db):
    no = vowel((150, 115), 0.15, -28) * np.hanning(1200).astype(np.float32) ** 0.5
    found = spans(np.pad(no, RATE) + noise(2.15, noise_db))
    np.testing.assert_allclose(found, [[1, 1.15]], atol=0.1)  # noise may fill the pre-roll


def test_a_20_ms_click_is_not_a_turn():
    decay = np.exp(-np.arange(160, dtype=np.float32) / 40)
    clicks = [noise(0.02, -10, seed) * shape for seed in range(20) for shape in (1, decay)]
    for offset, click in enumerate([*clicks, decay, np.ones(160, np.float32)]):
        assert not len(spans(np.pad(click, RATE + 7 * offset))), offset


@pytest.mark.parametrize(("pause_s", "count"), [(0.45, 1), (0.55, 2)])
def test_half_a_second_of_silence_parts_two_turns(pause_s, count):
    assert len(spans(silence(1), WORD, silence(pause_s), WORD)) == count


def test_a_step_in_the_noise_is_no_turn_and_later_turns_still_end():
    louder = noise(6, -35) + np.pad(WORD, (4 * RATE, round(1.7 * RATE)))
    np.testing.assert_allclose(spans(noise(3, -60), louder), [[7, 7.3]], atol=0.12)


def test_endless_speech_is_split_every_15_seconds():
    np.testing.assert_allclose(spans(syllables(40)), [[0, 15], [15, 30], [30, 40]], atol=0.12)


def test_a_turn_has_the_features_of_its_audio_without_the_silence_that_ended_it():
    word = np.concatenate((silence(1), WORD, silence(2)))
    (turn,) = find_turns(word)
    heard = word[round(0.9 * RATE) : round(turn.end_s * RATE)]
    assert turn.end_s == pytest.approx(1.3, abs=0.011)
    np.testing.assert_array_equal(turn.speech.features, extract_features(heard))


@pytest.mark.parametrize("size", [1, 159, 160, 1024])
def test_packet_size_never_changes_a_turn(size):
    whole = exactly(run(AutoTurns(HALF_SECOND), [CALL]))
    assert len(whole) == 3
    assert exactly(run(AutoTurns(HALF_SECOND), packets(CALL, size))) == whole


@settings(derandomize=True, deadline=None, max_examples=30)
@given(
    st.lists(st.tuples(st.floats(0.02, 9), st.floats(0, 0.7)), min_size=1, max_size=4),
    st.integers(800, 8000),
    st.none() | st.integers(4000, 12000),
    st.integers(300, 20000),
)
def test_no_way_of_cutting_any_call_changes_its_turns(pattern, quiet, interim, size):
    parts = [part for talk_s, pause_s in pattern for part in (syllables(talk_s), silence(pause_s))]
    call = np.concatenate(parts)
    call += noise(len(call) / RATE, -60)
    for make in lambda: AutoTurns(quiet, interim), lambda: ManualTurns(interim):
        assert exactly(run(make(), packets(call, size))) == exactly(run(make(), [call]))


@pytest.mark.parametrize("interim", [None, 2400])
def test_a_turn_is_reported_as_its_silence_ends_and_never_before_it_is_due(interim):
    turns, finals = AutoTurns(HALF_SECOND, interim), 0
    promised = turns.due
    for count, hop in enumerate(packets(CALL, 80), 1):
        for turn in turns.add(hop):
            assert count * 80 >= promised
            assert count / 100 == pytest.approx(turn.end_s + 0.5 * turn.final)
            finals += turn.final
        promised = turns.due if count * 80 >= promised else promised
    assert finals == 2


def test_early_looks_do_not_change_the_final_turn():
    looked = run(AutoTurns(HALF_SECOND, interim=RATE), [syllables(3.5)])
    assert [turn.final for turn in looked] == [False, False, False, True]
    assert exactly(looked[-1:]) == exactly(run(AutoTurns(HALF_SECOND), [syllables(3.5)]))


def test_an_open_turn_is_reported_once_when_the_line_drops():
    turns = AutoTurns(HALF_SECOND)
    assert [turn.end_s for turn in run(turns, [WORD])] == [0.3]
    assert not list(turns.end_turn())


@pytest.mark.parametrize("make", [lambda: AutoTurns(HALF_SECOND), ManualTurns])
def test_skipping_moves_the_clock(make):
    turns = make()
    assert not list(turns.add(silence(1)))
    turns.skip(100 * RATE)
    (turn,) = run(turns, [WORD])
    assert (turn.start_s, turn.end_s) == pytest.approx((101, 101.3), abs=0.03)


@pytest.mark.parametrize(
    ("make", "piece", "seconds"),
    [
        (lambda: AutoTurns(HALF_SECOND), silence(5), 3600),
        (lambda: AutoTurns(HALF_SECOND), noise(5, -55), 3600),
        (lambda: AutoTurns(HALF_SECOND), syllables(5), 300),
        (ManualTurns, syllables(5), 300),
    ],
    ids=["silence", "line noise", "endless speech", "endless manual turn"],
)
def test_memory_stays_flat(make, piece, seconds):
    def peak_during(seconds):
        tracemalloc.reset_peak()
        for _ in range(seconds // 5):
            list(turns.add(piece))
        return tracemalloc.get_traced_memory()[1]

    run(make(), [WORD])  # loading the kernels is not the call's memory
    turns = make()
    tracemalloc.start()
    try:
        early, late = peak_during(60), peak_during(seconds)
    finally:
        tracemalloc.stop()
    assert late < early + 100_000


def test_each_manual_end_gives_one_turn_even_without_speech():
    turns = ManualTurns()
    (empty,), (spoken,) = run(turns, []), run(turns, [WORD, silence(2), WORD, silence(1)])
    assert empty.speech.voiced_frames == 0
    assert (spoken.start_s, spoken.end_s) == pytest.approx((0, 2.6), abs=0.03)


def test_a_long_manual_turn_averages_its_pieces_by_their_voice():
    (turn,) = run(ManualTurns(), [vowel(100, 15), silence(15), vowel(200, 5)])
    assert (turn.start_s, turn.end_s) == pytest.approx((0, 35), abs=0.03)
    register = turn.speech.features[FEATURE_NAMES.index("pitch.register.mean")]
    assert register == pytest.approx(12 * 5 / 20, abs=0.1)
