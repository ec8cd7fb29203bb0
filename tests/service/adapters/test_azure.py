"""The messages have the shapes in Azure's audio streaming guide, with made-up values."""

import base64
from datetime import UTC, datetime, timedelta

import pytest

from angerline.service.adapters.base import Gap, ProtocolError, Start
from angerline.stream_options import StreamOptions
from tests.service.adapters.wire import adapter_for, audio_in, feed

CALLER, OTHER_PHONE, AGENT = "4:+15550123", "4:+15550199", "8:acs:3d20e1de_0000000b"
VOICE, OTHER_VOICE, SILENCE = b"c" * 640, b"o" * 640, bytes(640)


def metadata(**fields):
    usual = {"subscriptionId": "s", "encoding": "PCM", "sampleRate": 16000, "channels": 1}
    return {"kind": "AudioMetadata", "audioMetadata": usual | fields}


def packet(ms, participant=CALLER, audio=VOICE, **fields):
    time = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(milliseconds=ms)
    body = {
        "timestamp": f"{time:%Y-%m-%dT%H:%M:%S.%f}0Z",
        "data": base64.b64encode(audio).decode(),
        "silent": audio == SILENCE,
    } | ({"participantRawID": participant} if participant else {})
    return {"kind": "AudioData", "audioData": body | fields}


def heard(*messages, **query):
    return feed(adapter_for("azure", "c", **query), metadata(), *messages)[1:]


@pytest.mark.parametrize("rate", [16000, 24000])
def test_the_metadata_and_the_url_describe_the_call(rate):
    adapter = adapter_for("azure", "c", shop="north", participant=AGENT)
    options = StreamOptions(encoding="s16le", rate=rate)
    assert feed(adapter, metadata(sampleRate=rate)) == [Start("c", options, {"shop": "north"})]


@pytest.mark.parametrize(
    ("query", "caller"),
    [({"participant": AGENT}, AGENT), ({"participant": "4: 15550123"}, CALLER)],
)
def test_only_the_named_participant_is_heard(query, caller):
    messages = [
        packet(20 * n, who, VOICE if who == caller else OTHER_VOICE)
        for n in range(5)
        for who in (OTHER_PHONE, AGENT, CALLER)
    ]
    assert audio_in(heard(*messages, **query)) == SILENCE + VOICE * 5


def test_otherwise_the_caller_is_the_first_on_a_telephone():
    items = heard(
        *(packet(20 * n, AGENT, OTHER_VOICE) for n in range(3)),
        packet(60),
        packet(60, OTHER_PHONE, OTHER_VOICE),
        {"kind": "DtmfData", "dtmfData": {"data": "3"}},
        packet(80),
    )
    assert items == [SILENCE] * 3 + [VOICE] * 2


def test_the_time_in_which_the_caller_is_not_sent_is_a_gap():
    nobody = (packet(ms, None, SILENCE) for ms in range(40, 3040, 20))
    items = heard(packet(0), packet(20), *nobody, *map(packet, (3040, 3060, 3080)))
    assert items == [VOICE, VOICE, Gap(pytest.approx(3.0)), VOICE, VOICE, VOICE]


def test_a_bad_timestamp_costs_nothing():
    messages = packet(0), packet(20, timestamp="soon"), packet(10**8), packet(60)
    assert heard(*messages) == [VOICE] * 4


def test_a_caller_who_is_never_heard_gets_one_warning(caplog):
    items = heard(*(packet(20 * n, AGENT, OTHER_VOICE) for n in range(1600)))
    assert not any(audio_in(items))
    assert caplog.text.count("participant=ID") == 1


@pytest.mark.parametrize(
    ("messages", "cause"),
    [
        ([metadata(), packet(0, None)], "stream unmixed"),
        ([metadata(channels=2)], "caller alone"),
        ([metadata(encoding="OPUS")], "encoding 'OPUS'"),
        ([metadata(), packet(0, data="a?b")], "base64"),
        ([packet(0)], "before AudioMetadata"),
        ([{"event": "start"}], "no kind"),
    ],
)
def test_refusals_name_their_cause(messages, cause):
    with pytest.raises(ProtocolError, match=cause):
        feed(adapter_for("azure", "c"), *messages)
