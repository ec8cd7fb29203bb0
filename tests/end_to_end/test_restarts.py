"""Stopping, dying and losing Redis, on one process and on several."""

import asyncio
import socket
import subprocess
import sys
from contextlib import AsyncExitStack

import psutil
import pytest
from websockets import InvalidStatus

from load_tests.receiver import SECRET, receiving
from load_tests.servers import ANGERLINE, environment, running_server
from tests.end_to_end import wire
from tests.end_to_end.wire import END_CALL, open_turn, read, types
from tests.support import eventually, running_redis

ONE_TURN = ["call.started", "turn.scored", "call.ended"]
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="--workers needs Linux")


@pytest.fixture(scope="module")
def redis():
    with running_redis() as running:
        yield running


@pytest.fixture(scope="module")
def receiver():
    with receiving() as running:
        yield running


def webhooks_to(receiver):
    return {"webhook_urls": receiver.url, "webhook_secret": SECRET, "webhook_types": "call.ended"}


@pytest.fixture(scope="module")
def node(redis, receiver):
    with running_server(redis_url=redis.url, workers=2, **webhooks_to(receiver)) as running:
        yield running


async def test_sigterm_lets_calls_finish_then_scores_and_delivers_the_rest(receiver):
    with running_server(drain_s=1.5, **webhooks_to(receiver)) as server:
        async with (
            wire.socket(server, "/v1/events?call_id=cut") as subscriber,
            wire.http(server) as http,
            http.stream("GET", "/v1/events?call_id=cut") as sse,
            wire.call(server, "cut", "endpointing=manual") as cut,
            wire.call(server) as finishing,
        ):
            await cut.send(open_turn())
            server.process.terminate()
            await eventually(lambda: server.health()["status"] == "draining")
            assert (await http.get("/ready")).status_code == 503
            with pytest.raises(InvalidStatus, match="503"):
                await wire.call(server)

            await finishing.send(open_turn())
            await finishing.send(END_CALL)
            assert (types(await read(finishing)), finishing.close_code) == (ONE_TURN, 1000)

            events = await read(cut)
            assert (types(events), events[-1]["reason"]) == (ONE_TURN, "shutdown")
            assert wire.without_ids(await read(subscriber)) == events
            assert cut.close_code == subscriber.close_code == 1012
            assert (await sse.aread()).count(b"data: ") == len(events)
        assert server.process.wait(20) == 0
    assert types(receiver.events("cut")) == ["call.ended"]


async def test_a_node_that_has_let_its_subscribers_go_takes_no_more():
    with (
        receiving([503] * 4) as slow,  # its retries keep the node up after its last event
        running_server(**webhooks_to(slow)) as server,
    ):
        async with wire.socket(server, "/v1/events") as subscriber, wire.call(server):
            server.process.terminate()
            await read(subscriber)
        with pytest.raises(InvalidStatus, match="503"):
            await wire.socket(server, "/v1/events")
        server.process.kill()


async def test_a_node_that_starts_without_redis_never_passes_old_events_off_as_new(tmp_path):
    with running_redis(str(tmp_path)) as redis:
        with running_server(redis_url=redis.url) as earlier:
            await wire.whole_call(earlier, "old", open_turn())
        redis.stop()
        with running_server(redis_url=redis.url) as server:
            with pytest.raises(InvalidStatus, match="503"):
                await wire.socket(server, "/v1/events")
            redis.start()
            await eventually(lambda: server.health()["status"] == "ok")
            async with wire.socket(server, "/v1/events") as subscriber:
                await wire.whole_call(server, "new", open_turn())
                events = await read(subscriber, until="call.ended")
    assert {event["call_id"] for event in events} == {"new"}


async def test_the_first_subscriber_of_a_new_cluster_is_told_what_it_missed():
    with running_redis() as redis, running_server(redis_url=redis.url, kept_events=4) as server:
        async with wire.socket(server, "/v1/events?type=call.ended") as subscriber:
            start = subscriber.response.headers["Last-Event-ID"]
            for _ in range(3):
                await wire.whole_call(server, audio=b"\xff" * 160)
                await read(subscriber, until="call.ended")
        for after, is_told in (start, True), ("0", False):
            async with wire.socket(server, f"/v1/events?after={after}") as resumed:
                assert ("events.missed" in types(await read(resumed, "call.ended"))) == is_told


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = subprocess.run(
            [*ANGERLINE, "serve"],
            env=environment(port=port),
            capture_output=True,
            text=True,
            timeout=60,
        )
    assert result.returncode == 1
    assert result.stderr.startswith(f"error: cannot listen on 127.0.0.1 port {port}")


@linux_only
async def test_workers_share_their_events_state_and_health(node, receiver):
    before = node.health()["turns_scored"]
    call_ids = [wire.new_id() for _ in range(12)]
    async with wire.socket(node, "/v1/events?type=call.ended") as subscriber:
        async with AsyncExitStack() as stack:
            for call_id in call_ids:
                call = await stack.enter_async_context(wire.call(node, call_id))
                await call.send(open_turn())
            assert {node.health()["active_calls"] for _ in range(8)} == {12}
        ended = [(await read(subscriber, until="call.ended"))[0] for _ in call_ids]
    assert {event["call_id"] for event in ended} == set(call_ids)
    assert {node.health()["turns_scored"] - before for _ in range(8)} == {12}
    await eventually(lambda: all(receiver.events(call_id) for call_id in call_ids))
    assert [receiver.events(event["call_id"]) for event in ended] == [[event] for event in ended]


@linux_only
async def test_without_redis_audio_is_scored_and_events_follow_when_it_returns(node, redis):
    call_id = wire.new_id()
    async with wire.socket(node, f"/v1/events?call_id={call_id}") as subscriber:
        redis.stop()
        await eventually(lambda: node.health()["status"] == "degraded")
        events = await wire.whole_call(node, call_id)
        redis.start()
        assert wire.without_ids(await read(subscriber, until="call.ended")) == events
    await eventually(lambda: node.health()["status"] == "ok")


@linux_only
async def test_subscribers_learn_that_a_dead_nodes_calls_have_ended(node, redis, receiver):
    call_id = wire.new_id()
    with running_server(redis_url=redis.url) as doomed:
        async with (
            wire.socket(node, f"/v1/events?call_id={call_id}") as subscriber,
            wire.call(doomed, call_id) as call,
        ):
            await call.send(open_turn())
            await call.send(wire.END_TURN)
            await read(subscriber, until="turn.scored")
            doomed.process.kill()
            *_, ended = await read(subscriber, until="call.ended")
    assert (ended["reason"], ended["summary"]["turns_scored"]) == ("node_lost", 1)
    assert await eventually(lambda: receiver.events(call_id)) == [ended]
    assert types(await wire.whole_call(node, call_id, open_turn())) == ONE_TURN


@linux_only
async def test_a_dead_worker_is_replaced(node):
    supervisor = psutil.Process(node.process.pid)
    dead = supervisor.children()[0]
    dead.kill()
    await eventually(lambda: dead not in supervisor.children())
    calls = await asyncio.gather(*(wire.whole_call(node, audio=open_turn()) for _ in range(12)))
    assert [types(events) for events in calls] == [ONE_TURN] * 12
    assert len(supervisor.children()) == 2


@linux_only
async def test_a_worker_with_no_calls_serves_its_subscribers_until_the_node_has_drained(redis):
    # A database of its own, where no worker that another test killed is yet to be found dead.
    with running_server(redis_url=f"{redis.url}/1", workers=2, drain_s=1) as server:
        async with AsyncExitStack() as stack:
            subscribers = [
                await stack.enter_async_context(wire.socket(server, "/v1/events"))
                for _ in range(12)
            ]
            call = await stack.enter_async_context(wire.call(server))
            await call.send(open_turn())
            server.process.terminate()
            assert [types(await read(subscriber)) for subscriber in subscribers] == [ONE_TURN] * 12
        assert server.process.wait(20) == 0
