"""Several workers on one Redis, which loses, rewinds and refuses their entries."""

import asyncio
from contextlib import closing

import pytest
from redis import Redis

from angerline.service.bus.entries import Erasure
from angerline.service.bus.log import format_id
from angerline.service.bus.redis import stream
from angerline.service.refusal import Refusal
from load_tests.drills.relay import relay_to
from tests.service.bus.calls import begin, outline, state, until_end
from tests.support import eventually

STARTED, ENDED, MISSED = "call.started", "call.ended", "events.missed"


@pytest.fixture
def admin(redis):
    with closing(Redis.from_url(redis.url, decode_responses=True)) as client:
        yield client


@pytest.fixture
async def relay(redis):
    async with relay_to(redis.port) as running:
        yield running


async def cut_off(relay, bus):
    relay.cut()
    await eventually(lambda: not bus.connected)


async def test_every_node_sees_an_event_and_only_one_is_its_publisher(on_redis):
    nodes = [await on_redis(), await on_redis()]
    published = []
    for node in nodes:
        node.on_published = published.append
    subscriptions = [node.log.subscribe() for node in nodes]
    line = begin(nodes[0], "a")
    await eventually(lambda: nodes[1].calls.get("a"))
    assert not begin(nodes[1], "a")
    line.end()
    assert await until_end(subscriptions[0]) == await until_end(subscriptions[1])
    assert [record.type for record in published] == [STARTED, ENDED]


async def test_of_two_nodes_that_take_one_id_at_once_only_one_keeps_it(on_redis):
    nodes = [await on_redis(), await on_redis()]
    subscription = nodes[0].log.subscribe()
    lines = [begin(node, "a").turns([1]) for node in nodes]
    await eventually(lambda: any(line.refused for line in lines))
    [winner] = (line for line in lines if not line.refused)
    winner.end()
    assert outline(await until_end(subscription)) == [STARTED, 1, ENDED]


async def test_a_node_that_starts_late_knows_calls_older_than_the_stream(on_redis):
    early = await on_redis(kept_events=50)
    begin(early, "quiet")
    busy = begin(early, "busy")
    for first in range(0, 400, 40):
        busy.turns(range(first, first + 40))
        await eventually(lambda: not early.waiting)
    late = await on_redis()
    await eventually(lambda: state(late, "quiet", "status") == "active")
    assert state(late, "busy", "summary")["turns_skipped"] == 400
    assert (await late.log.subscribe(after="1-0").take())[0].type == MISSED


@pytest.mark.parametrize(
    ("kept_events", "expected"), [(100, [1, 2, 3, 4, 5]), (3, [1, 2, 3, MISSED])]
)
async def test_events_wait_for_redis_in_a_bounded_buffer(redis, on_redis, kept_events, expected):
    writer, reader = await on_redis(kept_events=kept_events), await on_redis()
    subscription = reader.log.subscribe()
    line = begin(writer, "a")
    await eventually(lambda: reader.calls.get("a") and not writer.waiting)
    redis.stop()
    line.turns(range(1, 6)).end()
    await eventually(lambda: not writer.connected)
    redis.start()
    assert outline(await until_end(subscription)) == [STARTED, *expected, ENDED]
    await eventually(lambda: writer.connected)


async def test_a_batch_whose_reply_was_lost_is_not_doubled(relay, on_redis):
    writer, reader = await on_redis(relay.url), await on_redis()
    subscription = reader.log.subscribe()
    relay.loses_replies = True
    line = begin(writer, "a")
    await eventually(lambda: not writer.connected)
    relay.mend()
    line.end()
    assert outline(await until_end(subscription)) == [STARTED, ENDED]


async def test_nor_is_it_for_a_subscriber_who_changes_node_after_a_loss(admin, relay, on_redis):
    writer, reader = await on_redis(relay.url), await on_redis()
    there = reader.log.subscribe()
    line = begin(writer, "a")
    relay.loses_replies = True
    [started] = await there.take()
    relay.cut()
    admin.flushall()
    here = writer.log.subscribe(after=format_id(started.position))
    relay.mend()
    line.end()
    assert set(outline(await until_end(here))) == {MISSED, ENDED}


@pytest.mark.parametrize("noticed", [True, False], ids=["dropped", "gone silent"])
async def test_a_call_that_moves_while_redis_is_away_goes_on(redis, relay, on_redis, noticed):
    old, new = await on_redis(relay.url), await on_redis()
    subscription = new.log.subscribe()
    first = begin(old, "a").turns([1])
    await eventually(lambda: state(new, "a", "turns") and state(old, "a", "turns"))
    await cut_off(relay, old)
    redis.stop()
    await eventually(lambda: not new.connected)
    if noticed:
        first.end("disconnected")
    first.silent = True
    second = begin(new, "a").turns([2])
    redis.start()
    await eventually(lambda: new.connected)  # so the new stream's start comes before the old's end
    relay.mend()
    await second.slowly([3])
    second.end()
    events = await until_end(subscription, ends=2)
    assert outline(events) == [STARTED, 1, ENDED, STARTED, 2, 3, ENDED]
    assert events[3]["resumed"]


async def test_two_nodes_that_each_think_the_other_has_an_id_settle_it(admin, relay, on_redis):
    old, new = await on_redis(relay.url), await on_redis()
    relay.loses_replies = True
    first = begin(old, "a")
    await eventually(lambda: new.calls.get("a"))
    relay.cut()
    admin.flushall()
    second = await eventually(lambda: begin(new, "a"))
    relay.mend()
    await eventually(lambda: first.refused or second.refused)
    [winner] = (line for line in (first, second) if not line.refused)
    await winner.slowly([1])
    await eventually(lambda: state(old, "a", "turns") == state(new, "a", "turns") == [1])


async def test_a_node_that_missed_an_end_doubles_no_event_of_the_next_stream(
    admin, relay, on_redis
):
    other, parted = await on_redis(), await on_redis(relay.url)
    subscription = other.log.subscribe()
    first = begin(other, "a")
    await eventually(lambda: parted.calls.get("a"))
    await cut_off(relay, parted)
    first.end("disconnected")
    await eventually(lambda: not other.calls.live)
    second = begin(parted, "a").turns([1])
    admin.flushall()
    relay.mend()
    await second.slowly([2])
    second.end()
    assert outline(await until_end(subscription, 2)) == [STARTED, ENDED, STARTED, 1, 2, ENDED]


async def test_ids_rise_although_redis_is_empty_and_the_clock_is_behind(
    admin, on_redis, monkeypatch
):
    writer, reader = await on_redis(), await on_redis()
    subscription = reader.log.subscribe()
    await eventually(lambda: writer.log.head == reader.log.head)
    monkeypatch.setattr(stream, "now", lambda: (writer.log.head[0] - 6000, 0))
    admin.flushall()
    begin(writer, "a").turns([1]).end()
    assert outline(await until_end(subscription)) == [STARTED, 1, ENDED]


async def test_events_that_redis_lost_are_reported_and_the_state_mended(admin, relay, on_redis):
    writer, reader = await on_redis(), await on_redis(relay.url)
    subscription = reader.log.subscribe()
    over, quiet = begin(writer, "over"), begin(writer, "quiet")
    await eventually(lambda: reader.calls.get("quiet"))
    await cut_off(relay, reader)
    over.end()
    await quiet.slowly([1])
    admin.flushall()
    relay.mend()
    await eventually(lambda: state(reader, "quiet", "summary")["turns_skipped"])
    assert list(reader.calls.live) == ["quiet"]
    quiet.end()
    assert outline(await until_end(subscription)) == [STARTED, STARTED, MISSED, ENDED]


async def test_an_old_snapshot_brings_no_ended_call_back(admin, on_redis):
    old = await on_redis()
    line = begin(old, "a")
    await line.slowly([1])
    admin.copy(stream.STREAM, "snapshot")
    seen = format_id(old.log.head)
    line.end()
    await eventually(lambda: not old.calls.live)
    admin.rename("snapshot", stream.STREAM)
    new = await on_redis()
    assert not any(map(new.vouches_for, new.calls.live.values()))
    await eventually(lambda: not new.calls.live)
    assert not begin(new, "a").started.resumed
    assert (await new.log.subscribe(after=seen).take())[0].type == MISSED


@pytest.mark.usefixtures("short_lease")
async def test_flushing_redis_again_and_again_ends_no_call(admin, on_redis):
    writer, reader = await on_redis(), await on_redis()
    subscription = reader.log.subscribe()
    line = begin(writer, "a")
    await eventually(lambda: reader.calls.get("a") and writer.calls.get("a"))
    for _ in range(8):
        admin.flushall()
        await asyncio.sleep(0.3)
    line.end()
    assert [event.get("reason") for event in await until_end(subscription)] == [None, "hangup"]


@pytest.mark.usefixtures("short_lease")
async def test_a_node_that_was_taken_for_dead_resumes_its_calls(relay, on_redis):
    parted, reader = await on_redis(relay.url), await on_redis()
    subscription = reader.log.subscribe()
    line = begin(parted, "a")
    await line.slowly([1])
    relay.cut()
    line.turns([2])
    events = await until_end(subscription)
    relay.mend()
    await line.slowly([3])
    relay.cut()  # and a second death is noticed as the first was
    events += await until_end(subscription)
    relay.mend()
    assert outline(events)[:8] == [STARTED, 1, ENDED, MISSED, STARTED, 2, 3, ENDED]
    assert (events[2]["reason"], events[4]["resumed"]) == ("node_lost", True)


@pytest.mark.parametrize(
    ("setting", "value", "cause"), [("requirepass", "x", "password"), ("maxmemory", 1, "memory")]
)
async def test_a_refusal_is_named_and_no_answer_is_made_up(admin, on_redis, setting, value, cause):
    admin.config_set(setting, value)
    bus = await on_redis()
    await eventually(lambda: bus.problem)
    assert cause in bus.problem
    with pytest.raises(Refusal, match=cause) as refusal:
        bus.find("a")
    assert refusal.value.status == 503
    begin(bus, "own")
    assert bus.find("own").read_state().status == "active"
    admin.config_set(setting, "" if setting == "requirepass" else 0)


async def test_an_erasure_reaches_every_worker_and_redis(admin, on_redis):
    owner, asker = await on_redis(), await on_redis()
    told = []

    async def purge(erasure):
        await asyncio.sleep(0.1)
        told.append(erasure)

    owner.on_erased = asker.on_erased = purge
    line = begin(owner, "erase-me", customer="cust-77")
    begin(owner, "keep-me", customer="cust-78")
    await line.slowly([1])
    await asker.change("erase-me", {"prompt": "menu"})
    erasing = asyncio.create_task(
        asker.erase(erasure := Erasure(parameter=("customer", "cust-77")))
    )
    while not erasing.done():  # some of these cross the request
        line.turns([2])
        await asyncio.sleep(0.005)
    assert erasing.result()
    assert told == [erasure, erasure]
    kept = str(admin.xrange(stream.STREAM))
    assert ("erase-me" in kept, "cust-77" in kept, "keep-me" in kept) == (False, False, True)
    for bus in (owner, asker, await on_redis()):
        await eventually(lambda bus=bus: list(bus.calls.live) == ["keep-me"])
        assert not bus.log.keys(erasure.covers)
