"""The messages have the shapes that each vendor documents, with made-up values."""

import json

import numpy as np
import pytest

from angerline.events import CallEscalated
from angerline.service.adapters.base import ProtocolError, Start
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
    (first, audio), (second, _) = (feed(adapter_for("freeswitch"), b"ab") for _ in range(2))
    assert audio == b"ab"
    assert first.call_id != second.call_id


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
        ("freeswitch", {"mix": "mixed"}, b"ab", "'mixed' is not the caller alone"),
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
