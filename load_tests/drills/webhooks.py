"""Faults of the receiver, the service and the database, and how the webhooks fare."""

import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime

import numpy as np

from load_tests.bench import Bench, service
from load_tests.drills.drill import Row
from load_tests.page import figure, table
from load_tests.receiver import Receiver, receiving
from load_tests.servers import Server, running_postgres, wait_until
from load_tests.traffic.generator import Load, play
from load_tests.traffic.outcome import Outcome
from load_tests.traffic.tally import Heard, tally

CALLS = 41
OUTAGE_S = 60
PATIENCE_S = 40
TYPES = ("call.started", "turn.scored", "call.escalated", "call.calmed", "call.ended")

Calls = Callable[[Server], Outcome]


def run(bench: Bench) -> str:
    scripts = bench.scripts()

    def calls(server: Server) -> Outcome:
        return play(Load([server.ws_url], scripts, CALLS))

    return table(["Drill", "Events", "Lost", "Doubled", "Out of order", "Also"], _drills(calls))


def _drills(calls: Calls) -> Iterator[Row]:
    # The other drills run while this one's receiver is down.
    with receiving() as receiver, service(**_to(receiver)) as server:
        receiver.answer = lambda event: 503
        down_at, outcome = time.time(), calls(server)
        status = server.health()["status"]
        yield _one_call_fails(calls)
        yield _sigterm(calls)
        yield from _with_postgresql(calls)
        time.sleep(max(down_at + OUTAGE_S - time.time(), 0))
        name = f"The receiver is down for {time.time() - down_at:.0f} s"
        yield _recover(name, receiver, outcome, f"`/health` said `{status}`; ")


def _one_call_fails(calls: Calls) -> Row:
    with receiving() as receiver, service(**_to(receiver)) as server:
        unlucky: dict[str, str] = {}
        receiver.answer = lambda event: (
            500 if unlucky.setdefault("id", event["call_id"]) == event["call_id"] else 204
        )
        outcome = calls(server)
        remark = f"for the other calls, {_delay(receiver)}; "
        return _recover("One call gets 500s", receiver, outcome, remark)


def _sigterm(calls: Calls) -> Row:
    with receiving() as receiver, tempfile.TemporaryDirectory() as folder:
        receiver.answer = lambda event: 503
        with service(**_to(receiver), data_dir=folder) as server:
            outcome = calls(server)
        with service(**_to(receiver), data_dir=folder):
            return _recover("SIGTERM while they wait, and a restart", receiver, outcome)


def _with_postgresql(calls: Calls) -> Iterator[Row]:
    with running_postgres() as postgres, receiving() as receiver:
        settings = _to(receiver) | {"database_url": postgres.url}
        with service(**settings) as survivor:
            receiver.answer = lambda event: 503
            with service(**settings) as doomed:
                outcome = calls(doomed)
                doomed.process.kill()
            yield _recover("Kill one of two nodes while they wait", receiver, outcome)

            receiver.requests.clear()
            postgres.stop()
            outcome = calls(survivor)
            counts, remark = _counts(receiver, outcome), _delay(receiver)
            yield "PostgreSQL is down", *counts, remark


def _to(receiver: Receiver) -> dict[str, str]:
    return receiver.settings | {"webhook_types": ",".join(TYPES)}


def _recover(name: str, receiver: Receiver, outcome: Outcome, remark: str = "") -> Row:
    receiver.answer, began = lambda event: 204, time.time()
    counts = _counts(receiver, outcome)
    took_s = max((request.at for request in receiver.accepted), default=began) - began
    return name, *counts, f"{remark}the last came {figure(took_s)} s after the receiver recovered"


def _counts(receiver: Receiver, outcome: Outcome) -> tuple[int, ...]:
    expected = {
        call_id: [key for key in keys if key[0] in TYPES]
        for call_id, keys in outcome.expected.items()
    }
    with suppress(AssertionError):  # what never comes is counted as lost
        owed = sum(map(len, expected.values()))
        wait_until(lambda: len({each.body for each in receiver.accepted}) >= owed, PATIENCE_S)
    count = tally(expected, [Heard.of(each.event, each.at) for each in receiver.accepted])
    return count.expected, count.lost, count.doubled, count.out_of_order


def _delay(receiver: Receiver) -> str:
    delays = [r.at - datetime.fromisoformat(r.event["time"]).timestamp() for r in receiver.accepted]
    return f"p99 from event to receiver was {figure(1000 * float(np.percentile(delays, 99)))} ms"
