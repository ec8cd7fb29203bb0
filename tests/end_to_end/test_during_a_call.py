"""Prompts, pauses and reconnects, as a platform and a dialogue manager see them."""

import asyncio
import json
from contextlib import ExitStack, asynccontextmanager
from uuid import uuid4

import pytest

from angerline.client import Client, ServiceError
from angerline.client.platforms import PLATFORMS
from angerline.features.audio.codecs import decode, encode
from load_tests.servers import free_port, running_server
from tests.end_to_end import wire
from tests.end_to_end.calls import KEY, STREAM_KEY, real_escalation
from tests.end_to_end.wire import END_CALL, END_TURN, open_turn, read, speech, types
from tests.support import running_redis

QUIET = b"\xff" * 8000


@pytest.fixture(scope="module")
def nodes():
    with running_redis() as redis, ExitStack() as stack:
        settings = {"redis_url": redis.url, "busy_calls": 0}  # packets wait in the kernel
        yield [stack.enter_context(running_server(**settings)) for _ in range(2)]


def turns(events):
    return [event for event in events if event["type"] == "turn.scored"]


@asynccontextmanager
async def on_platform(server, name):
    """The platform, its socket, a way to send it mu-law, and a subscriber to its call."""
    platform = PLATFORMS[name](str(uuid4()))
    query = "&".join(f"{name}={value}" for name, value in platform.query().items())
    headers = platform.headers(server.ws_url + platform.path())
    async with (
        wire.socket(server, f"/v1/events?call_id={platform.call_id}") as subscriber,
        wire.socket(server, f"{platform.path()}?{query}", additional_headers=headers) as socket,
    ):

        async def say(mulaw):
            audio, size = encode(decode(mulaw, "mulaw"), platform.encoding), platform.packet_bytes
            for start in range(0, len(audio), size):
                await socket.send(platform.media(audio[start : start + size]))

        for message in platform.greeting():
            await socket.send(message)
        await read(subscriber, until="call.started")
        yield platform, socket, say, subscriber


@pytest.mark.parametrize("asked", [0, 1], ids=["its own node", "another node"])
@pytest.mark.parametrize("name", ["native", "twilio", "jambonz", "genesys"])
async def test_a_prompt_and_a_pause_over_http_fall_between_the_right_packets(nodes, name, asked):
    manager = Client(nodes[asked].url)
    async with on_platform(nodes[0], name) as (platform, socket, say, subscriber):
        await manager.set_prompt(platform.call_id, "ask_card")
        await say(speech() + open_turn())
        await manager.pause(platform.call_id)
        await say(speech())
        assert (await manager.get_call(platform.call_id)).paused
        await manager.set_prompt(platform.call_id, "confirm")
        await manager.resume(platform.call_id)
        await say(open_turn())
        for message in platform.goodbye():
            await socket.send(message)
        await socket.close()
        events = await read(subscriber, until="call.ended")
    assert [turn["prompt"] for turn in turns(events)] == ["ask_card"] * 5 + ["confirm"]
    first, *_, last = turns(events)
    before_s = len(2 * speech() + open_turn()) / 8000
    assert last["start_s"] == pytest.approx(before_s + first["start_s"], abs=0.1)
    assert events[-1]["prompt"] == "confirm"


async def test_genesys_resuming_does_not_lift_a_pause_that_was_asked_for(server):
    async with on_platform(server, "genesys") as (genesys, socket, say, subscriber):
        await say(open_turn())
        await socket.send(genesys.message("paused"))
        await read(subscriber, until="turn.scored")
        await Client(server.url).pause(genesys.call_id)
        await socket.send(genesys.message("resumed", start="PT2S", discarded="PT1S"))
        await say(speech())
        await socket.send(*genesys.goodbye())
        assert types(await read(subscriber, until="call.ended")) == ["call.ended"]


async def test_a_turn_keeps_the_prompt_under_which_it_started(server):
    async with Client(server.url).call(wire.new_id()) as call:
        await call.set_prompt("first")
        await call.send(open_turn())
        await call.set_prompt("second")
        await call.send(speech()[len(open_turn()) :])
        await call.pause()
        await call.send(speech())
        await call.resume()
        await call.set_prompt(None)
        await call.send(open_turn())
        await call.end()
        prompts = [event.prompt async for event in call if event.type == "turn.scored"]
    assert prompts == ["first", "second", "second", "second", None]


async def test_a_manual_turn_holds_none_of_the_paused_audio(server):
    async with wire.call(server, query="endpointing=manual") as call:
        for message in ('{"type":"pause"}', speech(), '{"type":"resume"}', END_TURN, END_CALL):
            await call.send(message)
        _, turn, ended = await read(call)
    assert (turn["reason"], ended["summary"]["duration_s"]) == ("no_speech", len(speech()) / 8000)


async def test_requests_need_the_right_to_stream_a_live_call_and_a_good_prompt(deployment):
    async with Client(deployment.url, KEY).call(call_id := wire.new_id()) as call:
        await anext(aiter(call))
        await Client(deployment.url, STREAM_KEY).set_prompt(call_id, "menu")
        for key, wanted, prompt, status in (
            (None, call_id, "menu", 401),
            (KEY, "nobody", "menu", 404),
            (KEY, call_id, "two\nlines", 400),
            (KEY, call_id, 7, 400),
            (KEY, call_id, "x" * 20_000, 413),
        ):
            with pytest.raises(ServiceError) as refusal:
                await Client(deployment.url, key).set_prompt(wanted, prompt)
            assert refusal.value.status == status
        assert (await Client(deployment.url, KEY).get_call(call_id)).prompt == "menu"


async def test_a_call_that_reconnects_on_another_node_goes_on_as_if_unbroken(nodes, corpora):
    audio, call_id = encode(real_escalation(corpora), "mulaw"), wire.new_id()
    unbroken = await wire.whole_call(nodes[0], audio=audio + open_turn(), size=8000)
    async with wire.call(nodes[0], call_id, "tenant=acme") as first:
        await first.send('{"type":"context","prompt":"menu"}')
        await first.send(audio)
        await first.send('{"type":"pause"}')
        await read(first, until="call.escalated")
        await Client(nodes[0].url).pause(call_id)
        first.transport.abort()
    async with wire.call(nodes[1], call_id) as second:
        for message in (speech(), '{"type":"resume"}', open_turn(), END_CALL):
            await second.send(message)
        started, *events = await read(second)
    assert (started["resumed"], started["escalated"]) == (True, True)
    assert started["parameters"] == {"tenant": "acme"}
    [turn], expected = turns(events), turns(unbroken)[-1]
    assert (turn["turn"], turn["prompt"]) == (expected["turn"], "menu")
    assert turn["contributions"]["baseline"] == pytest.approx(
        expected["contributions"]["baseline"], abs=0.05
    )
    assert turn["start_s"] == pytest.approx(expected["start_s"] + len(speech()) / 8000, abs=0.1)
    assert events[-1]["summary"]["turns_scored"] == unbroken[-1]["summary"]["turns_scored"]

    async with wire.socket(nodes[0], f"/v1/events?after=0&call_id={call_id}") as subscriber:
        while (await read(subscriber, until="call.ended"))[-1]["reason"] != "hangup":
            pass  # the first node has yet to hear that the caller has gone
    started, turn, _ = await wire.whole_call(nodes[0], call_id, open_turn())
    assert (started["resumed"], turn["turn"]) == (False, 1)


async def test_a_second_stream_on_another_node_is_refused_while_the_first_lives(nodes):
    path = "/v1/events?call_id=twice"  # an earlier test's start may still be on its way
    async with wire.socket(nodes[1], path) as subscriber, wire.call(nodes[0], "twice"):
        await read(subscriber, until="call.started")
        async with wire.call(nodes[1], "twice") as second:
            await second.send(speech())
            [error] = await read(second)
    assert "already streaming" in error["message"]


@pytest.mark.parametrize("stop", ["terminate", "kill"])
async def test_a_lone_node_goes_on_with_a_call_after_its_restart(tmp_path, stop):
    settings = {"data_dir": tmp_path, "port": free_port()}
    with running_server(**settings) as server:
        async with wire.call(server, "long") as call:
            await call.send(speech())
            await Client(server.url).set_prompt("long", "menu")
            while not any(b"menu" in f.read_bytes() for f in tmp_path.glob("*.jsonl")):  # noqa: ASYNC110
                await asyncio.sleep(0.05)
            getattr(server.process, stop)()
            await read(call)
    with running_server(**settings) as server:
        _, turn, _ = await wire.whole_call(server, "long", open_turn())
    assert (turn["turn"], turn["prompt"]) == (5, "menu")
    assert not list(tmp_path.glob("unfinished*"))


async def test_calls_are_filtered_and_an_unknown_filter_is_refused(server):
    client, tenant = Client(server.url), wire.new_id()
    async with client.subscribe(parameters={"tenant": tenant}) as subscription:
        await wire.whole_call(server, audio=QUIET, query="tenant=other")
        async with wire.call(server, query=f"tenant={tenant}&pin=1&endpointing=manual") as call:
            for message in [END_TURN] * 25 + [END_CALL]:
                await call.send(message)
            await read(call)
        started = await anext(subscription)
    assert (started.parameters, started.withheld) == ({"tenant": tenant}, ["pin"])
    [listed] = (await client.list_calls(parameters={"tenant": tenant}, escalated=False)).calls
    assert not (await client.list_calls(parameters={"tenant": tenant}, escalated=True)).calls
    whole = await client.get_call(listed.call_id, all_turns=True)
    assert (len(listed.turns), len(whole.turns)) == (20, 25)
    async with wire.http(server) as http, wire.socket(server, "/v1/events?tenant=x") as subscriber:
        for path in ("/v1/calls?tenant=x", "/v1/events?tenant=x", "/v1/events?heartbeat_s=0"):
            assert (await http.get(path)).status_code == 400
        assert "parameter.NAME" in (await read(subscriber))[0]["message"]


async def test_a_quiet_subscription_has_a_heartbeat_if_it_asks(server):
    path = "/v1/events?call_id=nobody&heartbeat_s=1"
    async with wire.socket(server, path) as subscriber, wire.http(server) as http:
        async with http.stream("GET", path) as sse:
            line = await anext(line async for line in sse.aiter_lines() if line.startswith("data"))
        assert [json.loads(line[5:])] == await read(subscriber, until="heartbeat")


async def test_the_client_passes_on_escalate_at_as_a_parameter(server):
    async with Client(server.url).call(wire.new_id(), parameters={"escalate_at": "1e-6"}) as call:
        await call.send(open_turn())
        await call.end()
        assert "call.escalated" in [event.type async for event in call]
