import hmac
import json

import pytest

from angerline.service import webhooks
from angerline.service.bus.log import Record
from angerline.service.monitoring.stats import Stats
from angerline.service.settings import Settings
from load_tests.servers import free_port
from tests.end_to_end.receiver import SECRET, receiving


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(webhooks, "RETRY_DELAYS_S", (0.01, 0.01))


async def deliver(url, types):
    """Returns how many were delivered, and how many failed."""
    stats = Stats()
    webhook = webhooks.Webhook(url, SECRET, Settings(), stats)
    for count, kind in enumerate(types):
        webhook.offer(Record((1, count), "a", kind, json.dumps({"call_id": "a", "n": count})))
    await webhook.close(patience_s=20)
    return stats.total("webhooks_delivered"), stats.total("webhooks_failed")


async def test_the_chosen_types_are_sent_and_signed():
    with receiving() as receiver:
        assert await deliver(receiver.url, ["turn.scored", "call.escalated"]) == (1, 0)
    [(headers, body)] = receiver.requests
    fields = dict(field.split("=") for field in headers["Angerline-Signature"].split(","))
    signed = fields["t"].encode() + b"." + body
    assert fields["v1"] == hmac.new(SECRET.encode(), signed, "sha256").hexdigest()


@pytest.mark.parametrize(
    ("statuses", "attempts", "outcome"),
    [
        ([500, 429], [0, 0, 0, 1], (2, 0)),
        ([503, 503, 503], [0, 0, 0, 1], (1, 1)),
        ([400], [0, 1], (1, 1)),
        ([302], [0, 1], (1, 1)),
    ],
)
async def test_retries_are_bounded_and_keep_a_calls_order(statuses, attempts, outcome, caplog):
    with receiving(statuses) as receiver:
        assert await deliver(receiver.url, ["call.escalated", "call.ended"]) == outcome
    assert [event["n"] for event in receiver.events("a")] == attempts
    assert not any("a-secret-path" in str(vars(record)) for record in caplog.records)


async def test_a_receiver_that_is_down_is_given_up_on():
    assert await deliver(f"http://127.0.0.1:{free_port()}", ["call.ended"]) == (0, 1)
