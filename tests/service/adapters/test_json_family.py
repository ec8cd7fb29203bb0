"""The messages have the shapes that each vendor documents, with made-up values."""

import numpy as np
import pytest

from angerline.demo.sample_call import escalating_call
from angerline.features.audio.codecs import encode
from angerline.service.adapters.base import Gap, ProtocolError, Start, Stop
from angerline.service.adapters.timeline import REORDER_PACKETS
from angerline.stream_options import StreamOptions
from tests.service.adapters.wire import adapter_for, audio_in, feed, media

SHOP = {"shop": "north"}


def start(**body):
    return {"event": "start", "start": body}


def started(platform="twilio", **body):
    adapter = adapter_for(platform)
    feed(adapter, start(callSid="c", call_control_id="c", callId="c", call_sid="c", **body))
    return adapter


def sound(chunk):
    return bytes([chunk % 256]) * 160


def packet(chunk, timestamp=None):
    timestamp = 20 * chunk if timestamp is None else timestamp
    return media(sound(chunk), track="inbound", chunk=str(chunk), timestamp=str(timestamp))


@pytest.mark.parametrize(
    ("platform", "message", "encoding", "rate"),
    [
        (
            "twilio",
            start(
                callSid="c",
                tracks=["inbound"],
                mediaFormat={"encoding": "audio/x-mulaw", "sampleRate": 8000, "channels": 1},
                customParameters=SHOP,
            ),
            "mulaw",
            8000,
        ),
        (
            "signalwire",
            start(
                callSid="c",
                mediaFormat={"encoding": "audio/x-L16", "sampleRate": 24000},
                customParameters=SHOP,
            ),
            "s16le",
            24000,
        ),
        (
            "telnyx",
            start(
                call_control_id="c",
                to="+15550123",
                media_format={"encoding": "PCMA", "sample_rate": 8000},
                custom_parameters=SHOP,
            ),
            "alaw",
            8000,
        ),
        (
            "plivo",
            start(callId="c", mediaFormat={"encoding": "audio/x-l16;rate=16000"})
            | {"extra_headers": "shop=north"},
            "s16le",
            16000,
        ),
        (
            "exotel",
            start(
                call_sid="c",
                media_format={"encoding": "audio/x-raw", "sample_rate": "16000"},
                custom_parameters=SHOP,
            ),
            "s16le",
            16000,
        ),
    ],
)
def test_start_gives_the_call_its_codec_and_parameters(platform, message, encoding, rate):
    items = feed(adapter_for(platform), {"event": "connected"}, message)
    assert items == [Start("c", StreamOptions(encoding=encoding, rate=rate), SHOP)]


@pytest.mark.parametrize(
    "headers",
    [
        "{X-PH-a: 1, X-PH-b: 2}",
        "{a: 1, b: 2}",
        "a=1;b=2",
        "a=1, b=2",
        '{"a":1,"b":"2"}',
        {"a": 1, "b": 2},
    ],
)
def test_each_spelling_of_plivos_extra_headers(headers):
    (item,) = feed(adapter_for("plivo"), start(callId="c") | {"extra_headers": headers})
    assert item.parameters == {"a": "1", "b": "2"}


def test_a_value_in_plivos_extra_headers_may_hold_commas_and_colons():
    headers = "{X-PH-tags: a,b, X-PH-opens: 9:30}"
    (item,) = feed(adapter_for("plivo"), start(callId="c") | {"extra_headers": headers})
    assert item.parameters == {"tags": "a,b", "opens": "9:30"}


@pytest.mark.parametrize("odd", ["{", "{}", '{"a"', "text", "[1]", 5, ["a=1"], None])
def test_parameters_that_cannot_be_read_do_not_cost_the_call(odd):
    message = start(callId="c", customParameters=odd) | {"extra_headers": odd}
    assert feed(adapter_for("plivo"), message) == [Start("c", StreamOptions())]


@pytest.mark.parametrize("codec", ["base64", "raw/slin"])
def test_exotels_live_names_for_16_bit_audio(codec):
    media_format = {"encoding": codec, "sample_rate": "8000", "bit_rate": "128kbps"}
    items = feed(adapter_for("exotel"), start(call_sid="c", media_format=media_format))
    assert items == [Start("c", StreamOptions(encoding="s16le"))]


@pytest.mark.parametrize(
    ("messages", "cause"),
    [
        ([start(callSid="c", mediaFormat={"encoding": "OPUS"})], "encoding 'OPUS'"),
        ([start(callSid="c", mediaFormat={"channels": 2})], "caller alone"),
        ([start(callSid="c", tracks=["outbound"])], "lack the caller's"),
        ([start(callSid="c", tracks=["mixed"])], "lack the caller's"),
        ([start(callSid="c", tracks=["inbound", "outbound"]), media(b"a")], "track None"),
        ([start(call_sid="c")], "no callSid"),
        ([start(callSid="c"), start(callSid="d")], "start came twice"),
        ([packet(1)], "before start"),
        ([start(callSid="c"), {"event": "media", "media": {"payload": "a?b"}}], "base64"),
        ([start(callSid="c"), packet(1, "nan")], "out of range"),
        ([start(callSid="c"), packet(1, "soon")], "numbers for chunk and timestamp"),
        ([start(callSid="c"), '{"event":"media","x":' + "[" * 100_000], "not valid JSON"),
        ([start(callSid="c"), media(b"RIFF\0\0\0\0WAVE")], "WAV header"),
        ([b"\xff" * 160], "not binary"),
        ([{"type": "open"}], "no event"),
    ],
)
def test_refusals_name_their_cause(messages, cause):
    with pytest.raises(ProtocolError, match=cause):
        feed(adapter_for("twilio"), *messages)


def test_only_the_callers_track_is_kept():
    prompt = media(b"prompt", track="outbound", chunk="1", timestamp="20")
    others = [{"event": "dtmf"}, {"event": "mark"}, {"event": "new"}]
    adapter = started(tracks=["inbound", "outbound"])
    items = feed(adapter, prompt, packet(1), *others, prompt, packet(2), {"event": "stop"})
    assert items == [sound(1), sound(2), Stop()]


def test_a_counter_shared_by_both_tracks_loses_nothing():
    items = feed(started("telnyx"), *(packet(2 * n, 20 * n) for n in range(40)), {"event": "stop"})
    assert items == [*(sound(2 * n) for n in range(40)), Stop()]


@pytest.mark.parametrize("seed", range(20))
def test_reordered_and_doubled_chunks_come_out_once_and_in_order(seed):
    random = np.random.default_rng(seed)
    chunks = np.concatenate([np.arange(1, 101), random.integers(1, 101, 10)])
    arrival = chunks[np.argsort(chunks + random.uniform(0, REORDER_PACKETS, len(chunks)))]
    items = feed(started("telnyx"), *map(packet, arrival.tolist()))
    assert items == [sound(chunk) for chunk in range(1, 101)]


def test_a_missing_chunk_holds_back_only_a_few():
    adapter = started("telnyx")
    assert feed(adapter, packet(1), packet(3), packet(4)) == [sound(1)]
    assert list(adapter.flush()) == [sound(3), sound(4)]
    later = range(6, 7 + REORDER_PACKETS)
    assert feed(adapter, *map(packet, later)) == list(map(sound, later))


def test_a_counter_that_begins_again_loses_nothing():
    chunks = [*range(1, 101), 1, 2]
    items = feed(started(), *(packet(chunk, 20 * n) for n, chunk in enumerate(chunks)))
    assert items == list(map(sound, chunks))


@pytest.mark.parametrize("origin", [0, 7, 1_767_261_600_000])
def test_a_jump_in_timestamps_is_a_gap_but_jitter_is_not(origin):
    times = [0, 35, 38, 61, 3080, 3100, 3120]
    items = feed(started(), *(packet(n, origin + ms) for n, ms in enumerate(times, 1)))
    assert items == [*map(sound, (1, 2, 3, 4)), Gap(3.0), *map(sound, (5, 6, 7))]


def test_telnyx_timestamps_count_only_if_they_prove_to_be_milliseconds():
    in_ticks = feed(started("telnyx"), *(packet(n, 160 * n) for n in range(1, 6)))
    assert in_ticks == list(map(sound, range(1, 6)))
    after_a_gap = (packet(n, 1000 + 20 * n) for n in (3, 4, 5))
    assert Gap(1.0) in feed(started("telnyx"), packet(1), packet(2), *after_a_gap)


@pytest.mark.parametrize(
    ("sent", "parameters", "warned"),
    [("s16le", {}, False), ("s16be", {}, True), ("s16be", {"encoding": "s16be"}, False)],
)
def test_the_wrong_byte_order_gets_a_warning(sent, parameters, warned, caplog):
    adapter = started("telnyx", media_format={"encoding": "L16"}, custom_parameters=parameters)
    audio = encode(escalating_call(), sent)
    items = feed(adapter, *(media(audio[n : n + 333]) for n in range(0, len(audio), 333)))
    assert audio_in(items) == audio
    assert caplog.text.count("encoding=s16be") == warned


def test_a_platforms_errors_are_logged_once(caplog):
    feed(started("telnyx"), *[{"event": "error", "payload": {"code": 100003}}] * 5)
    assert caplog.text.count("100003") == 1
