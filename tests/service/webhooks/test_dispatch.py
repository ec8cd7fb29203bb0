import asyncio
import hmac
from contextlib import asynccontextmanager
from datetime import UTC, datetime

import pytest

from angerline.service.history import outbox
from angerline.service.history.keeper import History
from angerline.service.history.removal import Target
from angerline.service.history.tables import now_us
from angerline.service.monitoring.stats import Stats
from angerline.service.settings import Settings
from angerline.service.webhooks import dispatch, sender
from load_tests.receiver import SECRET, receiving
from load_tests.servers import free_port
from tests.service.history.made_up import call, state_of
from tests.support import eventually

IN_ORDER = ["call.escalated", "call.ended"]


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(sender, "retry_delay_s", lambda age_s: 0.05)
    for name in ("SYNC_EVERY_S", "COUNT_EVERY_S"):
        monkeypatch.setattr(dispatch, name, 0.02)
    monkeypatch.setattr(dispatch, "LAST_TRIES_WITH_NO_DATABASE_S", 0)
    monkeypatch.setattr(dispatch, "ASKING_S", 5)  # the machine may be busy


@pytest.fixture
def always_park(monkeypatch):
    monkeypatch.setattr(sender, "PARK_AFTER_S", 0)


@pytest.fixture
def receiver():
    with receiving() as running:
        yield running


class Node:
    def __init__(self, settings):
        self.stats = Stats()
        self.history = History(settings, self.stats)
        self.webhooks = dispatch.Webhooks(settings, self.history, self.stats)

    def offer(self, call_id, types=None):
        events = call(call_id, "a!!", datetime.now(UTC), customer=call_id)
        for event in events:
            if not types or event.type in types:
                self.webhooks.offer(event, state_of(events[0]), bus_is_up=False)

    @property
    def outcome(self):
        return self.stats.total("webhooks_delivered"), self.stats.total("webhooks_failed")

    def gauge(self, name):
        self.webhooks.publish_gauges()
        return self.stats.gauge(name)[0]


@asynccontextmanager
async def running(receiver, storage):
    node = Node(Settings(**receiver.settings | storage))
    await node.history.start()
    node.webhooks.start()
    yield node
    await node.webhooks.close()
    await node.history.close()
    node.history.database.engine.dispose()


def accepted(receiver, call_id):
    return [each.event["type"] for each in receiver.accepted if each.event["call_id"] == call_id]


async def test_the_chosen_types_are_sent_and_signed(receiver, tmp_path):
    async with running(receiver, {"data_dir": tmp_path, "webhook_types": "call.ended"}) as node:
        node.offer("a")
    [request] = receiver.requests
    fields = dict(field.split("=") for field in request.headers["Angerline-Signature"].split(","))
    signed = fields["t"].encode() + b"." + request.body
    assert fields["v1"] == hmac.new(SECRET.encode(), signed, "sha256").hexdigest()


@pytest.mark.parametrize(
    ("statuses", "attempts", "outcome"),
    [([500, 429] * 4, [0] * 9 + [1], (2, 0)), ([400], [0, 1], (1, 1)), ([302], [0, 1], (1, 1))],
)
async def test_retries_keep_a_calls_order_and_its_ids(
    statuses, attempts, outcome, receiver, tmp_path, caplog
):
    receiver.statuses = list(statuses)
    async with running(receiver, {"data_dir": tmp_path}) as node:
        node.offer("a")
        await eventually(lambda: node.outcome == outcome)
    ids = list(dict.fromkeys(event["id"] for event in receiver.events("a")))
    assert [event["type"] for event in receiver.events("a")] == [IN_ORDER[n] for n in attempts]
    assert len(ids) == 2
    given_up = [(r.event, r.call_id) for r in caplog.records if r.msg == "webhook not delivered"]
    assert given_up == [(ids[0], "a")] * outcome[1]
    assert not any("a-secret-path" in str(vars(record)) for record in caplog.records)


async def test_a_failing_call_holds_up_only_itself_on_any_node(receiver, storage, always_park):
    receiver.answer = lambda event: 500 if event["call_id"] == "bad" else 204
    async with running(receiver, storage) as first, running(receiver, storage) as second:
        first.offer("bad", ["call.escalated"])
        await eventually(lambda: second.gauge("webhooks_in_outbox"))
        second.offer("bad", ["call.ended"])  # as after a reconnect
        for number in range(20):
            second.offer(f"good-{number}")
        await eventually(lambda: len(receiver.accepted) == 40)
        assert {event["type"] for event in receiver.events("bad")} == {"call.escalated"}
        receiver.answer = lambda event: 204
        await eventually(lambda: len(accepted(receiver, "bad")) == 2)
        await eventually(lambda: not first.gauge("webhooks_in_outbox"))
        assert first.gauge("receivers_failing") == second.gauge("receivers_failing") == 0
    assert accepted(receiver, "bad") == IN_ORDER


async def test_retry_after_is_honoured_by_the_next_node_too(receiver, storage, always_park):
    receiver.statuses, receiver.retry_after = [429], "1"
    async with running(receiver, storage) as first:
        first.offer("a")
        await eventually(lambda: first.gauge("receivers_failing"))
    async with running(receiver, storage):
        await eventually(lambda: accepted(receiver, "a") == IN_ORDER)
    assert receiver.requests[1].at - receiver.requests[0].at >= 1


async def test_an_erased_calls_webhooks_are_never_sent(receiver, storage, always_park):
    receiver.answer, receiver.retry_after = lambda event: 503, "1"
    async with running(receiver, storage) as node:
        for call_id in ("parked", "kept"):
            node.offer(call_id)
        await eventually(lambda: node.gauge("webhooks_in_outbox") == 4)
        node.offer("held")
        for target in (
            Target(None, ("customer", "parked"), now_us()),
            Target("held", None, now_us()),
        ):
            node.webhooks.forget(target)
            await node.history.erase(target)
        receiver.answer = lambda event: 204
        await eventually(
            lambda: accepted(receiver, "kept") and not node.gauge("webhooks_in_outbox")
        )
    assert {request.event["call_id"] for request in receiver.accepted} == {"kept"}


async def test_with_no_database_events_are_sent_and_retried(receiver, always_park):
    receiver.statuses = [503] * 3
    nowhere = {"database_url": f"postgresql://127.0.0.1:{free_port()}/none"}
    async with running(receiver, nowhere) as node:
        node.offer("a")
        await eventually(lambda: accepted(receiver, "a") == IN_ORDER)


async def test_an_event_is_given_up_after_a_day(receiver, tmp_path, monkeypatch):
    monkeypatch.setattr(sender, "RETRY_FOR_US", 200_000)
    down = {"data_dir": tmp_path, "webhook_urls": f"http://127.0.0.1:{free_port()}"}
    async with running(receiver, down) as node:
        node.offer("a")
        await eventually(lambda: node.outcome == (0, 2))
        assert node.gauge("receivers_failing")


async def test_events_for_a_url_that_is_no_longer_set_are_logged_and_dropped(
    receiver, storage, always_park, monkeypatch, caplog
):
    receiver.answer = lambda event: 503
    async with running(receiver, storage) as node:
        node.offer("a")
    await asyncio.sleep(0.1)
    monkeypatch.setattr(outbox, "RETRY_FOR_US", 0)
    async with running(receiver, storage | {"webhook_urls": []}):
        await eventually(lambda: [r.type for r in caplog.records if hasattr(r, "type")] != [])
    assert sorted(r.type for r in caplog.records if hasattr(r, "type")) == sorted(IN_ORDER)
