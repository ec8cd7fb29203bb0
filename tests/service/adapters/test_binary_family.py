"""The messages have the shapes that each vendor documents, with made-up values."""

import json

import numpy as np
import pytest

from angerline.events import CallEscalated
from angerline.service.adapters.base import ProtocolError, Start, Stop
from angerline.service.adapters.binary_family import GREETING_WAIT_BYTES
from angerline.stream_options import StreamOptions
from tests.service.adapters.wire import adapter_for, audio_in, feed

SHOP = {"shop": "north"}
VONAGE = {"event": "websocket:connected", "content-type": "audio/l16;rate=16000"}
JAMBONZ = {"sampleRate": 24000, "mixType": "mono", "callSid": "c", "accountSid": "a"}
ASTERISK = {"event": "MEDIA_START", "channel_id": "c", "channel": "WebSocket/x", "ptime": 20}


@pytest.mark.parametrize(
    ("platform", "query", "greeting", "encoding", "rate"),
    [
        ("vonage", {}, VONAGE | SHOP | {"call": "c"}, "s16le", 16000),
        ("jambonz", {}, JAMBONZ | SHOP | {"from": "+15550123", "callId": "sip"}, "s16le", 24000),
        ("freeswitch", {}, SHOP | {"uuid": "c", "rate": 16000}, "s16le", 16000),
        ("freeswitch", SHOP | {"call": "c", "rate": "16000"}, "any text", "s16le", 16000),
        ("asterisk", {}, ASTERISK | {"format": "alaw", "channel_variables": SHOP}, "alaw", 8000),
        ("asterisk", SHOP, ASTERISK | {"format": "slin44"}, "s16le", 44100),
        ("asterisk", SHOP | {"call": "c"}, "MEDIA_START channel_id:1.7 format:slin", "s16le", 8000),
        ("asterisk", SHOP, "MEDIA_START connection_id:c format:slin16", "s16le", 16000),
    ],
)
def test_the_greeting_describes_the_call(platform, query, greeting, encoding, rate):
    items = feed(adapter_for(platform, **query), greeting, b"abc", {"event": "dtmf"}, b"d")
    assert items == [Start("c", StreamOptions(encoding=encoding, rate=rate), SHOP), b"abc", b"d"]


def test_freeswitch_needs_no_metadata_and_unnamed_calls_get_ids_of_their_own():
    packets = [b"ab" * 160] * 60
    first, second = (feed(adapter_for("freeswitch"), *packets) for _ in range(2))
    assert audio_in(first) == b"".join(packets)
    assert first[0].call_id != second[0].call_id


def test_freeswitchs_metadata_may_follow_its_first_audio():
    greeting = SHOP | {"call_id": "c", "rate": 16000, "mix": "stereo"}
    items = feed(adapter_for("freeswitch"), b"ab..", b"cd..", greeting, b"ef..")
    assert items == [Start("c", StreamOptions(encoding="s16le", rate=16000), SHOP), b"abcd", b"ef"]


def test_audio_that_waits_for_metadata_is_not_lost_when_the_stream_stops():
    adapter = adapter_for("freeswitch", call="c")
    assert feed(adapter, b"ab") == []
    assert list(adapter.flush()) == [Start("c", StreamOptions(encoding="s16le")), b"ab"]


def test_refused_metadata_takes_its_audio_with_it():
    adapter = adapter_for("freeswitch")
    with pytest.raises(ProtocolError, match="not the caller alone"):
        feed(adapter, b"ab", {"mix": "mixed"})
    assert not adapter.flush()


def test_later_text_matters_only_if_the_audio_has_been_misread():
    adapter = adapter_for("freeswitch")
    feed(adapter, bytes(GREETING_WAIT_BYTES), b"ab")
    assert feed(adapter, "{not JSON", {"note": "x"}, {"rate": 8000}, b"cd") == [b"cd"]
    with pytest.raises(ProtocolError, match="described too late"):
        feed(adapter, {"rate": 16000})


@pytest.mark.parametrize("platform", ["freeswitch", "jambonz"])
def test_mod_audio_forks_empty_frame_ends_the_call(platform):
    assert feed(adapter_for(platform), JAMBONZ, b"ab", b"")[1:] == [b"ab", Stop()]


def test_jambonzs_own_addresses_are_not_published():
    own = {"fsSipAddress": "a:5070", "fsPublicIp": "b", "apiBaseUrl": "http://c/v1", "to": "d"}
    (start,) = feed(adapter_for("jambonz"), JAMBONZ | own | SHOP)
    assert start.parameters == SHOP


@pytest.mark.parametrize(
    ("platform", "greeting", "rate"),
    [("vonage", VONAGE, 16000), ("jambonz", JAMBONZ, 24000), ("asterisk", ASTERISK, 8000)],
)
def test_custom_parameters_are_not_taken_to_describe_the_audio(platform, greeting, rate):
    custom = {"rate": "gold", "mix": "retail", "channels": "voice", "encoding": "utf-8"}
    (start,) = feed(adapter_for(platform), custom | greeting | {"format": "slin"})
    assert start.options == StreamOptions(encoding="s16le", rate=rate)


@pytest.mark.parametrize("packet_bytes", [1, 3, 640])
def test_stereo_gives_the_first_channel_however_it_is_cut(packet_bytes):
    caller = np.arange(1000, dtype="<i2")
    both = np.column_stack([caller, -caller]).tobytes()
    packets = (both[n : n + packet_bytes] for n in range(0, len(both), packet_bytes))
    items = feed(adapter_for("jambonz"), JAMBONZ | {"mixType": "stereo"}, *packets)
    assert audio_in(items) == caller.tobytes()


@pytest.mark.parametrize(
    ("platform", "query", "message", "cause"),
    [
        ("jambonz", {}, JAMBONZ | {"mixType": "mixed"}, "'mixed' is not the caller alone"),
        ("freeswitch", {"mix": "mixed"}, "", "'mixed' is not the caller alone"),
        ("freeswitch", {}, '{"rate":16000', "not valid JSON"),
        ("jambonz", {}, JAMBONZ | {"sampleRate": 64000}, "rate 64000"),
        ("asterisk", {}, ASTERISK | {"format": "g729"}, "encoding 'g729'"),
        ("asterisk", {}, ASTERISK, "no format"),
        ("vonage", {}, b"ab", "audio came before"),
    ],
)
def test_refusals_name_their_cause(platform, query, message, cause):
    with pytest.raises(ProtocolError, match=cause):
        feed(adapter_for(platform, **query), message)


def test_only_freeswitch_is_sent_events():
    event = CallEscalated(call_id="c", turn=3, level=0.7)
    message = json.loads(adapter_for("freeswitch").announce(event))
    assert message == {"type": "json", "data": json.loads(event.to_json())}
    assert not any(adapter_for(name).announce(event) for name in ("vonage", "jambonz", "asterisk"))
