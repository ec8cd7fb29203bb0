"""Streams of numbered packets, spoiled in the ways that senders and proxies spoil them."""

from random import Random

import pytest

from angerline.service.adapters.base import Gap
from angerline.service.adapters.messages import MAX_GAP_S
from angerline.service.adapters.timeline import OPENING_PACKETS, REORDER_PACKETS, Timeline

HOUR_MS = 3_600_000
SILENCE = b"\xff" * 160


def sound(number):
    return number.to_bytes(4) * 40


def stream(count, origin_ms=0, first_sound=1):
    return [(n + 1, origin_ms + 20 * n, sound(first_sound + n)) for n in range(count)]


def audio_of(packets):
    return [audio for _, _, audio in packets]


def played(packets, stalls=()):
    timeline, items = Timeline(8000, timestamps_in_ms=True), []
    for at, packet in enumerate(packets):
        items += timeline.add(*packet)
        if at in stalls:
            items += timeline.flush()
    return items + timeline.flush()


def with_timestamp(packet, off_ms):
    return packet[0], packet[1] + off_ms, packet[2]


@pytest.mark.parametrize("length", [200, OPENING_PACKETS + 400])
@pytest.mark.parametrize(("back", "count"), [(1, 1), (60, 1), (120, 120), (150, 150), (150, 2)])
def test_repeats_are_dropped_however_late_and_however_many(length, back, count):
    packets = stream(length)
    at = length - 50
    spoiled = packets[:at] + packets[at - back :][:count] + packets[at:]
    assert played(spoiled) == audio_of(packets)


@pytest.mark.parametrize("off_ms", [HOUR_MS, -HOUR_MS, 1e18, 5000, 300, -300])
@pytest.mark.parametrize("at", [(1,), (50,), (50, 51), (50, 52)])
def test_a_bad_timestamp_moves_nothing(off_ms, at):
    packets = stream(100)
    spoiled = [with_timestamp(p, off_ms) if n in at else p for n, p in enumerate(packets)]
    assert played(spoiled) == audio_of(packets)


@pytest.mark.parametrize("off_ms", [HOUR_MS, -HOUR_MS])
@pytest.mark.parametrize("at", [0, 50, 99], ids=["first", "before a stall", "last"])
def test_nor_does_a_wild_one_with_no_neighbour_to_contradict_it(off_ms, at):
    packets = stream(100)
    spoiled = [with_timestamp(p, off_ms) if n == at else p for n, p in enumerate(packets)]
    assert played(spoiled, stalls={50}) == audio_of(packets)


def test_a_true_gap_counts_up_to_the_limit():
    packets = stream(10)
    spoiled = packets[:5] + [with_timestamp(packet, 1e12) for packet in packets[5:]]
    assert played(spoiled) == [*audio_of(packets[:5]), Gap(MAX_GAP_S), *audio_of(packets[5:])]


def test_gaps_still_count_after_the_senders_clock_is_set_back():
    packets = stream(30)
    steps = [0] * 10 + [-HOUR_MS] * 10 + [1000 - HOUR_MS] * 10
    items = played(map(with_timestamp, packets, steps))
    assert items == [*audio_of(packets[:20]), Gap(1.0), *audio_of(packets[20:])]


def test_one_bad_number_costs_only_its_own_packet():
    packets = stream(100)
    spoiled = [*packets[:50], (10**9, *packets[50][1:]), *packets[51:]]
    assert played(spoiled, stalls={80}) == audio_of(packets[:50] + packets[51:])


@pytest.mark.parametrize("length", [30, OPENING_PACKETS + 100])
@pytest.mark.parametrize("clock", ["goes on", "begins again", "is absent"])
def test_a_new_count_is_no_replay(length, clock):
    origin_ms = 20 * length if clock == "goes on" else 0
    packets = stream(length) + stream(100, origin_ms, first_sound=5000)
    if clock == "is absent":
        packets = [(chunk, None, audio) for chunk, _, audio in packets]
    assert played(packets) == audio_of(packets)


def test_a_new_count_that_opens_with_the_same_silence_keeps_time():
    quiet = [(chunk, timestamp, SILENCE) for chunk, timestamp, _ in stream(50)]
    first, second = (quiet + stream(100, first_sound=n)[50:] for n in (0, 5000))
    assert played(first + second) == [*audio_of(first), Gap(1.0), *audio_of(second[50:])]


def test_a_stream_may_join_at_any_number():
    packets = stream(600)[500:]
    assert played(packets) == audio_of(packets)


@pytest.mark.parametrize("seed", range(200))
def test_any_mix_of_faults_gives_each_packet_once_and_only_the_true_gaps(seed):
    random = Random(seed)
    packets, expected, now_ms = [], [], random.choice([0, 7, 1_767_261_600_000])
    for chunk in range(1, random.choice([300, 300, OPENING_PACKETS + 300])):
        timestamp = now_ms + random.randrange(15) * (chunk > 1)
        if chunk % 10 == 0 and random.random() < 0.2:
            gap_ms = random.choice([200, 1500, 30_000])
            expected.append(Gap(pytest.approx(gap_ms / 1000, abs=0.03)))
            now_ms, timestamp = now_ms + gap_ms, timestamp + gap_ms
        elif chunk % 10 == 5 and random.random() < 0.2:
            timestamp += random.choice([-1, 1]) * random.choice([100, 1000, HOUR_MS])
        packets.append((chunk, timestamp, sound(chunk)))
        expected.append(sound(chunk))
        now_ms += 20

    lateness = random.choice([0, REORDER_PACKETS])
    arrivals = sorted(packets, key=lambda packet: packet[0] + random.uniform(0, lateness))
    for _ in range(random.randrange(6)):
        at = random.randrange(1, len(arrivals))
        first = random.choice([0, random.randrange(at)])
        arrivals[at:at] = arrivals[first:at][: random.choice([1, 2, 120, at])]
    assert played(arrivals) == expected
