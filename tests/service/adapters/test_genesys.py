import json

import pytest

from angerline.service.adapters.base import Gap, Hold, ProtocolError, Reply, Start, Stop
from angerline.stream_options import StreamOptions
from tests.service.adapters.wire import adapter_for, audio_in, feed, replies_in

PROBE = "00000000-0000-0000-0000-000000000000"


def offer(*channels, codec="PCMU"):
    return {"type": "audio", "format": codec, "channels": list(channels), "rate": 8000}


def message(seq, kind, **parameters):
    envelope = {"version": "2", "id": "s", "seq": seq, "serverseq": 0, "position": "PT0S"}
    return envelope | {"type": kind, "parameters": parameters}


def opening(*offers, conversation="c", **more):
    offers = offers or [offer("external", "internal"), offer("external")]
    return message(1, "open", organizationId="o", conversationId=conversation, media=offers, **more)


@pytest.fixture
def adapter():
    headers = {"audiohook-session-id": "s", "audiohook-organization-id": "o"}
    return adapter_for("genesys", headers=headers)


def test_a_whole_session(adapter):
    items = feed(
        adapter,
        opening(customConfig={"shop": "north"}, participant={"ani": "+15550123"}),
        b"one",
        message(2, "ping"),
        message(3, "paused"),
        b"a card number",
        message(4, "paused"),
        message(5, "ping"),
        message(6, "resumed", start="PT1S", discarded="PT1M1.25S"),
        message(7, "discarded", start="PT70S", discarded="PT0.2S"),
        message(8, "update", language="de-de"),
        b"two",
        message(9, "close", reason="end"),
        b"late",
    )
    assert [item for item in items if not isinstance(item, Reply)] == [
        Start("c", StreamOptions(), {"shop": "north"}),
        b"one",
        *(Hold(True), Hold(True), Hold(False), Gap(61.25), Gap(0.2)),
        b"two",
        Stop(close=False),
    ]
    replies = replies_in(items)
    assert [(reply["type"], reply["seq"], reply["clientseq"]) for reply in replies] == [
        *(("opened", 1, 1), ("pong", 2, 2), ("pong", 3, 5), ("closed", 4, 9))
    ]
    assert replies[0]["parameters"]["media"] == [offer("external")]
    assert all(r["id"] == "s" and r["version"] == "2" and "parameters" in r for r in replies)


def test_the_participants_id_and_the_language_are_passed_on(adapter):
    participant = {"id": "883efee8-3d6c-4537-b500-6d7ca4b92fa0", "ani": "+1555", "aniName": "A"}
    _, start = feed(adapter, opening(participant=participant, language="en-us", customConfig="?"))
    assert start.parameters == {"participant_id": participant["id"], "language": "en-us"}


@pytest.mark.parametrize(
    ("duration", "seconds"),
    [("PT.5S", 0.5), ("PT5.S", 5), ("PT0.30000000000000004S", 0.3), ("PT.25H1.5M", 990)],
)
def test_each_spelling_of_a_duration(adapter, duration, seconds):
    items = feed(adapter, opening(), message(2, "discarded", discarded=duration))
    assert items[-1] == Gap(pytest.approx(seconds))


def test_a_close_in_order_to_reconnect_is_no_hang_up(adapter):
    items = feed(adapter, opening(), message(2, "close", reason="reconnect"))
    assert Stop("disconnected", close=False) in items


def test_a_probe_is_answered_but_is_no_call(adapter):
    items = feed(adapter, opening(conversation=PROBE), b"ab", message(2, "close", reason="end"))
    assert [reply["type"] for reply in replies_in(items)] == ["opened", "closed"]
    assert not any(isinstance(item, Start | bytes) for item in items)


@pytest.mark.parametrize(
    ("offered", "caller"),
    [
        (offer("external", "internal"), b"aceg"),
        (offer("internal", "external"), b"bdfh"),
        (offer("internal", "external", codec="L16"), b"cdgh"),
    ],
)
def test_the_caller_is_picked_from_two_channels(adapter, offered, caller):
    assert audio_in(feed(adapter, opening(offered), b"abc", b"", b"defgh")) == caller


@pytest.mark.parametrize(
    ("messages", "cause"),
    [
        ([opening(offer("internal"))], "external channel"),
        ([opening(offer("external", codec="OPUS"))], "PCMU or L16"),
        ([opening() | {"id": "other"}], "not this session's"),
        ([opening() | {"version": "1"}], "version '1'"),
        ([message(1, "open", organizationId="other")], "organizationId differs"),
        ([opening(), message(3, "ping")], "seq is 3, but 2 was next"),
        ([opening(), message(2, "ping") | {"serverseq": 2}], "serverseq is 2"),
        ([opening(), opening() | {"seq": 2}], "open came while streaming"),
        ([opening(), message(2, "discarded", discarded="-1")], "not like PT"),
        ([message(1, "paused")], "paused came before open"),
        ([b"ab"], "audio came before open"),
    ],
)
def test_refusals_name_their_cause(adapter, messages, cause):
    with pytest.raises(ProtocolError, match=cause):
        feed(adapter, *messages)


def test_after_our_disconnect_close_is_still_answered(adapter):
    feed(adapter, opening())
    farewell = json.loads(adapter.farewell("a cause", error=True))
    assert (farewell["type"], farewell["seq"]) == ("disconnect", 2)
    assert farewell["parameters"] == {"reason": "error", "info": "a cause"}
    items = feed(adapter, b"ab", message(7, "close", reason="disconnect"))
    assert [(reply["type"], reply["seq"]) for reply in replies_in(items)] == [("closed", 3)]
    assert not audio_in(items)
