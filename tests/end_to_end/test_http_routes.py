import io
import json

import numpy as np
import pytest
import soundfile
from prometheus_client.parser import text_string_to_metric_families
from websockets import InvalidStatus

from angerline.features.audio.codecs import decode
from angerline.service.http.calls import CALLS_AT_ONCE, CallList
from tests.end_to_end import wire
from tests.end_to_end.wire import open_turn, read, speech, verdicts
from tests.support import eventually


@pytest.fixture
async def http(server):
    async with wire.http(server) as client:
        yield client


def wav(samples):
    file = io.BytesIO()
    soundfile.write(file, samples, 8000, "FLOAT", format="WAV")
    return file.getvalue()


async def read_sse(response):
    events = []
    async for line in response.aiter_lines():
        name, _, value = line.partition(": ")
        if name == "id":
            event_id = value
        elif name == "data":
            events.append(json.loads(value))
            assert events[-1]["id"] == event_id
            if events[-1]["type"] == "call.ended":
                return events
    raise AssertionError("the stream ended early")


async def test_both_kinds_of_subscriber_get_what_the_caller_got_and_can_resume(server, http):
    call_id = wire.new_id()
    path = f"/v1/events?call_id={call_id}"
    async with wire.socket(server, path) as subscriber, http.stream("GET", path) as response:
        direct = await wire.whole_call(server, call_id)
        events = await read(subscriber, until="call.ended")
        assert await read_sse(response) == events
    assert wire.without_ids(events) == direct

    start = subscriber.response.headers["Last-Event-ID"]
    async with wire.socket(server, f"{path}&after={start}") as subscriber:
        assert await read(subscriber, until="call.ended") == events
    # A browser that reconnects repeats its first URL, so the header is the newer of the two.
    headers = {"Last-Event-ID": events[2]["id"]}
    async with http.stream("GET", f"{path}&after=0", headers=headers) as response:
        assert await read_sse(response) == events[3:]
    await eventually(lambda: server.health()["subscribers"] == 0)


@pytest.mark.parametrize(("query", "cause"), [("type=turn.angry", "type"), ("after=x", "after")])
async def test_a_bad_filter_is_named(server, http, query, cause):
    async with wire.socket(server, f"/v1/events?{query}") as subscriber:
        [error] = await read(subscriber)
    assert cause in error["message"]
    assert subscriber.close_code == 1008
    response = await http.get(f"/v1/events?{query}")
    assert (response.status_code, response.json()) == (400, error)


async def test_an_empty_call_id_is_refused_and_never_doubles_an_event(server):
    call_id = wire.new_id()
    async with wire.socket(server, f"/v1/events?call_id=&call_id={call_id}") as subscriber:
        await wire.whole_call(server, call_id, b"\xff" * 160)
        assert wire.types(await read(subscriber, until="call.ended")) == ["error"]


async def test_a_list_of_calls_is_whole_however_many_pieces_it_takes(server, http):
    call_ids = [wire.new_id() for _ in range(2 * CALLS_AT_ONCE + 1)]
    for call_id in call_ids:
        await wire.whole_call(server, call_id, b"\xff" * 160)
    listed = CallList.model_validate_json((await http.get("/v1/calls?status=ended")).text)
    assert [call.call_id for call in listed.calls if call.call_id in call_ids] == call_ids[::-1]


async def test_a_call_can_be_polled_while_it_runs_and_after(server, http):
    call_id = wire.new_id()
    assert (await http.get(f"/v1/calls/{call_id}")).status_code == 404
    async with wire.call(server, call_id, "tenant=acme") as call:
        await call.send(speech())
        turn = (await read(call, until="turn.scored"))[-1]
        listed = CallList.model_validate_json((await http.get("/v1/calls?status=active")).text)
        assert listed.calls[0].call_id == call_id
        assert listed.calls[0].turns[0].probability == turn["probability"]
        await call.send(wire.END_CALL)
        *_, ended = await read(call)
    state = (await http.get(f"/v1/calls/{call_id}")).json()
    assert (state["status"], state["parameters"]) == ("ended", {"tenant": "acme"})
    assert state["summary"] == ended["summary"]
    assert state["probability"] == state["turns"][-1]["probability"]


async def test_an_upload_scores_as_the_same_audio_streamed(server, http):
    streamed = verdicts(await wire.whole_call(server))
    with_header = await http.post("/v1/score", content=wav(decode(speech(), "mulaw")))
    headerless = await http.post("/v1/score?encoding=mulaw", content=speech())
    assert verdicts(with_header.json()["turns"]) == verdicts(headerless.json()["turns"]) == streamed


async def test_a_bad_upload_gets_its_cause(http):
    caller = decode(speech(), "mulaw")
    two_parties = wav(np.stack([caller, caller[::-1]], axis=1))
    for request, status, cause in [
        ({"content": b""}, 400, "empty"),
        ({"content": b"not audio" * 99}, 400, "encoding"),
        ({"content": two_parties}, 400, "channel"),
        ({"content": speech(), "params": {"encoding": "opus"}}, 400, "encoding"),
        ({"files": {"file": two_parties}}, 415, "--data-binary"),
    ]:
        response = await http.post("/v1/score", **request)
        assert response.status_code == status
        assert cause in response.json()["message"]
    assert (await http.post("/v1/score?channel=0", content=two_parties)).json()["turns"]


async def test_health_and_metrics_count_turns_and_reveal_no_call(server, http):
    before = server.health()
    await wire.whole_call(server, "a-private-id", open_turn())
    health, metrics = await http.get("/health"), await http.get("/metrics")
    assert "a-private-id" not in health.text + metrics.text
    assert health.json()["status"] == "ok"
    assert health.json()["turns_scored"] == before["turns_scored"] + 1
    assert health.json()["latency_ms"]["p99"] > 0
    families = {family.name: family for family in text_string_to_metric_families(metrics.text)}
    turns = {s.labels["outcome"]: s.value for s in families["angerline_turns"].samples}
    assert turns["angry"] + turns["calm"] == health.json()["turns_scored"]
    assert (await http.get("/ready")).status_code == 200


async def test_the_schemas_are_served(http):
    schema = (await http.get("/v1/schema")).json()
    assert {"TurnScored", "CallEnded", "EventsMissed", "ErrorMessage"} <= schema["$defs"].keys()
    paths = (await http.get("/openapi.json")).json()["paths"]
    assert {"/v1/score", "/v1/events", "/v1/calls/{call_id}", "/health"} <= paths.keys()


async def test_an_unknown_socket_route_lists_the_known_ones(server):
    with pytest.raises(InvalidStatus) as refusal:
        await wire.socket(server, "/v1/twillio")
    assert refusal.value.response.status_code == 404
    assert b"twilio" in refusal.value.response.body


@pytest.mark.parametrize("path", ["/v1/twilio", "/v1/calls/c/audio", "/v1/events"])
async def test_a_proxy_that_drops_the_upgrade_is_named(server, http, path):
    handshake = {"Sec-WebSocket-Key": "dGhlIHNhbXBsZSBub25jZQ==", "Sec-WebSocket-Version": "13"}
    async with http.stream("GET", path, headers=handshake) as response:
        assert response.status_code == 400
        assert b"proxy" in await response.aread()
    assert "Upgrade and Connection" in server.log()


async def test_a_subscriber_that_stops_reading_holds_up_nobody_and_loses_nothing(server):
    call_id, turns = wire.new_id(), 3000
    path = f"/v1/events?call_id={call_id}"
    async with wire.socket(server, path) as stalled, wire.socket(server, path) as attentive:
        stalled.transport.pause_reading()
        async with wire.call(server, call_id, "endpointing=manual") as call:
            for message in [wire.END_TURN] * turns + [wire.END_CALL]:
                await call.send(message)
            events = await read(attentive, until="call.ended")
        assert len(events) == turns + 2
        stalled.transport.resume_reading()
        assert await read(stalled, until="call.ended") == events


@pytest.mark.parametrize("path", ["/health", "/ready"])
async def test_a_monitor_may_ask_for_the_status_alone(http, path):
    assert (await http.head(path)).status_code == 200
