"""What either bus promises, and then what only Redis can."""

import asyncio
import json
from contextlib import AsyncExitStack

import pytest

from angerline.errors import InputError
from angerline.events import CallEnded, CallEscalated, CallStarted, CallSummary, TurnSkipped
from angerline.service.bus import redis as redis_bus
from angerline.service.bus.calls import RECENT_TURNS
from angerline.service.bus.memory import MemoryBus
from angerline.service.monitoring.stats import Stats
from angerline.service.settings import Settings
from tests.support import eventually, running_redis


@pytest.fixture
def redis():
    with running_redis() as running:
        yield running


@pytest.fixture
async def on_redis(redis):
    async with AsyncExitStack() as stack:

        async def start(**settings):
            bus = redis_bus.RedisBus(redis.url, Settings(**settings), Stats())
            await bus.start()
            stack.push_async_callback(bus.close)
            return bus

        yield start


@pytest.fixture
def in_memory():
    async def start(**settings):
        return MemoryBus(Settings(**settings))

    return start


@pytest.fixture(params=["in_memory", "on_redis"])
def start_bus(request):
    return request.getfixturevalue(request.param)


def begin(bus, call_id, on_duplicate=None):
    started = CallStarted(call_id=call_id, platform="native")
    if claimed := bus.claim(started, on_duplicate):
        bus.publish(started)
    return claimed


def turns(bus, call_id, numbers):
    for turn in numbers:
        bus.publish(TurnSkipped(call_id=call_id, turn=turn, start_s=0, end_s=turn, reason="tone"))


def end(bus, call_id):
    bus.publish(CallEnded(call_id=call_id, reason="hangup", summary=CallSummary()))


async def slowly(bus, call_id, numbers):
    """Publish turns no faster than a small buffer is emptied."""
    for turn in numbers:
        turns(bus, call_id, [turn])
        await eventually(lambda turn=turn: state(bus, call_id, "turns")[-1:] == [turn])


async def until_end(subscription):
    events = []
    async with asyncio.timeout(15):
        while not events or events[-1]["type"] != "call.ended":
            events += [json.loads(record.json) for record in await subscription.take()]
    return events


def outline(events):
    return [event.get("turn", event["type"]) for event in events]


def state(bus, call_id, field):
    call = bus.calls.get(call_id)
    fields = json.loads(call.to_json()) if call else {"turns": []}
    return outline(fields["turns"]) if field == "turns" else fields.get(field)


async def test_events_arrive_in_order_and_resume_from_any_id(start_bus):
    bus = await start_bus()
    subscription = bus.log.subscribe()
    begin(bus, "a")
    turns(bus, "a", range(1, 251))
    end(bus, "a")
    events = await until_end(subscription)
    assert outline(events) == ["call.started", *range(1, 251), "call.ended"]
    assert await until_end(bus.log.subscribe(after=events[100]["id"])) == events[101:]
    assert await until_end(bus.log.subscribe(after="0")) == events


async def test_filters_pick_calls_and_types(start_bus):
    bus = await start_bus()
    subscription = bus.log.subscribe(["b"], ["call.started,call.ended"])
    for call_id in "ab":
        begin(bus, call_id)
        turns(bus, call_id, [1])
        end(bus, call_id)
    events = await until_end(subscription)
    assert [(e["call_id"], e["type"]) for e in events] == [
        ("b", "call.started"),
        ("b", "call.ended"),
    ]


async def test_those_who_fall_behind_or_resume_too_late_are_told(start_bus):
    bus = await start_bus(kept_events=3)
    stalled, first = bus.log.subscribe(), bus.log.subscribe()
    begin(bus, "a")
    first_id = json.loads((await first.take())[0].json)["id"]
    await slowly(bus, "a", range(1, 7))
    end(bus, "a")
    await eventually(lambda: state(bus, "a", "status") == "ended")
    assert outline(await until_end(stalled)) == ["events.missed", 4, 5, 6, "call.ended"]
    resumed = bus.log.subscribe(after=first_id)
    assert outline(await until_end(resumed)) == ["events.missed", 5, 6, "call.ended"]


@pytest.mark.parametrize("after", ["yesterday", "1-2-3", "99999999999999999-0"])
async def test_an_id_that_was_never_given_out_is_refused(in_memory, after):
    with pytest.raises(InputError, match="after"):
        (await in_memory()).log.subscribe(after=after)


async def test_an_id_from_before_a_restart_is_known_to_be_lost(in_memory):
    bus = await in_memory()
    [notice] = await bus.log.subscribe(after="1700000000000-0").take()
    assert notice.type == "events.missed"


async def test_state_follows_the_call_and_is_forgotten_a_while_after_it(start_bus):
    bus = await start_bus(kept_call_s=1)
    begin(bus, "a")
    turns(bus, "a", range(1, 31))
    bus.publish(CallEscalated(call_id="a", turn=30, level=0.6))
    await eventually(lambda: state(bus, "a", "escalated"))
    assert state(bus, "a", "summary")["turns_skipped"] == 30
    assert state(bus, "a", "turns") == list(range(1, 31))[-RECENT_TURNS:]
    end(bus, "a")
    await eventually(lambda: state(bus, "a", "status") == "ended")
    await eventually(lambda: bus.calls.get("a") is None)


async def test_an_id_is_free_only_once_its_call_has_ended(start_bus):
    bus = await start_bus()
    assert begin(bus, "a")
    turns(bus, "a", [1])
    assert not begin(bus, "a")
    end(bus, "a")
    assert begin(bus, "a")
    await slowly(bus, "a", [7])
    assert state(bus, "a", "turns") == [7]


async def test_every_node_sees_an_event_and_only_one_is_its_publisher(on_redis):
    nodes = [await on_redis(), await on_redis()]
    published = []
    for node in nodes:
        node.on_published = published.append
    subscriptions = [node.log.subscribe() for node in nodes]
    begin(nodes[0], "a")
    await eventually(lambda: nodes[1].calls.get("a"))
    assert not begin(nodes[1], "a")
    end(nodes[0], "a")
    assert await until_end(subscriptions[0]) == await until_end(subscriptions[1])
    assert [record.type for record in published] == ["call.started", "call.ended"]


async def test_of_two_nodes_that_take_one_id_at_once_only_one_keeps_it(on_redis):
    nodes = [await on_redis(), await on_redis()]
    subscription = nodes[0].log.subscribe()
    for node in tuple(nodes):
        assert begin(node, "a", lambda node=node: (end(node, "a"), nodes.remove(node)))
        turns(node, "a", [1])
    await eventually(lambda: len(nodes) == 1)
    end(nodes[0], "a")
    assert outline(await until_end(subscription)) == ["call.started", 1, "call.ended"]


async def test_a_node_that_starts_late_knows_calls_older_than_the_stream(on_redis):
    early = await on_redis(kept_events=50)
    begin(early, "quiet")
    begin(early, "busy")
    for first in range(0, 400, 40):
        turns(early, "busy", range(first, first + 40))
        await eventually(lambda: not early.waiting)
    late = await on_redis()
    assert state(late, "quiet", "status") == "active"
    assert state(late, "busy", "summary")["turns_skipped"] == 400
    assert (await late.log.subscribe(after="1-0").take())[0].type == "events.missed"


@pytest.mark.parametrize(
    ("kept_events", "expected"), [(100, [1, 2, 3, 4, 5]), (3, [1, 2, 3, "events.missed"])]
)
async def test_events_wait_for_redis_in_a_bounded_buffer(redis, on_redis, kept_events, expected):
    writer, reader = await on_redis(kept_events=kept_events), await on_redis()
    subscription = reader.log.subscribe()
    begin(writer, "a")
    await eventually(lambda: reader.calls.get("a") and not writer.waiting)
    redis.stop()
    turns(writer, "a", range(1, 6))
    end(writer, "a")
    await eventually(lambda: not writer.connected)
    redis.start()
    assert outline(await until_end(subscription)) == ["call.started", *expected, "call.ended"]
    await eventually(lambda: writer.connected)


async def test_a_batch_whose_reply_was_lost_is_not_doubled(on_redis, monkeypatch):
    bus = await on_redis()
    subscription = bus.log.subscribe()
    evaluate = bus._redis.eval

    async def lose_one_reply(*arguments):
        monkeypatch.undo()
        await evaluate(*arguments)
        raise ConnectionResetError

    monkeypatch.setattr(bus._redis, "eval", lose_one_reply)
    begin(bus, "a")
    await eventually(lambda: not bus.connected)
    end(bus, "a")
    assert outline(await until_end(subscription)) == ["call.started", "call.ended"]
