"""What either bus promises."""

import json

import pytest

from angerline.errors import InputError
from angerline.events import CallEscalated
from angerline.service.bus.calls import RECENT_TURNS
from angerline.service.bus.entries import Erasure
from angerline.service.bus.filters import EventFilter
from angerline.service.refusal import Refusal
from tests.service.bus.calls import begin, outline, state, until_end
from tests.support import eventually


async def test_events_arrive_in_order_and_resume_from_any_id(start_bus):
    bus = await start_bus()
    subscription = bus.log.subscribe()
    begin(bus, "a").turns(range(1, 251)).end()
    events = await until_end(subscription)
    assert outline(events) == ["call.started", *range(1, 251), "call.ended"]
    assert await until_end(bus.log.subscribe(after=events[100]["id"])) == events[101:]
    assert await until_end(bus.log.subscribe(after="0")) == events


@pytest.mark.parametrize("choice", [("call_id", "b"), ("parameter.tenant", "b")])
async def test_filters_pick_calls_and_types(start_bus, choice):
    bus = await start_bus()
    wanted = EventFilter.read([choice, ("type", "call.started,call.ended")])
    subscription = bus.log.subscribe(wanted)
    for call_id in "ab":
        begin(bus, call_id, tenant=call_id).turns([1]).end()
    events = await until_end(subscription)
    assert [(e["call_id"], e["type"]) for e in events] == [
        ("b", "call.started"),
        ("b", "call.ended"),
    ]


async def test_those_who_fall_behind_or_resume_too_late_are_told(start_bus):
    bus = await start_bus(kept_events=3)
    stalled, first = bus.log.subscribe(), bus.log.subscribe()
    line = begin(bus, "a")
    first_id = json.loads((await first.take())[0].json)["id"]
    await line.slowly(range(1, 7))
    line.end()
    await eventually(lambda: state(bus, "a", "status") == "ended")
    assert outline(await until_end(stalled)) == ["events.missed", 4, 5, 6, "call.ended"]
    resumed = bus.log.subscribe(after=first_id)
    assert outline(await until_end(resumed)) == ["events.missed", 5, 6, "call.ended"]


@pytest.mark.parametrize("after", ["yesterday", "1-2-3", "99999999999999999-0"])
async def test_an_id_that_was_never_given_out_is_refused(in_memory, after):
    with pytest.raises(InputError, match="after"):
        (await in_memory()).log.subscribe(after=after)


@pytest.mark.parametrize("clock_moved_ms", [-60_000, 60_000])
async def test_an_id_from_before_an_empty_restart_is_known_to_be_lost(start_bus, clock_moved_ms):
    bus = await start_bus()
    subscription = bus.log.subscribe(after=f"{bus.log.head[0] - clock_moved_ms}-0")
    begin(bus, "a").end()
    assert outline(await until_end(subscription)) == ["events.missed", "call.started", "call.ended"]


async def test_state_follows_the_call_and_is_forgotten_a_while_after_it(start_bus):
    bus = await start_bus(kept_call_s=1)
    line = begin(bus, "a").turns(range(1, 31))
    bus.publish(line.claim, CallEscalated(call_id="a", turn=30, level=0.6))
    await eventually(lambda: state(bus, "a", "escalated"))
    assert state(bus, "a", "escalated_turn") == state(bus, "a", "summary")["turns_skipped"] == 30
    assert state(bus, "a", "turns") == list(range(1, 31))[-RECENT_TURNS:]
    line.end()
    await eventually(lambda: state(bus, "a", "status") == "ended")
    await eventually(lambda: bus.calls.get("a") is None)


async def test_an_id_is_free_only_once_its_call_has_ended(start_bus):
    bus = await start_bus()
    first = begin(bus, "a").turns([1])
    assert not begin(bus, "a")
    first.end()
    second = begin(bus, "a")
    await second.slowly([7])
    assert (state(bus, "a", "turns"), second.started.resumed) == ([7], False)


async def test_an_interrupted_call_goes_on_with_what_was_set_meanwhile(start_bus):
    bus = await start_bus()
    first = begin(bus, "a", tenant="acme").turns([1])
    first.end("disconnected")
    await bus.change("a", {"paused": True})
    second = begin(bus, "a")
    await second.slowly([2])
    assert (second.started.resumed, second.started.parameters) == (True, {"tenant": "acme"})
    assert second.claim.state.started_at == first.started.time
    assert (state(bus, "a", "turns"), state(bus, "a", "paused")) == ([1, 2], True)
    second.end()
    for call_id in ("a", "unknown"):
        with pytest.raises(Refusal, match="no call with that id is live"):
            await bus.change(call_id, {"paused": False})


@pytest.mark.parametrize("erasure", [{"call_id": "a"}, {"parameter": ("customer", "7")}])
async def test_an_erased_call_is_gone_and_a_live_one_does_not_come_back(start_bus, erasure):
    bus = await start_bus(kept_call_s=0)  # so that the first call has events but no state
    following = bus.log.subscribe()
    begin(bus, "a", customer="7").end()
    await until_end(following)
    live = begin(bus, "a", customer="7")
    await live.slowly([1])
    recorded = []
    bus.on_own_event = lambda event, _: recorded.append(event.call_id)

    assert await bus.erase(Erasure(**erasure))
    [ended] = await until_end(following)
    assert ended["reason"] == "erased"
    live.turns([2]).end()
    begin(bus, "b", customer="8").end()
    for after in ("0", ended["id"]):
        events = await until_end(bus.log.subscribe(after=after))
        assert [event["call_id"] for event in events] == recorded == ["b", "b"]
    assert not bus.calls.live
    assert not await bus.erase(Erasure(**erasure))
