import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from angerline.demo.sample_call import escalating_call
from angerline.features.audio.codecs import decode, encode
from angerline.siprec.rtp import Playout
from tests.siprec.peer import packet, packets

AUDIO = random.Random(0).randbytes(160 * 60)
SILENCE = encode(np.zeros(1, np.float32), "mulaw")


def played(datagrams):
    """One arrives each 20 ms, and None is a moment when none does."""
    playout, audio = Playout("mulaw", 0), b""
    playout.encodings = {0: "mulaw", 8: "alaw"}
    for at in range(0, len(datagrams), 3):
        audio += playout.take(filter(None, datagrams[at : at + 3]), (at + 3) * 0.02)
    return audio + playout.take((), len(datagrams) * 0.02, last=True)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.integers(0, 70), st.integers(0, 12000), st.integers())
def test_reordering_repeats_and_wrapping_counters_change_nothing(number, timestamp, seed):
    shuffler = random.Random(seed)
    sent = packets(AUDIO, number=2**16 - number, timestamp=2**32 - timestamp)
    twice = [(at, one) for at, one in enumerate(sent) if at > 5 and shuffler.random() < 0.1]
    arrived = sorted([*enumerate(sent), *twice], key=lambda pair: pair[0] + shuffler.uniform(0, 3))
    assert played([one for _, one in arrived]) == AUDIO


def test_a_lost_packet_is_patched_with_the_one_before():
    sent = packets(AUDIO)
    sent[20] = None
    assert played(sent) == AUDIO[:3200] + AUDIO[3040:3200][::-1] + AUDIO[3360:]


def test_a_packet_that_is_too_late_is_not_played_out_of_turn():
    sent = packets(AUDIO)
    late, sent[20] = sent[20], None
    assert played([*sent[:45], late, *sent[45:]]) == played(sent)


def test_a_long_loss_amid_loud_sound_is_silence_of_the_same_length():
    sent = packets(AUDIO)
    sent[20:40] = [None] * 20
    assert played(sent) == AUDIO[:3200] + SILENCE * 3200 + AUDIO[6400:]


@pytest.mark.parametrize(
    "change",
    [
        {"source": 2, "number": 7, "timestamp": 99},
        {"number": 40000, "timestamp": 2**31},
        {"number": 1060, "timestamp": 10**7},
        {"number": 1060, "timestamp": 0},
        {"number": 900, "timestamp": 0},
    ],
)
def test_a_new_source_or_restarted_counter_follows_on(change):
    assert played(packets(AUDIO, number=1000) + packets(AUDIO, **change)) == AUDIO * 2


def test_a_second_source_beside_the_first_is_not_played():
    ours, stray = packets(AUDIO), packets(bytes(len(AUDIO)), source=2)
    mingled = [one for pair in zip(ours[5:], stray, strict=False) for one in pair]
    assert played(ours[:5] + mingled) == AUDIO


@pytest.mark.parametrize("announcement", [[packet(b"\x40", 13, 60, 9600)], []])
def test_suppressed_silence_keeps_the_clock_and_is_passed_on_as_it_goes(announcement):
    before = [*packets(AUDIO), *announcement, *[None] * (150 - len(announcement))]
    after = packets(AUDIO, number=60 + len(announcement), timestamp=9600 + 24000)
    assert played(before + after) == AUDIO + SILENCE * 24000 + AUDIO
    assert len(played(before)) > len(AUDIO) + 22000


def test_dtmf_events_are_not_audio():
    key = [packet(b"\x05\x0a\x03\x20", 101, 60 + at, 9600) for at in range(10)]
    after = packets(AUDIO, number=70, timestamp=9600 + 1600)
    assert played(packets(AUDIO) + key + after) == AUDIO + SILENCE * 1600 + AUDIO


def test_a_change_of_codec_is_translated():
    heard = decode(played(packets(AUDIO, kind=8)), "mulaw")
    assert np.allclose(heard, decode(AUDIO, "alaw"), rtol=0.04, atol=3e-4)


def test_padding_extensions_and_contributing_sources_are_stripped():
    sent = packets(AUDIO)
    wrapped = b"csrc" + b"\xbe\xde\x00\x01" + b"more" + AUDIO[1600:1760] + b"\0\0\x03"
    sent[10] = packet(wrapped, 0, 10, 1600, flags=0x80 | 0x20 | 0x10 | 1)
    assert played(sent) == AUDIO


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.binary(max_size=60), st.integers(0, 255), st.integers(4, 59))
def test_junk_among_the_packets_changes_nothing(junk, flags, at):
    sent = packets(AUDIO)
    assert played([*sent[:at], junk, packet(junk, source=9, flags=flags), *sent[at:]]) == AUDIO


def test_timestamps_cannot_make_more_silence_than_time_allows():
    playout = Playout("mulaw", 0)
    playout.encodings = {0: "mulaw"}
    assert len(playout.take([packet(b"x", 0, at, at * 8000) for at in range(200)], 0.06)) < 20000


@pytest.mark.parametrize("lost", [10, 75])
def test_a_long_loss_on_a_noisy_line_does_not_turn_its_noise_into_sound(detector, lost):
    samples = np.r_[np.zeros(24000), escalating_call()[: 160 * 265]]
    noisy = samples + np.random.default_rng(0).normal(0, 0.005, len(samples))
    sent = packets(encode(noisy, "mulaw"))

    def borders(datagrams):
        events = detector.score(decode(played(datagrams), "mulaw"))
        return [(one.start_s, one.end_s) for one in events if one.type.startswith("turn.")]

    expected = borders(sent)
    sent[150 - lost : 150] = [None] * lost
    assert np.allclose(borders(sent), expected, atol=0.05)
