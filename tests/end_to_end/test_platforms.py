"""Every protocol, against a real service."""

import asyncio
import base64
import json
from contextlib import suppress
from random import Random
from uuid import uuid4

import httpx
import pytest
import soxr
from websockets import ConnectionClosed

from angerline.client import Client, ServiceError
from angerline.client.connection import bearer, open_socket, socket_url
from angerline.client.platforms import PLATFORMS, Genesys
from angerline.client.platforms.json_family import Telnyx, Twilio
from angerline.features.audio.codecs import SAMPLE_RATE, decode, encode
from load_tests.servers import running_server
from tests.end_to_end import wire
from tests.end_to_end.calls import (
    KEY,
    SECRET,
    STREAM_KEY,
    line_audio,
    play,
    real_escalation,
    verdicts,
)
from tests.service.adapters.damage import damaged
from tests.support import eventually, require


@pytest.fixture(scope="module")
def expected(deployment):
    events = verdicts(asyncio.run(play(deployment, "native", line_audio())))
    assert sum(event["type"] == "turn.scored" for event in events) == 6
    return events


def packets(platform, seconds=None):
    audio = encode(line_audio()[: seconds and round(seconds * SAMPLE_RATE)], platform.encoding)
    size = platform.packet_bytes
    return [platform.media(audio[n : n + size]) for n in range(0, len(audio), size)]


async def connect_as(server, platform):
    url = socket_url(server.url, platform.path(), platform.query())
    return await open_socket(url, platform.headers(url), platform.subprotocol, audio=True)


async def send_all(server, platform, messages):
    if isinstance(platform, PLATFORMS["audiosocket"]):
        _, writer = await asyncio.open_connection("127.0.0.1", server.audiosocket_port)
        writer.writelines(messages)
        writer.close()
        return
    async with await connect_as(server, platform) as socket:
        with suppress(ConnectionClosed):
            for message in messages:
                await socket.send(message)


async def events_from(server, platform, messages):
    events = []
    async with (
        asyncio.timeout(20),
        Client(server.url, KEY).subscribe(call_id=platform.call_id) as feed,
    ):
        await send_all(server, platform, messages)
        async for event in feed:
            events.append(event)
            if event.type == "call.ended":
                break
    return events


@pytest.mark.parametrize("name", PLATFORMS)
async def test_the_same_audio_gives_the_same_turns_and_probabilities(deployment, expected, name):
    events = await play(deployment, name, line_audio())
    assert (events[0].type, events[0].platform) == ("call.started", name)
    assert verdicts(events) == expected


async def test_real_anger_escalates_alike_on_every_platform(deployment, corpora):
    audio = encode(real_escalation(corpora), "mulaw")
    samples = decode(audio, "mulaw")
    first, *others = await asyncio.gather(*(play(deployment, name, samples) for name in PLATFORMS))
    (escalation,) = (event for event in first if event.type == "call.escalated")
    assert escalation.turn > 3
    assert all(verdicts(events) == verdicts(first) for events in others)


@pytest.mark.parametrize("name", sorted(PLATFORMS.keys() - {"audiosocket"}))
async def test_a_wrong_key_is_refused(deployment, name):
    with pytest.raises(ServiceError, match="not one of this service's"):
        await play(deployment, name, line_audio(), key="not-the-key-at-all")


async def test_twilios_signature_stands_in_for_a_key(deployment):
    platform = Twilio(str(uuid4()), secret=SECRET)
    events = await events_from(deployment, platform, platform.greeting() + platform.goodbye())
    assert events[-1].reason == "hangup"
    with pytest.raises(ServiceError, match="X-Twilio-Signature does not match"):
        await connect_as(deployment, Twilio("c", secret="another-token"))


async def test_genesys_signs_its_handshake():
    with running_server(api_keys=KEY, genesys_client_secret=SECRET) as server:
        assert (await play(server, "genesys", line_audio(), secret=SECRET))[-1].reason == "hangup"
        with pytest.raises(ServiceError, match="does not match the client secret"):
            await play(server, "genesys", line_audio(), secret="b3RoZXI=")


async def test_a_key_that_only_streams_still_plays_the_call(deployment, caplog):
    call_id = str(uuid4())
    assert await play(deployment, "twilio", line_audio(), call_id=call_id, key=STREAM_KEY) == []
    assert "events will not be shown" in caplog.text
    async with httpx.AsyncClient(headers=bearer(KEY)) as web:
        state = (await web.get(f"{deployment.url}/v1/calls/{call_id}")).json()
    assert state["summary"]["turns_scored"] == 6


async def test_reordered_chunks_and_the_other_track_change_nothing(deployment, expected):
    platform, random = Telnyx(str(uuid4()), KEY), Random(1)
    greeting, caller = platform.greeting(), packets(platform)
    prompt = [message.replace("inbound", "outbound") for message in reversed(caller)]
    order = sorted(range(len(caller)), key=lambda n: n + random.uniform(0, 8))
    both = [message for n in order for message in (caller[n], prompt[n])]
    assert verdicts(await events_from(deployment, platform, greeting + both)) == expected


async def test_repeats_a_replay_and_a_bad_timestamp_change_nothing(deployment, expected):
    platform = Twilio(str(uuid4()), KEY)
    greeting, caller = platform.greeting(), packets(platform)
    caller[400] = caller[400].replace('"timestamp":"8000"', '"timestamp":"3608000"')
    assert "3608000" in caller[400]
    spoiled = [*caller[:100], caller[40], *caller[100:300], *caller[180:]]
    assert verdicts(await events_from(deployment, platform, greeting + spoiled)) == expected


def wideband_packets():
    audio = encode(soxr.resample(line_audio(), SAMPLE_RATE, 16000), "s16le")
    return [audio[n : n + 640] for n in range(0, len(audio), 640)]


def turn_ends(events):
    return [event["end_s"] for event in events if event["type"] == "turn.scored"]


async def test_freeswitch_with_late_metadata_and_a_graceful_shutdown(deployment, expected):
    platform, (first, *rest) = PLATFORMS["freeswitch"](str(uuid4()), KEY), wideband_packets()
    metadata = json.dumps({"call_id": platform.call_id, "rate": 16000})
    async with await connect_as(deployment, platform) as socket:
        for message in (first, metadata, *rest, b""):
            await socket.send(message)
        events = [message["data"] for message in await wire.read(socket)]
    assert (events[0]["call_id"], events[-1]["reason"]) == (platform.call_id, "hangup")
    assert turn_ends(events) == pytest.approx(turn_ends(expected), abs=0.05)


async def test_azure_at_its_own_rate_with_an_agent_who_talks_throughout(deployment, expected):
    platform, audio = PLATFORMS["azure"](str(uuid4()), KEY), wideband_packets()
    messages = [platform.greeting()[0].replace('"sampleRate":8000', '"sampleRate":16000')]
    for n, voices in enumerate(zip(audio, reversed(audio), strict=True)):
        for who, voice in zip(("4:+15550100", "8:acs:agent"), voices, strict=True):
            packet = {
                "timestamp": f"2026-01-01T10:00:{n / 50:06.3f}Z",
                "participantRawID": who,
                "data": base64.b64encode(voice).decode(),
            }
            messages.append(json.dumps({"kind": "AudioData", "audioData": packet}))
    events = verdicts(await events_from(deployment, platform, messages))
    assert turn_ends(events) == pytest.approx(turn_ends(expected), abs=0.05)


@pytest.mark.parametrize(
    ("name", "capture", "parameters"),
    [
        ("plivo", "plivo_start.json", {"queue": "billing"}),
        ("exotel", "exotel_start.json", {}),
        ("jambonz", "jambonz_hello.json", {"queue": "billing"}),
    ],
)
async def test_what_live_accounts_send(deployment, expected, corpora, name, capture, parameters):
    path = corpora.parent / "cases" / capture
    require(path.exists(), "needs the captures, in a folder `cases` beside the corpora")
    greeting = path.read_text()
    fields = json.loads(greeting)
    ids = fields.get("start", fields)
    platform = PLATFORMS[name](ids.get("callSid") or ids.get("call_sid") or ids["callId"], KEY)
    events = await events_from(deployment, platform, [greeting, *packets(platform)])
    assert events[0].parameters == parameters
    assert verdicts(events) == expected


async def test_silence_that_is_not_sent_still_ends_turns_and_keeps_time(deployment, expected):
    platform = Twilio(str(uuid4()), KEY)
    greeting, caller = platform.greeting(), packets(platform)
    turns = [(turn["start_s"], turn["end_s"]) for turn in expected if turn["type"] == "turn.scored"]

    def is_sent(second):
        return second < 1 or any(start - 0.1 < second < end + 0.1 for start, end in turns)

    speech = [message for n, message in enumerate(caller) if is_sent(n / 50)]
    events = await events_from(deployment, platform, greeting + speech)
    starts = [event.start_s for event in events if event.type == "turn.scored"]
    assert starts == pytest.approx([start for start, _ in turns], abs=0.15)


@pytest.mark.parametrize("name", ["native", "twilio", "vonage", "genesys"])
async def test_a_second_stream_for_a_call_is_refused_and_the_first_goes_on(deployment, name):
    call_id = str(uuid4())
    async with Client(deployment.url, KEY).call(call_id) as first:
        events = aiter(first)
        await anext(events)
        with pytest.raises(ServiceError, match="already streaming"):
            await play(deployment, name, line_audio(), call_id=call_id)
        await first.end()
        (ended,) = [event async for event in events]
    assert (ended.reason, ended.summary.duration_s) == ("hangup", 0)


async def test_genesys_publishes_its_participant_and_language(deployment):
    started, *_ = await play(deployment, "genesys", line_audio()[:SAMPLE_RATE])
    assert started.parameters.keys() == {"participant_id", "language"}


async def test_a_bad_option_or_an_oversize_parameter_does_not_cost_the_call(server):
    custom = {"silence_ms": "soon", "notes": "x" * 20_000, "queue": "billing"}
    start = {"callSid": wire.new_id(), "customParameters": custom}
    messages = [json.dumps({"event": "start", "start": start}), json.dumps({"event": "stop"})]
    started, ended = await events_from(server, Twilio(start["callSid"]), messages)
    assert (started.parameters, ended.reason) == ({"queue": "billing"}, "hangup")


async def test_a_genesys_probe_makes_no_call(deployment):
    probe = Genesys("00000000-0000-0000-0000-000000000000", KEY)
    async with await connect_as(deployment, probe) as socket:
        answers = []
        for message in (*probe.greeting(), probe.message("ping"), *probe.goodbye()):
            await socket.send(message)
            answers.append(json.loads(await socket.recv())["type"])
    assert answers == ["opened", "pong", "closed"]
    async with httpx.AsyncClient(headers=bearer(KEY)) as web:
        assert (await web.get(f"{deployment.url}/v1/calls/{probe.call_id}")).status_code == 404


async def test_damaged_streams_leak_no_call_and_change_no_other(deployment, expected):
    async def spoil(name):
        for seed in range(15):
            platform = PLATFORMS[name](str(uuid4()), KEY)
            messages = [*platform.greeting(), *packets(platform, 1.4), *platform.goodbye()]
            await send_all(deployment, platform, damaged(messages, Random(seed)))

    spoiling = asyncio.gather(*map(spoil, PLATFORMS))
    while not spoiling.done():
        assert verdicts(await play(deployment, "twilio", line_audio())) == expected
    await spoiling

    await eventually(lambda: deployment.health()["active_calls"] == 0)
    async with httpx.AsyncClient(headers=bearer(KEY)) as web:
        assert (await web.get(f"{deployment.url}/v1/calls?status=active")).json()["calls"] == []
    assert "stream refused" in deployment.log()
    assert "Traceback" not in deployment.log()
    assert KEY not in deployment.log()


async def test_gaps_still_keep_time_after_a_streams_counters_begin_again(server):
    call_id, payload = wire.new_id(), base64.b64encode(b"\xff" * 160).decode()
    places = [(chunk, 20 * chunk) for chunk in range(1, 101)] + [(1, 20), (2, 1040)]
    async with wire.socket(server, f"/v1/events?call_id={call_id}") as subscriber:
        async with wire.socket(server, "/v1/twilio") as stream:
            await stream.send(json.dumps({"event": "start", "start": {"callSid": call_id}}))
            for chunk, timestamp in places:
                media = {"chunk": chunk, "timestamp": timestamp, "payload": payload}
                await stream.send(json.dumps({"event": "media", "media": media}))
        *_, ended = await wire.read(subscriber, until="call.ended")
    assert ended["summary"]["duration_s"] == pytest.approx(0.02 * len(places) + 1)


async def test_parameters_in_the_wrong_shape_are_left_out_without_being_logged(server):
    start = {"callSid": wire.new_id(), "customParameters": [{"phone": "+15550100"}]}
    messages = [json.dumps({"event": "start", "start": start}), json.dumps({"event": "stop"})]
    started, ended = await events_from(server, PLATFORMS["twilio"](start["callSid"]), messages)
    assert (started.parameters, ended.reason) == ({}, "hangup")
    assert "customParameters is not a JSON object" in server.log()
    assert "+15550100" not in server.log()
