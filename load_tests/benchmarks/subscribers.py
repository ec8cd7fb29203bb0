"""Many subscribers, each of whom gets every event."""

from collections.abc import Sequence

from load_tests.bench import Bench, service
from load_tests.page import table
from load_tests.traffic.generator import Load, play
from load_tests.traffic.scripts import Script

CALLS = 41


def run(bench: Bench) -> str:
    scripts = bench.scripts()
    return table(
        ["Subscribers", "Deliveries", "p50, ms", "p99, ms", "CPU used"],
        (_row(scripts, count) for count in (100, 1000)),
    )


def _row(scripts: list[Script], count: int) -> Sequence[str | float]:
    with service() as server:
        pids = [server.process.pid]
        outcome = play(Load([server.ws_url], scripts, CALLS, subscribers=count, pids=pids))
    outcome.check()
    deliveries = sum(map(len, outcome.subscribers))
    return count, deliveries, outcome.latency_ms(50), outcome.latency_ms(99), f"{outcome.cores:.0%}"
