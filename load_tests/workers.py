"""What Redis and a second worker add to the cost of a call."""

from collections.abc import Sequence

import psutil

from load_tests.bench import USUAL_CALLS, Bench, alone_on_a_core, service
from load_tests.generator import Load, play
from load_tests.page import table
from load_tests.scripts import Script
from tests.servers import Server, running_redis


def run(bench: Bench) -> str:
    scripts = bench.scripts()
    with service() as server:
        costs = {"One worker": _cost_ms(server, scripts, USUAL_CALLS)}
    with (
        alone_on_a_core(running_redis()) as redis,
        service(redis_url=redis.url, workers=2) as server,
    ):
        costs["Two workers, and Redis itself"] = _cost_ms(
            server, scripts, 2 * USUAL_CALLS, [redis.process.pid]
        )
    return table(
        ["Service", "CPU for a second of a call, ms", "Times one worker"],
        ([name, cost, f"{cost / costs['One worker']:.2f}"] for name, cost in costs.items()),
    )


def _cost_ms(server: Server, scripts: list[Script], calls: int, more: Sequence[int] = ()) -> float:
    children = [child.pid for child in psutil.Process(server.process.pid).children()]
    pids = [server.process.pid, *children, *more]
    outcome = play(Load([server.ws_url], scripts, calls, subscribers=1, pids=pids))
    outcome.check()
    return 1000 * outcome.cores / calls
